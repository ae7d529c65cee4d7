"""Tables of numbers as people save them, read exactly; see docs/nets/tables.md."""

import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from exactnets.core.numbers import whole
from exactnets.formats.tables.arrays import read_arrays
from exactnets.formats.tables.cells import MARKS
from exactnets.formats.tables.columns import Columns, Request, listed
from exactnets.formats.tables.frames import load_parquet, read_frame
from exactnets.formats.tables.sheets import read_sheet
from exactnets.formats.tables.table import Table
from exactnets.formats.tables.text import read_records
from exactnets.nets.names import TableNotice, checked

__all__ = ["Table", "TableNotice", "read_table"]

_KINDS = {
    **dict.fromkeys((".npy", ".npz"), "an array"),
    **dict.fromkeys((".xlsx", ".xlsm"), "a workbook"),
    **dict.fromkeys((".parquet", ".pq"), "a Parquet file"),
}
_OPTIONS = {
    "text": ("header", "delimiter", "decimal", "encoding"),
    "an array": (),
    "a workbook": ("sheet", "header", "decimal"),
    "a Parquet file": ("decimal",),
    "a DataFrame": ("decimal",),
}
_UNREAD = (".xls", ".xlsb", ".ods", ".feather", ".pkl", ".tar", ".zip", ".bz2", ".xz", ".onnx")
_EXTRA = ("pandas", "pyarrow", "python_calamine")


def read_table(
    path: Any,
    *,
    target: Columns = None,
    ignore: Columns = None,
    inputs: Sequence[str] | None = None,
    text_labels: bool = False,
    sheet: str | int | None = None,
    header: int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Table:
    """The inputs `X` and labels `y` of a DataFrame, or of a CSV, .csv.gz, .xlsx, Parquet, .npy or .npz file.

    A decimal in text is its exact value. So is a number in a worksheet, taken as the shortest decimal that gives
    the stored double: a cell typed 0.1 or 10% is one tenth, however it is displayed. A float in an array, a
    DataFrame or a Parquet file is its binary value.

    `target` and `ignore` take a column or a list of them, by name in any case or by number: 1 is the first,
    -1 the last. All other columns but an index are inputs; or, with `inputs=net.input_names`, just those, in that
    order. With `text_labels`, a target that is mostly words, such as the names of classes, is kept as strings.

    The rest settle what a file leaves open: the `sheet`, by name or from 1, if several hold numbers; the line of the
    `header` (0 for none); the `delimiter`; the `decimal` mark; and an `encoding` other than UTF-8. Whatever is
    passed over, such as a title, is reported in a `TableNotice` warning.
    """
    is_frame = hasattr(path, "iloc")
    if not is_frame and not isinstance(path, str | os.PathLike):
        raise TypeError(f"expected a file's path or a pandas DataFrame, got {type(path).__name__}")
    name = "the DataFrame" if is_frame else os.fspath(path)
    wanted = None if inputs is None else checked(inputs, len(inputs))
    request = Request(listed(target, "target"), listed(ignore, "ignore"), wanted, text_labels)
    options = {
        "sheet": sheet,
        "header": header,
        "delimiter": delimiter,
        "decimal": decimal,
        "encoding": encoding,
    }
    kind = None
    try:
        kind = "a DataFrame" if is_frame else _kind(Path(path))
        for option, value in options.items():
            if value is not None and option not in _OPTIONS[kind]:
                raise ValueError(f"{option} does not apply to {kind}; leave it out")
        if wanted == ():
            raise ValueError("inputs names no column; leave it out to take them all")
        if decimal not in (None, *MARKS):
            raise ValueError(f"decimal must be '.' or ',', got {decimal!r:.20}")
        options["header"] = None if header is None else whole(header, "header")
        table, notices = _read(path if is_frame else Path(path), kind, request, **options)
    except ValueError as error:
        raise ValueError(f"{name}: {_worded(str(error), kind)}") from None
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _EXTRA:
            raise
        raise ValueError(
            f"{name}: {kind} needs the extra pandas; in a clone of exactnets, run: pip install '.[pandas]'"
        ) from None
    for notice in notices:
        warnings.warn(f"{name}: {_worded(notice, kind)}", TableNotice, stacklevel=2)
    return table


def _kind(path: Path) -> str:
    is_packed = path.suffix.lower() == ".gz"
    suffix = Path(path.stem if is_packed else path).suffix.lower()
    if suffix in _UNREAD or (is_packed and suffix in _KINDS):
        raise ValueError(
            f"a {suffix}{'.gz' * is_packed} file cannot be read as a table; save it as .csv, .csv.gz, .xlsx, "
            ".parquet, .npy or .npz"
        )
    return _KINDS.get(suffix, "text")


def _read(
    source: Any,
    kind: str,
    request: Request,
    *,
    sheet: Any,
    header: Any,
    delimiter: Any,
    decimal: Any,
    encoding: Any,
) -> tuple[Table, list[str]]:
    if kind == "an array":
        return read_arrays(source, request), []
    if kind == "a Parquet file":
        return read_frame(load_parquet(source), request, decimal), []
    if kind == "a DataFrame":
        return read_frame(source.to_frame() if source.ndim == 1 else source, request, decimal), []
    if kind == "a workbook":
        from exactnets.formats.tables.workbooks import read_worksheet

        records, passed = read_worksheet(source, sheet, decimal or ".")
        table, notices = read_sheet(records, request, header=header, decimal=decimal, usual=".")
        return replace(table, unit="row"), passed + notices
    records, separator = read_records(source, delimiter, encoding)
    return read_sheet(
        records, request, header=header, decimal=decimal, usual=None if separator in ";\t" else "."
    )


def _worded(message: str, kind: str | None) -> str:
    """A worksheet has rows where a text file has lines."""
    return re.sub(r"\bline(?= [0-9]| with|,)", "row", message) if kind == "a workbook" else message
