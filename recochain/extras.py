"""Optional dependencies."""

from importlib.util import find_spec

from recochain.errors import ConfigurationError

_MODULES = {
    "dask": ("distributed",),
    "train": ("torch", "onnxscript", "lightgbm"),
    "urqmd": ("chromo",),
}


def require_extra(extra: str, purpose: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        raise ConfigurationError(
            f"{purpose} needs the {extra} extra; install it with: pip install 'recochain[{extra}]'"
        )
