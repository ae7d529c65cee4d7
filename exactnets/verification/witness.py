"""A satisfying assignment, checked on the query as it was read, and moved to floats where that works."""

import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from exactnets.core.domain import Interval
from exactnets.core.expr import Variable
from exactnets.core.numbers import to_decimal
from exactnets.core.reals import Real, Tie
from exactnets.formats.ports import Model
from exactnets.formats.vnnlib.literals import repeating_part
from exactnets.formats.vnnlib.query import Query, entries
from exactnets.numeric.plain_run import plain_run
from exactnets.runtime.budget import OutOfTime
from exactnets.verification.translation import Translation

Point = Mapping[Variable, Fraction]
_RANDOM_TRIES = 12
_DECIMAL_PLACES = (12, 24, 48, 96)
_OUTPUT_DIGITS = (20, 80, 640)


class Witness(NamedTuple):
    assignment: dict[str, Any]
    is_float32: bool
    survives_floats: bool


def best_witness(
    query: Query,
    models: Mapping[str, Model],
    translation: Translation,
    point: Point,
    tick: Callable[[], None],
) -> Witness | None:
    """The point or a neighbour: in float32 if possible, and then one that survives a float run."""
    exact = {name: model.net.exact_outputs for name, model in models.items()}
    rounded = {name: _float_run(model) for name, model in models.items()}

    def assign(point: Point, functions: Mapping[str, Callable[[Any], Any]]) -> dict[str, Fraction]:
        values: dict[str, Fraction] = {}
        for network in query.networks:
            inputs = {name: point[translation.variables[name]] for name in entries(network.inputs)}
            values |= inputs
            values.update(
                zip(entries(network.outputs), functions[network.name]([*inputs.values()]), strict=True)
            )
        return values

    def judge(point: Point) -> Witness | None:
        values, survives = assign(point, exact), False
        try:
            if not query.condition.holds(values):
                return None
        except Tie:
            return None
        # An infinity or a NaN has no Fraction.
        with suppress(OverflowError, ValueError):
            with np.errstate(all="ignore"):
                singles = np.array(list(map(float, point.values()))).astype(np.float32).tolist()
            floats = dict(zip(point, map(Fraction, singles), strict=True))
            is_single = all(model.dtype == "float32" for model in models.values())
            fed = floats if is_single else {name: Fraction(float(value)) for name, value in point.items()}
            survives = query.condition.holds(assign(fed, rounded))
            return Witness(values, floats == point, survives)
        return Witness(values, False, False)

    best = judge(point)
    with suppress(OutOfTime, OverflowError):
        for nearby in _neighbours(point, translation.domain.bounds):
            if best is None or (best.is_float32 and best.survives_floats):
                break
            tick()
            other = judge(nearby)
            # On a tie, a rounded point is shorter to write than the one that the search found.
            if other and (other[1:] > best[1:] or (other[1:] == best[1:] and not other.is_float32)):
                best = other
                if not other.is_float32:
                    break
    with suppress(OutOfTime):
        # Every reader of VNN-LIB knows decimals, but not all know quotients.
        for places, shift in product(_DECIMAL_PLACES, (0, 1, -1)):
            if best is None or all(
                repeating_part(best.assignment[name]) == 1 for name in translation.variables
            ):
                break
            tick()
            step = Fraction(shift, 10**places)
            nearby = {
                name: round(x, places) + step if repeating_part(x) > 1 else x for name, x in point.items()
            }
            best = judge(nearby) or best
    return best


def in_decimals(query: Query, assignment: Mapping[str, Any]) -> dict[str, Fraction]:
    """With each irrational output rounded to so many digits that the assertions still hold."""
    if not any(isinstance(value, Real) for value in assignment.values()):
        return dict(assignment)
    for digits in _OUTPUT_DIGITS:
        shown = {
            name: Fraction(to_decimal(value.near(4 * digits), digits)) if isinstance(value, Real) else value
            for name, value in assignment.items()
        }
        if query.condition.holds(shown):
            break
    return shown


def _neighbours(point: Point, box: Mapping[Variable, Interval]) -> Iterator[Point]:
    """The nearest floats; the next ones up and down; then seeded moves of growing length."""
    for step in (0, 1, -1):
        yield {name: _inside(value, step, box[name]) for name, value in point.items()}
    generator = random.Random(0)
    for attempt in range(_RANDOM_TRIES):
        reach = 4 ** (attempt // 2)
        yield {
            name: _inside(value, generator.randint(-reach, reach), box[name]) for name, value in point.items()
        }


def _nearest(value: Fraction, steps: int = 0) -> Fraction:
    """The float32 that is about this many steps above the nearest one."""
    with np.errstate(all="ignore"):
        single = np.float32(float(value))
        if steps and np.isfinite(single):
            single += np.float32(steps) * abs(np.spacing(single)) * bool(single)
    return Fraction(float(single))


def _inside(value: Fraction, steps: int, interval: Interval) -> Fraction:
    """A float32 of the interval near the value, or the value itself if there is none."""
    low, high = interval
    for shift in (steps, 0, 1, -1):
        moved = _nearest(value, shift)
        if (low is None or low <= moved) and (high is None or moved <= high):
            return moved
    return value


def _float_run(model: Model) -> Callable[[list[Fraction]], list[Fraction]]:
    run = plain_run(model.net, model.dtype)
    return lambda point: list(map(Fraction, run(np.array([point], float))[0].tolist()))
