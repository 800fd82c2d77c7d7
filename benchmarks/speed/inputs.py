"""The sweep's files and models. Each is made when it is first asked for, and then kept."""

import os
import shutil
import subprocess
import sys
from functools import wraps
from pathlib import Path

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import uproot
from eid_tmva_fits import RAW, write_trees
from eid_tmva_settings import gradient, mlp

from cee_tasks import (
    Digitizer,
    HitBuilder,
    PhaseSpaceBinner,
    Transport,
    train_centrality,
)
from mpd_tasks import import_tmva, simulate_mpd, train_eid
from mpd_tasks.simulation.decays import Decays
from recochain import (
    BoostToTarget,
    Chain,
    Chunk,
    Coalescence,
    GeneratorSource,
    QmdSource,
    centrality_classes,
)
from recochain.generators.reuse import ReusedSource
from speed.peers import BENCHMARKS, Tmva, cpp_programs
from speed.text_formats import write_text

SMALL, LARGE = SIZES = 0, 1
SEED = 4177
EXAMPLES = BENCHMARKS.parent / "examples" / "data"
# Forests are named by trees and depth: shallow ones and deep ones become different graphs.
TMVA_METHODS = {
    "MLP": mlp("32", "sigmoid", 0.02, 0.07, 3),
    "BDT-500x3": gradient(500, 3, 0.1),
    "BDT-250x5": gradient(250, 5, 0.12),
}
TMVA_TRAINED = 8000
# TMVA's clock is too coarse for one event, so it gets that event many times.
TMVA_REPEATS = 50


def read(source, *keep, **options):
    return Chunk.concatenate(list(Chain([]).iterate(source, keep=keep, **options)))


def typical(rows):
    """The index of an event of the usual size."""
    return int(abs(rows.counts - rows.counts.mean()).argmin())


def kept(suffix):
    """The method fills a path, which its callers do not give but get back."""

    def decorate(make):
        @wraps(make)
        def find(self, *key):
            name = "_".join([make.__name__, *map(str, key)]) + suffix
            path, unfinished = self.folder / name, self.folder / f"unfinished_{name}"
            if not path.exists():
                print(f"making {name}", file=sys.stderr)
                shutil.rmtree(unfinished, ignore_errors=True)
                unfinished.unlink(missing_ok=True)
                make(self, unfinished, *key)
                unfinished.rename(path)
            return path

        return find

    return decorate


