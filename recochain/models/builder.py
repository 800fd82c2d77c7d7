"""Writes an ONNX graph as ordinary arithmetic, with no training framework."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import numpy as np
import onnx
import onnx.compose
from onnx import helper, numpy_helper

from recochain.errors import ConfigurationError

OPSET = 18
_OPSETS = {"": OPSET, "ai.onnx.ml": 3}
_IR_VERSION = 8
_TESTS = {"Equal", "Greater", "GreaterOrEqual", "IsInf", "IsNaN", "Less", "LessOrEqual"}


class Builder:
    """Inputs and outputs are float32 vectors of one length. Plain numbers become float32, or
    float64 beside a value that is."""

    def __init__(self, inputs: Sequence[str]) -> None:
        self.inputs = {name: Value(self, name) for name in inputs}
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._included = onnx.ModelProto()

    def constant(self, values: Any, dtype: Any = np.float32) -> "Value":
        name = f"/constant/{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return Value(self, name, dtype == np.float64)

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> "Value":
        """An ONNX operator with one output."""
        is_double = any(isinstance(v, Value) and v.is_double for v in inputs)
        plain = np.float64 if is_double else np.float32
        names = [(v if isinstance(v, Value) else self.constant(v, plain)).name for v in inputs]
        name = f"/{kind}/{len(self._nodes)}"
        # Onnxruntime 1.20 fails when it fuses nodes that have no names.
        self._nodes.append(helper.make_node(kind, names, [name], name, **attributes))
        return Value(self, name, is_double and kind not in _TESTS)

    def integers(self, *values: int) -> "Value":
        """For a shape, or a list of axes."""
        return self.constant(values, np.int64)

    def stack(self, vectors: Sequence["Value"]) -> "Value":
        """A matrix with one row for each vector."""
        joined = self.op("Concat", *vectors, axis=0) if len(vectors) > 1 else vectors[0]
        return joined.reshape(len(vectors), -1)

    def nan_unless_finite(self, vectors: Sequence["Value"]) -> "Value":
        """0 where all the vectors are finite. Adding this is faster than a Where."""
        return np.ones(len(vectors)) @ (self.stack(vectors) * 0)

    def include(self, model: onnx.ModelProto, feeds: Mapping[str, "Value"]) -> "Value":
        """The first output of another model, of which there can be one. Its operator sets become
        the whole graph's, so the other nodes must mean the same in those."""
        prefix = "/included/"
        self._included = onnx.compose.add_prefix(model, prefix, rename_functions=False)
        graph = self._included.graph
        self._nodes += [
            helper.make_node("Identity", [v.name], [prefix + n]) for n, v in feeds.items()
        ]
        self._nodes += graph.node
        self._constants += graph.initializer
        return Value(self, graph.output[0].name)

    def finish(self, outputs: Mapping[str, "Value"]) -> onnx.ModelProto:
        for name in outputs.keys() & self.inputs.keys():
            raise ConfigurationError(f"an input cannot be called {name}; rename that column")
        ends = [helper.make_node("Identity", [v.name], [name]) for name, v in outputs.items()]
        inputs, results = (
            [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, ["rows"]) for n in names]
            for names in (self.inputs, outputs)
        )
        graph = helper.make_graph([*self._nodes, *ends], "model", inputs, results, self._constants)
        theirs = {each.domain: each.version for each in self._included.opset_import}
        domains, versions = {"", *theirs, *(n.domain for n in self._nodes)}, _OPSETS | theirs
        return helper.make_model(
            graph,
            opset_imports=[helper.make_opsetid(name, versions[name]) for name in sorted(domains)],
            ir_version=max(_IR_VERSION, self._included.ir_version),
            functions=self._included.functions,
        )


@dataclass(frozen=True)
class Value:
    """A tensor of a graph. Its operators add nodes."""

    graph: Builder
    name: str
    is_double: bool = False
    # So that `array * value` comes here, and is not taken apart by numpy.
    __array_ufunc__ = None

    def op(self, kind: str, *others: Any, **attributes: Any) -> "Value":
        return self.graph.op(kind, self, *others, **attributes)

    def _reflected(self, kind: str, other: Any) -> "Value":
        return self.graph.op(kind, other, self)

    def reshape(self, *shape: int) -> "Value":
        return self.op("Reshape", self.graph.integers(*shape))

    def astype(self, dtype: Any) -> "Value":
        cast = self.op("Cast", to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
        return Value(self.graph, cast.name, dtype == np.float64)

    def take(self, rows: Any) -> "Value":
        """Along the first axis."""
        return self.op("Gather", self.graph.constant(rows, np.int64))

    def clip(self, low: Any, high: Any) -> "Value":
        return self.op("Max", low).op("Min", high)

    def where(self, then: Any, otherwise: Any) -> "Value":
        return self.op("Where", then, otherwise)

    __add__, __radd__ = partialmethod(op, "Add"), partialmethod(_reflected, "Add")
    __sub__, __rsub__ = partialmethod(op, "Sub"), partialmethod(_reflected, "Sub")
    __mul__, __rmul__ = partialmethod(op, "Mul"), partialmethod(_reflected, "Mul")
    __truediv__, __rtruediv__ = partialmethod(op, "Div"), partialmethod(_reflected, "Div")
    __matmul__, __rmatmul__ = partialmethod(op, "MatMul"), partialmethod(_reflected, "MatMul")
    __lt__, __le__ = partialmethod(op, "Less"), partialmethod(op, "LessOrEqual")
    __gt__, __ge__ = partialmethod(op, "Greater"), partialmethod(op, "GreaterOrEqual")
    __and__, __or__ = partialmethod(op, "And"), partialmethod(op, "Or")
    __invert__, __neg__ = partialmethod(op, "Not"), partialmethod(op, "Neg")
    __abs__ = partialmethod(op, "Abs")
