"""The proof that a student's layers do what its statement needs."""

from collections.abc import Sequence
from typing import Any

from exactnets.checker.logic import Formula, Refutation
from exactnets.core.graph import Node
from exactnets.nets.net import Net
from exactnets.prover.attempts import begin, certify
from exactnets.prover.certificate import Certificate
from exactnets.prover.lemmas import Lemma, Preamble
from exactnets.prover.splitting import by_splitting
from exactnets.prover.steps import Proof, listing, node
from exactnets.runtime.budget import Budget, Undecided


def prove_student(
    statement: Any,
    arrays: dict[str, bytes],
    teacher: Net,
    inputs: Sequence[Node],
    lemmas: Sequence[Lemma],
    budget: Budget,
) -> Certificate:
    """`inputs` stand for x and the two sums of bumps. The lemmas come with their instances."""
    theorem, (refutation,) = begin(statement, arrays, lemmas, None, [teacher], budget)
    budget.activity = "matching the student's layers"
    preamble = Preamble(refutation, inputs)
    preamble.add_given(lemmas)
    found = _refuted(refutation, budget)
    steps = listing(preamble.justify(found), preamble.given)
    return certify(theorem, [refutation], [steps], lemmas, budget)


def _refuted(refutation: Refutation, budget: Budget) -> Proof:
    """Each way to leave the teacher's box clashes with a side of ours, so the search need see none of them."""
    # The lemmas say all that is needed of the ReLUs.
    sealed = range(len(refutation.atoms.kinds))

    def search(facts: list[Formula]) -> Proof:
        if found := by_splitting(refutation.atoms, facts, sealed, lambda values: None, budget.tick):
            return found
        raise Undecided("the student's layers do not match their lemmas; please report this")

    bound = max(refutation.facts, key=lambda fact: len(fact.parts))
    denied = {fact.negated().key(): fact for fact in refutation.facts if fact.is_sign}
    cases = [(case, denied.get(case.key())) for case in bound.disjuncts()]
    settled = {bound, *(side for _, side in cases)}
    if bound.word != "or" or sum(side is None for _, side in cases) != 1:
        return search(refutation.facts)
    rest = [fact for fact in refutation.facts if fact not in settled]
    branches = [
        (case.conjuncts(), node(["clash", case, side]) if side else search([*rest, *case.conjuncts()]))
        for case, side in cases
    ]
    return node(["cases", bound], branches)
