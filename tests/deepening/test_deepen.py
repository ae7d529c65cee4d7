import copy
import json
import math
import time
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnets as en
from exactnets import Q, strategies
from exactnets import constructions as c
from exactnets.checker import check, read_ratio, write_ratio
from exactnets.checker.interpolation.spacing import are_apart
from exactnets.cli.main import main
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Affine, Relu, Root

METHODS = ["product", "residual", "slab"]
x, y = en.variables("x y")
LINE = en.Net.from_layers([([[1]], [0])])
TWO_ROWS = [[Q(-1, 2)], [Q(1, 2)]], [1, -1]
EPS = Q(1, 100)


def trained(*sizes):
    random = np.random.default_rng(0)
    shapes = zip(sizes[1:], sizes, strict=False)
    return en.Net.from_layers(
        [(random.normal(size=shape) / shape[1], random.normal(size=shape[0])) for shape in shapes]
    )


@pytest.mark.parametrize(
    ("options", "l1", "l2", "sup"),
    [
        ({"steps": 0, "c_star": 1}, Q(371, 408), Q(39919, 31212), 1),
        ({"steps": 1, "c_star": 1}, Q(15, 16), Q(54821, 41616), 1),
        ({"method": "residual"}, Q(15, 16), Q(21, 16), Q(9, 8)),
    ],
)
def test_known_errors(options, l1, l2, sup):
    student = en.deepen(LINE, *TWO_ROWS, eps=10, on=[(-1, 1)], tau=Q(1, 8), **options)
    f, interval = student.net(x), en.box({x: (-1, 1)})
    assert (en.lp_norm(f - x, 1, on=interval), en.integrate((f - x) ** 2, on=interval)) == (l1, l2)
    assert en.maximize(abs(f), on=interval).value == sup


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=12)
@given(
    strategies.nets(inputs=2, max_width=2),
    st.dictionaries(
        st.tuples(*[strategies.rationals(-1, 1)] * 2), strategies.rationals(-3, 3), min_size=2, max_size=3
    ),
    st.sampled_from([1, 2, 3]),
)
def test_the_exact_distance_is_within_the_bound(method, teacher, data, p):
    student = en.deepen(teacher, list(data), list(data.values()), eps=EPS, p=p, method=method)
    assert all(student.net(point) == label for point, label in data.items())
    domain = en.box(dict(zip((x, y), student.domain, strict=True)))
    error = abs(student.net(x, y) - teacher(x, y))
    assert en.integrate(error**p, on=domain, measure="uniform") <= student.bound**p <= EPS**p
    assert math.log2(student.tau).is_integer() and 3 * student.tau <= student.separation * 3 / 2


@pytest.mark.parametrize("method", METHODS)
def test_a_trained_net_with_a_constant_column(method):
    teacher, random = trained(12, 16, 16, 16, 1), np.random.default_rng(1)
    X, labels = random.normal(size=(60, 12)), random.normal(size=60)
    X[:, 3] = 7
    student = en.deepen(teacher, [*X, X[0]], [*labels, labels[0]], eps=EPS, method=method, distortion=5)
    assert (student.n_rows, student.n_repeats) == (60, 1)
    assert [student.net(row) for row in X] == list(map(Fraction, labels))
    unseen = 1.5 * random.normal(size=12)
    assert student.net(unseen) == teacher(unseen)
    assert student.net.depth == 3 + (method == "product")
    student.certificate.check(reference=True)
    if method == "product":
        assert all(low < value < high for value, (low, high) in zip(unseen, student.box, strict=True))
        assert math.log2(student.c_star).is_integer()


@pytest.mark.parametrize("sizes", [(10, 8, 1), (200, 4, 1), (30, 1), (3, 40, 40, 1)], ids=str)
def test_teachers_of_any_shape(sizes):
    X = np.random.default_rng(2).normal(size=(5, sizes[0]))
    assert en.deepen(trained(*sizes), X, range(5), eps=EPS, timeout=60).net(X[3]) == 3


