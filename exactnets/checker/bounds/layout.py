"""Linear facts about ReLUs and nets, laid out as one net on a box. This is what the rule `bounds` works on.

The proof lists the inputs, and then the ReLUs and the calls of nets, each after all that it reads. The inputs, a list
of ReLUs, one ReLU block of a net, or a sum that is `Held` make a "level". The "values" are numbered through the
levels in order.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import accumulate
from math import inf, nextafter
from typing import Any, NamedTuple

from ..data import require, write_ratio
from ..logic import Atoms, Formula, Origin, Poly, combine, degree, negative
from ..tensors import Affine, Array, Bumps, Conv, Relu, Root

HUGE = 2.0**100
MAX_ENTRIES = 100_000_000
_MOST_LEVELS = 4


class Held(NamedTuple):
    """A level that passes its argument on as it is.

    If skips were all multiplied out, each level of a residual net would read every earlier one. Intervals lose what
    cancels across a held sum, so only sums over more than _MOST_LEVELS levels are held. A convolution is never
    multiplied out, so what it reads is held, and so is what it gives unless only ReLUs read that.
    """

    source: int


class Map(NamedTuple):
    """One row for each bias. A block holds the weights on the values of one earlier level."""

    blocks: dict[int, Any]
    bias: Any


class Layout:
    """Where the facts hold, the inputs lie in the box, and for some case each of its rows is >= 0.

    `blocks` is a net from the inputs whose outputs are the rows. Each of its ReLU and held blocks is a level.
    """

    def __init__(
        self, atoms: Atoms, facts: Sequence[Formula], levels: list[list[int]], tick: Callable[[], None]
    ) -> None:
        self.atoms, self.levels, self.tick = atoms, levels, tick
        self.inputs = levels[0]
        self.rows, self.ends = rows, ends = self._sort(facts)
        self.blocks: list[Affine | Relu | Root | Held] = []
        self.sizes = [len(self.inputs)]
        self._places: dict[int, tuple[int, int]] = {}
        self._place(self.inputs, 0)
        self.polys: list[Poly | None] = [atoms.poly(atom) for atom in self.inputs]
        """What is bounded of each value: an input itself, or a ReLU's argument. None inside a call."""
        for level in levels[1:]:
            if [atoms.kinds[atom] for atom in level] == ["call"]:
                self._call(self.atoms.origins[level[0]])
            else:
                require(
                    all(atoms.kinds[atom] == "relu" for atom in level), "a level holds ReLUs, or one call"
                )
                arguments = [atoms.arguments[atom] for atom in level]
                self._place(level, self._add(Relu(self._affine(arguments)), len(level)))
                self.polys += arguments
        self._affine(rows)
        gates = [block for block in self.blocks if isinstance(block, Relu | Held)]
        self.starts = [0, *accumulate([len(self.inputs), *(self.sizes[gate.source] for gate in gates)])]
        self.floors = [-inf, *(0 if isinstance(gate, Relu) else -inf for gate in gates)]
        """Level k gives max(z, floors[k]) for its argument z."""
        self.low, self.high = self._box(ends)

    def _sort(self, facts: Sequence[Formula]) -> tuple[list[Poly], list[Poly]]:
        """The rows, and the facts about one input. Each case gets the common rows and then its own."""
        choices = [fact for fact in facts if fact.word == "or"]
        require(len(choices) <= 1, 'bounds takes at most one "or"')
        rows: list[Poly] = []
        ends: list[Poly] = []
        for fact in facts:
            for poly in [] if fact.word == "or" else _sides(fact):
                (ends if is_end(self.atoms, poly) else rows).append(poly)
        common = list(range(len(rows)))
        self.cases: list[list[int]] = []
        for part in choices[0].parts if choices else [Formula("and", {})]:
            own = [poly for fact in part.conjuncts() for poly in _sides(fact)]
            self.cases.append([*common, *range(len(rows), len(rows) + len(own))])
            rows += own
            size = len(self.cases) * max(4 * len(rows), len(self.inputs) // 2)
            require(size <= MAX_ENTRIES, "bounds is given too many cases")
        return rows, ends

    def _box(self, ends: list[Poly]) -> tuple[list[float], list[float]]:
        lows, highs = dict.fromkeys(self.inputs, -inf), dict.fromkeys(self.inputs, inf)
        huge = int(HUGE)
        for poly in ends:
            (atom,) = monomial = max(poly)
            # The fact says that -x, or x if its weight is negative, is at most top / bottom.
            most = poly.get((), 0) / abs(poly[monomial])
            top, bottom = int(most.numerator), int(most.denominator)
            if atom in lows and abs(top) <= huge * bottom:
                if poly[monomial] > 0:
                    lows[atom] = max(lows[atom], -_float_above(top, bottom))
                else:
                    highs[atom] = min(highs[atom], _float_above(top, bottom))
        require(
            -inf not in lows.values() and inf not in highs.values(), "bounds needs both ends of every input"
        )
        return list(lows.values()), list(highs.values())

    def _add(self, block: Affine | Relu | Root | Held, size: int) -> int:
        self.blocks.append(block)
        self.sizes.append(size)
        return len(self.blocks)

    def _place(self, atoms: Sequence[int], value: int) -> None:
        for column, atom in enumerate(atoms):
            require(atom not in self._places, "bounds is given a term twice")
            self._places[atom] = value, column

    def _affine(self, polys: Sequence[Poly]) -> int:
        """Add a block whose outputs are these polynomials."""
        entries: dict[int, dict[int, Any]] = {}
        for row, poly in enumerate(polys):
            self.tick()
            for monomial, weight in poly.items():
                if monomial:
                    require(len(monomial) == 1, "bounds takes linear arguments only")
                    require(monomial[0] in self._places, "a level reads a term that does not come before it")
                    value, column = self._places[monomial[0]]
                    entries.setdefault(value, {})[row * self.sizes[value] + column] = weight
        terms = [
            (value, _array([len(polys), self.sizes[value]], listed)) for value, listed in entries.items()
        ]
        bias = {row: poly[()] for row, poly in enumerate(polys) if () in poly}
        return self._add(Affine(terms, _array([len(polys)], bias)), len(polys))

    def _call(self, origin: Origin) -> None:
        """Add the blocks of a net that stayed whole."""
        assert origin.net is not None
        net = origin.net.opened
        is_on_inputs = list(origin.arguments) == self.polys[: len(self.inputs)]
        values = [0 if is_on_inputs else self._affine(origin.arguments)]
        drawn_on = [{0}]  # For each value of the net, the levels that it reads once it is multiplied out.
        multiplied = {source for block in net.blocks for source in _multiplied(block)}
        convolved = {block.terms[0][0] for block in net.blocks if isinstance(block, Conv)}
        if 0 in convolved and not is_on_inputs:
            values[0] = self._level(Held(values[0]))
        for index, (block, size) in enumerate(zip(net.blocks, net.sizes[1:], strict=True), 1):
            require(not isinstance(block, Bumps), "bounds takes a net with bumps only once it is written out")
            if isinstance(block, Affine):
                values.append(self._add(block._replace(terms=[(values[s], w) for s, w in block.terms]), size))
            elif isinstance(block, Root):
                values.append(self._add(block._replace(source=values[block.source]), size))
            elif isinstance(block, Relu):
                values.append(self._level(Relu(values[block.source])))
                drawn_on.append({index})
                continue
            drawn_on.append({level for source in _multiplied(block) for level in drawn_on[source]})
            is_read = index in multiplied or (index == len(net.blocks) and isinstance(block, Conv))
            if index in convolved or (
                is_read and (isinstance(block, Conv) or len(drawn_on[index]) > _MOST_LEVELS)
            ):
                values[index], drawn_on[index] = self._level(Held(values[index])), {index}
        self._place(origin.outputs, values[-1])

    def _level(self, gate: Relu | Held) -> int:
        """Add a level inside a call."""
        size = self.sizes[gate.source]
        require(len(self.polys) + size <= MAX_ENTRIES, "bounds is given too many ReLUs")
        self.polys += [None] * size
        return self._add(gate, size)

    def is_relu(self, index: Any) -> bool:
        """Whether it is the number of a value that is a ReLU's argument."""
        is_value = type(index) is int and 0 <= index < self.starts[-1]
        return is_value and self.floors[bisect_right(self.starts, index) - 1] == 0

    def facts(self, ends: list[tuple[int, int, float]]) -> list[Formula]:
        """side * (value - end) >= 0 for each (value, side, end)."""
        facts = []
        for index, side, end in ends:
            poly = self.polys[index]
            require(poly is not None, "a branch cannot speak of the inside of a net that stays whole")
            facts.append(
                Formula(">=", combine([(side, poly or {}), (-side, self.atoms.constant(Fraction(end)))]))
            )
        return facts


def is_end(atoms: Atoms, poly: Poly) -> bool:
    """Whether a linear polynomial holds one atom, which is neither a ReLU nor an output of a net."""
    return len(poly) == 1 + (() in poly) and atoms.kinds[max(poly)[0]] not in ("relu", "call")


def _multiplied(block: object) -> list[int]:
    """The values that an affine or root block reads."""
    if isinstance(block, Affine):
        return [source for source, _ in block.terms]
    return [block.source] if isinstance(block, Root) else []


def _sides(fact: Formula) -> list[Poly]:
    """Polynomials that are >= 0 where the fact holds."""
    require(fact.word in (">=", ">", "==") and degree(fact.poly) <= 1, "bounds takes linear facts only")
    return [fact.poly, negative(fact.poly)] if fact.word == "==" else [fact.poly]


def _array(shape: list[int], entries: dict[int, Any]) -> Array:
    positions = sorted(entries)
    return Array(
        {"shape": shape, "positions": positions, "values": [write_ratio(entries[p]) for p in positions]},
        {},
        len(shape),
    )


def _float_above(top: int, bottom: int) -> float:
    """The least float that is at least top / bottom, for a positive bottom. Python rounds that to the nearest."""
    p, q = (near := top / bottom).as_integer_ratio()
    return near if p * bottom >= top * q else nextafter(near, inf)
