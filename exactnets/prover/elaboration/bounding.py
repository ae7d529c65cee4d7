"""Linear facts about a net on a box, ruled out by branch and bound in exact numbers.

A tree of `bounds` is made to be quick in floats and not to be short, so this grows its own. At each node a linear
program in floats proposes the multipliers, and the exact sum with them decides.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from exactnets.checker.logic import Atoms, Formula, Monomial, combine, degree, is_constant, join, negative
from exactnets.checker.writing import reach
from exactnets.core.algebraic import between, to_fmpq, to_fraction
from exactnets.prover.algebra import polys_of
from exactnets.prover.derivation import ONE, is_false
from exactnets.prover.elaboration.limits import MAX_RELUS, MAX_WEIGHTS, Stuck
from exactnets.prover.elaboration.ranges import ZERO, End, Range, Ranges, Relaxation
from exactnets.prover.elaboration.scopes import SATISFIED, Scope, branching, conflict, summed
from exactnets.prover.steps import Proof, Terms, then
from exactnets.runtime.budget import Tick

_MOST_HALVED, _HALVINGS, _FEW_OPEN = 6, 8, 3
"""A box of so many inputs is halved, so often for each, while more than so many ReLUs take both signs."""
_TIE, _PENALTY, _DENOMINATOR = 1e-7, 1e4, 2**20


def by_bounding(atoms: Atoms, facts: Sequence[Formula], tick: Tick) -> Proof:
    ends: dict[int, dict[int, End]] = {}
    for fact in facts:
        if fact.word in (">=", ">", "==") and degree(fact.poly) == 1 == len(fact.poly) - (() in fact.poly):
            (atom,) = monomial = max(fact.poly)
            lead, own = fact.poly[monomial], ends.setdefault(atom, {})
            for side in (1, -1) if fact.word == "==" else (-1 if lead > 0 else 1,):
                value = -fact.poly.get((), ZERO) / lead
                if side not in own or side * value < side * own[side].value:
                    own[side] = End(value, -side / lead, fact)
    boxed = {atom for atom, own in ends.items() if len(own) == 2 and atoms.kinds[atom] != "relu"}
    stated = {end.fact for atom in boxed for end in ends[atom].values()}
    rows = [fact for fact in facts if fact not in stated]
    reached = reach(atoms, polys_of(rows), boxed)
    inputs, inner = sorted(reached & boxed), sorted(reached - boxed)
    polys = [*polys_of(rows), *(atoms.arguments[atom] for atom in inner)]
    if any(atoms.kinds[atom] not in ("relu", "root") for atom in inner) or any(degree(p) > 1 for p in polys):
        raise Stuck("its facts are not linear facts about ReLUs on a box")
    if len(inner) > MAX_RELUS or sum(map(len, polys)) > MAX_WEIGHTS:
        raise Stuck(f"it is past the limits of {MAX_RELUS:,} ReLUs and {MAX_WEIGHTS:,} weights")
    for own in map(ends.__getitem__, sorted(boxed)):
        if own[-1].value > own[1].value:
            return summed([(end.weight, [end.fact]) for end in own.values()])
    net, scope = Relaxation(atoms, inputs, inner, tick), Scope(tick)
    ranges = {atom: Range(ends[atom], scope) for atom in inputs}
    proof = scope.justify(net.tighten(ranges, scope, is_deep=False) or _Search(net).start(ranges, rows))
    for atom in reversed(inner):
        proof = then(["unfold", atom], net.meanings[atom], proof)
    return proof


class _Search:
    def __init__(self, net: Relaxation) -> None:
        self.net, self.tick = net, net.tick
        self.columns: dict[Monomial, int] = {(atom,): k for k, atom in enumerate([*net.inputs, *net.inner])}
        self._floats: dict[Formula, Any] = {}
        self.pull = {
            atom: sum(abs(float(net.argument(other).get((atom,), 0))) for other in net.inner)
            for atom in net.inputs
        }

    def start(self, ranges: Ranges, facts: list[Formula]) -> Proof:
        """The cases of the largest "or" share a tree. Any other is split first."""
        choices = [fact for fact in facts if fact.word in ("or", "!=")]
        plain = [
            fact
            for fact in choices
            if all(
                sign.word in (">=", ">", "==") for part in fact.parts or [fact] for sign in part.conjuncts()
            )
        ]
        shared = max(plain, key=lambda fact: fact.size, default=Formula("and", {}))
        for choice in choices:
            if choice is not shared:
                rest = [fact for fact in facts if fact is not choice]
                parts = [part.conjuncts() for part in choice.disjuncts()]
                return branching(["cases", choice], ((p, self.start(ranges, [*rest, *p])) for p in parts))
        rows = [fact for fact in facts if fact is not shared]
        return self._refute(dict(ranges), rows, shared, 0, Scope(self.tick), is_new_box=True)

    def _refute(
        self,
        ranges: Ranges,
        rows: list[Formula],
        choice: Formula,
        depth: int,
        scope: Scope,
        *,
        is_new_box: bool,
    ) -> Proof:
        """The choice is an "or" of the open cases, or the only one."""
        cases = choice.parts if choice.word == "or" else (choice,)
        closed: dict[int, Proof] = {}
        gaps = np.zeros(len(self.net.inner))
        # The cheaper ranges come first, since a proof pays for those that it uses.
        for is_deep in (False, True) if is_new_box else (False,):
            before = dict(ranges)
            if is_new_box and (proof := self.net.tighten(ranges, scope, is_deep=is_deep)):
                return scope.justify(proof)
            if is_deep and all(ranges[atom] is span for atom, span in before.items()):
                break
            gaps[:] = 0
            for index, case in enumerate(cases):
                if index not in closed:
                    found = self._close(ranges, [*rows, *case.conjuncts()], gaps)
                    closed |= {index: found} if found else {}
            if len(closed) == len(cases):
                break
        left = [index for index in range(len(cases)) if index not in closed]
        if choice.word != "or" or len(left) == len(cases) > 0:
            return scope.justify(closed.get(0) or self._split(ranges, rows, choice, depth, gaps))

        def branches() -> Iterator[tuple[Sequence[Formula], Proof]]:
            yield from ((cases[index].conjuncts(), proof) for index, proof in sorted(closed.items()))
            if left:
                rest = join("or", [cases[index] for index in left])
                yield rest.conjuncts(), self._split(ranges, rows, rest, depth, gaps)

        groups = [*([index] for index in sorted(closed)), left]
        return scope.justify(branching(["cases", choice, groups] if left else ["cases", choice], branches()))

    def _split(self, ranges: Ranges, rows: list[Formula], choice: Formula, depth: int, gaps: Any) -> Proof:
        net = self.net
        scores = {a: gap for a, gap in zip(net.inner, gaps, strict=True) if net.is_open(a, ranges[a])}
        if not scores:
            raise Stuck(SATISFIED)
        widths = {a: float(ranges[a].high - ranges[a].low) * self.pull[a] for a in net.inputs}
        wide = sum(width > 0 for width in widths.values())
        is_halved = wide <= _MOST_HALVED and depth < _HALVINGS * wide and len(scores) > _FEW_OPEN
        atom, point = max(scores, key=scores.__getitem__), ZERO
        if is_halved:
            atom = max(widths, key=widths.__getitem__)
            low, high = to_fraction(ranges[atom].low), to_fraction(ranges[atom].high)
            point = to_fmpq(between((33 * low + 31 * high) / 64, (31 * low + 33 * high) / 64))
            point = (ranges[atom].low + ranges[atom].high) / 2 if (low + high).denominator < 2**12 else point
        poly = combine([(ONE, net.argument(atom)), (-point, {(): ONE})])

        def halves() -> Iterator[tuple[list[Formula], Proof]]:
            for side, fact in ((1, Formula(">", negative(poly))), (-1, Formula(">=", poly))):
                scope = Scope(self.tick)
                span = Range(ranges[atom].ends | {side: End(point, ONE, fact)}, scope, ranges[atom])
                own = rows if is_halved else [*rows, fact]
                yield (
                    [fact],
                    self._refute(ranges | {atom: span}, own, choice, depth + 1, scope, is_new_box=is_halved),
                )

        return branching(["sign", poly], halves())

    def _close(self, ranges: Ranges, rows: list[Formula], gaps: Any) -> Proof | None:
        """Failing a proof, add to each ReLU's gap how much its lines are to blame."""
        net = self.net
        for row in filter(is_false, rows):
            return summed([(ONE, [row])])
        sides = [
            (sign, row)
            for row in rows
            for sign in ((1, -1) if row.word == "==" else (1,))
            if not is_constant(row.poly)
        ]
        lines = {}
        for atom in net.inner:
            span = ranges[atom]
            lower = [net.line(atom, -1, net.slope(atom, -1, span), span)]
            lines[atom] = [
                net.line(atom, 1, net.slope(atom, 1, span), span),
                *(net.meanings[atom][:2] if net.is_open(atom, span) else lower),
            ]
        every = [line for own in lines.values() for line in own]
        margin, point, duals = self._solve(ranges, sides, every)
        pulls = dict(zip(every, duals[len(sides) :], strict=True))
        ends = [end.fact for atom in net.inputs for end in ranges[atom].ends.values()]
        if margin < _TIE:
            if terms := self._exact_sum(ranges, sides, duals[: len(sides)], lines, pulls):
                return summed(terms)
            if terms := conflict([*ends, *rows, *(line for line in every if pulls[line] > 0)], self.tick):
                return summed(terms)
        opened = [(k, atom) for k, atom in enumerate(net.inner) if net.is_open(atom, ranges[atom])]
        for k, atom in opened:
            upper, *floors = lines[atom]
            gaps[k] += (pulls[upper] + _TIE) * min(self._row(floor) @ point for floor in floors)
        # With no ReLU left to split, the lines are exact and floats must not have the last word.
        terms = None if opened else conflict([*dict.fromkeys([*ends, *rows]), *every], self.tick)
        return summed(terms) if terms else None

    def _exact_sum(
        self,
        ranges: Ranges,
        sides: list[tuple[int, Formula]],
        duals: Sequence[float],
        lines: dict[int, list[Formula]],
        pulls: dict[Formula, float],
    ) -> Terms | None:
        """The rows with their multipliers, bounded from the last ReLU to the first, if that comes out false."""
        if not (scale := max(duals, default=0)) > 0:
            return None

        def short(value: float) -> Any:
            return to_fmpq(Fraction(value).limit_denominator(_DENOMINATOR))

        def floors(atom: int, coefficient: Any) -> Terms:
            upper, *lower = lines[atom]
            if len(lower) < 2 or not (total := pulls[lower[0]] + pulls[lower[1]]) > 0:
                return []
            if pulls[upper] > 0:
                weights = [short(pulls[line] / scale) for line in lower]
            else:
                share = to_fmpq(Fraction(round(pulls[lower[1]] / total * _DENOMINATOR), _DENOMINATOR))
                weights = [-coefficient * (1 - share), -coefficient * share]
            return [(weight, [line]) for weight, line in zip(weights, lower, strict=True) if weight > 0]

        weights = [short(dual / scale) for dual in duals]
        used = [(sign * w, row) for w, (sign, row) in zip(weights, sides, strict=True) if w > 0]
        top, terms = self.net.top(combine((w, row.poly) for w, row in used), ranges, choose=floors)
        terms += [(weight, [row]) for weight, row in used]
        return terms if top < 0 or (top == 0 and any(fact.word == ">" for _, (fact,) in terms)) else None

    def _row(self, fact: Formula) -> Any:
        """Its coefficients in floats, with the constant last."""
        if fact not in self._floats:
            self.tick(10 + 2 * len(fact.poly))
            row = self._floats[fact] = np.zeros(len(self.columns) + 1)
            for monomial, coefficient in fact.poly.items():
                row[self.columns.get(monomial, -1)] = float(coefficient)
        return self._floats[fact]

    def _solve(
        self, ranges: Ranges, sides: list[tuple[int, Formula]], lines: list[Formula]
    ) -> tuple[float, Any, Any]:
        """The most by which all the rows can hold, the point, and a multiplier for each row and line.

        The lines may be broken at a high price, so that there is always a solution.
        """
        from scipy.optimize import linprog

        size = len(self.columns)
        table = np.array([*(sign * self._row(row) for sign, row in sides), *map(self._row, lines)])
        table = table.reshape(-1, size + 1)
        self.tick(5000 + table.size / 50 + 2 * np.count_nonzero(table))
        is_row = np.arange(len(table)) < len(sides)
        box = [(float(ranges[atom].low), float(ranges[atom].high)) for atom in self.net.inputs]
        result = linprog(
            [0] * size + [-1, _PENALTY],
            np.column_stack([-table[:, :-1], is_row, is_row - 1.0]),
            table[:, -1],
            bounds=[*box, *[(None, None)] * len(self.net.inner), (None, 1), (0, None)],
        )
        if not result.success:
            return np.inf, np.zeros(size + 1), np.zeros(len(table))
        return -result.fun, np.append(result.x[:size], 1), np.maximum(-result.ineqlin.marginals, 0)
