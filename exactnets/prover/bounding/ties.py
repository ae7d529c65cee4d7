"""Exact proofs for the leaves that floats leave open."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

from flint import fmpq, fmpq_mat

from exactnets.checker import Rejected, write_ratio
from exactnets.checker.bounds import Exact, ExactLeaves, Layout
from exactnets.checker.logic import Atoms, Formula, negative
from exactnets.core.algebraic import to_fmpq, to_fraction
from exactnets.prover.bounding.pieces import Pieces
from exactnets.prover.bounding.relaxation import Vertex
from exactnets.prover.cell_search import Offer, by_cells
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.scheduler import within
from exactnets.prover.splitting import by_splitting
from exactnets.prover.steps import Proof, combination, node, then
from exactnets.runtime.budget import SECOND, Budget

_CELL_INPUTS, _TOP_RELUS = 6, 12


class Ties:
    """Where a bound is attained at a vertex, the exact solution of the float basis closes the leaf."""

    def __init__(self, layout: Layout, facts: Sequence[Formula], offer: Offer) -> None:
        self.layout, self.offer = layout, offer
        self.pieces, self.leaves = Pieces(layout), ExactLeaves(layout, facts)

    def close(self, entries: Iterable[list[Any]]) -> None:
        """Make each node whose action is a case and a vertex an exact leaf, or else a branch."""
        for entry in entries:
            if isinstance(entry[0], tuple):
                (case, vertex), entry[0] = entry[0], "branch"
                with suppress(Rejected, ZeroDivisionError):
                    entry[0], entry[2] = self._leaf(case, vertex, entry[2])

    def _leaf(self, case: int, vertex: Vertex, stated: list[list[Any]]) -> tuple[list[Any], list[list[Any]]]:
        layout, inputs = self.layout, self.layout.starts[1]
        ends, box = [], [list(pair) for pair in self.pieces.box]
        for index, side, end in stated:
            if index >= inputs or end != (layout.low if side > 0 else layout.high)[index]:
                ends.append([index, side, end])
                if index < inputs:
                    box[index][side < 0] = to_fmpq(Fraction(end))
        # The unknowns are the free inputs and the least row. The transposed system gives the multipliers.
        corner, forms = self.pieces.forms(vertex, box)
        count, kinks = len(vertex.free), len(vertex.kinks)
        if len(forms) != count + 1:
            raise Rejected("the vertex is degenerate")
        system = fmpq_mat([[*form[1:], -int(k >= kinks)] for k, form in enumerate(forms)])
        *moves, least = system.solve(fmpq_mat([[-form[0]] for form in forms])).entries()
        duals = system.transpose().solve(fmpq_mat([[0]] * count + [[-1]])).numer_denom()[0].entries()
        weights, on = (
            dict(zip(vertex.rows, duals[kinks:], strict=True)),
            {j for j, side, _ in ends if side > 0},
        )
        chosen: dict[int, str | None] = {
            j: None if vertex.on[j] else "0"
            for j in range(inputs, layout.starts[-1])
            if vertex.on[j] != (j in on)
        }
        chosen |= dict(zip(vertex.kinks, map(write_ratio, duals), strict=False))
        multipliers = [write_ratio(weights.get(row, 0)) for row in layout.cases[case]]
        leaf = Exact(case, multipliers, list(chosen), list(chosen.values()))
        try:
            self.leaves.close(leaf, ends)  # type: ignore[arg-type]
        except Rejected:
            for index, move in zip(vertex.free, moves, strict=True):
                corner[index] += move
            # An open box does not hold its corners.
            for share in (0, fmpq(1, 2**64)) if least >= 0 else ():
                inside = [
                    x + share * (low + high - 2 * x) for x, (low, high) in zip(corner, box, strict=True)
                ]
                self.offer(dict(zip(layout.inputs, map(to_fraction, inside), strict=True)))
            raise
        return list(leaf), ends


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
