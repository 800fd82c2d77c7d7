"""A bad value is refused in one line or dropped and counted, and never changes another event.

RECOCHAIN_EXAMPLES=3000 makes the searches thorough.
"""

import os
from functools import cache

import awkward as ak
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cee_tasks import (
    CentralityEstimator,
    Digitizer,
    HitBuilder,
    PhaseSpaceBinner,
    StripArrayBuilder,
    Transport,
    calibrate_cee,
    load_wall,
)
from cee_tasks.reco.inference import _usable_images
from mpd_tasks import MiniDst
from mpd_tasks.io.unpacking import MOST_ECAL_PAIRS
from mpd_tasks.simulation.cascade import LARGEST_FAMILY
from mpd_tasks.simulation.channels import _all_decays
from mpd_tasks.simulation.decays import Decays
from mpd_tasks.simulation.deuterons import Deuterons
from mpd_tasks.simulation.response import BarrelResponse
from recochain import BoostToTarget, Chain, Chunk, Coalescence, InputError, RootSource, frames
from recochain.collection import Collection
from recochain.generators.coalescence import MOST_NUCLEONS
from recochain.generators.collider import BoostToCollider
from recochain.generators.fields import MOMENTUM, PARTICLE, PLACE
from recochain.schema import Schema
from recochain.source import SAMPLE_EVENTS
from recochain.strips.crossings import MOST_CROSSINGS
from recochain.strips.hits import pair_ends
from support import UU, collect, write_tree

# A cast of NaN or an overflow would print more than the one line.
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
searching = settings(max_examples=int(os.environ.get("RECOCHAIN_EXAMPLES", 40)))

NAN, INF = np.nan, np.inf
ABSURD = (NAN, INF, -INF, 1e30, -1e30, 1e300)
ODD = (0, -1, 5.5, 1e-40, 1344, 2**15, 2**16 + 5, 2**31, 2**32 + 5, -(2**63), 9.99e5, -9.99e5)
VALUES = st.sampled_from(ABSURD) | st.sampled_from(ODD) | st.floats()
# Three events, of which the middle one gets the bad values.
ROWS = 8
OFFSETS = np.arange(4) * ROWS
WALL = load_wall()
P, N = 2212, 2112


def header(n_events=3):
    columns = {"t0": np.zeros(n_events), "beam_energy": np.full(n_events, 0.5)}
    return Collection(columns | {"uid": np.arange(n_events, dtype=np.uint64)})


def points(n=3 * ROWS):
    x, y = np.random.default_rng(0).uniform(-15, 15, (2, n))
    same = {"z": np.full(n, 265.0), "time": np.full(n, 12.0)}
    return {"x": x, "y": y, "track": np.arange(n, dtype=np.int32)} | same


def digis(n=3 * ROWS):
    return {"channel": np.arange(n, dtype=np.int32) % ROWS + 600, "time": np.full(n, 14.0)}


def hits(n=3 * ROWS):
    strip = np.arange(n) % ROWS * 5 + 310
    place = {"x": WALL.strips.along[strip] + 1, "y": WALL.strips.across[strip]}
    return {"strip": strip, "time": np.full(n, 12.0)} | place


def particles(n=3 * ROWS):
    random = np.random.default_rng(0)
    pdg = np.resize([P, N, P, N, 211, 111, 221, 321], n)
    columns = dict(zip(PLACE, random.normal(0, 1, (4, n)), strict=True))
    columns |= {
        name: random.normal(mean, 0.05, n) for name, mean in zip(MOMENTUM, (0, 0.4, 1), strict=True)
    }
    others = {"mass": np.full(n, 0.938), "charge": pdg == P, "primary": np.ones(n, bool)}
    columns |= others | {"pdg": pdg}
    return {name: values.astype(PARTICLE.get(name, "float32")) for name, values in columns.items()}


def run(task, name, rows, tags, event=None, checked=False):
    """The outputs and the counters. Not to be `checked` is to lie beyond the sample."""
    collections = {name: rows, "Event": event or header(rows.n_events)}
    schemas = {
        key: Schema({n: v.dtype for n, v in held.columns.items()}, held.per_event, tags)
        for key, held in collections.items()
    }
    schemas[name] = task.inputs()[name].met_from(schemas[name])
    promised = task.connect(schemas)
    chunk = Chunk(collections).only(schemas)
    if checked:
        task.check(Chunk(chunk.collections))
    made = {
        key: found if isinstance(found, Collection) else Collection(found)
        for key, found in task.exec(chunk).items()
    }
    for key, found in made.items():
        assert {n: v.dtype for n, v in found.columns.items()} == {
            n: kind.base for n, kind in promised[key].fields.items()
        }
    made.pop("Event", None)
    return made, chunk.counters


