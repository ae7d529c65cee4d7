"""What smooth functions add to one branch of a case split, once linear reasoning finds no fault with it."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from itertools import count
from typing import Any

from exactnets.checker.enclosures import Box, Unbounded, span
from exactnets.checker.logic import Formula, Monomial, key, subtract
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
from exactnets.runtime.budget import SECOND, Budget

_MOST_ROUNDS, _MOST_ATOMS, _MOST_AXES, _MOST_BOXES = 8, 8, 3, 500
_MOST_REFINEMENTS, _FAR, _STEPS = 200, 2**512, 12


class MoreFacts(Exception):
    """The list of facts has grown, so the search starts again."""


class LocalBounds:
    """Ranges and slopes between the ends that the branch gives each argument, and perhaps the tangents at those ends."""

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
        axes = sorted(axes_of(atoms, map(atoms.poly, smooth_atoms(atoms, signs))))
        if len(axes) > _MOST_AXES or frozenset(signs) in self._seen or not (simplex := linear(signs, tick)):
            return None
        self._seen.add(frozenset(signs))
        box = [ends_of(simplex, atoms.poly(atom)) for atom in axes]
        if not box or any(end is None for pair in box for end in pair):
            return None
        known = {
            atom for atom in atoms_of(polys_of(signs)) if axes_of(atoms, [atoms.poly(atom)]) <= set(axes)
        }
        pure = [sign for sign in signs if atoms_of([sign.poly]) <= known]
        mixed = linear([sign for sign in signs if sign not in pure], tick)
        monomials = {m for sign in signs if sign not in pure for m in sign.poly if m and known.issuperset(m)}
        derive, derived = Derivation(tick), set()

        def meet(point: dict[int, Fraction], at: Box) -> Formula | None:
            assert mixed is not None
            mark, pins = mixed.mark(), [pin for m in sorted(monomials) if (pin := self._pin(at, m))]
            conflict = next(filter(None, map(mixed.add, pins)), None) or mixed.solve()
            terms = [(weight, used) for weight, used in conflict or () if used[0] not in pins]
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

    def _pin(self, at: Box, monomial: Monomial) -> Formula | None:
        value = {monomial: self.atoms.one[()]}
        try:
            return Formula(
                "==",
                subtract(value, self.atoms.constant(Fraction(sum(at.ends(at.model(value))), 2 * at.unit))),
            )
        except Unbounded:
            return None


def _hull(first: Ends, second: Ends) -> Ends:
    lows, highs = zip(first, second, strict=True)
    return None if None in lows else min(lows), None if None in highs else max(highs)


class Refinement:
    """Where the solution gives an atom a value that its function lacks there, say so for a wide interval.

    This needs no box, so it suits an argument that depends on many variables.
    """

    def __init__(self, facts: Facts, offer: Offer, budget: Budget) -> None:
        self.facts, self.offer, self._rounds = facts, offer, count()

    def __call__(self, signs: Sequence[Formula], solution: Simplex) -> None:
        facts, before = self.facts, len(self.facts.found)
        self.offer(solution.model())
        for atom in facts.own if next(self._rounds) < _MOST_REFINEMENTS else ():
            pairs = map(solution.value, (facts.argument(atom), facts.atoms.poly(atom)))
            z, value = (to_fraction(a + b / 2 ** (facts.bits // 2)) for a, b in pairs)
            if not facts.is_constant(atom) and self._misses(atom, (z, z), value):
                ends = self._reach(atom, z, value, -1), self._reach(atom, z, value, 1)
                facts.taylor(atom, 0, ends)
                # With slopes too, the error falls with the square of the width.
                radius = min((abs(end - z) for end in ends if end is not None), default=0)
                if 0 < radius < 1:
                    centre = simplest(z - radius / 2, z + radius / 2)
                    facts.taylor(
                        atom, 1, (centre - 4 * radius, centre + 4 * radius), facts.atoms.constant(centre)
                    )
        if len(facts.found) > before:
            facts.add_constants()
            raise MoreFacts

    def _misses(self, atom: int, ends: Ends, value: Fraction) -> bool:
        self.facts.tick(100)
        unit, infinity = 2**self.facts.bits, float("inf")
        z = (
            -infinity if ends[0] is None else ends[0] * unit // 1,
            infinity if ends[1] is None else -(-ends[1] * unit // 1),
        )
        low, high = span(*self.facts.head(atom), z, unit)
        return not low <= value * unit <= high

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
