"""A table from a sheet: records of text cells, whatever kind of file held them."""

import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from exactnets.formats.tables.cells import exact_values, is_number
from exactnets.formats.tables.columns import Column, choose, describe, labelled
from exactnets.formats.tables.layout import Layout, Record, find_layout
from exactnets.formats.tables.table import Table

_SUMMARY = re.compile(r"(?:grand |sub-?)?(?:totals?|sum|mean|average):?", re.IGNORECASE)
_UNNAMED = re.compile(r"|Unnamed: [0-9.]+")
_FEWEST_ROWS_SUMMED = 3


def read_sheet(
    records: list[Record],
    targets: Sequence[Column],
    ignored: Sequence[Column],
    *,
    header: int | None,
    decimal: str | None,
    usual: str | None,
    text_labels: bool = False,
) -> tuple[Table, list[str]]:
    """The table, and what to tell its owner. `usual` is the decimal mark to trust if no cell shows one."""
    # Spreadsheets leave bare delimiters below a table, where they cannot shift a row.
    below = list(takewhile(lambda row: row.cells != [""] and not row.filled, reversed(records)))
    title, names, rows = layout = find_layout(
        records[: len(records) - len(below)], header, [*targets, *ignored]
    )
    inputs, labels, unused = choose(names, targets, ignored)
    unused += (index := _index_columns(layout, inputs))
    inputs = inputs[len(index) :]
    for column in unused:
        # A total whose label is not read would pass for a row. Elsewhere, such a word may be a category.
        if [row for row in rows if _SUMMARY.fullmatch(row.cells[column])] == rows[-1:]:
            raise ValueError(
                f"line {rows[-1].line} is labelled {rows[-1].cells[column]!r}, so it is not data; delete it"
            )
    worded = [column for column in labels if text_labels and _is_worded(rows, column)]
    for row, column in ((row, column) for column in worded for row in rows if not row.cells[column]):
        raise ValueError(f"line {row.line}, {describe(names, column)}: the label is missing; delete the row")
    used = sorted({*inputs, *labels} - {*worded})

    def place(cell: str) -> str:
        row, column = next((row, column) for row in rows for column in used if row.cells[column] == cell)
        return f"line {row.line}, {describe(names, column)}"

    try:
        values = exact_values((row.cells[column] for row in rows for column in used), decimal, usual, place)
    except ValueError as error:
        line, cells = rows[0]
        if header is None and not all(is_number(cells[column]) for column in used if cells[column]):
            raise ValueError(
                f"{error}. If line {line} is the header, give header={line} (--header)"
            ) from None
        raise
    X, y = (
        np.array([[cells[c] if c in worded else values[cells[c]] for c in part] for _, cells in rows], object)
        for part in (inputs, labels)
    )
    notices = [
        f"line {row.line} was read as a title, not a row: {' '.join(row.filled)!r:.60}" for row in title
    ]
    notices += [f"the table ends above line {row.line}, since only empty cells follow" for row in below[-1:]]
    if len(X) > _FEWEST_ROWS_SUMMED and any(X[-1]) and all(sum(x[:-1]) == x[-1] for x in X.T):
        notices.append(
            f"line {rows[-1].line} is the sum of the rows above, and was read as a row; delete a total"
        )
    lines = tuple(row.line for row in rows)
    return Table(
        X,
        None if not labels else y[:, 0] if len(labels) == 1 else y,
        labelled(names, inputs),
        lines,
        any(names),
    ), notices


def _is_worded(rows: Sequence[Record], column: int) -> bool:
    """Whether most of its distinct cells are words. A few words among numbers are faults."""
    cells = {row.cells[column] for row in rows}
    return 2 * sum(map(is_number, cells)) < len(cells)


def _index_columns(layout: Layout, inputs: list[int]) -> list[int]:
    """The unnamed columns that start a header, in which pandas and R number or name the rows."""
    unnamed = len(list(takewhile(_UNNAMED.fullmatch, layout.names)))
    index = [column for column in inputs if column < unnamed < len(layout.names)]
    for column in index:
        cells = [row.cells[column] for row in layout.rows]
        if index == inputs or any(is_number(cell) and not cell.isdigit() for cell in cells):
            raise ValueError(
                f"column {column + 1} has no name, so it may be an index; name it if it is an input, or leave "
                f"it out with ignore={column + 1} (--ignore)"
            )
    return index
