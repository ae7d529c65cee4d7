"""Constants such as pi as the ends of an interval."""

import math

import mpmath
import numpy as np
import pytest
import sympy
from matplotlib.figure import Figure

import exactnets as en
from exactnets import Q, cos, pi, relu, sin
from exactnets.core.ends import ends_of, without_smooth

x, y = en.variables("x y")
arch = {x: (0, pi)}
tent = en.minimum(x, 3 - x, 1)
BELOW = Q("3.14159265358979323846264338327950288")
ABOVE = BELOW + Q("1e-35")


def exactly(value):
    return Q(str(sympy.N(value, 70)))


@pytest.mark.parametrize(
    "end",
    [sympy.pi, -2 * sympy.pi, sympy.E, sympy.sqrt(2), sympy.pi / 10**40, sympy.exp(90), sympy.log(3)],
    ids=str,
)
def test_a_box_has_close_rational_bounds(end):
    ((low, high),) = en.box({x: (end, end + abs(end))}).bounds.values()
    assert 0 < exactly(end) - low < abs(low) / 10**15
    assert high >= exactly(end + abs(end))


def test_rational_conditions_lie_on_either_side():
    conditions = [
        x <= pi,
        ~(x < pi),
        abs(x - pi) <= Q(1, 10**20),
        en.implies(2 * pi - x < pi, x > 4),
        x == pi,
        x != pi,
        (sin(x) > 0) | (x > 4),
    ]
    for condition in conditions:
        wider, narrower = without_smooth(condition)
        for value in (3, *ends_of(pi), BELOW, ABOVE, 5):
            assert narrower.at({x: value}) <= condition.at({x: value}) <= wider.at({x: value})


@pytest.mark.parametrize(
    ("claim", "ends"),
    [
        (sin(x) >= 0, (0, sympy.pi)),
        (sin(x) <= 0, (pi, 2 * pi)),
        (cos(x) >= 0, (-sympy.pi / 2, pi / 2)),
        (abs(tent - sin(x)) <= Q(1, 6), (0, pi)),
        (x <= ABOVE, (-pi, pi)),
        (x * x <= 2, (0, sympy.sqrt(2))),
        (en.log(x) <= 1, (1, sympy.E)),
        (en.sqrt(pi - x) <= 2, (0, pi)),
    ],
    ids=repr,
)
def test_a_certificate_is_about_that_very_interval(claim, ends):
    certificate = en.prove(claim, on={x: ends}).certificate
    assert certificate.proves(claim, on={x: ends})
    assert not certificate.proves(claim, on=dict(en.box({x: ends}).bounds))


def test_a_counterexample_lies_inside():
    assert BELOW < en.prove(x <= BELOW, on=arch).counterexample[x] < exactly(sympy.pi)
    past = en.prove(sin(x) >= 0, on={x: (0, pi + Q(1, 10**30))}).counterexample[x]
    assert 0 < past - exactly(sympy.pi) <= Q(1, 10**30)
    assert en.prove(tent >= 0, on=arch).counterexample[x] < BELOW


@pytest.mark.parametrize("claim", [sin(x) > 0, x < pi])
def test_what_fails_only_at_pi_is_not_proved(claim):
    assert en.prove(claim, on={x: (1, pi)}).status == "unknown"


def test_integrals_are_enclosed():
    assert 2 in en.integrate(sin(x), on=arch)
    fine = en.integrate(x * x * y, on={x: (0, pi), y: (-sympy.pi, sympy.E)}, width=Q(1, 10**40))
    assert exactly(sympy.pi**3 * (sympy.E**2 - sympy.pi**2) / 6) in fine
    assert fine.width <= Q(1, 10**40)
    assert math.sqrt(0.5) in en.lp_norm(sin(x), 2, on={x: (-pi, pi)}, measure="uniform")
    squared = mpmath.quad(lambda t: (min(t, 3 - t, 1) - mpmath.sin(t)) ** 2, [0, 1, 2, mpmath.pi])
    assert math.sqrt(squared) in en.lp_norm(en.Net.from_expr(tent, [x])(x) - sin(x), 2, on=arch)
    assert math.pi**1.5 * 2 / 3 in en.integrate(en.sqrt(pi - x), on=arch, width=Q(1, 1000))
    assert exactly(2 * sympy.pi - 1) in en.integrate(1, on=en.box({x: (-pi, 1)}) | en.box({x: (2, pi)}))
    assert exactly(sympy.pi**3) in en.integrate(1, on=dict.fromkeys(en.variables("x", 3), (0, pi)))


def test_claims_about_integrals():
    assert en.prove(en.integral(relu(x - 1), on=arch) == (pi - 1) ** 2 / 2)
    assert en.prove(en.integral(x, on=arch) <= Q("4.9348")).status == "refuted"
    assert en.prove(en.integral(abs(tent - sin(x)), on=arch) <= pi / 6)


