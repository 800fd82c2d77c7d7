"""Tells whether a task's code has changed, so that two versions never share one output."""

import ast
import hashlib
import inspect
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from recochain.task import BaseTask


def code_hash(task: type[BaseTask]) -> str:
    """Covers the class, its bases, and the functions and constants of their files that they use.
    Comments, layout and the rest of a steering script do not count."""
    digest = hashlib.sha256()
    for owner in task.__mro__:
        if issubclass(owner, BaseTask) and owner.__module__ != BaseTask.__module__:
            digest.update(_definition(owner).encode())
    return digest.hexdigest()[:16]


def _definition(owner: type) -> str:
    try:
        return _used_by(owner.__name__, inspect.getsource(sys.modules[owner.__module__]))
    except (KeyError, OSError, TypeError, SyntaxError):  # typed at a prompt
        return ""


@lru_cache
def _used_by(class_name: str, source: str) -> str:
    module = ast.parse(source)
    defining: dict[str, list[ast.AST]] = defaultdict(list)
    for node in _statements(module):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            defining[node.name].append(node)
            continue
        for name in _names(node, ast.Store):
            defining[name].append(node)
        if (name := _modified(node)) in defining:
            defining[name].append(node)
    classes = (node for node in ast.walk(module) if isinstance(node, ast.ClassDef))
    used: list[ast.AST] = [node for node in classes if node.name == class_name]
    for user in used:  # it grows as it is read
        own = {*_names(user, ast.Store), *(n.arg for n in ast.walk(user) if isinstance(n, ast.arg))}
        for name in _names(user, ast.Load):
            used += [node for node in defining[name] if node not in used and name not in own]
    return "\n".join(map(ast.unparse, used))


def _modified(statement: ast.AST) -> str:
    """The name whose content it changes, as in CUTS["n"] = 3 or CUTS.update(...), if any."""
    match statement:
        case (
            ast.Assign(targets=[changed, *_])
            | ast.AugAssign(target=changed)
            | ast.AnnAssign(target=changed)
            | ast.Expr(ast.Call(ast.Attribute(changed) | ast.Subscript(changed)))
        ):
            return next(iter(_names(changed, ast.Load)), "")
    return ""


def _statements(block: ast.AST) -> Iterator[ast.AST]:
    """Those that run when the file does, also under an `if` or a `for`."""
    for node in ast.iter_child_nodes(block):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node
        elif isinstance(node, ast.stmt | ast.ExceptHandler):
            yield from _statements(node) if hasattr(node, "body") else [node]


def _names(node: ast.AST, use: type) -> list[str]:
    return [n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, use)]
