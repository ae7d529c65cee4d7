"""The cells of a worksheet, as the text that a CSV file would hold."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from exactnets.formats.tables.cells import UNCALCULATED, is_number
from exactnets.formats.tables.layout import ROWS_SAMPLED, Record
from exactnets.formats.tables.table import require_few, require_small
from exactnets.nets.names import excerpt, folded

_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
    EOFError,
    LookupError,
    RuntimeError,
)
_HAS_FORMULA = re.compile(rb"<f[ >/]"), re.compile(rb":f[ >/]")
_FORMULA = re.compile(
    rb"<(?:\w+:)?c\b([^>/]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*</[^>]*>)\s*(?:<(?:\w+:)?v\b[^>]*>([^<]*))?"
)
_ADDRESS = re.compile(rb"""\br=["']([A-Z]{1,3})([0-9]{1,7})""")


def read_worksheet(path: Path, sheet: str | int | None, mark: str) -> tuple[list[Record], list[str]]:
    """The records from the first filled row to the last, with this decimal mark, and what to tell their owner."""
    content = path.read_bytes()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            require_small(sum(member.file_size for member in archive.infolist()))
            chosen, others = _chosen(CalamineWorkbook.from_filelike(io.BytesIO(content)), sheet)
            blanks = list(_uncalculated(archive, chosen.name))
    except _DAMAGE as error:
        raise ValueError(
            f"not a readable workbook ({error!s:.120}). It is empty, truncated, protected by a password or another "
            "kind of file; save it again as .xlsx"
        ) from None
    height, width = (1 + max(ends) for ends in zip(chosen.end or (0, 0), *blanks, strict=True))
    require_few(height * width)
    rows = [
        [_number(cell, mark) if type(cell) is float else _text(cell) for cell in row]
        + [""] * (width - len(row))
        for row in chosen.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    rows += [[""] * width for _ in range(height - len(rows))]
    for row, column in blanks:
        rows[row][column] = UNCALCULATED
    for (top, left), (bottom, right) in chosen.merged_cell_ranges:
        # Merged downwards, a value stands in each row. Merged across, it is a title or the name of a group.
        if top < height and left < width:
            spread = [rows[top][left]] + [""] * (min(right + 1, width) - left - 1)
            for cells in rows[top : bottom + 1]:
                cells[left : right + 1] = spread
    filled = [index for index, row in enumerate(rows) if any(row)] or [0]
    notices = [f"the sheet {name!r} was passed over, since it starts with no numbers" for name in others]
    return [Record(index + 1, rows[index]) for index in range(filled[0], filled[-1] + 1)], notices


def _chosen(book: CalamineWorkbook, sheet: str | int | None) -> tuple[Any, list[str]]:
    """The sheet, and the others that are filled if the choice was ours."""
    sheets = [own for own in book.sheets_metadata if own.typ == SheetTypeEnum.WorkSheet]
    names = [own.name for own in sheets]
    shown = [own.name for own in sheets if own.visible == SheetVisibleEnum.Visible]
    if sheet is None:
        loaded = (book.get_sheet_by_name(name, load_merged_cells=True) for name in shown)
        filled = [own for own in loaded if own.end]
        if not filled:
            raise ValueError(
                "no visible sheet has any values; if they are formulas, open the workbook and save it"
            )
        for own in filled:
            require_few(own.height * own.width)
        first, *more = list(filter(_has_numbers, filled)) or filled
        if more:
            raise ValueError(f"it has the sheets {excerpt(shown)}; pick one with sheet= (--sheet)")
        return first, [own.name for own in filled if own is not first]
    found = [name for name in names if name == sheet] or [
        name for name in names if isinstance(sheet, str) and folded(name) == folded(sheet)
    ]
    if not found and str(sheet).isdecimal() and int(sheet):
        found = shown[int(sheet) - 1 : int(sheet)]
    if len(found) != 1:
        raise ValueError(f"there is no sheet {sheet!r:.40}; the sheets, from 1, are {excerpt(shown)}")
    return book.get_sheet_by_name(found[0], load_merged_cells=True), []


def _has_numbers(sheet: Any) -> bool:
    return any(is_number(_text(cell)) for row in sheet.to_python(nrows=ROWS_SAMPLED) for cell in row)


def _number(value: float, mark: str) -> str:
    """The shortest decimal that gives the stored double, which is what was typed if that had up to 15 digits."""
    text = repr(value).removesuffix(".0")
    # Beside text with decimal commas, 1.234 would pass for 1234.
    return (text + "0" if text[-4:-3] == "." and "e" not in text else text).replace(".", mark)


def _text(cell: Any) -> str:
    return cell.value if isinstance(cell, CellError) else str(cell).strip()


def _uncalculated(archive: zipfile.ZipFile, name: str) -> Iterator[tuple[int, int]]:
    """The formulas that have no result. Libraries store none, or store 0 and ask for all to be calculated.

    Calamine gives these as empty cells and as zeros, so they are looked for in the sheet's XML.
    """
    (place,) = (path for kind, path in _relations(archive, "").values() if kind.endswith("/officeDocument"))
    book = ElementTree.fromstring(archive.read(place))
    is_stale = any(own.get("fullCalcOnLoad") in ("1", "true") for own in book.iterfind("{*}calcPr"))
    sheets = {own.get("name"): own.attrib for own in book.iterfind("{*}sheets/{*}sheet")}
    (key,) = (value for attribute, value in sheets[name].items() if attribute.endswith("}id"))
    xml = archive.read(_relations(archive, place)[key][1])
    if not any(pattern.search(xml) for pattern in _HAS_FORMULA):
        return
    for attributes, value in _FORMULA.findall(xml):
        is_empty_text = not value and not is_stale and b'"str"' in attributes
        if (not value and not is_empty_text) or (is_stale and value == b"0"):
            if not (address := _ADDRESS.search(attributes)):
                raise ValueError("a formula has no stored result; open the workbook and save it")
            column = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(address[1])))
            yield int(address[2]) - 1, column - 1


def _relations(archive: zipfile.ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """The kind and the path of each part that this one refers to."""
    folder, name = posixpath.split(part)
    listed = ElementTree.fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels")))
    return {
        own.attrib["Id"]: (
            own.attrib["Type"],
            posixpath.normpath(posixpath.join(folder, own.attrib["Target"])).lstrip("/"),
        )
        for own in listed
    }
