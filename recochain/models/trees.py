"""Decision trees as part of an ONNX graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from recochain.models.builder import Value


@dataclass(frozen=True)
class Split:
    """A row goes `below` if its feature is at most `cut`. A number is a leaf."""

    feature: int
    cut: float
    below: "Split | float"
    above: "Split | float"
    missing_goes_below: bool


def summed_leaves(features: Value, trees: Sequence[Split | float]) -> Value:
    """`features` has a row for each feature."""
    nodes: list[dict[str, Any]] = []
    leaves: list[dict[str, Any]] = []

    def add(node: Split | float, tree: int, root: int) -> int:
        number = len(nodes) - root
        entry = {"treeids": tree, "nodeids": number, "modes": "LEAF", "values": 0.0}
        links = ("featureids", "truenodeids", "falsenodeids", "missing_value_tracks_true")
        nodes.append(entry := entry | dict.fromkeys(links, 0))
        if isinstance(node, Split):
            entry.update(
                modes="BRANCH_LEQ",
                values=_rounded_down(node.cut),
                featureids=node.feature,
                truenodeids=add(node.below, tree, root),
                falsenodeids=add(node.above, tree, root),
                missing_value_tracks_true=int(node.missing_goes_below),
            )
        else:
            leaves.append({"treeids": tree, "nodeids": number, "ids": 0, "weights": float(node)})
        return number

    for index, tree in enumerate(trees):
        add(tree, index, len(nodes))
    tables = {f"nodes_{key}": [node[key] for node in nodes] for key in nodes[0]}
    tables |= {f"target_{key}": [leaf[key] for leaf in leaves] for key in leaves[0]}
    rows = features.op("Transpose")
    return rows.op("TreeEnsembleRegressor", domain="ai.onnx.ml", n_targets=1, **tables).reshape(-1)


def _rounded_down(cut: float) -> float:
    """The float32 that divides float32 values as `cut` does."""
    largest = float(np.finfo(np.float32).max)
    nearest = np.float32(min(max(cut, -largest), largest))
    return float(nearest if float(nearest) <= cut else np.nextafter(nearest, -np.inf))
