"""How far an error made in one step can move the outputs of the exact net, at any input.

Rounding is the exact net run with a small error added to each unit. Taking these errors away, the last first, shows
that the outputs err by at most their sum, each times a Lipschitz constant of the steps that follow. Two such
constants are kept, and the smaller is used: one from spectral norms, which suits trained nets, and one for each
unit, which suits constructions. A value with several readers has the sum of what each gives it.

Absolute weights alone would give the tooth 2 relu(t) - 4 relu(t - 1/2) the slope 6, and the identity
relu(t) - relu(-t) the slope 2, compounding with depth. So units whose rows agree up to sign form a
*channel*: they are functions of one number t, and the steepest slope of their sum is computed as such.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from exactnets.nets.arrays import ExactArray
from exactnets.numeric.floats import FLOOR, UNIT, Array, magnitudes
from exactnets.numeric.kernels import compiled
from exactnets.numeric.sliding import Convolved, Pooled
from exactnets.numeric.steps import Fused, Step

MAX_SPECTRAL_SIDE = 2048


@dataclass(frozen=True)
class Sensitivity:
    """A change e in one value moves each output by at most units . |e|, and norm ||e||_2."""

    units: Array
    norm: float

    def of_vector(self, errors: Array) -> float:
        """The effect of errors of these sizes."""
        return float(np.maximum(np.fmin(self.units @ errors, self.norm * _length(errors)), FLOOR**2))

    def of_columns(self, step: Fused, errors: Array) -> Array:
        """The effect, for each input of size 1, of errors of these sizes in the weights."""
        by_unit = step.column_sums(self.units[step.rows] * errors)
        by_norm = self.norm * np.sqrt(step.column_sums(errors * errors))
        return np.maximum(np.fmin(by_unit, by_norm), FLOOR**2)

    def of_kernel(self, step: Convolved, errors: Array) -> Array:
        """`of_columns` for a convolution, with errors in the shape of its kernel."""
        by_norm = self.norm * np.sqrt(step.column_sums(errors * errors, np.ones(step.size)))
        return np.maximum(np.fmin(step.column_sums(errors, self.units), by_norm), FLOOR**2)


class Channels:
    """The units of a step, grouped by their rows up to sign. A channel is named by its first unit, its leader."""

    def __init__(self, step: Fused) -> None:
        labels, starts = (
            step.listed([_labels(term) for term in step.terms]),
            np.cumsum(step.counts) - step.counts,
        )
        signs = np.where(np.append(labels, 0)[starts] < 0, -1, 1)
        rows = np.column_stack([step.columns, labels * signs[step.rows]])
        leaders: dict[bytes, int] = {}
        ends = enumerate(pairwise([*starts.tolist(), len(rows)]))
        self.leader = np.array([leaders.setdefault(rows[a:b].tobytes(), unit) for unit, (a, b) in ends], int)
        self.is_shared = np.bincount(self.leader)[self.leader] > 1
        # A unit is relu(sign * t + bias): its slope far to the left, and the jump in that at its kink.
        self.slopes = np.minimum(signs, 0) if step.floor == 0 else signs
        self.jump = float(step.floor == 0)
        self.kinks = -signs * step.block.bias.spread(_labels(step.block.bias))

    def steepest(self, rows: Array, units: Array, weights: Array, effects: Array) -> Array:
        """At each leader: the sum over rows of effect times the Lipschitz constant in t of that row's terms."""
        order = np.lexsort((self.kinks[units], self.leader[units], rows))
        rows, units, weights, totals = rows[order], units[order], weights[order], np.zeros(len(self.leader))
        slopes, jumps = self.slopes[units] * weights, self.jump * weights
        _add_steepest(rows, self.leader[units], self.kinks[units], slopes, jumps, effects, totals)
        return totals


@compiled()
def _add_steepest(
    rows: Array, leaders: Array, kinks: Array, slopes: Array, jumps: Array, effects: Array, totals: Array
) -> None:
    start = 0
    while start < len(rows):
        stop, slope, size = start, 0.0, 0.0
        while stop < len(rows) and rows[stop] == rows[start] and leaders[stop] == leaders[start]:
            slope += slopes[stop]
            size += abs(slopes[stop]) + abs(jumps[stop])
            stop += 1
        steepest = abs(slope)
        for term in range(start, stop):
            slope += jumps[term]
            if term + 1 == stop or kinks[term + 1] != kinks[term]:
                steepest = max(steepest, abs(slope))
        totals[leaders[start]] += effects[rows[start]] * (steepest + 4 * (stop - start) * UNIT * size + FLOOR)
        start = stop


