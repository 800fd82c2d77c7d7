"""The XML of a weight file. Messages here and in its readers continue the file's name."""

import codecs
from typing import NoReturn
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

import numpy as np

from recochain import limits
from recochain.errors import InputError

# Expat reads a piece to its end even after a refusal.
_PIECE = 2**22


def damaged(cause: str) -> InputError:
    return InputError(f"is damaged: {cause}; copy it again")


def unsupported(what: str, remedy: str = "train without it, or keep TMVA::Reader") -> InputError:
    return InputError(f"uses {what}, which cannot be imported; {remedy}")


def require_at_most(limit: int, count: int, what: str) -> None:
    if count > limit:
        raise InputError(f"has over {limit:,} {what}; check the path, or train a smaller model")


class _GuardedBuilder(TreeBuilder):
    _depth = 0

    def start(self, tag: str, attributes: dict[str, str], /) -> Element:
        self._depth += 1
        require_at_most(limits.NESTING, self._depth, "levels of nesting")
        return super().start(tag, attributes)

    def end(self, tag: str, /) -> Element:
        self._depth -= 1
        return super().end(tag)

    def doctype(self, *_: object) -> NoReturn:
        # Entities can make a small file fill the memory.
        raise InputError("has a DOCTYPE, which TMVA never writes; give TMVA's own file")


def parsed(content: bytes) -> Element:
    remedy = "give the NAME.weights.xml that TMVA wrote"
    # Memory follows these counts, more than the size.
    require_at_most(limits.WEIGHT_FILE_TAGS, content.count(b"<"), "tags")
    require_at_most(limits.WEIGHT_FILE_ATTRIBUTES, content.count(b"="), "attributes")
    parser = XMLParser(target=_GuardedBuilder())
    try:
        # TMVA copies titles and paths in whatever encoding they had.
        pieces = (content[start : start + _PIECE] for start in range(0, len(content), _PIECE))
        for piece in codecs.iterdecode(pieces, "utf-8", "replace"):
            parser.feed(piece)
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
