"""A rational point that satisfies some polynomial facts, which ends the search for a proof that there is none.

Floats find a candidate, by reflecting a point in each violated fact in turn, after Agmon, Motzkin and Schoenberg.
Only + - * / and roots are used, so every machine finds the same one. It is then tested exactly.
"""

import random
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from math import sqrt
from typing import Any

from flint import fmpq

from exactnets.checker.logic import Formula, Monomial, Poly, combine, has_sign
from exactnets.core.algebraic import to_fraction
from exactnets.prover.algebra import atoms_of, value_at
from exactnets.prover.simplex import Simplex
from exactnets.runtime.budget import Tick

_SWEEPS, _FIRST_MARGIN, _DECAY, _OVERSHOOT, _FAR, _FLAT = 40, 1 / 8, 0.8, 1.5, 1e9, 1e-24

_Row = tuple[bool, list[tuple[float, Monomial]]]


def point_satisfying(
    facts: Sequence[Formula], start: Mapping[int, Fraction], whole: Collection[int], seed: int, tick: Tick
) -> dict[int, Fraction] | None:
    """The atoms in `whole` are whole numbers in it, if such a point is as easy to find."""
    generator, atoms = random.Random(seed), sorted(atoms_of(fact.poly for fact in facts))
    rows = []
    for fact in facts:
        largest = max(map(abs, fact.poly.values()))
        rows.append((fact.word == "==", [(float(c / largest), m) for m, c in fact.poly.items()]))
    near = {atom: float(min(max(start.get(atom, 0), -_FAR), _FAR)) for atom in atoms}
    point = {atom: near[atom] + (generator.random() - 0.5) * 2**seed / 2 for atom in atoms}
    if not _relax(rows, point, (), tick):
        return None
    if fixed := [atom for atom in atoms if atom in whole]:
        rounded = point | {atom: float(round(point[atom])) for atom in fixed}
        if _relax(rows, rounded, fixed, tick) and (found := _exact(facts, rounded, fixed, tick)):
            return found
    return _exact(facts, point, (), tick)


def _relax(rows: Sequence[_Row], point: dict[int, float], fixed: Collection[int], tick: Tick) -> bool:
    """False if the point runs away."""
    margin, work = _FIRST_MARGIN, sum(1 + len(terms) for _, terms in rows) / 2
    for _ in range(_SWEEPS):
        tick(work)
        margin, moved = margin * _DECAY, False
        for is_equality, terms in rows:
            value = 0.0
            for term, monomial in terms:
                for atom in monomial:
                    term *= point[atom]
                value += term
            if value > margin / 64 and not is_equality:
                continue
            slopes: dict[int, float] = {}
            for coefficient, monomial in terms:
                for place, atom in enumerate(monomial):
                    term = coefficient
                    for other in monomial[:place] + monomial[place + 1 :]:
                        term *= point[other]
                    slopes[atom] = slopes.get(atom, 0) + term * (atom not in fixed)
            size = 0.0
            for slope in slopes.values():
                size += slope * slope
            if size > _FLAT:
                step = (-value if is_equality else margin * sqrt(size) - _OVERSHOOT * value) / size
                for atom, slope in slopes.items():
                    point[atom] += step * slope
                moved = True
            tick(4 + 2 * len(terms))
        if not all(abs(value) < _FAR for value in point.values()):
            return False
        if not moved:
            break
    return True


def _exact(
    facts: Sequence[Formula], point: Mapping[int, float], fixed: Collection[int], tick: Tick
) -> dict[int, Fraction] | None:
    """Round all of the point, or else enough of it to leave linear facts about the rest."""
    for bits in (2, 8, 24):
        tick(5 * len(point) + 30)
        rounded = {atom: fmpq(round(value * 2**bits), 2**bits) for atom, value in point.items()}
        if all(has_sign(fact.word, value_at(fact.poly, rounded)) for fact in facts):
            return {atom: to_fraction(value) for atom, value in rounded.items()}
    pinned, monomials = set(fixed), {monomial for fact in facts for monomial in fact.poly}
    while curved := [free for m in monomials if len(free := [a for a in m if a not in pinned]) > 1]:
        counts = Counter(atom for free in curved for atom in free)
        pinned.add(max(sorted(counts), key=counts.__getitem__))
    for bits in (2, 12):
        values = {atom: fmpq(round(point[atom] * 2**bits), 2**bits) for atom in sorted(pinned)}
        simplex = Simplex(tick)
        tick(sum(20 + 5 * len(fact.poly) for fact in facts))
        if not any(simplex.add(Formula(f.word, _at(f.poly, values))) for f in facts) and not simplex.solve():
            exact = {atom: to_fraction(value) for atom, value in values.items()}
            return dict.fromkeys(point, Fraction(0)) | simplex.model() | exact
    return None


def _at(poly: Poly, values: Mapping[int, Any]) -> Poly:
    return combine(
        (
            value_at({tuple(a for a in m if a in values): c}, values),
            {tuple(a for a in m if a not in values): fmpq(1)},
        )
        for m, c in poly.items()
    )
