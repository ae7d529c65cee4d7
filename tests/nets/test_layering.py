import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnets as en
from exactnets import strategies as ens

x, y, z = names = en.variables("x y z")
anywhere = ens.points(None, variables=names)


@settings(max_examples=80)
@given(st.lists(ens.expressions(names, max_kinks=5), min_size=2, max_size=3), anywhere)
def test_layers_compute_the_expressions(outputs, point):
    net = en.Net.from_expr(outputs, inputs=names)
    assert net(*[point[name] for name in names]) == tuple(output.at(point) for output in outputs)


@given(ens.nets(inputs=3), anywhere)
def test_a_net_survives_the_trip_through_an_expression(net, point):
    rebuilt = en.Net.from_expr(net(*names), inputs=names)
    values = [point[name] for name in names]
    assert rebuilt(values) == net(values) == net(*names).at(point)
    assert rebuilt.depth <= net.depth


def test_counts_follow_equation_2():
    hidden = [([[1, 0], [0, -7], [1, 1]], [0, 1, 0]), (np.ones((4, 3)), None)]
    net = en.Net.from_layers([*hidden, ([[1, 0, 0, 2]], [0])])
    assert (net.n_inputs, net.n_outputs, net.depth, net.widths, net.width) == (2, 1, 2, (3, 4), 4)
    assert net.n_parameters == (2 * 3 + 3) + (3 * 4 + 4) + 4
    assert (net.n_nonzero, net.max_weight) == (5 + 12 + 2, 7)
    assert en.Net.from_layers([*hidden, ([[1, 0, 0, 2]], [5])]).n_parameters == net.n_parameters + 1


def test_shared_and_cancelled_units_are_not_counted():
    net = en.Net.from_expr(en.relu(x) + en.relu(x) + abs(y) - abs(y), inputs=[x, y])
    assert net.widths == (1,)


def test_sparse_and_dense_matrices_give_one_net():
    weights = np.array([[0, 0.1], [0, 0], [-3, 0]])
    assert en.Net.from_layers([(scipy.sparse.csr_array(weights), None)]) == en.Net.from_layers(
        [(weights, None)]
    )


def test_ten_thousand_layers():
    deep = x
    for _ in range(10_000):
        deep = en.relu(deep - 1)
    net = en.Net.from_expr(deep, inputs=[x])
    assert (net.depth, net.width) == (10_000, 1)
    assert net(10_003) == deep.at({x: 10_003}) == net(x).at({x: 10_003}) == 3


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: en.Net.from_expr(x * y, inputs=[x, y]), "piecewise linear"),
        (lambda: en.Net.from_expr(x + y, inputs=[x]), "depends on y"),
        (lambda: en.Net.from_expr(x, inputs=[x, x]), "distinct"),
        (lambda: en.Net.from_layers([]), "at least one layer"),
        (lambda: en.Net.from_layers([([[1, 2]], [0, 0])]), "1 rows but b has 2"),
        (lambda: en.Net.from_layers([([[1]], [0]), ([[1, 2]], [0])]), "transposing"),
        (lambda: en.Net.from_layers([([[np.nan]], [0])]), r"layer 1: W\[0\]\[0\]: nan"),
        (lambda: en.Net.from_layers([([[1]], [0])])(1, 2), "takes 1 inputs, got 2"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_identity_channels_keep_floats_floats():
    u, v = en.variables("u v")
    net = en.Net.from_expr(en.relu(en.relu(u) - 1) + en.relu(u) + 5 * en.relu(v), [u, v])
    assert all(layer.weights.is_floats for layer in net.layers) and net.max_weight <= 5