def test_extrema():
    assert repr(en.maximize(x * (3 - x * x), on=arch)) == "supremum 2, attained at x = 1"
    assert en.maximize(x - x**3, on=arch).value == 2 * sympy.sqrt(3) / 9
    assert en.maximize(x + y, on=arch).status == "unbounded"
    found = en.maximize(x, on=arch, width=Q(1, 10**30))
    assert found.low <= found.point[x] < exactly(sympy.pi) < found.high <= found.low + Q(1, 10**30)
    assert found.certificate.proves(x <= found.high, on=arch)
    # A spike just past the end must not count, nor one just before it be missed.
    for kink, top in ((ABOVE, 0), (BELOW, 10**40 * (exactly(sympy.pi) - BELOW))):
        rough, fine = (en.maximize(10**40 * relu(x - kink), on=arch, width=w) for w in (1e-6, 1e-30))
        assert rough.low <= top <= rough.high
        assert fine.low <= top <= fine.high < top + 1
    assert 0 in en.Enclosure((least := en.minimize(sin(x), on=arch)).low, least.high)


def test_a_square_wave():
    wave, period = en.from_sympy(sympy.sign(sympy.sin(sympy.Symbol("x")))), {x: (0, 2 * pi)}
    assert 2 * math.pi - 4 in en.lp_norm(wave - sin(x), 1, on=period)
    found = en.maximize(x * wave, on=period)
    assert found.low <= math.pi <= found.high < math.pi + 1e-5
    # Its value at the last point alone decides this one.
    found = en.maximize(x + 10 * wave, on={x: (4, 2 * pi)})
    assert found.low <= 2 * math.pi <= found.high
    assert "which side" in found.reason


def test_a_net_with_many_inputs():
    generator, xs = np.random.default_rng(0), en.variables("x", 10)
    layers = [
        (generator.normal(size=(6, 10)), generator.normal(size=6)),
        (generator.normal(size=(1, 6)), [0]),
    ]
    net = en.Net.from_layers(layers)
    found = en.maximize(net, on=[(0, sympy.pi)] * 10)
    assert found.low <= en.maximize(net, on=[(0, Q("3.14159265358979"))] * 10).value <= found.high
    cube = dict.fromkeys(xs, (0, pi))
    assert en.prove(net(*xs) <= found.high, on=cube)
    assert max(en.prove(net(*xs) <= found.low, on=cube).counterexample.values()) < BELOW


def test_slopes():
    assert en.lipschitz(x + 2 * relu(x - 3) + relu(x - 4), on=arch) == 3
    assert en.is_monotone(-relu(3 - x) - relu(x - 4), on=arch)
    assert not en.is_convex(tent, on=arch)
    for kink in (BELOW, ABOVE):
        with pytest.raises(en.Undecided, match="too near"):
            en.lipschitz(relu(x - kink), on=arch)
    with pytest.raises(ValueError, match="rational corners"):
        en.breakpoints(tent, on=arch)


def test_estimates_and_plots():
    estimate = en.estimate_lp(sin(x), 1, on=arch, samples=2**12)
    assert estimate.low <= 2 <= estimate.high < 2.1
    xs, ys = en.plot_error(tent, against=sin(x), on=arch, ax=Figure().add_subplot()).lines[0].get_data()
    assert xs[~np.isnan(ys)][[0, -1]] == pytest.approx([0, math.pi])
    assert en.plot_regions(tent, on=arch, ax=Figure().add_subplot()).get_title() == "3 linear pieces"


@pytest.mark.parametrize(
    ("value", "advice"),
    [
        (math.pi, "as en.pi$"),
        (-np.pi / 2, "as -en.pi / 2$"),
        (2 * math.pi, r"as 2 \* en.pi$"),
        (math.e, r"en.exp\(1\)"),
        (math.sqrt(2), r"en.sqrt\(2\)"),
        (3.14, r'en.Q\("3.14"\)'),
        (1.7e308, "en.Q"),
        (sympy.pi.evalf(), "Float"),
    ],
)
def test_a_rounded_constant_is_refused_with_its_exact_spelling(value, advice):
    with pytest.raises(TypeError, match=advice):
        en.box({x: (None, value)})


def test_bad_ends():
    with pytest.raises(en.EmptyDomain, match="from pi down to 3"):
        en.box({x: (pi, 3)})
    with pytest.raises(ValueError, match="cannot convert"):
        en.box({x: (0, sympy.I)})
    assert en.box({x: (-sympy.oo, sympy.oo)}).bounds == {x: (None, None)}


def test_a_mean_as_a_term_takes_a_flat_side_as_a_point():
    mean = en.integral(x * y, on={x: (0, pi), y: (3, 3)}, measure="uniform")
    assert en.prove(mean == 3 * pi / 2).status == "proved"
