"""Where the blocks of an expression may be.

A block is built around cores: loops, nets and named functions. It reaches up from a core, through sums and ReLUs,
for as long as nothing else reads what is below and no further input comes in.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from exactnets.core import graph
from exactnets.core.expr import Constant, Expr, Output, Relu, Sum
from exactnets.core.graph import Node
from exactnets.core.named import FunctionCall
from exactnets.core.recurrence import Fold
from exactnets.core.sequences import as_steps, split
from exactnets.core.tracing import walk_deep
from exactnets.core.unknowns import Unknown
from exactnets.nets.net import NetCall
from exactnets.prover.induction import loops
from exactnets.prover.induction.proving import new_size

MOST_INPUTS, _FEW_RELUS, _MOST_ITEMS = 4, 6, 256


def is_core(node: Node) -> bool:
    if isinstance(node, NetCall):
        return len(node.children) <= MOST_INPUTS
    if not isinstance(node, Fold | FunctionCall) or loops.has_loops(node.function.results):
        return False
    relus = sum(isinstance(inner, Relu) for inner in walk_deep(node.function.results))
    return relus > 0 and not loops.reads_items(node) if isinstance(node, Fold) else relus >= _FEW_RELUS


def spread_out(claim: Node, beside: Sequence[Any]) -> tuple[Any, dict[Unknown, Node]]:
    """The claim with all its cores in sight, each loop among them run for a size; and the value of each new size."""
    new: dict[Node, Any] = {}
    sizes: dict[int, Unknown] = {}

    def rewritten(root: Node) -> Any:
        for node in graph.walk([root], lambda node: () if node in new else node.children):
            if node in new:
                continue
            children = [new[child] for child in node.children]
            is_same = all(a is b for a, b in zip(children, node.children, strict=True))
            made = node if is_same else node.rebuild(children)
            if isinstance(made, Fold) and (count := _count(made)) and is_core(made):
                if count not in sizes:
                    sizes[count] = new_size("n", [*beside, *sizes.values()])[1]
                made = made.rebuild([sizes[count], *made.children[1:]])
            new[made] = new[node] = made
            if isinstance(made, Output) and _is_wrapping(made.call):
                new[node] = rewritten(made.inlined()[0])
        return new[root]

    return rewritten(claim), {size: as_steps(count) for count, size in sizes.items()}


def _count(fold: Fold) -> int | None:
    prefix, items = split(fold.children[0])
    return len(items) if prefix is None else None


def _is_wrapping(call: Node) -> bool:
    if isinstance(call, Fold):
        return _count(call) in range(_MOST_ITEMS)
    return isinstance(call, FunctionCall) and not is_core(call)


def operands(node: Node) -> Sequence[Node]:
    """Its children, but for a loop's count."""
    return node.children[1:] if isinstance(node, Fold) else node.children


class Cuts:
    def __init__(self, order: Sequence[Node]) -> None:
        self.cores = dict.fromkeys(filter(is_core, order))
        self.above: dict[Node, Node] = {}
        """For a node, the nearest one through which all that reads it passes."""
        rank = {node: position for position, node in enumerate(order)}
        for node in reversed(order):
            for child in node.children:
                a, b = self.above.get(child, node), node
                while a is not b:
                    a, b = (self.above[a], b) if rank[a] < rank[b] else (a, self.above[b])
                self.above[child] = a

    def around(self, core: Node, is_block: Callable[[Node], bool]) -> Iterator[tuple[Expr, list[Expr]]]:
        """Nodes that may be blocks, with inputs: those as far down as can be, those shared, or the core's own."""
        private = {core}
        for node in reversed(graph.walk([core], lambda n: operands(n) if n is core or _is_light(n) else ())):
            private.update([node] if self.above.get(node) in private else [])
        stops: list[Callable[[Node], bool]] = [
            is_block,
            lambda n: n not in private or is_block(n),
            lambda n: True,
        ]
        for inputs in dict.fromkeys(self._inputs(core, stop) for stop in stops):
            node = self.above[core]
            while (
                0 < len(inputs) <= MOST_INPUTS and isinstance(node, Expr) and self._reads_only(node, inputs)
            ):
                yield node, [*inputs.listed]
                node = self.above[node]

    def _inputs(self, core: Node, stops: Callable[[Node], bool]) -> _Inputs:
        found: list[Any] = []

        def below(node: Node) -> Sequence[Node]:
            if not isinstance(node, Constant) and (not _is_light(node) or stops(node)):
                found.append(node)
                return ()
            return node.children

        graph.walk(operands(core), below)
        return _Inputs(found)

    def _reads_only(self, root: Node, inputs: frozenset[Node]) -> bool:
        """Whether it is a function of the inputs with no core above another."""
        depths: dict[Node, int] = {}

        def below(node: Node) -> Sequence[Node]:
            is_open = node not in inputs and (
                _is_light(node) or isinstance(node, Output) or node in self.cores
            )
            return operands(node) if is_open else ()

        for node in graph.walk([root], below):
            if not (below(node) or node in inputs or isinstance(node, Constant)):
                return False
            depths[node] = (node in self.cores) + max((depths[child] for child in below(node)), default=0)
        return depths[root] == 1


class _Inputs(frozenset[Node]):
    """A set that keeps the order in which it was given."""

    def __init__(self, listed: Sequence[Expr]) -> None:
        self.listed = listed


def _is_light(node: Node) -> bool:
    return isinstance(node, Sum | Relu)
