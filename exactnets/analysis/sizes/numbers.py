"""What does not depend on the inputs: sizes, parameters, data, and all that is computed from them."""

from collections.abc import Callable, Hashable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from exactnets.analysis.sizes.polynomials import (
    NIL,
    UNBOUNDED,
    UNITY,
    Most,
    Poly,
    Symbol,
    as_poly,
    at_most,
    magnitude,
)
from exactnets.core.counted import ceil_log2
from exactnets.core.expr import as_expr
from exactnets.core.recurrence import power
from exactnets.core.sequences import Length, value_of

_MOST_SPLITS = 6


class Size(NamedTuple):
    least: int = 0
    is_pinned: bool = False


class Numbers:
    """The numbers of one case. A size that is at least c there is its symbol plus c, so that it is seen to be."""

    def __init__(self, shown: dict[Hashable, Symbol], sizes: Mapping[Symbol, Size]) -> None:
        """`shown` has the symbols that may stand in a bound, and is common to all cases."""
        self.shown, self._sizes, self._others = shown, sizes, dict[Hashable, Poly]()
        self._inward = {s: (NIL if size.is_pinned else s.poly) + size.least for s, size in sizes.items()}
        self._outward = {s: s.poly - size.least for s, size in sizes.items()}

    def least(self, symbol: Symbol) -> int:
        return self._sizes.get(symbol, Size()).least

    def is_size(self, symbol: Symbol) -> bool:
        return isinstance(symbol.expr, Length)

    def may_split(self, symbol: Symbol) -> bool:
        return self.is_size(symbol) and self.least(symbol) < _MOST_SPLITS

    def inward(self, poly: Poly) -> Poly:
        return poly.replaced(self._inward)

    def outward(self, poly: Poly) -> Poly:
        return poly.replaced(self._outward)

    def size(self, unknown: Any) -> Poly:
        return self.inward(self.shown.setdefault(unknown, Symbol(expr=value_of(unknown))).poly)

    def parameter(self, key: Hashable, expr: Any) -> Poly:
        if key not in self.shown:
            self.shown[key] = Symbol(expr=expr, magnitude=Symbol(expr=abs(expr)).poly)
        return self.shown[key].poly

    def unknown(self, key: Hashable, home: Any, size: Most | None = None, **known: Any) -> Poly:
        """A number of which the key says all. It has either sign, unless a bound on its size is given."""
        if key not in self._others:
            own: Any = {"magnitude": UNBOUNDED} if size is None else {"highs": [size.polys]}
            self._others[key] = Symbol(home, **own | known).poly
        return self._others[key]

    def relu(self, z: Poly) -> Poly:
        if at_most(NIL, z) or at_most(z, NIL):
            return z if at_most(NIL, z) else NIL
        return self.unknown(("relu", z), z.home, magnitude(z))

    def _of(self, kind: Hashable, z: Poly, build: Callable[[Any], Any], **known: Any) -> Poly | None:
        """A symbol for a function of z, if z means something to the user."""
        if (expr := self.outward(z).expr) is None:
            return None
        if (key := (kind, self.outward(z))) not in self.shown:
            self.shown[key] = Symbol(expr=build(expr), **known)
        return self.shown[key].poly

    def reciprocal(self, z: Poly) -> Poly:
        if z.value:
            return as_poly(1 / z.value)
        size = Most(1) if at_most(UNITY, z) else None
        shown = None if size else self._of("reciprocal", z, lambda z: 1 / as_expr(z), is_nonzero=True)
        return shown or self.unknown(("reciprocal", z), z.home, size or Most(UNBOUNDED), is_nonzero=True)

    def power(self, base: Fraction, steps: Poly) -> Poly:
        if steps.value is not None or base == 1:
            return as_poly(base ** int(steps.value or 0))
        key, is_binary = ("power", base, steps), is_power_of_two(base)
        if base <= 0:
            size = self.power(-base, steps) if base else UNITY
            return self.unknown(
                key, steps.home, magnitude=size, is_nonzero=bool(base), is_power_of_two=is_binary
            )
        known = {"is_nonzero": True, "is_power_of_two": is_binary}
        if base < 1:
            return self.unknown(key, steps.home, Most(1), **known)
        shown = self._shown_power(base, steps)
        return shown or self.unknown(key, steps.home, self.growth(base, steps), lows=[[UNITY]], **known)

    def _shown_power(self, base: Fraction, steps: Poly) -> Poly | None:
        """Its symbol is at least 1 in every case only if the exponent of that is never negative."""
        shift = self.outward(steps).terms.get((), 0)
        if self.outward(rest := steps - shift).part(-1) or steps.is_signed:
            return None
        known = {"lows": [[UNITY]], "is_nonzero": True, "is_power_of_two": is_power_of_two(base)}
        shown = self._of(base, rest, lambda n: power(base, n), **known) if rest else UNITY
        return shown and shown * base ** int(shift)

    def growth(self, base: Fraction, steps: Poly) -> Most:
        """A bound on a power of a number above 1."""
        highs = magnitude(steps).without(lambda symbol: symbol.expr is None).polys
        is_whole = all(Fraction(w).denominator == 1 for high in highs for w in high.terms.values())
        if not is_whole or any(not self.is_size(symbol) for high in highs for symbol in high.symbols):
            return Most(UNBOUNDED)
        return Most(*(self._shown_power(base, high) or UNBOUNDED for high in highs))

    def rounds(self, leaves: Poly) -> Poly:
        """ceil(log2 leaves)."""
        if leaves.value is not None:
            return as_poly((int(leaves.value) - 1).bit_length())
        return self._of("rounds", leaves, ceil_log2) or leaves


def is_power_of_two(number: Fraction) -> bool:
    """Or minus one."""
    return (number.numerator * number.denominator).bit_count() == 1
