"""Error bounds along the points' own activation patterns, for nets too deep for a Lipschitz constant.

Both passes keep, for each unit, computed - exact = t . xi + e, with |e| <= r. The vector xi is the same for all units
and has length at most 1, so the rows t go through a step as the values do, and their signs cancel. The slack r goes
through the absolute weights, and takes in every rounding: a sum of n products errs by at most (n + 3) UNIT times the
sum of their sizes, for the values and for t alike, and FLOOR covers underflow while no size passes CEILING.

A unit whose argument is further from 0 than ||t|| + r is on, or off, in the exact net too, so its error passes
unchanged or vanishes. Otherwise it is in doubt: the error is scaled by some s in [0, 1], which leaves t / 2 and adds
at most |t . xi| / 2 to the slack.

The slack would grow exponentially, so from time to time it is taken into t, with a new xi.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from exactnets.numeric.floats import CEILING, FLOOR, SAFETY, UNIT, Array
from exactnets.numeric.kernels import compiled
from exactnets.numeric.sensitivity import spectral_norm
from exactnets.numeric.stages import Layout
from exactnets.numeric.steps import Fused, Step, last_reads

LANES = 64
CACHE_FLOATS = 2**17
GROUP_POINTS = 4096
# About how many multiplications BLAS does in the time of one of long integers.
EXACT_COST = 2000


class Traced:
    """Sparse steps with one number for xi. It is renewed at each waist, where t becomes |t| + r."""

    chunk, uses_blas, is_probed = 2**12, False, False

    def __init__(self, n_inputs: int, steps: Sequence[Fused]) -> None:
        sizes, renewing = [n_inputs, *(step.size for step in steps)], waists(steps)
        layout = Layout(dict(enumerate(steps, 1)), last_reads(steps), sizes)
        self._run, self._n_read = layout.run, n_inputs * len(layout.reads)
        self._renews = np.repeat([value in renewing for value in range(1, len(sizes))], sizes[1:])
        self._rounding = UNIT * (max(step.counts.max(initial=0) for step in steps) + 3.0)

    def __call__(self, points: Array) -> tuple[Array, Array]:
        outputs, bound = np.empty((len(points), len(self._run.results))), np.empty(len(points))
        inputs = np.ascontiguousarray(points[:, : self._n_read])
        _trace(self._run, self._renews, self._rounding, inputs, outputs, bound)
        return outputs, SAFETY * bound


def waists(steps: Sequence[Step]) -> set[int]:
    """Values of one entry, each the only thing that later steps read of all that depends on the one before."""
    found, dependent = set(), set[int]()
    for value, (step, spent) in enumerate(zip(steps, last_reads(steps), strict=True), 1):
        is_dependent = not dependent.isdisjoint(step.sources)
        dependent.difference_update(spent)
        if step.size == 1 and not dependent:
            found.add(value)
        if is_dependent or value in found:
            dependent.add(value)
    return found


@compiled("contract")
def _trace(run: Any, renews: Array, rounding: float, inputs: Array, outputs: Array, bound: Array) -> None:
    """A slot holds the values, then t, then r. The rounding that its readers will make is already in r."""
    t, r = LANES, 2 * LANES
    slots, sums, sizes = np.zeros((run.n_slots, 3 * LANES)), np.zeros(3 * LANES), np.empty(LANES)
    for first in range(0, len(inputs), LANES):
        count = min(LANES, len(inputs) - first)
        sizes[:] = 0.0
        for unit in range(inputs.shape[1]):
            for p in range(count):
                value = inputs[first + p, unit]
                slots[unit, p], slots[unit, t + p], slots[unit, r + p] = value, 0.0, rounding * abs(value)
                sizes[p] += abs(value)
        for row in range(len(run.targets)):
            start, last = run.row_starts[row], run.row_starts[row + 1] - 2
            for entry in range(start, last, 2):
                i, j = run.columns[entry], run.columns[entry + 1]
                a, b = run.weights[entry], run.weights[entry + 1]
                for p in range(r):
                    sums[p] = sums[p] + a * slots[i, p] + b * slots[j, p]
                for p in range(r, r + LANES):
                    sums[p] = sums[p] + abs(a) * slots[i, p] + abs(b) * slots[j, p]
            i, j, a, b = run.columns[last], run.columns[last + 1], run.weights[last], run.weights[last + 1]
            unit, bias, floor = run.targets[row], run.bias[row], run.floors[row]
            least = rounding * abs(bias) + FLOOR
            for p in range(LANES):
                value = sums[p] + bias + a * slots[i, p] + b * slots[j, p]
                tangent = sums[t + p] + a * slots[i, t + p] + b * slots[j, t + p]
                slack = sums[r + p] + least + abs(a) * slots[i, r + p] + abs(b) * slots[j, r + p]
                radius = SAFETY * (abs(tangent) + slack)
                sizes[p] += abs(value) + radius
                is_on, is_off = value - floor > radius, floor - value > radius
                value = floor if value < floor else value
                slack = 0.0 if is_off else slack if is_on else slack + 0.5 * abs(tangent)
                tangent = 0.0 if is_off else tangent if is_on else 0.5 * tangent
                slots[unit, p], slots[unit, t + p] = value, tangent
                slots[unit, r + p] = slack + rounding * (abs(value) + abs(tangent))
            if start < last:
                sums[:] = 0.0
            if renews[row]:
                for p in range(LANES):
                    slots[unit, t + p] = abs(slots[unit, t + p]) + slots[unit, r + p]
                    slots[unit, r + p] = rounding * (abs(slots[unit, p]) + slots[unit, t + p])
        for p in range(count):
            bound[first + p] = 0.0 if sizes[p] < CEILING else np.inf
            for unit, slot in enumerate(run.results):
                outputs[first + p, unit] = slots[slot, p]
                bound[first + p] = max(bound[first + p], abs(slots[slot, t + p]) + slots[slot, r + p])


class _Error(NamedTuple):
    """Of one value in each of G groups of points. The arrays are (size, G), but for t."""

    tangents: Array
    """(size, G, length of xi)."""
    lengths: Array
    slack: Array
    largest: Array
    """The largest absolute value in the group."""


class Patterned:
    """Any steps, with an xi as long as the net is wide: the error lies in an ellipsoid plus a box.

    If `together`, all points share one bound, and a unit that is on at only some of them is in doubt. That costs
    little, and suits a net that draws its inputs together. Otherwise a point costs as much as one for each unit.
    """

    uses_blas, is_probed = True, False

    def __init__(self, steps: Sequence[Step], together: bool) -> None:
        self._steps, self._together, self._spent = steps, together, last_reads(steps)
        widest = max(step.size for step in steps)
        self.chunk = GROUP_POINTS if together else max(1, CACHE_FLOATS // widest**2)
        self._matrices = [
            [(part.copy(), abs(part)) for part in step.by_source(step.dense(step.weights))]
            if isinstance(step, Fused)
            else []
            for step in steps
        ]

    def __call__(self, points: Array) -> tuple[Array, Array]:
        n_groups = 1 if self._together else len(points)
        values, sizes = {0: points.T.copy()}, np.zeros(n_groups)
        largest = _most(abs(values[0]), n_groups)
        errors = {0: _Error(np.zeros((*largest.shape, 0)), 0 * largest, 0 * largest, largest)}
        sizes += largest.sum(axis=0)
        for value, (step, matrices) in enumerate(zip(self._steps, self._matrices, strict=True), 1):
            if isinstance(step, Fused) and step.sources:
                rounding, floor, bias = UNIT * (step.lefts[-1] + 3), step.floor, step.bias
                result, tangents, slack = _linear(step.sources, matrices, rounding, values, errors)
            elif isinstance(step, Fused):
                rounding, floor, bias = UNIT, step.floor, step.bias
                result, slack = np.zeros((step.size, len(points))), np.zeros((step.size, n_groups))
                tangents = np.zeros((*slack.shape, 0))
            else:
                rounding, floor, bias = 0.0, -np.inf, np.zeros(step.size)
                result, own = (
                    array.T.copy() for array in step.map(*(values[s].T.copy() for s in step.sources))
                )
                tangents, slack = np.zeros((step.size, n_groups, 0)), _most(own, n_groups)
                for source, slopes in zip(step.sources, step.map.pulled(np.ones(step.size)), strict=True):
                    slack += slopes @ (errors[source].lengths + errors[source].slack) if source else 0
            values[value] = result
            errors[value] = error = _Error(tangents, np.empty_like(slack), slack, np.empty_like(slack))
            is_doubtful = np.empty(slack.shape, bool)
            share = _rectify(result, bias, floor, rounding, error, is_doubtful, sizes)
            for source in self._spent[value - 1]:
                del values[source], errors[source]
            doubt = np.zeros(0)
            if n_groups > 1:
                slack += error.lengths * is_doubtful
            elif tangents.size and is_doubtful.any():
                # The slacks |t . xi| / 2 lie in a ball, which is far smaller than their box.
                doubt = is_doubtful[:, 0] * spectral_norm(tangents[is_doubtful])
            # Each renewal widens the ellipsoid by about the slack's share. But it lengthens xi if other values live on.
            if len(doubt) or share > (1 / len(self._steps) if errors.keys() <= {0, value} else 1):
                _renew(errors, doubt)
        last = errors[len(self._steps)]
        bound = np.where(sizes < CEILING, SAFETY * (last.lengths + last.slack).max(axis=0), np.inf)
        return values[len(self._steps)].T, np.broadcast_to(bound, len(points))


def is_affordable(steps: Sequence[Step]) -> bool:
    """Whether `Patterned`, which holds matrices dense, is quicker than exact arithmetic."""
    widest, fused = max(step.size for step in steps), [step for step in steps if isinstance(step, Fused)]
    work = widest**3 + sum(
        term.size * (widest if source else 1) for step in fused for source, term in step.block.terms
    )
    return work <= EXACT_COST * sum(len(step.weights) + step.size for step in fused)


def _most(array: Array, n_groups: int) -> Array:
    return np.asarray(array.max(axis=1, keepdims=True) if n_groups == 1 else array)


def _linear(
    sources: Sequence[int],
    matrices: list[tuple[Array, Array]],
    rounding: float,
    values: dict[int, Array],
    errors: dict[int, _Error],
) -> list[Array]:
    """The values, t and the slack, through the weights of a step."""
    totals: list[Array] = []
    for source, (weights, sizes) in zip(sources, matrices, strict=True):
        tangents, lengths, slack, largest = errors[source]
        _, n_groups, n_terms = tangents.shape
        terms = [
            weights @ values[source],
            (weights @ tangents.reshape(len(slack), n_groups * n_terms)).reshape(
                len(weights), n_groups, n_terms
            ),
            sizes @ (slack + rounding * (largest + lengths)),
        ]
        # An empty t stands for 0.
        totals = [
            a + b if a.size and b.size else a if a.size else b for a, b in zip(totals, terms, strict=False)
        ] or terms
    return totals


@compiled("contract", "reassoc")
def _rectify(
    values: Array, bias: Array, floor: float, rounding: float, error: _Error, is_doubtful: Array, sizes: Array
) -> float:
    """Add the bias and clip, in place, and complete the error but for the slack that doubt adds.

    Returns the slack's mean share of the error, as an ellipsoid. `sizes` grows by every size, to show any overflow.
    """
    tangents, lengths, slack, largest = error
    n_units, n_groups = slack.shape
    count, totals = values.shape[1] // n_groups, np.zeros((2, n_groups))
    for unit in range(n_units):
        row, shift = values[unit], bias[unit]
        for group in range(n_groups):
            square = 0.0
            for k in range(tangents.shape[2]):
                square += tangents[unit, group, k] ** 2
            length, rest = np.sqrt(square) + FLOOR, slack[unit, group] + rounding * abs(shift) + FLOOR
            radius, n_on, n_off, top, size = SAFETY * (length + rest), 0, 0, 0, 0.0
            members = row[group * count : (group + 1) * count]
            for p in range(count):
                value = members[p] + shift
                n_on += value > floor + radius
                n_off += value < floor - radius
                size += abs(value)
                members[p] = floor if value < floor else value
            # Without the sign, floats order as their bit patterns do, and an integer maximum vectorises.
            for p in range(count):
                top = max(top, np.float64(members[p]).view(np.int64) & 0x7FFF_FFFF_FFFF_FFFF)
            slope = 1.0 if n_on == count else 0.0 if n_off == count else 0.5
            for k in range(tangents.shape[2] if slope < 1 else 0):
                tangents[unit, group, k] *= slope
            lengths[unit, group], slack[unit, group] = slope * length, rest if slope else 0.0
            largest[unit, group], is_doubtful[unit, group] = np.int64(top).view(np.float64), slope == 0.5
            sizes[group] += size + radius
            totals[0, group] += slack[unit, group]
            totals[1, group] += lengths[unit, group]
    shares = np.sqrt(n_units) * totals[0] / (totals[1] + FLOOR)
    return float(np.where(shares < 2, shares, 2.0).mean())


def _renew(errors: dict[int, _Error], doubt: Array) -> None:
    """Enclose the errors of all live values in one ellipsoid. `doubt` has the semi-axes of one more, in the last."""
    live = {value: error for value, error in errors.items() if value}
    slack = np.concatenate([error.slack for error in live.values()])
    lengths = np.concatenate([error.lengths for error in live.values()])
    spans = [slice(*ends) for ends in pairwise(accumulate((len(e.slack) for e in live.values()), initial=0))]
    stacked = np.zeros((*slack.T.shape, max(error.tangents.shape[2] for error in live.values())))
    for span, error in zip(spans, live.values(), strict=True):
        stacked[:, span, : error.tangents.shape[2]] = error.tangents.transpose(1, 0, 2)
    matrices = stacked @ stacked.transpose(0, 2, 1)
    _widen(matrices, stacked.shape[2], lengths, slack, doubt)
    tangents = np.ascontiguousarray(np.linalg.cholesky(matrices).transpose(1, 0, 2))
    for span, (value, error) in zip(spans, live.items(), strict=True):
        errors[value] = _Error(tangents[span], lengths[span], slack[span], error.largest)


@compiled()
def _widen(matrices: Array, n_terms: int, lengths: Array, slack: Array, doubt: Array) -> None:
    """Turn each group's T T', the matrix of the ellipsoid T xi, into that of the whole error.

    A box of n slacks lies in the ellipsoid n diag(r^2). By Cauchy and Schwarz, a sum of ellipsoids Q_i lies in
    sum(s) sum(Q_i / s_i) for any positive s_i, and the roots of their traces do best.

    Forming a matrix and factoring it change entry (i, j) by about (size + n_terms) UNIT sqrt(Q_ii Q_jj) at most
    (Higham, Theorem 10.3). The margin on the diagonal outweighs that, so the factoring also succeeds.
    """
    size = len(slack)
    margin, squares = 1 + 8 * UNIT * size * (size + n_terms + 16), np.zeros((3, size))
    for group, matrix in enumerate(matrices):
        count, roots = np.count_nonzero(slack[:, group]), np.zeros(3)
        for unit in range(size):
            squares[0, unit], squares[1, unit] = lengths[unit, group] ** 2, count * slack[unit, group] ** 2
            squares[2, unit] = doubt[unit - size] ** 2 if size - unit <= len(doubt) else 0.0
        for part in range(3):
            roots[part] = np.sqrt(squares[part].sum()) + FLOOR
        total = roots.sum()
        # Past CEILING the group is lost: its slack becomes infinite, and its matrix any that can be factored.
        is_lost, a, b, c = not total < CEILING, total / roots[0], total / roots[1], total / roots[2]
        for unit in range(size):
            for other in range(size):
                matrix[unit, other] = 0.0 if is_lost else a * matrix[unit, other]
            square = (
                margin * (a * squares[0, unit] + b * squares[1, unit] + c * squares[2, unit]) + total * FLOOR
            )
            matrix[unit, unit] = 1.0 if is_lost else square
            lengths[unit, group], slack[unit, group] = np.sqrt(matrix[unit, unit]), np.inf if is_lost else 0.0