COLLIDER = {"frame": frames.NUCLEON_NUCLEON}


def flights():
    rows = Collection(particles(), OFFSETS)
    made = run(Decays(), "Particle", rows, COLLIDER)[0]["Flight"]
    return made.where(np.arange(len(made)) - made.offsets[made.event_index] < ROWS).columns


def flight_tags():
    return Decays().connect({"Particle": Schema(PARTICLE, tags=COLLIDER)})["Flight"].tags


# The task, its input's name, valid columns, and their tags.
CASES = {
    "Digitizer": lambda: (Digitizer(), "ETofPoint", points(), {}),
    "HitBuilder": lambda: (HitBuilder(calibration="none", merge=True), "ETofDigi", digis(), {}),
    "StripArrayBuilder": lambda: (StripArrayBuilder(), "ETofHit", hits(), {}),
    "CentralityEstimator": lambda: (CentralityEstimator(model="cee-uu-500"), "ETofHit", hits(), {}),
    "PhaseSpaceBinner": lambda: (PhaseSpaceBinner(), "Particle", particles(), {}),
    "Transport": lambda: (Transport(), "Particle", particles(), {}),
    "Coalescence": lambda: (Coalescence(), "Particle", particles(), {}),
    "BoostToTarget": lambda: (BoostToTarget(), "Particle", particles(), COLLIDER),
    "BoostToCollider": lambda: (BoostToCollider(), "Particle", particles(), {}),
    "Deuterons": lambda: (Deuterons(), "Particle", particles(), {}),
    "Decays": lambda: (Decays(), "Particle", particles(), COLLIDER),
    "BarrelResponse": lambda: (BarrelResponse(), "Flight", flights(), flight_tags()),
}


@cache
def case(name):
    task, collection, columns, tags = CASES[name]()
    clean = run(task, collection, Collection(columns, OFFSETS), tags)[0]
    return task, collection, columns, tags, clean


def spoilt(values, row, value):
    """In the column's own type where that holds the value, and otherwise as doubles."""
    with np.errstate(all="ignore"):
        fits = values.dtype.kind == "f" or np.float64(value).astype(values.dtype) == value
        values = values.astype(values.dtype if fits else float)
        values[row] = value
    return values


def run_spoilt(name, *changes, checked=False):
    """Each change is a field, a row of the middle event, and its value."""
    task, collection, columns, tags, _ = case(name)
    columns, event = dict(columns), dict(header().columns)
    for field, row, value in changes:
        if field in columns:
            columns[field] = spoilt(columns[field], ROWS + row, value)
        else:
            event[field] = spoilt(event[field], 1, value)
    return run(task, collection, Collection(columns, OFFSETS), tags, Collection(event), checked)


def assert_others_unchanged(found, clean, tolerance=0):
    others = np.array([0, 2])
    for name, rows in clean.items():
        assert found[name].take(others).counts.tolist() == rows.take(others).counts.tolist()
        for field, values in rows.take(others).columns.items():
            own = found[name].take(others)[field].astype(float)
            np.testing.assert_allclose(own, values.astype(float), tolerance, err_msg=field)


def test_bounds_checks_are_on_in_kernels_that_are_loaded_from_the_cache():
    rows = Collection(digis(), OFFSETS)
    arguments = WALL.strips, np.zeros(WALL.n_channels), 16.0, rows.offsets, rows["channel"]
    with pytest.raises(IndexError, match="out of bounds"):
        pair_ends(*arguments, rows["time"][:-1], header()["t0"])


