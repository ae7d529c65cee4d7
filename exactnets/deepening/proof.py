"""The proof that a student's layers do what its statement needs."""

from collections.abc import Sequence
from typing import Any

from exactnets.core.encode import Encoder
from exactnets.core.graph import Node
from exactnets.nets.net import Net
from exactnets.prover.attempts import begin, certify
from exactnets.prover.certificate import Certificate
from exactnets.prover.lemmas import Lemma, Preamble
from exactnets.prover.splitting import by_splitting
from exactnets.prover.steps import listing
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
    preamble = Preamble(refutation, Encoder([teacher]), inputs)
    preamble.add_given(lemmas)
    # The lemmas say all that is needed of the ReLUs.
    sealed = range(len(refutation.atoms.kinds))
    found = by_splitting(refutation.atoms, refutation.facts, sealed, lambda values: None, budget.tick)
    if not found:
        raise Undecided("the student's layers do not match their lemmas; please report this")
    steps = preamble.steps + listing(found, refutation.facts)
    return certify(theorem, [refutation], [steps], lemmas, budget, encoder=preamble.encoder)
