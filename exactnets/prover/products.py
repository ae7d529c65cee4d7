"""Which products of facts to try, when each monomial counts as a variable of its own.

A product helps by cancelling monomials that are in use, and every other monomial that it brings must in turn be
cancelled. So those that bring the fewest are tried first.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, combinations_with_replacement
from math import prod

from exactnets.checker.logic import Formula, Monomial, Poly, degree, key, negative
from exactnets.prover.algebra import atoms_of, completed_squares, curved_atoms
from exactnets.prover.derivation import ONE
from exactnets.prover.steps import Terms
from exactnets.runtime.budget import Tick

PER_ROUND = 12
"""How many violated products are assumed before the simplex solves again."""
MAX_PRODUCTS, MAX_FACTOR_TERMS, _MAX_SQUARED_TERMS, _MAX_PARTED_DEGREE = 4_000, 6, 100, 8


class Monomials:
    """Those in use, by their factors."""

    def __init__(self, polys: Sequence[Poly], tick: Tick) -> None:
        self.tick = tick
        self.present = {monomial for poly in polys for monomial in poly if len(monomial) > 1}
        self.partners: dict[Monomial, set[Monomial]] = defaultdict(set)
        for monomial in self.present:
            places = range(len(monomial))
            for size in range(1, 1 + (len(monomial) // 2 if len(monomial) <= _MAX_PARTED_DEGREE else 1)):
                for chosen in combinations(places, size):
                    tick(4)
                    first = tuple(monomial[place] for place in chosen)
                    second = tuple(monomial[place] for place in places if place not in chosen)
                    self.partners[first].add(second)
                    self.partners[second].add(first)

    def count_new(self, poly: Poly) -> int:
        return sum(len(monomial) > 1 and monomial not in self.present for monomial in poly)

    def pairs(self, facts: Sequence[Formula], *, closed: bool) -> Iterator[Terms]:
        """Products of two facts, or of an equality and a monomial, with some or only monomials that are in use."""
        meets = set.issuperset if closed else lambda allowed, own: not allowed.isdisjoint(own)
        factors: list[tuple[Formula, set[Monomial]]] = []
        for fact in facts:
            self.tick(2 + len(fact.poly) + len(factors) / 3)
            own = fact.poly.keys() - {()}
            partners = [self.partners.get(monomial, set()) for monomial in own]
            allowed = (set.intersection if closed else set.union)(*partners) if own else set()
            if fact.word == "==":
                yield from ([({monomial: ONE}, [fact])] for monomial in sorted(allowed))
            elif allowed:
                factors.append((fact, own))
                for other, theirs in factors:
                    if meets(allowed, theirs) and (closed or _is_small([fact, other])):
                        yield [(ONE, [other, fact])]

    def roots(self, facts: Sequence[Formula]) -> list[Poly]:
        """Polynomials whose squares may cancel what the facts hold."""
        halves = sorted(m[::2] for m in self.present if m[::2] == m[1::2])
        roots: list[Poly] = [{half: ONE} for half in halves]
        for a, b in combinations(halves, 2):
            roots += [{a: ONE, b: sign * ONE} for sign in (1, -1) if b in self.partners.get(a, ())]
        for fact in facts:
            if len(fact.poly) < _MAX_SQUARED_TERMS and any(len(m) == 2 and m[0] == m[1] for m in fact.poly):
                self.tick(10 * len(fact.poly))
                roots += completed_squares(negative(fact.poly))
                roots += completed_squares(fact.poly) if fact.word == "==" else []
        return list({key(root): root for root in roots}.values())

    def all_products(self, facts: Sequence[Formula], count: int) -> Iterator[Terms]:
        """Products of `count` facts, and equalities times monomials, up to one degree above those in use."""
        involved = curved_atoms([dict.fromkeys(self.present)])
        near = sorted(facts, key=lambda fact: (involved.isdisjoint(atoms_of([fact.poly])), len(fact.poly)))
        degrees = {fact: degree(fact.poly) for fact in near}
        multipliers = sorted({*self.partners, *((atom,) for atom in involved)})
        for fact in near:
            yield from ([({monomial: ONE}, [fact])] for monomial in multipliers if fact.word == "==")
        limit, left = max([2, *map(len, self.present)]) + 1, MAX_PRODUCTS
        for chosen in combinations_with_replacement([fact for fact in near if fact.word != "=="], count):
            self.tick(3)
            if sum(map(degrees.__getitem__, chosen)) <= limit and _is_small(chosen):
                yield [(ONE, list(chosen))]
                if not (left := left - 1):
                    return


def cancellable(pool: list[Formula], others: Collection[Formula], tick: Tick) -> list[Formula]:
    """Without those that hold a monomial which nothing has with the other sign."""

    def signs(fact: Formula) -> list[tuple[Monomial, bool]]:
        tick(1 + len(fact.poly))
        sides = (False, True) if fact.word == "==" else (False,)
        return [(m, (c > 0) != side) for m, c in fact.poly.items() if m for side in sides]

    held = {fact: signs(fact) for fact in (*pool, *others)}
    counts = Counter(sign for own in held.values() for sign in own)
    while True:
        tick(3 * len(pool))
        idle = {f for f in pool if any(counts[m, not side] <= (f.word == "==") for m, side in held[f])}
        if not idle:
            return pool
        counts.subtract(sign for fact in idle for sign in held[fact])
        pool = [fact for fact in pool if fact not in idle]


def _is_small(factors: Sequence[Formula]) -> bool:
    """Long sums are worth multiplying only by short ones."""
    return prod(sorted(len(fact.poly) for fact in factors)[:-1]) <= MAX_FACTOR_TERMS
