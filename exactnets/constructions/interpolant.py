"""The spike interpolant of Lin, Wang and Zhou's eq. (32)."""

from fractions import Fraction
from typing import Any

from exactnets.constructions.samples import Samples, distinct_samples
from exactnets.core.expr import ONE
from exactnets.core.numbers import Rational, rational
from exactnets.core.powers_of_two import power_of_two_below, rough_log2
from exactnets.nets.blocks import Bumps
from exactnets.nets.net import Net


def spike_interpolant(X: Any, y: Any, *, tau: Rational | None = None, compact: bool = True) -> Net:
    """The sum of y_i N_tau(x - x_i): it fits every row exactly, and is 0 away from the data.

    X is (m, d), and y is (m,) or (m, k); repeated rows are merged. The bumps must not overlap, so tau is at
    most a third of the least sup-norm distance between rows. It defaults to the largest such power of two,
    or to 1 for a single point. `compact=False` gives the printed layers, which cancel in floating point.

    >>> net = spike_interpolant([[0, 0], [1, 2]], [5, 7])
    >>> net(1, 2), net(3, 3), net.bumps.tau
    (Fraction(7, 1), Fraction(0, 1), Fraction(1, 2))
    """
    given = None if tau is None else rational(tau)
    if given is not None and given <= 0:
        raise ValueError(f"tau is the half-width of a plateau, so it must be positive; got {given}")
    samples = distinct_samples(X, y)
    bumps = Bumps(samples.points, samples.labels, _separating_tau(samples, given), bool(compact))
    return Net(samples.points.shape[1], (bumps,))


def _separating_tau(samples: Samples, given: Fraction | None) -> Fraction:
    # SciPy is slow to import, and the other constructions do not need it.
    from exactnets.constructions.separation import closest_pair

    if len(samples.points) == 1:
        return given or ONE
    delta, first, second = closest_pair(samples.points)
    largest = power_of_two_below(delta / 3)
    if given is not None and 3 * given > delta:
        exponent = rough_log2(largest)
        raise ValueError(
            f"tau is too large: the bumps at X[{samples.rows[first]}] and X[{samples.rows[second]}] would "
            f"overlap. It can be a third of their distance at most; leave it out to get en.Q(2) ** {exponent}"
        )
    return given or largest
