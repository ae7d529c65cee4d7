"""`maximize` and `minimize`. A value is found cell by cell, and then certified by the prover."""

import math
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

from exactnets.analysis.answers import Extremum
from exactnets.analysis.bounding import OnTheEdge, lower_end
from exactnets.analysis.climbing import climb, is_piecewise_linear
from exactnets.analysis.extents import ask, confine, is_soon_proved, nearly, radius_around
from exactnets.analysis.ladder import Ladder
from exactnets.analysis.problem import DEFAULT_WIDTH, Inexact, Problem, read_one, read_width
from exactnets.analysis.suprema import UNBOUNDED, Peak, exact_supremum
from exactnets.checker import Rejected
from exactnets.core import graph
from exactnets.core.algebraic import Algebraic, between, poly_at, public, to_fraction
from exactnets.core.claims import Claim, Comparison, all_of, parts
from exactnets.core.domain import EmptyDomain, as_domain
from exactnets.core.expr import Constant, Expr, NonPositiveDivisor, Sum, Variable
from exactnets.core.functions import relu
from exactnets.core.reals import Tie
from exactnets.core.smooth import is_smooth
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.result import Result
from exactnets.prover.scheduler import within
from exactnets.prover.statement import Point, Statement, public_point, show_value
from exactnets.runtime.budget import DEFAULT_TIMEOUT, SECOND, Budget, OutOfTime, Undecided
from exactnets.runtime.tasks import read_executor

MANY_VARIABLES = 8
_GROWTHS, _PLANE, _DENSE_ROW = 5, 2, 16
_MOST_WRITTEN_OUT = 20_000


def maximize(
    f: Any,
    *,
    on: Any = None,
    width: Any = DEFAULT_WIDTH,
    timeout: float = DEFAULT_TIMEOUT,
    executor: Executor | None = None,
) -> Extremum:
    """The supremum: exact, with a point and a certificate, or else enclosed to within `width`.

    For a net with many inputs on a box, the best bounds so far are returned if time runs out. An `executor`, such as
    a process pool, shares that search.

    >>> from exactnets import box, variables
    >>> (x,) = variables("x")
    >>> maximize(abs(x) - x**3, on=box({x: (0, 1)}))
    supremum 2*sqrt(3)/9, attained at x = sqrt(3)/3
    """
    return _Search(1, f, on, width, timeout, executor).run()


def minimize(
    f: Any,
    *,
    on: Any = None,
    width: Any = DEFAULT_WIDTH,
    timeout: float = DEFAULT_TIMEOUT,
    executor: Executor | None = None,
) -> Extremum:
    """The infimum, as `maximize` gives the supremum."""
    return _Search(-1, f, on, width, timeout, executor).run()


