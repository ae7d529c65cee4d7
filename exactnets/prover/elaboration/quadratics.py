"""One quadratic q >= 0 or q > 0 that fails throughout a region with an interior. This always finds a proof.

Mostly one sum of products and squares will do. Otherwise slide the point along an axis, the way in which p = -q
falls, until it meets a wall or p stops falling. With the slope g and the leading coefficient c of p along the axis, a
slide of t >= 0 lowers p by t (g - c t), a product of two linear facts. What is left has one variable less.
"""

from collections.abc import Callable, Sequence
from functools import partial

from flint import fmpq

from exactnets.checker.cells import as_matrix, dot, stationary_points
from exactnets.checker.logic import Formula, Poly, combine, is_constant, key, negative
from exactnets.prover.algebra import by_powers, completed_squares, curved_atoms, value_at
from exactnets.prover.derivation import ONE
from exactnets.prover.elaboration.limits import Stuck
from exactnets.prover.elaboration.products import by_products
from exactnets.prover.elaboration.regions import Region, primitive
from exactnets.prover.elaboration.scopes import SATISFIED, Scope
from exactnets.prover.steps import Proof

Refuter = Callable[[Sequence[Formula]], Proof]


def by_quadratic(region: Region, curve: Formula, refute: Refuter) -> Proof:
    """`refute` takes the facts of a problem of lower dimension."""
    return by_products(region, [curve], _roots(region, curve)) or _Slide(region, curve, refute).start(region)


def _roots(region: Region, curve: Formula) -> list[Poly]:
    """A square in a sharp bound is 0 where the bound is attained."""
    low, cone = negative(curve.poly), region.cone
    if cone.lines:
        return list(map(primitive, completed_squares(low)))
    form = as_matrix(negative(region.curve(curve)[1]), len(region.axes) + 1)
    # With the vertices first, each face is searched from one of them.
    order = sorted(range(len(cone.rays)), key=lambda index: not cone.rays[index][0])
    cone = cone._replace(rays=[cone.rays[i] for i in order], tight=[cone.tight[i] for i in order])
    vertices = {mask for ray, mask in zip(cone.rays, cone.tight, strict=True) if ray[0]}
    points = [
        {axis: fmpq(entry, point[0]) for axis, entry in zip(region.axes, point[1:], strict=True)}
        for point in stationary_points(cone, form, [1], vertices, partial(region.tick, 50))
        if all(dot(normal, point) >= 0 for normal in cone.normals)
    ]
    best = min(points, key=partial(value_at, low))
    bent = completed_squares({monomial: c for monomial, c in low.items() if len(monomial) == 2})
    roots = [
        primitive(combine([(ONE if poly[max(poly)] > 0 else -ONE, centred)]))
        for poly in (*(wall.poly for wall in region.facets()), *bent)
        for centred in [combine([(ONE, poly), (-value_at(poly, best), {(): ONE})])]
    ]
    return list({key(root): root for root in roots}.values())


class _Slide:
    """Side 1 is down the axis, towards its lower bounds, and side -1 is up."""

    def __init__(self, region: Region, curve: Formula, refute: Refuter) -> None:
        self.curve, self.refute, self.walls = curve, refute, region.facets()
        axis = min(sorted(curved_atoms([curve.poly])), key=lambda a: sum((a,) in w.poly for w in self.walls))
        _, linear, leading, *_ = [*by_powers(negative(curve.poly), axis), {}]
        self.rates = {wall: wall.poly.get((axis,), 0) for wall in self.walls}
        self.bend = leading.get((), fmpq(0))
        self.slope = combine([(ONE, linear), (2 * self.bend, {(axis,): ONE})])

    def _stops(self, side: int) -> tuple[list[Poly], int]:
        """The distance to each wall on that side, and how many of the first must win their ties.

        A point is not on a strict wall, so its slide to one is long enough to make the new quadratic strict.
        """
        walls = sorted((w for w in self.walls if side * self.rates[w] > 0), key=lambda wall: wall.word != ">")
        strict = 0 if self.curve.word == ">" else sum(wall.word == ">" for wall in walls)
        return [combine([(side / self.rates[wall], wall.poly)]) for wall in walls], strict

    def start(self, region: Region) -> Proof:
        if self.bend > 0:
            return self._go(1, region)

        def allows_level(side: int) -> bool:
            distances, strict = self._stops(side)
            return bool(distances) and (self.bend < 0 or not strict)

        def level(part: Region) -> Proof:
            return self.refute([*part.facts(), self.curve])

        down, up = partial(self._go, 1), partial(self._go, -1)
        if allows_level(1) and region.side(self.slope) > 0:
            return down(region)
        return region.split(
            negative(self.slope), down, up if allows_level(-1) else lambda r: r.split(self.slope, up, level)
        )

    def _go(self, side: int, region: Region) -> Proof:
        distances, strict = self._stops(side)
        to_bottom = [combine([(side / (2 * self.bend), self.slope)])] if self.bend > 0 else []
        if not (stops := distances + to_bottom):
            raise Stuck(SATISFIED)

        def close(part: Region, index: int) -> Proof:
            is_bottom = index == len(distances)
            # The bottom is past no wall below, and may yet be past one above.
            return (
                self._go(-1, part)
                if is_bottom and side > 0
                else self._moved(part, side, stops[index], is_bottom)
            )

        return region.least(stops, close, strict)

    def _moved(self, region: Region, side: int, distance: Poly, is_bottom: bool) -> Proof:
        scope = Scope(region.tick)
        if is_bottom:
            gain = self.bend, [scope.square(distance)]
        else:
            fall = combine([(side * ONE, self.slope), (-self.bend, distance)])
            (a, first), (b, second) = region.implied(distance, scope), region.implied(fall, scope)
            gain = a * b, [first, second]
        facts = [wall for wall in self.walls if not self.rates[wall]]
        for wall, rate in self.rates.items():
            if rate and not is_constant(moved := combine([(ONE, wall.poly), (-side * rate, distance)])):
                facts.append(region.implied(moved, scope)[1])
        return scope.justify(self.refute([*facts, scope.combine([(ONE, [self.curve]), gain])]))
