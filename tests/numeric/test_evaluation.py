import math
import pickle
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import exactnets as en
from exactnets import constructions as c
from exactnets.constructions.gates import tooth
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Affine, Block, Bumps, Exact, Relu, Root
from exactnets.nets.wiring import pruned
from exactnets.numeric.evaluation import evaluate_with_bounds
from exactnets.numeric.floats import CEILING
from exactnets.numeric.forward import compile_net
from exactnets.numeric.patterns import Patterned, Traced
from exactnets.numeric.steps import Fused

Q = en.Q
u, v = en.variables("u v")
ABS = en.Net.from_expr(abs(u - v), [u, v])
seeds = st.integers(0, 2**32)
pytestmark = pytest.mark.filterwarnings("error")


def assert_faithful(net, X):
    """Every float pass keeps within its own bounds, and `evaluate` within its promise."""
    X, compiled = np.array(X, float), compile_net(net)
    exact = [net.rounded(600).exact_outputs([Fraction(value) for value in x]) for x in X]
    passes = [
        compiled.plain,
        compiled.extended,
        *(Patterned(net.n_inputs, compiled.steps, flag) for flag in (True, False)),
    ]
    if all(isinstance(step, Fused) for step in compiled.steps):
        passes.append(Traced(net.n_inputs, compiled.steps))
    for forward in passes:
        with np.errstate(all="ignore"):
            values, bounds = forward(X)
        for got, bound, truth in zip(values, bounds, exact, strict=True):
            if bound < CEILING:
                assert all(abs(Fraction(a) - b) <= bound for a, b in zip(got, truth, strict=True))
    for got, truth in zip(net.evaluate(X).reshape(len(X), -1), exact, strict=True):
        assert all(abs(Fraction(a) - b) <= max(1, abs(b)) / Q(10**9) for a, b in zip(got, truth, strict=True))


