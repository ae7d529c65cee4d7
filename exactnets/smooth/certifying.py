"""A certificate for the error of a tree net, by the steps of the proof of Chui, Lin and Zhou's Theorem 2.

The design only suggests the lemmas. Each is proved, and they add up to the claim only if they match the net's weights.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import Any

from exactnets.bridges.sympy_terms import from_sympy
from exactnets.core.claims import Claim
from exactnets.core.domain import box
from exactnets.core.expr import ONE, ZERO, Expr, Variable, affine, as_expr, variables
from exactnets.core.numbers import rational
from exactnets.prover.attempts import Goal, by_proof
from exactnets.prover.certificate import Certificate
from exactnets.prover.lemmas import Lemma
from exactnets.prover.outcomes import Counterexample, GaveUp, Why
from exactnets.prover.prove import result_for
from exactnets.prover.result import Result
from exactnets.prover.statement import Statement, show_claim
from exactnets.runtime.budget import DEFAULT_TIMEOUT, Budget, OutOfTime
from exactnets.smooth.activations import named
from exactnets.smooth.assembly import HALF, Blend, Radius, audited
from exactnets.smooth.blocks import Block
from exactnets.smooth.design import Design
from exactnets.smooth.tree import TreeNet, run_levels

t, delta, u, v, w = variables("t delta u v w")
_WITNESS_UNIT = 2**64


class _Unproved(Exception):
    def __init__(self, claim: Claim, outcome: Counterexample | GaveUp) -> None:
        self.claim, self.outcome = claim, outcome


def prove_error(net: TreeNet, g: Any, bound: Any, *, timeout: float = DEFAULT_TIMEOUT) -> Result:
    """Decide |net(x) - g(|x|^2)| <= bound on the ball, or for a univariate net |net - g| <= bound on [0, 1].

    The bound must leave a few times the net's tolerance above its true error: by default about 2%.
    """
    if not isinstance(net, TreeNet):
        raise TypeError(f"expected a TreeNet, got {type(net).__name__}; for a Net, use relu_error_bound")
    target, bound, budget = _in_t(g), rational(bound), Budget(timeout)
    xs = [t] if net.domain == "unit" else variables("x", net.n_inputs)
    size = t if net.domain == "unit" else affine((ONE, x * x) for x in xs)
    on = box({t: (0, 1)}) if net.domain == "unit" else box(dict.fromkeys(xs, (-1, 1))).where(size <= 1)
    statement = Statement(abs(net(xs) - target.subs({t: size})) <= bound, on)
    try:
        with budget:
            built, design = audited(net), net.design
            assert design is not None
            lemmas, q, eta = _radius(design, built.radius, xs, budget) if built.radius else ([], t, ZERO)
            offset = built.radius.offset if built.radius else ZERO
            outer = _outer(design, built.blend, offset, eta, target, bound, budget)
            lemmas.append(outer.at({t: size, delta: q - size} if eta else {}))
            return _proved(statement.claim, on, budget, lemmas)
    except _Unproved as failure:
        return result_for(statement, _explained(failure, statement, xs), budget)
    except OutOfTime as error:
        return result_for(statement, GaveUp(Why.TIME, str(error)), budget)


def _in_t(g: Any) -> Expr:
    target = g if isinstance(g, Expr) else as_expr(from_sympy(g))
    if len(target.variables) > 1:
        raise ValueError(f"g must be a function of one variable, but has {len(target.variables)}")
    return target.subs(dict.fromkeys(target.variables, t))


def _proved(
    claims: Any, on: Any, budget: Budget, lemmas: Sequence[Lemma] = (), *, may_fail: bool = False
) -> Result:
    statement = Statement(claims, on)
    outcome = by_proof(Goal(statement, lemmas, None, is_guess=not may_fail), budget)
    if not isinstance(outcome, Certificate):
        raise _Unproved(statement.claim, outcome)
    return result_for(statement, outcome, budget)


def _explained(failure: _Unproved, statement: Statement, xs: Sequence[Variable]) -> Counterexample | GaveUp:
    """Where the blend is too far from g, the net may be too."""
    if isinstance(failure.outcome, GaveUp):
        reason = f"the step {show_claim(failure.claim, 60)} was not proved: {failure.outcome.reason}"
        return failure.outcome if failure.outcome.why is Why.TIME else GaveUp(Why.OPEN, reason)
    at = failure.outcome.point.get(t, ZERO)
    first = at if xs[0] is t else Fraction(math.isqrt(int(at * _WITNESS_UNIT**2)), _WITNESS_UNIT)
    if statement.is_violated(point := dict.fromkeys(xs, ZERO) | {xs[0]: first}):
        return Counterexample(point)
    return GaveUp(Why.OPEN, "the bound is below the net's error or too close to it; see smooth.error_bound")


def _near(value: Any, target: Any, distance: Any) -> list[Claim]:
    return [value - target <= distance, target - value <= distance]


def _at(coefficients: Sequence[Fraction], z: Expr) -> Expr:
    return affine((c, z**power) for power, c in enumerate(coefficients))


def _blocks(blocks: Sequence[Block], error: Fraction, budget: Budget) -> Result:
    """Proposition 2: in u, each block is within the error of its polynomial."""
    claims = [claim for block in blocks for claim in _near(block(u), _at(block.target, u), error)]
    return _proved(claims, {u: (-1, 1)}, budget)


def _outer(
    design: Design, blend: Blend, offset: Fraction, eta: Fraction, g: Expr, bound: Fraction, budget: Budget
) -> Result:
    """The upper two levels, at a radius that errs by delta, are within the bound of g(t)."""
    phi, n, scale, h = named(design.method.activation), design.n, blend.scale, blend.square
    q, on = (t + delta, {t: (0, 1), delta: (-eta, eta)}) if eta else (t, {t: (0, 1)})
    # A block's own bound may be all but attained, and enclosures need slack.
    rounding = design.tolerance / 64
    error = min(max(piece.bound for piece in blend.pieces) * 9 / 8, design.tolerance / 2) + rounding
    gate_error = 3 * scale * h.bound * 9 / 8
    arguments = [design.steepness * (2 * j + 1 - 2 * n * q) for j in range(n)]
    levels = [as_expr(0), *map(phi, arguments), as_expr(1)]
    bumps = [after - before for before, after in pairwise(levels)]
    polynomials = [_at(piece.target, q - HALF) for piece in blend.pieces]
    blended = affine((ONE, p * bump) for p, bump in zip(polynomials, bumps, strict=True))
    slack = error + (n + 1) * gate_error + rounding
    distance = _proved(abs(blended - g) <= bound - slack, on, budget, may_fail=True)

    square = _blocks([h], gate_error / (3 * scale), budget)
    gate = _proved(
        _near(scale * (2 * h((u + v) / 2) - h(u) / 2 - h(v) / 2), w * v, gate_error + error * v),
        box({u: (-1, 1), v: (0, 1)}).where(*_near(scale * u, w, error)),
        budget,
        [square.at({u: z}) for z in ((u + v) / 2, u, v)],
    )
    steps = _proved([phi(u) >= 0, phi(u) <= phi(v), phi(v) <= 1], u <= v, budget)
    sizes = _proved([c for p in blend.pieces for c in _near(p(u), 0, scale)], {u: (-1, 1)}, budget)
    a, _, _, theta = blend.levels[-1][0][-1]
    constant = _proved(_near(a * phi(theta), (n + 1) * scale * h.constant, rounding), None, budget)
    lemmas = [
        distance.at({}),
        constant.at({}),
        *(lemma.at({u: q - HALF}) for lemma in (_blocks(blend.pieces, error, budget), sizes)),
        *(steps.at({u: low, v: high}) for low, high in pairwise([arguments[0], *arguments])),
        *(
            gate.at({u: piece(q - HALF) / scale, v: bump, w: p})
            for piece, bump, p in zip(blend.pieces, bumps, polynomials, strict=True)
        ),
    ]
    (top,) = run_levels(design.method.activation, blend.levels, [q - offset])
    return _proved(_near(top, g, bound), on, budget, lemmas)


def _radius(
    design: Design, radius: Radius, xs: Sequence[Variable], budget: Budget
) -> tuple[list[Lemma], Expr, Fraction]:
    """Lemmas by which the lower two levels, with the offset, are near |x|^2; their value; and how near.

    Each bound on a coordinate is a multiple of x^2 + 1/d, so that on the ball the sum of those has no d in it.
    """
    name, d, (level, _) = design.method.activation, len(xs), radius.levels

    @cache
    def first(count: int) -> Result:
        """The sums over so many coordinates, from those over two halves."""
        own, half = xs[:count], count // 2
        size = affine((ONE, x * x) for x in own)
        share, totals = size + Fraction(count, d), run_levels(name, [tuple(s[:count] for s in level)], own)
        terms = [total - origin * count / d for total, (origin, _) in zip(totals, radius.sums, strict=True)]
        claims = [size >= 0, *_near(sum(terms), size, radius.eta * share)]
        for term, (_, identity) in zip(terms, radius.sums, strict=True):
            claims += _near(term, 0, identity.target[1] * share / 2)
        parts = (own[:half], own[half:]) if half else ()
        halves = [first(len(part)).at(dict(zip(xs, part, strict=False))) for part in parts]
        return _proved(claims, dict.fromkeys(own, (-1, 1)), budget, halves)

    lemmas, eta = [first(d).at({})], 2 * radius.eta
    for total, (origin, identity) in zip(run_levels(name, [level], xs), radius.sums, strict=True):
        passing = _blocks([identity], identity.bound * 9 / 8, budget)
        lemmas.append(passing.at({u: (total - origin) / identity.target[1]}))
        eta += identity.bound * 9 / 8
    return lemmas, run_levels(name, radius.levels, xs)[0] + radius.offset, eta
