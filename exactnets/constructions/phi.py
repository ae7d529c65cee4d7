"""The linear space of nets in Lin, Wang and Zhou's eq. (36)."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from exactnets.constructions.bumps import psi_at_node
from exactnets.constructions.gates import chain
from exactnets.constructions.naming import named
from exactnets.core.expr import Value, variables
from exactnets.core.functions import relu
from exactnets.core.grids import digits
from exactnets.core.integers import floor
from exactnets.core.numbers import Rational, rational, vector, whole
from exactnets.core.recurrence import power, product_of, total
from exactnets.core.sequences import Run, as_items, upto
from exactnets.nets.arrays import ExactArray
from exactnets.nets.layer import Layer
from exactnets.nets.net import Net

MAX_GENERATORS = 100_000

Whole = tuple[int, ...]
Index = tuple[Whole, Whole]
"""A generator's node j and exponents alpha."""


def nodes(N: Value, d: Value) -> Run:
    """The numbers j of the nodes. Here and below, a size or a list may be a symbol."""
    return upto(power(2 * N + 1, d))


def node(j: Value, N: Value, d: Value) -> Run:
    """Multi-index number j of {-N, ..., N}^d, in the order of `Phi.nodes`. The node itself is that over N."""
    return digits(j, 2 * N + 1, d).map(lambda entry: entry - N)


def psis(x: Any, node: Any, N: Value) -> Any:
    """(37), for each coordinate."""
    if isinstance(x, Run):
        return upto(x.length).map(lambda k: psi_at_node(x[k], node[k], N))
    return [psi_at_node(t, j, N) for t, j in zip(x, node, strict=True)]


def factors(x: Any, axes: Any) -> Any:
    """Those of a monomial: for each axis the coordinate x[axis], or 1 for the axis d."""
    if not isinstance(axes, Run):
        return [[*x, 1][axis] for axis in axes]
    return axes.map(lambda axis: factor(x, floor(axis)))


@named
def factor(x: Any, axis: Any) -> Any:
    return x[axis] + relu(axis + 1 - x.length) * (1 - x[axis])


@named
def weight(x: Any, node: Any, N: Value, steps: Value) -> Any:
    """The chain of gates over the psi of each coordinate."""
    listed = psis(x, node, N)
    return chain(listed[0], listed[1:], steps)


@named
def generator(x: Any, node: Any, axes: Any, N: Value, steps: Value) -> Any:
    """A generator of (36): the chain goes on over the factors of a monomial."""
    return chain(weight(x, node, N, steps), factors(x, axes), steps)


@named
def reaches(x: Any, node: Any, N: Value) -> Any:
    """1 if the point is nearer to the node than 2 / (3 N) in the sup norm, and else 0."""
    return product_of(psis(x, node, N), lambda psi: -floor(-psi))


def combination(x: Any, node: Any, coefficient: Any, monomials: Any, N: Value, steps: Value) -> Any:
    """The generators of one node. `monomials` has rows of axes, and row a has the weight coefficient(a)."""
    return total(
        upto(monomials.length), lambda a: coefficient(a) * generator(x, node, monomials[a], N, steps)
    )


@named
def element(x: Any, coefficient: Any, monomials: Any, N: Value, steps: Value) -> Any:
    """What `Phi.net` lays out: node number j and monomial number a have the weight coefficient(j, a)."""
    d = x.length
    return total(
        nodes(N, d), lambda j: combination(x, node(j, N, d), partial(coefficient, j), monomials, N, steps)
    )


def unit(x: Any, node: Any, degree: Value, N: Value, steps: Value) -> Any:
    """The generator of the monomial 1."""
    return generator(x, node, upto(degree).map(lambda _: x.length), N, steps)


def share(node: Any, X: Any, value: Any, N: Value, rows: Value) -> Any:
    """The sum of value(i) over those of the first rows of X that the node reaches."""
    return total(upto(rows), lambda i: value(i) * reaches(X[i], node, N))


def correction(x: Any, X: Any, value: Any, degree: Value, N: Value, steps: Value) -> Any:
    """The sum of value(i) U_i, for the U_i that `Phi.cardinal` gives at the rows of X."""

    def term(j: Any) -> Any:
        own = node(j, N, x.length)
        return share(own, X, value, N, X.length) * unit(x, own, degree, N, steps)

    return total(nodes(N, x.length), term)


