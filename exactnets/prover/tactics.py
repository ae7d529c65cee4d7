"""The tactics for one obligation, and which of them suit its shape."""

import math
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from typing import Any

from exactnets.checker import Rejected
from exactnets.checker.logic import Atoms, Formula, Poly, degree, join
from exactnets.checker.writing import inner_polys, reach
from exactnets.core.graph import connected
from exactnets.prover.algebra import polys_of
from exactnets.prover.cell_search import Offer, by_cells, by_plain_cells
from exactnets.prover.certificate import Certificate
from exactnets.prover.outcomes import Counterexample, GaveUp, Why
from exactnets.prover.scheduler import Tactic
from exactnets.prover.smooth.extents import smooth_atoms
from exactnets.prover.smooth.tactic import by_enclosures
from exactnets.prover.splitting import by_splitting
from exactnets.prover.steps import Proof, node
from exactnets.runtime.budget import SECOND, Budget

FEW_VARIABLES = 4
_SOME_VARIABLES, MAX_CELL_VARIABLES = 7, 14
_SEALED_OFFERS = 4
_FEW_RELUS, _FEW_WEIGHTS, _MANY_WEIGHTS = 12, 100, 3000
_SPARSE_ROW, _DENSE_ROW = 8, 16


@dataclass
class Obligation:
    """Facts to refute: `given` is the negated statement, and `learnt` what the lemmas add."""

    atoms: Atoms
    given: Sequence[Formula]
    learnt: Sequence[Formula]
    sealed: Collection[int]
    offer: Offer
    executor: Executor | None
    certify: Callable[[Proof], Certificate] | None
    """Has a proof checked, if the theorem needs nothing else: no lemma, and no other case."""
    is_last: bool
    """Whether no attempt with the nets written out will follow."""

    @cached_property
    def inside(self) -> set[int]:
        return reach(self.atoms, polys_of(self.given))

    @cached_property
    def dimension(self) -> float:
        """The number of variables, or infinity if the facts hold atoms that the cell walk cannot work out."""
        kinds = [self.atoms.kinds[atom] for atom in self.inside]
        return kinds.count("variable") if set(kinds) <= {"variable", "relu"} else float("inf")

    @cached_property
    def arguments(self) -> list[Poly]:
        """Those of the ReLUs, if the facts are piecewise linear and have enough of them to be worth bounding."""
        kinds = self.atoms.kinds
        is_small = kinds.count("relu") < _FEW_RELUS and kinds.count("variable") <= FEW_VARIABLES + 1
        if (is_small and "call" not in kinds) or any(degree(poly) > 1 for poly in polys_of(self.given)):
            return []
        inner = [atom for atom in self.inside if kinds[atom] != "variable"]
        polys = list({id(poly): poly for atom in inner for poly in inner_polys(self.atoms, atom)}.values())
        fits = all(kinds[atom] in ("relu", "call") for atom in inner) and all(degree(z) <= 1 for z in polys)
        return polys if fits else []


def tactics_for(goal: Obligation) -> list[Tactic[Obligation, Any]]:
    """Each gives a proof, or the certificate itself. The list's order is that in which they lead."""
    if goal.given and "smooth" in goal.atoms.kinds and smooth_atoms(goal.atoms, [*goal.given, *goal.learnt]):
        return [Tactic("enclosing smooth functions", _enclose, most=math.inf if goal.is_last else SECOND)]
    is_plain, is_few = goal.certify is not None, goal.dimension <= FEW_VARIABLES and not goal.learnt
    weights, relus = sum(map(len, goal.arguments)), len(goal.arguments)
    is_trained = is_plain and _is_trained(goal)
    # Bounds leave slack, and an identity has none.
    is_identity = any(sign.word == "!=" for fact in goal.given for sign in fact.signs())
    is_crowded = (
        is_plain and not (is_trained or is_identity) and weights >= max(_FEW_WEIGHTS, _SPARSE_ROW * relus)
    )
    # Exact searches cannot keep up on a trained net, and the cell walk seldom needs help with few variables.
    aside = 0 if is_trained else 1 / 64
    spare = 0 if is_trained or is_few else 1 / 32 if is_crowded else 1 / 8
    patient = is_trained and (goal.is_last or "call" not in goal.atoms.kinds)
    bound = partial(Tactic, "bounding the net", partial(_bound, patient=patient))
    split = partial(Tactic, "splitting cases")
    walk = partial(Tactic, "walking cells")
    first_split = SECOND * (10 if goal.learnt else 2 if is_few else 0.5)
    # Past that, clauses win where there is much logic and cells where many ReLUs share the variables.
    is_open = spare and not is_crowded
    is_even = is_open and relus and goal.dimension <= _SOME_VARIABLES
    split_share = 1 if goal.learnt else 1 / 2 if is_open else max(aside, spare)
    listed: list[tuple[object, Tactic[Obligation, Any]]] = [
        (is_trained, bound()),
        (is_crowded, bound(share=1 / 2, lead=10 * SECOND)),
        (is_few and is_plain, walk(_walk_in_checker, share=aside)),
        (is_few, walk(partial(_walk, patient=False), share=0)),
        (True, split(_split, share=split_share, lead=first_split)),
        (relus and not (is_trained or is_crowded), bound(share=spare, wait=SECOND, lead=5 * SECOND)),
        (
            goal.dimension <= MAX_CELL_VARIABLES,
            walk(partial(_walk, patient=True), share=2 if is_even else spare, wait=0 if is_even else SECOND),
        ),
        (goal.sealed, split(partial(_split, opened=True), share=spare, wait=SECOND)),
    ]
    return [tactic for suits, tactic in listed if suits]


