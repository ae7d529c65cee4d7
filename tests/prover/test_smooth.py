"""Claims with exp, sin and the like."""

import math
from random import Random

import mpmath
import pytest
import sympy

import exactnets as en
from exactnets import Q, atan, cos, exp, log, logistic, pi, relu, sin, sqrt, tanh
from exactnets import constructions as c

x, y = en.variables("x y")
n, xs, us = en.size("n"), en.sequence("xs"), en.variables("u", 8)
h = en.any_function("h")
UNIT, SQUARE = {x: (0, 1)}, {x: (0, 1), y: (0, 1)}


def softplus(t):
    return log(1 + exp(t))


def after(step, start):
    return en.recurrence(start, step).after(n)


def chords(count):
    heights = [Q(round(math.sin(k / count) * 10**6), 10**6) for k in range(count + 1)]
    slopes = [0, *((b - a) * count for a, b in zip(heights, heights[1:], strict=False))]
    return en.Net.from_expr(
        sum((slopes[k + 1] - slopes[k]) * relu(x - Q(k, count)) for k in range(count)), [x]
    )


TRUE = {
    "tight at 0": (abs(sin(x) - x) <= abs(x) ** 3 / 6, None),
    "tight and nested": (exp(sin(x)) <= 1 + x + x * x / 2, UNIT),
    "tight and strict": (sin(x) < x, x > 0),
    "tight at e": (exp(x) >= exp(1) * x, None),
    "tight at pi": (sin(x) >= 0, {x: (0, pi)}),
    "tangents": ([exp(x) >= 1 + x, tanh(x) <= x, log(1 + x) <= x, sqrt(1 + x) <= 1 + x / 2], x >= 0),
    "ranges": ([abs(sin(x)) <= 1, exp(x) > 0, logistic(x) > 0, logistic(x) < 1, abs(atan(x)) < pi / 2], None),
    "softplus": ([softplus(x) > relu(x), softplus(x) - relu(x) <= log(2)], None),
    "a tail": (x * exp(-x) <= Q("0.37"), None),
    "beside a pole": (x * log(x) >= Q("-0.37"), x > 0),
    "a quotient": (sin(x) / x <= 1, x > 0),
    "monotone": (logistic(x) <= logistic(y), x <= y),
    "Lipschitz": (abs(1 / (1 + exp(-x)) - 1 / (1 + exp(-y))) <= abs(x - y) / 4, None),
    "Lipschitz on a box": (abs(exp(x) - exp(y)) <= 3 * abs(x - y), SQUARE),
    "about any point": (abs(sin(x) - sin(y) - cos(y) * (x - y)) <= (x - y) ** 2 / 2, None),
    "waves": (
        [sin(x) ** 2 + cos(x) ** 2 == 1, sin(2 * x) == 2 * sin(x) * cos(x), cos(x + pi) == -cos(x)],
        None,
    ),
    "inverses": ([sqrt(x) ** 2 == x, exp(log(x)) == x, log(x * y) == log(x) + log(y)], (x > 0) & (y > 0)),
    "exponents": (exp(x) * exp(y) == exp(x + y), None),
    "constants": ([pi > Q("3.14159265358979323846"), pi < Q("3.14159265358979323847")], None),
    "high accuracy": (abs(exp(x) - sum(x**k / math.factorial(k) for k in range(21))) <= Q("1e-19"), UNIT),
    "two variables": (sin(x * y) + cos(x + y) <= Q("1.1"), SQUARE),
    "many variables": (logistic(sum(map(abs, us))) <= Q("0.9"), dict.fromkeys(us, (Q(-1, 4), Q(1, 4)))),
    "a net": (abs(chords(16)(x) - sin(x)) <= Q("4.1e-4"), UNIT),
    "a loop": (abs(after(lambda t: tanh(t) / 2, x)) <= abs(x) * Q(1, 2) ** n, None),
    "a sum": (abs(en.total(xs, sin)) <= xs.length, None),
    "a hypothesis": (abs(h(sin(x))) <= 2, en.for_all(lambda t: abs(h(t)) <= 1 + abs(t))),
    "a block inside": (abs(sin(c.square(x, n)) - sin(x * x)) <= Q(1, 4) ** n / 4, UNIT),
}
FALSE = {
    "grossly": (sin(x) <= Q(1, 2), UNIT),
    "narrowly": (sin(x) <= 1 - Q("1e-20"), None),
    "beside a tight point": (sin(x) >= x - x**3 / Q("6.0001"), UNIT),
    "at the tight point": (sin(x) < x, x >= 0),
    "far out": (exp(x) <= x**10 + 10**6, x >= 0),
    "very far out": (log(x) <= 100, x > 0),
    "a constant": (pi <= Q("3.141592653589793238"), None),
    "between multiples of pi": (sin(x) >= Q(-1, 2), {x: (pi, 2 * pi)}),
    "a net": (abs(chords(16)(x) - sin(x)) <= Q("4e-4"), UNIT),
    "at a large size": (exp(n / 100) <= 1000 + n, None),
    "a long sum": (en.total(xs, sin) <= 5, None),
    "by a huge amount": (exp(x) <= 5, {x: (999, 1000)}),
}


