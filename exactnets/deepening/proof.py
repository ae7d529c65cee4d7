"""The proof that a student's layers do what its statement needs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from exactnets.checker.logic import Formula, Refutation
from exactnets.core.graph import Node
from exactnets.nets.net import Net
from exactnets.prover.algebra import atoms_of, polys_of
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
    """`inputs` stand for x and the sums of bumps. The lemmas come with their instances."""
    theorem, (refutation,) = begin(statement, arrays, lemmas, None, [teacher], budget)
    budget.activity = "matching the student's layers"
    preamble = Preamble(refutation, inputs)
    preamble.add_given(lemmas)
    found = _refuted(refutation, preamble.given, budget)
    steps = listing(preamble.justify(found), preamble.given)
    return certify(theorem, [refutation], [steps], lemmas, budget)


def _refuted(refutation: Refutation, given: Sequence[Formula], budget: Budget) -> Proof:
    """Take the ways for the claim to fail one by one, each with the facts of its own output."""
    # The lemmas say all that is needed of the ReLUs.
    sealed = range(len(refutation.atoms.kinds))
    denied = {fact.negated().key(): fact for fact in given if fact.is_sign}

    def search(facts: list[Formula]) -> Proof:
        if found := by_splitting(refutation.atoms, facts, sealed, lambda values: None, budget.tick):
            return found
        raise Undecided("the student's layers do not match their lemmas; please report this")

    def by_failures(facts: list[Formula]) -> Proof:
        failures = given[-1]
        if failures.word != "or":
            return search(facts)
        cover, arguments = atoms_of(refutation.inputs[-1:]), enumerate(refutation.atoms.arguments)
        shared = cover | {atom for atom, argument in arguments if atoms_of([argument]) == cover}
        near = _Near([fact for fact in facts if fact is not failures], shared)
        parts = [case.conjuncts() for case in failures.parts]
        return node(["cases", failures], [(part, search([*near(part), *part])) for part in parts])

    if len(given) == len(refutation.facts):
        return by_failures(refutation.facts)
    # Each way to leave the teacher's box clashes with a side of ours, so the search need see none of them.
    bound = refutation.facts[len(given)]
    cases = [(case, denied.get(case.key())) for case in bound.disjuncts()]
    settled = {bound, *(side for _, side in cases)}
    rest = [fact for fact in refutation.facts if fact not in settled]
    branches = [
        (case.conjuncts(), node(["clash", case, side]) if side else by_failures([*rest, *case.conjuncts()]))
        for case, side in cases
    ]
    return node(["cases", bound], branches)


class _Near:
    """The facts that are linked to others by their atoms. The `shared` atoms, which all outputs hold, link nothing."""

    def __init__(self, facts: Sequence[Formula], shared: set[int]) -> None:
        self.facts, self.shared = facts, shared
        self.holders: dict[int | None, list[int]] = defaultdict(list)
        for index, fact in enumerate(facts):
            for atom in self._own([fact]) or [None]:
                self.holders[atom].append(index)

    def _own(self, facts: Sequence[Formula]) -> set[int]:
        return atoms_of(polys_of(facts)) - self.shared

    def __call__(self, facts: Sequence[Formula]) -> list[Formula]:
        atoms: set[int] = set()
        while True:
            atoms |= self._own(facts)
            indices = {index for atom in [None, *atoms] for index in self.holders[atom]}
            facts = [self.facts[index] for index in sorted(indices)]
            if self._own(facts) <= atoms:
                return facts
