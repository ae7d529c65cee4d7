"""From expressions and claims to the plain definitions that the checker reads."""

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import chain
from typing import Any

from exactnets.checker import digest, write_ratio
from exactnets.checker.logic import PLAIN, Notation, Page, quote
from exactnets.core import graph
from exactnets.core.claims import Comparison, Connective
from exactnets.core.counted import Counted, without_counts
from exactnets.core.expr import ONE, ZERO, Call, Constant, Output, Product, Reciprocal, Relu, Sum
from exactnets.core.graph import Node
from exactnets.core.integers import Floor
from exactnets.core.integrals import Integral
from exactnets.core.quantifiers import Every, ForAll
from exactnets.core.recurrence import Fold, Tree
from exactnets.core.sequences import At, Integer, Items, Length, Range
from exactnets.core.smooth import Smooth
from exactnets.core.tracing import Function

_SHOWN, _SHORT_CHAIN = 2_000, 8
_PLAIN: dict[type, str] = {
    Relu: "relu",
    Product: "times",
    Reciprocal: "reciprocal",
    Length: "length",
}
_OVER_RUNS: dict[type, str] = {Every: "every", Tree: "tree", Range: "range"}


def encode_rows(rows: Iterable[Iterable[Fraction]]) -> list[list[str]]:
    return [list(map(write_ratio, row)) for row in rows]


class Encoder:
    """A growing list of definitions, in which equal ones are shared."""

    def __init__(self, *, with_names: bool = True) -> None:
        self.with_names = with_names
        self.definitions: list[Any] = []
        self.arrays: dict[str, bytes] = {}
        """The binary arrays of the nets among them."""
        self._by_digest: dict[str, int] = {}
        self._by_identity: dict[int, tuple[int, object]] = {}

    def define(self, inputs: Sequence[Node], outputs: Sequence[Node], **names: Any) -> int:
        """Add the function from these symbols to these nodes, and return its number."""
        order = graph.walk(outputs)
        uses = Counter(chain(outputs, *[node.children for node in order]))
        sums = [node for node in order if isinstance(node, Sum)]
        # A long sum() is a chain of pairs; written as one node, it is read in linear time. A short one keeps its shape.
        heights: dict[Node, int] = {}
        for node in sums:
            if uses[node] == 1:
                heights[node] = 1 + max(heights.get(child, 0) for child in node.children)
        merged = {child for node in sums for child in node.children if heights.get(child, 0) > _SHORT_CHAIN}
        index = {symbol: position for position, symbol in enumerate(inputs)}
        nodes: list[Any] = []
        written: dict[str, int] = {}
        for node in order:
            if isinstance(node, Integer) and node.children[0] in index:
                index[node] = index[node.children[0]]
            elif node not in index and node not in merged:
                data = self._node(node, index, merged)
                index[node] = place = written.setdefault(repr(data), new := len(inputs) + len(nodes))
                if place == new:
                    nodes.append(data)
        return self._add(
            {"inputs": len(inputs), "nodes": nodes, "outputs": [index[node] for node in outputs]} | names
        )

    def _add(self, definition: Any) -> int:
        position = self._by_digest.setdefault(digest(definition), len(self.definitions))
        if position == len(self.definitions):
            self.definitions.append(definition)
        return position

    def _function(self, function: Any) -> int:
        if id(function) not in self._by_identity:
            if isinstance(function, Function):
                names = {"name": function.name, "parameters": list(function.parameters)}
                position = self.define(
                    function.inputs,
                    function.results,
                    **{k: v for k, v in names.items() if v and self.with_names},
                )
            else:
                definition, arrays = function.encoded
                position = self._add(definition)
                self.arrays |= arrays
            self._by_identity[id(function)] = position, function
        return self._by_identity[id(function)][0]

    def _node(self, node: Node, index: dict[Node, int], merged: set[Node]) -> list[Any]:
        if isinstance(node, Constant):
            return ["sum", write_ratio(node.value), [], []]
        if isinstance(node, Sum):
            return _sum(node, index, merged)
        operands = [index[child] for child in node.children]
        match node:
            case Comparison():
                return [node.relation, *operands]
            case Connective():
                return [node.word, operands] if node.word in ("and", "or") else [node.word, *operands]
            case Items():
                return (
                    ["list", None, operands] if node.prefix is None else ["list", operands[0], operands[1:]]
                )
            case Output():
                return ["output", operands[0], node.index]
            case Fold():
                end = 1 + len(node.function.results)
                return ["fold", self._function(node.function), operands[0], operands[1:end], operands[end:]]
            case Call():
                return ["call", self._function(node.callee), operands]
            case Smooth():
                return [
                    node.name,
                    *([] if node.exponent is None else [write_ratio(node.exponent)]),
                    *operands,
                ]
            case Every() | Tree() | Range():
                return [_OVER_RUNS[type(node)], self._function(node.function), operands[0], operands[1:]]
            case ForAll():
                return ["forall", self._function(node.function), operands]
            case Integral():
                return ["integral", self._function(node.function), operands]
            case Floor():
                return ["floor", operands[0]]
            case At():
                return ["at", operands[0], operands[1:]]
        if isinstance(node, Counted):
            raise ValueError(
                f"only en.prove can handle the {node.name} of a net with sizes; give them values"
            )
        if type(node) not in _PLAIN:
            raise ValueError("an argument of a recurrence's step was kept and used outside that step")
        return [_PLAIN[type(node)], *operands]


def _sum(root: Node, index: dict[Node, int], merged: set[Node]) -> list[Any]:
    offset, weights, operands = ZERO, [], []
    stack: list[tuple[Fraction, Node]] = [(ONE, root)]
    while stack:
        weight, node = stack.pop()
        if isinstance(node, Constant):
            offset += weight * node.value
        elif isinstance(node, Sum) and (node is root or node in merged):
            offset += weight * node.offset
            stack += [
                (weight * w, child) for w, child in zip(node.weights[::-1], node.children[::-1], strict=True)
            ]
        else:
            weights.append(write_ratio(weight))
            operands.append(index[node])
    return ["sum", write_ratio(offset), weights, operands]


def page_of(
    roots: Sequence[Node], notation: Notation = PLAIN, symbols: Iterable[graph.Symbol] = ()
) -> tuple[Page, list[Any]]:
    """The checker's print of some nodes, and the symbols that its variables stand for, after these."""
    roots = without_counts(roots)
    listed, encoder = list(dict.fromkeys([*symbols, *graph.symbols(roots)])), Encoder()
    encoder.define(listed, roots)
    variables = [[symbol.name, symbol.sort] for symbol in listed]
    return Page({"variables": variables, "definitions": encoder.definitions}, notation), listed


def show(node: Node) -> str:
    """A node as text, cut short if it is long."""
    if isinstance(node, graph.Symbol):
        return quote(node.name)
    page, _ = page_of([node])
    text = "\n  where ".join([*page.texts, *page.glossary])
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]} ..."
