"""The thin features of an expression, in its own coordinates: those of its ReLUs and of the nets it calls."""

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import pairwise

from exactnets.core import graph
from exactnets.core.expr import Constant, Expr, Relu, Sum, Variable, as_expr
from exactnets.core.graph import Node
from exactnets.nets.flattening import Affine, flatten
from exactnets.nets.net import NetCall
from exactnets.numeric.boxes import Box
from exactnets.numeric.floats import nearest
from exactnets.numeric.program import is_alias, operands
from exactnets.numeric.thin_shapes import (
    Hinge,
    Shape,
    Side,
    Unit,
    bump_shapes,
    net_units,
    slab_shapes,
    unit_shapes,
)

DEEP = 3
UNSEEN_SHARE = 2.0**-14
Placement = tuple[int, Fraction, Fraction]
"""(axis, scale, shift) of a net's input that is scale * x[axis] + shift."""


class UnseenFeatures(UserWarning):
    """The samples may have missed a part of the function that matters."""


def thin_features(expr: Expr, inputs: Sequence[Variable], box: Box) -> list[Shape]:
    """Shapes around the features that lie along the axes. Warns of those it sees but cannot enclose."""
    nodes = graph.walk([expr], operands)
    depths = _depths(nodes)
    relus = flatten([node for node in nodes if isinstance(node, Relu) and depths[node] < DEEP], inputs)[0]
    shapes, hinges = unit_shapes(*_separable_units(relus, len(inputs)))
    widths = {axis: nearest(high - low) for axis, (low, high) in enumerate(box)}
    unseen = _has_slanted_ridge(relus, widths)
    for call in nodes:
        if isinstance(call, NetCall):
            placements, mixed = _placements(call, depths, inputs)
            found, loose = unit_shapes(*net_units(call.net))
            found += bump_shapes(call.net)
            shapes += [_moved(shape, placements) for shape in found]
            for hinge in loose:
                if hinge.axis in placements:
                    axis, scale, shift = placements[hinge.axis]
                    hinges.append(Hinge(axis, hinge.slope * scale, hinge.bias + hinge.slope * shift))
            first = call.net.rounded().layers[0]
            rows = [
                (dict(zip(*row, strict=True)), bias) for row, bias in zip(first.rows, first.bias, strict=True)
            ]
            spans = {
                place: abs(nearest(scale)) * widths[axis] for place, (axis, scale, _) in placements.items()
            }
            unseen |= (mixed and bool(call.net.bumps)) or (
                call.net.depth > 0 and _has_slanted_ridge(rows, spans)
            )
    if unseen:
        warnings.warn(
            "the function has thin features that do not lie along the axes, so they cannot be sampled on "
            "purpose and the interval may leave them out; change variables so that they do",
            UnseenFeatures,
            stacklevel=4,
        )
    return [shape for shape in shapes if shape] + slab_shapes(hinges, box)


def _has_slanted_ridge(units: Sequence[Affine], widths: Mapping[int, float]) -> bool:
    """Whether two ReLUs of several inputs have parallel kinks so close that samples would miss the gap."""
    kinks = defaultdict(set)
    for form, bias in units:
        if len(form) > 1 and all(source in widths for source in form):
            lead = form[min(form)]
            direction = tuple(sorted((axis, nearest(weight / lead)) for axis, weight in form.items()))
            kinks[direction].add(bias / lead)
    return any(
        after - before < UNSEEN_SHARE * sum(abs(weight) * widths[axis] for axis, weight in direction)
        for direction, places in kinks.items()
        for before, after in pairwise(sorted(places))
    )


def _depths(nodes: Sequence[Node]) -> dict[Node, int]:
    """How many ReLUs deep each node is; at least DEEP if it is not plainly piecewise linear."""
    depths: dict[Node, int] = {}
    for node in nodes:
        plain = isinstance(node, Variable | Constant | Sum | Relu) or is_alias(node)
        below = max((depths[child] for child in operands(node)), default=0)
        depths[node] = below + isinstance(node, Relu) if plain else DEEP
    return depths


def _separable_units(relus: Sequence[Affine], n_inputs: int) -> tuple[list[Hinge], list[Unit]]:
    hinges: dict[int, Hinge] = {}
    units: list[Unit] = []
    for index, (form, bias) in enumerate(relus, n_inputs):
        if len(form) == 1 and min(form) < n_inputs:
            hinges[index] = Hinge(min(form), form[min(form)], bias)
        elif all(source in hinges or source < n_inputs for source in form):
            terms = [(hinges[source], weight) for source, weight in form.items() if source in hinges]
            # An input read directly is relu(x) - relu(-x).
            for source, weight in form.items():
                if source < n_inputs:
                    terms += [(Hinge(source, Fraction(sign), Fraction(0)), sign * weight) for sign in (1, -1)]
            units.append((terms, bias))
    return list(hinges.values()), units


def _placements(
    call: NetCall, depths: dict[Node, int], inputs: Sequence[Variable]
) -> tuple[dict[int, Placement], bool]:
    """The arguments that are a scaled and shifted variable, and whether any other is not a constant."""
    affine = {place: as_expr(child) for place, child in enumerate(call.children) if not depths[child]}
    forms = dict(zip(affine, flatten(list(affine.values()), inputs)[1], strict=True))
    placed = {
        place: (min(form), form[min(form)], shift) for place, (form, shift) in forms.items() if len(form) == 1
    }
    return placed, len(forms) < len(call.children) or any(len(form) > 1 for form, _ in forms.values())


def _moved(shape: Shape, placements: dict[int, Placement]) -> Shape:
    """Leaving out a side only makes a shape larger, so it still holds the feature."""
    moved = {}
    for place, side in shape.items():
        if place in placements:
            axis, scale, shift = placements[place]
            if scale != 1 or shift:
                side = Side((side.centre - shift) / scale, side.half / abs(scale), side.ramp / abs(scale))
            moved[axis] = side
    return moved
