"""Interpolants that are 0 almost everywhere: Lin, Wang and Zhou's Proposition 1, and the CN net of Section V."""

import operator
from fractions import Fraction
from typing import Any

from exactnets.constructions.bumps import bump
from exactnets.constructions.interpolant import spike_interpolant
from exactnets.constructions.padding import pad
from exactnets.constructions.samples import distinct_samples, formula_data, length, over_rows, paired
from exactnets.core.expr import ONE, ZERO
from exactnets.core.numbers import Rational, rational, whole
from exactnets.nets.layer import Layer
from exactnets.nets.net import Net


def thin_interpolant(
    X: Any, y: Any, *, norm: Rational, p: int = 2, depth: int = 2, compact: bool = True
) -> Net:
    """The spike interpolant (32), with the L^p norm of each output on R^d at most `norm`.

    Proposition 1 takes norm = c / 2. tau is the largest power of two that keeps the bumps apart and has
    (3 tau)^d (sum |y_i|)^p <= norm^p, which is (33) with the prefactor 1/3.

    >>> thin_interpolant([[0], [1]], [1, 0], norm=Fraction(1, 2), p=1).bumps.tau
    Fraction(1, 8)
    """
    allowed, power = rational(norm), whole(p, "the exponent p", least=1)
    if allowed <= 0:
        raise ValueError(f"norm bounds the norm of the net, so it must be positive; got {allowed}")
    points, labels = distinct_samples(X, y)[:2]
    widest = spike_interpolant(points, labels).bumps
    assert widest is not None
    mass = max(sum(map(abs, column), ZERO) for column in zip(*labels, strict=True))
    tau = widest.tau
    while (3 * tau) ** points.shape[1] * mass**power > allowed**power:
        tau /= 2
    return pad(spike_interpolant(points, labels, tau=tau, compact=compact), depth)


def cn_net(
    X: Any, y: Any, *, tau: Any = Fraction(1, 10**10), allow_overlap: bool = False, at: Any = None
) -> Any:
    """The constructed net of Section V, as printed: bumps with plateaus of half-width m^-5 and ramps of tau.

    m counts the distinct rows. Rows closer than m^-5 + tau in the sup norm spoil each other's labels, so
    they are refused unless `allow_overlap` is set. With `at`, the result is the value at that point, and
    nothing is refused; the data, the point and tau may then be symbols.

    >>> net = cn_net([[0], [1]], [5, 7])
    >>> net(1), net(Fraction(1, 2)), net.widths
    (Fraction(7, 1), Fraction(0, 1), (8, 2))
    """
    # SciPy is slow to import, and most constructions do not need it.
    from exactnets.constructions.separation import closest_pair

    if at is not None:
        centres, heights = formula_data(X, y)
        reach = ONE / length(centres) ** 5
        return over_rows(
            centres, lambda i: heights[i] * bump(paired(operator.sub, at, centres[i]), -reach, reach, tau)
        )
    ramp = rational(tau)
    if ramp <= 0:
        raise ValueError(f"tau is the width of a ramp, so it must be positive; got {ramp}")
    points, labels, rows = distinct_samples(X, y)[:3]
    m, d = points.shape
    half = Fraction(1, m**5)
    if m > 1 and not allow_overlap:
        delta, first, second = closest_pair(points)
        if delta < half + ramp:
            raise ValueError(
                f"X[{rows[first]}] and X[{rows[second]}] are closer than m^-5 + tau, so each lies under the "
                "other's bump; use spike_interpolant, or pass allow_overlap=True for the net as printed"
            )
    offsets, slopes = (half + ramp, half, -half, -half - ramp), (1 / ramp, -1 / ramp, -1 / ramp, 1 / ramp)
    kinks = Layer.from_rows(
        d,
        [{axis: ONE} for axis in range(d) for _ in offsets] * m,
        [offset - value for point in points for value in point for offset in offsets],
    )
    tops = Layer.from_rows(
        4 * d * m, [dict(enumerate(slopes * d, 4 * d * i)) for i in range(m)], [Fraction(1 - d)] * m
    )
    sums = [dict(enumerate(column)) for column in zip(*labels, strict=True)]
    return Net.from_layers((kinks, tops, Layer.from_rows(m, sums, [ZERO] * len(sums))))