def teacher_with(kind):
    random = np.random.default_rng(3)

    def array(*shape):
        return ExactArray(shape, random.normal(size=shape))

    first, rows = Affine(((0, array(4, 3)),), array(4)), (random.normal(size=(30, 3)), random.normal(size=30))
    match kind:
        case "skips":
            last = Affine(((4, array(1, 4)), (2, array(1, 4)), (0, array(1, 3))), array(1))
            return en.Net(3, (first, Relu(1), Affine(((2, array(4, 4)),), array(4)), Relu(3), last))
        case "roots":
            root = Root(1, ExactArray([4], [2, 3, -5, 7]), array(4))
            return en.Net(3, (first, root, Relu(2), Affine(((3, array(1, 4)),), array(1))))
        case "a scaler":
            return trained(3, 4, 1).after(en.Net.from_layers([(np.diag([Q(1, 3), 7, Q(2, 9)]), [1, 2, 3])]))
        case "bumps":
            return c.spike_interpolant(*rows, compact=False)
    return en.deepen(trained(3, 4, 4, 1), *rows, eps=EPS).net


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["skips", "roots", "a scaler", "bumps", "bumps and a gate"])
def test_teachers_with_any_blocks(kind, method):
    teacher, (*X, unseen) = teacher_with(kind), np.random.default_rng(4).normal(size=(9, 3))
    if kind == "roots" and method != "product":
        with pytest.raises(ValueError, match="use the product method"):
            en.deepen(teacher, X, range(8), eps=EPS, method=method)
        return
    student = en.deepen(teacher, X, range(8), eps=EPS, method=method, timeout=60)
    assert list(map(student.net, X)) == list(range(8))
    assert abs(student.net(unseen) - teacher(unseen)) <= (Q(1, 2**200) if kind == "roots" else 0)
    deepest = teacher.depth if method == "slab" else max(teacher.depth, 2)
    assert student.net.depth == deepest + (method == "product")
    assert student.certificate.name_of(teacher) == "the teacher"
    student.certificate.check(reference=True)


@pytest.mark.parametrize("depth", [0, 2, 4])
@pytest.mark.parametrize(
    "labels", [range(-99, 201), [0] * 300, [0] * 299 + [1], [3, 0] * 150, [Q(1, 3)] * 300]
)
def test_widths_are_those_of_the_layers(depth, labels):
    rows = np.arange(300)[:, None]
    student = c.product_student(trained(1, *[2] * depth, 1), rows, labels, tau=Q(1, 4), c_star=3)
    for net in (student, c.pad(c.spike_interpolant(rows, labels), 4)):
        assert net.widths == tuple(layer.n_outputs for layer in net.layers[:-1])


@pytest.mark.parametrize("entry", [float, "{:.6f}".format, Fraction], ids=["float", "text", "Fraction"])
def test_the_time_limit_holds_on_many_rows(entry):
    X = np.random.default_rng(0).random((200_000, 10))
    rows = X if entry is float else np.frompyfunc(entry, 1, 1)(X[:20_000]).repeat(10, 0)
    start = time.process_time()
    with pytest.raises(en.Undecided, match="time limit"):
        en.deepen(trained(10, 32, 1), rows, X[:20_000, 0].repeat(10), eps=EPS, timeout=0.3)
    assert time.process_time() - start < 1.3


@pytest.mark.parametrize("steps", [2, 40])
def test_gates_of_any_size(steps):
    student = en.deepen(trained(1, 3, 1), *TWO_ROWS, eps=EPS, steps=steps)
    assert student.net(Q(1, 2)) == -1 and student.net.depth == 3 + steps


def test_the_separation_is_exact():
    student = en.deepen(trained(2, 1), [["0.1", "0.1"], ["0.4", "0.5"], [9, 9]], [1, 2, 3], eps=EPS)
    assert (student.separation, student.separation_radius) == (Q(2, 5), Q(1, 4))


def mutants(data):
    """Copies with one number of the student's statement changed."""
    paths = [("theorems", -1, "statement")]
    for path in paths:
        mutant = holder = json.loads(json.dumps(data))  # The rows and the centres are then two objects.
        for key in path[:-1]:
            holder = holder[key]
        value = holder[path[-1]]
        if isinstance(value, dict | list):
            paths += [(*path, key) for key in (value if isinstance(value, dict) else range(len(value)))]
        elif isinstance(value, str) and not value.isalpha():
            holder[path[-1]] = write_ratio(Fraction(*read_ratio(value)) * Q(9, 8) + Q(1, 64))
            yield path[3:], mutant


