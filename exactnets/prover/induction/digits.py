"""Floors of multiples of powers: closed forms of steps that stretch the unit interval, and the grids of digits."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, parts
from exactnets.core.expr import Constant, Expr, Output, Product, Sum, as_expr, variable
from exactnets.core.integers import Floor, floor, is_whole
from exactnets.core.recurrence import Fold, power
from exactnets.core.sequences import as_steps, split, value_of
from exactnets.core.tracing import walk_deep
from exactnets.core.unknowns import integer
from exactnets.prover.induction import loops
from exactnets.prover.induction.families import power_facts, sampled
from exactnets.prover.induction.proving import THOROUGH, lemma_for, new_size
from exactnets.prover.induction.relations import Table
from exactnets.prover.lemmas import Lemma
from exactnets.runtime.budget import Budget

_NEAR_ZERO, _POINTS, _LONGEST = Fraction(1, 1024), 12, 4


def of_floors(roots: Sequence[Any], table: Table, budget: Budget) -> list[Lemma]:
    nodes = walk_deep(roots)
    if not any(isinstance(node, Floor) and any(map(_is_power, graph.walk([node]))) for node in nodes):
        return []
    steps = {loops.shape(node.function): node for node in nodes if isinstance(node, Fold)}
    found = [lemma for fold in steps.values() for lemma in _closed_forms(fold, budget)]
    floors = [node for node in graph.walk(roots) if isinstance(node, Floor)]
    return found + [lemma for node in floors for lemma in _on_grid(node, parts(roots[0]), table, budget)]


def _is_power(node: Any) -> bool:
    return isinstance(node, Output) and isinstance(node.call, Fold) and (node.call.base or 0) > 0


def _stretch(fold: Fold) -> Fraction | None:
    """The slope of its step next to 0, if that is a whole number above 1."""
    if len(fold.children) > 2 or fold.is_partial or loops.reads_items(fold) or loops.is_power(fold):
        return None
    slope = fold.function.compute([_NEAR_ZERO, Fraction(0)])[0] / _NEAR_ZERO
    return slope if isinstance(slope, Fraction) and slope.denominator == 1 and slope > 1 else None


def _closed_forms(fold: Fold, budget: Budget) -> Iterator[Lemma]:
    """A step that stretches [0, 1] by a whole number, and wraps or folds it back, may as well do so once at the end."""
    if not (slope := _stretch(fold)):
        return
    start = variable("t")
    count, run = new_size("n", [])
    (state,), stretched = Fold(fold.function, run, start).state, power(slope, count) * start
    wrapped, folded = stretched - floor(stretched), abs(stretched - 2 * floor((stretched + 1) / 2))
    for form, end in ((wrapped, start < 1), (folded, start <= 1)):
        if sampled([state, form], [start >= 0, end], _POINTS, budget, _LONGEST).holds(state == form):
            yield from filter(None, [lemma_for(state == form, [start >= 0, end], run, [], budget, THOROUGH)])


def in_cells(roots: Sequence[Any], table: Table, known: Sequence[Lemma], budget: Budget) -> Iterator[Lemma]:
    """A stretching step that starts in a given cell of its grid ends at the scaled distance to an end of that cell."""
    conditions = list(parts(roots[0]))
    wholes = [value_of(s) for s in graph.symbols(conditions) if s.sort in ("size", "integer")]
    if len(wholes) < 2 or not any(map(_is_power, graph.walk(conditions))):
        return
    folds: list[Any] = [
        n for n in graph.walk(roots) if isinstance(n, Fold) and split(n.children[0])[0] is not None
    ]
    folds += [
        inner for fold in folds for inner in loops.run_to_index(fold, as_steps(fold.children[0].length))
    ]
    for fold, cell in product(folds, wholes):
        if not (slope := _stretch(fold)):
            continue
        count, start, (state,) = fold.children[0].length, fold.children[1], fold.state
        unit, place = power(1 / slope, count), power(slope, count) * start - cell
        if not table.holds(inside := (place >= 0) & (place <= 1) & (start >= 0) & (start <= 1)):
            continue
        offset = start - cell * unit
        given = [*known, *_closed_forms(fold, budget)]
        for claim in (
            inside,
            (state == place) | (state == 1 - place),
            (unit * state == offset) | (unit * state == unit - offset),
        ):
            if not (lemma := lemma_for(claim, conditions, None, given, budget, THOROUGH)):
                break
            given.append(replace(lemma, binding={}))
        else:
            # Only the form whose power the claim has: the other would raise its degree.
            yield given[-1 if any(base < 1 for base in loops.bases(roots[1:])) else -2]


def _factors(term: Any) -> list[Expr]:
    if isinstance(term, Sum) and len(term.children) == 1 and not term.offset:
        (weight,) = term.weights
        return [as_expr(abs(weight)), *[as_expr(-1)] * (weight < 0), *_factors(term.children[0])]
    return [f for child in term.children for f in _factors(child)] if isinstance(term, Product) else [term]


def _on_grid(node: Floor, conditions: Sequence[Claim], table: Table, budget: Budget) -> Iterator[Lemma]:
    """A whole multiple of 1/q, for a whole q such as 2^(n - i), stays 1/q short of the next whole number."""
    factors = _factors(argument := as_expr(node.children[0]))
    scales = [f for f in factors if _is_power(f) or (isinstance(f, Constant) and f.value > 0)]
    multiple = as_expr(math.prod(f for f in factors if not any(f is scale for scale in scales)))
    if not any(map(_is_power, scales)) or not is_whole(multiple):
        return
    unit, parts_of_one = as_expr(math.prod(scales)), as_expr(math.prod(1 / scale for scale in scales))
    if not table.holds((floor(parts_of_one) == parts_of_one) & (unit > 0)):
        return
    known, sizes = power_facts(loops.bases([unit, parts_of_one]), budget), graph.symbols([unit])
    own = [claim for claim in conditions if set(graph.symbols([claim])) <= set(sizes)]
    if not (inverse := lemma_for((unit * parts_of_one == 1) & (unit > 0), [], None, known, budget)):
        return
    inverse, count = replace(inverse, binding={}), floor(parts_of_one)
    attempts = (lemma_for(count == parts_of_one, own, size, [inverse, *known], budget) for size in sizes)
    if (whole := next(filter(None, attempts), None)) and (gap := _gap(multiple, count, unit, budget)):
        given = [inverse, replace(whole, binding={}), gap]
        if lemma := lemma_for(argument + unit <= node + 1, own, None, given, budget, THOROUGH):
            yield from (inverse, replace(lemma, binding={}))


def _gap(multiple: Expr, count: Expr, unit: Expr, budget: Budget) -> Lemma | None:
    """The same for any whole numbers, at these. It rests on this: a positive multiple of u is at least u."""
    a, q, u = integer("a"), integer("q"), variable("u")
    least = lemma_for(a * u >= u, [u > 0, a * u > 0], None, [], budget)
    if not least:
        return None
    above = replace(least, binding=graph.bindings({a: q * (floor(a * u) + 1) - a}))
    lemma = lemma_for(a * u + u <= floor(a * u) + 1, [u > 0, q * u == 1], None, [above], budget)
    return replace(lemma, binding=graph.bindings({a: multiple, q: count, u: unit})) if lemma else None
