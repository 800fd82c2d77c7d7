"""Says where two provenance records differ."""

from typing import Any


def first_difference(first: Any, second: Any, place: str = "") -> str | None:
    """Such as `chain.Digitizer.parameters.efficiency (0.95 and 0.9)`."""
    if first == second:
        return None
    if isinstance(first, dict) and isinstance(second, dict):
        inner = [(key, first.get(key), second.get(key)) for key in first | second]
    elif isinstance(first, list) and isinstance(second, list) and _are_named([*first, *second]):
        if len(first) != len(second):
            return f"{place} ({len(first)} and {len(second)} of them)"
        inner = [(a.get("name", a.get("path")), a, b) for a, b in zip(first, second, strict=True)]
    else:
        return f"{place} ({first!r:.80} and {second!r:.80})"
    found = (first_difference(a, b, f"{place}.{key}" if place else key) for key, a, b in inner)
    return next(filter(None, found), None)


def _are_named(items: list[Any]) -> bool:
    return all(isinstance(item, dict) and {"name", "path"} & item.keys() for item in items)
