"""Tables as DataFrames, workbooks, Parquet and .csv.gz files."""

import datetime
import gzip
import random
import re
import sys
import zipfile
from decimal import Decimal
from fractions import Fraction as F

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter

import exactnets as en
from exactnets.cli.main import main
from exactnets.formats.tables import TableNotice, cells
from exactnets.formats.tables import table as limits

pytestmark = pytest.mark.filterwarnings("error::exactnets.formats.tables.TableNotice")

FRAME = pd.DataFrame({"id": ["p", None], "b": [0.5, 2.25], "a": [1, -3], "kind": ["cat", "None"]})
NET = en.Net.from_layers([([[1, 100]], [0])]).with_input_names(["a", "b"])
WRITERS = {"t.csv": "to_csv", "t.CSV.gz": "to_csv", "t.xlsx": "to_excel", "t.parquet": "to_parquet"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def workbook(*rows, merged=(), formats=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for span in merged:
        book.active.merge_cells(span)
    for cell, style in formats:
        book.active[cell].number_format = style
    book.save("t.xlsx")
    return "t.xlsx"


def refusal(message):
    return pytest.raises(ValueError, match=re.escape(message))


@pytest.mark.parametrize("name", [*WRITERS, None])
def test_one_table_of_each_kind(name):
    if name:
        getattr(FRAME, WRITERS[name])(name)
    for options in ({"inputs": NET.input_names}, {"ignore": "ID"}):
        table = en.read_table(name or FRAME, target=-1, text_labels=True, **options)
        assert NET.evaluate(table).tolist() == [51, 222] and table.y.tolist() == ["cat", "None"]
    assert (table.X.tolist(), table.columns) == ([[0.5, 1], [2.25, -3]], ("b", "a"))


@pytest.mark.parametrize("name", WRITERS)
def test_commands_match_columns_by_name(name, capsys):
    getattr(FRAME.assign(kind=[7, 8]), WRITERS[name])(name)
    NET.save("net.json")
    assert main(["eval", "net.json", name]) == 0 and capsys.readouterr() == ("51.0\n222.0\n", "")
    assert main(["eval", "net.json", name, "--by-position", "--ignore", "id", "--target", "kind"]) == 0
    assert capsys.readouterr().out == "100.5\n-297.75\n"
    assert main(["radius", "net.json", name, "--row", "1"]) == 0 and "51/101" in capsys.readouterr().out
    assert main(["eval", "net.json", name, "--ignore", "a"]) == 2
    assert "there is no 'a' among" in capsys.readouterr().err


def test_a_header_of_numbers_is_no_row_with_a_class_of_its_own(tmp_path):
    (tmp_path / "t.csv").write_text("0,1,kind\n" + "5,6,cat\n7,8,dog\n" * 2)
    with refusal("may be a header"):
        en.read_table("t.csv", target=-1, text_labels=True)
    assert [len(en.read_table("t.csv", target=-1, text_labels=True, header=line)) for line in (0, 1)] == [
        5,
        4,
    ]


def test_deepen_takes_class_names_from_a_workbook():
    FRAME.to_excel("t.xlsx")
    NET.save("net.json")
    command = ["deepen", "net.json", "t.xlsx", "--target", "kind", "--task", "classification", "--eps", "0.1"]
    assert main([*command, "-o", "student.json"]) == 0
    assert [en.load("student.json")(row) for _, row in FRAME.iterrows()] == [1, -1]


def test_a_workbook_gives_the_decimals_of_its_csv():
    rng = random.Random(0)
    rows = [
        [round(rng.uniform(-9, 9) * 10 ** rng.randint(-6, 6), rng.randint(0, 8)) for _ in "abc"]
        for _ in range(60)
    ]
    frame = pd.DataFrame([[0.1, 1.234, 1e22], *rows], columns=list("abc"))
    frame.to_csv("t.csv")
    for engine in ("openpyxl", "xlsxwriter"):
        frame.to_excel("t.xlsx", engine=engine)
        for decimal in (None, ".", ","):
            assert (en.read_table("t.xlsx", decimal=decimal).X == en.read_table("t.csv").X).all()
    assert (en.read_table("t.xlsx").X[0, 0], en.read_table(frame).X[0, 0]) == (F(1, 10), F(0.1))


def test_a_sheet_with_a_title_merged_cells_and_formats():
    rows = [], [None, "Survey"], [], [None, "a", "b"], [None, 0.125, "2.5"], [None, None, True]
    path = workbook(*rows, merged=["B2:C2", "B5:B6"], formats=[("B5", "0%")])
    with pytest.warns(TableNotice, match="row 2 was read as a title"):
        table = en.read_table(path)
    assert (table.X.tolist(), table.place(1)) == ([[F(1, 8), F(5, 2)], [F(1, 8), 1]], "row 6")


def test_a_header_of_two_rows_keeps_its_merged_names():
    path = workbook(["n", "size"], [None, "a", "b"], [1, 2, 3], [4, 5, 6], merged=["A1:A2", "B1:C1"])
    with pytest.warns(TableNotice):
        assert en.read_table(path, header=2).columns == ("n", "a", "b")


def test_text_with_commas_never_changes_a_number_of_a_sheet():
    path = workbook(["a", "b"], [1.234, "0,5"], [2.345, "0,25"], [3, "0,75"])
    with refusal("use one mark"):
        en.read_table(path)
    assert en.read_table(path, decimal=",").X[0].tolist() == [F("1.234"), F(1, 2)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([3, datetime.date(2024, 1, 31)], "row 3, column 2 (b): '2024-01-31' is not"),
        ([3, datetime.time(0, 30)], "row 3, column 2 (b): '00:30:00' is not"),
        ([3, "=A3*2"], "row 3, column 2 (b): the formula has no stored result"),
        (["=A2", "=B2"], "row 3, column 1 (a): the formula has no stored result"),
        (["#DIV/0!", "#N/A"], "row 3, column 1 (a): '#DIV/0!' is not"),
        ([3], "row 3, column 2 (b): the cell is empty"),
        ([3, 4, 5], "row 3 has 3 cells but row 1 has 2"),
    ],
)
def test_faults_of_a_sheet_are_named(row, message):
    with refusal(message):
        en.read_table(workbook(["a", "b"], [1, 2], row))


def test_a_formula_counts_only_if_it_was_calculated():
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 26, ["a", "b", "c"])
        sheet.write_row(1, 26, [5, "=AA2-5"])
        sheet.write_formula(1, 28, "=AA2*2", value=10)
    with refusal("row 2, column 2 (b): the formula has no stored result"):
        en.read_table("t.xlsx")
    assert en.read_table("t.xlsx", ignore="b").X.tolist() == [[5, 10]]
    # As a spreadsheet program saves it.
    with zipfile.ZipFile("t.xlsx") as old, zipfile.ZipFile("saved.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b' fullCalcOnLoad="1"', b""))
    assert en.read_table("saved.xlsx").X.tolist() == [[5, 0, 10]]


def test_several_sheets():
    book = openpyxl.Workbook()
    book.create_sheet("Hidden").append([5, 6])
    book["Hidden"].sheet_state = "hidden"
    book.create_sheet("Train").append([1, 2])
    book.save("t.xlsx")
    assert en.read_table("t.xlsx").X.tolist() == [[1, 2]]
    book.active.append(["Read me first"])
    book.save("t.xlsx")
    with pytest.warns(TableNotice, match="the sheet 'Sheet' was passed over"):
        assert en.read_table("t.xlsx").X.tolist() == [[1, 2]]
    book.create_sheet("2024").append([3, 4])
    book.save("t.xlsx")
    with refusal("'Train', '2024'; pick one with sheet="):
        en.read_table("t.xlsx")
    firsts = [en.read_table("t.xlsx", sheet=sheet).X[0, 0] for sheet in ("train", 2, "3", "2024", "Hidden")]
    assert firsts == [1, 1, 3, 3, 5]
    for sheet in (0, 4, "Test"):
        with refusal("there is no sheet"):
            en.read_table("t.xlsx", sheet=sheet)


TYPED = {
    "decimal": (pd.Series([Decimal("0.1"), Decimal("-7.25")]), [F(1, 10), F(-29, 4)]),
    "float32": (pd.Series([0.1, 2], dtype="float32"), [F(13421773, 2**27), 2]),
    "large": (pd.Series([2**62 + 1, -3]), [2**62 + 1, -3]),
    "unsigned": (pd.Series([2**64 - 1, 0], dtype="uint64"), [2**64 - 1, 0]),
    "nullable": (pd.Series([2**62 + 1, 4], dtype="Int64"), [2**62 + 1, 4]),
    "arrow": (pd.Series([2**62 + 1, 4], dtype="int64[pyarrow]"), [2**62 + 1, 4]),
    "boolean": (pd.Series([True, False], dtype="boolean"), [1, 0]),
    "category": (pd.Series([20, 10], dtype="category"), [20, 10]),
    "text": (pd.Series(["0.1", " 2/7"], dtype="string"), [F(1, 10), F(2, 7)]),
}


@pytest.mark.parametrize("beside", [np.int8(-1), 0.5, np.float32(0.5), True])
@pytest.mark.parametrize("kind", TYPED)
def test_each_type_keeps_its_value(kind, beside):
    column, values = TYPED[kind]
    frame = pd.DataFrame({"a": column, "b": np.full(2, beside), "y": column})
    frame.to_parquet("t.parquet")
    for source in (frame, "t.parquet"):
        table = en.read_table(source, target="y")
        assert table.X.tolist() == [[value, float(beside)] for value in values] and table.y.tolist() == values


def test_an_index_is_a_column_only_when_it_is_named_in_the_call():
    FRAME.drop(columns=["id", "kind"]).assign(y=[7, 8]).set_index("a").to_parquet("t.parquet")
    assert en.read_table("t.parquet").columns == ("b", "y")
    for target in (-1, "-1", 2):
        table = en.read_table("t.parquet", target=target, inputs=["a", "b"])
        assert (table.X.tolist(), table.y.tolist()) == ([[1, 0.5], [-3, 2.25]], [7, 8])
    assert en.read_table(pd.DataFrame({"Unnamed: 0": [0, 1], "a": [5, 6]})).columns == ("a",)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([1, np.nan], "the value is missing"),
        (pd.array([1, None], "Int64"), "the value is missing"),
        (pd.Categorical([1, None]), "the value is missing"),
        ([1, np.inf], "inf is not a finite number"),
        (["1", "many"], "'many' is not a plain"),
        ([1, datetime.date(2024, 1, 31)], "datetime.date(2024, 1, 31) is not a plain"),
        ([1, [2]], "[2] is not a plain"),
    ],
)
def test_faults_of_a_frame_are_named(column, message):
    with refusal(f"the DataFrame: row 2 (index 'v'), column 2 (b): {message}"):
        en.read_table(pd.DataFrame({"a": [1, 2], "b": column}, index=["u", "v"]))


