"""Tasks, chains, readers and commands that installed packages register as entry points."""

import functools
import importlib.util
import sys
import traceback
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recochain.errors import ConfigurationError, RecochainError, choices, one_line

if TYPE_CHECKING:
    from recochain.chain import Chain

# Of the steering files that have been loaded.
script_folders: set[Path] = set()


@functools.cache
def _all_entry_points() -> metadata.EntryPoints:
    return metadata.entry_points()  # type: ignore[return-value]


def registered(group: str) -> dict[str, metadata.EntryPoint]:
    """The entry points of `recochain.<group>` by name. Nothing is imported."""
    found: dict[str, metadata.EntryPoint] = {}
    for point in _all_entry_points().select(group=f"recochain.{group}"):
        if found.setdefault(point.name, point).value != point.value:
            raise ConfigurationError(
                f"'{point.name}' is registered as both {found[point.name].value} and "
                f"{point.value}; uninstall one of their packages"
            )
    return dict(sorted(found.items()))


def load(point: metadata.EntryPoint) -> Any:
    try:
        return point.load()
    except RecochainError:
        raise
    except Exception as error:
        raise ConfigurationError(
            f"the plugin {point.name} ({point.value}) does not load: {one_line(error)}; "
            "reinstall or remove its package"
        ) from error


def load_chain(name: str) -> "Chain":
    """A registered chain, or the `chain` that a Python file defines."""
    from recochain.chain import Chain

    chains = registered("chains")
    if name in chains:
        chain = load(chains[name])()
    elif name.endswith(".py"):
        chain = getattr(_import_script(Path(name)), "chain", None)
        if isinstance(chain, Chain):
            chain.script = name
    else:
        raise ConfigurationError(
            f"there is no chain '{name}'; give a Python file, or {choices(name, chains)}"
        )
    if not isinstance(chain, Chain):
        raise ConfigurationError(f"{name} defines no chain; add `chain = Chain([...])` to it")
    return chain


def _import_script(path: Path) -> Any:
    if not path.is_file():
        raise ConfigurationError(f"{path} does not exist; check the path of the steering file")
    spec = importlib.util.spec_from_file_location(f"steering_{path.stem}", path)
    assert spec is not None and spec.loader is not None
    # As when Python runs the file: it can import its neighbours, and its classes pickle.
    sys.path.insert(0, str(path.resolve().parent))
    script_folders.add(path.resolve().parent)
    script = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(script)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == spec.origin]
        where = f"{path}, line {lines[-1]}" if lines else path
        cause = error if isinstance(error, RecochainError) else one_line(error)
        raise ConfigurationError(f"{where}: {cause}") from error
    return script


def describe_tasks() -> dict[str, dict[str, Any]]:
    """Each installed task with its kind, parameters, inputs and outputs."""
    from recochain.schema import Need, Schema

    described: dict[str, dict[str, Any]] = {}
    for name, point in registered("tasks").items():
        try:
            task = load(point)
        except ConfigurationError as error:
            described[name] = {"error": str(error)}
            continue
        fields = task.model_fields
        described[name] = {
            "kind": task.kind,
            "module": point.module,
            "about": (task.__doc__ or "").strip().partition("\n")[0],
            "parameters": {
                key: {
                    "default": "required"
                    if field.is_required()
                    else repr(field.get_default(call_default_factory=True)),
                    "help": field.description or "",
                }
                for key, field in fields.items()
            },
            "inputs": {
                fields[key].default: [*need.fields, *(f"[{extra}]" for extra in need.optional)]
                for key, need in task.declarations(Need)
            },
            "outputs": {
                fields[key].default: list(schema.fields)
                for key, schema in task.declarations(Schema)
            },
        }
    return described
