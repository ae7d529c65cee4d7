"""The proof that a student's layers do what its statement needs."""

from collections.abc import Sequence
from typing import Any

from exactnets.checker.data import digest
from exactnets.checker.theorems import obligations
from exactnets.core.encode import Encoder
from exactnets.core.graph import Node
from exactnets.prover.attempts import certify
from exactnets.prover.certificate import Certificate
from exactnets.prover.lemmas import Lemma, Preamble
from exactnets.prover.splitting import by_splitting
from exactnets.prover.steps import listing
from exactnets.runtime.budget import Budget, Undecided

# Without lemmas the claim is an identity, so its negation is 0 != 0: either sign of 0 is false.
_IDENTITY = [["cases", 0], *[["combine", [["1", [1]]]]] * 2]


def prove_student(
    statement: Any, inputs: Sequence[Node], lemmas: Sequence[Lemma], budget: Budget
) -> Certificate:
    """`inputs` stand for x and the two sums of bumps. The lemmas come with their instances."""
    cited = [lemma.certificate.data["theorems"][-1] for lemma in lemmas]
    proof: dict[str, Any] = {"lemmas": list(map(digest, cited)), "definitions": []}
    steps: list[Any] = _IDENTITY
    theorem = {"statement": statement, "proof": proof}
    if lemmas:
        budget.activity = "matching the student's layers"
        (refutation,) = obligations(
            theorem | {"statement": _first_row(statement)},
            [lemma["statement"] for lemma in cited],
            False,
            budget.tick,
        )
        preamble = Preamble(refutation, Encoder(), inputs)
        preamble.add_given(lemmas)
        # The lemmas say all that is needed of the ReLUs.
        sealed = range(len(refutation.atoms.kinds))
        found = by_splitting(refutation.atoms, refutation.facts, sealed, lambda values: None, budget.tick)
        if found is None:
            raise Undecided("the student's layers do not match their lemmas; please report this")
        proof["definitions"], steps = (
            preamble.encoder.definitions,
            preamble.steps + listing(found, refutation.facts),
        )
    return certify(theorem, [steps], lemmas, budget)


def _first_row(statement: Any) -> Any:
    """What is asked of a product student's layers does not depend on the rows, which are slow to read."""
    student = statement["student"]
    bumps = student["bumps"] | {"heights": student["bumps"]["heights"][:1]}
    return statement | {
        "rows": statement["rows"][:1],
        "labels": statement["labels"][:1],
        "student": student | {"bumps": bumps},
    }