def test_a_changed_label_centre_or_weight_fails():
    teacher = en.Net.from_layers([([[1], [-2]], [1, 1]), ([[1, 3]], [1])])
    for method in METHODS:
        student = en.deepen(teacher, *TWO_ROWS, eps=EPS, method=method)
        for path, mutant in mutants(student.certificate.data):
            try:
                check(mutant)
            except en.Rejected:
                continue
            # What survives is a true statement, about another net or with other constants.
            assert path[0] not in ("labels", "teacher", "student"), path
            assert path[0] != "rows" or not en.Certificate(mutant).is_about(student.net), path


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "change",
    [{"bound": "0"}, {"distortion": "1000"}, {"tau": "1"}, {"p": 50}, {"domain": [["1/2", "1/2"]]}],
    ids=str,
)
def test_false_statements_are_rejected(method, change):
    data = copy.deepcopy(en.deepen(LINE, *TWO_ROWS, eps=EPS, method=method).certificate.data)
    data["theorems"][-1]["statement"] |= change
    with pytest.raises(en.Rejected):
        check(data)


def test_overlapping_bumps_and_a_low_c_star_are_rejected():
    data = en.deepen(LINE, *TWO_ROWS, eps=100, tau=Q(1, 4)).certificate.data
    wider = c.product_student(LINE, *TWO_ROWS, tau=Q(3, 8), c_star=8)
    for change, reason in [
        ({"tau": "3/8"}, "another tau"),
        ({"tau": "3/8", "student": wider.encoded[0]}, "overlap"),
        ({"c_star": "1"}, None),
        ({"box": [["0", "1"]]}, "leaves out"),
    ]:
        mutant = copy.deepcopy(data)
        mutant["theorems"][-1]["statement"] |= change
        with pytest.raises(en.Rejected, match=reason):
            check(mutant)


@given(
    st.lists(st.tuples(*[st.integers(0, 30)] * 3), min_size=1, max_size=60, unique=True),
    st.fractions(Q(1, 2), 4),
)
def test_spacing_against_all_pairs(points, distance):
    exact = [[Fraction(value, 3) * 3 for value in point] for point in points]
    slow = all(
        max(abs(a - b) for a, b in zip(p, q, strict=True)) >= distance
        for i, p in enumerate(exact)
        for q in exact[:i]
    )
    assert are_apart(exact, distance, lambda: None) == slow


def test_check_names_the_net(tmp_path, capsys):
    student = en.deepen(LINE, *TWO_ROWS, eps=EPS)
    student.certificate.save(tmp_path / "s.cert")
    other = c.product_student(LINE, [[Q(-1, 2)], [Q(1, 3)]], [1, -1], tau=student.tau, c_star=student.c_star)
    for net, status, shown in [
        (student.net, 0, "the student is"),
        (LINE, 0, "the teacher is"),
        (other, 1, "not about"),
    ]:
        net.save(tmp_path / "net.json")
        assert main(["check", str(tmp_path / "s.cert"), "--network", str(tmp_path / "net.json")]) == status
        assert shown in capsys.readouterr().out


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (([[0], [0]], [1, 2]), {}, r"X\[0\] and X\[1\]"),
        (([[0, 1]], [1]), {}, "takes 1 inputs"),
        (TWO_ROWS, {"tau": 1}, "overlap"),
        (TWO_ROWS, {"tau": Q(1, 4)}, "above eps"),
        (TWO_ROWS, {"c_star": Q(1, 4)}, "exceeds c_star"),
        (TWO_ROWS, {"method": "other"}, "method"),
        (TWO_ROWS, {"task": "other"}, "task"),
        (TWO_ROWS, {"on": en.box({x: (0, None)})}, "bounded box"),
        (TWO_ROWS, {"p": Q(1, 2)}, "p must"),
        (([[0]], [1]), {}, "single point"),
    ],
)
def test_bad_input(rows, options, message):
    with pytest.raises(ValueError, match=message):
        en.deepen(LINE, *rows, eps=EPS, **options)
