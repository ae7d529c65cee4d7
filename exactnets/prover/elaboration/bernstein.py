"""A curve that fails by Bernstein's test, on a region with an interior and no lines.

On a simplex, a point is a sum of the vertices whose weights are linear facts, and the test's coefficients make the
polynomial a sum of products of those. Any other region is cut into simplices on its own vertices.
"""

from collections.abc import Sequence

from exactnets.checker.cells import Vector, compose, dot
from exactnets.checker.logic import Formula, Poly, combine, degree, negative
from exactnets.prover.derivation import ONE
from exactnets.prover.elaboration.limits import Stuck
from exactnets.prover.elaboration.products import by_products
from exactnets.prover.elaboration.regions import Region
from exactnets.prover.elaboration.scopes import SATISFIED, Scope, summed
from exactnets.prover.steps import Proof, Terms

Weights = list[tuple[Poly, Vector]]


def by_bernstein(region: Region, curve: Formula) -> Proof:
    cone = region.cone
    if len(cone.rays) > len(region.axes) + 1 and (proof := by_products(region, [curve])):
        return proof

    def pulled(part: Region, face: list[int], weights: Weights) -> Proof:
        """What the weights leave of the point lies on the face. Take off all that it can of one more ray."""
        if not face:
            return _on_simplex(part, curve, weights)
        ray, distances = cone.rays[face[0]], {}
        for bit, normal in enumerate(cone.normals):
            if rate := dot(normal, ray):
                taken = [(-dot(normal, other) * ONE / rate, weight) for weight, other in weights]
                below = frozenset(index for index in face if cone.tight[index] >> bit & 1)
                distances[below] = combine([(ONE / rate, region.plane(normal)), *taken])
        facets = [below for below in distances if not any(below < other for other in distances)]
        return part.least(
            [distances[facet] for facet in facets],
            lambda piece, k: pulled(piece, sorted(facets[k]), [*weights, (distances[facets[k]], ray)]),
        )

    return pulled(region, list(range(len(cone.rays))), [])


def _on_simplex(region: Region, curve: Formula, weights: Weights) -> Proof:
    scope, order = Scope(region.tick), degree(curve.poly)
    scales, facts = zip(*(region.implied(weight, scope) for weight, _ in weights), strict=True)
    coordinates: list[Poly] = [
        {(k,): scales[k] * entry for k, entry in enumerate(column) if entry}
        for column in zip(*(ray for _, ray in weights), strict=True)
    ]
    expansion = compose(region.indexed(negative(curve.poly)), coordinates, region.tick)
    one = compose({(0,) * order: ONE}, coordinates, region.tick)
    slack = min(expansion.get(monomial, 0) / c for monomial, c in one.items())
    expansion = combine([(ONE, expansion), (-slack, one)])
    region.tick(len(expansion) ** 2)

    def products(chosen: Sequence[Formula], monomials: Sequence[tuple[int, ...]]) -> Terms:
        return [(expansion[monomial], [chosen[k] for k in monomial]) for monomial in monomials]

    if slack or curve.word == ">" or any(all(facts[k].word == ">" for k in m) for m in expansion):
        return scope.justify(summed([(ONE, [curve]), *products(facts, list(expansion))]))
    # The sum is 0, so a product must be strict. Some vertex with a pure power has a positive weight.
    pure = [monomial for monomial in expansion if monomial[0] == monomial[-1]]
    rest = scope.combine([(ONE, [curve]), *products(facts, [m for m in expansion if m not in pure])])

    def first_positive(part: Region, left: list[int]) -> Proof:
        if not left:
            raise Stuck(SATISFIED)
        poly = facts[left[0]].poly

        def close(piece: Region) -> Proof:
            own = Scope(region.tick)
            scale, strict = piece.implied(poly, own)
            others = [monomial for monomial in pure if monomial[0] != left[0]]
            power = expansion[(left[0],) * order] * scale**order, [strict] * order
            return own.justify(summed([(ONE, [rest]), power, *products(facts, others)]))

        return part.split(negative(poly), close, lambda piece: first_positive(piece, left[1:]))

    return scope.justify(first_positive(region, [monomial[0] for monomial in pure]))
