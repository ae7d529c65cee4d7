"""Integrals as terms: proved, refuted and printed, and compared with plain evaluation."""

import pickle
from random import Random

import pytest
from hypothesis import given, settings

import exactnets as en
from exactnets import Q, checker, relu, strategies
from exactnets import constructions as c
from exactnets.constructions.gallery import parabola, sawtooth
from exactnets.core.integrals import Integral

x, y, a, b, w = en.variables("x y a b w")
n, m = en.size("n"), en.size("m")
UNIT, LINE, SQUARE = en.box({x: (0, 1)}), en.box({x: (None, None)}), en.box({x: (-1, 1), y: (-1, 1)})
ERROR = c.square(x, n) - x * x


def J(f, on=UNIT, **options):
    return en.integral(f, on=on, **options)


def takagi(terms, base=2):
    return en.total(en.upto(terms), lambda k: sawtooth(x, k + 1) / base ** (k + 1))


def folded(step):
    return en.recurrence(x, step).after(n)


def certified(claim, on=None, **options):
    result = en.prove(claim, on=on, **options)
    assert result
    result.certificate.check(reference=True)
    return result


CLOSED_FORMS = {
    "square net": (ERROR**2, UNIT, 16**-n / 30),
    "its L1 error": (abs(ERROR), UNIT, 4**-n / 6),
    "a sum of tents": ((x - takagi(n, 4) - x * x) ** 2, UNIT, 16**-n / 30),
    "a ReLU of one sign": (abs(c.square(x, n) - x), UNIT, (1 - 4**-n) / 6),
    "teeth": (parabola(x, n), UNIT, (1 - 4**-n) / 6),
    "next sawtooth": (abs(sawtooth(x, n) - sawtooth(x, n + 1)), UNIT, Q(1, 3)),
    "n = 0 apart": (x * sawtooth(x, n), UNIT, Q(1, 4) + relu(1 - n) / 12),
    "a free factor": ((sawtooth(x, n) - a) ** 2, UNIT, Q(1, 3) - a + a * a),
    "two sizes": (takagi(n + m) - takagi(n), UNIT, 2**-n * (1 - 2**-m) / 2),
    "ternary": (
        x * folded(lambda z: 3 * z - 6 * relu(z - Q(1, 3)) + 6 * relu(z - Q(2, 3))),
        UNIT,
        Q(1, 4) + 9**-n / 12,
    ),
    "another interval": (folded(lambda z: 2 * abs(z) - 1) ** 2, {x: (-1, 1)}, Q(2, 3)),
    "part of the interval": (
        sawtooth(x, n),
        {x: (0, Q(1, 3))},
        Q(1, 6) - 2 * relu(1 - n) / 9 + Q(-1, 2) ** n / 9,
    ),
}


@pytest.mark.parametrize(("f", "on", "value"), CLOSED_FORMS.values(), ids=CLOSED_FORMS)
def test_closed_forms_are_proved_and_agree_with_plain_integrals(f, on, value):
    assert "integrals" in checker.extensions_used(certified(J(f, on) == value).certificate.data)
    for size in range(4):
        point = {n: size, m: 3 - size, a: Q(size, 3)}
        assert en.integrate(f.subs(point), on=on) == (0 * n + value).at(point)


@pytest.mark.parametrize("seed", range(3))
def test_a_random_fold_has_the_formula_that_evaluation_confirms(seed):
    random = Random(seed)
    peak, k = Q(random.randint(1, 4), 5), random.randint(0, 2)
    z = folded(lambda z: z / peak - relu(z - peak) / (peak * (1 - peak)))
    f = random.choice([z, abs(z - peak), z * z]) * x**k + random.randint(-2, 2) * z
    (formula,) = [
        side
        for lemma in certified(J(f) <= 4).lemmas
        for claim in (lemma.statement.claim, *lemma.statement.claim.children[:1])
        if getattr(claim, "relation", "") == "==" and isinstance(claim.children[0], Integral)
        for side in claim.children[1:]
        if lemma.statement.symbols and "integral" not in repr(side)
    ]
    assert [formula.at({n: i}) for i in range(5)] == [en.integrate(f.subs({n: i}), on=UNIT) for i in range(5)]


@pytest.mark.parametrize(
    ("f", "on"),
    [
        (relu(1 - abs(x) - abs(y)), None),
        (x * y * a, [x >= 0, y >= 0, a >= 0, x + y + a <= 1]),
        (x + 1, SQUARE | en.box({x: (0, 2), y: (0, 2)})),
        (1, SQUARE.where(x == y)),
        (abs(c.gate(x, y, 1) - x * y), SQUARE),
        (relu(1 - x * x), None),
        (en.Net.from_expr(relu(relu(x) + y - Q(1, 3)), [x, y]), [(0, 1), (-1, 1)]),
    ],
    ids=range(7),
)
def test_fixed_integrals_get_certificates(f, on):
    value = en.integrate(f, on=on)
    assert certified(J(f, on) == value).certificate.proves(J(f, on) == value)
    assert en.prove(J(f, on) < value).status == "refuted"


@settings(max_examples=15)
@given(strategies.expressions([x, y], max_kinks=3))
def test_the_checker_agrees_with_flint(f):
    certified(J(f * f * x + f, SQUARE) == en.integrate(f * f * x + f, on=SQUARE))


def test_an_irrational_integral_is_enclosed():
    area = J(relu(2 - x * x), None)
    certified([area * area < Q(128, 9) + Q(1, 10**20), area * area > Q(128, 9) - Q(1, 10**20)])
    assert en.prove(area == 4).status == "refuted"
    assert "only bounded" in en.prove(area * area == Q(128, 9)).reason


