"""`demo`: each installed experiment simulates events, reconstructs them, and adds to one page."""

import os
from itertools import chain
from typing import Any

from recochain import plugins
from recochain.io.atomic import check_output
from recochain.report import Report

_MOST_WORKERS = 4


def demo(folder: str | os.PathLike[str] = "demo", *, overwrite: bool = False) -> dict[str, Any]:
    """Write ROOT files, `report.html` and `metrics.json`, and return the metrics."""
    report = Report("recochain demo", folder, overwrite)
    experiments = {name: plugins.load(p) for name, p in plugins.registered("demos").items()}
    files = {name: [report.folder / f for f in each.FILES] for name, each in experiments.items()}
    for path in chain(*files.values()):
        check_output(path, overwrite)
    report.warning(
        "All events come from recochain's fast simulation, as did the bundled models' training. "
        "These figures are not the experiments' performance."
    )
    options = {"workers": min(len(os.sched_getaffinity(0)), _MOST_WORKERS), "overwrite": overwrite}
    metrics = {
        name: each.section(report, options) | {"files": list(map(str, files[name]))}
        for name, each in experiments.items()
    }
    return report.write({"experiments": metrics})
