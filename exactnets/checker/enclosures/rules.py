"""The rules `enclose` and `taylor`. Neither has to know where its atoms lie: what it does not cover stays a case."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from math import inf
from typing import Any

from ..data import pick, read_ratio, require
from ..logic import (
    Atoms,
    Branches,
    Formula,
    Poly,
    Refutation,
    combine,
    join,
    multiply,
    negative,
    subtract,
)
from .derivatives import coefficients, exact_coefficients
from .models import Box
from .values import in_units

MAX_AXES, MAX_ORDER, MAX_UNIT_BITS = 100, 64, 8_192
Ends = Sequence[tuple[Fraction, Fraction]]


def enclose(refutation: Refutation, axes: list[int], box: list[list[str]], tree: list[Any]) -> Branches:
    """The tree cuts the box into leaves, and each leaf excludes a fact or is left open.

    So where the facts hold, the axes are outside the box, in an open leaf, or at an end that a leaf has left out.
    """
    atoms, own = refutation.atoms, list(map(refutation.atom, axes))
    require(
        len(set(own)) == len(own) == len(box) <= MAX_AXES, f"a box needs distinct axes, {MAX_AXES} at most"
    )
    whole = [(_number(low), _number(high)) for low, high in box]
    require(all(low <= high for low, high in whole), "a side of a box runs backwards")
    pending, leaves = [whole], []
    for node in tree:
        refutation.tick()
        require(pending, "the tree goes on after its last box")
        ends = pending.pop()
        if len(node) == 2:
            (low, high), axis, at = pick(ends, node[0]), node[0], _number(node[1])
            require(low <= at <= high, "a cut lies outside its box")
            pending += [[*ends[:axis], half, *ends[axis + 1 :]] for half in ((at, high), (low, at))]
        elif node:
            fact, sides, order, unit = node
            require(type(sides) is str, "the sides of a leaf are a string")
            leaf = Box(atoms, own, ends, (sides, _order(order, 1), _unit(unit)), refutation.tick)
            require(leaf.excludes(pick(refutation.facts, fact)), "a box is not shown to exclude its fact")
            leaves.append((ends, sides))
        else:
            leaves.append((ends, None))
    require(not pending, "the tree leaves a box out")
    left = left_open(atoms, own, whole, leaves)
    return [] if left.word == "or" and not left.parts else [[left]]


def left_open(
    atoms: Atoms, axes: Sequence[int], box: Ends, leaves: Sequence[tuple[Ends, str | None]]
) -> Formula:
    def inside(ends: Ends) -> Formula:
        pairs = zip(map(atoms.poly, axes), ends, strict=True)
        return join("and", [gap for x, (low, high) in pairs for gap in _between(atoms, x, low, high)])

    cases = [inside(box).negated()]
    for ends, sides in leaves:
        cases += [inside(ends)] if sides is None else []
        for axis, side in enumerate(sides or ""):
            if side in "LH":
                cases.append(
                    Formula("==", subtract(atoms.poly(axes[axis]), atoms.constant(ends[axis][side == "H"])))
                )
    return join("or", cases)


def taylor(
    refutation: Refutation, term: int, centre: Any, order: int, ends: list[Any], unit: str
) -> Branches:
    """Taylor's theorem; see `remainder`."""
    atoms, atom = refutation.atoms, refutation.atom(term)
    require(atoms.kinds[atom] == "smooth", "Taylor's theorem needs a smooth function")
    low, high = (None if end is None else _number(end) for end in ends)
    given = refutation.poly(centre), _order(order, 0), (low, high), _unit(unit)
    return [[remainder(atoms, atom, *given, refutation.tick)]]


def remainder(
    atoms: Atoms,
    atom: int,
    centre: Poly,
    order: int,
    ends: tuple[Any, Any],
    unit: int,
    tick: Callable[[], None] = lambda: None,
) -> Formula:
    """For the atom f(z) and k = order: f(z), less its Taylor terms of degree below k at c, is a (z - c)^k.

    Lagrange's a is coefficient k at a point between c and z. So if both are between the ends, and positive for a
    logarithm or a power, a lies in that coefficient's range. Order 0 gives the range of f, and order 1 its slopes.
    """
    origin: Any = atoms.origins[atom]
    (name, exponent), (z,), (low, high) = origin.head, origin.arguments, ends
    require(low is None or high is None or low <= high, "an interval runs backwards")

    terms = exact_coefficients(atoms, name, exponent, centre, order)
    step = subtract(z, centre)
    known = reduce(lambda total, term: combine([(1, multiply(total, step)), (1, term)]), terms[::-1], Poly())
    rest, power = subtract(atoms.poly(atom), known), reduce(multiply, [step] * order, atoms.one)
    reach = -inf if low is None else in_units(low, unit)[0], inf if high is None else in_units(high, unit)[1]
    last = coefficients(name, exponent, reach, order + 1, unit, tick)[-1]
    gaps = [
        combine([(sign, rest), (atoms.number(-sign * end, unit), power)])
        for sign, end in zip((1, -1), last, strict=True)
        if abs(end) != inf
    ]
    bounded = join("and", [Formula(">=", gap) for gap in gaps])
    if order % 2:
        # The bounds change places where the power is negative.
        swapped = [Formula(">=", negative(gap)) for gap in (step, *gaps)]
        bounded = join("or", [join("and", [Formula(">=", step), bounded]), join("and", swapped)])
    points = [z, centre] if order else [z]
    needed = [gap for x in points for gap in _between(atoms, x, low, high)]
    needed += [Formula(">", x) for x in points if name in ("log", "pow")]
    return join("or", [*(condition.negated() for condition in needed), bounded])


def _between(atoms: Atoms, x: Poly, low: Any, high: Any) -> list[Formula]:
    return [
        Formula(">=", combine([(sign, x), (-sign, atoms.constant(end))]))
        for sign, end in ((1, low), (-1, high))
        if end is not None
    ]


def _number(text: str) -> Fraction:
    return Fraction(*read_ratio(text))


def _order(order: int, least: int) -> int:
    require(type(order) is int and least <= order <= MAX_ORDER, f"an order runs from {least} to {MAX_ORDER}")
    return order


def _unit(text: str) -> int:
    unit, below = read_ratio(text)
    require(
        below == 1 and 2**16 <= unit <= 2**MAX_UNIT_BITS, f"a unit is whole, from 2^16 to 2^{MAX_UNIT_BITS}"
    )
    return unit
