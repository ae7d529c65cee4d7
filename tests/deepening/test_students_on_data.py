"""Theorem 6 on the two data sets of Lin, Wang and Zhou's Section V, with small teachers."""

import json
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import exactnets as en
from exactnets import constructions as c
from exactnets.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
EPS = en.Q(1, 1000)


def trained(model, X, y, m, spike_rmse):
    train, test = np.split(np.random.default_rng(0).permutation(len(X)), [m])
    seen = set(map(tuple, X[train].tolist()))
    test = [row for row in test if tuple(X[row].tolist()) not in seen]
    model.fit(X[train].astype(float), y[train].astype(float))
    teacher = en.from_sklearn(model)
    return SimpleNamespace(
        model=model,
        teacher=teacher,
        student=en.deepen(teacher, X[train], y[train], eps=EPS),
        X=X[train],
        y=y[train],
        X_test=X[test].astype(float),
        y_test=y[test].astype(float),
        spike_rmse=spike_rmse,
    )


@pytest.fixture(scope="module")
def wine(data_dir):
    table = en.read_table(data_dir / "winequality-white.csv", target="quality")
    mlp = MLPRegressor(hidden_layer_sizes=(8, 8), learning_rate_init=0.02, max_iter=30, random_state=0)
    return trained(make_pipeline(StandardScaler(), mlp), table.X, table.y, 3265, 5.93)


@pytest.fixture(scope="module")
def mnist(data_dir):
    table = en.read_table(data_dir / "mnist01.npz", target="y")
    mlp = MLPRegressor(hidden_layer_sizes=(8,), learning_rate_init=0.01, max_iter=60, random_state=0)
    return trained(mlp, table.X / 256, 2 * table.y.astype(int) - 1, 221, 1.00)


@pytest.fixture(params=["wine", "mnist"])
def case(request):
    return request.getfixturevalue(request.param)


def rmse(predictions, labels):
    return np.sqrt(np.mean((predictions - labels) ** 2))


def in_onnxruntime(path, X):
    session = onnxruntime.InferenceSession(path)
    (feed,) = session.get_inputs()
    return np.concatenate([session.run(None, {feed.name: part})[0] for part in np.array_split(X, 50)]).ravel()


def test_the_training_error_is_exactly_zero(case):
    assert [case.student.net(row) for row in case.X] == case.y.tolist()
    assert rmse(case.teacher.evaluate(case.X.astype(float)), case.y.astype(float)) > 0.01
    assert case.student.bound <= EPS and case.student.certificate.is_about(case.student.net)


def test_on_unseen_rows_the_student_is_the_teacher(case):
    (low, high), (wide_low, wide_high) = (
        np.array(box, float).T for box in (case.student.domain, case.student.box)
    )
    assert ((case.X_test < low) | (case.X_test > high)).any()
    assert ((wide_low <= case.X_test) & (case.X_test <= wide_high)).all()
    predictions = case.student.net.evaluate(case.X_test)
    assert predictions == pytest.approx(case.model.predict(case.X_test), abs=1e-8)
    assert rmse(predictions, case.y_test) < case.y_test.std()


def test_the_spike_interpolant_errs_as_in_the_paper(case):
    predictions = c.spike_interpolant(case.X, case.y).evaluate(case.X_test)
    assert rmse(predictions, case.y_test) == pytest.approx(case.spike_rmse, rel=0.02)


def test_mnist_in_onnxruntime(mnist, tmp_path):
    mnist.student.save(tmp_path / "student.onnx")
    unseen = mnist.X_test[:50]
    X, expected = np.r_[mnist.X, unseen], np.r_[mnist.y, mnist.model.predict(unseen)]
    assert in_onnxruntime(tmp_path / "student.onnx", X) == pytest.approx(expected, abs=1e-6)


def test_mnist_is_exported_exactly_though_its_pixels_are_full_doubles(mnist):
    student = en.deepen(mnist.teacher, mnist.X[:20] * 256 / 255, mnist.y[:20], eps=EPS)
    assert student.certificate.name_of(en.Net.from_layers(student.net.to_numpy(sparse=True))) == "the student"


def test_the_whole_wine_table_from_the_command_line(wine, data_dir, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    wine.teacher.save("teacher.onnx")
    table = str(data_dir / "winequality-white.csv")
    options = ["--target", "quality", "--eps", "1e-3", "-o", "student.onnx", "--json"]
    assert main(["deepen", "teacher.onnx", table, *options]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["rows"], facts["repeats"]) == (3961, 937)
    assert main(facts["check"].split()[1:]) == 0
    assert (tmp_path / "student.onnx").stat().st_size < 10_000_000
    floats = np.loadtxt(table, delimiter=";", skiprows=1)
    assert in_onnxruntime("student.onnx", floats[:, :-1]) == pytest.approx(floats[:, -1], abs=1e-6)
