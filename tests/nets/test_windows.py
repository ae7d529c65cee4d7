"""Convolutions and maxima of any geometry: each path against the specification, read plainly."""

import json
import pickle
import random
from contextlib import suppress
from fractions import Fraction

import numpy as np
import onnxruntime
import pytest

import exactnets as en
from exactnets.checker import tensors
from exactnets.checker.tensors import Axis
from exactnets.cli.main import main
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Affine, Conv, Exact, Max, Relu, Root
from exactnets.numeric.forward import compile_net
from exactnets.numeric.plain_run import plain_run
from tests.checker.kit import STORE, values_of

SEEDS = range(40)


def numbers(rng, *shape, kind=None):
    """Floats of many sizes, sparse ones, or thirds that no float holds."""
    draw = {
        "floats": lambda: float(np.float32(rng.gauss(0, 1) * 2 ** rng.randint(-9, 1))),
        "sparse": lambda: rng.choice([0, 0, 0, 0, 1, -2]),
        "thirds": lambda: Fraction(rng.randint(-9, 9), 3),
        "long": lambda: Fraction(rng.randint(-(3**40), 3**40), 3**40),
    }[kind or rng.choice(["floats", "floats", "sparse", "thirds", "long"])]
    return ExactArray(shape, [Fraction(draw()) for _ in range(np.prod(shape))])


def axis(rng, side):
    width, stride, dilation = rng.randint(1, 3), rng.randint(1, 2), rng.randint(1, 2)
    spacing, before = rng.choice([1, 1, 1, 2]), rng.choice([-1, 0, 0, 1, 1, 2])
    count = (side * spacing + before - (width - 1) * dilation) // stride + rng.randint(0, 1)
    return Axis(side, min(max(1, count), 5), width, stride, dilation, before, spacing)


def random_net(seed, kind=None):
    """A convolution, a ReLU with a skip around it, a maximum, and another convolution."""
    rng = random.Random(seed)
    while True:
        sides = [rng.randint(2, 5) for _ in range(rng.randint(1, 2))]
        inputs, blocks = 2 * int(np.prod(sides)), []
        for source in (0, 3, 4):
            axes, groups = tuple(axis(rng, side) for side in sides), rng.randint(1, 2)
            reads, sides = 2 // groups * np.prod([a.width for a in axes]), [a.windows for a in axes]
            weights = numbers(rng, 2, reads, kind=kind), numbers(rng, 2, kind=kind)
            blocks.append(Max(source, 2, axes) if source == 3 else Conv(source, 2, axes, *weights, groups))
            if not source:
                same = ExactArray.identity(2 * int(np.prod(sides)))
                blocks += [Relu(1), Affine(((1, -same), (2, same + same)), ExactArray.zeros(len(same)))]
        with suppress(ValueError):  # A window may hold only padding.
            return en.Net(inputs, tuple(blocks))


def points(net, count=3):
    return np.random.default_rng(0).normal(size=(count, net.n_inputs)).astype("float32").astype(float)


def plainly(net, X):
    definition, store = net.encoded
    STORE.update(store)
    return [values_of(definition, list(map(Fraction, x)))[-1] for x in X.tolist()]


def exactly(net, X):
    numerators, below, _ = net.run(Exact.of([list(map(Fraction, x)) for x in X.tolist()]))
    return [[Fraction(top, below) for top in row] for row in numerators.T]


def by_the_checker(net, x):
    opened, values = tensors.Net(*net.encoded).opened, [list(map(Fraction, x))]
    for block in opened.blocks:
        if isinstance(block, tensors.Relu):
            values.append([max(z, 0) for z in values[block.source]])
            continue
        value = block.bias.entries(Fraction)
        for source, weights in block.terms:
            rows = zip(value, weights.rows(Fraction), strict=True)
            value = [b + sum(w * values[source][column] for column, w in row) for b, row in rows]
        values.append(value)
    assert opened.depth == net.depth
    return values[-1]


