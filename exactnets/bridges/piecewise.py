"""A function given by cases: with ReLUs if it is found to be continuous, and else with steps. All is exact."""

import math
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import combinations
from typing import Any

import flint

from exactnets.bridges.arrangement import Arrangement, Border, Vector, dot, moved
from exactnets.core import graph
from exactnets.core.algebraic import to_fmpq, to_fraction
from exactnets.core.claims import Claim, Comparison, Connective
from exactnets.core.expr import (
    ONE,
    ZERO,
    Constant,
    Expr,
    Product,
    Reciprocal,
    Relu,
    Sum,
    affine,
    as_expr,
    rectify,
)
from exactnets.core.functions import maximum, minimum
from exactnets.core.graph import Node
from exactnets.core.smooth import Smooth
from exactnets.core.steps import complement, indicator

Polynomial = Any
_GLANCES = 16


class _NeedsSteps(Exception):
    """The function jumps, or no form with ReLUs is found for it."""


def from_cases(cases: Sequence[tuple[Expr, Claim]]) -> Expr:
    """The function that equals the first value whose condition holds."""
    last = cases[-1][1]
    is_total = isinstance(last, Connective) and last.word == "and" and not last.children
    # A long staircase is seen to jump without a look at its planes.
    if not (is_total and all(isinstance(value, Constant) for value, _ in cases)):
        with suppress(_NeedsSteps):
            function = _Cases(cases)
            arrangement, pieces = _pieces(function, is_total)
            is_total = True
            return _with_relus(function, arrangement, pieces)
    if not is_total:
        raise ValueError(
            "the Piecewise is not seen to have a value everywhere; end it with a case (value, True)"
        )
    return _with_steps(cases)


def _with_steps(cases: Sequence[tuple[Expr, Claim]]) -> Expr:
    """`left` is 1 where no condition so far holds. Products of indicators would have exponentially many terms."""
    left, terms = as_expr(1), list[Expr]()
    for value, condition in cases[:-1]:
        holds = indicator(_only_where(condition, left))
        before, left = left, complement(holds) if not terms else rectify(left - holds)
        active = holds if not terms else before - left
        terms.append(active * _only_where(value, active))
    return affine((ONE, term) for term in [*terms, left * _only_where(cases[-1][0], left)])


def _only_where(root: Node, active: Expr) -> Any:
    """The same where `active` is 1. Where it is 0, each divisor and each argument of a logarithm or a root is 1."""
    new: dict[Node, Any] = {}
    for node in graph.walk([root], lambda node: node.children if node.is_partial else ()):
        if node.is_partial:
            children = [new.get(child, child) for child in node.children]
            if isinstance(node, Reciprocal) or (isinstance(node, Smooth) and node.conditions()):
                children = [active * children[0] + complement(active)]
            new[node] = node.rebuild(children)
    return new.get(root, root)


def _pieces(function: "_Cases", is_total: bool) -> tuple[Arrangement, dict[Vector, Polynomial]]:
    """The faces on which it is one polynomial, and that polynomial at a point of each."""
    # A kink inside a kink shows only once the outer one is resolved, so cut until no new plane appears.
    while True:
        if is_total and _jumps_at_a_glance(function):
            raise _NeedsSteps
        try:
            faces = Arrangement(list(function.planes), len(function.names))
        except ValueError:
            raise _NeedsSteps from None
        points = [*faces.cells, *(border.point for border in faces.borders)]
        pieces = {point: function.piece_at(point) for point in dict.fromkeys(points)}
        if len(function.planes) == len(faces.planes):
            break
    for point, piece in pieces.items():
        if piece is None:
            raise ValueError(
                f"the Piecewise has no value at {function.describe(point)}; end it with a case (value, True)"
            )
    return faces, pieces


def _jumps_at_a_glance(function: "_Cases") -> bool:
    """Across some plane, at its point nearest to the middle of all. In many variables the faces are too many."""
    planes, size = list(function.planes), len(function.names)
    if not planes:
        return False
    # Least squares, with a slight pull to the origin for the directions that no plane fixes.
    rows = flint.fmpq_mat([[to_fmpq(entry) for entry in plane[:-1]] for plane in planes])
    pull = flint.fmpq_mat([[flint.fmpq(i == j, 1024) for j in range(size)] for i in range(size)])
    sides = flint.fmpq_mat([[to_fmpq(-plane[-1])] for plane in planes])
    middle = (
        *map(to_fraction, (rows.transpose() * rows + pull).solve(rows.transpose() * sides).entries()),
        ONE,
    )
    for plane in planes[:_GLANCES]:
        normal = (*plane[:-1], ZERO)
        foot = moved(middle, normal, -dot(plane, middle) / dot(plane, normal))
        motion = [(dot(other, foot), dot(other, normal)) for other in planes]
        step = min((abs(at / rate) / 2 for at, rate in motion if at and rate), default=ONE)
        pieces = [function.piece_at(moved(foot, normal, by)) for by in (-step, ZERO, step)]
        # A plane that has only now come to light may lie between these points.
        if len(function.planes) > len(planes):
            return False
        if len({_value(piece, foot) for piece in pieces if piece is not None}) > 1:
            return True
    return False


def _with_relus(function: "_Cases", faces: Arrangement, pieces: dict[Vector, Polynomial]) -> Expr:
    facets = [border for border in faces.borders if len(border.directions) == len(function.names) - 1]
    for border in faces.borders:
        _require_continuity(function, border, pieces)
    as_sum = _sum_of_hinges(function, faces, facets, pieces)
    return _max_of_mins(function, [pieces[cell] for cell in faces.cells]) if as_sum is None else as_sum


