import json
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import exactnets as en
from exactnets import Q, strategies
from exactnets.checker import check
from exactnets.cli.main import main
from exactnets.constructions import students

from .test_deepen import EPS, METHODS, mutants, trained

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, y = (part[::2] for part in load_iris(return_X_y=True))
NAMES = np.array(["setosa", "versicolor", "virginica"])
SIGNS = (16 * np.eye(3, dtype=int)[y] - 8).tolist()
FORK = en.Net.from_layers([([[1], [-2]], [1, 1]), ([[1, 3], [2, -1]], [1, 0])])


def fitted(labels, kind=MLPClassifier):
    mlp = kind(hidden_layer_sizes=(6,), learning_rate_init=0.05, max_iter=60, random_state=0)
    return make_pipeline(StandardScaler(), mlp).fit(X, labels)


@pytest.fixture(scope="module")
def logits():
    return en.from_sklearn(fitted(y))


def outputs(net):
    return [list(net(row)) for row in X]


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=8)
@given(
    st.lists(strategies.nets(inputs=1, max_width=2), min_size=2, max_size=3),
    st.lists(strategies.rationals(-1, 1), min_size=2, max_size=3, unique=True),
    st.lists(strategies.rationals(-30, 30), min_size=9, max_size=9),
    st.sampled_from([1, 2, 3]),
)
def test_the_sum_of_the_exact_gaps_is_within_the_bound(method, parts, points, numbers, p):
    k, x = len(parts), en.variable("x")
    teacher = en.Net.from_layers([(np.eye(k), None)]).after(*parts)
    labels = [numbers[3 * row : 3 * row + k] for row in range(len(points))]
    rows = [[point] for point in points]
    student = en.deepen(teacher, rows, labels, eps=EPS, p=p, method=method, task="regression")
    assert [list(student.net(point)) for point in points] == labels
    gap = sum(abs(f - g) for f, g in zip(student.net(x), teacher(x), strict=True))
    assert en.integrate(gap**p, on=en.box({x: student.domain[0]}), measure="uniform") <= student.bound**p
    assert student.bound <= EPS


@pytest.mark.parametrize(
    "options", [{"method": name} for name in METHODS] + [{"steps": 2}, {"steps": 6}, {"c_star": 64}], ids=str
)
def test_all_outputs_share_one_set_of_bumps(options, tmp_path):
    teacher, random = trained(4, 8, 5).with_input_names(list("abcd")), np.random.default_rng(0)
    (*rows, unseen), labels = random.normal(size=(21, 4)) * [1, 1, 0, 1], random.normal(size=(20, 5))
    student = en.deepen(teacher, rows, labels, eps=EPS, **options)
    assert [student.net(row) for row in rows] == [tuple(map(Fraction, row)) for row in labels]
    assert student.net(unseen) == teacher(unseen) and student.net.input_names == tuple("abcd")
    assert sum(block.name == "bumps" for block in student.net.blocks) == (options != {"method": "slab"})
    assert "the sum of |student - teacher| over the 5 outputs" in str(student.certificate)
    student.certificate.check(reference=True)
    assert student.save(path := tmp_path / "student.json")
    assert student.certificate.name_of(en.load(path)) == "the student"


def test_floats_stay_floats(tmp_path):
    rows, labels = np.arange(12.0).reshape(4, 3), np.arange(8.0).reshape(4, 2)
    student = en.deepen(trained(3, 4, 4, 2), rows, labels, eps=EPS)
    assert student.save(tmp_path / "student.npz")
    assert student.certificate.name_of(en.load(tmp_path / "student.npz")) == "the student"


def test_many_outputs():
    labels = np.random.default_rng(0).normal(size=(2, 300))
    assert en.deepen(trained(2, 3, 300), np.eye(2), labels, eps=EPS).net(0, 1) == tuple(labels[1])
    with pytest.raises(ValueError, match="past the limit of 1,000"):
        en.deepen(trained(2, 1001), np.eye(2), [0, 1], eps=EPS)


@pytest.mark.parametrize("method", METHODS)
def test_a_changed_label_or_weight_of_any_output_fails(method):
    student = en.deepen(FORK, [[Q(-1, 2)], [Q(1, 2)]], [[1, 5], [-1, 7]], eps=EPS, method=method)
    for path, mutant in mutants(student.certificate.data):
        if path[0] in ("labels", "teacher", "student"):
            with pytest.raises(en.Rejected):
                check(mutant)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("last", [([[0, 1], [1, 0]], [0, 0]), ([[1, 0], [0, 1]], [0, Q(1, 10**9)])])
def test_no_proof_is_found_for_a_student_that_is_wrong_in_one_output(method, last, monkeypatch):
    name = {"product": "with_gate", "residual": "with_residuals", "slab": "with_slabs"}[method]
    build, spoil = getattr(students, name), en.Net.from_layers([last])
    monkeypatch.setattr(students, name, lambda *given, **options: spoil.after(build(*given, **options)))
    with pytest.raises(en.Undecided, match="do not match"):
        en.deepen(FORK, [[0], [1]], [[1, 5], [-1, 7]], eps=EPS, method=method)


