"""Claims about each item of a sequence, or about all real numbers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any

from exactnets.core.claims import Claim, all_of, any_of, as_claim, implies, parts
from exactnets.core.expr import Constant, Expr, Variable, as_expr
from exactnets.core.graph import Node
from exactnets.core.integers import is_whole, only_prove
from exactnets.core.reals import Tie
from exactnets.core.sequences import Items, Lazy, Range, Run, as_items, at, split, upto
from exactnets.core.tracing import Applying, Function, Index, conditions, parameters, reals, trace
from exactnets.core.unknowns import Unknown
from exactnets.runtime.registry import provider


class Every(Claim, Applying):
    """A condition holds for each item. The children are the run and what the condition captured."""

    __slots__ = ("function",)

    def __init__(self, condition: Function, *children: Node) -> None:
        super().__init__(*children)
        self.function = condition
        self.is_partial |= condition.is_partial

    def rebuild(self, children: Sequence[Any]) -> Claim:
        prefix, items = split(children[0])
        earlier = [] if prefix is None else [Every(self.function, prefix, *children[1:])]
        return as_claim([*earlier, *(self.function.apply([item, *children[1:]])[0] for item in items)])

    def compute(self, values: Sequence[Any]) -> bool:
        return all(self.function.compute([item, *values[1:]])[0] for item in values[0])

    def conditions(self) -> list[Claim]:
        run, *captured = self.children
        return [
            every(run, lambda item: self.function.conditions_at([item, *captured]))
        ] * self.function.is_partial


class ForAll(Claim, Applying):
    """A condition holds for all real arguments. The children are what it captured."""

    __slots__ = ("function",)

    def __init__(self, condition: Function, *children: Node) -> None:
        super().__init__(*children)
        self.function = condition
        self.is_partial |= condition.is_partial

    def rebuild(self, children: Sequence[Any]) -> Claim:
        return ForAll(self.function, *children)

    def inlined(self) -> tuple[Node, ...]:
        raise only_prove("forall")

    def compute(self, values: Sequence[Any]) -> bool:
        """No evaluation can tell, so the prover is asked."""
        inputs = self.function.inputs
        own = [Variable(symbol.name) for symbol in inputs[: len(inputs) - len(values)]]
        given = [as_node(symbol, value) for symbol, value in zip(inputs[len(own) :], values, strict=True)]
        result: bool | None = provider("holds_everywhere")(*_guarded(self.function.apply([*own, *given])[0]))
        if result is None:
            raise Tie("a claim about all real numbers was not decided")
        return result

    def halves(self) -> tuple[Function, Function]:
        """The guard, and what is claimed, and may be evaluated, only where that holds."""
        function = self.function
        guard, claim = _guarded(function.results[0])
        return Function(function.inputs, (guard,)), Function(function.inputs, (claim,)) if parts(
            guard
        ) else function

    def conditions(self) -> list[Claim]:
        """A guard is the quantifier's domain, so what it guards need be defined only there."""
        if not self.function.is_partial:
            return []
        inputs, (guard, claim) = self.function.inputs, _guarded(self.function.results[0])
        needed = all_of(conditions([claim]))
        defined = Function(inputs, (implies(guard, needed) if parts(guard) else needed,))
        return [for_all(lambda *own: defined.apply([*own, *self.children]), len(inputs) - len(self.children))]


def _guarded(claim: Any) -> tuple[Claim, Claim]:
    """For implies(a, implies(b, c)) with a c that may be undefined: a & b, and c. A guard is defined everywhere."""
    guards = []
    while claim.is_partial and getattr(claim, "word", "") == "implies" and not claim.children[0].is_partial:
        guard, claim = claim.children
        guards.append(guard)
    return all_of(guards), claim


def as_node(symbol: Any, value: Any) -> Node:
    """What stands for a symbol that has this value at a point."""
    if isinstance(value, Lazy):
        inner = value.function.inputs[len(value.function.inputs) - len(value.captured) :]
        captured = list(map(as_node, inner, value.captured))
        return Range(value.function, as_expr(value.count), *captured, is_function=True)
    if not isinstance(value, Fraction | tuple | Function):
        raise Tie("an irrational number cannot stand in a formula")
    return symbol.bound_to(len(value) if symbol.sort == "size" else value)[1]  # type: ignore[no-any-return,arg-type]


def items_of(items: Any) -> tuple[Run, Any, Callable[[Any], Any]]:
    """The run to go over, a placeholder for its items, and how to read from that what the user's function is given."""
    if isinstance(items, Unknown) and items.sort == "rows":
        return upto(items.length), Index("index"), items.__getitem__
    run = as_items(items)
    prefix, listed = split(run)
    probes = [*listed, *([] if prefix is None else [at(prefix, [Index("index")])])]
    kinds = [
        natural for natural in (True, False) if probes and all(is_whole(p, natural=natural) for p in probes)
    ]
    return run, Index("index", kinds[0]) if kinds else reals(1)[0], lambda item: item


def listed_numbers(items: Any) -> tuple[Any, bool]:
    """The items, and whether they are a list of numbers or of rows, which Python can loop over as they are."""
    if isinstance(items, Run) and not (isinstance(items, Items) and items.is_constant):
        return items, False
    if not isinstance(items, Iterable):
        return as_items(items), False
    listed = list(items)
    if any(isinstance(item, Iterable) and not isinstance(item, str) for item in listed):
        return listed, True
    is_plain = not any(isinstance(item, Expr) and not isinstance(item, Constant) for item in listed)
    return (list(as_items(listed)), True) if is_plain else (listed, False)


def every(items: Any, condition: Callable[[Any], Any]) -> Claim:
    """The claim that `condition(item)` holds for each item of a list, a sequence or `en.upto(n)`."""
    items, _ = listed_numbers(items)
    if isinstance(items, list):
        return all_of(condition(_symbolic(item)) for item in items)
    run, item, read = items_of(items)
    function, captured = trace(lambda item: [as_claim(condition(read(item)))], [item], condition)
    return Every(function).rebuild([run, *captured]) if parts(function.results[0]) else all_of([])


def some(items: Any, condition: Callable[[Any], Any]) -> Claim:
    """The claim that `condition(item)` holds for at least one item."""
    items, _ = listed_numbers(items)
    if isinstance(items, list):
        return any_of(condition(_symbolic(item)) for item in items)
    prefix, listed = split(items)
    earlier = [] if prefix is None else [~every(prefix, _negation(condition))]
    return any_of([*earlier, *map(condition, listed)])


def _negation(condition: Callable[[Any], Any]) -> Callable[[Any], Claim]:
    def negated(item: Any) -> Claim:
        return ~as_claim(condition(item))

    negated.__wrapped__ = condition  # type: ignore[attr-defined]
    negated.__name__ = ""
    return negated


def _symbolic(item: Any) -> Any:
    """A number as a constant, so that comparing it gives a claim."""
    return Constant(Fraction(item)) if isinstance(item, Fraction) else item


def for_all(condition: Callable[..., Any], count: int | None = None) -> Claim:
    """The claim that `condition(s, t, ...)` holds for all real s, t, ...: what is known of an `en.any_function`.

    If it is `en.implies(guard, claim)`, the claim's divisors, roots and logarithms need suit only the guard.
    """
    placeholders = reals(len(parameters(condition)) if count is None else count)
    if not placeholders:
        raise TypeError(
            "for_all takes a function of at least one named argument, such as lambda t: f(t) >= 0"
        )
    function, captured = trace(lambda *own: [as_claim(condition(*own))], placeholders, condition)
    return ForAll(function, *captured)
