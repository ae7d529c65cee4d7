from math import prod

import pytest

import exactnets as en
from exactnets import Q
from exactnets import constructions as c

x, u, v, w = en.variables("x u v w")
n, xs = en.size("n"), en.sequence("xs")
UNIT, SQUARE = en.box({x: (0, 1)}), en.box({u: (-1, 1), v: (-1, 1)})
QUARTER = en.power(Q(1, 4), n)


def own_square(t, steps):
    f = t
    for k in range(1, steps + 1):
        t = 2 * en.relu(t) - 4 * en.relu(t - Q(1, 2))
        f = f - t / 4**k
    return f


def own_gate(a, b, steps):
    return own_square(abs(a + b) / 2, steps) - own_square(abs(a - b) / 2, steps)


@pytest.fixture(scope="module")
def any_square():
    saw, f, scale = c.squaring(x).after(n)
    invariant = en.prove(
        [saw >= 0, saw <= 1, scale == QUARTER, scale > 0, f - x**2 == scale * saw * (1 - saw)], on=UNIT
    )
    return en.prove([f >= x**2, f <= x**2 + QUARTER / 4], on=UNIT, using=[invariant])


def test_a_lemma_for_all_sizes_is_found_inside_a_concrete_gate(any_square):
    gate = c.product([u, v], Q(1, 2**100))
    assert en.prove(abs(gate - u * v) <= Q(1, 2**100), on=SQUARE, using=[any_square])
    assert en.prove(gate == 0, on=SQUARE.where(u == 0), using=[any_square])


def test_a_lemma_for_all_sizes_is_found_inside_layers(any_square):
    net = en.Net.from_expr(c.gate(u, v, 20), [u, v])
    assert en.prove(abs(net(u, v) - u * v) <= Q(1, 4**21), on=SQUARE, using=[any_square])
    net = en.Net.from_expr(c.square(x, 30), [x])
    assert en.prove(net(x) - x * x <= Q(1, 4**31), on=UNIT, using=[any_square])


def test_a_lemma_about_a_plain_loop_serves_the_loop_and_its_layers():
    steps = 11
    error = own_square(x, steps) - x * x
    lemma = en.prove([error >= 0, error <= Q(1, 4 ** (steps + 1))], on=UNIT)
    gate = own_gate(u, v, steps)
    for form in (gate, en.Net.from_expr(gate, [u, v])(u, v), c.gate(u, v, steps)):
        assert en.prove(abs(form - u * v) <= Q(1, 4 ** (steps + 1)), on=SQUARE, using=[lemma], timeout=20)


def test_a_lemma_about_a_net_serves_a_chain_of_it():
    net, bound = en.Net.from_expr(c.gate(u, v, 4), [u, v]), Q(1, 1024)
    lemma = en.prove([abs(net(u, v) - u * v) <= bound, abs(net(u, v)) <= 1], on=SQUARE)
    factors = en.variables("t", 3)
    claim = abs(net(net(*factors[:2]), factors[2]) - prod(factors)) <= 2 * bound
    assert en.prove(claim, on=en.box(dict.fromkeys(factors, (-1, 1))), using=[lemma], timeout=20)


def test_a_lemma_does_not_reach_outside_its_domain(any_square):
    result = en.prove(c.square(x, 3) >= x * x, on=en.box({x: (0, 2)}), using=[any_square])
    assert result.counterexample[x] > 1


def test_a_lemma_is_not_needed_to_be_relevant(any_square):
    assert en.prove(abs(u) <= 1, on=SQUARE, using=[any_square])


def test_equal_arguments_give_equal_values():
    assert en.prove(c.square(u, n) == c.square(v, n), on=[u <= v, v <= u])


def test_equal_arguments_link_a_lemma_to_the_goal():
    (saw, f, scale), (saw2, f2, scale2) = (c.squaring(t).after(n) for t in (x, 1 - x))
    mirror = en.prove([c.tooth(saw) == c.tooth(saw2), scale == scale2, f - f2 == 2 * x - 1], on=UNIT)
    assert en.prove(c.gate(u, 1, n) == u, on=SQUARE, using=[mirror])


def test_induction_over_a_sequence():
    total = en.recurrence(0, lambda s, t: s + t).over(xs)
    largest = en.recurrence(0, en.maximum).over(xs)
    assert en.prove([total <= xs.length * largest, largest >= 0])
    assert en.prove(total >= 0, on=en.every(xs, lambda t: t >= 0))


def test_a_false_claim_for_all_sizes_gets_a_size():
    result = en.prove(c.square(x, n) - x * x >= QUARTER / 4 - Q(1, 100), on=x == Q(1, 2))
    assert result.counterexample == {x: Q(1, 2), n: 1}
    result = en.prove(en.recurrence(0, lambda s, t: s + t).over(xs) <= 2, on=en.every(xs, lambda t: t <= 1))
    assert sum(result.counterexample[xs]) > 2 and max(result.counterexample[xs]) <= 1


def test_a_claim_false_only_at_a_large_size_is_refuted():
    assert en.prove(en.recurrence(0, lambda s: s + 1).after(n) <= 1000, timeout=60).status == "refuted"


def test_a_claim_too_weak_for_its_own_induction_is_proved():
    assert en.prove(c.square(x, n) >= x * x, on=UNIT)


def test_instances_are_validated(any_square):
    with pytest.raises(ValueError, match="not a variable"):
        any_square.at({u: 1})
    with pytest.raises(ValueError, match="give it a value"):
        en.prove(u <= 1, on=SQUARE, using=[any_square.at({x: u})])


def test_a_lemma_may_be_cited_for_a_claim_that_needs_an_item():
    (s, t), items = en.variables("s t"), en.sequence("items")
    above, first = en.prove(en.maximum(s, t) >= s), items.length >= 1
    claim = en.every(items, lambda item: item <= en.tree(en.maximum, items))
    assert en.prove([claim, 1 / items.length <= 1], on=first, using=[above])
