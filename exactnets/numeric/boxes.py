"""A bounded domain, covered by boxes."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from exactnets.core.claims import Comparison, Connective
from exactnets.core.domain import Domain, EmptyDomain
from exactnets.core.ends import without_smooth
from exactnets.core.expr import Constant, Variable

Box = tuple[tuple[Fraction, Fraction], ...]
Limits = dict[tuple[Variable, int], Fraction]
"""The upper limit of sign * variable."""

MAX_BOXES = 256
MAX_NESTING = 32
MAX_END = Fraction(10**300)


def covering_boxes(domain: Domain) -> list[Box]:
    """Boxes whose union holds the domain, one for each member of a union. Axes follow `domain.variables`."""
    boxes, names = [], domain.variables
    for limits in _limits(without_smooth(domain.condition)[0], 0):
        for name in names:
            if not all(-MAX_END < limits.get((name, sign), MAX_END) < MAX_END for sign in (-1, 1)):
                raise ValueError(
                    f"{name.name} is unbounded on the domain, or beyond the range of floats; "
                    f"give it two finite ends, as in en.box({{{name.name}: (-1, 1)}})"
                )
        sides = tuple((-limits[name, -1], limits[name, 1]) for name in names)
        if all(low <= high for low, high in sides):
            boxes.append(sides)
    if not boxes:
        raise EmptyDomain("the domain is empty: the limits of its variables contradict each other")
    return boxes


def hull(boxes: Sequence[Box]) -> Box:
    return tuple(
        (min(low for low, _ in sides), max(high for _, high in sides)) for sides in zip(*boxes, strict=True)
    )


def _limits(claim: Any, nesting: int) -> list[Limits]:
    """Sets of limits, one of which holds wherever the claim does."""
    if isinstance(claim, Comparison):
        for sign, (name, end) in ((1, claim.children), (-1, claim.children[::-1])):
            if isinstance(name, Variable) and isinstance(end, Constant):
                signs = (1, -1) if claim.relation == "==" else (sign,)
                return [{(name, sign): sign * end.value for sign in signs}]
    if not isinstance(claim, Connective) or claim.word not in ("and", "or") or nesting > MAX_NESTING:
        return [{}]
    parts = [_limits(child, nesting + 1) for child in claim.children]
    if claim.word == "or":
        return [limits for part in parts for limits in part]
    joined: list[Limits] = [{}]
    for part in parts:
        if len(joined) > 1 and len(joined) * len(part) > max(MAX_BOXES, len(joined)):
            part = [{key: max(p[key] for p in part) for key in part[0] if all(key in p for p in part)}]
        joined = [
            {**ours, **{key: min(end, ours.get(key, end)) for key, end in theirs.items()}}
            for ours in joined
            for theirs in part
        ]
    return joined
