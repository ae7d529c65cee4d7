"""Smooth functions. Where a value is irrational it is a `Real`, which is known by its enclosures."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from fractions import Fraction
from typing import Any

from exactnets.core.claims import Claim
from exactnets.core.expr import Constant, Expr, NonPositiveDivisor, Value, as_expr
from exactnets.core.graph import Node
from exactnets.core.numbers import Rational, rational
from exactnets.core.tracing import walk_deep

NAMES = ("sin", "cos", "exp", "log", "tanh", "atan", "pow")
_GUESS_BITS = 128

guessing: ContextVar[bool] = ContextVar("guessing", default=False)
"""For samples, which decide nothing: values are then nearby fractions."""


class OutsideDomain(NonPositiveDivisor):
    """A logarithm or a root was used where it has no value."""

    remedy = "rule that out with on="


class Smooth(Expr):
    """name(z), or for "pow" z ** exponent with z >= 0."""

    __slots__ = ("exponent", "name")

    def __init__(self, name: str, z: Node, exponent: Fraction | None = None) -> None:
        super().__init__(z)
        self.name, self.exponent = name, exponent
        self.is_partial |= name in ("log", "pow") and not (isinstance(z, Constant) and z.value > 0)

    def rebuild(self, children: Sequence[Any]) -> Expr:
        return Smooth(self.name, children[0], self.exponent)

    def compute(self, values: Sequence[Any]) -> Any:
        # FLINT would double the time that importing takes.
        from exactnets.core.balls import real_value

        (z,), is_strict = values, needs_positive(self.name, self.exponent)
        if self.name in ("log", "pow") and (z <= 0 if is_strict else z < 0):
            # A whole power is printed as what it stands for outside its domain, such as relu(z)^2.
            is_whole = self.exponent is not None and self.exponent.denominator == 1
            shown = f"real_power({self.children[0]!r:.80}, {self.exponent})" if is_whole else f"{self!r:.80}"
            raise OutsideDomain(
                f"the argument of {shown} must {'be positive' if is_strict else 'not be negative'}, but is {z}"
            )
        value = real_value(self.name, self.exponent, z)
        return (
            sum(value.ends(_GUESS_BITS)) / 2 if guessing.get() and not isinstance(value, Fraction) else value
        )

    def conditions(self) -> list[Claim]:
        """What must hold for it to be defined."""
        z = as_expr(self.children[0])
        if self.name not in ("log", "pow") or (isinstance(z, Constant) and z.value > 0):
            return []
        return [z > 0 if needs_positive(self.name, self.exponent) else z >= 0]


def needs_positive(name: str, exponent: Fraction | None) -> bool:
    return name == "log" or (exponent is not None and exponent < 0)


def is_smooth(roots: Iterable[Node]) -> bool:
    """Whether a smooth function occurs, also in the step of a recurrence."""
    return any(isinstance(node, Smooth) for node in walk_deep(list(roots)))


def sin(z: Value) -> Expr:
    return Smooth("sin", as_expr(z))


def cos(z: Value) -> Expr:
    return Smooth("cos", as_expr(z))


def exp(z: Value) -> Expr:
    return Smooth("exp", as_expr(z))


def log(z: Value) -> Expr:
    return Smooth("log", as_expr(z))


def tanh(z: Value) -> Expr:
    return Smooth("tanh", as_expr(z))


def atan(z: Value) -> Expr:
    return Smooth("atan", as_expr(z))


def real_power(z: Value, exponent: Rational) -> Expr:
    """z ** exponent for z >= 0 and any rational exponent."""
    return Smooth("pow", as_expr(z), rational(exponent))


def sqrt(z: Value) -> Expr:
    return real_power(z, Fraction(1, 2))


pi = 4 * atan(1)
