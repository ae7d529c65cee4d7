"""Runs that contract, keep an extreme, act at one index, or emulate another: each with a false twin."""

import pytest

import exactnets as en
from exactnets import relu


def contracting(is_true):
    a, b, c, p, z, rate = en.variables("a b c p z rate")
    n = en.size("n")

    def layer(u):
        return relu(a * u + b * relu(u) + c)

    end = en.recurrence(z, layer).after(n)
    gain = abs(a) + abs(b) if is_true else abs(a)
    return abs(end - p) <= rate**n * abs(z - p), [gain <= rate, layer(p) == p]


def nearest_knot(is_true):
    x, n = en.variable("x"), en.size("n")
    distance = en.recurrence(abs(x), lambda d, j: en.minimum(d, abs(x - (j + 1) / n))).over(en.upto(n))
    return (distance >= 0) & (distance <= 1 / ((2 if is_true else 3) * n)), [n >= 1, x >= 0, x <= 1]


def one_write(is_true):
    xs, j = en.sequence("xs"), en.size("j")
    cell = en.recurrence(j, lambda r, i: r + (xs[i] - i) * relu(1 - abs(r - i))).over(en.upto(xs.length))
    return cell == xs[j], [j < xs.length, en.every(xs, lambda x: x <= (0 if is_true else 1))]


def discounted_sum(is_true):
    rate, rewards, m = en.variable("rate"), en.sequence("rewards"), en.size("m")

    def square(t):
        teeth = en.recurrence(t, lambda t: 1 - abs(2 * t - 1))
        return t - en.total(en.upto(m), lambda s: teeth.after(s + 1) / 4 ** (s + 1))

    def step(value, reward):
        return en.clamp(reward + square(abs(rate + value) / 2) - square(abs(rate - value) / 2), -1, 1)

    near = en.recurrence(0, step).over(rewards)
    exact = en.recurrence(0, lambda value, reward: reward + rate * value).over(rewards)
    bound = rewards.length / 4**m / (4 if is_true else 40)
    return abs(near - exact) <= bound, [rate >= 0, rate <= 1, en.total(rewards, abs) <= 1]


@pytest.mark.parametrize("kind", [contracting, nearest_knot, one_write, discounted_sum])
@pytest.mark.parametrize("is_true", [True, False])
def test_only_the_true_claim_is_proved(kind, is_true):
    claim, on = kind(is_true)
    assert en.prove(claim, on=on, timeout=60).status == ("proved" if is_true else "refuted")