@pytest.mark.parametrize("name", CASES)
@searching
@given(data=st.data())
def test_any_values_are_refused_or_stay_in_their_event(name, data):
    task, collection, columns, _, clean = case(name)
    need = task.inputs()[collection]
    fields = [field for field in (*need.fields, *need.optional) if field in columns] or [*columns]
    if name == "BarrelResponse":  # as doubles, these would need more signatures of its kernels
        fields = [field for field in fields if field not in ("family", "pdg")]
    change = st.tuples(
        st.sampled_from([*fields, "t0", "beam_energy"]), st.integers(0, ROWS - 1), VALUES
    )
    changes = data.draw(st.lists(change, min_size=1, max_size=3))
    try:
        found, _ = run_spoilt(name, *changes, checked=data.draw(st.booleans()))
    except InputError as error:
        assert "\n" not in str(error)
        return
    rounds = name in ("CentralityEstimator", "Deuterons")
    assert_others_unchanged(found, clean, 1e-5 * rounds)
    for made in found.keys() & {"ETofDigi", "ETofHit", "ETofStrips", "ETofPoint", "PhaseSpace"}:
        assert all(np.isfinite(values).all() for values in found[made].columns.values())


@pytest.mark.parametrize(
    ("name", "fields", "values"),
    [
        ("Digitizer", "track", (*ABSURD, 5.5, 2**32 + 5)),
        ("Digitizer", "t0", ABSURD),
        ("HitBuilder", "channel", (*ABSURD, 5.5, -1, 1344, 2**16 + 5, 2**32 + 5)),
        ("HitBuilder", "time t0", (1e30, -1e30, 1.7e18)),
        ("StripArrayBuilder", "strip", (*ABSURD, 5.5, -1, 672, 2**16 + 5)),
        ("PhaseSpaceBinner", "pdg px pz primary", ABSURD),
        ("PhaseSpaceBinner", "beam_energy", (INF, 1e30, 1e-40)),
        ("Transport", "pdg px py pz primary", ABSURD),
        ("Transport", "pdg", (211.5, 2**32 + 211)),
        ("Coalescence", "pdg x t pz mass charge primary", ABSURD),
        ("Coalescence", "charge", (2**16 + 1,)),
        ("BoostToTarget", "px pz", ABSURD),
        ("BoostToTarget", "mass beam_energy", (INF, 1e30)),
        ("BoostToCollider", "py pz", ABSURD),
        ("Deuterons", "pdg px", ABSURD),
        ("Decays", "pdg px pz", ABSURD),
        ("BarrelResponse", "pdg px x z time weight real", ABSURD),
        ("BarrelResponse", "path", (NAN, -1)),
    ],
)
def test_a_refusal_names_the_field(name, fields, values):
    for field in fields.split():
        for value in values:
            with pytest.raises(InputError, match=field):
                run_spoilt(name, (field, 0, value))


@pytest.mark.parametrize(
    ("name", "field", "value", "counter", "count"),
    [
        ("Digitizer", "x", 1e300, "points dropped as not finite", 1),
        ("Digitizer", "time", -1e30, "points dropped as out of time", 1),
        ("HitBuilder", "time", -INF, "digis dropped as not finite", 1),
        ("HitBuilder", "t0", NAN, "digis dropped as not finite", ROWS),
        ("StripArrayBuilder", "time", NAN, "hits dropped as not finite or absurd", 1),
        ("StripArrayBuilder", "x", 1e30, "hits dropped as not finite or absurd", 1),
        ("StripArrayBuilder", "strip", 315, "hits dropped for another on their strip", 1),
        ("CentralityEstimator", "time", 1e30, "events without an estimate", 1),
        ("BoostToTarget", "mass", NAN, "particles of unknown mass", 1),
    ],
)
def test_a_drop_is_counted(name, field, value, counter, count):
    assert run_spoilt(name, (field, 0, value))[1][counter] == count


def test_a_resonance_that_a_boost_left_without_momentum_is_left_out():
    changes = ("pdg", 0, 9000111), ("pz", 0, NAN)
    assert run_spoilt("Decays", *changes)[1]["resonances left out"] == 1
    assert_others_unchanged(run_spoilt("Transport", *changes)[0], case("Transport")[-1])


@pytest.mark.parametrize("name", ["BoostToCollider", "Deuterons"])
def test_results_are_not_cut_to_the_integers_of_the_input(name):
    task, collection, columns, tags, _ = case(name)
    whole = {field: np.round(columns[field]).astype(np.int16) for field in PARTICLE}
    floats = {field: values.astype(PARTICLE[field]) for field, values in whole.items()}
    found, expected = (
        run(task, collection, Collection(each, OFFSETS), tags)[0][collection]
        for each in (whole, floats)
    )
    for field in ("pdg", "pz", "mass") if name == "Deuterons" else ("pz",):
        np.testing.assert_array_equal(found[field], expected[field])


