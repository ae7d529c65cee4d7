"""Sizes, whole numbers, sequences and functions that are not known, and runs of items."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NoReturn
from weakref import WeakValueDictionary

from exactnets.core import graph
from exactnets.core.claims import Claim, all_of
from exactnets.core.expr import (
    ZERO,
    Constant,
    Expr,
    NonPositiveDivisor,
    Output,
    Product,
    Relu,
    Sum,
    Value,
    as_expr,
)
from exactnets.core.graph import Node, Symbol
from exactnets.core.numbers import rational, whole
from exactnets.core.tracing import Applying, Function, Index, reals, trace
from exactnets.runtime.registry import provider

MAX_STEPS = 1_000_000


class Run(Node):
    """A finite sequence, whose length need not be known."""

    __slots__ = ()

    @property
    def length(self) -> Expr:
        return Length(self).rebuild([self])

    def __getitem__(self, index: Any) -> Any:
        """An item, counting from 0; or, for `a:b`, those from a up to b - 1. A negative number counts from the end."""

        def place(value: Any) -> Expr:
            position = as_count(value, "an index")
            return (
                self.length + position if isinstance(position, Constant) and position.value < 0 else position
            )

        if not isinstance(index, slice):
            return at(self, [place(index)])
        if index.step is not None:
            raise ValueError("a slice of a sequence takes no step; use en.upto(n).map(lambda j: xs[2 * j])")
        first = place(0 if index.start is None else index.start)
        count = (self.length if index.stop is None else place(index.stop)) - first
        return ranged(count, lambda j: at(self, [first + j]))

    def map(self, function: Any) -> Run:
        """The sequence of function(item)."""
        return ranged(self.length, lambda j: function(self[j]))

    def __iter__(self) -> Iterator[Any]:
        raise TypeError(
            "this sequence has an unknown length; use en.total, en.recurrence(...).over, en.every or en.some"
        )


class Unknown(Run, Symbol):
    """A symbol other than a real variable. A size is a sequence whose items are never read."""

    __slots__ = ("name", "sort", "width")

    def __init__(self, name: str, sort: str, width: Any = None) -> None:
        super().__init__()
        self.name, self.sort, self.width = name, sort, width

    def copy(self) -> Unknown:
        return Unknown(self.name, self.sort, self.width)

    @property
    def has_length(self) -> bool:
        return self.sort in ("size", "sequence", "rows")

    @property
    def rank(self) -> int:
        return 2 if self.sort == "rows" else int(self.sort.partition("/")[2] or 1)

    def __getitem__(self, index: Any) -> Any:
        if self.sort != "rows":
            return super().__getitem__(index)
        return _row(self, as_count(index, "the index of a row"), self.width, Constant(ZERO))[0]

    def __call__(self, *arguments: Value) -> Expr:
        if not self.sort.startswith("function") or len(arguments) != self.rank:
            raise TypeError(f"{self.name} is not a function of {len(arguments)} argument(s)")
        return at(self, list(map(as_expr, arguments)))

    def bound_to(self, value: Any) -> tuple[Symbol, Node]:
        if self.sort in ("integer", "size"):
            return self, as_count(value, self.name) if self.sort == "integer" else as_steps(value)
        if self.sort == "sequence" or isinstance(value, Unknown | Range):
            return self, as_items(value)
        if self.sort == "rows":
            table = [list(_flat(row)) for row in value]
            flat, width = (
                Items(None, [as_expr(x) for row in table for x in row]),
                len(table[0]) if table else 0,
            )
            function, captured = trace(lambda i, j: [at(flat, [i * width + j])], reals(2))
            return self, Range(function, as_expr(len(table)), *captured)
        function, captured = (
            (value, [])
            if isinstance(value, Function)
            else trace(lambda *x: [as_expr(value(*x))], reals(self.rank))
        )
        return self, Range(function, Constant(ZERO), *captured, is_function=True)

    def __iter__(self) -> NoReturn:
        raise TypeError(
            f"{self.name} has an unknown length; use en.total, en.recurrence(...).over, en.every or en.some"
        )


def _row(rows: Unknown, index: Expr, width: Any, first: Expr) -> tuple[Any, Expr]:
    """The part of a row that begins at a column and has this shape, and the column after it."""
    if isinstance(width, tuple):
        parts = []
        for own in width:
            part, first = _row(rows, index, own, first)
            parts.append(part)
        return tuple(parts), first
    if isinstance(width, Expr):
        return ranged(width, lambda j: at(rows, [index, first + j])), first + width
    columns = tuple(at(rows, [index, first + column]) for column in range(width))
    return columns[0] if width == 1 else columns, first + width


def _flat(value: Any) -> Iterator[Any]:
    for part in value if isinstance(value, Iterable) else ():
        yield from _flat(part) if isinstance(part, Iterable) else [part]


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

    def __iter__(self) -> Iterator[Any]:
        if self.prefix is not None:
            return super().__iter__()
        return (_plain(item) for item in self.items)


class Whole(Fraction):
    """An index of a loop that was unrolled. It divides exactly, and can index a list."""

    __slots__ = ()

    def __index__(self) -> int:
        return self.numerator


def _plain(item: Expr) -> Any:
    if not isinstance(item, Constant):
        return item
    return Whole(item.value) if item.value.denominator == 1 else item.value


class NegativeCount(NonPositiveDivisor):
    """An expression was used where one of its counts of steps is negative."""


class Range(Run, Applying):
    """function(0), ..., function(count - 1). The children are the count and what the function captured.

    It also stands for rows, or for a function itself, if that takes other arguments than one index.
    """

    __slots__ = ("function", "is_function", "is_strict")

    def __init__(
        self, function: Function, *children: Node, is_strict: bool = False, is_function: bool = False
    ) -> None:
        """A strict count must not be negative. Any other counts as 0 there."""
        super().__init__(*children)
        self.function, self.is_strict, self.is_function = function, is_strict, is_function
        self.is_partial |= is_strict or function.is_partial

    def rebuild(self, children: Sequence[Any]) -> Run:
        run = Range(self.function, *children, is_strict=self.is_strict, is_function=self.is_function)
        if (
            not isinstance(children[0], Constant)
            or self.is_function
            or len(self.function.inputs) != len(children)
        ):
            return run
        return Items(None, [at(run, [as_expr(index)]) for index in range(run._count(children[0].value))])

    def _count(self, value: Fraction) -> int:
        if self.is_strict and value < 0:
            raise NegativeCount(f"the count {self.children[0]!r:.80} must not be negative, but is {value}")
        if value > MAX_STEPS:
            raise ValueError(f"{int(value):,} steps are past the limit of {MAX_STEPS:,}")
        return max(math.floor(value), 0)

    def compute(self, values: Sequence[Any]) -> Lazy:
        return Lazy(self._count(values[0]), self.function, values[1:])

    def conditions(self) -> list[Claim]:
        own = [as_expr(self.children[0]) >= 0] if self.is_strict else []
        if not self.function.is_partial:
            return own
        if self.is_function or len(self.function.inputs) != len(self.children):
            raise ValueError("a function or a table that stands for a symbol must be defined everywhere")
        return [
            *own,
            provider("every")(
                upto(self.length), lambda j: all_of(self.function.conditions_at([j, *self.children[1:]]))
            ),
        ]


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


class Length(Expr):
    __slots__ = ()

    def rebuild(self, children: Sequence[Any]) -> Expr:
        prefix, items = split(children[0])
        if isinstance(prefix, Range):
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


class Integer(Expr):
    """The value of a symbol that is a whole number."""

    __slots__ = ()

    def rebuild(self, children: Sequence[Any]) -> Any:
        return Integer(children[0]) if isinstance(children[0], Unknown) else children[0]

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


class Floor(Expr):
    __slots__ = ()

    def rebuild(self, children: Sequence[Any]) -> Expr:
        return as_expr(floor(children[0]))

    def compute(self, values: Sequence[Any]) -> Fraction:
        return Fraction(math.floor(values[0]))

    def inlined(self) -> NoReturn:
        raise ValueError("a floor jumps, so only en.prove can handle it")


def floor(z: Value) -> Any:
    """The largest whole number that is at most z."""
    if isinstance(z, Expr) and not isinstance(z, Constant):
        return Floor(z)
    return Fraction(math.floor(z.value if isinstance(z, Constant) else rational(z)))


def at(run: Any, indices: Sequence[Expr]) -> Expr:
    if isinstance(run, Range):
        return as_expr(run.function.apply([*indices, *run.children[1:]])[0])
    if isinstance(run, Items) and run.prefix is None and isinstance(index := indices[0], Constant):
        return run.items[int(index.value)] if 0 <= index.value < len(run.items) else Constant(ZERO)
    return At(run, *indices)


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
        elif isinstance(node, Index):
            fits = node.is_natural or not natural
        else:
            fits = isinstance(node, Length | Product) or (isinstance(node, Integer | Floor) and not natural)
        if not fits and not any(node is other for other in assumed):
            return False
    return True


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


def as_count(value: Any, name: str) -> Expr:
    if not isinstance(value, Expr) or isinstance(value, Constant):
        return as_expr(whole(value.value if isinstance(value, Constant) else value, name, least=None))
    if not is_whole(value):
        raise TypeError(
            f"{name} must be a whole number, such as 3, n + 1 or 2 * j for a size n or an integer j; got {value!r:.60}"
        )
    return value


def as_items(items: Any) -> Run:
    """A sequence, or a list of expressions."""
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
        and count.weights == (1,)
        and count.offset > 0
        and is_whole(count, natural=True)
    ):
        return extend(as_steps(count.children[0]), split(as_steps(count.offset))[1])
    return ranged(count, lambda index: index, is_strict=not is_whole(count, natural=True))


_named: WeakValueDictionary[tuple[str, str, Any], Unknown] = WeakValueDictionary()
_values: WeakValueDictionary[Unknown, Expr] = WeakValueDictionary()


def _unknown(name: str, sort: str, width: Any = None) -> Unknown:
    if not isinstance(name, str) or not name:
        raise TypeError(f'a symbol needs a name such as "n", got {name!r}')
    return _named.setdefault((name, sort, repr(width)), Unknown(name, sort, width))


def sequence(name: str, *, of: Any = None) -> Unknown:
    """A symbol for a list of reals of any length. Its `.length` is an expression, and `xs[j]` an item.

    With `of`, the items are rows: of=3 for triples, of=d for sequences of the size d, and of=(d, 1) for pairs of such
    a sequence and a number.
    """

    def shape(width: Any) -> Any:
        if isinstance(width, tuple | list):
            return tuple(map(shape, width))
        return as_count(width, "of") if isinstance(width, Expr) else whole(width, "of", least=1)

    return _unknown(name, "sequence") if of is None else _unknown(name, "rows", shape(of))


def size(name: str) -> Expr:
    """A symbol for any whole number 0, 1, 2, ...: a number of steps, which may also stand in formulas."""
    return value_of(_unknown(name, "size"))


def integer(name: str) -> Expr:
    """A symbol for any whole number, of either sign."""
    return value_of(_unknown(name, "integer"))


def value_of(symbol: Unknown) -> Expr:
    """The one expression for a size or an integer."""
    return _values.setdefault(symbol, Integer(symbol) if symbol.sort == "integer" else Length(symbol))


def any_function(name: str, inputs: int = 1) -> Unknown:
    """A symbol for any real function of this many reals. State what is known of it with `en.for_all`."""
    if whole(inputs, "the number of inputs", least=1) > 99:
        raise ValueError(f"a function takes at most 99 inputs, got {inputs}")
    return _unknown(name, f"function/{inputs}")
