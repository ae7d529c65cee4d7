"""Loops over rows under conditions on every row, and errors that grow from step to step."""

import pytest

import exactnets as en
from exactnets import Q, relu
from exactnets.prover.sampling import Sampler

x, y, eps = en.variables("x y eps")


def test_long_tables_meet_their_conditions_and_reach_their_ends():
    rows = en.sequence("rows", of=3)
    condition = (eps >= 0) & en.every(
        rows, lambda r: (abs(r[0]) + abs(r[1]) <= 1) & (abs(r[2] - r[0]) <= eps / 100)
    )
    points = list(Sampler([eps, rows], condition, lambda work: None).points(30, 20, 15))
    drawn = [(*row, point[eps]) for point in points for row in point[rows]]
    assert len(points) == 30
    assert max(abs(a) + abs(b) for a, b, _, _ in drawn) == 1
    assert max(abs(c - a) / e for a, _, c, e in drawn if e) == Q(1, 100)


def perturbed_weights(factor):
    """Two nets of width 2 without shifts. A row holds the matrix of each."""
    layers = en.sequence("layers", of=8)

    def net(k):
        def layer(p, q, w):
            return relu(w[k] * p + w[k + 1] * q), relu(w[k + 2] * p + w[k + 3] * q)

        return en.recurrence((x, y), layer).over(layers)

    small = en.every(layers, lambda w: en.all_of(abs(w[k]) + abs(w[k + 1]) <= 1 for k in (0, 2, 4, 6)))
    close = en.every(
        layers, lambda w: en.all_of(abs(w[k] - w[k + 4]) + abs(w[k + 1] - w[k + 5]) <= eps for k in (0, 2))
    )
    apart = en.maximum(*(abs(a - b) for a, b in zip(net(0), net(4), strict=True)))
    on = en.box({x: (0, 1), y: (0, 1), eps: (0, 1)}).where(small, close)
    return apart <= factor * eps * layers.length, on


def noisy_logistic_map(factor):
    noise = en.sequence("noise")
    noisy = en.recurrence(x, lambda t, e: en.clamp(3 * t * (1 - t) + e, 0, 1)).over(noise)
    exact = en.recurrence(x, lambda t: 3 * t * (1 - t)).after(noise.length)
    on = en.box({x: (0, 1), eps: (0, 1)}).where(en.every(noise, lambda e: abs(e) <= eps))
    return abs(noisy - exact) <= factor * eps * 3**noise.length / 2, on


def square_as_a_sum(factor):
    def tooth(t):
        return 2 * relu(t) - 4 * relu(t - Q(1, 2))

    m, half = en.size("m"), abs(x - y) / 2
    net = half - en.total(en.upto(m), lambda s: en.recurrence(half, tooth).after(s + 1) / 4 ** (s + 1))
    return abs(net - half**2) <= factor * 4**-m / 4, en.box({x: (-1, 1), y: (-1, 1)})


def gate_of_all_margins(factor):
    """It passes y if each pair is in order by 1 / R, and nothing if some pair is out of order."""
    pairs, R = en.sequence("pairs", of=2), en.size("R")
    votes = en.total(pairs, lambda row: en.clamp(factor * R * (row[1] - row[0]), 0, 1))
    out = relu(y + 3 * (votes - pairs.length))
    ordered = en.every(pairs, lambda row: row[0] + 1 / R <= row[1])
    crossed = en.some(pairs, lambda row: row[0] >= row[1])
    return en.implies(ordered, out == relu(y)) & en.implies(crossed, out == 0), [R >= 1, y <= 3]


@pytest.mark.parametrize(
    "lemma", [gate_of_all_margins, perturbed_weights, noisy_logistic_map, square_as_a_sum]
)
def test_a_bound_is_proved_and_a_far_smaller_one_refuted(lemma):
    claim, on = lemma(1)
    assert en.prove(claim, on=on).status == "proved"
    claim, on = lemma(Q(1, 4))
    assert en.prove(claim, on=on).status == "refuted"
