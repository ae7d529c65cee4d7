"""The exact number in a cell, under the decimal mark that the whole file bears out."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from exactnets.core.numbers import datum

MARKS = {".": "point", ",": "comma"}
LEAVE_OUT = "correct it, delete the row, or leave the column out with ignore= (--ignore)"
UNCALCULATED = "#UNCALCULATED!"
"""Stands for a formula of which a workbook holds no result."""
ERROR = r"#[A-Z/0]+[!?]"
"""How a spreadsheet shows a formula that failed."""
# A line that is not a bare decimal, well within the limits on digits and exponents.
_NOT_BARE = re.compile(
    r"\n(?![-+]?(?:[0-9]{1,99}(?:\.[0-9]{0,99})?|\.[0-9]{1,99})(?:[eE][-+]?[0-9]{1,3})?\n|\Z)"
)
_SPACES = " '\u2019\u00a0\u2009\u202f"
_TRUTH = {"true": "1", "false": "0"}
_RATIO = re.compile(r"[-+]?(?:0|[1-9][0-9]*)/[1-9][0-9]*")
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
        rf"|[1-9][0-9]{{0,2}}(?P<gap>[{other}{_SPACES}])[0-9]{{3}}(?:(?P=gap)[0-9]{{3}})*(?:[{mark}][0-9]*)?)"
    )
    for mark, other in (".,", ",.")
}


def plain(cell: str, mark: str) -> str | None:
    """The cell as Python writes numbers, or None if it is not a number under this decimal mark."""
    text = cell.replace("\u2212", "-")
    if match := _NUMBER[mark].fullmatch(text):
        return (text.replace(match["gap"], "") if match["gap"] else text).replace(",", ".")
    return text if _RATIO.fullmatch(text) else _TRUTH.get(text.lower())


def is_number(cell: str) -> bool:
    return any(plain(cell, mark) for mark in MARKS)


def checked_columns(
    columns: Mapping[int, Sequence[str]],
    decimal: str | None,
    usual: str | None,
    place: Callable[[int, int], str],
) -> dict[int, Sequence[Any]]:
    """What `exact_values` makes of each column, except that one of bare decimals stays text, with points.

    One search checks such a column. `place` describes a row and a column.
    """
    texts = {at: "\n".join(["", *cells, ""]) for at, cells in columns.items()}
    mark = decimal or _evident_mark(columns, texts, usual)
    done: dict[int, Sequence[Any]] = {}
    for at, text in texts.items():
        if mark and (mark == "." or "." not in text) and text.count("\n") == len(columns[at]) + 1:
            pointed = text.replace(mark, ".")
            if not _NOT_BARE.search(pointed):
                done[at] = columns[at] if pointed == text else pointed.split()
    rest = {at: cells for at, cells in columns.items() if at not in done}

    def first_place(cell: str) -> str:
        return place(*min((cells.index(cell), at) for at, cells in rest.items() if cell in cells))

    cells = (cell for row in zip(*rest.values(), strict=True) for cell in row)
    values = exact_values(cells, mark, usual, first_place)
    return done | {at: list(map(values.__getitem__, cells)) for at, cells in rest.items()}


def _evident_mark(
    columns: Mapping[int, Sequence[str]], texts: Mapping[int, str], usual: str | None
) -> str | None:
    """The decimal mark, if the other separator is nowhere and this one is known to be no separator of thousands."""
    for mark, other in (".,", ",."):
        if not any(other in text for text in texts.values()):
            marked = [at for at, text in texts.items() if mark in text]
            if any(re.search(rf"\{mark}[0-9]{{3}}\{mark}", texts[at]) for at in marked):
                return None
            signs = (plain(cell, mark) and not plain(cell, other) for at in marked for cell in columns[at])
            return mark if not marked or usual == mark or any(signs) else None
    return None


def exact_values(
    cells: Iterable[str], decimal: str | None, usual: str | None, place: Callable[[str], str]
) -> dict[str, Fraction]:
    """The value of each distinct cell. `usual` is the mark to trust if no cell shows one."""
    points = {cell: plain(cell, ".") for cell in dict.fromkeys(cells)}
    commas = {cell: plain(cell, ",") if "," in cell or "." in cell else text for cell, text in points.items()}
    witnesses = {
        ".": [cell for cell, text in points.items() if text and not commas[cell]],
        ",": [cell for cell, text in commas.items() if text and not points[cell]],
    }
    mark = decimal or max(MARKS, key=lambda mark: len(witnesses[mark]))
    # 1,234 is read only if its separator has a known role, as the mark or between thousands.
    known = set(MARKS) if decimal else {*"".join(witnesses[mark]), *({usual} & {mark})}
    values = {}
    for cell, text in (points if mark == "." else commas).items():
        try:
            if text is None:
                raise ValueError(_fault(cell, mark))
            if (
                points[cell]
                and commas[cell] not in (None, points[cell])
                and known.isdisjoint(MARKS.keys() & cell)
            ):
                raise ValueError(
                    f"{cell!r} is {points[cell]} with a decimal point and {commas[cell]} with a decimal comma; "
                    "give the mark with decimal='.' or ',' (--decimal)"
                )
            values[cell] = datum(text)
        except ValueError as error:
            raise ValueError(f"{place(cell)}: {error}") from None
    return values


def _fault(cell: str, mark: str) -> str:
    if is_number(cell):
        return f"{cell!r:.40} is not a number with a decimal {MARKS[mark]}; use one mark throughout"
    if cell == UNCALCULATED:
        return "the formula has no stored result; open the workbook in a spreadsheet program and save it"
    cause = f"{cell!r:.40} is not a plain, finite number" if cell else "the cell is empty"
    return f"{cause}; {LEAVE_OUT}"
