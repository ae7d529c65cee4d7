"""Functions that keep their names: `@en.function`."""

from __future__ import annotations

import copy
import functools
import inspect
import numbers
from collections import OrderedDict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import count
from typing import Any

from exactnets.checker import Rejected, digest, require
from exactnets.checker.logic import Context, Evaluator, degree, key
from exactnets.core import graph
from exactnets.core.claims import Claim
from exactnets.core.encode import Encoder
from exactnets.core.expr import Call, Constant, Expr, Variable, as_expr, output
from exactnets.core.graph import Node
from exactnets.core.integers import Whole, is_whole
from exactnets.core.recurrence import plain
from exactnets.core.sequences import Items, Range, as_items
from exactnets.core.tracing import Applying, Function, Index, trace
from exactnets.core.unknowns import Unknown

_LISTS = (list, tuple)
_MOST_WORK, _LARGE_PRODUCT = 50_000, 64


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

    @functools.wraps(body)
    def call(*arguments: Any, **options: Any) -> Any:
        given = inspect.signature(body).bind(*arguments, **options)
        try:
            meant = _Trace(body, given)
        except TypeError:
            # Python divides two ints in floats.
            if not (ints := [name for name, value in given.arguments.items() if type(value) is int]):
                raise
            given.arguments.update({name: Whole(given.arguments[name]) for name in ints})
            meant = _Trace(body, given)
        if not meant.node.function.results:
            return body(*given.args, **given.kwargs) if meant.passed else meant.value
        if not meant.node.children:
            return meant.value
        node = _most_general(body, given, meant)
        values = [plain(output(node, index)) for index in range(len(node.function.results))]
        return type(meant.value)(values) if type(meant.value) in _LISTS else values[0]

    return call


class _Trace:
    """One run of a body. Its expressions become arguments, and so do its lists and numbers if they are `lifted`."""

    def __init__(
        self, body: Callable[..., Any], given: inspect.BoundArguments, lifted: Collection[str] = ()
    ) -> None:
        self.lifted, self.kept = lifted, set[str]()
        self.passed: list[tuple[Node, Any]] = []
        call = copy.copy(given)
        call.arguments = OrderedDict((name, self._stand_in(name, v)) for name, v in given.arguments.items())

        def results(*_: Any) -> list[Expr]:
            self.value = body(*call.args, **call.kwargs)
            values = self.value if type(self.value) in _LISTS else [self.value]
            is_real = all(isinstance(v, Expr | numbers.Real) and not isinstance(v, bool) for v in values)
            return list(map(as_expr, values)) if is_real else []

        name, parameters = getattr(body, "__name__", ""), tuple(own.name for _, own in self.passed)
        traced, captured = trace(results, [own for _, own in self.passed])
        named = replace(traced, name=name if name.isidentifier() else "", parameters=parameters)
        self.node = FunctionCall(named, *(node for node, _ in self.passed), *captured)

    def _stand_in(self, name: str, value: Any) -> Any:
        is_list = type(value) in _LISTS or isinstance(value, Items | Range)
        is_number = isinstance(value, Fraction | Constant) or type(value) is int
        if (is_list or is_number) and (kind := "lists" if is_list else "numbers") not in self.lifted:
            self.kept.add(kind)
            if type(value) not in _LISTS:
                return value
            return type(value)(self._stand_in(f"{name}{index}", item) for index, item in enumerate(value, 1))
        node: Node
        own: Unknown | Variable
        if is_list or isinstance(value, Unknown):
            node, own = (
                (value, value.copy())
                if isinstance(value, Unknown)
                else (as_items(value), Unknown(name, "sequence"))
            )
            own.name = name
        elif is_number or isinstance(value, Expr):
            node = as_expr(value)
            own = Index(name, is_whole(node, natural=True)) if is_whole(node) else Variable(name)
        else:
            return value
        self.passed.append((node, own))
        return own


def _most_general(body: Callable[..., Any], given: inspect.BoundArguments, meant: _Trace) -> FunctionCall:
    """With lists and numbers as arguments, g(x, 3) is an instance of g(x, n), and lemmas about that apply.

    But a body may look a number up, or ask for a type, and so take another path on a symbol. What it did with the
    values themselves decides.
    """
    for lifted in ({"lists", "numbers"}, {"lists"}, {"numbers"}):
        with suppress(
            TypeError, ValueError, AttributeError, LookupError, AssertionError, RecursionError, Rejected
        ):
            if lifted <= meant.kept and _agree(meant, other := _Trace(body, given, lifted).node):
                return other
    return meant.node


def _agree(meant: _Trace, other: FunctionCall) -> bool:
    """True only if they are one function of the expressions that were passed."""
    opaque = {node: Variable("") for node, _ in meant.passed if isinstance(node, Expr)}
    first, second = (call.expand() for call in graph.substitute([meant.node, other], opaque))
    symbols, encoder = graph.symbols([*first, *second]), Encoder()
    index = encoder.define(symbols, [*first, *second])
    nets = [digest(definition) for definition in encoder.definitions if "blocks" in definition]
    work = count()
    context = Context(lambda: require(next(work) < _MOST_WORK, "too long"), encoder.arrays, reference=True)
    evaluator = _Shallow(encoder.definitions, context.atoms(), context, nets)
    forms = evaluator.call(index, [evaluator.variable(symbol.sort) for symbol in symbols])
    return forms[: len(first)] == forms[len(first) :]


class _Shallow(Evaluator):
    """Large products are not multiplied out."""

    def _node(self, node: Any, values: list[Any], owner: int, depth: int) -> Any:
        if node[0] == "times":
            a, b = values[node[1]], values[node[2]]
            if len(a) * len(b) * min(degree(a), degree(b)) > _LARGE_PRODUCT:
                return self.atoms.named(frozenset([key(a), key(b)]), "product")[0]
        return super()._node(node, values, owner, depth)
