import pytest
import z3
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnets as en
from exactnets import Q, strategies
from exactnets import constructions as c

x, y = plane = en.variables("x y")
n, xs = en.size("n"), en.sequence("xs")
unit, square = en.box({x: (0, 1)}), en.box({x: (-1, 1), y: (-1, 1)})
total = en.recurrence(0, lambda so_far, item: so_far + item).over(xs)


def verdict(claim, on=None):
    # A context remembers recursive definitions, so each script gets its own.
    solver = z3.Solver(ctx=z3.Context())
    solver.set("rlimit", 50_000_000)
    solver.from_string(en.to_smtlib(claim, on=on))
    return {"unsat": "proved", "sat": "refuted", "unknown": "unknown"}[str(solver.check())]


@settings(max_examples=15)
@given(strategies.claims(plane), strategies.boxes(plane))
def test_z3_agrees_with_prove(claim, box):
    assert verdict(claim, box) == en.prove(claim, on=box).status


@settings(max_examples=15)
@given(strategies.nets(inputs=2, outputs=2), strategies.points(square))
def test_nets_keep_their_exact_values(net, point):
    values = net(point[x], point[y])
    there = [x == point[x], y == point[y]]
    assert verdict([a == b for a, b in zip(net(x, y), values, strict=True)], there) == "proved"
    assert verdict(net(x, y)[1] == values[1] + Q(1, 10**40), there) == "refuted"


@pytest.mark.parametrize(
    ("claim", "on", "expected"),
    [
        (abs(c.gate(x, y, 1) - x * y) <= Q(1, 16), square, "proved"),
        (abs(c.gate(x, y, 1) - x * y) < Q(1, 16), square, "refuted"),
        (x / y <= 1, [x <= y, y > 0], "proved"),
        (x / y < 1, [x <= y, y > 0], "refuted"),
        (c.spike_interpolant([[0], [1]], [5, 7])(x) <= 7, None, "proved"),
        (en.recurrence(0, lambda s, item: 2 * s + item).over([x, y]) == 2 * x + y, None, "proved"),
        (c.square(x, n) <= x * x + Q(1, 100), unit, "refuted"),
        (c.square(x, n + 1) == c.square(x, n + 1), unit, "proved"),
        (en.power(Q(1, 2), n + 1) * 2 == en.power(Q(1, 2), n), None, "proved"),
        (n >= 0, None, "proved"),
        (total <= 2, en.every(xs, lambda item: item <= 1), "refuted"),
        (en.every(xs, lambda item: item <= x + 1), en.every(xs, lambda item: item <= x), "proved"),
        (en.some(xs, lambda item: item >= 0), en.every(xs, lambda item: item >= 1), "refuted"),
    ],
)
def test_each_kind_of_claim(claim, on, expected):
    assert verdict(claim, on) == expected == en.prove(claim, on=on).status


@pytest.mark.parametrize("steps", range(4))
def test_recursive_definitions_unfold_to_the_unrolled_value(steps):
    there = [n == steps, x == Q(1, 3)]
    for symbolic, exact in zip(c.squaring(x).after(n), c.squaring(Q(1, 3)).after(steps), strict=True):
        assert verdict(symbolic == exact, there) == "proved"
        assert verdict(symbolic != exact, there) == "refuted"


def test_nested_recurrences_capture_sizes_and_read_items():
    nested = en.recurrence(0, lambda s, item: en.recurrence(s, lambda t: t + item).after(n)).over(xs)
    assert verdict(nested == 3 * total, [n == 3, xs.length == 2]) == "proved"
    assert verdict(nested == 2 * total, [n == 3, xs.length == 2]) == "refuted"


def test_a_divisor_must_be_positive():
    assert verdict(1 / x == 1 / x, x >= 0) == "refuted"


