"""Functions that keep their names: `@en.function`."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import Any

from exactnets.core.claims import Claim
from exactnets.core.expr import Call, Expr, Variable, as_expr, output
from exactnets.core.graph import Node
from exactnets.core.recurrence import plain
from exactnets.core.sequences import Items, Run, Unknown, is_whole
from exactnets.core.tracing import Applying, Function, Index, trace


class FunctionCall(Call, Applying):
    """The children are the arguments, then what the function captured."""

    __slots__ = ("function",)

    def __init__(self, function: Function, *children: Node) -> None:
        super().__init__(*children)
        self.function = function
        self.is_partial |= function.is_partial

    @property
    def callee(self) -> Function:
        return self.function

    def rebuild(self, children: Sequence[Any]) -> FunctionCall:
        return FunctionCall(self.function, *children)

    def compute(self, values: Sequence[Any]) -> Sequence[Any]:
        return self.function.compute(values)

    def expand(self) -> Sequence[Expr]:
        return self.function.apply(self.children)

    def conditions(self) -> list[Claim]:
        return self.function.conditions_at(self.children)


def function(body: Callable[..., Any]) -> Callable[..., Any]:
    """Make each call of a function one node, which is printed and typeset under the function's name.

    >>> from exactnets import relu, variable
    >>> @function
    ... def g(t):
    ...     return 2 * relu(t) - 4 * relu(t - Fraction(1, 2))
    >>> g(Fraction(3, 4)), g(g(variable("x"))).at({variable("x"): Fraction(1, 8)})
    (Fraction(1, 2), Fraction(1, 2))
    """
    signature = inspect.signature(body)

    @functools.wraps(body)
    def call(*arguments: Any, **options: Any) -> Any:
        given = signature.bind(*arguments, **options)
        if not any(map(_is_symbolic, given.arguments.values())):
            direct = body(*arguments, **options)
            if not _is_symbolic(direct):
                return direct
        # A number or a list becomes an argument too, unless the body needs its very value, as `range` does.
        for keeps_lists, keeps_numbers in product((False, True), repeat=2):
            try:
                return _named_call(body, given, keeps_lists, keeps_numbers)
            except (TypeError, AttributeError, IndexError):
                continue
        return body(*arguments, **options)

    return call


def _is_symbolic(value: Any) -> bool:
    return any(map(_is_symbolic, value)) if isinstance(value, list | tuple) else isinstance(value, Node)


def _named_call(
    body: Callable[..., Any], given: inspect.BoundArguments, keeps_lists: bool, keeps_numbers: bool
) -> Any:
    passed: list[tuple[str, Node, Any]] = []

    def stand_in(name: str, value: Any) -> Any:
        if isinstance(value, list | tuple) and keeps_lists:
            return type(value)(stand_in(f"{name}{index}", item) for index, item in enumerate(value, 1))
        if isinstance(value, Run | list | tuple):
            node = value if isinstance(value, Run) else Items(None, list(map(as_expr, value)))
            own: Any = value.copy() if isinstance(value, Unknown) else Unknown(name, "sequence")
        elif isinstance(value, Expr) or (type(value) in (int, Fraction) and not keeps_numbers):
            node = as_expr(value)
            own = Index(name, is_whole(node, natural=True)) if is_whole(node) else Variable(name)
        else:
            return value
        passed.append((name, node, own))
        return own

    call = inspect.BoundArguments(
        given.signature, {n: stand_in(n, value) for n, value in given.arguments.items()}
    )  # type: ignore[arg-type]
    shape: list[type | None] = []

    def results(*_: Any) -> list[Expr]:
        value = body(*call.args, **call.kwargs)
        shape.append(type(value) if isinstance(value, list | tuple) else None)
        return list(map(as_expr, value if shape[0] else [value]))

    traced, captured = trace(results, [own for _, _, own in passed], body)
    node = FunctionCall(
        replace(traced, parameters=tuple(name for name, _, _ in passed)),
        *(n for _, n, _ in passed),
        *captured,
    )
    values = [plain(output(node, index)) for index in range(len(traced.results))]
    return values[0] if shape[0] is None else list(values) if shape[0] is list else tuple(values)
