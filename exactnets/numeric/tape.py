"""A program as one list of float operations, with its nets written out, so that a search can see every unit.

Its values only say where to sample; its enclosures allow for rounding.
 The first nodes are the inputs, and the last is the result.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactnets.core import expr
from exactnets.core.smooth import NAMES, Smooth
from exactnets.core.steps import Step
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Affine, Bumps
from exactnets.nets.net import Net, NetCall
from exactnets.numeric.floats import UNIT, Array, nearest
from exactnets.numeric.kernels import compiled
from exactnets.numeric.program import Program

SIN, COS, EXP, LOG, TANH, ATAN, POW, STEP, RELU, PRODUCT, SUM = range(11)
SWITCHES = RELU, TANH, ATAN, STEP
"""The kinds that change their ways where their argument is 0."""
TINY = 1e-280
"""Covers underflow."""
MOST_SEARCHED = 50_000
CHUNK_FLOATS = 2**17

Placement = tuple[int, Fraction, Fraction]
"""(axis, scale, shift) of a value that is scale * x[axis] + shift. The axis of a constant is -1."""


class Tape(NamedTuple):
    """Node i reads the edges from `starts[i]` to `starts[i + 1]`."""

    kinds: Array
    numbers: Array
    """A sum's offset, or a power's exponent."""
    starts: Array
    sources: Array
    weights: Array


def record(program: Program, n_inputs: int) -> tuple[Tape, list[tuple[Bumps, list[Placement]]]]:
    """The tape, and the bumps that it takes for 0 because their places are known without a search."""
    parts: list[tuple[Array, ...]] = []
    placed: list[tuple[Bumps, list[Placement]]] = []
    count = 0

    def add(kind: int, numbers: Any, lengths: Any, sources: Any, weights: Any = 1.0) -> Array:
        nonlocal count
        size, sources = len(numbers), np.asarray(sources, np.int64)
        parts.append(
            (np.full(size, kind), numbers, np.full(size, lengths), sources, np.full(len(sources), weights))
        )
        count += size
        return np.arange(count - size, count)

    def add_net(net: Net, arguments: list[int], places: list[Any]) -> Array:
        axes = [place[0] for place in places if place and place[0] >= 0]
        is_placed = all(places) and len(set(axes)) == len(axes)
        if net.bumps and not is_placed and net.bumps.centres.size > MOST_SEARCHED:
            raise ValueError(
                f"bumps with more than {MOST_SEARCHED:,} coordinates in all can be sampled only if each argument of "
                "their net is its own variable, shifted or scaled; change variables so that it is"
            )
        values = [np.array(arguments)]
        for block in (net.without_windows if is_placed else net.written_out).rounded().blocks:
            if isinstance(block, Bumps):
                placed.append((block, places))
                values.append(add(SUM, np.zeros(block.heights.shape[1]), 0, []))
            elif isinstance(block, Affine):
                terms = [(w.coordinates[0], values[s][w.coordinates[1]], _floats(w)) for s, w in block.terms]
                rows, sources, weights = map(np.concatenate, zip(*terms, [np.zeros(0, int)] * 3, strict=True))
                order = np.flatnonzero(weights)[np.argsort(rows[weights != 0], kind="stable")]
                lengths = np.bincount(rows[order], minlength=len(block.bias))
                offsets = block.bias.spread(_floats(block.bias))
                values.append(add(SUM, offsets, lengths, sources[order], weights[order]))
            else:
                sources = values[block.sources[0]]
                values.append(add(RELU, np.zeros(len(sources)), 1, sources))
        return values[-1]

    slots: list[Any] = list(add(SUM, np.zeros(n_inputs), 0, []))
    places: list[Placement | None] = [(axis, expr.ONE, expr.ZERO) for axis in range(n_inputs)]
    for kind, data, operands in program.steps:
        reads, known = [slots[slot] for slot in operands], [places[slot] for slot in operands]
        places.append(None)
        if kind is NetCall:
            slots.append(add_net(data, reads, known))
        elif kind is expr.Output:
            slots.append(reads[0][data])
        elif kind in (expr.Sum, expr.Constant):
            offset, weights = data if reads else (data, ())
            places[-1] = _placement(offset, weights, known)
            slots.extend(add(SUM, [_float(offset)], len(reads), reads, [*map(_float, weights)]))
        elif kind is Smooth:
            slots.extend(add(NAMES.index(data[0]), [nearest(data[1] or expr.ZERO)], 1, reads))
        else:
            code = {expr.Relu: RELU, expr.Product: PRODUCT, expr.Reciprocal: POW, Step: STEP}[kind]
            slots.extend(add(code, [-1.0], len(reads), reads))
    add(SUM, [0.0], 1, [slots[program.result]])
    kinds, numbers, lengths, sources, weights = map(np.concatenate, zip(*parts, strict=True))
    return Tape(kinds, numbers, np.r_[0, np.cumsum(lengths)], sources, weights), placed


def _float(number: Fraction) -> float:
    """A number that underflows is taken as large enough for a bound."""
    return math.copysign(max(abs(nearest(number)), TINY), nearest(number)) if number else 0.0


def _floats(array: ExactArray) -> Array:
    floats = array.floats
    return np.where(np.abs(floats) < TINY, np.copysign(TINY * (array.values != 0), floats), floats)


def _placement(offset: Fraction, weights: Sequence[Fraction], terms: Sequence[Any]) -> Placement | None:
    if not all(terms) or len(axes := {axis for axis, _, _ in terms} - {-1}) > 1:
        return None
    scale, shift = (
        sum(w * term[k] for w, term in zip(weights, terms, strict=True)) + expr.ZERO for k in (1, 2)
    )
    return min(axes) if scale else -1, scale, offset + shift


def run(tape: Tape, order: Array, points: Array, wanted: Any) -> Array:
    """The values of the wanted nodes, a column for each point. `order` lists the nodes that they need."""
    size = max(16, CHUNK_FLOATS // (1 + len(order)))
    values, results = np.empty((len(tape.kinds), min(size, len(points)))), []
    for start in range(0, len(points), size):
        chunk = points[start : start + size]
        values[: points.shape[1], : len(chunk)] = chunk.T
        forward(tape, order, values, len(chunk))
        results.append(values[wanted, : len(chunk)].copy())
    return np.concatenate(results, axis=-1)


@compiled()
def apply(kind: int, z: float, exponent: float) -> float:
    if kind <= COS:
        return math.sin(z) if kind == SIN else math.cos(z)
    if kind <= LOG:
        return math.exp(z) if kind == EXP else math.log(z)
    if kind <= ATAN:
        return math.tanh(z) if kind == TANH else math.atan(z)
    if kind == STEP:
        return 1.0 if z >= 0 else 0.0
    return math.pow(z, exponent) if kind == POW else max(z, 0.0)


@compiled()
def slope(kind: int, z: float, exponent: float) -> float:
    if kind == STEP:
        return 0.0
    step = 1e-6 * abs(z) + 1e-300 if kind in (RELU, LOG, POW) else 1e-6
    return (apply(kind, z + step, exponent) - apply(kind, z - step, exponent)) / (2 * step)


@compiled()
def forward(tape: Tape, order: Array, values: Array, count: int) -> None:
    kinds, numbers, starts, sources, weights = tape
    for node in order:
        kind, first = kinds[node], starts[node]
        if kind == SUM:
            for k in range(count):
                values[node, k] = numbers[node]
            for edge in range(first, starts[node + 1]):
                weight, source = weights[edge], sources[edge]
                for k in range(count):
                    values[node, k] += weight * values[source, k]
            continue
        a, b = sources[first], sources[starts[node + 1] - 1]
        if kind == RELU:
            for k in range(count):
                values[node, k] = max(values[a, k], 0.0)
        else:
            for k in range(count):
                z = values[a, k]
                values[node, k] = z * values[b, k] if kind == PRODUCT else apply(kind, z, numbers[node])


@compiled()
def leverage(tape: Tape, slopes: Array, goal: int) -> Array:
    """Roughly how fast each node moves the goal, given each edge's slope. Paths add as if their signs were random."""
    result = np.zeros(len(tape.kinds))
    result[goal] = 1.0
    for node in range(goal, -1, -1):
        if result[node]:
            for edge in range(tape.starts[node], tape.starts[node + 1]):
                source = tape.sources[edge]
                passed = max(result[node] * abs(slopes[edge]), 1e-300) if slopes[edge] else 0.0
                result[source] = min(math.hypot(result[source], passed), 1e300)
    return result


