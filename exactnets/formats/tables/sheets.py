"""A table from a sheet: records of text cells, whatever kind of file held them."""

from contextlib import suppress
from itertools import takewhile
from typing import Any

import numpy as np

from exactnets.formats.tables.cells import checked_columns, is_number
from exactnets.formats.tables.columns import UNNAMED, Request, choose, describe, labelled
from exactnets.formats.tables.labels import class_names, is_total
from exactnets.formats.tables.layout import Layout, Record, find_layout
from exactnets.formats.tables.table import Table, as_labels, exact

_FEWEST_ROWS_SUMMED = 3


def read_sheet(
    records: list[Record], request: Request, *, header: int | None, decimal: str | None, usual: str | None
) -> tuple[Table, list[str]]:
    """The table, and what to tell its owner. `usual` is the decimal mark to trust if no cell shows one."""
    # Spreadsheets leave bare delimiters below a table, where they cannot shift a row.
    below = list(takewhile(lambda row: row.cells != [""] and not row.filled, reversed(records)))
    title, names, lines, columns = layout = find_layout(
        records[: len(records) - len(below)], header, request.named
    )
    choice = choose(names, request)
    index = _index_columns(layout, choice.inputs, is_by_name=request.inputs is not None)
    inputs, labels, unused = choice.without(index).matched(names, request.inputs)

    def place(row: int, column: int) -> str:
        return f"line {lines[row]}, {describe(names, column)}"

    for column in unused:
        # A total whose label is not read would pass for a row.
        if is_total(columns[column][-1], columns[column]):
            raise ValueError(
                f"line {lines[-1]} is labelled {columns[column][-1]!r}, so it is not data; delete it"
            )
    y = None
    if len(labels) == 1:
        y = class_names(columns[labels[0]], lambda row: place(row, labels[0]), are_wanted=request.text_labels)
    # A header such as 0,1,kind looks like a row, but for a class of its own.
    if (
        y is not None
        and header is None
        and not any(names)
        and y[0] not in y[1:]
        and len(y) > 2 * len(set(y[1:]))
    ):
        raise ValueError(
            f"line {lines[0]} alone has the class {y[0]!r:.40}, so it may be a header; say which with "
            f"header={lines[0]} or header=0 (--header)"
        )
    used = sorted(inputs + labels if y is None else inputs)
    try:
        read = checked_columns({column: columns[column] for column in used}, decimal, usual, place)
    except ValueError as error:
        if header is None and not all(is_number(columns[column][0]) for column in used if columns[column][0]):
            raise ValueError(
                f"{error}. If line {lines[0]} is the header, give header={lines[0]} (--header)"
            ) from None
        raise
    cells = np.array([read[column] for column in inputs], object).T
    if labels and y is None:
        y = as_labels(np.array([read[column] for column in labels], object).T)
    notices = [
        f"line {row.line} was read as a title, not a row: {' '.join(row.filled)!r:.60}" for row in title
    ]
    notices += [f"the table ends above line {row.line}, since only empty cells follow" for row in below[-1:]]
    if len(cells) > _FEWEST_ROWS_SUMMED and any(exact(cells[-1])) and all(map(_ends_in_its_sum, cells.T)):
        notices.append(
            f"line {lines[-1]} is the sum of the rows above, and was read as a row; delete a total"
        )
    return Table(cells, y, labelled(names, inputs), lines, any(names)), notices


def _ends_in_its_sum(cells: Any) -> bool:
    """Floats settle most columns sooner."""
    with suppress(OverflowError), np.errstate(all="ignore"):
        floats = cells.astype(float)
        if abs(floats[:-1].sum() - floats[-1]) > 1e-6 * abs(floats).sum():
            return False
    *values, last = exact(cells)
    return bool(sum(values) == last)


def _index_columns(layout: Layout, inputs: list[int], *, is_by_name: bool) -> list[int]:
    """The unnamed columns that start a header, in which pandas and R number or name the rows."""
    unnamed = len(list(takewhile(UNNAMED.fullmatch, layout.names)))
    index = [column for column in inputs if column < unnamed < len(layout.names)]
    for column in index:
        cells = () if is_by_name else layout.columns[column]
        if index == inputs or any(not cell.isdigit() and is_number(cell) for cell in cells):
            raise ValueError(
                f"column {column + 1} has no name, so it may be an index; name it if it is an input, or leave "
                f"it out with ignore={column + 1} (--ignore)"
            )
    return index
