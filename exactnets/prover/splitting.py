"""Case splitting in any dimension, guided by exact linear programming, and learning from each conflict.

The solution of the linear facts shows which "or" to decide. Once it satisfies them all, whole numbers and
products get their turn. What they refute is learnt like any other conflict.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from math import floor

from exactnets.checker.logic import Atoms, Formula, subtract
from exactnets.checker.writing import reach
from exactnets.prover.algebra import atoms_of, polys_of
from exactnets.prover.cell_search import PAST_REACH, Offer, by_plain_cells
from exactnets.prover.choices import Choices
from exactnets.prover.integers import split_between
from exactnets.prover.local_bounds import lone_variables, ranges, separable_parts
from exactnets.prover.multiplying import Multiplier
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.products import Monomials
from exactnets.prover.simplex import Simplex
from exactnets.prover.steps import Proof, then
from exactnets.runtime.budget import Tick

Theory = Callable[[list[Formula], Simplex], Proof | None]
"""Takes the comparisons of a branch in which every choice is made, and their solution. It may refute them."""

MAX_OPEN_BRANCHES, MAX_WHOLE_SPLITS = 4, 200
_CURVED_SPLIT = 20
"""How many splits it counts for, if it takes a search among products to find one."""
_NO_CONTRADICTION = GaveUp(
    Why.OPEN, "what is known of the claim's terms does not imply it; pass a lemma about them with using="
)
_NOT_WHOLE = GaveUp(
    Why.OPEN, "it fails for fractions, and a limited search did not settle it for whole numbers"
)


def by_splitting(
    atoms: Atoms,
    facts: Sequence[Formula],
    sealed: Collection[int],
    offer: Offer,
    tick: Tick,
    theory: Theory | None = None,
) -> Proof | GaveUp:
    """A proof that the facts cannot all hold, without looking inside the sealed atoms."""
    opened = sorted(atom for atom in reach(atoms, polys_of(facts), sealed) if atom not in sealed)
    meanings = {atom: atoms.meaning(atom) for atom in opened}
    result = _Search(atoms, facts, meanings, sealed, offer, tick).run(theory)
    if isinstance(result, Proof):
        for atom in reversed(opened):
            result = then(["unfold", atom], meanings[atom], result)
    return result


class _Search:
    def __init__(
        self,
        atoms: Atoms,
        facts: Sequence[Formula],
        meanings: dict[int, list[Formula]],
        sealed: Collection[int],
        offer: Offer,
        tick: Tick,
    ) -> None:
        self.atoms, self.offer, self.tick = atoms, offer, tick
        self.choices = Choices(atoms, facts, meanings, tick)
        self.learner, self.simplex = self.choices.learner, self.choices.simplex
        polys = [formula.poly for formula in self.choices.formulas[::2]]
        monomials = Monomials(polys, tick)
        self.multiplier = Multiplier(self.choices, meanings, monomials, offer) if monomials.present else None
        alone = {monomial[0] for poly in polys for monomial in poly if len(monomial) == 1}
        self.wholes, self.whole_splits = sorted(atoms.integers & alone), 0
        self.open_branches: list[GaveUp] = []
        sums = [*polys_of(facts), *(atoms.arguments[atom] for atom in meanings)]
        self.parts = separable_parts(atoms, [poly for poly in sums if atoms_of([poly]).isdisjoint(sealed)])
        self.bounded: set[Formula] = set()
        for part, fact in lone_variables(atoms, facts):
            self._learn_bounds([(bound, [fact]) for bound in part.bounds([fact], tick)])

    def run(self, theory: Theory | None) -> Proof | GaveUp:
        while len(self.open_branches) < MAX_OPEN_BRANCHES and self.learner.settle():
            if self._bound_parts() or self.choices.mend() or self._make_whole():
                continue
            if self.multiplier and (self.choices.commit() or self.multiplier.cut()):
                continue
            if theory and (self.choices.commit() or self._consult(theory)):
                continue
            if (satisfied := self._close()) is not None:
                return satisfied
        return self.open_branches[0] if self.open_branches else self.learner.proof()

    def _consult(self, theory: Theory) -> bool:
        if proof := theory(self.choices.signs(), self.simplex):
            self.learner.deny(proof)
        return proof is not None

    def _close(self) -> GaveUp | None:
        """Deal with a branch whose solution satisfies every choice. Returns a point that satisfies the facts."""
        self.offer(state := self.simplex.model())
        if self.multiplier:
            if (left := self.multiplier.close(state, is_hunt=bool(self.open_branches))) is None:
                return None
            self.offer(state := left.point())
            if not left.is_satisfied:
                # No proof is possible now, but a few more branches may hold a counterexample.
                self.open_branches.append(replace(PAST_REACH, state=state))
                self.learner.abandon()
                return None
        broken = [atom for atom in sorted(self.atoms.integers & state.keys()) if state[atom].denominator > 1]
        if broken and self.whole_splits < MAX_WHOLE_SPLITS:
            self.whole_splits += _CURVED_SPLIT
            below = self.atoms.constant(floor(state[broken[0]]))
            self.choices.split_whole(subtract(self.atoms.poly(broken[0]), below))
            return None
        return replace(_NOT_WHOLE if broken else _NO_CONTRADICTION, state=state)

    def _make_whole(self) -> bool:
        if self.whole_splits < MAX_WHOLE_SPLITS and (
            poly := split_between(self.atoms, self.wholes, self.simplex, self.whole_splits)
        ):
            self.whole_splits += 1
            self.choices.split_whole(poly)
            return True
        return False

    def _bound_parts(self) -> bool:
        """Bounds that hold everywhere are all learnt. Others are, if the solution violates one."""
        bounds = ranges(self.parts, self.simplex.facts(), self.tick) if self.parts else []
        bounds = [pair for pair in bounds if pair[0] not in self.bounded]
        if self.learner.level and all(self.simplex.satisfies(bound) for bound, _ in bounds):
            return False
        self._learn_bounds(bounds)
        return bool(bounds)

    def _learn_bounds(self, bounds: list[tuple[Formula, list[Formula]]]) -> None:
        for bound, facts in bounds:
            self.bounded.add(bound)
            denied = [*map(self.learner.literal, facts), self.learner.literal(bound) ^ 1]
            refute = partial(
                by_plain_cells, self.atoms, [self.choices.formulas[literal] for literal in denied]
            )
            self.learner.learn([literal ^ 1 for literal in denied], refute)
