"""Writing an ONNX graph as a sequence of calls."""

from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper
from torch import Tensor

_OPSET, _IR_VERSION = 20, 9
_CONTRIB = "com.microsoft"
INT64, FLOAT, BOOL = TensorProto.INT64, TensorProto.FLOAT, TensorProto.BOOL
#: By name: a value's element type, and its shape.
Signature = dict[str, tuple[int, list[int | str]]]


class Graph:
    """Nodes in the order in which they run. A value is a name; an array given as an input is a constant."""

    def __init__(self, parent: "Graph | None" = None) -> None:
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_CONTRIB, 1)]
        # Filled in place: onnx's helpers would copy every weight into the graph, and again into the model.
        self._model = helper.make_model(onnx.GraphProto(), opset_imports=opsets, ir_version=_IR_VERSION)
        self._graph = self._model.graph
        self._numbers: count[int] = parent._numbers if parent else count()

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node with one output. A `kind` that starts with a dot is one of ONNX Runtime's own."""
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def ops(self, kind: str, outputs: int, *inputs: Any, **attributes: Any) -> list[str]:
        """Add a node with that many outputs."""
        results = [self.name(kind) for _ in range(outputs)]
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        domain = _CONTRIB if kind.startswith(".") else ""
        node = helper.make_node(kind.lstrip("."), names, results, domain=domain, **attributes)
        self._graph.node.append(node)
        return results

    def name(self, hint: str) -> str:
        """A name that neither this graph nor its parent has used."""
        return f"{hint.lstrip('.')}_{next(self._numbers)}"

    def proto(self, inputs: Signature, outputs: Signature) -> onnx.GraphProto:
        """The finished graph, as a loop takes it."""
        self._graph.name = self.name("graph")
        for end, side in ((self._graph.input, inputs), (self._graph.output, outputs)):
            end.extend(helper.make_tensor_value_info(name, *kind) for name, kind in side.items())
        return self._graph

    def model(self, inputs: Signature, outputs: Signature) -> onnx.ModelProto:
        """The finished graph, as a file holds it."""
        self.proto(inputs, outputs)
        return self._model

    def _constant(self, value: Any) -> str:
        array = value.detach().numpy() if isinstance(value, Tensor) else np.asarray(value)
        name = self.name("constant")
        kind, content = helper.np_dtype_to_tensor_dtype(array.dtype), array.tobytes()
        self._graph.initializer.add(name=name, data_type=kind, dims=array.shape, raw_data=content)
        return name
