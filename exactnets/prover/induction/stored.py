"""Digits stored in one number, as a sum of d(i) * r^i, and read back at an index by floors or by a recurrence.

The rest from digit k on is written by Horner's rule from the last digit. With no power in it, it has linear bounds.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, all_of
from exactnets.core.expr import Expr, Output, as_expr
from exactnets.core.integers import Floor, floor
from exactnets.core.recurrence import Fold, power, recurrence
from exactnets.core.sequences import at, split, upto
from exactnets.prover.induction import loops
from exactnets.prover.induction.families import sampled
from exactnets.prover.induction.proving import THOROUGH, lemma_for, new_size
from exactnets.prover.induction.sums import sums_in
from exactnets.prover.induction.tails import cut
from exactnets.prover.lemmas import Lemma
from exactnets.runtime.budget import Budget

_POINTS, _LONGEST = 45, 6


def stages(
    claims: Sequence[Claim], conditions: Sequence[Claim], known: Sequence[Lemma], budget: Budget
) -> Iterator[list[Lemma]]:
    index, subject = new_size("k", graph.symbols([*claims, *conditions]))
    for node in sums_in(claims):
        readers = [
            n for n in graph.walk(claims) if isinstance(n, Floor | Fold) and node in set(graph.walk([n]))
        ]
        if not readers:
            continue
        fold: Any = node.call
        run, start, *captured = fold.children
        (term,) = loops.opened(fold.function.apply([start, at(run, [index]), *captured]), only_loops=False)
        scales = [
            n for n in graph.walk([term]) if isinstance(n, Output) and subject in set(graph.symbols([n]))
        ]
        if len(scales) == 1 and (ratio := getattr(scales[0].call, "base", None)) and 0 < ratio < 1:
            (digit,) = graph.substitute([term], {scales[0]: as_expr(1)})
            symbols = set(graph.symbols(readers))
            own = [claim for claim in conditions if set(graph.symbols([claim])) <= symbols]
            if found := list(_Number(node, digit, ratio, index, own, budget).lemmas(readers)):
                yield [*known, *found]


@dataclass
class _Number:
    node: Any
    digit: Any
    ratio: Fraction
    index: Any
    conditions: Sequence[Claim]
    budget: Budget

    @property
    def length(self) -> Any:
        return self.node.call.children[0].length

    def lemmas(self, readers: Sequence[Any]) -> Iterator[Lemma]:
        k, n, ratio = self.index, self.length, self.ratio
        rest = self._last(n - k)
        nodes = [self.digit, rest, *graph.symbols(readers)]
        table = sampled(nodes, [*self.conditions, k < n], _POINTS, self.budget, _LONGEST)
        digits = {Fraction(0), *table.column(self.digit)}
        low, high, last = min(digits) / (1 - ratio), max(digits) / (1 - ratio), self._last(k)
        bounded = self._proved((last > low if low else last >= 0) & (last < high if high else last <= 0), [])
        head = cut(self.node.call, k).state[0]
        horner = bounded and self._proved(head + power(ratio, k) * rest == self._last(n), [])
        if not bounded or not horner:
            return
        given = [self._at(horner, n), self._at(bounded, n - k), self._at(bounded, n - k - 1)]
        for claim, places in self._guesses(readers, digits):
            if table.holds(claim) and (lemma := self._proved(claim, given)):
                for place in places:
                    yield self._at(lemma, place)
                    yield from (self._at(bounded, n - place - ahead) for ahead in (0, 1))

    def _guesses(self, readers: Sequence[Any], digits: set[Fraction]) -> Iterator[tuple[Claim, list[Any]]]:
        """What holds once k digits are read, and the counts at which the readers need that."""
        k, base, rest = self.index, 1 / self.ratio, self._last(self.length - self.index)
        for fold in readers:
            if isinstance(fold, Fold) and (prefix := split(fold.children[0])[0]) is not None:
                starts = fold.parts(fold.children)[1]
                moved = zip(
                    cut(fold, k).state, starts, graph.substitute(starts, {self.node: rest}), strict=True
                )
                if claims := [state == new for state, old, new in moved if new is not old]:
                    yield all_of(claims), [prefix.length]
        inside = graph.walk([node for node in readers if isinstance(node, Floor)])
        runs: dict[Any, None] = dict.fromkeys(
            n.children[0] for n in inside if isinstance(n, Fold) and n.base == base
        )
        if runs and base.denominator == 1 and any(digits):
            unit = Fraction(
                math.gcd(*(d.numerator for d in digits)), math.lcm(*(d.denominator for d in digits))
            )
            whole = recurrence(0, lambda head, i: base * head + floor(self._digit(i) / unit)).over(upto(k))
            yield power(base, k) * self.node == base * unit * whole + rest, [run.length for run in runs]

    def _digit(self, place: Any) -> Any:
        return graph.substitute([self.digit], {self.index: as_expr(place)})[0]

    def _last(self, count: Expr) -> Any:
        """The number that the last so many digits make."""
        step = recurrence(0, lambda rest, i: self._digit(self.length - 1 - i) + self.ratio * rest)
        return step.over(upto(count))

    def _proved(self, claim: Claim, known: Sequence[Lemma]) -> Lemma | None:
        conditions = [*self.conditions, self.index <= self.length]
        return lemma_for(claim, conditions, self.index.children[0], known, self.budget, THOROUGH)

    def _at(self, lemma: Lemma, count: Expr) -> Lemma:
        return replace(lemma, binding={self.index.children[0]: upto(count)})
