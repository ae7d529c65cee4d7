"""An expression as a weighted sum of plain terms and of the values of tanh, softmax and log-sum-exp."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from exactnets.core import graph
from exactnets.core.encode import Encoder
from exactnets.core.expr import ONE, ZERO, Constant, Expr, Output, Sum, affine
from exactnets.core.graph import Node
from exactnets.core.named import FunctionCall
from exactnets.core.smooth import Smooth, is_smooth
from exactnets.core.squashing import JOINT, SquashCall
from exactnets.core.tracing import Applying
from exactnets.runtime.budget import Tick


class Gap(NamedTuple):
    """offset + the sum of weight * term. The call of a log-softmax stands for the logarithm of its sum."""

    offset: Fraction
    terms: dict[Any, Fraction]

    @staticmethod
    def total(parts: Iterable[tuple[Any, Gap]]) -> Gap:
        offset, terms = ZERO, defaultdict[Any, Fraction](Fraction)
        for factor, part in parts:
            offset += factor * part.offset
            for term, weight in part.terms.items():
                terms[term] += factor * weight
        return Gap(offset, {term: weight for term, weight in terms.items() if weight})

    def less(self, other: Gap) -> Gap:
        return Gap.total([(1, self), (-1, other)])

    def times(self, factor: Any) -> Gap:
        return Gap.total([(factor, self)])

    def without(self, term: Node) -> Gap:
        return Gap(self.offset, {other: w for other, w in self.terms.items() if other is not term})

    def expr(self) -> Expr:
        return affine(((weight, term) for term, weight in self.terms.items()), self.offset)

    def key(self) -> Hashable:
        return self.offset, frozenset((id(term), weight) for term, weight in self.terms.items())


class Reader:
    """Terms that are written alike become one, as the two calls in model(x)[0] - model(x)[1] must."""

    def __init__(self, symbols: Sequence[Node], root: Node, tick: Tick) -> None:
        self.tick = tick
        self._heights: dict[Node, int] = {}
        self._gaps: dict[Node, Gap] = {}
        nodes, encoder = [node for node in graph.walk([root]) if node.children], Encoder()
        nodes = [node for node in nodes if isinstance(node, Expr | SquashCall) and not isinstance(node, Sum)]
        index = encoder.define(symbols, nodes)
        first: dict[int, Node] = {}
        places = zip(nodes, encoder.definitions[index]["outputs"], strict=True)
        self._same = {node: first.setdefault(place, node) for node, place in places}

    def height(self, root: Node) -> int:
        """0 if it holds no smooth function, and else more than that of any part."""
        for node in graph.walk([root], lambda node: () if node in self._heights else node.children):
            if node not in self._heights:
                below = max((self._heights[child] for child in node.children), default=0)
                is_own = isinstance(node, Smooth | SquashCall) or (
                    isinstance(node, Applying) and is_smooth(node.function.results)
                )
                self._heights[node] = below + bool(below or is_own)
        return self._heights[root]

    def gap(self, root: Node) -> Gap:
        for node in graph.walk([root], self._summands):
            if node not in self._gaps:
                self._gaps[node] = gap = self._read(self._same.get(node, node))
                self.tick(5 + len(gap.terms))
        return self._gaps[root]

    def _summands(self, node: Node) -> Sequence[Node]:
        return node.children if isinstance(node, Sum) and node not in self._gaps else ()

    def _read(self, node: Node) -> Gap:
        if isinstance(node, Constant):
            return Gap(node.value, {})
        if isinstance(node, Sum):
            parts = zip(node.weights, map(self._gaps.__getitem__, node.children), strict=True)
            return Gap.total([(1, Gap(node.offset, {})), *parts])
        if isinstance(node, Output) and isinstance(node.call, FunctionCall) and self.height(node):
            if not isinstance(node.call, SquashCall) or node.call.function.name not in JOINT:
                return self.gap(node.call.body()[node.index])
            if node.call.function.name == "log_softmax":
                logarithm = Gap(ZERO, {self.same(node.call): ONE})
                return self.gap(node.call.children[node.index]).less(logarithm)
        return Gap(ZERO, {node: ONE})

    def same(self, node: Node) -> Any:
        return self._same.get(node, node)
