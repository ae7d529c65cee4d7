"""The symbols other than real variables: sizes, integers, sequences, rows and functions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NoReturn
from weakref import WeakValueDictionary

from exactnets.core import graph
from exactnets.core.expr import (
    ZERO,
    Constant,
    Expr,
    Value,
    as_expr,
)
from exactnets.core.graph import Node, Symbol
from exactnets.core.integers import as_count, as_whole, is_whole
from exactnets.core.numbers import rational, whole
from exactnets.core.sequences import (
    Items,
    Range,
    Run,
    as_items,
    as_steps,
    at,
    ranged,
    value_of,
)
from exactnets.core.tracing import Function, reals, trace


@dataclass(frozen=True, eq=False, kw_only=True)
class Callback(Function):
    """A user's function that needs numbers, as one that reads a table does. It has values, but no formula."""

    call: Callable[..., Any]
    refusal: str

    def apply(self, arguments: Sequence[Node]) -> NoReturn:
        raise TypeError(self.refusal)

    def compute(self, values: Sequence[Any]) -> list[Any]:
        return [rational(self.call(*map(as_whole, values)))]


class Unknown(Run, Symbol):
    """A symbol other than a real variable. A size is a sequence whose items are never read."""

    __slots__ = ("name", "sort", "width")

    def __init__(self, name: str, sort: str, width: Any = None) -> None:
        super().__init__()
        self.name, self.sort, self.width = name, sort, width

    def __reduce_ex__(self, protocol: Any) -> Any:
        if _named.get((self.name, self.sort, repr(self.width))) is self:
            return _unknown, (self.name, self.sort, self.width)
        return super().__reduce_ex__(protocol)

    def copy(self) -> Unknown:
        return Unknown(self.name, self.sort, self.width)

    @property
    def has_length(self) -> bool:
        return self.sort in ("size", "sequence", "rows")

    @property
    def rank(self) -> int:
        return 2 if self.sort == "rows" else int(self.sort.partition("/")[2] or 1)

    def __getitem__(self, index: Any) -> Any:
        if not self.has_length:
            raise TypeError(f"{self.name} is not a sequence; call it, as in {self.name}(x)")
        if self.sort != "rows":
            return super().__getitem__(index)
        if isinstance(index, slice):
            raise TypeError(f"rows cannot be sliced; loop over en.upto(n) and read {self.name}[j]")
        return _row(self, self._place(index), self.width, Constant(ZERO))[0]

    def __call__(self, *arguments: Value) -> Expr:
        if not self.sort.startswith("function") or len(arguments) != self.rank:
            raise TypeError(f"{self.name} is not a function of {len(arguments)} argument(s)")
        return at(self, list(map(as_expr, arguments)))

    def bound_to(self, value: Any) -> tuple[Symbol, Node]:
        if self.sort in ("integer", "size"):
            return self, as_count(value, self.name) if self.sort == "integer" else as_steps(value)
        if self.sort == "sequence" or isinstance(value, Unknown | Range):
            run = value if isinstance(value, Run) else as_items(value)
            if run.rank != self.rank:
                raise TypeError(
                    f"{self.name} takes {self.rank} index(es) or argument(s), but its value {run.rank}"
                )
            return self, run
        if self.sort == "rows":
            table = [_flat(row) for row in value]
            if len(set(map(len, table))) > 1:
                raise ValueError(f"the rows of {self.name} differ in length")
            flat, width = (
                Items(None, [as_expr(x) for row in table for x in row]),
                len(table[0]) if table else 0,
            )
            function, captured = trace(lambda i, j: [at(flat, [i * width + j])], reals(2))
            return self, Range(function, as_expr(len(table)), *captured)
        if not callable(value) and not isinstance(value, Function):
            raise TypeError(f"{self.name} stands for a function, such as lambda t: 2 * t; got {value!r:.60}")
        function, captured = (value, []) if isinstance(value, Function) else self._traced(value)
        return self, Range(function, Constant(ZERO), *captured, is_function=True)

    def _traced(self, callback: Callable[..., Any]) -> tuple[Function, list[Node]]:
        try:
            return trace(lambda *x: [as_expr(callback(*x))], reals(self.rank))
        except (TypeError, LookupError, AttributeError) as error:
            raise TypeError(
                f"the Python function given for {self.name} fails on symbols, so no formula can hold it, and only .at "
                f"of a claim or an expression without en.for_all or an integral can call it ({error!r:.300})"
            ) from error

    def evaluable(self, value: Any) -> Any:
        if self.sort.startswith("function") and callable(value) and not isinstance(value, Node):
            try:
                self._traced(value)
            except TypeError as error:
                return Callback(tuple(reals(self.rank)), (), call=value, refusal=str(error))
        return value

    def require_fit(self, value: Any, others: Mapping[Any, Node]) -> None:
        if self.sort == "rows" and isinstance(value, Iterable) and not isinstance(value, Run):
            (width,) = graph.substitute([as_expr(sum(_flat(self.width)))], others)
            for row in islice(value, isinstance(width, Constant)):
                if len(_flat(row)) != width.value:
                    raise ValueError(
                        f"a row of {self.name} holds {width.value} numbers, got {len(_flat(row))}"
                    )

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


def _flat(value: Any) -> list[Any]:
    is_nested = isinstance(value, Iterable) and not isinstance(value, str)
    return [entry for part in value for entry in _flat(part)] if is_nested else [value]


_named: WeakValueDictionary[tuple[str, str, Any], Unknown] = WeakValueDictionary()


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
        if isinstance(width, Expr) and not is_whole(width, natural=True):
            raise TypeError(f"of must be a number or a size, such as 3, d or d + 1; got {width!r:.60}")
        return width if isinstance(width, Expr) else whole(width, "of", least=1)

    return _unknown(name, "sequence") if of is None else _unknown(name, "rows", shape(of))


def size(name: str) -> Expr:
    """A symbol for any whole number 0, 1, 2, ...: a number of steps, which may also stand in formulas."""
    return value_of(_unknown(name, "size"))


def integer(name: str) -> Expr:
    """A symbol for any whole number, of either sign."""
    return value_of(_unknown(name, "integer"))


def any_function(name: str, inputs: int = 1) -> Unknown:
    """A symbol for any real function of this many reals. State what is known of it with `en.for_all`."""
    if whole(inputs, "the number of inputs", least=1) > 99:
        raise ValueError(f"a function takes at most 99 inputs, got {inputs}")
    return _unknown(name, f"function/{inputs}")
