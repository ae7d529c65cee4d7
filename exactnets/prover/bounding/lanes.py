"""A row of LANES floats as one value in Numba, so that sums stay in registers.

LLVM cuts it into whatever vectors the processor has. A loop over an array's row would go through memory at each step.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 32
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _Lanes()
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _widened(context: Any, builder: Any, signature: Any, operands: Any) -> list[Any]:
    """A plain number stands for itself in every lane."""

    def spread(value: Any, kind: Any) -> Any:
        number = context.cast(builder, value, kind, types.float32)
        first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return [
        v if kind == _LANES else spread(v, kind) for v, kind in zip(operands, signature.args, strict=True)
    ]


def _lowered(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, *rest: emit(builder, *_widened(context, builder, *rest))


def _define(function: Any, instruction: str) -> None:
    emit = _lowered(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    type_callable(function)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
    for pair in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
        lower_builtin(function, *pair)(emit)


for _functions, _instruction in (
    ((operator.add, operator.iadd), "fadd"),
    ((operator.sub, operator.isub), "fsub"),
    ((operator.mul, operator.imul), "fmul"),
    ((operator.truediv,), "fdiv"),
):
    for _function in _functions:
        _define(_function, _instruction)


def _call(name: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32"), [a]
        )

    return _lowered(emit)


def _row(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, operands[0]).data
    index = context.cast(builder, operands[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [builder.mul(index, index.type(LANES))]), _VECTOR.as_pointer())


def _load(_: Any, array: Any, row: Any) -> Any:
    """A row of a C-ordered float32 array with LANES columns."""
    return _LANES(array, row), lambda context, builder, *rest: builder.load(
        _row(context, builder, *rest), align=4, typ=_VECTOR
    )


def _store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        builder.store(operands[2], _row(context, builder, signature, operands), align=4)
        return context.get_dummy_value()

    return types.none(array, row, _LANES), emit


def _if_above(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _LANES(a, b, then, otherwise), _lowered(
        lambda builder, a, b, *choices: builder.select(builder.fcmp_ordered(">", a, b), *choices)
    )


load, store, if_above = intrinsic(_load), intrinsic(_store), intrinsic(_if_above)
filled = intrinsic(lambda _, a: (_LANES(a), _lowered(lambda builder, a: a)))
size = intrinsic(lambda _, a: (_LANES(a), _call("fabs")))
root = intrinsic(lambda _, a: (_LANES(a), _call("sqrt")))
