"""Sizes and sequences of unknown length: what an induction runs over."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, NoReturn
from weakref import WeakValueDictionary

from exactnets.core.expr import ONE, ZERO, Constant, Expr, Sum, as_expr
from exactnets.core.graph import Node, Symbol
from exactnets.core.numbers import whole

MAX_STEPS = 1_000_000


class Unknown(Symbol):
    """A finite sequence of reals, of any length. A size is one whose items are never read."""

    __slots__ = ("name", "sort")

    def __init__(self, name: str, sort: str) -> None:
        super().__init__()
        self.name, self.sort = name, sort

    @property
    def length(self) -> Expr:
        return Length(self)

    def bound_to(self, value: Any) -> tuple[Symbol, Node]:
        return self, as_steps(value) if self.sort == "size" else as_items(value)

    def __iter__(self) -> NoReturn:
        raise TypeError(
            f"{self.name} has an unknown length; use en.recurrence(...).over, en.every or en.some"
        )


class Items(Node):
    """Listed items, after those of an unknown sequence if there is one."""

    __slots__ = ("items", "prefix")

    def __init__(self, prefix: Unknown | None, items: Sequence[Expr]) -> None:
        super().__init__(*([] if prefix is None else [prefix]), *items)
        self.prefix, self.items = prefix, tuple(items)

    @property
    def is_constant(self) -> bool:
        return all(isinstance(child, Constant) for child in self.children)

    def rebuild(self, children: Sequence[Any]) -> Node:
        return Items(None, children) if self.prefix is None else extend(children[0], children[1:])

    def compute(self, values: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(values) if self.prefix is None else (*values[0], *values[1:])


class Length(Expr):
    __slots__ = ()

    def rebuild(self, children: Sequence[Any]) -> Expr:
        prefix, items = split(children[0])
        return (Constant(ZERO) if prefix is None else Length(prefix)) + len(items)

    def compute(self, values: Sequence[Any]) -> Fraction:
        return Fraction(len(values[0]))

    def bound_to(self, value: Any) -> tuple[Symbol, Node]:
        run = self.children[0]
        return run.bound_to(value) if getattr(run, "sort", "") == "size" else super().bound_to(value)

    def inlined(self) -> NoReturn:
        raise unknown_size(self.children[0])


def unknown_size(run: Any) -> ValueError:
    return ValueError(f"the size of {run.name} is a symbol, which only en.prove can handle; give it a value")


def split(run: Any) -> tuple[Unknown | None, tuple[Expr, ...]]:
    return (run.prefix, run.items) if isinstance(run, Items) else (run, ())


def extend(run: Node, items: Sequence[Expr]) -> Node:
    prefix, earlier = split(run)
    return Items(prefix, [*earlier, *items]) if items else run


def as_items(items: Any) -> Node:
    """An unknown sequence, or a list of expressions."""
    if isinstance(items, Unknown | Items):
        return items
    if not isinstance(items, Iterable):
        raise TypeError(f"expected a list of expressions or an en.sequence, got {items!r:.60}")
    return Items(None, [as_expr(item) for item in items])


def as_steps(steps: Any) -> Node:
    """A whole number, a size, or a size plus a whole number, as a run of blank items."""
    if isinstance(steps, Length):
        return steps.children[0]
    if isinstance(steps, Sum) and steps.weights == (ONE,):
        return extend(as_steps(steps.children[0]), split(as_steps(steps.offset))[1])
    count = whole(steps.value if isinstance(steps, Constant) else steps, "the number of steps")
    if count > MAX_STEPS:
        raise ValueError(f"{count:,} steps are past the limit of {MAX_STEPS:,}")
    return Items(None, [Constant(ZERO)] * count)


_named: WeakValueDictionary[tuple[str, str], Unknown] = WeakValueDictionary()


def _unknown(name: str, sort: str) -> Unknown:
    if not isinstance(name, str) or not name:
        raise TypeError(f'a {sort} needs a name such as "n", got {name!r}')
    return _named.setdefault((name, sort), Unknown(name, sort))


def sequence(name: str) -> Unknown:
    """A symbol for a list of reals of any length. Its `.length` is an expression."""
    return _unknown(name, "sequence")


_sizes: WeakValueDictionary[str, Expr] = WeakValueDictionary()


def size(name: str) -> Expr:
    """A symbol for any whole number 0, 1, 2, ...: a number of steps, which may also stand in formulas."""
    return _sizes.setdefault(name, _unknown(name, "size").length)
