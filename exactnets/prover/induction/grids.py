"""Sums over all multi-indices of a loop over their entries, such as a product. They are taken one entry at a time.

If the steps for all values of entry k add up to ratio(k) times the state, the sum is the start times all the ratios.
The inductions are done once, for any step.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, all_of, implies
from exactnets.core.expr import Expr, Output, Product, Variable, as_expr, variables
from exactnets.core.grids import Digit, digit, shifted
from exactnets.core.integers import floor, is_whole
from exactnets.core.named import FunctionCall
from exactnets.core.quantifiers import for_all
from exactnets.core.recurrence import Fold, product_of, recurrence, total
from exactnets.core.sequences import as_items, at, upto
from exactnets.core.tracing import Index, walk_deep
from exactnets.core.unknowns import any_function, size
from exactnets.prover.induction.families import sampled
from exactnets.prover.induction.proving import QUICK, THOROUGH, lemma_for, new_size
from exactnets.prover.induction.relations import Table
from exactnets.prover.induction.sums import sums_in
from exactnets.prover.lemmas import Lemma
from exactnets.runtime.budget import Budget

_POINTS, _LARGEST = 9, 2
_BASE, _D, _K, _Q, _R, _T = map(size, ("K", "d", "k", "q", "r", "t"))
_START, _LOW, _HIGH, _P, _ENTRY = variables("start low high p entry")
_TERM, _RATIO = any_function("term"), any_function("ratio")
_FACTOR, _STEP = any_function("factor", 2), any_function("step", 3)


class _Unproved(Exception):
    pass


def has_digits(roots: Sequence[graph.Node]) -> bool:
    return any(isinstance(node, Digit) for node in walk_deep(roots))


def stages(
    claim: Claim, conditions: Sequence[Claim], known: Sequence[Lemma], budget: Budget
) -> Iterator[list[Lemma]]:
    """The values of the claim's sums over grids, and the claim with those in their place."""
    search = _Grids(conditions, known, budget)
    values, lemmas, lengths = {}, [], []
    for node in sums_in([claim]):
        if has_digits([node]):
            with suppress(_Unproved):
                values[node], length, lemma = search.value(node)
                lemmas.append(lemma)
                lengths += graph.symbols([length])
        elif isinstance(count := as_items(node.call.children[0]).length, Product):
            with suppress(_Unproved):
                lemmas += search.in_blocks(node, count, claim)
    (simpler,) = graph.substitute([claim], values)
    for subject in dict.fromkeys([None, *lengths]) if values else ():
        with suppress(_Unproved):
            yield [*lemmas, _proved(budget, simpler, conditions, subject, known)]
            return
    if lemmas:
        yield [*known, *lemmas]


