"""Digits, floors of multiples of powers, and tails of series: each proved with no hint, beside a false twin."""

import pytest

import exactnets as en
from exactnets import Q, relu

x, y = en.variables("x y")
n, m, i, j = en.size("n"), en.size("m"), en.size("i"), en.integer("j")


def rest(t, count):
    """What so many ternary digits leave."""
    return en.recurrence(t, lambda r: 3 * r - en.floor(3 * r)).after(count)


def a_digit_is_a_difference_of_floors(base):
    return en.floor(3 * rest(x, n)) == en.floor(3 ** (n + 1) * x) - base * en.floor(3**n * x), [x >= 0, x < 1]


def a_zigzag_fixes_the_parity_of_grid_points(odd):
    value = en.recurrence(x, lambda t: 3 * t - 6 * relu(t - Q(1, 3)) + 6 * relu(t - Q(2, 3))).after(n)
    return en.implies(3**n * x == 2 * en.floor(3**n * x / 2) + 1, value == odd), {x: (0, 1)}


def a_zigzag_has_a_known_slope_in_a_cell(slope):
    value = en.recurrence(x, lambda t: 3 * t - 6 * relu(t - Q(1, 3)) + 6 * relu(t - Q(2, 3))).after(n)
    cell = [i < 3**n, i / 3**n <= x, x <= (i + 1) / 3**n]
    return abs(value - Q(1, 2)) == slope * abs(3**n * x - i - Q(1, 2)), cell


def a_small_shift_keeps_the_leading_digits(shift):
    return en.floor((j + shift) / 3 ** (n - i)) == en.floor(j / 3 ** (n - i)), i <= n


def the_tail_of_a_series_is_within_a_power(factor):
    def partial_sum(count):
        return en.recurrence((x, 0, 1), lambda t, s, w: (abs(2 * t - 1), s + w * t, w / 4)).after(count)[1]

    return partial_sum(n + m) - partial_sum(n) <= factor * (4**-n - 4 ** -(n + m)), {x: (0, 1)}


def digits_gate_the_result_of_another_loop(factor):
    gain = en.recurrence(y, lambda t: abs(2 * t - 1)).after(m)
    product = en.total(en.upto(n), lambda k: gain * en.floor(3 * rest(x, k)) / 3 ** (k + 1))
    return x * gain - product <= factor * 3**-n, [x >= 0, x < 1, y >= 0, y <= 1]


@pytest.mark.parametrize(
    ("state", "right", "wrong"),
    [
        (a_digit_is_a_difference_of_floors, 3, 2),
        (a_zigzag_fixes_the_parity_of_grid_points, 1, 0),
        (a_zigzag_has_a_known_slope_in_a_cell, 1, Q(9, 10)),
        (a_small_shift_keeps_the_leading_digits, Q(9, 10), 1),
        (the_tail_of_a_series_is_within_a_power, Q(4, 3), Q(5, 4)),
        (digits_gate_the_result_of_another_loop, 1, Q(1, 2)),
    ],
)
def test_a_lemma_is_proved_and_its_false_twin_refuted(state, right, wrong):
    claim, domain = state(right)
    assert en.prove(claim, on=domain).certificate.proves(claim, on=domain)
    claim, domain = state(wrong)
    assert en.prove(claim, on=domain).status == "refuted"
