"""TMVA's boosted decision trees."""

from xml.etree.ElementTree import Element

import numpy as np

from recochain import limits
from recochain.models.builder import Value
from recochain.models.trees import Split, rows_per_call, summed_leaves
from recochain.tmva.document import children, damaged, is_set, last, number, unsupported
from recochain.tmva.method import Method

_BOOSTS = ("adaboost", "realadaboost", "adacost", "bagging", "grad")


def read_bdt(weights: Element, options: dict[str, str], n_variables: int) -> Method:
    boost = options.get("BoostType", "AdaBoost")
    if boost.lower() not in _BOOSTS:
        raise unsupported(f"BoostType={boost}")
    if is_set(options, "DoPreselection"):
        raise unsupported("DoPreselection")
    if not is_set(options, "UseWeightedTrees", True):
        raise unsupported("UseWeightedTrees=False")
    elements = children(weights, "BinaryTree", "NTrees")
    if is_gradient := boost.lower() == "grad":
        leaf, shares = "res", np.ones(len(elements))
    else:
        leaf = "nType" if is_set(options, "UseYesNoLeaf", True) else "purity"
        shares = np.array([number(tree, "boostWeight") for tree in elements])
        if shares.sum() <= 0:
            raise damaged("its trees have no weight")
        shares /= shares.sum()

    def converted(node: Element, share: float, depth: int) -> Split | float:
        if number(node, "nType") != 0:
            return share * number(node, leaf)
        if node.get("NCoef", "0") != "0":
            raise unsupported("Fisher cuts (UseFisherCuts)")
        if depth == limits.TREE_DEPTH:
            raise unsupported(f"a tree of more than {depth} levels", "set a lower MaxDepth")
        variable = number(node, "IVar")
        if variable not in range(n_variables):
            raise damaged(f"a tree cuts on variable {variable:g} of {n_variables}")
        below, above = (
            converted(last(node, f"Node[@pos='{side}']"), share, depth + 1)
            for side in ("lr" if number(node, "cType") else "rl")
        )
        # In TMVA a value at the cut goes above.
        cut = np.nextafter(np.float32(number(node, "Cut")), np.float32(-np.inf))
        return Split(int(variable), float(cut), below, above, missing_goes_below=True)

    trees = [converted(last(e, "Node"), s, 0) for e, s in zip(elements, shares, strict=True)]

    def score(features: Value) -> Value:
        total = summed_leaves(features, trees)
        if is_gradient:
            return total.astype(np.float64).op("Tanh").astype(np.float32)
        # Rounding must not take a unanimous vote beyond its range.
        return total.clip(*ends)

    ends = (0 if leaf == "purity" else -1), 1
    return Method(score, ends, rows_per_call(trees))
