"""Polynomials in ReLUs, compiled so that a cell can work them out step by step in integers.

Each ReLU's argument, each product that holds a ReLU, and each polynomial asked for is a slot. A slot's
value is a polynomial in the coordinates alone, times the slot's fixed positive scale, listed over
`monomials`. It starts with the terms that hold no ReLU, and receives the others as they become known.
"""

from collections.abc import Callable, Iterable, Sequence
from math import lcm
from typing import Any

from ..data import require
from ..logic import MAX_BITS, Atoms, Monomial, Poly, combine, is_short, multiply

Value = list[int]


class Circuit:
    def __init__(
        self, atoms: Atoms, polys: Sequence[Poly], axes: Sequence[int] | None, tick: Callable[[], None]
    ) -> None:
        """`axes` are the coordinates, and a ReLU among them is left unopened. By default they are all other atoms."""
        listed, self._tick = set(axes or ()), tick
        relus: dict[int, int] = {}  # ReLU -> the first of `polys` that needs it.
        free: set[int] = set()
        for position, root in enumerate(polys):
            stack = [root]
            while stack:
                for atom in {atom for monomial in stack.pop() for atom in monomial}:
                    if atom in listed or atoms.kinds[atom] != "relu":
                        free.add(atom)
                    elif atom not in relus:
                        relus[atom] = position
                        stack.append(atoms.arguments[atom])
        self.coordinates = sorted(free) if axes is None else list(axes)
        require(
            axes is None or (free <= listed and len(listed) == len(axes)), "an axis is missing or repeated"
        )
        self.size = len(self.coordinates) + 1
        self._axis = {atom: axis for axis, atom in enumerate(self.coordinates, 1)}
        self.monomials: list[Monomial] = [(), *((axis,) for axis in range(1, self.size))]
        self._position = {monomial: position for position, monomial in enumerate(self.monomials)}

        self.start: list[tuple[Value, int]] = []
        """For each slot, its first value and the number of terms still to come."""
        self.scales: list[int] = []
        self.readers: list[list[tuple[int, int | None]]] = []
        """Where a slot's value goes: added with a weight, or with None multiplied in."""
        self._slot: dict[Monomial, int] = {}
        for atom in sorted(relus):
            self._slot[atom,] = self._sum(atoms.arguments[atom])
        self.urgency = {self._slot[atom,]: position for atom, position in relus.items()}
        """The slots of the ReLUs, each with the first polynomial that waits for it."""
        self.outputs = [self._sum(poly) for poly in polys]

    def poly(self, value: Value) -> Poly:
        return {monomial: c for monomial, c in zip(self.monomials, value, strict=False) if c}

    def times(self, a: Value, b: Value) -> Value:
        return self._value(multiply(self.poly(a), self.poly(b)))

    def _value(self, poly: Poly) -> Value:
        for monomial in poly:
            if monomial not in self._position:
                self._position[monomial] = len(self.monomials)
                self.monomials.append(monomial)
        length = max([self.size, *(self._position[monomial] + 1 for monomial in poly)])
        return [poly.get(monomial, 0) for monomial in self.monomials[:length]]

    def _add(self, start: Poly, scale: int, sources: Iterable[tuple[int, int | None]]) -> int:
        self._tick()
        slot, count = len(self.start), 0
        for source, weight in sources:
            self.readers[source].append((slot, weight))
            count += 1
        self.start.append((self._value(start), count))
        self.scales.append(scale)
        self.readers.append([])
        return slot

    def _product(self, monomial: Monomial) -> int:
        if monomial not in self._slot:
            factors = [self._slot[atom,] for atom in monomial if atom not in self._axis]
            scale = 1
            for factor in factors:
                scale *= self.scales[factor]
                require(is_short(scale), f"a product of ReLUs is past the limit of {MAX_BITS:,} bits")
            plain = tuple(sorted(self._axis[atom] for atom in monomial if atom in self._axis))
            self._slot[monomial] = self._add({plain: 1}, scale, [(factor, None) for factor in factors])
        return self._slot[monomial]

    def _sum(self, poly: Poly) -> int:
        plain: dict[Monomial, Any] = {}
        sources: dict[int, Any] = {}
        for monomial, coefficient in poly.items():
            if all(atom in self._axis for atom in monomial):
                plain[tuple(sorted(self._axis[atom] for atom in monomial))] = coefficient
            else:
                source = self._product(monomial)
                sources[source] = coefficient / self.scales[source]
        scale = lcm(*(int(c.denominator) for c in (*plain.values(), *sources.values())))
        start = {monomial: int(c.numerator) for monomial, c in combine([(scale, plain)]).items()}
        return self._add(
            start, scale, [(source, int((c * scale).numerator)) for source, c in sources.items()]
        )
