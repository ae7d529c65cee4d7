"""What the rest of a claim reads of a chain: its last state, and a sum over its steps with geometric weights."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from flint import fmpq_mat

from exactnets.checker.logic import Atoms, Monomial, Poly, combine
from exactnets.core.algebraic import to_fmpq
from exactnets.prover.rolling.chains import Chain
from exactnets.prover.rolling.spans import Span, column, scaled, substituted
from exactnets.runtime.budget import Tick


class Reading(NamedTuple):
    """Without a rate, `row` applied to the state after `count` steps. With one, the sum over k = 1, ..., count
    of rate^k times `row` applied to step k's results, its units and the state before it."""

    count: int  # type: ignore[assignment]
    rate: Any
    row: Poly


class Trajectory:
    def __init__(self, chain: Chain, rates: list[Fraction], atoms: Atoms, tick: Tick) -> None:
        self.chain, self.rates, self.tick = chain, rates, tick
        self.states, self.units = [chain.start], []
        for _ in chain.groups:
            state, units = chain.step.run(self.states[-1], atoms.relu)
            tick(4 * sum(map(len, state)))
            self.states.append(state)
            self.units.append(units)
        # Other terms may share the first step's ReLUs.
        self.places: dict[Monomial, int] = {
            (atom,): k for k, group in enumerate(chain.groups) if k for atom in group
        }
        self._sums: dict[tuple[int, Any], list[Poly]] = {}

    def read(self, poly: Poly) -> list[tuple[Any, Reading]]:
        """Readings, with weights, that account for the chain's atoms in a linear form. None do if the list is empty."""
        own, entries = self._inside(poly), len(self.chain.start)
        count = 1 + max(map(self.places.__getitem__, own), default=0)
        rest, row = Span(map(self._inside, self.states[count])).reduce(own)
        if not rest:
            sizes = [to_fmpq(rate**count) for rate in self.rates]
            return [
                (w / sizes[i], Reading(count, None, scaled(sizes[i], column(i)))) for (i,), w in row.items()
            ]
        if not (rate := self._rate(own, count)):
            return []
        rest, row = Span(map(self._inside, self._summed(count, rate))).reduce(own)
        if rest:
            return []
        # Where a sum of results or of states will do, it is how the author wrote it.
        plain = self._summed(count, rate)
        kept = [*range(entries), *range(len(plain) - entries, len(plain))]
        if not (shorter := Span(self._inside(plain[i]) for i in kept).reduce(own))[0]:
            row = substituted(shorter[1], list(map(column, kept)))
        lead = row[min(row)]
        return [(lead, Reading(count, rate, scaled(1 / lead, row)))]

    def value(self, reading: Reading) -> Poly:
        count, rate, row = reading
        return substituted(row, self._summed(count, rate) if rate else self.states[count])

    def _inside(self, poly: Poly) -> Poly:
        self.tick(len(poly))
        return {monomial: weight for monomial, weight in poly.items() if monomial in self.places}

    def _summed(self, count: int, rate: Any) -> list[Poly]:
        if (count, rate) not in self._sums:
            steps = [[*self.states[k + 1], *self.units[k], *self.states[k]] for k in range(count)]
            self.tick(2 * sum(len(poly) for values in steps for poly in values))
            self._sums[count, rate] = [
                combine((rate**k, poly) for k, poly in enumerate(polys, 1))
                for polys in zip(*steps, strict=True)
            ]
        return self._sums[count, rate]

    def _rate(self, poly: Poly, count: int) -> Any:
        """The weights of the units are geometric, but for what the state carries from step to step by a matrix A.
        By Cayley and Hamilton, the characteristic polynomial of A filters that out."""
        entries = len(self.chain.start)
        if count < entries + 3:
            return None
        weights: list[list[Any]] = []
        for units in self.units[count - entries - 2 : count][::-1]:
            weights.append(own := [])
            for unit in units[::-1]:
                own.append(poly.get(max(unit), 0) / unit[max(unit)] if unit else 0)
                poly = combine([(1, poly), (-own[-1], unit)])
        carried = fmpq_mat([[row.get((i,), 0) for i in range(entries)] for row in self.chain.step.results])
        taps: Sequence[Any] = carried.charpoly().coeffs()
        for seen in zip(*weights, strict=True):
            later, earlier = (sum(tap * seen[lag + j] for j, tap in enumerate(taps)) for lag in (0, 1))
            if later and earlier:
                return later / earlier
        return None
