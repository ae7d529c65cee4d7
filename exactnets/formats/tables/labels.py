"""Words in a column: the names of classes, or the label of a total."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from exactnets.formats.tables.cells import ERROR, is_number

_CELLS_SAMPLED = 1000
_SUMMARY = re.compile(r"(?:grand |sub-?)?(?:totals?|sum|mean|average):?", re.IGNORECASE)
# "None" is left out, since it is a common class.
_MISSING = re.compile(rf"|\?|nan?|#?n/a|<na>|null|{ERROR}", re.IGNORECASE)


def class_names(cells: Sequence[str], place: Callable[[int], str], *, are_wanted: bool) -> Any:
    """The cells as an array of strings, or None unless most distinct ones are words: a few among numbers are faults."""
    distinct = dict.fromkeys(cells)
    sample = [cell for cell in islice(distinct, _CELLS_SAMPLED) if not _MISSING.fullmatch(cell.strip())]
    words = [cell for cell in sample if not is_number(cell.strip())]
    if 2 * len(words) <= len(sample):
        return None
    if not are_wanted:
        raise ValueError(
            f"{place(cells.index(words[0]))}: {words[0]!r:.40} is not a plain, finite number; names of classes are "
            "read by `exactnets deepen` for a classifier, and with text_labels=True"
        )
    for cell in (cell for cell in distinct if _MISSING.fullmatch(cell.strip())):
        raise ValueError(
            f"{place(cells.index(cell))}: {cell!r:.40} stands for a missing label; fill it in or delete the row, "
            "or rename the class if it is one"
        )
    return np.array(cells, object)


def is_total(last: Any, cells: Iterable[Any]) -> bool:
    """Whether the last cell alone is a word such as "Total". One that recurs is a category."""
    return _is_summary(last) and sum(map(_is_summary, cells)) == 1


def _is_summary(cell: Any) -> bool:
    return isinstance(cell, str) and bool(_SUMMARY.fullmatch(cell))
