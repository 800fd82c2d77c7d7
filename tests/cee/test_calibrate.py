import re
from pathlib import Path

import awkward as ak
import numpy as np
import pytest

from cee_tasks import Digitizer, HitBuilder, calibrate_cee, load_calibration, load_wall
from cee_tasks.calibration import sample
from cee_tasks.reco.calibration import format_calibration
from recochain import Chain, InputError
from recochain.collection import Collection
from recochain.constants import LIGHT_SPEED
from support import EMPTY, FIXTURES, PAR, REPOSITORY, UU, collect, write_tree

WALL = load_wall()
TRUE = load_calibration(PAR, WALL).delays


@pytest.fixture(scope="module")
def ours(made_once):
    return made_once("new_delays.root", "run", "cee-digi", UU, "--calibration", PAR)


@pytest.fixture(scope="module")
def events(ours):
    return collect([], ours, keep=["ETofDigi", "ETofHit"])


@pytest.fixture(scope="module")
def fitted(made_once, ours):
    return made_once("fitted.txt", "calibrate", "cee", ours)


def foreign(digis, time=None, **header):
    """Only channels and times, as an experiment has them."""
    columns = {"channel": digis["channel"], "time": digis["time"] if time is None else time}
    lists = {name: ak.unflatten(values, digis.counts) for name, values in columns.items()}
    return write_tree("real.root", {"ETofDigi": lists} | header)


