"""Numbers with the proof that each equals its normal form, and what is known of such forms by their atoms."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, reduce
from math import lcm
from typing import Any

from exactnets.checker.logic import Atoms, Poly, combine, is_constant, key, multiply, negative, subtract
from exactnets.lean.table import (
    EVALUATED,
    NAT,
    PROP,
    Equation,
    K,
    Part,
    congruence,
    named,
    numeral,
    wide_variable,
)

WORDS = {"==": "eq", ">=": "ge", ">": "gt", "!=": "ne", "": "any"}
_SLACK = 24
_LAST = 1 << 24
"""Lean counts atoms down from here. The latest then leads its polynomial, so a long sum is added up in linear time."""


def word(sign: str) -> Part:
    return named(f"Word.{WORDS[sign]}")


class Tree:
    """Arithmetic on atoms: as a term, and as the data from which Lean's kernel works out its polynomial."""

    __slots__ = ("data", "denominator", "is_constant", "op", "parts", "size", "term", "value")

    def __init__(self, op: str, *parts: Tree, value: int = 0, term: Part | None = None) -> None:
        self.op, self.parts, self.value = op, parts, value
        below = [part.denominator for part in parts]
        self.denominator: int = below[0] * (value or below[1]) if op in ("mul", "div") else lcm(*below)
        self.size: int = 1 + sum(part.size for part in parts)
        self.is_constant: bool = op != "var" and all(part.is_constant for part in parts)
        own = [_LAST - value] if op == "var" else [value] * (op in ("num", "div"))
        self.term: Part = term or named(op)(*(part.term for part in parts), *own)
        self.data: Part = named(f"Term.{op}")(*(part.data for part in parts), *own, *below[: op == "mul"])


@dataclass(frozen=True, eq=False)
class Number:
    """The equation's right side is the tree, whose polynomial this is."""

    equation: Equation
    tree: Tree
    poly: Poly
    is_real = True

    @property
    def term(self) -> Part:
        return self.equation.left

    def after(self, equation: Equation) -> Number:
        """The same number, given that another term equals its own."""
        return Number(equation.then(self.equation), self.tree, self.poly)

    def as_term(self, term: Part) -> Number:
        """The same, for a term that unfolds to its own."""
        return self.after(Equation.same(K, term))


@dataclass
class Atom:
    tree: Tree
    is_closed: bool
    """Whether it stands outside every function that is being run on placeholders."""
    whole: Callable[[], Part] | None = None
    natural: Callable[[], Part] | None = None
    """These give the proofs that it is whole, and not negative."""
    function: Part | None = None
    """What gives it from the arguments of its origin."""
    more: dict[str, Any] = field(default_factory=dict)


