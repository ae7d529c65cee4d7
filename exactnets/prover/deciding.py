"""The tactics for a whole statement, and which of them suit it."""

import random
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from fractions import Fraction
from functools import partial
from itertools import count, islice, product
from typing import Any

from exactnets.core import graph
from exactnets.core.expr import Constant, NonPositiveDivisor, Product, Reciprocal, Variable
from exactnets.prover import citing, reductions, witnesses
from exactnets.prover.attempts import Goal, Outcome, by_proof
from exactnets.prover.certificate import Certificate
from exactnets.prover.errors import tactic as errors
from exactnets.prover.induction import tactic as invariants
from exactnets.prover.integrating import tactic as integrating
from exactnets.prover.lemmas import Lemma
from exactnets.prover.outcomes import Counterexample, GaveUp
from exactnets.prover.refuting.large_sizes import by_large_sizes
from exactnets.prover.refuting.models import zero
from exactnets.prover.rolling import tactic as rolling
from exactnets.prover.sampling import Sampler, row_width, screen
from exactnets.prover.scheduler import Tactic, share_out, within
from exactnets.prover.slopes import tactic as slopes
from exactnets.prover.squashing import tactic as squashing
from exactnets.prover.statement import Statement
from exactnets.prover.termwise import tactic as termwise
from exactnets.runtime.budget import SECOND, Budget

_SMALL_CASES = 30
_PINNINGS = 30
_SAMPLING_WORK = 250


def decide(
    statement: Statement, lemmas: Sequence[Lemma], budget: Budget, executor: Executor | None = None
) -> Outcome:
    """A tactic may call this for a lemma of its own, with the budget that it was given."""
    return decide_goal(Goal(statement, lemmas, executor), budget)


def decide_goal(goal: Goal, budget: Budget) -> Outcome:
    return share_out(tactics_for(goal), goal, budget)


def tactics_for(goal: Goal) -> list[Tactic[Goal, Certificate]]:
    """The list's order is that in which they lead."""
    if integrating.suits(goal.statement):
        return integrating.tactics_for(goal)
    if not squashing.suits(goal.statement):
        return _general_tactics(goal)
    on_logits = Tactic("bounding the logits", partial(squashing.by_logits, decide_goal))
    if witnesses.is_large(goal.statement) and not goal.lemmas:
        # No other search for a proof keeps up with a trained net.
        return [on_logits, Tactic("trying points", _try_points, share=0, most=SECOND)]
    return [on_logits, *_general_tactics(goal)]


def _general_tactics(goal: Goal) -> list[Tactic[Goal, Certificate]]:
    unknowns = goal.statement.unknowns
    # Floats find a counterexample for a large net sooner, and one that float32 can hold.
    is_large = witnesses.is_large(goal.statement)
    points = partial(Tactic, "trying points", _try_points, most=SECOND / 4)
    search = partial(Tactic, "searching for a proof", share=1 / 2, wait=SECOND / 4, lead=2 * SECOND)
    large = partial(Tactic, "trying large sizes", lambda goal, budget: by_large_sizes(goal.statement, budget))
    is_deep, is_termwise = rolling.suits(goal.statement), termwise.leads(goal.statement)
    # The user's lemmas may well be all that the claim needs.
    patience = SECOND / 2 if goal.lemmas else SECOND / 10
    # Sampling a wide claim costs more than many a proof of it.
    sampling = _SAMPLING_WORK * len(goal.statement.nodes)
    held = 4 * SECOND * is_termwise
    differences: Any = slopes.tactic_for(goal.statement)
    listed: list[tuple[object, Tactic[Goal, Certificate]]] = [
        (citing.suits(goal), Tactic("proving the claim from its lemmas", citing.by_citing)),
        (not (goal.lemmas or is_large) or unknowns, points()),
        (is_large and differences, differences),
        (not unknowns, Tactic("searching for a proof", by_proof)),
        (not is_large and differences, differences),
        (not unknowns and (goal.lemmas or is_large), points(wait=SECOND if is_large else SECOND / 10)),
        (
            not unknowns,
            Tactic("trying parameter values", _pin_parameters, 1 / 64, 2 * SECOND, most=10 * SECOND),
        ),
        (is_termwise, Tactic(termwise.ACTIVITY, termwise.by_terms, lead=8 * SECOND)),
        *(
            (unknowns, search(partial(by_proof, subject=subject), wait=SECOND / 4 + held))
            for subject in [None, *goal.statement.subjects]
        ),
        (is_deep, Tactic("rolling loops up", rolling.by_rolling, 8, patience)),
        (
            is_deep or (not unknowns and invariants.suits(goal.statement)),
            Tactic(
                "trying small depths",
                rolling.by_small_depths,
                2,
                SECOND / 2 + patience + sampling,
                most=10 * SECOND,
            ),
        ),
        (
            errors.suits(goal.statement),
            Tactic("propagating errors", errors.by_errors, 4, patience + sampling + held),
        ),
        (
            invariants.suits(goal.statement),
            Tactic("finding invariants", invariants.by_invariants, 1, SECOND / 20 + sampling + held),
        ),
        (
            termwise.suits(goal.statement) and not is_termwise,
            Tactic(termwise.ACTIVITY, termwise.by_terms, 1 / 2, SECOND / 2),
        ),
        (
            goal.statement.subjects,
            Tactic("trying small sizes", _try_small_sizes, wait=SECOND / 2, most=5 * SECOND),
        ),
        # A short try settles most claims that fail late, and a true claim should not pay for a long one.
        (unknowns, large(share=1 / 2, wait=SECOND / 2, most=SECOND)),
        (unknowns, large(share=1 / 8, wait=4 * SECOND, most=4 * SECOND)),
    ]
    return [*reductions.tactics_for(goal.statement), *(tactic for suits, tactic in listed if suits)]