@dataclass(frozen=True, kw_only=True)
class Phi:
    """The span of the gated products psi_j(x) x^alpha with |alpha| <= degree, on [-1, 1]^d.

    The nodes are j / n for j in {-n, ..., n}^d. `printed=True` keeps to the paper's j >= 0.

    >>> space = Phi(d=1, n=2, degree=1, steps=1)
    >>> len(space.indices), space.generator([Fraction(1, 2)], ((1,), (1,)))
    (10, Fraction(1, 2))
    """

    d: int
    n: int
    degree: int
    steps: int
    printed: bool = False

    def __post_init__(self) -> None:
        for name, least in (("d", 1), ("n", 1), ("degree", 0), ("steps", 0)):
            object.__setattr__(self, name, whole(getattr(self, name), name, least=least))
        nodes = self.n + 1 if self.printed else 2 * self.n + 1
        if nodes**self.d * math.comb(self.degree + self.d, self.d) > MAX_GENERATORS:
            raise ValueError(
                f"with d = {self.d}, n = {self.n} and degree {self.degree} the space is past the limit of "
                f"{MAX_GENERATORS:,} generators; lower one of them"
            )

    @property
    def nodes(self) -> list[Whole]:
        return list(product(self._axis, repeat=self.d))

    @property
    def indices(self) -> list[Index]:
        """The (j, alpha) of every generator."""
        return list(product(self.nodes, exponents(self.d, self.degree)))

    @property
    def nu(self) -> Fraction:
        """Lemma 4's bound on the error of a generator."""
        return Fraction(self.d + self.degree - 1, 4 ** (self.steps + 1))

    @property
    def reach(self) -> Fraction:
        """A generator is 0 from this sup-norm distance from its node on."""
        return Fraction(2, 3 * self.n)

    def generator(self, xs: Sequence[Any], index: Index) -> Any:
        """The chain of gates over the psi of each coordinate, the factors of x^alpha, and ones."""
        node, alpha = index
        if len(xs) != self.d:
            raise ValueError(f"the space has d = {self.d} coordinates, got {len(xs)}")
        self._check(index)
        return self._gated(xs, *index)

    def axes(self, alpha: Whole) -> list[int]:
        """x^alpha as the `factors` take it."""
        return [k for k, times in enumerate((*alpha, self.degree - sum(alpha))) for _ in range(times)]

    def tables(self, coefficients: Mapping[Index, Rational]) -> tuple[Any, list[list[int]]]:
        """The `coefficient` and the `monomials` at which `element` is the net with these coefficients."""
        alphas = exponents(self.d, self.degree)
        listed = as_items([rational(coefficients.get(index, 0)) for index in self.indices])
        return lambda j, a: listed[floor(len(alphas) * j + a)], list(map(self.axes, alphas))

    def net(self, coefficients: Mapping[Index, Rational]) -> Net:
        """The element with these coefficients; a generator left out has 0."""
        by_node: dict[Whole, dict[Whole, Fraction]] = defaultdict(dict)
        for index, weight in coefficients.items():
            self._check(index)
            if rational(weight):
                by_node[index[0]][index[1]] = rational(weight)
        xs, js = variables("x", self.d), variables("j", self.d)
        if not by_node:
            return Net.from_expr(0, inputs=xs)
        # Nodes differ in their first biases alone, so one is laid out and then copied side by side.
        alphas = sorted({alpha for weights in by_node.values() for alpha in weights})
        first, *hidden, last = Net.from_expr([self._gated(xs, js, a) for a in alphas], [*xs, *js]).layers
        summed: dict[int, Fraction] = defaultdict(Fraction)
        for copy, weights in enumerate(by_node.values()):
            for alpha, row in zip(alphas, last.rows, strict=True):
                for column, weight in zip(*row, strict=True):
                    summed[copy * last.n_inputs + column] += weights.get(alpha, 0) * weight
        offset = sum(
            b * w.get(a, 0) for w in by_node.values() for a, b in zip(alphas, last.bias, strict=True)
        )
        output = Layer.from_rows(len(by_node) * last.n_inputs, [summed], [Fraction(offset)])
        copies = [_side_by_side(layer, len(by_node)) for layer in hidden]
        return Net.from_layers((_at_nodes(first, self.d, list(by_node)), *copies, output))

    def nodes_near(self, point: Iterable[Any]) -> list[Whole]:
        """The nodes, at most 2^d, whose generators can be non-zero at a point of the cube."""
        values = vector(point, "the point")
        if len(values) != self.d or max(map(abs, values)) > 1:
            raise ValueError(f"a point must lie in [-1, 1]^{self.d}; rescale the inputs")
        near = [[j for j in self._axis if abs(x - Fraction(j, self.n)) < self.reach] for x in values]
        return list(product(*near))

    def cardinal(self, point: Iterable[Any]) -> dict[Index, Fraction]:
        """The coefficients of U, the sum of the generators of degree 0 that reach a point. It is 1 there."""
        if self.printed or not self.steps:
            raise ValueError("the generators sum to 1 only with steps >= 1 and printed=False")
        return {(node, (0,) * self.d): Fraction(1) for node in self.nodes_near(point)}

    def _check(self, index: Index) -> None:
        node, alpha = index
        fits = len(node) == len(alpha) == self.d and all(j in self._axis for j in node)
        if not fits or min(alpha) < 0 or sum(alpha) > self.degree:
            raise ValueError(f"{index} is not a generator of this space; take one of its .indices")

    def _gated(self, xs: Sequence[Any], node: Sequence[Any], alpha: Whole) -> Any:
        return generator(list(xs), list(node), self.axes(alpha), self.n, self.steps)

    @property
    def _axis(self) -> range:
        return range(0 if self.printed else -self.n, self.n + 1)


def exponents(d: int, degree: int) -> list[Whole]:
    """Every alpha with d entries and |alpha| <= degree."""
    found: list[Whole] = [()]
    for _ in range(d):
        found = [(*alpha, last) for alpha in found for last in range(degree - sum(alpha) + 1)]
    return found


def _at_nodes(layer: Layer, d: int, nodes: Sequence[Whole]) -> Layer:
    """A copy of a layer that reads (x, j) for each node, with j fixed."""
    rows = [dict(zip(*row, strict=True)) for row in layer.rows]
    bias = [
        own + sum(row.get(column, 0) * j for column, j in enumerate(node, d))
        for node in nodes
        for row, own in zip(rows, layer.bias, strict=True)
    ]
    on_x = [{column: weight for column, weight in row.items() if column < d} for row in rows]
    return Layer.from_rows(d, on_x * len(nodes), bias)


def _side_by_side(layer: Layer, copies: int) -> Layer:
    rows = [(layer.weights, copy * layer.n_outputs, copy * layer.n_inputs) for copy in range(copies)]
    weights = ExactArray.assembled((copies * layer.n_outputs, copies * layer.n_inputs), rows)
    return Layer(weights, layer.offsets.take(np.arange(len(weights)) % max(layer.n_outputs, 1)))
