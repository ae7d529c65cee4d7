import math
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from multiprocessing import get_context

import mpmath
import numpy as np
import pytest

import exactnets as en
from exactnets import constructions as c
from exactnets.core.expr import NonPositiveDivisor
from exactnets.numeric.features import UnseenFeatures

Q = en.Q
u, v = en.variables("u v")
SQUARE = en.box({u: (-1, 1), v: (-1, 1)})
pytestmark = pytest.mark.filterwarnings("error")


def estimate(f, p, on, **options):
    return en.estimate_lp(f, p, on=on, **{"samples": 2**14, "confidence": 0.9999, **options})


def assert_agrees(result, truth, width=0.02):
    assert result.low <= result.value <= result.high
    assert result.low <= truth <= result.high
    assert result.high - result.low <= width * truth


def spike_integral(d, p, tau):
    """The integral of N_tau^p over R^d, in closed form."""
    shape = sum(
        math.comb(d, j) * Q(2 ** (d - j) * math.factorial(p), math.factorial(p + j)) for j in range(d + 1)
    )
    return shape * tau**d


def root(value, p):
    return (mpmath.mpf(value.numerator) / value.denominator) ** (mpmath.mpf(1) / p)


@pytest.mark.parametrize("steps", [2, 12])
def test_the_gates_error_matches_its_closed_form(steps):
    error = c.gate(u, v, steps) - u * v
    assert_agrees(estimate(error, 2, SQUARE, samples=2**11), math.sqrt(2 / 45) / 4**steps, 0.3)


def test_an_error_below_float_precision_is_sampled_exactly():
    result = estimate(c.square(u, 70) - u * u, 1, {u: (0, 1)}, samples=2**9)
    assert_agrees(result, 1 / 6 / 4**70, 0.4)


def test_each_kind_of_function_may_stand_on_either_side():
    gate = c.gate(u, v, 2)
    net = en.Net.from_expr(gate, [u, v])
    for f, against in [(net, u * v), (lambda X: X[:, 0] * X[:, 1], net), (gate, lambda X: X.prod(axis=1))]:
        assert_agrees(estimate(f, 1, SQUARE, against=against), 1 / 48, 0.1)
    assert_agrees(estimate(net(u, v) - u * v, 1, SQUARE, measure="uniform"), 1 / 192, 0.1)
    assert_agrees(estimate(net, 1, (-1, 1), against=lambda X: X.prod(axis=1)), 1 / 48, 0.1)


@pytest.mark.parametrize("p", [1, 2.5, Q(7, 2), 400])
def test_any_exponent(p):
    assert_agrees(estimate(100 * u, p, {u: (0, 1)}), 100 * (p + 1) ** (-1 / p))


def test_reciprocals_are_evaluated_on_the_domain_alone():
    assert_agrees(estimate(1 / u, 1, {u: (1, 2)}), math.log(2))
    assert_agrees(estimate(1 / u, 1, en.box({u: (-1, 2)}).where(2 * u >= 2)), math.log(2))
    with pytest.raises(NonPositiveDivisor, match="narrow the domain"):
        estimate(1 / u, 1, {u: (-1, 2)})


def test_side_conditions_and_unions():
    disc = SQUARE.where(u * u + v * v <= 1)
    assert_agrees(estimate(1, 1, disc), math.pi, 0.03)
    assert_agrees(estimate(u, 2, disc, measure="uniform"), 0.5, 0.03)
    assert_agrees(estimate(u, 1, en.box({u: (0, 2)}) | en.box({u: (1, 3)})), 4.5)
    far_apart = en.box({u: (0, 1), v: (0, 1)}) | en.box({u: (10**6, 10**6 + 2), v: (10**6, 10**6 + 1)})
    assert_agrees(estimate(1, 1, far_apart), 3)
    assert_agrees(estimate(u + v, 1, {u: (0, 2), v: (3, 3)}, measure="uniform"), 4)


@pytest.mark.parametrize(
    ("d", "tau", "p"), [(1, Q(1, 10**9), 1), (11, Q(1, 256), 2), (9, Q(1, 10**40), 1), (784, Q(1, 1024), 2)]
)
def test_bumps_are_sampled_on_purpose(d, tau, p):
    net = c.spike_interpolant([[Q(1, 10)] * d, [Q(-1, 3)] * d], [3, -4], tau=tau)
    truth = root(spike_integral(d, p, tau) * (3**p + 4**p), p)
    assert_agrees(estimate(net, p, (-1, 1), samples=2**12), truth, 0.3 if d > 100 else 0.1)


def test_bumps_that_stick_out_or_lie_outside():
    tau = Q(1, 10**6)
    net = c.spike_interpolant([[1, 1], [0, 1], [5, 0]], [1, 1, 100], tau=tau)
    assert_agrees(estimate(net, 1, SQUARE), spike_integral(2, 1, tau) * Q(3, 4))
    assert_agrees(estimate(net, 1, SQUARE.where(2 * u >= 1)), spike_integral(2, 1, tau) / 4)
    on_a_ramp = {u: (-1, Q(1, 2)), v: (1 + 5 * tau / 4, 1 + 5 * tau / 4)}
    assert_agrees(estimate(net, 1, on_a_ramp, measure="uniform"), Q(3, 4) * tau)