@pytest.mark.parametrize("check_inputs", [True, False])
def test_a_bad_digi_beyond_the_sample_is_refused(check_inputs):
    n_events = SAMPLE_EVENTS + 10
    for field, value in (("channel", 2**16 + 5), ("channel", 5.5), ("time", 1e30)):
        columns = digis(n_events * ROWS)
        columns[field] = spoilt(columns[field], -1, value)
        rows = Collection(columns, np.arange(n_events + 1) * ROWS)
        chain = Chain([HitBuilder(calibration="none", check_inputs=check_inputs)])
        with pytest.raises(InputError, match=field):
            chain.process({"ETofDigi": rows})


@cache
def unchecked_estimator():
    return CentralityEstimator(model="cee-uu-500", check_inputs=False)


@searching
@given(st.sampled_from(["time", "x", "y"]), st.integers(0, ROWS - 1), st.sampled_from(ABSURD))
def test_predict_gives_nan_for_an_absurd_hit(field, row, value):
    estimator, columns = unchecked_estimator(), hits()
    columns[field] = spoilt(columns[field], ROWS + row, value)
    many = estimator.predict({name: values.reshape(3, ROWS) for name, values in columns.items()})
    assert np.isnan(many["b"]).tolist() == [False, True, False]
    one = {name: values[ROWS : 2 * ROWS] for name, values in columns.items()}
    assert np.isnan(estimator.predict(one)["b"])
    assert np.isnan(CentralityEstimator(model="cee-uu-500").predict(one)["b"])


@pytest.mark.parametrize("value", [NAN, 1e30, -1])
def test_an_image_that_cannot_be_counts_is_emptied(value):
    image = np.ones((2, 30, 30))
    image[1, 3, 4] = value
    assert _usable_images(Collection({"image": image}))["image"].sum((1, 2)).tolist() == [900, 0]


def test_absurd_digis_do_not_bend_a_calibration():
    clean = collect([Digitizer()], UU)["ETofDigi"]
    time = clean["time"].astype(float)
    time[::5000], time[1::5000], time[2::5000] = 1e12, -1e5, NAN
    fits = []
    for name, times in (("clean", clean["time"]), ("spoilt", time)):
        columns = {"channel": clean["channel"], "time": times}
        lists = {field: ak.unflatten(values, clean.counts) for field, values in columns.items()}
        fits.append(calibrate_cee(write_tree(f"{name}.root", {"ETofDigi": lists}), f"{name}.par"))
    assert (fits[0].strays, fits[1].strays > 10) == (0, True)
    assert "left out" in str(fits[1])
    assert np.std(fits[1].calibration.delays - fits[0].calibration.delays) < 0.02


def minidst():
    """In each event, two tracks of 1 GeV/c that end in the cluster of their index."""
    radius = 1 / (0.00299792458 * 0.5)
    track = dict.fromkeys(("fOriginX", "fOriginY", "fGMomentumY", "fGMomentumZ"), 0)
    links = dict.fromkeys(("fBECalClusterIndex", "fBTofPidTraitsIndex", "fMcTrackId"), (0, 1))
    branches = {
        "Track": track | links | {"fOriginZ": (0, 50), "fGMomentumX": 1, "fNHits": -40},
        "BECalCluster": {
            "fX": radius * np.sin(185 / radius),
            "fY": radius * (1 - np.cos(185 / radius)),
            **{"fZ": (0, 50), "fEnergy": 0.324, "fTime": 185 / 29.9792458},
        },
        "BTofPidTraits": {"fBTofBeta": 20000},
        "McTrack": {"fPdgId": 11, "fIsFromGen": 1},
    }
    return {
        branch: {leaf: np.full((3, 2), value, float) for leaf, value in leaves.items()}
        for branch, leaves in branches.items()
    }


def read_minidst(branches, match="geometry"):
    grouped = {b: {n: ak.from_regular(v) for n, v in own.items()} for b, own in branches.items()}
    source = RootSource(write_tree("dst.root", grouped), readers=[MiniDst(ecal_match=match)])
    return collect([], source, keep=["Track"])["Track"]


def read_spoilt_minidst(path, value, match="geometry"):
    branches, (branch, leaf) = minidst(), path.split(".")
    branches[branch][leaf][1, 0] = value
    return read_minidst(branches, match)


