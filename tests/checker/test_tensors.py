"""Arrays, in both of their readers, and the nets and statements that are found to be the same."""

import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactnets.checker import Rejected, check, digest, is_same_statement, name_of, rejecting_malformed
from exactnets.checker.logic import Context, write_out
from exactnets.checker.tensors import Array, Net, root_ends

from .kit import (
    STORE,
    add,
    array,
    at_most,
    binary,
    by_bounds,
    certificate,
    entries_of,
    layer,
    net,
    theorem,
    zeros,
)

ONES = binary("f4", [1, 1])


@pytest.mark.parametrize("denominator", [1, 3, 2**53 - 1])
@pytest.mark.parametrize(
    "positions", [None, [0, 2, 3, 5], binary("u4", [0, 1, 2, 5]), binary("u8", [1, 2, 3, 4])]
)
@pytest.mark.parametrize(
    "values",
    [
        ["1/3", "0", "-7", "2/4"],
        binary("f2", [6e-8, -0.0, 0.1, 65504]),
        binary("f4", [1e-45, 0, -0.1, 3e38]),
        binary("f8", [5e-324, 0, 0.1, -1e308]),
    ],
)
def test_both_readers_give_the_exact_entries(values, positions, denominator):
    data = {"shape": [2, 2], "values": values, "denominator": str(denominator)}
    data |= {"shape": [2, 3], "positions": positions} if positions else {}
    read, expected = Array(data, STORE, 2), entries_of(data)
    assert read.entries(Fraction) == expected
    numbers, places = read.in_numpy()
    found = dict(zip(range(4) if places is None else places.tolist(), numbers.tolist(), strict=True))
    assert [Fraction(found.get(place, 0)) / denominator for place in range(len(expected))] == expected


@pytest.mark.parametrize("reader", [Array.numerators, Array.in_numpy])
@pytest.mark.parametrize(
    "fields",
    [
        *({"values": binary(kind, [1, bad])} for kind in ("f2", "f4", "f8") for bad in (math.nan, -math.inf)),
        *({"values": bad} for bad in (["1"], ["1", 1], ["1", "0.5"], "12", 7, "f4:0", binary("u4", [1, 1]))),
        *({"values": bad} for bad in (binary("f4", [1]), binary("f2", [1] * 5).replace("f2:", "f4:"))),
        *(
            {"positions": bad}
            for bad in ([1, 0], [0, 0], [0, 2], [-1, 0], [0], [0, True], [0, 1.0], None, ONES)
        ),
        *(
            {"positions": binary("u8", bad)}
            for bad in ([1, 0], [0, 0], [0, 2], [0], [0, 2**64 - 1], [2**64 - 1, 0])
        ),
        *({"denominator": bad} for bad in ("0", "-1", "1/2", 3, str(2**53))),
        *({"shape": bad} for bad in ([2], [1, 2, 1], [-1, -2], [True, 2], [1.0, 2], [2**31, 0], "12")),
        {"scale": "2"},
    ],
    ids=lambda fields: str(fields)[:30],
)
def test_both_readers_refuse_the_same_arrays(reader, fields):
    reader(Array({"shape": [1, 2], "values": ONES}, STORE, 2))
    with pytest.raises(Rejected), rejecting_malformed():
        reader(Array({"shape": [1, 2], "values": ONES} | fields, STORE, 2))


@given(st.fractions(), st.integers(-300, 300), st.integers(0, 130))
def test_the_ends_of_a_root(number, power, bits):
    square = number * Fraction(2) ** power
    low, high = root_ends(square, bits)
    assert low * abs(low) <= square <= high * abs(high)
    assert (high - low) * 2**bits <= min(abs(low), abs(high))
    assert root_ends(square * abs(square), bits) == (square, square)


def test_an_accepted_theorem_does_not_excuse_a_changed_array(reference):
    proof = by_bounds(net(2, ["affine", [[0, {"shape": [1, 2], "values": ONES}]], zeros(1)]), 3, [(0, 1)] * 2)
    data = certificate(proof)
    assert check(data, reference=reference)
    data["arrays"][ONES[3:]] = STORE[binary("f4", [9, 9])[3:]]
    with pytest.raises(Rejected, match="array was changed"):
        check(data, reference=reference, accepted={digest(proof)})


BOX = [(0, 1)]
SKIP = net(1, layer([0], (0, [[-2]])), ["relu", 1], layer([0], (2, [[1]]), (0, [[1]])))


def chain(*last):
    return net(1, layer([0, 0, -9], (0, [[1], [-1], [1]])), ["relu", 1], layer([0], (2, [list(last)])))


def scaled(square):
    return net(1, ["root", 0, array([square]), zeros(1)])


def bump(tau, compact):
    return net(1, ["bumps", array([[5]]), array([[1]]), tau, compact])


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        (SKIP, chain(1, 1, 0), True),
        (SKIP, chain(1, 1, 1), False),  # They differ only beyond 9.
        (SKIP, chain(1, 1 + Fraction(1, 10**30), 0), False),
        (SKIP, net(1, *SKIP["blocks"], layer([0, 0], (3, [[1], [1]]))), False),
        (scaled(4), net(1, layer([0], (0, [[2]]))), True),
        (scaled(2), net(1, layer([0], (0, [[root_ends(2, 128)[0]]]))), False),
        (scaled(2), scaled(-2), False),
        (bump("1", True), bump("1/2", True), False),
    ],
)
def test_only_one_function_is_the_same_net(first, second, is_same, reference):
    context = Context(reference=reference)
    for a, b in ((first, second), (second, first)):
        assert name_of(at_most(a, 1, BOX), b, context) == ("N" if is_same else None)
        assert is_same_statement(at_most(a, 1, BOX), at_most(b, 1, BOX), context) == is_same


def test_a_statement_differs_by_its_domain_claim_names_or_sorts():
    statement = at_most(SKIP, 1, BOX)
    others = [at_most(SKIP, 2, BOX), at_most(SKIP, 1, [(0, 2)])]
    others += [statement | {"variables": [variable]} for variable in (["y", "real"], ["x0", "size"])]
    assert not any(is_same_statement(statement, other, Context()) for other in others)


def test_a_broken_array_that_the_proof_never_read_is_rejected_when_it_is_compared(accept):
    broken = at_most(net(1, ["affine", [], {"shape": [1], "values": 7}]), 1, [(1, 0)])
    accept(theorem(broken, [add(0, 1)], whole=broken["definitions"][:1]))
    with pytest.raises(Rejected, match="malformed"):
        name_of(broken, SKIP, Context())
    with pytest.raises(Rejected, match="malformed"):
        is_same_statement(at_most(SKIP, 1, [(1, 0)]), broken, Context())


def test_a_maximum_that_is_given_does_not_read_its_source():
    """A student is given its teacher's output, and none of the values before it."""
    blocks = [["relu", 0], ["max", 1, [[3, 1, 3, 1, 1, 0, 1]]], ["relu", 2]]
    atoms = Context(reference=True).atoms()
    *inputs, given = (atoms.new("variable") for _ in range(4))
    found = write_out(
        Net({"inputs": 3, "blocks": blocks}, {}), inputs, atoms, lambda: None, {1: [], 2: [given]}
    )
    assert found == [atoms.relu(given)]
