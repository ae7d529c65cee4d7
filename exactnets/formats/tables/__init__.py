"""Tables of numbers as people save them, read exactly; see docs/tables.md."""

import os
import warnings
from pathlib import Path

from exactnets.core.numbers import whole
from exactnets.formats.tables.arrays import read_arrays
from exactnets.formats.tables.cells import MARKS
from exactnets.formats.tables.columns import Columns, listed
from exactnets.formats.tables.sheets import read_sheet
from exactnets.formats.tables.table import Table
from exactnets.formats.tables.text import read_records
from exactnets.nets.names import TableNotice

__all__ = ["Table", "TableNotice", "read_table"]

_NOT_TEXT = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".feather", ".pkl", ".gz", ".zip", ".onnx")


def read_table(
    path: str | os.PathLike[str],
    *,
    target: Columns = None,
    ignore: Columns = None,
    header: int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    text_labels: bool = False,
) -> Table:
    """The inputs `X` and labels `y` of a CSV, .npy or .npz file. A decimal is its exact value.

    `target` and `ignore` take a column or a list of them, by name in any case or by number: 1 is the first,
    -1 the last. All other columns but an unnamed index are inputs. The rest settle what a text file leaves
    open: the line of the `header` (0 for none), the `delimiter`, the `decimal` mark, and an `encoding`
    other than UTF-8. Whatever is passed over, such as a title, is reported in a `TableNotice` warning.
    With `text_labels`, a target column of words, such as the names of classes, is kept as text.
    """
    name, suffix = os.fspath(path), Path(path).suffix.lower()
    targets, ignored = listed(target, "target"), listed(ignore, "ignore")
    notices: list[str] = []
    try:
        if suffix in _NOT_TEXT:
            raise ValueError(f"a {suffix} file cannot be read as a table; save it as .csv, .npy or .npz")
        if suffix in (".npy", ".npz"):
            if (header, delimiter, decimal, encoding) != (None,) * 4:
                raise ValueError("header, delimiter, decimal and encoding apply to text; leave them out")
            table = read_arrays(Path(path), targets, ignored, text_labels=text_labels)
        else:
            if decimal not in (None, *MARKS):
                raise ValueError(f"decimal must be '.' or ',', got {decimal!r:.20}")
            header = None if header is None else whole(header, "header")
            records, separator = read_records(Path(path), delimiter, encoding)
            usual = None if separator in ";\t" else "."
            table, notices = read_sheet(
                records,
                targets,
                ignored,
                header=header,
                decimal=decimal,
                usual=usual,
                text_labels=text_labels,
            )
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    for notice in notices:
        warnings.warn(f"{name}: {notice}", TableNotice, stacklevel=2)
    return table
