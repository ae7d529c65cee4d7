"""Where to split, so that what must be a whole number is one.

No whole number lies between k and k + 1, whatever sum it is the value of. So the choice of a sum needs no proof.
"""

from collections.abc import Sequence
from math import gcd, lcm

from flint import fmpq

from exactnets.checker.logic import Atoms, Formula, Poly, combine, degree, is_constant
from exactnets.prover.simplex import Pair, Simplex

_LONGEST = 64


def split_beside(atoms: Atoms, fact: Formula) -> Poly | None:
    """For a >= fact about whole numbers, the p for which it says p >= 1 and its negation p <= 0."""
    if fact.word != ">=" or is_constant(fact.poly) or not _is_whole(atoms, fact.poly):
        return None
    scale = _scale(form := {monomial: c for monomial, c in fact.poly.items() if monomial})
    return combine([(scale, form), ((scale * fact.poly.get((), 0)).floor() + 1, atoms.one)])


def split_between(atoms: Atoms, wanted: Sequence[int], simplex: Simplex, turn: int) -> Poly | None:
    """A whole p with 0 < p < 1 at the solution, if one of the wanted atoms is not whole there.

    Splits of one atom at a time can go on for ever, as for 2a = 2b + 1. So most turns take Gomory's: the atom, less the
    whole part of what the tableau says it is.
    """
    simplex.tick(3 * len(wanted))
    broken = [poly for poly in map(atoms.poly, wanted) if _floor(simplex.value(poly)) is not None]
    if not broken:
        return None
    form = plain = broken[turn // 4 % len(broken)]
    for weight, part in simplex.expressed(max(plain)) if turn % 4 < 3 else ():
        if degree(part) == 1 and _is_whole(atoms, part):
            simplex.tick(10 + 3 * len(part))
            whole = combine([(scale := _scale(part), part)])
            if _floor(simplex.value(whole)) is not None:
                form = whole
                break
            form = combine([(1, form), (-(weight / scale + fmpq(1, 2)).floor(), whole)])
    form = form if max(c.height_bits() for c in form.values()) <= _LONGEST else plain
    return combine([(1, form), (-(_floor(simplex.value(form)) or 0), atoms.one)])


def _is_whole(atoms: Atoms, poly: Poly) -> bool:
    return all(map(atoms.integers.issuperset, poly))


def _scale(form: Poly) -> fmpq:
    """What makes its weights whole numbers without a common factor."""
    return fmpq(lcm(*(int(c.q) for c in form.values())), gcd(*(int(c.p) for c in form.values())))


def _floor(value: Pair) -> fmpq | None:
    """None for a whole number."""
    a, b = value
    return None if a.q == 1 and not b else fmpq(a.floor() - int(a.q == 1 and b < 0))
