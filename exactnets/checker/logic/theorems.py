"""What must be refuted for a statement to hold, outright or by induction."""

from typing import Any

from ..data import pick, require
from .polynomials import combine
from .rules import Refutation, conclusion, domain_and_claim
from .runs import Run
from .shapes import require_shape
from .terms import Context


def obligations(theorem: Any, lemmas: list[Any], context: Context) -> list[Refutation]:
    """The statement's negation, or the two cases of an induction on the length of a size or a sequence.

    The base has the length 0 and the step n + 1. The step may assume the statement wherever that length is at most n:
    at once for n and the same other variables, and by the rule `hypothesis` for any others.
    """
    statement, proof = theorem["statement"], theorem["proof"]
    require_shape(statement)
    subject, definitions = proof["induction"], statement["definitions"] + proof["definitions"]
    refutations = []
    for case, terms in zip(
        ["outright"] if subject is None else ["base", "step"], proof["terms"], strict=True
    ):
        evaluator = context.evaluator(definitions, atoms := context.atoms(), proof["whole"])
        inputs: list[Any] = [evaluator.variable(sort) for _, sort in statement["variables"]]
        goal, run = list(inputs), Run({}) if subject is None else pick(inputs, subject)
        require(
            subject is None or (isinstance(run, Run) and run.count), "an induction needs a size or a sequence"
        )
        has_item = case == "step" and run.rank == 1
        item = run.at([run.count], atoms, 0) if has_item else atoms.new("variable")
        if case == "base":
            goal[subject] = inputs[subject] = run._replace(count={})
        elif case == "step":
            goal[subject] = run._replace(count=combine([(1, run.count), (1, atoms.one)]))
        refutation = Refutation(evaluator, [*inputs, item], terms, lemmas)
        if case == "step":
            refutation.induction = statement, subject
            refutation.assume([conclusion(statement, evaluator, inputs)])
        domain, claim = domain_and_claim(statement, evaluator, goal)
        refutation.assume([domain, claim.negated()])
        refutations.append(refutation)
    return refutations
