"""Times cee-digi and cee-reco beside the same work as a C++ ROOT event loop, on one core.

Needs ROOT's root-config on PATH; `make benchmark` sees to that.
"""

import argparse
import os
import platform
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import uproot

from cee_tasks import Digitizer, load_calibration, load_wall

HERE = Path(__file__).resolve().parent
RECOCHAIN = [sys.executable, "-m", "recochain"]


def write_wall(path):
    """The default Digitizer's numbers, for the C++ program."""
    wall, digitizer = load_wall(), Digitizer()
    strip, table = wall.strip, wall.strips
    area = table.length.sum() * strip.sensitive_width
    noise = digitizer.noise_rate * area * digitizer.window * 1e-9
    numbers = [strip.length, strip.pitch, strip.signal_speed, digitizer.time_resolution]
    numbers += [digitizer.efficiency, noise, digitizer.window]
    delays = load_calibration(digitizer.calibration, wall).delays
    for values in (np.cumsum(digitizer.cluster_sizes), delays, table.along, table.across):
        numbers += [len(values), *values]
    numbers.append(len(wall.modules))
    for index, module in enumerate(wall.modules):
        first = np.searchsorted(table.module, index)
        numbers += [module.x, module.y, module.z, module.strips, first]
    path.write_text(" ".join(map(str, numbers)))


def timed(command, output):
    """Seconds for the whole process, seconds from file to file, and peak memory in MB."""
    output.unlink(missing_ok=True)
    os.sync()
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    whole = time.perf_counter() - started
    if status:
        sys.exit(f"{command} failed")
    inside = re.search(r"events in ([\d.]+) s", printed)
    return whole, float(inside[1] if inside else printed), usage.ru_maxrss / 1024


def require_same_physics(ours, theirs):
    with uproot.open(ours) as one, uproot.open(theirs) as other:
        for mine, its in (
            ("ETofDigi_time", "ETofDigi.fTime"),
            ("ETofHit_time", "ETofHit.fTime"),
            ("ETofHit_x", "ETofHit.fX"),
        ):
            a, b = (
                np.concatenate(file["events"][name].array(entry_stop=20_000, library="np"))
                for file, name in ((one, mine), (other, its))
            )
            ratios = len(a) / len(b), abs(a).mean() / abs(b).mean(), a.std() / b.std()
            if not np.allclose(ratios, 1, atol=0.01):
                sys.exit(f"{mine} differs between the programs: {ratios}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, nargs="+", default=[50_000, 500_000])
    parser.add_argument("--points", type=int, default=78, help="mean points per event")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--work", type=Path, default=Path("build/benchmark"))
    args = parser.parse_args()
    work = args.work.resolve()
    subprocess.run(["make", "-s", "-C", HERE / "cpp", f"BUILD={work}"], check=True)
    write_wall(work / "wall.txt")

    def generated(events):
        path = work / f"points_{events}_{args.points}.root"
        if not path.exists():
            unfinished = path.with_suffix(".tmp")
            subprocess.run(
                [work / "generate", unfinished, str(events), str(args.points)], check=True
            )
            unfinished.rename(path)
        return path

    model = work / "b.onnx"
    train = ["train", "centrality", generated(3000), "--epochs", "5", "-o", model, "--overwrite"]
    subprocess.run([*RECOCHAIN, *train], check=True, stdout=subprocess.DEVNULL)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(
        f"{platform.machine()}, one core, median of {args.repeats}, {args.points} points an event"
    )
    for events in args.events:
        source = generated(events)
        out = {name: work / f"{name}.root" for name in ("default", "tuned", "cee-digi", "cee-reco")}
        commands = {
            **{
                mode: [work / "digitize", source, out[mode], work / "wall.txt", mode]
                for mode in ("default", "tuned")
            },
            "cee-digi": [*RECOCHAIN, "run", "cee-digi", source, "-o", out["cee-digi"]],
            "cee-reco": [
                *RECOCHAIN,
                "run",
                "cee-reco",
                source,
                "-o",
                out["cee-reco"],
                "--model",
                model,
            ],
        }
        runs = [{n: timed(c, out[n]) for n, c in commands.items()} for _ in range(args.repeats)]
        require_same_physics(out["cee-digi"], out["tuned"])
        medians = {
            n: [statistics.median(r[n][k] for r in runs) for k in range(3)] for n in commands
        }
        print(f"\n{events:,} events: events/s (times the C++ default, times the C++ tuned)")
        print(f"{'':9}{'whole process':>28}{'file to file':>28}{'RAM MB':>8}{'file MB':>9}")
        for name, figures in medians.items():
            rates = "".join(
                f"{events / figures[k]:>13,.0f} ({medians['default'][k] / figures[k]:5.2f},"
                f" {medians['tuned'][k] / figures[k]:5.2f})"
                for k in (0, 1)
            )
            print(f"{name:9}{rates}{figures[2]:>8.0f}{out[name].stat().st_size / 1e6:>9.0f}")


if __name__ == "__main__":
    main()
