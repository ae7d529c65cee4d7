"""A single sum of products of a region's walls. Where there is one, it is the shortest proof."""

from collections.abc import Sequence
from itertools import combinations_with_replacement, islice
from math import comb

from exactnets.checker.logic import Formula, Poly, degree, multiply
from exactnets.prover.derivation import ONE
from exactnets.prover.elaboration.regions import Region
from exactnets.prover.elaboration.scopes import Scope, inlined, summed
from exactnets.prover.products import PER_ROUND
from exactnets.prover.simplex import Simplex
from exactnets.prover.steps import Proof, Terms

MAX_PRODUCTS = 350


def by_products(region: Region, curves: Sequence[Formula], roots: Sequence[Poly] = ()) -> Proof | None:
    """Products up to the degree of the curves, and the squares of the roots."""
    tick, scope, simplex = region.tick, Scope(region.tick), Simplex(region.tick)
    walls, order = [] if region.flat_wall() else region.facets(), max(degree(curve.poly) for curve in curves)
    if comb(len(walls) + order, order) > MAX_PRODUCTS:
        return None
    polys: dict[tuple[Formula, ...], Poly] = {(wall,): wall.poly for wall in walls}
    sums: dict[Formula, Terms] = {}
    for count in range(2, order + 1):
        for chosen in combinations_with_replacement(walls, count):
            poly = polys[chosen] = multiply(polys[chosen[:-1]], chosen[-1].poly)
            tick(20 + 4 * len(poly))
            word = ">" if all(wall.word == ">" for wall in chosen) else ">="
            sums[Formula(word, poly)] = [(ONE, list(chosen))]
    pool, new = [*map(scope.square, roots), *sums], [*curves, *walls]
    while new:
        tick(sum(len(fact.poly) for fact in pool) + sum(15 + 8 * len(fact.poly) for fact in new))
        if found := simplex.conflict(new):
            return scope.justify(summed(inlined(found, sums)))
        new = list(islice((fact for fact in pool if not simplex.satisfies(fact)), PER_ROUND))
    return None
