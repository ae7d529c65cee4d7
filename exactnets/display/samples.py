"""The points that a picture is drawn from: exact kinks where there are some, and a grid for the rest."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from exactnets.analysis.answers import Extremum
from exactnets.analysis.regions import breakpoints, linear_pieces
from exactnets.core import graph
from exactnets.core.algebraic import approximate
from exactnets.core.expr import Expr, Product, Reciprocal, rectify
from exactnets.core.smooth import Smooth
from exactnets.core.steps import Step, holds_step
from exactnets.display.scene import Scene
from exactnets.numeric.boxes import covering_boxes
from exactnets.numeric.floats import Array, nearest, rounded
from exactnets.numeric.program import Program, operands
from exactnets.prover.scheduler import within
from exactnets.runtime.budget import SECOND, Budget

_STEPS, _STEPS_PER_PIECE = 1024, 8
_PIXELS, _EXACT_PIXELS, _TRIAL_PIXELS = 500, 101, 13
_BESIDE = 2.0**-40
_VISIBLE = 1e-4
"""The part of a picture's height that rounding may take."""
_FLOATS_AT_ONCE = 2**23
_WORK_FOR_CORNERS = 3.0 * SECOND


def graph_points(f: Expr, scene: Scene, timeout: float) -> tuple[Array, Array]:
    """The x and y of a polyline through every breakpoint. y is NaN outside the domain."""
    linear, window = _linear_parts(f), scene.frame
    found = [breakpoints(part, on=window, timeout=timeout) for part in linear]
    if linear and linear[0] is f and scene.domain.is_box:
        xs, ys = zip(*found[0], strict=True)
        return rounded(xs), _finite(rounded(ys))
    ends = {end for (side,) in covering_boxes(scene.domain) for end in side}
    exact = sorted(ends | {x for points in found for x, _ in points})
    knots = rounded(exact)
    fine = np.linspace(knots[:-1], knots[1:], _STEPS_PER_PIECE, endpoint=False).ravel()
    grid = np.concatenate([np.linspace(knots[0], knots[-1], _STEPS + 1), fine])
    levels = [Program(node, scene.axes) for node in graph.walk([f], operands) if isinstance(node, Step)]
    if levels or scene.domain.has_irrational_ends:
        # The value at a jump may be neither side's, and the float beside pi lies outside the domain.
        beside = _BESIDE * np.maximum(np.abs(knots), knots[-1] - knots[0])
        grid = np.concatenate([grid, (knots - beside)[1:], (knots + beside)[:-1]]).clip(knots[0], knots[-1])
    grid = np.setdiff1d(grid, knots)
    x = np.concatenate([knots, grid])
    known = _exact_values(f, scene, [(x,) for x in exact])
    y = np.concatenate([known, _values(f, scene, grid[:, None], known, timeout)])
    order = np.argsort(x, kind="stable")
    return _broken(x[order], y[order], levels)


def _broken(x: Array, y: Array, levels: Sequence[Program]) -> tuple[Array, Array]:
    """With a NaN wherever a step changes, so that no line is drawn up a jump."""
    inside, changes = np.flatnonzero(~np.isnan(y)), np.zeros(len(x), bool)
    with np.errstate(all="ignore"):
        for level in levels if len(inside) else ():
            value, error = level.on_floats(x[inside, None], None)
            changes[inside[1:]] |= (np.diff(value) != 0) | (error[1:] + error[:-1] > 0)
    places = np.flatnonzero(changes)
    return np.insert(x, places, x[places]), np.insert(y, places, np.nan)


def corners(f: Expr, scene: Scene, timeout: float) -> tuple[Array, Array]:
    """The vertices of the linear pieces and f there, or none if they are too many to find at once."""
    linear = _linear_parts(f)
    find = partial(linear_pieces, linear, on=scene.frame, timeout=timeout)
    pieces = (linear and within(_WORK_FOR_CORNERS, find, Budget(timeout))) or []
    points = sorted({point for piece in pieces for cell in piece.cells for point in cell.vertices})
    return np.array([rounded(point) for point in points]).reshape(-1, 2), _exact_values(f, scene, points)


