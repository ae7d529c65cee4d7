"""Exact linear arithmetic with strict inequalities and undo, after Dutertre and de Moura (2006).

Each monomial counts as a variable of its own. A value is a pair (a, b) that stands for a + b delta,
for a small enough delta > 0.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

from flint import fmpq

from exactnets.checker.logic import Formula, Monomial, Poly, has_sign, is_constant, key
from exactnets.core.algebraic import to_fraction
from exactnets.prover.steps import Terms
from exactnets.runtime.budget import Tick

Pair = tuple[Any, Any]
Bound = tuple[Pair, Formula, Any]
"""A value, and the fact whose polynomial, times the last entry, is the distance to it."""

ZERO, ONE = fmpq(0), fmpq(1)
_ORIGIN = (ZERO, ZERO)
_GREEDY_PIVOTS = 200


class Simplex:
    def __init__(self, tick: Tick) -> None:
        self.tick = tick
        self._names: dict[Hashable, int] = {}
        self._forms: dict[int, dict[int, Any]] = {}
        self._sums: list[Poly] = []
        self._dropped: set[int] = set()
        self._rows: dict[int, dict[int, Any]] = {}
        self._columns: dict[int, set[int]] = defaultdict(set)
        self._values: list[Pair] = []
        self._bounds: dict[int, list[Bound | None]] = {1: [], -1: []}
        self._trail: list[tuple[int, int, Bound | None]] = []
        self._parsed: dict[Formula, tuple[int, list[tuple[int, Bound]]]] = {}
        self._suspects: set[int] = set()

    def mark(self) -> int:
        return len(self._trail)

    def undo(self, mark: int) -> None:
        while len(self._trail) > mark:
            side, variable, bound = self._trail.pop()
            self._bounds[side][variable] = bound
            self._drop_if_idle(variable)

    def variable(self, fact: Formula) -> int | None:
        """What the fact bounds, unless it is about constants. Facts that differ by scale and shift share it."""
        return self._parse(fact)[0]

    def denial(self, fact: Formula) -> Terms | None:
        """A contradiction between a >=, > or == fact and one bound that is assumed."""
        variable, walls = self._parse(fact)
        if variable is None:
            return None if has_sign(fact.word, fact.poly.get((), ZERO)) else [(ONE, [fact])]
        for side, (value, _, factor) in walls:
            if (opposite := self._bounds[-side][variable]) and _beyond(side, value, opposite[0]):
                return [(factor, [fact]), (opposite[2], [opposite[1]])]
        return None

    def add(self, fact: Formula) -> Terms | None:
        """Assume a >=, > or == fact. Returns a contradiction if a glance shows one."""
        variable, walls = self._parse(fact)
        if (conflict := self.denial(fact)) or variable is None:
            return conflict
        if variable in self._dropped:
            self._enter(variable)
        for side, bound in walls:
            present = self._bounds[side][variable]
            if not present or _beyond(side, bound[0], present[0]):
                self._trail.append((side, variable, present))
                self._bounds[side][variable] = bound
                if variable in self._rows:
                    self._suspects.add(variable)
                elif _beyond(side, bound[0], self._values[variable]):
                    self._move(variable, bound[0])
        return None

    def conflict(self, facts: Iterable[Formula]) -> Terms | None:
        """Add the facts and solve. It stops at the first contradiction."""
        return next(filter(None, map(self.add, facts)), None) or self.solve()

    def facts(self) -> list[Formula]:
        """Those that no other makes needless at a glance."""
        walls = zip(self._bounds[1], self._bounds[-1], strict=True)
        return list({bound[1]: None for pair in walls for bound in pair if bound})

    def solve(self) -> Terms | None:
        """A contradiction among the facts, or None if the present values satisfy them."""
        pivots = 0
        while self._suspects:
            self.tick(len(self._suspects))
            for basic in sorted(self._suspects):
                side, bound = self._violation(basic)
                if bound:
                    break
                self._suspects.discard(basic)
            if not bound:
                break
            free, blocking = [], [(bound[2], [bound[1]])]
            for variable, weight in self._rows[basic].items():
                wall = self._bounds[-side if weight > 0 else side][variable]
                if wall and wall[0] == self._values[variable]:
                    blocking.append((abs(weight) * wall[2], [wall[1]]))
                else:
                    free.append(variable)
            if not free:
                return blocking
            # Sparse columns keep the tableau small; Bland's rule then ensures an end.
            pivots += 1
            entering = min(free, key=lambda v: (len(self._columns[v]) if pivots < _GREEDY_PIVOTS else 0, v))
            weight, (a, b), (c, d) = self._rows[basic][entering], self._values[basic], self._values[entering]
            self._move(entering, (c + (bound[0][0] - a) / weight, d + (bound[0][1] - b) / weight))
            self._pivot(basic, entering)
        return None

    def maximize(self, poly: Poly) -> bool:
        """Move a solution to one that maximises the polynomial. False if it has no bound."""
        objective = {self._named(monomial): weight for monomial, weight in poly.items() if monomial}
        while True:
            self.tick()
            gains: dict[int, Any] = defaultdict(fmpq)
            for variable, weight in objective.items():
                for free, factor in self._rows.get(variable, {variable: ONE}).items():
                    gains[free] += weight * factor
            rising = [(v, 1 if gain > 0 else -1) for v, gain in sorted(gains.items()) if gain]
            entering, direction = next(((v, d) for v, d in rising if self._room(v, d) != _ORIGIN), (None, 0))
            if entering is None:
                return True
            rates = {basic: direction * self._rows[basic][entering] for basic in self._columns[entering]}
            stops = [
                ((room[0] / abs(rate), room[1] / abs(rate)), variable)
                for variable, rate in (rates | {entering: direction}).items()
                if (room := self._room(variable, 1 if rate > 0 else -1))
            ]
            if not stops:
                return False
            (a, b), leaving = min(stops)
            c, d = self._values[entering]
            self._move(entering, (c + direction * a, d + direction * b))
            if leaving != entering:
                self._pivot(leaving, entering)

    def _room(self, variable: int, direction: int) -> Pair | None:
        """How far a variable may move, or None if without end."""
        wall, (a, b) = self._bounds[-direction][variable], self._values[variable]
        return wall and (direction * (wall[0][0] - a), direction * (wall[0][1] - b))

    def value(self, poly: Poly) -> Pair:
        a, b = poly.get((), ZERO), ZERO
        for monomial, coefficient in poly.items():
            if monomial in self._names:
                x, y = self._values[self._names[monomial]]
                a, b = a + coefficient * x, b + coefficient * y
        return a, b

    def expressed(self, monomial: Monomial) -> list[tuple[Any, Poly]]:
        """Weights and sums that add up to the monomial. The next pivot could move any one sum and keep the rest."""
        variable = self._names[monomial]
        return [
            (weight, self._sums[free]) for free, weight in self._rows.get(variable, {variable: ONE}).items()
        ]

    def satisfies(self, formula: Formula) -> bool:
        if not formula.is_sign:
            return (all if formula.word == "and" else any)(map(self.satisfies, formula.parts))
        variable, walls = self._parsed.get(formula, (None, []))
        if variable is None or variable in self._dropped:
            a, b = self.value(formula.poly)
            return has_sign(formula.word, a or b)
        side, (wall, _, _) = walls[0]
        if len(walls) == 1:
            return not _beyond(side, wall, self._values[variable])
        return (self._values[variable] == wall) == (formula.word == "==")

    def model(self) -> dict[int, Any]:
        """The present values of the atoms, with a power of two for delta that keeps the sign of every fact seen."""
        delta = ONE
        for fact in self._parsed:
            self.tick(1 + len(fact.poly) / 2)
            a, b = self.value(fact.poly)
            while a and a * (a + b * delta) <= 0:
                delta = delta / 2 if delta * 256 > 1 else delta * delta
        pairs = {
            m[0]: self._values[v] for m, v in self._names.items() if isinstance(m, tuple) and len(m) == 1
        }
        return {atom: to_fraction(a + b * delta) for atom, (a, b) in pairs.items()}

    def _violation(self, variable: int) -> tuple[int, Bound | None]:
        for side in (1, -1):
            bound = self._bounds[side][variable]
            if bound and variable in self._rows and _beyond(side, bound[0], self._values[variable]):
                return side, bound
        return 0, None

    def _named(self, name: Any, poly: Poly | None = None) -> int:
        """The variable of a monomial, or of a sum by its key."""
        if name not in self._names:
            self._names[name] = len(self._values)
            self._values.append(_ORIGIN)
            self._sums.append(poly or {name: ONE})
            for bounds in self._bounds.values():
                bounds.append(None)
        return self._names[name]

    def _parse(self, fact: Formula) -> tuple[int | None, list[tuple[int, Bound]]]:
        """Side 1 is a lower bound, side -1 an upper one."""
        if is_constant(fact.poly):
            return None, []
        if fact not in self._parsed:
            variable, lead = self._variable(fact.poly)
            end, is_strict = -fact.poly.get((), ZERO) / lead, fact.word == ">"
            sides = (1, -1) if fact.word in ("==", "!=") else (1 if lead > 0 else -1,)
            walls = [(side, ((end, fmpq(side * is_strict)), fact, side / lead)) for side in sides]
            self._parsed[fact] = variable, walls
        return self._parsed[fact]

    def _variable(self, poly: Poly) -> tuple[int, Any]:
        """The variable v and the number c with poly = c v + a constant."""
        linear = {monomial: coefficient for monomial, coefficient in poly.items() if monomial}
        top = max(linear)
        lead = linear[top]
        if len(linear) == 1:
            return self._named(top), lead
        scaled = {monomial: coefficient / lead for monomial, coefficient in linear.items()}
        form = {self._named(monomial): coefficient for monomial, coefficient in scaled.items()}
        variable = self._named(key(scaled), scaled)
        if variable not in self._forms:
            self._forms[variable] = form
            self._dropped.add(variable)
        return variable, lead

    def _enter(self, slack: int) -> None:
        self._dropped.discard(slack)
        self._rows[slack] = {}
        a, b = _ORIGIN
        for variable, weight in self._forms[slack].items():
            self._add_to_row(slack, weight, self._rows.get(variable, {variable: ONE}))
            a, b = a + weight * self._values[variable][0], b + weight * self._values[variable][1]
        self._values[slack] = a, b

    def _drop_if_idle(self, slack: int) -> None:
        """The row of a sum that no fact bounds would only slow the pivots."""
        if (
            slack in self._forms
            and slack in self._rows
            and not (self._bounds[1][slack] or self._bounds[-1][slack])
        ):
            for variable in self._rows.pop(slack):
                self._columns[variable].discard(slack)
            self._dropped.add(slack)

    def _add_to_row(self, basic: int, factor: Any, form: dict[int, Any]) -> None:
        row = self._rows[basic]
        for variable, weight in form.items():
            if variable not in row:
                row[variable] = factor * weight
                self._columns[variable].add(basic)
            elif total := row[variable] + factor * weight:
                row[variable] = total
            else:
                del row[variable]
                self._columns[variable].discard(basic)

    def _move(self, variable: int, target: Pair) -> None:
        da, db = target[0] - self._values[variable][0], target[1] - self._values[variable][1]
        self._values[variable], moves, shifts = target, bool(da), bool(db)
        self.tick(2 + len(self._columns[variable]))
        for basic in self._columns[variable]:
            weight, (a, b) = self._rows[basic][variable], self._values[basic]
            self._values[basic] = a + weight * da if moves else a, b + weight * db if shifts else b
        self._suspects |= self._columns[variable]

    def _pivot(self, basic: int, entering: int) -> None:
        row = self._rows.pop(basic)
        for variable in row:
            self._columns[variable].discard(basic)
        inverse = 1 / row.pop(entering)
        solved = {variable: -weight * inverse for variable, weight in row.items()} | {basic: inverse}
        self.tick(
            (1 + len(self._columns[entering])) * (1 + len(solved) * (0.4 + inverse.height_bits() / 128))
        )
        for other in self._columns.pop(entering):
            self._add_to_row(other, self._rows[other].pop(entering), solved)
        self._rows[entering] = solved
        for variable in solved:
            self._columns[variable].add(entering)
        self._suspects.add(entering)
        self._drop_if_idle(entering)


def _beyond(side: int, a: Pair, b: Pair) -> bool:
    return a > b if side > 0 else a < b
