import numpy as np
import pytest

from recochain.models.builder import Builder
from recochain.models.model import Graph
from recochain.models.trees import Split, rows_per_call, summed_leaves


def grown(random, depth):
    if depth == 0 or random.random() < 0.05:
        return random.normal()
    cut = random.integers(-2, 3) + random.choice([0, -1e-9, 0.5])
    branches = grown(random, depth - 1), grown(random, depth - 1)
    return Split(int(random.integers(3)), cut, *branches, bool(random.integers(2)))


def leaves(node, table):
    if not isinstance(node, Split):
        return node
    x = table[node.feature]
    below = np.where(np.isnan(x), node.missing_goes_below, x <= node.cut)
    return np.where(below, leaves(node.below, table), leaves(node.above, table))


@pytest.mark.parametrize(
    ("depth", "count", "is_flat"), [(3, 200, True), (7, 5, False), (0, 2, False)]
)
def test_both_forms_agree_at_cuts_and_for_nan(depth, count, is_flat):
    random, graph = np.random.default_rng(0), Builder("abc")
    trees = [grown(random, depth) for _ in range(count)]
    table = random.choice([-2, -1, 0, 0.5, 1, 2, 3, np.nan, np.inf, -np.inf], (3, 500))
    model = graph.finish({"sum": summed_leaves(graph.stack(list(graph.inputs.values())), trees)})
    assert bool(rows_per_call(trees)) == is_flat
    assert ("TreeEnsembleRegressor" not in {node.op_type for node in model.graph.node}) == is_flat
    columns = dict(zip("abc", table.astype(np.float32), strict=True))
    found = Graph(model.SerializeToString()).run(columns)["sum"]
    np.testing.assert_allclose(found, sum(leaves(tree, table) for tree in trees), atol=5e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cut", [-1e300, 0.0, 1e300])
def test_a_mirrored_split_divides_as_the_plain_one(cut):
    tree, graph = Split(0, cut, 0.0, 1.0, missing_goes_below=True), Builder("a")
    deep = grown(np.random.default_rng(0), 9)
    model = graph.finish({"sum": summed_leaves(graph.stack([graph.inputs["a"]] * 3), [tree, deep])})
    assert not rows_per_call([tree, deep])
    x = np.array([-np.inf, -3e38, -1e-45, 0, 1e-45, 3e38, np.inf, np.nan], np.float32)
    found = Graph(model.SerializeToString()).run({"a": x})["sum"]
    expected = sum(leaves(each, [x.astype(float)] * 3) for each in (tree, deep))
    np.testing.assert_allclose(found, expected, atol=1e-5)
