"""Writes reference.md from the commands' help and the exports' docstrings."""

import importlib
import inspect
import re
from collections import Counter
from pathlib import Path

import typer

from recochain.cli.main import build_app

HEAD = """# Reference

`python docs/make_reference.py` writes this page. `recochain COMMAND --help` and Python's `help` say
more, and `recochain tasks` lists each task's parameters, inputs and outputs.
"""
PIPE = r"\|"
METHODS = {
    "Chain": ["add_task", "configure", "run", "iterate", "process", "finish"],
    "CentralityEstimator": ["predict"],
    "ElectronPID": ["predict"],
}


def commands(group, prefix=""):
    for name, command in sorted(group.commands.items()):
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(c.replace('|', PIPE) for c in row)} |" for row in lines)


def options(command):
    shown = [p for p in command.params if p.param_type_name == "option" and not p.hidden]
    return [
        (f"`{', '.join(p.opts)}{f' {p.metavar}' if p.metavar else ''}`", p.help or "")
        for p in shown
    ]


def command_line():
    found = dict(commands(typer.main.get_command(build_app([]))))
    uses = Counter(option for command in found.values() for option in options(command))
    shared = {name: text for (name, text), times in reversed(uses.most_common()) if times > 1}
    yield "## Commands"
    for name, command in found.items():
        given = [p for p in command.params if p.param_type_name == "argument" and not p.hidden]
        usage = " ".join([name, *(p.metavar or p.name.upper() for p in given)])
        own = [option for option in options(command) if option not in shared.items()]
        others = [re.sub(r"[, ].*", "`", o[0]) for o in options(command) if o not in own]
        yield f"### recochain {usage}"
        yield " ".join(command.help.split()) + (
            f" It also takes {', '.join(others)}." if others else ""
        )
        if own:
            yield table(["Option", "Meaning"], own)
    yield "### Shared options"
    yield table(["Option", "Meaning"], sorted(shared.items()))


def described(name, item):
    summary = " ".join((inspect.getdoc(item) or "").partition("\n\n")[0].split())
    if not inspect.isfunction(item):
        return f"`{name}`", summary
    parameters = [p for p in inspect.signature(item).parameters.values() if p.name != "self"]
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
    return f"`{name}{bare}`".replace("Ellipsis", "..."), summary


def python():
    yield "## Python"
    for package in map(importlib.import_module, ("recochain", "cee_tasks", "mpd_tasks")):
        rows = []
        for name in sorted(package.__all__):
            rows.append(described(name, item := getattr(package, name)))
            rows += [described(f"{name}.{m}", getattr(item, m)) for m in METHODS.get(name, ())]
        yield f"### {package.__name__}"
        yield table(["Name", "Meaning"], rows)


def reference():
    return HEAD + "".join(f"\n{part}\n" for part in (*command_line(), *python()))


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference())
