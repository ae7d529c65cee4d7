"""From a normal form back to expressions, in which each chain is a recurrence. The normal form stays what it was."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from exactnets.checker.logic import Atoms, Context, Formula, Monomial, Poly, combine, key, multiply
from exactnets.checker.writing import reach
from exactnets.core.algebraic import to_fmpq, to_fraction
from exactnets.core.claims import Claim, all_of, any_of
from exactnets.core.expr import ONE, ZERO, Expr, Output, affine, as_expr, rectify
from exactnets.core.recurrence import Fold
from exactnets.core.sequences import as_steps
from exactnets.core.tracing import reals, trace
from exactnets.prover.algebra import atoms_of, polys_of, value_at
from exactnets.prover.rolling.chains import Chain, chains_in
from exactnets.prover.rolling.coordinates import Coordinates, coordinates
from exactnets.prover.rolling.readings import Reading, Trajectory
from exactnets.prover.rolling.spans import scaled
from exactnets.prover.rolling.steps import WINDOW, Step
from exactnets.prover.sampling import Sampler
from exactnets.prover.statement import Statement
from exactnets.runtime.budget import Tick

_SAMPLES, _SHORT, _UNIT = 40, 8, as_expr(1)


def rolled(statement: Statement, tick: Tick) -> Claim | None:
    """The claim with recurrences in place of its chains, if it has any. It must have real variables alone."""
    context = Context(tick, statement.arrays)
    atoms, definitions = context.atoms(), statement.data["definitions"]
    inputs = [atoms.new("variable") for _ in statement.symbols]
    claim = context.evaluator(definitions, atoms, ()).call(len(definitions) - 1, inputs)[1]
    present = reach(atoms, polys_of([claim]))
    if any(atoms.kinds[atom] not in ("variable", "relu", "reciprocal") for atom in present):
        return None
    chains = sorted(chains_in(atoms, present, tick), key=lambda chain: min(chain.groups[1]))
    if not chains or not (
        points := list(Sampler(statement.symbols, statement.domain.condition, tick).points(_SAMPLES, 0))
    ):
        return None
    chosen: dict[Hashable, Coordinates] = {}
    loops = []
    for step, start, groups in chains:
        if step.key() not in chosen:
            given = [[to_fmpq(point[symbol]) for symbol in statement.symbols] for point in points]
            chosen[step.key()] = coordinates(step, start, _values(start, given, atoms, tick))
        maps, rates = chosen[step.key()]
        loops.append(Trajectory(Chain(*step.moved(start, maps), groups), rates, atoms, tick))
    return _Rebuilder(atoms, loops, tick).claim(claim, statement.symbols)


def _values(polys: Sequence[Poly], points: list[list[Any]], atoms: Atoms, tick: Tick) -> list[list[Any]]:
    rows = [dict(enumerate(point)) for point in points]
    for atom in sorted(reach(atoms, polys) - rows[0].keys()):
        tick(len(rows) * len(z := atoms.arguments[atom]))
        for row in rows:
            value = value_at(z, row)
            row[atom] = 0 if value <= 0 else value if atoms.kinds[atom] == "relu" else 1 / value
    return [[to_fmpq(value_at(poly, row)) for poly in polys] for row in rows]


class _Rebuilder:
    """Each reading of a chain is a further atom. The `forms` are the claim's sides and what its atoms take."""

    def __init__(self, atoms: Atoms, loops: list[Trajectory], tick: Tick) -> None:
        self.atoms, self.loops, self.tick = atoms, loops, tick
        self.forms: list[Poly] = []
        self.operands: dict[int, list[int]] = {}
        """For an atom, the positions of its forms: the argument, or the chain's start."""
        self.readings: dict[int, tuple[int, Reading]] = {}
        self.built: dict[int, Expr] = {}
        self._sums: dict[Monomial, dict[Expr, Fraction]] = {}
        self._positions: dict[Hashable, int] = {}

    def claim(self, formula: Formula, symbols: Sequence[Any]) -> Claim | None:
        sides = {sign: self._form(sign.poly) for sign in formula.signs()}
        for form in self.forms:
            for atom in sorted(atoms_of([form]) - self.operands.keys() - set(range(len(symbols)))):
                own = self.loops[self.readings[atom][0]].chain.start if atom in self.readings else None
                self.operands[atom] = list(map(self._form, own or [self.atoms.arguments[atom]]))
        if not self.readings:
            return None
        self.built = dict(enumerate(symbols))
        self._build()

        def written(formula: Formula) -> Claim:
            if not formula.is_sign:
                return (all_of if formula.word == "and" else any_of)(map(written, formula.parts))
            side = self._expression(self.forms[sides[formula]])
            return {">=": side >= 0, ">": side > 0, "==": -side == 0, "!=": -side != 0}[formula.word]

        return written(formula)

    def _form(self, poly: Poly) -> int:
        if (name := key(poly)) not in self._positions:
            self._positions[name] = len(self.forms)
            for index in reversed(range(len(self.loops))):
                poly = self._read(poly, index)
            self.forms.append(poly)
        return self._positions[name]

    def _read(self, poly: Poly, index: int) -> Poly:
        """With readings in place of one chain's atoms, wherever those stand once in a monomial."""
        trajectory, by_factor = self.loops[index], defaultdict[Any, Poly](dict)
        self.tick(len(poly))
        for monomial, weight in poly.items():
            if len(inside := [atom for atom in monomial if (atom,) in trajectory.places]) == 1:
                by_factor[tuple(atom for atom in monomial if atom != inside[0])][inside[0],] = weight
        for factor, linear in by_factor.items():
            for weight, reading in trajectory.read(linear):
                if reading.count >= WINDOW:
                    name = index, reading.count, reading.rate, key(reading.row)
                    (atom,) = self.atoms.named(name, "reading")
                    self.readings[max(atom)[0]] = index, reading
                    change = combine([(1, atom), (-1, trajectory.value(reading))])
                    poly = combine([(1, poly), (1, multiply({factor: weight}, change))])
        return poly

    def _build(self) -> None:
        """Gives each atom its expression. Terms that go together wherever it is read join it, as they would in the
        author's code: a gate is then one node, and not two sums of teeth in each of two places."""

        def place(atom: int) -> tuple[int, int]:
            index, reading = self.readings.get(atom, (0, None))
            return max(self.loops[index].chain.groups[reading.count - 1]) if reading else atom, atom

        # The variables and readings that an atom is, or reads through ReLUs; and those that it takes.
        seen, inputs = {atom: {atom} for atom in self.built}, dict[int, set[int]]()
        folds: dict[Hashable, dict[int, Expr]] = {}
        for atom in sorted(self.operands, key=place):
            taken = [self.forms[position] for position in self.operands[atom]]
            own = inputs[atom] = set().union(*(seen[other] for other in atoms_of(taken)))
            seen[atom] = {atom} if atom in self.readings else own
            readers = [position for position, form in enumerate(self.forms) if (atom,) in form]
            self.tick(len(self.forms))
            if atom in self.readings:
                index, reading = self.readings[atom]
                if (index, reading.count) not in folds:
                    folds[index, reading.count] = self._fold(index, reading.count, taken)
                self.built[atom] = folds[index, reading.count][atom]
            else:
                self.built[atom] = self._unit(atom, taken[0], readers)
            if not readers or any(atom in m and len(m) > 1 for form in self.forms for m in form):
                continue
            head = max(taken[0], key=lambda m: place(m[-1]) if m else (-1, 0), default=())
            if atom in self.readings and len(head) == 1 and self.atoms.kinds[head[0]] == "relu":
                self._join(atom, scaled(self._ratio(head, atom, readers) / taken[0][head], taken[0]), readers)
            near = [
                monomial
                for monomial in self.forms[readers[0]]
                if len(monomial) < 2 and monomial != (atom,) and all(a in self.built for a in monomial)
                if all(
                    seen[a] <= own or (a in self.readings and (inputs[a] <= own or inputs[a] >= own))
                    for a in monomial
                )
            ]
            terms = {m: ratio for m in near if (ratio := self._ratio(m, atom, readers))}
            self._join(
                atom, {m: ratio for m, ratio in terms.items() if m or ratio.height_bits() < _SHORT}, readers
            )
            inputs[atom] = own.union(
                *(inputs[a] for a in atoms_of([terms]) if a in self.readings and a not in own)
            )

    def _unit(self, atom: int, z: Poly, readers: list[int]) -> Expr:
        """The atom is given the scale of its argument's last term, and is an absolute value if it is read as one."""
        size = abs(z[max(z)])
        argument = self._expression(scaled(1 / size, z))
        if self.atoms.kinds[atom] == "reciprocal":
            return 1 / argument / to_fraction(size)
        is_absolute = any(
            len(combine([(1, form), (form[atom,] / 2, z)])) == len(form) - len(z)
            for form in map(self.forms.__getitem__, readers)
        )
        if any(atom in m and len(m) > 1 for form in self.forms for m in form):
            return rectify(argument) * to_fraction(size)
        own: Poly = (
            combine([(size / 2, self.atoms.poly(atom)), (self.atoms.one[()] / 2, z)])
            if is_absolute
            else {(atom,): size}
        )
        for position in readers:
            form = self.forms[position]
            self.forms[position] = combine(
                [(1, form), (form[atom,], own), (-form[atom,], self.atoms.poly(atom))]
            )
        return abs(argument) if is_absolute else rectify(argument)

    def _ratio(self, monomial: Any, atom: int, readers: list[int]) -> Any:
        """Of the monomial's weight to the atom's, if it is the same in all the readers; else 0."""
        first, *others = (self.forms[i].get(monomial, 0) / self.forms[i][atom,] for i in readers)
        return first if all(other == first for other in others) else 0

    def _join(self, atom: int, terms: Poly, readers: list[int]) -> None:
        """The atom becomes its sum with the terms; or minus that, if it is then read with the better sign."""
        sign = -1 if terms and all(self.forms[position][atom,] < 0 for position in readers) else 1
        for position in readers:
            form = self.forms[position]
            self.forms[position] = combine([(1, form), (-form[atom,], terms)]) | {(atom,): sign * form[atom,]}
        total: dict[Expr, Fraction] = defaultdict(Fraction)
        for monomial, weight in ({(atom,): 1} | terms).items():
            own = {self._expression({monomial: 1}) if monomial else _UNIT: ONE}
            # A sum that is read nowhere else is no node of its own.
            if monomial == (atom,) or not any(monomial in form for form in self.forms):
                own = self._sums.get(monomial, own)
            for term, factor in own.items():
                total[term] += sign * factor * to_fraction(weight)
        self._sums[atom,], self.built[atom] = total, affine((weight, term) for term, weight in total.items())

    def _expression(self, poly: Poly) -> Expr:
        products = [(to_fraction(c), math.prod(map(self.built.__getitem__, m))) for m, c in poly.items()]
        return affine((weight, as_expr(product)) for weight, product in products)

    def _fold(self, index: int, count: int, start: list[Poly]) -> dict[int, Expr]:
        """The expression of each reading of a chain after this many steps."""
        trajectory = self.loops[index]
        own = {
            atom: reading
            for atom, (i, reading) in self.readings.items()
            if (i, reading.count) == (index, count)
        }
        sums = {atom: reading for atom, reading in own.items() if reading.rate}
        written = {key(poly): self._expression(poly) for poly in start}
        fold = _recurrence(
            trajectory.chain.step,
            trajectory.rates,
            list(sums.values()),
            [written[key(poly)] for poly in start],
            count,
        )
        positions = {atom: max(reading.row)[0] for atom, reading in own.items()}
        positions |= {atom: position for position, atom in enumerate(sums, len(start))}
        return {atom: Output(fold, position) for atom, position in positions.items()}


