"""`@en.function` changes how a function is shown and matched, and never what it computes."""

from collections import namedtuple

import pytest

import exactnets as en
from exactnets import Q, relu
from exactnets.core.expr import as_expr

x, y = en.variables("x y")
n = en.size("n")
POINTS = [{x: Q(1, 3), y: -2, n: 2}, {x: -1, y: Q(5, 2), n: 0}]
Pair = namedtuple("Pair", "low high")


def values(result, point):
    if isinstance(result, list | tuple):
        return type(result) is list, [values(part, point) for part in result]
    return as_expr(result).at(point)


@pytest.mark.parametrize(
    ("body", "arguments"),
    [
        (lambda t, k: t * {1: 5, 2: 7}.get(k, 0), (x, 2)),
        (lambda t, k: t * {1: 5, 2: 7}[k], (x, 2)),
        (lambda t, k: t if k in {0, 1} else -t, (x, 1)),
        (lambda t, k: t if isinstance(k, int) else -t, (x, 1)),
        (lambda t, k: t + len(f"{k}"), (x, 100)),
        (lambda t, k: t / k + (t * t + 1) ** k, (x, -2)),
        (lambda t, k: sum(t**i for i in range(k)), (x, 3)),
        (lambda t, k: en.recurrence(t, lambda a: a * a - a).after(k), (x, 12)),
        (lambda ts, k: ts[k], ([x, y], -1)),
        (lambda ts, k: en.product_of(ts[:k]), ([x, y], 5)),
        (lambda ts, k: en.total(ts[:k]), ([x, y], 5)),
        (lambda ts: ts[::-1][0], ([x, y],)),
        (lambda ts: ts[0] if isinstance(ts, list) else ts[1], ([x, y],)),
        (lambda ts: ts[0] if ts else x, ([],)),
        (lambda ts: [2 * t for t in ts], ((x, 1, y),)),
        (lambda table: table[0][1] - table[1][0], ([[x, y], [3, x]],)),
        (lambda ks: en.total(ks, lambda k: x**k), (en.upto(n),)),
        (lambda *ts: ts[0] - ts[-1], (x, 2, y)),
        (lambda t, shift=y, scale=3: scale * t + shift, (x,)),
        (lambda k: k * y + n, (2,)),
        (lambda p: Pair(p.high, p.low + 1), (Pair(x, y),)),
        (lambda t: [[t, 1], [y, -t]], (x,)),
        (lambda t, g: g(g(t)), (x, lambda t: t * y)),
        (lambda a, b: (a - b, 7), (x, x)),
    ],
)
def test_it_computes_what_its_body_does(body, arguments):
    for point in POINTS:
        assert values(en.function(body)(*arguments), point) == values(body(*arguments), point)


def test_keywords_and_closures_are_read_at_each_call():
    shift = [1]
    g = en.function(lambda t, *, scale=2, **more: scale * t + shift[0] + sum(more.values()))
    first = g(x, scale=y, extra=x)
    shift[0] = y
    assert (first.at(POINTS[0]), g(t=x).at(POINTS[0])) == (Q(2, 3), Q(-4, 3))


def test_whole_numbers_divide_exactly():
    mean = en.function(lambda a, b: a / 2 + b / 2)
    assert (mean(1, 2), mean(x, 1).at({x: 2})) == (Q(3, 2), Q(3, 2))


def test_its_errors_are_those_of_its_body():
    with pytest.raises(IndexError):
        en.function(lambda ts: ts[2])([x, y])
    with pytest.raises(ZeroDivisionError):
        en.function(lambda t, k: t / k)(x, 0)


def test_a_claim_may_be_its_result():
    assert en.prove(en.function(lambda t: t * t >= 0)(x + 1))


def test_recursion_runs_the_body_a_few_times_for_each_level():
    runs = []

    @en.function
    def tower(k):
        runs.append(k)
        return x if k == 0 else relu(2 * tower(k - 1) - 1)

    @en.function
    def largest(ts):
        runs.append(ts)
        return en.maximum(ts[0], largest(ts[1:])) if ts[1:] else ts[0]

    assert tower(30).at({x: 2}) == 2**30 + 1
    assert largest([k * x for k in range(30)]).at({x: 1}) == 29
    assert len(runs) <= 3 * 61


@pytest.mark.parametrize(
    ("body", "number", "symbol"),
    [
        (lambda t, k: t * k + relu(t - k), Q(1, 2), y),
        (lambda t, k: t**k / 4**k, 4, n),
        (lambda t, k: en.total(en.upto(k), lambda i: en.recurrence(t, abs).after(i + 1) / 2**i), 5, n),
        (lambda t, k: en.recurrence(t, lambda a: a * a - a).after(k), 30, n),
        (lambda t, ts: en.total(ts, lambda s: relu(s - t)), [x, 1, y], en.sequence("xs")),
    ],
)
def test_a_number_or_a_list_is_an_argument_where_that_changes_nothing(body, number, symbol):
    g = en.function(body)
    assert len(g(x, number).call.children) == len(g(x, symbol).call.children) == 2
