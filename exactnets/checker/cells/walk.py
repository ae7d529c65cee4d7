"""The cell walk: cut space along each ReLU in turn until every fact is a condition on a polyhedron.

Every branching below covers its parent: a ReLU's argument is >= 0 or <= 0, and one part of an "or"
holds. A cell is dropped only when it is empty. So every point that satisfies the facts lies in a cell
that the walk yields, and there meets that cell's curves.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from ..logic import Atoms, Formula, Poly, negative
from .circuit import Circuit, Value
from .cones import Cone
from .curves import Curve, closes

Known = list[tuple[int, Value]]


class Cell(NamedTuple):
    cone: Cone
    curves: tuple[Curve, ...]
    """The conditions that are not linear on this cone."""
    slots: dict[int, tuple[Value, int]]
    """The slots that have received terms. The dict is shared, so it is copied before a change."""
    known: Known
    """Values that have yet to be passed to their readers."""
    relus: Known
    """ReLUs with a known argument whose sign is open."""
    facts: tuple[Formula, ...]
    """Facts whose polynomials are known, and which have yet to be imposed."""
    waiting: tuple[Formula, ...]


class Walk:
    def __init__(
        self,
        atoms: Atoms,
        facts: Sequence[Formula],
        tick: Callable[[], None],
        axes: Sequence[int] | None = None,
        targets: Sequence[Poly] = (),
    ) -> None:
        """`targets` are further polynomials to work out on each cell."""
        signs = {fact: fact.signs() for fact in facts}
        listed = [sign for group in signs.values() for sign in group]
        self.circuit = Circuit(atoms, [*(sign.poly for sign in listed), *targets], axes, tick)
        self.targets = self.circuit.outputs[len(listed) :]
        self._slot = dict(zip(listed, self.circuit.outputs, strict=False))
        self._needs = {fact: [self._slot[sign] for sign in group] for fact, group in signs.items()}
        self.tick = tick

    def value(self, cell: Cell, slot: int) -> Value:
        return (cell.slots.get(slot) or self.circuit.start[slot])[0]

    def cells(self) -> Iterator[Cell]:
        circuit = self.circuit
        first = [(slot, circuit.start[slot][0]) for slot in circuit.urgency if not circuit.start[slot][1]]
        facts, waiting = self._sort({}, tuple(self._needs))
        stack = [Cell(Cone.space(circuit.size - 1), (), {}, [], first, facts, waiting)]
        while stack:
            self.tick()
            cell = stack.pop()
            if cell.facts:
                stack += self._impose(cell)
            elif cell.known or cell.relus:
                stack += self._advance(cell)
            else:
                yield cell

    def _sort(
        self, slots: dict[int, tuple[Value, int]], facts: tuple[Formula, ...]
    ) -> tuple[tuple[Formula, ...], tuple[Formula, ...]]:
        """The facts that are ready, with those that branch last, and the facts that must wait."""
        ready, waiting = [], []
        for fact in facts:
            for slot in self._needs[fact]:
                if (slots.get(slot) or self.circuit.start[slot])[1]:
                    waiting.append(fact)
                    break
            else:
                ready.append(fact)
        return tuple(sorted(ready, key=lambda fact: fact.word in ("or", "!="))), tuple(waiting)

    def _impose(self, cell: Cell) -> list[Cell]:
        cone, curves, slots, known, relus, facts, waiting = cell
        fact, rest = facts[0], facts[1:]
        if not fact.is_sign:
            choices = [fact.parts] if fact.word == "and" else [(part,) for part in reversed(fact.parts)]
            return [Cell(cone, curves, slots, known, relus, choice + rest, waiting) for choice in choices]
        value, size = self.value(cell, self._slot[fact]), self.circuit.size
        sides = [(">", [-c for c in value]), (">", value)] if fact.word == "!=" else [(fact.word, value)]
        cells = []
        for word, side in sides:
            if any(side[size:]):
                cells.append(
                    Cell(cone, (*curves, (word, self.circuit.poly(side))), slots, known, relus, rest, waiting)
                )
            elif part := cone.where(side[:size], word, self.tick):
                cells.append(Cell(part, curves, slots, known, relus, rest, waiting))
        return cells

    def _advance(self, cell: Cell) -> list[Cell]:
        """Settle the ReLUs that keep one sign on the cell, then split along one that does not."""
        cone, curves, circuit = cell.cone, cell.curves, self.circuit
        slots, known, untested, undecided = dict(cell.slots), list(cell.known), list(cell.relus), []
        while known or untested:
            if not known:
                slot, value = untested.pop()
                side = 0 if any(value[circuit.size :]) else cone.side(value)
                if side:
                    known.append((slot, value if side > 0 else []))
                else:
                    undecided.append((slot, value))
                continue
            source, value = known.pop()
            for slot, weight in circuit.readers[source]:
                total, missing = slots.get(slot) or circuit.start[slot]
                if weight is None:
                    total = circuit.times(total, value)
                elif value:
                    total = [a + weight * b for a, b in zip_longest(total, value, fillvalue=0)]
                if missing > 1 or not circuit.readers[slot]:
                    slots[slot] = total, missing - 1
                else:
                    slots.pop(slot, None)
                    (untested if slot in circuit.urgency else known).append((slot, total))
        facts, waiting = self._sort(slots, cell.waiting)
        if facts or not undecided:
            return [Cell(cone, curves, slots, [], undecided, facts, waiting)]

        # Any choice is sound. The middle one keeps the tree balanced when the kinks come in order.
        ranks = [(any(value[circuit.size :]), circuit.urgency[slot]) for slot, value in undecided]
        least = min(ranks)
        best = [index for index, rank in enumerate(ranks) if rank == least]
        slot, value = undecided.pop(best[len(best) // 2])
        if not least[0]:
            above, below = cone.halves(value[: circuit.size], self.tick)
            branches = [(above, curves, value), (below, curves, [])]
        elif curves and closes(cone, curves, self.tick):
            branches = []
        else:
            poly = circuit.poly(value)
            branches = [(cone, (*curves, (">=", poly)), value), (cone, (*curves, (">", negative(poly))), [])]
        return [
            Cell(part, more, slots, [(slot, out)], undecided, (), waiting) for part, more, out in branches
        ]
