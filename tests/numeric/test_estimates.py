import math
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from functools import reduce
from itertools import pairwise
from multiprocessing import get_context

import mpmath
import numpy as np
import pytest

import exactnets as en
from exactnets import constructions as c
from exactnets.core.expr import NonPositiveDivisor
from exactnets.numeric.estimates import UnseenFeatures
from exactnets.numeric.program import Program
from exactnets.numeric.tape import enclose_points, record, run
from exactnets.numeric.terrain import Terrain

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


def tent(t):
    return en.relu(t + 1) - 2 * en.relu(t) + en.relu(t - 1)


def cube(d):
    xs = en.variables("x", d)
    return xs, dict.fromkeys(xs, (0, 1))


def test_slanted_features_are_found():
    tau = Q(1, 10**9)
    net, ridge = c.spike_interpolant([[0, 0]], [1], tau=tau), 10**9 * c.psi(10**9 * (u + v))
    assert_agrees(estimate(net(u + v, u - v), 1, SQUARE), spike_integral(2, 1, tau) / 2, 0.05)
    assert_agrees(estimate(1 + en.Net.from_expr(ridge, [u, v])(u, v), 1, SQUARE), 10, 0.1)
    assert_agrees(estimate(en.relu(1 - 10**12 * (u * u + v * v)), 2, SQUARE), math.sqrt(math.pi / 3e12), 0.05)


@pytest.mark.parametrize("d", [2, 20])
def test_a_slanted_pyramid_on_a_floor(d):
    xs, on = cube(d)
    sides = [a + b / 2 - Q(1, 2) for a, b in pairwise(xs)] + [xs[-1] - Q(1, 3)]
    volume = Q(2**d, math.factorial(d + 1) * 10 ** (4 * d))
    net = en.Net.from_expr(volume + en.relu(1 - 10**4 * sum(map(abs, sides))), xs)
    assert_agrees(estimate(net, 1, on), 2 * volume, 0.2)


def test_heavy_tails_of_expressions_and_of_python_functions():
    xs, on = cube(10)
    for f in math.prod(xs), lambda X: X.prod(axis=1):
        assert_agrees(estimate(f, 8, on), 9 ** (-10 / 8))


def test_curved_features_and_those_with_many_copies():
    assert_agrees(estimate(tent(10**6 * (u * u + v * v - Q(1, 2))), 1, SQUARE), math.pi / 10**6, 1)
    folded = reduce(lambda s, _: 2 * en.relu(s) - 4 * en.relu(s - Q(1, 2)), range(8), u)
    assert_agrees(estimate(1 + 10**6 * tent(10**6 * (folded - Q(1, 3))), 1, {u: (0, 1)}), 2, 1)


def test_a_feature_that_no_sample_can_reach_widens_the_interval():
    finer_than_floats = 1 + 10**30 * en.relu(1 - 10**30 * abs(u - Q(1, 3)))
    assert estimate(finer_than_floats, 1, {u: (0, 1)}).high >= 2
    # Every walk towards the needle is caught in one of a million dips.
    needle = en.relu(en.sin(10**7 * u) + en.sin(10**7 * v) - 2 + Q(1, 10**12) - abs(u - v) - abs(u + v - 1))
    assert estimate(1 + 10**60 * needle, 1, SQUARE).high > 10**30


def test_a_ridge_in_the_tail_of_its_unit_and_two_crossings_of_ridges():
    xs, on = cube(6)
    assert_agrees(
        estimate(tent(10**6 * (sum(xs) - Q(1, 2))), 1, on, confidence=0.99), Q(1, 2**5 * 120 * 10**6), 1
    )
    crossings = (tent(10**6 * (u - Q(1, 3))) + tent(10**6 * (u + Q(4, 5)))) * tent(10**6 * (v - Q(1, 5)))
    assert_agrees(estimate(1 + 10**12 * crossings, 1, SQUARE), 6)


def test_too_many_bumps_to_search_for_are_refused():
    net = c.spike_interpolant(np.arange(60_000.0).reshape(-1, 2), np.ones(30_000), tau=Q(1, 4))
    with pytest.raises(ValueError, match="change variables"):
        estimate(net(u + v, u - v), 1, SQUARE)


def test_a_dent_too_thin_for_any_sample_is_within_the_interval():
    assert_agrees(estimate(1 - tent(10**7 * u), 1, {u: (-1, 1)}), 2 - Q(1, 10**7))


def test_samples_that_are_all_zero_leave_the_upper_end_to_the_bounds():
    assert estimate(en.relu(u - 2), 2, SQUARE).high == 0
    assert 0 < estimate(en.relu(u * u - u) * v, 2, {u: (0, 1), v: (0, 1)}).high < 0.1
    assert estimate(ONE_INPUT, 2, (0, 1), against=ONE_INPUT).high == 0
    with pytest.warns(UnseenFeatures, match="every sample was 0"):
        assert estimate(lambda X: 0 * X[:, 0], 2, SQUARE).high == math.inf


def test_the_tape_agrees_with_the_program_and_its_enclosures_hold():
    random = np.random.default_rng(0)
    net = en.Net.from_layers((random.normal(size=(b, a)), random.normal(size=b)) for a, b in [(2, 5), (5, 1)])
    bump = c.spike_interpolant([[0, 0]], [1], tau=Q(1, 3))
    f = net(u * v, en.sin(3 * u)) * en.exp(v) / (3 + u) + en.log(2 + v) * en.tanh(u) - bump(u + v, en.atan(v))
    program, points = Program(f, [u, v]), random.uniform(-1, 1, (200, 2))
    (tape, _), (values, errors) = record(program, 2), program.on_floats(points, 1)
    terrain = Terrain(None, tape, 1, ((Q(-1), Q(1)),) * 2, None, is_whole=True)
    inner = run(tape, terrain.order, points, slice(None))
    assert inner[-1] == pytest.approx(values, abs=1e-12)
    assert ((terrain.ends[:, :1] <= inner) & (inner <= terrain.ends[:, 1:])).all()
    assert (abs(values) - errors <= enclose_points(tape, points)).all()
    assert (enclose_points(tape, points) <= abs(values) + 1e-11).all()


def test_values_beyond_float_range():
    assert_agrees(estimate(10**400 * u, 1, {u: (0, 2)}, samples=2**10), mpmath.mpf(2) * 10**400)
    assert_agrees(estimate(u / 10**400, 1, {u: (0, 2)}, samples=2**10), mpmath.mpf(2) / 10**400)


def test_intervals_cover_as_often_as_they_claim():
    error = c.gate(u, v, 1) - u * v
    results = [estimate(error, 1, SQUARE, samples=512, seed=seed, confidence=0.8) for seed in range(60)]
    assert 40 <= sum(result.low <= 1 / 12 <= result.high for result in results) <= 56


def test_an_executor_gives_the_same_answer():
    f = c.spike_interpolant([[0, 0]], [1], tau=Q(1, 1000))(u, v) + c.identity(u, 150) / 10**6
    f += tent(10**4 * (u * u + v * v - Q(1, 2))) / 100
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
