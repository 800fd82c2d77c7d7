import re
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
from scipy import integrate, stats

from mpd_tasks import simulate_mpd
from mpd_tasks.simulation.decays import Decays
from mpd_tasks.simulation.deuterons import Deuterons
from mpd_tasks.simulation.response import BarrelResponse
from mpd_tasks.track_fields import DTYPES, PAPER_INPUTS
from recochain import Chain, ConfigurationError, GeneratorSource, RootSource
from recochain.descriptions import bundled
from recochain.generators.boost import BoostToTarget
from recochain.generators.collider import BoostToCollider
from recochain.generators.reuse import ReusedSource
from support import DATA, assert_same, branches, collect, write_tree

BIBI = DATA / "bibi_urqmd.root"
MPD = Path(bundled("mpd_detector.toml")).read_text()
ELECTRON_MASS, PI0_MASS, DEUTERON = 0.000510999, 0.134977, 1000010020
ONE_WALL = "[track_cuts]\n[[layers]]\nradius = 30.0\nradiation = 0.05\n[tpc]"
SIMULATE = ("simulate", "mpd", "--input", BIBI, "--seed", 1)


def edited(pattern, replacement):
    text, changes = re.subn(pattern, replacement, MPD)
    assert changes
    Path("detector.toml").write_text(text)
    return "detector.toml"


def vacuum():
    return edited(r"radiation = [\d.]+", "radiation = 0.0")


def gun(pdg, px, pz=0.0, each=1000, events=20):
    """Events of `each` particles of every kind."""
    fields = np.broadcast_arrays(pdg, px, 0.0, pz)
    rows = {
        name: ak.from_regular(np.tile(values, (events, each)))
        for name, values in zip(("pdg", "px", "py", "pz"), fields, strict=True)
    }
    return GeneratorSource(write_tree("gun.root", {"Particle": rows}), frame="cm")


def flights(source, **options):
    return collect([Decays(sampling="plain", **options)], source)["Flight"]


def tracks(source, sampling="plain", geometry=None, **options):
    tasks = [Decays(sampling=sampling, geometry=geometry)]
    return collect([*tasks, BarrelResponse(geometry=geometry, **options)], source)["Track"]


def momenta(rows):
    return np.stack([rows[name] for name in ("px", "py", "pz")])


def width(values):
    return stats.median_abs_deviation(values, scale="normal", nan_policy="omit")


@pytest.mark.parametrize(
    ("parent", "product", "per_decay"),
    [
        (111, 11, 0.01174),
        (221, 211, 0.2302 + 0.0428),
        (310, 211, 0.692),
        (-311, 130, 0.5),
        (3122, 2212, 0.641),
        (-3122, -2212, 0.641),
        (3222, 2212, 0.5157),
        (3212, 22, 1 + 0.359 * 1.988),
    ],
)
def test_branching_ratios(parent, product, per_decay):
    rows = flights(gun(parent, 0.3, events=50), geometry=vacuum())
    found = np.count_nonzero(rows["pdg"] == product) / 50_000
    assert found == pytest.approx(per_decay, abs=0.018 * per_decay**0.5)


def test_a_lambda_flies_as_far_as_its_lifetime_says():
    rows = flights(gun(3122, 1.115683), geometry=vacuum())
    protons = rows.where(rows["pdg"] == 2212)
    assert protons["x"].mean() == pytest.approx(7.85, rel=0.03)
    assert protons["time"] == pytest.approx(protons["x"] * 2**0.5 / 29.9792458, rel=1e-4)


def test_decays_conserve_energy_and_momentum():
    rows = flights(gun(221, 0.7, 0.4, each=1, events=3000), geometry=vacuum())
    rows = rows.where(rows["time"] < 1e-3)
    mass = np.select([abs(rows["pdg"]) == 211, rows["pdg"] == 22], [0.13957, 0], ELECTRON_MASS)
    four = [*momenta(rows), np.sqrt((momenta(rows) ** 2).sum(0) + mass**2)]
    sums = np.array([np.bincount(rows.event_index, values) for values in four])
    # A few charged pions decay within the first centimetre.
    assert np.mean(abs(sums.T - [0.7, 0, 0.4, np.sqrt(0.65 + 0.547862**2)]).max(1) < 1e-4) > 0.99


