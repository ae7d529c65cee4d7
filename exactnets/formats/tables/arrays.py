"""A table from a .npy or .npz file."""

import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from exactnets.formats.tables.columns import Column, choose, describe, labelled
from exactnets.formats.tables.table import Table
from exactnets.nets.names import excerpt, folded

_UNREADABLE = (ValueError, EOFError, OverflowError, RuntimeError, TokenError, zipfile.BadZipFile, zlib.error)


def read_arrays(
    path: Path, targets: Sequence[Column], ignored: Sequence[Column], *, text_labels: bool = False
) -> Table:
    """A target is a column or, in an archive, an array beside the inputs."""
    arrays = _load(path)
    labels = _find(arrays, targets[0]) if len(targets) == 1 else None
    source = _inputs([name for name in arrays if name != labels])
    names, cells = _flattened(arrays[source], source)
    if len(arrays) > 1 and not labels and not any(names):
        for target in targets:
            if isinstance(target, str) and not target.lstrip("-").isdigit():
                raise ValueError(
                    f"there is no one array {target!r:.40}; the arrays are {excerpt(list(arrays))}"
                )
    choice = choose(names, [] if labels else targets, ignored)
    X, y = _finite(cells, choice.inputs, names, source), None
    if labels:
        is_text = text_labels and getattr(arrays[labels], "ndim", 0) == 1 and arrays[labels].dtype.kind == "U"
        label_names, label_cells = (
            ([""], arrays[labels][:, None]) if is_text else _flattened(arrays[labels], labels)
        )
        if len(label_cells) != len(X):
            raise ValueError(
                f"{source} has {len(X)} rows but {labels} has {len(label_cells)}; give one label a row"
            )
        y = (
            label_cells
            if is_text
            else _finite(label_cells, list(range(len(label_names))), label_names, labels)
        )
    elif targets:
        y = _finite(cells, choice.targets, names, source)
    y = y[:, 0] if y is not None and y.shape[1] == 1 else y
    return Table(X, y, labelled(names, choice.inputs), None, any(names))


def _load(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        try:
            loaded = np.load(file, allow_pickle=False)
            return dict(loaded) if isinstance(loaded, Mapping) else {"the array": loaded}
        except _UNREADABLE:
            raise ValueError(
                "it is empty, truncated, not a NumPy file, or holds pickled objects, which could run code; "
                "save arrays of floats or integers with np.save or np.savez"
            ) from None


def _find(names: Any, wanted: Column) -> str | None:
    matches = [name for name in names if name == wanted] or [
        name for name in names if folded(name) == folded(str(wanted))
    ]
    return matches[0] if len(matches) == 1 else None


def _inputs(names: list[str]) -> str:
    found = names[0] if len(names) == 1 else _find(names, "X")
    if found is None:
        raise ValueError(f"cannot tell the inputs among [{excerpt(names)}]; save them as the array X")
    return found


def _flattened(array: Any, name: str) -> tuple[list[str], Any]:
    """The names of the columns, and the array as (m, d): an image becomes one row."""
    if not isinstance(array, np.ndarray) or not array.ndim or not array.size:
        raise ValueError(f"{name} has no rows of numbers; save it with the shape (rows, columns)")
    fields = array.dtype.names or ()
    for kind in [array.dtype[field] for field in fields] or [array.dtype]:
        if kind.kind not in "biuf":
            raise ValueError(f"{name} holds {kind}; save it as floats or integers")
    if fields:
        # As objects, since a common type could round large integers.
        return list(fields), np.array(array.ravel().tolist(), object)
    cells = array.reshape(len(array), -1)
    return [""] * cells.shape[1], cells.astype(np.uint8) if cells.dtype == bool else cells


def _finite(cells: Any, indices: list[int], names: list[str], name: str) -> Any:
    part = cells[:, indices]
    faults = np.argwhere(~np.isfinite(part.astype(float) if part.dtype == object else part))
    if len(faults):
        row, column = faults[0]
        raise ValueError(
            f"row {row + 1}, {describe(names, indices[column])} of {name} is {part[row, column]}; "
            "replace it or delete the row"
        )
    return part
