"""What may be written in a variable's expression, on float64 values.

TMVA trains on what TTreeFormula computes. That gives 0 for x/0 and for log(-1), and takes the root
of the absolute value, while its TMath:: functions give NaN as in C.
"""

import math
import operator
from collections.abc import Callable

import numpy as np

from recochain.models.builder import Value

Function = Callable[..., Value]
_LARGEST_EXPONENT = 700


def _op(kind: str) -> Function:
    return lambda first, *others: first.op(kind, *others)


def _is_zero(x: Value) -> Value:
    return x.op("Equal", 0)


def _counted(test: Function) -> Function:
    """A truth is 1 or 0."""
    return lambda *values: test(*values).astype(np.float64)


def _log10(x: Value) -> Value:
    return x.op("Log") / math.log(10)


def _cos(x: Value) -> Value:
    # Older onnxruntimes have no other circular function in float64.
    return (x + math.pi / 2).op("Sin")


def _atan2(y: Value, x: Value) -> Value:
    """Onnxruntime's Atan is float32, so a step of Newton's method follows it."""
    rough = (y / x).astype(np.float32).op("Atan").astype(np.float64)
    rough = (x < 0).where((y < 0).where(rough - math.pi, rough + math.pi), rough)
    sin, cos = rough.op("Sin"), _cos(rough)
    angle = rough + (y * cos - x * sin) / (x * cos + y * sin)
    return _is_zero(x).where(y.op("Sign") * (math.pi / 2), angle)


def _atan(x: Value) -> Value:
    return _atan2(x, x.graph.constant(1, np.float64))


def _asin(x: Value) -> Value:
    return _atan2(x, (1 - x * x).op("Sqrt"))


def _acos(x: Value) -> Value:
    return _atan2((1 - x * x).op("Sqrt"), x)


def _or_zero(function: Function, is_outside: Function) -> Function:
    return lambda x: is_outside(x).where(0, function(x))


OPERATORS: dict[str, Function] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: _is_zero(b).where(0, a / b),
    "^": _op("Pow"),
    "<": _counted(operator.lt),
    "<=": _counted(operator.le),
    ">": _counted(operator.gt),
    ">=": _counted(operator.ge),
    "==": _counted(_op("Equal")),
    "!=": _counted(lambda a, b: ~a.op("Equal", b)),
    "&&": _counted(lambda a, b: ~(_is_zero(a) | _is_zero(b))),
    "||": _counted(lambda a, b: ~(_is_zero(a) & _is_zero(b))),
    "!": _counted(_is_zero),
    "negative": operator.neg,
    "?": lambda test, then, otherwise: _is_zero(test).where(otherwise, then),
}
CONSTANTS = {"pi": math.pi, "TMath::Pi": math.pi, "TMath::TwoPi": math.tau, "TMath::E": math.e}

# By name and number of arguments.
_TMATH: dict[tuple[str, int], Function] = {
    ("Abs", 1): _op("Abs"),
    ("Sq", 1): lambda x: x * x,
    ("Sqrt", 1): _op("Sqrt"),
    ("Exp", 1): _op("Exp"),
    ("Log", 1): _op("Log"),
    ("Log10", 1): _log10,
    ("Sin", 1): _op("Sin"),
    ("Cos", 1): _cos,
    ("Tan", 1): lambda x: x.op("Sin") / _cos(x),
    ("ASin", 1): _asin,
    ("ACos", 1): _acos,
    ("ATan", 1): _atan,
    ("SinH", 1): lambda x: (x.op("Exp") - (-x).op("Exp")) / 2,
    ("CosH", 1): lambda x: (x.op("Exp") + (-x).op("Exp")) / 2,
    ("TanH", 1): _op("Tanh"),
    ("ATan2", 2): _atan2,
    ("Power", 2): _op("Pow"),
    ("Min", 2): _op("Min"),
    ("Max", 2): _op("Max"),
    ("Hypot", 2): lambda x, y: (x * x + y * y).op("Sqrt"),
}
FUNCTIONS: dict[tuple[str, int], Function] = {
    **{(f"TMath::{name}", count): function for (name, count), function in _TMATH.items()},
    **{(name.lower(), count): function for (name, count), function in _TMATH.items()},
    ("fabs", 1): _op("Abs"),
    ("pow", 2): _op("Pow"),
    ("sqrt", 1): lambda x: abs(x).op("Sqrt"),
    ("exp", 1): _or_zero(
        lambda x: x.op("Min", _LARGEST_EXPONENT).op("Exp"), lambda x: x < -_LARGEST_EXPONENT
    ),
    ("log", 1): _or_zero(_op("Log"), lambda x: x <= 0),
    ("log10", 1): _or_zero(_log10, lambda x: x <= 0),
    ("asin", 1): _or_zero(_asin, lambda x: abs(x) > 1),
    ("acos", 1): _or_zero(_acos, lambda x: abs(x) > 1),
}
