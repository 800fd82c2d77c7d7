"""Gives TMVA the tracks of `train_eid`, and runs its fits and its Reader. Results are kept."""

import hashlib
import json
import math
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import uproot

from mpd_tasks.evaluation.labelled import INTERVALS
from mpd_tasks.evaluation.options import opened
from mpd_tasks.training.columns import read_tracks
from mpd_tasks.training.options import EidOptions

SOURCE = Path(__file__).resolve().parent / "cpp" / "tmva.cxx"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "ROOT_MAX_THREADS": "1"}
RAW = ("p", "n_hits", "dedx", "beta_tof", "beta_ecal", "e_over_p")
RAW += ("dca_x", "dca_z", "chi2_vertex", "phi", "eta")
PREPARED = ("log_p", "hits", "dedx_sigmas", "tof_sigmas", "ecal_sigmas", "e_over_p_sigmas")
PREPARED += ("abs_dca_x", "abs_dca_z", "chi", "abs_eta", "abs_sin_phi", "has_tof", "has_ecal")
CHECKED_ROWS = 2000
BAND_BINS = 30


@dataclass(frozen=True)
class Setting:
    """A track's weight is its true one to the `power`, at most `cap` times the electrons' median,
    and scaled to a mean of 1. The heaviest tracks are obvious hadrons, so a cap costs little."""

    method: str
    options: str
    power: float = 1
    cap: float = math.inf
    inputs: tuple[str, ...] = PREPARED
    split: str = "NormMode=None"

    def weights(self, tracks):
        weights = tracks.weights**self.power
        weights = np.minimum(weights, self.cap * np.median(weights[tracks.electron]))
        return weights / weights.mean()

    def __str__(self):
        cap = f" capped at {self.cap:g}" if self.cap < math.inf else ""
        inputs = "raw" if self.inputs == RAW else f"{len(self.inputs)} prepared"
        return (
            f"{self.method} `{self.options}`; weights^{self.power:g}{cap}; {inputs} inputs; "
            f"{self.split or 'default NormMode'}"
        )


def digest(*parts):
    return hashlib.sha256(b"".join(parts)).hexdigest()[:12]


def measurements(tracks):
    linear = {name: tracks.columns[name] for name in ("beta_tof", "beta_ecal", "e_over_p")}
    return linear | {"dedx": np.log(tracks.columns["dedx"])}


def write_trees(path, trees):
    unfinished = path.with_suffix(".tmp")
    with uproot.recreate(unfinished, compression=None) as file:
        for name, columns in trees.items():
            file.mktree(name, dict.fromkeys(columns, np.float32))
            file[name].extend({n: v.astype(np.float32) for n, v in columns.items()})
    unfinished.rename(path)