@pytest.mark.parametrize("name", TRUE)
def test_proved(name):
    claim, on = TRUE[name]
    result = en.prove(claim, on=on, timeout=20)
    assert result.status == "proved"
    result.certificate.check(reference=True)


@pytest.mark.parametrize("name", FALSE)
def test_refuted(name):
    claim, on = FALSE[name]
    result = en.prove(claim, on=on, timeout=20)
    assert repr(result).startswith("refuted") and not claim.at(result.counterexample)
    assert result.disproof()


def test_a_lemma_for_all_sizes_and_a_bound_that_only_boxes_show():
    excess = c.square(x, n) - x**2
    lemma = en.prove([excess >= 0, excess <= Q(1, 4) ** n / 4], on=UNIT)
    error = abs(1 - Q("0.47") * c.square(x, n) - cos(x))
    assert en.prove(error <= Q("0.011") + Q(1, 4) ** n / 8, on=UNIT, using=[lemma])
    assert not en.prove(error <= Q("0.01") + Q(1, 4) ** n / 8, on=UNIT, using=[lemma])


@pytest.mark.parametrize("claim", [log(x) <= x, sqrt(x) >= 0, 0 * log(x) == 0, after(log, x) <= 1])
def test_a_function_must_be_defined_on_the_domain(claim):
    with pytest.raises(ValueError, match="the argument of .* rule that out with on="):
        en.prove(claim, on={x: (-1, 1)})


def test_a_tie_is_no_counterexample():
    assert en.prove(sin(x) ** 2 + cos(x) ** 2 < 1, on={x: (1, 1)}, timeout=0.5).status == "unknown"


def test_a_maximum_comes_with_a_certificate():
    found = en.maximize(x * exp(-x), on={x: (0, 3)})
    assert found.certificate.proves(x * exp(-x) <= found.high, on={x: (0, 3)})


def random_function(random, depth):
    t = sympy.Symbol("x")
    if not depth:
        return sympy.Rational(random.randint(-9, 9) or 1, 4) * t + sympy.Rational(random.randint(-4, 4), 3)
    a, b = random_function(random, depth - 1), random_function(random, random.randrange(depth))
    heads = [sympy.sin, sympy.cos, sympy.tanh, sympy.atan, sympy.Abs, lambda z: sympy.exp(-z * z)]
    heads += [
        lambda z: sympy.log(1 + z * z),
        lambda z: sympy.cbrt(1 + z * z),
        lambda z: 1 / (2 + sympy.sin(z)),
    ]
    f = random.choice(heads)(a)
    return random.choice([f, f + b, f * b])


@pytest.mark.parametrize("seed", range(12))
def test_random_bounds_beside_the_maximum_that_mpmath_finds(seed):
    f = random_function(Random(seed), 2)
    value, points = sympy.lambdify(sympy.Symbol("x"), f, "mpmath"), mpmath.linspace(-1, 1, 201)
    best = max(points, key=value)
    best = max((t for t in mpmath.linspace(best - 0.01, best + 0.01, 201) if abs(t) <= 1), key=value)
    top, f = Q(mpmath.nstr(value(best), 12)), en.from_sympy(f)
    assert en.prove(f <= top - Q("1e-8"), on={x: (-1, 1)}).status == "refuted"
    assert en.prove(f <= top + Q("1e-3"), on={x: (-1, 1)}).status == "proved"
