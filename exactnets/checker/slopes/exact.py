"""The rules `twins` and `slopes` in rationals, one leaf at a time: the reference, and the statement of the method.

Both rest on one fact: relu(z') - relu(z) = s (z' - z) for some s in [0, 1]. Call t -> s t a gate. If l <= t <= u,
take any slope c, and let g be the larger value of relu(t) - c t at l and u. That function is convex, so
relu(t) <= c t + g throughout. Since t - relu(t) <= s t <= relu(t),

    (1 - c) t - g <= s t <= c t + g.

So each value of a net of ReLUs and gates lies between two affine functions of earlier values. Putting these in, from
the last value to the first, bounds any affine function of the values by one of the inputs alone.

Twins. Any two ReLUs may be paired: relu(z') is relu(z) plus a gate on z' - z. Where the weights of z' and z are nearly
equal, they cancel in substituting, and the range of z' - z comes out small. A bad pairing is only loose.

Gradients. Call a point generic if it is inside the box, and each argument keeps its sign (1, 0 or -1) around it, within
the box. At such a point, the gradient of a row is what a net gives that has the same weights, transposed and in reverse
order, with a gate for each ReLU: s = 1 where z > 0, and s = 0 where z < 0. Where z = 0, z is 0 all around the point, so
either s gives the same gradient along the box. Hence s = 1 may be taken on a leaf where z >= 0, and s = 0 where z <= 0.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property
from math import inf, isqrt
from operator import mul
from typing import Any, NamedTuple

from ..bounds import RAMP, Layout
from ..bounds.fusing import ONE, exact_forms
from ..bounds.integers import _Net
from ..data import require
from ..logic import Monomial, Poly, combine, negative, subtract
from .trees import Cuts

SQUARINGS, FINE_SIDE = 5, 1024
"""A matrix with no longer side than this has its norm bounded by squaring its Gram matrix."""
_SLOPE_UNIT, _NORM_UNIT = 2**48, 2**64
MAX_GRADIENTS = 10_000_000


def require_few_gradients(rows: int, values: int) -> None:
    """Each row has a slope along each value and each row."""
    require(rows * (values + rows) <= MAX_GRADIENTS, f"a leaf is past the limit of {MAX_GRADIENTS:,} slopes")


class Ends(NamedTuple):
    """A lower and an upper end for each value, or for each entry of a matrix."""

    low: Any
    high: Any


class _Lines:
    """Values in order, each with its range, and unless it is an input with a lower and an upper affine form."""

    def __init__(self, box: dict[Monomial, tuple[Any, Any]], error: Any, tick: Callable[[], None]) -> None:
        self.ends, self.error, self.tick = {(): (1, 1), **box}, error, tick
        self.lines: dict[Monomial, tuple[Poly, Poly]] = {}
        self.slack = error * sum(int(max(-a, b)) + 1 for a, b in self.ends.values())
        """How far the roots' errors can move the form of one argument. Without roots it is 0."""

    def add(self, name: Monomial, low: Any, high: Any, lower: Poly, upper: Poly) -> None:
        """The forms may be off by as much as two arguments."""
        if self.error:
            shift: Poly = {(): 2 * self.slack}
            lower, upper = subtract(lower, shift), combine([(1, upper), (1, shift)])
            self.slack += self.error * (int(max(-low, high, 0)) + 1)
        self.ends[name], self.lines[name] = (low, high), (lower, upper)

    def above(self, form: Poly) -> Poly:
        """An affine function of the inputs that is at least the form."""
        form = dict(form)
        for name in reversed(self.lines):
            if a := form.pop(name, 0):
                self.tick()
                for earlier, weight in self.lines[name][a > 0].items():
                    form[earlier] = form.get(earlier, 0) + a * weight
        return {name: a for name, a in form.items() if a}

    def top(self, form: Poly) -> Any:
        return sum(a * self.ends[name][a > 0] for name, a in form.items())

    def span(self, form: Poly, substitute: bool) -> tuple[Any, Any]:
        """The range of an argument, or of a difference of two."""
        self.tick()
        low = high = 0
        for name, a in form.items():
            least, most = self.ends[name] if a > 0 else self.ends[name][::-1]
            low, high = low + a * least if least else low, high + a * most if most else high
        if substitute and low < high:
            low = max(low, -self.top(self.above(negative(form))))
            high = min(high, self.top(self.above(form)))
        return low - 2 * self.slack, high + 2 * self.slack


