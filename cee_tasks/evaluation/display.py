"""An event on the eTOF wall, seen along the beam."""

from typing import Any

import numpy as np
from matplotlib.patches import Rectangle

from recochain.collection import Collection
from recochain.strips.wall import Wall


def draw_event(
    panel: Any, wall: Wall, hits: Collection, points: Collection, times: tuple[float, float]
) -> Any:
    """Return the hits' markers, for a colour bar of their `times`."""
    for module in wall.modules:
        size = wall.swap(module.length or wall.strip.length, module.strips * wall.strip.pitch)
        corner = np.subtract((module.x, module.y), np.divide(size, 2))
        panel.add_patch(Rectangle(tuple(corner), *size, fill=False, color="0.75", linewidth=0.6))
    colours = {"c": hits["time"], "vmin": times[0], "vmax": times[1]}
    markers = panel.scatter(
        hits["x"], hits["y"], s=32, marker="s", label="hit", zorder=2, **colours
    )
    panel.plot(points["x"], points["y"], "+", color="red", markersize=4, label="true crossing")
    panel.set(xlabel="x (cm)", ylabel="y (cm)", aspect="equal")
    return markers
