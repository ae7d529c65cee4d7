"""Rational stand-ins for constants such as pi, and conditions that are a little wider or narrower for them."""

from __future__ import annotations

import math
from contextlib import suppress
from fractions import Fraction
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, Comparison, Connective, all_of, any_of
from exactnets.core.expr import Constant, Expr, Relu, Sum, affine, rectify
from exactnets.core.graph import Node
from exactnets.core.reals import PRECISIONS, Ends, Real, Tie
from exactnets.core.smooth import Smooth, is_smooth
from exactnets.core.tracing import Applying

_BITS = 52
"""So that each end is a float, which the bounds on trained nets then need not round."""


def ends_of(constant: Expr) -> Ends:
    """Two close numbers around an expression without symbols. They are equal if it is seen to be rational."""
    (value,) = graph.evaluate([constant], {})
    if not isinstance(value, Real):
        return value, value
    for bits in PRECISIONS:
        low, high = value.ends(bits)
        if (high - low) * 2**_BITS <= (size := max(-low, high)):
            break
    unit = Fraction(2) ** (size.numerator.bit_length() - size.denominator.bit_length() - _BITS)
    return math.floor(low / unit) * unit, math.ceil(high / unit) * unit


def without_smooth(condition: Claim) -> tuple[Claim, Claim]:
    """A condition that this one implies and one that implies it, neither with a smooth function.

    A constant that is only added gives way to its ends. Any other smooth comparison becomes true, or false.
    """
    if not is_smooth([condition]):
        return condition, condition
    smooth, varying = set[Node](), set[Node]()
    found: dict[Node, Any] = {}

    def pair(node: Any) -> Any:
        """For a claim the wider and the narrower one, for an expression a lower and an upper bound or None."""
        if node not in smooth:
            return node, node
        if isinstance(node, Expr) and node not in varying:
            with suppress(Tie):
                return tuple(map(Constant, ends_of(node)))
        return found.get(node, (all_of([]), any_of([])) if isinstance(node, Claim) else None)

    for node in graph.walk([condition]):
        if isinstance(node, graph.Symbol) or not varying.isdisjoint(node.children):
            varying.add(node)
        is_hiding = isinstance(node, Applying) and is_smooth(node.function.results)
        if not (isinstance(node, Smooth) or is_hiding or not smooth.isdisjoint(node.children)):
            continue
        smooth.add(node)
        is_monotone = isinstance(node, Claim) or (isinstance(node, Sum | Relu) and node in varying)
        if is_monotone and all(pairs := list(map(pair, node.children))) and (both := _joined(node, pairs)):
            found[node] = both
    wider, narrower = pair(condition)
    return wider, narrower


def _joined(node: Node, pairs: list[Any]) -> tuple[Any, ...] | None:
    match node:
        case Sum():
            terms = list(zip(node.weights, pairs, strict=True))
            return tuple(affine(((w, p[side ^ (w < 0)]) for w, p in terms), node.offset) for side in (0, 1))
        case Relu():
            return tuple(map(rectify, pairs[0]))
        case Comparison():
            (a, b), (c, d) = pairs
            if node.relation == "==":
                return (a <= d) & (c <= b), (b <= c) & (d <= a)
            return node.rebuild([a, d]), node.rebuild([b, c])
        case Connective():
            if node.word in ("not", "implies"):
                pairs[0] = pairs[0][::-1]
            return tuple(node.rebuild([p[side] for p in pairs]) for side in (0, 1))
    return None
