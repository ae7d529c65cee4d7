"""Lipschitz constants, monotonicity, convexity and equality of piecewise-linear functions."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from fractions import Fraction
from functools import partial, wraps
from numbers import Integral
from typing import Any, ParamSpec, TypeVar, cast

from exactnets.analysis.answers import Enclosure, Finding
from exactnets.analysis.polytopes import vertex
from exactnets.analysis.problem import pin_flat_sides, read, undecided_past_limits
from exactnets.analysis.regions import Point, Region, Regions, is_polyhedron, neighbours
from exactnets.checker import Rejected
from exactnets.checker.cells import dot
from exactnets.core import graph
from exactnets.core.domain import Domain, EmptyDomain
from exactnets.core.expr import Expr
from exactnets.core.numbers import rational
from exactnets.core.steps import holds_step, refuse_steps
from exactnets.nets.net import Net, NetCall
from exactnets.prover.cell_search import integral
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.prove import prove
from exactnets.prover.result import Result
from exactnets.prover.scheduler import Tactic, share_out
from exactnets.runtime.budget import DEFAULT_TIMEOUT, Budget, OutOfTime, Undecided, keeps_timeout
from exactnets.runtime.tasks import read_executor

P = ParamSpec("P")
T = TypeVar("T")

_KINDS = {1: "1", 2: "2", math.inf: "inf"}
_FEW_INPUTS, _SOME_INPUTS, _MANY_INPUTS, _MANY_WEIGHTS = 3, 5, 12, 1000
_SEARCH_SHARE = 0.6
"""Of the time limit. The rest is for the check, which bounds each leaf once more."""


def _between_ends(analyse: Callable[P, T]) -> Callable[P, T]:
    """Each answer here is monotone in the domain. So for an end such as pi, it is that which rational ends on both
    sides of it agree on."""

    @wraps(analyse)
    def analysed(f: Any, *, on: Any = None, **options: Any) -> Any:
        run: Any = partial(analyse, f, **options)
        if on is None or not (domain := read(f, on)[1]).has_irrational_ends:
            return run(on=on)
        if options.get("certified"):
            raise ValueError(
                "certified=True needs rational ends; take them just beyond, such as en.Q(22, 7) for pi"
            )
        wider, narrower = domain.with_rational_ends()
        try:
            inner = run(on=narrower)
        except EmptyDomain:
            raise Undecided(
                "no domain with rational ends was found inside this one; give it as a box"
            ) from None
        if isinstance(inner, Finding) and not inner:
            return inner
        outer = run(on=wider)
        if isinstance(outer, Finding) and outer:
            return Finding(outer.name, None)
        if isinstance(inner, Enclosure) or isinstance(outer, Enclosure):
            raise Undecided("the search did not end; with rational ends it gives an enclosure")
        if isinstance(outer, Finding) or inner != outer:
            raise Undecided(
                "the function bends too near an irrational end of the domain to tell on which side"
            )
        return outer

    return cast(Callable[P, T], analysed)


@undecided_past_limits()
@keeps_timeout
@_between_ends
def lipschitz(
    f: Any,
    *,
    on: Any = None,
    norm: Any = 2,
    certified: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    executor: Executor | None = None,
) -> Any:
    """The least L with |f(x) - f(y)| <= L |x - y| on a convex domain. `norm` is 1, 2 or math.inf, for both sides.

    On a box it is an `Enclosure` if time runs out, or with `certified`. That has a `.certificate` for its upper end,
    `.points` for its lower end, and the `.value` if the search ended.

    >>> from exactnets import relu, variables
    >>> x, y = variables("x y")
    >>> lipschitz(relu(x + y)), lipschitz(relu(x + y), norm=math.inf)
    (sqrt(2), Fraction(2, 1))
    """
    from exactnets.analysis import jacobians
    from exactnets.prover.slopes.gains import exact_gain

    if isinstance(norm, bool) or norm not in (1, 2, math.inf):
        raise ValueError(f"norm must be 1, 2 or math.inf, got {norm!r}")
    kind, budget, both = _KINDS[norm], Budget(timeout), read(f, on)

    def by_cells(budget: Budget) -> Any:
        gains = (exact_gain(region.matrix, kind) for region in _convex_regions(*both, budget)[0])
        return jacobians.constant(max(gains), kind)

    if (share := _share_of_cells(*both, certified, executor)) is None:
        return by_cells(budget)
    search, found = jacobians.Lipschitz(*both, kind, executor), None
    with suppress(OutOfTime), Budget(max(_SEARCH_SHARE * budget.left, 1e-9)) as part:
        found = _first(search.search, by_cells, share, part)
    if not (found is None or found is True or isinstance(found, GaveUp)):
        return found
    slope, is_stuck = search.answer(budget), isinstance(found, GaveUp) and found.why is not Why.TIME
    if slope is not None:
        if is_stuck and not (certified or share):
            with suppress(Undecided, Rejected, ValueError), Budget(max(0.9 * budget.left, 1e-9)) as part:
                return by_cells(part)
        return slope if certified or slope.value is None else slope.value
    if is_stuck and not certified:
        return by_cells(budget)
    if is_stuck and isinstance(found, GaveUp):
        raise found.as_error()
    raise OutOfTime(f"the time limit of {timeout:g} s was too short for a first bound")


def _share_of_cells(outputs: list[Expr], domain: Domain, certified: bool, executor: Any) -> float | None:
    """The work of the cell walk for each unit spent on the Jacobian, or None if the cells must do it all."""
    from exactnets.analysis import jacobians

    read_executor(executor)
    if holds_step(outputs):
        refuse_steps(graph.walk_inlined(outputs), "this needs a continuous function")
    if not jacobians.suits(outputs, domain):
        if certified:
            raise ValueError("certified=True needs a function of real variables on a box")
        return None
    ends = [domain.bounds.get(name, (None, None)) for name in {*domain.variables, *graph.symbols(outputs)}]
    wide = sum(low is None or low != high for low, high in ends)
    nets = [node.net for node in graph.walk(outputs) if isinstance(node, NetCall)]
    is_large = any(net.n_stored > _MANY_WEIGHTS for net in nets)
    if certified or wide > _MANY_INPUTS or not all(net.is_rational for net in nets):
        return 0
    return 1 / 4 if is_large or wide > _SOME_INPUTS else 2 if wide > _FEW_INPUTS else None


def _first(
    bound: Callable[[Budget], Any], walk: Callable[[Budget], Any], share: float, budget: Budget
) -> Any:
    def in_floats(_: None, budget: Budget) -> Any:
        try:
            return bound(budget)
        except OverflowError:
            return GaveUp(Why.TOO_LARGE, "the function's numbers are too large for bounds in floats")

    tactics: list[Tactic[None, Any]] = [Tactic("bounding the Jacobian", in_floats)]
    tactics += [Tactic("walking cells", lambda _, budget: walk(budget), share)] * bool(share)
    return share_out(tactics, None, budget)


@undecided_past_limits()
@keeps_timeout
@_between_ends
def is_monotone(
    f: Any,
    *,
    on: Any = None,
    variables: Any = None,
    decreasing: bool = False,
    certified: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    executor: Executor | None = None,
) -> Finding:
    """Whether no output ever falls, or with `decreasing` rises, as one of `variables` grows; by default, any.

    With `certified`, which needs a box, a true finding is sure to have a `.certificate`.
    """
    from exactnets.analysis import jacobians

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

    def by_cells(budget: Budget) -> Finding:
        regions, pinned = _convex_regions(*both, budget)
        for region in regions:
            for axis, variable in enumerate(region.variables):
                if variable in chosen and any(sign * row[axis] < 0 for row in region.matrix):
                    start = region.point
                    step = tuple(Fraction(other == axis) for other in range(len(start)))
                    return Finding(name, _named(region, pinned, start, _towards(region, start, step)))
        return Finding(name, None)

    budget = Budget(timeout)
    if (share := _share_of_cells(*both, certified, executor)) is None:
        return by_cells(budget)
    found: Finding | GaveUp = _first(
        partial(jacobians.monotone, *both, chosen, name, sign, executor), by_cells, share, budget
    )
    if not isinstance(found, GaveUp):
        return found
    if certified or share or found.why is Why.TIME:
        raise found.as_error()
    return by_cells(budget)


@undecided_past_limits()
@keeps_timeout
@_between_ends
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


def equivalent(
    first: Any,
    second: Any,
    *,
    on: Any = None,
    within: Any = 0,
    timeout: float = DEFAULT_TIMEOUT,
    executor: Executor | None = None,
) -> Result:
    """Prove or refute that two nets, or expressions, have equal outputs, or outputs at most `within` apart."""
    if (distance := rational(within)) < 0:
        raise ValueError(f"within= is a distance, so it cannot be negative; got {within}")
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
    claims = [abs(a - b) <= distance if distance else a == b for a, b in zip(left, right, strict=True)]
    return prove(claims, on=domain, timeout=timeout, executor=executor)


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
