"""Decision trees as part of an ONNX graph."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from recochain.models.builder import Value
from recochain.models.conjunctions import ROWS_PER_CALL, Comparison, Conjunction, summed_terms

# Measured in onnxruntime: a step down a tree costs as much as this many factors of a conjunction.
_FACTORS_PER_STEP = 16


@dataclass(frozen=True)
class Split:
    """A row goes `below` if its feature is at most `cut`. A number is a leaf."""

    feature: int
    cut: float
    below: "Split | float"
    above: "Split | float"
    missing_goes_below: bool


def summed_leaves(features: Value, trees: Sequence[Split | float]) -> Value:
    """`features` has a row for each feature. Shallow trees take a form that does not branch."""
    base, terms = _flattened(trees) if _are_shallow(trees) else (0, {})
    return summed_terms(features, terms) + base if terms else _walked(features, trees)


def rows_per_call(trees: Sequence[Split | float]) -> int | None:
    """The batch that `summed_leaves` is fastest at, if that matters."""
    return ROWS_PER_CALL if _are_shallow(trees) else None


def _are_shallow(trees: Sequence[Split | float]) -> bool:
    def depths(node: Split | float, depth: int) -> Iterator[int]:
        if isinstance(node, Split):
            yield depth
            yield from depths(node.below, depth + 1)
            yield from depths(node.above, depth + 1)

    # A split at depth d is a conjunction of d factors, and about 2 in 2**d rows walk through it.
    splits = np.array([depth for tree in trees for depth in depths(tree, 1)])
    return splits.sum() < _FACTORS_PER_STEP * (2 * 0.5**splits).sum()


def _flattened(trees: Sequence[Split | float]) -> tuple[float, dict[Conjunction, float]]:
    """The sum for a row that always goes below, and what it gains by going above at each split."""
    terms: dict[Conjunction, float] = defaultdict(float)

    def lowest_leaf(node: Split | float, path: Conjunction) -> float:
        if not isinstance(node, Split):
            return node
        # NaN fails either comparison.
        kind = "Greater" if node.missing_goes_below else "LessOrEqual"
        test, if_above = Comparison(node.feature, kind, _rounded_down(node.cut)), kind == "Greater"
        leaf = lowest_leaf(node.below, path | {(test, not if_above)})
        above = path | {(test, if_above)}
        gain = lowest_leaf(node.above, above) - leaf
        terms[above] += gain
        return leaf

    base = sum(lowest_leaf(tree, frozenset()) for tree in trees)
    return base, {term: weight for term, weight in terms.items() if weight}


def _walked(features: Value, trees: Sequence[Split | float]) -> Value:
    """Onnxruntime is faster if NaN fails every test, so a split that sends it below is mirrored."""
    nodes: list[dict[str, Any]] = []
    leaves: list[dict[str, Any]] = []
    signed_features = {(0, 1): 0}

    def add(node: Split | float, tree: int, root: int) -> int:
        number = len(nodes) - root
        entry = {"treeids": tree, "nodeids": number, "modes": "LEAF", "values": 0.0}
        nodes.append(entry := entry | {"featureids": 0, "truenodeids": 0, "falsenodeids": 0})
        if not isinstance(node, Split):
            leaves.append({"treeids": tree, "nodeids": number, "ids": 0, "weights": float(node)})
            return number
        sign, cut, passed, failed = 1, _rounded_down(node.cut), node.below, node.above
        if node.missing_goes_below:
            sign, cut, passed, failed = -1, _just_below(-cut), failed, passed
        entry.update(
            modes="BRANCH_LEQ",
            values=cut,
            featureids=signed_features.setdefault((node.feature, sign), len(signed_features)),
            truenodeids=add(passed, tree, root),
            falsenodeids=add(failed, tree, root),
        )
        return number

    for index, tree in enumerate(trees):
        add(tree, index, len(nodes))
    tables = {f"nodes_{key}": [node[key] for node in nodes] for key in nodes[0]}
    tables |= {f"target_{key}": [leaf[key] for leaf in leaves] for key in leaves[0]}
    used, signs = np.transpose(list(signed_features))
    rows = (features.take(used) * signs[:, None]).op("Transpose")
    return rows.op("TreeEnsembleRegressor", domain="ai.onnx.ml", n_targets=1, **tables).reshape(-1)


def _rounded_down(cut: float) -> float:
    """The float32 that divides float32 values as `cut` does."""
    largest = float(np.finfo(np.float32).max)
    nearest = float(np.float32(min(max(cut, -largest), largest)))
    return nearest if nearest <= cut else _just_below(nearest)


def _just_below(value: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.nextafter(np.float32(value), np.float32(-np.inf)))
