"""Ranges beside a pole that the domain leaves out, as 0 < x does for 1/x or log x. An end may be infinite."""

from collections.abc import Sequence
from fractions import Fraction
from math import inf
from typing import Any

from exactnets.analysis.extents import ask
from exactnets.analysis.problem import Problem
from exactnets.analysis.taylor import MAX_EXP_ARGUMENT, ends_of
from exactnets.core import graph
from exactnets.core.algebraic import to_fraction
from exactnets.core.balls import ball, smooth_value
from exactnets.core.claims import all_of
from exactnets.core.expr import ONE, ZERO, Product, Reciprocal, Relu, Sum
from exactnets.core.smooth import Smooth, is_smooth, needs_positive
from exactnets.prover.result import Result

Range = tuple[Any, Any]
# Bounds at the low and the high end of the line.
_LIMITS: dict[str, Range] = {"exp": (ZERO, inf), "log": (-inf, inf), "atan": (-2, 2)}


def is_defined(problem: Problem) -> bool:
    """Whether the function is proved to be defined on the whole domain."""
    claims = []
    for node in graph.walk_inlined(problem.outputs):
        name, exponent = _function(node)
        if name in ("log", "pow"):
            (z,) = node.children
            # A power has the sign of its base.
            while _function(z)[0] == "pow":
                (z,) = z.children
            if _function(z)[0] != "exp":
                claims.append(z > 0 if needs_positive(name, exponent) else z >= 0)
    return not is_smooth(claims) and isinstance(ask(problem, all_of(claims)), Result)


def range_of(node: Any, operands: Sequence[Range]) -> Range:
    """The range of a node that is defined, from those of its operands."""
    if isinstance(node, Sum):
        terms = [
            sorted(_times(w, end) for end in ends) for w, ends in zip(node.weights, operands, strict=True)
        ]
        low, high = (_total([node.offset, *ends]) for ends in zip(*terms, strict=True))
        return low, high
    if isinstance(node, Product):
        corners = [_times(a, b) for a in operands[0] for b in operands[1]]
        return min(corners), max(corners)
    ((low, high),), (name, exponent) = operands, _function(node)
    if isinstance(node, Relu) or name in ("log", "pow"):
        low, high = max(low, ZERO), max(high, ZERO)
    if name in ("sin", "cos") or exponent == 0:
        return -ONE, ONE
    if not name:
        return low, high
    limits = (
        _LIMITS.get(name, (-ONE, ONE)) if exponent is None else (ZERO, inf) if exponent > 0 else (inf, ZERO)
    )
    reach = inf
    if name == "exp":
        # Far out its values are too long to write down, so its limits stand in.
        reach = MAX_EXP_ARGUMENT
        low, high = min(low, reach - 1), max(high, 1 - reach)
    ends: list[Any] = []
    for z, limit in zip((low, high), limits, strict=True):
        if abs(z) >= reach:
            ends.append(limit)
        elif not z and needs_positive(name, exponent):
            ends.append(limits[0])
        else:
            ends += map(to_fraction, ends_of(ball(smooth_value(name, exponent, Fraction(z)))))
    return min(ends), max(ends)


def _function(node: Any) -> tuple[str, Fraction | None]:
    if isinstance(node, Reciprocal):
        return "pow", -ONE
    return (node.name, node.exponent) if isinstance(node, Smooth) else ("", None)


def _times(a: Any, b: Any) -> Any:
    if not a or not b:
        return ZERO
    return a * b if inf not in (abs(a), abs(b)) else inf if (a > 0) == (b > 0) else -inf


def _total(ends: Sequence[Any]) -> Any:
    """Of lower ends alone, or of upper ends alone."""
    return next((end for end in ends if abs(end) == inf), None) or sum(ends)
