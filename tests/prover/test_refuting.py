"""False claims with sizes, sequences, integers and functions, and what is said of those that are not proved."""

from fractions import Fraction

import pytest

import exactnets as en
from exactnets import Q, relu
from exactnets.prover.attempts import Goal, by_proof
from exactnets.prover.refuting.patterns import continued
from exactnets.prover.statement import Statement
from exactnets.runtime.budget import Budget

x, y = en.variables("x y")
n, k, d = en.size("n"), en.size("k"), en.size("d")
i, j = en.integer("i"), en.integer("j")
xs, ys = en.sequence("xs"), en.sequence("ys")
pairs, table = en.sequence("pairs", of=2), en.sequence("table", of=(d, 1))
f, h = en.any_function("f"), en.any_function("h", 2)
UNIT, SQUARE = en.box({x: (0, 1)}), en.box({x: (0, 1), y: (0, 1)})
IN_UNIT = en.every(xs, lambda t: (t >= 0) & (t <= 1))
LIPSCHITZ = en.for_all(lambda s, t: abs(f(s) - f(t)) <= abs(s - t))


def tent(t):
    return 2 * relu(t) - 4 * relu(t - Q(1, 2)) + 2 * relu(t - 1)


def zigzag(t):
    return 3 * t - 6 * relu(t - Q(1, 3)) + 6 * relu(t - Q(2, 3))


def square(t, m):
    return en.recurrence((t, t, 1), lambda z, f, s: (tent(z), f - s * tent(z) / 4, s / 4)).after(m)[1]


def times(a, b, m):
    return 2 * square((a + b) / 2, m) - 2 * square(a / 2, m) - 2 * square(b / 2, m)


def iterate(step, t, m):
    return en.recurrence(t, step).after(m)


def variation(items):
    return en.recurrence((0, 0), lambda last, so_far, t: (t, so_far + abs(t - last))).over(items)[1]


def assert_replays(result):
    assert result.status == "refuted", result
    if result.violation is not None:
        left, right = (side.at(result.counterexample) for side in result.failed.children)
        assert abs(left - right) == result.violation


error, quarter = square(x, n) - x**2, Q(1, 4) ** n
LATE = {
    "rate": (abs(error) <= 1000 * Q(1, 5) ** n, UNIT, 38),
    "constant": (error <= quarter * (Q(1, 4) - Q(1, 10**9) + Q(1, 2) ** n), UNIT, 30),
    "polynomial factor": (error * n <= 50 * quarter, UNIT, 201),
    "lipschitz": (abs(square(x, n) - square(y, n)) <= Q("1.999999") * abs(x - y), SQUARE, 20),
    "lipschitz, one side": (
        abs(iterate(tent, x, n) - iterate(tent, y, n)) - 10**9 * abs(x - y) <= 0,
        SQUARE,
        30,
    ),
    "thirds": (iterate(zigzag, x, n) <= 10**12 * x, UNIT, 26),
    "product": (abs(times(x, y, n) - x * y) <= 10**4 * Q(1, 5) ** n, SQUARE, None),
    "second size": (en.total(en.upto(k), lambda _: error) <= 10 * quarter, UNIT, None),
    "both sizes": (en.minimum(n, k) * error <= 5 * quarter, UNIT, None),
    "harmonic": (en.total(en.upto(n), lambda m: 1 / (m + 1)) <= 6, None, 227),
    "grid": (
        relu(x) * relu(1 / n - x) <= (Q(1, 4) - Q(1, 10**3) + 1 / n) / (n * n),
        UNIT.where(n >= 1),
        1001,
    ),
    "tied to the size": (iterate(tent, x, n) * n <= 40, UNIT.where(x * 2**n == 1), 41),
    "late domain": (error <= quarter / 5, UNIT.where(n >= 100), 100),
    "one size only": (n != 123456, None, 123456),
    "sum": (en.total(xs) <= 100, IN_UNIT, None),
    "alternating": (variation(xs) <= 75, IN_UNIT, None),
    "one outlier": (xs[0] * xs.length - en.total(xs) <= 60, [IN_UNIT, xs.length >= 1], None),
    "tree": (
        en.tree(lambda a, b: en.maximum(a, b) + Q(1, 8), xs) <= Q(7, 4),
        [IN_UNIT, xs.length >= 1],
        None,
    ),
    "two sequences": (
        en.total(en.upto(xs.length), lambda m: xs[m] * ys[m]) >= -40,
        [IN_UNIT, ys.length == xs.length, en.every(ys, lambda t: abs(t) <= 1)],
        None,
    ),
    "rows": (
        en.total(pairs, lambda row: abs(row[0] - row[1])) <= 90,
        en.every(pairs, lambda row: (abs(row[0]) <= 1) & (abs(row[1]) <= 1)),
        None,
    ),
    "each index": (en.every(en.upto(n), lambda m: m * x < 70), UNIT, None),
    "integer exponent": (2**j >= Q(1, 10**12), None, None),
}


@pytest.mark.parametrize(("claim", "domain", "first"), LATE.values(), ids=LATE)
def test_a_claim_that_first_fails_at_a_large_size_is_refuted(claim, domain, first):
    result = en.prove(claim, on=domain, timeout=120)
    assert_replays(result)
    assert first is None or result.counterexample[n] == first


@pytest.mark.parametrize(
    "rule",
    [
        lambda m: Fraction(3),
        lambda m: Fraction(m * m - 4 * m, 3),
        lambda m: Q(1, 3) + 5 * Q(-1, 2) ** m,
        lambda m: Fraction(2 * m + 1, 3 * m + 4),
    ],
)
def test_a_pattern_is_continued(rule):
    assert continued([rule(m) for m in range(2, 6)], 5)(40) == rule(40)


