"""The lemmas behind the product student: that C* bounds the teacher, and what the gate does."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from exactnets.checker import digest
from exactnets.constructions.gates import gate, squaring, tooth
from exactnets.constructions.students import gated
from exactnets.core.claims import implies
from exactnets.core.domain import box
from exactnets.core.expr import Expr, Variable, variables
from exactnets.core.recurrence import power
from exactnets.core.unknowns import size
from exactnets.nets.net import Net
from exactnets.prover.attempts import begin, certify
from exactnets.prover.bounding.tactic import by_bounds
from exactnets.prover.lemmas import Lemma
from exactnets.prover.prove import settle
from exactnets.prover.result import Result, Status
from exactnets.prover.statement import Statement
from exactnets.prover.steps import listing
from exactnets.runtime.budget import Budget, Undecided

DIRECT_STEPS = 4
"""Gates up to this size are checked cell by cell, and larger ones by induction."""


def _proved(claim: Any, on: Any, budget: Budget, *lemmas: Result) -> Result:
    result = settle(Statement(claim, on), [lemma.as_lemma() for lemma in lemmas], budget)
    if result.status is Status.REFUTED:
        raise ValueError(
            f"the teacher exceeds c_star on the wide box; leave c_star out. It is {result!r:.300}"
        )
    if result.status is Status.UNKNOWN:
        raise Undecided(result.reason)
    return result


def outputs_of(teacher: Net, xs: list[Variable]) -> Sequence[Expr]:
    return teacher(xs) if teacher.n_outputs > 1 else [teacher(xs)]


def teacher_bound(
    teacher: Net, xs: list[Variable], sides: Any, c_star: Fraction, budget: Budget, *, has_slack: bool
) -> Lemma:
    """With slack over `output_range`, one relaxation proves it, so no other search need be tried."""
    claim = [side for g in outputs_of(teacher, xs) for side in (g <= c_star, g >= -c_star)]
    on = dict(zip(xs, sides, strict=True))
    if has_slack:
        statement = Statement(claim, on)
        theorem, (refutation,) = begin(statement.data, statement.arrays, [], None, [teacher], budget)
        budget.activity = "bounding the teacher"
        facts = refutation.facts
        if found := by_bounds(refutation.atoms, facts, lambda values: None, budget, None, patient=False):
            certificate = certify(theorem, [refutation], [listing(found, facts)], [], budget)
            return Lemma(statement, certificate, frozenset(map(digest, certificate.data["theorems"])), {})
    return _proved(claim, on, budget).at({})


def deviation(c_star: Fraction, steps: int | None) -> Fraction:
    """A bound on how far the gate moves the teacher's value. The induction loses the gate's own error."""
    return c_star if steps is None or steps <= DIRECT_STEPS else c_star * (1 + Fraction(1, 4 ** (steps + 1)))


def gate_facts(
    gs: Sequence[Expr], cover: Variable, c_star: Fraction, steps: int | None, knee: Fraction, budget: Budget
) -> list[Lemma]:
    """One lemma, at each of the teacher's outputs."""
    u, v = variables("u v")
    square = box({u: (-1, 1), v: (0, 1)})
    values: dict[Any, Any] = {v: 1 - cover}
    if steps is None or steps <= DIRECT_STEPS:
        out, reach, lemmas = gated(u, 1 - v, Fraction(1), steps, knee=knee), 1, []
    else:
        n, (x, z) = size("n"), variables("x z")
        values[n], unit, quarter = steps, box({x: (0, 1)}), power(Fraction(1, 4), n)
        (saw, f, scale), (mirrored_saw, mirrored, mirrored_scale) = (squaring(t).after(n) for t in (x, z))
        facts = [saw >= 0, saw <= 1, scale == quarter, scale > 0, f - x**2 == scale * saw * (1 - saw)]
        error = _proved([f >= x**2, f <= x**2 + quarter / 4], unit, budget, _proved(facts, unit, budget))
        facts = [tooth(saw) == tooth(mirrored_saw), scale == mirrored_scale, f - mirrored == x - z]
        mirror = _proved(facts, unit.where(x + z == 1), budget)
        out, reach, lemmas = gate(u, v, n), 1 + quarter / 4, [error, mirror]
    claims = [out - u <= reach, u - out <= reach, implies(v == 1, out == u), implies(v == 0, out == 0)]
    result = _proved(claims, square, budget, *lemmas)
    return [result.at(values | {u: g / c_star}) for g in gs]
