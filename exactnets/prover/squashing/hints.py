"""Proofs that need no search but a linear one, since each law, Taylor step and product is named."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from exactnets.checker.logic import Atoms, Formula, conclusion, is_constant
from exactnets.checker.writing import reach
from exactnets.core.claims import Claim, implies
from exactnets.core.expr import Variable, as_expr, variables
from exactnets.core.smooth import exp, log, tanh
from exactnets.prover.algebra import polys_of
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
    lemma: Fact | Lemma
    terms: Sequence[Any]


Hint = Law | Taylor | Use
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

    def lemma(self, fact: Fact | Lemma) -> Lemma:
        if isinstance(fact, Lemma):
            return fact
        if fact not in self._lemmas:
            # A divisor, or the argument of a logarithm, is called s.
            domain = Statement([], dict.fromkeys(fact.variables, (None, None))).domain
            statement = Statement(fact.claim, domain.where(*[_s > 0] * fact.claim.is_partial))
            if fact.hints:
                found: Any = self.certificate(statement, fact.hints)
            else:
                found = by_proof(Goal(statement, [], None, is_guess=True), self.budget)
            if not isinstance(found, Certificate):
                raise Unproved(found if found.why is Why.TIME else _STUCK)
            self._lemmas[fact] = Lemma.found(statement, found)
        return self._lemmas[fact]

    def certificate(
        self, statement: Statement, hints: Sequence[Hint], links: Sequence[Link] = ()
    ) -> Certificate:
        """The statement follows from the hints and the links. No net is opened."""
        budget, every = self.budget, [*hints, *(hint for _, own in links for hint in own)]
        lemmas = list(dict.fromkeys(self.lemma(hint.lemma) for hint in every if isinstance(hint, Use)))
        whole = [net for net in statement.nets if not net.bumps]
        theorem, (refutation,) = begin(statement.data, statement.arrays, lemmas, None, whole, budget)
        atoms, given = refutation.atoms, list(refutation.facts)
        # All at once, so that each net's arguments are read once.
        terms = [as_expr(term) for hint in every for term in hint.terms]
        preamble = Preamble(refutation, [*statement.symbols, Variable("item")])
        values = iter(preamble.values([*terms, *(claim for claim, _ in links)]))
        polys = {id(hint): [next(values) for _ in hint.terms] for hint in every}
        is_plain = not (links or statement.nets)

        def refute(facts: list[Formula], own: Sequence[Hint]) -> Proof:
            smooth, uses = Facts(atoms, [], budget.tick), []
            for hint in own:
                arguments = polys[id(hint)]
                if isinstance(hint, Use):
                    index = lemmas.index(self.lemma(hint.lemma))
                    holds = conclusion(refutation.lemmas[index], refutation.evaluator, arguments)
                    uses.append((["use", index, tuple(arguments)], holds.conjuncts()))
                elif isinstance(hint, Law):
                    smooth.law(hint.name, *arguments)
                elif not is_constant(value := atoms.smooth(hint.name, arguments[0])):
                    smooth.bits = hint.bits
                    smooth.taylor(max(value)[0], hint.order, hint.ends, arguments[1])
            facts = [*facts, *smooth.found, *(fact for _, new in uses for fact in new)]
            sealed = () if is_plain else _sealed(atoms, facts)
            if not isinstance(
                proof := by_splitting(atoms, facts, sealed, lambda _: None, budget.tick), Proof
            ):
                raise Unproved(_STUCK)
            for step, new in uses:
                proof = then(step, new, proof)
            return smooth.justify(proof)

        formulas = list(values)
        proof = refute([*given, *(part for formula in formulas for part in formula.conjuncts())], hints)
        for formula, (_, own) in zip(formulas, links, strict=True):
            if not proof.used.isdisjoint(formula.conjuncts()):
                denied = list(formula.negated().conjuncts())
                proof = node(either(formula), [(denied, refute(denied, own)), (formula.conjuncts(), proof)])
        return certify(theorem, [refutation], [listing(proof, given)], lemmas, budget)


def _sealed(atoms: Atoms, facts: Sequence[Formula]) -> set[int]:
    """All but the ReLUs of smooth terms, such as the absolute value of a difference of probabilities."""

    def is_opened(atom: int) -> bool:
        inside = reach(atoms, [atoms.arguments[atom]], calls) if atoms.kinds[atom] == "relu" else ()
        return any(atoms.kinds[inner] == "smooth" for inner in inside)

    calls = {atom for atom, kind in enumerate(atoms.kinds) if kind == "call"}
    return {atom for atom in reach(atoms, polys_of(facts), calls) if not is_opened(atom)}
