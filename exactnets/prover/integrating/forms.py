"""The checker's normal forms of expressions in some bound variables, and the way back to expressions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any

from flint import fmpq

from exactnets.checker.logic import Atoms, Context, Evaluator, Origin, Poly, Run, combine, multiply
from exactnets.checker.writing import reach
from exactnets.core import graph
from exactnets.core.algebraic import to_fraction
from exactnets.core.encode import Encoder
from exactnets.core.expr import Expr, Reciprocal, Variable, affine, as_expr, rectify, variable
from exactnets.core.graph import Node
from exactnets.core.integrals import Integral
from exactnets.core.recurrence import Fold
from exactnets.core.sequences import Items, Range, extend
from exactnets.core.tracing import Function, walk_deep
from exactnets.prover.algebra import atoms_of
from exactnets.prover.induction.proving import unused_name
from exactnets.runtime.budget import Budget


class Unsuited(Exception):
    """A method does not apply, or one of its lemmas was not proved. The text says why."""


def new_variables(names: Sequence[str], symbols: Sequence[Any]) -> list[Variable]:
    """They keep their names where they can, so that a user's lemma about the integrand speaks of them."""
    found: list[Variable] = []
    for name in names:
        found.append(variable(unused_name(name, [*symbols, *found])))
    return found


def composed(poly: Poly, image: Callable[[int], Poly]) -> Poly:
    """With a polynomial in place of each atom."""
    return combine((c, reduce(multiply, map(image, monomial), {(): fmpq(1)})) for monomial, c in poly.items())


class Forms:
    def __init__(self, roots: Sequence[Node], bound: Sequence[Variable], budget: Budget) -> None:
        """Only the symbols of the roots can be read."""
        self.roots, self.bound, self.budget = roots, list(bound), budget
        self.symbols = [symbol for symbol in graph.symbols(roots) if symbol not in set(bound)]
        self.atoms, self._encoder = Atoms(fmpq), Encoder(with_names=False)
        self.context = Context(budget.tick, self._encoder.arrays)
        self._evaluator = Evaluator(self._encoder.definitions, self.atoms, self.context)
        self._listed: list[Any] = [*self.symbols, *bound]
        self._inputs = [self._evaluator.variable(symbol.sort) for symbol in self._listed]
        self.axes = range(len(self.symbols), len(self._listed))
        self.term, self.varies = cache(self._term), cache(self._varies)
        self._written: dict[int, Expr] = {}
        self._functions: dict[int, Function] = {}
        self._unread: list[Node] = []

    def of(self, nodes: Sequence[Node]) -> list[Any]:
        self._unread += nodes
        return self._evaluator.call(self._encoder.define(self._listed, nodes), self._inputs)

    def expr(self, poly: Poly) -> Expr:
        return affine((to_fraction(c), as_expr(math.prod(map(self.term, m)))) for m, c in poly.items())

    def varying(self, polys: Sequence[Poly]) -> list[int]:
        """The atoms, also inside ReLUs, that depend on a bound variable. Inner ones come first."""
        return [atom for atom in sorted(reach(self.atoms, polys)) if self.varies(atom)]

    def is_fixed(self, polys: Sequence[Poly]) -> bool:
        """Whether they are piecewise polynomials in the bound variables alone."""
        return all(a in self.axes or self.atoms.kinds[a] == "relu" for a in reach(self.atoms, polys))

    def _varies(self, atom: int) -> bool:
        if self.atoms.kinds[atom] == "relu":
            return any(map(self.varies, atoms_of([self.atoms.arguments[atom]])))
        return not set(self.bound).isdisjoint(graph.symbols([self.term(atom)]))

    def _term(self, atom: int) -> Expr:
        kind, argument = self.atoms.kinds[atom], self.atoms.arguments[atom]
        if kind in ("variable", "length"):
            return as_expr(self._listed[atom] if kind == "variable" else self._listed[atom].length)
        if kind in ("relu", "reciprocal"):
            return (rectify if kind == "relu" else Reciprocal)(self.expr(argument))
        if kind == "fold":
            origin = self.atoms.origins[atom]
            run, start, captured = origin.operands
            fold = Fold(self._function(origin), *map(self._value, [run, *start, *captured]))
            return fold.state[atom - origin.outputs.start]
        if not self._written:
            nodes = [node for node in graph.walk(self.roots) if isinstance(node, Expr)]
            for node, poly in zip(nodes, self.of(nodes), strict=True):
                self._written |= {a: node for a in atoms_of([poly]) if poly == self.atoms.poly(a)}
        if atom not in self._written:
            raise Unsuited(f"no method takes an integrand that holds a term of the kind {kind!r}")
        return self._written[atom]

    def _function(self, origin: Origin) -> Function:
        if origin.function not in self._functions:
            functions = dict.fromkeys(
                n.function for n in walk_deep(self._unread) if isinstance(n, Fold | Range)
            )
            self._functions |= {self._encoder.define(f.inputs, f.results): f for f in functions}
            self._unread = []
        return self._functions[origin.function]

    def _value(self, value: Poly | Run) -> Node:
        if not isinstance(value, Run):
            return self.expr(value)
        source, items = value.family and value.family.source, list(map(self.expr, value.items))
        if isinstance(source, Origin):
            captured = map(self._value, source.operands[0])
            return extend(Range(self._function(source), self.expr(value.count), *captured), items)
        return Items(None, items) if source is None else extend(self._listed[source], items)


class Integrand(Forms):
    """The `region` and the `poly` of an integral, at new variables."""

    def __init__(self, node: Integral, budget: Budget, taken: Sequence[Any] = ()) -> None:
        bound = new_variables(node.function.parameters, [*graph.symbols([node]), *taken])
        self.node, (self.condition, self.body) = node, node.of(bound)
        super().__init__([self.condition, self.body, *node.children], bound, budget)
        self.region, self.poly = self.of([self.condition, self.body])
