"""From a statement to a certificate that the checker has accepted, or to a counterexample."""

import random
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import count, islice, product
from typing import Any

from exactnets import checker
from exactnets.checker import FORMAT, VERSION, digest
from exactnets.checker.logic import Context, Refutation
from exactnets.checker.writing import name_atoms
from exactnets.core import graph
from exactnets.core.algebraic import Algebraic, MixedFields
from exactnets.core.encode import Encoder
from exactnets.core.expr import Constant, NonPositiveDivisor, Product, Reciprocal, Variable
from exactnets.core.recurrence import Fold
from exactnets.core.sequences import Items, Unknown
from exactnets.nets.net import Net
from exactnets.prover import tactics, witnesses
from exactnets.prover.cell_search import Offer
from exactnets.prover.certificate import Certificate
from exactnets.prover.lemmas import Lemma, Preamble
from exactnets.prover.outcomes import Counterexample, GaveUp, Why
from exactnets.prover.scheduler import Tactic, share_out, within
from exactnets.prover.statement import Statement
from exactnets.prover.steps import Proof, listing
from exactnets.prover.tactics import Obligation
from exactnets.runtime.budget import SECOND, Budget
from exactnets.runtime.tasks import Timed, one_blas_thread

_SMALL_CASES = 30
_PINNINGS = 30
_MANY_WEIGHTS, _DENSE_ROW, _SLOW_TO_WRITE_OUT, MAX_WRITTEN_OUT = 3_000, 16, 200_000, 5_000_000


@dataclass(frozen=True)
class Goal:
    statement: Statement
    lemmas: Sequence[Lemma]
    executor: Executor | None


Outcome = Certificate | Counterexample | GaveUp


def decide(
    statement: Statement, lemmas: Sequence[Lemma], budget: Budget, executor: Executor | None = None
) -> Outcome:
    """A tactic may call this for a lemma of its own, with the budget that it was given."""
    goal = Goal(statement, lemmas, executor)
    return share_out(tactics_for(goal), goal, budget)


def tactics_for(goal: Goal) -> list[Tactic[Goal, Certificate]]:
    """The list's order is that in which they lead."""
    unknowns = goal.statement.unknowns
    # Floats find a counterexample for a large net sooner, and one that float32 can hold.
    is_large = witnesses.is_large(goal.statement)
    points = partial(Tactic, "trying points", _try_points, most=SECOND / 4)
    search = partial(Tactic, "searching for a proof", share=1 / 2, wait=SECOND / 4, lead=2 * SECOND)
    listed: list[tuple[object, Tactic[Goal, Certificate]]] = [
        (not (unknowns or goal.lemmas or is_large), points()),
        (not unknowns, Tactic("searching for a proof", _by_proof)),
        (not unknowns and (goal.lemmas or is_large), points(wait=SECOND if is_large else SECOND / 10)),
        (
            not unknowns,
            Tactic("trying parameter values", _pin_parameters, 1 / 64, 2 * SECOND, most=10 * SECOND),
        ),
        *((unknowns, search(partial(_by_proof, subject=subject))) for subject in [None, *unknowns]),
        (unknowns, Tactic("trying small sizes", _try_small_sizes, most=5 * SECOND)),
    ]
    return [tactic for suits, tactic in listed if suits]


def _try_points(goal: Goal, budget: Budget) -> GaveUp:
    return witnesses.sample(goal.statement, 18, budget)


def _by_proof(goal: Goal, budget: Budget, subject: Unknown | None = None) -> Outcome:
    """One proof, outright or by induction on the subject: first with large nets kept whole, then written out."""
    statement = goal.statement
    whole = _kept_whole(statement, goal.lemmas)
    can_write_out = sum(net.n_stored for net in statement.nets) <= MAX_WRITTEN_OUT
    if whole:
        # The exact rules settle a tie only in a net that is written out, and never at an irrational root.
        is_last = not can_write_out or not all(net.is_rational for net in whole)
        outcome = _attempt(goal, subject, whole, is_last, budget)
        if not isinstance(outcome, GaveUp) or outcome.why is Why.TIME:
            return outcome
    if not can_write_out:
        reason = f"bounds in floats leave the claim open, as at a tie, and exact reasoning takes {MAX_WRITTEN_OUT:,}"
        return GaveUp(Why.TOO_LARGE, f"{reason} weights at most")
    outcome = _attempt(goal, subject, [], True, budget)
    if not (isinstance(outcome, GaveUp) and outcome.why is Why.OPEN and statement.unknowns):
        return outcome
    if subject is None:
        return GaveUp(Why.NOTHING, "no proof was found without induction")
    reason = f"induction on {subject.name} fails in the {outcome.case}"
    nodes = graph.walk([statement.domain.condition, statement.claim])
    if outcome.case == "step" and any(isinstance(node, Fold) for node in nodes):
        reason += "; prove a stronger invariant of the recurrence first, and pass it with using="
    return replace(outcome, reason=reason)


