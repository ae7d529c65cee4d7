"""What a picture shows: expressions over a bounded domain in one or two variables, and a marked point."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactnets.analysis.answers import Extremum
from exactnets.core import graph
from exactnets.core.algebraic import approximate
from exactnets.core.claims import Claim, Comparison, Connective, all_of, parts
from exactnets.core.domain import Domain, as_domain, box, is_named, read_domain
from exactnets.core.expr import Constant, Expr, Variable, as_expr, variables
from exactnets.core.numbers import vector
from exactnets.core.sequences import unknown_size
from exactnets.nets.net import Net
from exactnets.numeric.boxes import Box, covering_boxes, hull
from exactnets.prover.result import Result


@dataclass(frozen=True, eq=False)
class Mark:
    point: tuple[Fraction, ...]
    source: Result | Extremum | None
    of: str = ""
    """What the extremum is of, if that is not what is drawn."""


@dataclass(frozen=True, eq=False)
class Scene:
    functions: Sequence[Expr]
    against: Expr | None
    domain: Domain
    axes: Sequence[Variable]
    window: Box
    mark: Mark | None

    @property
    def frame(self) -> Domain:
        return box(dict(zip(self.axes, self.window, strict=True)))

    @property
    def difference(self) -> Expr:
        if len(self.functions) > 1:
            raise ValueError(f"f has {len(self.functions)} outputs; pick one, as in net(x, y)[0]")
        return self.functions[0] if self.against is None else self.functions[0] - self.against


def read_scene(f: Any, on: Any, against: Any, mark: Any) -> Scene:
    if isinstance(f, Result | Extremum):
        if against is not None:
            raise TypeError("a result brings its own functions; leave out against=")
        f, against, on, mark = *_from_answer(f, on), (f if mark is None else mark)
    if isinstance(f, Claim) or isinstance(against, Claim):
        raise TypeError("a claim has no graph; plot the result of en.prove, or one side against the other")
    if on is None:
        raise TypeError("say where to draw, as in on=en.box({x: (0, 1)}), or for a net on=[(0, 1)]")
    domain = _domain(on, [f, against])
    axes = domain.variables
    if len(axes) not in (1, 2):
        raise ValueError(
            f"a picture has one or two variables, not {len(axes)}; "
            "fix the others with f.subs, or cut a net down with en.slice_net"
        )
    window = hull(covering_boxes(domain))
    for name, (low, high) in zip(axes, window, strict=True):
        if float(high) - float(low) <= 1e-12 * max(abs(low), abs(high), Fraction(1, 10**280)):
            raise ValueError(
                f"{name.name} has no room to draw between {float(low)} and {float(high)}; "
                "widen its interval, or fix or rescale it with f.subs"
            )
    functions, targets = _outputs(f, axes), [] if against is None else _outputs(against, axes)
    if len(targets) > 1:
        raise ValueError(f"against has {len(targets)} outputs; pick one, as in net(x, y)[0]")
    for symbol in graph.symbols([*functions, *targets]):
        if symbol.sort != "real":
            raise unknown_size(symbol)
        if symbol not in set(axes):
            raise ValueError(f"the domain gives {symbol.name} no range; add it to on=, or give it a value")
    return Scene(functions, targets[0] if targets else None, domain, axes, window, read_mark(mark, axes))


def read_mark(mark: Any, axes: Sequence[Variable]) -> Mark | None:
    source = mark if isinstance(mark, Result | Extremum) else None
    point = mark if source is None else _point(source)
    if point is None or point is False:
        return None
    if isinstance(point, Mapping):
        # An answer about a bare net names the inputs itself, in order.
        is_foreign = source is not None and len(point) == len(axes) and not set(point) & set(axes)
        for name in axes:
            if not is_foreign and name not in point:
                raise ValueError(f"the marked point has no value for {name.name}")
        point = list(point.values()) if is_foreign else [point[name] for name in axes]
    if point is True:
        raise TypeError("mark= takes a point, a result of en.prove, or one of en.maximize")
    listed = list(point) if hasattr(point, "__iter__") and not isinstance(point, str) else [point]
    if len(listed) != len(axes):
        raise ValueError(f"the marked point has {len(listed)} coordinates, but the picture has {len(axes)}")
    return Mark(vector([approximate(value) for value in listed], "mark"), source)


def _point(answer: Result | Extremum) -> Any:
    return answer.counterexample if isinstance(answer, Result) else answer.point


def _domain(on: Any, functions: Sequence[Any]) -> Domain:
    """Bare intervals go to the variables of the expressions in order of appearance, or to a net's inputs."""
    if is_named(on):
        return as_domain(on)
    listed = [part for f in functions for part in (f if isinstance(f, list | tuple) else [f])]
    names = [s for s in graph.symbols(f for f in listed if isinstance(f, Expr)) if isinstance(s, Variable)]
    count = next((f.n_inputs for f in listed if isinstance(f, Net)), len(names) or None)
    intervals = list(read_domain(on, count).bounds.values())
    if len(names) > 1:
        raise TypeError("say which interval is which variable's, as in on=en.box({x: (0, 1), y: (0, 1)})")
    if len(names) != len(intervals):
        names = variables("x") if len(intervals) == 1 else variables("x", len(intervals))
    return box(dict(zip(names, intervals, strict=True)))


