"""Runs of items, whose length need not be known: lists, ranges and slices, and what is read from them."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NoReturn
from weakref import WeakValueDictionary

from exactnets.core import graph
from exactnets.core.claims import Claim, all_of
from exactnets.core.expr import (
    ONE,
    ZERO,
    Constant,
    Expr,
    NonPositiveDivisor,
    Sum,
    Value,
    as_expr,
)
from exactnets.core.graph import Node, Symbol
from exactnets.core.integers import WholeValued, as_count, as_whole, is_whole
from exactnets.core.numbers import whole
from exactnets.core.tracing import Applying, Function, Index, trace
from exactnets.runtime.registry import provider

MAX_STEPS = 1_000_000


class Run(Node):
    """A finite sequence, whose length need not be known."""

    __slots__ = ()

    @property
    def length(self) -> Expr:
        return Length(self).rebuild([self])

    @property
    def rank(self) -> int:
        """The number of indices or arguments that it takes."""
        return 1

    def __getitem__(self, index: Any) -> Any:
        """An item, counting from 0; or, for `a:b`, those from a up to b - 1.

        A negative number counts from the end, but an expression never does. A slice must lie within the sequence.
        """
        if not isinstance(index, slice):
            return at(self, [self._place(index)])
        if index.step is not None:
            raise ValueError("a slice of a sequence takes no step; use en.upto(n).map(lambda j: xs[2 * j])")
        first = self._place(0 if index.start is None else index.start)
        count = (self.length if index.stop is None else self._place(index.stop)) - first
        may_overrun = index.stop is not None and not _is_from_end(index.stop)
        if is_whole(first, natural=True) and not may_overrun:
            return self.part(first, count)
        # An unknown sequence is captured anyway, so its length need not be.
        ends = [first] if isinstance(self, Symbol) else [first, self.length]
        traced, captured = trace(lambda j: [at(self, [first + j]), *ends], [Index("index")])
        inputs, (item, start, *rest) = traced.inputs, traced.results
        length = (
            rest[0]
            if rest
            else next(own.length for own, c in zip(inputs[1:], captured, strict=True) if c is self)
        )
        margins = [start] * (not is_whole(first, natural=True)) + [length - start - inputs[0]] * may_overrun
        run = Range(Function(inputs, (item,)), count, margins=Function(inputs, tuple(margins)))
        return run.rebuild([count, *captured])

    def _place(self, index: Any) -> Expr:
        return self.length + index if _is_from_end(index) else as_count(index, "an index")

    def part(self, first: Value, count: Expr) -> Run:
        """A slice that may reach past the ends."""
        return ranged(count, lambda j: at(self, [first + j]))

    def map(self, function: Any) -> Run:
        """The sequence of function(item)."""
        return ranged(self.length, lambda j: function(self[j]))

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a sequence has no truth value in Python; compare its .length and pass that to en.prove"
        )

    def __iter__(self) -> Iterator[Any]:
        raise TypeError(
            "this sequence has an unknown length; use en.total, en.recurrence(...).over, en.every or en.some"
        )


def _is_from_end(index: Any) -> bool:
    position = as_count(index, "an index")
    return isinstance(position, Constant) and position.value < 0


class Items(Run):
    """Listed items, after those of an unknown sequence if there is one."""

    __slots__ = ("items", "prefix")

    def __init__(self, prefix: Any, items: Sequence[Expr]) -> None:
        super().__init__(*([] if prefix is None else [prefix]), *items)
        self.prefix, self.items = prefix, tuple(items)

    @property
    def is_constant(self) -> bool:
        return all(isinstance(child, Constant) for child in self.children)

    def rebuild(self, children: Sequence[Any]) -> Node:
        return Items(None, children) if self.prefix is None else extend(children[0], children[1:])

    def compute(self, values: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(values) if self.prefix is None else (*values[0], *values[1:])

    def __getitem__(self, index: Any) -> Any:
        """Where all is known, it is indexed as a list is."""
        parts = (index.start, index.stop, index.step) if isinstance(index, slice) else (index,)
        if self.prefix is not None or any(isinstance(p, Expr) and not isinstance(p, Constant) for p in parts):
            return super().__getitem__(index)
        known = [None if part is None else as_count(part, "an index") for part in parts]
        if isinstance(index, slice):
            return Items(None, self.items[slice(*known)])
        if not -len(self.items) <= (position := operator.index(known[0])) < len(self.items):  # type: ignore[arg-type]
            raise IndexError(f"there is no item {position} among {len(self.items)}")
        return self.items[position]

    def map(self, function: Any) -> Run:
        if self.prefix is None and self.is_constant:
            return Items(None, [as_expr(function(item)) for item in self])
        return super().map(function)

    def __iter__(self) -> Iterator[Any]:
        if self.prefix is not None:
            return super().__iter__()
        return (_plain(item) for item in self.items)


def _plain(item: Expr) -> Any:
    return as_whole(item.value) if isinstance(item, Constant) else item


class NegativeCount(NonPositiveDivisor):
    """An expression was used where one of its counts is negative, or one of its slices passes an end."""

    remedy = "rule that out with on="


class Range(Run, Applying):
    """function(0), ..., function(count - 1). The children are the count and what the function captured.

    It also stands for rows, or for a function itself, if that takes other arguments than one index.
    """

    __slots__ = ("function", "is_function", "is_strict", "margins")

    def __init__(
        self,
        function: Function,
        *children: Node,
        is_strict: bool = False,
        is_function: bool = False,
        margins: Function | None = None,
    ) -> None:
        """A strict count must not be negative. Any other counts as 0 there.

        `margins` takes the children, and gives the room that a slice leaves at its ends, which must not be negative.
        """
        super().__init__(*children)
        self.function, self.is_strict, self.is_function = function, is_strict, is_function
        self.margins = margins
        self.is_partial |= is_strict or function.is_partial or margins is not None

    @property
    def rank(self) -> int:
        return len(self.function.inputs) - len(self.children) + 1

    def rebuild(self, children: Sequence[Any]) -> Run:
        room = self.margins.apply(children) if self.margins else []
        _require_room(known := [gap.value for gap in room if isinstance(gap, Constant)])
        margins = None if len(known) == len(room) else self.margins
        run = Range(
            self.function, *children, is_strict=self.is_strict, is_function=self.is_function, margins=margins
        )
        if not isinstance(children[0], Constant) or self.is_function or margins or run.rank > 1:
            return run
        return Items(None, [at(run, [as_expr(index)]) for index in range(run._count(children[0].value))])

    def _count(self, value: Fraction) -> int:
        if self.is_strict and value < 0:
            raise NegativeCount(f"the count {self.children[0]!r:.80} must not be negative, but is {value}")
        if value > MAX_STEPS:
            raise ValueError(f"{int(value):,} steps are past the limit of {MAX_STEPS:,}")
        return max(math.floor(value), 0)

    def compute(self, values: Sequence[Any]) -> Lazy:
        _require_room(self.margins.compute(values) if self.margins else [])
        return Lazy(self._count(values[0]), self.function, values[1:])

    def conditions(self) -> list[Claim]:
        own = [as_expr(self.children[0]) >= 0] if self.is_strict else []
        own += [gap >= 0 for gap in self.margins.apply(self.children)] if self.margins else []
        if not self.function.is_partial:
            return own
        if self.is_function or self.rank > 1:
            raise ValueError("a function or a table that stands for a symbol must be defined everywhere")
        return [
            *own,
            provider("every")(
                upto(self.length), lambda j: all_of(self.function.conditions_at([j, *self.children[1:]]))
            ),
        ]


def _require_room(margins: Sequence[Fraction]) -> None:
    if (least := min(margins, default=0)) < 0:
        raise NegativeCount(f"a slice must lie within its sequence, but passes an end by {-least}")


class Lazy:
    """The value of a `Range`."""

    def __init__(self, count: int, function: Function, captured: Sequence[Any]) -> None:
        self.count, self.function, self.captured = count, function, captured

    def at(self, indices: Sequence[Any]) -> Any:
        return self.function.compute([*indices, *self.captured])[0]

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Any]:
        return (self.at([Fraction(index)]) for index in range(self.count))


class _OfSymbol(WholeValued):
    __slots__ = ()

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A size or an integer is a key of points, so it must come back as the same object."""
        symbol: Any = self.children[0]
        return (value_of, (symbol,)) if _values.get(symbol) is self else super().__reduce_ex__(protocol)