def test_the_dalitz_pair_has_kroll_and_wadas_mass():
    rows = flights(gun(111, 0.5, events=300), geometry=vacuum())
    pair = [momenta(rows)[:, rows["pdg"] == code] for code in (11, -11)]
    energy = sum(np.sqrt((p**2).sum(0) + ELECTRON_MASS**2) for p in pair)
    mass = np.sqrt(energy**2 - (sum(pair) ** 2).sum(0))

    m = np.geomspace(2 * ELECTRON_MASS, PI0_MASS, 2000)
    x, r = (m / PI0_MASS) ** 2, np.minimum((2 * ELECTRON_MASS / m) ** 2, 1)
    rate = 4 / (3 * np.pi * 137.036) * (1 - x) ** 3 * (1 + r / 2) * np.sqrt(1 - r) / m
    total = integrate.cumulative_trapezoid(rate, m, initial=0)
    assert total[-1] == pytest.approx(0.01185, rel=0.005)  # the published ratio to two photons
    assert stats.kstest(mass, lambda v: np.interp(v, m, total / total[-1])).pvalue > 0.001


@pytest.mark.parametrize("sampling", ["plain", "enriched"])
@pytest.mark.parametrize(("eta", "expected"), [(0, 0.022), (1, 0.0336)])
def test_so_many_photons_convert_before_the_first_pad_row(eta, expected, sampling):
    source = gun(22, 0.3, 0.3 * np.sinh(eta), events=100)
    rows = collect([Decays(sampling=sampling)], source)["Flight"]
    early = (rows["pdg"] == 11) & (np.hypot(rows["x"], rows["y"]) < 40)
    assert rows["weight"][early].sum() / 100_000 == pytest.approx(expected, rel=0.07)
    assert rows["conversion"][early].all()


def test_an_electron_radiates_what_the_radiation_length_says():
    kept = np.linalg.norm(momenta(flights(gun(11, 5.0))), axis=0) / 5
    assert 1 - kept.mean() == pytest.approx(1 - np.exp(-0.0285), rel=0.1)


def test_pairs_from_the_wall_miss_the_vertex_on_opposite_sides():
    geometry = edited(r"(?s)\[track_cuts\].*?\[tpc\]", ONE_WALL)
    found = tracks(gun(22, 1.0, events=50), geometry=geometry)
    found = found.where((abs(found["p"] - 0.5) < 0.1) & (found["n_hits"] > 40))
    # Seen from the beam, a circle that starts radially at r has turned by r / R.
    radius = found["p"] / 0.0015
    assert np.median(found["phi"] * found["charge"] * radius) == pytest.approx(30, rel=0.03)
    assert np.median(found["chi2_vertex"]) == pytest.approx((30**2 / 666 / 0.16) ** 2, rel=0.4)


@pytest.mark.parametrize(
    ("pdg", "p", "median", "spread"),
    [
        (11, 0.2, 1.77, 0.083),
        (-11, 1.0, 1.93, 0.070),
        (211, 0.2, 1.48, 0.090),
        (-211, 2.0, 1.37, 0.073),
        (321, 0.5, 2.02, 0.082),
        (2212, 1.0, 1.94, 0.078),
        (DEUTERON, 2.0, 1.88, 0.073),
        (1000020040, 4.0, 4 * 1.88, 0.070),
    ],
)
def test_dedx_is_mpdroots(pdg, p, median, spread):
    found = tracks(gun(pdg, p, events=10), geometry=vacuum(), occupancy=0)
    log_dedx = np.log(found["dedx"][found["pdg"] == pdg])
    assert np.exp(np.median(log_dedx)) == pytest.approx(median, rel=0.01)
    assert width(log_dedx) == pytest.approx(spread, rel=0.06)


