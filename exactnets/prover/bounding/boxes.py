"""The box that facts put on the inputs, and exact points inside it."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import inf, isinf
from typing import Any

import numpy as np
from flint import fmpq

from exactnets.checker.doubles import Array
from exactnets.checker.logic import Atoms, Formula, combine
from exactnets.core.algebraic import to_fraction
from exactnets.prover.simplex import Simplex
from exactnets.prover.steps import Proof, Terms, combination, node

Ends = dict[tuple[int, int], Fraction]
"""By atom and side: 1 for a lower end and -1 for an upper one."""
_LINEAR = (">=", ">", "==")


def is_end(atoms: Atoms, fact: Formula) -> bool:
    return fact.word in _LINEAR and len(fact.poly) == 1 + (() in fact.poly) and _on_inputs(atoms, fact)


def _on_inputs(atoms: Atoms, fact: Formula) -> bool:
    for monomial in fact.poly:
        for atom in monomial:
            if atoms.kinds[atom] in ("relu", "call"):
                return False
    return True


def stated_ends(atoms: Atoms, facts: Sequence[Formula]) -> Ends:
    ends: Ends = {}
    for fact in facts:
        if is_end(atoms, fact):
            (atom,) = monomial = max(fact.poly)
            end = to_fraction(-fact.poly.get((), 0) / fact.poly[monomial])
            for side in (1, -1) if fact.word == "==" else (1 if fact.poly[monomial] > 0 else -1,):
                if (old := ends.setdefault((atom, side), end)) is not end:
                    ends[atom, side] = max(old, end) if side > 0 else min(old, end)
    return ends


def is_plain(atoms: Atoms, facts: Sequence[Formula], others: Sequence[Formula], ends: Ends) -> bool:
    """Whether the linear conditions on the inputs are just the ends, and these leave room. `others` are no ends."""
    if any(fact.word in _LINEAR and _on_inputs(atoms, fact) for fact in others):
        return False
    is_closed = not any(fact.word == ">" and is_end(atoms, fact) for fact in facts)
    return all(
        low <= high if is_closed else low < high
        for (atom, side), low in ends.items()
        if side > 0 and (high := ends.get((atom, -1))) is not None
    )


def end_fact(atoms: Atoms, atom: int, side: int, end: Any) -> Formula:
    return Formula(">=", combine([(side, atoms.poly(atom)), (-side * end, atoms.one)]))


def assume_inputs(atoms: Atoms, facts: Sequence[Formula], simplex: Simplex) -> Terms | None:
    """Give the simplex the linear conditions on the inputs. Returns a contradiction among them, if any."""
    for fact in facts:
        simplex.tick()
        if fact.word in _LINEAR and _on_inputs(atoms, fact) and (conflict := simplex.add(fact)):
            return conflict
    return simplex.solve()


def implied_ends(
    atoms: Atoms, simplex: Simplex, wanted: Sequence[tuple[int, int]]
) -> list[tuple[Formula, Formula, Proof]]:
    """Those ends that the simplex's facts imply: each, its negation, and a refutation of that."""
    found = []
    for atom, side in wanted:
        if simplex.maximize({(atom,): fmpq(-side)}):
            fact, mark = end_fact(atoms, atom, side, simplex.value(atoms.poly(atom))[0]), simplex.mark()
            beyond = fact.negated()
            if conflict := simplex.add(beyond) or simplex.solve():
                found.append((fact, beyond, node(combination(conflict))))
            simplex.undo(mark)
            simplex.solve()
    return found


def exact_points(point: Array, inputs: Sequence[int], ends: Ends) -> Iterator[dict[int, Fraction]]:
    """Points of the box near a float one: in float32 if the box allows, then on a coarse grid, then as it is."""
    spare = {atom: end for (atom, _), end in ends.items()}
    lows, highs = ([ends.get((atom, side), -side * inf) for atom in inputs] for side in (1, -1))
    # A float lies in the box exactly when it lies between the ends rounded inwards.
    (near_low, low), (near_high, high) = _rounded(lows, 1), _rounded(highs, -1)
    seen = []
    for near, narrow in ((point, True), (np.round(point * 2**16) / 2**16, False), (point, False)):
        near = near.astype(float)
        if narrow:
            single = np.clip(near, near_low, near_high).astype(np.float32)
            for option in (*(np.nextafter(single, np.float32(way)) for way in (-inf, inf)), single):
                near = np.where((low <= option) & (option <= high), option, near)
        listed = zip(inputs, near.tolist(), (near < low).tolist(), (near > high).tolist(), strict=True)
        values = spare | {
            atom: ends[atom, 1] if is_below else ends[atom, -1] if is_above else Fraction(value)
            for atom, value, is_below, is_above in listed
        }
        if values not in seen:
            seen.append(values)
            yield values


def _rounded(ends: Sequence[Fraction | float], side: int) -> tuple[Array, Array]:
    """The nearest float to each end, and the nearest that is not outside it."""
    nearest, is_outside = list(map(float, ends)), []
    for end, near in zip(ends, nearest, strict=True):
        (a, b), (c, d) = [(0, 1)] * 2 if isinf(near) else (end.as_integer_ratio(), near.as_integer_ratio())
        is_outside.append(side * (a * d - c * b) > 0)
    return np.array(nearest), np.where(is_outside, np.nextafter(nearest, side * inf), nearest)
