"""How far two runs drift apart when their steps multiply the state: by weights of a row, or by itself."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cache, reduce
from itertools import combinations
from typing import Any, NamedTuple

from exactnets.core import graph
from exactnets.core.claims import Claim, Comparison, all_of
from exactnets.core.expr import Expr, Output, Product, Sum, Variable, as_expr, variable
from exactnets.core.functions import maximum
from exactnets.core.graph import Node
from exactnets.core.recurrence import Fold
from exactnets.core.sequences import At, as_steps, at
from exactnets.prover.errors import blocks
from exactnets.prover.induction import loops
from exactnets.prover.induction.families import sampled
from exactnets.prover.induction.joint import Joint
from exactnets.prover.induction.proving import THOROUGH, lemma_for
from exactnets.prover.induction.relations import top
from exactnets.prover.lemmas import Lemma
from exactnets.prover.sampling import LARGE
from exactnets.runtime.budget import Budget

_POINTS, _LONGEST = 90, 5


class _Term(NamedTuple):
    weight: Fraction
    left: Expr
    right: Expr


def lemmas(joint: Joint, known: Sequence[Lemma]) -> Iterator[list[Lemma]]:
    """The known ones, and those claims on two of the loops that follow once the products of a step are bounded."""
    found = list(known)
    for claim in joint.claims[: joint.n_claims]:
        nodes = set(graph.walk([claim]))
        folds = [n for n in joint.loops if isinstance(n, Fold) and n in nodes and not loops.is_power(n)]
        for first, second in combinations(folds, 2):
            if len(first.state) == len(second.state) and any(map(multiplies, (first, second))):
                found += _Drift(joint, first, second, found).lemmas(claim)
    if len(found) > len(known):
        yield found


def multiplies(fold: Fold) -> bool:
    state = set(fold.function.inputs[: len(fold.state)])
    nodes = graph.walk(loops.opened(fold.function.results, only_loops=False))
    return any(isinstance(node, Product) and state & set(graph.symbols([node])) for node in nodes)


def around(results: Sequence[Node], centre: dict[Any, Expr], rate: Expr, budget: Budget) -> Iterator[Lemma]:
    """Hölder's inequality for how far each sum of products is from its value at the centre."""
    for dot in _dots(results, lambda node: not centre.keys().isdisjoint(graph.walk([node]))):
        if lemma := _holder(len(dot), budget):
            gaps = [term.right - graph.substitute([term.right], centre)[0] for term in dot]
            sizes = [abs(term.weight) * abs(term.left) for term in dot]
            each = [
                x
                for t, size, gap in zip(dot, sizes, gaps, strict=True)
                for x in (t.weight * t.left, size, gap)
            ]
            largest = _largest(abs(entry - value) for entry, value in centre.items())
            yield blocks.at(lemma, _variables(len(dot)), [*each, rate, largest])


