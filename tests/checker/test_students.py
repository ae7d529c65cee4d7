"""The rule for students."""

from fractions import Fraction

import pytest

from exactnets.checker import Rejected, check, describe, write_ratio

from .kit import add, array, binary, certificate, graph, layer, net, theorem, vector, zeros

METHODS = ["product", "residual", "slab"]
FALSE = {"variables": [], "definitions": [graph(0, [["and", []], ["sum", "0", [], []], ["<", 1, 1]], [0, 2])]}


def theorems_of(name, **changes):
    theorems = vector(f"student-{name}")["theorems"]
    theorems[-1]["statement"] |= changes
    return theorems


@pytest.mark.parametrize("method", METHODS)
def test_a_false_claim_cannot_ride_on_a_student(method, reject):
    *lemmas, student = theorems_of(method, **FALSE)
    steps = [["use", 0, []], ["clash", 0, 1]]
    reject("fields", *lemmas, student, theorem(FALSE, steps, lemmas=[student]))


def test_a_student_is_no_lemma(reject):
    (student,) = theorems_of("residual")
    reject("cannot serve as a lemma", student, theorem(FALSE, [], lemmas=[student]))


@pytest.mark.parametrize(
    ("path", "extra"),
    [
        ([], {"c_star": "0"}),
        (["teacher"], {"bumps": {}}),
        (["student"], {"nodes": []}),
        (["rows"], {"centres": ["7", "8"]}),
    ],
)
def test_a_field_that_goes_unchecked_is_refused(path, extra, reject):
    (student,) = theorems_of("residual")
    holder = student["statement"]
    for key in path:
        holder = holder[key]
    holder |= extra
    reject("field", student)


def changed_student(value, block):
    """The student whose blocks are the teacher's three, the bumps, and the sum of both."""
    (student,) = theorems_of("shared")
    student["statement"]["student"]["blocks"][value - 1 : value] = [block]
    return student


def test_the_bumps_are_those_of_the_statement(reject):
    bumps = theorems_of("shared")[0]["statement"]["student"]["blocks"][3]
    for field, other, reason in [
        (1, bumps[1] | {"denominator": "1"}, "do not stand at the rows"),
        (3, "1/4", "another tau"),
        (2, array([[-1], [-1]]), "does not fit"),
        (2, array([["-3/2"], [-1]]), "does not fit"),
    ]:
        reject(reason, changed_student(4, [*bumps[:field], other, *bumps[field + 1 :]]))
    reject("no bumps", changed_student(4, ["relu", 3]))


def test_the_rest_of_the_student_is_proved(reject):
    for terms in ([(3, [[1]])], [(3, [[1]]), (4, [[2]])], [(3, [[1]]), (4, [[1]]), (0, [["1/1000"]])]):
        reject("leaves a branch open", changed_student(5, layer([0], *terms)))
    reject("leaves a branch open", changed_student(3, layer([0], (2, [[1, 2]]))))
    reject("malformed", changed_student(5, layer([0], (3, [[1]]), (4, [[1]]), (2, [[1, 0]]))))


def test_earlier_bumps_count_like_any_other_block(reject):
    (student,) = theorems_of("shared")
    blocks = student["statement"]["student"]["blocks"]
    far = ["bumps", array([[5]]), array([[1]]), "1", True]
    blocks[3:] = [far, blocks[3], layer([0], (3, [[1]]), (4, [[1]]), (5, [[1]]))]
    reject("leaves a branch open", student)


@pytest.mark.parametrize(("denominator", "is_apart"), [(1, False), (3, False), (1, True), (3, True)])
def test_rows_in_floats_count_at_their_exact_values(accept, reject, denominator, is_apart):
    """The float 0.3 is a little under 3/10, so bumps with tau = 1/10 overlap."""
    rows = {"shape": [2, 1], "values": binary("f8", [0, 0.3]), "denominator": str(denominator)}
    tau = str((Fraction(0.3) / 3 if is_apart else Fraction(1, 10)) / denominator)
    teacher, heights = net(1, layer([0], (0, [[1]]))), array([[1], [1 - Fraction(0.3) / denominator]])
    student = net(
        1, *teacher["blocks"], ["bumps", rows, heights, tau, True], layer([0], (1, [[1]]), (2, [[1]]))
    )
    changes = {"teacher": teacher, "student": student, "rows": rows, "labels": array([1, 1]), "tau": tau}
    proof = theorem(theorems_of("shared", **changes)[0]["statement"], [["cases", 0], add(1), add(1)])
    accept(proof) if is_apart else reject("overlap", proof)


