"""Verdicts and exports against z3, which reads the same text with a parser of its own."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import vnnlib
import z3
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnets as en
from exactnets.formats.vnnlib.reader import parse
from exactnets.formats.vnnlib.syntax import Source

CASES = Path(__file__).parent / "vnnlib_cases"
NET = en.Net.from_layers([([[1, 1], [1, -1]], [0, -1]), ([[1, -2]], [0])])
NET_SMT = (
    "(assert (= Y_0 (- (ite (> (+ X_0 X_1) 0) (+ X_0 X_1) 0) (* 2 (ite (> (- X_0 X_1) 1) (- X_0 X_1 1) 0)))))"
)
HEAD = "(declare-const X_0 Real)(declare-const X_1 Real)(declare-const Y_0 Real)"
ABS = en.Net.from_layers([([[1], [-1]], [0, 0]), ([[1, 1]], [0])])
RELU = en.Net.from_layers([([[1]], [0]), ([[1]], [0])])
u, v = en.variables("u v")


def read(text):
    return parse(Source("q", text))


def applied(words, operands, least, most):
    lists = st.lists(operands, min_size=least, max_size=most).map(" ".join)
    return st.builds("({} {})".format, st.sampled_from(words), lists)


numbers = st.sampled_from(["0.0", "1.0", "2.0", "(- 1.0)", "(- 2.0)", "0.5", "(/ 1.0 3.0)"])
inputs = st.sampled_from(["X_0", "X_1"])
leaves = inputs | st.just("Y_0") | numbers
terms = leaves | st.builds("(* {} {})".format, numbers, leaves) | applied(["+", "-"], leaves, 1, 3)
relations = ["<=", "<", ">=", ">", "="]
comparisons = (
    st.builds("({} {} {})".format, st.sampled_from(relations), inputs, numbers | inputs)
    | applied(relations, terms, 2, 3)
    | applied(["distinct"], terms, 2, 2)
)
formulas = st.recursive(
    comparisons,
    lambda inner: (
        applied(["and", "or"], inner, 1, 3) | applied(["not"], inner, 1, 1) | applied(["=>"], inner, 2, 2)
    ),
    max_leaves=6,
)
queries = st.lists(formulas, min_size=1, max_size=4).map(
    lambda parts: "".join(map("(assert {})".format, parts))
)


def second_opinion(assertions):
    solver = z3.Solver()
    solver.from_string(HEAD + NET_SMT + assertions)
    return str(solver.check())


@settings(max_examples=120)
@given(queries)
def test_verdicts_and_witnesses_agree_with_z3(assertions):
    answer = en.verify(read(HEAD + assertions), NET)
    assert answer.verdict == second_opinion(assertions)
    if answer.verdict == "sat":
        pins = "".join(
            f"(assert (= {name} {z3.RealVal(x).sexpr()}))" for name, x in answer.assignment.items()
        )
        assert second_opinion(assertions + pins) == "sat"


@given(queries)
def test_exports_keep_the_meaning_and_follow_the_standard(assertions):
    modern = en.to_vnnlib(read(HEAD + assertions))
    vnnlib.parse_query_string(modern)
    old = en.to_vnnlib(read(modern), version="1.0")
    before, after = (z3.And(z3.parse_smt2_string(text)) for text in (HEAD + assertions, old))
    assert z3.Solver().check(before != after) == z3.unsat


@pytest.mark.parametrize("case", sorted(CASES.iterdir()), ids=lambda case: case.name)
def test_the_traps(case):
    expected = (case / "expected.txt").read_text().split()[0]
    if expected == "refuse":
        with pytest.raises(ValueError, match="operand|sigmoid is read only"):
            en.verify(case / "prop.vnnlib", case / "net.onnx")
        return
    answer = en.verify(case / "prop.vnnlib", case / "net.onnx")
    assert answer.verdict == expected
    if expected == "unsat":
        answer.certificate.check(reference=True)
        assert answer.certificate.is_about(en.load(case / "net.onnx"))
    else:
        assert answer.is_float32 and answer.survives_floats


@pytest.mark.parametrize("slack, verdict", [(0, "unsat"), (Fraction(1, 3**40), "sat")])
@pytest.mark.parametrize(
    "claim, networks",
    [
        (lambda slack: abs(ABS(u) - RELU(u)) <= 1 - slack, {"f": ABS, "g": RELU}),
        (lambda slack: en.implies(u <= v, RELU(u) + slack <= RELU(v)), {"g": RELU}),
        (lambda slack: (RELU(ABS(u) / 3) <= en.Q(2, 3) - slack) | (u == 0), {"f": ABS, "g": RELU}),
    ],
)
def test_an_exported_claim_is_unsat_exactly_if_it_holds(claim, networks, slack, verdict):
    text = en.to_vnnlib(claim(slack), on={u: (-1, 2)}, names=networks)
    vnnlib.parse_query_string(text)
    assert en.verify(read(text), networks).verdict == verdict


@pytest.mark.parametrize(
    "claim, options, message",
    [
        (u <= 1, {}, "applies none"),
        (ABS(u) <= v, {}, "v is no net's argument"),
        (ABS(u) <= u * u, {}, "not piecewise linear"),
        (ABS(u) <= ABS(v), {"version": "1.0"}, "one net"),
        (ABS(u) <= 1, {"names": {"f": RELU}}, "one net of the claim"),
        (sum(en.relu(ABS(u) - k) for k in range(13)) <= 1, {}, "4,096 cases"),
    ],
)
def test_what_cannot_be_exported(claim, options, message):
    with pytest.raises(ValueError, match=message):
        en.to_vnnlib(claim, **options)


def test_nets_must_fit_their_declarations():
    query = read(en.to_vnnlib(ABS(u) <= ABS(v) + RELU(u)))
    for networks, message in [
        (ABS, "give each as NAME=NET"),
        ({"N1": ABS}, "no net was given for the network N3"),
        ({"N1": ABS, "N3": ABS, "h": ABS}, "no network 'h'"),
        ({"N1": ABS, "N2": RELU, "N3": RELU}, "weights differ"),
        ({"N1": NET, "N3": RELU}, "line 3, column 3: the query declares 1 input, but the net has 2"),
    ]:
        with pytest.raises(ValueError, match=message):
            en.verify(query, networks)


def test_shapes_are_compared_with_those_of_the_onnx_file(tmp_path):
    en.Net.from_layers([([[1, 2, 3, 4]], [0])]).save(tmp_path / "net.onnx")
    text = "(vnnlib-version <2.0>)(declare-network f (declare-input X real [{}]) (declare-output Y real []))"
    assert en.verify(read(text.format("4") + "(assert (> Y 1))"), tmp_path / "net.onnx").verdict == "sat"
    with pytest.raises(ValueError, match=r"shapes are \[2,2\], but the net's are \[1,4\]"):
        en.verify(read(text.format("2,2") + "(assert (> Y 1))"), tmp_path / "net.onnx")


def test_an_empty_box_is_seen_without_opening_the_net():
    random = np.random.default_rng(0)
    net = en.Net.from_layers(
        [(random.normal(size=shape), None) for shape in [(40, 2), (40, 40), (40, 40), (1, 40)]]
    )
    for empty in ("(<= 3 X_0 2)", "(or (<= 3 X_0 2) (and (> Y_0 0) (<= 1 X_1 0)))"):
        answer = en.verify(read(f"{HEAD}(assert (> Y_0 1))(assert {empty})"), net, timeout=20)
        assert answer.verdict == "unsat" and answer.certificate.is_about(net)


@pytest.mark.parametrize(
    "assertions, net, is_float32, survives",
    [
        ("(<= 0.1 X_0 0.2)", ABS, True, True),
        ("(< 0.1 X_0 0.1000001)", ABS, True, True),
        ("(= (* 3 Y_0) 1)", ABS, False, False),
        ("(>= Y_0 1e400)", ABS, False, False),
        (
            "(and (<= 0.25 X_0 0.75) (>= Y_0 0.25))",
            en.load(CASES / "float32-absorb" / "net.onnx"),
            True,
            False,
        ),
    ],
)
def test_a_witness_says_how_it_fares_in_floats(assertions, net, is_float32, survives):
    answer = en.verify(read(f"(declare-const X_0 Real)(declare-const Y_0 Real)(assert {assertions})"), net)
    assert (answer.verdict, answer.is_float32, answer.survives_floats) == ("sat", is_float32, survives)
    assert answer.assignment["Y_0"] == net(answer.assignment["X_0"])
    with pytest.raises(TypeError, match="no truth value"):
        bool(answer)