def _is_trained(goal: Obligation) -> bool:
    """A construction repeats a few weights, and its claims are often tight, which is where floats are of no use."""
    arguments = goal.arguments
    weights = sum(map(len, arguments))
    if arguments and "call" in goal.atoms.kinds or weights >= max(_MANY_WEIGHTS, _DENSE_ROW * len(arguments)):
        return True
    different = {(w.numerator, w.denominator) for poly in arguments for w in poly.values()}
    return _FEW_WEIGHTS <= weights < 2 * len(different)


def _bound(goal: Obligation, budget: Budget, *, patient: bool) -> Proof | GaveUp:
    from exactnets.prover.bounding.tactic import by_bounds

    return by_bounds(goal.atoms, goal.given, goal.offer, budget, goal.executor, patient=patient)


def _enclose(goal: Obligation, budget: Budget) -> Proof | Counterexample | GaveUp:
    return by_enclosures(goal.atoms, goal.given, goal.learnt, goal.sealed, goal.offer, budget)


def _split(goal: Obligation, budget: Budget, *, opened: bool = False) -> Proof | GaveUp:
    sealed = () if opened else goal.sealed
    offer = _first(goal.offer) if sealed else goal.offer
    return by_splitting(goal.atoms, [*goal.given, *goal.learnt], sealed, offer, budget.tick)


def _first(offer: Offer) -> Offer:
    """With ReLUs sealed, a solution is seldom a real point, and trying one costs an evaluation of the net."""
    calls = count()
    return lambda values: offer(values) if next(calls) < _SEALED_OFFERS else None


def _walk(goal: Obligation, budget: Budget, *, patient: bool) -> Proof | GaveUp:
    return _by_groups(
        goal, lambda facts: by_cells(goal.atoms, facts, goal.offer, budget.tick, patient=patient)
    )


def _walk_in_checker(goal: Obligation, budget: Budget) -> Certificate | GaveUp:
    """With few variables the checker's own walk decides most claims, so a search would do it twice."""
    proof = _by_groups(goal, partial(by_plain_cells, goal.atoms))
    with suppress(Rejected):
        if proof and goal.certify:
            return goal.certify(proof)
    return GaveUp(Why.NOTHING, "some cell needs a search")


def _by_groups(goal: Obligation, close: Callable[[list[Formula]], Proof | GaveUp]) -> Proof | GaveUp:
    facts = goal.given
    if not facts or facts[-1].word != "or":
        return close(list(facts))
    groups, branches = _groups(goal.atoms, facts), []
    for group, chosen in zip(*groups, strict=True):
        if not (proof := close(chosen)):
            return proof
        first = facts[-1].parts[group[0]]
        branches.append((first.conjuncts() if len(group) == 1 else chosen[-1:], proof))
    return node(["cases", facts[-1], groups[0]], branches)


def _groups(atoms: Atoms, facts: Sequence[Formula]) -> tuple[list[list[int]], list[list[Formula]]]:
    """Group the parts of the negated claim that share their ReLUs, and give each group the facts it touches.

    One walk then serves a group, and unrelated conjuncts do not multiply each other's cells.
    """
    *context, last = facts
    parts = last.parts
    inside = [reach(atoms, polys_of([part])) for part in parts]
    groups: list[list[int]] = []
    for index in sorted(range(len(parts)), key=lambda index: -len(inside[index])):
        # An absolute value or two on top of shared layers is not worth a walk of its own.
        home = next(
            (g for g in groups[:50] if len(inside[index] - inside[g[0]]) <= len(inside[index]) // 8), None
        )
        groups += [[index]] if home is None else []
        if home is not None:
            home.append(index)
    supports = [reach(atoms, polys_of([fact])) for fact in context]
    clusters = [(c, set().union(*(supports[i] for i in c))) for c in connected(supports)]
    chosen = []
    for group in groups:
        touched = set().union(*(inside[index] for index in group))
        near = sorted(i for cluster, support in clusters if not support or support & touched for i in cluster)
        chosen.append(
            [*(context[i] for i in near), *join("or", [parts[index] for index in group]).conjuncts()]
        )
    return groups, chosen
