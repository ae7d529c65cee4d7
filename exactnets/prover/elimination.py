"""Fewer atoms for the same problem: equalities are substituted, denominators cleared, and linear atoms projected out.

The facts that are left can all hold if and only if the first ones can.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from fractions import Fraction
from functools import cache
from math import ceil, floor
from typing import Any

from exactnets.checker.logic import Atoms, Formula, Monomial, Poly, combine, is_constant, key
from exactnets.core.algebraic import to_fraction
from exactnets.prover.algebra import atoms_of, by_powers, curved_atoms, leading, quotient, value_at
from exactnets.prover.derivation import ONE, Derivation, is_false

_GROWTH = 2


class Elimination:
    def __init__(
        self, atoms: Atoms, facts: Iterable[Formula], identities: Mapping[int, Formula], derive: Derivation
    ) -> None:
        """`identities` has r r = r z for some atoms r = relu(z), which spares the proof their phases."""
        self.atoms, self.derive, self.tick = atoms, derive, derive.tick
        self._inside = cache(lambda fact: atoms_of([fact.poly]))
        self._direction = cache(self._line)
        self._removed: list[tuple[int, list[Formula]]] = []
        """Each atom that is gone, with the facts that were linear in it when it went."""
        self.facts = list(facts)
        for atom, identity in identities.items():
            self.facts = [self._remainder(fact, identity, (atom, atom)) for fact in self.facts]
        self._tidy()
        while self._substitute() or self._clear() or self._reduce() or self._project():
            self._tidy()

    def completed(self, values: Mapping[int, Any]) -> dict[int, Any]:
        """With values for the atoms that are gone. They satisfy the first facts if these satisfy the last."""
        point: dict[int, Any] = defaultdict(Fraction, values)
        for atom, facts in reversed(self._removed):
            lows, highs = [], []
            for fact in facts:
                self.tick(10 + 5 * len(fact.poly))
                exact = {monomial: to_fraction(c) for monomial, c in fact.poly.items()}
                rest, slope = (value_at(part, point) for part in by_powers(exact, atom))
                if slope != 0:
                    end = -rest / slope, fact.word == ">"
                    lows += [end] if fact.word == "==" or slope > 0 else []
                    highs += [end] if fact.word == "==" or slope < 0 else []
            point[atom] = _within(lows, highs, point[atom], atom in self.atoms.integers)
        return dict(point)

    def _line(self, fact: Formula) -> tuple[Hashable, bool, Any]:
        """The sum that a fact bounds, whether from below, and by what."""
        self.tick(5 + 2 * len(fact.poly))
        lead = fact.poly[max(fact.poly)]
        return (
            key({m: c for m, c in fact.poly.items() if m}, 1 / lead),
            lead > 0,
            fact.poly.get((), 0) / abs(lead),
        )

    def _tidy(self) -> None:
        """Keep the tightest bounds of each sum, and make an equality of two that meet."""
        self.tick(3 * len(self.facts))
        if false := next(filter(is_false, self.facts), None):
            self.facts = [false]
            return
        kept: dict[Hashable, Formula] = {}
        for fact in self.facts:
            if is_constant(fact.poly):
                continue
            line, is_lower, slack = self._direction(fact)
            if fact.word == "==":
                kept.setdefault((line, "==", slack if is_lower else -slack), fact)
                continue
            rival, opposite = kept.get((line, is_lower)), kept.get((line, not is_lower))
            if opposite and opposite.word == fact.word == ">=" and self._direction(opposite)[2] == -slack:
                name = line, "==", slack if is_lower else -slack
                kept[name] = kept.get(name) or self.derive.equality(fact, kept.pop((line, not is_lower)))
            elif not rival or (slack, fact.word) < (self._direction(rival)[2], rival.word):
                kept[line, is_lower] = fact
        self.facts = list(kept.values())

    def _remainder(self, fact: Formula, equality: Formula, lead: Monomial) -> Formula:
        """The fact, less a multiple of the equality that leaves no multiple of its monomial `lead`."""
        while self._inside(fact).issuperset(lead) and (times := quotient(fact.poly, lead)):
            multiplier = combine([(-1 / equality.poly[lead], times)])
            fact = self.derive.combine([(ONE, [fact]), (multiplier, [equality])])
        return fact

    def _substitute(self) -> bool:
        """Short equalities go first, each for its newest atom. Whole numbers stay if they can."""
        before = len(self._removed)
        while choices := [
            (len(fact.poly), atom in self.atoms.integers, -atom, position)
            for position, fact in enumerate(self.facts)
            if fact.word == "=="
            for atom in self._inside(fact) - curved_atoms([fact.poly])
        ]:
            self.tick(len(self.facts) + 2 * len(choices))
            *_, opposite, position = min(choices)
            equality = self.facts.pop(position)
            self._removed.append((-opposite, [equality]))
            self.facts = [self._remainder(fact, equality, (-opposite,)) for fact in self.facts]
        return len(self._removed) > before

    def _reduce(self) -> bool:
        """An equality that cannot be solved for an atom still rids the other facts of its leading monomial."""
        for equality in self.facts:
            if equality.word == "==" and not is_constant(equality.poly):
                self.tick(5 + len(self.facts))
                lead, before = leading(equality.poly), self.facts
                self.facts = [f if f is equality else self._remainder(f, equality, lead) for f in before]
                if self.facts != before:
                    return True
        return False

    def _clear(self) -> bool:
        """Where k z = 1 and z > 0, multiply by z until k is gone."""
        for inverse in self.facts:
            inside = self._inside(inverse) if inverse.word == "==" else ()
            for atom in sorted((a for a in inside if self.atoms.kinds[a] == "reciprocal"), reverse=True):
                rest, z, *higher = by_powers(inverse.poly, atom)
                positive = self.sign_of(z) if rest and is_constant(rest) and not higher else None
                if positive and positive.word == ">":
                    self._removed.append((atom, [inverse]))
                    self.facts = [
                        self._cleared(f, atom, inverse, positive) for f in self.facts if f is not inverse
                    ]
                    return True
        return False

    def sign_of(self, poly: Poly) -> Formula | None:
        """That the polynomial, or its negative, is >= 0 or > 0, if one fact shows it."""
        line, is_lower, slack = self._line(Formula(">", poly))
        self.tick(len(self.facts))
        for fact in self.facts:
            if fact.word != "==" and not is_constant(fact.poly) and self._direction(fact)[0] == line:
                _, side, own = self._direction(fact)
                spare = ((slack if side == is_lower else -slack) - own) * abs(fact.poly[max(fact.poly)])
                if spare >= 0:
                    return self.derive.combine([(ONE, [fact]), (spare, [])]) if spare else fact
        return None

    def _cleared(self, fact: Formula, atom: int, inverse: Formula, positive: Formula) -> Formula:
        top = max(positive.poly)
        ratio = positive.poly[top] / quotient(inverse.poly, (atom,))[top]
        while atom in self._inside(fact := self._remainder(fact, inverse, leading(inverse.poly))):
            times = combine([(-ratio, quotient(fact.poly, (atom,)))])
            fact = self.derive.combine([(ONE, [fact, positive]), (times, [inverse])])
        return fact

    def _project(self) -> bool:
        """Fourier and Motzkin's step for atoms in no product, as long as it makes few facts."""
        before, curved = len(self._removed), curved_atoms(fact.poly for fact in self.facts)
        sides: dict[int, tuple[list[Formula], list[Formula]]] = defaultdict(lambda: ([], []))
        for fact in self.facts:
            self.tick(2 + len(fact.poly))
            for atom in self._inside(fact) - curved:
                sides[atom][fact.poly[atom,] < 0].append(fact)
        growth = {atom: len(low) * len(high) - len(low) - len(high) for atom, (low, high) in sides.items()}
        gone: set[Formula] = set()
        for atom in sorted(sides, key=lambda atom: (growth[atom], -atom)):
            low, high = sides[atom]
            if growth[atom] <= (0 if gone else _GROWTH) and gone.isdisjoint(low + high):
                gone.update(low + high)
                self._removed.append((atom, low + high))
                self.facts += [
                    self.derive.combine([(1 / a.poly[atom,], [a]), (-1 / b.poly[atom,], [b])])
                    for a in low
                    for b in high
                ]
        self.facts = [fact for fact in self.facts if fact not in gone]
        return len(self._removed) > before


def _within(lows: list[tuple[Any, bool]], highs: list[tuple[Any, bool]], wanted: Any, is_whole: bool) -> Any:
    """A number between the ends, each of which may be excluded. If it can be, it is whole where that is asked."""
    low: Any = max((end for end, _ in lows), default=None)
    high: Any = min((end for end, _ in highs), default=None)
    if low is None:
        if high is None:
            return wanted
        inner = high - 1
    else:
        inner = low + 1 if high is None else (low + high) / 2
    near = [Fraction(to(inner)) for to in (floor, ceil)] if is_whole and isinstance(inner, Fraction) else []
    for value in (wanted, *near) if not is_whole or getattr(wanted, "denominator", 0) == 1 else near:
        gaps = [(value - end, strict) for end, strict in lows] + [
            (end - value, strict) for end, strict in highs
        ]
        if all(gap > 0 or (gap == 0 and not strict) for gap, strict in gaps):
            return value
    return inner
