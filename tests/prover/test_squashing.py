"""Claims about probabilities, against mpmath."""

import random
from fractions import Fraction
from itertools import product

import mpmath
import numpy as np
import pytest

import exactnets as en
from exactnets import Q
from exactnets.core.squashing import FUNCTIONS
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Relu, Root
from exactnets.prover import deciding
from exactnets.prover.induction.relations import Table
from exactnets.prover.squashing.envelopes import Envelope
from exactnets.prover.squashing.hints import Prover
from exactnets.runtime.budget import Budget

x, y = en.variables("x y")
BOX = {x: (1, 2), y: (0, 1)}
# On the box the first logit leads least at (1, 1), where the logits are (2, 1, 0, 0).
NET = en.Net.from_layers(
    [([[1, 0], [0, 1], [1, -1]], [0, 0, 0]), ([[2, 0, 1], [0, 1, 0], [-1, 1, 0], [0, 0, -1]], [0, 0, 0, 0])]
)


@pytest.fixture(autouse=True)
def only_on_logits(monkeypatch):
    """As for a trained net, where no other search helps."""
    general = deciding._general_tactics
    monkeypatch.setattr(
        deciding,
        "_general_tactics",
        lambda goal: [] if deciding.squashing.suits(goal.statement) else general(goal),
    )


def reference(function, logits):
    with mpmath.workdps(1500):
        z = [mpmath.mpf(Fraction(v).numerator) / Fraction(v).denominator for v in logits]
        total = mpmath.fsum(map(mpmath.exp, z))
        rules = {
            "softmax": lambda v: mpmath.exp(v) / total,
            "log_softmax": lambda v: v - mpmath.log(total),
            "sigmoid": lambda v: 1 / (1 + mpmath.exp(-v)),
            "tanh": mpmath.tanh,
        }
        return [Fraction(*map(int, mpmath.libmp.to_rational(rules[function](v)._mpf_))) for v in z]


def near(value, digits, side):
    return Fraction(round(value * 10**digits) + side, 10**digits)


def status(claim, on=BOX):
    result = en.prove(claim, on=on, timeout=120)
    if result.status == "proved":
        assert result.certificate.proves(claim, on=on)
    return result.status


def linear(rows, bias):
    return en.Net.from_layers([(rows, bias)])


@pytest.mark.parametrize("function", FUNCTIONS)
def test_orders_with_ties(function):
    model = en.Squashed(linear([[1, 0], [0, 1], [0, 1], [-5, 0]], [0, 0, 0, 0]), function)
    p = model(x, y)
    assert status([p[0] >= p[1], p[1] == p[2], p[0] - model(x, y)[3] > 0]) == "proved"
    assert en.prove(p[0] > p[1], on=BOX).counterexample == {x: 1, y: 1}
    assert en.prove(p[0] - p[1] != 0, on=BOX).counterexample == {x: 1, y: 1}
    assert status(p[1] < p[2]) == "refuted"


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("digits", [2, 9, 25])
def test_thresholds_from_both_sides(function, digits):
    p = en.Squashed(NET, function)(x, y)
    least, most = reference(function, NET(1, 1))[0], reference(function, NET(2, 0))[0]
    assert status(p[0] >= near(least, digits, -1)) == status(p[0] < near(most, digits, 1)) == "proved"
    refuted = en.prove(p[0] >= near(least, digits, 1), on=BOX).counterexample
    assert reference(function, NET(*refuted.values()))[0] < near(least, digits, 1)
    refuted = en.prove(p[0] <= near(most, digits, -1), on=BOX).counterexample
    assert reference(function, NET(*refuted.values()))[0] > near(most, digits, -1)