class _Grids:
    def __init__(self, conditions: Sequence[Claim], known: Sequence[Lemma], budget: Budget) -> None:
        self.conditions, self.known, self.budget = conditions, known, budget
        self.proved = partial(_proved, budget)
        self.blocks, self.theorem = cache(self._blocks), cache(self._theorem)

    def in_blocks(self, node: Any, count: Product, claim: Claim) -> list[Lemma]:
        """A sum of M K terms is M sums of K, which helps if the claim has other sums."""
        orders = (count.children, count.children[::-1]) if len(sums_in([claim])) > 1 else ()
        return [_at(self.blocks(), {_Q: rows, _BASE: each, _TERM: _term(node)}) for rows, each in orders]

    def value(self, node: Any) -> tuple[Expr, Expr, Lemma]:
        """A sum's value, the length of its multi-indices, and the lemma that gives the value."""
        number, subject = new_size("j", graph.symbols([node, *self.conditions]))
        term = _term(node)(number)
        while isinstance(term, Output) and isinstance(term.call, FunctionCall):
            term = term.call.body()[term.index]
        if not isinstance(term, Output) or not isinstance(fold := term.call, Fold) or len(fold.state) > 1:
            raise _Unproved
        (run, start, *captured), state, place = fold.children, Variable("p"), Index("k")
        (written,) = fold.function.apply([state, at(run, [place]), *captured])
        entries = [n for n in graph.walk([written]) if isinstance(n, Output) and isinstance(n.call, Digit)]
        entries = [entry for entry in entries if entry.call.children[0] is number]

        def moved(expr: Any, p: Any, k: Any, r: Any) -> Any:
            k = k if is_whole(k) else floor(k)
            return graph.substitute(
                [expr], {state: as_expr(p), place: k} | dict.fromkeys(entries, as_expr(r))
            )[0]

        step, length = partial(moved, written), as_items(run).length
        if not entries or subject in set(graph.symbols([start, length, step(state, place, place)])):
            raise _Unproved
        base = as_expr(entries[0].call.children[2])
        values = {_BASE: base, _D: length, _K: length, _START: start}
        others = [child for child in written.children if child is not state]
        if isinstance(written, Product) and len(others) == 1 and state not in set(graph.symbols(others)):
            factor = partial(moved, others[0], state)
            value = as_expr(start) * product_of(upto(length), lambda k: total(upto(base), partial(factor, k)))
            return value, length, _at(self.theorem(True), values | {_FACTOR: factor})

        table = sampled([term, start, base], [*self.conditions, length >= 1], _POINTS, self.budget, _LARGEST)
        ratio = _ratio(table, total(upto(base), lambda r: step(start, as_expr(0), r)), start)
        seen = [*table.column(term), *table.column(start)]
        low, high = math.floor(min(seen)), math.ceil(max(seen))
        premises = _premises(step, lambda k: ratio, base, length, low, high)
        lemmas = [self.proved(for_all(premise), self.conditions, None, self.known) for premise in premises]
        general = _at(
            self.theorem(False), values | {_STEP: step, _RATIO: lambda k: ratio, _LOW: low, _HIGH: high}
        )
        value = as_expr(start) * (1 if ratio == 1 else ratio**length)
        powers = product_of(upto(_D), lambda k: 1) == 1
        lemmas += [_at(self.proved(powers, [], _D, []), {_D: length})] if ratio == 1 else []
        return value, length, self.proved(node == value, self.conditions, None, [general, *lemmas])

    def _blocks(self) -> Lemma:
        def part(first: Expr, count: Expr) -> Any:
            return total(upto(count), lambda i: _TERM(first + i))

        parted = self.proved(total(upto(_T + _R), _TERM) == total(upto(_T), _TERM) + part(_T, _R), [], _R, [])
        claim = total(upto(_Q * _BASE), _TERM) == total(upto(_Q), lambda q: part(q * _BASE, _BASE))
        return self.proved(claim, [], _Q, [_at(parted, {_T: _Q * _BASE, _R: _BASE})])

    def _theorem(self, is_product: bool) -> Lemma:
        """The multi-index q K + r is the multi-index q, and then r."""
        proved, child = self.proved, _Q * _BASE + _R
        step = (lambda p, k, r: p * _FACTOR(k, r)) if is_product else _STEP
        ratio = (lambda k: total(upto(_BASE), lambda r: _FACTOR(k, r))) if is_product else _RATIO

        def state(j: Any, steps: Any, length: Any) -> Any:
            return recurrence(_START, lambda p, k: step(p, k, digit(j, length - 1 - k, _BASE))).over(
                upto(steps)
            )

        def children(q: Any, count: Any) -> Any:
            return total(upto(count), lambda r: state(q * _BASE + r, _K + 1, _K + 1))

        def parents(count: Any) -> Any:
            return total(upto(count), lambda q: state(q, _K, _K))

        below, parent = [_R < _BASE], state(_Q, _K, _K)
        shift = proved(shifted(child, _T + 1, _BASE) == shifted(_Q, _T, _BASE), below, _T, [])
        earlier = proved(digit(child, _T + 1, _BASE) == digit(_Q, _T, _BASE), below, None, [shift])
        last = proved(digit(child, 0, _BASE) == _R, below, None, [])
        alike = proved(state(child, _K, _K + _T + 1) == state(_Q, _K, _K + _T), below, _K, [earlier])
        given, known, so_far = list[Claim](), [], parent * total(upto(_R), lambda r: _FACTOR(_K, r))
        if not is_product:
            cases = _premises(_STEP, _RATIO, _BASE, _D, _LOW, _HIGH)
            given = [*map(for_all, cases), _LOW <= _START, _START <= _HIGH, _K <= _D]
            adds_up = proved(cases[0](_P, _K), given[:1], None, [])
            stays = proved(cases[1](_P, _K, _ENTRY), given[1:2], None, [])
            now = state(_Q, _K, _T)
            stays = _at(stays, {_P: now, _ENTRY: digit(_Q, _T - 1 - _K, _BASE)})
            within = proved((now >= _LOW) & (now <= _HIGH), given[1:], _K, [stays])
            known = [_at(within, {_T: _K}), _at(adds_up, {_P: parent})]
            so_far = total(upto(_R), lambda r: _STEP(parent, _K, r))
        row = proved(children(_Q, _R) == so_far, [_R <= _BASE], _R, [_at(alike, {_T: 0}), last])
        claim = total(upto(_Q), lambda q: children(q, _BASE)) == ratio(_K) * parents(_Q)
        level = proved(claim, [*given, _K < _D] if given else [], _Q, [_at(row, {_R: _BASE}), *known])
        count = _BASE**_K
        lemmas = [
            _at(level, {_Q: count}),
            _at(self.blocks(), {_Q: count, _TERM: lambda j: state(j, _K + 1, _K + 1)}),
        ]
        return proved(parents(count) == _START * product_of(upto(_K), ratio), given, _K, lemmas)