def test_overlapping_and_nested_bumps_count_once():
    tau = Q(1, 10**4)
    one = c.spike_interpolant([[0, 0]], [1], tau=tau)
    crowd = one(u, v) + one(u - tau, v) + one(u, v) + 10**8 * one(10**4 * u, -(10**4) * v)
    assert_agrees(estimate(crowd, 1, SQUARE), 4 * spike_integral(2, 1, tau), 0.05)


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize("d", [1, 3])
def test_a_bump_written_out_is_found_too(d, compact):
    xs, tau = en.variables("x", d), Q(1, 10**9)
    spike = c.spike([x - Q(1, 3) for x in xs], tau, compact=compact)
    for f in spike, en.Net.from_expr(spike, xs):
        assert_agrees(estimate(f, 1, dict.fromkeys(xs, (-1, 1))), spike_integral(d, 1, tau))


def test_thin_ridges_and_their_products_are_found():
    assert_agrees(estimate(c.psi(10**6 * u), 1, SQUARE), Q(6, 10**6))
    assert_agrees(estimate(c.psi(10**6 * u) * c.psi(10**6 * v), 1, SQUARE), Q(9, 10**12), 0.05)
    assert_agrees(
        estimate(en.minimum(c.psi(10**6 * u), c.psi(10**6 * v)), 1, SQUARE), Q(28, 3 * 10**12), 0.05
    )
    assert_agrees(estimate(1 + 10**9 * en.relu(10**9 * (u - 1) + 1), 1, {u: (-1, 1)}), 2.5)


def test_a_feature_that_cannot_be_located_is_not_called_zero():
    with pytest.warns(UnseenFeatures, match="every sample was 0"):
        result = estimate(en.relu(1 - 10**12 * (u * u + v * v)), 2, SQUARE)
    assert (result.value, result.high) == (0, math.inf)
    net = c.spike_interpolant([[0, 0]], [1], tau=Q(1, 10**9))
    ridge = c.psi(10**9 * (u + v))
    for hidden in net(u + v, u - v), ridge, en.Net.from_expr(ridge, [u, v])(u, v):
        with pytest.warns(UnseenFeatures, match="cannot be sampled on purpose"):
            estimate(1 + hidden, 2, SQUARE)
    assert estimate(net, 2, SQUARE, against=net).high == 0


def test_values_beyond_float_range():
    assert_agrees(estimate(10**400 * u, 1, {u: (0, 2)}, samples=2**10), mpmath.mpf(2) * 10**400)
    assert_agrees(estimate(u / 10**400, 1, {u: (0, 2)}, samples=2**10), mpmath.mpf(2) / 10**400)


def test_intervals_cover_as_often_as_they_claim():
    error = c.gate(u, v, 1) - u * v
    results = [estimate(error, 1, SQUARE, samples=512, seed=seed, confidence=0.8) for seed in range(60)]
    assert 40 <= sum(result.low <= 1 / 12 <= result.high for result in results) <= 56


def test_an_executor_gives_the_same_answer():
    f = c.spike_interpolant([[0, 0]], [1], tau=Q(1, 1000))(u, v) + c.identity(u, 150) / 10**6
    alone = estimate(f, 1, SQUARE, samples=256)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert estimate(f, 1, SQUARE, samples=256, executor=pool) == alone


ONE_INPUT = en.Net.from_layers([([[1]], [0])])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"p": Fraction(1, 2)}, ValueError, "at least 1"),
        ({"p": math.inf}, ValueError, "finite"),
        ({"p": math.nan}, ValueError, "finite"),
        ({"p": "2"}, TypeError, "must be a number"),
        ({"on": None}, ValueError, "bounded domain"),
        ({"on": {u: (0, None)}}, ValueError, "u is unbounded"),
        ({"on": {v: (0, 1)}}, ValueError, "gives u no range"),
        ({"on": {u: (1, 1)}}, ValueError, "no volume"),
        ({"on": SQUARE.where(u >= 2)}, ValueError, "empty"),
        ({"on": SQUARE.where(u + v >= 3)}, ValueError, "no sample fell"),
        ({"on": (0, 1)}, TypeError, "name the variables"),
        ({"measure": "normal"}, ValueError, "lebesgue"),
        ({"confidence": 95}, ValueError, "between 0 and 1"),
        ({"samples": 0}, ValueError, "at least 1"),
        ({"seed": -1}, ValueError, "at least 0"),
        ({"f": u <= 1}, TypeError, "is a claim"),
        ({"f": ONE_INPUT}, ValueError, "takes 1 inputs"),
        ({"f": en.Net.from_expr([u, v], [u, v])}, ValueError, "2 outputs"),
        ({"against": 0.5}, TypeError, "write it exactly"),
        ({"against": lambda X: X[0]}, ValueError, "to n values"),
        ({"against": lambda X: np.sqrt(X[:, 0])}, ValueError, "returned nan"),
        ({"against": lambda X: 1j * X[:, 0]}, TypeError, "real numbers"),
    ],
)
def test_bad_input_names_its_cause(options, error, message):
    with pytest.raises(error, match=message):
        en.estimate_lp(**{"f": u, "p": 2, "on": SQUARE, "samples": 256, **options})


def test_the_wine_interpolant_hits_every_label_and_has_the_closed_form_norm(data_dir):
    table = np.unique(np.loadtxt(data_dir / "winequality-white.csv", delimiter=";", skiprows=1), axis=0)
    X, y = table[:, :-1], table[:, -1]
    net = c.spike_interpolant(X, y)
    assert len(X) == 3961
    assert [net(x) for x in X] == y.tolist()
    assert (net.evaluate(X) == y).all()
    box = np.column_stack([X.min(axis=0) - 1, X.max(axis=0) + 1])
    truth = root(spike_integral(11, 2, net.bumps.tau) * int(y @ y), 2)
    assert_agrees(estimate(net, 2, box, samples=2**18), truth, 0.01)
