"""Which search to try on an obligation, in what order and for how long."""

from collections.abc import Collection, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from itertools import count

from exactnets.checker import Rejected
from exactnets.checker.logic import Atoms, Formula, Poly, degree, join
from exactnets.checker.writing import inner_polys, reach
from exactnets.core.graph import connected
from exactnets.prover.algebra import polys_of
from exactnets.prover.cell_search import Offer, by_cells, by_plain_cells
from exactnets.prover.splitting import by_splitting
from exactnets.prover.steps import Proof, node
from exactnets.runtime.budget import Budget

FEW_VARIABLES = 4
MAX_CELL_VARIABLES = 14
_SEALED_OFFERS = 4
_FEW_RELUS, _FEW_WEIGHTS, _MANY_WEIGHTS = 12, 100, 3000
_SPARSE_ROW, _DENSE_ROW = 8, 16


def dimension(atoms: Atoms, facts: Sequence[Formula]) -> int | None:
    """The number of variables, or None if the facts hold atoms that the cell walk cannot work out."""
    kinds = [atoms.kinds[atom] for atom in reach(atoms, polys_of(facts))]
    return kinds.count("variable") if set(kinds) <= {"variable", "relu"} else None


def _arguments(atoms: Atoms, facts: Sequence[Formula]) -> list[Poly]:
    """Those of the ReLUs, if the facts are piecewise linear and have enough of them to be worth bounding."""
    polys = polys_of(facts)
    is_small = atoms.kinds.count("relu") < _FEW_RELUS and atoms.kinds.count("variable") <= FEW_VARIABLES + 1
    if (is_small and "call" not in atoms.kinds) or any(degree(poly) > 1 for poly in polys):
        return []
    inside = [atom for atom in reach(atoms, polys) if atoms.kinds[atom] != "variable"]
    arguments = list({id(poly): poly for atom in inside for poly in inner_polys(atoms, atom)}.values())
    fits = all(atoms.kinds[atom] in ("relu", "call") for atom in inside) and all(
        degree(z) <= 1 for z in arguments
    )
    return arguments if fits else []


def bound_first(
    atoms: Atoms,
    facts: Sequence[Formula],
    offer: Offer,
    budget: Budget,
    executor: Executor | None,
    *,
    is_last: bool,
) -> Proof | None:
    """Dense nets are past the exact searches, so `bounds` goes before them.

    A construction repeats a few weights, and its claims are often tight, which is where floats are of no use.
    So a small net with few different weights gets a short turn that ends at the first tie.
    """
    arguments = _arguments(atoms, facts)
    if arguments and "call" in atoms.kinds:
        return _bound(atoms, facts, offer, budget, executor, patient=is_last)
    weights = sum(map(len, arguments))
    if weights < _FEW_WEIGHTS:
        return None
    if weights >= max(_MANY_WEIGHTS, _DENSE_ROW * len(arguments)) or weights < 2 * len(
        {(w.numerator, w.denominator) for poly in arguments for w in poly.values()}
    ):
        return _bound(atoms, facts, offer, budget, executor, patient=True)
    if weights >= _SPARSE_ROW * len(arguments):
        with budget.slice(0.5, "bounding the net"):
            return _bound(atoms, facts, offer, budget, executor, patient=False)
    return None


def _bound(
    atoms: Atoms,
    facts: Sequence[Formula],
    offer: Offer,
    budget: Budget,
    executor: Executor | None,
    *,
    patient: bool,
) -> Proof | None:
    from exactnets.prover.bounding.tactic import by_bounds

    budget.activity = "bounding the net"
    return by_bounds(atoms, facts, offer, budget, executor, patient=patient)


def goals(atoms: Atoms, facts: Sequence[Formula]) -> tuple[list[list[int]], list[list[Formula]]] | None:
    """Group the parts of the negated claim that share their ReLUs, and give each group the facts it touches.

    One walk then serves a group, and unrelated conjuncts do not multiply each other's cells.
    """
    if not facts:
        return None
    *context, last = facts
    parts = last.parts if last.word == "or" else (last,)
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


def walk_cells(
    atoms: Atoms, facts: Sequence[Formula], offer: Offer | None, budget: Budget, *, patient: bool = True
) -> Proof | None:
    """A proof by `cells` steps. With no `offer` nothing is searched: the checker's walk is the only one."""

    def close(chosen: list[Formula]) -> Proof | None:
        return (
            by_cells(atoms, chosen, offer, budget.tick, patient=patient)
            if offer
            else by_plain_cells(atoms, chosen)
        )

    plan = goals(atoms, facts)
    if plan is None or facts[-1].word != "or":
        return close(list(facts))
    branches = []
    for group, chosen in zip(*plan, strict=True):
        if not (proof := close(chosen)):
            return None
        first = facts[-1].parts[group[0]]
        branches.append((first.conjuncts() if len(group) == 1 else chosen[-1:], proof))
    return node(["cases", facts[-1], plan[0]], branches)


def _first(offer: Offer) -> Offer:
    """With ReLUs sealed, a solution is seldom a real point, and trying one costs an evaluation of the net."""
    calls = count()
    return lambda values: offer(values) if next(calls) < _SEALED_OFFERS else None


def search(
    atoms: Atoms,
    given: Sequence[Formula],
    learnt: Sequence[Formula],
    sealed: Collection[int],
    offer: Offer,
    budget: Budget,
    executor: Executor | None = None,
) -> Proof | None:
    """`given` is the negated statement and `learnt` what the lemmas add."""
    variables = dimension(atoms, given)
    can_walk = variables is not None and variables <= MAX_CELL_VARIABLES
    few = variables is not None and variables <= FEW_VARIABLES
    facts = [*given, *learnt]
    if few and not learnt:
        with budget.slice(1, "walking cells"), suppress(Rejected):
            if proof := walk_cells(atoms, given, offer, budget, patient=False):
                return proof
    split_in_vain = False
    share, most = (0.6, budget.left) if learnt else (0.1, 2 if few else 0.5)
    # Without lemmas, nets that stay whole have had their turn in `bound_first`.
    can_bound = bool(_arguments(atoms, given)) and bool(learnt or "call" not in atoms.kinds)
    with (
        budget.slice(share if can_walk or can_bound or sealed else 1, "splitting cases", most),
        suppress(Rejected),
    ):
        if proof := by_splitting(atoms, facts, sealed, _first(offer) if sealed else offer, budget.tick):
            return proof
        split_in_vain = not sealed
    if can_bound:
        with budget.slice(0.3 if can_walk else 0.7, "bounding the net"):
            if proof := _bound(atoms, given, offer, budget, executor, patient=False):
                return proof
    if can_walk:
        with budget.slice(0.9 if few else 0.7, "walking cells"), suppress(Rejected):
            if proof := walk_cells(atoms, given, offer, budget):
                return proof
    budget.activity = "splitting cases"
    return None if split_in_vain else by_splitting(atoms, facts, (), offer, budget.tick)