@pytest.mark.parametrize("function", FUNCTIONS[:2])
def test_a_threshold_that_is_nearly_met_inside_a_piece(function):
    """The first probability peaks where exp(2 x) = exp(-x) / 2."""
    p = en.Squashed(linear([[0], [2], [-1]], [0, 0, 0]), function)(x)
    with mpmath.workdps(40):
        top = reference(function, [0, 2 * (at := Q(str(-mpmath.log(2) / 3))), -at])[0]
    assert status(p[0] <= near(top, 7, 1), {x: (-3, 3)}) == "proved"
    assert status(p[0] <= near(top, 7, -1), {x: (-3, 3)}) == "refuted"


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("scale", [1, 1000, 10**6])
def test_ranges_and_orders_hold_however_saturated(function, scale):
    p = en.Squashed(linear([[scale], [2 * scale], [-scale], [-2 * scale]], [0] * 4), function)(x)
    high, on = int(function != "log_softmax"), {x: (1, 2)}
    assert status([p[1] < high, p[1] <= 10**6, p[3] < p[2], p[0] < p[1]], on) == "proved"
    for false in (p[1] >= high, p[1] > 10**6, p[3] >= p[2], p[0] >= p[1]):
        assert status(false, on) == "refuted"
    if function != "log_softmax":
        low = -(function == "tanh")
        assert status(p[3] > low, on) == "proved" and status(p[3] <= low, on) == "refuted"


@pytest.mark.parametrize("function", FUNCTIONS)
def test_thresholds_at_logits_of_1000(function):
    net = linear([[1000], [0], [-1]], [0, 0, 1])
    p, on = en.Squashed(net, function)(x), {x: (1, 2)}
    limit = int(function != "log_softmax")
    gap = limit - reference(function, net(1))[0]
    gap = Fraction(int(gap * 10**900), 10**900)
    assert 0 < gap < Q("1e-400")
    assert status(p[0] >= limit - gap * Q("1.01"), on) == "proved"
    assert status(p[0] >= limit - gap * Q("0.99"), on) == "refuted"


def test_thresholds_that_are_met_exactly():
    line = linear([[1], [0], [-1]], [0, 0, 0])
    p, s = (en.Squashed(line, function)(x) for function in ("softmax", "sigmoid"))
    assert status([s[0] >= Q(1, 2), s[1] == Q(1, 2), s[0] + s[2] == 1], {x: (0, 1)}) == "proved"
    assert status([en.maximum(p) >= Q(1, 3), p[1] <= Q(1, 3), sum(p) == 1], {x: (-1, 1)}) == "proved"
    for false in (s[0] > Q(1, 2), p[1] < Q(1, 3)):
        assert en.prove(false, on={x: (0, 1)}).counterexample == {x: 0}


@pytest.mark.parametrize("function", FUNCTIONS)
def test_random_claims_agree_with_a_grid(function):
    generator, grid = random.Random(0), list(product((1, Q(3, 2), 2), (0, Q(1, 2), 1)))
    values, seen = [reference(function, NET(*point)) for point in grid], set()
    p = en.Squashed(NET, function)(x, y)
    for _ in range(8):
        weights = [generator.choice([0, 0, 1, -1, 2]) for _ in p]
        weights[generator.randrange(4)] = 1

        def total(outputs, weights=weights):
            return sum(weight * output for weight, output in zip(weights, outputs, strict=True))

        level = near(min(map(total, values)), 2, generator.choice([-8, -2, 1]))
        result = en.prove(total(p) > level, on=BOX, timeout=120)
        seen.add(result.status)
        if result.status == "proved":
            assert min(map(total, values)) > level
        else:
            assert total(reference(function, NET(*result.counterexample.values()))) <= level + Q("1e-1000")
    assert seen == {"proved", "refuted"}


@pytest.mark.parametrize("function", FUNCTIONS)
def test_the_largest_output(function):
    p = en.Squashed(linear([[0], [1], [0], [1]], [0, 0, 0, 0]), function)(x)
    top, on = reference(function, [0, 1, 0, 1])[1], {x: (1, 2)}
    assert status(en.maximum(p) >= near(top, 3, -1), on) == "proved"
    assert status(en.maximum(p) >= near(top, 3, 1), on) == "refuted"


