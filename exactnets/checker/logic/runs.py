"""Sequences and functions, as values."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from ..data import require
from .atoms import Atoms
from .polynomials import Poly, combine, is_constant, multiply, subtract

MAX_STEPS = 1_000_000


class Family(NamedTuple):
    """A function of `rank` reals, defined everywhere. `at` takes the arguments and the depth of placeholders."""

    rank: int
    at: Callable[[Sequence[Poly], int], Poly]
    source: Any
    """How it came about. This serves only to write proofs."""


class Run(NamedTuple):
    """The items family(0), ..., family(count - 1), then some listed ones. A count is whole, and may be negative."""

    count: Poly  # type: ignore[assignment]
    family: Family | None = None
    items: tuple[Poly, ...] = ()

    @property
    def rank(self) -> int:
        return self.family.rank if self.family else 1

    def length(self, atoms: Atoms) -> Poly:
        count = self.count if atoms.is_natural(self.count) else atoms.relu(self.count)
        return combine([(1, count), (len(self.items), atoms.one)])

    def at(self, indices: Sequence[Poly], atoms: Atoms, depth: int) -> Poly:
        """An item. Listed items are joined by segments, so that any index has a value."""
        require(
            len(indices) == self.rank and not (self.family and self.items), "a sequence is indexed wrongly"
        )
        if self.family:
            return self.family.at(indices, depth)
        (index,) = indices
        if is_constant(index) and atoms.is_integer(index):
            position = int(index.get((), 0))
            return self.items[position] if 0 <= position < len(self.items) else {}
        ramps = [atoms.relu(combine([(1, index), (-k, atoms.one)])) for k in range(-1, len(self.items) + 1)]
        hats = [
            combine([(1, a), (-2, b), (1, c)]) for a, b, c in zip(ramps, ramps[1:], ramps[2:], strict=False)
        ]
        return combine((1, multiply(item, hat)) for item, hat in zip(self.items, hats, strict=True))

    def unrolled(self, atoms: Atoms, depth: int) -> tuple[Poly, Iterable[Poly]]:
        """A count of unknown items, or none, and the items after those. Of n + 2 items the last two are known."""
        require(self.rank == 1, "only a sequence of numbers can be run over")
        unknown = {monomial: c for monomial, c in self.count.items() if monomial}
        known = int(self.count.get((), 0))
        if unknown and (known < 0 or not atoms.is_natural(unknown)):
            return self.count, self.items
        require(known <= MAX_STEPS, f"a run is past the limit of {MAX_STEPS:,} steps")
        head = self._replace(items=())
        # One at a time, so that the step between two of them can stop the check.
        last = (head.at([combine([(1, unknown), (k, atoms.one)])], atoms, depth) for k in range(known))
        return unknown, chain(last, self.items)

    def after(self, offset: Poly) -> "Run":
        """Without its first `offset` items."""
        family = self.family
        assert family is not None

        def at(indices: Sequence[Poly], depth: int) -> Poly:
            return family.at([combine([(1, indices[0]), (1, offset)])], depth)

        return Run(subtract(self.count, offset), Family(1, at, (self, offset)))
