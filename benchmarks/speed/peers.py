"""The peers that are programs: the C++ event loop, TMVA and UrQMD."""

import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import uproot
from eid_tmva_fits import Study

from cee_tasks import Digitizer, load_calibration, load_wall

BENCHMARKS = Path(__file__).resolve().parents[1]
# In a process of its own, since chromo allows one UrQMD in each.
URQMD = """
import time
from urqmd_cascade import cascade, final_states
model = cascade({nucleus}, {beam_energy})
started = time.process_time()
for _ in final_states(model, {events}, {b_max}):
    pass
open("{answer}", "w").write(str(time.process_time() - started))
"""


class Tmva(Study):
    """Only the compiled program of a study."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)


@cache
def cpp_programs(folder):
    """The folder with `generate`, `digitize` and the wall's numbers."""
    build = folder / "cpp"
    if not (build / "digitize").exists():
        subprocess.run(["make", "-s", "-C", BENCHMARKS / "cpp", f"BUILD={build}"], check=True)
    write_wall(build / "wall.txt")
    return build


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


def urqmd_seconds(nucleus, beam_energy, b_max, events, answer):
    """Of the collisions alone, without starting or writing."""
    script = URQMD.format(
        nucleus=nucleus, beam_energy=beam_energy, b_max=b_max, events=events, answer=answer
    )
    subprocess.run([sys.executable, "-c", script], cwd=BENCHMARKS, check=True, capture_output=True)
    return float(answer.read_text())
