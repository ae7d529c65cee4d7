"""The solver for one obligation, alone. Every proof is checked, and every state is put into the facts."""

from functools import reduce

import pytest

import exactnets as en
from exactnets import Q, relu

from .solving import holds_at, solve

a, b, c, d, e, f, h, q, s, t, u, v, w, x, y, z = en.variables("a b c d e f h q s t u v w x y z")
L, P, fa, fb, fc = en.variables("L P fa fb fc")
i, j, k = map(en.integer, "ijk")
xs, ws = en.variables("x", 8), en.variables("w", 8)


def tent(t):
    return 2 * relu(t) - 4 * relu(t - Q(1, 2)) + 2 * relu(t - 1)


def unit(*terms):
    return [(term >= 0) & (term <= 1) for term in terms]


def is_square(value, twice):
    return (value >= twice * twice / 4) & (value <= twice * twice / 4 + q / 4)


heron = (x + a / x) / 2
two = [abs(c - P) <= L * q / 4, abs(t) <= 1, is_square(fa, abs(c + t)), is_square(fb, abs(c - t))]
three = [abs(c - P) <= L * q, abs(t) <= 1, abs(P) <= 1]
three += [is_square(fa, abs(c + t)), is_square(fb, abs(c)), is_square(fc, abs(t))]
apart = [q > 0, q * abs(a - b) <= h * abs(x - y)]
near = [*unit(x, y, P, t), a >= 1, b >= 1, h > 0, abs(x - P) <= a * a * h, abs(y - t) <= b * b * h]
clamped = en.clamp(2 * (fa - fb - fc), -1, 1)

# Each holds as it stands, with 1 for the number, and fails with 1/2.
STEPS = {
    "two squares": (lambda r: abs(fa - fb - P * t) <= (L + r) * q / 4, two),
    "three squares and a clamp": (lambda r: abs(clamped - P * t) <= (L + r) * q, three),
    "a scaled tooth": (lambda r: s * tent(z) <= r * s, [s > 0, *unit(z)]),
    "a distance through a tent": (lambda r: q * abs(tent(a) - tent(b)) <= 2 * r * h * abs(x - y), apart),
    "Heron stays above": (lambda r: r * heron * heron >= a, [x > 0, a > 0]),
    "Heron halves": (lambda r: heron - s <= r * (x - s) / 2, [x > 0, s > 0, s * s == a, x >= s]),
    "Heron squares": (lambda r: heron - s <= r * e * e / 2, [s >= 1, s * s == a, x >= s, x - s <= e]),
    "Newton": (lambda r: abs(1 - a * x * (2 - a * x)) <= r * e * e, [abs(1 - a * x) <= e]),
    "a node of a tree": (lambda r: abs(f - P * t) <= r * (a + b) ** 2 * h, [*near, abs(f - x * y) <= h]),
    "Bernoulli": (lambda r: P * (1 + x) >= 1 / r + (L + 1) * x, [x >= -1, L >= 0, 1 + L * x <= P]),
    "reciprocals": (lambda r: abs(1 / x - 1 / y) <= r * abs(x - y) / (d * d), [d > 0, x >= d, y >= d]),
    "a mean": (lambda r: abs((L * a + x) / (L + 1)) <= r * e, [L >= 0, abs(a) <= e, abs(x) <= e]),
    "Hoelder": (
        lambda r: abs(sum(w * x for w, x in zip(ws, xs, strict=True))) <= r * e * sum(map(abs, ws)),
        [abs(x) <= e for x in xs],
    ),
    "an equality with no atom to solve for": (
        lambda r: s * z * (1 - z) <= r * s / 4,
        [2 * x * y == 1, z == x * y, s > 0],
    ),
    "whole numbers lie apart": (lambda r: x + 1 / r <= y, [x == j, y == k, x < y]),
    "parity": (lambda r: x != 2 * j + 1 / r, [x == 2 * i]),
    "the floor of a whole number": (lambda r: en.floor(x) == j / r, [x == j]),
    "Hermite": (lambda r: en.floor(x) + en.floor(x + Q(1, 2) * r) == en.floor(2 * x), []),
    "a floor of a floor": (lambda r: en.floor(en.floor(x / 2) / 3) == en.floor(r * x / 6), []),
    "a whole factor": (lambda r: r * j * q >= q, [j > 0, q > 0]),
    "a whole square": (lambda r: r * j * j >= j, []),
}


@pytest.mark.parametrize("name", STEPS)
def test_a_step_is_proved_within_the_allowance_of_a_guess(name):
    claim, conditions = STEPS[name]
    assert solve(claim(Q(1)), conditions, most=500_000).outcome


@pytest.mark.parametrize("name", STEPS)
def test_a_false_step_ends_soon_at_a_point_that_breaks_it(name):
    claim, conditions = STEPS[name]
    solved = solve(claim(Q(1, 2)), conditions, most=250_000)
    assert not solved.outcome and holds_at(solved.refutation, solved.outcome.state)


def test_a_whole_solution_is_found_far_from_the_first_fraction():
    solved = solve(6 * i + 10 * j + 15 * k != 1, [i >= 50])
    assert holds_at(solved.refutation, solved.outcome.state)


def test_an_endless_search_for_whole_numbers_stops():
    outcome = solve(i * i != 2 * j * j, [j > 0]).outcome
    assert not outcome and "does not imply" not in outcome.reason


def test_the_tree_of_maxima_takes_steps_in_proportion_to_its_inputs():
    leaves = level = en.variables("x", 64)
    while len(level) > 1:
        level = [en.maximum(a, b) for a, b in zip(level[::2], level[1::2], strict=True)]
    (top,) = level
    for claim in (
        [*(top >= x for x in leaves), en.any_of(top == x for x in leaves)],
        [top == reduce(en.maximum, leaves)],
    ):
        assert len(solve(en.all_of(claim), [], most=2_000_000).steps) < 100 * len(leaves)


def test_a_bit_once_read_is_not_read_again():
    bits, claims = en.variables("b", 16), []
    rest = sum(bit / 2 ** (place + 1) for place, bit in enumerate(bits))
    for bit in bits:
        read = 2**17 * (relu(rest - Q(1, 2) + Q(1, 2**17)) - relu(rest - Q(1, 2)))
        claims.append(read == bit)
        rest = 2 * rest - read
    assert len(solve(en.all_of(claims), [(bit == 0) | (bit == 1) for bit in bits]).steps) < 100 * len(bits)


def test_the_same_facts_give_the_same_steps_and_work():
    claim, conditions = STEPS["three squares and a clamp"]
    first, second = (solve(claim(Q(1)), conditions) for _ in range(2))
    assert (first.steps, first.work) == (second.steps, second.work)
