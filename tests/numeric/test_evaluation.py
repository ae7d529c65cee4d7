import pickle
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactnets as en
from exactnets import constructions as c
from exactnets.nets.blocks import Bumps
from exactnets.nets.layer import Layer
from exactnets.numeric.floats import CEILING
from exactnets.numeric.forward import compile_net

Q = en.Q
u, v = en.variables("u v")
ABS = en.Net.from_expr(abs(u - v), [u, v])
seeds = st.integers(0, 2**32)
pytestmark = pytest.mark.filterwarnings("error")


def assert_faithful(net, X):
    """Both float passes keep within their own bounds, and `evaluate` within its promise."""
    X = np.array(X, float)
    exact = [net.exact_outputs([Fraction(value) for value in x]) for x in X]
    for forward in compile_net(net).plain, compile_net(net).extended:
        with np.errstate(all="ignore"):
            values, bounds = forward(X)
        for got, bound, truth in zip(values, bounds, exact, strict=True):
            if bound < CEILING:
                assert all(abs(Fraction(a) - b) <= bound for a, b in zip(got, truth, strict=True))
    for got, truth in zip(net.evaluate(X).reshape(len(X), -1), exact, strict=True):
        assert all(abs(Fraction(a) - b) <= max(1, abs(b)) / Q(10**9) for a, b in zip(got, truth, strict=True))


def trained(sizes, random):
    return [(random.normal(0, (2 / a) ** 0.5, (b, a)), random.normal(0, 0.1, b)) for a, b in pairwise(sizes)]


@st.composite
def wild_nets(draw):
    """Thirds and sevenths of very different sizes, with rows repeated up to sign so that they cancel."""
    sizes = draw(st.lists(st.integers(1, 5), min_size=2, max_size=6))
    numbers = st.builds(
        lambda a, b, power: Q(a, b) * Q(10) ** power,
        st.integers(-3, 3),
        st.sampled_from([1, 3, 7]),
        st.sampled_from([0, 0, 0, 0, 9, -9, 18]),
    )
    layers = []
    for n_in, n_out in pairwise(sizes):
        rows = st.sampled_from([[draw(numbers) for _ in range(n_in)] for _ in range(2)])
        signs = [draw(st.sampled_from([1, -1])) for _ in range(n_out)]
        layers.append(([[sign * w for w in draw(rows)] for sign in signs], [draw(numbers) for _ in signs]))
    return en.Net.from_layers(layers)


@given(wild_nets(), seeds)
def test_narrow_nets_agree_with_exact_evaluation(net, seed):
    random = np.random.default_rng(seed)
    assert_faithful(net, random.normal(size=(12, net.n_inputs)) * 10.0 ** random.integers(-9, 9, (12, 1)))


@given(wild_nets(), seeds)
def test_slopes_are_lipschitz_constants(net, seed):
    random, slopes = np.random.default_rng(seed), compile_net(net).slopes
    for a, b in random.normal(size=(8, 2, net.n_inputs)):
        before, after = (net.exact_outputs([Fraction(value) for value in x]) for x in (a, b))
        assert max(abs(s - t) for s, t in zip(before, after, strict=True)) <= 1.001 * slopes @ abs(a - b)


@pytest.mark.parametrize("scale", [1, Q(10**6, 3), Q(1, 10**70)])
def test_dense_nets_agree_with_exact_evaluation(scale):
    random = np.random.default_rng(0)
    layers = trained([20, 30, 3, 30, 30, 10], random)
    net = en.Net.from_layers([([[scale * Fraction(w) for w in row] for row in W], b) for W, b in layers])
    assert_faithful(net, random.normal(size=(10, 20)) * 10.0 ** random.integers(-3, 3, 20))


def test_cancellation_in_a_dense_layer_is_repaired():
    random = np.random.default_rng(0)
    W = random.normal(size=(16, 16)) * 1e8
    net = en.Net.from_layers([(np.vstack([W, W + 1]), None), (np.hstack([np.eye(16), -np.eye(16)]), None)])
    X = random.normal(size=(600, 16))
    assert_faithful(net, X[:20])
    assert np.allclose(net.evaluate(X)[:20], net.evaluate(X[:20]), rtol=2e-9, atol=2e-9)


@pytest.mark.parametrize("tau", [Q(1, 1000), Q(1, 10**9), Q(1, 10**30)])
def test_the_printed_bump_does_not_cancel(tau):
    net = en.Net.from_expr(c.bump([u, v], 0, Q(7, 10), tau), [u, v])
    edge = [[0.3, -float(tau) / 3], [0.7, 0.7], [0.7 + float(tau) / 2, 0.1]]
    assert_faithful(net, [*np.random.default_rng(0).uniform(-1, 1, (30, 2)), *edge])