class Length(_OfSymbol):
    __slots__ = ()
    is_natural = True

    def rebuild(self, children: Sequence[Any]) -> Expr:
        prefix, items = split(children[0])
        if isinstance(prefix, Range) and not prefix.is_partial:
            count = as_expr(prefix.children[0])
            return (count if is_whole(count, natural=True) else Length(prefix)) + len(items)
        return (Constant(ZERO) if prefix is None else Length(prefix)) + len(items)

    def compute(self, values: Sequence[Any]) -> Fraction:
        return Fraction(len(values[0]))

    def bound_to(self, value: Any) -> tuple[Symbol, Node]:
        run = self.children[0]
        return run.bound_to(value) if getattr(run, "sort", "") == "size" else super().bound_to(value)

    def inlined(self) -> NoReturn:
        raise unknown_size(self.children[0])


class Integer(_OfSymbol):
    """The value of a symbol that is a whole number."""

    __slots__ = ()

    def rebuild(self, children: Sequence[Any]) -> Any:
        return Integer(children[0]) if isinstance(children[0], Symbol) else children[0]

    def compute(self, values: Sequence[Any]) -> Fraction:
        return Fraction(whole(values[0], "an integer variable", least=None))

    def bound_to(self, value: Any) -> tuple[Symbol, Node]:
        return self.children[0].bound_to(value)

    def inlined(self) -> NoReturn:
        raise unknown_size(self.children[0])


