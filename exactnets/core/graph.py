"""The shared graph under expressions and claims, and walks over it that never recurse."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any

from exactnets.runtime.registry import provider


class Node:
    """An immutable vertex. Nodes hash by identity, so they are safe as dict keys."""

    __slots__ = ("binder", "children", "is_partial", "__weakref__")

    def __init__(self, *children: Node) -> None:
        self.children = children
        # The newest placeholder of a traced function that this node depends on, or 0.
        self.binder: int = 0
        # Whether it holds a quotient, a logarithm or a root, and so may be undefined somewhere.
        self.is_partial: bool = False
        for child in children:
            if child.binder > self.binder:
                self.binder = child.binder
            if child.is_partial:
                self.is_partial = True

    def rebuild(self, children: Sequence[Any]) -> Any:
        """The same operation on other operands."""
        return self

    def compute(self, values: Sequence[Any]) -> Any:
        """The value of this node, given those of its children."""
        raise NotImplementedError

    def bound_to(self, value: Any) -> tuple[Symbol, Node]:
        """The symbol that this names, and what replaces it when a user gives it a value."""
        raise TypeError(f"only a variable, a size or a sequence takes a value, not {self!r:.60}")

    def inlined(self) -> tuple[Node, ...]:
        """The children once nets and recurrences are written out."""
        return self.children

    def _repr_latex_(self) -> str | None:
        return provider("latex_view")(self)

    def __repr__(self) -> str:
        return provider("show")(self)

    def __copy__(self) -> Node:
        return self

    def __deepcopy__(self, memo: object) -> Node:
        return self


class Symbol(Node):
    """A leaf that takes its value from outside: a variable, a size or a sequence."""

    __slots__ = ()
    name: str
    sort: str

    def evaluable(self, value: Any) -> Any:
        """A user's value, for `bound_to`, where it need only be evaluated and not stand in a formula."""
        return value

    def require_fit(self, value: Any, others: Mapping[Any, Node]) -> None:
        """Raise if a user's value does not suit what replaces the other symbols."""


def walk(
    roots: Iterable[Node], children: Callable[[Any], Sequence[Node]] = attrgetter("children")
) -> list[Any]:
    """Every node under the roots once, children before parents."""
    order: list[Node | None] = []
    seen: set[Node] = set()
    stack: list[tuple[Node | None, Iterator[Node]]] = [(None, iter(roots))]
    while stack:
        for node in stack[-1][1]:
            if node not in seen:
                seen.add(node)
                if below := children(node):
                    stack.append((node, iter(below)))
                    break
                order.append(node)
        else:
            order.append(stack.pop()[0])
    return order[:-1]


def walk_inlined(roots: Iterable[Node]) -> list[Any]:
    """Like `walk`, through the insides of nets and recurrences. An `Output` then stands for its one child."""
    return walk(roots, lambda node: node.inlined())


def symbols(roots: Iterable[Node]) -> list[Any]:
    """The variables, sizes and sequences under the roots, in order of appearance."""
    return [node for node in walk(roots) if isinstance(node, Symbol)]


def substitute(roots: Sequence[Node], replacements: Mapping[Any, Node]) -> list[Any]:
    """The roots with some nodes replaced by others."""
    new: dict[Node, Node] = dict(replacements)
    for node in walk(roots, lambda node: () if node in replacements else node.children):
        if node not in new:
            children = [new[child] for child in node.children]
            unchanged = all(a is b for a, b in zip(children, node.children, strict=True))
            new[node] = node if unchanged else node.rebuild(children)
    return [new[root] for root in roots]


def bindings(values: Mapping[Any, Any]) -> dict[Any, Any]:
    """A user's values, such as a counterexample, as replacements for `substitute`."""
    for name in values:
        if not isinstance(name, Node):
            raise TypeError(f"the keys of a point are variables, sizes or sequences, got {name!r:.60}")
    bound = dict(name.bound_to(value) for name, value in values.items())
    for name, value in values.items():
        if isinstance(name, Symbol):
            name.require_fit(value, bound)
    return bound


def evaluate(roots: Sequence[Node], point: Mapping[Any, Any]) -> list[Any]:
    """The exact values of the roots. A sequence's value is a tuple; a claim's is a bool."""
    return run(walk(roots), roots, point)


def run(order: Sequence[Node], roots: Sequence[Node], point: Mapping[Any, Any]) -> list[Any]:
    """`evaluate` with the walk done in advance."""
    values: dict[Node, Any] = dict(point)
    for node in order:
        if node not in values:
            if isinstance(node, Symbol):
                raise ValueError(f"no value was given for {node.name}")
            values[node] = node.compute([values[child] for child in node.children])
    return [values[root] for root in roots]


def connected(supports: Sequence[Collection[int]]) -> list[list[int]]:
    """Positions, grouped so that sets which share an element are together."""
    users: dict[int, list[int]] = {}
    for position, support in enumerate(supports):
        for element in support:
            users.setdefault(element, []).append(position)
    groups, seen = [], set()
    for first in range(len(supports)):
        if first not in seen:
            seen.add(first)
            group = [first]
            for position in group:
                others = {other for element in supports[position] for other in users.pop(element, [])} - seen
                seen |= others
                group += others
            groups.append(sorted(group))
    return groups
