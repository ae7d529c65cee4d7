"""Any curves on a segment or a half-line.

It is cut until each irreducible factor keeps one strict sign on it, but for at most one with an irrational root. That
root is simple, so its factor takes all three signs, and with each of them the factors contradict some curve.
"""

from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from functools import partial, reduce
from math import prod
from typing import Any

from flint import fmpq, fmpq_poly

from exactnets.checker.logic import Formula, Poly, combine, degree, key, multiply, negative
from exactnets.core.algebraic import between, real_roots, to_fmpq
from exactnets.prover.algebra import factors, value_at
from exactnets.prover.cell_search import centre
from exactnets.prover.derivation import ONE
from exactnets.prover.elaboration.limits import Stuck
from exactnets.prover.elaboration.regions import Region
from exactnets.prover.elaboration.scopes import SATISFIED, Scope, branching, summed
from exactnets.prover.steps import Proof, either, node

Refuter = Callable[[Sequence[Formula], Region], Proof]
Factored = dict[Formula, list[Poly]]
"""For each curve its factors, each as often as it divides."""


def by_roots(region: Region, curves: Sequence[Formula], refute: Refuter) -> Proof | None:
    """None for one irreducible curve without a root here, which halving will close."""
    (axis,), again = region.axes, partial(refute, curves)
    region.tick(sum(100 * degree(curve.poly) ** 2 for curve in curves))
    factored = {c: [piece for piece, power in factors(c.poly) for _ in range(power)] for c in curves}
    pieces = {key(piece): piece for own in factored.values() for piece in own}
    inside = sorted(
        (
            (root, name)
            for name, piece in pieces.items()
            for root in real_roots(fmpq_poly([piece.get((axis,) * k, 0) for k in range(degree(piece) + 1)]))
            if all(root * normal[1] + normal[0] > 0 for normal in region.cone.normals[1:])
        ),
        key=lambda pair: pair[0],
    )
    rational = [root for root, _ in inside if isinstance(root, Fraction)]
    if rational or len(inside) > 1:
        middle = len(inside) // 2
        cut = rational[len(rational) // 2] if rational else between(inside[middle - 1][0], inside[middle][0])
        return region.split(region.plane([-cut.numerator, cut.denominator]), again, again)
    for piece in pieces.values():
        if degree(piece) == 1 and region.where(Formula("==", piece)):
            return region.split(combine([(-region.side(piece) * ONE, piece)]), again, again)
    if not inside and sum(map(len, factored.values())) == 1:
        return None
    scope, (below, above) = Scope(region.tick), centre(region.cone)
    signs: dict[Hashable, Formula] = {
        name: _sign(region, piece, value_at(piece, {axis: fmpq(above, below)}), scope, refute)
        for name, piece in pieces.items()
        if not inside or name != inside[0][1]
    }
    if proof := _violated(factored, signs):
        return scope.justify(proof)
    if not inside:
        raise Stuck(SATISFIED)
    zero = Formula("==", pieces[name := inside[0][1]])

    def close(sign: Formula) -> tuple[list[Formula], Proof]:
        if found := _violated(factored, signs | {name: sign}):
            return [sign], found
        raise Stuck(SATISFIED)

    unequal = zero.negated()
    beside = branching(["cases", unequal], map(close, unequal.disjuncts()))
    return scope.justify(node(either(zero), [([unequal], beside), close(zero)]))


def _sign(region: Region, piece: Poly, sample: Any, scope: Scope, refute: Refuter) -> Formula:
    """That a polynomial without a root on the region has the sign of its sample."""
    positive = piece if to_fmpq(sample) > 0 else negative(piece)
    if degree(piece) == 1:
        return region.implied(positive, scope)[1]
    fact, denial = Formula(">", positive), Formula(">=", negative(positive))
    return scope.defer(
        fact, lambda rest: node(["sign", denial.poly], [([fact], rest), ([denial], refute([denial], region))])
    )


def _violated(factored: Factored, signs: dict[Hashable, Formula]) -> Proof | None:
    for curve, pieces in factored.items():
        if any(key(piece) not in signs for piece in pieces):
            continue
        facts = [signs[key(piece)] for piece in pieces]
        ratio = curve.poly[max(curve.poly)] / prod(fact.poly[max(fact.poly)] for fact in facts)
        if zero := next((fact for fact in facts if fact.word == "=="), None):
            if curve.word == ">":
                facts.remove(zero)
                scale: Poly = {(): -ratio}
                cofactor = reduce(multiply, [fact.poly for fact in facts], scale)
                return summed([(ONE, [curve]), (cofactor, [zero])])
        elif ratio < 0 or curve.word == "==":
            return summed([(ONE if ratio < 0 else -ONE, [curve]), (abs(ratio), facts)])
    return None