def test_what_is_measured_of_lone_particles():
    found = tracks(gun([11, 2212, 13], 1.0, events=5), occupancy=0)
    electrons, protons, muons = (found.where(found["pdg"] == code) for code in (11, 2212, 13))
    assert np.nanmedian(protons["beta_tof"]) == pytest.approx(0.7293, abs=0.001)
    assert np.nanmedian(protons["beta_ecal"]) == pytest.approx(0.72, abs=0.015)
    assert width(electrons["beta_tof"]) == pytest.approx(0.08 * 29.98 / 152.8, rel=0.07)
    assert np.nanmedian(electrons["e_over_p"]) == pytest.approx(1, abs=0.01)
    assert np.nanmedian(muons["e_over_p"]) == pytest.approx(0.22, abs=0.01)
    assert np.isfinite(muons["beta_tof"]).mean() == pytest.approx(0.91, abs=0.02)
    assert width(muons["p"]) == pytest.approx(0.02, rel=0.1)
    assert width(muons["dca_z"]) == pytest.approx(0.13, rel=0.07)
    assert set(electrons["charge"]) == {-1}


def test_slow_tracks_curl_before_the_outer_detectors():
    geometry = edited(r"p = \[0.15, 5.0\]", "p = [0.0, 5.0]")
    for pt, has_tof, has_ecal in [(0.11, False, False), (0.13, True, False), (0.16, True, True)]:
        found = tracks(gun(13, pt, events=1), geometry=geometry)
        assert np.isfinite(found["beta_tof"]).any() == has_tof
        assert np.isfinite(found["e_over_p"]).any() == has_ecal


def test_mismatches_and_overlaps_grow_with_occupancy():
    fast, overlapped, hits = [], [], []
    for occupancy in (0, 1, 3):
        found = tracks(GeneratorSource(BIBI), occupancy=occupancy)
        slow = found.where((found["pdg"] == 2212) & (found["p"] < 0.8))
        fast.append(np.mean(slow["beta_tof"] > 0.8))
        overlapped.append(np.mean(slow["e_over_p"] > 0.6))
        hits.append(found["n_hits"].mean())
    assert fast[0] == 0 < 0.005 < fast[1] < fast[2] / 1.5
    assert overlapped == sorted(overlapped)
    assert hits[0] > hits[1] > hits[2]


def test_deuterons_are_a_few_per_cent_of_protons_and_conserve_baryons():
    before = collect([BoostToCollider()], GeneratorSource(BIBI))["Particle"]
    after = collect([Deuterons()], GeneratorSource(BIBI))["Particle"]
    deuterons = np.count_nonzero(after["pdg"] == DEUTERON)
    for code in (2212, 2112):
        assert (before["pdg"] == code).sum() - (after["pdg"] == code).sum() == deuterons
    assert after["pz"].sum(dtype=float) == pytest.approx(before["pz"].sum(dtype=float), abs=0.01)
    central = after["pdg"][abs(after["pz"]) < 0.6 * after["mass"]]
    assert 0.015 < (central == DEUTERON).sum() / (central == 2212).sum() < 0.04


