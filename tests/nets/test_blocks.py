"""Each kind of block, against its written-out layers and against the checker's own reading of it."""

from fractions import Fraction
from math import sqrt

import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactnets as en
from exactnets import checker
from exactnets import constructions as c
from exactnets.checker.logic import Context
from exactnets.core.reals import Tie
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Affine, Bumps, Relu, Root
from exactnets.nets.wiring import pruned

quarters = st.integers(-6, 6).map(lambda n: Fraction(n, 4))


@st.composite
def graphs(draw, kinds=("affine", "affine", "relu", "relu", "bumps")):
    def array(*shape):
        return ExactArray(shape, [draw(quarters) for _ in range(shape[0] * (shape[1:] or [1])[0])])

    sizes, blocks = [draw(st.integers(1, 3))], []
    for kind in draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=8)):
        last, size = len(blocks), draw(st.integers(1, 3))
        if kind == "affine":
            sources = [last, *draw(st.lists(st.integers(0, last), max_size=2))]
            blocks.append(Affine(tuple((s, array(size, sizes[s])) for s in sources), array(size)))
        elif kind == "bumps":
            tau = draw(st.sampled_from([Fraction(1, 2), Fraction(1, 3), Fraction(9)]))
            blocks.append(Bumps(array(3, sizes[0]), array(3, size), tau, draw(st.booleans())))
        else:
            blocks.append(
                Relu(last) if kind == "relu" else Root(last, array(sizes[last]), array(sizes[last]))
            )
        sizes.append(blocks[-1].size(sizes))
    return en.Net(sizes[0], pruned(blocks, len(blocks)))


def through_layers(net, point):
    for depth, layer in enumerate(net.layers):
        values = [max(value, 0) for value in point] if depth else point
        point = [
            b + sum(w * values[j] for j, w in zip(*row, strict=True))
            for row, b in zip(layer.rows, layer.bias, strict=True)
        ]
    return point


@given(graphs(), st.lists(quarters, min_size=3, max_size=3))
def test_blocks_layers_expressions_and_the_checker_agree(net, point):
    point, xs = point[: net.n_inputs], en.variables("x", net.n_inputs)
    expected = through_layers(net, point)
    assert net.exact_outputs(point) == expected
    assert len(net.layers) == net.depth + 1
    outputs = net(*xs) if net.n_outputs > 1 else [net(*xs)]
    assert en.Net.from_expr(outputs, xs).exact_outputs(point) == expected
    (definition, arrays), (plain, more) = net.encoded, en.Net.from_layers(net.layers).encoded
    assert checker.statements.is_same_net(definition, plain, Context(arrays=arrays | more))
    assert en.Net.decoded(definition, arrays).blocks == net.blocks


@given(st.lists(quarters, min_size=4, max_size=4), st.booleans())
def test_a_bump_is_the_papers(numbers, compact):
    centre, point, tau = numbers[:2], numbers[2:], Fraction(2, 3)
    net = en.Net(2, (Bumps(ExactArray((1, 2), centre), ExactArray((1, 1), [5]), tau, compact),))
    assert net(point) == 5 * c.spike([x - y for x, y in zip(point, centre, strict=True)], tau)


@given(graphs(("affine", "relu", "root")), st.lists(quarters, min_size=3, max_size=3))
def test_roots_are_enclosed(net, point):
    point = point[: net.n_inputs]
    for value, near in zip(net.exact_outputs(point), net.rounded(400).exact_outputs(point), strict=True):
        low, high = (value, value) if isinstance(value, Fraction) else value.ends(64)
        assert low - Fraction(1, 2**300) <= near <= high + Fraction(1, 2**300) and high - low < 2**-30


def test_a_net_with_a_root_means_the_true_root():
    scale = Root(0, ExactArray([1], [Fraction(1, 2)]), ExactArray.zeros(1))
    net, x = en.Net(1, (scale,)), en.variable("x")
    assert float(net(1)) == pytest.approx(sqrt(0.5), rel=1e-15) and net(0) == 0
    with mpmath.workdps(60):
        assert abs(net.evaluate_mp([1], 60) - mpmath.sqrt(0.5)) < 1e-58
    near = net.rounded()(1)
    assert en.prove(net(x) <= near, on={x: (0, 1)}).counterexample == {x: 1}
    assert en.prove(net(x) <= near + Fraction(1, 2**60), on={x: (0, 1)})
    assert en.prove(net(x) <= x, on=x >= 0)
    twice = net.after(net)
    assert en.prove(twice(x) == x / 2, on={x: (1, 1)}, timeout=5).status == "unknown"
    with pytest.raises(Tie):
        assert twice(1) < Fraction(1, 2)
    with pytest.raises(ValueError, match="rounded"):
        assert net.layers


def residual(n_blocks, width=20):
    state = xs = en.variables("x", width)
    for _ in range(n_blocks):
        hidden = [en.relu(sum((i + j) % 5 * x for j, x in enumerate(state)) - i) for i in range(width)]
        state = [x + sum((i * j % 7 - 3) * h for j, h in enumerate(hidden)) / 64 for i, x in enumerate(state)]
    return en.Net.from_expr(state, xs)


def test_a_skip_is_an_edge():
    short, long = residual(2), residual(8)
    assert long.n_stored < 5 * short.n_stored and long.n_nonzero < 6 * short.n_nonzero
    few, many = (
        en.Net.from_expr(c.chain(xs[0], xs[1:], 2), xs) for xs in (en.variables("x", n) for n in (11, 81))
    )
    assert many.n_stored < 9 * few.n_stored
