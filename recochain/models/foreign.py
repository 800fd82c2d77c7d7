"""Another program's ONNX model, taken apart so that a graph of ours can include it."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnx.version_converter
from onnx import helper, numpy_helper
from onnx.external_data_helper import ExternalDataInfo, uses_external_data

from recochain import limits
from recochain.errors import InputError, one_line
from recochain.models.builder import OPSET

# Where and IsNaN came with it, and the operators that we add have kept their meaning since.
_OLDEST_OPSET = 9
_FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE, onnx.TensorProto.FLOAT16)


@dataclass(frozen=True)
class Port:
    """An input. `shape` is that of one row, with 0 for a size that is left open."""

    name: str
    dtype: np.dtype
    shape: tuple[int, ...]

    @property
    def width(self) -> int:
        return math.prod(self.shape)


class ForeignModel:
    """`outputs` maps the outputs that could be scores to their tensors, from before any ZipMap."""

    def __init__(self, content: bytes, path: Path) -> None:
        try:
            model = onnx.load_model_from_string(content)
            _require_small_data(model, path, len(content))
            onnx.load_external_data_for_model(model, str(path.parent))
            if not model.graph.node:
                raise ValueError("it has no graph")
            self._model = model = _modernised(model)
        except InputError:
            raise
        except Exception as error:  # protobuf's and onnx's errors share no base class
            raise InputError(
                f"{path} is damaged or not ONNX, or lacks its data file ({one_line(error)}); "
                "export it again"
            ) from error
        self.producer = f"{model.producer_name} {model.producer_version}".strip()
        self.metadata = {each.key: each.value for each in model.metadata_props}
        constants = {each.name for each in model.graph.initializer}
        self.inputs = [
            _port(each, path) for each in model.graph.input if each.name not in constants
        ]
        makers = {name: node for node in model.graph.node for name in node.output}
        self.outputs: dict[str, str] = {}
        for output in model.graph.output:
            node = makers.get(output.name)
            while node is not None and node.op_type == "Identity":
                node = makers.get(node.input[0])
            if node is not None and node.op_type == "ZipMap":
                self.outputs[output.name] = node.input[0]
            elif output.type.tensor_type.elem_type in _FLOATS:
                self.outputs[output.name] = output.name

    @property
    def class_labels(self) -> list[str] | None:
        """In the order of the probabilities, if the graph names one set of classes."""
        graph, found = self._model.graph, []
        for each in (a for node in graph.node for a in node.attribute):
            if each.name.startswith("classlabels_"):
                found.append(helper.get_attribute_value(each))
        # Where no classifier operator is used, scikit-learn's label is looked up in a list.
        lists = {n.input[0] for n in graph.node if n.op_type == "ArrayFeatureExtractor"}
        for tensor in graph.initializer:
            if tensor.name in lists and "classes" in tensor.name:
                found.append(numpy_helper.to_array(tensor).ravel().tolist())
        texts = {tuple(v.decode() if isinstance(v, bytes) else str(v) for v in f) for f in found}
        return list(texts.pop()) if len(texts) == 1 else None

    @property
    def takes_nan(self) -> bool:
        """Whether it has a rule for NaN. Without one, a tree or a ReLU still gives some number."""
        # XGBoost and LightGBM always have one, though their trees show it only if it says left.
        is_boosted = self._model.producer_name.lower() == "onnxmltools"
        return any(
            node.op_type in ("IsNaN", "Imputer")
            or (is_boosted and node.op_type.startswith("TreeEnsemble"))
            or any(
                a.name == "nodes_missing_value_tracks_true" and any(a.ints) for a in node.attribute
            )
            for node in _nested(self._model.graph.node)
        )

    def giving(self, output: str) -> onnx.ModelProto:
        """Only what this output needs, without the shapes, which may fix the number of rows."""
        whole, needed, nodes = self._model, {self.outputs[output]}, []
        for node in reversed(whole.graph.node):
            if needed.intersection(node.output):
                nodes.append(node)
                needed.update(name for inner in _nested([node]) for name in inner.input)
        inputs = [helper.make_empty_tensor_value_info(port.name) for port in self.inputs]
        result = helper.make_empty_tensor_value_info(self.outputs[output])
        constants = [each for each in whole.graph.initializer if each.name in needed]
        return helper.make_model(
            helper.make_graph(nodes[::-1], "included", inputs, [result], constants),
            opset_imports=whole.opset_import,
            ir_version=whole.ir_version,
            functions=whole.functions,
        )


def _nested(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from _nested(attribute.g.node)


def _require_small_data(model: onnx.ModelProto, path: Path, n_bytes: int) -> None:
    """Tensors in files beside the model count towards its size."""
    nodes = _nested([*model.graph.node, *(n for each in model.functions for n in each.node)])
    attributes = [each for node in nodes for each in node.attribute]
    inner = (t for each in attributes for t in (each.t, *each.tensors, *each.g.initializer))
    for tensor in filter(uses_external_data, (*model.graph.initializer, *inner)):
        data = ExternalDataInfo(tensor)
        n_bytes += data.length or (path.parent / data.location).stat().st_size
    if n_bytes > limits.FOREIGN_MODEL_BYTES:
        raise InputError(
            f"{path} with its data is over {limits.in_megabytes(limits.FOREIGN_MODEL_BYTES)}; "
            "train a smaller model"
        )


def _modernised(model: onnx.ModelProto) -> onnx.ModelProto:
    """Exporters state the lowest version that they can, and some state a domain twice."""
    versions: dict[str, int] = {}
    for each in model.opset_import:
        domain = "" if each.domain == "ai.onnx" else each.domain
        versions[domain] = max(each.version, versions.get(domain, 0))
    if all(node.domain or node.op_type == "Identity" for node in model.graph.node):
        versions[""] = OPSET
    del model.opset_import[:]
    model.opset_import.extend(helper.make_opsetid(*each) for each in versions.items())
    if versions[""] < _OLDEST_OPSET:
        return onnx.version_converter.convert_version(model, _OLDEST_OPSET)
    return model


def _port(given: onnx.ValueInfoProto, path: Path) -> Port:
    tensor = given.type.tensor_type
    dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type or onnx.TensorProto.STRING)
    if dtype.kind not in "fiub":
        raise InputError(f"the input {given.name} of {path} is not numbers; export it for floats")
    shape = [max(each.dim_value, 0) for each in tensor.shape.dim[1:]]
    return Port(given.name, dtype, tuple(shape) if tensor.HasField("shape") else (0,))
