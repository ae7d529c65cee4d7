"""Tree nets with exact weights: Chui, Lin and Zhou, Definition 1."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from exactnets.core.expr import Expr, affine, as_expr
from exactnets.core.numbers import datum, whole
from exactnets.smooth.activations import named
from exactnets.smooth.design import Design

DOMAINS = {"ball": "the unit ball", "cube": "the cube [-1, 1]^d", "unit": "the cube [0, 1]^d", "all": ""}


class Neuron(NamedTuple):
    """a phi(w source + b). The source numbers a coordinate at level 0, and above it a subtree one level down."""

    a: Fraction
    w: Fraction
    source: int
    b: Fraction


Subtree = tuple[Neuron, ...]
"""The sum of its neurons."""
Level = tuple[Subtree, ...]


@dataclass(frozen=True, repr=False)
class TreeNet:
    """Levels of subtrees, from those that read the inputs up to the root.

    A subtree that occurs many times, up to a factor, is stored once. In the paper's tree each neuron has a
    copy of its own, with the neuron's w folded into the copy's a's, and a narrow subtree is padded with
    zeros. The sizes given here are that tree's.

    >>> net = TreeNet("logistic", 2, [[[(1, 1, 0, 0), (3, -1, 1, 0)]], [[(4, 1, 0, -2)]]])
    >>> net.widths, net.n_parameters, net.evaluate([[0, 0]])
    ((2, 1), 8, array([2.]))
    """

    activation: str
    n_inputs: int
    levels: tuple[Level, ...]
    domain: str = "all"
    """One of `DOMAINS`. A point outside it is an error."""
    design: Design | None = None
    """What the net claims to be built from. A bound holds only once the weights are found to agree."""

    def __post_init__(self) -> None:
        named(self.activation)
        if not isinstance(self.domain, str) or self.domain not in DOMAINS:
            raise ValueError(f"the domain is one of {', '.join(DOMAINS)}; got {self.domain!r:.40}")
        sources, levels = whole(self.n_inputs, "n_inputs", least=1), []
        for k, level in enumerate(self.levels):
            subtrees = tuple(
                tuple(_neuron(entry, sources, f"levels[{k}][{j}][{i}]") for i, entry in enumerate(subtree))
                for j, subtree in enumerate(level)
            )
            if not any(subtrees):
                raise ValueError(f"levels[{k}] has no neuron; give it one")
            levels.append(subtrees)
            sources = len(subtrees)
        if not levels or sources != 1:
            raise ValueError("the last level is the root, so it must hold exactly one subtree")
        object.__setattr__(self, "n_inputs", int(self.n_inputs))
        object.__setattr__(self, "levels", tuple(levels))

    @property
    def depth(self) -> int:
        """The number of hidden layers, L + 1."""
        return len(self.levels)

    @property
    def widths(self) -> tuple[int, ...]:
        """N_0, ..., N_L: the most neurons in one subtree of each level."""
        return tuple(max(map(len, level)) for level in self.levels)

    @property
    def n_parameters(self) -> int:
        """Eq. (2): an a and a b for each neuron of the tree, and a w for each one of level 0."""
        return 2 * sum(math.prod(self.widths[k:]) for k in range(self.depth)) + math.prod(self.widths)

    @cached_property
    def max_weight(self) -> Fraction:
        """The largest absolute value of a parameter of the tree."""
        largest, factors = Fraction(0), {0: Fraction(1)}
        for level in reversed(self.levels):
            below: dict[int, Fraction] = {}
            for index, factor in factors.items():
                for a, w, source, b in level[index]:
                    largest = max(largest, abs(a) * factor, abs(b))
                    if w:
                        below[source] = max(abs(w), below.get(source, abs(w)))
            factors = below
        return max([largest, *factors.values()])

    def __call__(self, *inputs: Any) -> Expr:
        """The output as an expression in the net's own weights, for claims. It takes a list or several arguments."""
        values = list(inputs[0] if len(inputs) == 1 and isinstance(inputs[0], Iterable) else inputs)
        if len(values) != self.n_inputs:
            raise ValueError(f"the net takes {self.n_inputs} inputs, but got {len(values)}")
        return run_levels(self.activation, self.levels, values)[0]

    def enclose(self, x: Any, *, bits: int = 64) -> Any:
        """An Arb ball that holds the output at one point, of radius at most 2^-bits."""
        from exactnets.smooth.evaluation import enclose

        return enclose(self, x, bits)

    def evaluate_mp(self, x: Any, digits: int = 50) -> Any:
        """The output at one point as an mpmath number with this many correct digits."""
        from exactnets.smooth.evaluation import evaluate_mp

        return evaluate_mp(self, x, digits)

    def evaluate(self, X: Any) -> Any:
        """The doubles nearest to the exact outputs: (n, d) -> (n,)."""
        from exactnets.smooth.evaluation import evaluate

        return evaluate(self, X)

    def to_numpy(self, dtype: Any = "float64", *, reach: Any = None) -> list[tuple[Any, Any]]:
        """[(W, b), ...] with the activation after all but the last. Refused unless shown to be accurate.

        It must be so on the domain, or for a net without one on the cube [-reach, reach]^d.
        """
        from exactnets.smooth.export import to_numpy

        return to_numpy(self, dtype, reach)

    def save(self, path: Any) -> None:
        """Write the exact weights to a .json file, which `en.load_tree` reads."""
        from exactnets.smooth.tree_json import save_tree

        save_tree(self, path)

    def __repr__(self) -> str:
        return f"TreeNet({self.activation}, inputs={self.n_inputs}, widths={self.widths})"


def run_levels(activation: str, levels: Sequence[Level], sources: Sequence[Any]) -> list[Expr]:
    """The subtrees of the last level, as expressions."""
    phi, values = named(activation), list(map(as_expr, sources))
    for level in levels:
        values = [
            affine((a, phi(affine([(w, values[i])], b))) for a, w, i, b in subtree) for subtree in level
        ]
    return values


def _neuron(entry: Any, sources: int, place: str) -> Neuron:
    if not isinstance(entry, Sequence) or isinstance(entry, str) or len(entry) != 4:
        raise ValueError(f"{place} must be a neuron (a, w, source, b), got {entry!r:.40}")
    a, w, source, b = entry
    if whole(source, f"the source of {place}") >= sources:
        raise ValueError(f"{place} reads source {source}, but its {sources} sources are numbered from 0")
    return Neuron(datum(a), datum(w), int(source), datum(b))
