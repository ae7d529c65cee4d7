"""The exact number in a cell, under the decimal mark that the whole file bears out."""

import re
from collections.abc import Callable, Iterable
from fractions import Fraction

from exactnets.core.numbers import datum

MARKS = {".": "point", ",": "comma"}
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
    cause = f"{cell!r:.40} is not a plain, finite number" if cell else "the cell is empty"
    return f"{cause}; correct it, delete the row, or leave the column out with ignore= (--ignore)"
