"""One step of a loop as weights: guessing it from a few groups of ReLUs, and running it either way."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from flint import fmpq

from exactnets.checker.logic import Atoms, Poly, combine, key, negative, subtract
from exactnets.prover.applications import Solution
from exactnets.prover.rolling.spans import ONE, Span, column, scaled, substituted

WINDOW = 4
"""The number of groups that a guess looks at."""
_MOST_ENTRIES = 5


class Step(NamedTuple):
    """Affine forms, whose columns are the entries of the state and then the units."""

    results: list[Poly]
    units: list[Poly]
    """The argument of each ReLU."""

    @property
    def rows(self) -> list[Poly]:
        return [*self.results, *self.units]

    def key(self) -> Hashable:
        return len(self.results), tuple(map(key, self.rows))

    def run(self, state: Sequence[Poly], relu: Callable[[Poly], Poly]) -> tuple[list[Poly], list[Poly]]:
        """The next state, and the value of each unit."""
        values = list(state)
        for row in self.units:
            values.append(relu(substituted(row, values)))
        return [substituted(row, values) for row in self.results], values[len(state) :]

    def moved(self, state: Sequence[Poly], maps: Sequence[tuple[Any, Any]]) -> tuple[Step, list[Poly]]:
        """The step and a state, where each entry s becomes scale * s + shift. A unit's first weight is 1 or -1."""
        old = [
            combine([(1 / scale, column(i)), (-shift / scale, ONE)]) for i, (scale, shift) in enumerate(maps)
        ]
        units = []
        for row in self.units:
            size = abs((row := substituted(row, old))[min(filter(None, row))])
            units.append(scaled(1 / size, row))
            old.append(scaled(size, column(len(old))))

        def mapped(polys: Sequence[Poly]) -> list[Poly]:
            return [combine([(a, poly), (b, ONE)]) for poly, (a, b) in zip(polys, maps, strict=True)]

        return Step(mapped([substituted(row, old) for row in self.results]), units), mapped(state)

    def standard(self, state: Sequence[Poly]) -> tuple[Step, list[Poly]]:
        """The same for steps that differ only in the scales of their entries and units."""
        links = [((i,), m, 1 / abs(row[m])) for i, row in enumerate(self.rows) for m in sorted(row)]
        scales = _propagated(links)
        return self.moved(state, [(scales.get((i,), ONE[()]), 0) for i in range(len(state))])

    def earlier(self, state: Sequence[Poly], atoms: Atoms) -> Iterator[list[Poly]]:
        """Guesses at the state before this one. The last unit that is unknown is taken for a ReLU that is in sight."""
        entries = len(state)

        # An equation is solved for its least variable, so the columns are numbered downwards.
        def equate(solution: Solution | None, row: Poly, value: Poly) -> Solution | None:
            weights = {-m[0]: weight for m, weight in row.items() if m}
            return solution and solution.with_equation(weights, subtract(value, scaled(row.get((), 0), ONE)))

        def search(solution: Solution | None, unit: int) -> Iterator[list[Poly]]:
            known = solution.known() if solution else {}
            if all(-i in known for i in range(entries)):
                yield [known[-i] for i in range(entries)]
            elif solution and unit >= entries and -unit not in solution.rows:
                yield from search(solution, unit - 1)
            elif solution and unit >= entries:
                seen = solution.rows[-unit][1]
                relus = sorted(m for m in seen if len(m) == 1 and atoms.kinds[m[0]] == "relu")
                for monomial in relus[: -len(self.units) - 1 : -1]:
                    z = scaled(seen[monomial], atoms.arguments[monomial[0]])
                    for argument in (z, negative(z)) if seen[monomial] > 0 else ():
                        more = equate(solution, column(unit), atoms.relu(argument))
                        yield from search(equate(more, self.units[unit - entries], argument), unit - 1)

        given: Solution | None = Solution({}, {})
        for row, value in zip(self.results, state, strict=True):
            given = equate(given, row, value)
        return search(given, len(self.rows) - 1)


def guess(groups: Sequence[Sequence[int]], atoms: Atoms) -> tuple[Step, list[Poly]] | None:
    """A step that takes the first group to the second as it does the second to the third, and its start."""
    states = [_state(groups[j], groups[j + 1], atoms) for j in range(WINDOW - 1)]
    if len(set(map(len, states))) > 1 or not 0 < len(states[0]) <= _MOST_ENTRIES:
        return None
    steps = []
    for group, state, after in zip(groups, states, states[1:], strict=False):
        span = Span([*state, *map(atoms.poly, group)])
        rests, rows = zip(
            *map(span.reduce, [*after, *(atoms.arguments[atom] for atom in group)]), strict=True
        )
        if any(rests) or any(max(row) >= (i,) for i, row in enumerate(rows) if i >= len(state)):
            return None
        steps.append(rows)
    if [row.keys() for row in steps[0]] != [row.keys() for row in steps[1]]:
        return None
    # Scales for the second step's columns, and for its results, that make its weights those of the first.
    entries = len(states[0])
    links = [
        (i if i < entries else (i,), monomial, first[monomial] / second[monomial])
        for i, (first, second) in enumerate(zip(*steps, strict=True))
        for monomial in sorted(first)
    ]
    scales = _propagated(links)
    if any(scales[row] != scales[col] * ratio for row, col, ratio in links):
        return None
    results = [scaled(scales.get((i,), 1), row) for i, row in enumerate(steps[0][:entries])]
    return Step(results, list(steps[0][entries:])).standard(states[0])


def _state(group: Sequence[int], following: Sequence[int], atoms: Atoms) -> list[Poly]:
    """A basis of what two groups read from before them."""
    own, span, basis = {*group, *following}, Span(), []
    for atom in (*group, *following):
        past = {m: c for m, c in atoms.arguments[atom].items() if own.isdisjoint(m)}
        if rest := span.reduce(past)[0]:
            basis.append(past if atom in group else rest)
            span.add(basis[-1])
    return basis


def _propagated(links: Sequence[tuple[Hashable, Hashable, Any]]) -> dict[Hashable, Any]:
    """Numbers with a = b * ratio along a spanning forest of the links (a, b, ratio). That of the constant is 1."""
    found: dict[Hashable, Any] = {(): fmpq(1)}
    while left := [link for link in links if link[0] not in found or link[1] not in found]:
        a, b, ratio = next((link for link in left if link[0] in found or link[1] in found), left[0])
        if a in found:
            found[b] = found[a] / ratio
        else:
            found.setdefault(a, found.setdefault(b, fmpq(1)) * ratio)
    return found
