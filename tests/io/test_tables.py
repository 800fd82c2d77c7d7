import awkward as ak
import numpy as np
import pytest
import uproot

from recochain import Chain, InputError, RootSource, Task
from recochain.schema import Need
from support import collect, write_tree


class Asks(Task):
    names: tuple[str, ...]
    optional: tuple[str, ...] = ()

    def inputs(self):
        return {"Track": Need(self.names, self.optional)}

    def exec(self, chunk):
        return {}


def tracks(source, *names, optional=(), **options):
    events = collect([Asks(names=names, optional=optional)], source, keep=["Track"], **options)
    rows = events["Track"].to_awkward()
    return {name: rows[name].tolist() for name in (*names, *optional) if name in rows.fields}


FLAT = {"mom": [1.0, 2.0], "dEdxTPC": [80.0, 50.0], "TPC_hits": [5, 6], "track": [7, 8]}
MOM, DEDX = [[1.0, 2.0], [], [3.0]], [[80.0, 50.0], [], [60.0]]


def test_a_flat_tree_gives_fields_under_its_own_names():
    write_tree("in.root", FLAT)
    found = tracks("in.root", "mom", "dedxtpc", "TPC_hits", optional=("absent", "TRACK"))
    assert found == {
        "mom": [[1], [2]],
        "dedxtpc": [[80], [50]],
        "TPC_hits": [[5], [6]],
        "TRACK": [[7], [8]],
    }
    mapped = RootSource("in.root", mapping={"Track.dedx": "dEdxTPC"})
    assert tracks(mapped, "dedx", "mom") == {"dedx": [[80], [50]], "mom": [[1], [2]]}


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        ({"mom": MOM, "dEdxTPC": DEDX}, ("mom", "dEdxTPC")),
        ({"trk": {"mom": MOM, "dedx": DEDX}}, ("trk_mom", "trk.dedx")),
        ({"trk": {"mom": MOM, "dedx": DEDX}, "mc": {"mom": [[9.0]] * 3}}, ("mom", "dedx")),
        ({"Track": {"p": MOM}, "signal": DEDX}, ("p", "signal")),
    ],
)
def test_lists_give_the_rows_and_single_values_are_repeated(columns, names):
    write_tree("in.root", columns | {"mult": [10, 20, 30], "other": [[1.0] * 4] * 3})
    found = tracks("in.root", "mult", *names, chunk=2)
    assert list(found.values()) == [[[10, 10], [], [30]], MOM, DEDX]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (("mom", "dEdxTCP"), "in.root has no dEdxTCP. The closest names are dEdxTPC"),
        (("momm",), "closest names are mom"),
        (("mom", "other"), "other and mom differ in rows per event"),
        (("mom", "PT"), "in.root: 'PT' could be pt or pT"),
    ],
)
def test_names_that_cannot_be_fields(names, message):
    columns = {"mom": MOM, "dEdxTPC": DEDX, "other": [[1.0]] * 3, "pt": [1, 2, 3], "pT": [4, 5, 6]}
    write_tree("in.root", columns)
    with pytest.raises(InputError, match=message):
        tracks("in.root", *names)


def test_odd_names_are_written_and_found_again():
    odd = {"dE/dx (keV)": [1.0], "trk.p": [2.0], "β": [3.0], "η": [4.0]}
    write_tree("in.root", odd)
    names = ("dE/dx (keV)", "trk.p")
    Chain([Asks(names=names)], keep=["Track"]).run("in.root", "out.root", workers=2)
    written = uproot.open("out.root:events").arrays(filter_name="Track_*").tolist()[0]
    assert written == {
        "Track_dE_dx__keV_": [1],
        "Track_trk_p": [2],
        "Track__": [3],
        "Track___2": [4],
    }
    assert tracks("out.root", *names) == {"dE/dx (keV)": [[1]], "trk.p": [[2]]}


def test_tracks_of_a_real_jagged_tree(public):
    path = public / "pid" / "alice_reduced_tracks_unlabelled.root"
    names = ("fTPCsignal", "fTracks.fTOFbeta", "fCharge", "fRunNo")
    Chain([Asks(names=names)], keep=["Track"]).run(path, "out.root")
    beta = ak.flatten(tracks("out.root", *names)["fTracks.fTOFbeta"]).to_numpy()
    assert (len(beta), np.sum(beta == 0), np.sum(beta > 1)) == (1421, 429, 280)
