"""How each kind of node is computed: on float arrays with error bounds, and exactly at one point.

A new kind of node needs one entry in RULES.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from exactnets.core.balls import midpoint, require_defined, smooth_value
from exactnets.core.claims import Comparison, Connective
from exactnets.core.expr import ZERO, Constant, NonPositiveDivisor, Output, Product, Reciprocal, Relu, Sum
from exactnets.core.precision import working_precision
from exactnets.core.smooth import Smooth
from exactnets.core.steps import Step
from exactnets.nets.net import Net, NetCall
from exactnets.numeric.evaluation import evaluate_with_bounds
from exactnets.numeric.floats import FLOOR, SAFETY, UNIT, Array, nearest
from exactnets.numeric.forward import compile_net

# The least error of an inexact value. It covers underflow, and times FLOOR it is still a normal float.
TINY = 2.0**-600
# NumPy's elementary functions are taken to be this accurate, relative to their value.
LIBRARY_ERROR = 16 * UNIT
# An irrational value is rounded to this many bits on the exact path: far below the least float.
SMOOTH_BITS = 2048
# Likewise exp is 0 below minus this, where its digits would cost more than all else.
LEAST_EXPONENT = 2**14
RELATIONS = {"<=": operator.le, "<": operator.lt, "==": operator.eq}


class Ball(NamedTuple):
    """Values, and bounds on their distances from the true ones; infinity or NaN where there is none."""

    value: Array
    error: Any


class Batch(NamedTuple):
    size: int
    threads: int | None
    tolerance: float
    """Of the values of nets."""


class Rule(NamedTuple):
    """Both functions take the node's `data` and the values of its operands. Data must pickle."""

    data: Callable[[Any], Any]
    on_floats: Callable[[Any, Sequence[Any], Batch], Any]
    exactly: Callable[[Any, Sequence[Any]], Any]


def _constant(value: Fraction, _: Sequence[Ball], batch: Batch) -> Ball:
    close = nearest(value)
    return Ball(np.full(batch.size, close), 0.0 if close == value else UNIT * abs(close) + TINY)


def _sum(data: tuple[Fraction, Sequence[Fraction]], terms: Sequence[Ball], _: Batch) -> Ball:
    offset, weights = data
    rounding = (len(terms) + 3) * UNIT
    value: Any = nearest(offset)
    error = rounding * max(abs(value), FLOOR) if offset else 0.0
    for weight, term in zip(map(nearest, weights), terms, strict=True):
        value = value + weight * term.value
        error = error + max(abs(weight), FLOOR) * (term.error + rounding * np.abs(term.value))
    return Ball(value, error + TINY * (error > 0))


def _relu(_: None, operands: Sequence[Ball], __: Batch) -> Ball:
    value, error = operands[0]
    return Ball(np.maximum(value, 0), np.where(value + error <= 0, 0.0, error))


def _step(_: None, operands: Sequence[Ball], __: Batch) -> Ball:
    value, error = operands[0]
    is_certain = (np.abs(value) > SAFETY * error) | (error == 0)
    return Ball(1.0 * (value >= 0), 1.0 * ~is_certain)


def _product(_: None, factors: Sequence[Ball], __: Batch) -> Ball:
    (a, a_error), (b, b_error) = factors
    value, a_size, b_size = a * b, np.abs(a) + a_error, np.abs(b) + b_error
    underflow = TINY * (np.minimum(a_size, b_size) > 0)
    return Ball(value, a_error * b_size + b_error * a_size + UNIT * np.abs(value) + underflow)


def _reciprocal(_: None, operands: Sequence[Ball], __: Batch) -> Ball:
    value, error = operands[0]
    if (value + error <= 0).any():
        raise _bad_divisor(value[value + error <= 0][0])
    inverse = 1 / value
    return Ball(inverse, np.where(value > error, inverse * (error / (value - error) + UNIT) + TINY, np.inf))


def _exact_reciprocal(_: None, values: Sequence[Fraction]) -> Fraction:
    if values[0] <= 0:
        raise _bad_divisor(nearest(values[0]))
    return 1 / values[0]


def _bad_divisor(value: float) -> NonPositiveDivisor:
    return NonPositiveDivisor(
        f"a divisor must be positive on the domain, but one is {value:.6g} there; narrow the domain"
    )