def image(f: Expr, scene: Scene, known: Array, timeout: float) -> Array:
    """f at the centres of the pixels, from the bottom row up. They are fewer where floats will not do."""

    def pixels(count: int) -> Array:
        sides = [rounded(side) for side in scene.window]
        centres = [low + (np.arange(count) + 0.5) * (high - low) / count for low, high in sides]
        return np.stack(np.meshgrid(*centres), axis=-1).reshape(-1, 2)

    trial = pixels(_TRIAL_PIXELS)
    known = np.concatenate([known, _values(f, scene, trial, known, timeout)])
    count = _EXACT_PIXELS if len(_in_floats(f, scene, trial, known)[1]) > _TRIAL_PIXELS else _PIXELS
    return _values(f, scene, pixels(count), known, timeout).reshape(count, count)


def _values(f: Expr, scene: Scene, points: Array, known: Array, timeout: float) -> Array:
    """f in floats, redone exactly where rounding could show. NaN outside the domain."""
    program, (result, doubtful) = Program(f, scene.axes), _in_floats(f, scene, points, known)
    with Budget(timeout) as budget:
        budget.activity = "computing values that floats cannot give"
        for row in doubtful:
            budget.tick(SECOND / 2000)
            result[row] = nearest(program.exactly([*map(Fraction, points[row])]))
    return _finite(result)


def _in_floats(f: Expr, scene: Scene, points: Array, known: Array) -> tuple[Array, Array]:
    """The values, and the indices of those whose error is large beside them and the `known` ones."""
    result = np.full(len(points), np.nan)
    with np.errstate(all="ignore"):
        inside = np.flatnonzero(Program(scene.domain.condition, scene.axes).on_floats(points, None))
        if not len(inside):
            return result, inside
        program, errors = Program(f, scene.axes), np.zeros(len(points))
        for rows in np.array_split(inside, 1 + len(inside) * program.most_live // _FLOATS_AT_ONCE):
            result[rows], errors[rows] = program.on_floats(points[rows], None)
        error = errors[inside]
        height = np.fmax.reduce(np.concatenate([np.abs(result[inside]) - error, np.abs(known)]), initial=0)
        return result, inside[~(error <= _VISIBLE * height)]


def limit_value(f: Expr, scene: Scene, point: Sequence[Fraction]) -> float:
    """f at a marked point, which may lie on the edge of an open domain. NaN if it has no value there."""
    try:
        return nearest(Program(f, scene.axes).exactly(_on_its_side(scene, point)))
    except ValueError:
        return np.nan


def _on_its_side(scene: Scene, point: Sequence[Fraction]) -> Sequence[Fraction]:
    """For an extremum that is approached at a jump, a point just beside it from which that happens."""
    found = scene.mark and scene.mark.source
    if not (isinstance(found, Extremum) and found.attained is False and holds_step([found.objective])):
        return point
    if not set(graph.symbols([found.objective])) <= set(scene.axes):
        return point
    objective, value = Program(found.objective, scene.axes), approximate(found.value)
    strides = [Fraction(_BESIDE) * (high - low) for low, high in scene.window]
    around = product(
        *([x + k * stride for k in range(-2, 3)] for x, stride in zip(point, strides, strict=True))
    )
    return min(around, key=lambda near: abs(objective.exactly(near) - value))


def _exact_values(f: Expr, scene: Scene, points: Sequence[Sequence[Fraction]]) -> Array:
    program, inside = Program(f, scene.axes), Program(scene.domain.condition, scene.axes)
    return _finite(np.array([nearest(program.exactly(x)) if inside.exactly(x) else np.nan for x in points]))


def _finite(result: Array) -> Array:
    if np.isinf(result).any():
        raise ValueError("the function goes beyond the range of floats; scale it down to draw it")
    return result


def _linear_parts(f: Expr) -> list[Any]:
    """The largest piecewise-linear parts of f, which hold its kinks."""
    curved: set[graph.Node] = set()
    parts: dict[graph.Node, None] = {}
    for node in graph.walk([f], operands):
        if isinstance(node, Product | Reciprocal | Smooth | Step) or any(
            part in curved for part in operands(node)
        ):
            curved.add(node)
            if isinstance(node, Step) and node.z not in curved:
                parts[rectify(node.z)] = None
            parts |= {part: None for part in operands(node) if part not in curved and part.children}
    return list(parts) if f in curved else [f]
