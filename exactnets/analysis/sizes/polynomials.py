"""Polynomials in sizes, levels and weights, compared by way of what is known of each symbol."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import count, product
from math import prod
from typing import Any

_ranks = count()
_MOST_ALTERNATIVES = 5


@dataclass(eq=False)
class Symbol:
    """A number that is not negative, unless it has a `magnitude`."""

    home: Any = None
    """The innermost loop from one step of which to the next it may change."""
    lows: list[list[Poly]] = field(default_factory=list)
    """It is at least the least of each list."""
    highs: list[list[Poly]] = field(default_factory=list)
    """It is at most the greatest of each list."""
    expr: Any = None
    """What it is to the user, if it may stand in a bound."""
    magnitude: Poly | None = None
    is_nonzero: bool = False
    is_power_of_two: bool = False
    rank: int = field(default_factory=lambda: next(_ranks))
    compared: dict[Poly, bool] = field(default_factory=dict)

    @property
    def poly(self) -> Poly:
        return Poly({(self,): 1})


Monomial = tuple[Symbol, ...]


def _rank(item: Any) -> int:
    return int(item.rank)


def innermost(homes: Iterable[Any]) -> Any:
    """Of loops that lie within one another. A loop is made after those around it."""
    return max(filter(None, homes), key=_rank, default=None)


class Poly:
    def __init__(self, terms: Mapping[Monomial, Any]) -> None:
        self.terms = {term: weight for term, weight in terms.items() if weight}

    def __add__(self, other: Poly | int) -> Poly:
        terms = dict(self.terms)
        for term, weight in as_poly(other).terms.items():
            terms[term] = terms.get(term, 0) + weight
        return Poly(terms)

    def __neg__(self) -> Poly:
        return Poly({term: -weight for term, weight in self.terms.items()})

    def __sub__(self, other: Poly | int) -> Poly:
        return self + -as_poly(other)

    def __mul__(self, other: Poly | int | Fraction) -> Poly:
        terms: dict[Monomial, Any] = {}
        for (a, v), (b, w) in product(self.terms.items(), as_poly(other).terms.items()):
            term = tuple(sorted(a + b, key=_rank)) if a and b else a + b
            terms[term] = terms.get(term, 0) + v * w
        return Poly(terms)

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Poly) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms))

    @cached_property
    def symbols(self) -> list[Symbol]:
        """From the oldest to the newest."""
        return sorted({symbol for term in self.terms for symbol in term}, key=_rank)

    @property
    def home(self) -> Any:
        return innermost(symbol.home for symbol in self.symbols)

    @property
    def value(self) -> Fraction | None:
        return None if self.symbols else Fraction(self.terms.get((), 0))

    @property
    def is_signed(self) -> bool:
        return any(symbol.magnitude is not None for symbol in self.symbols)

    def replaced(self, values: Mapping[Symbol, Poly]) -> Poly:
        if not any(symbol in values for symbol in self.symbols):
            return self
        parts = (
            prod((values.get(s, s.poly) for s in term), start=as_poly(w)) for term, w in self.terms.items()
        )
        return sum(parts, NIL)

    def part(self, sign: int) -> Poly:
        """The terms whose coefficients have this sign."""
        return Poly({term: weight for term, weight in self.terms.items() if weight * sign > 0})

    @property
    def expr(self) -> Any:
        """For the user, or None if a symbol has no meaning there."""
        if any(symbol.expr is None for symbol in self.symbols):
            return None
        order = sorted(self.terms, key=lambda term: (-len(term), list(map(_rank, term))))
        return sum((self.terms[term] * prod(s.expr for s in term) for term in order), Fraction(0))


def as_poly(value: Poly | int | Fraction) -> Poly:
    if isinstance(value, Poly):
        return value
    return Poly({(): value.numerator if value.denominator == 1 else value})


NIL, UNITY = as_poly(0), as_poly(1)
UNBOUNDED = Symbol().poly
"""Stands for a bound that is not known."""


def _lowered(poly: Poly, symbol: Symbol) -> list[list[Poly]]:
    """Lists without the symbol. The polynomial is at least the least of each."""
    rising, falling = poly.part(1), poly.part(-1)
    lows = (symbol.lows or [[NIL]]) if symbol in rising.symbols else [[NIL]]
    highs = (symbol.highs or [[UNBOUNDED]]) if symbol in falling.symbols else [[NIL]]
    return [
        [rising.replaced({symbol: low}) + falling.replaced({symbol: high}) for low, high in product(*ends)]
        for ends in product(lows, highs)
    ]


def at_most(a: Poly, b: Poly) -> bool:
    """True only if a <= b, whatever the symbols are."""
    return _is_not_negative(b - a)


def _is_not_negative(poly: Poly) -> bool:
    if poly.is_signed:
        return False
    if all(weight > 0 for weight in poly.terms.values()):
        return True
    symbol = next((s for s in reversed(poly.symbols) if s.lows or s.highs), None)
    if symbol is None:
        return False
    if poly not in symbol.compared:
        symbol.compared[poly] = any(all(map(_is_not_negative, group)) for group in _lowered(poly, symbol))
    return symbol.compared[poly]


def below(poly: Poly, drops: Callable[[Symbol], bool]) -> list[Poly]:
    """Polynomials without some symbols, the least of which is at most this one."""
    lows = [poly]
    while symbols := [symbol for low in lows for symbol in low.symbols if drops(symbol)]:
        newest = max(symbols, key=_rank)
        lows = list(dict.fromkeys(part for low in lows for part in _lowered(low, newest)[0]))
    return lows


def above(poly: Poly, drops: Callable[[Symbol], bool]) -> list[Poly]:
    return [-low for low in below(-poly, drops)]


def loosened(poly: Poly, drops: Callable[[Symbol], bool]) -> Poly:
    """Its value at other, unrelated values of some symbols. Each gets a new one, as the whole may be negative."""
    own = filter(drops, poly.symbols)
    return poly.replaced({s: Symbol(None, [below(s.poly, drops)], [above(s.poly, drops)]).poly for s in own})


def highest(polys: Iterable[Poly]) -> list[Poly]:
    """Without those that another is seen to reach."""
    kept: list[Poly] = []
    for poly in dict.fromkeys(polys):
        if not any(at_most(poly, other) for other in kept):
            kept = [*(other for other in kept if not at_most(other, poly)), poly]
    return kept


class Most:
    """An upper bound on a count or a magnitude: the greatest of some polynomials with positive coefficients."""

    def __init__(self, *polys: Poly | int | Fraction) -> None:
        parts = [as_poly(poly).part(1) for poly in polys]
        is_known = all(UNBOUNDED.symbols[0] not in poly.symbols for poly in parts)
        self.polys = (highest(parts) or [NIL]) if is_known else [UNBOUNDED]
        if len(self.polys) > _MOST_ALTERNATIVES:
            terms = dict.fromkeys(term for poly in self.polys for term in poly.terms)
            self.polys = [Poly({term: max(poly.terms.get(term, 0) for poly in self.polys) for term in terms})]

    def __add__(self, other: Most) -> Most:
        return Most(*(a + b for a, b in product(self.polys, other.polys)))

    def __mul__(self, other: Most) -> Most:
        return Most(*(a * b for a, b in product(self.polys, other.polys)))

    def __or__(self, other: Most) -> Most:
        return Most(*self.polys, *other.polys)

    def __le__(self, other: Most) -> bool:
        is_unbounded = other.polys == [UNBOUNDED]
        return is_unbounded or all(any(at_most(a, b) for b in other.polys) for a in self.polys)

    def __bool__(self) -> bool:
        return any(self.polys)

    def without(self, drops: Callable[[Symbol], bool]) -> Most:
        known = UNBOUNDED.symbols[0]
        symbols = [s for poly in self.polys for s in poly.symbols if s is not known and drops(s)]
        if not symbols:
            return self
        newest = max(symbols, key=_rank)
        return self.at(newest, Most(*newest.highs[0]) if newest.highs else Most(UNBOUNDED)).without(drops)

    def at(self, symbol: Symbol, bound: Most) -> Most:
        return Most(*(poly.replaced({symbol: own}) for poly in self.polys for own in bound.polys))


def most(bounds: Iterable[Most]) -> Most:
    return Most(*(poly for bound in bounds for poly in bound.polys))


def magnitude(poly: Poly) -> Most:
    """A bound on its absolute value."""
    sizes = {symbol: symbol.magnitude for symbol in poly.symbols if symbol.magnitude is not None}
    signed = Poly({term: weight for term, weight in poly.terms.items() if any(s in sizes for s in term)})
    either, rest = (signed.part(1) - signed.part(-1)).replaced(sizes), poly - signed
    return Most(either + rest, either - rest)
