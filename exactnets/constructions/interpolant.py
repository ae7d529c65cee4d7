"""The spike interpolant of Lin, Wang and Zhou's eq. (32)."""

import operator
from fractions import Fraction
from typing import Any

from exactnets.constructions.bumps import spike
from exactnets.constructions.samples import Samples, distinct_samples, formula_data, over_rows, paired
from exactnets.core.expr import ONE, Expr, Value
from exactnets.core.numbers import rational
from exactnets.core.powers_of_two import power_of_two_below, rough_log2
from exactnets.core.sequences import Run
from exactnets.nets.blocks import Bumps
from exactnets.nets.net import Net


def spike_interpolant(X: Any, y: Any, *, tau: Any = None, compact: bool = True, at: Any = None) -> Any:
    """The sum of y_i N_tau(x - x_i): it fits every row exactly, and is 0 away from the data.

    X is (m, d), and y is (m,) or (m, k); repeated rows are merged. The bumps must not overlap, so tau is at
    most a third of the least sup-norm distance between rows. It defaults to the largest such power of two,
    or to 1 for a single point. `compact=False` gives the printed layers, which cancel in floating point.

    With `at`, the result is not a `Net` but its value at that point, and the data, the point and tau may be symbols.

    >>> net = spike_interpolant([[0, 0], [1, 2]], [5, 7])
    >>> net(1, 2), net(3, 3), net.bumps.tau
    (Fraction(7, 1), Fraction(0, 1), Fraction(1, 2))
    """
    if at is not None:
        rows, labels = formula_data(X, y)
        if not isinstance(X, Run) and not isinstance(tau, Expr):
            tau = spike_interpolant(X, y, tau=tau).bumps.tau
        if tau is None:
            raise TypeError("tau cannot be chosen for rows that are symbols; pass a number or a variable")
        return over_rows(rows, lambda i: labels[i] * spike_around(rows[i], at, tau, compact=compact))
    given = None if tau is None else rational(tau)
    if given is not None and given <= 0:
        raise ValueError(f"tau is the half-width of a plateau, so it must be positive; got {given}")
    samples = distinct_samples(X, y)
    bumps = Bumps(samples.points, samples.labels, _separating_tau(samples, given), bool(compact))
    return Net(samples.points.shape[1], (bumps,))


def spike_around(row: Any, x: Any, tau: Value, *, compact: bool = True) -> Any:
    """N_tau(x - row)."""
    return spike(paired(operator.sub, x, row), tau, compact=compact)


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
