import json

import numpy as np
import pandas
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import exactnets as en
from exactnets.cli.main import main
from exactnets.nets.arrays import ExactArray

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
EPS = en.Q(1, 1000)
X, y = (part[::5] for part in load_breast_cancer(return_X_y=True))
X = StandardScaler().fit_transform(X[:, :3])
SIGNS = (2 * y - 1).tolist()


def mlp(kind=MLPClassifier, **options):
    settings = {"learning_rate_init": 0.02, "max_iter": 60, "random_state": 0} | options
    return kind(hidden_layer_sizes=(4,), **settings)


def outputs(student):
    return list(map(student.net, X))


@pytest.mark.parametrize(
    "classes", [(0, 1), (-1, 1), (3, 7), (-7, -3), (False, True), ("bad", "good")], ids=str
)
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: make_pipeline(StandardScaler(), model),
        lambda model: GridSearchCV(make_pipeline(model), {}, cv=2),
    ],
    ids=["bare", "pipeline", "search"],
)
def test_a_classifier_gives_each_row_its_class(classes, wrap):
    labels = np.array(classes)[y]
    model = wrap(mlp()).fit(X, labels)
    student = en.deepen(model, X, labels, eps=EPS)
    assert student.classes == classes and outputs(student) == SIGNS
    assert [student.classes[student.teacher(row) > 0] for row in X] == model.predict(X).tolist()
    assert student.certificate.statement["labels"] == ExactArray.of(SIGNS, 1, "y").encoded({})


def test_labels_are_matched_to_the_teachers_classes():
    model = mlp().fit(X, 4 * y + 3)
    assert outputs(en.deepen(model, X, [[f"{4 * label + 3}.0"] for label in y], eps=EPS)) == SIGNS
    assert en.deepen(model, X[:2], [7, 7], eps=EPS).net(X[0]) == 1
    assert outputs(en.deepen(model, X, 9 * y - 4, eps=EPS, task="regression")) == (9 * y - 4).tolist()
    for labels, message in [(y, "not one of the teacher's classes"), ([None] * len(y), "neither a number")]:
        with pytest.raises(ValueError, match=message):
            en.deepen(model, X, labels, eps=EPS)


@pytest.mark.parametrize("iterations", [10, 60])
@pytest.mark.parametrize("labels", [y, 4 * y + 3], ids=["0 and 1", "3 and 7"])
def test_a_net_of_logits_is_not_fitted_to_its_classes(labels, iterations):
    net = en.from_sklearn(mlp(max_iter=iterations).fit(X, labels))
    with pytest.raises(ValueError, match="like logits"):
        en.deepen(net, X, labels, eps=EPS)
    assert outputs(en.deepen(net, X, labels, eps=EPS, task="classification")) == SIGNS
    assert outputs(en.deepen(net, X, labels, eps=EPS, task="regression")) == labels.tolist()
    assert outputs(en.deepen(net, X, SIGNS, eps=EPS)) == SIGNS


@pytest.mark.parametrize("labels", [y, 2 * y - 1, 4 * y + 3], ids=["0 and 1", "signs", "3 and 7"])
def test_a_regressor_of_two_values_keeps_them(labels):
    model = mlp(MLPRegressor, learning_rate_init=0.1).fit(X, labels)
    for teacher in (model, en.from_sklearn(model)):
        student = en.deepen(teacher, X, labels, eps=EPS)
        assert student.classes is None and outputs(student) == labels.tolist()


def test_a_classifier_on_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    en.from_sklearn(mlp().fit(X, y)).save("teacher.json")
    np.save("table.npy", np.c_[X, y])
    command = ["deepen", "teacher.json", "table.npy", "--target", "-1", "--eps", "1e-3", "-o", "s.json"]
    assert main(command) == 2 and "--task" in capsys.readouterr().err
    assert main([*command, "--task", "classification"]) == 0
    assert "-1 for class 0 and 1 for class 1" in capsys.readouterr().out
    assert list(map(en.load("s.json"), X)) == SIGNS
    assert main([*command, "--task", "regression", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["classes"] is None


@pytest.mark.parametrize("first", [StandardScaler(), "passthrough"], ids=str)
def test_columns_are_matched_by_name(first, tmp_path):
    frame = pandas.DataFrame(X, columns=["a", "b", "c"])
    model = Pipeline([("first", first), ("mlp", mlp())]).fit(frame, y)
    shuffled = frame[["b", "c", "a"]]
    for rows in (shuffled, shuffled.to_records(index=False), X, pandas.DataFrame(X)):
        assert outputs(en.deepen(model, rows, y, eps=EPS)) == SIGNS
    (tmp_path / "rows.csv").write_text("b,c,a\n1,2,3\n4,5,6\n")
    student = en.deepen(model, en.read_table(tmp_path / "rows.csv"), [0, 1], eps=EPS)
    assert (student.net(3, 1, 2), student.net(6, 4, 5)) == (-1, 1)
    for rows in (frame.rename(columns={"a": "d"}), frame[["a", "b"]], frame[["a", "b", "b"]]):
        with pytest.raises(ValueError, match="fitted on the columns 'a', 'b', 'c'"):
            en.deepen(model, rows, y, eps=EPS)
