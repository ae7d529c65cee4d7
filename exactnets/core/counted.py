"""Counts, such as the depth of a net. They evaluate exactly, but a statement holds only what is known of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import chain, count
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim
from exactnets.core.expr import Constant, Expr, as_expr
from exactnets.core.graph import Node
from exactnets.core.integers import WholeValued
from exactnets.core.recurrence import power
from exactnets.core.sequences import Range
from exactnets.core.unknowns import any_function, size


class Counted(Expr):
    __slots__ = ()
    name: str

    @property
    def arguments(self) -> Sequence[Expr]:
        """The sizes of which it is shown as a function."""
        return ()

    def facts(self) -> list[Claim]:
        """Claims about it that hold wherever it has a value, and that some number meets wherever it has none."""
        raise NotImplementedError

    def work(self, point: Any) -> Fraction:
        """About how many units must be built to evaluate it."""
        return Fraction(0)


class _Rounds(Counted, WholeValued):
    __slots__ = ()
    name, is_natural = "ceil_log2", True

    def rebuild(self, children: Sequence[Any]) -> Expr:
        return ceil_log2(children[0])

    def compute(self, values: Sequence[Any]) -> Fraction:
        return Fraction(max(int(values[0]) - 1, 0).bit_length())

    def facts(self) -> list[Claim]:
        leaves = as_expr(self.children[0])
        return [leaves <= power(2, self), (self == 0) | (power(2, self) < 2 * leaves)]


def ceil_log2(leaves: Any) -> Expr:
    """The least h with leaves <= 2^h."""
    node = _Rounds(leaves := as_expr(leaves))
    return Constant(node.compute([leaves.value])) if isinstance(leaves, Constant) else node


def counts_in(roots: Iterable[Node]) -> list[Counted]:
    return [node for node in graph.walk(roots) if isinstance(node, Counted)]


def without_counts(roots: Sequence[Node]) -> list[Any]:
    """The roots with a new function for each count, or a new size where it must be whole."""
    nodes = graph.walk(roots)
    taken = {node.name for node in nodes if isinstance(node, graph.Symbol)}
    steps = counts_in(node.children[0] for node in nodes if isinstance(node, Range))
    stand_ins: dict[Any, Node] = {}
    for node in nodes:
        if isinstance(node, Counted):
            names = chain([node.name], (f"{node.name}_{number}" for number in count(2)))
            taken.add(name := next(name for name in names if name not in taken))
            if isinstance(node, WholeValued) and (not node.arguments or any(node is step for step in steps)):
                stand_ins[node] = size(name)
            else:
                arguments = graph.substitute(node.arguments, stand_ins) or [as_expr(0)]
                stand_ins[node] = any_function(name, len(arguments))(*arguments)
    return graph.substitute(roots, stand_ins)
