"""Times an empty EventTask and a warm start, and follows memory as the input grows."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from recochain import Chain, EventTask, reads

DATA = Path(__file__).resolve().parents[1] / "examples" / "data"


class Empty(EventTask):
    def exec(self, event):
        pass


class Touch(EventTask):
    points: str = reads("ETofPoint", "time")

    def exec(self, event):
        event[self.points]["time"]


def digitize(inputs):
    """Seconds and peak MB of one whole process."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "recochain", "run", "cee-digi", *map(str, inputs)]
        started = time.perf_counter()
        process = subprocess.Popen([*command, "-o", f"{folder}/o.root"], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("cee-digi failed")
        return time.perf_counter() - started, usage.ru_maxrss / 1024


def main():
    starts = [digitize([DATA / "a_split.root"])[0] for _ in range(6)]
    print(f"warm start, cee-digi on 200 events: {statistics.median(starts[1:]):.2f} s")
    for files in (10, 100, 500):
        seconds, memory = digitize([DATA / "uu_urqmd.root"] * files)
        print(f"{files} files, {2000 * files:,} events: {seconds:.1f} s, {memory:.0f} MB")
    summary = Chain([Empty(), Touch()]).run([DATA / "uu_urqmd.root"] * 25)
    for name, report in summary.tasks.items():
        print(f"EventTask {name}: {1e6 * report.seconds / report.events_in:.2f} us an event")


if __name__ == "__main__":
    main()
