"""The sweep's Markdown."""

import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

LIBRARIES = ("numpy", "numba", "uproot", "pyarrow", "pandas", "onnxruntime", "torch", "lightgbm")
INTERFACES = {"cli": "CLI", "script": "script", "embedded": "embedded"}


def preamble(timer):
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    root = subprocess.check_output(["root-config", "--version"], text=True).strip()
    versions = ", ".join(f"{name} {version(name)}" for name in (*LIBRARIES, "chromo"))
    return (
        f"One core of: {processor[1] if processor else platform.machine()}. "
        f"Python {platform.python_version()}, ROOT {root}, {versions}.\n\n"
        f"A cell is small / large, in ms {'of CPU time' if timer.cpu_time else 'on the clock'}: "
        f"the least of the tries that begin within {timer.patience:g} s, with the files in the "
        "page cache. CLI is a whole process, and MB its peak memory. Script is the same work in a "
        "warm process. Embedded is a call on data in memory: one event / all of the large input. "
        "A peer's figure is its time over ours, so above 1 we are faster."
    )


def heading(title, note):
    return (
        f"\n### {title}\n\n{note}\n\n"
        "| | Input | CLI | MB | Script | Embedded | Peer's time over ours |\n"
        "|---|---|---|---|---|---|---|"
    )


def rounded(value, digits):
    value = float(f"{value:.{digits}g}")
    return f"{value:,.0f}" if value >= 100 else f"{value:g}"


def line(name, cases, results):
    def pair(key, scale=1e3):
        if key not in results[0]:
            return ""
        return " / ".join(rounded(scale * found[key], 3) for found in results)

    def beside(peer):
        ratios = (rounded(found[peer.name] / found[peer.beside], 2) for found in results)
        return f"{peer.name}: {' / '.join(ratios)} ({INTERFACES[peer.beside]})"

    amounts = " / ".join(f"{case.amount:,}" for case in cases)
    cells = name, amounts, pair("cli"), pair("memory", 1), pair("script"), pair("embedded")
    return f"| {' | '.join(cells)} | {'; '.join(map(beside, cases[0].peers))} |"
