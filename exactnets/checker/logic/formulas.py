"""Formulas: signs of polynomials, joined by "and" and "or". Negations are pushed down to the signs."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from typing import Any

from ..data import Rejected
from .polynomials import Poly, key, negative, subtract

MAX_SIZE = 10_000_000
_OPPOSITE = {">=": ">", ">": ">=", "==": "!=", "!=": "==", "and": "or", "or": "and"}


class Formula:
    """`poly word 0` for a word among >=, >, == and !=; otherwise the "and" or the "or" of the parts."""

    __slots__ = ("parts", "poly", "size", "word")

    def __init__(self, word: str, poly: Poly, parts: tuple[Formula, ...] = ()) -> None:
        self.word, self.poly, self.parts = word, poly, parts
        self.size: int = 1 + len(poly) + (sum(part.size for part in parts) if parts else 0)
        if self.size > MAX_SIZE:
            raise Rejected(f"a formula is past the limit of {MAX_SIZE:,} parts and terms")

    @property
    def is_sign(self) -> bool:
        return self.word not in ("and", "or")

    def negated(self) -> Formula:
        poly = negative(self.poly) if self.word in (">=", ">") else self.poly
        return Formula(_OPPOSITE[self.word], poly, tuple([part.negated() for part in self.parts]))

    def conjuncts(self) -> tuple[Formula, ...]:
        return self.parts if self.word == "and" else (self,)

    def disjuncts(self) -> tuple[Formula, ...]:
        if self.word == "!=":
            return Formula(">", self.poly), Formula(">", negative(self.poly))
        return self.parts if self.word == "or" else (self,)

    def signs(self) -> list[Formula]:
        return [self] if self.is_sign else [sign for part in self.parts for sign in part.signs()]

    def key(self) -> Hashable:
        """Equal keys mean equal formulas."""
        return self.word, key(self.poly), frozenset([part.key() for part in self.parts])


def join(word: str, formulas: Iterable[Formula]) -> Formula:
    flat = (part for formula in formulas for part in (formula.parts if formula.word == word else [formula]))
    # One part past the limit is enough to be refused; all of them might not fit in memory.
    parts = tuple(islice(flat, MAX_SIZE + 1))
    return parts[0] if len(parts) == 1 else Formula(word, {}, parts)


def has_sign(word: str, value: Any) -> bool:
    """Whether `value word 0`."""
    return bool({">=": value >= 0, ">": value > 0, "==": value == 0, "!=": value != 0}[word])


def equal(left: Sequence[Poly], right: Sequence[Poly]) -> Formula:
    return join("and", [Formula("==", subtract(a, b)) for a, b in zip(left, right, strict=True)])
