"""The triangle relaxation of one case on one region, as a linear program whose duals make a combination."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from exactnets.checker.doubles import Array, FloatNet, Regions
from exactnets.prover.bounding.passes import backward

_LOOSENED = 1 + 1e-5


class Tableau(NamedTuple):
    """The arguments of `pivots.solve`."""

    table: Array
    values: Array
    basic: Array
    free: Array
    at: Array
    caps: Array

    def fixing(self, variable: int) -> Tableau:
        copy = Tableau(*[array.copy() for array in self])
        copy.caps[variable] = 0
        return copy

    def solution(self) -> Array:
        values = np.empty(len(self.caps))
        values[self.basic], values[self.free] = self.values[:-1], self.at
        return values

    def duals(self, status: int) -> Array:
        """A weight for each variable. Their sum is constant by the equations, yet out of the box's reach."""
        duals = np.zeros(len(self.caps))
        if status < 0:
            duals[self.free] = self.table[-1]
        else:
            sign = 1 if self.values[status] < 0 else -1
            duals[self.free], duals[self.basic[status]] = sign * self.table[status], -sign
        return duals


class Vertex(NamedTuple):
    """Where a linear program on one linear piece of the net is optimal, as a system to solve in exact numbers."""

    point: Array
    on: Array
    """For each value, whether the piece passes it on."""
    kinks: list[int]
    """The ReLUs whose arguments are held at 0."""
    rows: list[int]
    """The rows that are tight."""
    free: list[int]
    """The inputs that these determine. Each other is at an end."""
    is_high: Array
    """For each input, whether that is its upper end."""


class Relaxation:
    """Maximise the least row of a case. A tracked ReLU has the argument p - q and the output p.

    The variables are the p, the q, the inputs, each row's surplus, and each chord's p/high - q/low <= 1.
    A split fixes a p or a q at 0. All are scaled to about unit size.
    """

    def __init__(self, net: FloatNet, region: Regions, case: int) -> None:
        low, high, inputs = region.low[0], region.high[0], net.inputs
        # An end at exactly 0 comes from a split, which is a constraint and not a mere bound.
        self.relus = np.flatnonzero((low <= 0) & (high >= 0) & net.is_relu)
        count = len(self.relus)
        self.corner, self.width = low[:inputs].copy(), high[:inputs] - low[:inputs]
        self.span = np.maximum((high - low)[self.relus], 1e-100)
        above, below = high[self.relus] / self.span, -low[self.relus] / self.span
        self.chords = np.flatnonzero(np.minimum(above, below) > 1e-6)
        self.below = below[self.chords]

        self.case = case
        self.rows, self.on = np.array(net.cases[case]), (low > 0) | ~net.is_relu
        arguments, facts = self._forms(net)
        self.unit = max(float(abs(facts[:, 1:]).max(initial=0)), 1e-100)
        p = np.eye(count, arguments.shape[1], 1)
        q = p - arguments / self.span[:, None]
        chords = p[self.chords] / above[self.chords, None] + q[self.chords] / self.below[:, None]
        # The least row is the first less its surplus, which is the last free variable.
        forms = np.r_[q, (facts[1:] - facts[0]) / self.unit, chords, facts[:1] / self.unit]
        surplus = np.r_[np.zeros(count), np.ones(len(facts) - 1), np.zeros(len(chords)), -1]
        table = np.ascontiguousarray(np.c_[forms[:, 1:], surplus])
        caps = np.r_[above, below, np.ones(inputs), np.full(len(facts), np.inf), np.ones(len(chords))]
        self.inputs = slice(2 * count, 2 * count + inputs)
        self.surpluses = slice(self.inputs.stop, self.inputs.stop + len(facts))
        free = np.r_[:count, 2 * count : self.inputs.stop + 1].astype(np.int64)
        basic = np.r_[count : 2 * count, self.inputs.stop + 1 : len(caps)].astype(np.int64)
        at = np.where(table[-1] > 0, caps[free], 0)
        self.start = Tableau(table, forms[:, 0] + table @ at, basic, free, at, caps)

    def _forms(self, net: FloatNet) -> tuple[Array, Array]:
        """The tracked arguments and the case's rows, over 1, the p and the inputs."""
        count = len(self.relus)
        forms = np.zeros((count + len(self.rows), 1 + count + net.inputs))
        weights = np.zeros((len(forms), net.rows))
        weights[count + np.arange(len(self.rows)), self.rows] = 1
        forms[:, 0] = weights @ net.maps[-1].bias

        def through(k: int, a: Array) -> Array:
            span = net.spans[k]
            (tracked,) = np.nonzero((self.relus >= span.start) & (self.relus < span.stop))
            local = self.relus[tracked] - span.start
            forms[:, 1 + tracked] = a[:, local] * self.span[tracked]
            c = a * self.on[span]
            c[tracked, local] = 1
            forms[:, 0] += c @ net.maps[k].bias
            return c

        slopes = backward(net, weights, through)[0]
        forms[:, 0] += slopes @ self.corner
        forms[:, 1 + count :] = slopes * self.width
        return forms[:count], forms[count:]

    def point(self, solution: Array) -> Array:
        return self.corner + self.width * np.clip(solution[self.inputs], 0, 1)

    def loosened(self, tableau: Tableau) -> Tableau | None:
        """With wider ranges, whose ends no true point meets, since an exact leaf cannot lean on them. Only once."""
        ranges = np.r_[: 2 * len(self.relus), self.surpluses.stop : len(tableau.caps)]
        if (tableau.caps > self.start.caps).any() or not tableau.caps[ranges].any():
            return None
        caps = tableau.caps.copy()
        caps[ranges] *= _LOOSENED
        at = np.where(tableau.at > 0, caps[tableau.free], 0)
        values = tableau.values + tableau.table @ (at - tableau.at)
        return Tableau(tableau.table.copy(), values, tableau.basic.copy(), tableau.free.copy(), at, caps)

    def vertex(self, tableau: Tableau) -> Vertex | None:
        """That of an optimal tableau, unless its bound leans on the ReLUs' ranges and not just on their signs."""
        count, solution = len(self.relus), tableau.solution()
        leans = (abs(tableau.duals(-1)) > 1e-9) & (solution > 0)
        if leans[self.surpluses.stop :].any() or leans[: 2 * count].any():
            return None
        is_basic, on = np.zeros(len(solution), bool), self.on.copy()
        is_basic[tableau.basic] = True
        # A chord's variable at 0 is another way to say p = q = 0.
        flat = self.chords[(~is_basic & (solution == 0))[self.surpluses.stop :]]
        is_basic[flat] = is_basic[count + flat] = False
        above, below = is_basic[:count], is_basic[count : 2 * count]
        on[self.relus] = above & (~below | (solution[:count] > solution[count : 2 * count]))
        return Vertex(
            self.point(solution),
            on,
            self.relus[~above & ~below].tolist(),
            self.rows[~is_basic[self.surpluses]].tolist(),
            np.flatnonzero(is_basic[self.inputs]).tolist(),
            solution[self.inputs] > 0.5,
        )

    def combination(self, duals: Array) -> tuple[Array, Array]:
        """The multipliers of the case's rows, and the coefficients of the tracked arguments."""
        count = len(self.relus)
        coefficients = duals[count : 2 * count].copy()
        coefficients[self.chords] += duals[self.surpluses.stop :] / self.below
        return np.maximum(-duals[self.surpluses], 0), coefficients * self.unit / self.span
