"""Each reader, beside a library that reads the same leaves or columns."""

from functools import partial

import pandas as pd
import pyarrow.csv
import pyarrow.parquet
import uproot
from eid_tmva_fits import RAW

from recochain import Chain, GeneratorSource
from speed.inputs import SMALL
from speed.steering import steered
from speed.text_formats import PARTICLES
from speed.timing import Case, Peer

TITLE = "Readers"
NOTE = (
    "The input is in rows: points, hits, tracks or particles. Script only reads. CLI also writes "
    "`Event`, and for generators, as `convert`, the particles. Peers only load the leaves or "
    "columns; they check and derive nothing."
)
SCRIPT = """from recochain import Chain, Task, reads
class Count(Task):
    rows: str = reads({collection!r}, *{fields!r})
    def exec(self, chunk):
        chunk.count("rows", len(chunk[self.rows]))
chain = Chain([Count()])
"""
DST_FIELDS = ("p", "n_hits", "dedx", "beta_tof", "dca_x", "dca_z", "phi", "eta")
FAIRROOT_LEAVES = r"ETofPoint\.f(X|Y|Z|Time|TrackID)|MCEventHeader\..*f(RunId|EventId|B|IsSet)"
MINIDST_LEAVES = (
    r"Track\.f(GMomentum.|Origin.|NHits|Dedx|BTofPidTraitsIndex)|BTofPidTraits\.fBTofBeta"
    r"|BECalCluster\.f(X|Y|Z|Time|Energy)|Event\.fPrimaryVertex[XZ]"
    r"|McEvent\.f(RunId|EventId|ImpactParameter)"
)
DST_LEAVES = (
    r".*fGlobalTracks\.f(Pt|Theta|Phi|NofHits|dEdXTPC|TofBeta|TofFlag|DCAX|DCAZ)"
    r"|MCEventHeader\..*f(RunId|EventId|B|IsSet)"
)


def load_leaves(paths, tree, pattern):
    for path in paths:
        with uproot.open(path) as file:
            if not file[tree].arrays(filter_name=f"/^({pattern})$/").fields:
                raise RuntimeError(f"{path} has no leaves like {pattern}")


def reading(inputs, paths, collection, fields, peers):
    chain, case = steered(inputs, SCRIPT.format(collection=collection, fields=fields), paths)
    case.script, case.peers = partial(chain.run, paths), peers
    case.amount = case.script().tasks["Count"].counters["rows"]
    return case


def tree(inputs, files, name, leaves, collection, fields):
    paths = files if isinstance(files, list) else [files]
    peer = Peer("uproot", "script", partial(load_leaves, paths, name, leaves))
    return reading(inputs, paths, collection, fields, [peer])


def table(inputs, file, size, **peers):
    peers = [Peer(name, "script", partial(load, file(size))) for name, load in peers.items()]
    return reading(inputs, [file(size)], "Track", RAW, peers)


def generator(inputs, name, size, **for_pandas):
    path = inputs.text(size, name)

    def stream():
        chunks = Chain([]).iterate(GeneratorSource(path), keep=["Particle"])
        return sum(map(len, chunks))

    load = partial(pd.read_csv, path, sep=r"\s+", **for_pandas)
    return Case(
        stream() * PARTICLES,
        cli=["convert", path, "-o", inputs.scratch / "out.root", "--overwrite"],
        script=stream,
        peers=[Peer("pandas", "script", load)] if for_pandas else [],
    )


def rows(inputs):
    def small_files(size):
        return [inputs.fairroot(SMALL)] * [3, 30][size]

    def of_tree(files, *what):
        return lambda size: tree(inputs, files(size), *what)

    points = "cbmsim", FAIRROOT_LEAVES, "ETofPoint", ("x", "y", "z", "time", "track")
    hits = "events", "ETofHit_.*|Event_.*", "ETofHit", ("strip", "time", "x", "y")
    minidst = "MiniDst", MINIDST_LEAVES, "Track", (*DST_FIELDS, "beta_ecal", "e_over_p")
    text = partial(generator, inputs)
    found = {
        "FairRoot TTree": of_tree(inputs.fairroot, *points),
        "FairRoot, 3 / 30 files": of_tree(small_files, *points),
        "Our output": of_tree(inputs.more_hits, *hits),
        "RNTuple": of_tree(inputs.rntuple, "events", ".*", "Track", RAW),
        "MiniDst": of_tree(inputs.minidst, *minidst),
        "Full DST": of_tree(inputs.full_dst, "cbmsim", DST_LEAVES, "Track", DST_FIELDS),
        "CSV": partial(table, inputs, inputs.csv, pandas=pd.read_csv, pyarrow=pyarrow.csv.read_csv),
        "Parquet": partial(table, inputs, inputs.parquet, pyarrow=pyarrow.parquet.read_table),
        "UrQMD file 14": partial(text, "urqmd.f14"),
        "UrQMD, gzipped": partial(text, "urqmd.f14.gz"),
        "OSCAR2013": partial(text, "smash.oscar", comment="#", header=None),
        "OSC1997A": partial(text, "osc1997a.dat", skiprows=3, names=range(11)),
        "Generator table": partial(text, "table.txt", header=0),
    }
    if not inputs.has_full_dst():
        del found["Full DST"]
    return found
