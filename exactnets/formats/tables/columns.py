"""Finding the columns that a user names."""

import numbers
import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import NamedTuple

from exactnets.nets.names import Names, excerpt, folded, positions

Column = str | int
Columns = Column | Sequence[Column] | None
UNNAMED = re.compile(r"|Unnamed: [0-9.]+")


class Request(NamedTuple):
    """What a user asks of a table's columns."""

    targets: Sequence[Column]
    ignored: Sequence[Column]
    inputs: Names | None
    text_labels: bool

    @property
    def named(self) -> list[Column]:
        return [*self.targets, *self.ignored, *(self.inputs or ())]


class Choice(NamedTuple):
    inputs: list[int]
    targets: list[int]
    ignored: list[int]

    def without(self, columns: list[int]) -> "Choice":
        inputs = [column for column in self.inputs if column not in columns]
        return Choice(inputs, self.targets, self.ignored + columns)

    def matched(self, names: Sequence[str], wanted: Names | None) -> "Choice":
        """With the inputs that are `wanted`, in that order, and the others ignored."""
        if (found := positions(wanted, [names[column] for column in self.inputs])) is None:
            return self
        inputs = [self.inputs[index] for index in found]
        return Choice(inputs, self.targets, self.ignored + sorted({*self.inputs} - {*inputs}))


def listed(columns: Columns, option: str) -> list[Column]:
    given = [] if columns is None else list(columns) if isinstance(columns, list | tuple) else [columns]
    for column in given:
        if isinstance(column, bool) or not isinstance(column, str | numbers.Integral):
            raise TypeError(
                f"{option} takes a column's name or number, or a list of them; got {column!r:.60}"
            )
    return [column if isinstance(column, str) else int(column) for column in given]  # type: ignore[arg-type]


def choose(names: Sequence[str], request: Request) -> Choice:
    """Split the columns, of which those without a name have the name ''."""
    labels, unused = (
        [_position(names, column) for column in part] for part in (request.targets, request.ignored)
    )
    taken = {*labels, *unused}
    if len(taken) < len(labels) + len(unused):
        raise ValueError("a column is given twice among the targets and the ignored columns; give it once")
    inputs = [index for index in range(len(names)) if index not in taken]
    if not inputs:
        raise ValueError(
            f"no column is left for the inputs, out of {len(names)}; check the delimiter and target"
        )
    return Choice(inputs, labels, unused)


def describe(names: Sequence[str], index: int) -> str:
    return f"column {index + 1} ({names[index]:.40})" if names[index] else f"column {index + 1}"


def labelled(names: Sequence[str], indices: Sequence[int]) -> tuple[str, ...]:
    return tuple(names[index] or str(index + 1) for index in indices)


def _position(names: Sequence[str], column: Column) -> int:
    if isinstance(column, str):
        matches = [index for index, name in enumerate(names) if name and name == column] or [
            index for index, name in enumerate(names) if name and folded(name) == folded(column)
        ]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise ValueError(
                f"columns {matches[0] + 1} and {matches[1] + 1} are both called {column!r:.40}; give its number"
            )
        if not re.fullmatch(r"-?[0-9]{1,9}", column):
            raise ValueError(f"there is no column {column!r:.40}; {_alternatives(names, column)}")
    number = int(column)
    if not 1 <= abs(number) <= len(names):
        raise ValueError(f"there is no column {number}; they run from 1 to {len(names)}, and -1 is the last")
    return number - 1 if number > 0 else len(names) + number


def _alternatives(names: Sequence[str], column: str) -> str:
    if not any(names):
        return f"the table has no header, so give a number from 1 to {len(names)}, or -1 for the last"
    close = get_close_matches(column, names, 1)
    return (f"did you mean {close[0]!r:.40}? The" if close else "the") + f" columns are {excerpt(names)}"
