"""A weighted sum of products of cuts, as operations on whole rows, which never branch."""

from collections.abc import Mapping
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from recochain.models.builder import Value

# With these two, a step's arrays stay in the processor's cache. Short sums also round less.
ROWS_PER_CALL = 512
_TERMS_PER_STEP = 256


class Comparison(NamedTuple):
    """`kind` is an ONNX operator."""

    feature: int
    kind: str
    cut: float


# Comparisons, each with the outcome that it must have.
Conjunction = frozenset[tuple[Comparison, bool]]


def summed_terms(features: Value, weights: Mapping[Conjunction, float]) -> Value:
    """For each column of `features`, the sum of the weights whose conjunction holds."""
    graph = features.graph
    comparisons = sorted({comparison for term in weights for comparison, _ in term})
    groups = [
        features.take([feature]).op(kind, [[each.cut] for each in group])
        for (feature, kind), group in groupby(comparisons, attrgetter("feature", "kind"))
    ]
    outcomes = graph.op("Concat", *groups, axis=0)
    table = graph.op("Concat", ~outcomes, outcomes, axis=0)
    index = {comparison: row for row, comparison in enumerate(comparisons)}
    terms = sorted(
        (len(term), sorted(index[each] + len(index) * outcome for each, outcome in term), weight)
        for term, weight in weights.items()
    )
    sums = []
    for _, group in groupby(terms, lambda term: term[0]):
        _, rows, values = zip(*group, strict=True)
        for start in range(0, len(rows), _TERMS_PER_STEP):
            step = slice(start, start + _TERMS_PER_STEP)
            holds, *others = map(table.take, np.transpose(rows[step]))
            for other in others:
                holds &= other
            sums.append(np.array(values[step]) @ holds.astype(np.float32))
    return graph.op("Sum", *sums)
