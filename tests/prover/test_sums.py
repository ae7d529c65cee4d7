"""Sums of any length whose terms are local, share a factor or have one sign. Each claim has a false twin."""

import pytest

import exactnets as en
from exactnets import Q, relu

x, y = en.variables("x y")
n, m, j, xs = en.size("n"), en.size("m"), en.integer("j"), en.sequence("xs")


def hat(t):
    return relu(1 - abs(t))


def picked(slip):
    return en.total(en.upto(xs.length), lambda i: xs[i] * hat(i - j + slip)) == xs[j], [j >= 0, j < xs.length]


def staircase(slip):
    return en.total(en.upto(n), lambda i: 2 * relu(j - i)) == j * (j + 1 - slip), [j >= 0, j <= n]


def identity(slip):
    return en.total(en.upto(n + 1), lambda i: i * hat(n * x - i)) == n * x, [n >= 1, x >= 0, x <= 1 + slip]


def parabola(slip):
    error = en.total(en.upto(n + 1), lambda i: (i / n) ** 2 * hat(n * x - i)) - x**2
    return error <= (1 - slip) / (4 * n**2), [n >= 1, x >= 0, x <= 1]


def shallow_square(slip):
    net = x / n + en.total(en.upto(n), lambda i: 2 * relu(x - (i + 1) / n) / n)
    return abs(net - x**2) <= (1 - slip) / (4 * n**2), [n >= 1, x >= 0, x <= 1]


def separable(slip):
    grid = en.total(en.upto(n), lambda a: en.total(en.upto(m + 1), lambda b: (a + x) * hat(y - b)))
    return 2 * grid == n * (n - 1 + 2 * x), [y >= -slip, y <= m]


def one_term(slip):
    return en.total(xs, abs) >= (1 + slip) * xs[j], [j >= 0, j < xs.length]


def prefix(slip):
    return en.total(xs[:n]) <= en.total(xs), [n <= xs.length, en.every(xs, lambda a: a >= -slip)]


def sorted_gaps(slip):
    falling = en.every(en.upto(n), lambda i: xs[i] + slip >= xs[i + 1])
    above = en.total(
        en.upto(n), lambda i: relu(xs[i] - xs[j]) - relu(xs[i + 1] - xs[j]) + relu(xs[i + 1] - xs[i])
    )
    return above == xs[0] - xs[j], [xs.length == n + 1, falling, j >= 0, j <= n]


CASES = [picked, staircase, identity, parabola, shallow_square, separable, one_term, prefix, sorted_gaps]


@pytest.mark.parametrize("case", CASES)
def test_it_is_proved_without_hints(case):
    claim, on = case(0)
    assert en.prove(claim, on=on, timeout=120).status == "proved"


@pytest.mark.parametrize("case", CASES)
def test_its_false_twin_is_refuted(case):
    claim, on = case(Q(1, 2))
    assert en.prove(claim, on=on, timeout=120).status == "refuted"
