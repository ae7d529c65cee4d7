"""A table from a .npy or .npz file."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from exactnets.formats.tables.columns import Column, Request, choose, describe, labelled
from exactnets.formats.tables.table import Table, as_labels
from exactnets.nets.names import excerpt, folded

_UNREADABLE = (ValueError, EOFError, OverflowError, RuntimeError, TokenError, zipfile.BadZipFile, zlib.error)


def read_arrays(path: Path, request: Request) -> Table:
    """A target is a column or, in an archive, an array beside the inputs."""
    arrays, targets = _load(path), request.targets
    labels = _find(arrays, targets[0]) if len(targets) == 1 else None
    source = _inputs([name for name in arrays if name != labels])
    names, cells = _flattened(arrays[source], source)
    if len(arrays) > 1 and not labels and not any(names):
        for target in targets:
            if isinstance(target, str) and not target.lstrip("-").isdigit():
                raise ValueError(
                    f"there is no one array {target!r:.40}; the arrays are {excerpt(list(arrays))}"
                )
    choice = choose(names, request._replace(targets=[]) if labels else request).matched(names, request.inputs)
    X, y = _finite(cells, choice.inputs, names, source), None
    if labels:
        y = _labels(arrays[labels], labels, request.text_labels)
        if len(y) != len(X):
            raise ValueError(f"{source} has {len(X)} rows but {labels} has {len(y)}; give one label a row")
    elif targets:
        y = as_labels(_finite(cells, choice.targets, names, source))
    is_images = arrays[source].ndim > 2 and X.size == arrays[source].size
    shape = arrays[source].shape[1:] if is_images else None
    return Table(X, y, labelled(names, choice.inputs), None, any(names), image_shape=shape)


def _labels(array: Any, name: str, may_be_text: bool) -> Any:
    if may_be_text and getattr(array, "ndim", 0) == 1 and array.dtype.kind == "U":
        return array
    names, cells = _flattened(array, name)
    return as_labels(_finite(cells, list(range(len(names))), names, name))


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
