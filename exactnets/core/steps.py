"""Step functions. The checker reads a step as a floor, and all else splits into the cases where it is 0 and 1."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, Comparison, walk_logic
from exactnets.core.expr import (
    ONE,
    Constant,
    Expr,
    Output,
    Sum,
    Value,
    Variable,
    affine,
    as_expr,
    output,
    rectify,
)
from exactnets.core.functions import clamp
from exactnets.core.graph import Node
from exactnets.core.integers import Floor
from exactnets.core.named import FunctionCall
from exactnets.core.tracing import Applying, trace, walk_deep


class Step(Floor):
    """1 where z >= 0 and 0 elsewhere, as the floor of its first child, clamp(z + 1, 0, 1). The second is z."""

    __slots__ = ()

    @property
    def z(self) -> Expr:
        return as_expr(self.children[1])

    def rebuild(self, children: Sequence[Any]) -> Expr:
        return (
            Constant(Fraction(children[1].value >= 0))
            if isinstance(children[1], Constant)
            else Step(*children)
        )

    def compute(self, values: Sequence[Any]) -> Fraction:
        return Fraction(values[1] >= 0)

    def inlined(self) -> Any:
        return self.children


class _Named:
    """Like `en.function`, but traced only once, since a staircase makes thousands of calls."""

    def __init__(self, body: Callable[[Expr], Expr]) -> None:
        self.function, _ = trace(lambda z: [body(z)], [Variable("z")], body)

    def __call__(self, z: Value) -> Expr:
        return output(FunctionCall(self.function, as_expr(z)), 0)


@_Named
def step(z: Expr) -> Expr:
    """1 where z >= 0, and 0 elsewhere."""
    return Step(clamp(z + 1, 0, 1), z)


@_Named
def sign(z: Expr) -> Expr:
    return step(z) - step(-z)


@_Named
def heaviside(z: Expr) -> Expr:
    """1/2 at 0, as in SymPy."""
    return (step(z) + 1 - step(-z)) / 2


def complement(e: Expr) -> Expr:
    """1 - e, without a double negation."""
    return as_expr(e.children[0]) if isinstance(e, Sum) and (e.offset, e.weights) == (ONE, (-ONE,)) else 1 - e


def indicator(claim: Claim) -> Expr:
    """1 where the claim holds, and 0 elsewhere. It has no products, which would make its normal form long."""
    made: dict[Node, Expr] = {}
    for node in walk_logic([claim]):
        if isinstance(node, Comparison):
            left, right = map(as_expr, node.children)
            below, above = step(right - left), step(left - right)
            made[node] = {"<=": below, "<": 1 - above, "==": below + above - 1}[node.relation]
            continue
        terms = [made[child] for child in node.children]
        if node.word in ("not", "implies"):
            terms[0] = complement(terms[0])
        total = affine((ONE, term) for term in terms)
        if len(terms) == 1:
            made[node] = total
        else:
            made[node] = rectify(total + (1 - len(terms))) if node.word == "and" else 1 - rectify(1 - total)
    return made[claim]


def holds_step(roots: Sequence[Node]) -> bool:
    return any(isinstance(node, Step) for node in walk_deep(roots))


def with_steps_in_view(roots: Sequence[Node]) -> list[Any]:
    """With the calls that hold a step written out. Only one in a loop of unknown length stays hidden."""
    hides = cache(lambda function: holds_step(function.results))
    while True:
        bodies = {}
        for node in graph.walk(roots):
            if isinstance(node, Output) and isinstance(node.call, Applying) and hides(node.call.function):
                with suppress(ValueError):
                    bodies[node] = node.call.body()[node.index]
        if not bodies:
            return list(roots)
        roots = graph.substitute(roots, bodies)


def refuse_steps(nodes: Sequence[Node], need: str) -> None:
    """For what needs continuity. The nodes are those of `walk_inlined`."""
    for node in nodes:
        if isinstance(node, Step):
            raise ValueError(
                f"the function holds a step, and so may jump where {node.z!r:.60} = 0, but {need}. "
                "Treat each side by itself, or if it is continuous write it with en.relu"
            )
