"""What is read from a table."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    X: Any
    """An (m, d) array: of `Fraction`s from text, and of the file's own type from .npy and .npz."""
    y: Any
    """Likewise (m,), or (m, k) for k targets; None if no target was asked for."""
    columns: tuple[str, ...]
    """The names of the columns of X, or their numbers in the file where they have none."""
    lines: tuple[int, ...] | None
    """The line of a text file on which each row starts."""
    has_header: bool = True
    """False if `columns` holds only numbers that stand for names."""

    def __len__(self) -> int:
        return len(self.X)

    def place(self, row: int) -> str:
        """Where X[row] stands in the file, counted from 1."""
        return f"line {self.lines[row]}" if self.lines else f"row {row + 1}"

    def __repr__(self) -> str:
        targets = 0 if self.y is None else self.y.size // len(self)
        return f"Table(rows={len(self)}, inputs={self.X.shape[1]}, targets={targets})"