class Algebra:
    def __init__(self, atoms: Atoms) -> None:
        self.atoms = atoms
        self.known: dict[int, Atom] = {}
        self.definitions: list[Part] = []
        """A variable for each closed atom, with its value."""
        self._canonical: dict[Hashable, Tree] = {}

    def register(
        self, poly: Poly, term: Part, inside: Sequence[Poly] = (), *, is_open: bool = False, **facts: Any
    ) -> Atom:
        ((atom,),) = poly
        if atom not in self.known:
            is_closed = not is_open and all(self.known[a].is_closed for z in inside for m in z for a in m)
            if is_closed and not term.is_variable:
                self.definitions.append(term := wide_variable(K, term))
            facts |= {name: cache(facts[name]) for name in ("whole", "natural") if name in facts}
            self.known[atom] = Atom(Tree("var", value=atom, term=term), is_closed, **facts)
        return self.known[atom]

    def canonical(self, poly: Poly) -> Tree:
        if (name := key(poly)) not in self._canonical:
            if poly and poly[max(poly)] < 0:
                # So the negation of a sign takes no arithmetic.
                self._canonical[name] = Tree("neg", self.canonical(negative(poly)))
                return self._canonical[name]
            level = [self._monomial(monomial, poly[monomial]) for monomial in sorted(poly)] or [Tree("num")]
            while len(level) > 1:
                level = [
                    Tree("add", *level[k : k + 2]) if level[k + 1 :] else level[k]
                    for k in range(0, len(level), 2)
                ]
            self._canonical[name] = level[0]
        return self._canonical[name]

    def _monomial(self, monomial: Sequence[int], weight: Any) -> Tree:
        factor = Tree("num", value=abs(int(weight.numerator)))
        factor = factor if weight.denominator == 1 else Tree("div", factor, value=int(weight.denominator))
        factors = [self.known[atom].tree for atom in monomial]
        if weight != 1 or not factors:
            factors.insert(0, factor if weight > 0 else Tree("neg", factor))
        return reduce(lambda a, b: Tree("mul", a, b), factors)

    def of(self, poly: Poly) -> Number:
        tree = self.canonical(poly)
        return Number(Equation.same(K, tree.term), tree, poly)

    def constant(self, value: Any) -> Number:
        return self.of(self.atoms.constant(value))

    def ring(self, left: Tree, right: Tree) -> Equation:
        def context(atoms: Sequence[int]) -> Part:
            if len(atoms) < 2:
                return named("Lean.RArray.leaf 0")(
                    K, self.known[atoms[0]].tree.term if atoms else named("num")(0)
                )
            half = len(atoms) // 2
            return named("Lean.RArray.branch 0")(
                K, _LAST - atoms[half], context(atoms[:half]), context(atoms[half:])
            )

        if (
            left is right
            or (left.op == right.op == "neg" and left.parts[0] is right.parts[0])
            or (left.op == right.op == "num" and left.value == right.value)
        ):
            return Equation.same(K, left.term)
        scale = lcm(left.denominator, right.denominator)
        proof = named("ring")(
            context(sorted(_atoms(left, right), reverse=True)), left.data, right.data, scale, EVALUATED
        )
        return Equation(K, left.term, right.term, proof)

    def normal(self, number: Number) -> Number:
        tree = self.canonical(number.poly)
        return (
            number
            if tree is number.tree
            else Number(number.equation.then(self.ring(number.tree, tree)), tree, number.poly)
        )

    def equal(self, left: Number, right: Number) -> Equation:
        """Of two numbers with one polynomial."""
        return left.equation.then(self.ring(left.tree, right.tree)).then(right.equation.flipped())

    def apply(self, op: str, *numbers: Number, divisor: int = 0) -> Number:
        """add, sub, mul, neg or div."""
        first, last = numbers[0].poly, numbers[-1].poly
        if op == "div":
            poly = combine([(self.atoms.number(1, divisor), first)])
        else:
            poly = negative(first) if op == "neg" else _BINARY[op](first, last)
        own = [Equation.same(NAT, numeral(divisor))] * (op == "div")
        equation = congruence(named(op), K, *(number.equation for number in numbers), *own)
        return Number(equation, Tree(op, *(number.tree for number in numbers), value=divisor), poly)

    def total(self, signs: str, numbers: Sequence[Number]) -> Number:
        """From left to right. The first sign may be a minus too."""
        first = numbers[0] if signs[0] == "+" else self.apply("neg", numbers[0])
        equation, tree = first.equation, first.tree
        for sign, number in zip(signs[1:], numbers[1:], strict=True):
            op = "add" if sign == "+" else "sub"
            equation, tree = congruence(named(op), K, equation, number.equation), Tree(op, tree, number.tree)
        weights = (1 if sign == "+" else -1 for sign in signs)
        return Number(equation, tree, combine(zip(weights, (number.poly for number in numbers), strict=True)))

    def tidy(self, number: Number) -> Number:
        """A tree that is used again would else be multiplied out again."""
        is_long = number.tree.size > _SLACK + 2 * sum(4 + len(monomial) for monomial in number.poly)
        return self.normal(number) if is_long else number

    def whole(self, poly: Poly, assumed: Mapping[int, Part] | None = None) -> Part:
        def proof(tree: Tree) -> Part:
            if tree.op == "var":
                return (assumed or {}).get(tree.value) or self.known[tree.value].whole()  # type: ignore[misc]
            own = (
                [tree.value]
                if tree.op == "num"
                else [*(p.term for p in tree.parts), *[proof(p) for p in tree.parts]]
            )
            return named(f"whole_{tree.op}")(*own)

        return proof(self.canonical(poly))

    def nonnegative(self, poly: Poly, assumed: Mapping[int, Part] | None = None) -> Part:
        """For positive coefficients, and atoms that are not negative."""

        def proof(tree: Tree) -> Part:
            if tree.op == "var":
                return (assumed or {}).get(tree.value) or self.known[tree.value].natural()  # type: ignore[misc]
            if tree.is_constant:
                return (
                    named("gt_ge")(tree.term, _positive(tree))
                    if tree.value
                    else named("eq_ge")(tree.term, _ZERO)
                )
            return named(f"holds_{tree.op}")(
                word(">="), word(">="), *(p.term for p in tree.parts), *[proof(p) for p in tree.parts]
            )

        return proof(self.canonical(poly))

    def sign_of_constant(self, sign: str, number: Number) -> Part:
        """The proof that a constant has this sign."""
        assert is_constant(number.poly)
        if sign == "!=" and number.poly.get((), 0) < 0:
            return named("lt_ne")(number.term, self.sign_of_constant(">", self.apply("neg", number)))
        tree = self.canonical(number.poly)
        proof = _ZERO if sign == "==" else self.nonnegative(number.poly) if sign == ">=" else _positive(tree)
        return self.from_normal(sign, number, named("gt_ne")(tree.term, proof) if sign == "!=" else proof)

    def from_normal(self, sign: str, number: Number, proof: Part) -> Part:
        """From the sign of its normal form, that of its term."""
        return holding(sign, self.normal(number).equation).flipped().forward(proof)


def _atoms(*trees: Tree) -> set[int]:
    seen, stack = set(trees), list(trees)
    while stack:
        stack += (new := [part for part in stack.pop().parts if part not in seen and not part.is_constant])
        seen.update(new)
    return {tree.value for tree in seen if tree.op == "var"}


def holding(sign: str, equation: Equation) -> Equation:
    return congruence(named("holds")(word(sign)), PROP, equation)


def _positive(tree: Tree) -> Part:
    if tree.op == "div":
        return named("holds_div")(tree.parts[0].term, tree.value, EVALUATED, _positive(tree.parts[0]))
    return named("num_pos")(tree.value, EVALUATED)


_ZERO = named("Eq.refl 1")(K, named("num")(0))
_BINARY: dict[str, Callable[[Poly, Poly], Poly]] = {
    "add": lambda a, b: combine([(1, a), (1, b)]),
    "sub": subtract,
    "mul": multiply,
}
