import math

import pytest
import sympy

import exactnets as en
from exactnets.checker.cells import cones

Q = en.Q
x, y = en.variables("x y")
OPEN = (x > 0) & (x < 1)


@pytest.mark.parametrize(
    ("f", "on", "value", "attained"),
    [
        (1 / x, OPEN, 1, False),
        (1 / (x * (1 - x)), OPEN, 4, True),
        (x + 1 / x, x > 0, 2, True),
        (1 / (x * y), OPEN & (y > 0) & (y < 2), Q(1, 2), False),
    ],
)
def test_an_infimum_beside_a_pole_that_the_domain_leaves_out(f, on, value, attained):
    found = en.minimize(f, on=on)
    assert (found.value, found.attained) == (value, attained) and found.certificate


@pytest.mark.parametrize(
    ("f", "value"),
    [
        (en.log(x), 0),
        (-1 / en.sqrt(x), -1),
        (-en.exp(-1 / x), 0),
        (-en.exp(1 / x), -math.e),
        (en.tanh(1 / x), 1),
    ],
)
def test_a_smooth_supremum_beside_a_pole(f, value):
    found = en.maximize(f, on=OPEN)
    assert found.low <= value <= found.high <= found.low + Q(1, 10**6)


def test_a_pole_gives_no_finite_bound_and_must_be_left_out():
    assert en.maximize(1 / x, on=OPEN).status == "unknown"
    with pytest.raises(ValueError, match="undefined"):
        en.minimize(1 / x, on={x: (0, 1)})


@pytest.mark.parametrize(
    "analyse",
    [en.is_convex, en.activation_cells, en.linear_pieces, en.integrate],
)
def test_a_cell_that_is_too_large_is_undecided(analyse, monkeypatch):
    monkeypatch.setattr(cones, "MAX_RAYS", 20)
    xs = en.variables("x", 6)
    with pytest.raises(en.Undecided, match="vertices"):
        analyse(en.relu(sum(xs) - 3), on=dict.fromkeys(xs, (0, 1)))


def test_slopes_need_no_cells(monkeypatch):
    monkeypatch.setattr(cones, "MAX_RAYS", 20)
    xs = en.variables("x", 6)
    f, box = en.relu(sum(xs) - 3), dict.fromkeys(xs, (0, 1))
    assert en.is_monotone(f, on=box) and en.lipschitz(f, on=box) ** 2 == 6


def test_an_expression_is_evaluated_at_a_counterexample_with_a_size_or_a_sequence():
    n, xs = en.size("n"), en.sequence("xs")
    for error in (
        en.power(2, n) * x + n,
        en.recurrence(0, lambda s, item: s + abs(item)).over(xs) + xs.length,
    ):
        result = en.prove(error <= 3, on={x: (0, 1)})
        assert error.at(result.counterexample) == 3 + result.violation > 3
        assert error.subs(result.counterexample).at({}) == 3 + result.violation


def test_an_expression_is_evaluated_at_algebraic_numbers():
    result = en.prove(x**3 <= 1, on=[x * x == 2, x > 0])
    assert (x**3 - 1).at(result.counterexample) == result.violation == 2 * sympy.sqrt(2) - 1
    point = {x: -sympy.sqrt(2), y: sympy.sqrt(3)}
    assert (x * y).at(point) == -sympy.sqrt(6) and (en.relu(x) + 6 / (y * y)).at(point) == 2
    top = en.maximize(x - x**6 - x**3, on={x: (0, 1)})
    assert top.objective.at(top.point) == top.value
    for wrong in (sympy.pi, sympy.I, sympy.Symbol("t"), sympy.Float(0.1), 0.1):
        with pytest.raises(TypeError):
            x.at({x: wrong})


def test_a_long_exact_answer_has_its_decimal_value_first():
    long = Q(10**20 + 1, 3 * 10**20)
    top, refuted = en.maximize(x, on={x: (0, long)}), en.prove(x < long, on={x: (0, long)})
    assert str(top).startswith(f"supremum about 0.3333333 (exactly {long})")
    assert f"x = about 0.3333333 (exactly {long})" in str(refuted)
    for answer in (top, refuted):
        assert r"\approx 0.3333333" in en.to_latex(answer) and "about 0.3333333" in answer._repr_html_()
    assert str(en.maximize(x - x**6 - x**3, on={x: (0, 1)})).startswith("supremum about 0.35")
    assert str(en.maximize(x, on={x: (0, Q(1, 3))})) == "supremum 1/3, attained at x = 1/3"
    assert str(en.Enclosure(long, long + Q(1, 1000))) == "[0.33333, 0.33434]"
