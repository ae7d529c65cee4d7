"""Guesses at the instances of a lemma that a goal needs. Any instance is sound, so a guess need not be right."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from exactnets.checker import digest
from exactnets.core import graph
from exactnets.core.encode import Encoder
from exactnets.core.expr import Call, Constant, Expr, Output, Relu, Sum, Variable
from exactnets.core.graph import Node
from exactnets.core.named import FunctionCall
from exactnets.core.quantifiers import Every
from exactnets.core.recurrence import Fold
from exactnets.core.sequences import Items, extend, split
from exactnets.core.tracing import Function
from exactnets.core.unknowns import Unknown
from exactnets.nets.net import NetCall
from exactnets.prover.statement import Statement

Binding = dict[Any, Node]
MAX_INSTANCES = 256
_DESCENTS = 3


def subterms(roots: Sequence[Node]) -> list[Any]:
    """Everything under the roots, with recurrences unrolled as far as they go."""

    def children(node: Node) -> Sequence[Node]:
        if isinstance(node, FunctionCall) or (isinstance(node, Fold) and split(node.children[0])[1]):
            return (*node.children, *node.body())
        return node.children

    return graph.walk(roots, children)


def exposed(roots: Sequence[Node]) -> list[Any]:
    """The ReLUs and outputs of calls that the roots read through sums and products alone."""
    nodes = graph.walk(roots, lambda node: () if isinstance(node, Relu | Output | Every) else node.children)
    return [node for node in nodes if isinstance(node, Relu | Output)]


def _anchors(lemma: Statement) -> Iterator[list[Node]]:
    outside = graph.walk([lemma.claim], lambda node: () if isinstance(node, Call) else node.children)
    yield [node for node in outside if isinstance(node, Call)]
    roots: Sequence[Node] = [lemma.claim]
    for _ in range(_DESCENTS):
        relus = [term for term in exposed(roots) if isinstance(term, Relu)]
        inner = set(graph.walk(relu.children[0] for relu in relus))
        outermost: list[Node] = [relu for relu in relus if relu not in inner]
        yield outermost
        roots = [relu.children[0] for relu in outermost]


class Matcher:
    def __init__(self, targets: list[Any], tick: Callable[[], None]) -> None:
        self.targets, self.tick = targets, tick
        self._digests: dict[Function, str] = {}

    def bindings(self, lemma: Statement) -> list[Binding]:
        """Match the lemma's calls against the targets; failing that its outermost ReLUs, or the next ones in."""
        found: list[Binding] = []
        wanted = set(graph.symbols(exposed([lemma.claim])))
        for anchors in _anchors(lemma):
            for anchor in anchors:
                matches = list(self._matches(anchor))
                extended = [
                    match | known for known in found for match in matches if match.keys() - known.keys()
                ]
                found = (extended or found + matches)[:MAX_INSTANCES]
            if complete := [binding for binding in found if wanted <= binding.keys()]:
                return complete
        return []

    def _matches(self, pattern: Node) -> Iterator[Binding]:
        for target in self.targets:
            if type(target) is type(pattern) and (binding := self._match(pattern, target)):
                yield binding

    def _match(self, root: Node, candidate: Node) -> Binding | None:
        binding: Binding = {}
        stack: list[tuple[Any, Any]] = [(root, candidate)]
        seen = set()
        while stack:
            self.tick()
            pattern, target = stack.pop()
            if (id(pattern), id(target)) in seen:
                continue
            seen.add((id(pattern), id(target)))
            if isinstance(pattern, Variable | Unknown):
                if isinstance(pattern, Variable) != isinstance(target, Expr):
                    return None
                if binding.setdefault(pattern, target) is not target and not self._is_same(
                    binding[pattern], target
                ):
                    return None
            elif isinstance(pattern, Items):
                prefix, items = split(target)
                cut = len(items) - len(pattern.items)
                if cut < 0 or (pattern.prefix is None and (cut or prefix is not None)):
                    return None
                if pattern.prefix is not None:
                    binding.setdefault(pattern.prefix, extend(prefix or Items(None, []), items[:cut]))
                stack += zip(pattern.items, items[cut:], strict=True)
            elif self.alike(pattern, target):
                stack += zip(pattern.children, target.children, strict=True)
            else:
                return None
        return binding

    def _is_same(self, a: Node, b: Node) -> bool:
        """Whether two terms were written alike: each variable of one then matches itself in the other."""
        if isinstance(a, Variable | Unknown):
            return a is b
        binding = self._match(a, b)
        return binding is not None and all(symbol is value for symbol, value in binding.items())

    def alike(self, a: Any, b: Any) -> bool:
        """Whether two nodes apply the same operation."""
        if type(a) is not type(b) or len(a.children) != len(b.children):
            return False
        if isinstance(a, Call):
            return bool(a.net == b.net if isinstance(a, NetCall) else self._digest(a) == self._digest(b))
        if isinstance(a, Sum):
            return bool(a.weights == b.weights and a.offset == b.offset)
        if isinstance(a, Constant):
            return bool(a.value == b.value)
        return not isinstance(a, Output) or a.index == b.index

    def _digest(self, fold: Any) -> str:
        if fold.function not in self._digests:
            encoder = Encoder(with_names=False)
            encoder.define(fold.function.inputs, fold.function.results)
            self._digests[fold.function] = digest(encoder.definitions)
        return self._digests[fold.function]
