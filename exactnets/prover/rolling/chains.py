"""Finding the chains among atoms: groups of ReLUs, one after another, that a single step gives."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from exactnets.checker.logic import Atoms, Poly
from exactnets.prover.algebra import atoms_of
from exactnets.prover.rolling.steps import WINDOW, Step, guess
from exactnets.runtime.budget import STEP, Tick

_LONGEST_PERIOD, _MOST_UNITS, _MOST_GUESSES = 3, 12, 64


class Chain(NamedTuple):
    step: Step
    start: list[Poly]
    groups: list[set[int]]
    """For each step, the atoms that it makes."""


def chains_in(atoms: Atoms, present: Collection[int], tick: Tick) -> list[Chain]:
    """Those among the present atoms. They share none."""
    finder, found = _Finder(atoms, present, tick), []
    for period in range(1, _LONGEST_PERIOD + 1):
        for seed in sorted(finder.free, key=lambda atom: (finder.depths[atom], atom)):
            if seed in finder.free and (options := list(finder.chains_after(seed, period))):
                # A step of several layers is best cut where the least passes through.
                found.append(min(options, key=lambda chain: (len(chain.start), -len(chain.groups))))
                finder.free.difference_update(*found[-1].groups)
    return found


class _Finder:
    def __init__(self, atoms: Atoms, present: Collection[int], tick: Tick) -> None:
        self.atoms, self.tick = atoms, tick
        self.free = {atom for atom in present if atoms.kinds[atom] == "relu"}
        self.depths: dict[int, int] = {}
        self.neighbours: dict[int, list[int]] = defaultdict(list)
        for atom in sorted(present):
            read = atoms_of([atoms.arguments[atom]])
            tick(STEP + len(read))
            depth = self.depths[atom] = 1 + max(map(self.depths.__getitem__, read), default=0)
            for other in read:
                if depth - self.depths[other] <= 2 * _LONGEST_PERIOD:
                    self.neighbours[atom].append(other)
                    self.neighbours[other].append(atom)

    def chains_after(self, seed: int, period: int) -> Iterator[Chain]:
        for phase in range(period):
            groups = self._window(seed, self.depths[seed] + 1 + phase, period)
            # The atoms come in the order in which they were written, unless a net's units were shuffled.
            for order in (int, self._shape) if groups else ():
                self.tick(STEP * sum(len(self.atoms.arguments[atom]) for atom in groups[-1]))
                guessed = guess([sorted(group, key=order) for group in groups], self.atoms)
                if guessed and len((chain := self._followed(*guessed)).groups) >= WINDOW:
                    yield chain
                    break

    def _window(self, seed: int, first: int, period: int) -> list[list[int]]:
        """The groups from a depth on that hang together with the seed, if they are small and of one size."""
        end = first + WINDOW * period
        found = self._joined(seed, self.depths[seed], end)
        groups = [[a for a in found if (self.depths[a] - first) // period == j] for j in range(WINDOW)]
        if not groups[0] or len(set(map(len, groups))) > 1:
            return []
        # Two chains that only start from the same seed are found one by one.
        return groups if set(groups[-1]) <= set(self._joined(groups[-1][0], first, end)) else []

    def _joined(self, seed: int, low: int, end: int) -> list[int]:
        found = [seed]
        for atom in found:
            self.tick()
            near = [a for a in self.neighbours[atom] if a in self.free and low <= self.depths[a] < end]
            found += [other for other in near if other not in found]
            if len(found) > _MOST_UNITS * (WINDOW + 1):
                return []
        return found

    def _shape(self, atom: int) -> Any:
        """An order in a group that does not depend on numbering, or on the units' own scales."""
        z = self.atoms.arguments[atom]
        weights = [weight for monomial, weight in z.items() if monomial]
        return self.depths[atom], len(weights), z.get((), 0) / sum(map(abs, weights)), z[max(z)] > 0

    def _followed(self, step: Step, start: list[Poly]) -> Chain:
        groups, state = list[set[int]](), start
        while taken := self._taken(step, state):
            groups.append(taken[0])
            state = taken[1]
        while groups:
            tries = (
                (one, self._taken(step, one))
                for one in islice(step.earlier(start, self.atoms), _MOST_GUESSES)
            )
            before = next(((one, taken[0]) for one, taken in tries if taken and taken[1] == start), None)
            if not before or before[1] <= groups[0]:
                break
            start, groups = before[0], [before[1], *groups]
        return Chain(step, start, groups)

    def _taken(self, step: Step, state: Sequence[Poly]) -> tuple[set[int], list[Poly]] | None:
        """The atoms that one step makes and the state after it, if those atoms are there."""
        made = set()

        def relu(z: Poly) -> Poly:
            self.tick(STEP + 2 * len(z))
            value = self.atoms.relu(z)
            made.update(atoms_of([value.keys() - z.keys()]))  # type: ignore[list-item]
            return value

        after = step.run(state, relu)[0]
        return (made, after) if made and made <= self.depths.keys() and made & self.free else None
