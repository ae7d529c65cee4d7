"""Looking for a point that meets the facts: sampling, then steps along the gradient."""

from collections.abc import Callable, Sequence

import numpy as np

from exactnets.checker.doubles import Array, FloatNet, Level
from exactnets.prover.bounding.passes import backward, forward

_LEAK = 1e-6


def by_case(net: FloatNet, rows: Array) -> Array:
    """For each point and case, the least of its rows. The point meets the case if that is not negative."""
    return np.stack([rows[:, case].min(1, initial=np.inf) for case in net.cases], 1)


def margins(net: FloatNet, points: Array) -> Array:
    return np.nan_to_num(by_case(net, forward(net, points)[-1]).max(1), nan=-np.inf)


def membership(net: FloatNet) -> Array:
    """For each case, which rows it has."""
    member = np.zeros((len(net.cases), net.rows), bool)
    for case, rows in enumerate(net.cases):
        member[case, rows] = True
    return member


def tolerance(net: FloatNet, levels: list[Level]) -> Array:
    """For each region, the size of a margin that floats cannot tell from a tie."""
    return 1e-10 / net.precision * levels[-1].slack.max(1, initial=0)


def climb(
    net: FloatNet, points: Array, cases: Array, low: Array, high: Array, steps: int, tick: Callable[[], None]
) -> tuple[Array, Array]:
    """Raise each point's case by ever shorter steps in its box. Returns the best points and their margins."""
    member = membership(net)[cases]
    best, record, drift = points.copy(), np.full(len(points), -np.inf), np.zeros_like(points)
    for length in np.geomspace(0.25 if net.inputs > 16 else 0.05, 0.002, steps):
        tick()
        values = forward(net, points)
        rows = np.where(member, values[-1], np.inf)
        margin = rows.min(1, initial=np.inf)
        better = margin > record
        best[better], record[better] = points[better], margin[better]
        slope = _gradient(net, values, (rows == margin[:, None]) & member) * (high - low)
        # Momentum lets a point follow a ridge between two rows or two linear pieces.
        drift = 0.6 * drift + slope / (abs(slope).max(1, keepdims=True, initial=0) + 1e-300)
        move = np.sign(drift) if net.inputs > 16 else drift
        points = np.clip(points + length * (high - low) * move, low, high)
    return best, record


def _gradient(net: FloatNet, values: list[Array], weights: Array) -> Array:
    """Of the weights times the arguments of the last of these levels."""

    def through(k: int, a: Array) -> Array:
        # On a plateau, head for the ReLUs that would help if they were on.
        return np.where(values[k] > 0, a, _LEAK * np.maximum(a, 0)) if net.floors[k] == 0 else a

    return backward(net, weights.astype(float), through, len(values) - 1)[0]


def _scattered(
    net: FloatNet, points: Array, low: Array, high: Array, generator: np.random.Generator
) -> Array:
    """Random points of a large box all look alike to the net. Push each a random way among the last level's units.

    The idea is that of Tashiro, Song and Ermon (2020).
    """
    ways = generator.normal(size=(len(points), net.starts[-1] - net.starts[-2]))
    for _ in range(3):
        slope = _gradient(net, forward(net, points)[:-1], ways)
        points = np.clip(points + (high - low) / 2 * np.sign(slope), low, high)
    return points


def attack(
    net: FloatNet,
    lows: Sequence[float],
    highs: Sequence[float],
    seed: int,
    effort: int,
    tick: Callable[[], None],
) -> tuple[Array, float]:
    """The best point found in a box, and its margin."""
    low, high = np.array(lows), np.array(highs)
    generator = np.random.default_rng(seed)
    count = effort * int(np.clip(2e7 / (net.n_weights + 100 * len(net.cases)), 16, 1000))
    # Extremes of a piecewise-linear function tend to lie on faces, so part of the sample is pushed onto them.
    spread = generator.choice([0.5, 0.7, 1.5, 50], (count, 1))
    points = low + (high - low) * np.clip(0.5 + spread * generator.uniform(-1, 1, (count, net.inputs)), 0, 1)
    points[0] = (low + high) / 2
    scores = by_case(net, forward(net, points)[-1])
    cases = np.argsort(-scores.max(0))[: 24 * effort]
    starts = np.argsort(-scores[:, cases], 0)[: 24 * effort // len(cases)]
    targets = np.broadcast_to(cases, starts.shape).ravel()
    points = points[starts.ravel()]
    if net.inputs > 16 and len(net.spans) > 1:
        points[len(points) // 3 :] = _scattered(net, points[len(points) // 3 :], low, high, generator)
    found, record = climb(net, points, targets, low, high, 20 + 10 * effort, tick)
    return found[record.argmax()], float(record.max())
