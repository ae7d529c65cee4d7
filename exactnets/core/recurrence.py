"""Recurrences, sums, products, powers and trees. They unroll to any length, and are the subject of an induction."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext, suppress
from fractions import Fraction
from functools import reduce
from typing import Any

from exactnets.core.claims import Claim, all_of
from exactnets.core.expr import (
    ONE,
    ZERO,
    Call,
    Constant,
    Expr,
    Sum,
    Value,
    as_expr,
    keeping,
    output,
    rectify,
)
from exactnets.core.functions import exact
from exactnets.core.graph import Node
from exactnets.core.integers import as_count, is_whole
from exactnets.core.quantifiers import every, items_of, listed_numbers
from exactnets.core.sequences import (
    MAX_STEPS,
    Items,
    NegativeCount,
    as_items,
    as_steps,
    at,
    split,
    unknown_size,
    upto,
)
from exactnets.core.tracing import Applying, Function, parameters, reals, trace


class Fold(Call, Applying):
    """The state after a run of items. The children are the run, the start, and what the step captured."""

    __slots__ = ("function",)

    def __init__(self, step: Function, *children: Node) -> None:
        super().__init__(*children)
        self.function = step
        self.is_partial |= step.is_partial

    def parts(self, values: Sequence[Any]) -> tuple[Any, Sequence[Any], Sequence[Any]]:
        """The run, the start and the captured, from the children or their values."""
        states = len(self.function.results)
        return values[0], values[1 : 1 + states], values[1 + states :]

    @property
    def state(self) -> list[Expr]:
        return [output(self, index) for index in range(len(self.function.results))]

    def ratio(self, position: int) -> Fraction | None:
        """The constant by which each step multiplies an entry of the state, if there is one."""
        result, own = self.function.results[position], self.function.inputs[position]
        is_scaled = isinstance(result, Sum) and not result.offset and len(result.children) == 1
        return result.weights[0] if is_scaled and result.children[0] is own else None

    @property
    def base(self) -> Fraction | None:
        """The number of which it is a power, if it is one."""
        start = self.children[1]
        is_from_one = len(self.function.results) == 1 and isinstance(start, Constant) and start.value == 1
        return self.ratio(0) if is_from_one else None

    def inverse_power(self) -> Expr | None:
        if self.base is None or self.base <= 0 or self.is_partial:
            return None
        return as_expr(_scaled(1 / self.base, as_items(self.children[0]).length))

    def rebuild(self, children: Sequence[Any]) -> Fold:
        return Fold(self.function, *children)

    def compute(self, values: Sequence[Any]) -> Sequence[Any]:
        items, state, captured = self.parts(values)
        for item in items:
            state = self.function.compute([*state, item, *captured])
        return state

    def expand(self) -> Sequence[Expr]:
        run, state, captured = self.parts(self.children)
        prefix, items = split(run)
        if prefix is not None:
            if not items:
                raise unknown_size(prefix)
            state = Fold(self.function, prefix, *self.children[1:]).state
        # A later step may drop a logarithm, a root or a quotient that an earlier one took.
        taken: list[Expr] = []
        for item in items:
            state = self.function.apply([*state, item, *captured])
            taken += [
                new for new, result in zip(state, self.function.results, strict=True) if result.is_partial
            ]
        return [keeping(value, taken) for value in state]

    def conditions(self) -> list[Claim]:
        if not self.function.is_partial:
            return []
        run, start, captured = self.parts(self.children)
        prefix, items = split(run)

        def after(run: Node, state: Sequence[Node]) -> list[Expr]:
            return Fold(self.function, run, *state, *captured).state

        def defined(state: Sequence[Node], item: Node) -> Claim:
            return all_of(self.function.conditions_at([*state, item, *captured]))

        found, state = [], start
        if prefix is not None:
            steps = upto(prefix.length)
            found.append(every(steps, lambda j: defined(after(prefix.part(0, j), start), at(prefix, [j]))))
            state = after(prefix, start)
        for item in items:
            found.append(defined(state, item))
            state = after(Items(None, [item]), state)
        return found

    def gives_whole(self, natural: bool) -> bool:
        (_, start, captured), inputs = self.parts(self.children), self.function.inputs
        outer = [
            x
            for x, value in zip(inputs[len(start) + 1 :], captured, strict=True)
            if is_whole(value, natural=natural)
        ]
        assumed = [*inputs[: len(start)], *outer]
        return all(
            is_whole(value, natural=natural, assumed=assumed) for value in (*start, *self.function.results)
        )


class Recurrence:
    """A start and a step. Build one with `recurrence`."""

    def __init__(self, start: Any, step: Callable[..., Any]) -> None:
        if not callable(step):
            raise TypeError("the step of a recurrence is a function from one state to the next")
        self._single = not isinstance(start, tuple | list)
        self._start = self._state(start)
        self._step = step

    def after(self, steps: Value) -> Any:
        """The state after a number of steps, such as 3, n or n + m for sizes. The step is `step(*state)`."""
        return self._fold(as_steps(steps), reals(1)[0], lambda item: ())

    def over(self, items: Any) -> Any:
        """The state after a list or a sequence of items. The step is `step(*state, item)`."""
        items, is_plain = listed_numbers(items)
        if not is_plain or not any(isinstance(item, Iterable) for item in items):
            # Traced, it stays one node that lemmas match. But the step may need the very numbers, to index a list,
            # and an empty list does not tell whether it is one of reals, of indices or of rows.
            with suppress(TypeError) if is_plain else nullcontext():
                run, placeholder, read = items_of(items)
                return self._fold(run, placeholder, lambda item: (read(item),))
        state = self._start
        for item in items:
            state = self._next(*map(plain, state), item)
        return self._result(state)

    def _fold(self, run: Node, item: Any, given: Callable[[Any], tuple[Any, ...]]) -> Any:
        def step(*arguments: Any) -> list[Expr]:
            return self._next(*arguments[:-1], *given(arguments[-1]))

        function, captured = trace(step, [*reals(len(self._start)), item], self._step)
        return self._result(Fold(function, run, *self._start, *captured).state)

    def _next(self, *arguments: Any) -> list[Expr]:
        state = self._state(self._step(*arguments))
        if len(state) != len(self._start):
            raise ValueError(f"the step returns {len(state)} values, but the start has {len(self._start)}")
        return state

    def _result(self, state: Sequence[Expr]) -> Any:
        return plain(state[0]) if self._single else tuple(map(plain, state))

    @staticmethod
    def _state(values: Any) -> list[Expr]:
        return [as_expr(value) for value in (values if isinstance(values, tuple | list) else [values])]


def plain(value: Any) -> Any:
    """A constant as a number."""
    return value.value if isinstance(value, Constant) else value


def recurrence(start: Any, step: Callable[..., Any]) -> Recurrence:
    """A state (one value or a tuple) and the function that takes it one step further.

    The step is called once, on symbols. To count the steps, run it over `en.upto(n)`.

    >>> recurrence((0, 1), lambda a, b: (b, a + b)).after(10)[0]
    Fraction(55, 1)
    >>> recurrence(1, lambda product, item: product * item).over([2, 3, 4])
    Fraction(24, 1)
    """
    return Recurrence(start, step)


def total(items: Any, term: Callable[[Any], Any] = lambda item: item) -> Any:
    """The sum of term(item) over a list, a sequence or `en.upto(n)`.

    >>> total(upto(4), lambda j: 2**-j)
    Fraction(15, 8)
    """
    return _folded(items, ZERO, operator.add, term)


def product_of(items: Any, factor: Callable[[Any], Any] = lambda item: item) -> Any:
    """The product of factor(item) over a list, a sequence or `en.upto(n)`."""
    return _folded(items, ONE, operator.mul, factor)


def _folded(items: Any, start: Fraction, join: Callable[[Any, Any], Any], term: Callable[[Any], Any]) -> Any:
    items, is_plain = listed_numbers(items)
    if is_plain:
        return reduce(join, (exact(term(item)) for item in items), start)
    run, item, read = items_of(items)
    names = parameters(term)[:1]
    item.name = names[0] if names else item.name
    function, captured = trace(
        lambda so_far, item: [as_expr(join(so_far, term(read(item))))], [*reals(1), item]
    )
    function = Function(function.inputs, function.results, "", ("", *names))
    return plain(output(Fold(function, run, as_expr(start), *captured), 0))


def power(base: Value, exponent: Value) -> Any:
    """base ** exponent, for an exponent that is a whole number and may hold sizes, such as -2 * m - 2."""
    value, count = as_expr(base), as_count(exponent, "an exponent")
    offset, terms = _terms(count)
    if (largest := max(map(abs, (offset, *terms.values())))) > MAX_STEPS:
        raise ValueError(f"the exponent {largest:,} is past the limit of {MAX_STEPS:,}")
    if not isinstance(value, Constant) or not value.value:
        is_falling = offset <= 0 and all(w < 0 and is_whole(t, natural=True) for t, w in terms.items())
        factor, steps = (1 / value, -count) if is_falling and (offset or terms) else (value, count)
        return recurrence(1, lambda power: power * factor).after(_tidy(*_terms(steps)))
    # Each size gets a base of its own, so that 2 ** (-2 * m - 2) and (1/4) ** m / 4 are one expression.
    result: Any = value.value**offset
    for term, weight in terms.items():
        parts = (
            [(term, weight)]
            if is_whole(term, natural=True)
            else [(rectify(term), weight), (rectify(-term), -weight)]
        )
        for steps, times in parts:
            result = result * _scaled(value.value**times, steps)
    return result


def _scaled(factor: Fraction, steps: Expr) -> Any:
    return recurrence(1, lambda power: power * factor).after(steps)


def _terms(count: Expr) -> tuple[int, dict[Expr, int]]:
    offset, terms, pending = 0, defaultdict[Expr, int](int), [(count, 1)]
    while pending:
        node, weight = pending.pop()
        if isinstance(node, Sum):
            pending += [
                (as_expr(child), weight * int(w))
                for child, w in zip(node.children, node.weights, strict=True)
            ][::-1]
        if isinstance(node, Sum | Constant):
            offset += weight * int(node.offset if isinstance(node, Sum) else node.value)
        else:
            terms[node] += weight
    return offset, {term: weight for term, weight in terms.items() if weight}


def _tidy(offset: int, terms: dict[Expr, int]) -> Any:
    return sum((weight * term for term, weight in terms.items()), 0) + offset


class Tree(Expr, Applying):
    """A balanced tree of pairs. The children are the run and what the function captured."""

    __slots__ = ("function",)

    def __init__(self, pair: Function, *children: Node) -> None:
        super().__init__(*children)
        self.function, self.is_partial = pair, True

    def rebuild(self, children: Sequence[Any]) -> Expr:
        prefix, items = split(children[0])
        if prefix is not None:
            return Tree(self.function, *children)
        return as_expr(halved(lambda a, b: self.function.apply([a, b, *children[1:]])[0], items))

    def compute(self, values: Sequence[Any]) -> Any:
        return halved(lambda a, b: self.function.compute([a, b, *values[1:]])[0], list(values[0]))

    def conditions(self) -> list[Claim]:
        if self.function.is_partial:
            raise ValueError(
                "the pairs of a tree over a sequence cannot divide by their arguments, or take roots or logs"
            )
        return [as_items(self.children[0]).length >= 1]

    def inlined(self) -> tuple[Node, ...]:
        raise unknown_size(self.children[0])


def tree(pair: Callable[[Any, Any], Any], items: Any) -> Any:
    """The items joined in ceil(log2 n) rounds: pair(a, b) for the trees a of the first n // 2, and b of the others.

    >>> tree(lambda a, b: a - b, [8, 4, 2, 1])
    Fraction(3, 1)
    """
    items, _ = listed_numbers(items)
    if isinstance(items, list) or split(run := as_items(items))[0] is None:
        return halved(pair, list(items))
    function, captured = trace(lambda a, b: [as_expr(pair(a, b))], reals(2), pair)
    return Tree(function, run, *captured)


def halved(pair: Callable[[Any, Any], Any], items: Sequence[Any]) -> Any:
    if not items:
        raise NegativeCount("a tree needs at least one item")
    half = len(items) // 2
    return pair(halved(pair, items[:half]), halved(pair, items[half:])) if half else items[0]