class Study:
    def __init__(self, path, folder):
        options = EidOptions(seed=0)
        with opened(path) as sources:
            sample, features, meaning = read_tracks(sources, options)
        names = list(dict.fromkeys([meaning.momentum, *features]))
        tracks, _ = sample.labelled(names, meaning)
        masks = tracks.split(names, options.seed, options.test_share)
        masks["test"] &= ~tracks.truth["stand_in"]
        self.sets = {name: tracks.take(mask) for name, mask in masks.items()}
        self.rows = {name: part.in_intervals(INTERVALS) for name, part in self.sets.items()}
        self.folder = folder.resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        stamp = self.folder / "tracks.sha"
        own = digest(*(v.tobytes() for v in (*tracks.columns.values(), tracks.weights)))
        own += digest(masks["train"].tobytes(), masks["test"].tobytes())
        if stamp.exists() and stamp.read_text() != own:
            sys.exit(f"{folder} holds fits to other tracks; give another folder")
        stamp.write_text(own)

    def part(self, name, interval):
        return self.sets[name].take(self.rows[name][interval])

    @cached_property
    def bands(self):
        """Log p, and the electrons' median and width there. They are not the library's bands, so
        that kept fits outlast changes to those."""
        electrons, found = self.sets["train"].take(self.sets["train"].electron), {}
        log_p = np.log(electrons.p)
        for name, values in measurements(electrons).items():
            rows = np.flatnonzero(np.isfinite(values))
            bins = np.array_split(rows[np.argsort(log_p[rows], kind="stable")], BAND_BINS)
            low, middle, high = np.transpose([np.percentile(values[b], [25, 50, 75]) for b in bins])
            found[name] = [np.median(log_p[b]) for b in bins], middle, (high - low) / 1.349
        return found

    def inputs(self, tracks, interval):
        """Of order 1 already: TMVA's own Normalize takes the extremes, and so flattens the peaks.
        Measurements are distances from the electron band, with their tails drawn in."""
        raw, measured, log_p = tracks.columns, measurements(tracks), np.log(tracks.p)
        low, high = np.log(np.clip(INTERVALS[interval : interval + 2], 0.1, 3))

        def sigmas(name):
            knots, *band = self.bands[name]
            centre, width = (np.interp(log_p, knots, values) for values in band)
            return np.nan_to_num(np.arcsinh((measured[name] - centre) / width / 1.5))

        return {name: np.nan_to_num(raw[name], nan=-1) for name in RAW} | {
            "log_p": 3 * (log_p - (low + high) / 2) / (high - low),
            "hits": np.sqrt(np.maximum(53 - raw["n_hits"], 0)) / 1.5 - 1,
            "dedx_sigmas": sigmas("dedx"),
            "tof_sigmas": sigmas("beta_tof"),
            "ecal_sigmas": sigmas("beta_ecal"),
            "e_over_p_sigmas": sigmas("e_over_p"),
            "abs_dca_x": np.arcsinh(abs(raw["dca_x"]) / 0.15) - 1,
            "abs_dca_z": np.arcsinh(abs(raw["dca_z"]) / 0.15) - 1,
            "chi": np.sqrt(raw["chi2_vertex"]) - 1.5,
            "abs_eta": 3 * abs(raw["eta"]) - 1.5,
            "abs_sin_phi": 3 * abs(np.sin(raw["phi"])) - 2,
            "has_tof": 2.0 * np.isfinite(raw["beta_tof"]) - 1,
            "has_ecal": 2.0 * np.isfinite(raw["e_over_p"]) - 1,
        }

    def trees(self, interval):
        path = self.folder / f"tracks_{interval}.root"
        if not path.exists():
            parts = {name: self.part(name, interval) for name in self.sets}
            trees = {
                name: self.inputs(t, interval) | {"electron": t.electron, "weight": t.weights}
                for name, t in parts.items()
            }
            write_trees(path, trees)
        return path

    @cached_property
    def program(self):
        path = self.folder / f"tmva_{digest(SOURCE.read_bytes())}"
        if not path.exists():
            if not shutil.which("root-config"):
                sys.exit("root-config is not on PATH; use `micromamba run -p .root-env python ...`")
            compiler, flags, libdir = (
                subprocess.check_output(["root-config", *asked], text=True).strip()
                for asked in (["--cxx"], ["--cflags", "--libs"], ["--libdir"])
            )
            command = [compiler, "-O3", "-march=native", SOURCE, *shlex.split(flags), "-lTMVA"]
            subprocess.run([*command, f"-Wl,-rpath,{libdir}", "-o", path], check=True)
        return path

    def run(self, log, *arguments):
        """The CPU seconds that the program reports."""
        with log.open("w") as file:
            command = [self.program, *map(str, arguments)]
            done = subprocess.run(command, stdout=file, stderr=file, env=os.environ | ONE_THREAD)
        if done.returncode:
            sys.exit(f"TMVA failed; see {log}")
        return float(log.read_text().split()[-1])


class Fit:
    """One setting in one momentum interval, on all its training tracks or on at most `rows`."""

    def __init__(self, study, setting, interval, rows=None):
        self.study, self.setting, self.interval = study, setting, interval
        total = len(study.rows["train"][interval])
        self.rows = min(rows or total, total)
        key = digest(repr((setting, self.rows)).encode())
        self.folder = study.folder / "fits" / f"{setting.method}_{key}_{interval}"
        self.weights = self.folder / "fit" / "weights" / "eid_model.weights.xml"

    @cached_property
    def seconds(self):
        record = self.folder / "fit.json"
        if not record.exists():
            facts = {
                "tracks": self.rows,
                "cpu_seconds": self.fit_anew(),
                "setting": str(self.setting),
            }
            record.write_text(json.dumps(facts, indent=1))
        return json.loads(record.read_text())["cpu_seconds"]

    def fit_anew(self):
        study, setting, trees = self.study, self.setting, {}
        for tree, name, rows in (
            ("train", "train", self.rows),
            ("check", "validation", CHECKED_ROWS),
        ):
            tracks = study.part(name, self.interval)
            tracks = tracks.take(np.random.default_rng(0).permutation(len(tracks))[:rows])
            columns = study.inputs(tracks, self.interval) | {"weight": setting.weights(tracks)}
            for kind, mask in ("electrons", tracks.electron), ("hadrons", ~tracks.electron):
                trees[f"{tree}_{kind}"] = {n: columns[n][mask] for n in (*setting.inputs, "weight")}
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            write_trees(path := Path(scratch, "fit.root"), trees)
            booking = setting.method, setting.options, setting.split
            log = self.folder / "fit.log"
            return study.run(log, "fit", path, ",".join(setting.inputs), self.folder, *booking)

    def read(self, name, stride=1):
        """The Reader's scores of every `stride`-th track, and the CPU seconds of its loop."""
        self.seconds  # noqa: B018  (fits if need be)
        tracks, inputs = self.study.trees(self.interval), ",".join(self.setting.inputs)
        with tempfile.NamedTemporaryFile() as output:
            arguments = tracks, inputs, self.weights, output.name, name, stride
            seconds = self.study.run(self.folder / "read.log", "read", *arguments)
            return np.fromfile(output.name), seconds

    def scores(self, name):
        """From 0 to 1."""
        path = self.folder / f"{name}.npy"
        if not path.exists():
            scores, _ = self.read(name)
            np.save(path, (scores + 1) / 2 if self.setting.method == "BDT" else scores)
        return np.load(path)
