from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from cee_tasks import Digitizer, HitBuilder, StripArrayBuilder
from recochain import Chain, ConfigurationError, InputError
from recochain.io.root_source import RootSource
from support import PAR, SPLIT, assert_same, branches, collect, one_point_each, write_tree


def foreign(channel, time, **header):
    columns = {"ETofDigi": {"channel": [channel], "time": [time]}}
    return write_tree("real.root", columns | {f"Event_{k}": [v] for k, v in header.items()})


def hits_of(path, **options):
    return collect([HitBuilder(**options)], path)["ETofHit"].to_awkward()[0].tolist()


def test_a_hit_needs_both_ends_and_takes_the_earliest_of_each():
    path = foreign([673, 10, 672, 672, 20, 21], [13.0, 5.0, 30.0, 14.0, 1.0, np.nan])
    assert hits_of(path, calibration="none") == [
        pytest.approx({"strip": 336, "time": 12, "x": 8, "y": 0.85})
    ]


def test_calibration_and_start_time_are_subtracted_in_full_precision():
    t0 = 4e9
    path = foreign([0, 1], [t0 + 13.5 + 0.3815, t0 + 13.5 + 1.1367], t0=t0)
    assert hits_of(path, calibration=PAR) == [
        pytest.approx({"strip": 0, "time": 12, "x": -135.99, "y": -80.75}, abs=1e-4)
    ]


def test_resolution_follows_from_the_smearing():
    x = np.linspace(-20, 20, 20_000)
    tasks = [Digitizer(efficiency=1, cluster_sizes=[1], noise_rate=0), HitBuilder()]
    hits = collect(tasks, one_point_each("in.root", len(x), x=x))["ETofHit"]
    for residuals, width in ((hits["time"] - 12, 0.1 / 2**0.5), (hits["x"] - x, 1.6 / 2**0.5)):
        assert residuals.std() == pytest.approx(width, rel=0.03)
        assert abs(residuals.mean()) < 0.04 * width


def test_merging_joins_neighbours_that_agree_within_one_mrpc():
    strips = [3, 4, 5, 6, 10, 11, 31, 32]
    times = [(13.5, 13.5), (13.6, 13.6), (13.7, 13.7), (20, 20), (13, 14), (14, 13), *[(9, 9)] * 2]
    path = foreign([2 * s + end for s in strips for end in (0, 1)], np.ravel(times).tolist())
    hits = hits_of(path, calibration="none", merge=True)
    assert [(hit["strip"], hit["size"]) for hit in hits] == [(4, 3), *((s, 1) for s in strips[3:])]
    assert (hits[0]["time"], hits[0]["y"]) == pytest.approx((12.1, (4 - 47.5) * 1.7))


def test_merging_gives_one_hit_for_each_crossing_and_never_joins_events():
    tasks = [Digitizer(efficiency=1, noise_rate=0), HitBuilder(merge=True)]
    path = one_point_each("in.root", 4000, y=np.tile([12.75, 14.45], 2000))
    counts = collect(tasks, path)["ETofHit"].counts
    assert counts.min() == 1
    assert counts.mean() < 1.01


def test_the_papers_array():
    tasks = [HitBuilder(calibration="none"), StripArrayBuilder()]
    expected = np.zeros((1, 672, 3))
    expected[0, 5] = 1, 12, 8
    found = collect(tasks, foreign([10, 11], [14.0, 13.0]))["ETofStrips"]["features"]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_foreign_digis_need_a_named_calibration():
    path = foreign([0, 1], [1.0, 2.0])
    with pytest.raises(ConfigurationError, match=r"--calibration.*recochain calibrate cee"):
        hits_of(path)
    with pytest.raises(InputError, match="no simulated delays"):
        hits_of(path, calibration="simulated")


def test_our_digis_need_their_own_calibration():
    Chain([Digitizer(calibration=PAR), HitBuilder()]).run(SPLIT, "digi.root")
    with pytest.raises(ConfigurationError, match="was made with the calibration"):
        hits_of("digi.root")
    with pytest.raises(InputError, match="calibration that made the digis"):
        hits_of("digi.root", calibration="simulated")
    Chain([HitBuilder(calibration=PAR)]).run("digi.root", "again.root")
    assert_same(branches("again.root"), branches("digi.root")[branches("again.root").fields])
    Chain([Digitizer()]).run(SPLIT, "simulated.root")
    with pytest.raises(InputError, match="in calibration; run the files separately"):
        Chain([HitBuilder()]).run(["simulated.root", "digi.root"])


@pytest.mark.parametrize("channel", [-1, 1344, 2**32])
def test_a_channel_that_does_not_exist_is_refused(channel):
    with pytest.raises(InputError, match=str(channel)):
        hits_of(foreign([channel, 1], [1.0, 2.0]), calibration="none")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("0.3815 ", "", "1343 values"), ("Double_t  48", "Double_t  52", "StripLength is 52")],
)
def test_a_calibration_of_another_wall_is_refused(old, new, message):
    Path("other.par").write_text(PAR.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        hits_of(foreign([0, 1], [1.0, 2.0]), calibration="other.par")


def test_dead_channels_make_no_hits_and_their_share_is_tagged():
    line = "DeadChannels: Int_t 1 4 5\nNColumns:"
    Path("dead.par").write_text(PAR.read_text().replace("NColumns:", line))
    path = foreign(list(range(8)), [14.0] * 8)
    for calibration, strips, share in (("dead.par", [1, 3], 2 / 672), (PAR, [0, 1, 2, 3], 0.0)):
        assert [hit["strip"] for hit in hits_of(path, calibration=calibration)] == strips
        Chain([HitBuilder(calibration=calibration)]).run(path, "hits.root", overwrite=True)
        with closing(RootSource("hits.root")) as source:
            assert source.schema("ETofHit").tags["dead_strips"] == share
