import math
from fractions import Fraction

import numpy as np
import pytest

import exactnets as en
from exactnets.core.domain import read_domain

x = en.variable("x")
READERS = [
    lambda pair: en.box({x: pair}),
    lambda pair: read_domain({x: pair}, 1),
    lambda pair: read_domain([pair], 1),
    lambda pair: read_domain(pair, 1),
]


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize(
    ("pair", "ends"),
    [
        ((-1.0, 2.5), (-1, Fraction(5, 2))),
        ((0, "0.1"), (0, Fraction(1, 10))),
        ((0, np.float64(0.1)), (0, Fraction(0.1))),
        ((np.int8(0), np.float32(0.1)), (0, Fraction(13421773, 2**27))),
        (np.array([0, 0.1]), (0, Fraction(0.1))),
        (np.array([0, 0.1], object), (0, Fraction(0.1))),
        ((None, math.inf), (None, None)),
        (np.array([-np.inf, 1], "float32"), (None, 1)),
    ],
)
def test_an_interval_means_the_same_however_it_is_given(read, pair, ends):
    assert list(read(pair).bounds.values()) == [ends]


@pytest.mark.parametrize("read", READERS)
def test_a_rounded_float_is_refused_with_its_cure(read):
    with pytest.raises(TypeError, match=r'en\.Q\("0\.1"\)'):
        read((0, 0.1))
    for end in (math.nan, -math.inf, np.nan * np.float32(1)):
        with pytest.raises((TypeError, ValueError), match="finite"):
            read((0, end))


def test_rows_of_an_array_are_intervals():
    rows = np.array([[0, 0.1], [1, 2]])
    assert list(read_domain(rows, 2).bounds.values()) == [(0, Fraction(0.1)), (1, 2)]
    assert list(read_domain((0, 1), 3).bounds.values()) == [(0, 1)] * 3


@pytest.mark.parametrize("on", [5, "01", [], [(0, 1, 2)], [(0, 1), 2], np.zeros((1, 2, 2))])
def test_other_shapes_are_refused(on):
    with pytest.raises(TypeError, match="list of pairs"):
        read_domain(on, 1)


def test_a_claim_needs_named_intervals():
    with pytest.raises(TypeError, match="which interval"):
        en.prove(x <= 1, on=[(0, 1)])
