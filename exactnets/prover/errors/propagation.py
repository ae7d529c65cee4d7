"""For each value in a claim: the target that it is near, how near, and the instances of lemmas that show it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from exactnets.core import graph
from exactnets.core.claims import Claim, parts
from exactnets.core.expr import ONE, ZERO, Expr, Product, Relu, Sum, Variable, affine, as_expr, rectify
from exactnets.core.functions import clamp
from exactnets.core.graph import Node
from exactnets.core.smooth import Smooth
from exactnets.core.tracing import Function
from exactnets.prover.errors.blocks import Block, Scale, at, named, power_of, study
from exactnets.prover.errors.calls import Cuts
from exactnets.prover.errors.intervals import Box, Interval, contains, hull, inside, weighted_sum
from exactnets.prover.induction import loops
from exactnets.prover.induction.proving import lemma_for
from exactnets.prover.induction.relations import Table, ends, polynomial
from exactnets.prover.lemmas import Lemma
from exactnets.prover.statement import Statement
from exactnets.runtime.budget import Budget

_FINE = 32

Error = dict[Scale, Interval]
"""The value less its target is a sum of powers, each times a number in its interval."""


class Estimate(NamedTuple):
    target: Expr
    error: Error
    ranges: tuple[Interval, Interval] | None
    """Of the value and of the target, if they are known."""

    @property
    def ends(self) -> list[Expr]:
        return [affine((own[side], power_of(scale)) for scale, own in self.error.items()) for side in (0, 1)]

    def extreme(self, side: int) -> Expr:
        """The least or the largest value that it allows."""
        value = self.target + self.ends[side]
        return as_expr(clamp(value, *self.ranges[0])) if self.ranges else value

    def claims(self, value: Expr) -> list[Claim]:
        low, high = self.ends
        own = inside([value], self.ranges[:1]) if self.ranges else []
        return [value - self.target >= low, value - self.target <= high, *own]


def _added(terms: Iterable[tuple[Fraction, Error]]) -> Error:
    by_scale = defaultdict(list)
    for weight, error in terms:
        for scale, interval in error.items():
            by_scale[scale].append((weight, interval))
    return {scale: weighted_sum(own) for scale, own in by_scale.items()}


def _either_way(error: Error) -> Error:
    return {scale: (min(low, -high), max(-low, high)) for scale, (low, high) in error.items()}


class Propagation:
    def __init__(
        self, statement: Statement, table: Table, known: Callable[[], list[list[Lemma]]], budget: Budget
    ) -> None:
        """The table has points of the domain. `known` gives the lemmas that may help with a block."""
        self.claim, self.domain, self.table, self.known, self.budget = (
            statement.claim,
            statement.domain,
            table,
            known,
            budget,
        )
        order = graph.walk([self.claim])
        self._cuts = Cuts(order)
        self._inexact = set(self._cuts.cores)
        for node in order:
            self._inexact.update([] if self._inexact.isdisjoint(node.children) else [node])
        self._blocks: dict[Hashable, dict[Box, Block | None]] = defaultdict(dict)
        self.is_cramped = False
        """Whether an argument with an error was not seen to stay where its block is near a polynomial."""

    def outermost(self, least: int = 0) -> dict[Expr, Estimate]:
        """The largest parts of the claim that are polynomials in blocks, given that no size is below `least`."""
        self.least, self.instances = least, list[Lemma]()
        self._options: dict[Node, list[list[Expr]]] = defaultdict(list)
        self._calls: dict[Node, Estimate | None] = {}
        for core in self._cuts.cores:
            for node, inputs in self._cuts.around(core, self._is_block):
                self._options[node].append(inputs)

        def is_whole(node: Node) -> bool:
            # Exact terms that are added to a block are better left outside it, unless another block takes the sum.
            is_shifted = isinstance(node, Sum) and len(self._inexact.intersection(node.children)) == 1
            return not is_shifted and self._is_block(node)

        found = self._estimates([self.claim], is_whole, through_relus=False)
        kept = {
            node: own
            for node, own in found.items()
            if node in self._inexact and not (isinstance(node, Sum) and len(node.children) == 1)
        }
        nodes = graph.walk([self.claim], lambda n: () if n in kept or n not in self._inexact else n.children)
        return {as_expr(node): kept[node] for node in nodes if node in kept}

    @property
    def blocks(self) -> list[Block]:
        return [block for studied in self._blocks.values() for block in studied.values() if block]

    def _is_block(self, node: Node) -> bool:
        if node not in self._calls and node in self._inexact:
            factors: Any = [list(dict.fromkeys(node.children))] if isinstance(node, Product) else []
            options = [] if isinstance(node, Sum) and len(node.children) == 1 else self._options[node]
            tries = (self._call(as_expr(node), inputs) for inputs in [*options, *factors])
            self._calls[node] = next(filter(None, tries), None)
        return self._calls.get(node) is not None

    def _estimates(
        self, roots: Sequence[Node], is_block: Callable[[Node], bool], *, through_relus: bool
    ) -> dict[Node, Estimate]:
        found: dict[Node, Estimate] = {}
        blocks: set[Node] = set()

        def below(node: Node) -> Sequence[Node]:
            blocks.update([node] if is_block(node) else [])
            is_open = isinstance(node, Sum | Relu | Product | Smooth | Claim) and node not in blocks
            return node.children if is_open and node in self._inexact else ()

        for node in graph.walk(roots, below):
            self.budget.tick()
            given = [found[child] for child in node.children if child in found]
            if node in blocks:
                found[node] = self._calls[node]  # type: ignore[assignment]
            elif isinstance(node, Expr) and node not in self._inexact:
                found[node] = Estimate(node, {}, self._exact_ranges(node))
            elif isinstance(node, Sum) and len(given) == len(node.children):
                found[node] = _sum(node, given)
            elif isinstance(node, Relu) and given and through_relus:
                ranges: Any = given[0].ranges and tuple(
                    hull(max(x, ZERO) for x in own) for own in given[0].ranges
                )
                found[node] = Estimate(rectify(given[0].target), _either_way(given[0].error), ranges)
        return found

    def _exact_ranges(self, node: Expr) -> tuple[Interval, Interval] | None:
        """A guess, which the last step of the proof must bear out."""
        low, high = self.domain.bounds.get(node, (None, None)) if isinstance(node, Variable) else (None, None)
        if None in (low, high) and not isinstance(node, Product) and (values := self.table.column(node)):
            low, high = ends(values)
        return None if low is None or high is None else ((low, high), (low, high))

    def _call(self, node: Expr, arguments: list[Expr]) -> Estimate | None:
        found = self._estimates(arguments, self._is_block, through_relus=True)
        given = [found[one] for one in arguments if one in found and found[one].ranges]
        if len(given) < len(arguments):
            return None
        box, targets_box = zip(*(one.ranges for one in given), strict=True)
        sizes = [symbol for symbol in graph.symbols([node]) if symbol.sort != "real"]
        inputs = named("abcd"[: len(arguments)], sizes)
        (value,) = graph.substitute([node], renaming := dict(zip(arguments, inputs, strict=True)))
        sizes = [symbol for symbol in graph.symbols([value]) if symbol not in set(inputs)]
        if any(symbol.sort == "real" for symbol in sizes):
            return None
        studied = self._blocks[loops.shape(Function((*inputs, *sizes), (value,))), tuple(sizes)]
        block = next((one for one in studied.values() if one and all(map(contains, one.box, box))), None)
        if not block and box not in studied:
            block = studied[box] = study(value, inputs, box, [], self.known, self.budget)
        if not block and any(one.error for one in given):
            self.is_cramped = True
            cuts = graph.substitute(self._cuts_for(node, arguments) if self.least else [], renaming)
            block = study(value, inputs, box, cuts, self.known, self.budget) if cuts else None
        if not block or not (limit_range := block.limit_range(targets_box)):
            return None
        targets, error = [one.target for one in given], {block.scale: block.error}
        lemmas = [at(lemma, inputs, arguments) for lemma in block.lemmas]
        if any(one.error for one in given):
            if not (passing := block.passing(box, targets_box)):
                return None
            errors = [_either_way(one.error) for one in given]
            radii = [affine((high, power_of(scale)) for scale, (_, high) in own.items()) for own in errors]
            variables = [*inputs, *block.others[0], *block.others[1]]
            lemmas[0] = at(passing[0], variables, [*arguments, *targets, *radii])
            error = _added([(ONE, error), *zip(passing[1], errors, strict=True)])
        self.instances += [*lemmas, at(limit_range[0], block.others[0], targets)]
        low, high = self._widened(limit_range[1], error)
        own = max(low, block.range[0]), min(high, block.range[1])
        return Estimate(polynomial(block.limit, targets), error, (own, limit_range[1]))

    def _widened(self, target: Interval, error: Error) -> Interval:
        return weighted_sum(
            [(ONE, target), *((base**self.least, hull([*e, ZERO])) for (base, _), e in error.items())]
        )

    def _cuts_for(self, node: Expr, arguments: list[Expr]) -> list[Claim]:
        """Bounds on the sums that a block takes of its arguments, which may never reach their ends at once."""
        stops, cuts = set(arguments), []
        for one in graph.walk([node], lambda n: () if n in stops else n.children):
            below = graph.walk([one], lambda n: n.children if isinstance(n, Sum) and n not in stops else ())
            leaves = {n for n in below if n in stops or not isinstance(n, Sum)}
            if one not in stops and len(leaves) > 1 and leaves <= stops:
                own = self._estimates([one], self._is_block, through_relus=True)[one]
                span, conditions = _roomy(self.table.column(own.target)), parts(self.domain.condition)
                if lemma := lemma_for(inside([own.target], [span]), conditions, None, [], self.budget):
                    self.instances.append(at(lemma, [], []))
                    cuts += inside([one], [self._widened(span, own.error)])
        return cuts


def _roomy(values: Sequence[Fraction]) -> Interval:
    low, high = hull(values)
    return Fraction(math.floor(low * _FINE - ONE / 4), _FINE), Fraction(
        math.ceil(high * _FINE + ONE / 4), _FINE
    )


def _sum(node: Sum, terms: list[Estimate]) -> Estimate:
    target = affine(zip(node.weights, (part.target for part in terms), strict=True), node.offset)
    error = _added(zip(node.weights, (part.error for part in terms), strict=True))
    known = [part.ranges for part in terms if part.ranges]
    if len(known) < len(terms):
        return Estimate(target, error, None)
    value, aim = (
        weighted_sum([(node.offset, (ONE, ONE)), *zip(node.weights, own, strict=True)])
        for own in zip(*known, strict=True)
    )
    return Estimate(target, error, (value, aim))
