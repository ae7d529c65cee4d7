"""From a statement to a certificate that the checker has accepted, or to a counterexample."""

from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from exactnets import checker
from exactnets.checker import FORMAT, VERSION, digest
from exactnets.checker.logic import Refutation
from exactnets.checker.writing import name_atoms
from exactnets.core import graph
from exactnets.core.expr import NonPositiveDivisor, Variable
from exactnets.core.sequences import Items
from exactnets.core.unknowns import Unknown
from exactnets.nets.net import Net
from exactnets.prover import tactics
from exactnets.prover.applications import Watching
from exactnets.prover.certificate import Certificate
from exactnets.prover.lemmas import Lemma, Preamble
from exactnets.prover.outcomes import Counterexample, GaveUp, Why
from exactnets.prover.refuting import stuck
from exactnets.prover.refuting.models import offer_for
from exactnets.prover.scheduler import share_out
from exactnets.prover.statement import Statement
from exactnets.prover.steps import Proof, listing
from exactnets.prover.tactics import Obligation
from exactnets.runtime.budget import Budget
from exactnets.runtime.tasks import Timed, checked

_MANY_WEIGHTS, _DENSE_ROW, _SLOW_TO_WRITE_OUT, MAX_WRITTEN_OUT = 3_000, 16, 200_000, 5_000_000
_SOME_WEIGHTS, _SHORT_ROW = 100, 6


@dataclass(frozen=True)
class Goal:
    statement: Statement
    lemmas: Sequence[Lemma]
    executor: Executor | None
    is_guess: bool = False
    """Whether it is a guess of the prover's own, which needs no counterexample."""
    is_literal: bool = False
    """Whether to take only the chosen instances of the lemmas, and to look for no others, nor into quantifiers."""
    is_sharp: bool = False
    """Whether it bounds a net, perhaps by a value that is attained. That tie is no reason to write the net out."""


Outcome = Certificate | Counterexample | GaveUp


def by_proof(goal: Goal, budget: Budget, subject: Unknown | None = None) -> Outcome:
    """One proof, outright or by induction on the subject: first with large nets kept whole, then written out."""
    statement = goal.statement
    whole = _kept_whole(statement, goal.lemmas, is_sharp=goal.is_sharp)
    can_write_out = sum(net.n_stored for net in statement.nets) <= MAX_WRITTEN_OUT
    if whole:
        # The exact rules settle a tie only in a net that is written out, and never at an irrational root.
        is_last = goal.is_sharp or not can_write_out or not all(net.is_rational for net in whole)
        outcome = _attempt(goal, subject, whole, is_last, budget)
        if not isinstance(outcome, GaveUp) or outcome.why is Why.TIME:
            return outcome
    if not can_write_out:
        reason = "bounds in floats leave the claim open, at a tie or at a limit of size"
        return GaveUp(
            Why.TOO_LARGE, f"{reason}, and exact reasoning takes {MAX_WRITTEN_OUT:,} weights at most"
        )
    return _attempt(goal, subject, [], True, budget)


