"""The cells of delimited text."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from pathlib import Path

from exactnets.formats.tables.cells import is_number
from exactnets.formats.tables.layout import ROWS_SAMPLED, Record
from exactnets.formats.tables.table import MAX_UNPACKED_BYTES, require_small


def read_records(path: Path, delimiter: str | None, encoding: str | None) -> tuple[list[Record], str]:
    """The records from the first line that is not blank to the last, and their delimiter."""
    if delimiter is not None and not (isinstance(delimiter, str) and re.fullmatch(r'[^"\r\n]', delimiter)):
        raise ValueError(f"delimiter must be one character, such as ',' or ';', got {delimiter!r:.20}")
    content = io.BytesIO(_unpacked(path) if path.suffix.lower() == ".gz" else path.read_bytes())
    try:
        lines = io.TextIOWrapper(content, encoding or "utf-8-sig").read().rstrip(" \n").split("\n")
    except LookupError:
        raise ValueError(f"there is no text encoding {encoding!r:.40}; try cp1252 or utf-16") from None
    except UnicodeError:
        raise ValueError(
            f"it is not {encoding or 'UTF-8'} text; save it as UTF-8 CSV, or name its encoding with encoding= "
            "(--encoding), such as cp1252 or utf-16"
        ) from None
    if delimiter is None:
        delimiter = _find_delimiter(lines)
        _refuse_split_column([line.strip() for line in lines if line.strip()], delimiter)
    start = next((index for index, line in enumerate(lines) if line.strip(" ")), len(lines))
    return list(_split(lines, delimiter))[start:], delimiter


def _unpacked(path: Path) -> bytes:
    try:
        with gzip.open(path) as file:
            content = file.read(MAX_UNPACKED_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(
            f"not a readable .gz file ({error}). It is truncated or another kind of file"
        ) from None
    require_small(len(content))
    return content


def _split(lines: Sequence[str], delimiter: str, *, strict: bool = True) -> Iterator[Record]:
    ended = (line + "\n" for line in lines)
    reader, start = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=strict), 1
    try:
        for row in reader:
            cells = list(map(str.strip, row))
            is_blank = cells == [""] and {'"', delimiter}.isdisjoint(lines[start - 1])
            # np.savetxt writes its header after "# ".
            if is_blank or (delimiter == " " and cells[:1] == ["#"] and not any(map(is_number, cells))):
                del cells[0]
            yield Record(start, cells)
            start = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {start} is not valid CSV ({error}); check its quotes") from None


def _find_delimiter(lines: Sequence[str]) -> str:
    """Of those that split most rows, the one that leaves most numbers: sniffers split 1,5;2,5 at its commas."""
    sample = list(islice((line for line in reversed(lines) if re.search("[0-9]", line)), ROWS_SAMPLED))
    shares = {}
    for delimiter in "\t;|, ":
        rows = [
            row
            for line in sample or lines[:1]
            for row in _split([line], delimiter, strict=False)
            if row.filled
        ]
        split = [row.filled[:ROWS_SAMPLED] for row in rows if len(row.cells) > 1]
        if split and 2 * len(split) >= len(rows):
            cells = [cell for row in split for cell in row]
            share = sum(map(is_number, cells)) / len(cells) * len(split) / len(rows)
            # Words and padding have spaces too, so a space must leave only numbers, or the others do badly.
            shares[delimiter] = share / 4 if delimiter == " " and share < 1 else share
    return max(shares, key=shares.__getitem__, default=",")


def _refuse_split_column(lines: list[str], delimiter: str) -> None:
    """One word over rows such as 1,5 is a title over two columns, or the header of one."""
    rows = list(takewhile(is_number, reversed(lines)))
    above = lines[: len(lines) - len(rows)]
    if above and delimiter not in above[-1] and (split := [row for row in rows if delimiter in row]):
        raise ValueError(
            f"{split[-1]!r:.40} may be one number or two; give delimiter=';' for one, "
            f"or delimiter={delimiter!r} for two (--delimiter)"
        )
