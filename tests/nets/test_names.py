"""The names of a net's inputs, and the matching of columns to them."""

import pickle
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest

import exactnets as en
from exactnets.nets.names import TableNotice, in_order_of, positions

PLAIN = en.Net.from_layers([([[1, 10, 100]], [0]), ([[1]], [0])])
NET = PLAIN.with_input_names(["a", "b", "c"])


def test_names_are_no_part_of_what_a_net_is():
    assert (PLAIN.input_names, NET.input_names) == (None, ("a", "b", "c"))
    assert NET == PLAIN and hash(NET) == hash(PLAIN) and NET.encoded == PLAIN.encoded
    assert NET.with_input_names(None).input_names is None


def test_names_are_kept_by_what_keeps_the_inputs():
    total = en.Net.from_layers([([[1, 1]], None)]).with_input_names(["p", "q"])
    for net in (pickle.loads(pickle.dumps(NET)), NET.rounded(), NET.written_out, total.after(PLAIN, NET)):
        assert net.input_names == NET.input_names
    assert total.after(NET, NET.with_input_names(["c", "b", "a"])).input_names is None


@pytest.mark.parametrize("names", ["abc", {"a", "b", "c"}, [1, 2, 3], ["a", "b"], ["a", "b", "a"]])
def test_bad_names_are_refused(names):
    with pytest.raises((TypeError, ValueError), match="name"):
        PLAIN.with_input_names(names)


def test_a_point_is_matched_by_name():
    row = {"c": 3, "note": "x", "a": 1, "b": 2}
    frame = pd.DataFrame([row])
    points = [row, frame.iloc[0], next(frame.itertuples()), pd.Series([1, 2, 3])]
    points.append(namedtuple("Row", ["a", "b b", "c"], rename=True)(1, 2, 3))
    assert [NET(point) for point in points] == [321] * len(points)
    assert NET.evaluate(points).tolist() == [321] * len(points)
    assert NET.evaluate(frame.to_records()).tolist() == [321] == [NET.evaluate_mp(row)]
    assert PLAIN(pd.Series({"c": 1, "b": 2, "a": 3})) == 321
    with pytest.raises(ValueError, match="have no names"):
        PLAIN({0: 1, 1: 2, 2: 3})
    with pytest.raises(ValueError, match="there is no 'a', 'b', 'c' among"):
        NET({"x": 1, "y": 2, "z": 3})


@pytest.mark.parametrize(
    ("names", "columns", "found"),
    [
        (("a", "b"), ["id", "id", "b", "a"], [3, 2]),
        (("t", "T"), ["T", "t"], [1, 0]),
        (("t",), ["T", "t"], [1]),
        (("", "a"), ["a", ""], [1, 0]),
        (("a", "b"), [1, 0], None),
        (("1", "2"), [0, 1], None),
        (("1990", "2000"), [2000, 1990], [1, 0]),
        (None, ["b", "a"], None),
    ],
)
def test_positions(names, columns, found):
    assert positions(names, columns) == found


@pytest.mark.parametrize(
    ("names", "columns", "message"),
    [
        (("a", "b"), ["a", "label"], "there is no 'b' among 'a', 'label'"),
        (("a", "b"), ["x", "y", "z"], "there is no 'a', 'b'"),
        (("a", "b"), ["a", "b", "b"], "'b', 'b' could be"),
        (("ab",), ["Ab", "AB"], "'Ab', 'AB' could be"),
        (("t", "T"), ["t", "x"], "there is no 'T'"),
        (("ab", "Ab"), ["AB", "x"], "there is no 'ab', 'Ab'"),
    ],
)
def test_doubtful_columns_are_refused(names, columns, message):
    with pytest.raises(ValueError, match=message):
        positions(names, columns)


def test_a_loose_match_is_never_silent():
    with pytest.warns(TableNotice, match="'Fixed Acidity ' stood for the net's 'fixed_acidity'"):
        assert positions(("fixed_acidity", "pH"), ["pH", "Fixed Acidity "]) == [1, 0]
    with pytest.warns(TableNotice, match="no name in common"):
        assert positions(("a", "b"), ["x", "y"]) is None
    with pytest.raises(ValueError, match="there is no 'a', 'b'"):
        positions(("a", "b"), ["x", "y"], strict=True)


def test_the_numbers_of_a_table_without_a_header_are_no_names(tmp_path):
    np.save(tmp_path / "rows.npy", [[5, 7]])
    assert in_order_of(("2", "1"), en.read_table(tmp_path / "rows.npy")).tolist() == [[5, 7]]
