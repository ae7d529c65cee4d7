"""The proof rules. A proof shows that some facts cannot all hold.

Each rule returns branches, a branch being a list of new facts. A rule is sound when, at any values of
the variables where the present facts hold, so do those of at least one branch. A rule that returns no
branch has therefore found a contradiction.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

from ..data import pick, require
from .formulas import Formula, has_sign, join
from .polynomials import Poly, combine, is_constant, multiply, negative, subtract
from .terms import Evaluator, Run, expect

Branches = list[list[Formula]]
Rule = Callable[..., Branches]
"""Takes the `Refutation`, then the arguments of the step."""


def conclusion(statement: Any, evaluator: Evaluator, arguments: Sequence[Any]) -> Formula:
    """The formula "domain implies claim" of a statement, at given values of its variables."""
    for (_, sort), argument in zip(statement["variables"], arguments, strict=True):
        expect(argument, dict if sort == "real" else Run)
    definitions = statement["definitions"]
    own = Evaluator(definitions, evaluator.atoms, evaluator.context, evaluator.whole)
    domain, claim = own.call(len(definitions) - 1, arguments)
    return join("or", [expect(domain, Formula).negated(), expect(claim, Formula)])


class Refutation:
    """The facts of the current branch, and the rules that act on them."""

    def __init__(self, evaluator: Evaluator, inputs: list[Any], terms: list[Any], lemmas: list[Any]) -> None:
        """Steps speak of the inputs and of the nodes in `terms`, by number. They never see how atoms are numbered."""
        self.evaluator, self.atoms, self.tick = evaluator, evaluator.atoms, evaluator.tick
        self.inputs, self.lemmas = inputs, lemmas
        self.terms = evaluator.run(terms, inputs, len(evaluator.definitions))
        self.facts: list[Formula] = []

    def assume(self, formulas: list[Formula]) -> None:
        self.facts += [part for formula in formulas for part in formula.conjuncts()]

    def replay(self, steps: Iterable[Any], rules: Mapping[str, Rule]) -> None:
        """The steps list the proof tree depth first, and must close every branch."""
        open_branches: list[tuple[int, list[Formula]]] = [(len(self.facts), [])]
        for name, *arguments in steps:
            self.tick()
            require(open_branches, "the proof goes on after its last branch")
            require(name in rules, f"there is no rule {name!r:.40}")
            height, formulas = open_branches.pop()
            del self.facts[height:]
            self.assume(formulas)
            open_branches += [(len(self.facts), branch) for branch in reversed(rules[name](self, *arguments))]
        require(not open_branches, "the proof leaves a branch open")

    def term(self, index: int) -> Poly:
        """A comparison stands for its polynomial, which is how a step speaks of the atom of an `every`."""
        value = pick(self.terms, index)
        return value.poly if isinstance(value, Formula) and value.is_sign else expect(value, dict)

    def atom(self, index: int) -> int:
        """A term that is an atom: not a sum, and no multiple of an earlier term."""
        atom = max(value := self.term(index), default=())
        require(
            len(atom) == 1 and value == self.atoms.poly(atom[0]), "a term that must be an atom is not one"
        )
        return atom[0]

    def poly(self, data: Any) -> Poly:
        """A number, or a list of [coefficient, term, term, ...]."""
        listed: Any = [[data]] if isinstance(data, str) else data
        return combine(
            (
                self.evaluator.number(coefficient),
                reduce(multiply, map(self.term, terms)) if terms else self.atoms.one,
            )
            for coefficient, *terms in listed
        )

    def cases(self, fact: int, groups: list[list[int]] | None = None) -> Branches:
        """One part of an "or" holds. Parts may be kept together in groups, which must leave none out."""
        parts = pick(self.facts, fact).disjuncts()
        if groups is None:
            return [[part] for part in parts]
        require({i for group in groups for i in group} == set(range(len(parts))), "the cases leave one out")
        return [[join("or", [pick(parts, index) for index in group])] for group in groups]

    def sign(self, data: Any) -> Branches:
        """Any polynomial is negative or not."""
        poly = self.poly(data)
        return [[Formula(">", negative(poly))], [Formula(">=", poly)]]

    def square(self, data: Any) -> Branches:
        """A square is not negative."""
        poly = self.poly(data)
        return [[Formula(">=", multiply(poly, poly))]]

    def unfold(self, term: int) -> Branches:
        """An atom satisfies its definition."""
        return [self.atoms.meaning(self.atom(term))]

    def clash(self, first: int, second: int) -> Branches:
        """A formula and its negation cannot both hold."""
        require(
            pick(self.facts, first).negated().key() == pick(self.facts, second).key(),
            "the facts do not clash",
        )
        return []

    def combine(self, terms: list[Any]) -> Branches:
        """Add up terms [multiplier, facts], each the multiplier times the facts' polynomials.

        A term with an equality in it is 0. Any other has a positive number for its multiplier, so it is
        >= 0, and > 0 if all its facts are. If the sum is a constant of another sign, the branch closes.
        """
        products, words = [], set()
        for multiplier, indices in terms:
            product, facts = self.poly(multiplier), [pick(self.facts, index) for index in indices]
            kinds = {fact.word for fact in facts}
            require(kinds <= {"==", ">=", ">"}, "only equalities and inequalities can be combined")
            if "==" not in kinds:
                require(
                    is_constant(product) and product.get((), 0) > 0,
                    "an inequality needs a positive multiplier",
                )
                words.add(">=" if ">=" in kinds else ">")
            for fact in facts:
                product = multiply(product, fact.poly)
            products.append((1, product))
        total = Formula(">" if ">" in words else ">=" if words else "==", combine(products))
        return (
            [] if is_constant(total.poly) and not has_sign(total.word, total.poly.get((), 0)) else [[total]]
        )

    def use(self, lemma: int, terms: int) -> Branches:
        """A checked statement holds at any values of its variables."""
        arguments = self.evaluator.call(terms, self.inputs)
        return [[conclusion(pick(self.lemmas, lemma), self.evaluator, arguments)]]

    def congruence(self, function: int, left: int, right: int) -> Branches:
        """Equal arguments give equal values. The function also sees the variables, alike on both sides."""
        a, b = (self.evaluator.call(terms, self.inputs) for terms in (left, right))
        f_a, f_b = (self.evaluator.call(function, [*self.inputs, *arguments]) for arguments in (a, b))
        return [[join("or", [_equal(a, b).negated(), _equal(f_a, f_b)])]]


def _equal(left: list[Any], right: list[Any]) -> Formula:
    pairs = zip(left, right, strict=True)
    return join("and", [Formula("==", subtract(expect(a, dict), expect(b, dict))) for a, b in pairs])


RULES: dict[str, Rule] = {
    name: getattr(Refutation, name)
    for name in ("cases", "sign", "square", "unfold", "clash", "combine", "use", "congruence")
}
