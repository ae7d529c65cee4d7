from fractions import Fraction

import numpy as np
import onnxruntime
import pytest

import exactnets as en
from exactnets.cli.main import main

from .test_deepen import EPS, METHODS

torch = pytest.importorskip("torch")
nn = torch.nn
SHAPE = (2, 6, 5)
IMAGES = np.random.default_rng(0).integers(0, 256, (24, *SHAPE)) / 255
X, UNSEEN = IMAGES[:16], IMAGES[16:]
y = np.arange(len(X)) % 3
SIGNS = (16 * np.eye(3, dtype=int)[y] - 8).tolist()
OPTIONS = {"eps": EPS, "task": "classification"}


def cnn(*, normalized=False):
    torch.manual_seed(0)
    middle = [nn.BatchNorm2d(3)] * normalized
    layers = nn.Conv2d(2, 3, 3), *middle, nn.ReLU(), nn.MaxPool2d(2, ceil_mode=True), nn.Flatten()
    module = nn.Sequential(*layers, nn.Linear(12, 3))
    with torch.no_grad():
        module(torch.tensor(X).float())
    return module.eval()


@pytest.fixture(scope="module")
def net():
    return en.from_torch(cnn(), shape=SHAPE)


def windows(net):
    return [block.name for block in net.blocks if block.name in ("conv", "max", "root")]


def in_onnxruntime(path, images):
    return onnxruntime.InferenceSession(path).run(None, {"input": images.astype(np.float32)})[0]


@pytest.mark.parametrize("method", METHODS)
def test_convolutions_and_maxima_stay_blocks(net, method):
    student = en.deepen(net, X, y, method=method, **OPTIONS)
    assert [list(student.net(image.ravel())) for image in X] == SIGNS
    assert all(student.net(image.ravel()) == net(image.ravel()) for image in UNSEEN)
    assert student.net.blocks[: len(net.blocks)] == net.blocks and windows(net) == ["conv", "max"]
    assert student.certificate.statement["teacher"] == net.encoded[0]
    student.certificate.check(reference=True)


@pytest.mark.parametrize(
    ("method", "normalized"), [("product", False), ("product", True), ("residual", False)]
)
def test_the_default_export_takes_the_modules_place(method, normalized, tmp_path):
    module, path = nn.Sequential(cnn(normalized=normalized), nn.Softmax(1)), tmp_path / "student.onnx"
    student = en.deepen(module, torch.tensor(X).float(), torch.tensor(y), method=method, **OPTIONS)
    assert student.save(path)
    loaded = en.load(path)
    assert loaded == student.model and student.certificate.name_of(loaded.logits) == "the student"
    assert windows(loaded.logits) == ["conv", *["root"] * normalized, "max"]
    assert in_onnxruntime(path, X).argmax(1).tolist() == y.tolist()
    expected = module(torch.tensor(UNSEEN).float()).detach().numpy()
    assert in_onnxruntime(path, UNSEEN) == pytest.approx(expected, abs=1e-5)


def test_a_vast_c_star_does_not_spoil_float32(net, tmp_path):
    student = en.deepen(net, X, y, c_star=2**30, **OPTIONS)
    assert student.save(tmp_path / "student.onnx")
    assert in_onnxruntime(tmp_path / "student.onnx", X) == pytest.approx(np.array(SIGNS), abs=1e-6)
    student.certificate.check(reference=True)


def test_a_refused_export_says_why_it_was_in_float32(net, tmp_path):
    student = en.deepen(net, X, np.sign(SIGNS), method="slab", eps=EPS)
    with pytest.raises(ValueError, match="onnxruntime runs convolutions only in float32"):
        student.save(tmp_path / "student.onnx")
    assert student.save(tmp_path / "student.onnx", dtype="float64")


def test_the_export_may_be_flat_and_in_doubles(net, tmp_path):
    from exactnets.formats.onnx_reader import read_model

    student, path = en.deepen(net, X, y, **OPTIONS), tmp_path / "student.onnx"
    assert student.save(path, dtype="float64", shape=None)
    assert [(port.shape, port.dtype) for port in read_model(path).inputs] == [((1, 60), "float64")]
    with pytest.raises(ValueError, match="takes 60 inputs"):
        student.save(path, shape=(7, 7))


@pytest.mark.parametrize(
    "rows",
    [X.tolist(), list(X), list(torch.tensor(X)), X.reshape(len(X), -1), np.frompyfunc(Fraction, 1, 1)(X)],
    ids=["lists", "arrays", "tensors", "flat", "fractions"],
)
def test_images_in_any_form(net, rows):
    assert list(en.deepen(net, rows, y, **OPTIONS).net(X[1].ravel())) == SIGNS[1]


def test_images_of_another_layout_are_refused(net):
    with pytest.raises(ValueError, match=r"\(2, 6, 5\), but"):
        en.deepen(net, X.transpose(0, 2, 3, 1), y, **OPTIONS)
    with pytest.raises(ValueError, match=r"X\[1\] has the shape"):
        en.deepen(net, [X[0], X[1, :1]], y[:2], **OPTIONS)


def test_on_the_command_line(net, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    net.save("teacher.onnx", dtype="float32", shape=SHAPE)
    command = [
        "deepen",
        "teacher.onnx",
        "rows.npz",
        "--target",
        "y",
        "--task",
        "classification",
        "--eps",
        "1e-3",
        "-o",
        "s.onnx",
    ]
    np.savez("rows.npz", X=X.transpose(0, 2, 3, 1), y=y)
    assert main(command) == 2 and "transpose" in capsys.readouterr().err
    np.savez("rows.npz", X=X, y=y)
    assert main(command) == 0 and main(["check", "s.cert", "--network", "s.onnx"]) == 0
    assert "the student is the net in s.onnx" in capsys.readouterr().out
    assert in_onnxruntime("s.onnx", X) == pytest.approx(np.array(SIGNS), abs=1e-6)
