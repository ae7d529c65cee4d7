"""Polynomial enclosures on a box.

The box is the image of parameters y_i, each in [0, 1] or in [-1, 1]. A model is a polynomial in them whose coefficients
are intervals. It encloses a quantity if, at each y, that equals the polynomial for some choice of the coefficients.
The choice may depend on y. So a remainder keeps its factor y^k, and a bound may be tight at a corner.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import partial
from math import inf
from typing import Any

from ..data import require
from ..logic import Atoms, Formula, Monomial, Poly
from .derivatives import coefficients
from .values import Interval, around, hull, in_units, scaled, span

Model = dict[Monomial, Interval]
MAX_TERMS, _MAX_BITS = 2_000, 40_000


class Unbounded(Exception):
    """A quantity gets no model on this box."""


class Box:
    """Each axis has a side: `m` expands about its middle, `l` and `h` about its low or high end, and `f` not at all.

    `L` and `H` are `l` and `h` for the points that are not at that end, and so have y > 0.
    """

    def __init__(
        self,
        atoms: Atoms,
        axes: Sequence[int],
        ends: Sequence[tuple[Fraction, Fraction]],
        leaf: tuple[str, int, int],
        tick: Callable[[], None],
    ) -> None:
        self.atoms, self.tick, (self.sides, self.order, self.unit) = atoms, tick, leaf
        self._models: dict[Monomial, Model] = {(): {(): (self.unit, self.unit)}}
        for axis, (atom, (low, high), side) in enumerate(zip(axes, ends, self.sides, strict=True)):
            require(side in "mlhLHf", "a side is one of the letters m, l, h, L, H and f")
            start = (low + high) / 2 if side == "m" else low if side in "lL" else high
            step = (low if side in "hH" else high) - start
            self._models[atom,] = (
                {(): hull(self._number(low), self._number(high))}
                if side == "f"
                else {monomial: self._number(c) for monomial, c in (((), start), ((axis,), step)) if c}
            )

    def excludes(self, formula: Formula) -> bool:
        """True only if the formula fails at every point of the box."""
        if not formula.is_sign:
            return (any if formula.word == "and" else all)(map(self.excludes, formula.parts))
        try:
            model = self.model(formula.poly)
        except Unbounded:
            return False
        for axis in (axis for axis, side in enumerate(self.sides) if side in "LH"):
            # Dividing by y > 0 keeps the sign.
            while model and all(axis in monomial for monomial in model):
                model = {m[: m.index(axis)] + m[m.index(axis) + 1 :]: c for m, c in model.items()}
        low, high = self.ends(model)
        verdicts = {">=": high < 0, ">": high <= 0, "==": low > 0 or high < 0, "!=": low == high == 0}
        return bool(verdicts[formula.word])

    def model(self, poly: Poly) -> Model:
        needed, pending = set[int](), [poly]
        while pending:
            for atom in {atom for monomial in pending.pop() for atom in monomial} - needed:
                if (atom,) not in self._models:
                    needed.add(atom)
                    pending.append(self._argument(atom))
        for atom in sorted(needed):  # An argument holds earlier atoms only.
            self._models[atom,] = self._atom(atom, self._combined(self._argument(atom)))
        return self._combined(poly)

    def ends(self, model: Model) -> Interval:
        """By Horner's rule in the first parameter: y t lies between 0 and t for y in [0, 1]. Likewise for -y."""
        axis = min((monomial[0] for monomial in model if monomial), default=None)
        if axis is None:
            return model.get((), (0, 0))
        by_power: dict[int, Model] = defaultdict(dict)
        for monomial, coefficient in model.items():
            power = monomial.count(axis)
            by_power[power][monomial[power:]] = coefficient
        parts, halves = [self.ends(by_power[power]) for power in range(max(by_power) + 1)], []
        for is_mirrored in range(1 + (self.sides[axis] == "m")):
            low = high = 0
            for power, (a, b) in reversed(list(enumerate(parts))):
                a, b = (-b, -a) if is_mirrored and power % 2 else (a, b)
                low, high = a + min(low, 0), b + max(high, 0)
            halves.append((low, high))
        return hull(*halves)

    def _number(self, value: Any) -> Interval:
        return in_units(value, self.unit)

    def _argument(self, atom: int) -> Poly:
        kind = self.atoms.kinds[atom]
        if kind not in ("smooth", "relu", "reciprocal", "root"):
            raise Unbounded
        return self.atoms.origins[atom].arguments[0] if kind == "smooth" else self.atoms.arguments[atom]

    def _atom(self, atom: int, z: Model) -> Model:
        match self.atoms.kinds[atom]:
            case "relu":
                low, high = self.ends(z)
                if low >= 0 or high <= 0:
                    return z if low >= 0 else {}
                # With the slope s = high / (high - low), relu(z) - s z lies in [0, -s low].
                above = around(-high * low, high - low)[1]
                return _sum([(high, high - low, z), (1, 1, {(): (0, above)})])
            case "root":
                square = self._number(self.atoms.squares[atom])
                return self._times(z, self._applied("pow", Fraction(1, 2), _tidy({(): square})))
            case "reciprocal":
                return self._applied("pow", Fraction(-1), z)
        head: Any = self.atoms.origins[atom].head
        return self._applied(head[0], head[1], z)

    def _combined(self, poly: Poly) -> Model:
        self.tick()
        for monomial in poly:
            for length in range(2, len(monomial) + 1) if monomial not in self._models else ():
                if monomial[:length] not in self._models:
                    factors = self._models[monomial[: length - 1]], self._models[monomial[length - 1],]
                    self._models[monomial[:length]] = self._times(*factors)
        return _sum((int(c.numerator), int(c.denominator), self._models[m]) for m, c in poly.items())

    def _times(self, left: Model, right: Model) -> Model:
        """Parameters past the order join their coefficient, as a factor in [-1, 1]."""
        total: Model = {}
        for first, (a, b) in left.items():
            self.tick()
            for second, (c, d) in right.items():
                corners, monomial = (a * c, a * d, b * c, b * d), tuple(sorted(first + second))
                low, high = min(corners), max(corners)
                if len(monomial) > self.order:
                    monomial, low, high = monomial[: self.order], min(low, -high), max(-low, high)
                before = total.get(monomial, (0, 0))
                total[monomial] = before[0] + low, before[1] + high
            require(len(total) <= MAX_TERMS, f"an enclosure is past the limit of {MAX_TERMS:,} terms")
        return _tidy({m: (low // self.unit, -(-high // self.unit)) for m, (low, high) in total.items()})

    def _applied(self, name: str, exponent: Any, z: Model) -> Model:
        """Taylor's theorem about a number c, with Lagrange's remainder; or the plain range, if that is narrower."""
        centre = sum(z.get((), (0, 0))) // 2
        reach = hull(self.ends(z), (centre, centre))
        is_partial = name in ("log", "pow")
        if is_partial and reach[1] <= 0:
            return {}
        # At z <= 0 the value is 0. That is the limit which `span` takes, unless the limit is infinite.
        plain = _tidy({(): span(name, exponent, reach, self.unit)})
        if z.keys() <= {()} or (is_partial and reach[0] <= 0) or _width(plain) < 2:
            return plain
        step = _sum([(1, 1, z), (-1, 1, {(): (centre, centre)})])
        ranges = partial(coefficients, name, exponent, unit=self.unit, tick=self.tick)
        model = _tidy({(): ranges(reach, self.order + 1)[-1]})
        for coefficient in reversed(ranges((centre, centre), self.order)):
            model = _sum([(1, 1, self._times(model, step)), (1, 1, _tidy({(): coefficient}))])
        return min(model, plain, key=_width)


def _sum(terms: Iterable[tuple[int, int, Model]]) -> Model:
    """Each term is a numerator, a positive denominator and a model."""
    total: Model = {}
    for top, bottom, model in terms:
        for monomial, coefficient in model.items():
            low, high = coefficient if top == bottom else scaled(coefficient, top, bottom)
            before = total.get(monomial, (0, 0))
            total[monomial] = before[0] + low, before[1] + high
    return _tidy(total)


def _tidy(model: Model) -> Model:
    if any(abs(end) == inf or end.bit_length() > _MAX_BITS for ends in model.values() for end in ends):
        raise Unbounded
    return {monomial: ends for monomial, ends in model.items() if ends != (0, 0)}


def _width(model: Model) -> int:
    return sum(high - low for low, high in model.values())