def test_what_a_frame_leaves_in_doubt_is_refused():
    frame = pd.DataFrame([[1, 2, 3], [4, 5, 6]])
    with refusal("write '1' for the name"):
        en.read_table(frame, target=1)
    assert [en.read_table(frame, target=target).y.tolist() for target in ("1", -1)] == [[2, 5], [3, 6]]
    frame.loc["Total"] = frame.sum()
    with refusal("row 3 is labelled 'Total'"):
        en.read_table(frame)
    for values in (pd.to_datetime(["2024-01-31"]), pd.to_timedelta([5]), [1j]):
        with refusal("is not a plain"):
            en.read_table(pd.DataFrame({"a": values}))


@pytest.mark.parametrize("name", ["t.CSV.gz", "t.xlsx", "t.parquet"])
def test_damaged_and_oversized_files_are_refused(name, tmp_path, monkeypatch):
    getattr(FRAME, WRITERS[name])(name)
    content = (tmp_path / name).read_bytes()
    with monkeypatch.context() as patch, refusal("limit of"):
        patch.setattr(limits, "MAX_UNPACKED_BYTES", 10)
        patch.setattr(limits, "MAX_CELLS", 3)
        en.read_table(name)
    for damaged in (content[:-12], b"a,b\n1,2\n", gzip.compress(content)[5:]):
        (tmp_path / name).write_bytes(damaged)
        with refusal("not a readable"):
            en.read_table(name)


