"""Terms of Lean's kernel, with every argument written out, and the table that the tactic `replay` reads them from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, reduce


class Part:
    """A constant, an application (a), a numeral (n), a variable (v, w), a function (f), a ∀ (p) or an → (r)."""

    __slots__ = ("kind", "parts")

    def __init__(self, kind: str, *parts: Part) -> None:
        self.kind, self.parts = kind, parts

    @property
    def is_variable(self) -> bool:
        return self.kind in ("v", "w")

    def __call__(self, *arguments: Part | int) -> Part:
        own = [numeral(part) if isinstance(part, int) else part for part in arguments]
        return Part("a", self, *own) if own else self


@cache
def named(name: str) -> Part:
    """Universe levels follow the name. `replay` gives the field to a constant that takes it."""
    return Part(name)


def numeral(value: int) -> Part:
    return Part(f"n {value}")


def variable(sort: Part, value: Part | None = None) -> Part:
    return Part("v", sort, *([] if value is None else [value]))


def wide_variable(sort: Part, value: Part | None = None) -> Part:
    """One that is bound around most of a proof. The many binders inside can then skip what has no other."""
    return Part("w", *variable(sort, value).parts)


@cache
def bound(sort: Part, *role: object) -> Part:
    """One variable for each role, so that functions which are written alike are one part of the table."""
    return variable(sort)


def function(variables: Sequence[Part], body: Part) -> Part:
    """A variable that has a value is bound by `let`."""
    return Part("f", *variables, body) if variables else body


def for_all(variables: Sequence[Part], body: Part) -> Part:
    return Part("p", *variables, body) if variables else body


def arrow(*sorts: Part) -> Part:
    return Part("r", sorts[0], arrow(*sorts[1:])) if sorts[1:] else sorts[0]


K, PROP, NAT, INT, FALSE = Part("K"), Part("Prop"), named("Nat"), named("Int"), named("False")
EVALUATED = named("Eq.refl 1")(named("Bool"), named("Bool.true"))
"""The proof that a test comes out true."""


@cache
def tuple_sort(size: int) -> Part:
    return K if size == 1 else named("Prod 0 0")(K, tuple_sort(size - 1))


@cache
def projection(position: int, size: int) -> Part:
    return function([whole := bound(tuple_sort(size))], entry(whole, position, size))


def tuple_of(entries: Sequence[Part]) -> Part:
    first, *rest = entries
    return named("Prod.mk 0 0")(K, tuple_sort(len(rest)), first, tuple_of(rest)) if rest else first


def entry(whole: Part, position: int, size: int) -> Part:
    for left in range(size - 1, size - 1 - position, -1):
        whole = named("Prod.snd 0 0")(K, tuple_sort(left), whole)
    return whole if position == size - 1 else named("Prod.fst 0 0")(K, tuple_sort(size - 1 - position), whole)


@dataclass(frozen=True, eq=False)
class Equation:
    """With no proof, the two sides are one term."""

    sort: Part
    left: Part
    right: Part
    proof: Part | None = None

    @classmethod
    def same(cls, sort: Part, term: Part) -> Equation:
        return cls(sort, term, term)

    @property
    def evidence(self) -> Part:
        return self.proof or named("Eq.refl 1")(self.sort, self.left)

    def then(self, other: Equation) -> Equation:
        """Lean must be able to see that the two middle terms are one, by unfolding definitions."""
        if self.proof and other.proof:
            proof = named("Eq.trans 1")(
                self.sort, self.left, other.left, other.right, self.proof, other.proof
            )
            return Equation(self.sort, self.left, other.right, proof)
        found = self.proof or other.proof
        return Equation(
            self.sort, self.left, other.right, found or (None if self.left is other.right else self.evidence)
        )

    def flipped(self) -> Equation:
        proof = self.proof and named("Eq.symm 1")(self.sort, self.left, self.right, self.proof)
        return Equation(self.sort, self.right, self.left, proof)

    def forward(self, proof: Part) -> Part:
        """From a proof of the left side, one of the right."""
        return named("Eq.mp 0")(self.left, self.right, self.proof, proof) if self.proof else proof


def congruence(head: Part, sort: Part, *arguments: Equation) -> Equation:
    """A function with values of this sort, applied to both sides."""

    def applied(so_far: Equation, position: int) -> Equation:
        own, rest = arguments[position], arrow(*(later.sort for later in arguments[position + 1 :]), sort)
        left, sides = so_far.left(own.left), (own.left, own.right)
        if so_far.proof:
            proof = named("congr 1 1")(
                own.sort, rest, so_far.left, so_far.right, *sides, so_far.proof, own.evidence
            )
        elif own.proof:
            proof = named("congrArg 1 1")(own.sort, rest, *sides, so_far.left, own.proof)
        else:
            return Equation.same(rest, left)
        return Equation(rest, left, so_far.right(own.right), proof)

    if [own.sort for own in arguments] == [K, K] and sort is K and any(own.proof for own in arguments):
        a, b = arguments
        proof = named("both_sides")(head, a.left, a.right, b.left, b.right, a.evidence, b.evidence)
        return Equation(K, head(a.left, b.left), head(a.right, b.right), proof)
    if not any(own.proof for own in arguments):
        return Equation.same(sort, head(*(own.left for own in arguments)))
    return reduce(applied, range(len(arguments)), Equation.same(sort, head))


def tuple_equation(entries: Sequence[Equation]) -> Equation:
    first, *rest = entries
    if not rest:
        return first
    return congruence(
        named("Prod.mk 0 0")(K, tuple_sort(len(rest))), tuple_sort(len(entries)), first, tuple_equation(rest)
    )


def tabulate(root: Part) -> list[list[int | str]]:
    """A row for each different part, which refers to earlier ones by how far back they are."""
    places, rows, known, stack = {id(K): 0, id(PROP): 1}, list[list[int | str]](), dict[object, int](), [root]
    while stack:
        part = stack[-1]
        if id(part) in places:
            stack.pop()
        elif missing := [own for own in part.parts if id(own) not in places]:
            stack += reversed(missing)
        else:
            own = [places[id(inner)] for inner in _cited(part)]
            name = id(part) if part.is_variable else (part.kind, *own)
            place = places[id(part)] = known.setdefault(name, len(rows) + 2)
            if place == len(rows) + 2:
                kind, *numbers = part.kind.split()
                rows.append([*[kind] * (kind != "a"), *map(int, numbers), *(place - inner for inner in own)])
    return rows


def _cited(part: Part) -> Sequence[Part]:
    if part.kind in ("f", "p"):
        *bound, body = part.parts
        return [*(own for x in bound for own in (x, *x.parts, x)[:3]), body]
    return () if part.is_variable else part.parts
