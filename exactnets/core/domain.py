"""Domains: boxes, cut by side conditions and joined by unions. Every `on=` is read here."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, all_of, as_claim, parts
from exactnets.core.ends import ends_of, without_smooth
from exactnets.core.expr import Constant, Expr, Variable, variable
from exactnets.core.numbers import datum, rational
from exactnets.core.reals import Tie
from exactnets.core.sequences import Integer, Length
from exactnets.core.smooth import Smooth, is_smooth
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
    def has_irrational_ends(self) -> bool:
        """Whether its conditions hold constants such as pi, and no smooth function of a symbol."""
        smooth = [node for node in graph.walk([self.condition]) if isinstance(node, Smooth)]
        return bool(smooth) and not graph.symbols(smooth)

    def with_rational_ends(self) -> tuple[Domain, Domain]:
        """A domain around this one and one inside it, without smooth functions. For a box they are close boxes."""
        if not is_smooth([self.condition]):
            return self, self
        wider, narrower = (self._walled(condition) for condition in without_smooth(self.condition))
        return wider, narrower

    def _walled(self, condition: Claim) -> Domain:
        ends: dict[Variable, list[Any]] = {
            name: [*self.bounds.get(name, (None, None))] for name in self.variables
        }
        is_box = True
        for claim in parts(condition):
            match getattr(claim, "relation", ""), claim.children:
                case "<=", (Constant(value=low), Variable() as name):
                    ends[name][0] = low if ends[name][0] is None else max(low, ends[name][0])
                case "<=", (Variable() as name, Constant(value=high)):
                    ends[name][1] = high if ends[name][1] is None else min(high, ends[name][1])
                case _:
                    is_box = False
        if any(None not in pair and pair[0] > pair[1] for pair in ends.values()):
            return Domain(condition, self.bounds, False)
        return Domain(condition, {name: (low, high) for name, (low, high) in ends.items()}, is_box)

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

    An end may be an expression, ours or SymPy's, such as `2 * en.pi` or `sympy.sqrt(2)`.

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
        if not isinstance(name, (Variable, Integer, Length)):
            raise TypeError(
                f"the keys of a box are variables, got {name!r:.60}; use .where() for other conditions"
            )
        low, high = _ends(name, interval)
        least, most = _outer(low, 0), _outer(high, 1)
        if least is not None and most is not None and least > most:
            raise EmptyDomain(f"the domain is empty: {name!r} runs from {low} down to {high}; swap the ends")
        conditions += ([] if low is None else [name >= low]) + ([] if high is None else [name <= high])
        if not isinstance(name, Variable):
            is_box = False
            continue
        bounds[name] = least, most
        is_box = is_box and not isinstance(low, Expr) and not isinstance(high, Expr)
    return Domain(all_of(conditions), bounds, is_box)


def as_domain(on: Any) -> Domain:
    """A domain, a dict of intervals, claims, or None for everywhere."""
    if isinstance(on, Domain):
        return on
    if on is None or isinstance(on, Mapping):
        return box(on)
    if isinstance(on, list | tuple) and on and not is_named(on) and _are_intervals(on):
        raise TypeError("say which interval is which variable's, as in on=en.box({x: (0, 1), y: (0, 1)})")
    return box().where(as_claim(on))


def is_named(on: Any) -> bool:
    """Whether `on` speaks of variables, rather than listing intervals."""
    listed = on if isinstance(on, list | tuple) else [on]
    return any(isinstance(part, Domain | Mapping | Claim) for part in listed)


def read_domain(on: Any, n_inputs: int | None) -> Domain:
    """`as_domain` for inputs in order, which may also have a pair (low, high) each, or one pair for all."""
    if not is_named(on):
        rows = on.to_numpy() if hasattr(on, "to_numpy") else on
        if not _are_intervals(rows):
            raise TypeError(
                f"on= takes en.box({{x: (low, high), ...}}) or a list of pairs (low, high), got {on!r:.60}"
            )
        pairs = rows if all(map(_is_list, rows)) else [rows] * (n_inputs or 1)
        on = {variable(f"input {index}"): pair for index, pair in enumerate(pairs, 1)}
    domain = as_domain(on)
    if n_inputs is not None and len(domain.variables) != n_inputs:
        raise ValueError(
            f"the net takes {n_inputs} inputs but on= gives {len(domain.variables)}; "
            "give one interval for each input, in order"
        )
    return domain


def _is_list(value: Any) -> bool:
    is_sized = isinstance(value, Iterable) and hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    return is_sized and not isinstance(value, str | bytes | set | Mapping)


def _are_intervals(rows: Any) -> bool:
    def is_pair(row: Any) -> bool:
        return (
            _is_list(row)
            and len(row) == 2
            and not any(_is_list(e) or isinstance(e, Claim | bool) for e in row)
        )

    return is_pair(rows) or (_is_list(rows) and len(rows) > 0 and all(map(is_pair, rows)))


def _ends(name: Any, interval: Any) -> tuple[Any, ...]:
    if type(interval) is tuple and list(map(type, interval)) == [Fraction, Fraction]:
        return interval
    if not _is_list(interval) or len(interval) != 2 or any(map(_is_list, interval)):
        raise TypeError(f"the interval of {name!r} must be a pair (low, high), got {interval!r:.60}")
    is_data = hasattr(interval, "dtype")
    return tuple(_end(end, sign * math.inf, is_data) for sign, end in zip((-1, 1), interval, strict=True))


def _outer(end: Any, side: int) -> Fraction | None:
    """A number at the low or the high end, or just beyond it, if the end holds no symbol."""
    if not isinstance(end, Expr):
        return end  # type: ignore[no-any-return]
    with suppress(Tie):
        return None if graph.symbols([end]) else ends_of(end)[side]
    return None


def _end(value: Any, infinity: float, is_data: bool) -> Any:
    """What comes from an array is data. A typed float will do only if it is just what was typed, as 0.5 is."""
    if value is None or isinstance(value, Expr):
        return value
    if hasattr(value, "dtype"):
        value, is_data = value.item(), True
    if value == infinity:
        return None
    if type(value).__module__.startswith("sympy.") and value.is_finite is not False and not value.is_Rational:
        return provider("from_sympy")(value)
    is_as_typed = isinstance(value, float) and math.isfinite(value) and datum(repr(value)) == value
    return datum(value) if is_data or is_as_typed or isinstance(value, str) else rational(value)