@compiled()
def enclose_points(tape: Tape, points: Array) -> Array:
    """A bound on the size of the result at each point. Unlike a bound on a net's rounding, it knows a dead unit's 0."""
    ends, slopes, sizes = np.empty((len(tape.kinds), 2)), np.empty(len(tape.weights)), np.empty(len(points))
    for k in range(len(points)):
        for axis in range(points.shape[1]):
            ends[axis, 0] = ends[axis, 1] = points[k, axis]
        enclose(tape, points.shape[1], ends, slopes)
        sizes[k] = max(-ends[-1, 0], ends[-1, 1])
    return sizes


@compiled()
def enclose(tape: Tape, n_inputs: int, ends: Array, slopes: Array) -> None:
    """From the inputs' `ends`, fills in the other nodes' by intervals, and the greatest slope of each curved edge."""
    for node in range(n_inputs, len(ends)):
        kind, number = tape.kinds[node], tape.numbers[node]
        first, stop = tape.starts[node], tape.starts[node + 1]
        low = high = size = number
        if kind == SUM:
            for edge in range(first, stop):
                weight, source = tape.weights[edge], tape.sources[edge]
                a, b = weight * ends[source, 0], weight * ends[source, 1]
                low, high, size = low + min(a, b), high + max(a, b), abs(size) + max(abs(a), abs(b))
                if ends[source, 0] or ends[source, 1]:
                    size += TINY
        else:
            a, b, other = ends[tape.sources[first], 0], ends[tape.sources[first], 1], tape.sources[stop - 1]
            if kind == PRODUCT:
                c, d = ends[other, 0], ends[other, 1]
                low, high = min(a * c, a * d, b * c, b * d), max(a * c, a * d, b * c, b * d)
                low = max(low, 0.0) if other == tape.sources[first] else low
                slopes[first], slopes[first + 1] = max(-c, d), max(-a, b)
            elif kind <= COS:
                c = apply(kind, a, number) if b - a < 2 else 0.0
                low, high = max(-1.0, c - (b - a)), min(1.0, c + (b - a))
            else:
                a = max(a, 1e-300) if kind in (LOG, POW) else a
                c, d = apply(kind, a, number), apply(kind, b, number)
                low, high = min(c, d), max(c, d)
                if kind in (EXP, LOG, POW):
                    steepest = abs(slope(kind, a, number)) + abs(slope(kind, b, number))
                    slopes[first] = steepest if steepest < 1e300 else 1e300
            size = 0.0 if kind == RELU else max(-low, high, TINY)
        slack = (stop - first + 8) * UNIT * abs(size) + (TINY if size else 0.0)
        is_known = kind == RELU or slack < np.inf
        ends[node, 0], ends[node, 1] = (low - slack, high + slack) if is_known else (-np.inf, np.inf)
