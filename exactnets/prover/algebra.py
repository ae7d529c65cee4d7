"""Polynomial algebra that only the search needs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx

from exactnets.checker.logic import Formula, Monomial, Poly, combine, degree, multiply
from exactnets.core.algebraic import HIGH_DEGREE
from exactnets.runtime.tasks import stoppable

MAX_FACTORED_TERMS = 300


def atoms_of(polys: Iterable[Poly]) -> set[int]:
    return {atom for poly in polys for monomial in poly for atom in monomial}


def curved_atoms(polys: Iterable[Poly]) -> set[int]:
    """Those that stand in a product."""
    return {atom for poly in polys for monomial in poly if len(monomial) > 1 for atom in monomial}


def leading(poly: Poly) -> Monomial:
    """The monomial of highest degree and newest atoms. Multiplying two monomials by a third keeps their order."""
    return max(poly, key=lambda monomial: (len(monomial), monomial[::-1]))


def quotient(poly: Poly, divisor: Monomial) -> Poly:
    """The terms that the monomial divides, divided by it."""
    found = {}
    for monomial, coefficient in poly.items():
        rest = list(monomial)
        for atom in divisor:
            if atom not in rest:
                break
            rest.remove(atom)
        else:
            found[tuple(rest)] = coefficient
    return found


def polys_of(formulas: Iterable[Formula]) -> list[Poly]:
    return [sign.poly for formula in formulas for sign in formula.signs()]


def value_at(poly: Poly, values: Mapping[int, Any] | Sequence[Any]) -> Any:
    total = 0
    for monomial, term in poly.items():
        for atom in monomial:
            term = values[atom] * term
        total = term + total
    return total


def by_powers(poly: Poly, atom: int) -> list[Poly]:
    """The coefficients of atom^0, atom^1, ..."""
    powers: list[Poly] = [{} for _ in range(1 + max((m.count(atom) for m in poly), default=0))]
    for monomial, coefficient in poly.items():
        powers[monomial.count(atom)][tuple(other for other in monomial if other != atom)] = coefficient
    return powers


def factors(poly: Poly) -> list[tuple[Poly, int]]:
    """The irreducible factors with their multiplicities, without the constant."""
    if degree(poly) < 2 or len(poly) > MAX_FACTORED_TERMS:
        return [(poly, 1)]
    return stoppable(_factored, poly, is_long=degree(poly) > HIGH_DEGREE)


def _factored(poly: Poly) -> list[tuple[Poly, int]]:
    names = sorted(atoms_of([poly]))
    ring = fmpq_mpoly_ctx.get(("x", len(names)), "lex")
    lifted = ring.from_dict({tuple(map(m.count, names)): fmpq(c) for m, c in poly.items()})
    return [
        (
            {
                tuple(
                    name for name, power in zip(names, powers, strict=True) for _ in range(power)
                ): coefficient
                for powers, coefficient in factor.to_dict().items()
            },
            int(multiplicity),
        )
        for factor, multiplicity in lifted.factor()[1]
    ]


def completed_squares(poly: Poly) -> list[Poly]:
    """The polynomials whose squares appear on completing the square in one atom after another."""
    roots = []
    for atom in sorted(atoms_of([poly])):
        powers = by_powers(poly, atom) if (atom, atom) in poly else []
        if len(powers) == 3 and list(powers[2]) == [()] and powers[2][()] > 0:
            root = combine([(1, {(atom,): fmpq(1)}), (1 / (2 * powers[2][()]), powers[1])])
            poly = combine([(1, poly), (-powers[2][()], multiply(root, root))])
            roots.append(root)
    return roots
