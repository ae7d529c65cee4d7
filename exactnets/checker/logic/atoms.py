"""Atoms: the quantities that polynomials are written in.

An atom is a variable or a length; the ReLU, reciprocal, floor or irrational multiple of a polynomial in earlier atoms;
or a function's value at such polynomials, of which only its identity is known at first. Every expression becomes a
polynomial in atoms, so expressions that differ by algebra, by scaling or by identity channels coincide.
"""

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any, NamedTuple

from ..data import require
from ..tensors import Net, root_ends
from .formulas import Formula, join
from .polynomials import MAX_BITS, Poly, combine, is_constant, is_short, key, multiply, negative, subtract

ROOT_BITS = 128
SMOOTH = {
    "exp": (0, 1),
    "cos": (0, 1),
    "sin": (0, 0),
    "tanh": (0, 0),
    "atan": (0, 0),
    "log": (1, 0),
    "pow": (1, 1),
}
"""The smooth functions, each with a point and its value there. The kernel knows no more of them."""


class Origin(NamedTuple):
    """The atoms `outputs` are the values of the function `head` at the `arguments`."""

    head: Hashable = None
    arguments: Sequence[Poly] = ()
    outputs: range = range(0)
    meaning: Callable[[list[Poly]], Formula] | None = None
    """For a fold, a tree or a quantifier: what holds of the outputs by one step of its definition."""
    instance: Callable[[Sequence[Poly]], Formula] | None = None
    """For a quantifier: its condition at `n_bound` values."""
    n_bound: int = 0
    net: Net | None = None
    # The node that gave it. This serves to write proofs, and the rules for integrals run it again.
    definitions: Sequence[Any] = ()
    function: int = 0
    operands: Sequence[Any] = ()


