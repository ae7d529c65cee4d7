"""The recurrences of a statement, wherever they stand, each with the points at which it is run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from exactnets.checker import digest
from exactnets.core import graph
from exactnets.core.encode import Encoder
from exactnets.core.expr import Expr, Output, Product, Sum, Variable, as_expr
from exactnets.core.graph import Node
from exactnets.core.named import FunctionCall
from exactnets.core.quantifiers import Every
from exactnets.core.recurrence import Fold, Tree
from exactnets.core.sequences import Range
from exactnets.core.tracing import Applying, Function, Index, walk_deep
from exactnets.prover.induction.relations import Table
from exactnets.prover.sampling import Point, trajectory, values_at

_MOST_POINTS = 120


def has_loops(roots: Sequence[Node]) -> bool:
    return any(isinstance(node, Fold | Tree) for node in walk_deep(roots))


def opened(roots: Sequence[Node], *, only_loops: bool = True) -> list[Any]:
    """With calls of named functions replaced by their bodies: those that hold a loop, or all."""
    new: dict[Node, Any] = {}
    bodies: dict[Node, list[Any]] = {}
    for node in graph.walk(roots):
        children = [new[child] for child in node.children]
        call = children[0] if isinstance(node, Output) else None
        if isinstance(call, FunctionCall) and (not only_loops or has_loops(call.function.results)):
            if call not in bodies:
                bodies[call] = opened(call.body(), only_loops=only_loops)
            new[node] = bodies[call][node.index]
        else:
            is_same = all(a is b for a, b in zip(children, node.children, strict=True))
            new[node] = node if is_same else node.rebuild(children)
    return [new[root] for root in roots]


def reads_items(fold: Fold) -> bool:
    item = fold.function.inputs[len(fold.function.results)]
    return any(node is item for node in fold.function.order)


def is_power(fold: Fold) -> bool:
    return bool(fold.base)


def reads_state(root: Node) -> bool:
    """Whether it holds a loop other than a power."""
    return any(isinstance(n, Tree) or (isinstance(n, Fold) and not is_power(n)) for n in graph.walk([root]))


def bases(roots: Sequence[Node]) -> list[Fraction]:
    """The positive numbers whose powers occur, also as an entry of some state."""
    folds = [node for node in walk_deep(roots) if isinstance(node, Fold)]
    found = {fold.ratio(position) for fold in folds for position in range(len(fold.function.results))}
    return sorted(base for base in found if base and base > 0 and base != 1)


def weighted_terms(fold: Fold) -> tuple[Expr, Expr] | None:
    """If it is a sum of products, the two factors as the step has them."""
    (result, *others), own = fold.function.results, fold.function.inputs[0]
    if others or not isinstance(result, Sum) or len(result.children) != 2 or result.children[0] is not own:
        return None
    term = result.children[1]
    is_plain = isinstance(term, Product) and all(weight == 1 for weight in result.weights)
    return (as_expr(term.children[0]), as_expr(term.children[1])) if is_plain else None


def run_to_index(fold: Fold, steps: Node) -> list[Fold]:
    """The recurrences that a step runs as far as its index says, such as g_s in a sum over s; each for `steps`."""
    _, start, captured = fold.parts(fold.children)
    own = [Variable("state") for _ in start]
    if not isinstance(fold.function.inputs[len(start)], Index):
        return []
    nodes = graph.walk(opened(fold.function.apply([*own, index := Index("index"), *captured])))
    return [
        node.rebuild([steps, *node.children[1:]])
        for node in nodes
        if isinstance(node, Fold)
        and index in set(graph.symbols(node.children[:1]))
        and not reads_items(node)
        and {index, *own}.isdisjoint(graph.symbols(node.children[1:]))
    ]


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
            bound = [Index("j") if isinstance(symbol, Index) else Variable("t") for symbol in own]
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
        given = [dict(zip(node.children, [half, *operands[1:]], strict=True)) for half in halves]
        top = [[values_at([node], own, table.tick)[node] for own in given]] if len(items) > 1 else []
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
