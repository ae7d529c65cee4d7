"""Exact arrays against plain lists of Fractions."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from exactnets.checker import tensors
from exactnets.nets.arrays import ExactArray

KINDS = [
    st.floats(width=32, allow_nan=False, allow_infinity=False).map(Fraction),
    st.floats(allow_nan=False, allow_infinity=False).map(Fraction),
    st.integers(-999, 999).map(lambda n: Fraction(n, 100)),
    st.fractions(),
]
sides = st.integers(1, 4)


def table(data, rows, columns):
    entry = data.draw(st.sampled_from([*KINDS, st.one_of(KINDS)]))
    entry = st.one_of(*[st.just(Fraction(0))] * data.draw(st.integers(0, 3)), entry)
    return np.array([[data.draw(entry) for _ in range(columns)] for _ in range(rows)], object)


def held(plain):
    return ExactArray.of(plain, plain.ndim, "W")


@given(st.data(), sides, sides, sides)
def test_arithmetic_is_exact_and_has_one_form(data, m, n, k):
    a, b, c = table(data, m, n), table(data, m, n), table(data, n, k)
    assert list(held(a)) == list(map(tuple, a))
    assert held(a) + held(b) == held(a + b)
    assert held(a) * held(b) == held(a * b)
    assert held(a).joined(held(b), max) == held(np.maximum(a, b))
    assert held(a).take_rows(np.array([m - 1, 0, 0])) == held(a[[-1, 0, 0]])
    assert held(a).scattered([n - 1], held(a).coordinates[1] - 1) == held(a.sum(0)[1:])
    assert held(a) @ held(c) == held(a.dot(c))
    assert held(a) @ held(c[:, 0]) == held(a.dot(c[:, 0]))
    assert (-held(a), abs(held(a)), held(a).transposed()) == (held(-a), held(abs(a)), held(a.T))
    assert held(a[0]).diagonal() == held(np.diag(a[0]))
    assert (held(a).largest, held(a)[m - 1]) == (abs(a).max(), tuple(a[-1]))
    assert held(a).take(np.array([[m * n - 1, 0]])) == held(np.array([[a[-1, -1], a[0, 0]]]))
    assert [dict(zip(*row, strict=True)) for row in held(a).rows] == [
        {column: entry for column, entry in enumerate(row) if entry} for row in a
    ]
    total = np.zeros((m + 1, n + 1), object)
    total[:m, :n] += a
    total[1:, 1:] += b
    assert ExactArray.assembled(total.shape, [(held(a), 0, 0), (held(b), 1, 1)]) == held(total)


@given(st.data(), sides, sides, st.sampled_from([1, 80]))
def test_the_checker_reads_what_is_written(data, m, n, copies):
    plain, store = np.tile(table(data, m, n), (copies, 1)), {}
    read = tensors.Array(held(plain).encoded(store), store, 2)
    assert read.entries(Fraction) == list(plain.flat)
    assert ExactArray.decoded(read) == held(plain)


@pytest.mark.parametrize("density", [1, 0.2])
@pytest.mark.parametrize(("dtype", "spread"), [("f2", 3), ("f4", 100), ("f8", 1060)])
def test_large_products_in_limbs_are_exact(dtype, spread, density):
    random = np.random.default_rng(0)
    W = np.ldexp(random.uniform(-1, 1, (40, 300)), random.integers(-spread, min(spread, 1000), (40, 300)))
    W = (W * (random.random(W.shape) < density)).astype(dtype)
    X = random.integers(-(2**62), 2**62, (300, 16)).astype(object) ** 3
    image, denominator = ExactArray.of(W, 2, "W").times(X)
    for row in (0, 17, 39):
        expected = [
            sum(Fraction(float(w)) * x for w, x in zip(W[row], column, strict=True)) for column in X.T[:3]
        ]
        assert [Fraction(value, denominator) for value in image[row, :3]] == expected


def test_equal_entries_give_one_digest_however_they_came():
    W = np.random.default_rng(0).normal(size=(30, 30)).astype("f4") * (np.arange(30) < 5)
    ways = [W, W.astype(float), csr_array(W), W.tolist(), [[Fraction(float(w)) for w in row] for row in W]]
    encoded = [ExactArray.of(way, 2, "W").encoded({}) for way in ways]
    assert all(one == encoded[0] for one in encoded) and encoded[0]["values"].startswith("f4:")


def test_later_changes_to_the_users_array_do_not_reach_it():
    W = np.full((2, 2), 0.1)
    array = ExactArray.of(W, 2, "W")
    W[0, 0] = 5
    assert array[0] == (Fraction(0.1), Fraction(0.1))


def test_integers_beyond_floats_stay_exact():
    assert ExactArray.of(np.array([2**62 + 1, 3]), 1, "b")[0] == 2**62 + 1


@given(st.data(), sides, st.integers(3, 5), sides)
def test_a_product_with_one_entry_in_each_column(data, m, n, k):
    a, picks = table(data, m, n), np.full((n, k), Fraction(0))
    for column, factor in enumerate(table(data, 1, k)[0]):
        picks[data.draw(st.integers(0, n - 1)), column] = factor or 1
    assert held(a) @ held(picks) == held(a.dot(picks))
