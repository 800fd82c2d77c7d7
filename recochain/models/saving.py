"""Publishes a graph and its card as one ONNX file."""

import hashlib
import os
from pathlib import Path

import numpy as np
import onnx

from recochain.errors import ConfigurationError, TaskError
from recochain.io.atomic import published
from recochain.models.card import CARD_KEY, CHECKSUM_DIGITS, CHECKSUM_KEY, Card
from recochain.models.split import SEEN_KEY, remember


def model_path(output: str | os.PathLike[str]) -> Path:
    if Path(output).suffix.lower() != ".onnx":
        raise ConfigurationError(f"the model {output} must be a file that ends in .onnx")
    return Path(output).expanduser()


def require_same(output: str, trained: np.ndarray, exported: np.ndarray) -> None:
    if not np.allclose(trained, exported, rtol=1e-3, atol=1e-4, equal_nan=True):
        raise TaskError(
            f"the exported model's {output} differs from the trained model's; "
            "look for absurd values in the input"
        )


def save(graph: onnx.ModelProto, card: Card, seen: np.ndarray, path: Path, overwrite: bool) -> None:
    """`seen` has the uids of the events that the model was fitted to or chosen on."""
    for key, value in ((CARD_KEY, card.model_dump_json(indent=1)), (SEEN_KEY, remember(seen))):
        graph.metadata_props.add(key=key, value=value)
    with published(path, overwrite) as temporary:
        temporary.write_bytes(sealed(graph.SerializeToString()))


def sealed(model: bytes) -> bytes:
    """Protocol buffers merge when they are joined, so the checksum can be the last bytes."""
    entry = onnx.StringStringEntryProto(key=CHECKSUM_KEY, value="0" * CHECKSUM_DIGITS)
    body = model + onnx.ModelProto(metadata_props=[entry]).SerializeToString()[:-CHECKSUM_DIGITS]
    return body + hashlib.sha256(body).hexdigest().encode()
