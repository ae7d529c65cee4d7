"""Recurrences, which unroll to any length and are the subject of an induction."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, any_of, as_claim, parts
from exactnets.core.expr import (
    Call,
    Constant,
    Expr,
    Output,
    Reciprocal,
    Value,
    Variable,
    as_expr,
    keeping,
    output,
)
from exactnets.core.graph import Node
from exactnets.core.sequences import Items, Unknown, as_items, as_steps, split, unknown_size

_binders = itertools.count(1)


@dataclass(frozen=True, eq=False)
class Function:
    """A closed graph: its results depend on its inputs alone."""

    inputs: tuple[Any, ...]
    results: tuple[Any, ...]

    @cached_property
    def _order(self) -> list[Node]:
        return graph.walk(self.results)

    def apply(self, arguments: Sequence[Node]) -> list[Any]:
        return graph.substitute(self.results, dict(zip(self.inputs, arguments, strict=True)))

    def compute(self, values: Sequence[Any]) -> list[Any]:
        return graph.run(self._order, self.results, dict(zip(self.inputs, values, strict=True)))


def trace(body: Callable[..., Sequence[Node]], arity: int) -> tuple[Function, list[Node]]:
    """Run `body` once on placeholders. What it takes from outside is returned, and becomes further inputs."""
    binder = next(_binders)
    placeholders = [Variable(f"argument{index + 1}") for index in range(arity)]
    for placeholder in placeholders:
        placeholder.binder = binder
    results = body(*placeholders)

    def is_inside(node: Node) -> bool:
        return node.binder >= binder or isinstance(node, Claim | Items)

    nodes = graph.walk(results, lambda node: node.children if is_inside(node) else ())
    if any(isinstance(node, Reciprocal) and is_inside(node) for node in nodes):
        raise ValueError("a step cannot divide by its own state or item; divide outside the recurrence")
    captured = [node for node in nodes if not is_inside(node) and not isinstance(node, Constant)]
    stand_ins = {
        node: Unknown(node.name, node.sort) if isinstance(node, Unknown) else Variable(f"outer{index + 1}")
        for index, node in enumerate(captured)
    }
    return Function(
        (*placeholders, *stand_ins.values()), tuple(graph.substitute(results, stand_ins))
    ), captured


class Fold(Call):
    """The state after a run of items. The children are the run, the start, and what the step captured."""

    __slots__ = ("step",)

    def __init__(self, step: Function, *children: Node) -> None:
        super().__init__(*children)
        self.step = step
        self.is_partial |= any(result.is_partial for result in step.results)

    def _split(self, values: Sequence[Any]) -> tuple[Any, Sequence[Any], Sequence[Any]]:
        states = len(self.step.results)
        return values[0], values[1 : 1 + states], values[1 + states :]

    def rebuild(self, children: Sequence[Any]) -> Fold:
        return Fold(self.step, *children)

    def compute(self, values: Sequence[Any]) -> Sequence[Any]:
        items, state, captured = self._split(values)
        for item in items:
            state = self.step.compute([*state, item, *captured])
        return state

    def expand(self) -> Sequence[Expr]:
        run, state, captured = self._split(self.children)
        prefix, items = split(run)
        if prefix is not None:
            if not items:
                raise unknown_size(prefix)
            before = Fold(self.step, prefix, *self.children[1:])
            state = [Output(before, index) for index in range(len(state))]
        # A later step may drop a logarithm or a root that an earlier one took.
        taken: list[Expr] = []
        for item in items:
            state = self.step.apply([*state, item, *captured])
            taken += [new for new, result in zip(state, self.step.results, strict=True) if result.is_partial]
        return [keeping(value, taken) for value in state]


class Every(Claim):
    """A condition holds for each item. The children are the run and what the condition captured."""

    __slots__ = ("condition",)

    def __init__(self, condition: Function, *children: Node) -> None:
        super().__init__(*children)
        self.condition = condition

    def rebuild(self, children: Sequence[Any]) -> Claim:
        prefix, items = split(children[0])
        earlier = [] if prefix is None else [Every(self.condition, prefix, *children[1:])]
        return as_claim([*earlier, *(self.condition.apply([item, *children[1:]])[0] for item in items)])

    def compute(self, values: Sequence[Any]) -> bool:
        return all(self.condition.compute([item, *values[1:]])[0] for item in values[0])


class Recurrence:
    """A start and a step. Build one with `recurrence`."""

    def __init__(self, start: Any, step: Callable[..., Any]) -> None:
        if not callable(step):
            raise TypeError("the step of a recurrence is a function from one state to the next")
        self._single = not isinstance(start, tuple | list)
        self._start = self._state(start)
        self._step = step

    def after(self, steps: Value) -> Any:
        """The state after a number of steps, which may be an `en.size`. The step is `step(*state)`."""
        return self._fold(as_steps(steps), lambda *arguments: self._step(*arguments[:-1]))

    def over(self, items: Any) -> Any:
        """The state after a list of items, which may be an `en.sequence`. The step is `step(*state, item)`."""
        return self._fold(as_items(items), self._step)

    def _fold(self, run: Node, step: Callable[..., Any]) -> Any:
        function, captured = trace(lambda *arguments: self._state(step(*arguments)), len(self._start) + 1)
        if len(function.results) != len(self._start):
            raise ValueError(
                f"the step returns {len(function.results)} values, but the start has {len(self._start)}"
            )
        fold = Fold(function, run, *self._start, *captured)
        state = [output(fold, index) for index in range(len(self._start))]
        values = tuple(value.value if isinstance(value, Constant) else value for value in state)
        return values[0] if self._single else values

    @staticmethod
    def _state(values: Any) -> list[Expr]:
        return [as_expr(value) for value in (values if isinstance(values, tuple | list) else [values])]


def recurrence(start: Any, step: Callable[..., Any]) -> Recurrence:
    """A state (one value or a tuple) and the function that takes it one step further.

    The step is called once, on symbols, so it cannot count its calls: keep a counter in the state.

    >>> recurrence((0, 1), lambda a, b: (b, a + b)).after(10)[0]
    Fraction(55, 1)
    >>> recurrence(1, lambda product, item: product * item).over([2, 3, 4])
    Fraction(24, 1)
    """
    return Recurrence(start, step)


def power(base: Value, exponent: Value) -> Any:
    """base ** exponent, for an exponent that may be an `en.size`."""
    return recurrence(1, lambda value: value * base).after(exponent)


def every(items: Any, condition: Callable[[Any], Any]) -> Claim:
    """The claim that `condition(item)` holds for each item of a list or an `en.sequence`."""
    function, captured = trace(lambda item: [as_claim(condition(item))], 1)
    if not parts(function.results[0]):
        return as_claim([])
    return Every(function).rebuild([as_items(items), *captured])


def some(items: Any, condition: Callable[[Any], Any]) -> Claim:
    """The claim that `condition(item)` holds for at least one item."""
    prefix, listed = split(as_items(items))
    earlier = [] if prefix is None else [~every(prefix, lambda item: ~as_claim(condition(item)))]
    return any_of([*earlier, *map(condition, listed)])
