"""Whole numbers: floors, the indices of unrolled loops, and telling that an expression is whole."""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NoReturn

from exactnets.core import graph
from exactnets.core.expr import (
    Constant,
    Expr,
    Output,
    Product,
    Relu,
    Sum,
    Value,
    as_expr,
)
from exactnets.core.graph import Node
from exactnets.core.numbers import rational, whole
from exactnets.core.tracing import Index


class WholeValued(Expr):
    """An expression whose values are whole numbers, whatever its children."""

    __slots__ = ()
    is_natural = False


def _staying_whole(operation: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    def apply(a: Any, b: Any) -> Any:
        is_exact = isinstance(a, numbers.Rational) and isinstance(b, numbers.Rational)
        return as_whole(operation(Fraction(a), Fraction(b))) if is_exact else NotImplemented

    return apply, lambda b, a: apply(a, b)


class Whole(Fraction):
    """An index of a loop that was unrolled. It divides exactly, and can index a list."""

    __slots__ = ()

    def __index__(self) -> int:
        return self.numerator

    def __repr__(self) -> str:
        return repr(Fraction(self))

    __add__, __radd__ = _staying_whole(operator.add)
    __sub__, __rsub__ = _staying_whole(operator.sub)
    __mul__, __rmul__ = _staying_whole(operator.mul)
    __floordiv__, __rfloordiv__ = _staying_whole(operator.floordiv)
    __mod__, __rmod__ = _staying_whole(operator.mod)
    __pow__, __rpow__ = _staying_whole(operator.pow)

    def __neg__(self) -> Whole:
        return Whole(-self.numerator)

    def __abs__(self) -> Whole:
        return Whole(abs(self.numerator))


def as_whole(value: Any) -> Any:
    return Whole(value) if isinstance(value, numbers.Rational) and value.denominator == 1 else value


class Floor(WholeValued):
    __slots__ = ()

    def rebuild(self, children: Sequence[Any]) -> Expr:
        return as_expr(floor(children[0]))

    def compute(self, values: Sequence[Any]) -> Fraction:
        return Fraction(math.floor(values[0]))

    def inlined(self) -> NoReturn:
        raise only_prove("floor")


def floor(z: Value) -> Any:
    """The largest whole number that is at most z."""
    if isinstance(z, Expr) and not isinstance(z, Constant):
        return Floor(z)
    return Fraction(math.floor(z.value if isinstance(z, Constant) else rational(z)))


def only_prove(kind: str) -> ValueError:
    known = {"floor": "a floor jumps", "integral": "this holds an integral as a term"}
    return ValueError(
        f"{known.get(kind, 'en.for_all ranges over all reals')}, so only en.prove can handle it"
    )


def is_whole(expr: Node, *, natural: bool = False, assumed: Sequence[Node] = ()) -> bool:
    """Whether it is seen to be a whole number, and if `natural` not negative."""
    for node in graph.walk([expr], lambda node: node.children if isinstance(node, Sum | Product) else ()):
        if isinstance(node, Sum | Constant):
            numbers = [node.offset, *node.weights] if isinstance(node, Sum) else [node.value]
            fits = all(x.denominator == 1 and (x >= 0 or not natural) for x in numbers)
        elif isinstance(node, Output):
            fits = node.call.gives_whole(natural)
        elif isinstance(node, Relu):
            fits = is_whole(node.children[0], assumed=assumed)
        elif isinstance(node, Index | WholeValued):
            fits = node.is_natural or not natural
        else:
            fits = isinstance(node, Product)
        if not fits and not any(node is other for other in assumed):
            return False
    return True


def as_count(value: Any, name: str) -> Expr:
    if not isinstance(value, Expr) or isinstance(value, Constant):
        return as_expr(whole(value.value if isinstance(value, Constant) else value, name, least=None))
    if not is_whole(value):
        raise TypeError(
            f"{name} must be a whole number, such as 3, n + 1 or 2 * j for a size n or an integer j; got {value!r:.60}"
        )
    return value
