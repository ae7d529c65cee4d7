"""Proving a claim term by term: outright, or by induction on how many of some items it speaks of."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, Comparison, all_of, parts
from exactnets.core.expr import NonPositiveDivisor, Variable
from exactnets.core.quantifiers import Every, every
from exactnets.core.recurrence import Fold
from exactnets.core.sequences import Length, Range, at, split, upto
from exactnets.core.tracing import reals, trace, walk_deep
from exactnets.prover.attempts import Goal, Outcome, begin, by_proof, certify
from exactnets.prover.certificate import Certificate
from exactnets.prover.induction import loops
from exactnets.prover.induction.proving import THOROUGH, lemma_for, new_size
from exactnets.prover.lemmas import Lemma, Preamble
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.scheduler import Tactic, share_out
from exactnets.prover.statement import Statement
from exactnets.prover.steps import Proof, listing, node
from exactnets.prover.termwise import rules
from exactnets.prover.termwise.search import EFFORTS, Branch, Search
from exactnets.runtime.budget import SECOND, Budget

ACTIVITY = "reasoning term by term"
_FAILED = GaveUp(Why.NOTHING, "it was not reduced to claims about single terms")


def suits(statement: Statement) -> bool:
    """Whether a loop with one state reads items without number."""
    folds = (n for n in statement.operations if isinstance(n, Fold) and len(n.function.results) == 1)
    return any(loops.reads_items(fold) and split(fold.children[0])[0] is not None for fold in folds)


def leads(statement: Statement) -> bool:
    """Whether a condition also ranges over two indices. Sampling seldom meets one, so invariants are hard to guess."""
    if not suits(statement):
        return False
    ranging = [n for n in graph.walk([statement.domain.condition]) if isinstance(n, Every)]
    inner = walk_deep([result for n in ranging for result in n.function.results])
    return any(isinstance(n, Every) for n in inner)


def by_terms(goal: Goal, budget: Budget) -> Outcome:
    proved: dict[Any, Lemma | None] = {}
    ways = [partial(_proof, None), *(partial(_by_prefixes, group) for group in _tied(goal.statement))]
    tactics = [Tactic(ACTIVITY, partial(way, proved), 1 / len(ways), 3 * SECOND) for way in ways]
    outcome = share_out(tactics, goal, budget)
    return _FAILED if isinstance(outcome, GaveUp) and outcome.why is not Why.TIME else outcome


def _conclusion(claim: Any) -> tuple[Claim, Sequence[Claim]]:
    """Apart from its premises, which count among the conditions."""
    (claim, *others) = parts(claim)
    is_conditional = not others and getattr(claim, "word", "") == "implies"
    return (claim.children[1], parts(claim.children[0])) if is_conditional else (all_of([claim, *others]), ())


def _tied(statement: Statement) -> Iterator[list[Any]]:
    """The subjects that count something in the claim, in groups that the domain gives one length."""
    nodes = graph.walk([_conclusion(statement.claim)[0]])
    counting = {n.children[0] for n in nodes if isinstance(n, Length | Fold | Every)}
    equal = [
        [id(side.children[0]) for side in claim.children]
        for claim in statement.conditions
        if getattr(claim, "relation", "") == "==" and all(isinstance(side, Length) for side in claim.children)
    ]
    own = [subject for subject in statement.subjects if subject in counting]
    for group in graph.connected([*([id(subject)] for subject in own), *equal]):
        yield from filter(None, [[own[position] for position in group if position < len(own)]])


def _by_prefixes(group: list[Any], proved: dict[Any, Lemma | None], goal: Goal, budget: Budget) -> Outcome:
    """The claim about the first k items, under the conditions on all."""
    statement = goal.statement
    claim, premises = _conclusion(statement.claim)
    count, subject = new_size("k", statement.symbols)
    first = {run: subject if run.sort == "size" else _first(run, count) for run in group}
    bounds = [c for c in statement.conditions if isinstance(c, Comparison) and c.relation != "=="]
    try:
        claim, *moved = graph.substitute([claim, *bounds], first)
        own = [
            new
            for old, new in zip(bounds, moved, strict=True)
            if new is not old and not loops.has_loops([new])
        ]
        general = Statement(claim, [*statement.conditions, *premises, *own, count <= group[0].length])
    except NonPositiveDivisor:
        return _FAILED
    found = _proof(subject, proved, replace(goal, statement=general), budget)
    if not isinstance(found, Certificate):
        return found
    lemma = Lemma.found(general, found, binding={subject: upto(group[0].length)})
    return by_proof(replace(goal, lemmas=[lemma]), budget)


def _first(run: Any, count: Any) -> Range:
    function, captured = trace(lambda *indices: [at(run, indices)], reals(run.rank))
    return Range(function, count, *captured)


def _proof(subject: Any, proved: dict[Any, Lemma | None], goal: Goal, budget: Budget) -> Outcome:
    statement, lemmas = goal.statement, list(goal.lemmas)
    induction = next((index for index, symbol in enumerate(statement.symbols) if symbol is subject), None)
    theorem, refutations = begin(statement.data, statement.arrays, lemmas, induction, [], budget)
    budget.activity = ACTIVITY

    def lemma(rule: rules.Rule, n_loops: int) -> tuple[int, Lemma] | None:
        if (rule, n_loops) not in proved:
            premise, claim = rule(n_loops)
            given = [every(rules.INDICES, premise)] if premise else []
            proved[rule, n_loops] = lemma_for(claim, given, rules.COUNT.children[0], [], budget, THOROUGH)
        if not (found := proved[rule, n_loops]):
            return None
        if found not in lemmas:
            lemmas.append(found)
            theorem["proof"]["lemmas"].append(found.digest)
            refutations[0].lemmas.append(found.statement.data)
        return lemmas.index(found), found

    steps = []
    for refutation in refutations:
        preamble = Preamble(refutation, [*statement.symbols, Variable("item")])
        preamble.add_given(goal.lemmas)
        preamble.add_matching(goal.lemmas, statement, [statement.domain.condition, statement.claim])
        if not (proof := _refute(preamble, Search(preamble, lemma, budget))):
            return _FAILED
        steps.append(listing(preamble.justify(proof), preamble.given))
    return certify(theorem, refutations, steps, lemmas, budget)


def _refute(preamble: Preamble, search: Search) -> Proof | None:
    *given, denied = preamble.given
    root = Branch(
        [*given, *preamble.learnt], [sign for fact in (*given, *preamble.learnt) for sign in fact.signs()]
    )
    # The hypothesis of an induction comes first, and is not worth splitting.
    cases = given[bool(preamble.refutation.induction) :][::-1]
    proofs = []
    for part in denied.parts if denied.word == "or" else [denied]:
        for search.effort in EFFORTS:
            if proof := search.refute(
                root.fork(part.conjuncts()), search.effort.depth, [*part.conjuncts(), *cases]
            ):
                proofs.append((part.conjuncts(), proof))
                break
        else:
            return None
    return node(["cases", denied], proofs) if denied.word == "or" else proofs[0][1]