def bounds_without_exact_arithmetic(net, X, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(en.Net, "run")
        patch.delattr(en.Net, "written_out")
        return evaluate_with_bounds(net, X)[1]


def trained(sizes, random):
    return [(random.normal(0, (2 / a) ** 0.5, (b, a)), random.normal(0, 0.1, b)) for a, b in pairwise(sizes)]


def residual(depth, width, scale, random):
    def layer(n_in, n_out, gain=1.0):
        return ExactArray((n_out, n_in), gain * random.normal(0, n_in**-0.5, (n_out, n_in)))

    def bias(size):
        return ExactArray([size], random.normal(0, 0.1, size))

    blocks = [Affine(((0, layer(3, width)),), bias(width))]
    for x in range(1, 3 * depth, 3):
        terms = (x, ExactArray.identity(width)), (x + 2, layer(width, width, scale))
        blocks += [Affine(((x, layer(width, width)),), bias(width)), Relu(x + 1), Affine(terms, bias(width))]
    return en.Net(3, tuple(blocks))


@st.composite
def wild_nets(draw):
    """Graphs of all four kinds. Thirds and sevenths of very different sizes, in rows that cancel up to sign."""
    random = np.random.default_rng(draw(seeds))
    powers = draw(st.sampled_from([[0], [0, 0, 0, 0, 9, -9, 18], [0, 0, 0, 0, 170, -170]]))

    def numbers(*shape):
        def one():
            top, bottom, power = (int(random.choice(some)) for some in (range(-3, 4), [1, 1, 3, 7], powers))
            return Q(top, bottom) * Q(10) ** power

        return np.array([one() for _ in range(math.prod(shape))], object).reshape(shape)

    def array(*shape):
        return ExactArray(shape, numbers(*shape))

    sizes, blocks = [draw(st.integers(1, 4))], []
    kinds = st.sampled_from(["affine", "affine", "layer", "layer", "layer", "relu", "root", "bumps"])
    for kind in draw(st.lists(kinds, min_size=1, max_size=9)):
        last, size = len(blocks), int(random.choice([0, 1, 1, 1, 2, 2, 3, 3, 5, 18]))
        if kind in ("affine", "layer"):
            picks, signs = (
                random.integers(random.choice([1, 2, 18]), size=size),
                random.choice([1, -1], (size, 1)),
            )
            sources = [last, *random.integers(last + 1, size=random.integers(3)).tolist()][
                random.random() < 0.05 :
            ]
            tables = [
                numbers(picks.max(initial=0) + 1, sizes[source])[picks] * signs.astype(object)
                for source in sources
            ]
            if len(tables) > 1 and random.random() < 0.5:
                tables[0] = numbers(*tables[0].shape)
            terms = [
                (source, ExactArray(table.shape, table))
                for source, table in zip(sources, tables, strict=True)
            ]
            blocks += [Affine(tuple(terms), array(size)), *[Relu(last + 1)] * (kind == "layer")]
        elif kind == "bumps":
            blocks.append(
                Bumps(array(3, sizes[0]), array(3, size + 1), draw(st.sampled_from([Q(1, 3), Q(9)])))
            )
        else:
            blocks.append(
                Relu(last) if kind == "relu" else Root(last, array(sizes[last]), array(sizes[last]))
            )
        for block in blocks[last:]:
            sizes.append(block.size(sizes))
    assume(sizes[-1])
    return en.Net(sizes[0], pruned(blocks, len(blocks)))


@given(wild_nets(), seeds)
def test_graphs_agree_with_exact_evaluation(net, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(6, net.n_inputs)) * 10.0 ** random.integers(-9, 9, (6, 1))
    # Small fractions lie within rounding of many kinks.
    X = np.vstack([X, random.integers(-3, 4, X.shape) / random.choice([1, 3, 7], X.shape)])
    fits = [max(map(abs, net.rounded(600).exact_outputs(list(map(Fraction, x))))) < 1e308 for x in X]
    for rows in X[fits], X[fits][-1:]:
        if len(rows):
            assert_faithful(net, rows)


@given(wild_nets(), seeds)
def test_slopes_are_lipschitz_constants(net, seed):
    random, slopes = np.random.default_rng(seed), compile_net(net).slopes
    for a, b in random.normal(size=(8, 2, net.n_inputs)):
        before, after = (net.rounded(600).exact_outputs([Fraction(value) for value in x]) for x in (a, b))
        with np.errstate(all="ignore"):
            most = float(1.001 * slopes @ abs(a - b))
        assert not max(abs(s - t) for s, t in zip(before, after, strict=True)) > most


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
    bumps = en.Net(d, (Bumps(ExactArray.of(centres, 2, "X"), ExactArray.of(heights, 2, "y"), tau),))
    head, teacher = (en.Net.from_layers(trained(sizes, random)) for sizes in ([4, 2], [d, 2, 2]))
    net = head.after(teacher, bumps)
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


@pytest.mark.parametrize(("width", "gain", "bias"), [(20, 0.7, 1), (20, 1, 1), (12, 1, 0), (48, 1, 1)])
def test_deep_nets_need_no_exact_arithmetic(width, gain, bias, monkeypatch):
    random = np.random.default_rng(width)
    layers = trained([5, *[width] * 100, 2], random)
    net = en.Net.from_layers([((gain * W).astype("f4"), (bias * b).astype("f4")) for W, b in layers])
    X = random.normal(size=(20, 5))
    assert bounds_without_exact_arithmetic(net, X, monkeypatch).max() < 1e-9
    assert_faithful(net, X[:2])


@pytest.mark.parametrize("scale", [0.2, 1])
def test_a_deep_residual_net_needs_no_exact_arithmetic(scale, monkeypatch):
    random = np.random.default_rng(0)
    net, X = residual(100, 12, scale, random), random.normal(size=(20, 3))
    assert (
        bounds_without_exact_arithmetic(net, X, monkeypatch) < 1e-9 * abs(net.evaluate(X)).max(axis=1)
    ).all()
    assert_faithful(net, X[:2])


def test_the_bound_of_a_long_product_stays_small():
    xs, random = en.variables("x", 100), np.random.default_rng(0)
    net = en.Net.from_expr(c.product(xs, Q(1, 1000)), xs)
    X = random.uniform(0.97, 1, (70, 100)) * random.choice([1, -1], (70, 100))
    assert compile_net(net).traced(X)[1].max() < 1e-10
    kinks = random.choice([1, -1, 0.5, 1 - 2.0**-53, 0], (3, 100), p=[0.5, 0.3, 0.02, 0.17, 0.01])
    assert_faithful(net, [*X[:2], *kinks])


@pytest.mark.parametrize("steps", [20, 45, 60])
def test_a_net_that_amplifies_its_rounding_is_not_trusted(steps):
    """The tent doubles every error, and at thirds or sevenths the rounded orbit leaves the true one."""
    net = en.Net.from_expr(en.recurrence(u / 3, tooth).after(steps), [u])
    assert_faithful(net, [[1], [3 / 7], [0.3], [1.5], [0.75]])


def test_a_unit_whose_sign_rounding_decides_is_in_doubt():
    # In floats the first unit is exactly 0, and in truth it is not.
    net = en.Net.from_layers([([[1]], [0]), ([[Q(1, 3)]], [-1 / 3]), ([[10**17]], [0]), ([[1]], [0])])
    assert_faithful(net, [[1], [1 + 2.0**-52], [1 - 2.0**-53]])
    assert net.evaluate([1])[0] == pytest.approx(1.85, abs=0.01)


def test_roots_are_true_roots_however_they_cancel():
    roots = Root(0, ExactArray([2], [2, 8]), ExactArray.zeros(2))
    huge = Affine(((1, ExactArray((1, 2), [2 * 10**90, -(10**90)])),), ExactArray([1], [Q(1, 3)]))
    assert en.Net(2, (roots, huge)).evaluate([[1, 1], [Q(1, 7), Q(1, 7)]]).tolist() == [1 / 3, 1 / 3]


@dataclass(frozen=True)
class Largest(Block):
    """A kind that numeric/ has never heard of: the largest entry of a value."""

    source: int
    n_entries: int

    name, stretch, fields, decoded = "largest", 1.0, None, None
    sources = property(lambda self: (self.source,))

    def size(self, sizes):
        return 1

    def moved(self, place):
        return Largest(place(self.source), self.n_entries)

    def exact(self, values, bits):
        return Exact(
            values[self.source].numerators.max(axis=0, keepdims=True), values[self.source].denominator
        )

    def in_floats(self):
        return self

    def __call__(self, values):
        return values.max(axis=1, keepdims=True), np.zeros((len(values), 1))

    def pulled(self, weights):
        return [weights.repeat(self.n_entries)]


def test_a_new_kind_of_block_needs_only_its_own_methods(monkeypatch):
    random = np.random.default_rng(0)
    before = en.Net.from_layers(trained([3, 20, 20], random)).blocks
    after = Affine(((4, ExactArray((1, 1), [Q(10, 3)])),), ExactArray.zeros(1))
    net, X = en.Net(3, (*before, Largest(3, 20), after)), random.normal(size=(10, 3))
    assert_faithful(net, X)
    assert bounds_without_exact_arithmetic(net, X, monkeypatch).max() < 1e-11


def test_float_weights_never_become_fractions(monkeypatch):
    random = np.random.default_rng(0)
    net = residual(3, 20, 1, random)
    for name in "fractions", "integers":
        monkeypatch.delattr(ExactArray, name)
    with np.errstate(all="ignore"):
        assert all(each(random.normal(size=(5, 3)))[1].max() < 1e-9 for each in compile_net(net).passes())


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


def test_errors_add_up_over_every_reader():
    """Each block reads the one before twice, which doubles its error."""
    one, nothing = ExactArray.identity(1), ExactArray.zeros(1)
    third = Affine(((0, ExactArray((1, 1), [Q(1, 3)])),), ExactArray([1], [-1 / 3]))
    doublings = [Affine(((value, one), (value, one)), nothing) for value in range(1, 41)]
    assert_faithful(en.Net(1, (third, *doublings)), [[1], [1 + 2.0**-52]])


@pytest.mark.parametrize("first", [Q(1, 3), Q(2**120 + 1, 2**120)])
def test_an_error_that_passes_many_units_in_doubt_is_kept_whole(first):
    """Floats, or pairs of them, lose the first unit's value and then see only zeros."""
    lose = [([[first + 1]], [-1]), ([[1]], [-first + Q(1, 2**200)])]
    assert_faithful(en.Net.from_layers([*lose, *[([[2]], [0])] * 200]), [[1]])
