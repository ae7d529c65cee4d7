from fractions import Fraction

import pytest
from flint import ctx
from hypothesis import given
from hypothesis import strategies as st

from exactnets import smooth
from exactnets.core.balls import ball
from exactnets.strategies import rationals

activations = st.sampled_from(list(smooth.ACTIVATIONS))
variants = st.sampled_from(["cascade", "stencil"])
accuracies = st.integers(-3, 30).map(lambda bits: Fraction(2) ** -bits)
polynomials = st.lists(rationals(-9, 9), min_size=1, max_size=6)
thetas = st.sampled_from([Fraction(1, 2), Fraction(-3, 4), Fraction(3)])
points = rationals(-1, 1)


def at(p, t):
    return sum(u * t**i for i, u in enumerate(p))


def within(value, exact, bound):
    with ctx.workprec(4_000):
        return abs(value - ball(exact)) <= ball(bound + Fraction(1, 2**190))


@given(activations, polynomials.filter(lambda p: len(p) > 1 and p[-1]), accuracies, thetas, points)
def test_the_exchange_keeps_its_bound(name, p, eps, theta, t):
    trade = smooth.exchange(p, eps, activation=name, theta=theta)
    neuron = smooth.TreeNet(name, 1, [[[(trade.a, trade.mu, 0, theta)]]])
    assert len(trade.rest) == len(p) - 1 and trade.bound <= eps
    for x in (t, -1, 1):
        assert within(neuron.enclose(x, bits=200), at(p, x) - at(trade.rest, x), trade.bound)


@given(activations, variants, polynomials, accuracies, thetas, points)
def test_a_polynomial_net_keeps_its_bound(name, variant, p, eps, theta, t):
    found = smooth.polynomial_net(p, eps, activation=name, variant=variant, theta=theta)
    assert found.net.depth == 1 and found.net.widths[0] <= len(p) and found.bound <= eps
    for x in (t, -1, 0, 1):
        assert within(found.net.enclose(x, bits=200), at(p, x), found.bound)


@given(activations, variants, accuracies, points, points)
def test_the_product_gate_keeps_its_bound(name, variant, eps, u, v):
    gate = smooth.product_gate(eps, activation=name, variant=variant)
    assert gate.bound <= eps
    for x, y in ((u, v), (u, u), (u, 0), (0, 0), (1, -1)):
        assert within(gate.enclose(x, y, bits=200), x * y, gate.bound)


def test_the_stencil_has_far_smaller_weights():
    p, eps = [1, 1, 1, 1, 1], Fraction(1, 2**20)
    stencil, cascade = (smooth.polynomial_net(p, eps, variant=v).net for v in ("stencil", "cascade"))
    assert stencil.max_weight < 2**70 and cascade.max_weight > 2**250


@pytest.mark.parametrize("variant", ["cascade", "stencil"])
@pytest.mark.parametrize(
    ("name", "theta", "order"),
    [("logistic", 0, 2), ("tanh", 0, 4), ("arctan", 1, 4), ("gompertz", 0, 2), ("gompertz", -50, 1)],
)
def test_a_derivative_that_vanishes_is_named(variant, name, theta, order):
    with pytest.raises(ValueError, match=f"derivative {order} of the {name} activation vanishes"):
        smooth.polynomial_net([0] * order + [1], 1, activation=name, theta=theta, variant=variant)


@pytest.mark.parametrize("variant", ["cascade", "stencil"])
def test_a_derivative_that_is_not_needed_may_vanish(variant):
    assert smooth.polynomial_net([0, 1, 0, 1], Fraction(1, 99), theta=0, variant=variant).bound <= 0.02


@pytest.mark.parametrize(
    ("p", "eps", "options", "cause"),
    [
        ([1, 1], 0, {}, "eps must be positive"),
        ([1, 0.1], 1, {}, "float"),
        ("12", 1, {}, "list of coefficients"),
        ([1] * 30, 1, {}, "degree 29"),
        ([1, 1], 1, {"variant": "paper"}, "variant is one of"),
        ([1, 1], 1, {"activation": "relu"}, "activation is one of"),
    ],
)
def test_bad_arguments_are_named(p, eps, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        smooth.polynomial_net(p, eps, **options)
