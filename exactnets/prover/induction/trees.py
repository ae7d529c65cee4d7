"""Lemmas about a tree by itself, over any sequence."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from exactnets.core import graph
from exactnets.core.claims import Claim
from exactnets.core.quantifiers import every, some
from exactnets.core.recurrence import Tree
from exactnets.core.unknowns import sequence
from exactnets.prover.induction.families import sampled
from exactnets.prover.induction.proving import THOROUGH, lemma_for, unused_name
from exactnets.prover.lemmas import Lemma
from exactnets.runtime.budget import Budget

_POINTS, _LONGEST = 12, 6


def selections(tree: Tree, conditions: Sequence[Claim], budget: Budget) -> Iterator[Lemma]:
    """How it compares with its items: it may be one of them, the largest or the least."""
    symbols = graph.symbols(tree.children[1:])
    items = sequence(unused_name("xs", symbols))
    given = [
        *(claim for claim in conditions if set(graph.symbols([claim])) <= set(symbols)),
        items.length >= 1,
    ]
    top = Tree(tree.function, items, *tree.children[1:])
    table = sampled([top], given, _POINTS, budget, _LONGEST)
    claims = (
        every(items, lambda t: t <= top),
        every(items, lambda t: t >= top),
        some(items, lambda t: t == top),
    )
    for claim in filter(table.holds, claims):
        yield from filter(None, [lemma_for(claim, given, items, [], budget, THOROUGH)])
