"""Smooth functions as targets. They have no exact values, so results about them are enclosures."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, NoReturn

from exactnets.core.expr import Constant, Expr, Value, as_expr
from exactnets.core.graph import Node
from exactnets.core.numbers import Rational, rational
from exactnets.core.tracing import walk_deep

NAMES = ("sin", "cos", "exp", "log", "tanh", "atan", "pow")


class Smooth(Expr):
    """name(z), or for "pow" z ** exponent with z >= 0."""

    __slots__ = ("exponent", "name")

    def __init__(self, name: str, z: Node, exponent: Fraction | None = None) -> None:
        super().__init__(z)
        self.name, self.exponent = name, exponent
        self.is_partial |= name in ("log", "pow") and not (isinstance(z, Constant) and z.value > 0)

    def rebuild(self, children: Sequence[Any]) -> Expr:
        return Smooth(self.name, children[0], self.exponent)

    def compute(self, values: Sequence[Any]) -> NoReturn:
        raise ValueError(
            f"{self!r:.60} has no exact value; use en.evaluate_mp, or en.maximize for an enclosure"
        )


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
