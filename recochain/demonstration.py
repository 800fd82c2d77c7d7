"""`demo`: each installed experiment simulates events, reconstructs them, and adds to one page."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recochain import plugins
from recochain.report import Report

_MOST_WORKERS = 4


@dataclass(frozen=True)
class Section:
    """What an experiment's function in `recochain.demos` returns."""

    headline: str
    metrics: dict[str, Any]
    files: tuple[Path, ...]


def demo(folder: str | os.PathLike[str] = "demo", *, overwrite: bool = False) -> dict[str, Any]:
    """Write ROOT files, `report.html` and `metrics.json`, and return the metrics."""
    report = Report("recochain demo", folder, overwrite)
    report.warning(
        "All events come from recochain's fast simulation, as did the bundled models' training. "
        "These figures are not the experiments' performance."
    )
    options = {"workers": min(len(os.sched_getaffinity(0)), _MOST_WORKERS), "overwrite": overwrite}
    metrics = {}
    for name, point in plugins.registered("demos").items():
        section = plugins.load(point)(report, options)
        files = list(map(str, section.files))
        metrics[name] = {"headline": section.headline, "files": files, **section.metrics}
    return report.write({"experiments": metrics})
