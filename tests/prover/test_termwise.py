"""Sums over any separated data, with no hints. Each claim has a false twin."""

import pytest

import exactnets as en
from exactnets import Q, relu

t, d, n, j = en.variable("t"), en.size("d"), en.size("n"), en.integer("j")
X, (x, y, ts) = en.sequence("X", of=d), map(en.sequence, ["x", "y", "ts"])
rows, axes = en.upto(X.length), en.upto(d)


def pairs(count, condition):
    return en.every(
        en.upto(count), lambda a: en.every(en.upto(count), lambda b: en.implies(a != b, condition(a, b)))
    )


def apart(gap):
    return pairs(X.length, lambda a, b: en.some(axes, lambda k: abs(X[a][k] - X[b][k]) >= gap))


def pyramids(point):
    return en.total(rows, lambda i: y[i] * relu(1 - en.total(axes, lambda k: abs(point[k] - X[i][k]))))


def at_a_row(slip):
    return pyramids(X[j]) == y[j], [apart(1 - slip), j >= 0, j < X.length]


def within_the_labels(slip):
    return abs(pyramids(x)) <= 1, [apart(2 - 3 * slip), en.every(rows, lambda i: abs(y[i]) <= 1)]


def listed_last_term(slip):
    def hats(at):
        return en.total(en.upto(n + 1), lambda i: relu(1 - abs(at - ts[i])))

    claims = [hats(t) <= 1, en.every(en.upto(n + 1), lambda i: hats(ts[i]) == 1)]
    return claims, [ts.length == n + 1, pairs(n + 1, lambda a, b: abs(ts[a] - ts[b]) >= 2 - 3 * slip)]


def no_risk(slip):
    fitted = en.total(rows, lambda i: y[i] * pyramids(X[i]))
    return fitted == en.total(rows, lambda i: y[i] * y[i]), [apart(1 - slip)]


CASES = [at_a_row, within_the_labels, listed_last_term, no_risk]


@pytest.mark.parametrize("case", CASES)
def test_it_is_proved_without_hints(case):
    claim, on = case(0)
    assert en.prove(claim, on=on, timeout=30).status == "proved"


@pytest.mark.parametrize("case", CASES)
def test_its_false_twin_is_refuted(case):
    claim, on = case(Q(1, 2))
    assert en.prove(claim, on=on, timeout=30).status == "refuted"