class _Cases:
    """The cases as polynomials near any point, and the planes found so far where they may change."""

    def __init__(self, cases: Sequence[tuple[Expr, Claim]]) -> None:
        self.cases = [(graph.walk([value]), graph.walk([condition])) for value, condition in cases]
        self.names = graph.symbols([part for case in cases for part in case])
        self.ring: Any = flint.fmpq_mpoly_ctx.get(("x", len(self.names)))
        self.planes: dict[Vector, None] = {}
        # Later conditions are reached only where earlier ones fail; unseeded, each would cost a round.
        for _, condition in self.cases:
            self._run(condition, (ZERO,) * len(self.names) + (ONE,))

    def piece_at(self, point: Vector) -> Polynomial | None:
        for value, condition in self.cases:
            if self._run(condition, point):
                return self._run(value, point)
        return None

    def _run(self, order: list[Any], point: Vector) -> Any:
        values = dict(zip(self.names, self.ring.gens(), strict=True))
        for node in order:
            inner = [values[child] for child in node.children]
            if isinstance(node, Constant):
                values[node] = self.ring.constant(to_fmpq(node.value))
            elif isinstance(node, Sum):
                terms = (to_fmpq(weight) * term for weight, term in zip(node.weights, inner, strict=True))
                values[node] = sum(terms, to_fmpq(node.offset))
            elif isinstance(node, Relu):
                values[node] = inner[0] * int(self._test(inner[0], point) > 0)
            elif isinstance(node, Comparison):
                values[node] = node.compute([self._test(inner[0] - inner[1], point), ZERO])
            elif isinstance(node, Product | Connective):
                values[node] = node.compute(inner)
            elif node not in values:
                raise _NeedsSteps
        return values[order[-1]]

    def _test(self, polynomial: Polynomial, point: Vector) -> Fraction:
        """The value of a polynomial whose sign matters, noting the planes where that sign changes."""
        for factor, _ in polynomial.factor()[1]:
            if factor.total_degree() > 1:
                raise _NeedsSteps
            self.planes[self.coefficients(factor / factor.leading_coefficient())] = None
        return _value(polynomial, point)

    def coefficients(self, linear: Polynomial) -> Vector:
        n = len(self.names)
        return tuple(to_fraction(linear[tuple(int(i == j) for j in range(n))]) for i in range(n + 1))

    def linear(self, coefficients: Sequence[Fraction], offset: Fraction) -> Polynomial:
        terms = (to_fmpq(weight) * name for weight, name in zip(coefficients, self.ring.gens(), strict=False))
        return sum(terms, self.ring.constant(to_fmpq(offset)))

    def expression(self, polynomial: Polynomial) -> Expr:
        return affine(
            (
                to_fraction(weight),
                as_expr(math.prod(x ** int(k) for x, k in zip(self.names, powers, strict=True))),
            )
            for powers, weight in polynomial.terms()
        )

    def describe(self, point: Vector) -> str:
        places = [f"{name.name} = {value}" for name, value in zip(self.names, point, strict=False)]
        return ", ".join(places) or "any point"


def _require_continuity(function: _Cases, border: Border, pieces: dict[Vector, Polynomial]) -> None:
    """A face's own piece must equal its neighbours' along the whole face, as polynomials."""
    along = [
        function.linear([way[axis] for way in border.directions], border.point[axis])
        for axis in range(len(function.names))
    ]
    for side in (border.below, border.above):
        if not (pieces[side] - pieces[border.point]).compose(*along).is_zero():
            raise _NeedsSteps


def _sum_of_hinges(
    function: _Cases, faces: Arrangement, facets: Sequence[Border], pieces: dict[Vector, Polynomial]
) -> Expr | None:
    """One piece plus a sum of q * relu(plane), if crossing a plane always adds the same q * plane."""
    first = min(faces.cells, key=faces.signs)
    terms, jumps = [function.expression(pieces[first])], dict[Vector, Polynomial]()
    for facet in facets:
        jump = pieces[facet.above] - pieces[facet.below]
        if jumps.setdefault(facet.plane, jump) != jump:
            return None
    for plane in sorted(jumps, reverse=True):
        distance = function.linear(plane, plane[-1])
        hinge = rectify(function.expression(distance if dot(plane, first) < 0 else -distance))
        terms.append(function.expression(jumps[plane] / distance) * hinge)
    return affine((ONE, term) for term in terms)


def _max_of_mins(function: _Cases, pieces: Sequence[Polynomial]) -> Expr:
    """Ovchinnikov's form: over the cells where the affine pieces keep one order, the maximum of the
    minimum of those pieces that are at least the function there."""
    if any(piece.total_degree() > 1 for piece in pieces):
        raise _NeedsSteps
    distinct = list({function.coefficients(piece): piece for piece in pieces}.values())
    gaps = [a - b for a, b in combinations(distinct, 2) if not (a - b).is_constant()]
    planes = dict.fromkeys(function.coefficients(gap / gap.leading_coefficient()) for gap in gaps)
    groups = set()
    for cell in Arrangement(list(planes), len(function.names)).cells:
        level = _value(function.piece_at(cell), cell)
        groups.add(frozenset(k for k, piece in enumerate(distinct) if _value(piece, cell) >= level))
    needed = sorted(sorted(group) for group in groups if not any(other < group for other in groups))
    forms = [function.expression(piece) for piece in distinct]
    return as_expr(maximum([minimum([forms[k] for k in group]) for group in needed]))


def _value(polynomial: Polynomial, point: Vector) -> Fraction:
    return to_fraction(polynomial(*map(to_fmpq, point[:-1])))
