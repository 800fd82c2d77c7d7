"""Saves a trained network as one ONNX file, once it is shown to give the same answers."""

import logging
import os
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
import torch

from recochain.errors import ConfigurationError, TaskError
from recochain.io.atomic import published
from recochain.models.card import CARD_KEY, Card
from recochain.models.model import Graph
from recochain.models.split import SEEN_KEY, remember

_OPSET = 18


def model_path(output: str | os.PathLike[str]) -> Path:
    if Path(output).suffix.lower() != ".onnx":
        raise ConfigurationError(f"the model {output} must be a file that ends in .onnx")
    return Path(output).expanduser()


def checked_graph(
    network: torch.nn.Module,
    held_out: Mapping[str, np.ndarray],
    lengths: Mapping[str, str],
    outputs: list[str],
) -> onnx.ModelProto:
    """`network` takes the arrays of `held_out` in order; `lengths` names each one's length."""
    tensors = tuple(torch.tensor(values) for values in held_out.values())
    graph = _to_onnx(_Spread(network).eval(), tensors, lengths, outputs)
    with torch.no_grad():
        expected = network(*tensors)
    found = Graph(graph.SerializeToString()).run(held_out)
    for name, ours in zip(outputs, expected, strict=True):
        if not np.allclose(ours.numpy(), found[name], rtol=1e-3, atol=1e-4, equal_nan=True):
            raise TaskError(f"the exported model's {name} differs from the trained network's")
    return graph


def save(graph: onnx.ModelProto, card: Card, seen: np.ndarray, path: Path, overwrite: bool) -> None:
    """`seen` has the uids of the events that the model was fitted to or chosen on."""
    metadata = {CARD_KEY: card.model_dump_json(indent=1), SEEN_KEY: remember(seen)}
    onnx.helper.set_model_props(graph, metadata)
    with published(path, overwrite) as temporary:
        temporary.write_bytes(graph.SerializeToString())


class _Spread(torch.nn.Module):
    """Gives any network the one signature that the exporter's shapes can be matched to."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
        return self.network(*inputs)


def _to_onnx(
    network: _Spread,
    tensors: tuple[torch.Tensor, ...],
    lengths: Mapping[str, str],
    outputs: list[str],
) -> onnx.ModelProto:
    dims = {name: torch.export.Dim(name) for name in set(lengths.values())}
    # The exporter remarks on its own internals and on packages that are not needed here.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (tensors,),
            input_names=list(lengths),
            output_names=outputs,
            dynamic_shapes=(tuple({0: dims[length]} for length in lengths.values()),),
            opset_version=_OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # Stack traces, with the paths of the machine that trained.
    for item in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        del item.metadata_props[:]
    return model
