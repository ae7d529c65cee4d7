"""What one node of an ONNX graph gives: a piecewise-linear operator on any tensors, or another on constants.

A constant is exact while it is rational or a square root. Any other is rounded to its tensor's type, and the reader is
told. A step function is refused where the floats beside its exact argument give different results, or
for a rounded argument those a little further off.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from onnx import NodeProto, helper

from exactnets.formats import onnx_operators, onnx_reference
from exactnets.formats.onnx_formulas import FORMULAS, exact_power
from exactnets.formats.onnx_operators import OPERATORS, stored
from exactnets.formats.onnx_quantised import CONVERSIONS
from exactnets.formats.onnx_reference import DISCRETE, MONOTONE, MOVES
from exactnets.formats.onnx_rounding import IRRATIONAL, rounded
from exactnets.nets.arrays import Array
from exactnets.nets.tracing import IrrationalRoot, Tensor

LINEAR = {*OPERATORS, *MOVES, "CastLike"}
"""The operators that may read what depends on the input."""
KNOWN = {*LINEAR, *FORMULAS, *CONVERSIONS, *DISCRETE, *IRRATIONAL, "Pow"}
STEPS = {*DISCRETE, "QuantizeLinear"}
_DOUBT = 16
"""The gaps between floats by which a runtime's value of a rounded constant is taken to be off."""


class Value(NamedTuple):
    tensor: Tensor
    dtype: Any
    """The type that the graph gives it."""
    is_rounded: bool = False
    """Whether it was computed from a rounded irrational, so that runtimes differ in its last bits."""

    @classmethod
    def of(cls, array: Array) -> "Value":
        return cls(stored(array), array.dtype)


Inputs = Sequence[Value | None]


def without_root(x: Value, on_rounding: Callable[[], None]) -> Value:
    """The same tensor, unless it holds irrational square roots, which are rounded."""
    with suppress(IrrationalRoot):
        return x._replace(tensor=x.tensor.rows().tensor(x.tensor.shape)) if x.tensor.is_root else x
    on_rounding()
    return Value.of(rounded(lambda balls: balls, [x.tensor], x.dtype)[0])


@np.errstate(all="ignore")
def apply(
    name: str,
    node: NodeProto,
    schema: Any,
    inputs: Any,
    attributes: dict[str, Any],
    on_rounding: Callable[[], None],
) -> list[Value]:
    """The outputs of a node of a `KNOWN` operator. `on_rounding` is called if an irrational number was rounded."""
    tensors = [x and x.tensor for x in inputs]
    if name in DISCRETE:
        return _decided(partial(onnx_reference.evaluate, node, schema), inputs, name in MONOTONE)
    if name in CONVERSIONS:
        _require_types(schema, inputs)
        convert = partial(CONVERSIONS[name], **attributes)
        if name in STEPS:
            return _decided(lambda arrays: [convert(*arrays)], inputs, is_monotone=True)
        return [Value.of(convert(*(x and _nearest(x) for x in inputs)))]
    if name in MOVES:
        arrays = [None if x is None or place in MOVES[name] else _floats(x) for place, x in enumerate(inputs)]
        if len({inputs[place].dtype for place in MOVES[name]}) > 1:
            raise ValueError("its inputs have different types")
        return [Value(onnx_reference.move(node, schema, tensors, arrays), inputs[MOVES[name][0]].dtype)]
    if name == "Mod":
        # It jumps at each multiple of the divisor, so a rounded argument could change it by all of that.
        tensors = [x and stored(_floats(x)) for x in inputs]
    if name == "CastLike":
        x, like = inputs
        return _cast(x, like.dtype)
    dtype = _output_type(schema, inputs, attributes)
    if name == "Cast":
        onnx_operators.whole_type(schema, tensors)
        return _cast(inputs[0], dtype)

    def in_balls(formula: Callable[..., Any], *parts: Tensor) -> Tensor:
        if dtype.kind in "iu":
            raise ValueError("its result is no short whole number, and runtimes differ on it; use floats")
        array, is_exact = rounded(formula, parts, dtype)
        if not is_exact:
            on_rounding()
        return stored(array)

    def power(x: Tensor, y: Tensor) -> Tensor:
        return exact_power(x, y) or in_balls(
            np.power, *(z.broadcast(np.broadcast_shapes(x.shape, y.shape)) for z in (x, y))
        )

    def irrational(x: Tensor, *rest: Any, **given: Any) -> Any:
        if name.endswith("Softmax") and schema.since_version < 13:
            # These sets take all the axes from that one on together.
            given["axis"] = tuple(range(range(x.array.ndim)[given["axis"]], x.array.ndim))
        if name == "BatchNormalization":
            with suppress(IrrationalRoot):
                return OPERATORS[name](x, *rest, **given)
        floats, axes = ((), rest) if name.startswith("Reduce") else (rest, ())
        return in_balls(lambda *balls: IRRATIONAL[name](*balls, *axes, **given), x, *floats)

    is_irrational = name in IRRATIONAL and not any(x and x.varies for x in tensors)
    function = power if name == "Pow" else irrational if is_irrational else FORMULAS.get(name)
    plain = {key: value.tensor if isinstance(value, Value) else value for key, value in attributes.items()}
    result = onnx_operators.apply(name, schema, tensors, plain, function)
    return [
        Value(x, x.array.dtype if x.is_whole else dtype)
        for x in (result if isinstance(result, list) else [result])
    ]


