"""What smooth functions add to one branch of a case split, once linear reasoning finds no fault with it."""

from __future__ import annotations

import math
from contextlib import suppress
from fractions import Fraction
from itertools import count
from typing import Any

from exactnets.checker.enclosures import Box, Unbounded, span
from exactnets.checker.logic import Atoms, Formula, Poly, key, subtract
from exactnets.core.algebraic import to_fraction
from exactnets.prover.algebra import atoms_of, polys_of
from exactnets.prover.cell_search import Offer
from exactnets.prover.derivation import Derivation
from exactnets.prover.scheduler import within
from exactnets.prover.simplex import Simplex
from exactnets.prover.smooth.boxes import BoxSearch
from exactnets.prover.smooth.extents import Ends, axes_of, ends_of, linear, simplest, smooth_atoms
from exactnets.prover.smooth.facts import Facts
from exactnets.prover.splitting import by_splitting
from exactnets.prover.steps import Proof
from exactnets.runtime.budget import SECOND, Budget, Tick

_MOST_ROUNDS, _MOST_ATOMS, _MOST_AXES, _MOST_BOXES = 8, 8, 3, 500
_MOST_REFINEMENTS, _FAR, _STEPS = 60, 2**512, 12


class MoreFacts(Exception):
    """The list of facts has grown, so the search starts again."""


class LocalBounds:
    """Ranges and slopes between the ends that the branch gives each argument, and perhaps the tangents there."""

    def __init__(self, facts: Facts, offer: Offer, budget: Budget, *, with_tangents: bool = False) -> None:
        self.facts, self.with_tangents, self._rounds = facts, with_tangents, count()
        self.varying = [atom for atom in facts.own if not facts.is_constant(atom)]

    def __call__(self, signs: list[Formula], solution: Simplex) -> None:
        facts, before = self.facts, len(self.facts.found)
        is_wanted = len(self.varying) <= _MOST_ATOMS and next(self._rounds) < _MOST_ROUNDS
        if not is_wanted or not (simplex := linear(signs, facts.tick)):
            return
        ends = {atom: ends_of(simplex, facts.argument(atom)) for atom in facts.own}
        for atom in self.varying:
            facts.taylor(atom, 0, ends[atom])
            facts.taylor(atom, 1, _hull(ends[atom], (facts.base(atom),) * 2))
            for end in filter(None, ends[atom]) if self.with_tangents else ():
                facts.add_tangent(atom, facts.atoms.constant(end))
        for first, second in facts.pairs(facts.own):
            facts.taylor(first, 1, _hull(ends[first], ends[second]), facts.argument(second))
        if len(facts.found) > before:
            facts.add_constants()
            raise MoreFacts


class BranchBoxes:
    """Boxes in the few variables of the smooth atoms. Other atoms, such as a loop's state, go as in Benders' method.

    At a point of the box the facts are linear in those. If they have no solution there, some sum of the facts is free
    of them and fails at the point, and so perhaps around it.
    """

    def __init__(self, facts: Facts, offer: Offer, budget: Budget) -> None:
        self.atoms, self.offer, self.budget = facts.atoms, offer, budget
        self._seen: set[frozenset[Formula]] = set()

    def __call__(self, signs: list[Formula], solution: Simplex) -> Proof | None:
        atoms, tick = self.atoms, self.budget.tick
        if frozenset(signs) in self._seen or not (found := _small_box(atoms, signs, tick)):
            return None
        self._seen.add(frozenset(signs))
        axes, box = found
        known = {
            atom for atom in atoms_of(polys_of(signs)) if axes_of(atoms, [atoms.poly(atom)]) <= set(axes)
        }
        pure = [sign for sign in signs if atoms_of([sign.poly]) <= known]
        mixed = linear([sign for sign in signs if sign not in pure], tick)
        monomials = {m for sign in signs if sign not in pure for m in sign.poly if m and known.issuperset(m)}
        derive, derived = Derivation(tick), set()

        def meet(point: dict[int, Fraction], at: Box) -> Formula | None:
            assert mixed is not None
            mark, pins = mixed.mark(), []
            for value in ({monomial: atoms.one[()]} for monomial in sorted(monomials)):
                with suppress(Unbounded):
                    pins.append(_pin(atoms, value, Fraction(sum(at.ends(at.model(value))), 2 * at.unit)))
            terms = [(weight, used) for weight, used in mixed.conflict(pins) or () if used[0] not in pins]
            mixed.undo(mark)
            if not terms:
                self.offer(point)
                return None
            if (name := key((fact := derive.combine(terms)).poly)) in derived:
                return None
            derived.add(name)
            return fact

        cover = BoxSearch(atoms, pure, axes, box, meet, tick).run(_MOST_BOXES)
        if cover is None:
            return None
        rest = [*signs, *cover.left.conjuncts()]
        closed = within(
            SECOND / 10,
            lambda: by_splitting(atoms, rest, range(len(atoms.kinds)), lambda _: None, tick),
            self.budget,
        )
        return derive.justify(cover.then(closed)) if isinstance(closed, Proof) else None


