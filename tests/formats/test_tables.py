import csv
import re
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactnets as en
from exactnets.formats.tables import TableNotice

pytestmark = pytest.mark.filterwarnings("error")

X = [[F(1, 10), F(-2)], [F(2501, 2), F(3, 1000)]]
PLAIN = "a,b,Quality\n0.1,-2,5\n1250.5,0.003,6\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return en.read_table(path, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.rstrip(),
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", ",,\n\n \n"),
        *(PLAIN.replace(",", gap) for gap in [";", "\t", "|", " ", ", ", "   ", ",\t"]),
        ",a,b,quality\n,0.1,-2,5\n,1250.5,0.003,6\n",
        "a;b;QUALITY \n0,1;\u22122;5\n1.250,5;3E-3;6\n",
        "a\tb\tquality\n0,1\t-2\t5\n1\u00a0250,5\t0,003\t6\n",
        '"a, mm","b","quality"\n"0,1","-2","5"\n"1250,5","0,003","6"\n',
        'a,b,quality\n1/10,-2.,+5\n"1,250.5",.003,6e0\n',
        "a b quality\n0,1 -2 5\n1250,5 0,003 6\n",
        "# " + PLAIN.replace(",", " "),
        "quality,a,b\n5,0.1,-2\n6,1250.5,0.003\n",
        "0,1,quality\n0.1,-2,5\n1250.5,0.003,6\n",
    ],
)
def test_one_table_saved_in_many_ways(read, text):
    table = read(text, target="quality")
    assert (table.X.tolist(), table.y.tolist()) == (X, [5, 6])


@pytest.mark.parametrize(
    "title", ["Wine", "Wine,,", "Wine, white", "Exported,2024", "one,two,three", "sep=,", "2024-01-31"]
)
def test_a_title_is_passed_over_and_reported(read, title):
    with pytest.warns(TableNotice, match="line 1 was read as a title"):
        table = read(f"{title}\n\n{PLAIN}", target="quality")
    assert (table.X.tolist(), table.lines, table.columns) == (X, (4, 5), ("a", "b"))


@pytest.mark.parametrize("target", [3, -1, "3", "-1", np.int64(3)])
def test_no_header(read, target):
    table = read(PLAIN.partition("\n")[2], target=target)
    assert (table.X.tolist(), table.y.tolist(), table.columns) == (X, [5, 6], ("1", "2"))


def test_columns_can_be_ignored_and_several_can_be_targets(read):
    table = read('id,Na,u,v\n"two\nlines",1,True,3\nz,4,FALSE,6\n', target=["v", "u"], ignore="ID")
    assert (table.X.tolist(), table.y.tolist(), table.lines) == ([[1], [4]], [[3, 1], [6, 0]], (2, 4))
    assert repr(table) == "Table(rows=2, inputs=1, targets=2)"
    assert read(PLAIN).y is None


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n1,2\n\n3,\n", {}, "line 4, column 2 (b): the cell is empty"),
        ("a,b\n1,2\n3,nan\n", {}, "line 3, column 2 (b): 'nan' is not"),
        ("a,b\n1,2\n3,12%\n", {}, "line 3, column 2 (b): '12%' is not"),
        ("a,b\n1,2\n3,1e99999\n", {}, "line 3, column 2 (b): the exponent"),
        ("a,b\n1,2\n3,4\nTotal,6\n", {}, "line 4, column 1 (a): 'Total'"),
        ("a,b\nx,2\ny,4\nTotal,6\n", {"ignore": "a"}, "line 4 is labelled 'Total'"),
        ("a,b\n1,2\n3,4\nSource: a survey\n", {}, "line 4 has 1 cell but line 1 has 2"),
        ("a,b\n1,2\n3,4,5\n", {}, "line 3 has 3 cells but line 1 has 2"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", {}, "line 2 has 4 cells but line 1 has 2"),
        ("a,b\n1,2\na,b\n3,4\n", {}, "line 3, column 1 (a): 'a'"),
        # A row of missing values, as pandas and spreadsheets write it.
        ('x\n1.0\n""\n3.0\n', {}, "line 3 has no values"),
        ('x\n1.0\n""\n', {}, "line 3 has no values"),
        ("x\n1.0\n\n3.0\n", {}, "line 3 has no values"),
        ("a,b\n1,2\n,\n3,4\n", {}, "line 3 has no values"),
        ("a\tb\n\t\n3\t4\n", {}, "line 2 has no values"),
        ("a b\n1 2\n \n3 4\n", {}, "line 3 has no values"),
        (",\n1,2\n3,4\n", {}, "line 1 has no values"),
        (",a,b\n0,1,2\n1,,\n", {}, "line 3, column 2 (a): the cell is empty"),
        (",a\nx,2\ny,4\nTotal,6\n", {}, "line 4 is labelled 'Total'"),
        # A bad first row is neither a header nor a title.
        ("a,b\nx,y\n1,2\n", {}, "line 2, column 1 (a): 'x'"),
        ("NA,NA\n1,2\n3,4\n", {}, "line 1, column 1: 'NA'"),
        ("x,1\n1,2\n3,4\n", {}, "line 1, column 1: 'x'"),
        ("7\n1,2,3\n4,5,6\n", {}, "line 1 has 1 cell but line 2 has 3"),
        ('a,b\n1,"2\n3,4\n', {}, "line 2 is not valid CSV"),
        ("a;b\n1,5;2,5\n1,5;3.5\n", {}, "line 3, column 2 (b): '3.5' is not a number with a decimal comma"),
        ('"a";"b"\n', {}, "no rows"),
        ("", {}, "no rows"),
        (PLAIN, {"target": "qualty"}, "no column 'qualty'; did you mean 'Quality'?"),
        (PLAIN, {"target": 0}, "from 1 to 3"),
        (PLAIN, {"target": "a", "ignore": 1}, "given twice"),
        (PLAIN, {"ignore": [1, 2, 3]}, "no column is left"),
        (PLAIN, {"header": 9}, "line 9 is blank or past the end"),
        (PLAIN, {"decimal": ";"}, "decimal must be"),
        (PLAIN, {"delimiter": ",,"}, "one character"),
        (PLAIN, {"encoding": "nothing"}, "no text encoding"),
        ("y,Y ,y\n1,2,3\n", {"target": "y"}, "columns 1 and 3 are both called 'y'"),
        ("1,2\n3,4\n", {"target": "y"}, "has no header"),
    ],
)
def test_faults_are_named(read, text, options, message):
    with pytest.raises(ValueError, match=r"t\.csv: .*" + re.escape(message)):
        read(text, **options)


