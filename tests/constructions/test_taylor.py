from random import Random

import pytest
import sympy
from sympy.abc import x, y, z

import exactnets as en
from exactnets import constructions as c

Q = en.Q
(t,) = en.variables("x")
INTERVAL = en.box({t: (-1, 1)})
X = [[Q(-9, 10)], [Q(-3, 7)], [Q(1, 9)], [Q(5, 8)]]


def points(d, count=8):
    draw = Random(d)
    return [[Q(-1)] * d, [Q(1)] * d] + [
        [Q(draw.randint(-97, 97), 97) for _ in range(d)] for _ in range(count)
    ]


@pytest.mark.parametrize(("d", "degree", "steps"), [(1, 0, 0), (1, 3, 2), (2, 0, 1), (2, 2, 1), (3, 1, 1)])
def test_the_net_of_an_element_is_the_sum_of_its_generators(d, degree, steps):
    space, draw = c.Phi(d=d, n=1, degree=degree, steps=steps), Random(0)
    weights = {index: draw.randint(-2, 2) for index in space.indices}
    net = space.net(weights)
    for point in points(d, 3):
        assert net(point) == sum(weight * space.generator(point, index) for index, weight in weights.items())
    assert space.net({})([0] * d) == 0


@pytest.mark.parametrize(
    ("target", "inputs", "degree"),
    [
        (sympy.sin(3 * x), [x], 2),
        (1 / (x - 2), [x], 1),
        (abs(x - sympy.Rational(1, 3)), [x], 0),
        ((1 + x) ** sympy.Rational(5, 2), [x], 1),
        (sympy.Max(x, y), [x, y], 0),
        (sympy.log(3 + x - y) * x, [y, x], 2),
        (sympy.exp(-(x**2) - y * z), [x, y, z], 1),
    ],
)
def test_the_bounds_hold_at_points(target, inputs, degree):
    fit = c.taylor_net(target, inputs, n=2, degree=degree, steps=4)
    real = {symbol: sympy.Symbol(symbol.name, real=True) for symbol in inputs}
    for point in points(len(inputs)):
        at = dict(zip(real.values(), point, strict=True))
        assert abs(target.xreplace(real).subs(at) - fit.net(point)) <= fit.bound
        for alpha, bound in fit.derivative_bounds.items():
            assert abs(target.xreplace(real).diff(*zip(at, alpha, strict=True)).subs(at)) <= bound


def test_the_bound_falls_like_the_rate_and_is_not_idle():
    fits = [c.taylor_net(sympy.exp(x), [x], n=n, degree=1) for n in (2, 4, 8)]
    assert all(3 * finer.bound < coarser.bound for coarser, finer in zip(fits, fits[1:], strict=False))
    error = en.maximize(abs(fits[1].net(t) - en.exp(t)), on=INTERVAL, width=Q(1, 1000))
    assert error.high <= fits[1].bound <= 20 * error.low


def test_a_narrow_peak_of_a_derivative_is_not_missed():
    fit = c.taylor_net(sympy.atan(10**6 * (x - sympy.Rational(1, 3))), [x], n=1, degree=0)
    assert 10**6 <= fit.derivative_bounds[1,] <= 2 * 10**6


def test_rounded_coefficients_are_paid_for():
    fit = c.taylor_net(sympy.pi, [x], n=1, degree=0)
    assert 0 < abs(sympy.pi - fit.net(0)) <= fit.bound < Q(1, 10**15)


def test_assumptions_on_symbols_do_not_hide_a_kink():
    positive = sympy.Symbol("x", positive=True)
    assert c.taylor_net(abs(t), [t], n=2, degree=0).net(-1) == 1
    with pytest.raises(ValueError, match="derivative by x"):
        c.taylor_net(sympy.Abs(positive, evaluate=False), [positive], n=2, degree=1)


@pytest.mark.parametrize(
    ("n", "steps", "sup"), [(4, 1, Q(343, 8450)), (8, 2, Q(271, 40000)), (16, 3, Q(823, 614656))]
)
def test_the_interpolant_of_the_square(n, steps, sup):
    fit = c.taylor_interpolant(x**2, [x], X, [a**2 for (a,) in X], degree=1, n=n, steps=steps)
    assert en.maximize(abs(fit.net(t) - t**2), on=INTERVAL).value == sup <= fit.bound


def test_any_labels_are_fitted_and_counted_in_the_bound():
    rows, labels = [[-1, Q(1, 2), Q(1, 2)], [Q(1, 2), Q(-1, 2), Q(3, 5)]], [7, -3]
    fit = c.taylor_interpolant(x * y * z, [x, y, z], rows, labels, degree=1)
    assert [fit.net(row) for row in rows] == labels
    assert fit.bound >= 7 + Q(1, 4)


def fit_of(target, degree=0):
    return c.taylor_net(target, [x], n=2, degree=degree)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fit_of("x"), "SymPy expression"),
        (lambda: fit_of(x * y), "depends on y"),
        (lambda: fit_of(0.5 * x), "Float"),
        (lambda: fit_of(sympy.sign(x)), "the target could not be bounded"),
        (lambda: fit_of(sympy.tan(2 * x)), "no bound near x1 = -?0.785"),
        (lambda: fit_of(sympy.atan(1 / (3 * x - 1))), "the target could not be bounded"),
        (lambda: fit_of(sympy.sqrt(1 + x)), "derivative by x"),
        (lambda: fit_of(sympy.Piecewise((0, x < 0), (1, True))), "the target could not be bounded"),
        (lambda: fit_of(abs(x), 1), "lower the degree"),
        (lambda: fit_of(sympy.Piecewise((0, x < 0), (x, True)), 1), "derivative by x .* holds a step"),
        (lambda: fit_of(en.from_sympy(sympy.Piecewise((0, x < 0), (1, True)))), "holds a step"),
        (lambda: c.taylor_net(x, [x, x], n=1, degree=0), "distinct symbols"),
        (lambda: c.taylor_net(x, [x], n=10**9, degree=0), "limit"),
        (lambda: c.taylor_net(x, [x], n=0, degree=0), "at least 1"),
        (lambda: c.taylor_interpolant(x, [x], X, [0] * 4, degree=0, n=2), "n >= 3"),
        (lambda: c.taylor_interpolant(x, [x], X, [0] * 4, degree=0, steps=0), "steps >= 1"),
        (lambda: c.taylor_interpolant(x, [x], [[0], [2]], [0, 0], degree=0), r"X\[1\] lies outside"),
        (lambda: c.taylor_interpolant(x, [x], [[0, 0]], [0], degree=0), "2 columns"),
        (lambda: c.Phi(d=1, n=1, degree=0, steps=1).net({((2,), (0,)): 1}), "not a generator"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call()
