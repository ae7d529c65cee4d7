"""What is read from a table."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import numpy as np

MAX_UNPACKED_BYTES = 2**29
MAX_CELLS = 2**26
"""The limits on files that unpack to far more than their size."""
_CELLS_SAMPLED = 20_000


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """The inputs `X` and labels `y` that `read_table` found.

    - `cells`: X as it was read: its decimals are still text, since most of the time would go on making `Fraction`s.
    - `y`: as X, but (m,), or (m, k) for k targets; strings for class names; None if no target was asked for.
    - `columns`: the names of the columns of X, or their numbers in the file where they have none.
    - `lines`: the line of a text file on which each row starts, or its row in a worksheet.
    - `has_header`: false if `columns` holds only numbers that stand for names.
    - `unit`: what `lines` counts.
    - `image_shape`: the shape that each row had, if the file held images.
    """

    cells: Any
    y: Any
    columns: tuple[str, ...]
    lines: tuple[int, ...] | None
    has_header: bool = True
    unit: str = "line"
    image_shape: tuple[int, ...] | None = None

    @cached_property
    def X(self) -> Any:
        """An (m, d) array of `Fraction`s, or of the source's own type of integer or float if one holds all."""
        return exact(self.cells)

    def __len__(self) -> int:
        return len(self.cells)

    def place(self, row: int) -> str:
        """Where X[row] stands in the file, counted from 1."""
        return f"{self.unit} {self.lines[row]}" if self.lines else f"row {row + 1}"

    def __repr__(self) -> str:
        targets = 0 if self.y is None else self.y.size // len(self)
        return f"Table(rows={len(self)}, inputs={self.cells.shape[1]}, targets={targets})"


def exact(cells: Any) -> Any:
    """Objects as `Fraction`s. Text among them is known to be a decimal."""
    if cells.dtype != object:
        return cells
    listed = cells.ravel().tolist()
    # A memo costs more than it saves where cells seldom repeat.
    repeats = len(set(listed[:_CELLS_SAMPLED])) < 0.9 * _CELLS_SAMPLED
    values = map(cache(_fraction) if repeats else _fraction, listed)
    return np.fromiter(values, object, len(listed)).reshape(cells.shape)


def _fraction(cell: Any) -> Fraction:
    # Decimal parses in C, and Fraction in Python.
    return Fraction(*(Decimal(cell) if type(cell) is str else cell).as_integer_ratio())


def as_labels(cells: Any) -> Any:
    """A table's `y`, from one column for each target."""
    return exact(cells[:, 0] if cells.shape[1] == 1 else cells)


def require_few(n_cells: int) -> None:
    if n_cells > MAX_CELLS:
        raise ValueError(f"its {n_cells:,} cells are past the limit of {MAX_CELLS:,}; save it as .npy")


def require_small(n_bytes: int) -> None:
    if n_bytes > MAX_UNPACKED_BYTES:
        raise ValueError(
            f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes; save it as .npy"
        )
