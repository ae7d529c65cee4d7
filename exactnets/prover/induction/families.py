"""Lemmas about one recurrence by itself, for any number of steps and any arguments in a box."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, combinations_with_replacement
from typing import Any, NamedTuple

from exactnets.core import graph
from exactnets.core.claims import Claim, all_of
from exactnets.core.expr import Constant, Expr, Output, Product, Relu, Variable, as_expr, variable
from exactnets.core.quantifiers import Every, every
from exactnets.core.recurrence import Fold, power
from exactnets.core.sequences import as_steps, split, upto
from exactnets.core.tracing import Index
from exactnets.core.unknowns import Unknown, integer, sequence, size
from exactnets.prover.induction import guesses, loops
from exactnets.prover.induction.proving import QUICK, THOROUGH, Induction, lemma_for, new_size, unused_name
from exactnets.prover.induction.relations import Table, equation
from exactnets.prover.lemmas import Lemma
from exactnets.prover.sampling import LARGE, Sampler
from exactnets.runtime.budget import Budget

FEW_STEPS = 4
"""A recurrence of at most this many steps is simply unrolled."""
_MOST_BASES = 5


class Family(NamedTuple):
    fold: Fold
    subject: Unknown
    conditions: list[Claim]


def power_facts(bases: Sequence[Fraction], budget: Budget) -> list[Lemma]:
    """Signs, growth, order and products of powers, each by its own short induction."""
    n, bases = size("n"), bases[:_MOST_BASES]
    of = {base: power(base, n) for base in bases}
    claims = [(p > 0) & (p <= 1) if base < 1 else p >= 1 + (base - 1) * n for base, p in of.items()]
    claims += [of[a] <= of[b] for a, b in combinations(bases, 2) if b < 1 or a > 1]
    pairs = combinations_with_replacement(bases, 2)
    claims += [
        of[a] * of[b] == (1 if a * b == 1 else of[a * b]) for a, b in pairs if a * b == 1 or a * b in of
    ]
    induction = Induction(as_steps(n), [], [], budget)  # type: ignore[arg-type]
    induction.establish((claim, QUICK) for claim in claims)
    return induction.known


def monotonic(base: Fraction, known: Sequence[Lemma], budget: Budget) -> list[Lemma]:
    n, m = size("n"), size("m")
    later, earlier = power(base, n), base * power(base, m)
    claim = later <= earlier if base < 1 else later >= earlier
    return list(filter(None, [lemma_for(claim, [m < n], as_steps(n), known, budget)]))


def families(
    found: Sequence[tuple[Fold, Table]], symbols: Sequence[Any], conditions: Sequence[Claim]
) -> list[Family]:
    """Occurrences of one step share a family, whose box holds the arguments that any of them was seen to get."""
    groups: dict[tuple[str, Hashable], list[tuple[Fold, Table]]] = {}
    for fold, table in found:
        prefix, items = split(fold.children[0])
        if not loops.is_power(fold) and (prefix is not None or len(items) > FEW_STEPS) and table.rows:
            groups.setdefault((loops.shape(fold.function), _pattern(fold, symbols)), []).append((fold, table))
    return [_family(group, pattern, symbols, conditions) for (_, pattern), group in groups.items()]


def _pattern(fold: Fold, symbols: Sequence[Any]) -> tuple[Any, ...]:
    """For each argument: its number, or the first position of an argument that varies, or the parameter itself."""
    known, pattern = set(symbols), []
    for position, child in enumerate(fold.children[1:]):
        nodes = graph.walk([child])
        is_plain = set(graph.symbols([child])) <= known and not any(
            isinstance(n, Relu | Output) for n in nodes
        )
        is_parameter = not isinstance(child, Expr) or (is_plain and position >= len(fold.function.results))
        first = next(index for index, other in enumerate(fold.children[1:]) if other is child)
        pattern.append(
            ("number", child.value)
            if isinstance(child, Constant)
            else ("kept", id(child))
            if is_parameter
            else ("free", first)
        )
    return tuple(pattern)


def _family(
    group: list[tuple[Fold, Table]], pattern: Any, symbols: Sequence[Any], given: Sequence[Claim]
) -> Family:
    fold = group[0][0]
    children: list[Any] = list(fold.children[1:])
    kept = graph.symbols(
        [child for child, (kind, _) in zip(children, pattern, strict=True) if kind == "kept"]
    )
    conditions = [claim for claim in given if set(graph.symbols([claim])) <= set(kept)]
    for position, (kind, first) in enumerate(pattern):
        if kind == "free" and first == position:
            passed, *others = {one.children[1 + position] for one, _ in group}
            name = passed.name if isinstance(passed, Variable) and not others else "t"
            kept.append(free := variable(unused_name(name, kept)))
            conditions += _hull(
                free, [x for one, table in group for x in table.column(one.children[1 + position])]
            )
        children[position] = (
            children[position] if kind != "free" else kept[-1] if first == position else children[first]
        )
    count, run = new_size("n", kept)
    subject = run
    if loops.reads_items(fold) and isinstance(fold.function.inputs[len(fold.function.results)], Index):
        run = upto(count)
        # What is known of every row says nothing past the last.
        if any(isinstance(c, Every) for c in conditions) and set(graph.symbols(fold.children[:1])) <= set(
            kept
        ):
            conditions.append(count <= fold.children[0].length)  # type: ignore[attr-defined]
    elif loops.reads_items(fold):
        run = subject = sequence(unused_name("xs", kept))
        seen = [x for one, table in group for items in table.column(one.children[0]) for x in items]
        conditions += [every(run, lambda item: all_of(_hull(item, seen)))] if seen else []
    return Family(Fold(fold.function, run, *children), subject, conditions)


def _hull(term: Expr, values: Sequence[Fraction]) -> list[Claim]:
    low, high = min(values, default=-LARGE), max(values, default=LARGE)
    return [term >= math.floor(low)] * (low > -LARGE) + [term <= math.ceil(high)] * (high < LARGE)


def sampled(
    nodes: Sequence[Any], conditions: Sequence[Claim], count: int, budget: Budget, largest: int = 24
) -> Table:
    """A table of the nodes, with sizes as large as the numbers and the work allow."""
    sampler = Sampler(graph.symbols([*conditions, *nodes]), all_of(conditions), budget.tick)
    while True:
        before, trial = budget.meter.work, Table(list(sampler.points(3, largest, largest // 2)), budget.tick)
        tried = len(trial.rows)
        trial.include(nodes)
        if largest <= 4 or (
            len(trial.rows) == tried and (budget.meter.work - before) * count < 4 * QUICK * 3
        ):
            break
        largest = largest * 2 // 3
    table = Table([*sampler.points(count // 3, 3), *sampler.points(count - count // 3, largest)], budget.tick)
    table.include(nodes)
    return table


def n_samples(terms: guesses.Terms) -> int:
    return min(math.comb(len(terms.all) + 3, 3), 230) + 40


def invariants(family: Family, known: Sequence[Lemma], budget: Budget) -> tuple[list[Lemma], list[Lemma]]:
    """What is proved of the state: the bounds, and apart from those the equalities that are not linear."""
    fold, subject, conditions = family
    count = subject.length
    parameters = [as_expr(s) for s in graph.symbols(fold.children[1:]) if isinstance(s, Variable)]
    beside = [
        s for inner in loops.run_to_index(fold, subject) if not loops.is_power(inner) for s in inner.state
    ]
    powers = [power(base, count) for base in loops.bases([fold])]
    terms = guesses.Terms([count, *parameters], powers, [*beside, *fold.state])
    table = sampled(terms.all, conditions, n_samples(terms), budget)
    if len(table.rows) < 20:
        return [], []
    found = guesses.equalities(table, terms)
    linear = [relation for relation in found if len(next(iter(relation))) == 1]
    solved = {next(iter(relation))[0] for relation in linear}
    free = [
        term
        for index, term in enumerate(terms.all)
        if index not in solved and any(term is s for s in terms.states[len(beside) :])
    ]
    induction = Induction(subject, conditions, list(known), budget)
    simple = [
        *(equation(relation, terms.all) for relation in linear),
        *guesses.shrinking(table, free, terms.powers),
        *guesses.ranges(table, free, table.where(count <= 3)),
    ]
    bounds = induction.establish((claim, QUICK) for claim in simple)
    details = induction.establish(
        (equation(relation, terms.all), THOROUGH)
        for relation in guesses.essential(found, terms)[len(linear) :]
    )
    details += induction.persist()
    # An error speaks of no loop beside the sum, so matching would not find the equality behind it.
    induction.known += [replace(lemma, binding={}) for lemma in details if beside]
    for claim in guesses.errors(table, terms, found):
        if lemma := lemma_for(claim, conditions, None, induction.known, budget, THOROUGH):
            induction.known.append(lemma)
            bounds.append(lemma)
    curved = [
        lemma for lemma in details if any(isinstance(n, Product) for n in graph.walk([lemma.statement.claim]))
    ]
    return bounds + [lemma for lemma in details if lemma not in curved], curved


def first_steps(fold: Fold, conditions: Sequence[Claim], budget: Budget) -> Iterator[Lemma]:
    """A step may be taken first instead of last, and a change of the start may only shift the result."""
    _, start, captured = fold.parts(fold.children)
    symbols = graph.symbols(captured)
    for index in range(len(start)):
        symbols.append(
            variable(unused_name((*fold.function.parameters, *"s" * len(start))[index] or "s", symbols))
        )
    free = symbols[-len(start) :]
    conditions = [
        claim for claim in conditions if set(graph.symbols([claim])) <= set(graph.symbols(captured))
    ]
    count, run = new_size("n", symbols)
    longer, general = (Fold(fold.function, steps, *free, *captured) for steps in (as_steps(count + 1), run))
    moved = Fold(fold.function, run, *fold.function.apply([*free, as_expr(0), *captured]), *captured)
    claim = all_of(a == b for a, b in zip(longer.state, moved.state, strict=True))
    yield from filter(None, [lemma_for(claim, conditions, run, [], budget, THOROUGH, [longer])])
    fixed = [own if isinstance(own, Constant) else symbol for own, symbol in zip(start, free, strict=True)]
    if any(isinstance(own, Constant) for own in start):
        terms = guesses.Terms([*free, *Fold(fold.function, run, *fixed, *captured).state], [], general.state)
        found = guesses.equalities(sampled(terms.all, conditions, 80, budget, 6), terms, 2)
        claims = [equation(relation, terms.all) for relation in found[: len(start)]]
        if claims and (lemma := lemma_for(claims, conditions, run, [], budget, THOROUGH, [general])):
            yield lemma


def halves(fold: Fold, conditions: Sequence[Claim], budget: Budget) -> Iterator[Lemma]:
    """A sum or a product over a sequence is that of its two parts."""
    _, start, captured = fold.parts(fold.children)
    symbols = graph.symbols([*start, *captured])
    conditions = [claim for claim in conditions if set(graph.symbols([claim])) <= set(symbols)]
    # A fold of as many steps as an integer says is expanded, which the cases h = 0 and h = length need.
    items, cut = sequence(unused_name("xs", symbols)), integer(unused_name("h", symbols))
    whole, first, second = (
        Fold(fold.function, run, *start, *captured).state[0]
        for run in (items, items.part(0, cut), items.part(cut, items.length - cut))
    )
    table = sampled(
        [whole, first, second], conditions := [*conditions, cut >= 0, cut <= items.length], 12, budget, 6
    )
    for claim in (whole == first + second, whole == first * second):
        if table.holds(claim):
            yield from filter(None, [lemma_for(claim, conditions, items, [], budget, THOROUGH)])
