"""Guards of quantifiers, and what is said where a claim is undefined or cannot be evaluated as usual."""

import re

import pytest

import exactnets as en
from exactnets import exp, for_all, implies, log, sqrt

x, a = en.variables("x a")
h, f, xs = en.any_function("h"), en.any_function("f", 2), en.sequence("xs")
GUARD = "; rule that out with a guard, as in en.for_all(lambda t: en.implies(t > 0, ...))"
mean = en.integral(x, on={x: (0, a)}, measure="uniform")


def test_a_guard_is_the_domain_of_its_quantifier():
    assert en.prove(for_all(lambda t: implies(t >= 0, sqrt(t) >= 0)))
    assert en.prove(for_all(lambda s, t: implies(s > 0, implies(t > s, 1 / t > 0))))
    assert en.prove(for_all(lambda t: implies(t > a, sqrt(t) > 0)), on=a >= 0)
    assert not en.prove(for_all(lambda t: implies(t > 0, 1 / t > 1)))
    below = for_all(lambda t: implies(t > 0, h(t) <= 1 / t))
    assert en.prove(h(2) <= 1, on=below) and not en.prove(h(-2) <= 0, on=below)


@pytest.mark.parametrize(
    ("claim", "on", "ending"),
    [
        (for_all(lambda t: sqrt(t) >= 0), None, "is -2 at t = -2" + GUARD),
        (for_all(lambda t: implies(t >= 0, 1 / t >= 0)), None, "is 0 at t = 0" + GUARD),
        (for_all(lambda t: implies(t > a, sqrt(t) >= 0)), {a: (-1, -1)}, ", where a = -1" + GUARD),
        (implies(x > 0, 1 / x > 0), None, "since a guard counts only directly inside en.for_all"),
        (log(0) <= 1, None, "must be positive, but is 0"),
        (
            en.real_power(x, 2) >= 0,
            {x: (-1, -1)},
            "real_power(x, 2) must not be negative, but is -1 at x = -1; rule that out with on=",
        ),
        (mean <= a, None, "<= a) must be positive, but is 0 at a = 0; keep it positive with on="),
    ],
)
def test_an_undefined_claim_says_where_and_what_helps(claim, on, ending):
    with pytest.raises(ValueError, match=re.escape(ending) + "$"):
        en.prove(claim, on=on)


@pytest.mark.parametrize("value", [exp(10**6), exp(-(10**6)), exp(10**6 * x) - exp(10**5)])
def test_vast_and_tiny_values_refute(value):
    for claim in (value <= 0, [x >= 0, value == 0], ~(value > 0), implies(x > 0, (value < 0) | (x < 0))):
        assert "fails" in repr(en.prove(claim, on={x: (1, 2)}))
    for claim in (value > 0, implies(value < 0, x < 0), (value < 0) | (value - value == 0)):
        assert en.prove(claim, on={x: (1, 2)}, timeout=0.2).status != "refuted"


def test_a_function_that_needs_numbers_has_values_but_no_formula():
    table = [[1, 2], [3, 4]]
    point = {f: lambda k, i: table[int(k)][i], (n := en.size("n")): 2}
    assert en.total(en.upto(n), lambda k: f(k, 1)).at(point) == 6 and not (f(1, 0) <= 2).at(point)
    for use in (for_all(lambda t: f(t, 0) <= 9).at, f(0, 0).subs, en.prove(f(0, 0) <= f(0, 0)).at):
        with pytest.raises(TypeError, match="the Python function given for f fails on symbols"):
            use({f: point[f]})


def test_an_exact_float_is_not_called_rounded():
    with pytest.raises(TypeError, match="0.0 may be exact, .* as 0 or"):
        x + 0.0
    with pytest.raises(TypeError, match="0.1 was rounded"):
        x + 0.1


def test_the_extremes_of_a_sequence():
    assert (en.maximum(xs).at({xs: [1, 5, 3]}), en.minimum(xs).at({xs: [4, 1, 3]})) == (5, 1)
    assert en.prove(en.minimum(xs) <= en.maximum(xs), on=xs.length >= 1)