@settings(max_examples=10)
@given(st.text(min_size=1))
def test_any_name_is_a_variable_of_its_own(name):
    fixed = ["and", "true", "t1", "a|b", "a\\b", "a%7Cb", "x) (assert false", "; \n", "\ud800", "1.0", "@"]
    names = [en.variable(word) for word in dict.fromkeys([name, *fixed])]
    distinct = [variable == index for index, variable in enumerate(names)]
    assert verdict(sum(names) < 0, distinct) == "refuted"
    assert verdict(sum(names) > 0, distinct) == "proved"


def test_the_script_is_linear_in_the_graph():
    short, long = (len(en.to_smtlib(en.recurrence(x, c.tooth).after(k) <= 1)) for k in (500, 1000))
    assert long < 2.2 * short


def test_huge_numbers_are_exact():
    assert verdict(x * 10**5000 == 1, x == Q(1, 10**5000)) == "proved"


def test_a_result_brings_its_domain():
    result = en.prove(x <= 1, on=unit)
    assert verdict(result) == "proved"
    with pytest.raises(TypeError, match="its own domain"):
        en.to_smtlib(result, on=unit)


@pytest.mark.parametrize("f", [en.sin(x), en.recurrence(x, en.sin).after(n)])
def test_smooth_functions_are_refused(f):
    with pytest.raises(ValueError, match="SMT-LIB has no sin"):
        en.to_smtlib(f <= 1)


def test_a_refusal_is_one_line():
    with pytest.raises(ValueError, match=r"SMT-LIB has no sin, so sin\(tooth\(x\)\) cannot"):
        en.to_smtlib(en.sin(c.tooth(x)) <= 1)


def test_the_export_does_not_use_the_encoding_of_certificates(monkeypatch):
    monkeypatch.delattr("exactnets.core.encode.Encoder.define")
    net = en.Net.from_expr(c.square(x, 2), [x])
    assert verdict([net(x) == c.square(x, 2), n >= 0], unit) == "proved"


j, h, rows = en.integer("j"), en.any_function("h"), en.sequence("rows", of=(n, 1))
small = [n == 2, j == -1, x == Q(7, 3), xs.length == 3, *(xs[k] == k * k + 1 for k in range(3))]
small += [rows.length == 2, *(rows[i][0][k] == i + 3 * k for i in range(2) for k in range(2))]


@en.function
def picked(ws, i):
    return ws[i] + en.total(ws, lambda w: w * i)


@pytest.mark.parametrize(
    "f",
    [
        en.floor(-x) + 2**j + x ** (n + 1),
        en.total(en.upto(n + 1), lambda i: en.product_of(xs[:i]) * xs[i]),
        en.total(en.upto(j)) + en.upto(j).length + xs[1:].length,
        en.tree(lambda a, b: x * a - b, xs) + en.tree(lambda a, b: a - 2 * b, xs.map(lambda t: t + j)),
        en.total(rows, lambda row: en.total(row[0], lambda t: t * x)),
        picked(xs, n) + picked(en.upto(3).map(lambda k: k * x + j), n) + picked(xs[1:], j + 1),
        en.total(en.upto(n), lambda i: picked(en.upto(2).map(lambda k: k * x + i), i)),
        c.gate(x / 4, x / 5, n),
    ],
)
def test_the_new_terms_keep_their_values(f):
    value = f.at({n: 2, j: -1, x: Q(7, 3), xs: [1, 2, 5], rows: [(0, 3, 0), (1, 4, 0)]})
    assert verdict(f == value, small) == "proved"
    assert verdict(f != value, small) == "refuted"


def test_integers_floors_and_functions_are_not_taken_for_reals():
    assert verdict(j + 1 <= n, j < n) == verdict((en.floor(x) == 0) | (x == 1), unit) == "proved"
    assert verdict(j >= 0) == verdict(en.floor(x) == x) == verdict(h(x) == h(y)) == "refuted"
    rising = en.for_all(lambda s, t: en.implies(s <= t, h(s) <= h(t)))
    assert verdict(h(x) <= h(x + 1), rising) == "proved"
    assert verdict(en.every(en.upto(n), lambda i: i + 1 <= n)) == "proved"
