"""Lemmas that rest on instances of quantifiers, and on loops inside sums. Each has a twin that is false."""

import pytest

import exactnets as en
from exactnets import Q, relu

x, y = en.variables("x y")
n, i, j = en.size("n"), en.integer("i"), en.integer("j")
xs = en.sequence("xs")


def nearest_item(slack):
    distance = en.tree(en.minimum, xs.map(lambda t: abs(t - x)))
    return distance <= y - slack, [xs.length >= 1, en.some(xs, lambda t: abs(t - x) <= y)]


def cells_of_a_grid(slack):
    in_cells = [x >= i / n, x <= (i + Q(1, 2)) / n, y >= j / n, y <= (j + Q(1, 2)) / n, n >= 1]
    return (i == j) | (abs(x - y) >= (Q(1, 2) + slack) / n), in_cells


def series_of_iterates(slack):
    def iterate(k):
        return en.recurrence(x, lambda t: 2 * relu(t) - 4 * relu(t - Q(1, 2))).after(k + 1)

    parabola = en.total(en.upto(n), lambda k: iterate(k) / 4 ** (k + 1))
    return x * (1 - x) - parabola <= (Q(1, 4) - slack) / 4**n, {x: (0, 1)}


@pytest.mark.parametrize("lemma", [nearest_item, cells_of_a_grid, series_of_iterates])
@pytest.mark.parametrize(("slack", "status"), [(0, "proved"), (Q(1, 10), "refuted")])
def test_a_lemma_and_its_false_twin(lemma, slack, status):
    claim, on = lemma(slack)
    assert en.prove(claim, on=on).status == status


def test_dividing_by_a_power_needs_no_condition():
    quotient = x / (3 * 2**n * 5 ** (n + 1))
    assert not quotient.is_partial
    assert quotient.at({x: 1, n: 2}) == Q(1, 1500)
    assert (x / (-2) ** n).is_partial
