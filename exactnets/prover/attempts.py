"""From a statement to a certificate that the checker has accepted, or to a counterexample."""

import random
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from fractions import Fraction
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
from exactnets.core.sequences import Items, Unknown
from exactnets.nets.net import Net
from exactnets.prover import tactics, witnesses
from exactnets.prover.cell_search import Offer
from exactnets.prover.certificate import Certificate
from exactnets.prover.lemmas import Lemma, Preamble
from exactnets.prover.statement import Counterexample, Statement
from exactnets.prover.steps import listing
from exactnets.runtime.budget import Budget
from exactnets.runtime.threads import one_thread_each

_SMALL_CASES = 30
_PINNINGS = 30
_MANY_WEIGHTS, _DENSE_ROW, _SLOW_TO_WRITE_OUT, MAX_WRITTEN_OUT = 3_000, 16, 200_000, 5_000_000


def decide(
    statement: Statement, lemmas: Sequence[Lemma], budget: Budget, executor: Executor | None = None
) -> Certificate | None:
    """Raises `Counterexample` on finding one. None means that every search has given up."""
    if not statement.unknowns:
        if not lemmas and not witnesses.is_large(statement):
            with budget.slice(0.05, "trying points", 0.25):
                witnesses.sample(statement, 18, budget.tick)
        with budget.slice(0.96, "searching for a proof"):
            if certificate := _attempt(statement, lemmas, None, budget, executor):
                return certificate
        if not (budget.cut_short and witnesses.is_large(statement)):
            _pin_parameters(statement, budget)
        return None
    subjects = [None, *statement.unknowns]
    for position, subject in enumerate(subjects):
        with budget.slice(1 / (len(subjects) - position + 0.5), "searching for a proof"):
            if certificate := _attempt(statement, lemmas, subject, budget):
                return certificate
    reason = budget.cut_short
    with budget.slice(0.5, "trying small sizes", 5):
        _try_small_sizes(statement, budget)
    budget.cut_short = reason
    return None


def _attempt(
    statement: Statement,
    lemmas: Sequence[Lemma],
    subject: Unknown | None,
    budget: Budget,
    executor: Executor | None = None,
) -> Certificate | None:
    """One proof, outright or by induction on the subject: first with large nets kept whole, then written out."""
    whole = _kept_whole(statement, lemmas)
    can_write_out = sum(net.n_stored for net in statement.nets) <= MAX_WRITTEN_OUT
    # The exact rules settle a tie only in a net that is written out, and never at an irrational root.
    is_last = not can_write_out or not all(net.is_rational for net in whole)
    if whole and (certificate := _attempt_with(statement, lemmas, subject, whole, is_last, budget, executor)):
        return certificate
    if not can_write_out:
        raise checker.Rejected(
            f"bounds in floats leave the claim open, as at a tie, "
            f"and exact reasoning takes {MAX_WRITTEN_OUT:,} weights at most"
        )
    return _attempt_with(statement, lemmas, subject, [], True, budget, executor)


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


