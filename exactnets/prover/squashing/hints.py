"""Proofs that need no search but a linear one, since each law, Taylor step and product is named."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from exactnets.checker.logic import Formula, conclusion, is_constant, join
from exactnets.core.claims import Claim, implies
from exactnets.core.domain import box
from exactnets.core.expr import Variable, as_expr, variables
from exactnets.core.smooth import exp, log, tanh
from exactnets.prover.attempts import Goal, begin, by_proof, certify
from exactnets.prover.certificate import Certificate
from exactnets.prover.lemmas import Lemma, Preamble
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.smooth.extents import Ends
from exactnets.prover.smooth.facts import WHOLE_LINE, Facts
from exactnets.prover.splitting import by_splitting
from exactnets.prover.statement import Statement
from exactnets.prover.steps import Proof, either, listing, node, then
from exactnets.runtime.budget import Budget

_STUCK = GaveUp(Why.NOTHING, "a step from the logits to the probabilities was not proved")


class Law(NamedTuple):
    name: str
    terms: Sequence[Any]


class Taylor(NamedTuple):
    """The rule `taylor` for name(terms[0]), around terms[1]."""

    name: str
    terms: Sequence[Any]
    order: int
    ends: Ends = WHOLE_LINE
    bits: int = 16


class Use(NamedTuple):
    fact: Fact
    terms: Sequence[Any]


class Open(NamedTuple):
    """The definition of the ReLU terms[0]."""

    terms: Sequence[Any]


Hint = Law | Taylor | Use | Open
Link = tuple[Claim, Sequence[Hint]]
"""A claim that follows from its own hints."""


@dataclass(frozen=True, eq=False)
class Fact:
    """A claim for all values of its variables. It is proved once a proof uses it, by a search if it has no hints."""

    variables: Sequence[Variable]
    claim: Claim
    hints: Sequence[Hint] = ()

    def __call__(self, *terms: Any) -> Use:
        return Use(self, terms)


def _keeps_sign(left: Any, right: Any) -> Claim:
    return implies(left >= 0, right >= 0) & implies(left > 0, right > 0)


_a, _b, _u, _A, _B, _s = variables("a b u A B s")
product = Fact(
    [_a, _b], implies((_a >= 0) & (_b >= 0), _a * _b >= 0) & implies((_a > 0) & (_b > 0), _a * _b > 0)
)
quotient = Fact([_a, _b, _s], _keeps_sign(_a + _b * _s, _a / _s + _b))
logarithm = Fact([_a, _s], _keeps_sign(exp(_a) - _s, _a - log(_s)) & _keeps_sign(_s - exp(_a), log(_s) - _a))
rises = {f.__name__: Fact([_a, _b], _keeps_sign(_a - _b, f(_a) - f(_b))) for f in (exp, tanh)}
tangent = Fact(
    [_u, _a, _A],
    implies((_A >= 0) & (exp(_a) >= _A), exp(_u) >= _A * (1 + _u - _a)),
    [
        Law("exp sign", [_u]),
        Taylor("exp", [_u, _a], 2),
        product(exp(_a) - _A, 1 + _u - _a),
        product(_A, _a - _u - 1),
    ],
)
chord = Fact(
    [_u, _a, _b, _A, _B],
    implies(
        (_a <= _u) & (_u <= _b) & (exp(_a) <= _A) & (exp(_b) <= _B),
        (_b - _a) * exp(_u) <= (_b - _u) * _A + (_u - _a) * _B,
    ),
    [
        hint
        for end, value, weight in ((_a, _A, _b - _u), (_b, _B, _u - _a))
        for hint in (Taylor("exp", [end, _u], 2), product(weight, value - exp(_u) * (1 + end - _u)))
    ],
)


class Unproved(Exception):
    def __init__(self, failure: GaveUp) -> None:
        self.failure = failure


class Prover:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self._lemmas: dict[Fact, Lemma] = {}

    def lemma(self, fact: Fact) -> Lemma:
        if fact not in self._lemmas:
            # A divisor, or the argument of a logarithm, is called s.
            domain = box(dict.fromkeys(fact.variables, (None, None)))
            statement = Statement(fact.claim, domain.where(*[_s > 0] * fact.claim.is_partial))
            if fact.hints:
                found: Any = self.certificate(statement, [(fact.claim, fact.hints)])
            else:
                found = by_proof(Goal(statement, [], None, is_guess=True), self.budget)
            if not isinstance(found, Certificate):
                raise Unproved(found if found.why is Why.TIME else _STUCK)
            self._lemmas[fact] = Lemma.found(statement, found)
        return self._lemmas[fact]

    def certificate(
        self, statement: Statement, links: Sequence[Link], cited: Lemma | None = None
    ) -> Certificate:
        """The statement follows from the links, and from a lemma on the same domain. No net is opened."""
        budget, every = self.budget, [hint for _, hints in links for hint in hints]
        facts = dict.fromkeys(hint.fact for hint in every if isinstance(hint, Use))
        lemmas = [*map(self.lemma, facts), *([cited] if cited else [])]
        whole = [net for net in statement.nets if not net.bumps]
        theorem, (refutation,) = begin(statement.data, statement.arrays, lemmas, None, whole, budget)
        budget.activity = "passing from the logits to the outputs"
        atoms, given, places = refutation.atoms, list(refutation.facts), {f: i for i, f in enumerate(facts)}
        # All at once, so that each net's arguments are read once.
        terms = [as_expr(term) for hint in every for term in hint.terms]
        preamble = Preamble(refutation, [*statement.symbols, Variable("item")])
        values = iter(preamble.values([*terms, *(claim for claim, _ in links)]))
        polys = {id(hint): [next(values) for _ in hint.terms] for hint in every}

        def use(index: int, arguments: list[Any]) -> tuple[list[Any], Formula]:
            holds = conclusion(refutation.lemmas[index], refutation.evaluator, arguments)
            return ["use", index, tuple(arguments)], holds

        def refute(facts: Sequence[Formula], hints: Sequence[Hint] = ()) -> Proof:
            smooth, uses, opened = Facts(atoms, [], budget.tick), [], set[int]()
            for hint in hints:
                arguments = polys[id(hint)]
                if isinstance(hint, Use):
                    uses.append(use(places[hint.fact], arguments))
                elif isinstance(hint, Open):
                    opened.update(max(arguments[0], default=()))
                elif isinstance(hint, Law):
                    smooth.law(hint.name, *arguments)
                elif not is_constant(value := atoms.smooth(hint.name, arguments[0])):
                    smooth.bits = hint.bits
                    smooth.taylor(max(value)[0], hint.order, hint.ends, arguments[1])
            facts = [*facts, *smooth.found, *(fact for _, holds in uses for fact in holds.conjuncts())]
            sealed = set(range(len(atoms.kinds))) - opened if statement.nets else ()
            proof = by_splitting(atoms, facts, sealed, lambda _: None, budget.tick)
            if not isinstance(proof, Proof):
                raise Unproved(_STUCK)
            for step, holds in uses:
                proof = then(step, holds.conjuncts(), proof)
            return smooth.justify(proof)

        formulas = list(values)
        linked = [part for formula in formulas for part in formula.conjuncts()]
        if cited:
            inputs = dict(zip(statement.symbols, refutation.inputs, strict=False))
            step, holds = use(len(places), [inputs[symbol] for symbol in cited.statement.symbols])
            proof = then(
                step, holds.conjuncts(), _inside(holds, given, lambda rest: refute([*rest, *linked]))
            )
        else:
            proof = refute([*given, *linked])
        for formula, (_, hints) in zip(formulas, links, strict=True):
            if not proof.used.isdisjoint(formula.conjuncts()):
                denied = formula.negated().conjuncts()
                proof = node(either(formula), [(denied, refute(denied, hints)), (formula.conjuncts(), proof)])
        return certify(theorem, [refutation], [listing(proof, given)], lemmas, budget)


def _inside(holds: Formula, given: Sequence[Formula], refute: Callable[[list[Formula]], Proof]) -> Proof:
    """A lemma says "outside the domain, or the claim". The thousands of sides of a box need no search."""
    if holds.word != "or":
        return refute([*given, *holds.conjuncts()])
    by_key = {fact.key(): fact for fact in given}
    clashes = {i: fact for i, part in enumerate(holds.parts) if (fact := by_key.get(part.negated().key()))}
    clashes = {i: fact for i, fact in clashes.items() if fact.is_sign}
    branches = [([holds.parts[i]], node(["clash", holds.parts[i], fact])) for i, fact in clashes.items()]
    groups, spent = [[i] for i in clashes], set(clashes.values())
    if rest := [i for i in range(len(holds.parts)) if i not in clashes]:
        left = list(join("or", [holds.parts[i] for i in rest]).conjuncts())
        branches.append((left, refute([*(fact for fact in given if fact not in spent), *left])))
        groups.append(rest)
    return node(["cases", holds, groups], branches) if groups else refute([holds])
