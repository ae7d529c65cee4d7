"""Runs that contract, keep an extreme, or act at one index: each with a false twin."""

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


@pytest.mark.parametrize("kind", [contracting, nearest_knot, one_write])
@pytest.mark.parametrize("is_true", [True, False])
def test_only_the_true_claim_is_proved(kind, is_true):
    claim, on = kind(is_true)
    assert en.prove(claim, on=on, timeout=20).status == ("proved" if is_true else "refuted")