def _attempt_with(
    statement: Statement,
    lemmas: Sequence[Lemma],
    subject: Unknown | None,
    whole: Sequence[Net],
    is_last: bool,
    budget: Budget,
    executor: Executor | None,
) -> Certificate | None:
    induction = next((index for index, symbol in enumerate(statement.symbols) if symbol is subject), None)
    theorem, refutations = begin(statement.data, statement.arrays, lemmas, induction, whole, budget)
    if not lemmas and subject is None:
        atoms, facts = refutations[0].atoms, refutations[0].facts
        if bounded := tactics.bound_first(atoms, facts, _offer(statement), budget, executor, is_last=is_last):
            return certify(theorem, refutations, [listing(bounded, facts)], lemmas, budget, executor)
        if witnesses.is_large(statement):
            with budget.slice(0.05, "trying points", 0.25):
                witnesses.sample(statement, 18, budget.tick)
        # With few variables the checker's own walk decides most claims, so a search would do it twice.
        variables = tactics.dimension(atoms, facts)
        if variables is not None and variables <= tactics.FEW_VARIABLES:
            plain = tactics.walk_cells(atoms, facts, None, budget)
            with suppress(checker.Rejected):
                return certify(theorem, refutations, [listing(plain, facts) if plain else []], lemmas, budget)

    encoder, item = statement.encoder(), Variable("item")
    claims: list[Any] = [statement.domain.condition, statement.claim]
    cases = [claims]
    if subject is not None:
        base, step = (
            graph.substitute(claims, {subject: run}) for run in (Items(None, []), Items(subject, [item]))
        )
        cases = [base, claims + step]
    steps = []
    for refutation, goals in zip(refutations, cases, strict=True):
        given = list(refutation.facts)
        preamble = Preamble(refutation, encoder, [*statement.symbols, item])
        preamble.add(lemmas, statement, goals)
        learnt = refutation.facts[len(given) :]
        if lemmas and not statement.unknowns:
            with budget.slice(0.03, "trying points", 0.1):
                witnesses.sample(statement, 18, budget.tick)
        found = tactics.search(
            refutation.atoms, given, learnt, preamble.sealed, _offer(statement), budget, executor
        )
        if found is None:
            return None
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
) -> Certificate:
    """Complete a theorem and have it checked. `encoder` holds the statement's definitions, then the proof's."""
    evaluator, statement = refutations[0].evaluator, theorem["statement"]
    definitions = list((encoder or evaluator).definitions)
    named = [
        name_atoms(own, r.atoms, len(r.inputs), definitions)
        for own, r in zip(steps, refutations, strict=True)
    ]
    theorem["proof"] |= {
        "definitions": definitions[len(statement["definitions"]) if "definitions" in statement else 1 :],
        "terms": [terms for terms, _ in named],
        "steps": [own for _, own in named],
    }
    earlier = {digest(old): old for lemma in lemmas for old in lemma.certificate.data["theorems"]}
    data = {"format": FORMAT, "version": VERSION, "theorems": [*earlier.values(), theorem]}
    data |= {"arrays": dict(evaluator.context.arrays)} if evaluator.context.arrays else {}
    budget.activity = "checking the proof"
    accepted = {name for lemma in lemmas for name in lemma.checked}
    with one_thread_each(
        executor, needed=any(step[0] == "bounds" for listed in steps for step in listed)
    ) as workers:
        checker.check(data, tick=budget.tick, accepted=accepted, executor=workers)
    return Certificate(data)


def _offer(statement: Statement) -> Offer:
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

    return offer


def _try_small_sizes(statement: Statement, budget: Budget) -> None:
    for lengths in islice(_lengths(len(statement.unknowns)), _SMALL_CASES):
        case, runs = statement.with_lengths(dict(zip(statement.unknowns, lengths, strict=True)))
        try:
            with budget.slice(0.3, "trying small sizes", 1):
                decide(case, [], budget)
        except Counterexample as found:
            free = graph.symbols([*statement.symbols, *runs.values()])
            point = {symbol: Fraction(0) for symbol in free if isinstance(symbol, Variable)} | found.point
            point |= {unknown: graph.evaluate([run], point)[0] for unknown, run in runs.items()}
            statement.test({symbol: point[symbol] for symbol in statement.symbols})


def _lengths(how_many: int) -> Iterator[tuple[int, ...]]:
    for largest in count():
        yield from (lengths for lengths in product(range(largest + 1), repeat=how_many) if largest in lengths)


def _pin_parameters(statement: Statement, budget: Budget) -> None:
    """Fix the variables of divisors, or of one factor of each product; what is left may be decidable."""
    nodes = graph.walk([statement.domain.condition, statement.claim])
    pinned = set(graph.symbols(node for node in nodes if isinstance(node, Reciprocal)))
    for node in nodes if not pinned else []:
        if isinstance(node, Product):
            pinned |= min((set(graph.symbols([factor])) - pinned for factor in node.children), key=len)
    generator = random.Random(0)
    with budget.slice(0.5, "trying parameter values", 10):
        witnesses.sample(statement, 200, budget.tick)
        for attempt in range(_PINNINGS if 0 < len(pinned) < len(statement.symbols) else 0):
            values = {
                symbol: witnesses.draw(
                    generator, statement.domain.bounds.get(symbol, (None, None)), 2 + attempt
                )
                for symbol in statement.symbols
                if symbol in pinned
            }
            try:
                with suppress(NonPositiveDivisor), budget.slice(0.3, "trying parameter values", 1):
                    _attempt(
                        statement.subs({s: Constant(value) for s, value in values.items()}), [], None, budget
                    )
            except Counterexample as found:
                statement.test(dict.fromkeys(statement.symbols, Fraction(0)) | values | found.point)
