"""Balls around a point, and the claim that a classifier gives one answer on them."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from exactnets.analysis.answers import Extremum
from exactnets.analysis.ladder import Reached
from exactnets.core.algebraic import between
from exactnets.core.claims import Claim, all_of, any_of
from exactnets.core.domain import Domain, Interval, box
from exactnets.core.expr import ONE, Expr, affine, variables
from exactnets.core.functions import maximum
from exactnets.core.numbers import whole
from exactnets.core.reals import Tie
from exactnets.core.squashing import JOINT
from exactnets.nets.net import Net
from exactnets.nets.squashed import Squashed
from exactnets.prover.statement import Point, Statement

FURTHEST = Fraction(2**40)
"""No larger ball is searched."""


class Balls:
    """The claims that the class stays the same near the centre. In the 1-norm a point is centre + up - down,
    for up, down >= 0 of a small sum, which makes the ball a box with one linear condition."""

    def __init__(
        self,
        model: Net | Squashed,
        centre: Sequence[Fraction],
        norm: float,
        label: int | None,
        limits: list[Interval],
    ) -> None:
        self.model, self.net = model, (net := _logits(model))
        self.centre, self.is_sum = centre, norm == 1
        self.names = variables("x", len(centre))
        if self.is_sum:
            self.symbols = [*variables("up", len(centre)), *variables("down", len(centre))]
            rooms = [None if high is None else high - x for x, (_, high) in zip(centre, limits, strict=True)]
            rooms += [None if low is None else x - low for x, (low, _) in zip(centre, limits, strict=True)]
            self.origin: Point = dict.fromkeys(self.symbols, Fraction(0))
            self.limits: list[Interval] = [(Fraction(0), room) for room in rooms]
        else:
            self.symbols, self.origin, self.limits = (
                self.names,
                dict(zip(self.names, centre, strict=True)),
                limits,
            )
        self._given = limits
        scores = _scores(net, centre)
        if label is None:
            label = max(range(len(scores)), key=lambda k: _near(scores[k]))
        elif whole(label, "the label") >= len(scores):
            raise ValueError(f"the label must be from 0 to {len(scores) - 1}, got {label}")
        self.label = int(label)
        inputs = self.inputs({s: s for s in self.symbols})
        self._holds = all_of(self._wins(model, inputs))
        self._logits_hold = self._holds if model is net else all_of(self._wins(net, inputs))
        self.extent: Fraction | None = None
        """A radius whose ball holds all of the limits, if they are finite."""
        if all(None not in ends for ends in limits):
            ranges: Any = zip(centre, limits, strict=True)
            self.extent = self._length([max(x - low, high - x) for x, (low, high) in ranges]) + 1

    def inputs(self, point: Point) -> list[Any]:
        values = [point[symbol] for symbol in self.symbols]
        if not self.is_sum:
            return values
        return [
            x + up - down
            for x, up, down in zip(self.centre, values, values[len(self.centre) :], strict=False)
        ]

    def blank(self) -> Extremum:
        gaps = [abs(name - x) for name, x in zip(self.names, self.centre, strict=True)]
        distance = _total(gaps) if self.is_sum else maximum(*gaps)
        changed = any_of([~claim for claim in self._wins(self.model, self.names)])
        domain = box(dict(zip(self.names, self._given, strict=True))).where(changed)
        return Extremum("robust radius", "unknown", distance, domain)

    def ends(self, radius: Fraction) -> list[tuple[Fraction, Fraction]]:
        """The box around a ball."""
        return [
            (
                x - radius if low is None else max(low, x - radius),
                x + radius if high is None else min(high, x + radius),
            )
            for x, (low, high) in zip(self.origin.values(), self.limits, strict=True)
        ]

    def claim(self, value: Fraction, is_open: bool, *, of_logits: bool = False) -> Statement:
        """On the ball of the radius -value. It must be open if a witness lies on its edge."""
        radius = -value
        # The sum's condition implies the box, whose ends may then be short.
        ends = self.ends(between(radius, radius * 65 / 64) if self.is_sum else radius)
        conditions: list[Claim] = []
        for (symbol, x), (low, high) in zip(self.origin.items(), ends, strict=True):
            is_cut = is_open and not self.is_sum
            conditions.append(symbol > low if is_cut and low == x - radius else symbol >= low)
            conditions.append(symbol < high if is_cut and high == x + radius else symbol <= high)
        if self.is_sum:
            conditions.append(_total(self.symbols) < radius if is_open else _total(self.symbols) <= radius)
        bounds = dict(zip(self.symbols, ends, strict=True))
        holds = self._logits_hold if of_logits else self._holds
        statement = Statement(holds, Domain(all_of(conditions), bounds, not (is_open or self.is_sum)))
        statement.inside = self.origin
        return statement

    def witness(self, point: Point) -> Reached | None:
        """A point within the limits, if the class has changed there."""
        try:
            return None if all(self._wins(self.net, self.inputs(point))) else self.reached(point)
        except Tie:
            return None

    def reached(self, point: Point) -> Reached:
        point = self.origin | point
        gaps = [abs(a - b) for a, b in zip(self.inputs(point), self.centre, strict=True)]
        return Reached(-self._length(gaps), point, self.net.is_rational)

    def _length(self, gaps: list[Fraction]) -> Fraction:
        return sum(gaps, Fraction(0)) if self.is_sum else max(gaps)

    def _wins(self, f: Net | Squashed, inputs: Sequence[Any]) -> list[Any]:
        scores = _scores(f, inputs)
        return [scores[self.label] > score for k, score in enumerate(scores) if k != self.label]


def _logits(model: Net | Squashed) -> Net:
    """A net that always has the same class as the model."""
    if isinstance(model, Net):
        return model
    (function, outputs), *_ = model.heads
    if len(outputs) < model.n_outputs or (function in JOINT and model.n_outputs == 1):
        raise ValueError(
            f"the outputs of {model!r:.200} are not the scores of one classifier; pass a net that gives only those"
        )
    return model.logits


def _scores(f: Net | Squashed, inputs: Sequence[Any]) -> Sequence[Any]:
    """One output competes with its value at the logit 0."""
    outputs = f(list(inputs))
    if isinstance(outputs, tuple):
        return outputs
    return f.squash([Fraction(0)])[0] if isinstance(f, Squashed) else Fraction(0), outputs


def _near(value: Any) -> Any:
    return value if isinstance(value, Fraction) else value.near(256)


def _total(terms: Sequence[Expr]) -> Expr:
    return affine((ONE, term) for term in terms)
