"""Short certificates that ask for vast numbers or tables are refused."""

import struct
import tracemalloc
from base64 import b64encode
from itertools import product

import numpy as np
import pytest

from exactnets.checker import Rejected, files, read, read_ratio
from exactnets.checker.doubles import Convolution, convolution
from exactnets.checker.logic import formulas, polynomials
from exactnets.checker.tensors import Axis, Windows

from .kit import VECTORS, at_most, by_bounds, cells, graph, net, theorem, zeros
from .test_sweeps import root, sweep

VAST = 2**31 - 1


def chain(first, step, repeats):
    """The claim `value < 0`, where each step makes a new value from the last."""
    nodes = [first]
    for _ in range(repeats):
        nodes += step(len(nodes))
    last = len(nodes)
    nodes += [["sum", "0", [], []], ["and", []], ["<", last, last + 1]]
    statement = {"variables": [["x", "real"]], "definitions": [graph(1, nodes, [last + 2, last + 3])]}
    return theorem(statement, [cells(0)])


@pytest.mark.parametrize(
    ("reason", "first", "step"),
    [
        ("a product is past", ["sum", "3", [], []], lambda v: [["times", v, v]]),
        ("a product is past", ["relu", 0], lambda v: [["times", v, v]]),
        (
            "a divisor is past",
            ["sum", "3", [], []],
            lambda v: [["reciprocal", v], ["sum", "0", ["1", "1"], [v, v + 1]]],
        ),
        (
            "a product of ReLUs is past",
            ["relu", 0],
            lambda v: [["times", v, v], ["sum", "-1/3", ["1"], [v + 1]], ["relu", v + 2]],
        ),
    ],
)
def test_numbers_that_double_in_length(reject, monkeypatch, reason, first, step):
    monkeypatch.setattr(polynomials, "MAX_BITS", 2_000)
    reject(reason, chain(first, step, 14))


def test_too_many_coordinates(reject):
    count = 5_001
    nodes = [["sum", "0", ["2"] * count, list(range(count))], ["and", []], ["<", count, 0]]
    variables = [[f"x{index}", "real"] for index in range(count)]
    statement = {"variables": variables, "definitions": [graph(count, nodes, [count + 1, count + 2])]}
    reject("coordinates", theorem(statement, [cells(0, axes=range(count))]))


def test_a_formula_is_refused_before_it_is_built(monkeypatch):
    monkeypatch.setattr(formulas, "MAX_SIZE", 100)
    wide = formulas.join("and", [formulas.Formula(">", {})] * 50)
    copies = iter([wide] * 1000)
    with pytest.raises(Rejected, match="a formula is past the limit"):
        formulas.join("and", copies)
    assert len(list(copies)) > 990


def test_a_file_is_measured_as_it_is_read(monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="past the limit of 100 bytes"):
        read(VECTORS / "square.cert")


@pytest.mark.parametrize("text", ["1e999999999", "0.5", "1/0", "1/-2", "1/0x0", "+1", "01", "1\n", "١", 1])
def test_numbers_are_ratios_of_integers(text):
    with pytest.raises(ValueError, match="not an exact number"):
        read_ratio(text)


def test_a_long_polynomial_counts_each_time_that_a_formula_holds_it():
    formula = formulas.Formula(">", {(atom,): 1 for atom in range(10_000)})
    with pytest.raises(Rejected, match="a formula is past the limit"):
        for word in ["and", "or"] * 6:
            formula = formulas.join(word, [formula, formula])


@pytest.mark.parametrize(("power", "coefficient"), [(999, 1), (0, 2**100_000)], ids=["degree", "bits"])
def test_many_terms_may_not_all_be_long(power, coefficient):
    poly = {(0,) * power + (atom,): coefficient for atom in range(2_000)}
    with pytest.raises(Rejected, match="a product is past"):
        polynomials.multiply(poly, poly)


@pytest.mark.parametrize(
    "blocks",
    [
        [["affine", [], zeros(VAST)], ["relu", 1], ["affine", [[2, zeros(1, VAST)]], zeros(1)]],
        [["affine", [[0, zeros(10**7, 1)]] * 100, zeros(10**7)], ["affine", [], zeros(1)]],
        [["bumps", zeros(VAST, 1), zeros(VAST, 1), "1", True]],
    ],
    ids=["wide", "terms", "bumps"],
)
def test_vast_nets_of_zeros(reject, blocks):
    vast = net(1, *blocks)
    reject("past the limit", theorem(at_most(vast, 1, [(0, 1)]), [cells(0, 1, 2)]))
    reject("past the limit", by_bounds(vast, 1, [(0, 1)]))


def test_a_whole_net_with_vast_outputs(reject):
    reject("outputs", by_bounds(net(1, ["affine", [], zeros(VAST)]), 1, [(0, 1)]))


def test_windows_cannot_multiply_a_size_without_end(reject):
    blocks = [["max", value, [[1, 2**30, 1, 1, 1, 0, 1]]] for value in range(500)]
    reject("block is past the limit", by_bounds(net(1, *blocks, ["affine", [], zeros(1)]), 1, [(0, 1)]))


def test_a_tap_finds_its_windows_without_listing_them():
    assert Axis(5, 2**30, 2, before=2**29).slices(1) == (slice(2**29 - 1, 2**29 + 4, 1), slice(0, 5, 1))
    for side, windows, stride, before, spacing in product(
        (1, 5), (1, 9), range(1, 7), range(-7, 8), range(1, 7)
    ):
        axis = Axis(side, windows, 3, stride, 2, before, spacing)
        for tap in range(3):
            own, read = axis.slices(tap)
            pairs = [(o, i) for o in range(windows) if (i := axis.entry(o, tap)) is not None]
            assert list(zip(range(windows)[own], range(side)[read], strict=True)) == pairs


def peak_of(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("is_transposed", [False, True])
def test_a_convolution_does_not_read_many_vectors_at_once(monkeypatch, is_transposed):
    random = np.random.default_rng(0)
    weights = Convolution(
        random.integers(9, size=(1, 1, 128)), Windows([[128, 128, 128, 1, 1, 64, 1]]), is_transposed
    )
    values = random.integers(9, size=(128, 50))
    wanted, whole = peak_of(lambda: weights @ values)
    monkeypatch.setattr(convolution, "_MOST_READ", 3 * weights.readings)
    found, in_parts = peak_of(lambda: weights @ values)
    assert np.array_equal(found, wanted)
    assert in_parts < whole / 5


def test_the_readings_of_all_convolutions_count_together(reject):
    blocks = [["conv", 0, zeros(1, 2**14), zeros(1), 1, [[1, 2**13, 2**14, 1, 1, 0, 1]]]] * 2
    reject("past", by_bounds(net(1, *blocks, ["affine", [], zeros(1)]), 1, [(0, 1)]))


def test_splits_without_leaves_are_refused_before_they_are_walked(reject):
    wide = net(1, ["affine", [], zeros(2000)], ["relu", 1], ["affine", [], zeros(1)])
    endless = sweep(relus=list(range(1, 2001))) | {
        "splits": b64encode(struct.pack("<i", 0) * 50_000).decode()
    }
    proof = by_bounds(wide, 1, [(0, 1)], root(endless))
    assert peak_of(lambda: reject("one whole tree", proof))[1] < 2000 * 50_000 / 4
