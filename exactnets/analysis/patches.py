"""Any expression on the cells of its piecewise-linear parts, as Taylor models."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from fractions import Fraction
from typing import Any, NamedTuple

from flint import arb, fmpq

from exactnets.analysis.extents import is_soon_proved
from exactnets.analysis.poles import range_of
from exactnets.analysis.polytopes import lift, vertex
from exactnets.analysis.problem import Cell, Problem
from exactnets.analysis.taylor import Model, Patch
from exactnets.checker.cells import Cone
from exactnets.core import graph
from exactnets.core.algebraic import ball_ends, to_fmpq, to_fraction
from exactnets.core.claims import Comparison, walk_logic
from exactnets.core.expr import Constant, Expr, Output, Product, Reciprocal, Relu, Sum, Variable, rectify
from exactnets.core.precision import give_way, working_precision
from exactnets.core.smooth import Smooth, needs_positive
from exactnets.prover.cell_search import bisector, integral
from exactnets.prover.statement import show_point

_MAX_HALVINGS, _MAX_UNRESOLVED_HALVINGS = 600, 70
_MAX_SLIVERS = 3


class Part(NamedTuple):
    cone: Cone
    patch: Patch
    model: Model
    is_inside: bool
    """Whether all of it is known to meet the domain's curved conditions."""
    is_clear: bool
    """Whether it is known to meet those of them that are smooth."""


class _Straddles(Exception):
    def __init__(self, subject: object, model: Model) -> None:
        self.subject, self.model = subject, model


class Singular(ValueError):
    def __init__(self, near: str) -> None:
        super().__init__(
            f"the function is undefined or has no bound near {near}; leave that out of the domain, "
            "or put en.relu around the argument of a root"
        )
        self.near = near


def place_of(problem: Problem, cone: Cone) -> str:
    return show_point(problem.point([f"{float(x):.6g}" for x in vertex(cone.rays[0])]))


def halves(problem: Problem, cone: Cone, depth: int, is_resolved: bool) -> tuple[Cone, Cone]:
    """A patch that stays without a bound, or never gets narrow, lies on a singularity."""
    limit = (_MAX_HALVINGS if is_resolved else _MAX_UNRESOLVED_HALVINGS) * len(problem.variables)
    if depth > limit or len(cone.rays) < 2:
        raise Singular(place_of(problem, cone))
    return cone.halves(bisector(cone), problem.budget.tick)


def precision_for(width: Fraction) -> AbstractContextManager[None]:
    return working_precision(80 + int(1 / width).bit_length())


def patches_of(problem: Problem, *, cut_kinks: bool) -> Iterator[Patches]:
    """For each case. A patch may reach a little past a jump or an irrational end, where a root must keep a value."""
    for case in problem.cases:
        (root,) = case.outputs
        if problem.has_steps or problem.smooth_conditions:
            new: dict[Any, Any] = {}
            for node in graph.walk([root]):
                if (
                    isinstance(node, Smooth)
                    and node.conditions()
                    and not needs_positive(node.name, node.exponent)
                ):
                    (z,) = graph.substitute(node.children, new)
                    if is_soon_proved(z >= 0, case.domain, case.budget):
                        new[node] = node.rebuild([rectify(z)])
            (root,) = graph.substitute([root], new)
        yield Patches(case, root, cut_kinks=cut_kinks)


