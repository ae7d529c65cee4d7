"""Invariants that tie together the recurrences of one statement, with their actual arguments and conditions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim
from exactnets.core.expr import Expr, Output, Variable
from exactnets.core.quantifiers import Every
from exactnets.core.recurrence import Fold, Tree, power
from exactnets.core.sequences import Length, Range, as_items, as_steps, split, value_of
from exactnets.core.unknowns import Unknown
from exactnets.prover.induction import guesses, loops
from exactnets.prover.induction.families import n_samples, sampled
from exactnets.prover.induction.proving import QUICK, THOROUGH, Induction, new_size
from exactnets.prover.induction.relations import Table, equation
from exactnets.prover.lemmas import Lemma
from exactnets.runtime.budget import Budget

_MOST_PARAMETERS = 5


def groups(roots: Sequence[Any], table: Table) -> list[list[Any]]:
    """The folds and trees of the roots that are run equally long, and not only as powers. The outermost come first."""
    found: dict[tuple[int, ...], list[Any]] = {}
    for node in graph.walk(roots):
        if isinstance(node, Fold | Tree) and split(node.children[0])[0] is not None:
            found.setdefault(tuple(map(len, table.column(node.children[0]))), []).append(node)
    return [
        group for group in found.values() if not all(isinstance(n, Fold) and loops.is_power(n) for n in group)
    ][::-1]


class Joint:
    """The loops of a group after some of their steps: all of a subject's, or the first k if that would change them."""

    def __init__(
        self, group: list[Any], claims: list[Claim], conditions: list[Claim], budget: Budget
    ) -> None:
        self.budget, self.n_claims = budget, len(claims)
        self.guards: list[Claim] = []
        runs = [node.children[0] for node in group]
        subject = runs[0]
        # A condition on each item holds of the first items too. Any other on the length may not.
        tying = [
            c
            for c in conditions
            if subject in set(graph.symbols([c])) and not (isinstance(c, Every) and c.children[0] is subject)
        ]
        is_plain = isinstance(subject, Unknown) and all(run is subject for run in runs)
        is_plain = is_plain and subject not in set(
            graph.symbols([child for node in group for child in node.children[1:]])
        )
        if is_plain and any(isinstance(node, Tree) for node in group):
            conditions, tying = (
                [*(c for c in conditions if not any(c is t for t in tying)), subject.length >= 1],
                [],
            )
        if is_plain and not tying:
            self.subject, self.loops, self.claims, self.conditions = subject, group, claims, conditions
            return
        count, self.subject = new_size("k", graph.symbols([*claims, *conditions]))
        moved = {node: node.rebuild([self._first(node, count), *node.children[1:]]) for node in group}
        counts = {run for run in runs if isinstance(run, Unknown)} | {
            s for run in runs if isinstance(run, Range) for s in graph.symbols(run.children[:1])
        }
        nodes = graph.walk([*claims, *conditions])
        lengths = {node: count for node in nodes if isinstance(node, Length) and node.children[0] in counts}
        within = {
            n: n.rebuild([as_items(n.children[0]).part(0, count), *graph.substitute(n.children[1:], moved)])
            for n in nodes
            if isinstance(n, Every) and n.children[0] in counts
        }
        self.loops, self.conditions = list(moved.values()), [*conditions, count <= runs[0].length]
        self.claims = [*graph.substitute(claims, moved | lengths | within), *graph.substitute(claims, moved)]
        about = [c for c in conditions if counts & set(graph.symbols([c]))]
        self.guards = list(guesses.sides(graph.substitute(about, moved | lengths)))

    def _first(self, node: Any, count: Expr) -> Any:
        return (
            node.children[0].part(0, count)
            if isinstance(node, Tree) or loops.reads_items(node)
            else self.subject
        )

    def lemmas(self, known: Sequence[Lemma]) -> Iterator[list[Lemma]]:
        """What is proved so far, after the likelier guesses and then after the others."""
        count, budget = self.subject.length, self.budget
        own = [node for node in self.loops if isinstance(node, Fold)]
        own += (inner := [one for fold in own for one in loops.run_to_index(fold, as_steps(count))])
        folds = [fold for fold in own if not loops.is_power(fold)]
        weights = {fold: weight for fold in folds for weight in guesses.weights_of(fold)}
        folds += weights.values()
        states = [
            *(node for node in self.loops if isinstance(node, Tree)),
            *(s for fold in folds for s in fold.state),
        ]
        symbols = [
            s
            for s in graph.symbols([*self.loops, *self.claims])
            if s.sort in ("real", "size", "integer") and s is not self.subject
        ]
        parameters = [s if isinstance(s, Variable) else value_of(s) for s in symbols[:_MOST_PARAMETERS]]
        # What a step takes from another loop is a constant to it.
        taken = [c for fold in folds for c in fold.parts(fold.children)[2] if isinstance(c, Expr)]
        parameters += dict.fromkeys(filter(loops.reads_state, taken))
        bases = sorted(
            {r for fold in own for p in range(len(fold.state)) if (r := fold.ratio(p)) and 0 < r != 1}
        )
        terms = guesses.Terms([*parameters, count], [power(base, count) for base in bases], states)
        table = sampled([*terms.all, *self.guards], self.conditions, n_samples(terms), budget)
        if len(table.rows) < 20:
            return
        claims = [
            (claim, THOROUGH)
            for claim in self.claims
            if self.subject in set(graph.symbols([claim])) and table.holds(claim)
        ]
        is_tree = any(isinstance(node, Tree) for node in self.loops)
        lines = [line for claim, _ in claims for line in guesses.evenly(claim, count, table, is_tree=is_tree)]
        found = guesses.equalities(table, terms)
        solved = {next(iter(relation)) for relation in found}
        first = len(terms.all) - len(states)
        free = terms._replace(
            states=[state for index, state in enumerate(states, first) if (index,) not in solved]
        )
        wanted = self.claims[: self.n_claims]
        induction = Induction(self.subject, self.conditions, list(known), budget, wanted)
        likely = [
            *(equation(r, terms.all) for r in guesses.essential(found, terms)),
            *guesses.ranges(table, free.states, table.where(count <= 3)),
        ]
        likely += guesses.guarded(table, terms, self.guards, found)
        induction.establish([*((claim, QUICK) for claim in likely), *((c, THOROUGH) for c in lines), *claims])
        yield _bringing(inner, induction.known)
        others = [*guesses.orders(table, free), *guesses.telescopes(table, free, folds, count)]
        hard = [*guesses.stretches(table, terms, folds)]
        for fold, weight in weights.items():
            totals = [n for n in graph.walk(self.claims) if isinstance(n, Output) and n.call is fold]
            hard += [
                g
                for claim in self.claims
                for total in totals
                for g in guesses.as_weighted_mean(claim, total, weight.state[0], table)
            ]
        if induction.establish(
            [*((claim, QUICK) for claim in others), *((claim, THOROUGH) for claim in hard)]
        ):
            yield _bringing(inner, induction.known)
        if induction.persist():
            yield _bringing(inner, induction.known)


def _bringing(inner: Sequence[Fold], lemmas: Sequence[Lemma]) -> list[Lemma]:
    """A claim has the loops inside a sum only at its index, so a lemma must not wait for them to be at hand."""
    outer = ([node for node in lemma.triggers if node not in inner] for lemma in lemmas)
    return [
        replace(lemma, triggers=own, _patterns=[]) if 0 < len(own) < len(lemma.triggers) else lemma
        for lemma, own in zip(lemmas, outer, strict=True)
    ]