def _kept_whole(statement: Statement, lemmas: Sequence[Lemma]) -> list[Net]:
    """The nets whose outputs should be atoms. Only a net that is written out can share ReLUs with other terms."""
    nets = [net for net in statement.nets if not net.bumps]
    shares_units = len({net.blocks[0] for net in nets}) < len(set(nets)) or (
        lemmas and not any(net in nets for lemma in lemmas for net in lemma.statement.nets)
    )
    return [
        net
        for net in nets
        if not net.is_rational
        or net.n_stored >= _SLOW_TO_WRITE_OUT
        or (not shares_units and net.n_stored >= max(_MANY_WEIGHTS, _DENSE_ROW * sum(net.sizes[1:]) // 2))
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
        "lemmas": list(map(digest, cited)),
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
        theorem, [lemma["statement"] for lemma in cited], Context(budget.tick, arrays)
    )


def _attempt(
    goal: Goal, subject: Unknown | None, whole: Sequence[Net], is_last: bool, budget: Budget
) -> Outcome:
    statement, lemmas, executor = goal.statement, goal.lemmas, goal.executor
    induction = next((index for index, symbol in enumerate(statement.symbols) if symbol is subject), None)
    theorem, refutations = begin(statement.data, statement.arrays, lemmas, induction, whole, budget)

    def certify_alone(proof: Proof) -> Certificate:
        steps = [listing(proof, refutations[0].facts)]
        return certify(theorem, refutations, steps, lemmas, budget, is_search=True)

    is_plain = not lemmas and subject is None
    encoder, item = statement.encoder() if lemmas or statement.unknowns else None, Variable("item")
    claims: list[Any] = [statement.domain.condition, statement.claim]
    cases: dict[str | None, list[Any]] = {None: claims}
    if subject is not None:
        base, step = (
            graph.substitute(claims, {subject: run}) for run in (Items(None, []), Items(subject, [item]))
        )
        cases = {"base": base, "step": claims + step}
    steps = []
    for refutation, (case, goals) in zip(refutations, cases.items(), strict=True):
        given = list(refutation.facts)
        preamble = Preamble(refutation, encoder or Encoder(), [*statement.symbols, item])
        if encoder:
            budget.activity = "matching lemmas"
            preamble.add(lemmas, statement, goals)
        learnt, offer = refutation.facts[len(given) :], _offer(statement, budget)
        alone = certify_alone if is_plain and not preamble.steps else None
        obligation = Obligation(
            refutation.atoms, given, learnt, preamble.sealed, offer, executor, alone, is_last
        )
        found = share_out(tactics.tactics_for(obligation), obligation, budget)
        if isinstance(found, GaveUp):
            return replace(found, case=case)
        if isinstance(found, Certificate | Counterexample):
            return found
        steps.append(preamble.steps + listing(found, refutation.facts))
    return certify(theorem, refutations, steps, lemmas, budget, executor, encoder)


def certify(
    theorem: Any,
    refutations: Sequence[Refutation],
    steps: list[Any],
    lemmas: Sequence[Lemma],
    budget: Budget,
    executor: Executor | None = None,
    encoder: Encoder | None = None,
    *,
    is_search: bool = False,
) -> Certificate:
    """Complete a theorem and have it checked. `encoder` holds the statement's definitions, then the proof's.

    Other tactics wait while a proof is checked, unless the check is itself the search.
    """
    evaluator, statement = refutations[0].evaluator, theorem["statement"]
    definitions = list((encoder or evaluator).definitions)
    named = [
        name_atoms(own, r.atoms, len(r.inputs), definitions)
        for own, r in zip(steps, refutations, strict=True)
    ]
    proof = theorem["proof"] | {
        "definitions": definitions[len(statement["definitions"]) if "definitions" in statement else 1 :],
        "terms": [terms for terms, _ in named],
        "steps": [own for _, own in named],
    }
    earlier = {digest(old): old for lemma in lemmas for old in lemma.certificate.data["theorems"]}
    data = {"format": FORMAT, "version": VERSION, "theorems": [*earlier.values(), theorem | {"proof": proof}]}
    data |= {"arrays": dict(evaluator.context.arrays)} if evaluator.context.arrays else {}
    accepted = {name for lemma in lemmas for name in lemma.checked}
    budget.activity = budget.activity if is_search else "checking the proof"
    tick = budget.tick if is_search else budget.keep_time
    with one_blas_thread() if any(step[0] == "bounds" for own in steps for step in own) else nullcontext():
        checker.check(data, tick=tick, accepted=accepted, executor=executor and Timed(executor, budget))
    return Certificate(data)


def _offer(statement: Statement, budget: Budget) -> Offer:
    """The atoms of a statement's variables come first, in order. Those without a value get any allowed one."""

    def offer(values: dict[int, Any]) -> None:
        if statement.unknowns:
            return
        point = {}
        for atom, symbol in enumerate(statement.symbols):
            ends = [end for end in statement.domain.bounds.get(symbol, ()) if end is not None]
            value = values.get(atom, statement.inside.get(symbol, ends[0] if ends else 0))
            point[symbol] = Fraction(value) if isinstance(value, int) else value
        has_roots = not all(net.is_rational for net in statement.nets)
        if has_roots and any(isinstance(value, Algebraic) for value in point.values()):
            return
        with suppress(MixedFields):
            statement.test(point)
        budget.tick(statement.test_work)

    return offer


def _try_small_sizes(goal: Goal, budget: Budget) -> GaveUp:
    statement = goal.statement
    for lengths in islice(_lengths(len(statement.unknowns)), _SMALL_CASES):
        budget.tick()
        case, runs = statement.with_lengths(dict(zip(statement.unknowns, lengths, strict=True)))
        if isinstance(found := within(SECOND, partial(decide, case, [], budget), budget), Counterexample):
            free = graph.symbols([*statement.symbols, *runs.values()])
            point = {symbol: Fraction(0) for symbol in free if isinstance(symbol, Variable)} | found.point
            point |= {unknown: graph.evaluate([run], point)[0] for unknown, run in runs.items()}
            statement.test({symbol: point[symbol] for symbol in statement.symbols})
    budget.tick()
    return witnesses.NONE_FOUND


def _lengths(how_many: int) -> Iterator[tuple[int, ...]]:
    for largest in count():
        yield from (lengths for lengths in product(range(largest + 1), repeat=how_many) if largest in lengths)


def _pin_parameters(goal: Goal, budget: Budget) -> GaveUp:
    """Fix the variables of divisors, or of one factor of each product; what is left may be decidable."""
    statement = goal.statement
    nodes = graph.walk([statement.domain.condition, statement.claim])
    pinned = set(graph.symbols(node for node in nodes if isinstance(node, Reciprocal)))
    for node in nodes if not pinned else []:
        if isinstance(node, Product):
            pinned |= min((set(graph.symbols([factor])) - pinned for factor in node.children), key=len)
    generator = random.Random(0)
    witnesses.sample(statement, 200, budget)
    for attempt in range(_PINNINGS if 0 < len(pinned) < len(statement.symbols) else 0):
        values = {
            symbol: witnesses.draw(generator, statement.domain.bounds.get(symbol, (None, None)), 2 + attempt)
            for symbol in statement.symbols
            if symbol in pinned
        }
        try:
            case = Goal(statement.subs({s: Constant(value) for s, value in values.items()}), [], None)
            found = within(SECOND, partial(_by_proof, case, budget), budget)
        except NonPositiveDivisor:
            continue
        if isinstance(found, Counterexample):
            statement.test(dict.fromkeys(statement.symbols, Fraction(0)) | values | found.point)
        budget.tick()
    return witnesses.NONE_FOUND
