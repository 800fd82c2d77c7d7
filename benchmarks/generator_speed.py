"""Times the QMD beside UrQMD's cascade, and the readers of generators' text, on one core."""

import gzip
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from urqmd_cascade import cascade, final_states

from cee_tasks import simulate_cee

EVENTS = 300
PARTICLES = 500
F14_HEADER = """UQMD   version:       30400   1000  30400  output_file  14
projectile:  (mass, char)  238  92   target:  (mass, char)  238  92
transformation betas (NN,lab,pro)     0.0000000  0.4587000 -0.4587000
impact_parameter_real/min/max(fm):    3.50  0.00 14.00  total_cross_section(mbarn):    6157.52
equation_of_state:    0  E_lab(GeV/u): 0.5000E+00  sqrt(s)(GeV): 0.2111E+01
event#         1 random seed:       28085 (fixed)  total_time(fm/c):      200
"""
PEAK_MEMORY = """
import sys, recochain
summary = recochain.convert(sys.argv[1], sys.argv[2], overwrite=True)
print(summary.seconds, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def collisions(folder):
    urqmd = cascade((238, 92), 0.5)
    simulate_cee(folder / "warm.root", 1)
    for b, b_max in (("bdb", 15.9), ("flat", 12.0)):
        started = time.perf_counter()
        drawn = [event[0] for event in final_states(urqmd, EVENTS, b_max, b)]
        theirs = (time.perf_counter() - started) / EVENTS
        ours = simulate_cee(folder / f"{b}.root", EVENTS, b=b, b_range=(0, b_max)).seconds / EVENTS
        print(
            f"U+U, b {b} to {b_max} fm (UrQMD's mean is {np.mean(drawn):.1f}): UrQMD "
            f"{1e3 * theirs:.0f} ms an event, simulate cee {1e3 * ours:.1f} ms, "
            f"{theirs / ours:.1f} times as fast"
        )


def text_formats():
    """Each format's first lines, and a function for the text of event n."""
    rng = np.random.default_rng(0)

    def rows(width, style, before="", after=""):
        values = abs(rng.normal(size=(PARTICLES, width)))
        return "".join(
            f"{before}{''.join(format(v, style) for v in row)}{after}\n" for row in values
        )

    def f14(n):
        options = "op" + "  0  " * 15 + "\n"
        block = rows(9, "16.8E", after="          1  1  1     1546    1   0")
        return f"{F14_HEADER}{options * 10}pvec: r0\n{PARTICLES} 200\n 9 3 0 0 0 0 0 0\n{block}"

    def oscar(n):
        block = rows(9, " .9g", after=" 2212 7 1")
        end = "end 0 impact   3.500 scattering_projectile_target yes"
        return f"# event {n} out {PARTICLES}\n{block}# event {n} {end}\n"

    columns = "t x y z mass p0 px py pz pdg ID charge"
    return {
        "urqmd.f14": ("", f14),
        "urqmd.f14.gz": ("", f14),
        "smash.oscar": (f"#!OSCAR2013 particle_lists {columns}\n", oscar),
        "osc1997a.dat": (
            "OSC1997A\nfinal_id_p_x\nUrQMD 3.4 (238, 92)+(238, 92) lab 0.5 1\n",
            lambda n: f"{n} {PARTICLES} 3.5 0\n" + rows(9, "14.6E", before="1 2212"),
        ),
        "table.txt": (
            "event b A Z px py pz\n",
            lambda n: rows(3, " .6f", before=f"@{n:02} 3.5 4 2"),
        ),
    }


def readers(folder):
    for name, (head, event) in text_formats().items():
        hundred, path = "".join(map(event, range(100))).encode(), folder / name
        if name.endswith(".gz"):
            head, hundred = "", gzip.compress(hundred, 6)
        figures = []
        for repeats in (1, 40, 200):  # the first compiles the parser
            with path.open("wb") as file:
                file.write(head.encode())
                for repeat in range(repeats):  # a table's event numbers must not recur
                    is_table = name == "table.txt"
                    file.write(hundred.replace(b"@", b"%d" % repeat) if is_table else hundred)
            command = [sys.executable, "-c", PEAK_MEMORY, path, folder / "out.root"]
            seconds, kilobytes = map(float, subprocess.check_output(command).split())
            millions = repeats * 100 * PARTICLES / 1e6
            figures.append(
                f"{millions:.0f} M: {millions / seconds:.2f} M/s, {kilobytes / 1024:.0f} MB"
            )
        path.unlink()
        print(f"convert {name:13}", "; ".join(figures[1:]))


if __name__ == "__main__":
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as temporary:
        collisions(Path(temporary))
        readers(Path(temporary))
