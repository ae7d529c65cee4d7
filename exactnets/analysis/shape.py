"""Lipschitz constants, monotonicity, convexity and equality of piecewise-linear functions."""

import math
from fractions import Fraction
from numbers import Integral
from typing import Any

from flint import fmpq_mat, fmpq_poly

from exactnets.analysis.answers import Finding
from exactnets.analysis.polytopes import vertex
from exactnets.analysis.problem import pin_flat_sides, read, undecided_past_limits
from exactnets.analysis.regions import Point, Region, Regions, is_polyhedron, neighbours
from exactnets.checker.cells import dot
from exactnets.core import graph
from exactnets.core.algebraic import HIGH_DEGREE, public, real_roots, to_fmpq, to_fraction
from exactnets.core.expr import Expr
from exactnets.nets.net import Net
from exactnets.prover.cell_search import integral
from exactnets.prover.prove import prove
from exactnets.prover.result import Result
from exactnets.runtime.budget import DEFAULT_TIMEOUT, Budget, keeps_timeout
from exactnets.runtime.tasks import stoppable


@undecided_past_limits()
@keeps_timeout
def lipschitz(f: Any, *, on: Any = None, norm: Any = 2, timeout: float = DEFAULT_TIMEOUT) -> Any:
    """The least L with |f(x) - f(y)| <= L |x - y| on a convex domain. `norm` is 1, 2 or math.inf, for both sides.

    >>> from exactnets import relu, variables
    >>> x, y = variables("x y")
    >>> lipschitz(relu(x + y)), lipschitz(relu(x + y), norm=math.inf)
    (sqrt(2), Fraction(2, 1))
    """
    if isinstance(norm, bool) or norm not in (1, 2, math.inf):
        raise ValueError(f"norm must be 1, 2 or math.inf, got {norm!r}")
    with Budget(timeout) as budget:
        largest = max(_gain(region.matrix, norm) for region in _convex_regions(f, on, budget)[0])
    if norm != 2:
        return largest
    import sympy

    root = sympy.sqrt(sympy.sympify(public(largest)))
    return to_fraction(root) if root.is_Rational else root


def _gain(matrix: tuple[Point, ...], norm: Any) -> Any:
    """The operator norm of a matrix, squared for the Euclidean norm."""
    if norm != 2:
        lines = matrix if norm == math.inf else zip(*matrix, strict=True)
        return max((sum(map(abs, line), Fraction(0)) for line in lines), default=Fraction(0))
    if len(matrix) == 1 or len(matrix[0]) < 2:
        return sum((entry * entry for row in matrix for entry in row), Fraction(0))
    return real_roots(fmpq_poly(stoppable(_gram_polynomial, matrix, is_long=len(matrix) > HIGH_DEGREE)))[-1]


def _gram_polynomial(matrix: tuple[Point, ...]) -> list[Any]:
    exact = fmpq_mat([[to_fmpq(entry) for entry in row] for row in matrix])
    return list((exact * exact.transpose()).charpoly().coeffs())


@undecided_past_limits()
def is_monotone(
    f: Any,
    *,
    on: Any = None,
    variables: Any = None,
    decreasing: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
) -> Finding:
    """Whether no output ever falls, or with `decreasing` rises, as one of `variables` grows; by default, any."""
    name, sign = ("non-increasing", -1) if decreasing else ("non-decreasing", 1)
    everything = list(dict.fromkeys([*(both := read(f, on))[1].variables, *graph.symbols(both[0])]))
    listed = (
        everything
        if variables is None
        else [variables]
        if isinstance(variables, Expr | Integral)
        else variables
    )
    by_position: dict[Any, Any] = dict(enumerate(everything))
    chosen = {by_position.get(v, v) for v in listed}
    if not chosen <= set(everything) or (variables is not None and not chosen):
        raise ValueError(
            f"variables= takes variables of the function, or their positions from 0; got {variables!r}"
        )
    with Budget(timeout) as budget:
        regions, pinned = _convex_regions(*both, budget)
        for region in regions:
            for axis, variable in enumerate(region.variables):
                if variable in chosen and any(sign * row[axis] < 0 for row in region.matrix):
                    start = region.point
                    step = tuple(Fraction(other == axis) for other in range(len(start)))
                    return Finding(name, _named(region, pinned, start, _towards(region, start, step)))
    return Finding(name, None)


@undecided_past_limits()
def is_convex(f: Any, *, on: Any = None, timeout: float = DEFAULT_TIMEOUT) -> Finding:
    """Whether each output is convex. That holds exactly when it bends upward across every facet."""
    with Budget(timeout) as budget:
        found, pinned = _convex_regions(f, on, budget)
        regions = list(found)
        for a, b, shared in neighbours(regions, budget):
            first, second, middle = regions[a], regions[b], vertex(shared)
            if any(own < other for own, other in zip(first(first.point), second(first.point), strict=True)):
                # Step back into the second cell; the same step forward stays in the first.
                back = _towards(
                    second, middle, tuple(m - p for m, p in zip(middle, first.point, strict=True))
                )
                forth = tuple(2 * m - q for m, q in zip(middle, back, strict=True))
                return Finding("convex", _named(first, pinned, forth, back))
    return Finding("convex", None)


def equivalent(first: Any, second: Any, *, on: Any = None, timeout: float = DEFAULT_TIMEOUT) -> Result:
    """Prove or refute that two nets, or expressions, have equal outputs."""
    if isinstance(first, Net) and isinstance(second, Net) and first.n_inputs != second.n_inputs:
        raise ValueError(
            f"the nets take {first.n_inputs} and {second.n_inputs} inputs, so they cannot be compared"
        )
    if on is None and isinstance(first, Net) != isinstance(second, Net):
        raise ValueError(
            "give on=, whose variables the net takes in order, to compare a net with an expression"
        )
    left, domain = read(first, on)
    right, _ = read(second, domain)
    if len(left) != len(right):
        raise ValueError(
            f"the functions have {len(left)} and {len(right)} outputs, so they cannot be compared"
        )
    return prove([a == b for a, b in zip(left, right, strict=True)], on=domain, timeout=timeout)


def _convex_regions(f: Any, on: Any, budget: Budget) -> tuple[Regions, dict[Any, Fraction]]:
    outputs, domain, pinned = pin_flat_sides(*read(f, on))
    regions = Regions(outputs, domain, budget)
    if not is_polyhedron(regions.problem):
        raise ValueError(
            "this needs a convex domain, given by linear conditions alone; treat the parts of a union apart"
        )
    return regions, pinned


def _towards(region: Region, start: Point, step: Point) -> Point:
    """A point of the region's interior, from `start` along a step that points into it."""
    while True:
        point = tuple(x + dx for x, dx in zip(start, step, strict=True))
        ray = integral([1, *point])
        if all(dot(normal, ray) > 0 for normal in region.cone.normals if any(normal)):
            return point
        step = tuple(dx / 2 for dx in step)


def _named(region: Region, pinned: dict[Any, Fraction], a: Point, b: Point) -> Any:
    return tuple(dict(zip(region.variables, point, strict=True)) | pinned for point in (a, b))
