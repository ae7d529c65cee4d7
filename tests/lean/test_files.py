"""Whole files: what they state, and what is refused."""

import copy
import re

import pytest

import exactnets as en
from exactnets import Q, checker, relu
from exactnets.lean.document import MARK, lean_file
from exactnets.lean.statement import NotExported
from exactnets.prover.statement import Statement

x, n = en.variable("x"), en.size("n")
HOSTILE = [
    "x : K), True\naxiom bad : False\n#exit --", '-/ #eval 1 /- "', "«a» ∀ λ", "", "0", "_", "K", "Nat", "relu",
    "Claim", "proved", "sorry", "fun", "none", "true", "z1", "j", "x'", "τ", "Κ", "Lean.Grind", "replay",
    "add", "a" * 999,
]  # fmt: skip


def stated(text):
    return text.partition("namespace Statement\n")[2].partition("end Statement")[0].strip()


def by_hand(statement, steps):
    proof = {"lemmas": [], "induction": None, "definitions": [], "whole": [], "terms": [[]], "steps": [steps]}
    theorem = {"statement": copy.deepcopy(statement), "proof": proof}
    return {"format": checker.FORMAT, "version": checker.VERSION, "theorems": [theorem]}


def test_hostile_names_stay_text(run_lean):
    ys, term = en.variables("y", len(HOSTILE)), x
    for k, y in enumerate(ys):
        term = shifted(k)(term, y)
    pair = en.recurrence((term, x), lambda a, b: (b, a)).after(n)[0]
    certificate = by_hand(Statement(pair - 1 < pair, None).data, [["combine", [["1", [0]]]]])
    (theorem,) = certificate["theorems"]
    for variable, name in zip(theorem["statement"]["variables"], HOSTILE, strict=False):
        variable[0] = name
    for k, definition in enumerate(theorem["statement"]["definitions"][:-1]):
        definition["name"] = HOSTILE[k % len(HOSTILE)]
        definition["parameters"] = ["none", "true"] if len(definition["outputs"]) > 1 else HOSTILE[k : k + 2]
    text = en.Certificate(certificate).to_lean()
    assert not re.search(r'#|«|"|--|-/|\baxiom\b|\bsorry\b(?![_\'])|Κ', stated(text)) and "τ" in stated(text)
    assert text.encode().startswith(MARK) and run_lean(text).verdict == "accepted"


def shifted(k):
    @en.function
    def shift(t, y):
        """-/ axiom bad : False /-"""
        return t + (k + 1) * y

    return shift


def test_lean_rejects_a_claim_that_was_made_false(run_lean):
    steps = [["square", [["1", 0], ["-1"]]], ["combine", [["1", [0]], ["1", [1]]]]]
    true, false = (by_hand(Statement(2 * x <= x * x + offset, None).data, steps) for offset in (1, Q(6, 7)))
    text = en.Certificate(true).to_lean()
    assert run_lean(text).verdict == "accepted"
    with pytest.raises(en.Rejected):
        en.Certificate(false).to_lean()
    assert text.count("x * x + 1") == 1
    # Once with the certificate changed, and once with the true claim's proof under the false claim.
    for changed in (lean_file(false), text.replace("x * x + 1", "x * x + 6 / 7")):
        outcome = run_lean(changed)
        assert "x * x + 6 / 7" in stated(changed)
        assert outcome.verdict == "rejected" and "kernel" in outcome.reason


@pytest.mark.parametrize(
    ("claim", "name"),
    [
        (en.exp(x) > 0, "function exp"),
        (en.sqrt(x + 1) <= 2, "root"),
        (en.integral(relu(x), on={x: (0, 1)}) <= 1, "integral"),
    ],
    ids=["exp", "root", "integral"],
)
def test_analysis_is_refused_by_name(claim, name):
    result = en.prove(claim, on=None if name == "integral" else {x: (0, 1)})
    with pytest.raises(NotExported, match=name):
        result.certificate.to_lean()


def test_a_student_is_refused_by_name():
    student = en.deepen(en.Net.from_expr(relu(x), inputs=[x]), [[0], [1]], [1, 0], eps=Q(1, 10))
    with pytest.raises(NotExported, match="student"):
        student.certificate.to_lean()