def test_weighted_sums_agree_with_the_plain_simulation():
    """Each use of an event is one draw, and the two samples differ only in their sampling."""

    def sums(sampling, times):
        found = tracks(ReusedSource(GeneratorSource(BIBI), times, 1), sampling)
        electron, p = abs(found["pdg"]) == 11, found["p"]
        in_band = ~electron & (abs(np.log(found["dedx"] / 1.9)) < 0.15)
        in_time = in_band & (abs(found["beta_tof"] - 1) < 0.03)
        classes = [
            *(electron & (p > low) for low in (0, 0.4, 0.8)),
            *(electron & found["conversion"], electron & np.isnan(found["beta_tof"])),
            *(~electron, ~electron & (p > 1.6), in_band, in_time, in_time & (p > 1)),
            ~electron & (found["e_over_p"] > 0.8) & (p > 1),
            in_time & (found["e_over_p"] > 0.5),
        ]
        each = [
            np.bincount(found.event_index, found["weight"] * c, found.n_events) for c in classes
        ]
        by_use = np.reshape(each, (len(classes), -1, times))
        return by_use.mean(2).sum(1), by_use.var(2, ddof=1).sum(1) / times, found["weight"]

    plain, variance, weights = sums("plain", 20)
    assert (weights == 1).all()
    assert (plain > 2.5 * np.sqrt(variance)).all()
    for sampling, times in [("enhanced", 4), ("enriched", 5)]:
        weighted, own_variance, weights = sums(sampling, times)
        assert abs((weighted - plain) / np.sqrt(variance + own_variance)).max() < 3.5
        assert weights.min() < 0.01


@pytest.mark.parametrize(("pdg", "p"), [(211, 1.3), (111, 1.2)])
def test_enrichment_keeps_the_far_tails(pdg, p):
    # Fuller showers let the plain simulation resolve the electron-like tail too.
    geometry = edited(r"shower_median = [\d.]+", "shower_median = 0.8")

    def sums(sampling, each):
        found = tracks(gun(pdg, p, each=each, events=100), sampling, geometry, occupancy=0)
        in_band = found["dedx"] > 1.5
        classes = [found["p"] > 0, in_band, in_band & (found["e_over_p"] > 0.7)]
        each_event = [np.bincount(found.event_index, found["weight"] * c, 100) for c in classes]
        return np.mean(each_event, 1) / each, np.var(each_event, 1) / each**2 / 100

    (plain, variance), (weighted, own_variance) = sums("plain", 1000), sums("enriched", 60)
    assert abs((weighted - plain) / np.sqrt(variance + own_variance)).max() < 3.5
    assert np.sqrt(variance + own_variance)[2] < 0.2 * plain[2]


def test_enhancement_changes_neither_hadrons_nor_occupancy(cli):
    cli(*SIMULATE, "-o", "enhanced.root")
    cli(*SIMULATE, "-o", "plain.root", "--no-enhance")
    enhanced, plain = branches("enhanced.root"), branches("plain.root")
    assert ak.all(plain.Track_weight == 1)
    assert ak.array_equal(enhanced.Event_multiplicity, plain.Event_multiplicity)
    for name in ("Track_p", "Track_beta_tof", "Track_e_over_p", "Track_weight"):
        hadrons = (events[name][abs(events.Track_pdg) != 11] for events in (enhanced, plain))
        assert ak.array_equal(*hadrons, equal_nan=True)
    assert ak.all(plain.Event_multiplicity >= plain.nTrack)


def test_the_output_keeps_its_contract(cli):
    cli(*SIMULATE, "-o", "out.root", "-n", 10, "--reuse", 3, "--enrich")
    schema, events = RootSource("out.root").schema("Track"), branches("out.root")
    names = (*PAPER_INPUTS, "charge", "pdg", "weight", "conversion")
    assert schema.fields == {name: np.dtype(DTYPES[name]) for name in names}
    assert schema.tags["track_cuts"]["eta"] == [-1, 1]
    for name, (low, high) in schema.tags["track_cuts"].items():
        assert ak.all((events[f"Track_{name}"] >= low) & (events[f"Track_{name}"] <= high))
    assert ak.any(np.isnan(events.Track_beta_tof))
    originals = branches(BIBI).Event_uid[:10].to_numpy()
    assert events.Event_generator_uid.tolist() == np.repeat(originals, 3).tolist()
    assert len({*events.Event_uid.tolist(), *originals.tolist()}) == 40


