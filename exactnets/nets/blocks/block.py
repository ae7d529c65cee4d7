"""What every kind of block can do."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from exactnets.core.expr import Expr
from exactnets.nets.arrays import Array


class Exact(NamedTuple):
    """A vector at several points, one in each column: Python integers over a common denominator.

    After an irrational factor it is an enclosure: each entry is within `radii` of its numerator.
    """

    numerators: Array
    denominator: int
    radii: Array | None = None

    @classmethod
    def of(cls, points: Sequence[Sequence[Fraction]]) -> Exact:
        common = math.lcm(*{x.denominator for point in points for x in point})
        table = [[x.numerator * (common // x.denominator) for x in point] for point in points]
        return cls(np.array(table, object).T, common)

    @classmethod
    def total(cls, terms: Sequence[Exact]) -> Exact:
        """The sum, in lowest terms."""
        common = math.lcm(*[term.denominator for term in terms])
        numerators: Any = sum(term.numerators * (common // term.denominator) for term in terms)
        radii = [term.radii * (common // term.denominator) for term in terms if term.radii is not None]
        if radii:
            return cls(numerators, common, np.add.reduce(radii))
        factor = math.gcd(common, *numerators.ravel().tolist())
        return cls(numerators // factor, common // factor)


class Plateaus(NamedTuple):
    """Boxes of inputs with ramps around them, in floats. Each array has an entry for each side of each box."""

    owners: Array
    """The number of the box, in increasing order."""
    axes: Array
    centres: Array
    halves: Array
    ramps: Array


class FloatMap(Protocol):
    """A block in float64, with all that `evaluate` needs to bound the errors that it makes and passes on."""

    stretch: float
    """A Lipschitz constant in each source, from the 2-norm to the 2-norm; or infinity."""

    def __call__(self, *values: Array) -> tuple[Array, Array]:
        """From its sources, each (n, size): its outputs, and how far each is from the exact ones on these floats."""

    def pulled(self, weights: Array) -> list[Array]:
        """For each entry of each source, the most that a change of 1 there adds to weights . |change in output|."""


class Block(ABC):
    """A function of earlier values of a net. Value 0 is the net's input, and value i + 1 the output of block i."""

    name: ClassVar[str]
    """The word for it in a certificate or a file."""
    is_rational = True

    @property
    def depth(self) -> int:
        """The number of hidden layers that it stands for."""
        return 0

    @property
    @abstractmethod
    def sources(self) -> tuple[int, ...]: ...

    @abstractmethod
    def size(self, sizes: Sequence[int]) -> int:
        """The length of its output, given those of the earlier values. A ValueError if they do not suit it."""

    @property
    def n_stored(self) -> int:
        """The number of non-zero numbers that it holds, or for windows reads. It measures work."""
        return 0

    @property
    def n_units(self) -> int:
        """The number of units that writing it out would add."""
        return 0

    @abstractmethod
    def moved(self, place: Callable[[int], int]) -> Block:
        """The same block, reading value `place(source)` for each source."""

    @abstractmethod
    def exact(self, values: Sequence[Exact], bits: int) -> Exact:
        """Its output. An irrational factor is enclosed to this many bits."""

    def written_out(self, first: int) -> Sequence[Block]:
        """Affine, ReLU and root blocks whose last is this block's output. The first of them will be value `first`."""
        return [self]

    def outline(self, first: int, enough: int) -> Sequence[Block]:
        """`written_out` for counting units: weights may be left 0 where that changes no identity channel.

        A sum of `enough` units or more passes a layer as one sum, however many they are.
        """
        return self.written_out(first)

    def express(self, values: Sequence[Sequence[Expr]]) -> list[Expr]:
        """Its output as expressions. Only blocks that are written out are asked."""
        raise NotImplementedError

    def in_floats(self) -> FloatMap:
        """Affine and ReLU blocks are not asked, since `evaluate` fuses those; nor are blocks that round to them."""
        raise NotImplementedError

    def plateaus(self) -> list[Plateaus]:
        """Its features that random inputs would miss, at which an export must be tried."""
        return []

    def rounded(self, bits: int) -> Block:
        """The block with its irrational numbers rounded to this many bits."""
        return self

    @abstractmethod
    def fields(self, store: dict[str, bytes]) -> list[Any]:
        """What follows its name in a certificate or a file; see docs/referee/specification.md."""

    @classmethod
    @abstractmethod
    def decoded(cls, block: Any, size: int) -> Block:
        """From the checker's reading of those fields, and the length of its output."""
