"""Claims with the proof that each equals its formula, and reasoning by the shape of formulas."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from exactnets.checker.logic import Poly, key, negative
from exactnets.lean.algebra import Algebra, Number, holding
from exactnets.lean.table import FALSE, PROP, Equation, K, Part, congruence, function, named, variable

_OPPOSITE = {">=": ">", ">": ">=", "==": "!=", "!=": "==", "and": "or", "or": "and"}
_DENIALS = {">=": "not_ge", ">": "not_gt", "==": "not_eq", "!=": "not_ne", "and": "not_And", "or": "not_Or"}
_COMPARISONS = {"<=": ("le", ">="), "<": ("lt", ">"), "==": ("eq", "==")}


@dataclass(eq=False)
class Form:
    """A formula of the checker's, but with "and" and "or" of two halves, or of none."""

    word: str
    term: Part
    poly: Poly
    halves: Sequence[Form] = ()
    denial: Claim | None = None

    def parts(self, word: str) -> list[Form]:
        return [part for half in self.halves for part in half.parts(word)] if self.word == word else [self]

    @cached_property
    def key(self) -> Hashable:
        own = self.parts(self.word) if self.halves else []
        return self.word, key(self.poly), frozenset([part.key for part in own])


class Fact(NamedTuple):
    form: Form
    proof: Part

    def conjuncts(self) -> list[Fact]:
        if self.form.word != "and":
            return [self]
        terms = [half.term for half in self.form.halves]
        sides = zip(self.form.halves, ("And.left", "And.right"), strict=False)
        return [
            own for half, side in sides for own in Fact(half, named(side)(*terms, self.proof)).conjuncts()
        ]

    def by_cases(self, goal: Part, case: Callable[[Fact], Part]) -> Part:
        """A proof of the goal from one for each part of an "or", in order."""

        def implied(form: Form) -> Part:
            # No case stands inside another's binder, under which Lean would copy all that they share.
            if form.word != "or":
                return function([given := variable(form.term)], case(Fact(form, given)))
            if not form.halves:
                return named("False.elim 0")(goal)
            return named("either")(*(half.term for half in form.halves), goal, *map(implied, form.halves))

        return implied(self.form)(self.proof) if self.form.word == "or" else case(self)

    def entails(self, goal: Form) -> Part:
        """A formula with the same parts, perhaps in another order; or an "or" of which this is a part."""
        if goal.word == "or" and self.form.word == "or":
            return self.by_cases(goal.term, lambda part: part.entails(goal))
        if goal.word == "or":
            side = all(part.key != self.form.key for part in goal.halves[0].parts("or"))
            return named(("Or.inl", "Or.inr")[side])(
                *(half.term for half in goal.halves), self.entails(goal.halves[side])
            )
        if goal.word != "and":
            return self.proof
        have = {fact.form.key: fact for fact in self.conjuncts()}

        def built(form: Form) -> Part:
            if form.word != "and":
                return have[form.key].entails(form)
            own = [*(half.term for half in form.halves), *[built(half) for half in form.halves]]
            return named("And.intro")(*own) if own else named("True.intro")

        return built(goal)


class Claim(NamedTuple):
    """The equation's right side is the formula."""

    equation: Equation
    form: Form

    @property
    def term(self) -> Part:
        return self.equation.left

    def after(self, equation: Equation) -> Claim:
        return Claim(equation.then(self.equation), self.form)

    def as_term(self, term: Part) -> Claim:
        return self.after(Equation.same(PROP, term))

    def proved_by(self, proof: Part) -> Fact:
        return Fact(self.form, self.equation.forward(proof))

    def in_order_of(self, form: Form) -> Claim:
        """With another formula that has the same parts."""
        mine, other = variable(self.form.term), variable(form.term)
        ways = (
            function([mine], Fact(self.form, mine).entails(form)),
            function([other], Fact(form, other).entails(self.form)),
        )
        same = Equation(PROP, self.form.term, form.term, named("both_ways")(self.form.term, form.term, *ways))
        return self if form is self.form else Claim(self.equation.then(same), form)


def claim_of(form: Form) -> Claim:
    return Claim(Equation.same(PROP, form.term), form)


def join(word: str, claims: Sequence[Claim]) -> Claim:
    unit = named("True") if word == "and" else FALSE
    whole = claims[-1] if claims else claim_of(Form(word, unit, {}))
    for claim in reversed(claims[:-1]):
        halves, both = (
            (claim.form, whole.form),
            congruence(named(word.title()), PROP, claim.equation, whole.equation),
        )
        empty = [half.word == word and not half.halves for half in halves]
        if any(empty):
            kept, truth = halves[empty[0]], "true" if word == "and" else "false"
            law = named(f"{truth}_{word}" if empty[0] else f"{word}_{truth}")(kept.term)
            whole = Claim(both.then(Equation(PROP, both.right, kept.term, law)), kept)
        else:
            whole = Claim(both, Form(word, named(word.title())(*(half.term for half in halves)), {}, halves))
    return whole


class Logic(Algebra):
    def sign(self, sign: str, number: Number) -> Claim:
        equation = holding(sign, self.normal(number).equation)
        return Claim(equation, Form(sign, equation.right, number.poly))

    def compare(self, relation: str, left: Number, right: Number) -> Claim:
        name, sign = _COMPARISONS[relation]
        claim = self.sign(sign, self.apply("sub", right, left))
        law = named(f"{name}_holds")(left.term, right.term)
        return claim.after(Equation(PROP, comparison(relation, left.term, right.term), claim.term, law))

    def negation(self, claim: Claim) -> Claim:
        if claim.form.denial is None:
            claim.form.denial = self._denial(claim.form)
        return claim.form.denial.after(congruence(named("Not"), PROP, claim.equation))

    def _denial(self, form: Form) -> Claim:
        name, own = _DENIALS[form.word], [half.term for half in form.halves]
        if form.word in ("and", "or"):
            opposite = join(_OPPOSITE[form.word], [self.negation(claim_of(half)) for half in form.halves])
            name = name if own else {"and": "not_true_eq_false", "or": "not_false_eq_true"}[form.word]
        else:
            number = self.of(form.poly)
            if ">" in form.word and number.tree.op == "neg":
                name, other = f"{name}_neg", (number := self.of(negative(form.poly)))
            else:
                other = self.apply("neg", number) if ">" in form.word else number
            opposite, own = self.sign(_OPPOSITE[form.word], other), [number.term]
        return opposite.after(Equation(PROP, named("Not")(form.term), opposite.term, named(name)(*own)))

    def implication(self, claims: Sequence[Claim]) -> Claim:
        whole = claims[-1]
        for premise in reversed(claims[:-1]):
            law, term = named("imp_Or")(premise.term, whole.term), Part("r", premise.term, whole.term)
            either = join("or", [self.negation(premise), whole])
            whole = either.after(Equation(PROP, term, either.term, law))
        return whole

    def contradiction(self, fact: Fact, opposite: Fact) -> Part:
        denial = self.negation(claim_of(fact.form))
        return denial.equation.flipped().forward(opposite.entails(denial.form))(fact.proof)


def comparison(relation: str, left: Part, right: Part) -> Part:
    return (
        named("Eq 1")(K, left, right) if relation == "==" else named(_COMPARISONS[relation][0])(left, right)
    )
