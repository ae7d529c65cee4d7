"""Refuting facts that hold smooth atoms: by boxes, by laws, and by both."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

from exactnets.checker.enclosures import MAX_AXES
from exactnets.checker.logic import Atoms, Formula, degree
from exactnets.prover.algebra import polys_of
from exactnets.prover.cell_search import Offer
from exactnets.prover.outcomes import Counterexample, GaveUp, Why
from exactnets.prover.scheduler import Tactic, share_out, within
from exactnets.prover.smooth.boxes import BoxSearch
from exactnets.prover.smooth.branches import BranchBoxes, LocalBounds, MoreFacts, Refinement
from exactnets.prover.smooth.extents import axes_of, ends_of, linear, smooth_atoms
from exactnets.prover.smooth.facts import Facts
from exactnets.prover.splitting import Theory, by_splitting
from exactnets.prover.steps import Proof, node
from exactnets.runtime.budget import SECOND, Budget

MAX_BOXES = 200_000
_RADII, _FEW_AXES, _FEW_ATOMS = (2, 8, 64), 4, 5
_OPEN = GaveUp(
    Why.OPEN,
    "enclosures of its smooth functions and the laws that were tried do not settle it, as where it is tight along a "
    "curve or at an irrational point; allow some slack, bound the domain, or pass a lemma with using=",
)
_Outcome = Proof | Counterexample | GaveUp


@dataclass(frozen=True)
class _Case:
    atoms: Atoms
    given: Sequence[Formula]
    learnt: Sequence[Formula]
    sealed: Collection[int]
    offer: Offer

    @property
    def facts(self) -> list[Formula]:
        return [*self.given, *self.learnt]


def by_enclosures(
    atoms: Atoms,
    given: Sequence[Formula],
    learnt: Sequence[Formula],
    sealed: Collection[int],
    offer: Offer,
    budget: Budget,
) -> _Outcome:
    """Each part of the negated claim is taken alone: one may be tight, and another need boxes."""
    *context, last = given
    branches = []
    for part in last.parts if last.word == "or" else [last]:
        case = _Case(atoms, [*context, *part.conjuncts()], learnt, sealed, offer)
        found = share_out(_tactics(case, bool(smooth_atoms(atoms, [part]))), case, budget)
        if isinstance(found, GaveUp):
            return GaveUp(Why.TIME, budget.timeout_message) if found.why is Why.TIME else _OPEN
        if isinstance(found, Counterexample):
            return found
        branches.append((part.conjuncts(), found))
    return node(["cases", last], branches) if last.word == "or" else branches[0][1]


def _tactics(case: _Case, is_smooth: bool, *, with_boxes: bool = True) -> list[Tactic[_Case, Proof]]:
    # The lemmas may well be all that it needs.
    patience = len(case.learnt) * SECOND / 100
    is_few = len(smooth_atoms(case.atoms, case.given)) <= _FEW_ATOMS
    share = 1 / 4 if is_few else 1 / 64

    def by(*kinds: Callable[[Facts], None], theory: Any = None, **options: Any) -> Tactic[_Case, Proof]:
        options = {
            "share": share,
            "wait": SECOND / 8 + patience,
            "lead": SECOND / 4,
            "most": 5 * SECOND,
        } | options
        return Tactic("applying the laws of smooth functions", partial(_by_laws, kinds, theory), **options)

    plain, algebra, tangents = Facts.add_plain, Facts.add_algebra, partial(LocalBounds, with_tangents=True)
    boxes = Tactic(
        "enclosing smooth functions",
        _by_boxes,
        1,
        SECOND / 50 + patience,
        lead=SECOND * (1 / 2 if is_few else 10),
    )
    # Boxes leave slack, and an identity has none.
    is_identity = case.given[-1].word == "!="
    n_axes = len(axes_of(case.atoms, polys_of(case.given)))
    is_curve = (
        with_boxes and not is_identity and n_axes < 2 and sum(map(_is_wall, case.given[:-1])) >= 2 * n_axes
    )
    listed: list[tuple[object, Tactic[_Case, Proof]]] = [
        (case.learnt or not is_smooth, by(most=math.inf, lead=SECOND * (10 if case.learnt else 1))),
        (is_curve, boxes),
        (is_few, by(plain, lead=SECOND / 50)),
        (is_identity, by(algebra)),
        (is_few, by(plain, _add_taylor, theory=LocalBounds, lead=SECOND / 10)),
        (with_boxes and not is_curve, boxes),
        (not is_few, by(plain, share=1 / 8)),
        (
            with_boxes,
            by(_add_ranges, theory=BranchBoxes, most=30 * SECOND, share=1 if case.learnt else share / 2),
        ),
        (True, by(_add_ranges, theory=LocalBounds)),
        (not is_few, by(plain, _add_taylor, theory=LocalBounds)),
        (not is_identity, by(algebra)),
        (True, by(Facts.add_tangents, Facts.add_landmarks, plain, theory=tangents)),
        (True, by(Facts.add_mirrors, algebra, _add_taylor, theory=tangents, share=share / 2)),
        (with_boxes, by(_add_ranges, theory=Refinement, most=30 * SECOND)),
    ]
    return [tactic for suits, tactic in listed if suits]


def _is_wall(fact: Formula) -> bool:
    return fact.is_sign and degree(fact.poly) < 2


def _add_ranges(facts: Facts) -> None:
    facts.add_ranges(facts.own)
    facts.add_constants()


def _add_taylor(facts: Facts) -> None:
    for atom in facts.own:
        if not facts.is_constant(atom):
            facts.add_taylor(atom)


def _by_laws(kinds: Sequence[Callable[[Facts], None]], theory: Any, case: _Case, budget: Budget) -> _Outcome:
    facts = Facts(case.atoms, case.facts, budget.tick)
    for add in kinds:
        add(facts)
    consult: Theory | None = theory and theory(facts, case.offer, budget)
    sealed = case.sealed
    while True:
        with suppress(MoreFacts):
            found = by_splitting(
                case.atoms, [*case.facts, *facts.found], sealed, case.offer, budget.tick, consult
            )
            if found or not sealed:
                return facts.justify(found) if found else found
            sealed = ()


def _by_boxes(case: _Case, budget: Budget) -> _Outcome:
    """On the box that the facts keep the axes in, or on ever larger ones. What is outside is left to the laws."""
    atoms, tick = case.atoms, budget.tick
    reads = {fact: axes_of(atoms, polys_of([fact])) for fact in case.given}
    axes = set().union(*(read for fact, read in reads.items() if smooth_atoms(atoms, [fact])))
    linked = axes.union(*(read for read in reads.values() if read & axes))
    listed = sorted(linked if len(linked) <= _FEW_AXES else axes)
    constants = Facts(atoms, case.given, tick)
    constants.add_constants()
    known = [*case.given, *constants.found]
    if len(listed) > MAX_AXES or not (simplex := linear(known, tick)):
        return _OPEN
    ends = [ends_of(simplex, atoms.poly(axis)) for axis in listed]
    usable = [fact for fact, read in reads.items() if read.issubset(listed)]
    radii = _RADII if any(end is None for pair in ends for end in pair) else _RADII[-1:]
    for radius in radii:
        box = [_within(low, high, radius) for low, high in ends]
        search = BoxSearch(atoms, usable, listed, box, lambda point, _: case.offer(point), tick)
        if not (cover := search.run(MAX_BOXES)):
            break
        if cover.is_whole:
            return cover.then(None)
        # Most often the facts themselves, with no atom opened, keep the axes inside.
        left, closed = cover.left.conjuncts(), range(len(atoms.kinds))
        walls = list(filter(_is_wall, known))
        found = within(
            SECOND, partial(by_splitting, atoms, [*walls, *left], closed, lambda _: None, tick), budget
        )
        if not found:
            rest = replace(case, given=[*case.given, *left])
            tactics = _tactics(rest, True, with_boxes=False)
            found = within(radius * SECOND / 4, partial(share_out, tactics, rest, budget), budget)
        if not isinstance(found, GaveUp):
            return constants.justify(cover.then(found)) if isinstance(found, Proof) else found
        tick()
    return _OPEN


def _within(low: Any, high: Any, radius: int) -> tuple[Fraction, Fraction]:
    low = Fraction(min(high or 0, 0) - radius) if low is None else low
    return low, Fraction(max(low, 0) + radius) if high is None else high
