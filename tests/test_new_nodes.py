"""Whatever walks an expression takes a named function as its body, and refuses what it cannot handle."""

import pickle

import pytest

import exactnets as en
from exactnets import Q, relu, strategies
from exactnets import constructions as c

x, j, n, xs = en.variable("x"), en.integer("j"), en.size("n"), en.sequence("xs")
h, rows = en.any_function("h"), en.sequence("rows", of=(n, 1))
span, net = en.box({x: (0, 2)}), en.Net.from_expr(abs(x - 1), [x])

USES = {
    "maximize": lambda f, on: en.maximize(f - x, on=on).value,
    "smooth": lambda f, on: round(en.maximize(en.sin(f), on=on).high, 4),
    "integrate": lambda f, on: en.integrate(f, on=on),
    "lipschitz": lambda f, on: en.lipschitz(f, on=on),
    "monotone": lambda f, on: bool(en.is_monotone(f, on=on)),
    "pieces": lambda f, on: len(en.linear_pieces(f, on=on)),
    "estimate": lambda f, on: round(en.estimate_lp(f, 2, on=on, samples=500).value, 6),
    "plot": lambda f, on: en.plot(f, on=on).lines[0].get_xydata().tolist(),
    "vnnlib": lambda f, on: en.to_vnnlib(net(x) <= f, on=on),
    "net": lambda f, on: en.Net.from_expr(f, [x]),
    "architecture": lambda f, on: en.architecture(f, on=on).width,
    "sympy": lambda f, on: f.to_sympy(),
}


def body(t, count, weights):
    return net(t) + en.total(en.upto(count), lambda i: relu(t - i)) / count + weights[1]


@pytest.mark.parametrize("use", USES)
def test_a_named_function_is_as_good_as_its_body(use):
    assert USES[use](en.function(body)(x, 3, [1, x]), span) == USES[use](body(x, 3, [1, x]), span)


@pytest.mark.parametrize("use", USES)
def test_floors_and_other_sorts_are_refused(use):
    hidden = en.function(en.floor)(x), en.recurrence(x, en.floor).after(2)
    symbolic = x + j, h(x), xs[0] + x, rows[0][1] + x, en.tree(en.maximum, xs) + x
    if use == "architecture":
        symbolic = ()
    for f in (
        en.floor(x),
        *hidden,
        *(() if use == "integrate" else (*symbolic, en.integral(x * x, on=span) + x)),
    ):
        with pytest.raises(ValueError, match="only en.prove|see en.to_smtlib"):
            USES[use](f, span)


@pytest.mark.parametrize(
    "use", ["maximize", "smooth", "integrate", "lipschitz", "pieces", "estimate", "plot"]
)
@pytest.mark.parametrize("condition", [en.floor(x) <= 0, en.for_all(lambda t: t * t + 1 >= x), x == j])
def test_they_are_refused_in_a_domain_too(use, condition):
    if use == "integrate" and "j" in repr(condition):
        assert USES[use](2 * x, span.where(condition)).at({j: 1}) == 0
        return
    with pytest.raises(ValueError, match="only en.prove"):
        USES[use](2 * x, span.where(condition))


def test_points_are_not_drawn_for_an_integer():
    with pytest.raises(ValueError, match="j is a symbol"):
        strategies.points(span.where(x == j))


def test_a_pickled_expression_keeps_its_symbols_and_its_value():
    f = en.recurrence(x, lambda s, t: 2 * s + t).over(xs) + c.gate(x, j, n) + h(x) + rows[0][1]
    copy, keys = pickle.loads(pickle.dumps((f, [j, n, xs, h, rows])))
    assert all(a is b for a, b in zip(keys, [j, n, xs, h, rows], strict=True))
    point = {x: Q(1, 3), j: 1, n: 1, xs: [5, 7], h: abs, rows: [(1, 2)]}
    assert copy.at(point) == f.at(point)
