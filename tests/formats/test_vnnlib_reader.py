import gzip
import re
from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnets as en
from exactnets.formats.vnnlib import syntax
from exactnets.formats.vnnlib.literals import literal
from exactnets.formats.vnnlib.query import Inequality
from exactnets.formats.vnnlib.reader import parse
from exactnets.formats.vnnlib.syntax import Source
from exactnets.verification.instances import read_instances

ONE = "(declare-const X_0 Real)\n(declare-const Y_0 Real)\n"
TWO = "(vnnlib-version <2.0>)\n(declare-network f (declare-input X real [2,2]) (declare-output Y real []))\n"


def read(text, **options):
    return parse(Source("q", text), **options)


@pytest.mark.parametrize(
    "text, value",
    [
        ("0.1", "1/10"),
        ("-0.1", "-1/10"),
        ("(- 0.1)", "-1/10"),
        ("1e-30", "1e-30"),
        ("+2.5E+3", "2500"),
        (".5", "1/2"),
        ("0.30000000000000000000000001", "0.30000000000000000000000001"),
        ("(- 1 2 3 4)", "-8"),
        ("(/ 1 3 2)", "1/6"),
        ("(* 2 (+ 1 (- (- 2))) 3)", "18"),
    ],
)
def test_numbers_are_exact(text, value):
    assert read(f"{ONE}(assert (< X_0 {text}))").condition == Inequality({"X_0": 1}, "<", Fraction(value))


def test_version_2_names_entries_in_row_major_order():
    query = read(TWO + "(assert (>= (* X [1, 0] 2) Y)) ; (assert (")
    assert query.inputs == ["X[0,0]", "X[0,1]", "X[1,0]", "X[1,1]"]
    assert query.condition == Inequality({"X[1,0]": -2, "Y": 1}, "<=", 0)


def test_float_types_need_consent():
    text = TWO.replace("real", "float32") + "(assert (<= Y 0))"
    with pytest.raises(ValueError, match="line 2, column 37: X is typed float32.*--as-real"):
        read(text)
    assert read(text, as_real=True) == read(text.replace("float32", "real"))


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "line 1, column 1: the query asserts nothing"),
        (ONE + "(assert (<= X_1 0))", "line 3, column 13: 'X_1' is not declared"),
        (ONE + "(assert (<= X_0 0)", "line 3, column 1: .* never closed"),
        (ONE + "(assert (<= X_0 0)))", "line 3, column 20: .* closes nothing"),
        (ONE + "(assert (<= X_0 0) (<= Y_0 0))", "assert takes 1 operand"),
        (ONE + "(assert (<= X_0 0,5))", "'0,5' is not a number"),
        (ONE + "(assert (<= X_0 inf))", "'inf' is not declared"),
        (ONE + "(assert (<= X_0 1e999999999))", "column 17: the exponent"),
        (ONE + f"(assert (<= X_0 (* {'1e9999 ' * 9})))", "limit of 40,000 bits"),
        (ONE + "(assert (<= (* X_0 Y_0) 1))", "not linear"),
        (ONE + "(assert (<= (/ 1 X_0) 1))", "not linear"),
        (ONE + "(assert (<= X_0 (/ 1 0)))", "divides by zero"),
        (ONE + "(assert (distinct X_0 0 1))", "takes 2 operands"),
        (ONE + "(assert (or))", "at least 1 operand"),
        (ONE + "(assert X_0)", "expected a comparison"),
        (ONE + "(assert " + "(not " * 200, "limit of 100"),
        (ONE + "(assert (<= X_0 0))(check-sat)(assert (<= Y_0 0))", "one question"),
        (ONE + "(set-logic QF_LRA (assert (<= X_0 0)))", "close it before"),
        (ONE + "(push 1)", "expected .declare-const"),
        (ONE + ONE, "line 3, column 16: 'X_0' is declared twice"),
        (ONE + "(declare-const X_2 Real)(assert (<= X_0 0))", "X_1 is not declared"),
        (ONE + "(declare-const X_01 Real)", "neither an input"),
        (ONE + "(declare-const X_1 Int)", "must be Real"),
        (TWO + "(assert (<= X[0,2] 0))", r"line 3, column 13: .* shape is \[2,2\]"),
        (TWO + "(assert (<= X[0] 0))", "no entry of X"),
        (TWO + "(assert (<= X[-1,0] 0))", "expected a name"),
        (TWO + "(assert (<= Z 0))", "Z is not declared"),
        (TWO.replace("2.0", "2.1") + "(declare-sort S 0)", "found .\\(declare-sort"),
        (TWO.replace("2.0", "2.1").replace("[2,2]", '[2,2] "x"'), "no options"),
        (TWO.replace("2.0", "20"), "only .vnnlib-version <2.0>"),
        (TWO.replace("2.0", "3.0"), "only .vnnlib-version <2.0>"),
        (TWO.replace("real", "int8"), "int8 is not supported"),
        (TWO.replace("2,2", "99999,99999"), "limit of 1,000,000 variables"),
        (TWO.replace("[2,2]", "[2,2] initialized"), "no options"),
        (TWO.replace(" f ", " f (equal-to g) "), "declared earlier"),
        (TWO.replace(" f ", ' f (declare-hidden H real [1] "h") '), "hidden nodes"),
        (TWO.replace("output Y", "output X"), "X is declared twice"),
    ],
)
def test_a_fault_is_named_with_its_place(text, message):
    with pytest.raises(ValueError, match=message) as caught:
        read(text)
    assert str(caught.value).startswith("q, line ")