@pytest.mark.parametrize("digits", [2, 4])
def test_many_classes_that_all_count(digits):
    net = linear([[1]] + [[0]] * 11, [Q(-k, 7) for k in range(12)])
    p, on = en.Squashed(net, "softmax")(x), {x: (1, 2)}
    least = reference("softmax", net(1))[0]
    assert status(p[0] >= near(least, digits, -1), on) == "proved"
    assert status(p[0] >= near(least, digits, 1), on) == "refuted"


def test_logic_domains_and_several_nets():
    p, s = en.Squashed(NET, "softmax")(x, y), en.Squashed(NET, [("sigmoid", [0, 1])])(x, y)
    assert status(en.implies(p[0] >= Q("0.9"), (x > y) & ~(p[1] >= Q("0.1"))) | (y > 2)) == "proved"
    assert status(p[1] <= Q("0.1"), en.box(BOX).where(p[0] >= Q("0.9"))) == "proved"
    assert status(p[1] <= Q("0.01"), en.box(BOX).where(p[0] >= Q("0.9"))) == "refuted"
    other = en.Squashed(linear([[2, 0]], [0]), "sigmoid")(x, y)
    assert (
        status([s[0] >= other, abs(s[0] - other) <= Q("0.08"), s[2] <= 0, s[1] + s[2] <= Q("0.75")])
        == "proved"
    )
    assert status(abs(s[0] - other) <= Q("0.07")) == "refuted"


def test_what_is_left_unknown_says_why():
    p, q = en.Squashed(NET, "softmax")(x, y), en.Squashed(linear([[0, 0], [1, 0]], [0, 0]), "softmax")(x, y)
    assert "no condition on the logits is known for" in en.prove(p[0] >= q[0], on=BOX).reason
    assert status((p[0] >= q[0]) | (p[0] > p[1])) == "proved"
    assert "too close" in en.prove(q[1] != Q("0.8"), on=BOX).reason


def test_the_certificate_is_about_the_true_function():
    p = en.Squashed(NET, "softmax")(x, y)
    certificate = en.prove(p[0] >= Q("0.6"), on=BOX).certificate
    certificate.check(reference=True)
    assert "softmax(z0, z1, z2, z3) = (exp(z0)/(exp(z0) + exp(z1)" in str(certificate)
    assert not certificate.proves(NET(x, y)[0] >= Q("0.6"), on=BOX)


@pytest.mark.parametrize("name, side", list(product(["exp", "tanh"], [1, -1])))
def test_envelopes_hold_and_close_in(name, side):
    envelope = Envelope.of_exp(side, Q(3), 5, 48) if name == "exp" else Envelope.of_tanh(side, 48)
    for at in (Q("0.3"), Q(-6)):
        closer = envelope.closer(at)
        assert closer.error(at) < envelope.error(at) / 4
        envelope = closer
    for u in np.linspace(-25, 1, 105):
        assert side * (envelope(x).at({x: Fraction(u)}) - getattr(np, name)(u)) > -1e-15
    with Budget(120) as budget:
        Prover(budget).lemma(envelope.fact).certificate.check(reference=True)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_the_robust_radius_is_that_of_the_logits(function):
    found = en.robust_radius(en.Squashed(NET, function), [2, 1])
    assert found.value == en.robust_radius(NET, [2, 1]).value > 0
    assert f"{function}(" in str(found.certificate)


def test_the_robust_radius_of_one_output():
    line = linear([[2]], [-1])
    assert [en.robust_radius(en.Squashed(line, f), [2]).value for f in ("sigmoid", "tanh")] == [Q(3, 2)] * 2
    for model in (en.Squashed(line, "softmax"), en.Squashed(NET, [("sigmoid", [0])])):
        with pytest.raises(ValueError, match="not the scores of one classifier"):
            en.robust_radius(model, [2] * model.n_inputs)


def test_irrational_logits_are_sampled_as_fractions():
    net = en.Net(1, (Root(0, ExactArray([1], [2]), ExactArray.zeros(1)), Relu(1)))
    table = Table([{x: Q(1)}, {x: Q(-1)}], lambda *_: None)
    assert table.column(net(x)) == [pytest.approx(2**0.5), 0]
    assert all(type(value) is Fraction for value in table.column(en.Squashed(net, "sigmoid")(x)))
