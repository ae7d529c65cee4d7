"""Refuting a claim that first fails at a large size: follow its worst points while that is cheap, and extrapolate."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import zip_longest
from typing import Any

from exactnets.core.expr import ZERO
from exactnets.prover.outcomes import GaveUp
from exactnets.prover.refuting.models import zero
from exactnets.prover.refuting.patterns import Pattern, continued, pumps
from exactnets.prover.refuting.worst_points import Landscape, Visit
from exactnets.prover.scheduler import Tactic, share_out
from exactnets.prover.statement import Point, Statement
from exactnets.prover.witnesses import NONE_FOUND
from exactnets.runtime.budget import Budget

Trail = Callable[[int], Point]
"""A point for each size."""

_STUDIED, _FOLLOWED, _TRIAL, _RANDOM, _KEPT = 5, 64, 12, 4, 2
_NEAR, _FAR = (8, 12, 16, 24, 32, 48, 64), [2**k for k in range(7, 20)]


def by_large_sizes(statement: Statement, budget: Budget) -> Any:
    """Let all sizes grow together, and each alone. An integer grows in either direction."""
    landscape, subjects = Landscape(statement, budget.tick), statement.subjects
    ways: list[dict[Any, int]] = [dict.fromkeys(subjects, 1)] if len(subjects) > 1 else []
    ways += [{subject: 1} for subject in subjects]
    ways += [{j: sign} for j in statement.unknowns if j.sort == "integer" for sign in (1, -1)]
    tactics: list[Tactic[None, Any]] = [
        Tactic(budget.activity, partial(_search, _Growth(landscape, way)), share=1) for way in ways
    ]
    return share_out(tactics, None, budget) if tactics else NONE_FOUND


def worst_points(statement: Statement, size: int, budget: Budget) -> Iterator[Point]:
    """Guesses at where it comes closest to failing, with each of its sizes at this one. None is tested."""
    growth = _Growth(Landscape(statement, budget.tick), dict.fromkeys(statement.subjects, 1), is_tested=False)
    _, paths, trails = _studied(growth)
    yield from (trail(size) for trail in trails)
    for later in range(_STUDIED + 1, size + 1):
        growth.follow(paths, [], later)
    yield from (path[-1].point for path in paths if path)


def _studied(growth: _Growth) -> tuple[list[Trail], list[list[Visit]], list[Trail]]:
    """Some random trails, the worst points at small sizes, and their continuations."""
    landscape = growth.landscape
    statement = landscape.statement
    known = {symbol: zero(symbol) for symbol in statement.symbols} | statement.inside
    generic = [growth.holding(point) for point in [*landscape.sampler.points(_RANDOM, 4, 3)] or [known]]
    paths: list[list[Visit]] = [[] for _ in landscape.measures]
    for size in range(1, _STUDIED + 1):
        growth.follow(paths, generic, size)
    trails = [trail for measure, path in enumerate(paths) for trail in growth.extrapolated(path, measure)]
    return generic, paths, trails


def _search(growth: _Growth, *_: Any) -> GaveUp:
    generic, paths, trails = _studied(growth)
    growth.scan([*trails, *generic], _NEAR)
    growth.scan([*trails, *generic[:1]], _FAR[:3])
    # The worst points may have no pattern, and then each size adds a digit.
    for size in range(_STUDIED + 1, _FOLLOWED + 1) if growth.has_digits else ():
        growth.follow(paths, [], size)
    growth.scan([*trails, *generic[:1]], _FAR[3:])
    return NONE_FOUND


class _Growth:
    """Some symbols grow with one size. The others are free."""

    def __init__(self, landscape: Landscape, signs: dict[Any, int], *, is_tested: bool = True) -> None:
        self.is_tested = is_tested
        self.landscape, self.signs, symbols = landscape, signs, landscape.statement.symbols
        self.lists = [symbol for symbol in signs if symbol.sort in ("sequence", "rows")]
        self.fixed = signs.keys() - self.lists
        self.has_digits = not self.lists and any(symbol.sort == "real" for symbol in symbols)

    def holding(self, point: Point, patterns: dict[Any, Pattern] | None = None) -> Trail:
        """The trail on which all stays as it is, but what grows or has a pattern."""

        def at(size: int) -> Point:
            wish = dict(point)
            for symbol, sign in self.signs.items():
                items = point[symbol] if symbol in self.lists and point[symbol] else (ZERO,)
                wish[symbol] = Fraction(sign * size) if symbol.sort == "integer" else (items * size)[:size]
            return wish | {symbol: pattern(size) for symbol, pattern in (patterns or {}).items()}

        return at

    def follow(self, paths: Sequence[list[Visit]], others: Sequence[Trail], size: int) -> None:
        """Add to each path its worst point at this size, starting from those of the size before."""
        landscape, scales = self.landscape, range(size - 1 if size > _STUDIED else 0, size + 1)
        ends = [trail for path in paths if path for trail in self._continuations(path)]
        seeds = [landscape.visit(trail(size)) for trail in (*ends, *others[: 1 if ends else None])]
        for measure, path in enumerate(paths):
            if seed := landscape.best(seeds, measure):
                path.append(landscape.climb(seed, measure, self.fixed, size, scales))
                self._test(path[-1])
            elif path:
                path.append(path[-1])

    def _continuations(self, path: Sequence[Visit]) -> Iterator[Trail]:
        point, last = path[-1].point, len(path)
        rules = {
            symbol: continued([visit.point[symbol] for visit in path], last)
            for symbol, value in point.items()
            if isinstance(value, Fraction) and symbol not in self.signs
        }
        yield self.holding(point, rules)
        yield self.holding(point)
        for row in zip_longest(*(pumps(point[symbol]) for symbol in self.lists)):
            yield self.holding(
                point, rules | {s: pump for s, pump in zip(self.lists, row, strict=True) if pump}
            )

    def extrapolated(self, path: Sequence[Visit], measure: int) -> list[Trail]:
        """The continuations of a path that do best some sizes further on."""
        trails = list(self._continuations(path)) if path else []
        visits = {id(v): (v, trail) for trail in trails[::-1] if (v := self.landscape.visit(trail(_TRIAL)))}
        ranked = sorted(visits.values(), key=lambda pair: pair[0].scores[measure])
        return [trail for _, trail in ranked[::-1][:_KEPT]] or trails[:1]

    def scan(self, trails: Sequence[Trail], sizes: Sequence[int]) -> None:
        for size in sizes:
            visits = [(trail, self.landscape.visit(trail(size))) for trail in trails]
            failing = [self._earliest(trail, size, v) for trail, v in visits if v and v.fails]
            for _, visit in sorted(failing, key=lambda pair: pair[0]):
                self._test(visit)
            # A trail is dropped once its numbers are too long, but a small size may just be outside the domain.
            trails = [trail for trail, visit in visits if visit or size in _NEAR]

    def _earliest(self, trail: Trail, size: int, visit: Visit) -> tuple[int, Visit]:
        """By bisection, a size at which the trail fails though it holds at the one before."""
        holds = _STUDIED
        while size - holds > 1:
            found = self.landscape.visit(trail(middle := (holds + size) // 2))
            holds, size, visit = (holds, middle, found) if found and found.fails else (middle, size, visit)
        return size, visit

    def _test(self, visit: Visit) -> None:
        if visit.fails and self.is_tested:
            self.landscape.statement.test(visit.point)
