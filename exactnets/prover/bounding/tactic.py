"""From linear facts about ReLUs to a proof by `bounds` steps."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np

from exactnets.checker.bounds import Layout
from exactnets.checker.doubles import Array, FloatNet
from exactnets.checker.logic import Atoms, Formula
from exactnets.checker.writing import levels_by_depth, reach
from exactnets.prover.algebra import polys_of
from exactnets.prover.bounding import attack, boxes
from exactnets.prover.bounding.turns import GiveUp, Turns
from exactnets.prover.cell_search import Offer
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.simplex import Simplex
from exactnets.prover.steps import Proof, combination, node
from exactnets.runtime.budget import Budget
from exactnets.runtime.tasks import Timed, one_blas_thread


def by_bounds(
    atoms: Atoms,
    facts: Sequence[Formula],
    offer: Offer,
    budget: Budget,
    executor: Executor | None,
    *,
    patient: bool,
) -> Proof | GaveUp:
    """An impatient search stops at the first tie."""
    workers = executor and Timed(executor, budget)
    try:
        with one_blas_thread(), np.errstate(all="ignore"):
            return BoxTactic(atoms, offer, budget, workers, patient).refute(list(facts))
    except OverflowError:
        return GaveUp(Why.TOO_LARGE, "the net's numbers are too large for bounds in floats")
    except GiveUp as error:
        return GaveUp(Why.NOTHING, str(error))


@dataclass
class BoxTactic:
    atoms: Atoms
    offer: Offer
    budget: Budget
    executor: Executor | None
    patient: bool

    def refute(self, facts: list[Formula]) -> Proof:
        """Split cases until one step can take the facts, and every input has both ends."""
        simplex, ends = Simplex(self.budget.tick), boxes.stated_ends(self.atoms, facts)
        others = [fact for fact in facts if not boxes.is_end(self.atoms, fact)]
        self.budget.tick(len(facts))
        # In a plain box the simplex could find no contradiction, and no end that is not stated.
        is_plain = boxes.is_plain(self.atoms, facts, others, ends)
        if not is_plain and (conflict := boxes.assume_inputs(self.atoms, facts, simplex)):
            return node(combination(conflict))
        choices = [fact for fact in facts if fact.word in ("or", "!=")]
        shared = max(filter(self._can_share, choices), key=lambda fact: fact.size, default=None)
        for choice in choices:
            if choice is not shared:
                rest = [fact for fact in facts if fact is not choice]
                parts = [part.conjuncts() for part in choice.disjuncts()]
                return node(["cases", choice], [(part, self.refute([*rest, *part])) for part in parts])
        inside = reach(self.atoms, polys_of(others))
        sides = [
            (atom, side)
            for atom in sorted(inside)
            if self.atoms.kinds[atom] not in ("relu", "call")
            for side in (1, -1)
        ]
        missing = [side for side in sides if side not in ends]
        implied = [] if is_plain else boxes.implied_ends(self.atoms, simplex, missing)
        facts = facts + [fact for fact, _, _ in implied]
        if len(implied) < len(missing):
            self._attack_unbounded(facts, sides)
            raise GiveUp("bounds need both ends of every input")
        proof = self._search(facts, ends | boxes.stated_ends(self.atoms, [fact for fact, _, _ in implied]))
        for fact, beyond, refuted in implied:
            proof = node(["sign", fact.poly], [([beyond], refuted), ([fact], proof)])
        return proof

    def _can_share(self, choice: Formula) -> bool:
        """Whether its cases can use one tree. Those with boxes of their own do better apart."""
        return choice.word == "or" and all(
            fact.word in (">=", ">", "==") and not boxes.is_end(self.atoms, fact)
            for part in choice.parts
            for fact in part.conjuncts()
        )

    def _layout(self, facts: list[Formula]) -> Layout:
        return Layout(self.atoms, facts, levels_by_depth(self.atoms, facts), self.budget.tick)

    def _offer(self, layout: Layout, point: Array, ends: boxes.Ends) -> None:
        for values in boxes.exact_points(point, layout.levels[0], ends) if np.isfinite(point).all() else ():
            self.offer(values)

    def _attack_unbounded(self, facts: list[Formula], sides: list[tuple[int, int]]) -> None:
        ends = boxes.stated_ends(self.atoms, facts)
        for radius in (1, 2**5, 2**20):
            walls = [
                boxes.end_fact(self.atoms, atom, side, int(ends.get((atom, -side), 0)) - side * radius)
                for atom, side in sides
                if (atom, side) not in ends
            ]
            layout = self._layout(facts + walls)
            if layout.cases:
                point, margin = attack.attack(
                    FloatNet(layout), layout.low, layout.high, 0, 2, self.budget.tick
                )
                if margin >= 0:
                    self._offer(layout, point, ends)

    def _search(self, facts: list[Formula], ends: boxes.Ends) -> Proof:
        layout = self._layout(facts)
        near = partial(self._offer, layout, ends=ends)
        return Turns(layout, facts, self.offer, near, self.budget, self.executor, patient=self.patient).run()
