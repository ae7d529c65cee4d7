"""Sums over all multi-indices."""

from itertools import product

import pytest

import exactnets as en

d, K, M = en.size("d"), en.size("K"), en.size("M")
f, g = en.any_function("f"), en.any_function("g", 2)


def over_grid(base, term):
    return en.total(en.upto(base**d), lambda j: term(en.digits(j, base, d)))


def test_digits_run_through_the_grid_in_order():
    assert [tuple(en.digits(j, 3, 2)) for j in range(9)] == list(product(range(3), repeat=2))
    assert en.digits(M, K + 1, d)[1].at({M: 11, K: 2, d: 4}) == 1


def test_a_base_must_be_positive():
    with pytest.raises(ValueError, match="the base"):
        en.digits(M, 0, d)
    with pytest.raises(TypeError, match="the number"):
        en.digits(en.variable("x"), 2, d)
    with pytest.raises(ValueError, match="positive"):
        en.prove(en.digits(M, K, 1)[0] >= 0)


def test_the_distributive_law():
    products = over_grid(K + 1, lambda index: en.product_of(en.upto(d), lambda k: g(k, index[k])))
    assert en.prove(
        products == en.product_of(en.upto(d), lambda k: en.total(en.upto(K + 1), lambda r: g(k, r)))
    )


def test_a_loop_that_shares_its_state_out():
    def step(p, r):
        # The two shares are min(p, 1/3) and the rest, for any digit that is 0 or 1.
        low = en.minimum(p, en.Q(1, 3))
        return low * en.clamp(1 - r, 0, 1) + (p - low) * en.clamp(r, 0, 1)

    assert en.prove(over_grid(2, en.recurrence(1, step).over) == 1)


def test_a_sum_in_blocks():
    blocks = en.total(en.upto(M), lambda q: en.total(en.upto(K), lambda r: f(q * K + r)))
    assert en.prove(en.total(en.upto(M * K), f) == blocks)


def test_a_false_claim_is_refuted():
    assert en.prove(over_grid(3, en.product_of) == 2**d).status == "refuted"


def test_a_claim_past_reach_is_unknown_though_its_grid_is_too_large_to_sample():
    claim = over_grid(9 * K + 9, lambda index: en.total(index) ** 2) <= (9 * K + 9) ** (2 * d + 2) * 4**d
    assert en.prove(claim, timeout=3).status == "unknown"
