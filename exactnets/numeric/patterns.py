"""Error bounds along the points' own activation patterns, for nets too deep for a Lipschitz constant.

Both passes keep, for each unit, computed - exact = t . xi + e, with |e| <= r. The vector xi is the same for all units
and has length at most 1, so the rows t go through a step as the values do, and their signs cancel. The slack r goes
through the absolute weights, and takes in every rounding: a sum of n products errs by at most (n + 3) UNIT times the
sum of their sizes, or (2 (n + 4) UNIT)^2 times in pairs, and FLOOR covers underflow while no size passes CEILING.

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
from exactnets.numeric.stages import Layout, Stage, Values, dense_stage, sparse_stage
from exactnets.numeric.steps import Fused, Opaque, Step, last_reads

LANES = 64
GROWTH = 16
"""Renewals together may widen a bound by about e^GROWTH. Fewer of them are quicker."""
CACHE_FLOATS = 2**17
GROUP_POINTS = 4096
# About how many multiplications BLAS does in the time of one of long integers.
EXACT_COST = 2000


class Traced:
    """Sparse steps with one number for xi. It is renewed at each waist, where t becomes |t| + r."""

    chunk, uses_blas, is_probed = 2**12, False, False

    def __init__(self, n_inputs: int, steps: Sequence[Fused]) -> None:
        sizes, renewing = [n_inputs, *(step.size for step in steps)], waists(steps)
        layout = Layout(dict(enumerate(steps, 1)), last_reads(steps), dict(enumerate(sizes)))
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


Errors = dict[int, _Error]


class Patterned:
    """Any steps, with an xi as long as the net is wide: the error lies in an ellipsoid plus a box.

    If `together`, all points share one bound, and a unit that is on at only some of them is in doubt. That costs
    little, and suits a net that draws its inputs together. Otherwise each point has its own t, beside which
    it costs little more to hold the values in pairs of floats.
    """

    uses_blas, is_probed = True, False

    def __init__(self, n_inputs: int, steps: Sequence[Step], together: bool) -> None:
        self._steps, self._together, self._spent = steps, together, last_reads(steps)
        self.chunk = GROUP_POINTS if together else max(1, CACHE_FLOATS // max(s.size for s in steps) ** 2)
        free = [np.zeros(size) for size in (n_inputs, *(step.size for step in steps))]
        self._linear: dict[int, tuple[Stage, list[tuple[Array, Array]], float]] = {}
        for value, step in enumerate(steps, 1):
            if isinstance(step, Fused):
                unclipped = Fused(step.block, is_rectified=False)
                if together and step.is_dense:
                    stage = dense_stage(value, unclipped, free[value])
                else:
                    stage = sparse_stage({value: unclipped}, self._spent, free, extended=not together)
                matrices = [(part.copy(), abs(part)) for part in step.by_source(step.dense(step.weights))]
                self._linear[value] = stage, matrices, step.counts.max(initial=0)

    def __call__(self, points: Array) -> tuple[Array, Array]:
        values = {0: points.copy() if self._together else np.stack([points, 0 * points])}
        low, high = self._clipped(values[0], -np.inf)
        errors = {
            0: _Error(
                np.zeros((*low.shape, 0)), np.zeros(low.shape), np.zeros(low.shape), np.maximum(-low, high)
            )
        }
        sizes = errors[0].largest.sum(axis=0)
        for value, step in enumerate(self._steps, 1):
            if isinstance(step, Fused):
                floor, (tangents, slack) = step.floor, self._affine(value, step, values, errors, len(points))
            else:
                assert isinstance(step, Opaque), "a net with windows does not take this pass"
                floor, (tangents, slack) = -np.inf, self._opaque(value, step, values, errors)
            errors[value] = error = _Error(tangents, np.empty_like(slack), slack, np.empty_like(slack))
            is_doubtful, share = _rectify(*self._clipped(values[value], floor), floor, error, sizes)
            for source in self._spent[value - 1]:
                del values[source], errors[source]
            doubt = np.zeros(0)
            if not self._together:
                slack += error.lengths * is_doubtful
            elif tangents.size and is_doubtful.any():
                # The slacks |t . xi| / 2 lie in a ball, which is far smaller than their box.
                doubt = is_doubtful[:, 0] * spectral_norm(tangents[is_doubtful])
            # A renewal widens the ellipsoid by about the slack's share, and lengthens xi if other values live on.
            if len(doubt) or share > (GROWTH / len(self._steps) if errors.keys() <= {0, value} else 1):
                _renew(errors, doubt)
        outputs, (_, lengths, slack, largest) = values[value], errors[value]
        bound = np.where(sizes < CEILING, SAFETY * (lengths + slack + UNIT * largest).max(axis=0), np.inf)
        return outputs if self._together else outputs[0], np.broadcast_to(bound, len(points))

    def _affine(
        self, value: int, step: Fused, values: Values, errors: Errors, n_points: int
    ) -> tuple[Array, Array]:
        """Compute the arguments of the step's units, and return their t and their slack."""
        stage, matrices, count = self._linear[value]
        stage(values, np.zeros(n_points))
        rounding = UNIT * (count + 3)
        of_values = rounding if self._together else (2 * (count + 4) * UNIT) ** 2
        n_groups = 1 if self._together else n_points
        total = np.zeros((step.size, n_groups, 0))
        slack = (of_values * abs(step.bias[:, None]) + FLOOR).repeat(n_groups, axis=1)
        for source, (weights, sizes) in zip(step.sources, matrices, strict=True):
            tangents, lengths, rest, largest = errors[source]
            slack += sizes @ (rest + rounding * lengths + of_values * largest)
            if tangents.size and step.size:
                image = (weights @ tangents.reshape(len(rest), -1)).reshape(step.size, n_groups, -1)
                total = total + image if total.size else image
        return total, slack

    def _opaque(self, value: int, step: Opaque, values: Values, errors: Errors) -> tuple[Array, Array]:
        """Likewise. The block sees only the first float of a pair, and all its error is slack."""
        outputs, own = step.map(*(values[s] if self._together else values[s][0] for s in step.sources))
        values[value] = outputs if self._together else np.stack([outputs, 0 * outputs])
        slack = (own.max(axis=0, keepdims=True) if self._together else own).T.copy() + FLOOR
        for source, slopes in zip(step.sources, step.map.pulled(np.ones(step.size)), strict=True):
            _, lengths, rest, largest = errors[source]
            slack += slopes @ (lengths + rest + UNIT * largest) if source else 0
        return np.zeros((*slack.shape, 0)), slack

    def _clipped(self, values: Array, floor: float) -> tuple[Array, Array]:
        """Clip in place, and return the least and the greatest value that each unit had in each group."""
        if self._together:
            return _clip_rows(values, floor)
        ends = values[0].T.copy()
        values *= values[0] >= floor
        return ends, ends


