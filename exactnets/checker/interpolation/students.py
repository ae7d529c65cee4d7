"""A student fits its rows and is near its teacher: Lin, Wang and Zhou's (21) and (22).

Write g for the teacher, f for the student, and N_i for the bump (26) at row x_i. It lies in [0, 1], is 1
at x_i, and is 0 off the open cube of side 3 tau around x_i. Write F for the student's other blocks, as a
function of x and of the sums that its block of bumps gives.

Each method shows that f - g vanishes outside m disjoint sets, one for each row, and is at most some
a_i in size on the i-th. Then the mean of |f - g|^p is at most the sum of a_i^p times a set's share of
the domain. What is claimed of F goes to the ordinary rules; the rest is arithmetic done here.

With several outputs, |f - g| is the sum over them of |f_j - g_j|, which is at least any other l^q norm. The
sets are the same for all outputs, and each method's claim is made of every output j, with its own column of
labels and its own sum of bumps. That bounds |f_j - g_j| by some a_ij on the i-th set, so a_i is their sum over j.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import pairwise
from math import lcm, prod
from operator import mul, sub
from typing import Any

from ..data import require
from ..logic import (
    MAX_BITS,
    Context,
    Evaluator,
    Formula,
    Poly,
    Refutation,
    combine,
    is_short,
    join,
    subtract,
    write_out,
)
from ..tensors import Affine, Array, Bumps, Net, Relu
from .spacing import are_apart
from .statement import exact, require_shape

MAX_P = MAX_OUTPUTS = 1_000
MAX_ENTRIES = 100_000_000
Box = list[list[Fraction]]
Table = list[list[Fraction]]
"""A row for each x_i, and a column for each output."""


def _box(sides: Any, dimension: int) -> Box:
    box = [exact(side) for side in sides]
    require(
        len(box) == dimension and all(low <= high for low, high in box), "a box is empty or of the wrong size"
    )
    return box


def share(method: str, tau: Fraction, domain: Box, p: int, direction: Sequence[Fraction]) -> Fraction:
    """A bound on the mean over the domain of (|f - g| / a_i)^p within one row's set."""
    if method != "slab":
        return prod(
            (3 * tau / (high - low) for low, high in domain if high - low > 3 * tau), start=Fraction(1)
        )
    # The integral of hat^p is 2 tau / (p + 1), and along any one axis w . x has density 1 / spread.
    spread = max(abs(w) * (high - low) for w, (low, high) in zip(direction, domain, strict=True))
    return min(2 * tau / (p + 1) / spread, Fraction(1)) if spread else Fraction(1)


