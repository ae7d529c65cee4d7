"""The parts of a domain on which each step function is 0 throughout or 1 throughout."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from exactnets.checker.logic import Formula, Poly, key, negative
from exactnets.core import graph
from exactnets.core.claims import Claim, all_of
from exactnets.core.expr import ONE, Constant, Sum, as_expr
from exactnets.core.graph import Node
from exactnets.core.steps import Step, with_steps_in_view
from exactnets.prover.integrating.forms import Forms
from exactnets.prover.simplex import Simplex
from exactnets.prover.smooth.extents import linear
from exactnets.prover.smooth.facts import Facts
from exactnets.runtime.budget import Budget

_WORK_A_NODE = 3


class Side(NamedTuple):
    guard: Claim
    values: dict[Step, Constant]
    """Of the steps that linear reasoning settles where the guard and the domain's condition hold."""


def innermost(roots: Sequence[Node], over: Collection[Any] | None = None) -> list[Step]:
    """The steps in view that hold no other. With `over`, only steps that depend on those symbols count."""
    found, holding, varying = [], set[Node](), set(over or ())
    for node in graph.walk(roots):
        if over is None or not varying.isdisjoint(node.children):
            varying.add(node)
        if not holding.isdisjoint(node.children):
            holding.add(node)
        elif isinstance(node, Step) and node in varying:
            holding.add(node)
            found.append(node)
    return found


def sides(steps: Sequence[Step], condition: Claim, budget: Budget) -> list[Side]:
    """Those of the middle step that may meet the domain. So a staircase is halved.

    The jump itself is a third side if another step faces the other way there, as in Heaviside's function.
    """
    roots = [condition, *(step.z for step in steps)]
    forms = Forms(roots, [], budget)
    region, *polys = forms.of(roots)
    z, middle = steps[len(steps) // 2].z, polys[len(steps) // 2]
    constants = Facts(forms.atoms, [region, *(Formula(">=", poly) for poly in polys)], budget.tick)
    constants.add_constants()
    # So that a guard reads x > 0, and not -x < 0.
    is_negation = isinstance(z, Sum) and z.weights == (-ONE,) and not z.offset
    left, right = (as_expr(0), as_expr(z.children[0])) if is_negation else (z, as_expr(0))
    options = [(left < right, Formula(">", negative(middle))), (left >= right, Formula(">=", middle))]
    if middle and _direction(negative(middle)) in map(_direction, filter(None, polys)):
        options[1:] = [(left == right, Formula("==", middle)), (left > right, Formula(">", middle))]
    found = []
    for guard, fact in options:
        if simplex := linear([*region.conjuncts(), *constants.found, fact], budget.tick):
            values = zip(steps, (_value(simplex, poly) for poly in polys), strict=True)
            found.append(Side(guard, {step: value for step, value in values if value is not None}))
    return [Side(all_of([]), found[0].values)] if len(found) == 1 else found


def cases(
    roots: Sequence[Node], condition: Claim, budget: Budget, over: Collection[Any] | None = None
) -> Iterator[tuple[list[Any], Claim]]:
    """The roots without their steps, under conditions that divide this one among them. Some may be empty."""
    pending = [with_steps_in_view([condition, *roots])]
    while pending:
        condition, *roots = current = pending.pop()
        if not (steps := innermost(current, over)):
            yield roots, condition
            continue
        for guard, values in reversed(sides(steps, condition, budget)):
            budget.tick(_WORK_A_NODE * len(steps))
            own, *rest = graph.substitute(current, values)
            pending.append([own & guard, *rest])


def _direction(poly: Poly) -> Any:
    return key(poly, 1 / abs(poly[max(poly)]))


def _value(simplex: Simplex, z: Poly) -> Constant | None:
    for value, denial in enumerate((Formula(">=", z), Formula(">", negative(z)))):
        mark = simplex.mark()
        is_settled = simplex.conflict([denial])
        simplex.undo(mark)
        if is_settled:
            return Constant(Fraction(value))
    return None
