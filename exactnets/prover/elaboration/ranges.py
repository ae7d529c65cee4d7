"""Exact ranges for the values of a net on a box, and the lines that then bound each ReLU.

Side 1 is an upper bound and side -1 a lower one. Every bound is a fact whose proof is written only if it is used.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from flint import fmpq

from exactnets.checker.logic import Atoms, Formula, Poly, combine, negative
from exactnets.checker.tensors import root_ends
from exactnets.core.algebraic import to_fmpq
from exactnets.prover.derivation import ONE
from exactnets.prover.elaboration.scopes import Scope, branching, conflict, contradiction, inlined, summed
from exactnets.prover.steps import Proof, Terms, combination, node
from exactnets.runtime.budget import Tick

ZERO = fmpq(0)
_END_BITS, _SLOPE_BITS, _ROOT_BITS, _SHORT_BITS, _LONG_BITS = 12, 10, 40, 24, 96


class End(NamedTuple):
    """weight * fact = side * (value - z), for an input z or the argument z of a ReLU or a root."""

    value: Any
    weight: Any
    fact: Formula


@dataclass
class Range:
    ends: dict[int, End]
    scope: Scope
    """Where both ends are known."""
    wider: Range | None = None
    lines: dict[tuple[int, Any], Formula] = field(default_factory=dict)

    @property
    def low(self) -> Any:
        return self.ends[-1].value

    @property
    def high(self) -> Any:
        return self.ends[1].value


Ranges = dict[int, Range]
Choice = Callable[[int, Any], Terms]
"""For a ReLU with a coefficient, some facts to add before what is left of it is bounded."""


def rounded(value: Any, scale: Any, bits: int) -> Any:
    """Upwards, to a multiple of about scale / 2^bits."""
    unit = fmpq(2) ** (int(scale.p.bit_length()) - int(scale.q.bit_length()) - bits)
    return (value / unit).ceil() * unit


class Relaxation:
    def __init__(self, atoms: Atoms, inputs: Sequence[int], inner: Sequence[int], tick: Tick) -> None:
        self.atoms, self.inputs, self.inner, self.tick = atoms, inputs, inner, tick
        self.meanings = {atom: atoms.meaning(atom) for atom in inner}
        self._roots = {
            atom: list(map(to_fmpq, root_ends(atoms.squares[atom], _ROOT_BITS)))
            for atom in inner
            if atom in atoms.squares
        }

    def argument(self, atom: int) -> Poly:
        return self.atoms.arguments[atom] if atom in self.meanings else self.atoms.poly(atom)

    def is_open(self, atom: int, span: Range) -> bool:
        return atom not in self._roots and bool(span.low < 0 < span.high)

    def slope(self, atom: int, side: int, span: Range) -> Any:
        if atom in self._roots:
            return self._roots[atom][0]
        if not self.is_open(atom, span):
            return ONE if span.high > 0 else ZERO
        if side < 0:
            return ONE if span.high > -span.low else ZERO
        return rounded(span.high / (span.high - span.low), ONE, _SLOPE_BITS)

    def _offset(self, atom: int, side: int, slope: Any, span: Range) -> Any:
        """The most of side * (v - slope * z)."""
        points = span.low, span.high, min(max(span.low, ZERO), span.high)
        if atom not in self._roots:
            return max(side * (max(t, ZERO) - slope * t) for t in points)
        most = max(side * (factor - slope) * t for t in points for factor in self._roots[atom])
        return rounded(most, most, _END_BITS)

    def line(self, atom: int, side: int, slope: Any, span: Range) -> Formula:
        """offset + side * (slope * z - v) >= 0. It is derived as near the root of the proof as it can be."""
        if (side, slope) not in span.lines:
            offset = self._offset(atom, side, slope, span)
            if side < 0 and not offset and atom not in self._roots:
                fact = self.meanings[atom][int(slope)]
            elif span.wider and self._offset(atom, side, slope, span.wider) == offset:
                fact = self.line(atom, side, slope, span.wider)
            else:
                self.tick(30 + len(self.argument(atom)))
                fact = Formula(">=", _line(self.atoms.poly(atom), self.argument(atom), side, slope, offset))
                span.scope.defer(
                    fact, lambda rest: self._prove(atom, (side, slope, offset), span, fact, rest)
                )
            span.lines[side, slope] = fact
        return span.lines[side, slope]

    def _prove(self, atom: int, line: tuple[int, Any, Any], span: Range, fact: Formula, rest: Proof) -> Proof:
        """The multipliers are found for a model whose argument is one variable."""
        model = Atoms(fmpq)
        z = model.new("variable")
        v = model.root(self.atoms.squares[atom], z) if atom in self._roots else model.relu(z)
        *known, choice = meaning = model.meaning(1)
        denial = Formula(">", negative(fact.poly))
        known.append(Formula(">", negative(_line(v, z, *line))))
        real: dict[Formula, Terms] = {known[-1]: [(ONE, [denial])]}
        for side, end in span.ends.items():
            known.append(Formula(">=", combine([(side * end.value, model.one), (-side * ONE, z)])))
            real[known[-1]] = [(end.weight, [end.fact])]
        for own, theirs in zip(meaning, self.meanings[atom], strict=True):
            real |= {a: [(ONE, [b])] for a, b in zip(own.signs(), theirs.signs(), strict=True)}
        if found := conflict(known, self.tick):
            refuted = summed(inlined(found, real))
        else:
            cases = (
                (
                    theirs.conjuncts(),
                    summed(inlined(contradiction([*known, *own.conjuncts()], self.tick), real)),
                )
                for own, theirs in zip(choice.parts, self.meanings[atom][-1].parts, strict=True)
            )
            refuted = branching(["cases", self.meanings[atom][-1]], cases)
        return node(["sign", fact.poly], [([denial], refuted), ([fact], rest)])

    def top(
        self, poly: Poly, ranges: Ranges, *, is_flat: bool = False, choose: Choice | None = None
    ) -> tuple[Any, Terms]:
        """An upper bound, and facts whose sum is that minus the polynomial. Flat lines give interval arithmetic."""
        rest, terms = dict(poly), []

        def add(weight: Any, fact: Formula) -> None:
            self.tick(4 + len(fact.poly))
            terms.append((weight, [fact]))
            for monomial, c in fact.poly.items():
                rest[monomial] = rest.get(monomial, ZERO) + weight * c

        self.tick(len(self.inner) / 8)
        for atom in reversed(self.inner):
            for weight, (fact,) in choose(atom, rest.get((atom,), ZERO)) if choose else ():
                add(weight, fact)
            if a := rest.get((atom,)):
                side, span = 1 if a > 0 else -1, ranges[atom]
                slope = ZERO if is_flat else self.slope(atom, side, span)
                # Unless they are rounded, the multipliers grow by the length of a weight at each layer.
                is_long = slope and a.height_bits() > _LONG_BITS and atom not in self._roots
                if is_long and (excess := rounded(a, a, _SHORT_BITS) - a):
                    add(excess, self.meanings[atom][0])
                add(abs(rest[atom,]), self.line(atom, side, slope, span))
        for atom in self.inputs:
            if a := rest.get((atom,)):
                end = ranges[atom].ends[1 if a > 0 else -1]
                add(abs(a) * end.weight, end.fact)
        return rest.get((), ZERO), terms

    def tighten(self, ranges: Ranges, scope: Scope, *, is_deep: bool) -> Proof | None:
        """Narrow the ranges in order. Returns a proof if one turns out empty."""
        for atom in self.inner:
            z = self.argument(atom)
            for is_flat in (True, False) if is_deep else (True,):
                old = ranges.get(atom)
                if not is_flat and not (self.is_open(atom, ranges[atom]) and max(z)[0] in self.meanings):
                    break
                tops = {s: self.top(combine([(s * ONE, z)]), ranges, is_flat=is_flat) for s in (1, -1)}
                ends = dict(old.ends) if old else {}
                width = abs(tops[1][0] + tops[-1][0])
                for side, (top, terms) in tops.items():
                    is_kept = top.height_bits() <= _SHORT_BITS or not width
                    value = top if is_kept else rounded(top, width, _END_BITS)
                    before = side * old.ends[side].value if old else value
                    # A small gain is not worth deriving the lines again.
                    if not old or value <= 0 < before or value < before - (old.high - old.low) / 64:
                        ends[side] = End(side * value, ONE, _bound(z, side, value, value - top, terms, scope))
                if not old or ends != old.ends:
                    ranges[atom] = span = Range(ends, scope, old)
                    if span.low > span.high:
                        return summed([(end.weight, [end.fact]) for end in ends.values()])
        return None


def _line(v: Poly, z: Poly, side: int, slope: Any, offset: Any) -> Poly:
    return combine([(side * slope, z), (-side * ONE, v), (offset, {(): ONE})])


def _bound(z: Poly, side: int, value: Any, slack: Any, terms: Terms, scope: Scope) -> Formula:
    fact = Formula(">=", combine([(-side * ONE, z), (value, {(): ONE})]))
    step = combination([*terms, (slack, [])] if slack else terms)
    return scope.defer(fact, lambda rest: node(step, [([fact], rest)]))
