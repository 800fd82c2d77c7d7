"""One steering script, run from the command line, from Python and on data in memory."""

from functools import partial

import uproot

from recochain import load_chain
from speed.inputs import SMALL, read, typical
from speed.timing import Case


def events_in(path):
    with uproot.open(path) as file:
        return file["events"].num_entries


def steered(inputs, text, source, events=None):
    """The chain that `text` defines, and the case of running it from file to file."""
    script, output = inputs.scratch / "steering.py", inputs.scratch / "out.root"
    # A folder for each text, so that a later case does not replace an earlier one's script.
    script = script.parent / f"{abs(hash(text)):x}" / script.name
    script.parent.mkdir(exist_ok=True)
    script.write_text(text)
    chain, files = load_chain(str(script)), source if isinstance(source, list) else [source]
    limit = ["--events", f"0:{events}"] if events else []
    return chain, Case(
        events or 0,
        cli=["run", script, *files, *limit, "-o", output, "--overwrite"],
        script=partial(chain.run, source, output, overwrite=True, events=(0, events)),
    )


def script_of(task, **parameters):
    arguments = ", ".join(f"{name}={value!r}" for name, value in parameters.items())
    return (
        f"from {task.__module__} import {task.__name__}\nfrom recochain import Chain\n"
        f"chain = Chain([{task.__name__}({arguments})])\n"
    )


def in_memory(source, collection, size, events=None):
    """All the events, or one of the usual size."""
    chunk = read(source, collection, events=(0, events))
    if size == SMALL:
        index = typical(chunk[collection])
        return chunk.slice(index, index + 1)
    return chunk