class Inputs:
    def __init__(self, folder):
        self.folder = folder.resolve()
        self.scratch = self.folder / "scratch"
        self.scratch.mkdir(parents=True, exist_ok=True)
        self.tmva = Tmva(self.folder / "tmva")

    @kept(".root")
    def fairroot(self, path, size):
        events, points, basket_bytes = [(300, 25, 16_000), (20_000, 130, 64_000)][size]
        arguments = map(str, (path, events, points, basket_bytes))
        subprocess.run([cpp_programs(self.folder) / "generate", *arguments], check=True)

    @kept(".root")
    def qmd(self, path):
        source = QmdSource(events=1200, seed=SEED, eos="hard", b="flat", b_range=(0, 12))
        Chain([], keep=["Particle"]).run(source, path)

    @kept(".root")
    def nucleons(self, path, size):
        source = ReusedSource(GeneratorSource(self.qmd()), [1, 2][size], SEED)
        Chain([], keep=["Particle"]).run(source, path, events=(0, [20, None][size]))

    @kept(".root")
    def fragments(self, path, size):
        source = ReusedSource(GeneratorSource(self.qmd()), [1, 2][size], SEED)
        chain = Chain([Coalescence(), BoostToTarget()], keep=["Particle"])
        chain.run(source, path, events=(0, [100, None][size]))

    @kept(".root")
    def points(self, path, size):
        """With the particles, for phase-space images."""
        source = ReusedSource(GeneratorSource(self.qmd()), [1, 12][size], SEED)
        chain = Chain([Coalescence(), BoostToTarget(), Transport()], seed=SEED)
        chain.run(source, path, events=(0, [300, None][size]))

    @kept(".root")
    def hits(self, path, size):
        """With the digis."""
        Chain([Digitizer(), HitBuilder()], seed=SEED).run(self.points(size), path)

    @kept(".root")
    def more_hits(self, path, size):
        """As many as a calibration needs."""
        source = ReusedSource(GeneratorSource(self.qmd()), [2, 40][size], SEED)
        tasks = [Coalescence(), BoostToTarget(), Transport(), Digitizer(), HitBuilder()]
        Chain(tasks, seed=SEED, keep=["ETofDigi", "ETofHit"]).run(source, path)

    @kept(".root")
    def images(self, path, acceptance, size):
        chain = Chain([PhaseSpaceBinner(acceptance=acceptance)])
        chain.run(self.points(size), path, events=(0, [None, 3000][size]))

    @kept("")
    def shards(self, path, size):
        """Outputs of 16 jobs, or of 2."""
        source, jobs = self.more_hits(size), [2, 16][size]
        with uproot.open(source) as file:
            each = file["events"].num_entries // jobs
        path.mkdir()
        for job in range(jobs):
            events = job * each, (job + 1) * each
            chain = Chain([HitBuilder()], keep=["ETofDigi", "ETofHit"])
            chain.run(source, path / f"{job:02}.root", events=events)

    @kept(".root")
    def multiplicities(self, path, size):
        """Sources that fall with the share of the cross-section, as in minimum-bias events."""
        rng = np.random.default_rng(SEED)
        share = rng.random([20_000, 2_000_000][size])
        sources = 1 + 500 * np.exp(-3.4 * share - 2.6 * share**3)
        with uproot.recreate(path) as file:
            tree = file.mktree("events", {"tracks": np.int32})
            tree.extend({"tracks": rng.negative_binomial(1.5 * sources, 0.65).astype(np.int32)})

    @kept("")
    def classes(self, path):
        centrality_classes(self.multiplicities(LARGE), path, observable="tracks")

    @kept(".root")
    def hadrons(self, path, size):
        source = ReusedSource(GeneratorSource(EXAMPLES / "bibi_urqmd.root"), [1, 20][size], SEED)
        Chain([], keep=["Particle"]).run(source, path, events=(0, [20, None][size]))

    @kept(".root")
    def flights(self, path, size):
        Chain([Decays()], seed=SEED, keep=["Flight"]).run(self.hadrons(size), path)

    @kept(".root")
    def tracks(self, path, size):
        events, reuse = [(20, 1), (70, 25)][size]
        simulate_mpd(path, events, inputs=EXAMPLES / "bibi_urqmd.root", seed=SEED, reuse=reuse)

    @kept(".root")
    def enriched(self, path, size):
        collisions, reuse = EXAMPLES / "bibi_urqmd.root", [10, 60][size]
        simulate_mpd(path, inputs=collisions, seed=SEED + 1, reuse=reuse, enrich=True)

    def track_rows(self, size):
        return read(self.tracks(size), "Track")["Track"].only(RAW)

    @kept(".csv")
    def csv(self, path, size):
        pyarrow.csv.write_csv(pa.table(self.track_rows(size).columns), path)

    @kept(".parquet")
    def parquet(self, path, size):
        table = pa.table(self.track_rows(size).columns)
        pyarrow.parquet.write_table(table, path, row_group_size=50_000)

    @kept(".root")
    def rntuple(self, path, size):
        tracks = self.track_rows(size).to_awkward()
        with uproot.recreate(path) as file:
            file.mkrntuple("events", ak.Array({name: tracks[name] for name in RAW}))

    def _copies(self, path, original, copies):
        subprocess.run(["hadd", "-fk", path, *[original] * copies], check=True, capture_output=True)

    @kept(".root")
    def minidst(self, path, size):
        self._copies(path, EXAMPLES / "sample_1.MiniDst.root", [1, 20][size])

    @kept(".root")
    def full_dst(self, path, size):
        self._copies(path, self.public_dst(), [1, 200][size])

    def public_dst(self):
        return Path(os.environ.get("RECOCHAIN_TEST_DATA", ""), "fairroot", "mpd_dst.root")

    def has_full_dst(self):
        return self.public_dst().exists() or (self.folder / f"full_dst_{LARGE}.root").exists()

    @kept("")
    def text(self, path, size, name):
        write_text(path, name, [10, 700][size])

    @kept(".onnx")
    def centrality_model(self, path, kind):
        """The weights do not change the time, so the training is a token."""
        train_centrality(self.points(SMALL), path, kind=kind, epochs=1, events=(0, 120))

    @kept(".onnx")
    def eid_model(self, path, kind):
        """A forest trains in full, as its time follows its size."""
        brief = {} if kind.startswith("bdt") else {"epochs": 2}
        train_eid(self.enriched(LARGE), path, kind=kind, **brief)

    @kept(".root")
    def tmva_tracks(self, path):
        """Trees to train on, and the tracks of each size, with -1 for what is missing."""
        labelled = read(self.enriched(LARGE), "Track")["Track"]
        electron, trees = abs(labelled["pdg"]) == 11, {}
        for kind, mask in ("electrons", electron), ("hadrons", ~electron):
            rows = np.flatnonzero(mask)[: TMVA_TRAINED // 2]
            columns = {name: labelled[name][rows] for name in RAW} | {"weight": np.ones(len(rows))}
            trees[f"train_{kind}"] = trees[f"check_{kind}"] = columns
        rows = self.track_rows(LARGE)
        event = rows.slice(typical(rows), typical(rows) + 1)
        trees[f"size_{SMALL}"] = {name: np.tile(event[name], TMVA_REPEATS) for name in RAW}
        trees[f"size_{LARGE}"] = rows.columns
        marked = {
            tree: {name: np.nan_to_num(values, nan=-1) for name, values in columns.items()}
            for tree, columns in trees.items()
        }
        write_trees(path, marked)

    @kept(".xml")
    def tmva_weights(self, path, name):
        method, options = TMVA_METHODS[name]
        options += ":VarTransform=N" * (method == "MLP")
        arguments = self.tmva_tracks(), ",".join(RAW), self.tmva.folder, method, options, ""
        self.tmva.run(self.scratch / "tmva.log", "fit", *arguments)
        (self.tmva.folder / "fit" / "weights" / "eid_model.weights.xml").rename(path)

    @kept(".onnx")
    def tmva_model(self, path, method):
        missing = dict.fromkeys(["beta_tof", "beta_ecal", "e_over_p"], -1)
        import_tmva(self.tmva_weights(method), path, missing=missing)
