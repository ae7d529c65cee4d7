"""What the definitions of quantifiers, trees and folds add to the facts at hand, and where equal arguments matter."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from heapq import nsmallest
from itertools import combinations, product
from typing import Any

from exactnets.checker.logic import Atoms, Formula, Origin, Poly, combine, is_constant, key, subtract
from exactnets.prover.algebra import atoms_of, polys_of

_MOST_INSTANCES, _MOST_EQUALS = 36, 120
_QUANTIFIERS, _COUNTS = ("every", "forall"), ("length", "integer")


def present(atoms: Atoms, polys: Sequence[Poly]) -> set[int]:
    """The atoms of the polynomials, and all those in their arguments."""
    found: set[int] = set()
    while new := atoms_of(polys) - found:
        found |= new
        polys = [
            z
            for a in new
            for z in (atoms.origins[a].arguments if a in atoms.origins else [atoms.arguments[a]])
        ]
    return found


def expansions(
    atoms: Atoms, facts: Sequence[Formula], signs: Sequence[Formula], *, of_loops: bool
) -> Iterator[list[Any]]:
    """A witness for each quantifier that may fail. With `of_loops`, one step of each tree, and of folds left whole."""
    for atom in sorted({atom for sign in signs if sign.word == ">=" for atom in atoms_of([sign.poly])}):
        if atoms.kinds[atom] in _QUANTIFIERS:
            yield ["expand", atom]
    for atom in sorted(present(atoms, polys_of(facts))) if of_loops else ():
        origin = atoms.origins.get(atom)
        is_stuck = origin and atoms.kinds[atom] == "fold" and not atoms.is_natural(origin.arguments[0])
        if origin and (is_stuck or atoms.kinds[atom] == "tree"):
            yield ["expand", origin.outputs.start]


def last_steps(atoms: Atoms, facts: Sequence[Formula], subject: Poly | None) -> Iterator[list[Any]]:
    """One step of each fold whose count the facts compare: it may be 0, or the subject's count and one more."""
    compared = [atoms_of([sign.poly]) for fact in facts for sign in fact.signs()]
    counts = {atom for own in compared if all(atoms.kinds[a] in _COUNTS for a in own) for atom in own}
    folds = [atoms.origins[a] for a in sorted(present(atoms, polys_of(facts))) if atoms.kinds[a] == "fold"]
    # The step of an induction unrolls a fold of n + 1 items by itself, but not one that skips the first item.
    lags = subject is not None and any(subtract(subject, fold.arguments[0]) == atoms.one for fold in folds)
    for fold in folds:
        if (lags or fold.arguments[0] != subject) and counts & atoms_of(fold.arguments[:1]):
            yield ["expand", fold.outputs.start]


def instances(atoms: Atoms, facts: Sequence[Formula], signs: Sequence[Formula]) -> Iterator[list[Any]]:
    """Each quantifier that may hold, at the values where it speaks of items or function values that are at hand."""
    at_hand = sorted(present(atoms, polys_of(facts)))
    for atom in sorted({atom for sign in signs if sign.word == ">" for atom in atoms_of([sign.poly])}):
        if atoms.kinds[atom] in _QUANTIFIERS:
            yield from (["instance", atom, values] for values in _values(atoms, atom, at_hand))


def _length(values: Sequence[Poly]) -> int:
    return sum(map(len, values))


def _values(atoms: Atoms, quantifier: int, at_hand: list[int]) -> list[tuple[Poly, ...]]:
    origin, is_counted = atoms.origins[quantifier], atoms.kinds[quantifier] == "every"
    assert origin.instance is not None
    first = len(atoms.kinds)
    origin.instance([atoms.new("integer") for _ in range(origin.n_bound)])
    own = [atoms.origins[a] for a in range(first, len(atoms.kinds)) if atoms.kinds[a] in ("at", "fold")]
    others = [atoms.origins[a] for a in at_hand if atoms.kinds[a] in ("at", "fold")]
    choices = []
    for bound in range(first, first + origin.n_bound):
        found = []
        for mine, other in product(own, others):
            for z, target in (
                zip(mine.arguments, other.arguments, strict=True) if mine.head == other.head else ()
            ):
                rest = {monomial: c for monomial, c in z.items() if monomial != (bound,)}
                if (bound,) in z and max(atoms_of([rest]), default=0) < first:
                    found.append(combine([(1 / z[bound,], subtract(target, rest))]))
        # A condition on the index itself, or on a real, has no such place to go by.
        kinds = (
            ("witness",) if found else ("witness", "floor", "integer", "length" if is_counted else "variable")
        )
        spare = [
            a for a in at_hand if atoms.kinds[a] in kinds and not (found and _is_foreign(atoms, a, origin))
        ]
        found += list(map(atoms.poly, spare)) + ([] if found else [{}])
        if is_counted:
            found = [z for z in found if atoms.is_integer(z) and z != origin.arguments[0]]
        choices.append(list({key(z): z for z in found}.values())[:_MOST_INSTANCES])
    listed = sorted(product(*choices), key=_length)
    known = {(other.head, *map(key, other.arguments)) for other in others}

    def novelty(values: Sequence[Poly]) -> tuple[int, int]:
        """How many new terms it brings, as far as their arguments are its values; and how many of these recur."""
        keys = list(map(key, values))
        names = {key(atoms.poly(bound)): name for bound, name in enumerate(keys, first)}
        terms = {(mine.head, *(names.get(key(z), key(z)) for z in mine.arguments)) for mine in own}
        return len(terms - known), -len(set(keys))

    return sorted(listed, key=novelty)[:_MOST_INSTANCES] if len(listed) > _MOST_INSTANCES else listed


def _is_foreign(atoms: Atoms, witness: int, quantifier: Origin) -> bool:
    """Whether it counts something else, as a column does beside rows."""
    counts = [*atoms.origins[atoms.origins[witness].operands[0]].arguments, *quantifier.arguments]
    return len(counts) == 2 and atoms_of(counts[:1]).isdisjoint(atoms_of(counts[1:]))


def equalities(atoms: Atoms, facts: Sequence[Formula], most: int = _MOST_EQUALS) -> Iterator[list[Any]]:
    alike: dict[Hashable, dict[int, Any]] = defaultdict(dict)
    for atom in sorted(present(atoms, polys_of(facts))):
        if (origin := atoms.origins.get(atom)) and origin.arguments and atoms.kinds[atom] != "floor":
            alike[origin.head].setdefault(origin.outputs.start, origin)
    pairs = (pair for group in alike.values() for pair in combinations(group, 2))
    # The oldest first: those are the claim's own, and not what instances brought.
    for first, second in nsmallest(most, pairs, key=max):
        gaps = map(subtract, atoms.origins[first].arguments, atoms.origins[second].arguments)
        if not any(gap and is_constant(gap) for gap in gaps):
            yield ["equal", first, second]
