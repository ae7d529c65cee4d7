"""The graph as a reader sees it: |z|, max, powers and quotients recognised, and equal parts made one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from fractions import Fraction
from itertools import count
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Comparison, Connective
from exactnets.core.expr import ONE, ZERO, Constant, Output, Product, Reciprocal, Relu, Sum
from exactnets.core.graph import Node, Symbol
from exactnets.core.quantifiers import Every
from exactnets.core.recurrence import Fold
from exactnets.core.sequences import Items, Length
from exactnets.core.smooth import Smooth
from exactnets.nets.net import NetCall

_MOST_FACTORS = 12
_PLAIN: dict[type, str] = {Relu: "relu", Length: "length"}


class Term(Node):
    """One printed operation. `bound` holds the arguments of steps and conditions that it depends on."""

    __slots__ = ("bound", "data", "kind")

    def __init__(self, kind: str, data: Any, *children: Term) -> None:
        super().__init__(*children)
        self.kind, self.data = kind, data
        bound: frozenset[Term] = frozenset().union(*(child.bound for child in children))
        if kind == "argument":
            bound = frozenset([self])
        elif kind in ("step", "every"):
            bound = frozenset() if kind == "step" else bound - {children[0]}
        self.bound: frozenset[Term] = bound

    @property
    def parts(self) -> tuple[Any, ...]:
        return self.children


class Reader:
    def __init__(self) -> None:
        self._terms: dict[Hashable, Term] = {}

    def read(self, roots: Sequence[Node], inputs: Mapping[Node, Term] | None = None) -> list[Term]:
        order = graph.walk(roots, lambda node: _idiom(node)[1])
        uses = Counter([*roots, *(operand for node in order for operand in _idiom(node)[1])])
        # A long sum() is a chain of pairs. It is read once, from its top.
        merged = {
            child
            for node in order
            if _idiom(node)[0] == "sum"
            for weight, child in zip(node.weights, node.children, strict=True)
            if weight == 1 and uses[child] == 1 and _idiom(child)[0] == "sum"
        }
        terms = dict(inputs or {})
        for node in order:
            if node not in terms and node not in merged:
                kind, operands = _idiom(node)
                if kind == "sum":
                    terms[node] = self._sum(node, terms, merged)
                else:
                    # The constant in max(z, 1) is not a node of the graph.
                    parts = [terms.get(operand) or self._node(operand, []) for operand in operands]
                    terms[node] = self._named(kind, parts) if kind else self._node(node, parts)
        return [terms[root] for root in roots]

    def _make(self, kind: str, data: Any = None, *parts: Term) -> Term:
        key = kind, id(data) if kind == "net" else data, parts  # Hashing a net would read every weight.
        if key not in self._terms:
            self._terms[key] = Term(kind, data, *parts)
        return self._terms[key]

    def _named(self, kind: str, parts: list[Term]) -> Term:
        if kind in ("max", "min"):
            parts = [
                inner
                for part in parts
                for inner in (part.parts if part.kind == kind and len(part.parts) < 5 else [part])
            ]
        return self._make(kind, None, *parts)

    def _node(self, node: Node, parts: list[Term]) -> Term:
        match node:
            case Constant():
                return self._make("number", node.value)
            case Symbol():
                return self._make("symbol", (node.name, node.sort))
            case Product():
                return self._product(parts)
            case Reciprocal():
                return self._make("product", (-1,), *parts)
            case Smooth():
                return self._make("smooth", (node.name, node.exponent), *parts)
            case Comparison():
                return self._make("comparison", node.relation, *parts)
            case Connective():
                return self._make(node.word, None, *parts)
            case Items():
                return self._make("items", node.prefix is not None, *parts)
            case NetCall():
                return self._make("call", None, self._make("net", node.net), *parts)
            case Fold():
                return self._fold(node, parts)
            case Output():
                call: Any = node.call
                n_outputs = call.net.n_outputs if isinstance(call, NetCall) else len(call.function.results)
                return parts[0] if n_outputs == 1 else self._make("output", node.index, *parts)
            case Every():
                outer = frozenset().union(*(part.bound for part in parts))
                item = next(t for i in count() if (t := self._make("argument", ("t", i))) not in outer)
                inputs = dict(zip(node.function.inputs, [item, *parts[1:]], strict=True))
                return self._make("every", None, item, parts[0], *self.read(node.function.results, inputs))
        return self._make(_PLAIN[type(node)], None, *parts)

    def _sum(self, root: Sum, terms: Mapping[Node, Term], merged: set[Any]) -> Term:
        offset, weights, parts = ZERO, [], []
        stack: list[tuple[Fraction, Any]] = [(ONE, root)]
        while stack:
            weight, node = stack.pop()
            if node is root or node in merged:
                offset += node.offset
                stack += zip(node.weights[::-1], node.children[::-1], strict=True)
            else:
                scale, part = _unscaled(terms[node])
                if (
                    part.kind == "smooth"
                    and part.data[0] == "atan"
                    and part.parts[0] is self._make("number", ONE)
                ):
                    scale, part = scale / 4, self._make("pi")
                weights.append(weight * scale)
                parts.append(part)
        return parts[0] if weights == [1] and not offset else self._make("sum", (offset, *weights), *parts)

    def _product(self, factors: list[Term]) -> Term:
        scale, powers = ONE, Counter[tuple[Term, bool]]()
        for factor in factors:
            weight, unscaled = _unscaled(factor)
            # Repeated squaring would make a coefficient of astronomical length.
            if max(map(abs, weight.as_integer_ratio())) < 2**32:
                scale, factor = scale * weight, unscaled
            is_open = factor.kind == "product" and len(factor.parts) < _MOST_FACTORS
            for part, power in zip(factor.parts, factor.data, strict=True) if is_open else [(factor, 1)]:
                powers[part, power > 0] += power
        product = self._make("product", tuple(powers.values()), *(part for part, _ in powers))
        return product if scale == 1 else self._make("sum", (ZERO, scale), product)

    def _fold(self, fold: Fold, parts: list[Term]) -> Term:
        """The parts of a fold are its step, its run, its start and what the step captured."""
        n_states = len(fold.function.results)
        states = [self._make("argument", ("s", i + (n_states > 1))) for i in range(n_states)]
        captured = [
            self._make("argument", ("n" if symbol.sort == "size" else "p", index))
            for index, symbol in enumerate(fold.function.inputs[n_states + 1 :], 1)
        ]
        item = self._make("argument", ("t", 0))
        inputs = dict(zip(fold.function.inputs, [*states, item, *captured], strict=True))
        results = self.read(fold.function.results, inputs)
        reads_item = any(item in result.bound for result in results)
        run = parts[0] if reads_item else self._length(parts[0])
        if n_states == 1 and parts[1].kind == "number" and parts[1].data == 1:
            scale, rest = _unscaled(results[0])
            if rest is states[0]:
                return self._make("power", None, self._make("number", scale), run)
            if len(captured) == 1 and results[0] is self._product([*states, *captured]):
                return self._make("power", None, parts[2], run)
        arguments = tuple(states), (item,) * reads_item, tuple(captured)
        return self._make("fold", None, self._make("step", arguments, *results), run, *parts[1:])

    def _length(self, run: Term) -> Term:
        if run.kind != "items":
            return self._make("length", None, run)
        if not run.data:
            return self._make("number", Fraction(len(run.parts)))
        return self._make(
            "sum", (Fraction(len(run.parts) - 1), ONE), self._make("length", None, run.parts[0])
        )


def _unscaled(term: Term) -> tuple[Fraction, Term]:
    is_multiple = term.kind == "sum" and len(term.parts) == 1 and not term.data[0]
    return (term.data[1], term.parts[0]) if is_multiple else (ONE, term)


def _idiom(node: Node) -> tuple[str | None, Sequence[Node]]:
    """What a sum stands for if `abs`, `maximum` or `minimum` built it, and the operands of that."""
    if not isinstance(node, Sum):
        return None, node.children
    if not node.offset and node.weights in ((ONE, ONE), (ONE, -ONE)) and isinstance(node.children[1], Relu):
        first, (inner,) = node.children[0], node.children[1].children
        if isinstance(inner, Sum):
            sign = node.weights[1]
            pairs = list(zip(inner.weights, inner.children, strict=True))
            if isinstance(first, Relu) and sign == 1 and _is_negation(inner, first.children[0]):
                return "abs", first.children
            others = [(weight, child) for weight, child in pairs if weight != -sign or child is not first]
            if len(others) == len(pairs) - 1:
                kind = "max" if sign > 0 else "min"
                if not others:
                    return kind, (first, Constant(sign * inner.offset))
                if len(others) == 1 and others[0][0] == sign and not inner.offset:
                    return kind, (first, others[0][1])
    return "sum", node.children


def _is_negation(node: Sum, of: Node) -> bool:
    return not node.offset and node.weights == (-ONE,) and node.children[0] is of
