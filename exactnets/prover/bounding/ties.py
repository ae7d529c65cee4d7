"""Exact proofs for the leaves that floats leave open."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from exactnets.checker import Rejected
from exactnets.checker.bounds import Layout
from exactnets.checker.logic import Atoms, Formula, negative
from exactnets.prover.cell_search import Offer, by_cells
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.scheduler import within
from exactnets.prover.splitting import by_splitting
from exactnets.prover.steps import Proof, combination, node, then
from exactnets.runtime.budget import SECOND, Budget

_CELL_INPUTS, _TOP_RELUS = 6, 12


def by_last_levels(layout: Layout, facts: Sequence[Formula], budget: Budget) -> Proof | GaveUp:
    """A claim such as clamp(net, 0, 1) <= 1 is tight on whole regions, yet holds whatever the net computes."""
    counts = [sum(map(len, layout.levels[k:])) for k in range(len(layout.levels))]
    first = next((k for k in range(1, len(counts)) if counts[k] <= _TOP_RELUS), 0)
    if not first:
        return GaveUp(Why.NOTHING, "the last level has too many ReLUs")
    sealed = {atom for level in layout.levels[1:first] for atom in level}
    outcome: Proof | GaveUp = within(
        SECOND, lambda: by_splitting(layout.atoms, facts, sealed, lambda values: None, budget.tick), budget
    )
    return outcome


def close_leaf(
    layout: Layout, facts: Sequence[Formula], ends: list[tuple[int, int, float]], offer: Offer
) -> tuple[list[Formula], Proof] | GaveUp:
    """The facts that the leaf gives its branch, and a proof for it."""
    atoms, tick, new = layout.atoms, layout.tick, layout.facts(ends)
    if layout.starts[1] <= _CELL_INPUTS:
        with suppress(Rejected):
            if proof := by_cells(atoms, [*new, *facts], offer, tick, patient=False):
                return new, proof
    order = [atom for level in layout.levels for atom in level]
    settled = [
        _settle(atoms, order[index], side, sign)
        for (index, side, _), sign in zip(ends, new, strict=True)
        if index >= layout.starts[1]
    ]
    proof = by_splitting(atoms, [*new, *(fact for fact, _ in settled), *facts], (), offer, tick)
    if isinstance(proof, GaveUp):
        return proof
    for _, derive in settled:
        proof = derive(proof)
    return new, proof


def _settle(atoms: Atoms, atom: int, side: int, sign: Formula) -> tuple[Formula, Callable[[Proof], Proof]]:
    """From z >= 0 that relu(z) <= z, or from z <= 0 that relu(z) <= 0, so that the ReLU needs no split."""
    meaning = atoms.meaning(atom)
    parts = meaning[-1].parts
    same = parts[0 if side > 0 else 1]
    fact, beyond = Formula(">=", negative(same.poly)), Formula(">", same.poly)
    closings = [
        ([part], node(combination([(atoms.one, [beyond]), (negative(atoms.one), [part])] + extra)))
        for part in parts
        for extra in [[] if part is same else [(atoms.one, [sign])]]
    ]
    refuted = then(["unfold", atom], meaning, node(["cases", meaning[-1]], closings))

    def derive(proof: Proof) -> Proof:
        branches = [([beyond], refuted), ([fact], proof)]
        return node(["sign", fact.poly], branches) if fact in proof.used else proof

    return fact, derive