@pytest.mark.parametrize(
    ("claim", "on"),
    [
        (J(relu(1 - abs(x) / w), LINE) == w, w > 0),
        (J(relu(1 - abs(x) / w), {x: (-1, 1)}) <= w, w > 0),
        (J(c.trapezoid(x, a, b, w), LINE) == b - a + w, [w > 0, a <= b]),
        (J(relu(1 - 2**n * abs(x)), LINE) == 2**-n, None),
        (J(x * x, {x: (a, b)}) == (b**3 - a**3) / 3, a <= b),
        (J(x, {x: (a, b)}) == 0, a >= b),
        (J(x, {x: (0, w)}, measure="uniform") == w / 2, w > 0),
        (J((x - J(x)) ** 2) == Q(1, 12), None),
        (J(abs(c.gate(x, y, n) - x * y), SQUARE) <= 4**-n, None),
        (J(sawtooth(x, n), {x: (0, w)}) <= w, [w >= 0, w <= 1]),
        (abs(J(en.floor(3 * x))) < 4, None),
        (en.function(lambda k: J(sawtooth(x, k)))(n) == Q(1, 2), None),
    ],
    ids=range(12),
)
def test_free_widths_and_pointwise_bounds(claim, on):
    certified(claim, on)


@pytest.mark.parametrize(
    ("claim", "on", "point"),
    [
        (J(x * sawtooth(x, n)) == Q(1, 4), None, {n: 0}),
        (J(ERROR**2) >= Q(1, 10**50), None, {n: 41}),
        (J(abs(c.gate(x, y, n) - x * y), SQUARE) <= 8**-n, None, {n: 2}),
        (J(relu(1 - abs(x) / w), {x: (-1, 1)}) == w, en.box({w: (Q(1, 2), 2)}), {w: 2}),
    ],
    ids=range(4),
)
def test_false_claims_are_refuted(claim, on, point):
    assert en.prove(claim, on=on).counterexample == point


@pytest.mark.parametrize(
    ("claim", "reason"),
    [
        (0 * J(x, LINE) == 0, "diverge"),
        (J(x + 0 * J(x, LINE)) == Q(1, 2), "diverge"),
        (J(relu(x - a), LINE) >= 0, "diverge"),
        (J(1 / x, (x > 0) & (x < 1)) >= 0, "not seen to be integrable"),
        (J(en.any_function("h")(x) ** 2) >= 0, "not seen to be integrable"),
        (en.every(en.upto(n), lambda k: J(relu(x - k), LINE) * 0 == 0), "inside a loop"),
    ],
    ids=range(6),
)
def test_nothing_is_proved_of_an_integral_that_may_not_exist(claim, reason):
    result = en.prove(claim)
    assert result.status == "unknown" and reason in result.reason


def test_a_long_loop_is_an_instance_of_any_size():
    certified(J((c.square(x, 30) - x * x) ** 2) == Q(1, 30 * 16**30))
    assert en.prove(J(abs(sawtooth(x, 20) - sawtooth(x, 21))) == Q(1, 2)).violation == Q(1, 6)


def test_a_general_result_serves_at_a_large_size():
    general = en.prove(J(sawtooth(x, n)) == Q(1, 2))
    certified(J(sawtooth(x, 40)) == Q(1, 2), using=[general.at({n: 40})])


def test_numbers_and_terms():
    assert en.integrate(ERROR.subs({n: 1}), on=UNIT, over=x) == Q(1, 24)
    assert en.integrate(ERROR, on=UNIT).at({n: 1}) == Q(1, 24)
    assert en.integrate(a * x, on={x: (0, 2)}, over=x, measure="uniform").at({a: 3}) == 3
    assert pickle.loads(pickle.dumps(J(ERROR))).at({n: 2}) == Q(1, 96)
    norm = en.lp_norm(ERROR, 2, on=UNIT)
    certified([norm**2 == 16**-n / 30, norm <= 4**-n / 5, norm > -1])
    assert en.prove(norm <= -(4**-n)).status == "refuted"
    for p in (Q(3, 2), float("inf")):
        with pytest.raises(ValueError, match="free symbol"):
            en.lp_norm(ERROR, p, on=UNIT)
    with pytest.raises(ValueError, match="no variable"):
        en.integral(n)
    with pytest.raises(ValueError, match="must be positive"):
        en.prove(J(relu(1 - x / w)) >= 0, on={w: (-1, 1)})


def test_a_free_size_does_not_change_the_variables_of_integration():
    f = relu(2 - abs(y)) * sawtooth(x, n)
    assert en.integrate(f, on=UNIT).at({n: 1}) == en.integrate(f.subs({n: 1}), on=UNIT) == 2
    assert en.lp_norm(f, 1, on=UNIT).at({n: 1}) == 2


def test_an_argument_of_an_enclosing_function_is_not_integrated_over():
    hat = en.function(lambda t: en.integrate(x * relu(1 - abs(t)), on=UNIT))
    assert hat(a).at({a: Q(1, 2)}) == Q(1, 4)
    assert en.total(en.upto(n), lambda k: en.integral(1, on=(x >= 0) & (x <= k))).at({n: 4}) == 6


def test_an_integral_is_printed_as_one():
    assert repr(J(x * a) + x) == "integral(x'*a for real x' with 0 <= x' <= 1) + x"
    assert repr(J(relu(1 - abs(x)), None)) == "integral(relu(1 - |x|) for real x)"
    assert en.to_latex(J(x + a)) == r"\int_{0}^{1} (x + a) \,\mathrm{d}x"
    assert en.to_latex(J(x, {x: (a, b)})) == r"\int_{a \le x \le b} x \,\mathrm{d}x"
    assert "0 if it does not exist" in str(en.prove(J(x) >= 0).certificate)