def _smooth(data: tuple[str, Fraction | None], operands: Sequence[Ball], _: Batch) -> Ball:
    (name, exponent), (z, error) = data, operands[0]
    require_defined(name, exponent, np.fmin.reduce(z + SAFETY * error, initial=np.inf))
    if name in ("sin", "cos", "tanh", "atan"):
        # Their slopes are at most 1.
        value = getattr(np, "arctan" if name == "atan" else name)(z)
        return Ball(value, error + LIBRARY_ERROR * np.abs(value) + TINY)
    # The others are monotone, so the ends of the operand's ball bound them.
    reach = np.where(error > 0, error + 2 * UNIT * np.abs(z), 0.0)
    points = np.stack([z, z - reach, z + reach])
    relative: Any = LIBRARY_ERROR
    if exponent is None:
        values = np.exp(points) if name == "exp" else np.log(np.maximum(points, 0))
    else:
        values = np.maximum(points, 0) ** nearest(exponent)
        # Rounding the exponent scales the logarithm of the value.
        relative += 2 * UNIT * np.abs(np.log(np.maximum(values, np.finfo(float).tiny)))
    errors = np.abs(values - values[0]) + relative * np.abs(values)
    return Ball(values[0], errors.max(axis=0) + TINY)


def _close_smooth(data: tuple[str, Fraction | None], values: Sequence[Fraction]) -> Fraction:
    if data[0] == "exp" and values[0] < -LEAST_EXPONENT:
        return ZERO
    # A sine needs every bit of its argument before the point.
    with working_precision(SMOOTH_BITS + int(values[0]).bit_length()):
        return midpoint(smooth_value(*data, values[0]))


def _net(net: Net, arguments: Sequence[Ball], batch: Batch) -> list[Ball]:
    points = np.stack([argument.value for argument in arguments]).T.copy()
    overflowed = ~np.isfinite(points).all(axis=1) if not np.isfinite(points).all() else slice(0)
    points[overflowed] = 0
    values, error = evaluate_with_bounds(net, points, tolerance=batch.tolerance, threads=batch.threads)
    for slope, argument in zip(compile_net(net).slopes, arguments, strict=True):
        if np.any(argument.error):
            error += slope * argument.error
    error[overflowed] = np.inf
    return [Ball(column, error) for column in values.T]


def _connect(word: str, parts: Sequence[Any], everywhere: Any) -> Any:
    if word == "and":
        return reduce(operator.and_, parts, everywhere)
    if word == "or":
        return reduce(operator.or_, parts, everywhere ^ True)
    return parts[0] ^ True if word == "not" else (parts[0] ^ True) | parts[1]


def _nothing(_: Any) -> None:
    return None


RULES: Mapping[type, Rule] = MappingProxyType(
    {
        Constant: Rule(lambda node: node.value, _constant, lambda value, _: value),
        Sum: Rule(
            lambda node: (node.offset, node.weights),
            _sum,
            lambda data, values: sum(map(operator.mul, data[1], values), data[0]),
        ),
        Relu: Rule(_nothing, _relu, lambda _, values: max(values[0], ZERO)),
        Step: Rule(_nothing, _step, lambda _, values: Fraction(values[0] >= 0)),
        Product: Rule(_nothing, _product, lambda _, values: values[0] * values[1]),
        Reciprocal: Rule(_nothing, _reciprocal, _exact_reciprocal),
        Smooth: Rule(lambda node: (node.name, node.exponent), _smooth, _close_smooth),
        NetCall: Rule(lambda node: node.net, _net, lambda net, values: net.exact_outputs(values)),
        Output: Rule(
            lambda node: node.index,
            lambda index, calls, _: calls[0][index],
            lambda index, calls: calls[0][index],
        ),
        Comparison: Rule(
            lambda node: node.relation,
            lambda relation, sides, _: RELATIONS[relation](sides[0].value, sides[1].value),
            lambda relation, sides: RELATIONS[relation](*sides),
        ),
        Connective: Rule(
            lambda node: node.word,
            lambda word, parts, batch: _connect(word, parts, np.ones(batch.size, bool)),
            lambda word, parts: _connect(word, parts, True),
        ),
    }
)
