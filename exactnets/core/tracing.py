"""Python functions as graphs: each is run once, on placeholders."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim
from exactnets.core.expr import Constant, Expr, Reciprocal, Variable, as_expr
from exactnets.core.graph import Node, Symbol

_binders = itertools.count(1)


@dataclass(frozen=True, eq=False)
class Function:
    """A closed graph: its results depend on its inputs alone. The names are the author's, and only for display."""

    inputs: tuple[Any, ...]
    results: tuple[Any, ...]
    name: str = ""
    parameters: tuple[str, ...] = ()

    @cached_property
    def order(self) -> list[Node]:
        return graph.walk(self.results)

    @cached_property
    def is_partial(self) -> bool:
        return any(result.is_partial for result in self.results)

    def apply(self, arguments: Sequence[Node]) -> list[Any]:
        return graph.substitute(self.results, dict(zip(self.inputs, arguments, strict=True)))

    def compute(self, values: Sequence[Any]) -> list[Any]:
        return graph.run(self.order, self.results, dict(zip(self.inputs, values, strict=True)))

    def conditions_at(self, arguments: Sequence[Node]) -> list[Claim]:
        """What must hold for it to be defined at these arguments."""
        return graph.substitute(conditions(self.results), dict(zip(self.inputs, arguments, strict=True)))

    def __repr__(self) -> str:
        names = [Variable(name) for name in "tuvw"[: len(self.inputs)]]
        return (
            f"({', '.join(map(repr, names))}) -> {self.apply(names)[0]!r}"
            if len(self.inputs) < 5
            else "a function"
        )


class Applying(Node):
    """A node that applies a function. Its last children are what the function captured."""

    __slots__ = ()
    function: Function

    def conditions(self) -> list[Claim]:
        """What must hold for the function to be defined wherever this node applies it."""
        raise NotImplementedError


class Index(Variable):
    """A placeholder for a whole number."""

    __slots__ = ("is_natural",)

    def __init__(self, name: str, is_natural: bool = True) -> None:
        super().__init__(name)
        self.is_natural = is_natural


def trace(
    body: Callable[..., Sequence[Node]], placeholders: Sequence[Any], named_after: Any = None
) -> tuple[Function, list[Node]]:
    """Run `body` once on new symbols. What it takes from outside is returned, and becomes further inputs."""
    binder = next(_binders)
    for placeholder in placeholders:
        placeholder.binder = binder
    # So that an error inside it speaks of the author's names.
    for placeholder, name in zip(placeholders, names := parameters(named_after), strict=False):
        placeholder.name = name
    results = body(*placeholders)

    def is_inside(node: Node) -> bool:
        return node.binder >= binder or isinstance(node, Claim) or not isinstance(node, Expr | Symbol)

    nodes = graph.walk(results, lambda node: node.children if is_inside(node) else ())
    captured = [node for node in nodes if not is_inside(node) and not isinstance(node, Constant)]
    stand_ins = {node: _stand_in(node, f"outer{index + 1}") for index, node in enumerate(captured)}
    inputs, closed = (*placeholders, *stand_ins.values()), tuple(graph.substitute(results, stand_ins))
    name = getattr(named_after, "__name__", "")
    return Function(inputs, closed, name if name.isidentifier() else "", names), captured


def _stand_in(node: Any, name: str) -> Node:
    return Variable(name) if isinstance(node, Expr) else node.copy()


def reals(count: int) -> list[Variable]:
    return [Variable(f"argument{index + 1}") for index in range(count)]


def parameters(function: Any) -> tuple[str, ...]:
    """The names of the arguments that a function needs."""
    try:
        listed = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return ()
    kinds = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD
    return tuple(p.name for p in listed if p.kind in kinds and p.default is p.empty)


def walk_deep(roots: Sequence[Node]) -> list[Any]:
    """Every node under the roots, and under the functions that those apply."""
    found: list[Any] = []
    pending, seen = [roots], set[Function]()
    while pending:
        found += (nodes := graph.walk(pending.pop()))
        inner = dict.fromkeys(node.function for node in nodes if isinstance(node, Applying))
        pending += [function.results for function in inner if function not in seen]
        seen.update(inner)
    return found


def conditions(roots: Sequence[Node]) -> list[Claim]:
    """What must hold for the roots to be defined: that each divisor is positive, and what other nodes ask."""
    found: dict[tuple[type, Node], list[Claim]] = {}
    for node in graph.walk(roots, lambda node: node.children if node.is_partial else ()):
        if isinstance(node, Reciprocal):
            found[Reciprocal, node.children[0]] = [as_expr(node.children[0]) > 0]
        elif node.is_partial and hasattr(node, "conditions"):
            found[Applying, node] = node.conditions()
    return [claim for claims in found.values() for claim in claims]
