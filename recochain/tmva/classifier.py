"""A whole weight file: its variables, their transforms and the method."""

from collections.abc import Mapping
from typing import Any
from xml.etree.ElementTree import Element

from recochain import limits
from recochain.errors import InputError
from recochain.models.builder import Value
from recochain.tmva.bdt import read_bdt
from recochain.tmva.document import (
    children,
    is_set,
    last,
    number,
    parsed,
    require_at_most,
    text,
    unsupported,
)
from recochain.tmva.expressions import Expression
from recochain.tmva.mlp import read_mlp
from recochain.tmva.transforms import read_transform

_METHODS = {"MLP": read_mlp, "BDT": read_bdt}
# Not Creator, Host and Dir, which are private.
_PUBLIC_FACTS = ("TMVA Release", "ROOT Release", "Date", "Training events")


class TmvaClassifier:
    """`columns` are what its variables are computed from, `ranges` the training's extremes of
    those that are variables themselves, and `facts` what the file says of its origin."""

    def __init__(self, content: bytes, name: str) -> None:
        """`name` is for messages."""
        try:
            self._read(parsed(content))
        except InputError as error:
            raise InputError(f"{name} {' '.join(str(error).splitlines())}") from None

    def _read(self, root: Element) -> None:
        self.kind = text(root, "Method").partition("::")[0]
        info = {
            text(each, "name"): text(each, "value") for each in root.findall("GeneralInfo/Info")
        }
        _require_two_classes(root, info)
        if self.kind not in _METHODS:
            raise unsupported(f"the method {self.kind}", "only MLP and BDT can")
        given = root.findall("Options/Option")
        options = {text(each, "name"): (each.text or "").strip() for each in given}
        if is_set(options, "Normalise"):
            raise unsupported("the old option Normalise", "train with VarTransform=N")
        variables = children(last(root, "Variables"), "Variable", "NVar")
        require_at_most(limits.TMVA_VARIABLES, len(variables), "variables")
        variables.sort(key=lambda variable: number(variable, "VarIndex"))
        self._expressions = [Expression(text(variable, "Expression")) for variable in variables]
        transforms = root.findall("Transformations/Transform")
        require_at_most(limits.TMVA_TRANSFORMS, len(transforms), "transforms")
        self._transforms = [read_transform(each, variables) for each in transforms]
        self.method = _METHODS[self.kind](last(root, "Weights"), options, len(variables))
        self.columns = list(dict.fromkeys(n for each in self._expressions for n in each.columns))
        self.ranges = {
            expression.columns[0]: ends
            for expression, variable in zip(self._expressions, variables, strict=True)
            if expression.is_column and (ends := _range(variable))
        }
        changed = [text(each, "name") for each in given if each.get("modified") == "Yes"]
        self.facts: dict[str, Any] = {
            "method": root.get("Method"),
            **{key: info[key] for key in _PUBLIC_FACTS if key in info},
            "options": {name: options[name] for name in changed},
            "variables": [variable.get("Expression") for variable in variables],
            "spectators": [each.get("Expression") for each in root.findall("Spectators/Spectator")],
        }

    def score(self, columns: Mapping[str, Value]) -> Value:
        """NaN where an expression is not finite. Testing the columns is left to the caller."""
        variables = [expression.of(columns) for expression in self._expressions]
        graph = variables[0].graph
        features = graph.stack(variables)
        for transform in self._transforms:
            features = transform(features)
        score = self.method.score(features)
        computed = [v for v, e in zip(variables, self._expressions, strict=True) if not e.is_column]
        return score + graph.nan_unless_finite(computed) if computed else score


def _range(variable: Element) -> tuple[float, float] | None:
    """The score does not depend on it, so a file may do without."""
    try:
        low, high = number(variable, "Min"), number(variable, "Max")
    except InputError:
        return None
    return (low, high) if low < high else None


def _require_two_classes(root: Element, info: Mapping[str, str]) -> None:
    analysis = info.get("AnalysisType", "Classification")
    if analysis != "Classification" or len(root.findall("Classes/Class")) > 2:
        kind = "multiclass" if analysis == "Classification" else analysis.lower()
        raise InputError(f"is a {kind} model; give a classifier of signal and background")