@pytest.mark.parametrize(
    ("text", "option", "readings"),
    [
        ("a;b\n1,234;2\n", "decimal", {".": [[1234, 2]], ",": [[F("1.234"), 2]]}),
        ("a;b\n1.234;2\n", "decimal", {".": [[F("1.234"), 2]], ",": [[1234, 2]]}),
        ('a,b\n"1,234",2\n', "decimal", {".": [[1234, 2]], ",": [[F("1.234"), 2]]}),
        ("0,1,2\n5,6,7\n", "header", {0: [[0, 1, 2], [5, 6, 7]], 1: [[5, 6, 7]]}),
        ("a;b\n1,234;0.5\n", "decimal", {".": [[1234, F(1, 2)]]}),
        ("0,1\n5,6\n", "header", {0: [[0, 1], [5, 6]], 1: [[5, 6]]}),
        ("0\n5\n", "header", {0: [[0], [5]], 1: [[5]]}),
        (",b\n0.5,2\n", "ignore", {1: [[2]]}),
        ("2020,2021,c\n5,6,7\n", "header", {1: [[5, 6, 7]]}),
        ("a\n1,5\n2,5\n", "delimiter", {";": [[F(3, 2)], [F(5, 2)]]}),
        ("é,b\n1,2\n".encode("cp1252"), "encoding", {"cp1252": [[1, 2]]}),
        ("é\tb\n1\t2\n".encode("utf-16"), "encoding", {"utf-16": [[1, 2]]}),
    ],
)
def test_what_is_ambiguous_is_refused_until_an_option_settles_it(read, text, option, readings):
    with pytest.raises(ValueError, match=f"--{option}"):
        read(text)
    for value, expected in readings.items():
        assert read(text, **{option: value}).X.tolist() == expected


def test_any_cell_may_settle_the_decimal_mark(read):
    assert read("a;b\n1,234;2\n3;0,5\n").X[0, 0] == F("1.234")
    assert read("a,b\n1.234,2\n").X[0, 0] == F("1.234")
    assert read("a;b\n1,234;2\n3;1,000.5\n").X[0, 0] == 1234


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (",a,b,y\n0,0.1,-2,5\n1,1250.5,0.003,6\n", {}),
        (",a,b,y\n0,0.1,-2,5\n1,1250.5,0.003,6\n", {"ignore": 1}),
        (",0,1,2\n7,0.1,-2,5\n3,1250.5,0.003,6\n", {}),
        (",Unnamed: 0,a,b,y\n0,7,0.1,-2,5\n1,3,1250.5,0.003,6\n", {}),
        (",a,b,y\n2024-01-01,0.1,-2,5\n2024-01-02,1250.5,0.003,6\n", {}),
        ('"","a","b","y"\n"1",0.1,-2,5\n"2",1250.5,0.003,6\n', {}),
    ],
)
def test_an_unnamed_index_is_not_an_input(read, text, options):
    table = read(text, target=-1, **options)
    assert (table.X.tolist(), table.y.tolist()) == (X, [5, 6])