def is_affordable(steps: Sequence[Step]) -> bool:
    """Whether `Patterned`, which holds matrices dense, is quicker than exact arithmetic."""
    widest, fused = max(step.size for step in steps), [step for step in steps if isinstance(step, Fused)]
    work = widest**3 + sum(
        term.size * (widest if source else 1) for step in fused for source, term in step.block.terms
    )
    return work <= EXACT_COST * sum(len(step.weights) + step.size for step in fused)


@compiled()
def _clip_rows(values: Array, floor: float) -> tuple[Array, Array]:
    low, high = values[0].copy(), values[0].copy()
    for point in range(len(values)):
        for unit in range(values.shape[1]):
            value = values[point, unit]
            low[unit] = value if value < low[unit] else low[unit]
            high[unit] = value if value > high[unit] else high[unit]
            values[point, unit] = floor if value < floor else value
    return low.reshape(len(low), 1), high.reshape(len(low), 1)


@compiled("contract", "reassoc")
def _rectify(low: Array, high: Array, floor: float, error: _Error, sizes: Array) -> tuple[Array, float]:
    """Take an error through the clipping at `floor`, but for the slack that doubt adds.

    Returns the units in doubt, and the slack's mean share of the error. `sizes` grows by every size, so that it
    shows any overflow.
    """
    tangents, lengths, slack, largest = error
    n_units, n_groups = slack.shape
    is_doubtful, totals, share = np.empty(slack.shape, np.bool_), np.zeros((2, n_groups)), 0.0
    for unit in range(n_units):
        for group in range(n_groups):
            square, least, most = 0.0, low[unit, group], high[unit, group]
            for k in range(tangents.shape[2]):
                square += tangents[unit, group, k] ** 2
            length = np.sqrt(square) + FLOOR
            radius = SAFETY * (length + slack[unit, group])
            slope = 1.0 if least > floor + radius else 0.0 if most < floor - radius else 0.5
            for k in range(tangents.shape[2] if slope < 1 else 0):
                tangents[unit, group, k] *= slope
            lengths[unit, group], slack[unit, group] = slope * length, slack[unit, group] if slope else 0.0
            largest[unit, group], is_doubtful[unit, group] = max(most, -max(least, floor)), slope == 0.5
            sizes[group] += abs(least) + abs(most) + radius
            totals[0, group] += slack[unit, group]
            totals[1, group] += lengths[unit, group]
    for group in range(n_groups):
        ratio = np.sqrt(n_units) * totals[0, group] / (totals[1, group] + FLOOR)
        share += ratio if ratio < 2 else 2.0
    return is_doubtful, share / n_groups


def _renew(errors: Errors, doubt: Array) -> None:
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