@pytest.mark.parametrize(
    ("name", "changes", "reason"),
    [
        ("product", {"c_star": "1/100"}, "not shown|branch open|clash"),
        ("product", {"deviation": "0"}, "not shown|branch open|clash"),
        ("product", {"box": [["0", "1"]]}, "leaves out"),
        ("product", {"domain": [["-100", "100"]]}, "leaves out"),
        ("slab", {"direction": ["0"]}, "overlap"),
        ("slab", {"direction": ["1", "1"]}, "wrong size"),
        ("slab", {"direction": ["2"]}, "branch open"),
        ("shared", {"distortion": "2"}, "does not follow"),
        ("shared", {"distortion": "-1"}, "wrong sign"),
        ("shared", {"bound": "-1"}, "wrong sign"),
        ("shared", {"domain": [["-1", "1"]]}, "does not follow"),
        ("shared", {"domain": [["1", "-1"]]}, "box is empty"),
        ("shared", {"labels": array([1])}, "differ in size"),
        ("shared", {"rows": zeros(10**8, 1), "labels": zeros(10**8)}, "rows are equal"),
        ("shared", {"p": 1000, "bound": "0x1" + "0" * 900_000}, "p-th power is past"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_each_number_is_worked_out_again(reject, name, changes, reason):
    reject(reason, *theorems_of(name, **changes))


def test_a_vast_teacher_or_dimension_is_refused(reject):
    wide = net(1, ["affine", [], zeros(2**31 - 1)], ["affine", [], zeros(1)])
    statement = theorems_of("shared", teacher=wide)[0]["statement"]
    reject("past the limit", theorem(statement, [], whole=[wide]))
    flat = net(10**8, ["affine", [], zeros(1)])
    reject(
        "wrong size",
        *theorems_of("shared", teacher=flat, student=flat, rows=zeros(1, 10**8), labels=zeros(1)),
    )


def test_vast_outputs_and_labels_are_refused(reject):
    for count, outputs, reason in [
        (2, 10**8, "1,000 outputs"),
        (10**6, 1000, "labels are past"),
        (2, 0, "in size"),
    ]:
        wide = net(1, ["affine", [], zeros(outputs)])
        sizes = {"rows": zeros(count, 1), "labels": zeros(count, outputs)}
        reject(reason, *theorems_of("shared", teacher=wide, student=wide, **sizes))


def test_labels_have_one_shape(reject):
    reject("shape", *theorems_of("residual", labels=array([[1], [-1]])))
    reject("differ in size", *theorems_of("outputs-residual", labels=array([[1, 50, -1, 70]])))


def test_the_statement_says_how_the_outputs_count():
    fit, distance, rest = describe(check(certificate(*theorems_of("outputs-product")))).splitlines()[:3]
    assert fit == "claim student(x) = y in each of the 2 outputs for each of 2 rows (x, y)"
    assert distance.startswith(
        "claim the L^2 norm of the sum of |student - teacher| over the 2 outputs, under"
    )
    assert rest.count("in each of the 2 outputs") == 2


def test_the_slabs_are_shown_with_their_direction():
    shown = describe(check(certificate(*theorems_of("slab"))))
    assert (
        "slabs |u . (x - row)| < tau around the rows, tau = 1/32768 (about 3.05e-5)\nwhere u = (1)" in shown
    )


@pytest.mark.parametrize(
    ("changes", "shown"),
    [
        ({"domain": [["0", "0x1" + "0" * 4000]]}, "[0, 0x10000"),
        ({"bound": write_ratio(Fraction(10**5000, 1001))}, "(about 9.99e4996)"),
        ({"bound": "99999/10000"}, "(about 1.00e1)"),
    ],
    ids=["side", "bound", "carry"],
)
def test_numbers_of_any_size_are_shown(changes, shown):
    assert shown in describe(check(certificate(*theorems_of("residual", **changes))))


@pytest.mark.parametrize("p", [0, True, 2.0, "2", 1001])
def test_p_is_a_small_whole_number(p):
    with pytest.raises(Rejected, match="p is not"):
        check(certificate(*theorems_of("residual", p=p)))
