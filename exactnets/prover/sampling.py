"""Seeded exact points of a domain whose conditions may tie its symbols together."""

from __future__ import annotations

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache, partial
from itertools import cycle, islice
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, Comparison, Connective, parts
from exactnets.core.expr import ZERO, Constant, NonPositiveDivisor, Relu, Sum, Variable, as_expr
from exactnets.core.functions import clamp, relu
from exactnets.core.graph import Node
from exactnets.core.quantifiers import Every, ForAll
from exactnets.core.reals import Real
from exactnets.core.recurrence import Fold, Tree, halved
from exactnets.core.sequences import MAX_STEPS, At, Length, at
from exactnets.core.smooth import guessing, is_smooth
from exactnets.core.tracing import Applying, Function, Index, reals, trace
from exactnets.core.unknowns import Unknown
from exactnets.nets.net import NetCall
from exactnets.prover.statement import Point as Point
from exactnets.prover.statement import Statement
from exactnets.runtime.budget import Tick

LARGE = 50
"""A sample beyond this size is taken for a sign that its quantity has no bound."""
_TRIES, _LONGEST, _SHORT_BITS, _MOST_BITS, _PROBES, _NODE_WORK = 12, 80, 200, 4000, 16, 4
_FAR, _KINDS_OF_ROW, _ROUNDED = 200 * LARGE, (1, 2, 2, 4), 2**256
_NEAR_BITS = 56
_SHAPES: list[Callable[[Any], Any]] = [
    lambda t: t,
    abs,
    lambda t: 0 * t,
    lambda t: 0 * t + 1,
    lambda t: t / 2 + Fraction(1, 5),
    lambda t: clamp(t, 0, 1),
    lambda t: 1 - abs(t - Fraction(1, 3)),
    lambda t: relu(t) / 3 - relu(Fraction(2, 5) - t) / 2,
    lambda t: -t,
    lambda t: abs(abs(t - Fraction(1, 2)) - Fraction(1, 4)),
    lambda t: t * t,
]


class TooLong(ArithmeticError):
    """The numbers of a sample grow too fast, as when each step squares them."""


def values_at(order: Sequence[Node], point: Mapping[Any, Any], tick: Tick) -> Point:
    """The value of each node of a walk. It proves nothing: "for all reals" is only probed, and values are rounded."""
    token = guessing.set(True)
    try:
        return _values_at(order, point, tick)
    finally:
        guessing.reset(token)


def _values_at(order: Sequence[Node], point: Mapping[Any, Any], tick: Tick) -> Point:
    values = dict(point)
    tick(_NODE_WORK * len(order))
    for node in order:
        if node not in values:
            operands = [values[child] for child in node.children]
            if isinstance(node, ForAll):
                count, generator = len(node.function.inputs) - len(operands), random.Random(0)
                probes = (
                    [Fraction(generator.randint(-9, 9), 6) for _ in range(count)] for _ in range(_PROBES)
                )
                guard, claim = node.halves()
                points = ([*probe, *operands] for probe in probes)
                values[node] = all(_applied(claim, p, tick)[0] for p in points if guard.compute(p)[0])
            elif isinstance(node, Fold):
                values[node] = trajectory(node, operands, tick)[-1]
            elif isinstance(node, Every):
                values[node] = all(_applied(node.function, [x, *operands[1:]], tick)[0] for x in operands[0])
            elif isinstance(node, Applying) and hasattr(node, "callee"):
                values[node] = _applied(node.function, operands, tick)
            elif isinstance(node, Tree):
                values[node] = halved(partial(_paired, node.function, operands[1:], tick), list(operands[0]))
            elif isinstance(node, NetCall) and not node.net.is_rational:
                values[node] = [Real.of(y).near(_NEAR_BITS) for y in node.compute(operands)]
            else:
                values[node] = node.compute(operands)
    return values


def limited(tick: Tick, most: float) -> Tick:
    """A tick for one evaluation, which raises `TooLong` after so much work."""

    def counting(work: float) -> None:
        nonlocal most
        if (most := most - work) < 0:
            raise TooLong
        tick(work)

    return counting


def screen(statement: Statement, point: Point, tick: Tick, most: float) -> None:
    """`statement.test`, unless the point takes more than so much work, or probes show that it is none."""
    tick, condition, claim = limited(tick, most), statement.domain.condition, statement.claim
    try:
        if not values_at(graph.walk([condition]), point, tick)[condition]:
            return
    except (ArithmeticError, ValueError):
        return
    try:
        order = graph.walk([claim])
        if values_at(order, point, tick)[claim] and not any(isinstance(n, ForAll) for n in statement.nodes):
            return
    except NonPositiveDivisor:
        pass
    except (ArithmeticError, ValueError):
        return
    statement.test(point)


