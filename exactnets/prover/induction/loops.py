"""The recurrences of a statement, wherever they stand, each with the points at which it is run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from exactnets.checker import digest
from exactnets.core import graph
from exactnets.core.encode import Encoder
from exactnets.core.expr import Constant, Expr, Output, Product, Sum, Variable
from exactnets.core.graph import Node
from exactnets.core.named import FunctionCall
from exactnets.core.quantifiers import Every
from exactnets.core.recurrence import Fold, Tree
from exactnets.core.sequences import Range
from exactnets.core.tracing import Applying, Function, Index, walk_deep
from exactnets.prover.induction.relations import Table
from exactnets.prover.sampling import Point, trajectory

_MOST_POINTS = 120


def has_loops(roots: Sequence[Node]) -> bool:
    return any(isinstance(node, Fold | Tree) for node in walk_deep(roots))


def opened(roots: Sequence[Node], *, only_loops: bool = True) -> list[Any]:
    """With calls of named functions replaced by their bodies: those that hold a loop, or all."""
    new: dict[Node, Any] = {}
    for node in graph.walk(roots):
        children = [new[child] for child in node.children]
        call = children[0] if isinstance(node, Output) else None
        if isinstance(call, FunctionCall) and (not only_loops or has_loops(call.function.results)):
            if call not in new or new[call] is call:
                new[call.function, call] = new.get((call.function, call)) or opened(
                    call.body(), only_loops=only_loops
                )  # type: ignore[index,call-overload]
            new[node] = new[call.function, call][node.index]  # type: ignore[index]
        else:
            is_same = all(a is b for a, b in zip(children, node.children, strict=True))
            new[node] = node if is_same else node.rebuild(children)
    return [new[root] for root in roots]


def reads_items(fold: Fold) -> bool:
    item = fold.function.inputs[len(fold.function.results)]
    return any(node is item for node in fold.function.order)


def ratio(fold: Fold, position: int) -> Fraction | None:
    """The constant by which each step multiplies an entry of the state, if there is one."""
    result, own = fold.function.results[position], fold.function.inputs[position]
    is_scaled = (
        isinstance(result, Sum)
        and not result.offset
        and len(result.children) == 1
        and result.children[0] is own
    )
    return result.weights[0] if is_scaled else None


def is_power(fold: Fold) -> bool:
    """Whether it is a power of a number."""
    start = fold.children[1]
    return (
        len(fold.function.results) == 1
        and bool(ratio(fold, 0))
        and isinstance(start, Constant)
        and start.value == 1
    )


def bases(roots: Sequence[Node]) -> list[Fraction]:
    """The positive numbers whose powers occur, also as an entry of some state."""
    folds = [node for node in walk_deep(roots) if isinstance(node, Fold)]
    found = {ratio(fold, position) for fold in folds for position in range(len(fold.function.results))}
    return sorted(base for base in found if base and base > 0 and base != 1)


def weighted_terms(fold: Fold) -> tuple[Expr, Expr] | None:
    """If it is a sum of products, the two factors as the step has them."""
    (result, *others), own = fold.function.results, fold.function.inputs[0]
    if others or not isinstance(result, Sum) or len(result.children) != 2 or result.children[0] is not own:
        return None
    term = result.children[1]
    return (
        (term.children[0], term.children[1])
        if isinstance(term, Product) and result.weights == (1, 1)
        else None
    )  # type: ignore[return-value]


def occurrences(roots: Sequence[Node], table: Table) -> Iterator[tuple[Fold, Table]]:
    """Inner ones come first. There the arguments of the enclosing function are new variables, with their values."""
    for node in graph.walk(opened(roots)):
        if (
            isinstance(node, Applying)
            and not isinstance(node, FunctionCall)
            and has_loops(node.function.results)
        ):
            captured = node.parts(node.children)[2] if isinstance(node, Fold) else node.children[1:]
            own = node.function.inputs[: len(node.function.inputs) - len(captured)]
            bound = [Index("bound") if isinstance(symbol, Index) else Variable("bound") for symbol in own]
            if isinstance(node, Fold | Tree | Every | Range):
                table.include(node.children)
                points = [
                    row | dict(zip(bound, values, strict=False))
                    for row in table.rows
                    for values in arguments(node, row, table)
                ]
                inner = Table(points[:: len(points) // _MOST_POINTS + 1], table.tick)
                yield from occurrences(node.function.apply([*bound, *captured]), inner)
        if isinstance(node, Fold):
            yield node, table


def arguments(node: Any, row: Point, table: Table) -> Sequence[Sequence[Any]]:
    """What a node passes to its function at a point."""
    first, *_ = operands = [row[child] for child in node.children]
    if isinstance(node, Fold):
        try:
            return [
                [*state, item]
                for state, item in zip(trajectory(node, operands, table.tick), first, strict=False)
            ]
        except (ArithmeticError, ValueError):
            return []
    if isinstance(node, Tree):
        items = list(first)
        halves = [items[: len(items) // 2], items[len(items) // 2 :]]
        top = [[node.compute([half, *operands[1:]]) for half in halves]] if len(items) > 1 else []
        return [*top, *zip(items, items[1:], strict=False)]
    return (
        [[Fraction(index)] * 2 for index in range(int(first))]
        if isinstance(node, Range)
        else [[item] for item in first]
    )


def shape(function: Function) -> str:
    """Equal for functions that were written alike."""
    encoder = Encoder(with_names=False)
    encoder.define(function.inputs, function.results)
    return digest(encoder.definitions)