def test_a_regressor_of_two_columns():
    labels = X[:, :2] * X[:, 2:]
    student = en.deepen(fitted(labels, MLPRegressor), X, labels, eps=EPS)
    assert student.classes is None and outputs(student.net) == labels.tolist()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("classes", [np.arange(3), np.array([-5, 2, 9]), NAMES], ids=str)
def test_each_row_gets_its_class(classes, method):
    model = fitted(classes[y])
    for teacher in (model, en.from_sklearn(model)):
        student = en.deepen(teacher, X, classes[y], eps=EPS, method=method)
        assert student.classes == tuple(classes) and outputs(student.net) == SIGNS


def test_rows_may_lack_some_classes(logits):
    for teacher, options in [(fitted(NAMES[y]), {}), (logits, {"classes": NAMES})]:
        assert en.deepen(teacher, X[:2], ["virginica"] * 2, eps=EPS, **options).net(X[0]) == (-8, -8, 8)
    assert en.deepen(logits, X[:2], [2, 2], eps=EPS, task="classification").net(X[0]) == (-8, -8, 8)


@pytest.mark.parametrize("labels", [NAMES[[0, 2, 1]][y], np.array([0, 2, 1])[y]], ids=["text", "numbers"])
def test_an_order_that_the_teacher_contradicts_is_asked_for(logits, labels):
    order = list(dict.fromkeys(labels.tolist()))
    for teacher in (logits, en.Squashed(logits, "softmax")):
        with pytest.raises(ValueError, match="in the order " + ", ".join(f"'{name}'" for name in order)):
            en.deepen(teacher, X, labels, eps=EPS)
        assert outputs(en.deepen(teacher, X, labels, eps=EPS, classes=order).net) == SIGNS


def test_classes_counted_from_one_are_not_taken_for_outputs(logits):
    assert outputs(en.deepen(logits, X, y + 1, eps=EPS).net) == SIGNS
    with pytest.raises(ValueError, match="--classes"):
        en.deepen(logits, X[y < 2], y[y < 2] + 1, eps=EPS)


@pytest.mark.parametrize("rows", [[0, 30], range(50)], ids=["two rows", "many"])
def test_classes_counted_from_one_are_asked_about_if_the_last_is_missing(logits, rows):
    for teacher, task in [(logits, "classification"), (en.Squashed(logits, "softmax"), None)]:
        with pytest.raises(ValueError, match="if they count from 1"):
            en.deepen(teacher, X[rows], y[rows] + 1, eps=EPS, task=task)
        student = en.deepen(teacher, X[rows], y[rows] + 1, eps=EPS, classes=[1, 2, 3])
        assert student.net(X[0]) == (8, -8, -8)


def test_three_rows_show_that_names_are_in_another_order(logits):
    with pytest.raises(ValueError, match="in the order 'low', 'middle', 'high'"):
        en.deepen(en.Squashed(logits, "softmax"), X[[0, 30, 60]], ["low", "middle", "high"], eps=EPS)


@pytest.mark.parametrize(("head", "count"), [("softmax", 10), ("sigmoid", 10), ("sigmoid", 1)])
def test_the_student_is_sure_of_its_rows(head, count):
    classes, labels = range(max(count, 2)), np.arange(10) % max(count, 2)
    student = en.deepen(en.Squashed(trained(4, count), head), X[:10], labels, eps=EPS, classes=classes)
    chances = student.model.evaluate(X[:10]).reshape(10, count)
    assert chances == pytest.approx(np.eye(len(classes))[labels, -count:], abs=1e-3)


def test_flags_in_another_order_are_matched_by_name_or_asked_about(logits):
    import pandas

    flags = pandas.get_dummies(NAMES[y])[NAMES[[2, 0, 1]]]
    assert outputs(en.deepen(fitted(NAMES[y]), X, flags, eps=EPS).net) == SIGNS
    assert outputs(en.deepen(logits, X, flags, eps=EPS, classes=NAMES).net) == SIGNS
    with pytest.raises(ValueError, match="y's columns in the order '?2'?, '?3'?, '?1"):
        en.deepen(en.Squashed(logits, "softmax"), X, flags.to_numpy(), eps=EPS)


def test_a_scikit_learn_teacher_keeps_the_order_of_its_classes():
    with pytest.raises(ValueError, match="in the order 'setosa', 'versicolor', 'virginica'"):
        en.deepen(fitted(NAMES[y]), X, NAMES[y], eps=EPS, classes=NAMES[::-1])
    assert outputs(en.deepen(fitted(y), X, NAMES[y], eps=EPS, classes=NAMES).net) == SIGNS


def test_one_column_that_the_teacher_does_not_predict_is_asked_about():
    with pytest.raises(ValueError, match="--task"):
        en.deepen(trained(4, 3), X, np.arange(len(X)) % 3, eps=EPS)