@cache
def clean_minidst():
    tracks = read_minidst(minidst())
    assert tracks["beta_ecal"] == pytest.approx(1)
    return tracks


@settings(searching, max_examples=searching.max_examples // 2)
@given(
    st.sampled_from([f"{b}.{leaf}" for b, leaves in minidst().items() for leaf in leaves]),
    VALUES,
    st.sampled_from(["geometry", "stored"]),
)
def test_any_value_in_a_minidst_is_refused_or_stays_in_its_event(path, value, match):
    try:
        tracks = read_spoilt_minidst(path, value, match)
    except InputError as error:
        assert path.partition(".")[2] in str(error)
    else:
        assert_others_unchanged({"Track": tracks}, {"Track": clean_minidst()})


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("Track.fMcTrackId", NAN),
        ("Track.fMcTrackId", 2),
        ("Track.fBTofPidTraitsIndex", 1e30),
        ("Track.fBECalClusterIndex", 0.5),
        ("Track.fNHits", 2**16 + 40),
        ("McTrack.fPdgId", 2**32 + 11),
    ],
)
def test_an_impossible_index_or_count_in_a_minidst_is_refused(path, value):
    with pytest.raises(InputError, match=path):
        read_spoilt_minidst(path, value, "stored")


@pytest.mark.parametrize(
    ("path", "value", "field"),
    [
        ("BECalCluster.fTime", INF, "beta_ecal"),
        ("Track.fGMomentumX", INF, "e_over_p"),
        ("Track.fGMomentumX", 1e-116, "e_over_p"),
    ],
)
def test_an_absurd_measurement_is_missing(path, value, field):
    assert np.isnan(read_spoilt_minidst(path, value, "stored")[field][2])


def test_leaves_of_one_branch_that_differ_in_rows_are_refused():
    columns = {"Track": {n: ak.from_regular(v) for n, v in minidst()["Track"].items()}}
    for leaf, values in minidst()["BECalCluster"].items():
        columns[f"BECalCluster.{leaf}"] = ak.from_regular(values[:, :1] if leaf == "fY" else values)
    with pytest.raises(InputError, match="differ in rows per event"):
        collect([], write_tree("dst.root", columns), keep=["Track"])


def test_the_ecal_match_has_a_limit():
    branches, rows = minidst(), round(MOST_ECAL_PAIRS**0.5) + 1
    many = {b: {n: np.full((1, rows), v[0, 0]) for n, v in branches[b].items()} for b in branches}
    with pytest.raises(InputError, match=f"limit is {MOST_ECAL_PAIRS:,} pairs"):
        read_minidst(many)
    assert len(read_minidst(many, "stored")) == rows


def one_event(task, name, columns):
    return run(task, name, Collection(columns, [0, len(columns["x"])]), {})


def test_one_track_has_a_limit_of_crossings():
    def crossings(n, track=0):
        columns = points(n) | {"x": np.zeros(n), "y": np.full(n, 0.85), "time": 2.0 * np.arange(n)}
        columns["track"] = np.full(n, track)
        return one_event(Digitizer(), "ETofPoint", columns)[1]["crossings"]

    assert crossings(MOST_CROSSINGS) == MOST_CROSSINGS
    assert crossings(2 * MOST_CROSSINGS, track=-1) == 2 * MOST_CROSSINGS
    with pytest.raises(InputError, match=r"ETofPoint\.track 0 crosses"):
        crossings(MOST_CROSSINGS + 1)


def test_coalescence_has_limits():
    def join(n, **fields):
        columns = particles(n) | {"pdg": np.resize([P, N], n)} | fields
        return one_event(Coalescence(), "Particle", columns)

    with pytest.raises(InputError, match=f"limit is {MOST_NUCLEONS:,}"):
        join(MOST_NUCLEONS + 1)
    # Its mass number would spill into the digits of its charge.
    with pytest.raises(InputError, match="join into one fragment"):
        join(1200)
    assert len(join(4 * MOST_NUCLEONS, pdg=np.full(4 * MOST_NUCLEONS, 211))[0]["Particle"]) > 0


def test_no_family_of_decays_outgrows_its_buffer():
    def largest(code):
        channels = _all_decays().get(code, [(11, -11)] if code == 22 else [()])
        return 1 + max(sum(map(largest, products)) for products in channels)

    # A decay writes three rows, whatever its number of products.
    assert max(map(largest, _all_decays())) + 3 <= LARGEST_FAMILY
