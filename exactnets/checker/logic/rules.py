"""The proof rules. A proof shows that some facts cannot all hold.

Each rule returns branches, a branch being a list of new facts. A rule is sound when, at any values of
the variables where the present facts hold, so do those of at least one branch. A rule that returns no
branch has therefore found a contradiction.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

from ..data import pick, require
from .atoms import Origin
from .formulas import Formula, equal, has_sign, join
from .polynomials import Poly, combine, is_constant, multiply, negative, subtract
from .runs import Run
from .terms import Evaluator, expect, rank_of

Branches = list[list[Formula]]
Rule = Callable[..., Branches]
"""Takes the `Refutation`, then the arguments of the step."""


def conclusion(statement: Any, evaluator: Evaluator, arguments: Sequence[Any]) -> Formula:
    """The formula "domain implies claim" of a statement, at given values of its variables."""
    domain, claim = domain_and_claim(statement, evaluator, arguments)
    return join("or", [domain.negated(), claim])


def domain_and_claim(
    statement: Any, evaluator: Evaluator, arguments: Sequence[Any]
) -> tuple[Formula, Formula]:
    for (_, sort), argument in zip(statement["variables"], arguments, strict=True):
        if sort in ("real", "integer"):
            value = expect(argument, dict)
            require(
                sort == "real" or evaluator.atoms.is_integer(value), "a term is not seen to be a whole number"
            )
        else:
            require(expect(argument, Run).rank == rank_of(sort), "an operand has the wrong type")
            # A function has no length, so a statement may rely on its being 0.
            is_empty = not (argument.count or argument.items)
            require(is_empty or not sort.startswith("function"), "a function has a length")
    definitions = statement["definitions"]
    own = evaluator.context.evaluator(definitions, evaluator.atoms, evaluator.whole)
    domain, claim = own.call(len(definitions) - 1, arguments)
    return expect(domain, Formula), expect(claim, Formula)


class Refutation:
    """The facts of the current branch, and the rules that act on them."""

    def __init__(self, evaluator: Evaluator, inputs: list[Any], terms: list[Any], lemmas: list[Any]) -> None:
        """Steps speak of the inputs and of the nodes in `terms`, by number. They never see how atoms are numbered."""
        self.evaluator, self.atoms, self.tick = evaluator, evaluator.atoms, evaluator.tick
        self.inputs, self.lemmas = inputs, lemmas
        self.terms = evaluator.run(terms, inputs, len(evaluator.definitions))
        self.facts: list[Formula] = []
        self.induction: tuple[Any, int] | None = None
        """In the step of an induction, the statement and the variable."""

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

    def values(self, terms: list[int]) -> list[Any]:
        return [pick(self.terms, term) for term in expect(terms, list)]

    def origin(self, term: int) -> Origin:
        require(self.atom(term) in self.atoms.origins, "a term applies no function")
        return self.atoms.origins[self.atom(term)]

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

    def formula(self, data: Any) -> Formula:
        """A sign with its polynomial, or a connective with its parts."""
        word, operand = data
        if word in ("and", "or"):
            return join(word, map(self.formula, operand))
        require(word in (">=", ">", "==", "!="), "a formula has an unknown word")
        return Formula(word, self.poly(operand))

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

    def either(self, data: Any) -> Branches:
        """Any formula fails or holds. So what the first branch refutes, the second knows."""
        formula = self.formula(data)
        return [[formula.negated()], [formula]]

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

    def integer(self, data: Any) -> Branches:
        """No whole number lies between 0 and 1."""
        poly = self.poly(data)
        require(self.atoms.is_integer(poly), "a term is not seen to be a whole number")
        return [[Formula(">=", negative(poly))], [Formula(">=", subtract(poly, self.atoms.one))]]

    def use(self, lemma: int, terms: list[int]) -> Branches:
        """A checked statement holds at any values of its variables."""
        return [[conclusion(pick(self.lemmas, lemma), self.evaluator, self.values(terms))]]

    def hypothesis(self, terms: list[int]) -> Branches:
        """In the step from n to n + 1, the statement holds wherever the length is at most n."""
        require(self.induction, "there is a hypothesis only in the step of an induction")
        assert self.induction is not None
        (statement, subject), values = self.induction, self.values(terms)
        holds = conclusion(statement, self.evaluator, values)
        excess = subtract(values[subject].length(self.atoms), self.inputs[subject].count)
        return [[join("or", [Formula(">", excess), holds])]]

    def expand(self, term: int) -> Branches:
        """A fold, a tree or a quantifier satisfies its definition; see `loops`."""
        origin = self.origin(term)
        require(origin.meaning, "only a fold, a tree or a quantifier can be expanded")
        assert origin.meaning is not None
        return [[origin.meaning(list(map(self.atoms.poly, origin.outputs)))]]

    def instance(self, term: int, terms: list[int]) -> Branches:
        """A quantifier that holds, holds of any values."""
        origin, values = self.origin(term), [expect(value, dict) for value in self.values(terms)]
        require(
            origin.instance and len(values) == origin.n_bound, "an instance needs a quantifier and its values"
        )
        assert origin.instance is not None
        fails = Formula(">", self.atoms.poly(origin.outputs[0])).negated()
        return [[join("or", [fails, origin.instance(values)])]]

    def equal(self, first: int, second: int) -> Branches:
        """Atoms that apply one function to equal arguments are equal."""
        a, b = self.origin(first), self.origin(second)
        require(a.head == b.head, "the terms do not apply one function")
        outputs = (list(map(self.atoms.poly, origin.outputs)) for origin in (a, b))
        return [[join("or", [equal(a.arguments, b.arguments).negated(), equal(*outputs)])]]

    def congruence(self, function: int, shared: list[int], left: list[int], right: list[int]) -> Branches:
        """A definition gives equal values at equal arguments. Its first arguments are the same on both sides."""
        sides = [[expect(value, dict) for value in self.values(terms)] for terms in (left, right)]
        outputs = (self.evaluator.call(function, [*self.values(shared), *side]) for side in sides)
        results = [[expect(value, dict) for value in side] for side in outputs]
        return [[join("or", [equal(*sides).negated(), equal(*results)])]]


_LOGIC = ("cases", "either", "clash", "use", "hypothesis", "equal", "congruence")
_ARITHMETIC = ("sign", "square", "combine", "integer")
_DEFINITIONS = ("unfold", "expand", "instance")
RULES: dict[str, Rule] = {name: getattr(Refutation, name) for name in (*_LOGIC, *_ARITHMETIC, *_DEFINITIONS)}
