"""Where to split, so that what must be a whole number is one.

No whole number lies between k and k + 1, whatever sum it is the value of. So the choice of a sum needs no proof.
"""

from collections.abc import Iterator, Sequence
from math import gcd, lcm

from flint import fmpq, fmpq_mat, fmpz_mat

from exactnets.checker.logic import Atoms, Formula, Monomial, Poly, combine, is_constant
from exactnets.prover.simplex import Pair, Simplex

_MOST_ENTRIES, _LONGEST = 10_000, 32


def is_whole(atoms: Atoms, monomial: Monomial) -> bool:
    return atoms.integers.issuperset(monomial)


def split_beside(atoms: Atoms, fact: Formula) -> Poly | None:
    """For a >= fact about whole numbers, the p for which it says p >= 1 and its negation p <= 0."""
    if fact.word != ">=" or is_constant(fact.poly) or not all(is_whole(atoms, m) for m in fact.poly):
        return None
    form = _primitive({monomial: c for monomial, c in fact.poly.items() if monomial})
    top = max(form)
    return combine([(1, form), ((fact.poly.get((), 0) * form[top] / fact.poly[top]).floor() + 1, atoms.one)])


def split_between(atoms: Atoms, simplex: Simplex, *, plainly: bool) -> Poly | None:
    """A whole p with 0 < p < 1 at the solution, if some whole atom is not whole there."""
    facts = simplex.facts()
    monomials = sorted({monomial for fact in facts for monomial in fact.poly if monomial})
    alone = [{monomial: fmpq(1)} for monomial in monomials if is_whole(atoms, monomial)]
    if all(_floor(simplex.value(form)) is None for form in alone):
        return None
    for form in _sums([] if plainly else facts, atoms, simplex, alone):
        below = _floor(simplex.value(form))
        if below is not None and max(c.height_bits() for c in form.values()) <= _LONGEST:
            return combine([(1, form), (-below, atoms.one)])
    return None


def _sums(facts: Sequence[Formula], atoms: Atoms, simplex: Simplex, alone: list[Poly]) -> Iterator[Poly]:
    """Those that few of the facts pin down come first. Single atoms would often go on for ever."""
    equalities = [fact.poly for fact in facts if fact.word == "=="]
    tight = [fact.poly for fact in facts if fact.word != "==" and not simplex.value(fact.poly)[0]]
    for polys in [equalities, *([*equalities, poly] for poly in tight)]:
        yield from _lattice(polys, atoms, simplex)
    real = [poly for poly in tight if not all(is_whole(atoms, monomial) for monomial in poly)]
    yield from _lattice(equalities + real, atoms, simplex)
    yield from alone


def _lattice(polys: list[Poly], atoms: Atoms, simplex: Simplex) -> list[Poly]:
    """A basis of the sums of whole atoms, with whole weights, that are combinations of the polynomials."""
    columns = sorted({m for poly in polys for m in poly if m}, key=lambda m: (is_whole(atoms, m), m))
    whole = [monomial for monomial in columns if is_whole(atoms, monomial)]
    if not whole or len(polys) * len(columns) > _MOST_ENTRIES:
        return []
    simplex.tick(20 + len(polys) * len(columns))
    reduced, rank = fmpq_mat([[poly.get(m, 0) for m in columns] for poly in polys]).rref()
    reals = len(columns) - len(whole)
    rows = [row[reals:] for row in reduced.tolist()[:rank] if not any(row[:reals])]
    if not rows:
        return []
    matrix = fmpq_mat(rows).numer_denom()[0]
    square = fmpz_mat(matrix.transpose().hnf().tolist()[: len(rows)]).transpose()
    basis = fmpq_mat(square).solve(fmpq_mat(matrix)).numer_denom()[0].lll(gram="exact")
    return [{m: fmpq(c) for m, c in zip(whole, row, strict=True) if c} for row in basis.tolist()]


def _primitive(form: Poly) -> Poly:
    scale = fmpq(lcm(*(int(c.q) for c in form.values())), gcd(*(int(c.p) for c in form.values())))
    return combine([(scale, form)])


def _floor(value: Pair) -> fmpq | None:
    """None for a whole number."""
    a, b = value
    return None if a.q == 1 and not b else fmpq(a.floor() - int(a.q == 1 and b < 0))