@pytest.mark.parametrize("text", [",x\n0,1.5\n1,2.5\n", ",0\n0,1.5\n1,2.5\n"])
def test_an_index_beside_one_column(read, text):
    assert read(text).X.tolist() == [[1.5], [2.5]]


def test_empty_cells_around_a_table_are_not_rows(read):
    assert read(",,\n" + PLAIN, target=-1).X.tolist() == X
    with pytest.warns(TableNotice, match="ends above line 4"):
        assert read(PLAIN + ",,\n \n,,\n", target=-1).X.tolist() == X


def test_an_unlabelled_total_is_kept_and_reported(read):
    with pytest.warns(TableNotice, match="line 5 is the sum"):
        assert len(read("a,b\n1,2\n3,4\n5,6\n9,12\n")) == 4


@given(
    st.integers(2, 4).flatmap(
        lambda width: st.lists(
            st.lists(st.decimals(-(10**9), 10**9, places=2), min_size=width, max_size=width),
            min_size=1,
            max_size=3,
        )
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(".,"),
    st.sampled_from(["f", ",f", "e"]),
    st.booleans(),
)
def test_what_is_written_is_read(tmp_path_factory, rows, delimiter, mark, style, named):
    path, marks = (
        tmp_path_factory.mktemp("table") / "t.csv",
        str.maketrans(".,", ",." if mark == "," else ".,"),
    )
    with path.open("w", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerows([list("abcd")[: len(rows[0])]] * named)
        writer.writerows([format(value, style).translate(marks) for value in row] for row in rows)
    assert en.read_table(path).X.tolist() == [list(map(F, row)) for row in rows]


def test_arrays(tmp_path):
    images, npz, npy = np.arange(12, dtype=np.uint8).reshape(3, 2, 2), tmp_path / "t.npz", tmp_path / "t.npy"
    np.savez(npz, X=images, y=[0.1, 2, 3])
    table = en.read_table(npz, target="Y")
    assert (table.X.tolist(), table.y.tolist()) == (images.reshape(3, 4).tolist(), [0.1, 2, 3])
    assert (table.place(1), en.read_table(npz).y) == ("row 2", None)
    np.save(npy, [[0.1, 2, 3]])
    table = en.read_table(npy, target=-1, ignore=2)
    assert (table.X.tolist(), table.y.tolist()) == ([[0.1]], [3])
    np.save(npy, np.array([(2**60 + 1, 0.5)], [("big", "i8"), ("label", "f4")]))
    table = en.read_table(npy, target="label")
    assert (table.X.tolist(), table.y.tolist()) == ([[2**60 + 1]], [0.5])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": [[1, 2], [3, np.nan]], "y": [1, 2]}, "row 2, column 2 of X is nan"),
        ({"X": [[1], [2]], "y": [1]}, "X has 2 rows but y has 1"),
        ({"X": [[1]], "z": [1]}, "the arrays are 'X', 'z'"),
        ({"a": [[1]], "b": [[1]], "y": [1]}, "cannot tell the inputs"),
        ({"X": [["a"]], "y": [1]}, "X holds <U1"),
        ({"X": [], "y": []}, "X has no rows"),
        ({"X": np.array([[F(1)]]), "y": [1]}, "pickled objects"),
    ],
)
def test_faults_of_arrays_are_named(tmp_path, arrays, message):
    np.savez(tmp_path / "t.npz", **arrays)
    with pytest.raises(ValueError, match=message):
        en.read_table(tmp_path / "t.npz", target="y")


def test_files_of_other_kinds(tmp_path):
    np.savez(tmp_path / "t.npz", X=[[1]])
    (tmp_path / "t.npz").write_bytes((tmp_path / "t.npz").read_bytes()[:-30])
    with pytest.raises(ValueError, match="truncated"):
        en.read_table(tmp_path / "t.npz")
    with pytest.raises(ValueError, match=r"save it as \.csv"):
        en.read_table(tmp_path / "t.xls")
    with pytest.raises(TypeError, match="name or number"):
        en.read_table(tmp_path / "t.csv", target=1.5)
