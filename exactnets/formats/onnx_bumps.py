"""A block of bumps as one ONNX node: written here, and recognised by writing it again and comparing."""

from collections.abc import Mapping, Sequence

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

from exactnets.nets.blocks import Bumps
from exactnets.nets.tensors import add
from exactnets.nets.tracing import Tensor

# The two forms are one function, so the name decides nothing but how the units are counted.
_NAMES = {True: "compact_bumps", False: "printed_bumps"}


def bump_node(x: str, tensors: Sequence[str], sums: str, *, element: int, compact: bool) -> NodeProto:
    """relu(1 - 2 / tau * sum(relu(|x - centres - remainders| - tau))) @ heights.

    The centres are (d, m) and the heights (m, k). A Scan takes the rows of x one by one, so that the memory is
    d * m whatever the batch.
    """
    centres, remainders, tau, heights = tensors
    steps = [
        ("Unsqueeze", ["bump_row", "bump_axis1"], "bump_column"),
        ("Sub", ["bump_column", centres], "bump_rough"),
        ("Sub", ["bump_rough", remainders], "bump_offsets"),
        ("Abs", ["bump_offsets"], "bump_distances"),
        ("Sub", ["bump_distances", tau], "bump_margins"),
        ("Relu", ["bump_margins"], "bump_excesses"),
        ("ReduceSum", ["bump_excesses", "bump_axis0"], "bump_excess"),
        ("Add", ["bump_excess", "bump_excess"], "bump_twice"),
        ("Div", ["bump_twice", tau], "bump_drop"),
        ("Sub", ["bump_one", "bump_drop"], "bump_ramp"),
        ("Relu", ["bump_ramp"], "bump_levels"),
        ("MatMul", ["bump_levels", heights], "bump_product"),
        ("Squeeze", ["bump_product", "bump_axis0"], "bump_total"),
    ]
    body = helper.make_graph(
        [helper.make_node(operator, inputs, [output]) for operator, inputs, output in steps],
        _NAMES[compact],
        [helper.make_tensor_value_info("bump_row", element, [None])],
        [helper.make_tensor_value_info("bump_total", element, [None])],
        [
            numpy_helper.from_array(np.array([0], np.int64), "bump_axis0"),
            numpy_helper.from_array(np.array([1], np.int64), "bump_axis1"),
            numpy_helper.from_array(np.ones((), helper.tensor_dtype_to_np_dtype(element)), "bump_one"),
        ],
    )
    return helper.make_node("Scan", [x], [sums], body=body, num_scan_inputs=1)


def recognise(node: NodeProto, body: GraphProto, values: Mapping[str, Tensor]) -> Bumps | None:
    """The bumps that this Scan computes, if it is just the node that `bump_node` writes."""
    outer = [name for step in body.node for name in step.input if not name.startswith("bump_")]
    names = list(dict.fromkeys(outer))
    if len(names) != 4 or not all(name in values for name in names):
        return None
    compact = body.name == _NAMES[True]
    rebuilt = (
        bump_node(node.input[0], names, node.output[0], element=element, compact=compact)
        for element in (TensorProto.DOUBLE, TensorProto.FLOAT)
    )
    if node not in rebuilt or any(values[name].varies for name in names):
        return None
    near, rest, tau, heights = (values[name] for name in names)
    centres = add(near, rest)
    if (centres.array.ndim, tau.shape, heights.array.ndim) != (2, (), 2) or tau.exact()[0] <= 0:
        return None
    if values[node.input[0]].shape != (1, len(centres.array)):
        return None
    rows = centres.exact().reshaped(*centres.shape).transposed()
    return Bumps(rows, heights.exact().reshaped(*heights.shape), tau.exact()[0], compact)