class Atoms:
    def __init__(self, number: Callable[[int, int], Any]) -> None:
        self.number = number
        self.one: Poly = {(): number(1, 1)}
        self.kinds: list[str] = []
        self.arguments: list[Poly] = []
        self.squares: dict[int, Any] = {}
        """For an atom sqrt(q) z, its q."""
        self.origins: dict[int, Origin] = {}
        self.integers: set[int] = set()
        self.naturals: set[int] = set()
        """The atoms that are known to be whole numbers, and those of them that are not negative."""
        self._named: dict[Hashable, range] = {}
        self._sketched: dict[Hashable, list[int]] = {}

    def new(self, kind: str, argument: Poly | None = None) -> Poly:
        if kind in ("length", "index", "integer") or (kind == "relu" and self.is_integer(argument or {})):
            self.integers.add(len(self.kinds))
            self.naturals.update([] if kind == "integer" else [len(self.kinds)])
        self.kinds.append(kind)
        self.arguments.append(argument or {})
        return self.poly(len(self.kinds) - 1)

    def poly(self, atom: int) -> Poly:
        return {(atom,): self.one[()]}

    def constant(self, value: Any) -> Poly:
        return {(): self.number(value.numerator, value.denominator)} if value else {}

    def is_integer(self, z: Poly, assumed: Collection[int] = ()) -> bool:
        """True only if it is a whole number, given that the `assumed` atoms are."""
        return all(
            c.denominator == 1 and all(a in self.integers or a in assumed for a in m) for m, c in z.items()
        )

    def is_natural(self, z: Poly, assumed: Collection[int] = ()) -> bool:
        return all(
            c.denominator == 1 and c > 0 and all(a in self.naturals or a in assumed for a in m)
            for m, c in z.items()
        )

    def named(self, name: Hashable, kind: str, count: int = 1) -> list[Poly]:
        """The same atoms for the same name, which must determine their values."""
        if name not in self._named:
            self._named[name] = range(len(self.kinds), len(self.kinds) + count)
            for _ in range(count):
                self.new(kind)
        return [self.poly(atom) for atom in self._named[name]]

    def applied(self, kind: str, count: int, origin: Origin) -> list[Poly]:
        first = len(self.kinds)
        values = self.named((origin.head, tuple(map(key, origin.arguments))), kind, count)
        made = range(first, len(self.kinds))
        self.origins |= dict.fromkeys(made, origin._replace(outputs=made))
        return values

    def floor(self, z: Poly) -> Poly:
        if is_constant(z) or self.is_integer(z):
            return {m: self.number(whole, 1) for m, c in z.items() if (whole := c.numerator // c.denominator)}
        (value,) = self.applied("floor", 1, Origin("floor", [z]))
        self.integers.update(atom := max(value))
        self.naturals.update(atom if all(c > 0 and self.naturals.issuperset(m) for m, c in z.items()) else ())
        return value

    def smooth(self, name: str, z: Poly, exponent: Any = None) -> Poly:
        """z^0 is 1. Any other power, and a logarithm, is 0 unless z > 0."""
        point, value = SMOOTH[name]
        if exponent == 0 or z == self.constant(point):
            return self.constant(value)
        if name in ("log", "pow") and is_constant(z) and z.get((), 0) <= 0:
            return {}
        return self.applied("smooth", 1, Origin((name, exponent), [z]))[0]

    def _multiple(self, function: Hashable, z: Poly, signed: bool) -> tuple[int, Any] | list[int]:
        """An atom function(y) with the c for which z = c y; else the list in which to note a new one."""
        lead = z[top := max(z)]
        # Multiples of one polynomial share this sketch, which is far quicker to hash than all the terms.
        sketch = function, frozenset(z), key({(): z[min(z)], top: sum(z.values())}, 1 / lead)
        for atom in (alike := self._sketched.setdefault(sketch, [])):
            if (ratio := _ratio(z, self.arguments[atom])) and (signed or ratio > 0):
                return atom, ratio
        return alike

    def _noted(self, alike: list[int], kind: str, z: Poly) -> Poly:
        alike.append(len(self.kinds))
        return self.new(kind, z)

    def relu(self, z: Poly) -> Poly:
        """Uses relu(c z) = c relu(z) for c > 0, relu(-z) = relu(z) - z, and relu(y) = y for y = relu(z)."""
        if is_constant(z):
            return z if z and z[()] > 0 else {}
        if isinstance(found := self._multiple("relu", z, signed=True), tuple):
            atom, ratio = found
            return combine(
                [(ratio, self.poly(atom) if ratio > 0 else subtract(self.arguments[atom], self.poly(atom)))]
            )
        if len(top := max(z)) == 1 and self.kinds[top[0]] == "relu":
            above, inner = self.poly(top[0]), self.arguments[top[0]]
            # z may be a multiple of relu(inner) or of relu(-inner), and then has the sign of its lead.
            if len(z) == 1 or (len(z) == len(inner) + 1 and _ratio(z, subtract(above, inner))):
                return z if z[top] > 0 else {}
        return self._noted(found, "relu", z)

    def reciprocal(self, z: Poly) -> Poly:
        """1/z where z > 0, and 0 elsewhere. So the reciprocal of c z is that of z over c, for c > 0."""
        # Each z + 1/z doubles the length of a number, as squaring does.
        require(all(map(is_short, z.values())), f"a divisor is past the limit of {MAX_BITS:,} bits")
        if is_constant(z):
            return {(): 1 / z[()]} if z and z[()] > 0 else {}
        if isinstance(found := self._multiple("reciprocal", z, signed=False), tuple):
            return combine([(1 / found[1], self.poly(found[0]))])
        return self._noted(found, "reciprocal", z)

    def root(self, square: Any, z: Poly) -> Poly:
        """sign(q) sqrt(|q|) z."""
        low, high = root_ends(square, 1)
        if low == high or not z:
            return multiply(self.constant(low), z)
        sign, size = (1, square) if square > 0 else (-1, -square)
        if isinstance(found := self._multiple(key({(): size}), z, signed=True), tuple):
            return combine([(sign * found[1], self.poly(found[0]))])
        self.squares[len(self.kinds)] = size
        return combine([(sign, self._noted(found, "root", z))])

    def meaning(self, atom: int) -> list[Formula]:
        """What holds of an atom by its definition."""
        value, z = self.poly(atom), self.arguments[atom]
        match self.kinds[atom]:
            case "relu":
                excess = subtract(value, z)
                return [
                    Formula(">=", value),
                    Formula(">=", excess),
                    join("or", [Formula("==", excess), Formula("==", value)]),
                ]
            case "reciprocal":
                inverse = Formula("==", subtract(multiply(value, z), self.one))
                proper = join("and", [Formula(">", z), Formula(">", value), inverse])
                return [join("or", [proper, join("and", [Formula(">=", negative(z)), Formula("==", value)])])]
            case "root":
                # The value lies between low z and high z, in one order or the other.
                a, b = (multiply(self.constant(end), z) for end in root_ends(self.squares[atom], ROOT_BITS))
                orders = [[subtract(value, first), subtract(last, value)] for first, last in ((a, b), (b, a))]
                return [join("or", [join("and", [Formula(">=", gap) for gap in gaps]) for gaps in orders])]
            case "length":
                return [join("or", [Formula("==", value), Formula(">=", subtract(value, self.one))])]
            case "floor":
                excess = subtract(self.origins[atom].arguments[0], value)
                return [Formula(">=", excess), Formula(">", subtract(self.one, excess))]
        return [Formula(">=", value)] if atom in self.naturals else []


def _ratio(a: Poly, b: Poly) -> Any:
    """The c with a = c b, or None."""
    if a.keys() != b.keys():
        return None
    ratio = a[first := next(iter(a))] / b[first]
    return ratio if all(value == ratio * b[monomial] for monomial, value in a.items()) else None
