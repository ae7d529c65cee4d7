"""Lemmas for all sizes, stated as a paper would and given no hint.

Each is a function of one constant. It must be proved at the right value, and refuted at a wrong one.
"""

import pytest

import exactnets as en
from exactnets import Q, relu

x, y, width = en.variables("x y width")
n, m, j, xs = en.size("n"), en.size("m"), en.integer("j"), en.sequence("xs")
UNIT, SQUARE = {x: (0, 1)}, {x: (-1, 1), y: (-1, 1)}
LEMMAS = []


def lemma(right, wrong):
    return lambda state: LEMMAS.append(pytest.param(state, right, wrong, id=state.__name__))


@en.function
def tent(t):
    return 2 * relu(t) - 4 * relu(t - Q(1, 2)) + 2 * relu(t - 1)


def saw(t, depth):
    return en.recurrence(t, tent).after(depth)


def square(t):
    return en.recurrence((t, t, Q(1, 4)), lambda z, f, s: (tent(z), f - s * tent(z), s / 4)).after(m)[1]


@en.function
def times(a, b):
    return en.clamp(2 * (square(abs(a + b) / 2) - square(abs(a) / 2) - square(abs(b) / 2)), -1, 1)


def ramp(t):
    """0 up to -width, and 1 from 0 on."""
    return (relu(t + width) - relu(t)) / width


@en.function
def larger(a, b):
    return (relu(a + b) - relu(-a - b) + relu(a - b) + relu(b - a)) / 2


@lemma(1, Q(9, 10))
def the_sawtooth_is_symmetric(end):
    return saw(end - x, n + 1) == saw(x, n + 1), UNIT


@lemma(2, 3)
def one_more_tent_squeezes_the_sawtooth(factor):
    return saw(x / factor, n + 1) == saw(x, n), UNIT


@lemma(1, 0)
def the_sawtooth_vanishes_on_a_dyadic_grid(more):
    return saw(x, n + more) == 0, en.box(UNIT).where(2**n * x == j)


@lemma(0, 1)
def sawtooths_compose(more):
    return saw(x, n + m + more) == saw(saw(x, n), m), UNIT


@lemma(2, 3)
def the_error_of_the_square_net(shift):
    return abs(square(x) - x**2) <= 2 ** (-2 * m - shift), UNIT


@lemma(2, 3)
def the_error_of_the_square_net_as_a_sum(shift):
    f = x - en.total(en.upto(m), lambda k: saw(x, k + 1) / 4 ** (k + 1))
    return abs(f - x**2) <= 2 ** (-2 * m - shift), UNIT


@lemma(4, 5)
def the_rate_of_the_square_net_behind_a_large_constant(base):
    return abs(square(x) - x**2) <= 1000 * base**-m, UNIT


@lemma(2, 4)
def the_square_net_attains_its_error(cells):
    return square(x) - x**2 == 4 ** (-m - 1), en.box(UNIT).where(cells * 2**m * x == 1)


@lemma(1, Q(1, 2))
def a_clipped_gate_multiplies(constant):
    return [abs(times(x, y) - x * y) <= constant * 4**-m, abs(times(x, y)) <= 1], SQUARE


@lemma(1, Q(1, 8))
def clipped_gates_give_monomials(constant):
    monomial = en.recurrence(1, lambda p: times(p, x)).after(n)
    return abs(monomial - x**n) <= constant * n * 4**-m, {x: (-1, 1)}


@lemma(1, Q(1, 2))
def ramps_count_the_whole_part(margin):
    stairs = en.total(en.upto(n), lambda k: ramp(x - k - 1))
    return stairs == j, [width > 0, width < 1, j >= 0, j <= n, x >= j, x <= j + 1 - margin * width]


@lemma(1, 2)
def ramps_sum_the_bits_of_a_number(slack):
    def read(t, ones):
        bit = ramp(t - Q(1, 2))
        return 2 * t - bit, ones + bit

    number = en.recurrence(0, lambda t, bit: (bit + t) / 2).over(xs)
    _, ones = en.recurrence((number, 0), read).after(xs.length)
    are_bits = en.every(xs, lambda bit: (bit == 0) | (bit == 1))
    return ones == en.total(xs, lambda bit: bit), [are_bits, width > 0, width <= slack * 2**-xs.length]


@lemma(0, Q(1, 100))
def a_tree_gives_the_maximum(shift):
    top = en.tree(larger, xs) + shift
    return [en.every(xs, lambda t: t <= top), en.some(xs, lambda t: t == top)], xs.length >= 1


@lemma(1, Q(99, 100))
def two_units_carry_a_number_through_any_depth(weight):
    p, q = en.recurrence((relu(x), relu(-x)), lambda p, q: (relu(p - q), weight * relu(q - p))).after(n)
    return p - q == x, None


@pytest.mark.parametrize(("state", "right", "wrong"), LEMMAS)
def test_a_lemma_is_proved_and_its_false_twin_refuted(state, right, wrong):
    claim, domain = state(right)
    assert en.prove(claim, on=domain).certificate.proves(claim, on=domain)
    claim, domain = state(wrong)
    assert en.prove(claim, on=domain).status == "refuted"
