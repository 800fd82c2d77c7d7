"""The XML of a weight file. Messages here and in its readers continue the file's name."""

from typing import NoReturn
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

import numpy as np

from recochain.errors import InputError


def damaged(cause: str) -> InputError:
    return InputError(f"is damaged: {cause}; copy it again")


def unsupported(what: str, remedy: str = "train without it, or keep TMVA::Reader") -> InputError:
    return InputError(f"uses {what}, which cannot be imported; {remedy}")


class _WithoutDoctype(TreeBuilder):
    def doctype(self, *_: object) -> NoReturn:
        # Entities can make a small file fill the memory.
        raise InputError("has a DOCTYPE, which TMVA never writes; give TMVA's own file")


def parsed(content: bytes) -> Element:
    remedy = "give the NAME.weights.xml that TMVA wrote"
    parser = XMLParser(target=_WithoutDoctype())
    try:
        # TMVA copies titles and paths in whatever encoding they had.
        parser.feed(content.decode(errors="replace"))
        root = parser.close()
    except ParseError as error:
        raise InputError(f"is damaged or not XML ({error}); {remedy}") from None
    if root.tag != "MethodSetup":
        raise InputError(f"is not a TMVA weight file; {remedy}")
    return root


def children(parent: Element, path: str, counted_by: str | None = None) -> list[Element]:
    """At least one. `counted_by` is the parent's attribute that says how many."""
    found = parent.findall(path)
    if not found:
        raise damaged(f"{parent.tag} has no {path}")
    if counted_by and len(found) != number(parent, counted_by):
        raise damaged(f"{counted_by} is {parent.get(counted_by)}, but there are {len(found)}")
    return found


def last(parent: Element, path: str) -> Element:
    """A transform is stored for each class and then for all, which is what the Reader uses."""
    return children(parent, path)[-1]


def text(element: Element, attribute: str) -> str:
    if attribute not in element.attrib:
        raise damaged(f"a {element.tag} has no {attribute}")
    return element.attrib[attribute]


def number(element: Element, attribute: str) -> float:
    return float(_finite([text(element, attribute)], f"the {attribute} of a {element.tag}")[0])


def numbers(element: Element, count: float) -> np.ndarray:
    words = (element.text or "").split()
    if len(words) != count:
        raise damaged(f"a {element.tag} has {len(words)} numbers in place of {count:g}")
    return _finite(words, f"a value of a {element.tag}")


def _finite(words: list[str], what: str) -> np.ndarray:
    try:
        values = np.array(words, np.float64)
    except ValueError:
        raise damaged(f"{what} is not a number") from None
    if not (abs(values) <= np.finfo(np.float32).max).all():
        raise InputError(f"is damaged, or its training failed: {what} is not finite; train again")
    return values


def is_set(options: dict[str, str], name: str, default: bool = False) -> bool:
    return options.get(name, str(default)).lower() in ("true", "t", "1", "ktrue")