class At(Expr):
    """An item of a sequence or of rows, or a value of a function. The children are that and the indices."""

    __slots__ = ()

    def rebuild(self, children: Sequence[Any]) -> Expr:
        return at(children[0], children[1:])

    def compute(self, values: Sequence[Any]) -> Any:
        held, *indices = values
        if isinstance(held, Function):
            return held.compute(indices)[0]
        if isinstance(held, Lazy):
            return held.at(indices)
        # Past its end a sequence may be anything, so 0 is as good a choice as any.
        for index in indices:
            held = held[int(index)] if isinstance(held, tuple) and 0 <= index < len(held) else ZERO
        return held

    def inlined(self) -> NoReturn:
        raise unknown_size(graph.symbols([self])[0])


def at(run: Any, indices: Sequence[Expr]) -> Expr:
    if isinstance(run, Range):
        return as_expr(run.function.apply([*indices, *run.children[1:]])[0])
    if isinstance(run, Items) and run.prefix is None and isinstance(index := indices[0], Constant):
        return run.items[int(index.value)] if 0 <= index.value < len(run.items) else Constant(ZERO)
    return At(run, *indices)


def unknown_size(run: Any) -> ValueError:
    name = run.name if isinstance(run, Symbol) else next((s.name for s in graph.symbols([run])), "a run")
    what = f"the size of {name}" if getattr(run, "has_length", True) else name
    return ValueError(f"{what} is a symbol, which only en.prove can handle; give it a value")


def split(run: Any) -> tuple[Any, tuple[Expr, ...]]:
    return (run.prefix, run.items) if isinstance(run, Items) else (run, ())


def extend(run: Node, items: Sequence[Expr]) -> Node:
    prefix, earlier = split(run)
    return Items(prefix, [*earlier, *items]) if items else run


def ranged(count: Expr, item: Any, *, is_strict: bool = False) -> Run:
    function, captured = trace(lambda index: [as_expr(item(index))], [Index("index")])
    return Range(function, count, is_strict=is_strict).rebuild([count, *captured])


def upto(count: Value) -> Run:
    """The whole numbers 0, ..., count - 1, where the count may hold sizes.

    >>> [int(j) for j in upto(3)]
    [0, 1, 2]
    """
    return ranged(as_count(count, "the end of a range"), lambda index: index)


def as_items(items: Any) -> Run:
    """A sequence, or a list of expressions."""
    if isinstance(items, Run) and isinstance(items, Symbol) and items.sort not in ("size", "sequence"):
        raise TypeError(f"{items.name} is not a sequence of numbers")
    if isinstance(items, Run):
        return items
    if not isinstance(items, Iterable):
        raise TypeError(f"expected a list of expressions or an en.sequence, got {items!r:.60}")
    return Items(None, [as_expr(item) for item in items])


def as_steps(steps: Any) -> Node:
    """A count, as a run whose items are not to be read."""
    if isinstance(steps, Length) and getattr(steps.children[0], "sort", "") in ("size", "sequence"):
        return steps.children[0]
    count = as_count(steps, "the number of steps")
    if isinstance(count, Constant):
        if whole(count.value, "the number of steps") > MAX_STEPS:
            raise ValueError(f"{int(count.value):,} steps are past the limit of {MAX_STEPS:,}")
        return Items(None, [Constant(ZERO)] * int(count.value))
    if (
        isinstance(count, Sum)
        and count.weights == (ONE,)
        and count.offset > 0
        and is_whole(count, natural=True)
    ):
        return extend(as_steps(count.children[0]), split(as_steps(count.offset))[1])
    return ranged(count, lambda index: index, is_strict=not is_whole(count, natural=True))


_values: WeakValueDictionary[Symbol, Expr] = WeakValueDictionary()


def value_of(symbol: Symbol) -> Expr:
    """The one expression for a size or an integer."""
    return _values.setdefault(symbol, Integer(symbol) if symbol.sort == "integer" else Length(symbol))
