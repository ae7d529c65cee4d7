from fractions import Fraction

import pytest
import sympy

import exactnets as en
from exactnets import Q
from exactnets import constructions as c

x, y, z, tau = en.variables("x y z tau")
UNIT, SQUARE = en.box({x: (0, 1)}), en.box({x: (-1, 1), y: (-1, 1)})
TINY = Q(1, 10**30)
many = en.variables("w", 9)

TRUE = {
    "strict with slack": (en.relu(x) < 1 + TINY, UNIT),
    "strict on an open interval": (x * (1 - x) > 0, UNIT.where(x > 0, x < 1)),
    "strict on an open quadrant": (x * y > 0, [x > 0, y > 0]),
    "sharp quadratic": (x * (1 - x) <= Q(1, 4), UNIT),
    "sharp along a line": (x * x + y * y >= 2 * abs(x) * abs(y), None),
    "sharp at an irrational point": ((x * x - 2) ** 2 * (1 + en.relu(x)) >= 0, None),
    "cubic with slack": (x * y * z <= Q(1, 26), [x >= 0, y >= 0, z >= 0, x + y + z <= 1]),
    "cubic that factors": (z * (x - y) ** 2 >= 0, z >= 0),
    "disc": (abs(x) + abs(y) <= Q(3, 2), x * x + y * y <= 1),
    "ReLU of a polynomial": (en.relu(x * x - Q(1, 2)) <= Q(1, 2) * abs(x), en.box({x: (-1, 1)})),
    "product of ReLUs": (en.relu(x) * en.relu(-x) == 0, None),
    "a positive factor leaves a ReLU": (en.relu(x / tau) == en.relu(x) / tau, tau > 0),
    "quotient": (x / (1 + abs(x)) < 1, None),
    "sharp quotient": (x / (1 + x * x) <= Q(1, 2), None),
    "two divisors": (1 / x + 1 / y >= 4 / (x + y), [x > 0, y > 0]),
    "divisor in the domain": (x < tau, [tau > 0, ~(x / tau >= 1)]),
    "absolute value of a quadratic": (abs(x * x + y * y - Q(1, 3)) >= 0, SQUARE),
    "union": (abs(x) >= 1, en.box({x: (1, 2)}) | en.box({x: (-3, -1)})),
    "line in the plane": (en.maximum(x, y) >= Q(1, 2), x + y == 1),
    "condition with a ReLU": ((x == 0) | (x == 1), en.minimum(x, 1 - x) == 0),
    "not equal": (en.relu(x) + 1 != 0, None),
    "symbolic ends": (en.clamp(x, y, z) == x, en.box({x: (y, z)})),
    "single point": (x * x == 4, en.box({x: (2, 2)})),
    "many variables": (abs(sum(many)) <= sum(abs(w) for w in many), None),
    "squares in many variables": (sum(many) ** 2 <= 9 * sum(w * w for w in many), None),
    "bits": (en.relu(sum(many) - 8) == en.minimum(many), [(w == 0) | (w == 1) for w in many]),
    "separable": (c.bump(en.variables("w", 30), 0, 1, Q(1, 4)) <= 1, None),
}
FALSE = {
    "strict at a tie": (en.relu(x) < 1, UNIT),
    "strict at an inner tie": (x * (1 - x) < Q(1, 4), UNIT.where(x > 0, x < 1)),
    "a hair too tight": (x * (1 - x) <= Q(1, 4) - TINY, UNIT),
    "near an excluded end": (x * x < 1 - TINY, UNIT.where(x < 1)),
    "thin spike": (en.relu(TINY - abs(x - Q(1, 7))) <= 0, UNIT),
    "far away": (x * x - 10**40 * x <= 10**90, x >= 0),
    "cubic": (x * y * z <= Q(1, 28), [x >= 0, y >= 0, z >= 0, x + y + z <= 1]),
    "circle": (x + y <= Q(7, 5), x * x + y * y == 1),
    "symbolic ramp": (c.trapezoid(x, 0, 1, tau) <= en.relu(x + tau), tau > 0),
    "on a line": (en.maximum(x, y) > Q(1, 2), x + 3 * y == 2),
    "many variables": (abs(sum(many) - Q(1, 7)) > 0, None),
    "unrelated variable": (abs(x - Q(1, 7)) > 0, [y + z > 100, y - z > 7]),
}


