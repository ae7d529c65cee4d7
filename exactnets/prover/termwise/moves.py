"""Which rules are worth trying on the loops at hand, and with what weights."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from exactnets.checker.logic import (
    Formula,
    Poly,
    Run,
    combine,
    is_constant,
    key,
    multiply,
    negative,
    subtract,
)
from exactnets.prover.algebra import atoms_of, by_powers, quotient
from exactnets.prover.termwise import rules
from exactnets.prover.termwise.terms import Loop, Terms

_MOST_KINKS, _MOST_PLACES = 2, 3


class Move(NamedTuple):
    rule: rules.Rule
    loops: Sequence[Loop]
    weights: Sequence[Poly] = ()
    constant: Poly = {}
    place: Poly = {}

    @property
    def name(self) -> object:
        polys = map(key, (*self.weights, self.constant, self.place))
        return self.rule, *(loop.atom for loop in self.loops), *polys


def _weighted(rule: rules.Rule, sums: Sequence[Loop], weights: Mapping[int, Poly]) -> Move:
    """Weight 0 is that of the count, and weight k that of sum k - 1."""
    used = sorted(weights.keys() - {0}, reverse=True)
    return Move(rule, [sums[k - 1] for k in used], [weights[k] for k in used], weights.get(0, {}))


def _sums(loops: Sequence[Loop]) -> list[Loop]:
    return sorted((loop for loop in loops if loop.kind == "sum"), key=lambda loop: len(loop.term))


def evident(terms: Terms, loops: Sequence[Loop]) -> Iterator[Move]:
    """Those whose premise may need no hypothesis on items."""
    one, sums = terms.atoms.one, _sums(loops)
    for weights in terms.relations([one, *(loop.term for loop in sums)]):
        yield _weighted(rules.cancelling, sums, weights)
    for loop in loops:
        if loop.kind == "sum":
            yield from (Move(rules.passing, [loop], [weight]) for weight in (one, negative(one)))
        own = {"other": (rules.largest, rules.least), "product": (rules.vanishing,)}.get(loop.kind, ())
        yield from (Move(rule, [loop]) for rule in own)


def against(terms: Terms, loops: Sequence[Loop], goals: Sequence[Formula]) -> Iterator[Move]:
    """Contradict a comparison that is linear in some sums, term by term."""
    sums = _sums(loops)
    for sign in goals:
        for poly in _opened(terms, sign.poly, {loop.atom for loop in sums}):
            weights, rest = dict[int, Poly](), negative(poly)
            for position, loop in enumerate(sums, 1):
                rest, *powers = by_powers(rest, loop.atom)
                weights |= {position: powers[0]} if len(powers) == 1 else {}
            count = sums[max(weights) - 1].count if weights else {}
            if len(count) == 1 and (each := quotient(rest, max(count))):
                weights[0] = combine([(1 / count[max(count)], each)])
            if len(weights) > 1:
                yield _weighted(rules.cancelling if sign.word == "!=" else rules.comparing, sums, weights)


def _opened(terms: Terms, poly: Poly, sums: set[int]) -> Iterator[Poly]:
    """With each ReLU around a sum on and off."""
    atoms = terms.atoms
    kinks = [
        a for a in atoms_of([poly]) if atoms.kinds[a] == "relu" and sums & atoms_of([atoms.arguments[a]])
    ]
    for phases in product((1, 0), repeat=len(kinks)) if len(kinks) <= _MOST_KINKS else ():
        opened = poly
        for atom, is_on in zip(sorted(kinks), phases, strict=True):
            rest, *powers = by_powers(opened, atom)
            opened = combine([(1, rest), *((is_on, multiply(p, atoms.arguments[atom])) for p in powers[:1])])
        yield opened


def weighted_hypotheses(terms: Terms, loops: Sequence[Loop], hypotheses: Sequence[Formula]) -> Iterator[Move]:
    """Add up what is known at each index, times the terms of a sum. From |v| <= B comes u v <= B |u|."""
    one, sums = terms.atoms.one, _sums(loops)
    known = [one, *(loop.term for loop in sums)]
    for sign, weight in product(hypotheses, known):
        guesses = [multiply(sign.poly, weight)]
        if bounded := terms.inside_bars(negative(sign.poly)):
            (v, minus_bound), (u, _) = bounded, terms.inside_bars(weight) or (weight, {})
            guesses += [combine([(-1, multiply(minus_bound, weight)), (s, multiply(u, v))]) for s in (1, -1)]
        for guess in guesses:
            for weights in terms.relations([*known, guess]):
                if (own := weights.pop(len(known), None)) and is_constant(own) and weights.keys() - {0}:
                    scaled = {k: combine([(-1 / own[()], w)]) for k, w in weights.items()}
                    yield _weighted(rules.cancelling if sign.word == "==" else rules.comparing, sums, scaled)


def by_itself(terms: Terms, loop: Loop, at_hand: Sequence[int]) -> Iterator[Move]:
    one = terms.atoms.one
    if loop.kind == "product":
        yield from (Move(rule, [loop]) for rule in (rules.shrinking, rules.unsigned))
    if loop.kind == "sum":
        found = terms.places(loop.atom, at_hand).values()
        places = sorted({key(place): place for own in found for place in own}.values(), key=len)[
            :_MOST_PLACES
        ]
        yield from (Move(rules.alone, [loop], [one], {}, place) for place in places)
        yield Move(rules.cancelling, [loop], [one])
        yield from (Move(rules.passing, [loop], [weight]) for weight in (one, negative(one)))


def orders(terms: Terms, sequences: Sequence[Run], hypotheses: Sequence[Formula]) -> Iterator[Move]:
    """A sequence of which a hypothesis reads the next item may be sorted."""
    atoms = terms.atoms
    items = [atoms.origins[a] for a in atoms_of(sign.poly for sign in hypotheses) if atoms.kinds[a] == "at"]
    ahead = {item.function for item in items if subtract(item.arguments[0], terms.index) == atoms.one}
    for run in (run for run in sequences if run.family and run.family.source in ahead):
        yield from (Move(rule, [terms.steps_through(run)]) for rule in (rules.rising, rules.falling))