def _recurrence(
    step: Step, rates: list[Fraction], sums: list[Reading], start: list[Expr], count: int
) -> Fold:
    """Its state is the step's, each entry times its rate^k; then the sums; then the powers that those need."""
    entries = len(start)
    summed = [*rates[:entries], *rates[entries:], *rates[:entries]]
    needed = [(rate, row, rates) for rate, row in zip(rates, step.rows, strict=True)]
    needed += [(to_fraction(reading.rate), reading.row, summed) for reading in sums]
    bases = sorted({rate / (of[m[0]] if m else ONE) for rate, row, of in needed for m in row} - {ONE})

    def weighted(
        rate: Fraction, row: Poly, values: Sequence[Any], of: list[Fraction], powers: Sequence[Any]
    ) -> Any:
        terms = defaultdict(list)
        for m, weight in sorted(row.items()):
            terms[rate / (of[m[0]] if m else ONE)].append(
                (to_fraction(weight), values[m[0]] if m else as_expr(1))
            )
        scales = dict(zip(bases, powers, strict=True))
        return affine((ONE, scales.get(base, ONE) * affine(own)) for base, own in terms.items())

    def body(*arguments: Any) -> list[Any]:
        values, totals, powers = (
            [*arguments[:entries]],
            arguments[entries:],
            arguments[entries + len(sums) : -1],
        )
        for rate, row in zip(rates[entries:], step.units, strict=True):
            values.append(rectify(weighted(rate, row, values, rates, powers)))
        state = [rate * weighted(rate, row, values, rates, powers) for rate, row in zip(rates, step.results)]  # noqa: B905
        powers = tuple(base * power for base, power in zip(bases, powers, strict=True))
        earlier = [rate * value for rate, value in zip(rates, values, strict=True)]
        columns = [*state, *earlier[entries:], *earlier[:entries]]
        added = [weighted(to_fraction(rate), row, columns, summed, powers) for _, rate, row in sums]
        return [*state, *(total + term for total, term in zip(totals, added, strict=False)), *powers]

    kinds = {"t": entries, "total": len(sums), "scale": len(bases)}
    names = tuple(f"{name}{i + 1 if many > 1 else ''}" for name, many in kinds.items() for i in range(many))
    function = replace(trace(body, reals(len(names) + 1))[0], parameters=names)
    return Fold(function, as_steps(count), *start, *map(as_expr, [ZERO] * len(sums) + [ONE] * len(bases)))
