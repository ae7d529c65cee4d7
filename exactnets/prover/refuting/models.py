"""From values that a search gives the atoms to values of the statement's own symbols."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import combinations, count, pairwise
from typing import Any

from exactnets.checker.logic import Atoms, Formula, Poly, has_sign
from exactnets.core.algebraic import Algebraic, MixedFields, to_fraction
from exactnets.core.expr import ZERO, as_expr
from exactnets.core.functions import minimum, relu
from exactnets.core.sequences import MAX_STEPS
from exactnets.core.tracing import Function, reals, trace
from exactnets.core.unknowns import Unknown
from exactnets.prover.algebra import value_at
from exactnets.prover.cell_search import Offer
from exactnets.prover.sampling import row_width, screen
from exactnets.prover.statement import Point, Statement
from exactnets.runtime.budget import SECOND, Budget

Table = dict[tuple[Fraction, ...], Fraction]
_DEAR_OFFERS, _MOST_ITEMS = 4, 10_000


class Model:
    """Rational values of atoms. ReLUs, reciprocals and floors are worked out; any other is 0 unless given."""

    def __init__(self, atoms: Atoms, given: Mapping[int, Any]) -> None:
        self.atoms, self.given = atoms, given
        self._values: list[Fraction] = []

    def atom(self, atom: int) -> Fraction:
        while (following := len(self._values)) <= atom:
            kind = self.atoms.kinds[following]
            if kind == "floor":
                value: Fraction | int = math.floor(self.value(self.atoms.origins[following].arguments[0]))
            elif kind in ("relu", "reciprocal"):
                z = self.value(self.atoms.arguments[following])
                value = 0 if z <= 0 else z if kind == "relu" else 1 / z
            else:
                value = self.given.get(following, 0)
            self._values.append(Fraction(value))
        return self._values[atom]

    def value(self, poly: Poly) -> Fraction:
        self.atom(max((atom for monomial in poly for atom in monomial), default=0))
        return Fraction(value_at({m: to_fraction(c) for m, c in poly.items()}, self._values))

    def holds(self, formula: Formula) -> bool:
        if formula.is_sign:
            return has_sign(formula.word, self.value(formula.poly))
        return (all if formula.word == "and" else any)(map(self.holds, formula.parts))

    def satisfies(self, facts: Sequence[Formula]) -> bool:
        """If so, no proof can refute these facts."""
        atoms = self.atoms
        return (
            {"call", "root", "smooth"}.isdisjoint(atoms.kinds)
            and all(self.given.get(atom, 0) % 1 == 0 for atom in atoms.integers)
            and all(self.given.get(atom, 0) >= 0 for atom in atoms.naturals)
            and all(map(self.holds, facts))
        )

    def table(self, symbol: int) -> Table:
        """What is given of the sequence, the rows or the function whose atom this is."""
        return {
            tuple(map(self.value, origin.arguments)): self.atom(atom)
            for atom, origin in self.atoms.origins.items()
            if origin.head == ("at", symbol) and atom in self.given
        }


def is_rational(values: Mapping[Any, Any]) -> bool:
    return not any(isinstance(value, Algebraic) for value in values.values())


def offer_for(statement: Statement, atoms: Atoms, budget: Budget, longer: Unknown | None = None) -> Offer:
    """Tests the points that a search proposes. In the step of an induction, one symbol is longer than its atom says."""
    calls = count()

    def offer(values: dict[int, Any]) -> None:
        if statement.has_long_runs and next(calls) >= _DEAR_OFFERS:
            return
        if is_rational(values) and statement.unknowns:
            for point in _points(statement, Model(atoms, values), longer):
                screen(statement, point, budget.tick, SECOND / 20)
        elif all(unknown.sort == "integer" for unknown in statement.unknowns):
            _test_numbers(statement, _numbers(statement, values))
            budget.tick(statement.test_work)

    return offer


def _test_numbers(statement: Statement, point: Point) -> None:
    integers = [point[symbol] for symbol in statement.unknowns]
    if any(not isinstance(j, Fraction) or j.denominator > 1 or statement.has_long_runs for j in integers):
        return
    if is_rational(point) or (all(net.is_rational for net in statement.nets) and not statement.is_smooth):
        with suppress(MixedFields):
            statement.test(point)


def _numbers(statement: Statement, values: Mapping[int, Any]) -> Point:
    """The atoms of a statement's symbols come first, in order. Those without a value get any allowed one."""
    point = {}
    for atom, symbol in enumerate(statement.symbols):
        ends = [end for end in statement.domain.bounds.get(symbol, ()) if end is not None]
        allowed = statement.inside.get(symbol, ends[0] if ends else 0)
        value = values.get(atom, len(allowed) if isinstance(allowed, tuple) else allowed)
        point[symbol] = Fraction(value) if isinstance(value, int) else value
    return point


