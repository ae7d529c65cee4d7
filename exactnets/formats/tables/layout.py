"""Where the title, the header and the rows are among a sheet's cells."""

import re
from collections.abc import Sequence
from itertools import chain, dropwhile, takewhile
from statistics import median_high, mode
from typing import NamedTuple

from exactnets.formats.tables.cells import ERROR, is_number
from exactnets.formats.tables.columns import Column
from exactnets.nets.names import folded

ROWS_SAMPLED = 100
# Spoilt numbers and missing values: a row of these is data to be refused, not a header to be passed over.
_DAMAGED = re.compile(rf"[^\w]*(?:[0-9][^a-z]*|nan?|n/a|inf(?:inity)?|null|none|)|{ERROR}", re.IGNORECASE)


class Record(NamedTuple):
    line: int
    cells: list[str]
    """A blank line has none, while a row of missing values has empty ones."""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def extent(self) -> int:
        return max((number for number, cell in enumerate(self.cells, 1) if cell), default=0)


class Layout(NamedTuple):
    title: list[Record]
    names: list[str]
    """One for each column, and '' where it has none."""
    lines: tuple[int, ...]
    """The line of each row."""
    columns: list[list[str]]


def find_layout(records: list[Record], header: int | None, wanted: Sequence[Column]) -> Layout:
    """Rows of one length, less the columns that a spreadsheet leaves wholly blank."""
    filled = [record for record in records if any(record.cells)]
    sample = filled[-ROWS_SAMPLED:] or [Record(0, [])]
    width, numbers = mode(row.extent for row in sample), median_high(map(_count_numbers, sample))
    above = list(takewhile(lambda record: not _is_data(record, numbers), filled))
    if header is None:
        head = _find_header(above, filled[len(above) :][:2], width, wanted)
    elif not (head := next((record for record in filled if record.line == header), None)) and header:
        raise ValueError(f"line {header} is blank or past the end, so it cannot be the header")
    if head:
        title, rows = filled[: filled.index(head)], records[records.index(head) + 1 :]
        # A last column may lack a name, provided that the header has a place for it.
        width = max(head.extent, min(width, len(head.cells)))
    else:
        title = list(takewhile(lambda record: not _count_numbers(record), above))
        rows = list(dropwhile(lambda row: row in title or not row.filled, records)) if title else records
    # In a single column, an empty line is how a missing value is written.
    rows = [row for row in rows if row.cells or width == 1]
    if not rows:
        raise ValueError("the table is empty or has no rows of numbers; check that it is the right file")
    for row in rows:
        if not any(row.cells):
            raise ValueError(f"line {row.line} has no values; fill it in or delete it")
        if len(row.cells) < width or any(row.cells[width:]):
            count = len(row.cells) if len(row.cells) < width else row.extent
            model = head or next(record for record in filled if record.extent == width)
            raise ValueError(
                f"line {row.line} has {count} cell{'s' * (count != 1)} but line {model.line} has {width}: "
                f"{' '.join(row.cells)!r:.60}; correct the line, delete it if it is a total or a note, "
                "or give the header's line with header= (--header)"
            )
    names = head.cells if head else [""] * width
    cells = list(chain.from_iterable(row.cells[:width] for row in rows))
    columns = [cells[index::width] for index in range(width)]
    kept = [index for index in range(width) if names[index] or any(columns[index])]
    lines = tuple(row.line for row in rows)
    return Layout(title, [names[index] for index in kept], lines, [columns[index] for index in kept])


def _count_numbers(record: Record) -> int:
    return sum(map(is_number, record.cells))


def _is_data(record: Record, usual: int) -> bool:
    """`usual` is how many numbers a row has. A lone date or rule above a wider table is a title."""
    numbers = _count_numbers(record)
    is_wordless = all(is_number(cell) or _DAMAGED.fullmatch(cell) for cell in record.filled)
    return 2 * numbers > usual or (is_wordless and (numbers > 0 or 2 * len(record.filled) > usual))


def _find_header(
    above: list[Record], first: list[Record], width: int, wanted: Sequence[Column]
) -> Record | None:
    """Among the records `above` the data, or the first of the data itself, as in 0,1,2,label."""
    names = {folded(name) for name in wanted if isinstance(name, str) and not is_number(name)}
    words = [record for record in above if not _count_numbers(record)]
    # The first and not the last, so that a row of words under the header is refused and not skipped.
    wide = [record for record in words if record.extent >= width or 2 * len(record.filled) > width]
    named = [record for record in wide or above + first[:1] if names & set(map(folded, record.filled))]
    # Too few names for the rows are a header too, so that the mismatch is reported.
    if found := named or wide or [record for record in words[-1:] if len(record.filled) > 1]:
        return found[0]
    if first and first[0].filled == [str(index) for index in range(len(first[0].filled))]:
        # pandas numbers the columns of an array, and leaves a gap above its index.
        if not first[0].cells[0] and first[-1].cells[0]:
            return first[0]
        raise ValueError(
            f"line {first[0].line} counts from 0, as a header by pandas does, but it may be a row; say which "
            f"with header={first[0].line} or header=0 (--header)"
        )
    return None