@pytest.mark.parametrize(("name", "package"), [("t.xlsx", "python_calamine"), ("t.parquet", "pyarrow")])
def test_a_missing_extra_is_named(name, package, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.delitem(sys.modules, "exactnets.formats.tables.workbooks", raising=False)
    NET.save("net.json")
    assert main(["eval", "net.json", name]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "pip install '.[pandas]'" in line


def test_whole_columns_are_read_as_cell_by_cell():
    rng = random.Random(0)
    points = ["1.234", "0.5", "-.5", "7.", "1.5e3", "1.234.567", "1 234.5", "12.345", "1e99999"]
    others = ["7", "-0", "+3", "2/7", "True", "", "1\n2", "1e-3", "1 234", "1,234.5", "1_0", "nan"]
    kinds = points, [cell.replace(".", ",") for cell in points], others
    n_read = 0
    for _ in range(4000):
        pool = [cell for kind in kinds for cell in rng.sample(kind, rng.choice([0, 1, 2]))] or ["1"]
        columns = {at: rng.choices(pool, k=2) for at in range(2)}
        marks = rng.choice([None, None, ".", ","]), rng.choice([None, "."])
        try:
            slow = cells.exact_values([*columns[0], *columns[1]], *marks, str)
        except ValueError:
            with pytest.raises(ValueError):
                cells.checked_columns(columns, *marks, lambda *_: "")
        else:
            quick, n_read = cells.checked_columns(columns, *marks, lambda *_: ""), n_read + 1
            for at, column in columns.items():
                assert list(limits.exact(np.array(quick[at], object))) == [slow[cell] for cell in column]
    assert n_read > 500


@pytest.mark.parametrize("last", ["", f"1{'0' * 400}.3,1{'0' * 400}.1", "1e999,1e999"])
def test_decimals_are_rounded_only_where_that_cannot_show(last, tmp_path):
    (tmp_path / "t.csv").write_text("".join(f"{10**power}.3,{10**power}.1\n" for power in range(20)) + last)
    net, table = en.Net.from_layers([([[1, -1]], [0])]), en.read_table("t.csv")
    for tolerance in (1e-3, 1e-9, 2**-52):
        exact = [float(a - b) for a, b in table.X]
        assert net.evaluate(table, tolerance=tolerance) == pytest.approx(exact, rel=0, abs=tolerance)
