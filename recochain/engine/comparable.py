"""Makes a parameter comparable between runs, even if it is a function or another object."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from types import MethodType
from typing import Any


def comparable(value: Any, outer: tuple[int, ...] = ()) -> Any:
    """Functions and other objects are spelt out, since their repr hides what they do."""
    if id(value) in outer:
        return None
    inner = partial(comparable, outer=(*outer, id(value)))
    if isinstance(value, set | frozenset):
        return sorted(map(inner, value), key=repr)
    if isinstance(value, list | tuple):
        return list(map(inner, value))
    if isinstance(value, Mapping):
        return {key: inner(item) for key, item in value.items()}
    if isinstance(value, partial | MethodType):
        is_partial = isinstance(value, partial)
        names = ("func", "args", "keywords") if is_partial else ("__func__", "__self__")
        return [inner(getattr(value, name)) for name in names]
    if inspect.isfunction(function := getattr(value, "py_func", value)):
        return _function(function, inner)
    if type(value).__repr__ is object.__repr__:
        call = inspect.getattr_static(type(value), "__call__", None)
        state = {"state": getattr(value, "__dict__", None), "call": call}
        return {"class": type(value).__qualname__, **inner(state)}
    return value


def _function(function: Any, describe: Callable[[Any], Any]) -> Any:
    used = inspect.getclosurevars(function)
    values = {
        name: value
        for name, value in {**used.globals, **used.nonlocals}.items()
        if not inspect.ismodule(value)
        and (not callable(value) or getattr(value, "__module__", None) == function.__module__)
    }
    found = {"function": function.__qualname__, "defaults": function.__defaults__, "uses": values}
    with suppress(OSError):
        found["source"] = inspect.getsource(function).strip()
    return describe(found)
