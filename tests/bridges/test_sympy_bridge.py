import itertools

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Abs, Eq, Max, Min, Piecewise, Rational

import exactnets as en
from exactnets import constructions as c
from exactnets import strategies as ens
from exactnets.bridges.sympy_terms import from_sympy, to_sympy
from exactnets.core import graph

x, y, z = en.variables("x y z")
X, Y, Z = sympy.symbols("x y z", real=True)
anywhere = ens.points(None, variables=[x, y])


def sympy_value(e, point):
    return e.xreplace({to_sympy(name): Rational(value) for name, value in point.items()})


@settings(max_examples=25)
@given(ens.expressions([x, y], max_kinks=3), anywhere)
def test_expressions_cross_both_ways(kinked, point):
    expr = kinked * x / (1 + y**2)
    assert sympy_value(expr.to_sympy(), point) == Rational(expr.at(point))
    assert from_sympy(expr.to_sympy()).at(point) == expr.at(point)


@settings(max_examples=25)
@given(ens.claims([x, y]), anywhere)
def test_claims_cross_both_ways(claim, point):
    before, after = graph.evaluate([claim, from_sympy(to_sympy(claim))], point)
    assert before == after == bool(sympy_value(to_sympy(claim), point))


def test_small_expressions_come_out_as_one_would_write_them():
    assert to_sympy(2 * en.relu(x - 1) + x * x + x - x) == 2 * Max(0, X - 1) + X**2
    assert to_sympy(sum(en.variables("w", 1500))).args[-1].name == "w1500"
    assert from_sympy(sympy.Symbol("a b")) is en.variable("a b")


def test_deep_shared_graphs():
    saw = en.recurrence(x, c.tooth).after(1200)
    point = {x: en.Q(2, 7)}
    for _ in range(2):  # The second pass meets SymPy's cache.
        back = from_sympy(to_sympy((saw <= 1) & (saw >= 0) & (saw == saw.at(point))))
        assert graph.evaluate([back], point) == [True]


def test_sympy_can_work_with_a_large_result():
    gate = c.gate(x, y, 3)
    point = {x: en.Q(1, 3), y: en.Q(-2, 7)}
    e = to_sympy(gate)
    assert sympy.lambdify([X, Y], e, "math")(1 / 3, -2 / 7) == pytest.approx(float(gate.at(point)))
    assert e.free_symbols == {X, Y}


@pytest.mark.parametrize(
    "e",
    [
        Max(X, Y, 1) - Min(X, 2 * Y) * Abs(X - Y) + (X + 1) ** 3 / (Y**2 + 1),
        Piecewise((1, Abs(X) <= 1), (0, Abs(X) >= 2), (2 - Abs(X), True)),
        Piecewise((X**2 / 2, X**2 <= 1), (Abs(X) - Rational(1, 2), True)),
        Piecewise((0, Eq(X, 0)), (-X, X < 0), (X**3, X > 0)),
        Piecewise((X * Y, X > Y), (Y**2, True)),
        Piecewise((X, (X >= Y) & (X >= Z)), (Y, Y >= Z), (Z, True)),
        Piecewise((0, (X < 0) | (Y < 0)), (X, X < Y), (Y, True)),
        Piecewise((1 - Abs(X) - Abs(Y), Abs(X) + Abs(Y) < 1), (0, True)),
        Piecewise((Piecewise((X, X < 1), (1, True)), X > 0), (0, True)),
    ],
    ids=str,
)
def test_from_sympy_keeps_the_function(e):
    expr, reference = from_sympy(e), sympy.lambdify([X, Y, Z], e, "math")
    ticks = [en.Q(k, 4) for k in (-9, -4, -1, 0, 2, 4, 7)]
    for point in itertools.product(ticks, ticks, ticks[::3]):
        assert expr.at(dict(zip([x, y, z], point, strict=True))) == pytest.approx(
            reference(*point), abs=1e-12
        )


@settings(max_examples=15)
@given(st.lists(st.integers(-3, 3), min_size=3, max_size=6), ens.rationals())
def test_a_broken_line_becomes_one_hidden_layer(heights, value):
    cases = [(a + (b - a) * (X - k), k + 1 > X) for k, (a, b) in enumerate(itertools.pairwise(heights))]
    e = Piecewise(*cases, (heights[-1], True))
    net = en.Net.from_expr(from_sympy(e), inputs=[x])
    assert net.depth <= 1
    assert Rational(net(value)) == sympy_value(e, {x: value})


@pytest.mark.parametrize(
    ("e", "message"),
    [
        (Piecewise((X, X > 0), (-X, X < 0)), "no value at x = 0"),
        (Piecewise((X, X > 0)), "no value"),
        (Piecewise((1, X > 0), (0, X < 0)), "no value at x = 0"),
        (Piecewise((1, X**2 + Y**2 < 1)), "value everywhere"),
        (sympy.Heaviside(X, sympy.nan), "cannot convert SymPy's NaN"),
        (Piecewise((1, sympy.Symbol("p")), (0, True)), "expected a claim"),
        (X + 0.1, "Float.*Rational"),
        ((-2) ** X, "positive base"),
        (sympy.gamma(X), "cannot convert SymPy's gamma"),
        (X + sympy.Symbol("x", positive=True), "two different SymPy symbols"),
        ("x + 1", "sympify"),
    ],
    ids=str,
)
def test_bad_input(e, message):
    with pytest.raises((TypeError, ValueError), match=message):
        from_sympy(e)


def test_an_unbounded_interval_as_a_condition():
    t = sympy.Symbol("x")
    ramp = from_sympy(Piecewise((t, sympy.Interval(0, sympy.oo).as_relational(t)), (0, True)))
    assert ramp.to_sympy() == Max(0, X)


def test_an_unknown_size_has_no_sympy_form():
    with pytest.raises(ValueError, match="give it a value"):
        c.square(x, en.size("n")).to_sympy()


def test_an_equation_of_relations_is_an_equivalence():
    u = sympy.Symbol("u", real=True)
    assert en.prove(en.from_sympy(sympy.Eq(u > 0, 2 * u > 0, evaluate=False)))
    assert not en.prove(en.from_sympy(sympy.Eq(u > 0, u >= 0, evaluate=False)))
    assert en.prove(en.from_sympy(sympy.Ne(u > 0, u <= 0, evaluate=False)))


def test_a_logarithm_keeps_its_base():
    f = en.from_sympy(sympy.log(sympy.Symbol("u"), sympy.Rational(1, 2), evaluate=False))
    assert en.evaluate_mp(f, {en.variable("u"): 8}) == -3


@pytest.mark.parametrize(
    "formula",
    [
        sympy.Symbol("A", commutative=False) * sympy.Symbol("B", commutative=False),
        sympy.Symbol("z", imaginary=True) ** 2,
        sympy.Symbol("k", integer=True) ** 2,
        sympy.Poly(sympy.Symbol("u") ** 2 + 1, modulus=2),
        sympy.Eq(sympy.Symbol("u") > 0, sympy.Symbol("p"), evaluate=False),
        sympy.Piecewise((sympy.Symbol("u") > 1, sympy.Symbol("u") > 0), (sympy.Symbol("u") < -1, True)),
    ],
)
def test_what_is_not_a_real_function_is_refused(formula):
    with pytest.raises((TypeError, ValueError), match="real|relation|expression"):
        en.from_sympy(formula)
