"""The search behind the rule `enclose`: cut a box until Taylor models exclude some fact on each piece."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from itertools import product
from typing import Any

from exactnets.checker.enclosures import MAX_UNIT_BITS, Box, Unbounded, left_open
from exactnets.checker.logic import Atoms, Formula, degree
from exactnets.checker.writing import reach
from exactnets.prover.algebra import polys_of
from exactnets.prover.smooth.extents import longest_number, numbers_in, simplest
from exactnets.prover.steps import Proof, node
from exactnets.runtime.budget import Tick

Ends = list[tuple[Fraction, Fraction]]
Leaf = tuple[str, int, int]
Meet = Callable[[dict[int, Fraction], Box], Formula | None]
"""Told of a point at which no fact is seen to fail. It may return a further fact that does."""

_MOST_OPEN, _FLAT, _SIMPLE, _SPARE_BITS, _FEW_AXES, _CORNER_DEPTH = 12, 2**10, 16, 24, 3, 14
_ROUGH_BITS, _LOW_ORDER = 40, 5
_MOST_ORDERS = {1: 32, 2: 8, 3: 5, 4: 3}


@dataclass
class _Part:
    ends: Ends
    step: list[Any] = field(default_factory=list)
    halves: list[_Part] = field(default_factory=list)


@dataclass(frozen=True)
class Cover:
    """A step `enclose`, and the formula that says where it leaves the facts open."""

    step: list[Any]
    left: Formula

    @property
    def is_whole(self) -> bool:
        return self.left.word == "or" and not self.left.parts

    def then(self, rest: Proof | None) -> Proof:
        return node(self.step, [] if rest is None else [(self.left.conjuncts(), rest)])


class BoxSearch:
    def __init__(
        self, atoms: Atoms, facts: Sequence[Formula], axes: list[int], box: Ends, meet: Meet, tick: Tick
    ) -> None:
        self.atoms, self.axes, self.box, self.meet, self.tick = atoms, axes, box, meet, tick
        self.facts = sorted(facts, key=lambda fact: fact.size)
        self.inside = cache(lambda fact: sorted(reach(atoms, polys_of([fact]))))
        self.bits = min(96 + 2 * longest_number(atoms, facts), MAX_UNIT_BITS // 2)
        self.work = 40 + 30 * sum(atoms.kinds[a] == "smooth" for a in reach(atoms, polys_of(facts)))
        self.most_order = _MOST_ORDERS.get(len(axes), 2 if len(axes) <= 20 else 1)
        self._at = cache(self._point)
        self._met: set[tuple[Fraction, ...]] = set()
        self._is_satisfied = False

    def run(self, most: int) -> Cover | None:
        """Breadth first, so that one hard corner does not hide a counterexample elsewhere."""
        root, n_open = _Part(self.box), 0
        queue = deque([root])
        while queue:
            part = queue.popleft()
            self._settle(part)
            queue += part.halves
            most, n_open = most - 1, n_open + (not part.step)
            if self._is_satisfied or n_open > _MOST_OPEN or most < 0 or not root.step:
                return None
        order, stack = [], [root]
        while stack:
            order.append(part := stack.pop())
            stack += part.halves[::-1]
        leaves = [(part.ends, part.step[1] if part.step else None) for part in order if not part.halves]
        step = ["enclose", self.axes, [list(pair) for pair in self.box], [part.step for part in order]]
        return Cover(step, left_open(self.atoms, self.axes, self.box, leaves))

    def _settle(self, part: _Part) -> None:
        ends = part.ends
        failing = self._failing(tuple((low + high) / 2 for low, high in ends))
        widest = max((high - low for low, high in ends), default=0)
        sides = "".join("f" if (high - low) * _FLAT <= widest else "m" for low, high in ends)
        box = None
        fine = _SPARE_BITS + (int(1 / widest).bit_length() if widest else 0)
        for fact, bits in failing.items():
            most = min(max(3, bits // 4), _MOST_ORDERS.get(sides.count("m"), self.most_order))
            # The bits may be lost to large weights that cancel, and then a low order does.
            for order in (_LOW_ORDER, most) if most > 2 * _LOW_ORDER else (most,):
                box = self._box(ends, (sides, order, 2 ** min(bits + fine, MAX_UNIT_BITS)))
                if box.excludes(fact):
                    part.step = [fact, sides, order, Fraction(box.unit)]
                    return
        depth = self.bits // 2
        for fact, leaf in self._tight_corners(ends, sides, list(failing)):
            if leaf and self._box(ends, leaf).excludes(fact):
                part.step = [fact, *leaf[:2], Fraction(leaf[2])]
                return
            depth = _CORNER_DEPTH  # No cut gets away from a corner, so it is soon left to the laws.
        if widest * 2**depth > 1:
            read = set(self.inside(max(failing, key=lambda fact: fact.size))) if failing else set()
            axis, at = (box and self._kink(box, ends, read)) or self._middle(ends, sides, read)
            part.step = [axis, at]
            halves = (ends[axis][0], at), (at, ends[axis][1])
            part.halves = [_Part([*ends[:axis], half, *ends[axis + 1 :]]) for half in halves]

    def _box(self, ends: Ends, leaf: Leaf) -> Box:
        self.tick(self.work * leaf[1] * (1 + leaf[2].bit_length() // 256))
        return Box(self.atoms, self.axes, ends, leaf, self.tick)

    def _point(self, point: tuple[Fraction, ...]) -> Box:
        """With few bits, if those decide each sign."""
        for bits in (_ROUGH_BITS, self.bits):
            box = self._box([(x, x) for x in point], ("f" * len(point), 1, 2**bits))
            values = (_value(box, sign) for fact in self.facts for sign in fact.signs())
            if all(low > 0 or high < 0 or low == high for low, high in values):
                break
        return box

    def _failing(self, point: tuple[Fraction, ...], box: Box | None = None) -> dict[Formula, int]:
        """The facts that fail at a point, each with the bits that it takes to see that."""
        box = box or self._point(point)
        found = {fact: bits for fact in self.facts if (bits := self._bits_needed(box, fact)) < math.inf}
        if not found and point not in self._met:
            self._met.add(point)
            if further := self.meet(dict(zip(self.axes, point, strict=True)), box):
                self.facts.append(further)
                return self._failing(point, box)
            self._is_satisfied |= all(box.excludes(fact.negated()) for fact in self.facts)
        return {fact: int(bits) for fact, bits in found.items()}

    def _bits_needed(self, box: Box, formula: Formula) -> float:
        if not formula.is_sign:
            needs = [self._bits_needed(box, part) for part in formula.parts]
            return min(needs, default=math.inf) if formula.word == "and" else max(needs, default=0)
        low, high = _value(box, formula)
        gap = max(low, -high) if formula.word == "==" else -high
        if gap > 0 and formula.word != "!=":
            # A vast value has a vast error, which its gap makes up for.
            scale = gap.bit_length() - box.unit.bit_length()
            lost = max((high - low).bit_length() - max(scale - _ROUGH_BITS, 0), 0)
            return max(-scale, 0) + lost
        is_tie = (formula.word == ">" and not high) or (formula.word == "!=" and low == high == 0)
        return _SPARE_BITS if is_tie else math.inf

    def _tight_corners(
        self, ends: Ends, middle: str, facts: list[Formula]
    ) -> Iterator[tuple[Formula, Leaf | None]]:
        """An expansion about each corner where a fact is about to hold, or None if it has a pole there."""
        nearest = ["l" if abs(low) <= abs(high) else "h" for low, high in ends]
        for sides in product("lh", repeat=len(ends)) if len(ends) <= _FEW_AXES else [nearest]:
            corner = tuple(pair[side == "h"] for pair, side in zip(ends, sides, strict=True))
            places = zip(corner, self.box, middle, strict=True)
            if not any(side == "m" and (x.denominator <= _SIMPLE or x in pair) for x, pair, side in places):
                continue
            if corner not in self._met and not self._failing(corner, self._at(corner)) and self._is_satisfied:
                return
            for fact in facts:
                values = [_value(self._at(corner), sign) for sign in fact.signs()]
                if any(low == -math.inf for low, _ in values):
                    yield fact, None
                elif any(low <= 0 <= high for low, high in values):
                    order = min(max(8, max(map(degree, polys_of([fact]))) + 3), self.most_order)
                    unit = self._exact_unit(fact, ends, order)
                    yield from (
                        (fact, (own, order, unit)) for own in ("".join(sides), "".join(sides).upper())
                    )

    def _exact_unit(self, fact: Formula, ends: Ends, order: int) -> int:
        """A likely multiple of all denominators in the expansion."""
        heads: list[Any] = [
            self.atoms.origins[a].head for a in self.inside(fact) if self.atoms.kinds[a] == "smooth"
        ]
        exponents = [exponent for _, exponent in heads if exponent]
        numbers = [*numbers_in(self.atoms, [fact]), *exponents, *(x for pair in ends for x in pair)]
        base = 4 * math.lcm(*range(1, order + 1))
        for denominator in sorted({int(x.denominator) for x in numbers}):
            if math.lcm(base, denominator).bit_length() * 2 * order + self.bits < MAX_UNIT_BITS:
                base = math.lcm(base, denominator)
        return int(base ** (2 * order)) << self.bits

    def _kink(self, box: Box, ends: Ends, read: set[int]) -> tuple[int, Fraction] | None:
        """Where the first ReLU bends whose argument is linear in one axis."""
        for atom in sorted(atom for atom in read if self.atoms.kinds[atom] == "relu"):
            try:
                model = box.model(self.atoms.arguments[atom])
            except Unbounded:
                continue
            if len(terms := [monomial for monomial in model if monomial]) == 1 and len(terms[0]) == 1:
                (a, b), (c, d), (axis,) = model.get((), (0, 0)), model[terms[0]], terms[0]
                blur = b - a + d - c + 1
                if abs(a + b) + 2**8 * blur < abs(c + d) - abs(c + d) // 2**12:
                    (low, high), y = ends[axis], Fraction(-a - b, c + d)
                    at, doubt = (low + high + y * (high - low)) / 2, (high - low) * blur / abs(c + d)
                    return axis, simplest(at - doubt, at + doubt)
        return None

    def _middle(self, ends: Ends, sides: str, read: set[int]) -> tuple[int, Fraction]:
        """A simple number, since that is where bounds are tight."""

        def claim(axis: int) -> Any:
            (low, high), (least, most) = ends[axis], self.box[axis]
            return sides[axis] == "m", self.axes[axis] in read, (high - low) / (most - least or 1)

        axis = max(range(len(ends)), key=claim)
        low, high = ends[axis]
        return axis, Fraction(0) if low < 0 < high else simplest((2 * low + high) / 3, (low + 2 * high) / 3)


def _value(box: Box, sign: Formula) -> tuple[Any, Any]:
    try:
        return box.ends(box.model(sign.poly))
    except Unbounded:
        return -math.inf, math.inf
