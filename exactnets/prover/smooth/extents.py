"""Which atoms a quantity is a function of, and between which numbers linear reasoning keeps it."""

import math
from collections.abc import Collection, Iterable
from fractions import Fraction
from typing import Any

from exactnets.checker.logic import Atoms, Formula, Poly, combine
from exactnets.checker.writing import reach
from exactnets.core.algebraic import to_fraction
from exactnets.prover.algebra import polys_of
from exactnets.prover.simplex import Simplex
from exactnets.runtime.budget import Tick

Ends = tuple[Any, Any]
"""None stands for no end."""
_WORKED_OUT = ("smooth", "relu", "reciprocal", "root")
_LONG, _GRID = 2**40, 2**30


def axes_of(atoms: Atoms, polys: Iterable[Poly]) -> set[int]:
    """The atoms that must be given for the polynomials to be worked out."""
    floors = [atom for atom, kind in enumerate(atoms.kinds) if kind in ("floor", "call")]
    return {atom for atom in reach(atoms, polys, set(floors)) if atoms.kinds[atom] not in _WORKED_OUT}


def smooth_atoms(atoms: Atoms, facts: Iterable[Formula], sealed: Collection[int] = ()) -> list[int]:
    return sorted(atom for atom in reach(atoms, polys_of(facts), sealed) if atoms.kinds[atom] == "smooth")


def longest_number(atoms: Atoms, facts: Collection[Formula]) -> int:
    """The most bits of a numerator or a denominator. A claim seldom holds or fails by much less than that shows."""
    return max(
        (max(abs(c.numerator), c.denominator).bit_length() for c in numbers_in(atoms, facts)), default=0
    )


def numbers_in(atoms: Atoms, facts: Collection[Formula]) -> list[Any]:
    polys = polys_of(facts)
    for atom in reach(atoms, polys):
        polys += atoms.origins[atom].arguments if atoms.kinds[atom] == "smooth" else [atoms.arguments[atom]]
    return [c for poly in polys for c in poly.values()]


def linear(facts: Iterable[Formula], tick: Tick) -> Simplex | None:
    """A solution of those that are comparisons, with each monomial taken as free."""
    simplex = Simplex(tick)
    signs = [fact for fact in facts if fact.word in (">=", ">", "==")]
    tick(sum(15 + 4 * len(fact.poly) for fact in signs))
    return None if simplex.conflict(signs) else simplex


def ends_of(simplex: Simplex, poly: Poly) -> Ends:
    """A long end is rounded outward."""

    def top(sign: int) -> Fraction | None:
        if not simplex.maximize(signed := combine([(sign, poly)])):
            return None
        value = to_fraction(simplex.value(signed)[0])
        grid = _GRID << max(value.denominator.bit_length() - abs(value.numerator).bit_length(), 0)
        return sign * (value if value.denominator < _LONG else Fraction(math.ceil(value * grid), grid))

    return top(-1), top(1)


def simplest(low: Fraction, high: Fraction) -> Fraction:
    """The number of least denominator from low to high, by continued fractions."""
    if low <= 0 <= high:
        return Fraction(0)
    p, q, r, s = 1, 0, 0, 1
    while (whole := math.ceil(low)) > high:
        p, q, r, s = p * (whole - 1) + r, q * (whole - 1) + s, p, q
        low, high = 1 / (high - whole + 1), 1 / (low - whole + 1)
    return Fraction(p * whole + r, q * whole + s)
