"""What the training of every model shares. Needs the `train` extra."""

from importlib.util import find_spec

from recochain.errors import ConfigurationError

if not all(map(find_spec, ("torch", "onnxscript", "lightgbm"))):
    raise ConfigurationError(
        'training needs the train extra; in a clone of recochain, run pip install ".[train]"'
    )
