"""Sums, products and extremes in any dimension. Each lemma is proved at the right constant, and not at a wrong one."""

import pytest

import exactnets as en
from exactnets import Q, relu
from exactnets.prover.attempts import Goal
from exactnets.prover.certificate import Certificate
from exactnets.prover.scheduler import within
from exactnets.prover.statement import Statement
from exactnets.prover.termwise.tactic import by_terms
from exactnets.runtime.budget import SECOND, Budget

a, e = en.variables("a e")
d, m, j = en.size("d"), en.size("m"), en.integer("j")
x, y, w, table = en.sequence("x"), en.sequence("y"), en.sequence("w"), en.any_function("table", 2)
axes, rows = en.upto(d), en.upto(m)
LEMMAS = []


def lemma(right, wrong):
    return lambda state: LEMMAS.append(pytest.param(state, right, wrong, id=state.__name__))


def dot(u, v):
    return en.total(axes, lambda k: u[k] * v[k])


@lemma(2, 1)
def a_squared_distance_expands(cross):
    return en.total(axes, lambda k: (x[k] - a * y[k]) ** 2) == dot(x, x) - cross * a * dot(x, y) + a**2 * dot(
        y, y
    ), None


@lemma(1, Q(1, 2))
def a_unit_is_lipschitz_in_the_sup_norm(factor):
    near = en.every(axes, lambda k: abs(x[k] - y[k]) <= e)
    return abs(relu(dot(w, x) + a) - relu(dot(w, y) + a)) <= factor * e * en.total(
        axes, lambda k: abs(w[k])
    ), near


@lemma(2, 3)
def an_inner_product_is_below_the_squares(factor):
    return factor * dot(x, y) <= dot(x, x) + dot(y, y), None


@lemma(0, 1)
def sums_change_places(more):
    by_rows = en.total(rows, lambda i: en.total(axes, lambda k: table(i, k)))
    return by_rows == en.total(axes, lambda k: en.total(rows, lambda i: table(i, k)) + more), None


@lemma(1, Q(1, 2))
def one_hat_is_live_at_a_node(slope):
    net = en.total(axes, lambda k: y[k] * relu(1 - slope * abs(j - k)))
    return net == y[j], [j >= 0, j < d]


@lemma(1, 2)
def a_running_maximum_passes_each_sum(factor):
    def norm(i):
        return en.total(axes, lambda k: abs(table(i, k)))

    top = en.recurrence(0, lambda best, i: en.maximum(best, norm(i))).over(rows)
    return en.every(rows, lambda i: en.every(axes, lambda k: factor * table(i, k) <= top)), None


@lemma(1, 2)
def a_product_of_small_factors_is_below_each(reach):
    whole = en.product_of(axes, lambda k: en.clamp(x[k], 0, reach))
    return en.every(axes, lambda k: whole <= relu(x[k])), None


def searched(claim, domain, most):
    with Budget(60) as budget:
        return within(most, lambda: by_terms(Goal(Statement(claim, domain), [], None), budget), budget)


@pytest.mark.parametrize(("state", "right", "wrong"), LEMMAS)
def test_a_lemma_is_proved_and_its_false_twin_refuted(state, right, wrong):
    claim, domain = state(right)
    assert searched(claim, domain, 10 * SECOND).proves(claim, on=domain)
    assert not isinstance(searched(*state(wrong), SECOND / 4), Certificate)
    assert en.prove(state(wrong)[0], on=state(wrong)[1]).status == "refuted"
