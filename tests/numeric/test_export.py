import numpy as np
import pytest

import exactnets as en
from exactnets import constructions as c
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Root
from exactnets.numeric import export as exporting
from exactnets.numeric.export import RoundedWeights, export, run_layers
from exactnets.numeric.tolerances import InaccurateExport
from exactnets.numeric.trial import try_export
from exactnets.numeric.trial_points import trial_points

Q = en.Q
u, v = en.variables("u v")
GATE = en.Net.from_expr(c.gate(u, v, 4), [u, v])
pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("dtype", ["float64", np.float32])
def test_exact_weights_come_back_unchanged(dtype, sparse):
    layers = GATE.to_numpy(dtype, sparse)
    assert all(W.dtype == b.dtype == dtype and hasattr(W, "nnz") == sparse for W, b in layers)
    assert en.Net.from_layers(layers) == GATE


@pytest.mark.parametrize("sparse", [False, True])
def test_bumps_are_written_out(sparse):
    X = np.arange(200.0).reshape(100, 2)
    net = c.spike_interpolant(X, X[:, 0])
    assert (run_layers(net.to_numpy(sparse=sparse), X)[:, 0] == X[:, 0]).all()


def test_rounding_is_reported():
    with pytest.warns(RoundedWeights, match="exact .json alone"):
        en.Net.from_expr(abs(u) / 3, [u]).to_numpy()
    tenth = en.Net.from_layers([([[0.1]], [0])])
    assert [export(tenth, dtype=dtype).rounded for dtype in ("float64", "float32")] == [False, True]


def test_a_root_is_rounded_and_reported():
    net = en.Net(1, (Root(0, ExactArray([1], [2]), ExactArray([1], [1])),))
    with pytest.warns(RoundedWeights):
        ((W, b),) = net.to_numpy()
    assert (W.tolist(), b.tolist()) == ([[2**0.5]], [1])


@pytest.mark.parametrize("sparse", [False, True])
def test_an_export_shares_no_memory_with_its_net(sparse):
    net = en.Net.from_layers([([[0.1, 0.0], [0.3, 0.7]], [0.1, 0.2])])
    ((W, b),) = net.to_numpy(sparse=sparse)
    assert not sparse or W.nnz == 3
    W *= 0
    b *= 0
    assert net.evaluate([[1, 0]]).tolist() == [[0.2, 0.5]]


@pytest.mark.parametrize("compact", [False, True])
def test_centres_and_ramps_are_among_the_trial_points(compact):
    X = np.array([[7.5, -3, 2], [0.25, 0.25, 9]])
    net = c.spike_interpolant(X, [1, 1], tau=Q(1, 2**20), compact=compact)
    for form in net, net.written_out:
        points = trial_points(form)[1]
        for centre in X:
            levels = net.evaluate(points[abs(points - centre).max(axis=1) < 0.1])
            assert (points == centre).all(axis=1).any() and ((levels > 0.2) & (levels < 0.8)).sum() > 10


@pytest.mark.parametrize("start", [0, 50])
def test_the_printed_bump_is_refused_in_float32(start):
    net = en.Net.from_expr(c.bump([u, v], start, start + 1, Q(1, 10**9)), [u, v])
    with pytest.raises(InaccurateExport, match="float64.*compact=True"):
        net.to_numpy("float32")


def test_a_bump_that_random_points_miss_is_tried():
    net = c.spike_interpolant([[Q("7.1")] * 11, [Q("0.3")] * 11], [1, 2], tau=Q(1, 2**23))
    for form in net, net.written_out:
        with pytest.raises(InaccurateExport):
            form.to_numpy("float32")
        assert export(form).trial.error < 1e-6


def test_the_trial_keeps_to_the_stated_box():
    net = en.Net.from_expr(en.relu(u + v) - en.relu(u + v - 1), [u, v])
    assert export(net, dtype="float32").trial.box.tolist() == [[-1, 1], [-1, 1]]
    assert export(net, on=[(0, 2.5), (3, 4)]).trial.box.tolist() == [[0, 2.5], [3, 4]]
    with pytest.raises(InaccurateExport, match="on="):
        net.to_numpy("float32", on=en.box({u: (0, 10**9), v: (0, 1)}))


def test_slanted_kinks_are_among_the_trial_points():
    net = en.Net.from_expr(en.relu(en.relu(u + 2 * v) - Q(1, 3)), [u, v])
    _, points = trial_points(net)
    assert abs(points @ [1, 2] - 1 / 3).min() < 1e-14


def test_nan_fails_the_trial():
    with pytest.raises(InaccurateExport, match="gives nan"):
        try_export(GATE, lambda X: np.full(len(X), np.nan))


def test_what_cannot_fit_is_refused_before_it_is_built(monkeypatch):
    net = c.spike_interpolant(np.arange(4000).reshape(2000, 2), np.ones(2000))
    monkeypatch.setattr(exporting, "_memory", lambda: 10**7)
    with pytest.raises(ValueError, match="sparse=True"):
        net.to_numpy()
    monkeypatch.setattr(exporting, "_memory", lambda: 10**6)
    monkeypatch.delattr(en.Net, "written_out")
    with pytest.raises(ValueError, match="save it as .json"):
        en.Net(2, net.blocks).to_numpy(sparse=True)


def test_bad_input_names_its_cause():
    with pytest.raises(ValueError, match="float32"):
        GATE.to_numpy("float16")
    with pytest.raises(ValueError, match="takes 2 inputs"):
        GATE.to_numpy(on=[(0, 1)])
    with pytest.raises(InaccurateExport, match="too large for float32"):
        en.Net.from_layers([([[10**40]], [0])]).to_numpy("float32")
