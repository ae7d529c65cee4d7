import math
from dataclasses import replace
from fractions import Fraction
from functools import cache

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Max, Piecewise, Rational, cos, exp, log, pi, sign, sin, sqrt

import exactnets as en
from exactnets import smooth
from exactnets.experiments.radial import approximation, slope
from exactnets.smooth.assembly import _radius_levels, assemble
from exactnets.smooth.design import THETA, Method
from exactnets.strategies import rationals

t = sympy.Symbol("t", real=True)
half, third = Rational(1, 2), Rational(1, 3)
TARGETS = [
    (sqrt(abs(t - third)), half),
    (sign(t - third) * abs(t - third) ** (3 * half), 3 * half),
    (exp(-t) * abs(t - third) ** (5 * half), 5 * half),
    (sqrt(1 - t**2), half),
    ((1 - sqrt(t)) ** 4 * (4 * sqrt(t) + 1), 3 * half),
    (abs(t**2 - half) ** (3 * half), 3 * half),
    (sqrt(abs(sin(5 * t))), third),
    (Max(sin(5 * t), t, pi / 4), 1),
    (Piecewise((0, t < half), ((t - half) ** 2, True)), 2),
    (cos(6 * t) / (1 + t) + log(1 + t), 4),
    (3 * t**2 - 1, 3),
]
targets = st.sampled_from(TARGETS)
radii = rationals(0, 1)


@cache
def plain(g):
    return sympy.lambdify(t, g, "mpmath")


def mp(value):
    return mpmath.mpf(value.numerator) / value.denominator


def error(value, g, square):
    return abs(value - plain(g)(mp(square)))


def points(d, radius, direction):
    """The origin, an axis, the diagonal and another direction, at this radius and on the sphere."""
    for ray in ([1] + [0] * (d - 1), [1] * d, direction[:d]):
        length = Fraction(math.isqrt(sum(x * x for x in ray) * 4**40 - 1) + 1, 2**40) if any(ray) else 1
        yield from ([scale * x / length for x in ray] for scale in (radius, Fraction(-1)))
    yield [Fraction(0)] * d


@pytest.fixture(autouse=True)
def digits():
    with mpmath.workdps(60):
        yield


@cache
def profile(g, r):
    return smooth.Profile(g, r)


@settings(max_examples=100)
@given(targets, radii, radii)
def test_lemma1_bounds_the_taylor_remainder(target, a, b):
    taylor = profile(*target).taylor(a, abs(b - a) or 1)
    value = sum(u * (b - a) ** i for i, u in enumerate(taylor.coefficients))
    assert error(mp(value), target[0], b) <= mp(taylor.bound) + 1e-55


@pytest.mark.parametrize(
    ("g", "r", "least"),
    [
        (sqrt(t), half, 1),
        (abs(t - third) ** (3 * half), 3 * half, 1.5 * 2**0.5),
        (sin(9 * t), 2, 81),
        (t, half, 1),
    ],
)
def test_holder_constants_are_bounded_from_above_and_closely(g, r, least):
    assert least <= smooth.Profile(g, r).holder_constant <= 1.5 * least


def test_a_narrow_spike_does_not_escape_the_bound():
    g = Max(0, 1 - 10**6 * abs(t - Rational(3, 7)))
    assert smooth.Profile(g, 1).holder_constant >= 10**6
    bound = smooth.error_bound(smooth.radial_net(g, 1, d=2, n=4), g, 1)
    assert 0.98 <= bound.low <= 1.001 and 1 <= bound.high <= 1.02