def _output_type(schema: Any, inputs: Inputs, attributes: dict[str, Any]) -> Any:
    for formal, x in zip(schema.inputs, inputs, strict=False):
        if x and formal.type_str == schema.outputs[0].type_str:
            return x.dtype
    if "to" in attributes:
        return helper.tensor_dtype_to_np_dtype(attributes["to"])
    return value.dtype if isinstance(value := attributes.get("value"), Value) else np.dtype(np.float32)


def _require_types(schema: Any, inputs: Inputs) -> None:
    if not schema.min_input <= len(inputs) <= schema.max_input:
        raise ValueError(f"its operator set does not give it {len(inputs)} inputs")
    for formal, x in zip(schema.inputs, inputs, strict=False):
        if x and f"tensor({_spelling(x.dtype)})" not in formal.types:
            raise ValueError(f"its input {formal.name} may not hold {x.dtype.name}")


def _spelling(dtype: Any) -> str:
    return helper.tensor_dtype_to_string(helper.np_dtype_to_tensor_dtype(dtype)).partition(".")[2].lower()


def _cast(x: Value, dtype: Any) -> list[Value]:
    cast = partial(OPERATORS["Cast"], to=helper.np_dtype_to_tensor_dtype(dtype))
    if dtype.kind in "biu" and (x.tensor.form or x.is_rounded) and not x.tensor.varies:
        return _decided(lambda arrays: [cast(stored(arrays[0])).array], [x], is_monotone=True)
    return [Value(cast(x.tensor), dtype)]


def _decided(run: Callable[[Any], list[Array]], inputs: Inputs, is_monotone: bool) -> list[Value]:
    choices = [[None] if x is None else _beside(x) if is_monotone else [_floats(x)] for x in inputs]
    first, *others = map(run, product(*choices))
    if not all(np.array_equal(a, b) for other in others for a, b in zip(first, other, strict=True)):
        raise ValueError(
            "its result depends on how its input is rounded, on which runtimes differ; store it as a weight"
        )
    return list(map(Value.of, first))


def _beside(x: Value) -> list[Array]:
    """The floats of a constant's type on either side of its entries: one array if the type holds them all."""
    near = _nearest(x)
    if x.is_rounded:
        gaps = np.where(np.isfinite(near) & (near != 0), np.nextafter(near, near + near) - near, 0)
        return [np.asarray(near + side * _DOUBT * gaps).astype(near.dtype) for side in (-1, 0, 1)]
    if x.tensor.form is None:
        return [near]
    errors = x.tensor.exact() + -stored(near).exact()
    if not errors.n_nonzero:
        return [near]
    signs = errors.spread((errors.values > 0).astype(int) - (errors.values < 0)).reshape(near.shape)
    return [
        np.where(signs == side, np.nextafter(near, np.array(side * math.inf, near.dtype)), near)
        for side in (-1, 1)
    ]


def _floats(x: Value) -> Array:
    near, *others = _beside(x)
    if others:
        raise ValueError(
            f"it reads a constant that {x.dtype.name} cannot hold, where runtimes may differ; store it as a weight"
        )
    return near


def _nearest(x: Value) -> Array:
    """A constant in its own type, rounded as a Cast rounds it."""
    if x.tensor.form is None:
        return x.tensor.array.astype(x.dtype, copy=False)
    exact = x.tensor.exact()
    return exact.spread(exact.floats).reshape(x.tensor.shape).astype(x.dtype)