def _kept_whole(statement: Statement, lemmas: Sequence[Lemma], *, is_sharp: bool = False) -> list[Net]:
    """The nets whose outputs should be atoms. Only a net that is written out can share ReLUs with other terms."""
    nets = [net for net in statement.nets if not net.bumps]
    shares_units = len({net.blocks[0] for net in nets}) < len(set(nets)) or (
        lemmas and not any(net in nets for lemma in lemmas for net in lemma.statement.nets)
    )
    many, row = (_SOME_WEIGHTS, _SHORT_ROW) if is_sharp else (_MANY_WEIGHTS, _DENSE_ROW)
    return [
        net
        for net in nets
        if not net.is_rational
        or net.n_stored >= _SLOW_TO_WRITE_OUT
        or (net.n_stored >= _MANY_WEIGHTS and any(block.name in ("conv", "max") for block in net.blocks))
        or (not shares_units and net.n_stored >= max(many, row * sum(net.sizes[1:]) // 2))
    ]


def begin(
    statement: Any,
    arrays: dict[str, bytes],
    lemmas: Sequence[Lemma],
    induction: int | None,
    whole: Sequence[Net],
    budget: Budget,
) -> tuple[Any, list[Refutation]]:
    """A theorem without its steps, and what those must refute."""
    cited = [lemma.certificate.data["theorems"][-1] for lemma in lemmas]
    proof: dict[str, Any] = {
        "lemmas": [lemma.digest for lemma in lemmas],
        "induction": induction,
        "definitions": [],
        "whole": list(dict.fromkeys(digest(net.encoded[0]) for net in whole)),
        "terms": [[]] if induction is None else [[], []],
    }
    theorem = {"statement": statement, "proof": proof}
    for lemma in lemmas:
        arrays = arrays | lemma.certificate.data.get("arrays", {})
    budget.activity = "normalising the claim"
    return theorem, checker.obligations(
        theorem, [lemma["statement"] for lemma in cited], Watching(budget.tick, arrays)
    )


def _attempt(
    goal: Goal, subject: Unknown | None, whole: Sequence[Net], is_last: bool, budget: Budget
) -> Outcome:
    statement, lemmas, executor = goal.statement, goal.lemmas, goal.executor
    induction = next((index for index, symbol in enumerate(statement.symbols) if symbol is subject), None)
    theorem, refutations = begin(statement.data, statement.arrays, lemmas, induction, whole, budget)

    def certify_alone(proof: Proof) -> Certificate:
        return certify(
            theorem, refutations, [listing(proof, refutations[0].facts)], lemmas, budget, is_search=True
        )

    item, claims = Variable("item"), [statement.domain.condition, statement.claim]
    cases: dict[str | None, list[Any]] = {None: claims} if subject is None else {"base": [], "step": claims}
    if subject is not None and subject.sort != "rows" and any(not lemma.is_found for lemma in lemmas):
        for name, run in (("base", Items(None, [])), ("step", Items(subject, [item]))):
            # A tree or a quotient may not be defined for no items.
            with suppress(NonPositiveDivisor):
                cases[name] = cases[name] + graph.substitute(claims, {subject: run})
    steps = []
    for refutation, (case, goals) in zip(refutations, cases.items(), strict=True):
        preamble = Preamble(refutation, [*statement.symbols, item])
        if goal.is_literal:
            preamble.add_given(lemmas)
        elif lemmas or statement.has_loops:
            budget.activity = "matching lemmas"
            preamble.add(lemmas, statement, goals)
        alone = certify_alone if subject is None and not preamble.steps and not lemmas else None
        offer = offer_for(statement, refutation.atoms, budget, subject if case == "step" else None)
        offer = (lambda values: None) if goal.is_guess else offer
        is_explained = statement.has_loops and not goal.is_guess
        offer = stuck.watching(offer, preamble, budget) if statement.has_loops else offer
        given, learnt = preamble.given, preamble.learnt
        obligation = Obligation(
            refutation.atoms, given, learnt, preamble.sealed, offer, executor, alone, is_last
        )
        try:
            found, model = share_out(tactics.tactics_for(obligation), obligation, budget), None
        except stuck.Unprovable as error:
            found, model = GaveUp(Why.OPEN, ""), error.model
        if is_explained and isinstance(found, GaveUp) and found.why is Why.OPEN:
            where = stuck.locate(statement, lemmas, preamble, subject, case, model, budget)
            why = Why.NOTHING if subject is None and statement.subjects else Why.OPEN
            return GaveUp(why, stuck.advice(statement) if model else found.reason, stuck=where)
        if isinstance(found, GaveUp | Certificate | Counterexample):
            return found
        steps.append(listing(preamble.justify(found), given))
    return certify(theorem, refutations, steps, lemmas, budget, executor)


def certify(
    theorem: Any,
    refutations: Sequence[Refutation],
    steps: list[Any],
    lemmas: Sequence[Lemma],
    budget: Budget,
    executor: Executor | None = None,
    *,
    is_search: bool = False,
) -> Certificate:
    """Complete a theorem and have it checked. It cites only those lemmas that its steps use.

    Other tactics wait while a proof is checked, unless the check is itself the search.
    """
    evaluator, statement = refutations[0].evaluator, theorem["statement"]
    definitions = list(evaluator.definitions)
    used = sorted({step[1] for own in steps for step in own if step[0] == "use"})
    lemmas = [lemmas[index] for index in used]
    steps = [
        [["use", used.index(step[1]), step[2]] if step[0] == "use" else step for step in own] for own in steps
    ]
    named = [
        name_atoms(own, r.atoms, len(r.inputs), definitions)
        for own, r in zip(steps, refutations, strict=True)
    ]
    proof = theorem["proof"] | {
        "definitions": definitions[len(statement["definitions"]) if "definitions" in statement else 1 :],
        "lemmas": [theorem["proof"]["lemmas"][index] for index in used],
        "terms": [terms for terms, _ in named],
        "steps": [own for _, own in named],
    }
    earlier = {digest(old): old for lemma in lemmas for old in lemma.certificate.data["theorems"]}
    data = {"format": FORMAT, "version": VERSION, "theorems": [*earlier.values(), theorem | {"proof": proof}]}
    data |= {"arrays": dict(evaluator.context.arrays)} if evaluator.context.arrays else {}
    accepted = {name for lemma in lemmas for name in lemma.checked}
    budget.activity = budget.activity if is_search else "checking the proof"
    tick = budget.tick if is_search else budget.keep_time
    checked(data, tick=tick, accepted=accepted, executor=executor and Timed(executor, budget))
    return Certificate(data, tuple(lemmas))