def power_sum(sizes: Sequence[Fraction], p: int) -> Fraction:
    """At least the sum of size^p. Each is rounded up a little, so that their denominators do not multiply."""
    step = _step(max(sizes))
    return sum((-(-size // step)) ** p for size in sizes) * step**p


def _step(largest: Fraction) -> Fraction:
    return Fraction(2) ** (largest.numerator.bit_length() - largest.denominator.bit_length() - 64)


def obligation(theorem: Any, lemmas: list[Any], context: Context) -> Refutation:
    """Checks the arithmetic of a statement. What remains is to refute the negation of a claim about F."""
    statement, proof = theorem["statement"], theorem["proof"]
    require_shape(statement)
    atoms = context.atoms()
    dimension, outputs = statement["teacher"]["inputs"], context.net(statement["teacher"]).sizes[-1]
    require(outputs <= MAX_OUTPUTS, f"a student is past the limit of {MAX_OUTPUTS:,} outputs")
    for name in ("rows", "labels"):
        is_small = prod(statement[name]["shape"]) <= MAX_ENTRIES
        require(is_small, f"the {name} are past the limit of {MAX_ENTRIES:,} entries")
    require(len(statement["domain"]) == dimension, "a box is empty or of the wrong size")
    inputs = [atoms.new("variable") for _ in range(dimension + outputs + 1)]
    evaluator = Evaluator([statement["teacher"], *proof["definitions"]], atoms, context, proof["whole"])
    (terms,) = proof["terms"]
    refutation = Refutation(evaluator, inputs, terms, lemmas)
    refutation.assume([_Student(statement, evaluator, inputs).claim.negated()])
    return refutation


def _values(net: Net, rows: list[list[Any]], denominator: int, tick: Callable[[], None]) -> Table:
    """The exact outputs at each row / denominator, in integers over a common denominator for each value."""
    ratios = [[x.as_integer_ratio() for x in column] for column in zip(*rows, strict=True)]
    common = lcm(*{q for column in ratios for _, q in column})
    values = [([[p * (common // q) for p, q in column] for column in ratios], common * denominator)]
    for block in net.blocks:
        if isinstance(block, Relu):
            columns, below = values[block.source]
            values.append(([[max(x, 0) for x in column] for column in columns], below))
            continue
        require(isinstance(block, Affine), "this method needs a teacher without roots or bumps")
        assert isinstance(block, Affine)
        ones = [1] * len(rows)
        units = [[(bias, ones)] for bias in block.bias.entries(Fraction)]
        for source, weights in block.terms:
            columns, below = values[source]
            for unit, row in zip(units, weights.rows(lambda p, q: Fraction(p, q * below)), strict=True):  # noqa: B023
                unit += [(weight, columns[column]) for column, weight in row]
        below, outputs = lcm(*{weight.denominator for unit in units for weight, _ in unit}), []
        for unit in units:
            tick()
            factors = [weight.numerator * (below // weight.denominator) for weight, _ in unit]
            outputs.append(
                [sum(map(mul, factors, row)) for row in zip(*(column for _, column in unit), strict=True)]
            )
        values.append((outputs, below))
    columns, below = values[-1]
    return [[Fraction(value, below) for value in row] for row in zip(*columns, strict=True)]


def _table(entries: list[Any], width: int) -> list[list[Any]]:
    return [entries[first : first + width] for first in range(0, len(entries), width)]


class _Student:
    def __init__(self, statement: Any, evaluator: Evaluator, inputs: list[Poly]) -> None:
        self.statement, self.atoms, self.tick = statement, evaluator.atoms, evaluator.tick
        self.teacher, self.student = (
            evaluator.context.net(statement[role]) for role in ("teacher", "student")
        )
        self.x, (*self.totals, self.cover) = inputs[: self.teacher.sizes[0]], inputs[self.teacher.sizes[0] :]
        method, p, dimension = statement["method"], statement["p"], len(self.x)
        self.tau, distortion, bound = exact([statement[name] for name in ("tau", "distortion", "bound")])
        require(type(p) is int and 1 <= p <= MAX_P, f"p is not a whole number from 1 to {MAX_P:,}")
        require(
            self.tau > 0 and distortion > 0 and bound >= 0,
            "tau, the distortion or the bound has the wrong sign",
        )
        # A row is its entries over `self.below`. They stay floats where they were, which compare exactly.
        table = Array(statement["rows"], evaluator.context.arrays, 2)
        positions, values = table.numerators()
        require(table.shape[0] <= len(values) + 1, "two rows are equal")
        labels = Array(statement["labels"], evaluator.context.arrays, len(statement["labels"]["shape"]))
        self.labels = _table(labels.entries(Fraction), len(self.totals))
        entries: list[Any] = [0] * prod(table.shape)
        for position, value in zip(positions, values, strict=True):
            entries[position] = value
        self.rows = _table(entries, dimension)
        self.below = table.denominator
        self.domain = _box(statement["domain"], dimension)
        self.g = evaluator.call(0, self.x)
        self.direction = exact(statement["direction"]) if method == "slab" else []
        self.claim, heights, deviation = getattr(self, f"_{method}")()
        # a_ij = |height_ij| + deviation.
        sizes = [self.tick() or sum(map(abs, row), len(row) * deviation) for row in heights]
        is_moderate = all(is_short(value, p) for value in (distortion, bound, _step(max(sizes))))
        require(is_moderate, f"a p-th power is past the limit of {MAX_BITS:,} bits")
        error = power_sum(sizes, p) * share(method, self.tau, self.domain, p, self.direction)
        require(error * distortion**p <= bound**p, "the bound does not follow")

    def _student(self, given: dict[int, list[Poly]]) -> list[Poly]:
        """F. If its first blocks are the teacher's, they give g, and no other block may read their inside."""
        shared = self.statement["teacher"]["blocks"]
        if shared and self.statement["student"]["blocks"][: len(shared)] == shared:
            given = {value: [] for value in range(1, len(shared))} | {len(shared): self.g} | given
        return write_out(self.student, self.x, self.atoms, self.tick, given)

    def _with_bumps(self, heights: Table) -> list[Poly]:
        """F(x, sums), once the last block of bumps is seen to have the rows for centres, and these heights."""
        found = [(value, b) for value, b in enumerate(self.student.blocks, 1) if isinstance(b, Bumps)]
        require(found, "the student has no bumps")
        value, bumps = found[-1]
        require(
            bumps.centres.data == self.statement["rows"] and bumps.tau == self.tau,
            "the bumps do not stand at the rows, or have another tau",
        )
        width = len(heights[0])
        is_fitting = (
            bumps.heights.shape[1] == width and _table(bumps.heights.entries(Fraction), width) == heights
        )
        require(is_fitting, "a bump's height does not fit its label")
        require(are_apart(self.rows, 3 * self.tau * self.below, self.tick), "two bumps overlap")
        return self._student({value: [*self.totals, self.cover][:width]})

    def _residuals(self) -> Table:
        net = self.teacher.opened
        # Few rows at a time share a short denominator, and take little memory.
        parts = _table(self.rows, min(1024, 1 + 2**21 // sum(net.sizes)))
        values = [row for rows in parts for row in _values(net, rows, self.below, self.tick)]
        return [list(map(sub, labels, row)) for labels, row in zip(self.labels, values, strict=True)]

    def _within(self, low: Fraction, z: Poly, high: Fraction) -> list[Formula]:
        return [
            Formula(">=", subtract(z, self.atoms.constant(low))),
            Formula(">=", subtract(self.atoms.constant(high), z)),
        ]

    def _product(self) -> tuple[Formula, Table, Fraction]:
        """The sums are total = y_i N_i and cover = N_i for the one bump at x, if any. On the wide box, in each output:

        off the bumps both are 0, and f = g; at a row cover = 1, so f = total = y_i; and always
        |f - g| <= |total| + deviation.
        """
        c_star, deviation = exact([self.statement["c_star"], self.statement["deviation"]])
        box = _box(self.statement["box"], len(self.x))
        for (low, high), (left, right), column in zip(
            box, self.domain, zip(*self.rows, strict=True), strict=True
        ):
            require(
                low <= min(left, Fraction(min(column)) / self.below)
                and max(right, Fraction(max(column)) / self.below) <= high,
                "the box of C* leaves out a row or part of the domain",
            )
        values = self._with_bumps([[*labels, Fraction(1)] for labels in self.labels])
        given = [
            fact for (low, high), x in zip(box, self.x, strict=True) for fact in self._within(low, x, high)
        ]
        given += self._within(Fraction(0), self.cover, Fraction(1))
        claims = []
        for value, g, total in zip(values, self.g, self.totals, strict=True):
            rest = subtract(value, total)
            claims += [
                *self._within(-c_star, g, c_star),
                *self._within(-deviation, subtract(rest, g), deviation),
                join("or", [Formula("!=", self.cover), Formula("==", subtract(rest, g))]),
                join("or", [Formula("!=", subtract(self.cover, self.atoms.one)), Formula("==", rest)]),
            ]
        return join("or", [join("and", given).negated(), join("and", claims)]), self.labels, deviation

    def _residual(self) -> tuple[Formula, Table, int]:
        """f = g + the sum of r_i N_i everywhere, with r_i = y_i - g(x_i)."""
        residuals = self._residuals()
        outputs = zip(self._with_bumps(residuals), self.g, self.totals, strict=True)
        claims = [Formula("==", combine([(1, value), (-1, g), (-1, total)])) for value, g, total in outputs]
        return join("and", claims), residuals, 0

    def _slab(self) -> tuple[Formula, Table, int]:
        """f = g + the sum of r_i hat((w . x - w . x_i) / tau) everywhere, with hat(z) = relu(1 - |z|)."""
        residuals, number = self._residuals(), self.atoms.number
        require(len(self.direction) == len(self.x), "the direction has the wrong size")
        levels = [
            sum(map(mul, self.direction, map(Fraction, row)), Fraction(0)) / self.below for row in self.rows
        ]
        require(all(b - a >= 2 * self.tau for a, b in pairwise(sorted(levels))), "two slabs overlap")
        sums = [[(1, g), (-1, value)] for g, value in zip(self.g, self._student({}), strict=True)]
        z = combine((number(*w.as_integer_ratio()), x) for w, x in zip(self.direction, self.x, strict=True))
        for level, row in zip(levels, residuals, strict=True):
            self.tick()
            for shift, weight in ((-self.tau, 1), (0, -2), (self.tau, 1)):
                kink = self.atoms.relu(subtract(z, self.atoms.constant(level + shift)))
                for terms, residual in zip(sums, row, strict=True):
                    terms.append((number(*(weight * residual / self.tau).as_integer_ratio()), kink))
        return join("and", [Formula("==", combine(terms)) for terms in sums]), residuals, 0
