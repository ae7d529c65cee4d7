import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactnets as en
from exactnets import strategies as ens
from exactnets.numeric.precision import evaluate_mp

x, y = en.variables("x y")


@given(ens.nets(inputs=1, outputs=2), ens.rationals(), st.integers(1, 200))
def test_every_digit_asked_for_is_right(net, value, digits):
    for rounded, exact in zip(evaluate_mp(net, [value], digits=digits), net(value), strict=True):
        back = en.Q(*map(int, mpmath.libmp.to_rational(rounded._mpf_)))
        assert abs(back - exact) <= abs(exact) / 10**digits


def test_inputs_are_exact_whatever_the_working_precision():
    tiny = mpmath.ldexp(1, -500)
    assert evaluate_mp(x - y, {x: mpmath.fadd(1, tiny, exact=True), y: 1}, digits=5) == tiny
    assert evaluate_mp(x, {x: mpmath.pi(dps=60)}, digits=60) == mpmath.pi(dps=60)
    assert mpmath.mp.dps == 15


@pytest.mark.parametrize(
    ("point", "digits", "message"),
    [
        ({x: mpmath.nan}, 5, "finite"),
        ({x: mpmath.inf}, 5, "finite"),
        ({x: mpmath.mpf("1e999999999")}, 5, "exponent"),
        ({x: mpmath.pi}, 5, "no precision"),
        ([1], 5, "dict"),
        ({x: 1}, 0, "at least 1"),
    ],
)
def test_bad_input(point, digits, message):
    with pytest.raises((TypeError, ValueError), match=message):
        evaluate_mp(x, point, digits=digits)
