"""Two workers beside one, locally and on Dask; and time and memory against events and files."""

import argparse
import multiprocessing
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


def in_two_shards(chain, inputs, output):
    """Two jobs that share nothing: what this machine's two cores can give."""
    started = time.perf_counter()
    outputs = [clean(output.with_stem(f"shard{index}")) for index in (0, 1)]
    jobs = [
        multiprocessing.get_context("fork").Process(
            target=chain.run, args=(inputs, own), kwargs={"shard": (index, 2), "overwrite": True}
        )
        for index, own in enumerate(outputs)
    ]
    for job in jobs:
        job.start()
    for job in jobs:
        job.join()
        assert job.exitcode == 0
    return time.perf_counter() - started


def two_beside_one(folder, repeats, one, two):
    digi = Chain([Digitizer(), HitBuilder()])
    reco = recochain.load_chain("cee-reco").configure(
        {"model": "cee-uu-500", "check_inputs": False}
    )
    slow = Chain([digi, SlowPython()])
    cases = [
        ("`cee-digi`, 1,000,000 events, dataset", digi, points(folder, 10**6), "out"),
        ("`cee-reco`, 80 small files, dataset", reco, small_files(folder, 80), "out"),
        ("A Python task, 60,000 events, one file", slow, points(folder, 60_000), "out.root"),
        ("`cee-digi`, 300,000 events, one file", digi, points(folder, 300_000), "out.root"),
    ]
    print(
        "| Run | One process, s | Two shards | `-j 2` | Dask, 2 workers | The same, over Dask's 1 |"
    )
    print("|---" * 6 + "|")
    ways = [{}, {"workers": 2}, {"executor": one}, {"executor": two}]
    for name, chain, inputs, output in cases:
        for way in ways:  # so that every process has its libraries loaded
            chain.run(SAMPLE, chunk=100, **way)
        rounds = []
        for _ in range(repeats):
            runs = (chain.run(inputs, clean(folder / output), overwrite=True, **w) for w in ways)
            rounds.append(
                [*(run.seconds for run in runs), in_two_shards(chain, inputs, folder / output)]
            )
        ratios = [sorted(t[a] / t[b] for t in rounds) for a, b in ((0, 4), (0, 1), (0, 3), (2, 3))]
        cells = [f"{statistics.median(r):.2f} ({r[0]:.2f} to {r[-1]:.2f})" for r in ratios]
        seconds = statistics.median(each[0] for each in rounds)
        print(f"| {name} | {seconds:.1f} | {' | '.join(cells)} |", flush=True)


def coordination(folder, client, parts=300):
    """The scheduler runs in this process, so its time counts too."""
    started = time.process_time()
    Chain().run(SAMPLE, clean(folder / "out"), events=(0, parts), part_events=1, executor=client)
    print(f"\nClient and scheduler: {1e3 * (time.process_time() - started) / parts:.1f} ms a part")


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
    parser.add_argument("--only-workers", action="store_true")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    cluster = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.Client(n_workers=1, set_as_default=False, **cluster) as one,
        distributed.Client(n_workers=2, set_as_default=False, **cluster) as two,
    ):
        two_beside_one(arguments.folder, arguments.repeats, one, two)
        coordination(arguments.folder, two)
    if not arguments.only_workers:
        growth(arguments.folder)