class _Drift:
    def __init__(self, joint: Joint, first: Fold, second: Fold, known: Sequence[Lemma]) -> None:
        self.joint, self.folds, self.known = joint, (first, second), list(known)
        self.count, self.budget = joint.subject.length, joint.budget
        self.table = sampled([*first.state, *second.state], joint.conditions, _POINTS, self.budget, _LONGEST)
        self.envelope = cache(self._envelope)
        self.holder = cache(lambda count: _holder(count, self.budget))

    def lemmas(self, claim: Claim) -> list[Lemma]:
        guesses = [one for one in (*self._from_zero(claim), claim) if self.table.holds(one)]
        if not guesses or not self.table.rows:
            return []
        instances = list(self._instances())
        proved = (self._proved(guess, instances, THOROUGH) for guess in guesses)
        return next(([lemma] for lemma in proved if lemma), [])

    def _proved(self, claim: Claim, instances: Sequence[Lemma], most: float) -> Lemma | None:
        joint, lemmas = self.joint, [*self.known, *instances]
        return lemma_for(claim, joint.conditions, joint.subject, lemmas, self.budget, most) or None

    def _from_zero(self, claim: Claim) -> Iterator[Claim]:
        """An error that each step magnifies and adds to stays below c r^k only because it is below c (r^k - 1)."""
        if isinstance(claim, Comparison) and claim.relation != "==":
            value, bound = map(as_expr, claim.children)
            if self.joint.subject in set(graph.symbols([bound])) and not loops.reads_state(bound):
                (start,) = graph.substitute([bound], {self.joint.subject: as_steps(0)})
                yield from [] if self.table.holds(start == 0) else [value <= bound - start]

    def _instances(self) -> Iterator[Lemma]:
        """Of a b - a' b' = a (b - b') + (a - a') b', each part summed over the products that the step adds up."""
        first, second = self.folds
        steps = [(self._dots(first, first), self._dots(second, second))]
        if list(map(len, steps[0][0])) != list(map(len, steps[0][1])):
            steps = [(self._dots(fold, first), self._dots(fold, second)) for fold in self.folds]
        for own, other in (pair for sides in steps for pair in zip(*sides, strict=False)):
            pairs = list(zip(own, other, strict=False))
            yield from self._bounded(
                [_Term(p.weight, p.left, p.right - q.right) for p, q in pairs], self._size
            )
            yield from self._bounded(
                [_Term(p.weight, p.left - q.left, q.right) for p, q in pairs], self._size
            )

    def _dots(self, fold: Fold, source: Fold) -> list[list[_Term]]:
        """The sums of products in the next step of a fold, taken from the state of the source."""
        run, _, captured = fold.parts(fold.children)
        results = fold.function.apply([*source.state, at(run, [self.count]), *captured])
        return _dots(loops.opened(results, only_loops=False))

    def _bounded(self, terms: Sequence[_Term], size_of: Callable[[Expr], Expr]) -> Iterator[Lemma]:
        """Hölder's inequality for these terms, given a bound on the size of each factor."""
        terms = [term for term in terms if not self.table.holds(term.right == 0)]
        if not terms or not (lemma := self.holder(len(terms))):
            return
        sizes = [abs(term.weight) * size_of(term.left) for term in terms]
        total, largest = as_expr(sum(sizes)), _largest(size_of(term.right) for term in terms)
        values = [x for t, size in zip(terms, sizes, strict=True) for x in (t.weight * t.left, size, t.right)]
        yield blocks.at(lemma, _variables(len(terms)), [*values, self._above(total), self._above(largest)])

    def _above(self, size: Expr) -> Expr:
        """A simple multiple of 1 or of a parameter that the conditions seem to keep it below, or else itself."""
        if loops.reads_state(size) or not any(isinstance(node, At) for node in graph.walk([size])):
            return size
        fits = []
        parameters = [s for s in graph.symbols(self.joint.conditions) if isinstance(s, Variable)]
        for scale in (as_expr(1), *parameters):
            self.table.include([size, scale])
            pairs = zip(self.table.column(size), self.table.column(scale), strict=True)
            ratios = [a / b for a, b in pairs if b]
            if ratios and (factor := top(ratios)) and self.table.holds(size <= factor * scale):
                fits.append((ratios.count(factor), factor * scale))
        return max(fits, key=lambda fit: fit[0])[1] if fits else size

    def _size(self, value: Expr) -> Expr:
        is_state = isinstance(value, Output) and value.call in self.folds
        bound = self.envelope(value.children[0]) if is_state else None
        return abs(value) if bound is None else bound

    def _envelope(self, fold: Fold) -> Expr | None:
        """A proved bound on all entries of a state: a number, or a line in the count."""
        before, now = (
            _largest(abs(as_expr(x)) for x in state) for state in (fold.parts(fold.children)[1], fold.state)
        )
        (after,) = graph.substitute([now], {self.joint.subject: as_steps(self.count + 1)})
        start, highest, growth = (
            math.ceil(max(self.table.column(x), default=0)) for x in (before, now, after - now)
        )
        for bound in (
            (as_expr(highest), start + growth * self.count)[: 1 + (growth > 0)] if start < LARGE else ()
        ):
            claim = all_of((entry >= -bound) & (entry <= bound) for entry in fold.state)
            if self.table.holds(claim):

                def size_of(value: Expr, bound: Expr = bound) -> Expr:
                    return bound if isinstance(value, Output) and value.call is fold else abs(value)

                instances = [one for dot in self._dots(fold, fold) for one in self._bounded(dot, size_of)]
                if lemma := self._proved(claim, instances, THOROUGH / 4):
                    self.known.append(lemma)
                    return bound
        return None


def _largest(sizes: Iterable[Expr]) -> Expr:
    return as_expr(reduce(maximum, dict.fromkeys(sizes)))


def _dots(
    results: Sequence[Node], is_moving: Callable[[Node], bool] = loops.reads_state
) -> list[list[_Term]]:
    """The products of a state, by the sum that they are in. A sum that is used twice stands by itself."""
    nodes = graph.walk(results, lambda node: () if isinstance(node, Fold) else node.children)
    uses = Counter([*results, *(child for node in nodes for child in node.children)])
    found: dict[Node, list[_Term]] = {}
    for node in nodes:
        if isinstance(node, Product) and is_moving(node):
            found[node] = [_Term(Fraction(1), *sorted(map(as_expr, node.children), key=is_moving))]
        elif isinstance(node, Sum):
            found[node] = [
                term._replace(weight=weight * term.weight)
                for child, weight in zip(node.children, node.weights, strict=True)
                if uses[child] == 1
                for term in found.pop(child, ())
            ]
    return list(filter(None, found.values()))


def _variables(count: int) -> list[Variable]:
    return [
        *(variable(f"{name}{i + 1}") for i in range(count) for name in "amb"),
        variable("A"),
        variable("B"),
    ]


def _holder(count: int, budget: Budget) -> Lemma | None:
    """Hölder's inequality: the sum of a_i b_i is within A B, if the |a_i| add up to at most A and no |b_i| passes B."""
    *each, total, largest = _variables(count)
    terms = list(zip(each[::3], each[1::3], each[2::3], strict=True))
    product = blocks.product_lemma(budget)
    if not product:
        return None
    conditions = [c for a, m, b in terms for c in (a >= -m, a <= m, b >= -largest, b <= largest)]
    dot = as_expr(sum(a * b for a, _, b in terms))
    return (
        lemma_for(
            [dot >= -total * largest, dot <= total * largest],
            [*conditions, sum(each[1::3]) <= total, largest >= 0],
            None,
            [blocks.at(product, blocks.FACTORS, (*term, largest)) for term in terms],
            budget,
            THOROUGH,
        )
        or None
    )