@given(
    seeds,
    st.sampled_from([1, 2, 5, 40]),
    st.integers(1, 30),
    st.sampled_from([Q(1), Q(1, 30), Q(1, 10**15), Q(1, 10**17), Q(1, 10**40), Q(1, 10**400), Q(10**400)]),
)
def test_bump_lookup_agrees_with_exact_evaluation(seed, d, m, tau):
    random = np.random.default_rng(seed)
    centres, heights = (
        tuple(tuple(Q(int(n), 10) for n in row) for row in random.integers(-5, 6, (m, k))) for k in (d, 2)
    )
    layers = [Layer.from_arrays(*pair) for pair in [*trained([d, 2, 2], random), *trained([4, 2], random)]]
    net = en.Net(tuple(layers), Bumps(centres, heights, tau))
    near = np.array(centres, float)[random.integers(m, size=8)]
    steps = random.uniform(-1.6, 1.6, near.shape) * (random.random(near.shape) < 2 / d)
    assert_faithful(net, [*near[:3], *(near + float(min(tau, 9)) * steps)])


def test_a_wide_sparse_net_agrees_with_its_bumps():
    random = np.random.default_rng(0)
    X = random.random((300, 5))
    net = c.spike_interpolant(X, random.normal(size=300))
    near = X + random.uniform(-1.3, 1.3, X.shape) * float(net.bumps.tau)
    assert np.allclose(net.written_out.evaluate(near), net.evaluate(near), rtol=2e-9, atol=2e-9)


def test_ordinary_nets_never_need_exact_arithmetic():
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (50, 2))
    teacher = en.Net.from_layers(trained([2, 64, 64, 1], random))
    for expr in c.gate(u, v, 50), c.gate(teacher(u, v) / 8, v, 12):
        assert compile_net(en.Net.from_expr(expr, [u, v])).plain(X)[1].max() < 1e-10
    assert compile_net(en.Net.from_layers(trained([2, *[128] * 6, 1], random))).extended(X)[1].max() < 1e-12


def test_ten_thousand_layers():
    net = c.pad(en.Net.from_expr(abs(u) / 3 - v, [u, v]), 10_000)
    X = np.random.default_rng(0).normal(size=(300, 2))
    assert compile_net(net).plain(X)[1].max() < 1e-9
    assert np.allclose(net.evaluate(X), abs(X[:, 0]) / 3 - X[:, 1], rtol=0, atol=1e-9)


def test_chunks_and_threads_keep_the_order_of_rows():
    random = np.random.default_rng(0)
    (W, b), (V, a) = layers = trained([8, 64, 8], random)
    net, X = en.Net.from_layers(layers), np.asfortranarray(random.normal(size=(7001, 8)))
    for threads in 1, 3:
        assert np.allclose(net.evaluate(X, threads=threads), np.maximum(X @ W.T + b, 0) @ V.T + a, atol=1e-12)
    assert pickle.loads(pickle.dumps(net)) == net


def test_weights_and_activations_outside_float_range():
    for first in Q(10**400), Q(1, 10**400), Q(10**300):
        net = en.Net.from_layers([([[first]], [0]), ([[1 / first]], [0])])
        assert net.evaluate([[3.0], [-1.0], [1e300]]).tolist() == pytest.approx([3, 0, 1e300])
    with pytest.raises(ValueError, match="row 1 is too large for a float"):
        en.Net.from_layers([([[10**400]], [0])]).evaluate([[0.0], [1.0]])


def test_inputs_that_floats_cannot_hold_keep_their_meaning():
    assert ABS.evaluate(np.array([[2**60 + 1, 2**60], [1, 5]])).tolist() == [1, 4]
    assert ABS.evaluate([[2**60 + 1, 2.0**60]]).tolist() == [1]
    assert ABS.evaluate([[10**400 + Q(1, 4), 10**400], [Q(1, 2), 2]]).tolist() == [0.25, 1.5]
    assert ABS.evaluate([["0.1", 0.1]]).tolist() == [float(Fraction(0.1) - Q("0.1"))]
    assert ABS.evaluate(np.zeros((0, 2))).shape == (0,)


@pytest.mark.parametrize(
    ("X", "options", "error", "message"),
    [
        ([[0, 1], [np.nan, 1]], {}, ValueError, r"X\[1, 0\] is nan"),
        ([[0, np.inf]], {}, ValueError, "inf"),
        ([1.0, 2.0], {}, ValueError, r"pass \[x\]"),
        (np.zeros((2, 3)), {}, ValueError, r"shape \(n, 2\)"),
        ([[1, 2], [3]], {}, ValueError, "differ in length"),
        ([[1j, 2]], {}, TypeError, "real numbers"),
        ([[None, 2]], {}, TypeError, r"X\[0\]\[0\]"),
        (np.ma.masked_equal([[1, 2]], 1), {}, ValueError, "masked"),
        ([[1, 2]], {"tolerance": 0}, ValueError, "evaluate_mp"),
        ([[1, 2]], {"threads": 0}, ValueError, "at least 1"),
    ],
)
def test_bad_input_names_its_cause(X, options, error, message):
    with pytest.raises(error, match=message):
        ABS.evaluate(X, **options)