def trajectory(fold: Any, operands: Sequence[Any], tick: Tick) -> list[Sequence[Any]]:
    """The states of a fold, from its start on."""
    items, state, captured = fold.parts(operands)
    states = [state]
    for item in items:
        states.append(_applied(fold.function, [*states[-1], item, *captured], tick))
        bits = max(x.numerator.bit_length() + x.denominator.bit_length() for x in states[-1])
        if bits > _MOST_BITS and is_smooth(fold.function.results) and max(map(abs, states[-1])) < _ROUNDED:
            # They are not exact as it is.
            states[-1], bits = [Fraction(round(x * _ROUNDED), _ROUNDED) for x in states[-1]], _SHORT_BITS
        if bits > _MOST_BITS:
            raise TooLong
        if bits > _SHORT_BITS:
            tick(len(fold.function.order) * bits / _SHORT_BITS)
    return states


def _paired(function: Function, captured: Sequence[Any], tick: Tick, a: Any, b: Any) -> Any:
    return _applied(function, [a, b, *captured], tick)[0]


def _applied(function: Function, arguments: Sequence[Any], tick: Tick) -> list[Any]:
    values = values_at(function.order, dict(zip(function.inputs, arguments, strict=True)), tick)
    return [values[result] for result in function.results]


class Sampler:
    """Gives the symbols values one by one, each within what the conditions on it and the earlier ones allow."""

    def __init__(self, symbols: Sequence[Any], condition: Claim, tick: Tick, seed: int = 0) -> None:
        self.tick, self.random = tick, random.Random(seed)
        conjuncts = parts(condition)
        quantified = {
            s for claim in conjuncts if isinstance(claim, Every | ForAll) for s in graph.symbols([claim])
        }

        def turn(symbol: Any, is_length: bool) -> int:
            if is_length or symbol.sort in ("size", "integer"):
                return {"size": 0, "integer": 2}.get(symbol.sort, 1)
            return (
                (4 if symbol in quantified else 6) if symbol.sort == "real" else 5 if symbol.has_length else 3
            )

        slots = [
            (s, is_length)
            for s in symbols
            for is_length in (True, False)[s.sort not in ("sequence", "rows") :]
        ]
        self.slots = sorted(slots, key=lambda slot: turn(*slot))
        self.conditions: dict[int, list[Claim]] = defaultdict(list)
        place = {slot: position for position, slot in enumerate(self.slots)}
        for claim in conjuncts:
            read = graph.walk(
                [claim],
                lambda n: () if isinstance(n, Length) and isinstance(n.children[0], Unknown) else n.children,
            )
            needed = [place[s, False] for s in read if isinstance(s, graph.Symbol)]
            needed += [place.get((s, True), place[s, False]) for s in graph.symbols([claim])]
            self.conditions[max(needed, default=0)].append(claim)
        self._order = cache(lambda node: graph.walk([node]))
        self._entries = {symbol: _entries(symbol, conjuncts) for symbol in symbols if symbol.sort == "rows"}

    def points(self, count: int, largest: int, least: int = 0) -> Iterator[Point]:
        """Up to `count` points, with sizes from `least` to `largest` where the conditions leave the choice."""
        found = 0
        for attempt in range(8 * count + 20):
            if found == count or (not found and attempt > 60):
                return
            self._sizes = least, largest
            point: Point = {}
            if all(
                self._assign(point, *slot, self.conditions[position])
                for position, slot in enumerate(self.slots)
            ):
                found += 1
                yield point

    def near(self, wish: Point) -> Point | None:
        """The wished point, with each number that the conditions forbid moved to the nearest end of what they allow."""
        point: Point = {}
        for position, (symbol, is_length) in enumerate(self.slots):
            claims = self.conditions[position]
            for value in self._nearest(point, symbol, is_length, claims, wish[symbol]):
                if self._holds(claims, point | {symbol: value}):
                    point[symbol] = value
                    break
            else:
                return None
        return {symbol: point[symbol] for symbol in wish}

    def _nearest(
        self, point: Point, symbol: Any, is_length: bool, claims: Sequence[Claim], wish: Any
    ) -> Iterator[Any]:
        is_count = is_length or symbol.sort == "size"
        if not is_count and symbol.sort in ("sequence", "rows"):
            items = _cycled(wish, len(point[symbol]), ZERO)
            width = row_width(symbol.width, point) if symbol.sort == "rows" else None
            yield items if width is None else tuple(_cycled(row or (), width, ZERO) for row in items)
            return
        yield wish
        if symbol.sort.startswith("function"):
            return
        low, high = self._interval(
            claims, lambda node, value: self._value(node, point | {symbol: _held(value, is_count)})
        )
        value = len(wish) if is_count else wish
        end, inwards = (low, 1) if value <= low else (high, -1)
        if low <= high and not low < value < high:
            if symbol.sort == "real":
                yield from (end, end + inwards * min(high - low, 1) / Fraction(2))
            elif 0 <= end < MAX_STEPS or not is_count:
                first = math.ceil(end) if inwards > 0 else math.floor(end)
                yield from (_held(whole, is_count) for whole in (first, first + inwards))

    def _value(self, node: Node, point: Point) -> Any:
        return values_at(self._order(node), point, self.tick)[node]

    def _holds(self, claims: Sequence[Claim], point: Point) -> bool:
        try:
            return all(self._value(claim, point) for claim in claims)
        except (NonPositiveDivisor, ArithmeticError):
            return False

    def _assign(
        self, point: Point, symbol: Any, is_length: bool, claims: Sequence[Claim], tries: int = _TRIES
    ) -> bool:
        is_count = is_length or symbol.sort == "size"
        for attempt in range(tries):
            if is_count or symbol.sort in ("real", "integer"):
                value = self._number(point, symbol, claims, is_count, is_count or symbol.sort == "integer")
                if value is None:
                    continue
            elif symbol.has_length:
                value = self._items(point, symbol, claims, is_sorted=attempt % 3 == 2)
            else:
                value = _function(self.random.randrange(len(_SHAPES)), symbol.rank)
            point[symbol] = value
            if self._holds(claims, point):
                return True
        return False

    def _number(
        self, point: Point, symbol: Any, claims: Sequence[Claim], is_count: bool, is_whole: bool
    ) -> Any:
        held = partial(_held, is_count=is_count)
        low, high = self._interval(
            claims, lambda node, value: self._value(node, point | {symbol: held(value)}), is_real=not is_whole
        )
        if not is_whole:
            return self._between(low, high) if low <= high else None
        least, largest = self._sizes
        low = max(low if low == -math.inf else math.ceil(low), 0 if is_count else -math.inf)
        high = min(
            high if high == math.inf else math.floor(high), _LONGEST + largest if is_count else math.inf
        )
        first = max(low, min(least if is_count else -largest, high - (largest - least)))
        return (
            held(self.random.randint(int(first), int(min(high, max(first + 2, largest)))))
            if low <= high
            else None
        )

    def _interval(
        self, claims: Sequence[Any], value_of: Callable[[Node, int], Any], *, is_real: bool = False
    ) -> tuple[Any, Any]:
        """What is allowed by those comparisons that are affine in the value. Of an "or", one part is chosen.

        For a real, so do those that are affine far out, such as |x - a| <= b.
        """
        low, high, pending = -math.inf, math.inf, list(claims)
        while pending:
            claim = pending.pop()
            if isinstance(claim, Connective) and claim.word in ("and", "or") and claim.children:
                pending += claim.children if claim.word == "and" else [self.random.choice(claim.children)]
            elif isinstance(claim, Comparison):
                left, right = claim.children
                is_kinked = any(isinstance(node, Relu) for node in self._order(claim))
                for first in (-_FAR, _FAR) * is_real if is_kinked else (0,):
                    places = (first, first + 1) if is_kinked else (0, 1, 3)
                    try:
                        a, b, *others = (value_of(right, x) - value_of(left, x) for x in places)
                    except (NonPositiveDivisor, ArithmeticError):
                        continue
                    if b != a and (a < 0 if is_kinked else others == [3 * b - 2 * a]):
                        root, is_equation = first - a / (b - a), claim.relation == "==" and not is_kinked
                        low = max(low, root) if b > a or is_equation else low
                        high = min(high, root) if b < a or is_equation else high
        return low, high

    def _between(self, low: Any, high: Any) -> Fraction:
        denominator = self.random.choice((1, 2, 8, 1009, 1009, 1009, 1013, 1013))
        share = Fraction(self.random.randint(0, denominator), denominator)
        if -math.inf < low and high < math.inf:
            return Fraction(low + share * (high - low))
        reach = self.random.choice((1, 1, 1, 1, 2, 3, 5, 8 * LARGE))
        return Fraction(
            low + share * reach
            if low > -math.inf
            else high - share * reach
            if high < math.inf
            else (2 * share - 1) * reach
        )

    def _items(self, point: Point, symbol: Any, claims: Sequence[Claim], is_sorted: bool) -> tuple[Any, ...]:
        if symbol.sort == "rows":
            return self._rows(point, symbol)
        item = Variable("item")
        own = [
            c.function.apply([item, *c.children[1:]])[0]
            for c in claims
            if isinstance(c, Every) and c.children[0] is symbol
        ]
        items = []
        for _ in point[symbol]:
            trial = dict(point)
            self._assign(trial, item, False, own)
            items.append(trial.get(item, ZERO))
        return tuple(sorted(items) if is_sorted else items)

    def _rows(self, point: Point, symbol: Any) -> tuple[Any, ...]:
        width, low = row_width(symbol.width, point), self.random.choice((-1, 0))
        index, entries = self._entries[symbol]

        def row(position: int) -> tuple[Any, ...]:
            trial = point | {index: Fraction(position)}
            for _ in range(_TRIES):
                if all(self._assign(trial, entry, False, own, 2) for entry, own in entries.values()):
                    break
            return tuple(
                trial.get(entries[k][0], ZERO) if k in entries else self._between(low, 1)
                for k in range(width)
            )

        length, claims = len(point[symbol]), [claim for _, own in entries.values() for claim in own]
        if not claims or index in set(graph.symbols(claims)):
            return tuple(map(row, range(length)))
        # A few rows that recur are cheaper, and more often all alike in being extreme.
        kinds = list(map(row, range(min(length, self.random.choice(_KINDS_OF_ROW)))))
        return (*kinds, *(self.random.choice(kinds) for _ in range(length - len(kinds))))


