"""`recochain inspect` and `recochain tasks`."""

import json
import textwrap
from typing import Annotated, Any

from typer import Argument, Option

import recochain
from recochain import plugins
from recochain.cli import options
from recochain.engine.summary import Loss

AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def inspect(
    file: Annotated[str, Argument(help="A ROOT file, a dataset or an ONNX model.")],
    tree: options.Tree = None,
    as_json: AsJson = False,
) -> None:
    """Show a file's collections and provenance, or a model's card."""
    found = recochain.inspect(file, tree)
    if as_json or "card" in found:
        print(json.dumps(found, indent=1))
        return
    print(f"{file}: tree {found['tree']}, {found['events']:,} events")
    for name, collection in found["collections"].items():
        if "problem" in collection:
            print(f"{name}: cannot be read: {collection['problem']}")
        else:
            print(f"{name}: {collection['rows']:,} rows")
            print(_indented(", ".join(collection["fields"])))
    if found["provenance"]:
        _print_provenance(found["provenance"])


def tasks(as_json: AsJson = False) -> None:
    """List the installed tasks with their parameters, inputs and outputs."""
    described = plugins.describe_tasks()
    if as_json:
        print(json.dumps(described, indent=1))
        return
    for name, task in described.items():
        if "error" in task:
            print(f"{name}: {task['error']}\n")
            continue
        print(f"{name} ({task['kind']}, {task['module']})\n{_indented(task['about'])}")
        for verb, collections in (("reads", task["inputs"]), ("writes", task["outputs"])):
            for collection, fields in collections.items():
                print(_indented(f"{verb} {collection}: {', '.join(fields) or 'all fields'}"))
        for key, about in task["parameters"].items():
            print(_indented(f"{key} = {about['default']}: {about['help']}"))
        print()
    print(f"Chains: {', '.join(plugins.registered('chains'))}")


def _print_provenance(record: dict[str, Any]) -> None:
    version = record["versions"]["recochain"]
    print(f"Written {record['created']} by recochain {version} with seed {record['seed']}")
    if "joined" in record:
        print(f"It joins {len(record['joined'])} outputs. These are the first one's tasks:")
    if "shard" in record:
        print("It is shard {index}/{of}".format(**record["shard"]))
    if "merged" in record:
        print(f"It was merged from {len(record['merged']):,} outputs")
    for task in record["chain"]:
        values = [*task["parameters"].items(), *task["conditions"].items()]
        shown = ", ".join(f"{key}={value}" for key, value in values if value is not None)
        print(_indented(f"{task['name']}: {shown}"))
    for source in record["inputs"]:
        print(_indented(f"from {source['path']}"))
    for loss in record.get("corrupt") or ():
        print(f"Skipped as corrupt: {Loss(**loss)}")


def _indented(text: str) -> str:
    return textwrap.fill(text, 100, initial_indent="    ", subsequent_indent="        ")
