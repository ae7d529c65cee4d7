"""Coordinates for a step in which its state runs over [0, 1] and its numbers are short, as an author would write it."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

from exactnets.checker.logic import Poly
from exactnets.core.algebraic import to_fmpq, to_fraction
from exactnets.prover.induction.relations import outer_ends
from exactnets.prover.rolling.spans import ONE
from exactnets.prover.rolling.steps import Step

_STEPS, _CLOSE, _GROWTH = 24, Fraction(1, 1000), Fraction(3, 2)


class Coordinates(NamedTuple):
    maps: list[tuple[Any, Any]]
    """For each entry of the state, a scale and a shift."""
    rates: list[Fraction]
    """For each column of the step, the r for which r^k times its value after k steps stays bounded."""


def coordinates(step: Step, start: Sequence[Poly], samples: Sequence[Sequence[Any]]) -> Coordinates:
    """`samples` are values of the start."""
    orbits = [_orbit(step, sample) for sample in samples]
    maps: list[tuple[Any, Any]] = [(ONE[()], 0)] * len(start)
    rates = []
    for entry, poly in enumerate(start):
        runs = [[state[entry] for state in orbit] for orbit in orbits]
        rates.append(rate := _rate(runs))
        options: list[tuple[Any, Any]] = [
            (to_fmpq(1 / (high - low)), to_fmpq(low / (low - high)))
            for low, high in (
                _hulls(runs) if rate == 1 else [(Fraction(0), max(abs(run[0]) for run in runs))]
            )
            if low < high
        ]
        maps[entry] = min(
            options or [(1 / abs(poly[max(poly)]) if poly else ONE[()], 0)],
            key=lambda option: _length(step.moved(start, [*maps[:entry], option, *maps[entry + 1 :]])[0]),
        )
    for row in step.units:
        rates.append(min(rates[monomial[0]] for monomial in row if monomial))
    return Coordinates(maps, rates)


def _orbit(step: Step, start: Sequence[Any]) -> list[list[Fraction]]:
    states: list[list[Poly]] = [[{(): value} if value else {} for value in start]]
    for _ in range(_STEPS):
        states.append(step.run(states[-1], lambda z: z if z.get((), 0) > 0 else {})[0])
    return [[to_fraction(value.get((), 0)) for value in state] for state in states]


def _hulls(runs: Sequence[Sequence[Fraction]]) -> list[tuple[Fraction, Fraction]]:
    """The values' ends, as they are and rounded; or none if the values go on growing."""
    values, early = ([value for run in runs for value in run[:end]] for end in (None, _STEPS // 2))
    if max(map(abs, values)) > _GROWTH * max(map(abs, early)):
        return []
    return [outer_ends(values), (min(values), max(values))]


def _rate(runs: Sequence[Sequence[Fraction]]) -> Fraction:
    """The reciprocal of the factor by which an entry comes to grow in each step, if most runs show one."""
    longest = sorted(runs, key=lambda run: abs(run[-1]))[len(runs) // 2 :]
    ratios = [abs(a / b) if b else Fraction(1) for run in longest for a, b in pairwise(run[-3:])]
    rate = ratios[-1].limit_denominator(32)
    return rate if 0 < rate < Fraction(4, 5) and all(abs(r - rate) < _CLOSE for r in ratios) else Fraction(1)


def _length(step: Step) -> int:
    return sum(int(weight.height_bits()) for row in step.rows for weight in row.values())