def _suits_bounds(problem: Problem) -> bool:
    """A trained net has too many cells even in a few variables, while a construction's bounds are all ties."""
    count = len(problem.variables)
    return count > MANY_VARIABLES or (
        count > _PLANE and any(net.n_stored >= _DENSE_ROW * sum(net.sizes[1:]) // 2 for net in problem.nets)
    )


class _Search:
    """Works with the supremum of sign * f throughout."""

    def __init__(
        self, sign: int, f: Any, on: Any, width: Any, timeout: float, executor: Executor | None
    ) -> None:
        self.sign, self.width, self.budget = sign, read_width(width), Budget(timeout)
        self.f, self.domain = read_one(f, on)
        self.executor = read_executor(executor)
        self.ladder: Ladder | None = None
        self.blank = Extremum("supremum" if sign > 0 else "infimum", "unknown", self.f, self.domain)

    def run(self) -> Extremum:
        try:
            with self.budget:
                self.budget.activity = f"searching for the {self.blank.kind}"
                self.problem = Problem([self.sign * self.f], self.domain, self.budget)
                self.inside = self.problem.inside
                if found := self.by_ladder():
                    return found
                try:
                    return self.exactly()
                except Inexact:
                    return self.roughly()
        except OnTheEdge as error:
            if error.peak.coordinates is None:
                return replace(self.blank, reason=str(error))
            return self.between(error.peak, error.peak.value, error.high, reason=str(error))
        except (Undecided, Rejected) as error:
            if self.ladder:
                return self.ladder.answer(str(error))
            return replace(self.blank, reason=str(error))

    def by_ladder(self) -> Extremum | None:
        """None leaves it to the cells and the exact simplex, which know open domains and long runs of ties."""
        problem = self.problem
        if not _suits_bounds(problem):
            return None
        if problem.has_steps or problem.smooth_conditions:
            return self.by_polyhedra()
        from exactnets.analysis.heights import Heights

        def claim(value: Fraction, _: bool) -> Statement:
            statement = Statement(self.at_most(value), self.domain)
            statement.inside = self.inside
            return statement

        try:
            heights = Heights(problem, claim)
            ceiling = heights.ceiling()
        except (Rejected, OverflowError):
            return None
        self.ladder = ladder = Ladder(self.blank, self.sign, claim, heights.above, self.budget, self.executor)
        ladder.reach(heights.start)
        ladder.rung(ceiling)
        for reached in heights.attacked():
            ladder.reach(reached)
        found = ladder.answer(ladder.climb(self.width))
        is_last = problem.has_roots or sum(net.n_stored for net in problem.nets) > _MOST_WRITTEN_OUT
        return found if is_last or found.status == "exact" else None

    def by_polyhedra(self) -> Extremum | None:
        """The search for large nets takes the closure of each case, with rational ends just inside the true ones."""
        peaks, problem = list[tuple[Peak, bool]](), self.problem
        # A jump itself is the slowest to search and seldom the highest, so it goes last.
        for case in sorted(problem.cases, key=lambda c: any(s.word == "==" for s in c.condition.signs())):
            best = max((peak.value for peak, _ in peaks), default=None)
            if best is not None and is_soon_proved(case.outputs[0] <= best, case.domain, self.budget):
                continue
            inner = case.domain.with_rational_ends()[1]
            walls = parts(inner.condition)
            is_plain = all(isinstance(n, Comparison | Sum | Constant | Variable) for n in graph.walk(walls))
            if not is_plain or is_smooth(case.outputs):
                return None
            closed = all_of(w.children[0] <= w.children[1] if w.relation == "<" else w for w in walls)
            with suppress(EmptyDomain):
                inside = Problem(case.outputs, inner, self.budget).inside
                on = replace(inner, condition=closed)
                found = _Search(1, case.outputs, on, self.width / 8, self.budget.timeout, self.executor).run()
                if found.reason:
                    raise Undecided(found.reason)
                if not (
                    found.point and all(isinstance(x, Fraction) for x in [found.low, *found.point.values()])
                ):
                    return None
                point, inward = ([own[name] for name in problem.variables] for own in (found.point, inside))
                peaks.append((Peak(found.low, point, case, inward), found.status == "exact"))
        if not peaks:
            return None
        peak = max((peak for peak, _ in peaks), key=lambda peak: peak.value)
        if all(is_exact for _, is_exact in peaks) and not any(c.smooth_conditions for c in problem.cases):
            return self.certified(peak)
        low, high = self.ends(peak)
        answer = ask(problem, self.at_most(high))
        return self.between(peak, low, high, proof=answer) if isinstance(answer, Result) else None

    def exactly(self) -> Extremum:
        problem = self.problem
        is_plain = not (problem.has_steps or problem.smooth_conditions)
        polys = problem.polys() if is_plain and len(problem.variables) > MANY_VARIABLES else []
        if not polys or not is_piecewise_linear(problem, polys):
            return self.certified(exact_supremum(problem))
        # Too many vertices to walk: rise to the top of one region, and ask for a higher point.
        answer: Result | Point | GaveUp | None = self.inside
        while isinstance(answer, dict):
            peak = climb(problem, polys[0], answer)
            answer = None if peak is UNBOUNDED else ask(problem, self.at_most(peak.value))
        return self.certified(peak, answer)

    def at_most(self, value: Any, *, strictly: bool = False) -> Claim:
        if not isinstance(value, Algebraic):
            low, high = (self.f, value) if self.sign > 0 else (-value, self.f)
            return low < high if strictly else low <= high
        # Between the ends, the value's minimal polynomial changes sign just once, at the value.
        root = value.minimal().root
        start, end = between(to_fraction(root.low), value), between(value, to_fraction(root.high))
        level = start + relu(self.sign * self.f - start)
        minimal = poly_at(root.poly if root.poly(root.high) > 0 else -root.poly, level)
        return (level <= end) & (minimal < 0 if strictly else minimal <= 0)  # type: ignore[no-any-return]

    def certified(self, peak: Peak | None, proof: Result | GaveUp | None = None) -> Extremum:
        if peak is UNBOUNDED:
            infinity = self.sign * math.inf
            return replace(
                self.blank, status="unbounded", value=infinity, low=infinity, high=infinity, attained=False
            )
        if peak is None:
            raise Rejected("no point of the domain was found")
        point = self.problem.point(peak.coordinates)
        attained = self.reached(point) == peak.value
        if not attained:
            answer = ask(self.problem, self.at_most(peak.value, strictly=True))
            attained = isinstance(answer, dict) and self.reached(answer) == peak.value
            point, proof = (answer, proof) if isinstance(answer, dict) else (point, answer)
            if not attained and isinstance(answer, dict):
                raise AssertionError(
                    "a point lies beyond the supremum that the cells gave; please report this"
                )
        if not isinstance(proof, Result) and attained:
            answer = ask(self.problem, self.at_most(peak.value))
            proof = answer if isinstance(answer, Result) else None
        value = public(peak.value * self.sign)
        if not isinstance(proof, Result):
            raise Rejected(f"the value {show_value(value)} could not be certified")
        return replace(
            self.blank,
            status="exact",
            value=value,
            low=value,
            high=value,
            point=public_point(point),
            attained=attained,
            proof=proof,
        )

    def reached(self, point: Point) -> Any:
        """The exact value at a point, or None outside the domain."""
        with suppress(NonPositiveDivisor, Tie):
            if graph.evaluate([self.domain.condition], point)[0]:
                return graph.evaluate(self.problem.outputs, point)[0]
        return None

    def roughly(self) -> Extremum:
        problem, smooth = self.problem, is_smooth([self.f])
        self.budget.activity = f"enclosing the {self.blank.kind}"
        try:
            return self.enclosed(lower_end(problem, self.width / 2), None)
        except Inexact:
            if confined := confine(problem):
                return self.enclosed(lower_end(confined, self.width / 2), None)
        if smooth:
            raise Rejected("a smooth function can be enclosed only on a bounded domain")
        # Enclose within a cube, and ask whether anything outside is higher.
        answer: Result | Point | GaveUp | None = self.inside
        for _ in range(_GROWTHS):
            if not isinstance(answer, dict):
                break
            if any(map(self.rises_forever, self.half_lines(answer))):
                return self.certified(UNBOUNDED)
            peak = lower_end(problem.within(radius_around(answer) ** 2), self.width / 2)
            answer = ask(problem, self.at_most(self.ends(peak)[1]))
        if not isinstance(answer, Result):
            raise Rejected("the domain is unbounded, and neither a bound nor a direction of growth was found")
        return self.enclosed(peak, answer)

    def ends(self, peak: Peak) -> tuple[Fraction, Fraction]:
        return between(peak.value - self.width / 8, peak.value), between(
            peak.value + 3 * self.width / 4, peak.value + 7 * self.width / 8
        )

    def enclosed(self, peak: Peak, proof: Result | None) -> Extremum:
        low, high = self.ends(peak)
        smooth = is_smooth([self.f])
        if not (smooth or self.problem.has_roots):
            # A short rational in the enclosure may be the exact value.
            exact = within(2 * SECOND, lambda: self.guessed(peak, low, high), self.budget)
            if isinstance(exact, Extremum):
                return exact
        with suppress(OutOfTime):  # The enclosure stands without a certificate.
            answer = proof or ask(self.problem, self.at_most(high), SECOND if smooth else 10 * SECOND)
            proof = answer if isinstance(answer, Result) else None
        return self.between(peak, low, high, proof=proof)

    def between(self, peak: Peak, low: Fraction, high: Fraction, **fields: Any) -> Extremum:
        point = public_point(self.passing(peak, low))
        low, high = (low, high) if self.sign > 0 else (-high, -low)
        return replace(self.blank, status="enclosed", low=low, high=high, point=point, **fields)

    def passing(self, peak: Peak, low: Fraction) -> Point:
        """The peak's point or, if that lies on a jump and takes the other side's value, one beside it."""
        pairs = list(zip(peak.coordinates, peak.inward or peak.coordinates, strict=True))
        for share in (0, *(Fraction(1, 2**2**k) for k in range(10))) if self.problem.has_steps else ():
            point = self.problem.point([x + share * (y - x) for x, y in pairs])
            with suppress(Tie):
                if (value := self.reached(point)) is not None and value >= low:
                    return point
        return self.problem.point(peak.coordinates)

    def guessed(self, peak: Peak, low: Fraction, high: Fraction) -> Extremum | GaveUp:
        guess = next(self.guesses(peak, low, high), None)
        if guess and isinstance(answer := ask(self.problem, self.at_most(guess.value)), Result):
            return self.certified(guess, answer)
        return GaveUp(Why.NOTHING, "no short number is the exact value")

    def guesses(self, peak: Peak, low: Fraction, high: Fraction) -> Iterator[Peak]:
        """Points at which a short value within the enclosure is reached or approached."""
        for bound in (1, 4, 16, 64, 1024):
            coordinates = [nearly(x).limit_denominator(bound) for x in peak.coordinates]
            value = self.reached(self.problem.point(coordinates))
            if value is not None and value >= peak.value:
                yield Peak(value, coordinates)
        short = ((low + high) / 2).limit_denominator(64)
        if low <= short <= high and isinstance(
            found := ask(self.problem, self.at_most(short, strictly=True)), dict
        ):
            yield Peak(short, list(found.values()))
        # The best point may lie on an open edge or a jump, where a case that is defined there has its limit.
        with suppress(NonPositiveDivisor):
            (limit,) = graph.evaluate(peak.case.outputs, edge := self.problem.point(peak.coordinates))
            if self.reached(edge) != limit:
                yield Peak(limit, peak.coordinates)

    def half_lines(self, far: Point) -> Iterator[dict[Variable, Expr]]:
        s = Variable("s")
        base, target = ({name: nearly(point[name]) for name in self.inside} for point in (self.inside, far))
        directions = [{name: target[name] - base[name] for name in base}, dict.fromkeys(base, Fraction(1))]
        directions += [{name: Fraction(name is axis) for name in base} for axis in base]
        for start in (base, target):
            yield from (
                {name: start[name] + direction[name] * s for name in base} for direction in directions
            )

    def rises_forever(self, line: dict[Variable, Expr]) -> bool:
        condition, f = graph.substitute([self.domain.condition, *self.problem.outputs], line)
        with suppress(Inexact):
            return exact_supremum(Problem([f], as_domain(condition), self.budget)) is UNBOUNDED
        return False