def assert_close(calibration, true, events, time=0.1, position=0.5):
    """The residuals of the hits: time about its mean, that mean, and position."""
    strips = events["ETofHit"]["strip"]
    strips = strips[~np.isin(strips, np.array(calibration.dead_channels) // 2)]
    low, high = (calibration.delays - true).reshape(-1, 2)[strips].T
    assert np.std((low + high) / 2) < time
    assert abs(np.mean((low + high) / 2)) < 0.15
    assert np.sqrt(np.mean((WALL.strip.signal_speed * (low - high) / 2) ** 2)) < position


def test_the_delays_are_found_in_2000_events(fitted, events):
    calibration = load_calibration(fitted, WALL)
    assert_close(calibration, TRUE, events)
    assert calibration.dead_channels == ()


def test_only_channels_and_times_matter_however_they_are_read(fitted, events):
    fit = calibrate_cee(foreign(events["ETofDigi"]), "real.par", chunk=300)
    assert fit.calibration.identity == load_calibration(fitted, WALL).identity


def test_a_real_clock_with_long_cables(cli, events):
    digis, random = events["ETofDigi"], np.random.default_rng(1)
    cables, t0 = random.uniform(-300, 900, WALL.n_channels), random.uniform(0, 1e9, len(events))
    time = digis["time"] + cables[digis["channel"]] + t0[digis.event_index]
    path = foreign(digis, time, start=t0)
    with pytest.raises(InputError, match=r"--map Event\.t0"):
        calibrate_cee(path, "real.par")
    cli("calibrate", "cee", path, "-o", "real.par", "--map", "Event.t0=start")
    assert_close(load_calibration("real.par", WALL), TRUE + cables, events)
    cli(*f"run cee-digi {path} -o o.root --calibration real.par --map Event.t0=start".split())


def test_dead_channels_and_a_dead_module_are_found_among_noise(events):
    dead = np.random.default_rng(2).random(WALL.n_channels) < 0.05
    dead[np.repeat(WALL.strips.module == 4, 2)] = True
    Path("true.par").write_text(format_calibration(WALL, TRUE, dead, "foreign"))
    Chain([Digitizer(calibration="true.par", noise_rate=100)]).run(UU, "digi.root")
    calibration = calibrate_cee("digi.root", "fit.par").calibration
    assert calibration.dead_channels == tuple(np.flatnonzero(dead))
    assert_close(calibration, TRUE, events, time=0.15, position=0.7)


def test_hot_channels_and_strips_are_listed_and_do_no_harm(events):
    hot, digis = [*range(33, 1344, 150), 500, 501], events["ETofDigi"].to_awkward()
    random = np.random.default_rng(4)
    times = random.uniform(-50, 50, (len(events), WALL.n_strips))[:, np.array(hot) // 2]
    noise = ak.zip({"channel": np.tile(hot, (len(events), 1)), "time": times})
    both = Collection.from_awkward(ak.concatenate([digis[["channel", "time"]], noise], axis=1))
    calibration = calibrate_cee(foreign(both), "fit.par").calibration
    assert calibration.dead_channels == tuple(sorted(hot))
    assert_close(calibration, TRUE, events)


def test_without_clusters_nothing_is_linked_and_the_fit_is_coarser(events):
    Chain([Digitizer(calibration=PAR, cluster_sizes=[1])]).run(UU, "digi.root")
    fit = calibrate_cee("digi.root", "fit.par")
    assert fit.links < 5
    assert_close(fit.calibration, TRUE, events, time=0.35, position=1.2)


def test_reading_stops_at_the_limit(monkeypatch, ours, events):
    monkeypatch.setattr(sample, "MOST_DIGIS", events["ETofDigi"].offsets[1500] + 1)
    assert calibrate_cee(ours, "fit.par", chunk=400).events == 1500


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--events :300", "300 events give the typical strip"),
        ("--beam-energy 1.2", "check --beam-energy"),
        ("--beam-energy 0.3", "no pions fast enough"),
    ],
)
def test_too_few_events_or_another_beam_are_refused(refused, ours, options, message):
    assert message in refused("calibrate", "cee", ours, "-o", "fit.par", *options.split())


def test_files_without_digis_and_an_existing_output_are_refused(refused, ours):
    for path in (UU, EMPTY):
        assert re.search("ETofDigi|cee-digi", refused("calibrate", "cee", path, "-o", "fit.par"))
    Path("fit.par").touch()
    assert "--overwrite" in refused("calibrate", "cee", ours, "-o", "fit.par")


def test_a_sample_without_fast_pions_is_refused(events):
    hits, digis = events["ETofHit"], events["ETofDigi"]
    lag = hits["time"] - np.sqrt(hits["x"] ** 2 + hits["y"] ** 2 + 300**2) / LIGHT_SPEED
    fast = (WALL.n_strips * hits.event_index + hits["strip"])[lag < 1.3]
    slow = ~np.isin(WALL.n_strips * digis.event_index + digis["channel"] // 2, fast)
    with pytest.raises(InputError, match="leading edge"):
        calibrate_cee(foreign(digis.where(slow)), "fit.par")


@pytest.mark.parametrize("jitter", [1, 25, 5000])
def test_a_missing_start_time_is_refused(events, jitter):
    digis = events["ETofDigi"]
    t0 = np.random.default_rng(3).normal(0, jitter, len(events))
    with pytest.raises(InputError, match=r"Event\.t0"):
        calibrate_cee(foreign(digis, digis["time"] + t0[digis.event_index]), "fit.par")


@pytest.mark.parametrize("unit", [1e-9, 1000])
def test_another_unit_is_refused(events, unit):
    with pytest.raises(InputError, match="times in ns"):
        calibrate_cee(foreign(events["ETofDigi"], unit * events["ETofDigi"]["time"]), "fit.par")


def test_a_fit_serves_only_digis_of_its_origin_and_wall(cli, refused, fitted, ours, events):
    cli("run", "cee-digi", ours, "-o", "again.root", "--calibration", fitted)
    again = collect([], "again.root", keep=["ETofHit"])["ETofHit"]
    assert np.std(again["time"] - events["ETofHit"]["time"]) < 0.1
    Chain([Digitizer()]).run(UU, "other.root", events=(0, 20))
    for path in ("other.root", foreign(events["ETofDigi"].slice(0, 20))):
        message = refused("run", "cee-digi", path, "-o", "o.root", "--calibration", fitted)
        assert "fitted on other digis" in message
    text = (REPOSITORY / "geometry" / "cee_etof.toml").read_text()
    Path("moved.toml").write_text(text.replace("265.0", "270.0"))
    with pytest.raises(InputError, match="is for the geometry"):
        Chain([HitBuilder(calibration=fitted, geometry="moved.toml")]).run("real.root")


def test_any_label_survives_the_file():
    label = "simulated:a  b//c\\"
    Path("fit.par").write_text(format_calibration(WALL, TRUE, TRUE < 0, label))
    assert load_calibration("fit.par", WALL).fitted_on == label


def test_format_1_still_opens():
    wall = WALL.model_validate(WALL.model_dump() | {"modules": WALL.modules[7:8], "rows": None})
    calibration = load_calibration(FIXTURES / "calibration_format_1.par", wall)
    assert calibration.delays == pytest.approx(TRUE[:32])
    assert (calibration.dead_channels, calibration.fitted_on) == ((2, 3, 17), "foreign")
    assert calibration.dead_strips == 2 / 16


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("Int_t  1", "Int_t  2", "upgrade"), ("Int_t  5", "Int_t  1344", "from 0 to 1343")],
)
def test_a_newer_format_or_an_unknown_channel_is_refused(old, new, message):
    text = format_calibration(WALL, TRUE, np.arange(WALL.n_channels) == 5, "foreign")
    Path("fit.par").write_text(text.replace(old, new))
    with pytest.raises(InputError, match=message):
        load_calibration("fit.par", WALL)