class Exact:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.number, self.tick = layout, layout.atoms.number, layout.tick
        starts = layout.starts
        self.inputs = starts[1]
        self.names = [(k, j) for k in range(len(starts) - 1) for j in range(starts[k + 1] - starts[k])]
        self.is_relu = [layout.floors[k] == 0 for k, _ in self.names]
        levels, error = exact_forms(layout, self.number)
        self.error = self.number(1 if error else 0, ONE)
        """At least the sum of the errors of any one form's coefficients, in few digits."""
        self.rows = levels.pop()
        self.forms: list[Poly] = [{}] * self.inputs + [form for level in levels for form in level]

    def exact(self, value: float | Fraction) -> Any:
        return self.number(*value.as_integer_ratio())

    @cached_property
    def _integers(self) -> _Net:
        return _Net(self.layout)

    def ranges(self, cuts: Cuts) -> Ends | None:
        """Those of all values on a leaf, as the rule `bounds` finds them. None if the leaf is empty."""
        layout, unknown = self.layout, [inf] * (len(self.names) - self.inputs)
        low, high = [*layout.low, *(-end for end in unknown)], [*layout.high, *unknown]
        for j, (a, b) in cuts.items():
            low[j], high[j] = a, b
        if -inf not in layout.low and inf not in layout.high:
            self._integers.tighten(low, high, True)
        return None if any(a > b for a, b in zip(low, high, strict=True)) else Ends(low, high)

    def _chord(self, low: Any, high: Any) -> tuple[Any, Any]:
        """c and g."""
        if low >= 0 or high <= 0:
            return self.number(int(low >= 0), 1), self.number(0, 1)
        scaled = high * _SLOPE_UNIT / (high - low)
        slope = self.number(scaled.numerator // scaled.denominator, _SLOPE_UNIT)
        return slope, max(-slope * low, high - slope * high)

    def _gate(self, form: Poly, low: Any, high: Any, base: Poly) -> tuple[Poly, Poly]:
        slope, gap = self._chord(low, high)
        lower = combine([(1, base), (1 - slope, form), (-gap, {(): 1})])
        return lower, combine([(1, base), (slope, form), (gap, {(): 1})])

    def lines(self, ranges: Ends, partners: dict[int, int], box: Sequence[Any] | None = None) -> _Lines:
        """Those of the net itself. An exact `box` may narrow the inputs' ranges."""
        ends = [(self.exact(a), self.exact(b)) for a, b in zip(*ranges, strict=True)]
        for j, (a, b) in enumerate(box or ()):
            ends[j] = max(a, ends[j][0]), min(b, ends[j][1])
        lines = _Lines(dict(zip(self.names[: self.inputs], ends, strict=False)), self.error, self.tick)
        paired, first = {*partners, *partners.values()}, self.names[min(partners)][0] if partners else inf
        for j in range(self.inputs, len(ends)):
            name, form, (low, high) = self.names[j], self.forms[j], ends[j]
            if not self.is_relu[j]:
                lines.add(name, low, high, form, form)
                continue
            if low < 0 < high:
                a, b = lines.span(form, name[0] > first and j not in paired)
                low, high = max(low, a), min(high, b)
            slope, gap = self._chord(low, high)
            under = self.exact(min(max(0.5 + RAMP * (float(slope) - 0.5), 0), 1))
            forms = combine([(under, form)]), combine([(slope, form), (gap, {(): 1})])
            if j in partners and (gaps := gap + self._chord(*ends[partners[j]])[1]):
                a, b = lines.span(change := subtract(form, self.forms[partners[j]]), True)
                if max(-a, b) < gaps:
                    forms = self._gate(change, a, b, {self.names[partners[j]]: 1})
            lines.add(name, max(low, 0), max(high, 0), *forms)
        return lines

    def tops(self, ranges: Ends, partners: dict[int, int], sums: list[dict[int, float]]) -> list[Any]:
        """An upper bound of each weighted sum of rows."""
        lines, tops = self.lines(ranges, partners), []
        for listed in sums:
            terms = [(self.exact(weight), self.rows[row]) for row, weight in listed.items()]
            tops.append(lines.top(lines.above(combine(terms))) + lines.slack * sum(w for w, _ in terms))
        return tops

    def is_thin(self, ranges: Ends, box: Sequence[Any], pulls: dict[int, Any]) -> bool:
        """Whether the leaf lies in a hyperplane of the box, given that each term of pulls . arguments is >= 0 there.

        If the sum is at most 0, each term is 0. So it is enough that the first is affine on the leaf, and not constant.
        """
        lines, first = self.lines(ranges, {}, box), self.forms[next(iter(pulls))]
        top = lines.top(lines.above(combine([(pull, self.forms[j]) for j, pull in pulls.items()])))
        if top or self.error:
            return bool(top + lines.slack * sum(map(abs, pulls.values())) < 0)
        affine = lines.above(first)
        is_moving = any(box[name[1]][0] < box[name[1]][1] for name in affine if name)
        return is_moving and affine == negative(lines.above(negative(first)))

    @cached_property
    def _readers(self) -> dict[Monomial, Poly]:
        """For each value, its weights in the later ones. Row r has the name (-1, r)."""
        readers: dict[Monomial, Poly] = {name: {} for name in [(), *self.names]}
        named = [*zip(self.names, self.forms, strict=True), *(((-1, r), f) for r, f in enumerate(self.rows))]
        for reader, form in named:
            self.tick()
            for name, weight in form.items():
                readers[name][reader] = weight
        return readers

    def gradients(self, ranges: Ends, axes: Sequence[int], substitute: bool) -> Ends:
        """For each row, its slopes along these inputs at the leaf's generic points."""
        require_few_gradients(len(self.rows), len(self.names))
        found = []
        for row in range(len(self.rows)):
            seeds = {(-1, r): (self.number(int(r == row), 1),) * 2 for r in range(len(self.rows))}
            lines = _Lines(dict(seeds), self.error, self.tick)  # type: ignore[arg-type]
            for j in reversed(range(self.inputs, len(self.names))):
                name, form = self.names[j], self._readers[self.names[j]]
                if ranges.low[j] >= 0 or not self.is_relu[j]:
                    lines.add(name, *lines.span(form, False), form, form)
                elif ranges.high[j] <= 0:
                    lines.add(name, 0, 0, {}, {})
                else:
                    a, b = lines.span(form, substitute)
                    lines.add(
                        name, min(a, 0), max(b, 0), *(self._gate(form, a, b, {}) if substitute else ({}, {}))
                    )
            found.append([lines.span(self._readers[0, axis], substitute) for axis in axes])
        return Ends(*([[pair[side] for pair in pairs] for pairs in found] for side in (0, 1)))

    def norm(self, ranges: Ends, axes: Sequence[int]) -> Any:
        """A bound on the 2-norm of the Jacobian from those of the levels' matrices. No gate lengthens a vector."""
        live: list[list[int]] = [list(axes), *([] for _ in self.layout.floors[1:])]
        for j in range(self.inputs, len(self.names)):
            if ranges.low[j] >= 0 or ranges.high[j] > 0 or not self.is_relu[j]:
                live[self.names[j][0]].append(j)
        norms = [Fraction(1)]
        for forms in [*([self.forms[j] for j in level] for level in live[1:]), self.rows]:
            total = Fraction(0)
            for k in {name[0] for form in forms for name in form if name}:
                matrix = [[form.get(self.names[j], 0) * _NORM_UNIT for j in live[k]] for form in forms]
                whole = [[int(w.numerator // w.denominator) for w in row] for row in matrix]
                # An entry is off by under 2 units, which moves the norm by at most 2 sqrt(rows columns).
                own = _norm(whole, SQUARINGS, self.tick) + len(forms) + len(live[k])
                total += norms[k] * Fraction(own, _NORM_UNIT)
            # The roots' errors may also lie on levels that the forms seem not to read.
            norms.append(total + bool(self.error) * sum(norms) * Fraction(len(forms), ONE))
        return self.exact(norms[-1])


def _norm(matrix: list[Any], squarings: int, tick: Callable[[], None]) -> int:
    """At least the 2-norm of a matrix of integers, whose square is that of the Gram matrix."""
    columns = list(zip(*matrix, strict=True))
    sums = [max((sum(map(abs, line)) for line in lines), default=0) for lines in (matrix, columns)]
    square = min(sums[0] * sums[1], sum(sum(map(mul, row, row)) for row in matrix))
    if square and squarings and max(len(matrix), len(columns)) <= FINE_SIDE:
        lines, shift, gram = min(matrix, columns, key=len), max(square.bit_length() - 64, 0), []
        for line in lines:
            tick()
            gram.append([sum(map(mul, line, other)) >> shift for other in lines])
        square = min(square, _norm(gram, squarings - 1, tick) + len(lines) << shift)
    return isqrt(square) + 1