def test_gzip_and_windows_text(tmp_path, monkeypatch):
    text, path = ONE + "; é\n(assert (<= X_0 1))", tmp_path / "q.vnnlib.gz"
    packed = gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig"))
    path.write_bytes(packed)
    assert en.read_vnnlib(path) == read(text)
    for broken in (packed[:-9], text.encode(), gzip.compress(text.encode("utf-16"))):
        path.write_bytes(broken)
        with pytest.raises(ValueError, match="cannot be read"):
            en.read_vnnlib(path)
    monkeypatch.setattr(syntax, "MAX_CHARACTERS", 10_000)
    path.write_bytes(gzip.compress(b" " * 100_000))
    with pytest.raises(ValueError, match="limit of 10,000 characters"):
        en.read_vnnlib(path)


WORDS = '( ) ( ) [ ] , ; " - / * = <= or not => assert X X_0 Y_0 X[0,0] 0 1e9 real equal-to declare-network \n ٣ \0'


@settings(max_examples=400)
@given(
    st.sampled_from([ONE + "(assert (or (<= X_0 (- 1)) (> (* 2 Y_0) X_0)))", TWO + "(assert (!= Y X[0,1]))"]),
    st.lists(
        st.tuples(st.integers(0, 130), st.integers(0, 6), st.sampled_from(WORDS.split(" "))), max_size=3
    ),
)
def test_a_damaged_query_is_read_or_refused_with_a_place(text, edits):
    for start, length, word in edits:
        text = f"{text[:start]} {word} {text[start + length :]}"
    try:
        query = read(text)
    except ValueError as error:
        assert str(error).startswith("q, line ")
    else:
        assert read(en.to_vnnlib(query)).networks[0].inputs[0].size == query.networks[0].inputs[0].size


@given(st.fractions() | st.floats(allow_nan=False, allow_infinity=False).map(Fraction))
def test_a_literal_is_exact(value):
    numbers = re.fullmatch(r"(-?\d+\.\d+)|\(/ (-?\d+\.0) (\d+\.0)\)", literal(value))
    assert Fraction(numbers[1] or numbers[2]) / Fraction(numbers[3] or 1) == value
    with suppress(OverflowError):
        assert Fraction(float(value)) != value or "/" not in literal(value)


def test_instances(tmp_path):
    path = tmp_path / "instances.csv"
    path.write_text('a.onnx,"p, 1.vnnlib",116\n\nb.onnx,q.vnnlib\n')
    assert [row[:3] for row in read_instances(path)] == [
        ("a.onnx", "p, 1.vnnlib", 116),
        ("b.onnx", "q.vnnlib", None),
    ]
    path.write_text("vnnlib,onnx,verdict\nq.vnnlib,a.onnx,sat\n")
    assert read_instances(path)[0][:3] == ("a.onnx", "q.vnnlib", None)
    for text, message in [
        ("", "no instance"),
        ("a;b;1", "line 1: .*commas"),
        ("a,b\na,b,nan", "line 2: .*limit"),
    ]:
        path.write_text(text)
        with pytest.raises(ValueError, match=message):
            read_instances(path)


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from(["(", ")", " ", "a", "(b c d)", "(<= X[0] 1)", "[", '"', ";", "\n"])))
def test_three_words_read_as_one_token_are_read_as_they_are_apart(pieces):
    def forms():
        try:
            return list(syntax.commands(Source("q", f"({''.join(pieces)})"), lambda: None))
        except ValueError as error:
            return str(error)

    def shallow():
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(syntax, "MAX_DEPTH", 2)
            return forms()

    quick = forms(), shallow()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(syntax, "_TOKEN", re.compile(syntax._SINGLE))
        assert (forms(), shallow()) == quick


@pytest.mark.parametrize("relation", ["<=", "<", ">=", ">", "=", "distinct"])
@pytest.mark.parametrize("number", ["0", "-0.25", "3e-2", f"{'9' * 92}e10000"])
def test_the_end_of_an_input_is_read_and_tested_as_any_other_comparison(relation, number):
    quick, slow = (read(f"{ONE}(assert ({relation} {x} {number}))").condition for x in ("X_0", "(+ X_0)"))
    assert quick == slow
    at = en.Q(number)
    truths = [quick.holds({"X_0": at + shift}) for shift in (Fraction(-1, 7), 0, Fraction(1, 7))]
    signs = {"<=": "<=", "<": "<", ">=": "=>", ">": ">", "=": "=", "distinct": "<>"}[relation]
    assert truths == [sign in signs for sign in "<=>"]