class Patches:
    def __init__(self, problem: Problem, root: Expr, *, cut_kinks: bool) -> None:
        """With `cut_kinks`, curved kinks are cut around as the domain's curved edges always are."""
        self.problem, self.cut_kinks, self.root = problem, cut_kinks, root
        self._claims = walk_logic(problem.smooth_conditions)
        self._gaps = {c: c.gap() for c in self._claims if isinstance(c, Comparison)}
        roots = [self.root, *self._gaps.values()]
        linear: set[object] = set()
        for node in graph.walk_inlined([self.root, *problem.smooth_conditions, *roots]):
            if isinstance(node, Variable | Constant | Sum | Relu | Output) and linear.issuperset(
                node.inlined()
            ):
                linear.add(node)
        orders = {root: graph.walk([root], lambda n: () if n in linear else n.inlined()) for root in roots}
        self.leaves = list({node: None for order in orders.values() for node in order if node in linear})
        self._outer = {root: [n for n in order if n not in linear] for root, order in orders.items()}

    def cells(self, *, disjoint: bool = False) -> Iterator[Cell]:
        return self.problem.cells(self.problem.normalise(self.leaves), disjoint=disjoint)

    def vanishes(self, cell: Cell) -> bool:
        """Whether the function is plainly 0 on the cell, as outside an indicator."""
        return not self._outer[self.root] and not cell.values[0][0]

    def parts(self, cell: Cell, cone: Cone) -> Iterator[Part]:
        """Cover a polytope within a cell. Around a curve it is cut into two clear sides and a sliver,
        whose thickness falls with the square of its length."""
        tick = self.problem.budget.tick
        stack: list[tuple[Cone, dict[object, int]]] = [(cone, {})]
        while stack:
            tick()
            give_way()
            cone, signs = stack.pop()
            patch = _patch(cone)
            try:
                verdicts = []
                for index, (word, poly) in enumerate(cell.curves):
                    model = patch.polynomial(lift(poly, patch.dimension))
                    sign = _sign(index, model, signs, len(signs) < _MAX_SLIVERS, strictly=True)
                    verdicts.append(-1 if word == "==" and sign else sign)
                if min(verdicts, default=1) < 0:
                    continue
                models = self._leaves(cell, patch)
                if (verdict := self._verdict(patch, models, signs)) >= 0:
                    model = self._model(self.root, patch, models, signs)
                    yield Part(cone, patch, model, all([*verdicts, verdict]), verdict > 0)
            except _Straddles as straddle:
                stack += [
                    (side, signs | {straddle.subject: s})
                    for s, side in _sides(cone, patch, straddle.model, tick)
                ]

    def on_hull(self, cell: Cell, points: Sequence[Sequence[Any]]) -> Model:
        patch = Patch(points)
        return self._model(self.root, patch, self._leaves(cell, patch), None)

    def high_beside_pole(self, cell: Cell, cone: Cone) -> Any:
        """A rough upper bound, perhaps infinite, for a function that is known to be defined."""
        models = self._leaves(cell, _patch(cone))
        ranges = {leaf: (to_fraction(model.low), to_fraction(model.high)) for leaf, model in models.items()}
        for node in self._outer[self.root]:
            ranges[node] = range_of(node, [ranges[child] for child in node.inlined()])
        return ranges[self.root][1]

    def _leaves(self, cell: Cell, patch: Patch) -> dict[Any, Model]:
        return {
            leaf: patch.polynomial(lift(poly, patch.dimension, scale))
            for leaf, (poly, scale) in zip(self.leaves, cell.values, strict=True)
        }

    def _verdict(self, patch: Patch, models: dict[Any, Model], signs: dict[object, int]) -> int:
        """1 if the smooth conditions hold on all of the patch, -1 if on none of it, and otherwise 0."""
        found: dict[object, int] = {}
        # A sliver is in doubt whatever the other conditions say, so it is cut no further.
        may_cut = all(signs.get(claim, 1) for claim in self._gaps)
        for claim in self._claims:
            if isinstance(claim, Comparison):
                gap = self._model(self._gaps[claim], patch, models, None)
                if not gap.size:
                    found[claim] = -1 if claim.relation == "<" else 1
                else:
                    sign = _sign(claim, gap, signs, may_cut, strictly=True)
                    found[claim] = -abs(sign) if claim.relation == "==" else sign
            else:
                verdicts = [found[child] for child in claim.children]
                if claim.word in ("not", "implies"):
                    verdicts[0] = -verdicts[0]
                found[claim] = min([1, *verdicts]) if claim.word == "and" else max([-1, *verdicts])
        return min((found[claim] for claim in self.problem.smooth_conditions), default=1)

    def _model(
        self, root: Any, patch: Patch, models: dict[Any, Model], signs: dict[object, int] | None
    ) -> Model:
        """`models` holds those of the leaves, and gains the others."""
        may_cut = self.cut_kinks and signs is not None and len(signs) < _MAX_SLIVERS
        for node in self._outer[root]:
            if node in models:
                continue
            operands = [models[child] for child in node.inlined()]
            match node:
                case Sum():
                    model = patch.add(
                        to_fmpq(node.offset), zip(map(to_fmpq, node.weights), operands, strict=True)
                    )
                case Product():
                    model = patch.times(*operands)
                case Reciprocal():
                    model = patch.apply("pow", Fraction(-1), *operands)
                case Smooth():
                    model = patch.apply(node.name, node.exponent, *operands)
                case Relu():
                    # The two halves of an absolute value share one kink.
                    (z,) = node.children
                    is_mirror = isinstance(z, Sum) and z.weights == (Fraction(-1),) and not z.offset
                    subject = z.children[0] if is_mirror else z
                    sign = _sign(subject, models[subject], signs or {}, may_cut, strictly=False)
                    model = patch.relu(operands[0], -sign if is_mirror else sign)
                case _:
                    (model,) = operands
            models[node] = model
        return models[root]


def _patch(cone: Cone) -> Patch:
    return Patch([[fmpq(entry, ray[0]) for entry in ray[1:]] for ray in cone.rays])


def _sign(subject: object, model: Model, signs: dict[object, int], may_cut: bool, strictly: bool) -> int:
    if signs.get(subject):
        return signs[subject]
    if model.low > 0 or (model.low == 0 and not strictly):
        return 1
    if model.high < 0 or (model.high == 0 and not strictly):
        return -1
    if may_cut and subject not in signs:
        raise _Straddles(subject, model)
    return 0


def _sides(cone: Cone, patch: Patch, model: Model, tick: Any) -> Iterator[tuple[int, Cone]]:
    """The parts where the model is certainly positive, certainly negative, and in doubt."""
    slopes = [to_fmpq(sum(ball_ends(arb(slope))) / 2) for slope in patch.split(model.poly)[0]]
    tangent = sum(
        (gen * slope for gen, slope in zip(patch.ring.gens(), slopes, strict=False)), patch.ring.constant(0)
    )
    rest = patch.model(model.poly - tangent, model.error)
    shift = sum((slope * c for slope, c in zip(slopes, patch.centre, strict=True)), fmpq(0))
    # Short coefficients, rounded outward, keep the new vertices short.
    under = integral([ball_ends(arb(rest.low - shift))[0], *slopes])
    over = integral([-ball_ends(arb(rest.high - shift))[1], *(-slope for slope in slopes)])
    sliver: Cone | None = cone
    for sign, normal in ((1, under), (-1, over)):
        if side := cone.where(normal, ">", tick):
            yield sign, side
        sliver = sliver and sliver.where([-entry for entry in normal], ">=", tick)
    if sliver:
        yield 0, sliver