def test_flags_for_several_classes():
    flags = (X[:, :3] > X[:, :3].mean(0)).astype(int)
    model, signs = fitted(flags), (16 * flags - 8).tolist()
    net = en.from_sklearn(model)
    for teacher, task in [(model, None), (en.Squashed(net, "sigmoid"), None), (net, "classification")]:
        student = en.deepen(teacher, X, flags, eps=EPS, task=task)
        assert student.classes == (0, 1, 2) and outputs(student.net) == signs
    with pytest.raises(ValueError, match="like logits"):
        en.deepen(net, X, flags, eps=EPS)
    with pytest.raises(ValueError, match="a softmax picks one class"):
        en.deepen(en.Squashed(net, "softmax"), X, flags, eps=EPS)


@pytest.mark.parametrize("head", ["softmax", "log_softmax", "sigmoid", "tanh"])
def test_the_student_keeps_the_teachers_head(logits, head, tmp_path):
    import onnxruntime

    teacher, path = en.Squashed(logits, head), tmp_path / "student.onnx"
    student = en.deepen(teacher, X, y, eps=EPS)
    assert outputs(student.net) == SIGNS and student.teacher == logits
    assert student.save(path) and en.load(path) == student.model == en.Squashed(student.net, head)
    got = onnxruntime.InferenceSession(path).run(None, {"input": np.r_[X, X + 0.03]})[0]
    assert got[: len(X)].argmax(1).tolist() == y.tolist()
    assert got[len(X) :] == pytest.approx(teacher.evaluate(X + 0.03), abs=1e-9)


def test_one_logit_under_a_sigmoid():
    teacher = en.Squashed(en.from_sklearn(fitted(y > 0)), "sigmoid")
    student = en.deepen(teacher, X, np.where(y > 0, "tall", "short"), eps=EPS)
    assert student.classes == ("short", "tall") and ((student.model.evaluate(X) > 0.5) == (y > 0)).all()
    with pytest.raises(ValueError, match="in the order 'small', 'big'"):
        en.deepen(teacher, X, np.where(y > 0, "big", "small"), eps=EPS)


@pytest.mark.parametrize(
    ("heads", "labels", "options", "message"),
    [
        (None, X[:, 0], {}, "not whole numbers"),
        (None, X[:, :2], {}, r"3 output\(s\), but each row has 2"),
        (None, y, {"task": "regression"}, r"3 output\(s\), but each row has 1"),
        (None, X[:, :2], {"task": "classification"}, "one class for each row, or 3 flags"),
        (None, X[:, :3], {"task": "classification"}, "1 for yes"),
        (None, np.arange(len(X)) % 4, {}, "3 classes apart, but y holds 4"),
        (None, y, {"classes": [0, 1]}, "but there are 2"),
        (None, y, {"classes": [0, 1, 1]}, "named 2 times"),
        (None, y, {"classes": [0, 1, 3]}, "not one of the teacher's classes"),
        (None, y, {"classes": [0, 1, 2], "task": "regression"}, "leave one"),
        (None, [[1, 2, 3], [1, 2]], {}, "differ in length"),
        (None, y[:5], {}, "but y has 5"),
        ("tanh", X[:, :3], {"task": "regression"}, "deepen its .logits"),
        ([("softmax", [0, 1])], y, {}, "no classifier"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_labels(logits, heads, labels, options, message):
    with pytest.raises(ValueError, match=message):
        en.deepen(en.Squashed(logits, heads) if heads else logits, X, labels, eps=EPS, **options)


def test_two_targets_on_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    FORK.save("teacher.json")
    (tmp_path / "rows.csv").write_text("v,x,u\n0.5,0,7\n-2,1,3\n")
    command = "deepen teacher.json rows.csv --target u --target v --eps 1e-3 -o s.onnx"
    assert main(command.split()) == 0 and "2 outputs added up" in capsys.readouterr().out
    assert [en.load("s.onnx")(x) for x in (0, 1)] == [(7, Q(1, 2)), (3, -2)]
    assert main(["check", "s.cert", "--network", "s.onnx"]) == 0
    assert "student(x) = y in each of the 2 outputs" in capsys.readouterr().out


def test_named_classes_on_the_command_line(logits, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    en.Squashed(logits, "softmax").save("teacher.onnx")
    order = ["low", "middle", "high"]
    rows = [",".join([*map(str, row), order[label]]) for row, label in zip(X, y, strict=True)]
    (tmp_path / "rows.csv").write_text("\n".join(["a,b,c,d,kind", *rows]))
    command = ["deepen", "teacher.onnx", "rows.csv", "--target", "kind", "--eps", "1e-3", "-o"]
    assert main([*command, "s.onnx"]) == 2 and "'low', 'middle', 'high'" in capsys.readouterr().err
    assert main([*command, "s.npz"]) == 2 and "final softmax" in capsys.readouterr().err
    assert main([*command, "s.onnx", "--classes", *order]) == 0
    assert "about the logits" in capsys.readouterr().out
    assert main([*command, "s.onnx", "--json", "--classes", *order]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["classes"], facts["head"], facts["certificate"]) == (order, "softmax", "s.cert")
    assert en.load("s.onnx").evaluate(X).argmax(1).tolist() == y.tolist()
    assert main(["check", "s.cert", "--network", "s.onnx"]) == 0
    assert "the student is the net in s.onnx, before its final function" in capsys.readouterr().out