@pytest.mark.parametrize("name", smooth.ACTIVATIONS)
@settings(max_examples=8)
@given(
    targets,
    st.sampled_from(["cascade", "stencil"]),
    st.sampled_from([None, 1, 2, 7]),
    st.integers(1, 6),
    st.sampled_from([None, None, Fraction(1, 4)]),
    radii,
    st.lists(st.integers(-5, 5), min_size=7, max_size=7),
)
def test_no_point_exceeds_the_bound(name, target, variant, d, n, tolerance, radius, direction):
    (g, r), options = target, {"n": n, "activation": name, "variant": variant, "tolerance": tolerance}
    net = smooth.radial_net(g, r, d=d, **options) if d else smooth.univariate_net(g, r, **options)
    bound = smooth.error_bound(net, g, r)
    assert bound.status == "enclosed" and net.depth == (4 if d else 2)
    for x in [
        *(points(d, radius, direction) if d else [[radius], [Fraction(0)], [Fraction(1)]]),
        bound.witness,
    ]:
        found = error(net.evaluate_mp(x, 40), g, sum(u * u for u in x) if d else x[0])
        assert found <= mp(bound.high)
    assert found >= mp(bound.low) - 1e-35


@pytest.mark.parametrize("name", smooth.ACTIVATIONS)
def test_the_bound_is_the_maximum_on_a_fine_grid_even_for_another_target(name):
    net, grid = smooth.univariate_net(sin(7 * t), 2, n=5, activation=name), np.linspace(0, 1, 401)
    values = net.evaluate(grid)
    for g, exact in ((sin(7 * t), np.sin(7 * grid)), (sin(7 * t) + t / 9, np.sin(7 * grid) + grid / 9)):
        bound, largest = smooth.error_bound(net, g, 2), np.abs(values - exact).max()
        assert largest <= bound.high <= 1.03 * largest and bound.high < bound.formula


@pytest.mark.parametrize("variant", ["cascade", "stencil"])
def test_the_slack_covers_the_distance_to_the_blend_even_when_it_is_large(variant):
    design = smooth.radial_net(sin(7 * t), 3, d=5, n=3, variant=variant).design
    built, finest = (assemble(replace(design, tolerance=eps)) for eps in (Fraction(4), Fraction(1, 2**60)))
    X = [x for radius in (Fraction(1, 3), Fraction(5, 7)) for x in points(5, radius, [1, -2, 0, 0, 3])]
    assert 0 < np.abs(built.net.evaluate(X) - finest.net.evaluate(X)).max() <= built.slack <= 4


@given(
    st.sampled_from(list(smooth.ACTIVATIONS)),
    st.sampled_from(["cascade", "stencil"]),
    st.integers(1, 30),
    st.integers(2, 30),
    radii,
    st.lists(st.integers(-5, 5), min_size=30, max_size=30),
)
def test_the_two_lowest_levels_form_the_squared_radius(name, variant, d, bits, radius, direction):
    levels, offset, eta, _ = _radius_levels(Method(name, variant, THETA), d, Fraction(1, 2**bits))
    net = smooth.TreeNet(name, d, levels)
    assert eta <= Fraction(1, 2**bits)
    for x in points(d, radius, direction):
        assert abs(mpmath.mpf(net.enclose(x, bits=99).mid()) + mp(offset - sum(u * u for u in x))) <= mp(eta)


@pytest.mark.parametrize("r", [0.5, 1.5, 2.5])
def test_the_rate_is_r_in_every_dimension_and_the_bound_is_sharp(r):
    knots = (8, 16, 32, 64)
    along_n = [approximation("tree", r, 10, n) for n in knots]
    along_d = [along_n[-1], *(approximation("tree", r, d, 64) for d in (2, 100))]
    assert slope(knots, [row["bound"] for row in along_n]) == pytest.approx(-r, abs=0.05)
    assert max(row["bound"] for row in along_d) <= 1.01 * min(row["bound"] for row in along_d)
    assert all(row["bound"] <= 1.05 * row["witnessed"] for row in along_n + along_d)


@pytest.mark.parametrize(
    ("variant", "r", "widths"), [("cascade", 3, (5, 2, 4, 31)), ("stencil", 4, (5, 4, 6, 31))]
)
def test_the_widths_are_as_documented(variant, r, widths):
    assert smooth.radial_net(exp(t), r, d=5, n=4, variant=variant).widths == widths