def _outputs(f: Any, axes: Sequence[Variable]) -> list[Expr]:
    value = f(*axes) if isinstance(f, Net) else f
    if isinstance(value, list | tuple) and not value:
        raise ValueError("the list of functions is empty, so there is nothing to draw")
    return [as_expr(part) for part in (value if isinstance(value, list | tuple) else [value])]


def _from_answer(answer: Result | Extremum, on: Any) -> tuple[Any, Any, Domain]:
    """The function, its target and the domain. What `on` leaves out is held at the answer's point."""
    if isinstance(answer, Result):
        sides, domain = list(_comparison(answer).children), answer.statement.domain
        # f >= 0 is held as 0 <= f.
        sides.sort(key=lambda side: isinstance(side, Constant))
    else:
        sides, domain = [answer.objective], answer.domain
    found = graph.symbols([domain.condition, *sides])
    names = list(dict.fromkeys([*domain.bounds, *(s for s in found if isinstance(s, Variable))]))
    if on is not None and not is_named(on):
        on = box(dict(zip(names, read_domain(on, len(names)).bounds.values(), strict=True)))
    axes = names if on is None else as_domain(on).variables
    if len(axes) > 2:
        raise ValueError(
            f"the result has {len(axes)} variables; choose one or two with on=en.box({{...}}), "
            "and the others stay at its point"
        )
    point = _point(answer) or {}
    fixed = graph.bindings(
        {
            name: list(map(approximate, value)) if isinstance(value, list) else approximate(value)
            for name, value in point.items()
            if name not in set(axes)
        }
    )
    condition, *sides = graph.substitute([domain.condition, *sides], fixed)
    frame = _frame(domain, axes, point) if on is None else as_domain(on)
    if not domain.is_box or on is not None:
        frame = frame.where(all_of(part for part in parts(condition) if graph.symbols([part])))
    return sides[0], sides[1] if len(sides) > 1 else None, frame


def _comparison(result: Result) -> Comparison:
    claim: Any = result.statement.claim if result.failed is None else result.failed
    while isinstance(claim, Connective) and claim.word in ("not", "implies"):
        claim = claim.children[-1]
    if not isinstance(claim, Comparison):
        raise ValueError("the claim is not one comparison; choose what to draw: en.plot(f, on=, mark=result)")
    return claim


def _frame(domain: Domain, axes: Sequence[Variable], point: Mapping[Any, Any]) -> Domain:
    """A box around the domain. Where that is unbounded, it ends a little beyond the point."""
    ends = {}
    for name in axes:
        centre = Fraction(approximate(point.get(name, 0)))
        low, high = domain.bounds.get(name, (None, None))
        known = [centre, *(end for end in (low, high) if end is not None)]
        reach = max(Fraction(1), *(abs(end) for end in known))
        ends[name] = min(known) - reach if low is None else low, max(known) + reach if high is None else high
    try:
        return box(ends | dict(zip(domain.variables, hull(covering_boxes(domain)), strict=True)))
    except ValueError:
        return box(ends)
