"""Claims about sums over data, in which a condition on pairs of rows leaves at most one term that is not 0.

The claim is taken apart: an index for each "every", and one term for each such sum. The inductions are done once, for
the sum of any function. What is left are small claims about one or two rows, and logic that joins them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import permutations
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, Comparison, all_of, implies, parts
from exactnets.core.expr import Expr, Product, Relu, Sum, Variable, as_expr, variable
from exactnets.core.integers import is_whole
from exactnets.core.quantifiers import Every, every
from exactnets.core.recurrence import total
from exactnets.core.sequences import at, upto
from exactnets.core.tracing import Index, walk_deep
from exactnets.core.unknowns import any_function, integer, size
from exactnets.prover.attempts import Goal, Outcome, begin, certify
from exactnets.prover.induction import loops
from exactnets.prover.induction.proving import THOROUGH, lemma_for, unused_name
from exactnets.prover.induction.sums import sums_in
from exactnets.prover.lemmas import Lemma, Preamble
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.splitting import by_splitting
from exactnets.prover.statement import Statement
from exactnets.prover.steps import listing
from exactnets.runtime.budget import Budget

_N, _B, _TERM, _OTHER = size("n"), integer("b"), any_function("term"), any_function("other")
_SUM, _NOWHERE = total(upto(_N), _TERM), as_expr(-1)

Conditions = Sequence[Claim]


def _alone(term: Any, count: Expr, place: Expr) -> Claim:
    return every(upto(count), lambda i: implies(i != place, term(i) == 0))


def _of_one_sign(sign: int) -> Claim:
    passes = every(upto(_N), lambda i: sign * _SUM >= sign * _TERM(i))
    return implies(every(upto(_N), lambda i: sign * _TERM(i) >= 0), (sign * _SUM >= 0) & passes)


def _by_comparison(relation: str) -> Claim:
    each = every(upto(_N), lambda i: Comparison(_TERM(i), relation, _OTHER(i)))
    return implies(each, Comparison(_SUM, relation, total(upto(_N), _OTHER)))


_IS_AMONG = (_B >= 0) & (_B < _N)
_WEIGHTED = total(upto(_N), lambda i: _OTHER(i) * _TERM(i))
_ONE_TERM = implies(
    _alone(_TERM, _N, _B),
    implies(_IS_AMONG, _OTHER(_B) * _TERM(_B) == _WEIGHTED) & implies(~_IS_AMONG, _WEIGHTED == 0),
)
_SIGNS = [_of_one_sign(1), _of_one_sign(-1)]
_COMPARED = {relation: _by_comparison(relation) for relation in ("==", "<=")}


class _Unproved(Exception):
    pass


def suits(statement: Statement) -> bool:
    """Whether it has a sum, and a condition that ranges over two indices."""
    ranging = [node for node in graph.walk([statement.domain.condition]) if isinstance(node, Every)]
    inner = walk_deep([result for node in ranging for result in node.function.results])
    return any(isinstance(node, Every) for node in inner) and bool(sums_in(walk_deep([statement.claim])))


def by_terms(goal: Goal, budget: Budget) -> Outcome:
    statement, search = goal.statement, _Search(goal, budget)
    failure = GaveUp(Why.NOTHING, "its sums were not reduced to single terms")
    try:
        lemmas = search.lemmas(statement.goal, statement.conditions)
    except _Unproved:
        return failure
    theorem, (refutation,) = begin(statement.data, statement.arrays, lemmas, None, [], budget)
    preamble = Preamble(refutation, [*statement.symbols, Variable("item")])
    for symbol, meaning in search.meanings.items():
        preamble.define(symbol, meaning)
    preamble.add_given(lemmas)
    atoms, facts = refutation.atoms, [*preamble.given, *preamble.learnt]
    sealed = {atom for atom in range(len(atoms.kinds)) if atom not in atoms.naturals}
    if not (proof := by_splitting(atoms, facts, sealed, lambda values: None, budget.tick)):
        return failure
    return certify(theorem, [refutation], [listing(preamble.justify(proof), preamble.given)], lemmas, budget)


class _Search:
    def __init__(self, goal: Goal, budget: Budget) -> None:
        self.goal, self.budget = goal, budget
        self.meanings: dict[Any, Any] = {}
        """For each new symbol: the sum that it stands for, or the "every" that fails at it if anywhere."""
        self._rules: dict[Claim, Lemma] = {}
        self._pairs: dict[str, Lemma | None] = {}

    def lemmas(self, claim: Any, conditions: Conditions, *, reduces: bool = True) -> list[Lemma]:
        """Those from which the claim follows under the conditions by logic alone."""
        if (word := getattr(claim, "word", "")) == "and":
            return [one for part in claim.children for one in self.lemmas(part, conditions, reduces=reduces)]
        if word == "implies":
            premise, rest = claim.children
            return self.lemmas(rest, [*conditions, *parts(premise)], reduces=reduces)
        if isinstance(claim, Every):
            return [
                one
                for _, bounds, case in self._cases(claim)
                for one in self.lemmas(case, [*conditions, *bounds], reduces=reduces)
            ]
        if not reduces:
            return [self._directly(claim, conditions)]
        (opened,) = loops.opened([claim])
        claim = claim if len(sums_in([claim])) == len(sums_in([opened])) else opened
        sums = sums_in([claim])
        if (
            getattr(claim, "relation", "") in _COMPARED
            and set(claim.children) == set(sums)
            and len(sums) == 2
        ):
            with suppress(_Unproved):
                return self._compared(claim, conditions)
        return self._reduced(claim, conditions, sums, {}, {})

    def _cases(self, claim: Any) -> Iterator[tuple[Expr, list[Claim], Claim]]:
        """The indices at which an "every" may fail, each with its bounds and with the condition there."""
        run, *captured = claim.children
        count = run.length
        # Of n + 2 items, the checker lists the last two.
        listed = int(count.offset) if isinstance(count, Sum) and is_whole(count, natural=True) else 0
        first = integer(self._name("i"))
        self.meanings[first.children[0]] = claim
        for index in (first, *(count - k for k in range(listed, 0, -1))):
            bounds = [index >= 0, index < count]
            yield index, bounds, claim.function.apply([at(run, [index]), *captured])[0]

    def _compared(self, claim: Any, conditions: Conditions) -> list[Lemma]:
        (left, count), (right, _) = map(_terms, claim.children)
        each = every(upto(count), lambda i: Comparison(left(i), claim.relation, right(i)))
        rule = self._rule(_COMPARED[claim.relation], count, {_TERM: left, _OTHER: right})
        return [rule, *self.lemmas(each, conditions)]

    def _reduced(
        self,
        claim: Claim,
        conditions: Conditions,
        sums: Sequence[Any],
        values: dict[Any, Expr],
        supports: dict[str, tuple[Expr, Conditions]],
    ) -> list[Lemma]:
        """`values` has a term for each sum that was reduced so far, and `sums` those that are yet to be tried.

        `supports` has the index beside which a factor is 0, and what a case supposes of that.
        """
        if not sums:
            names = {node: variable(self._name("s", node)) for node in values}
            known = [claim for _, supposed in supports.values() for claim in supposed]
            known += [names[node] == value for node, value in values.items()]
            return [self._directly(graph.substitute([claim], names)[0], [*conditions, *known])]
        node, *others = sums
        term, count = _terms(node)
        weight, factor = _factors(term)
        name = repr(_alone(factor, count, _NOWHERE))
        try:
            cases, lemmas = (
                ([(*supports[name], [])], []) if name in supports else self._places(factor, count, conditions)
            )
        except _Unproved:
            return self._reduced(claim, conditions, others, values, supports)
        for place, supposed, bounds in cases:
            lemmas.append(self._rule(_ONE_TERM, count, {_TERM: factor, _OTHER: weight, _B: place}))
            value = as_expr(0) if place is _NOWHERE else term(place)
            lemmas += self._reduced(
                claim,
                [*conditions, *bounds],
                others,
                values | {node: value},
                supports | {name: (place, supposed)},
            )
        return lemmas

    def _places(
        self, factor: Any, count: Expr, conditions: Conditions
    ) -> tuple[list[tuple[Expr, Conditions, Conditions]], list[Lemma]]:
        """Cases, each with the index beside which the factor is 0: the latest that is known, or else another."""
        below: list[Any] = [c.children for c in conditions if getattr(c, "relation", "") == "<"]
        place = [_NOWHERE, *(a for a, b in below if is_whole(a) and repr(b) == repr(count))][-1]
        alone = _alone(factor, count, place)
        with suppress(_Unproved):
            return [(place, [], [])], self.lemmas(alone, conditions, reduces=False)
        cases: list[tuple[Expr, Conditions, Conditions]] = [(place, [alone], [])]
        lemmas = []
        for index, bounds, case in self._cases(alone):
            only = _alone(factor, count, index)
            for other, _, _ in self._cases(only):
                lemmas += self._apart(factor, count, index, other)
            cases.append((index, [~case, only], bounds))
        return cases, lemmas

    def _apart(self, factor: Any, count: Expr, first: Expr, second: Expr) -> list[Lemma]:
        """That the factor is 0 at one of two indices. It is proved once, from the statement's own conditions."""
        i, j = (integer(unused_name(name, self.goal.statement.symbols)) for name in "ab")
        claim = (factor(i) == 0) | (factor(j) == 0)
        if (name := repr(claim)) not in self._pairs:
            self._pairs[name] = None
            self._pairs[name] = self._directly(
                claim, [*self.goal.statement.conditions, i >= 0, i < j, j < count]
            )
        if (lemma := self._pairs[name]) is None:
            raise _Unproved
        return [
            replace(lemma, binding=graph.bindings({i: a, j: b})) for a, b in permutations((first, second))
        ]

    def _directly(self, claim: Claim, conditions: Conditions) -> Lemma:
        """Of a sum that is left, only this is used: if its terms have one sign, it passes each of them."""
        left = [_terms(node) for node in dict.fromkeys(n for c in (claim, *conditions) for n in sums_in([c]))]
        signs = [self._rule(rule, count, {_TERM: term}) for term, count in left for rule in _SIGNS]
        return self._proved(claim, conditions, None, [*self.goal.lemmas, *signs])

    def _rule(self, rule: Claim, count: Expr, values: dict[Any, Any]) -> Lemma:
        if rule not in self._rules:
            self._rules[rule] = self._proved(rule, [], _N.children[0], [])
        return replace(self._rules[rule], binding=graph.bindings(values) | {_N.children[0]: upto(count)})

    def _proved(self, claim: Claim, conditions: Conditions, subject: Any, known: Sequence[Lemma]) -> Lemma:
        if (lemma := lemma_for(all_of([claim]), conditions, subject, known, self.budget, THOROUGH)) is None:
            raise _Unproved
        return replace(lemma, binding={})

    def _name(self, wanted: str, meaning: Any = None) -> str:
        name = unused_name(wanted, [*self.goal.statement.symbols, *self.meanings])
        if meaning is not None:
            self.meanings[variable(name)] = meaning
        return name


def _terms(node: Any) -> tuple[Any, Expr]:
    """A sum's term as a function of the index, and its count."""
    run, start, *captured = node.call.children
    return lambda i: node.call.function.apply([start, at(run, [i]), *captured])[0], run.length


def _factors(term: Any) -> tuple[Any, Any]:
    """A term as a weight times the factor that makes it 0, which sums with other weights then share."""
    product = term(Index("index"))
    sides = [k for k in (0, 1) if isinstance(product, Product) and isinstance(product.children[k], Relu)]
    if len(sides) != 1:
        return lambda i: 1, term
    return lambda i: term(i).children[1 - sides[0]], lambda i: term(i).children[sides[0]]