def _entries(rows: Any, claims: Sequence[Claim]) -> tuple[Index, dict[int, tuple[Variable, list[Claim]]]]:
    """For each column that is asked something in every row: a variable, and its conditions given earlier columns."""
    index, entries = Index("index"), defaultdict[int, Any](lambda: (Variable("entry"), []))
    bodies = [
        claim.function.apply([at(claim.children[0], [index]), *claim.children[1:]])[0]
        for claim in claims
        if isinstance(claim, Every) and rows in set(graph.symbols(claim.children[1:]))
    ]
    for part in (part for body in bodies for part in parts(body)):
        read = [node for node in graph.walk([part]) if isinstance(node, At)]
        columns = {
            node: int(column.value)
            for node in read
            if node.children[0] is rows
            and node.children[1] is index
            and isinstance(column := node.children[2], Constant)
        }
        (own,) = graph.substitute([part], {node: entries[k][0] for node, k in columns.items()})
        if len(columns) == len(read) and not any(isinstance(node, Applying) for node in graph.walk([own])):
            for k in set(columns.values()):
                later = {entries[other][0] for other in columns.values() if other > k}
                entries[k][1].extend(_whatever(later, own))
    return index, dict(sorted(entries.items()))


def _whatever(symbols: set[Any], claim: Any) -> list[Claim]:
    """What a claim asks of the other symbols, as |a| + |b| <= 1 asks that |a| <= 1."""

    def least(node: Any) -> Any:
        if symbols.isdisjoint(graph.symbols([node])):
            return node
        if isinstance(node, Sum) and min(node.weights) > 0:
            return node.rebuild(list(map(least, node.children)))
        return Constant(ZERO) if isinstance(node, Relu) else node

    if isinstance(claim, Comparison) and claim.relation != "==":
        claim = claim.rebuild([least(claim.children[0]), claim.children[1]])
    return [claim] * symbols.isdisjoint(graph.symbols([claim]))


def row_width(width: Any, point: Point) -> int:
    """How many numbers a row of this shape has."""
    if isinstance(width, tuple):
        return sum(row_width(part, point) for part in width)
    known = set(graph.symbols([as_expr(width)])) <= point.keys()
    return int(graph.evaluate([as_expr(width)], point)[0]) if known else 0


def _held(value: Any, is_count: bool) -> Any:
    return (ZERO,) * int(value) if is_count else Fraction(value)


def _cycled(items: Sequence[Any], length: int, filler: Any) -> tuple[Any, ...]:
    return tuple(islice(cycle(items or [filler]), length))


@cache
def _function(shape: int, rank: int) -> Function:
    return trace(lambda *ts: [as_expr(_SHAPES[shape](sum(ts) / rank))], reals(rank))[0]