@pytest.fixture
def no_writing_out(monkeypatch):
    for kind in (Conv, Max):
        monkeypatch.setattr(kind, "written_out", lambda *_: pytest.fail("a block was written out"))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_blocks_their_layers_and_the_checker_agree(seed):
    net = random_net(seed)
    X, layered = points(net), en.Net.from_layers(net.layers)
    wanted = plainly(net, X)
    assert exactly(net, X) == exactly(net.written_out, X) == exactly(layered, X) == wanted
    assert by_the_checker(net, X[0].tolist()) == wanted[0]
    assert layered.depth == net.depth


@pytest.mark.parametrize("seed", SEEDS)
def test_each_float_pass_is_within_its_bound(seed, no_writing_out):
    net = random_net(seed)
    X = points(net, 6) * np.array([1, 1, 1e-9, 1e9, 2.0**-600, 0])[:, None] / 3
    wanted, compiled = exactly(net, X), compile_net(net)
    for forward, most in ((compiled.plain, 1e-11), (compiled.extended, 1e-13)):
        values, bounds = forward(X)
        assert bounds[0] < most
        for row, exact, bound in zip(values.tolist(), wanted, bounds.tolist(), strict=True):
            assert all(abs(Fraction(a) - b) <= bound for a, b in zip(row, exact, strict=True))
    assert plain_run(net, float)(X) == pytest.approx(np.array(wanted, float), rel=1e-9, abs=1e-5)


def test_evaluate_survives_cancellation_and_overflow(no_writing_out):
    kernel = ExactArray((1, 3), [Fraction(1, 3), 1, Fraction(-1, 3)])
    conv = Conv(0, 1, (Axis(4, 2, 3),), kernel, ExactArray.zeros(1), 1)
    net = en.Net(4, (conv, Max(1, 1, (Axis(2, 1, 2),))))
    assert net.evaluate([[1e15, 1, 1e15, 1e16], [1e300, 2, 1e300, 1e308]]).tolist() == [1, 2]


@pytest.mark.parametrize("seed", range(5))
def test_roots_before_windows_are_enclosed(seed, no_writing_out):
    inner = random_net(seed)
    squares = ExactArray([inner.n_inputs], [(-1) ** k * (2 + k % 2) for k in range(inner.n_inputs)])
    net = inner.after(en.Net(inner.n_inputs, (Root(0, squares, ExactArray.zeros(inner.n_inputs)),)))
    X = points(net, 1)
    centres, below, radii = net.run(Exact.of([list(map(Fraction, X[0].tolist()))]), 20)
    for centre, radius, near in zip(centres[:, 0], radii[:, 0], plainly(net, X)[0], strict=True):
        assert abs(Fraction(centre, below) - near) <= Fraction(radius, below) < 1e-2


@pytest.mark.parametrize("seed", SEEDS)
def test_files_keep_the_blocks(seed, tmp_path, no_writing_out):
    net = random_net(seed)
    for name in ("net.json", "net.npz"):
        assert net.save(tmp_path / name) and en.load(tmp_path / name) == net
    assert pickle.loads(pickle.dumps(net)) == net != random_net(seed + 1)
    assert net.save(path := tmp_path / "net.onnx", dtype="float32")
    X, read = points(net), en.load(path)
    wanted = exactly(net, X)
    assert exactly(read, X) == wanted
    (got,) = onnxruntime.InferenceSession(path).run(None, {"input": X.astype("float32")})
    assert got == pytest.approx(np.array(wanted, float), abs=1e-3)


def usual_net():
    rng = random.Random(0)

    def conv(source, *axes):
        return Conv(source, 2, axes, numbers(rng, 2, 2 * axes[0].width ** 2), numbers(rng, 2), 1)

    shift = Affine(((4, ExactArray.identity(32)),), ExactArray([32], [1] * 32))
    pool = Max(2, 2, (Axis(3, 2, 2, 2),) * 2)
    first, spaced = conv(0, *[Axis(6, 3, 3, 2, 1, 1)] * 2), conv(3, *[Axis(2, 4, 3, 1, 1, 1, 2)] * 2)
    return en.Net(72, (first, Relu(1), pool, spaced, shift))


