import itertools
import random
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactnets.constructions.samples import ConflictingLabels, distinct_samples
from exactnets.constructions.separation import closest_pair
from exactnets.core.powers_of_two import power_of_two_below

TINY, HUGE = Fraction(1, 10**400), Fraction(10**400)
coordinates = st.builds(
    lambda base, step, count: base + step * count,
    st.sampled_from([Fraction(0), Fraction(1), Fraction(1, 3), HUGE, -HUGE]),
    st.sampled_from([Fraction(1), Fraction(0.1), Fraction(1, 10), 1 + TINY, TINY, Fraction(1, 2**29)]),
    st.integers(-3, 3),
)


def distance(a, b):
    return max(abs(s - t) for s, t in zip(a, b, strict=True))


def assert_separation(points, expected):
    delta, first, second = closest_pair(points)
    assert first < second
    assert delta == distance(points[first], points[second]) == expected


@given(st.integers(1, 3).flatmap(lambda d: st.lists(st.tuples(*[coordinates] * d), min_size=2, max_size=12)))
def test_agrees_with_all_pairs_at_any_scale(points):
    assert_separation(points, min(distance(a, b) for a, b in itertools.combinations(points, 2)))


edges = st.sampled_from([0.0, -0.0, 0.1, 0.3, 1 - 2**-53, 1.0, 5e-324, -5e-324, 1.7e308, -1.7e308, 2.0**53])


@given(st.integers(1, 3).flatmap(lambda d: st.lists(st.tuples(*[edges | st.floats(-2, 2)] * d), min_size=2)))
def test_floats_agree_with_all_pairs(rows):
    points = [tuple(map(Fraction, row)) for row in rows]
    delta, first, second = closest_pair(np.array(rows))
    assert delta == distance(points[first], points[second])
    assert delta == min(distance(a, b) for a, b in itertools.combinations(points, 2))


@given(st.lists(st.tuples(st.tuples(coordinates, st.integers(0, 1)), st.integers(0, 1)), min_size=1))
def test_repeats_are_merged_as_a_dict_merges_them(table):
    X, y = (list(part) for part in zip(*table, strict=True))
    if len(set(table)) > len(set(X)):
        with pytest.raises(ConflictingLabels) as error:
            distinct_samples(X, y)
        first, second = error.value.rows
        assert X[first] == X[second] and y[first] != y[second]
    else:
        points, labels, rows, n_repeats = distinct_samples(X, y)
        assert [(x, label) for x, (label,) in zip(points, labels, strict=True)] == list(dict(table).items())
        assert (rows.tolist(), n_repeats) == (list(map(X.index, points)), len(X) - len(set(X)))


@pytest.mark.parametrize("seed", range(20))
def test_near_ties_below_float_precision(seed):
    draw = random.Random(seed)
    jitter = Fraction(1, 2 ** draw.choice([27, 29, 31, 200]))
    cells = itertools.product(range(6), repeat=2)
    points = [tuple(Fraction(k, 3) + jitter * draw.randint(-99, 99) / 50 for k in cell) for cell in cells]
    assert_separation(points, min(distance(a, b) for a, b in itertools.combinations(points, 2)))


def test_a_lattice_of_floats_whose_gaps_differ_in_the_last_bit():
    ticks = [Fraction(k / 10) for k in range(15)]
    assert_separation(
        list(itertools.product(ticks, repeat=3)), min(b - a for a, b in itertools.pairwise(ticks))
    )


def test_many_points_that_round_to_one_float():
    assert_separation([(Fraction(0),), *[(1 + k * k * TINY,) for k in range(1, 2000)]], 3 * TINY)


def test_one_point_has_no_separation():
    with pytest.raises(ValueError, match="from 2 to"):
        closest_pair([(Fraction(0),)])


@given(st.fractions(min_value=0).filter(bool))
def test_power_of_two_below(bound):
    power = power_of_two_below(bound)
    assert power <= bound < 2 * power
    assert (power.numerator * power.denominator).bit_count() == 1
