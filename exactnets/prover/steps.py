"""Proof trees that refer to facts themselves, and their listing with the facts' positions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from exactnets.checker import write_ratio
from exactnets.checker.logic import Formula, Poly, is_constant

Terms = list[tuple[Any, list[Formula]]]
"""The argument of `combine`: a multiplier, a number or a polynomial, with its facts."""
Branches = Sequence[tuple[Sequence[Formula], "Proof"]]


@dataclass(frozen=True, eq=False)
class Proof:
    """A step, and for each of its branches the new facts and the proof that closes it."""

    step: list[Any]
    branches: Branches
    used: frozenset[Formula]
    """The facts from outside that it needs. A split that gave none of them can be dropped."""

    def walk(self) -> Iterator[Proof]:
        """It and the proofs inside it, in the order of their steps."""
        pending = [self]
        while pending:
            yield (current := pending.pop())
            pending += [child for _, child in reversed(current.branches)]


def node(step: list[Any], branches: Branches = ()) -> Proof:
    used = set(_formulas(step))
    for facts, proof in branches:
        used |= proof.used.difference(facts)
    return Proof(step, branches, frozenset(used))


def then(step: list[Any], facts: Sequence[Formula], proof: Proof) -> Proof:
    """A step that adds facts, left out if the proof does not need them."""
    return proof if proof.used.isdisjoint(facts) else node(step, [(facts, proof)])


def combination(terms: Terms) -> list[Any]:
    return ["combine", [[multiplier, facts] for multiplier, facts in terms]]


def either(formula: Formula) -> list[Any]:
    """The step whose first branch denies the formula, and whose second has it."""

    def spelt(part: Formula) -> list[Any]:
        return [part.word, part.poly if part.is_sign else list(map(spelt, part.parts))]

    return ["either", spelt(formula)]


def listing(proof: Proof, facts: Sequence[Formula]) -> list[Any]:
    """The steps depth first, as the checker reads them."""
    steps: list[Any] = []
    positions: dict[Formula, list[int]] = {}
    stack: list[Formula] = []
    pending = [(0, facts, proof)]
    while pending:
        height, new, current = pending.pop()
        while len(stack) > height:
            positions[stack.pop()].pop()
        for fact in new:
            positions.setdefault(fact, []).append(len(stack))
            stack.append(fact)
        steps.append(_plain(current.step, positions))
        pending += [(len(stack), added, child) for added, child in reversed(current.branches)]
    return steps


def _formulas(data: list[Any]) -> Iterable[Formula]:
    for entry in data:
        if isinstance(entry, Formula):
            yield entry
        elif isinstance(entry, list):
            yield from _formulas(entry)


def _plain(data: Any, positions: dict[Formula, list[int]]) -> Any:
    if isinstance(data, Formula):
        return positions[data][-1]
    if isinstance(data, list):
        return [_plain(entry, positions) for entry in data]
    if isinstance(data, tuple):  # Plain data already.
        return list(data)
    if isinstance(data, dict):
        return _poly(data)
    return data if isinstance(data, str | int) else write_ratio(data)


def _poly(poly: Poly) -> Any:
    if is_constant(poly):
        return write_ratio(poly.get((), 0))
    return [[write_ratio(coefficient), *monomial] for monomial, coefficient in poly.items()]