def sensitivities(n_inputs: int, steps: Sequence[Step]) -> list[Sensitivity]:
    """One for each value."""
    sizes = [n_inputs, *(step.size for step in steps)]
    channels = {value: Channels(step) for value, step in enumerate(steps, 1) if isinstance(step, Fused)}
    # `shifts` has the effect of a change in each channel's t, at its leader.
    units, shifts, norms = list(map(np.zeros, sizes)), list(map(np.zeros, sizes)), [0.0] * len(sizes)
    units[-1][:] = shifts[-1][:] = norms[-1] = 1.0
    found = []
    for value, step in reversed(list(enumerate(steps, 1))):
        norm = float(np.maximum(np.fmin(norms[value], _length(units[value])), FLOOR))
        found.append(own := Sensitivity(np.maximum(units[value], FLOOR), norm))
        if isinstance(step, Fused):
            separately = np.bincount(channels[value].leader, own.units, step.size)
            effects = np.fmin(np.where(channels[value].is_shared, shifts[value] + FLOOR, np.inf), separately)
            weights = magnitudes(step.weights)
            by_channel = step.column_sums(effects[step.rows] * weights)
            pulled = step.by_source(np.fmin(by_channel, own.of_columns(step, weights)))
        elif isinstance(step, Convolved):
            pulled = [own.of_kernel(step, magnitudes(step.weights))]
        elif isinstance(step, Pooled):
            pulled = [step.pulled(own.units)]
        else:
            pulled = step.map.pulled(own.units)
        for index, source in enumerate(step.sources):
            units[source] += pulled[index]
            if source:
                norms[source] += _step_stretch(step, index) * norm
            if source not in channels or not channels[source].is_shared.any():
                continue
            if isinstance(step, Fused):
                (rows, columns), entries = step.terms[index].coordinates, step.terms[index].floats
                read = effects[rows] != 0
                shifts[source] += channels[source].steepest(rows[read], columns[read], entries[read], effects)
            else:
                shifts[source] += np.bincount(channels[source].leader, pulled[index], sizes[source])
    return [Sensitivity(np.maximum(units[0], FLOOR), np.inf), *found[::-1]]


def _labels(array: ExactArray) -> Array:
    """Floats with the signs, the order and the ties of the exact values."""
    if array.values.dtype != object:
        return array.values.astype(float)
    listed, where = array.distinct
    values = np.array(listed, object)
    ranks = np.unique(abs(values), return_inverse=True)[1] + 1.0
    return np.asarray(ranks * np.sign(values).astype(float))[where]


def _length(vector: Array) -> float:
    return float(np.sqrt(vector @ vector)) + FLOOR


def _step_stretch(step: Step, index: int) -> float:
    """A Lipschitz constant in one source, from the 2-norm to the 2-norm."""
    if isinstance(step, Fused):
        return _stretch(step.terms[index], step.is_dense)
    if isinstance(step, Convolved):
        # Reading the windows copies each entry at most `overlap` times, and then each meets its group's kernel.
        norms = [
            spectral_norm(kernel) if 1 < min(kernel.shape) <= MAX_SPECTRAL_SIDE else _length(kernel.ravel())
            for kernel in step.grouped(step.weights)
        ]
        return float(np.sqrt(step.overlap) * max(norms))
    return step.stretch if isinstance(step, Pooled) else step.map.stretch


def _stretch(matrix: ExactArray, is_worth_solving: bool) -> float:
    """At least the spectral norm."""
    if not is_worth_solving or 16 * matrix.n_nonzero <= matrix.size or min(matrix.shape) > MAX_SPECTRAL_SIDE:
        # Schur's bound, which is exact for a skip or a scale.
        sizes = magnitudes(matrix.floats)
        by_row, by_column = (np.bincount(axis, sizes).max(initial=0) for axis in matrix.coordinates)
        return float(np.sqrt(by_row * by_column))
    return spectral_norm(matrix.spread(matrix.floats))


def spectral_norm(matrix: Array) -> float:
    """An upper bound."""
    gram = matrix @ matrix.T if matrix.shape[0] < matrix.shape[1] else matrix.T @ matrix
    if not np.isfinite(gram).all():
        return np.inf
    # LAPACK is backward stable; the margin is far above its error and that of rounded entries.
    return float(np.sqrt(np.linalg.eigvalsh(gram)[-1] + FLOOR**2) * (1 + 1e-6))
