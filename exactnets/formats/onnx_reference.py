"""ONNX's operators that compare, count or move entries, by its reference implementation.

They round nothing, so every right implementation gives the same bits.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, helper, numpy_helper, shape_inference

from exactnets.nets.arrays import Array
from exactnets.nets.tensors import flattened
from exactnets.nets.tracing import Tensor, constant, limit_size

MONOTONE = {
    "Ceil",
    "Equal",
    "Floor",
    "Greater",
    "GreaterOrEqual",
    "IsInf",
    "IsNaN",
    "Less",
    "LessOrEqual",
    "NonZero",
    "Round",
    "Sign",
}
"""Those whose result at a number is known once the floats on its two sides give the same."""
DISCRETE = MONOTONE | {
    *(
        "And",
        "Not",
        "Or",
        "Xor",
        "BitCast",
        "BitShift",
        "BitwiseAnd",
        "BitwiseNot",
        "BitwiseOr",
        "BitwiseXor",
    ),
    *("ArgMax", "ArgMin", "EyeLike", "Hardmax", "Pack", "TopK", "Unique", "Unpack"),
}
MOVES = {
    **dict.fromkeys(
        ("Compress", "DepthToSpace", "GatherElements", "ReverseSequence", "SpaceToDepth", "Tile", "Trilu"),
        (0,),
    ),
    **dict.fromkeys(("ScatterElements", "ScatterND"), (0, 2)),
    "OneHot": (2,),
    "Where": (1, 2),
}
"""With the inputs whose entries they move. Those may depend on the net's input."""
# Their sizes depend on the entries, and are at most those of the input times its rank.
_SELECTING = ("Compress", "NonZero", "Unique")
# Earlier sets specify them otherwise than the reference computes them.
_SINCE = {"Hardmax": 13, "OneHot": 11, "Tile": 6}
_SHAPE_ENTRIES = 64


def evaluate(node: NodeProto, schema: Any, arrays: Sequence[Array | None]) -> list[Array]:
    """The node's outputs, once its inputs are seen to suit it and its outputs to be within the limit."""
    from onnx.reference import ReferenceEvaluator

    if schema.since_version < _SINCE.get(node.op_type, 1) or "broadcast" in schema.attributes:
        raise ValueError("its meaning has changed since this operator set; export with set 13 or later")
    if node.op_type == "TopK" and any(part.name == "sorted" and not part.i for part in node.attribute):
        raise ValueError("the order of its results is left to the runtime; set sorted")
    names = ["" if array is None else f"in{place}" for place, array in enumerate(arrays)]
    given = {name: array for name, array in zip(names, arrays, strict=True) if array is not None}
    alone = helper.make_node(node.op_type, names, [f"out{place}" for place in range(len(node.output))])
    alone.attribute.extend(node.attribute)
    types = {name: tensor_type(array.dtype, array.shape) for name, array in given.items()}
    small = {
        name: numpy_helper.from_array(array) for name, array in given.items() if array.size <= _SHAPE_ENTRIES
    }
    try:
        for kind in shape_inference.infer_node_outputs(schema, alone, types, small).values():
            sides = kind.tensor_type.shape.dim
            if node.op_type not in _SELECTING and not (
                kind.tensor_type.HasField("shape") and all(side.HasField("dim_value") for side in sides)
            ):
                raise ValueError("its inputs do not give its result a shape")
            limit_size([side.dim_value for side in sides])
        results: Any = ReferenceEvaluator(alone, opsets={"": schema.since_version}).run(None, given)
    except MemoryError:
        raise
    except Exception as error:  # ONNX has many kinds of error for a bad node, with no common base.
        raise ValueError(f"{error!s:.300}") from None
    return [np.asarray(result) for result in results]


def move(node: NodeProto, schema: Any, inputs: Sequence[Tensor | None], arrays: list[Array | None]) -> Tensor:
    """Run the node on numbers that label the entries. `arrays` has the inputs that are not moved."""
    parts: list[Any] = [inputs[place] for place in MOVES[node.op_type]]
    # Label 0 is the zero that Trilu fills in.
    entries = (
        flattened([constant(np.zeros(1, parts[0].array.dtype)), *parts])
        if node.op_type == "Trilu"
        else flattened(parts)
    )
    first = entries.array.size - sum(part.array.size for part in parts)
    for place, part in zip(MOVES[node.op_type], parts, strict=True):
        arrays[place] = np.arange(first, first := first + part.array.size).reshape(part.shape)
    if any(part.name == "reduction" and part.s != b"none" for part in node.attribute):
        raise ValueError("a reduction is not supported; store its result as a weight")
    if node.op_type == "OneHot" and any(part is not None and (part % 1).any() for part in arrays[:2]):
        raise ValueError(
            "its indices or its depth are not whole, on which runtimes differ; cast them to integers"
        )
    (labels,) = evaluate(node, schema, arrays)
    if node.op_type.startswith("Scatter") and (labels >= parts[0].array.size).sum() != parts[1].array.size:
        raise ValueError("it writes an entry twice, on which runtimes differ")
    return entries.holding(entries.array[labels])


def tensor_type(dtype: Any, shape: Sequence[int]) -> Any:
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