def _try_points(goal: Goal, budget: Budget) -> GaveUp:
    statement = goal.statement
    if not statement.unknowns:
        return witnesses.sample(statement, 18, budget)
    sampler = Sampler(statement.symbols, statement.domain.condition, budget.tick)
    for largest in (1, 2, 4):
        for point in sampler.points(6, largest):
            screen(statement, point, budget.tick, SECOND / 10)
    return witnesses.NONE_FOUND


def _try_small_sizes(goal: Goal, budget: Budget) -> GaveUp:
    """At given lengths the items are ordinary variables, and the loops unroll."""
    statement, subjects = goal.statement, goal.statement.subjects
    for lengths in islice(_lengths(len(subjects)), _SMALL_CASES):
        budget.tick()
        listed = _listed(statement, dict(zip(subjects, lengths, strict=True)))
        try:
            runs = graph.bindings(
                {s: len(items) if s.sort == "size" else items for s, items in listed.items()}
            )
            case = statement.subs(runs)
            found = within(SECOND, partial(decide, case, [], budget), budget)
        except NonPositiveDivisor:
            continue
        if isinstance(found, Counterexample):
            point = {s: _filled(listed.get(s, s), statement.inside | found.point) for s in statement.symbols}
            screen(statement, point, budget.tick, SECOND)
    budget.tick()
    return witnesses.NONE_FOUND


def _listed(statement: Statement, lengths: dict[Any, int]) -> dict[Any, tuple[Any, ...]]:
    """For each subject, its items or its rows as new variables."""
    sizes = {subject: (Fraction(0),) * length for subject, length in lengths.items()}
    taken, fresh = max(len(symbol.name) for symbol in statement.symbols), count()

    def item(subject: Any) -> Any:
        return Variable(f"{subject.name}{' ' * taken}[{next(fresh)}]")

    def row(subject: Any) -> Any:
        return tuple(item(subject) for _ in range(row_width(subject.width, sizes)))

    return {s: tuple((row if s.sort == "rows" else item)(s) for _ in sizes[s]) for s in lengths}


def _filled(symbol: Any, point: dict[Any, Any]) -> Any:
    """The value of a symbol or of a tuple of them."""
    if isinstance(symbol, tuple):
        return tuple(_filled(part, point) for part in symbol)
    return point[symbol] if symbol in point else zero(symbol)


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
            found = within(SECOND, partial(by_proof, case, budget), budget)
        except NonPositiveDivisor:
            continue
        if isinstance(found, Counterexample):
            statement.test(dict.fromkeys(statement.symbols, Fraction(0)) | values | found.point)
        budget.tick()
    return witnesses.NONE_FOUND
