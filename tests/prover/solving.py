"""Running `by_splitting` alone, and judging what it returns."""

from math import floor
from types import SimpleNamespace

from exactnets.checker.logic import has_sign
from exactnets.checker.writing import reach
from exactnets.core.algebraic import to_fraction
from exactnets.prover.algebra import polys_of, value_at
from exactnets.prover.attempts import begin, certify
from exactnets.prover.splitting import by_splitting
from exactnets.prover.statement import Statement
from exactnets.prover.steps import listing
from exactnets.runtime.budget import STEP, Budget


def solve(claim, conditions, most=5_000_000):
    """A proof is checked here. `most` is a count of work, which is the same on every machine."""
    statement, budget = Statement(claim, conditions or None), Budget(60)
    theorem, (refutation,) = begin(statement.data, {}, [], None, [], budget)
    solved = SimpleNamespace(refutation=refutation, work=0, steps=None)

    def tick(work=STEP):
        solved.work += work
        assert solved.work <= most

    solved.outcome = by_splitting(refutation.atoms, refutation.facts, (), lambda values: None, tick)
    if solved.outcome:
        solved.steps = listing(solved.outcome, refutation.facts)
        certify(theorem, [refutation], [solved.steps], [], budget)
    return solved


def holds_at(refutation, state):
    """Whether the facts hold at the state's variables, with every other atom worked out from those."""
    atoms, values = refutation.atoms, {}

    def value(poly):
        return value_at({monomial: to_fraction(c) for monomial, c in poly.items()}, values)

    def holds(fact):
        if fact.is_sign:
            return has_sign(fact.word, value(fact.poly))
        return (all if fact.word == "and" else any)(map(holds, fact.parts))

    for atom in sorted(reach(atoms, polys_of(refutation.facts))):
        kind = atoms.kinds[atom]
        z = value(atoms.origins[atom].arguments[0] if kind == "floor" else atoms.arguments[atom])
        worked_out = {"relu": max(z, 0), "floor": floor(z), "reciprocal": 1 / z if z > 0 else 0}
        values[atom] = worked_out.get(kind, state.get(atom, 0))
    is_whole = all(values[atom] == floor(values[atom]) for atom in atoms.integers & values.keys())
    return is_whole and all(map(holds, refutation.facts))
