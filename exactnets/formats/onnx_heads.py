"""The end of a classifier in ONNX: its final function, and the labels that converters put beside that."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from onnx import GraphProto, TensorProto, helper, numpy_helper

from exactnets.nets.heads import marked
from exactnets.nets.squashed import Head
from exactnets.nets.tracing import Tensor

_NAMES = {"softmax": "Softmax", "log_softmax": "LogSoftmax", "sigmoid": "Sigmoid", "tanh": "Tanh"}
_LABEL_STEPS = {"Cast": 0, "Identity": 0, "Reshape": 0, "Squeeze": 0, "ArrayFeatureExtractor": 1}
"""The operators that turn the place of the largest output into a label, each with the input that holds it."""


def _along(function: str, x: Tensor, *, axis: int) -> Tensor:
    return marked(function, x, [axis])


def _from_axis_on(function: str, x: Tensor, *, axis: int) -> Tensor:
    """Before operator set 13 the input is taken as a matrix, whose rows hold this axis and all later ones."""
    return marked(function, x, [axis, *range(x.array.ndim)[axis:]])


OPERATORS: dict[str, Callable[..., Tensor]] = {
    "LogSoftmax": partial(_along, "log_softmax"),
    "Sigmoid": lambda x: marked("sigmoid", x),
    "Softmax": partial(_along, "softmax"),
    "Tanh": lambda x: marked("tanh", x),
}
BEFORE_SET = {_NAMES[name]: (13, partial(_from_axis_on, name)) for name in ("softmax", "log_softmax")}


def drop_labels(graph: GraphProto) -> None:
    """Leave the numbers of a classifier that gives a label beside them, or gives them as a map from labels."""
    makers = {name: node for node in graph.node for name in node.output}

    def is_label(name: str) -> bool:
        for _ in graph.node:
            if name not in makers or (node := makers[name]).op_type not in _LABEL_STEPS:
                break
            name = "".join(node.input[_LABEL_STEPS[node.op_type] :][:1])
        return name in makers and makers[name].op_type == "ArgMax"

    labels = [value for value in graph.output if is_label(value.name)]
    if 0 < len(labels) < len(graph.output):
        for value in labels:
            graph.output.remove(value)
        for names in [tensor for tensor in graph.initializer if tensor.data_type == TensorProto.STRING]:
            graph.initializer.remove(names)
    for value in graph.output:
        if (node := makers.get(value.name)) and (node.domain, node.op_type) == ("ai.onnx.ml", "ZipMap"):
            node.CopyFrom(helper.make_node("Identity", node.input, node.output, node.name))


def append_heads(graph: GraphProto, heads: Sequence[Head], n_outputs: int) -> None:
    """Make a written net's output, of shape (batch, n_outputs), the logits of these heads."""
    output = graph.node[-1].output[0]
    graph.node[-1].output[0] = "logits"

    def add(operator: str, inputs: list[str], name: str, **attributes: Any) -> str:
        graph.node.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def columns(x: str, picks: Sequence[int], name: str) -> str:
        graph.initializer.append(numpy_helper.from_array(np.array(picks, np.int64), f"{name}_columns"))
        return add("Gather", [x, f"{name}_columns"], name, axis=1)

    # The default axis of a matrix is its last in every operator set.
    if len(heads[0].outputs) == n_outputs:
        add(_NAMES[heads[0].function], ["logits"], output)
        return
    parts = [
        add(_NAMES[function], [columns("logits", outputs, f"logits{index}")], f"head{index}")
        for index, (function, outputs) in enumerate(heads)
    ]
    order = list(chain.from_iterable(head.outputs for head in heads))
    if rest := sorted(set(range(n_outputs)).difference(order)):
        parts.append(columns("logits", rest, "unsquashed"))
    columns(add("Concat", parts, "heads", axis=1), np.argsort(order + rest).tolist(), output)
