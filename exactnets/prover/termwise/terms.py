"""The loops at hand, each with its term at an index that stands for any, and linear relations between such terms."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from exactnets.checker.logic import (
    Evaluator,
    Monomial,
    Origin,
    Poly,
    Run,
    combine,
    is_constant,
    multiply,
    subtract,
)
from exactnets.prover.algebra import by_powers, quotient
from exactnets.prover.quantifiers import present

T = TypeVar("T")
Vector = dict[Any, Poly]
_MOST_TERMS = 400


class Loop(NamedTuple):
    atom: int
    kind: str
    """It is "sum", "product", "other" if a ReLU reads the state, or empty."""
    count: Poly  # type: ignore[assignment]
    start: Poly
    step: Run
    """As a function of the state and the index."""
    term: Poly


class _Read(NamedTuple):
    """An item whose index at this position is the loop's own plus an offset."""

    head: Any
    position: int
    offset: Poly
    others: dict[int, Poly]
    """Those of its other indices that are known."""
    is_last: bool = True

    def precedes(self, other: _Read) -> bool:
        gap = subtract(other.offset, self.offset)
        return self[:2] == other[:2] and is_constant(gap) and gap.get((), 0) > 0


class Terms:
    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator, self.atoms = evaluator, evaluator.atoms
        self._state, self._spare, self.index = map(self.atoms.new, ("variable", "integer", "integer"))
        self.moving = {max(self.index)[0], max(self._state)[0]}
        """The atoms that hold that index. No proof may cite them."""
        self._loops: dict[int, Loop] = {}
        self._reads: dict[int, list[_Read]] = {}

    def at_any_index(self, value: Callable[[Poly], T]) -> T:
        """What does not hold the index is made by a first run at another, so the second makes the rest."""
        value(self._spare)
        first, found = len(self.atoms.kinds), value(self.index)
        self.moving.update(range(first, len(self.atoms.kinds)))
        return found

    def around(self, polys: Sequence[Poly]) -> tuple[list[Loop], set[int]]:
        """The loops in these and in their terms that do not hold the index; and all the atoms met on the way."""
        met: set[int] = set()
        loops: list[Loop] = []
        while new := present(self.atoms, polys) - met:
            met |= new
            own = [self._loop(atom) for atom in sorted(new) if self._is_single(atom)]
            loops += [loop for loop in own if loop.kind and loop.atom not in self.moving]
            polys = [loop.term for loop in own]
        return loops, met

    def _is_single(self, atom: int) -> bool:
        return self.atoms.kinds[atom] == "fold" and len(self.atoms.origins[atom].outputs) == 1

    def _loop(self, atom: int) -> Loop:
        if atom not in self._loops:
            first, origin = len(self.atoms.kinds), self.atoms.origins[atom]
            step, (count, start) = self._step(origin), origin.arguments
            term = self.at_any_index(lambda index: step.at([start, index], self.atoms, 0))
            made = len(self.atoms.kinds)
            general = step.at([self._state, self.index], self.atoms, 0)
            self.moving.update(range(first if atom in self.moving else made, len(self.atoms.kinds)))
            # Whatever the state is an argument of, a run at the start did not meet.
            reading = present(self.atoms, [general]) - present(self.atoms, [term, start, self._state])
            powers, kind = by_powers(general, max(self._state)[0]), ""
            if powers[1:] == [self.atoms.one] and subtract(term, start) == powers[0]:
                kind, term = "sum", powers[0]
            elif powers == [{}, term] and start == self.atoms.one and not self.is_fixed(term):
                kind = "product"
            elif {self.atoms.kinds[a] for a in reading} == {"relu"} and not self.is_fixed(term):
                kind = "other"
            self._loops[atom] = Loop(atom, kind, count, start, step, term)
        return self._loops[atom]

    def _step(self, origin: Origin) -> Run:
        run, _, captured = origin.operands
        inputs = 3 + len(captured)
        nodes = [
            ["at", 2, [1]],
            ["call", origin.function, [0, inputs, *range(3, inputs)]],
            ["output", inputs + 1, 0],
        ]
        definitions = [*origin.definitions, {"inputs": inputs, "nodes": nodes, "outputs": [inputs + 2]}]
        return self._function(definitions, [run, *captured])

    def steps_through(self, run: Run) -> Loop:
        """A sequence as a loop over the steps from each item to the next."""
        step = self._function([{"inputs": 3, "nodes": [["at", 2, [1]]], "outputs": [3]}], [run])
        return Loop(max(run.count)[0], "", subtract(run.count, self.atoms.one), {}, step, {})

    def _function(self, definitions: list[Any], captured: list[Any]) -> Run:
        own = Origin(definitions=definitions, function=len(definitions) - 1, operands=[captured])
        evaluator = Evaluator(definitions, self.atoms, self.evaluator.context, self.evaluator.whole)
        step: Run = evaluator.apply("range", own, [{}], 0)
        return step

    def places(self, atom: int, at_hand: Iterable[int], *, is_strict: bool = False) -> dict[int, list[Poly]]:
        """For each item at hand, the indices at which a loop or an `every` would read it.

        If strict, its other indices must agree, and of xs[i] and xs[i + 1] only the later counts.
        """
        atoms, reads, found = self.atoms, self._read(atom), defaultdict(list)
        for other in at_hand:
            is_whole = atoms.kinds[other] in ("integer", "floor", "witness") and other not in self.moving
            if is_whole and (not reads or self._is_like(other, atom)):
                found[other].append(atoms.poly(other))
            for read in reads if atoms.kinds[other] == "at" else ():
                head, arguments, *_ = atoms.origins[other]
                if head != read.head or not self.is_fixed(
                    place := subtract(arguments[read.position], read.offset)
                ):
                    continue
                if not is_strict or (read.is_last and all(arguments[k] == z for k, z in read.others.items())):
                    is_outside = place == atoms.origins[atom].arguments[0] or (
                        is_constant(place) and place.get((), 0) < 0
                    )
                    found[other] += [] if is_outside else [atoms.floor(place)]
        return found

    def _is_like(self, witness: int, atom: int) -> bool:
        """Whether it is where an `every` of the same count fails."""
        origins = self.atoms.origins
        is_witness = self.atoms.kinds[witness] == "witness"
        return is_witness and origins[origins[witness].operands[0]].arguments == origins[atom].arguments[:1]

    def _read(self, atom: int) -> list[_Read]:
        if atom not in self._reads:
            atoms, origin, first = self.atoms, self.atoms.origins[atom], len(self.atoms.kinds)
            index = atoms.new("integer")
            origin.instance([index]) if origin.instance else self._loop(atom).step.at([{}, index], atoms, 0)

            def is_known(z: Poly) -> bool:
                return all(
                    a < first and atoms.kinds[a] not in ("index", "placeholder") for a in present(atoms, [z])
                )

            items = [atoms.origins[a] for a in range(first, len(atoms.kinds)) if atoms.kinds[a] == "at"]
            reads = [
                _Read(
                    item.head, position, offset, {k: y for k, y in enumerate(item.arguments) if is_known(y)}
                )
                for item in items
                for position, z in enumerate(item.arguments)
                if is_known(offset := subtract(z, index))
            ]
            self._reads[atom] = [read._replace(is_last=not any(map(read.precedes, reads))) for read in reads]
        return self._reads[atom]

    def is_fixed(self, poly: Poly) -> bool:
        return not any(atom in self.moving for monomial in poly for atom in monomial)

    def inside_bars(self, poly: Poly) -> tuple[Poly, Poly] | None:
        """The z and the rest r, if it is r + |z| with an r that does not hold the index."""
        for monomial, weight in poly.items():
            if len(monomial) == 1 and self.atoms.kinds[monomial[0]] == "relu" and weight > 0:
                z = combine([(weight / 2, self.atoms.arguments[monomial[0]])])
                if monomial[0] in self.moving and self.is_fixed(
                    rest := combine([(1, poly), (1, z), (-1, {monomial: weight})])
                ):
                    return z, rest
        return None

    def relations(self, polys: Iterable[Poly]) -> Iterator[dict[int, Poly]]:
        """For each that depends on those before it, weights that do not hold the index and make their total 0."""
        rows: list[tuple[Monomial, Vector]] = []
        for position, poly in enumerate(polys):
            vector = self._split(poly) | {position: self.atoms.one}
            for pivot, row in rows:
                self.evaluator.tick()
                vector = _eliminated(vector, row, pivot) if pivot in vector else vector
            own = [name for name in vector if isinstance(name, tuple)]
            if sum(map(len, vector.values())) > _MOST_TERMS:
                continue
            if own:
                rows.append((min(own, key=lambda m: (len(vector[m]), max(map(len, vector[m])))), vector))
            else:
                yield vector

    def _split(self, poly: Poly) -> Vector:
        """Its coefficient for each product of moving atoms."""
        vector: Vector = defaultdict(dict)
        for monomial, weight in poly.items():
            moving = tuple(atom for atom in monomial if atom in self.moving)
            vector[moving][tuple(atom for atom in monomial if atom not in self.moving)] = weight
        return dict(vector)


def _eliminated(vector: Vector, row: Vector, pivot: Monomial) -> Vector:
    lead, entry = row[pivot], vector[pivot]
    (monomial, weight), *others = lead.items()
    if not others and len(ratio := quotient(entry, monomial)) == len(entry):
        entry = combine([(1 / weight, ratio)])
    else:
        vector = {name: multiply(lead, value) for name, value in vector.items()}
    moved = {name: subtract(vector.get(name, {}), multiply(entry, value)) for name, value in row.items()}
    return {name: value for name, value in (vector | moved).items() if value}
