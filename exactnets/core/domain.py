"""Domains: boxes, cut by side conditions and joined by unions."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, all_of, as_claim
from exactnets.core.expr import Expr, Variable
from exactnets.core.functions import exact
from exactnets.runtime.registry import provider

Interval = tuple[Fraction | None, Fraction | None]


class EmptyDomain(ValueError):
    """No point satisfies the conditions, so every claim would hold there."""


@dataclass(frozen=True, eq=False)
class Domain:
    """The points where `condition` holds. Build one with `box`."""

    condition: Claim
    bounds: Mapping[Variable, Interval]
    """A box around the domain, with None for an infinite end."""
    is_box: bool
    """Whether the domain is all of `bounds`."""

    def where(self, *conditions: Any) -> Domain:
        """The part of this domain where the conditions hold."""
        return Domain(all_of([self.condition, *conditions]), self.bounds, self.is_box and not conditions)

    def __or__(self, other: Domain) -> Domain:
        other = as_domain(other)
        hull = {}
        for name in {**self.bounds, **other.bounds}:
            (a, b), (c, d) = self.bounds.get(name, (None, None)), other.bounds.get(name, (None, None))
            hull[name] = (
                None if a is None or c is None else min(a, c),
                None if b is None or d is None else max(b, d),
            )
        return Domain(self.condition | other.condition, hull, False)

    def __and__(self, other: Domain) -> Domain:
        other = as_domain(other)
        common = dict(self.bounds)
        for name, (c, d) in other.bounds.items():
            a, b = common.get(name, (None, None))
            low = max((end for end in (a, c) if end is not None), default=None)
            high = min((end for end in (b, d) if end is not None), default=None)
            if low is not None and high is not None and low > high:
                raise EmptyDomain(f"the domains do not meet: {name.name} would run from {low} down to {high}")
            common[name] = low, high
        return Domain(self.condition & other.condition, common, self.is_box and other.is_box)

    @property
    def variables(self) -> list[Variable]:
        found = [symbol for symbol in graph.symbols([self.condition]) if isinstance(symbol, Variable)]
        return list(dict.fromkeys([*self.bounds, *found]))

    def _repr_latex_(self) -> str | None:
        return provider("latex_view")(self)

    def __repr__(self) -> str:
        return f"Domain({self.condition!r})"


def box(intervals: Mapping[Variable, tuple[Any, Any]] | None = None) -> Domain:
    """A closed box. A variable left out, or an end given as None or infinity, is unbounded.

    >>> from exactnets import variables
    >>> u, v = variables("u v")
    >>> box({u: (0, 1), v: (0, None)}).where(u < v).is_box
    False
    """
    if not isinstance(intervals, Mapping | None):
        raise TypeError("a box is a dict of intervals, such as en.box({x: (0, 1)})")
    bounds: dict[Variable, Interval] = {}
    conditions = []
    is_box = True
    for name, interval in (intervals or {}).items():
        if not isinstance(name, Variable):
            raise TypeError(
                f"the keys of a box are variables, got {name!r:.60}; use .where() for other conditions"
            )
        if isinstance(interval, str | set) or not hasattr(interval, "__len__") or len(interval) != 2:
            raise TypeError(f"the interval of {name.name} must be a pair (low, high), got {interval!r:.60}")
        low, high = _end(interval[0], -math.inf), _end(interval[1], math.inf)
        if isinstance(low, Fraction) and isinstance(high, Fraction) and low > high:
            raise EmptyDomain(
                f"the domain is empty: {name.name} runs from {low} down to {high}; swap the ends"
            )
        conditions += ([] if low is None else [name >= low]) + ([] if high is None else [name <= high])
        bounds[name] = (None if isinstance(low, Expr) else low, None if isinstance(high, Expr) else high)
        is_box = is_box and not isinstance(low, Expr) and not isinstance(high, Expr)
    return Domain(all_of(conditions), bounds, is_box)


def as_domain(on: Any) -> Domain:
    """What `on=` accepts: a domain, a dict of intervals, claims, or None for everywhere."""
    if isinstance(on, Domain):
        return on
    return box(on) if on is None or isinstance(on, Mapping) else box().where(as_claim(on))


def _end(value: Any, infinity: float) -> Any:
    return None if value is None or (isinstance(value, float) and value == infinity) else exact(value)
