"""Two workers beside one, locally and on Dask; and time and memory against events and files."""

import argparse
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import distributed

import recochain
from cee_tasks import Digitizer, HitBuilder
from recochain import Chain, EventTask, reads, writes

SAMPLE = Path(__file__).resolve().parents[1] / "examples" / "data" / "uu_urqmd.root"
# The peak of the largest process, which is what a batch slot has to hold.
MEASURED = """import os, subprocess, sys
status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)[1:]
print(usage.ru_maxrss // 1024), sys.exit(status and 1)"""


class SlowPython(EventTask):
    hits: str = reads("ETofHit", "time")
    pairs: str = writes("Pairs", per_event=True, n="int32")

    def exec(self, event):
        times = event[self.hits]["time"].tolist()
        return {self.pairs: {"n": sum(abs(a - b) < 1 for a in times for b in times)}}


def points(folder, n_events):
    """The sample's 2,000 events, repeated."""
    path = folder / f"points_{n_events}.root"
    if not path.exists():
        Chain(keep=["ETofPoint"]).run([SAMPLE] * -(-n_events // 2000), path, events=(0, n_events))
    return path


def small_files(folder, count):
    paths = [folder / "small" / f"{index}.root" for index in range(count)]
    paths[0].parent.mkdir(exist_ok=True)
    return [path if path.exists() else shutil.copy(SAMPLE, path) for path in paths]


def clean(output):
    shutil.rmtree(output, ignore_errors=True)
    return f"{output}/" if not output.suffix else output


def two_beside_one(folder, repeats):
    digi = Chain([Digitizer(), HitBuilder()])
    reco = recochain.load_chain("cee-reco").configure(
        {"model": "cee-uu-500", "check_inputs": False}
    )
    cases = [
        ("`cee-digi`, 500,000 events, dataset", digi, points(folder, 500_000), "out"),
        ("`cee-reco`, 40 files, dataset", reco, small_files(folder, 40), "out"),
        (
            "A Python task, 30,000 events, one file",
            Chain([digi, SlowPython()]),
            points(folder, 30_000),
            "out.root",
        ),
        ("`cee-digi`, 300,000 events, one file", digi, points(folder, 300_000), "out.root"),
    ]
    print("| Run | Alone, s | `-j 2` | Dask, 1 worker | Dask, 2 workers |\n|---|---|---|---|---|")
    cluster = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.Client(n_workers=1, set_as_default=False, **cluster) as one,
        distributed.Client(n_workers=2, set_as_default=False, **cluster) as two,
    ):
        ways = [{}, {"workers": 2}, {"executor": one}, {"executor": two}]
        for name, chain, inputs, output in cases:
            for way in ways:  # so that every process has its libraries loaded
                chain.run(SAMPLE, chunk=100, **way)
            rounds = [
                [
                    chain.run(inputs, clean(folder / output), overwrite=True, **way).seconds
                    for way in ways
                ]
                for _ in range(repeats)
            ]
            ratios = [sorted(each[0] / each[index] for each in rounds) for index in (1, 2, 3)]
            cells = [f"{statistics.median(r):.2f} ({r[0]:.2f} to {r[-1]:.2f})" for r in ratios]
            seconds = statistics.median(each[0] for each in rounds)
            print(f"| {name} | {seconds:.1f} | {' | '.join(cells)} |", flush=True)


def growth(folder):
    print("\n| `cee-digi` into a dataset | s | Peak MB |\n|---|---|---|")
    cases = {f"{n:,} events": [points(folder, n)] for n in (100_000, 300_000, 10**6)}
    cases |= {f"{n:,} files of 2,000": small_files(folder, n) for n in (10, 100, 1000)}
    for name, inputs in cases.items():
        measured(name, "run", "cee-digi", *inputs, "-o", clean(folder / "out"))
    measured(
        "`merge` of the last", "merge", folder / "out", "-o", folder / "out.root", "--overwrite"
    )


def measured(name, *arguments):
    command = [sys.executable, "-c", MEASURED, sys.executable, "-m", "recochain", *arguments]
    started = time.perf_counter()
    peak = int(subprocess.check_output(command))
    print(f"| {name} | {time.perf_counter() - started:.1f} | {peak} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("build/scaling"))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    two_beside_one(arguments.folder, arguments.repeats)
    growth(arguments.folder)
