"""Integrals as terms, and the norms that are their roots."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NoReturn

from exactnets.core import graph
from exactnets.core.claims import Claim, all_of, implies
from exactnets.core.expr import Constant, Expr, Value, Variable, as_expr
from exactnets.core.graph import Node
from exactnets.core.integers import only_prove
from exactnets.core.quantifiers import for_all
from exactnets.core.reals import Tie
from exactnets.core.sequences import Lazy
from exactnets.core.smooth import Smooth
from exactnets.core.tracing import Applying, Function, conditions, reals, trace, walk_deep
from exactnets.runtime.registry import provider


@dataclass(frozen=True, eq=False)
class Integrand(Function):
    """From a point, and then what was captured, to whether the point is in the region and the value there."""

    known: dict[Hashable, Any] = field(default_factory=dict)
    """Exact values of its integral, by those of the captured. Each was computed, or read from a certified formula."""


class Integral(Expr, Applying):
    """The children are what the region and the integrand captured."""

    __slots__ = ("function",)
    function: Integrand

    def __init__(self, integrand: Integrand, *children: Node) -> None:
        super().__init__(*children)
        self.function, self.is_partial = integrand, True

    @property
    def n_bound(self) -> int:
        return len(self.function.inputs) - len(self.children)

    def of(self, point: Sequence[Value]) -> tuple[Claim, Expr]:
        """The region's condition and the integrand, at a point."""
        region, value = self.function.apply([*map(as_expr, point), *self.children])
        return region, value

    def rebuild(self, children: Sequence[Any]) -> Expr:
        return Integral(self.function, *children)

    def compute(self, values: Sequence[Any]) -> Any:
        known, key = self.function.known, self._key(values)
        if key in known:
            return known[key]
        if key is None or not _is_rational(tuple(values)):
            raise Tie(
                "an integral is not worked out where an end or a free symbol is irrational; try en.integrate"
            )
        known[key] = provider("integral_at")(self.function, values)
        return known[key]

    def remember(self, captured: Sequence[Any], value: Any) -> None:
        """For a value that a certificate gives."""
        if (key := self._key(captured)) is not None:
            self.function.known[key] = value

    def _key(self, values: Sequence[Any]) -> Hashable:
        """A constant such as pi stands for itself. None if some other value is irrational."""
        pairs = zip(self.children, values, strict=True)
        key = tuple(v if _is_rational(v) else None if graph.symbols([child]) else child for child, v in pairs)
        return None if any(part is None for part in key) else key

    def conditions(self) -> list[Claim]:
        region, value = self.of(point := reals(self.n_bound))
        needed = [(claim, claim) for claim in conditions([region])]
        needed += [(claim, implies(region, claim)) for claim in conditions([value])]
        outright = [claim for claim, _ in needed if set(point).isdisjoint(graph.symbols([claim]))]
        varying = all_of(there for claim, there in needed if claim not in outright)

        def at(*own: Variable) -> list[Any]:
            return graph.substitute([varying], dict(zip(point, own, strict=True)))

        return outright + ([for_all(at, len(point))] if len(outright) < len(needed) else [])

    def inlined(self) -> NoReturn:
        raise only_prove("integral")


def _is_rational(value: Any) -> bool:
    return (
        all(map(_is_rational, value))
        if isinstance(value, tuple)
        else isinstance(value, Fraction | Function | Lazy)
    )


def holds_integral(roots: Sequence[Node]) -> bool:
    return any(isinstance(node, Integral) for node in walk_deep(roots))


def integral_of(f: Value, variables: Sequence[Variable], region: Claim) -> Integral:
    """The integral over those values of the variables that meet the condition. Any other symbol stays free."""

    def body(*own: Variable) -> list[Node]:
        return graph.substitute([region, as_expr(f)], dict(zip(variables, own, strict=True)))

    traced, captured = trace(body, [Variable(name.name) for name in variables])
    names = tuple(name.name for name in variables)
    return Integral(Integrand(traced.inputs, traced.results, "", names), *captured)


class Norm(Smooth):
    """The p-th root of an integral that is not negative. Its powers and comparisons are stated without the root."""

    __slots__ = ("p", "power")
    __hash__ = object.__hash__

    def __init__(self, power: Expr, p: int) -> None:
        super().__init__("pow", power, Fraction(1, p))
        self.power, self.p = power, p

    def rebuild(self, children: Sequence[Any]) -> Expr:
        return Norm(children[0], self.p)

    def __pow__(self, exponent: Value) -> Expr:
        if isinstance(exponent, int) and exponent % self.p == 0:
            return self.power ** (exponent // self.p)
        return super().__pow__(exponent)

    def _compared(self, other: Any, relation: str) -> Claim:
        bound = as_expr(other)
        claim: Claim = getattr(self.power, f"__{relation}__")(bound**self.p)
        if isinstance(bound, Norm) or (isinstance(bound, Constant) and bound.value >= 0):
            return claim
        return (bound < 0) | claim if relation in ("ge", "gt") else (bound >= 0) & claim

    def __le__(self, other: Value) -> Claim:
        return self._compared(other, "le")

    def __lt__(self, other: Value) -> Claim:
        return self._compared(other, "lt")

    def __ge__(self, other: Value) -> Claim:
        return self._compared(other, "ge")

    def __gt__(self, other: Value) -> Claim:
        return self._compared(other, "gt")

    def __eq__(self, other: object) -> Claim:  # type: ignore[override]
        return self._compared(other, "eq")