def _points(statement: Statement, model: Model, longer: Unknown | None) -> Iterator[Point]:
    point = _numbers(statement, model.given)
    tables = {s: model.table(atom) for atom, s in enumerate(statement.symbols) if isinstance(s, Unknown)}
    functions = [symbol for symbol in tables if symbol.sort.startswith("function")]
    if any(point[symbol].denominator > 1 for symbol in tables if symbol not in functions):
        return
    for symbol in statement.subjects:
        length = int(point[symbol]) + (symbol is longer)
        if not 0 <= length <= (MAX_STEPS if symbol.sort == "size" else _MOST_ITEMS):
            return
        point[symbol] = (ZERO,) * length
    for symbol in (symbol for symbol in statement.subjects if symbol.sort != "size"):
        # What holds of every item holds of a copy of one.
        table, indices = tables[symbol], range(len(point[symbol]))
        if symbol.sort == "sequence":
            filler = next(iter(table.values()), ZERO)
            point[symbol] = tuple(table.get((Fraction(i),), filler) for i in indices)
        elif len(indices) * (width := row_width(symbol.width, point)) <= _MOST_ITEMS:
            row = {j: value for (_, j), value in table.items()}
            cells = [[(Fraction(i), Fraction(j)) for j in range(width)] for i in indices]
            point[symbol] = tuple(tuple(table.get(at, row.get(at[1], ZERO)) for at in own) for own in cells)
        else:
            return
    for goes_on in (False, True) if functions else (False,):
        yield point | {symbol: through(tables[symbol], symbol.rank, goes_on) for symbol in functions}


def zero(symbol: Any) -> Any:
    """The plainest value of a symbol's sort."""
    if symbol.sort.startswith("function"):
        return through({}, symbol.rank, False)
    return ZERO if symbol.sort in ("real", "integer") else ()


def through(table: Table, rank: int, goes_on: bool) -> Function:
    """A function with these values, which is no steeper than they are.

    One of one argument joins them by segments, so it is monotone if they are. Past the last it is level, which keeps
    their bounds, or it goes on, which keeps them convex. One of several arguments is McShane's extension.
    """

    def by_segments(t: Any) -> Any:
        points = sorted((at, value) for (at,), value in table.items())
        slopes = [(d - b) / (c - a) for (a, b), (c, d) in pairwise(points)]
        slopes = [slopes[0], *slopes, slopes[-1]] if goes_on else [ZERO, *slopes, ZERO]
        bends = [
            (right - left) * relu(t - at)
            for (at, _), (left, right) in zip(points, pairwise(slopes), strict=True)
        ]
        return sum(bends, points[0][1] + slopes[0] * (t - points[0][0]))

    def by_cones(*ts: Any) -> Any:
        def distance(p: Sequence[Any], q: Sequence[Any]) -> Any:
            return sum(abs(a - b) for a, b in zip(p, q, strict=True))

        slope = max(abs(table[p] - table[q]) / distance(p, q) for p, q in combinations(table, 2))
        cones = [value + slope * distance(ts, at) for at, value in table.items()]
        return minimum(cones if goes_on else [*cones, max(table.values())])

    def function(*ts: Any) -> list[Any]:
        if len(set(table.values())) < 2:
            return [as_expr(next(iter(table.values()), ZERO))]
        return [as_expr((by_segments if rank == 1 else by_cones)(*ts))]

    return trace(function, reals(rank))[0]