third = x == Q(123, 457)
SMALL = {
    "integers": (7 * i + 11 * j != 59, [i >= 0, j >= -1]),
    "floor": (en.floor(3 * x) + en.floor(3 * y) + 1 > en.floor(3 * x + 3 * y), [third]),
    "range": (en.total(en.upto(n), lambda m: relu(x - m)) != Q(1234, 457), None),
    "index": (xs[j] != 3 * xs[j + 1] + Q(5, 77), [j >= 1, j + 1 < xs.length]),
    "slice": (en.total(xs[1:]) != Q(5, 77) + xs[0], xs.length >= 3),
    "rows": (en.total(pairs, lambda row: row[0] - 2 * row[1]) != Q(5, 77), pairs.length >= 2),
    "rows of any width": (en.every(table, lambda row: en.total(row[0]) != row[1] + Q(5, 77)), d >= 2),
    "tree": (en.tree(lambda a, b: a - 2 * b, xs) != Q(5, 77), xs.length >= 3),
    "some": (en.some(xs, lambda t: t != Q(5, 77)), xs.length >= 2),
    "function": (f(x) - f(0) != Q(5, 77), [LIPSCHITZ, third]),
    "monotone function": (
        f(1) - f(0) <= 30 * (f(2) - f(1)) + 17,
        en.for_all(lambda s, t: en.implies(s <= t, f(s) <= f(t))),
    ),
    "function of two": (h(x, y) - h(y, x) != Q(5, 77), en.for_all(lambda s, t: abs(h(s, t)) <= 1)),
    "function and size": (en.total(en.upto(n), lambda m: f(m) - f(0)) != Q(235, 77), LIPSCHITZ),
}


@pytest.mark.parametrize(("claim", "domain"), SMALL.values(), ids=SMALL)
def test_a_rare_counterexample_is_found_at_a_small_size(claim, domain):
    result = en.prove(claim, on=domain, timeout=120)
    assert_replays(result)
    assert result.disproof()


def test_a_claim_about_all_reals_is_refuted():
    result = en.prove(en.for_all(lambda t: abs(t - Q(5, 77)) + abs(x - Q(1, 7)) > 0))
    assert result.counterexample == {x: Q(1, 7)}


def test_a_late_counterexample_is_simple_and_has_a_certificate():
    claim, domain, _ = LATE["rate"]
    result = en.prove(claim, on=domain)
    assert result.counterexample == {x: Q(1, 2**39), n: 38}
    assert result.certificate is None and result.disproof()


def test_only_a_rational_counterexample_has_a_disproof():
    with pytest.raises(ValueError, match="only a refuted"):
        en.prove(x <= x).disproof()
    with pytest.raises(ValueError, match="irrational"):
        en.prove(x * x != 2).disproof()


def test_a_long_sequence_is_shown_in_part():
    assert "xs = [1, 1, 1, 1, 1, 1, 1, 1, ..., 1, 1] (101 items)" in repr(
        en.prove(en.total(xs) <= 100, on=IN_UNIT)
    )


def test_the_failing_item_is_named():
    result = en.prove(en.every(xs, lambda t: t != 7), on=[xs.length == 2, xs[0] == 0])
    assert repr(result).endswith("xs = [0, 7]: xs[1] != 7 fails")


def attempt(claim, domain=None, subject=None):
    """One proof, with no search for invariants."""
    statement = Statement(claim, domain)
    goal = Goal(statement, [], None)
    return by_proof(goal, Budget(60), statement.subjects[0] if subject is not None else None).stuck


def test_the_state_of_a_stuck_step_meets_the_invariant_and_breaks_it():
    a, b = en.recurrence((x, 0), lambda a, b: (a / 2, b + a)).after(n)
    invariant = [a >= 0, b <= 2, a <= 1]
    stuck = attempt(invariant, UNIT, n)
    assert (stuck.case, stuck.subject) == ("step", "n") and stuck.conjunct is invariant[1]
    state = stuck.state
    assert 0 <= state["a"] <= 1 and state["b"] <= 2 < state["a"] + state["b"]


def test_a_stuck_base_is_told_from_a_stuck_step():
    halved = iterate(lambda t: t / 2, iterate(tent, x, k), n)
    stuck = attempt([n >= 0, halved >= 0], UNIT, n)
    assert stuck.case == "base" and stuck.state["n"] == 0 and min(stuck.state.values()) < 0


def test_an_unknown_result_says_where_it_stops_and_keeps_what_was_proved():
    a, _ = en.recurrence((0, 1), lambda a, b: (b, a + b)).after(n)
    result = en.prove(claims := [a >= 0, a != 4 * 10**6], timeout=120)
    assert result.status == "unknown" and result.stuck.conjunct is claims[1]
    assert result.stuck.case == "step" and result.stuck.state["b"] == 4 * 10**6
    assert repr(result.stuck) in result.reason and "invariant" in result.reason
    assert result.lemmas and all(result.lemmas)


@pytest.mark.parametrize(
    ("claim", "domain"),
    [(i * i != 2 * j * j, j >= 1), (2**n != 3**k + 11, None), ((x * x - 2) ** 2 + en.floor(x) > 1, x >= 1)],
    ids=["integers", "powers", "floor"],
)
def test_no_invariant_is_advised_where_there_is_no_recurrence(claim, domain):
    result = en.prove(claim, on=domain, timeout=2)
    assert result.status != "unknown" or "prove an invariant" not in result.reason
