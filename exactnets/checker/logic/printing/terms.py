"""What is printed: a graph of terms, in which |z|, max, min, clamp and powers are recognised.

Each pattern is an identity for all real values. Equal terms are one object.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction
from typing import Any

REAL, WHOLE, NATURAL = range(3)
SORTS = ("real", "integer", "natural")
FEW_VARIABLES = 4
# Terms are merged only while they are small, so that the text stays linear in the graph.
_FEW, _SHORT = 32, 2**32
Pairs = Sequence[tuple[Any, "Term"]]


class Term:
    """A "map" binds its first parts in its last. `free` and `bound` hold such variables, and no others."""

    __slots__ = ("bound", "data", "free", "kind", "parts", "rank")

    def __init__(self, kind: str, data: Any, parts: tuple[Term, ...]) -> None:
        self.kind, self.data, self.parts = kind, data, parts
        self.free: frozenset[Term] = _union([part.free for part in parts])
        self.bound: frozenset[Term] = _union([part.bound for part in parts])
        if kind == "map":
            self.free, self.bound = self.free.difference(parts[:-1]), self.bound.union(parts[:-1])
        elif kind == "name" and data.is_bound:
            self.free = frozenset([self])
        self.rank: int = self._rank()

    def _rank(self) -> int:
        """Whether it is seen to be a whole number, or even a natural one."""
        least = min((part.rank for part in self.parts), default=NATURAL)
        match self.kind:
            case "sum":
                return min(least, *(REAL if x.denominator > 1 else WHOLE + (x >= 0) for x in self.data))
            case "name":
                return {"integer": WHOLE, "natural": NATURAL}.get(self.data.sort, REAL)
            case "relu" | "abs":
                return least and NATURAL
            case "power":
                return least if self.parts[1].rank == NATURAL else REAL
        return {"length": NATURAL, "floor": WHOLE, "product": least}.get(self.kind, REAL)

    @property
    def offset(self) -> Any:
        return self.data[0] if self.kind == "sum" else 0

    @property
    def pairs(self) -> Pairs:
        """The term is its offset plus the sum of weight * part over these."""
        return list(zip(self.data[1:], self.parts, strict=True)) if self.kind == "sum" else [(1, self)]

    @property
    def is_number(self) -> bool:
        return self.kind == "sum" and not self.parts

    @property
    def sort(self) -> str:
        return self.data.sort if self.kind == "name" else SORTS[self.rank]


def _union(sets: list[frozenset[Term]]) -> frozenset[Term]:
    largest = max(sets, key=len, default=frozenset())
    return largest if all(one is largest or one <= largest for one in sets) else largest.union(*sets)


def _is_short(number: Any) -> bool:
    return bool(max(abs(number.numerator), number.denominator) < _SHORT)


def _unscaled(term: Term) -> tuple[Any, Term]:
    is_multiple = term.kind == "sum" and len(term.parts) == 1 and not term.offset and _is_short(term.data[1])
    return term.pairs[0] if is_multiple else (1, term)


def walk(roots: Iterable[Term], seen: set[Term]) -> list[Term]:
    """The terms under the roots that were not seen before, each after its parts."""
    order, stack = [], [(root, False) for root in reversed(list(roots))]
    while stack:
        term, is_finished = stack.pop()
        if is_finished:
            order.append(term)
        elif term not in seen:
            seen.add(term)
            stack += [(term, True), *((part, False) for part in reversed(term.parts))]
    return order


class Terms:
    def __init__(self) -> None:
        self._made: dict[Any, Term] = {}

    def make(self, kind: str, *parts: Term, data: Any = None) -> Term:
        if (key := (kind, data, parts)) not in self._made:
            self._made[key] = Term(kind, data, parts)
        return self._made[key]

    def sum(self, offset: Any, pairs: Pairs = ()) -> Term:
        """offset + the sum of weight * part. Without parts it is a number."""
        kept = []
        for weight, part in pairs:
            scale, part = _unscaled(part)
            if part.is_number and all(map(_is_short, (offset, weight, part.offset))):
                offset += weight * scale * part.offset
            elif part.kind == "atan" and part.parts[0] is self.sum(1):
                kept.append((Fraction(weight * scale, 4), self.make("pi")))
            else:
                kept.append((weight * scale, part))
        if len(kept) == 1 and kept[0][0] == 1 and not offset:
            return kept[0][1]
        return self.make("sum", *(part for _, part in kept), data=(offset, *(weight for weight, _ in kept)))

    def flat_sum(self, offset: Any, pairs: Pairs, keep: Collection[Term] = ()) -> Term:
        """The same, without brackets around the sums that are added, but for those to keep."""
        flat: list[tuple[Any, Term]] = []
        for weight, part in pairs:
            is_open = weight == 1 and len(part.parts) < _FEW and part not in keep and _is_short(part.offset)
            offset += part.offset * is_open
            flat += part.pairs if is_open else [(weight, part)]
        return self.sum(offset, flat)

    def written_sum(self, offset: Any, pairs: Pairs, keep: Collection[Term]) -> Term:
        """A sum of the statement's, which may stand for something that has a sign of its own."""
        found: list[tuple[Any, Term]] = []
        for weight, part in pairs:
            before = found[-1][1] if found and found[-1][0] == weight else None
            # relu(z) + relu(-z) = |z|
            if (
                before
                and before.kind == part.kind == "relu"
                and part.parts[0] is self.negative(before.parts[0])
            ):
                found[-1] = weight, self.make("abs", *before.parts)
            else:
                found.append((weight, part))
        return self._extreme(offset, found) or self.flat_sum(offset, found, keep)

    def _extreme(self, offset: Any, pairs: Pairs) -> Term | None:
        if len(pairs) != 1 + (not offset) or abs(pairs[-1][0]) != 1 or pairs[-1][1].kind != "relu":
            return None
        a, sign, (inner,) = self.sum(offset, pairs[:-1]), pairs[-1][0], pairs[-1][1].parts
        # max(low, z) - relu(z - high) = clamp(z, low, high), if low <= high
        if sign < 0 and a.kind in ("max", "relu") and len(a.parts) <= 2:
            low, z = (self.sum(0), *a.parts)[-2:]
            if low.is_number and low.offset <= -inner.offset and self.sum(0, inner.pairs) is z:
                return self.make("clamp", z, low, self.sum(-inner.offset))
        # a + relu(b - a) = max(a, b), and a - relu(a - b) = min(a, b)
        if inner.kind != "sum" or (rest := self.without(inner, self.sum(0, [(-sign, a)]))) is None:
            return None
        kind, b = (
            "max" if sign > 0 else "min",
            self.sum(sign * rest.offset, [(sign * w, p) for w, p in rest.pairs]),
        )
        groups = [side.parts if side.kind == kind and len(side.parts) < _FEW else [side] for side in (a, b)]
        return self.make(kind, *groups[0], *groups[1])

    def negative(self, term: Term) -> Term:
        return self.sum(0, [(-1, term)])

    def without(self, whole: Term, piece: Term) -> Term | None:
        """whole - piece, if the piece is written in the whole."""
        pairs = list(whole.pairs)
        if piece.is_number:
            return self.sum(0, pairs) if whole.offset == piece.offset else None
        if (pair := _unscaled(piece)) not in pairs:
            return None
        pairs.remove(pair)
        return self.sum(whole.offset, pairs)

    def product(self, *factors: Term) -> Term:
        scale, powers = 1, Counter[Term]()
        for factor in factors:
            weight, factor = _unscaled(factor)
            scale *= weight
            if factor.is_number and _is_short(factor.offset):
                scale *= factor.offset
            elif factor.kind == "product" and len(factor.parts) < _FEW and max(factor.data) < _SHORT:
                powers.update(dict(zip(factor.parts, factor.data, strict=True)))
            else:
                powers[factor] += 1
        if powers.total() < 2:
            return self.sum(0, [(scale, next(iter(powers), self.sum(1)))])
        return self.sum(0, [(scale, self.make("product", *powers, data=tuple(powers.values())))])

    def over(self, whole: Term, factor: Term) -> Term | None:
        """What the factor is multiplied by, if it is written once in the whole."""
        scale, whole = whole.pairs[0] if len(whole.pairs) == 1 and not whole.offset else (1, whole)
        powers = dict(zip(whole.parts, whole.data, strict=True)) if whole.kind == "product" else {whole: 1}
        if powers.pop(factor, 0) != 1:
            return None
        rest = [self.make("product", *powers, data=tuple(powers.values()))] if powers else []
        return self.product(self.sum(scale), *rest)

    def power(self, base: Term, exponent: Term) -> Term:
        """For an exponent that is a natural number."""
        if base.is_number and base.offset.numerator == 1 and base.offset < 1:
            return self.make("power", self.sum(base.offset.denominator), self.negative(exponent))
        return self.make("power", base, exponent)

    def floor(self, term: Term) -> Term:
        return term if term.rank else self.make("floor", term)
