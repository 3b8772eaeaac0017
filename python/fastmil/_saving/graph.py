"""Builds an ONNX graph from expressions that read like numpy's. Numbers are held as float64."""

from functools import partialmethod
from typing import Any

import numpy as np

from .._util.optional import need

# Older operators would do. But onnxruntime 1.18 gives wrong scores to weighted bags after the first
# that a session sees, and this set makes it refuse the file.
OPSET, IR_VERSION = 22, 10


class Graph:
    def __init__(self) -> None:
        self.onnx = need("onnx", "Exporting a model")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []

    def __call__(
        self, operator: str, *arguments: Any, n_outputs: int = 1, **attributes: Any
    ) -> Any:
        """Add an operator. An argument that is no `Value` becomes a constant."""
        inputs = [a.name if isinstance(a, Value) else self._constant(a) for a in arguments]
        names = [f"{operator}_{len(self.nodes)}_{n}" for n in range(n_outputs)]
        self.nodes.append(self.onnx.helper.make_node(operator, inputs, names, **attributes))
        values = [Value(self, name) for name in names]
        return values if n_outputs > 1 else values[0]

    def input(self, name: str, shape: list[Any], dtype: str = "f4") -> "Value":
        self.inputs.append(self.onnx.helper.make_tensor_value_info(name, self.code(dtype), shape))
        return Value(self, name).astype("f8") if dtype == "f4" else Value(self, name)

    def output(self, name: str, value: "Value", shape: list[Any]) -> None:
        self.nodes.append(self.onnx.helper.make_node("Identity", [value.astype("f4").name], [name]))
        self.outputs.append(self.onnx.helper.make_tensor_value_info(name, self.code("f4"), shape))

    def code(self, dtype: str) -> int:
        return int(self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def serialized(self, facts: dict[str, str]) -> bytes:
        helper = self.onnx.helper
        graph = helper.make_graph(self.nodes, "fastmil", self.inputs, self.outputs, self.constants)
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
        )
        helper.set_model_props(model, facts)
        return bytes(model.SerializeToString())

    def _constant(self, value: Any) -> str:
        array, name = np.asarray(value), f"constant_{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(array, name))
        return Value(self, name).astype("f8").name if array.dtype == np.float32 else name


class Value:
    """The output of an operator."""

    __array_ufunc__ = None  # so that numpy leaves `array * value` to this class

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.name = graph, name

    def apply(self, operator: str, *others: Any, **attributes: Any) -> Any:
        return self.graph(operator, self, *others, **attributes)

    __add__ = __radd__ = partialmethod(apply, "Add")
    __mul__ = __rmul__ = partialmethod(apply, "Mul")
    __sub__, __truediv__ = partialmethod(apply, "Sub"), partialmethod(apply, "Div")
    __matmul__, __gt__ = partialmethod(apply, "MatMul"), partialmethod(apply, "Greater")
    clip, reshape = partialmethod(apply, "Clip"), partialmethod(apply, "Reshape")

    def astype(self, dtype: str) -> Any:
        return self.apply("Cast", to=self.graph.code(dtype))

    def reduce(self, how: str, axis: int) -> Any:
        """Take the "Sum", "Min" or "Max" along an axis, which keeps a length of 1."""
        return self.apply(f"Reduce{how}", [axis])

    def take(self, columns: Any) -> Any:
        return self.apply("Gather", columns, axis=-1)
