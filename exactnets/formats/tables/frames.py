"""A table from a DataFrame, or from a Parquet file through one."""

import numbers
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from exactnets.core.numbers import datum
from exactnets.formats.tables.cells import LEAVE_OUT, checked_columns
from exactnets.formats.tables.columns import UNNAMED, Request, choose, describe, labelled
from exactnets.formats.tables.labels import class_names, is_total
from exactnets.formats.tables.table import Table, as_labels, require_few
from exactnets.nets.names import folded

_WHOLE_FLOATS = 2**53


def load_parquet(path: Path) -> Any:
    import pyarrow
    import pyarrow.parquet

    with path.open("rb") as file:
        with _undamaged(pyarrow.ArrowException):
            source = pyarrow.parquet.ParquetFile(file, page_checksum_verification=True)
        require_few(source.metadata.num_rows * source.metadata.num_columns)
        with _undamaged(pyarrow.ArrowException):
            table = source.read()
            table.validate(full=True)
            return table.to_pandas()


@contextmanager
def _undamaged(kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (kind, OSError, ValueError, LookupError, TypeError) as error:
        raise ValueError(
            f"not a readable Parquet file ({error!s:.120}). It is empty, truncated or another kind of file"
        ) from None


def read_frame(frame: Any, request: Request, decimal: str | None) -> Table:
    """The index is no column, unless it is asked for by name."""
    if frame.empty:
        raise ValueError("the table has no rows or no columns")
    names = [_name(label) for label in frame.columns]
    columns = [frame.iloc[:, index] for index in range(len(names))]
    request = request._replace(
        targets=[_from_the_left(column, frame.columns) for column in request.targets],
        ignored=[_from_the_left(column, frame.columns) for column in request.ignored],
    )
    asked = {folded(name) for name in request.named if isinstance(name, str)} - set(map(folded, names))
    for level, name in enumerate(frame.index.names):
        if name is not None and folded(str(name)) in asked:
            names.append(str(name))
            columns.append(frame.index.get_level_values(level))
    choice = choose(names, request)
    # A CSV file's index, which pandas.read_csv turns into such a column.
    old = [at for at in choice.inputs[:-1] if UNNAMED.fullmatch(names[at]) and columns[at].dtype.kind != "f"]
    inputs, targets, unused = choice.without([at for rank, at in enumerate(old) if at == rank]).matched(
        names, request.inputs
    )

    def place(row: int, column: int) -> str:
        label = frame.index[row : row + 1].tolist()[0]
        return f"row {row + 1} (index {label!r:.40}), {describe(names, column)}"

    for column in (frame.index, *(columns[at] for at in unused)):
        if is_total(last := column.take([-1]).tolist()[0], column):
            raise ValueError(f"row {len(frame)} is labelled {last!r}, so it is not data; drop it")
    cells = {}
    for at in sorted(inputs + targets):
        for row in np.flatnonzero(columns[at].isna())[:1]:
            raise ValueError(f"{place(row, at)}: the value is missing; {LEAVE_OUT}")
        cells[at] = _values(columns[at])
    y = None
    if len(targets) == 1 and cells[targets[0]].dtype == object:
        y = class_names(
            list(map(str, cells[targets[0]])),
            lambda row: place(row, targets[0]),
            are_wanted=request.text_labels,
        )
    numeric = inputs + targets if y is None else inputs
    texts_at = {at: [cell.strip() for cell in cells[at]] for at in numeric if _is_text(cells[at])}
    read = {at: np.array(own, object) for at, own in checked_columns(texts_at, decimal, ".", place).items()}
    read |= {at: _numbers(cells[at], at, place) for at in numeric if at not in read}
    if targets and y is None:
        y = as_labels(_joined([read[at] for at in targets]))
    return Table(_joined([read[at] for at in inputs]), y, labelled(names, inputs), None)


def _name(label: Any) -> str:
    return " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)


def _from_the_left(column: str | int, labels: Sequence[Any]) -> str | int:
    """A number as a positive one, so that -1 stays the last column when the index is put after it."""
    if isinstance(column, str):
        is_number = column.removeprefix("-").isdecimal() and column not in map(str, labels)
        return _from_the_left(int(column), ["" for _ in labels]) if is_number else column
    number = len(labels) + 1 + column if -len(labels) <= column < 0 else column
    for at, label in enumerate(labels, 1):
        if isinstance(label, numbers.Integral) and label == column and at != number:
            raise ValueError(
                f"{column} is the name of column {at}, counting from 1; write '{column}' for the name, or count "
                "from the end, where -1 is the last"
            )
    return number


def _values(column: Any) -> Any:
    """Without its missing values, a nullable or categorical column has a plain type that holds it exactly."""
    values = np.asarray(column)
    return values if values.dtype.kind in "biuf" else np.fromiter(column.tolist(), object, len(column))


def _is_text(values: Any) -> bool:
    return values.dtype == object and all(isinstance(value, str) for value in values)


def _numbers(values: Any, column: int, place: Any) -> Any:
    if values.dtype != object:
        for row in np.flatnonzero(~np.isfinite(values))[:1]:
            raise ValueError(f"{place(row, column)}: {values[row]} is not a finite number; {LEAVE_OUT}")
        return values.astype(np.uint8) if values.dtype == bool else values
    for row, value in enumerate(values):
        try:
            values[row] = datum(bool(value) if isinstance(value, np.bool_) else value)
        except (TypeError, ValueError):
            raise ValueError(
                f"{place(row, column)}: {value!r:.60} is not a plain, finite number; {LEAVE_OUT}"
            ) from None
    return values


def _joined(columns: list[Any]) -> Any:
    """Side by side; as objects if their common type would round a large integer."""
    common = np.result_type(*{column.dtype for column in columns})
    wholes = [column for column in columns if column.dtype.kind in "iu"]
    if common.kind == "f" and any(max(-int(own.min()), int(own.max())) > _WHOLE_FLOATS for own in wholes):
        common = np.dtype(object)
    return np.stack([column.astype(common, copy=False) for column in columns], 1)