def test_usual_windows_come_back_from_onnx_as_they_were(tmp_path, no_writing_out):
    assert usual_net().save(tmp_path / "net.onnx")
    assert en.load(tmp_path / "net.onnx").blocks == usual_net().blocks


def test_the_commands_write_nothing_out(tmp_path, capsys, no_writing_out):
    usual_net().save(path := tmp_path / "net.json")
    assert repr(usual_net()) == "Net(inputs=72, outputs=32, depth=3, convolutions=2, maxima=1)"
    assert usual_net()._repr_latex_() is None
    assert main(["info", str(path), "--json"]) == 0
    facts = {"inputs": 72, "outputs": 32, "depth": 3, "relus": [18], "convs": 2, "maxima": 1}
    assert json.loads(capsys.readouterr().out) == facts
    assert main(["info", str(path)]) == main(["convert", str(path), str(tmp_path / "net.npz")]) == 0


def test_layers_are_saved_on_request(tmp_path):
    net = random_net(0, "sparse")
    assert net.save(tmp_path / "net.npz", sparse=True)
    assert en.load(tmp_path / "net.npz").layers == net.layers
    with pytest.raises(ValueError, match="saved as exact blocks"):
        net.save(tmp_path / "net.npz", dtype="float32")


def test_a_damaged_npz_is_refused(tmp_path):
    random_net(0).save(path := tmp_path / "net.npz")
    arrays = dict(np.load(path))
    for text in (b"{", b"[]", b'{"inputs": 1, "blocks": [["max", 0, []]]}'):
        np.savez(path, **arrays | {"definition": np.frombuffer(text, np.uint8)})
        with pytest.raises(ValueError, match=r"JSON|damaged"):
            en.load(path)


def test_limits():
    ones = ExactArray((64, 9), np.ones(64 * 9))
    large = en.Net(300**2, (Conv(0, 1, (Axis(300, 300, 3, 1, 1, 1),) * 2, ones, ExactArray.zeros(64), 1),))
    with pytest.raises(ValueError, match="written out as a matrix"):
        large.to_numpy(sparse=True)
    with pytest.raises(ValueError, match="past the limits"):
        en.Net.decoded({"inputs": 1, "blocks": [["max", 0, [[1, 2**30, 2**30, 1, 1, 0, 1]]]]}, {})


def small_net():
    """max(|x0 - x1|, |x1 - x2|)"""
    gaps = Conv(0, 1, (Axis(3, 2, 2),), ExactArray((2, 2), [1, -1, -1, 1]), ExactArray.zeros(2), 1)
    return en.Net(3, (gaps, Max(1, 1, (Axis(4, 1, 4),))))


def test_claims_and_analyses_take_the_blocks():
    net, xs = small_net(), en.variables("x", 3)
    box = dict.fromkeys(xs, (0, 1))
    assert en.prove(net(xs) == en.maximum(abs(xs[0] - xs[1]), abs(xs[1] - xs[2]))).status == "proved"
    assert en.prove(net(xs) <= en.Q(9, 10), on=box).status == "refuted"
    assert en.maximize(net(xs), on=box).value == 1
    estimate, exact = en.estimate_lp(net, 1, on=box, samples=10**4), en.integrate(net(xs), on=box)
    assert estimate.low <= exact <= estimate.high


@pytest.mark.parametrize("method", ["product", "residual"])
def test_a_teacher_may_have_them(method):
    X, y = [[0, 0, 0], [1, 0, 1], [0, 1, 1]], [1, 2, 3]
    student = en.deepen(small_net(), X, y, eps=en.Q(1, 2), method=method)
    assert [student.net(x) for x in X] == y
