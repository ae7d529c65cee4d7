"""A sum that is used once or twice is cheaper where it is used than as a step of its own."""

from collections import Counter
from typing import Any

from exactnets.checker.logic import Formula, combine
from exactnets.prover.derivation import ONE
from exactnets.prover.elaboration.limits import STEP_SIZE, size_of_sum
from exactnets.prover.elaboration.scopes import inlined
from exactnets.prover.steps import Proof, Terms, combination, node
from exactnets.runtime.budget import Tick


def merged(proof: Proof, tick: Tick) -> Proof:
    order = list(proof.walk())
    uses: Counter[Formula] = Counter()
    pinned: set[Formula] = set()
    for current in order:
        tick()
        if current.step[0] != "combine":
            pinned.update(entry for entry in current.step if isinstance(entry, Formula))
        for multiplier, facts in current.step[1] if current.step[0] == "combine" else ():
            (uses if len(facts) == 1 and not isinstance(multiplier, dict) else pinned).update(facts)
    sums: dict[Formula, Terms] = {}
    steps: list[list[Any] | None] = []
    for current in order:
        steps.append(current.step)
        if current.step[0] == "combine":
            terms = _expanded(current.step[1], sums)
            tick(10 + 5 * len(terms))
            steps[-1] = combination(terms)
            for (fact,), _ in current.branches:
                size = size_of_sum(terms)
                if fact not in pinned and (uses[fact] - 1) * size <= STEP_SIZE + uses[fact] * len(fact.poly):
                    sums[fact], steps[-1] = terms, None
    built: list[Proof] = []
    for current, step in zip(reversed(order), reversed(steps), strict=True):
        tick(20)
        if step:
            built.append(node(step, [(facts, built.pop()) for facts, _ in current.branches]))
    return built[0]


def _expanded(terms: Terms, sums: dict[Formula, Terms]) -> Terms:
    """With the sums put in, and one term for each product of facts."""
    like: dict[tuple[Formula, ...], list[Any]] = {}
    for weight, facts in inlined(terms, sums):
        like.setdefault(tuple(facts), []).append(weight)
    totals = [(_total(multipliers), list(facts)) for facts, multipliers in like.items()]
    return [(multiplier, facts) for multiplier, facts in totals if multiplier]


def _total(multipliers: list[Any]) -> Any:
    if any(isinstance(m, dict) for m in multipliers):
        return combine((ONE, m if isinstance(m, dict) else {(): m}) for m in multipliers)
    return sum(multipliers)