@pytest.mark.parametrize("r", [0.5, 1.5, 2.5])
def test_the_relu_net_has_the_same_rate(r):
    rows = [approximation("ReLU", r, 2, n) for n in (4, 8)]
    assert slope((4, 8), [row["bound"] for row in rows]) == pytest.approx(-r, abs=0.05)
    assert all(row["bound"] <= 1.05 * row["witnessed"] for row in rows)


@settings(max_examples=5)
@given(
    targets, st.integers(1, 4), st.integers(1, 4), radii, st.lists(st.integers(-5, 5), min_size=4, max_size=4)
)
def test_no_point_exceeds_the_relu_nets_bound(target, d, n, radius, direction):
    g, r = target
    net = smooth.relu_radial_net(g, r, d=d, n=n)
    bound = smooth.relu_error_bound(net, g, r, n=n)
    assert bound.status == "enclosed" and bound.radius_proof.status == "proved"
    for x in [*points(d, radius, direction), bound.witness]:
        found = error(mp(net(x)), g, sum(u * u for u in x))
        assert found <= mp(bound.high)
    assert found >= mp(bound.low) - 1e-35


def test_a_saved_relu_net_has_its_bound_until_it_is_edited(tmp_path):
    smooth.relu_radial_net(t**2, 2, d=2, n=4).save(tmp_path / "net.json")
    net = en.load(tmp_path / "net.json")
    assert smooth.relu_error_bound(net, t**2, 2, n=4).high == pytest.approx(1 / 64, rel=0.03)
    last = net.layers[-1].weights, [Fraction(1, 2**90)]
    with pytest.raises(ValueError, match="rejected"):
        smooth.relu_error_bound(en.Net.from_layers((*net.layers[:-1], last)), t**2, 2, n=4)


@pytest.mark.parametrize(
    ("g", "r", "cause"),
    [
        (abs(t - third), 3 * half, "derivative 1 of g is not continuous at t = 1/3; take r <= 1"),
        (abs(t - third) ** (3 * half), 2, "cannot be bounded near t = 0.333"),
        (abs(t - third) ** half, Rational(501, 1000), "cannot be bounded"),
        (abs(cos(5 * t)), 2, "cannot be bounded near t = 0.314"),
        (sign(cos(5 * t)), half, "cannot be bounded near t = 0.314"),
        (Piecewise((0, t < half), (1, True)), half, "not continuous at t = 1/2"),
        (Piecewise((1, sympy.Eq(t, half)), (0, True)), 1, "not continuous at t = 1/2"),
        (sign(t), 1, "not continuous at t = 0"),
        (sqrt(sympy.Symbol("t", positive=True)), 1, "cannot be bounded near t = 0"),
        (1 / (t - third), 1, "cannot be bounded"),
        (log(t), half, "cannot be bounded"),
        (sqrt(t - half), half, "not a finite real number"),
        (sympy.floor(3 * t), 1, "holds floor"),
        (t * sympy.Symbol("c"), 1, "one symbol"),
        (t**1.5, 1, "float 1.5"),
        ("t**2", 1, "SymPy expression"),
        (t, 1.5, "float 1.5"),
        (t, 0, "r must be positive"),
        (t, 100, "limit"),
    ],
)
def test_a_target_without_the_stated_smoothness_is_refused(g, r, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        smooth.radial_net(g, r, d=2, n=4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"d": 0}, "d must be at least 1"),
        ({"d": None}, "d must be a whole number"),
        ({"n": 10**6}, "limit"),
        ({"theta": 0}, "derivative 2 of the logistic activation vanishes"),
        ({"tolerance": -1}, "tolerance must be positive"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        smooth.radial_net(t, 1, **{"d": 2, "n": 4} | options)


def test_a_search_out_of_time_gives_no_number():
    with pytest.raises(en.Undecided):
        smooth.error_bound(smooth.univariate_net(t, 1, n=2), t, 1, timeout=1e-9)