def _premises(step: Any, ratio: Any, base: Expr, length: Expr, low: Any, high: Any) -> list[Any]:
    """For a state from `low` to `high`, the steps add up as the ratio says, and each stays in that range."""

    def given(p: Any, k: Any, claim: Any) -> Claim:
        return implies([low <= p, p <= high, k >= 0, k < length], claim)

    return [
        lambda p, k: given(p, k, total(upto(base), lambda r: step(p, k, r)) == ratio(k) * p),
        lambda p, k, r: given(p, k, [step(p, k, r) >= low, step(p, k, r) <= high]),
    ]


def _ratio(table: Table, whole: Any, start: Any) -> Any:
    table.include([whole := as_expr(whole)])
    ratios = {a / b for a, b in zip(table.column(whole), table.column(start), strict=True) if b}
    if len(ratios) != 1:
        raise _Unproved
    return max(ratios)


def _term(node: Any) -> Callable[[Any], Any]:
    run, start, *captured = node.call.children
    return lambda i: node.call.function.apply([start, at(run, [i]), *captured])[0]


def _at(lemma: Lemma, values: dict[Any, Any]) -> Lemma:
    """A size may be given any count, as the lemma is about the number of its items."""
    sizes = {key: value for key, value in values.items() if isinstance(key, Expr) and key.children}
    others = graph.bindings({key: value for key, value in values.items() if key not in sizes})
    return replace(lemma, binding=others | {key.children[0]: upto(value) for key, value in sizes.items()})


def _proved(
    budget: Budget, claim: Claim, conditions: Sequence[Claim], subject: Any, known: Sequence[Lemma]
) -> Lemma:
    subject = subject.children[0] if isinstance(subject, Expr) else subject
    for most, is_literal in ((QUICK, True), (THOROUGH, False))[not known :]:
        if lemma := lemma_for(all_of([claim]), conditions, subject, known, budget, most, (), is_literal):
            return replace(lemma, binding={})
    raise _Unproved