def _pin(atoms: Atoms, poly: Poly, value: Fraction) -> Formula:
    return Formula("==", subtract(poly, atoms.constant(value)))


def _small_box(atoms: Atoms, signs: list[Formula], tick: Tick) -> tuple[list[int], list[Ends]] | None:
    """The axes of the smooth atoms with their ends, if they are few and bounded."""
    axes = sorted(axes_of(atoms, map(atoms.poly, smooth_atoms(atoms, signs))))
    if len(axes) > _MOST_AXES or not (simplex := linear(signs, tick)):
        return None
    box = [ends_of(simplex, atoms.poly(atom)) for atom in axes]
    return None if any(end is None for pair in box for end in pair) else (axes, box)


def _hull(first: Ends, second: Ends) -> Ends:
    lows, highs = zip(first, second, strict=True)
    return None if None in lows else min(lows), None if None in highs else max(highs)


class Refinement:
    """Where the solution gives an atom a value that its function lacks there, say so for a wide interval.

    This needs no box, so it suits an argument that depends on many variables.
    """

    def __init__(self, facts: Facts, offer: Offer, budget: Budget) -> None:
        self.facts, self.offer, self._rounds = facts, offer, count()

    def __call__(self, signs: list[Formula], solution: Simplex) -> None:
        facts, atoms, before = self.facts, self.facts.atoms, len(self.facts.found)
        self.offer(solution.model())
        if next(self._rounds) > _MOST_REFINEMENTS or _small_box(atoms, signs, facts.tick):
            return

        # A strict inequality may keep an argument only just off a pole.
        pairs = {
            atom: solution.value(facts.argument(atom)) for atom in facts.own if not facts.is_constant(atom)
        }
        at = {atom: to_fraction(a + b / 2 ** (facts.bits // 2)) for atom, (a, b) in pairs.items()}
        if self._fits(signs, at):
            return
        for atom, z in at.items():
            if self._misses(atom, (z, z), taken := to_fraction(solution.value(atoms.poly(atom))[0])):
                ends = self._reach(atom, z, taken, -1), self._reach(atom, z, taken, 1)
                if any(
                    self._fits(signs, at | {atom: end + (end - z) / 8}) for end in ends if end is not None
                ):
                    return
                facts.taylor(atom, 0, ends)
                # With slopes too, the error falls with the square of the width.
                if (
                    0
                    < (radius := min((abs(end - z) for end in ends if end is not None), default=Fraction(0)))
                    < 1
                ):
                    centre = simplest(z - radius / 2, z + radius / 2)
                    facts.taylor(atom, 1, (centre - 4 * radius, centre + 4 * radius), atoms.constant(centre))
        if len(facts.found) > before:
            facts.add_constants()
            raise MoreFacts

    def _fits(self, signs: list[Formula], at: dict[int, Fraction]) -> bool:
        """Whether the branch also has a solution with the functions' true values at these arguments."""
        atoms, pins = self.facts.atoms, []
        for atom, z in at.items():
            if math.inf in map(abs, ends := self._span(atom, (z, z))):
                return False
            value = Fraction(sum(ends), 2 << self.facts.bits)
            pins += [_pin(atoms, self.facts.argument(atom), z), _pin(atoms, atoms.poly(atom), value)]
        if solution := linear([*signs, *pins], self.facts.tick):
            self.offer(solution.model())
        return solution is not None

    def _span(self, atom: int, ends: Ends) -> Ends:
        self.facts.tick(100)
        (low, high), unit = ends, 2**self.facts.bits
        z = (
            -math.inf if low is None else math.floor(low * unit),
            math.inf if high is None else math.ceil(high * unit),
        )
        return span(*self.facts.head(atom), z, unit)

    def _misses(self, atom: int, ends: Ends, value: Fraction) -> bool:
        low, high = self._span(atom, ends)
        return not low <= value * 2**self.facts.bits <= high

    def _reach(self, atom: int, z: Fraction, value: Fraction, side: int) -> Any:
        """About how far from z the function stays clear of the value."""

        def is_clear(end: Fraction | None) -> bool:
            return self._misses(atom, (z, end)[::side], value)  # type: ignore[arg-type]

        if is_clear(None):
            return None
        step = Fraction(1)
        while step < _FAR and is_clear(z + side * step):
            step *= 2
        near, far = z, z + side * step
        for turn in range(self.facts.bits):
            if turn >= _STEPS and near != z:
                break
            middle = simplest(*sorted([(2 * near + far) / 3, (near + 2 * far) / 3]))
            near, far = (middle, far) if is_clear(middle) else (near, middle)
        return near
