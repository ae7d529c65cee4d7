"""A net with a head: its values against mpmath, its files, and what refuses it."""

import json
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import onnxruntime
import pytest

import exactnets as en
from exactnets.core.squashing import FUNCTIONS
from exactnets.formats.models import as_net
from exactnets.numeric.tolerances import InaccurateExport

RANDOM = np.random.default_rng(0)
NET = en.Net.from_layers((RANDOM.normal(size=(b, a)), RANDOM.normal(size=b)) for a, b in [(2, 6), (6, 5)])
MIXED = [("softmax", [4, 0]), ("tanh", [3]), ("sigmoid", [1])]
HEADS = [*FUNCTIONS, MIXED, [("log_softmax", [0, 1]), ("log_softmax", [2, 3, 4])]]


def reference(model, point):
    z = [mpmath.mpf(value.numerator) / value.denominator for value in model.logits(point)]
    values = list(z)
    for function, outputs in model.heads:
        for i in outputs:
            others = mpmath.fsum(mpmath.exp(z[j] - z[i]) for j in outputs if j != i)
            values[i] = {
                "softmax": 1 / (1 + others),
                "log_softmax": -mpmath.log1p(others),
                "sigmoid": 1 / (1 + mpmath.exp(-z[i])),
                "tanh": mpmath.tanh(z[i]),
            }[function]
    return values


@pytest.mark.parametrize("heads", HEADS, ids=str)
@pytest.mark.parametrize("scale", [1e-9, 1, 1000])
def test_values(heads, scale):
    model, X = en.Squashed(NET, heads), scale * np.random.default_rng(1).normal(size=(4, 2))
    xs = en.variables("x", 2)
    with mpmath.workdps(80):
        wanted = [reference(model, point) for point in X]
        for point, row in zip(X, wanted, strict=True):
            for got, value in zip(model.evaluate_mp(point, digits=40), row, strict=True):
                assert abs(got - value) <= 1e-39 * abs(value) or abs(value) < mpmath.mpf(2) ** -20000
    floats = np.array(wanted, float)
    for tolerance in (1e-3, 1e-9, 1e-13, 3e-16):
        assert model.evaluate(X, tolerance=tolerance) == pytest.approx(floats, rel=tolerance, abs=tolerance)
    at = dict(zip(xs, map(Fraction, X[0]), strict=True))
    assert [float(output.at(at)) for output in model(*xs)] == pytest.approx(floats[0], rel=1e-15)


@pytest.mark.parametrize("size", [1e3, 1e9, 1e20])
def test_large_logits_that_are_close(size):
    """A relative error of 1e-9 in the logits would not do."""
    model = en.Squashed(en.Net.from_layers([([[1, en.Q(1, 3)], [1, 0]], [0, 0])]), "softmax")
    assert model.evaluate([[size, 3.0]])[0] == pytest.approx([1 / (1 + np.exp(-1)), 1 / (1 + np.e)], abs=1e-9)


def test_comparisons_that_no_enclosure_decides():
    line = en.Net.from_layers([([[1], [1], [-1], [-2]], [0] * 4)])
    for function in FUNCTIONS:
        a, b, c, d = en.Squashed(line, function)(10**9)
        assert a == b and a - b == 0 and d < c and 3 * c - 3 * d + 1 > 1 and a < 1
        assert not (a < b or d >= c or c - d <= 0)
    assert 1 / en.Squashed(line, "softmax")(1000)[2] > 10**868


def test_heads_have_one_spelling():
    assert en.Squashed(NET, [("tanh", [4, 2]), ("tanh", [0, 1, 3])]) == en.Squashed(NET, "tanh") != NET
    assert pickle.loads(pickle.dumps(model := en.Squashed(NET, MIXED))) == model
    for heads in ("gelu", [], [("tanh", [5])], [("tanh", [0]), ("sigmoid", [0])], [("tanh", [0.0])]):
        with pytest.raises(ValueError, match="head"):
            en.Squashed(NET, heads)


@pytest.mark.parametrize("heads", HEADS, ids=str)
def test_files_keep_the_heads(tmp_path, heads):
    model, X = en.Squashed(NET, heads).with_input_names(["a", "b"]), RANDOM.normal(size=(3, 2))
    for name in ("net.json", "net.onnx"):
        model.save(tmp_path / name)
        assert (read := en.load(tmp_path / name)) == model and read.input_names == ("a", "b")
    (got,) = onnxruntime.InferenceSession(tmp_path / "net.onnx").run(None, {"input": X})
    assert got == pytest.approx(model.evaluate(X), rel=1e-6, abs=1e-6)
    with pytest.raises(ValueError, match=r"cannot hold the final .*\.logits"):
        model.save(tmp_path / "net.npz")
    assert not (tmp_path / "net.npz").exists()


def test_an_export_is_tried_with_its_head(tmp_path):
    net = en.Net.from_layers([([[1], [-1]], [2.0**24, 2.0**24])])
    net.save(tmp_path / "net.onnx", dtype="float32", on=(0, 1))
    with pytest.raises(InaccurateExport):
        en.Squashed(net, "softmax").save(tmp_path / "net.onnx", dtype="float32", on=(0, 1))


@pytest.mark.parametrize(
    "heads",
    [None, [], 3, [["tanh"]], [["tanh", [0.5]]], [["tanh", [9]]], [[["tanh"], [0]]], ["tanh"], "Tanh"],
)
def test_damaged_heads(tmp_path, heads):
    NET.save(path := tmp_path / "net.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"heads": heads}))
    with pytest.raises(ValueError, match="head"):
        en.load(path)


@pytest.mark.parametrize(
    "use",
    [
        as_net,
        en.architecture,
        lambda f: en.maximize(f, on=(0, 1)),
        lambda f: en.lipschitz(f, on=(0, 1)),
        lambda f: en.equivalent(f.logits, f, on=(0, 1)),
        lambda f: en.estimate_lp(f, p=2, on=[(0, 1)]),
        lambda f: en.slice_net(f, [0], [1]),
        lambda f: f.logits.after(f),
        lambda f: f.layers,
    ],
)
def test_what_needs_a_net_says_so(use):
    with pytest.raises((TypeError, ValueError, AttributeError), match=r"ends in sigmoid.*\.logits"):
        use(en.Squashed(en.Net.from_layers([([[1]], [0])]), "sigmoid"))


def test_a_final_tanh_is_estimated_and_converted_like_any_other():
    x = en.variable("x")
    f = en.Squashed(en.Net.from_layers([([[1]], [0])]), "tanh")(x)
    estimate = en.estimate_lp(f, 1, on={x: (0, 1)}, samples=2**12)
    assert estimate.low <= mpmath.log(mpmath.cosh(1)) <= estimate.high
    assert str(f.to_sympy()) == "tanh(x)"


@pytest.mark.filterwarnings("error")
def test_logits_near_the_largest_float():
    model = en.Squashed(en.Net.from_layers([([[1], [-1]], [0, 0])]), "softmax")
    assert model.evaluate([[1e308]]).tolist() == [[1, 0]]