def test_the_output_does_not_depend_on_how_the_work_is_divided():
    options = {"inputs": BIBI, "seed": 5, "reuse": 3, "enrich": True}
    simulate_mpd("whole.root", 12, **options)
    simulate_mpd("parts/", 12, chunk=2, workers=2, **options)
    simulate_mpd("some.root", events=(4, 9), chunk=7, **options)
    simulate_mpd("other.root", 12, **options | {"seed": 6})
    whole, other = branches("whole.root"), branches("other.root")
    assert_same(whole, branches("parts"))
    assert_same(whole[12:27], branches("some.root"))
    assert ak.array_equal(whole.Event_generator_uid, other.Event_generator_uid)
    assert not ak.any(whole.Event_uid == other.Event_uid)


def test_reuse_turns_the_whole_event():
    chunk = collect([BoostToCollider()], ReusedSource(GeneratorSource(BIBI), 4, 0), events=(1, 4))
    particles, plane = chunk["Particle"], chunk["Event"]["reaction_plane"]
    across = (particles["px"] + 1j * particles["py"]).reshape(3, -1) * np.exp(-1j * plane)[:, None]
    assert abs(across - across[0]).max() < 1e-5
    assert len(set(plane)) == 3


def test_events_in_the_targets_frame_come_back():
    Chain([BoostToTarget()]).run(GeneratorSource(BIBI), "lab.root")
    back, original = (collect([BoostToCollider()], GeneratorSource(f)) for f in ("lab.root", BIBI))
    assert back["Particle"]["pz"] == pytest.approx(original["Particle"]["pz"], abs=1e-4)
    with pytest.raises(ConfigurationError, match="put BoostToCollider before Decays"):
        flights(GeneratorSource("lab.root"))


def test_events_without_tracks(cli):
    rows = {"pdg": [[], [2112], [2212]], **{name: [[], [0.0], [0.0]] for name in ("px", "py")}}
    write_tree("in.root", {"Particle": rows | {"pz": [[], [0.0], [4.5]]}})
    for events in (":1", ":"):
        cli(
            *("simulate", "mpd", "--input", "in.root", "--frame", "cm", "--events", events),
            *("--enrich", "-o", "out.root", "--overwrite"),
        )
        assert not ak.any(branches("out.root").nTrack)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--reuse", 0), "give a number from 1"),
        (("--enrich", "--no-enhance"), "needs weights"),
        (("--system", "Au+Au"), "does not apply to --input"),
        (("--set", "occupancy=-1"), "occupancy"),
        (("--events", "5:2", "--reuse", 3), "5:2 must rise"),
        (("--events", "2:5", "-n", 3), "not both"),
        (("--geometry", "none.toml"), "none.toml"),
        (("--geometry", bundled("cee_spectrometer.toml")), "'tesla' is required"),
    ],
)
def test_bad_options(refused, arguments, message):
    assert message in refused(*SIMULATE, "-o", "out.root", *arguments)


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (r"\neta = ", "\npt = ", "track_cuts.pt is none of"),
        (r"\[-1.0, 1.0\]", "[1.0, -1.0]", "track_cuts.eta must rise"),
        (r"kaon = \[27.5, ", "kaon = [", "kaon needs one value for each p"),
        (r"radius = 27.0", "radius = 270.0", "from the inside out"),
        (r"radius = 152.5", "radius = 1.525", "the TOF must lie outside"),
        (r"efficiency = 0.92", "efficiency = 92", "tof.efficiency"),
    ],
)
def test_bad_descriptions(refused, pattern, replacement, message):
    assert message in refused(*SIMULATE, "-o", "o.root", "--geometry", edited(pattern, replacement))


def test_bad_events(refused):
    assert "-n" in refused("simulate", "mpd", "-o", "out.root")
    gun([211, 2224], 0.5, each=5)
    command = ("simulate", "mpd", "--input", "gun.root", "-o", "out.root")
    assert "--frame" in refused(*command)
    assert "such as 2224, are short-lived" in refused(*command, "--frame", "cm")
    assert "--beam-energy" in refused(*command, "--frame", "lab", "--no-check-inputs")
    assert "same geometry" in refused(
        *SIMULATE, "-o", "out.root", "--set", f"Decays.geometry={vacuum()}"
    )
