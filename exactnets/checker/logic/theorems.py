"""What must be refuted for a statement to hold, outright or by induction."""

from typing import Any

from ..data import pick, require
from .rules import Refutation, conclusion
from .shapes import require_shape
from .terms import Context, Evaluator, Run


def obligations(theorem: Any, lemmas: list[Any], context: Context) -> list[Refutation]:
    """The statement's negation, or the two cases of an induction.

    Every finite sequence arises from the empty one by appending items. So a statement holds for all of
    them if it holds for the empty one, and passes from any sequence to that with any item appended.
    """
    statement, proof = theorem["statement"], theorem["proof"]
    require_shape(statement)
    subject = proof["induction"]
    refutations = []
    for case, terms in zip(
        ["outright"] if subject is None else ["base", "step"], proof["terms"], strict=True
    ):
        atoms = context.atoms()
        inputs: list[Any] = []
        for _, sort in statement["variables"]:
            atom = atoms.new("variable" if sort == "real" else "length")
            inputs.append(atom if sort == "real" else Run(len(atoms.kinds) - 1))
        item, goal = atoms.new("variable"), list(inputs)
        if subject is not None:
            require(isinstance(pick(inputs, subject), Run), "an induction needs a size or a sequence")
            if case == "base":
                goal[subject] = inputs[subject] = Run(None)
            else:
                goal[subject] = Run(inputs[subject].unknown, (item,))
        evaluator = Evaluator(statement["definitions"] + proof["definitions"], atoms, context, proof["whole"])
        refutation = Refutation(evaluator, [*inputs, item], terms, lemmas)
        hypothesis = [conclusion(statement, evaluator, inputs)] if case == "step" else []
        refutation.assume([*hypothesis, conclusion(statement, evaluator, goal).negated()])
        refutations.append(refutation)
    return refutations