@pytest.mark.parametrize("name", TRUE)
def test_true_claims_are_proved(name):
    claim, domain = TRUE[name]
    result = en.prove(claim, on=domain)
    assert result.status == "proved"
    result.certificate.check(reference=True)
    assert result.certificate.proves(claim, on=domain)


@pytest.mark.parametrize("name", FALSE)
def test_false_claims_are_refuted(name):
    claim, domain = FALSE[name]
    result = en.prove(claim, on=domain)
    assert result.status == "refuted" and not result and result.certificate is None
    point = {variable.to_sympy(): value for variable, value in result.counterexample.items()}
    left, right = (side.to_sympy().subs(point) for side in claim.children)
    assert left > right if claim.relation == "<=" else left >= right


@pytest.mark.parametrize("steps", range(5))
def test_the_gate_bound_is_sharp(steps):
    error, bound = abs(c.gate(x, y, steps) - x * y), Q(1, 4 ** (steps + 1))
    assert en.prove(error <= bound, on=SQUARE)
    assert error.at(en.prove(error < bound, on=SQUARE).counterexample) == bound
    result = en.prove(error <= bound - TINY, on=SQUARE)
    assert 0 < result.violation == error.at(result.counterexample) - bound + TINY
    assert all(type(value) is Fraction for value in result.counterexample.values())


def test_an_irrational_counterexample():
    result = en.prove((x * x - 2) ** 2 > 0, on=x >= 0)
    assert result.counterexample == {x: sympy.sqrt(2)}


def test_a_refutation_names_the_conjunct():
    wrong = en.relu(x) <= Q(1, 2)
    result = en.prove([x >= 0, wrong, x <= 1], on=UNIT)
    assert result.failed is wrong and result.violation == result.counterexample[x] - Q(1, 2)


def test_an_unknown_result_has_a_reason_and_no_truth_value():
    result = en.prove(abs(c.gate(x, y, 40) - x * y) <= Q(1, 4**41), on=SQUARE, timeout=0.001)
    assert result.status == "unknown" and "time limit" in result.reason
    with pytest.raises(TypeError, match="no truth value"):
        bool(result)
    with pytest.raises(ValueError, match="only a proved result"):
        en.prove(x <= 1, on=UNIT, using=[result])


def test_a_certificate_is_about_one_claim_and_one_net(tmp_path):
    def net(weight):
        return en.Net.from_layers([([[1], [-1]], [0, 0]), ([[weight, 1]], [0])])

    en.prove(net(1)(x) <= 2, on=UNIT).certificate.save(tmp_path / "a.cert")
    certificate = en.Certificate.load(tmp_path / "a.cert")
    assert certificate.proves(net(1)(x) <= 2, on=UNIT) and certificate.is_about(net(1))
    assert not certificate.proves(net(1 + TINY)(x) <= 2, on=UNIT) and not certificate.is_about(net(1 + TINY))
    assert not certificate.proves(net(1)(x) <= 2, on=SQUARE)


def test_ten_thousand_layers():
    net = c.pad(en.Net.from_expr(c.tooth(x), [x]), 10_000)
    assert en.prove(net(x) <= 1, on=UNIT)
    assert en.prove(net(x) < 1, on=UNIT).counterexample == {x: Q(1, 2)}


@pytest.mark.parametrize(
    "domain",
    [[x > 0, x < 0], en.relu(x) < 0, x * x < 0, [x + y >= 3, abs(x) <= 1, abs(y) <= 1]],
    ids=range(4),
)
def test_an_empty_domain_is_an_error(domain):
    with pytest.raises(en.EmptyDomain):
        en.prove(z <= 0, on=domain)


def test_bad_arguments():
    with pytest.raises(TypeError, match="bool"):
        en.prove(1 <= 2)
    with pytest.raises(TypeError, match="bool"):
        en.prove([x <= 1, True])
    with pytest.raises(ValueError, match="nothing to prove"):
        en.prove([], on=UNIT)
    with pytest.raises(ValueError, match="must be positive"):
        en.prove(x / tau * tau == x, on=tau >= 0)
    with pytest.raises(ValueError, match="must be positive"):
        en.prove(1 / tau >= 0, on=tau != Q(1, 3))
    with pytest.raises(ValueError, match="must be positive"):
        en.prove(x > 0, on=(1 / x < -1) | (x >= 1))
    with pytest.raises(TypeError, match="prove the lemma first"):
        en.prove(x <= 1, using=[x <= 0])
    for timeout in (0, -1, float("nan"), None, "1"):
        with pytest.raises(ValueError, match="timeout"):
            en.prove(x <= x, timeout=timeout)
