"""ONNX's irrational functions of constants, each entry rounded to the float nearest to its true value.

The standard gives such a tensor a float type and leaves the last bit to the runtime. Here balls are narrowed until they
decide it, so the result depends on no machine and no library's version, and a certificate matches it again.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb

from exactnets.core.algebraic import to_fmpq
from exactnets.core.precision import working_precision
from exactnets.formats.onnx_formulas import MAX_ONE_BY_ONE, reduced_axes
from exactnets.nets.arrays import Array, nearest_float
from exactnets.nets.tracing import Tensor, limit_size

_BITS = (96, 256, 2400)


def rounded(formula: Callable[..., Any], inputs: Sequence[Tensor], dtype: Any) -> tuple[Array, bool]:
    """A formula in arrays of balls as floats of this type, and whether those are its exact values."""
    for x in inputs:
        limit_size(x.shape, MAX_ONE_BY_ONE)
    for bits in _BITS:
        with working_precision(bits):
            result = np.asarray(formula(*map(_balls, inputs)), object)
            balls = result.ravel().tolist()
            near, is_decided = _nearest(balls, dtype)
            if is_decided:
                break
    if not np.isfinite(near).all():
        raise ValueError(f"it gives an entry that is no finite {np.dtype(dtype).name}")
    if not is_decided:
        raise ValueError(f"it gives an entry too near the middle of two {np.dtype(dtype).name}s to round")
    is_exact = all(ball == value for ball, value in zip(balls, near.tolist(), strict=True))
    return near.astype(dtype).reshape(result.shape), is_exact


def _balls(x: Tensor) -> Array:
    if x.form is None:
        balls = list(map(arb, x.array.ravel().tolist()))
    else:
        exact = Tensor(x.array, x.form).exact()
        listed = exact.spread(exact.values if exact.is_floats else exact.fractions).tolist()
        balls = [arb(q if exact.is_floats else to_fmpq(q)) for q in listed]
    if x.is_root:
        balls = [ball.sgn() * abs(ball).sqrt() for ball in balls]
    return np.fromiter(balls, object, len(balls)).reshape(x.shape)


def _nearest(balls: list[arb], dtype: Any) -> tuple[Array, bool]:
    """Doubles that the type holds, and whether both ends of every ball round to them."""
    # The doubles at the middles settle nearly every entry of a narrower type.
    middles = np.array(list(map(float, balls)))
    with np.errstate(all="ignore"):
        reach = 4 * (np.array([float(ball.rad()) for ball in balls]) + np.spacing(abs(middles)))
        low, high = (_narrowed(middles + side * reach, dtype) for side in (-1, 1))
    for place in np.flatnonzero(low != high).tolist():
        if balls[place].is_finite():
            low[place], high[place] = (
                _rounded_end(end, dtype) for end in (balls[place].lower(), balls[place].upper())
            )
    return low, bool((low == high).all())


def _narrowed(values: Array, dtype: Any) -> Array:
    """To the nearest of the type, with ties to even. NumPy's casts to some types round twice."""
    digits, least = _layout(dtype)
    last = np.maximum(np.frexp(values)[1] - digits, least)
    return np.asarray(np.ldexp(np.rint(np.ldexp(values, -last)), last).astype(dtype).astype(float))


def _rounded_end(end: arb, dtype: Any) -> float:
    digits, least = _layout(dtype)
    whole, power = map(int, end.man_exp())
    size = whole.bit_length() + power
    if not least <= size <= 1024:
        return 0.0 if size < least else math.inf
    last = Fraction(2) ** max(size - digits, least)
    near = nearest_float(*(round(whole * Fraction(2) ** power / last) * last).as_integer_ratio())
    with np.errstate(over="ignore"):
        return float(np.array(near).astype(dtype))


def _layout(dtype: Any) -> tuple[int, int]:
    """The bits of a float's significand, and the exponent of the least positive one."""
    return {"float64": (53, -1074), "float32": (24, -149), "float16": (11, -24), "bfloat16": (8, -133)}[
        np.dtype(dtype).name
    ]


def _each(method: str) -> Callable[[Array], Any]:
    each = np.frompyfunc(lambda ball: getattr(arb(ball), method)(), 1, 1)
    # A ufunc would take an unknown attribute for one of its own options.
    return lambda x: each(x)


_exp, _log = _each("exp"), _each("log")


def _log_sum(x: Array, axes: Any = None, *, keepdims: int, noop_with_empty_axes: int = 0) -> Any:
    return _log(np.sum(x, reduced_axes(x, axes, noop_with_empty_axes), keepdims=bool(keepdims)))


def _normalized(x: Array, scale: Array, bias: Array, mean: Array, variance: Array, epsilon: float) -> Any:
    scale, bias = (part.reshape(-1, *[1] * (x.ndim - 2)) for part in (scale, bias))
    return (x - mean) * scale / _each("sqrt")(variance + epsilon) + bias


def _instance_norm(x: Array, scale: Array, bias: Array, *, epsilon: float) -> Any:
    axes, count = tuple(range(2, x.ndim)), math.prod(x.shape[2:])
    mean = np.sum(x, axes, keepdims=True) / count
    return _normalized(
        x, scale, bias, mean, np.sum((x - mean) * (x - mean), axes, keepdims=True) / count, epsilon
    )


def _batch_norm(x: Array, scale: Array, bias: Array, *moments: Array, epsilon: float, **_: Any) -> Any:
    mean, variance = (part.reshape(-1, *[1] * (x.ndim - 2)) for part in moments)
    return _normalized(x, scale, bias, mean, variance, epsilon)


IRRATIONAL: dict[str, Callable[..., Any]] = {
    **{name: _each(name.lower()) for name in ("Erf", "Exp", "Expm1", "Log", "Log1p")},
    **{name: _each(name.lower()) for name in ("Cos", "Sin", "Tan", "Acos", "Asin", "Atan")},
    **{name: _each(name.lower()) for name in ("Cosh", "Sinh", "Tanh", "Acosh", "Asinh", "Atanh")},
    "BatchNormalization": _batch_norm,
    "InstanceNormalization": _instance_norm,
    "LogSoftmax": lambda x, *, axis: x - _log(np.sum(_exp(x), axis, keepdims=True)),
    "ReduceLogSum": _log_sum,
    "ReduceLogSumExp": lambda x, *rest, **attributes: _log_sum(_exp(x), *rest, **attributes),
    "Sigmoid": lambda x: 1 / (1 + _exp(-x)),
    "Softmax": lambda x, *, axis: _exp(x) / np.sum(_exp(x), axis, keepdims=True),
    "Softplus": lambda x: _each("log1p")(_exp(x)),
}
"""Each takes its float inputs as balls, and then its axes as they are."""
