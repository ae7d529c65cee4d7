"""The trial that every float export must pass: its outputs against the exact net's, where errors hide."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactnets.nets.names import in_order_of
from exactnets.nets.net import Net
from exactnets.nets.squashed import Squashed, logits_of
from exactnets.numeric.evaluation import evaluate
from exactnets.numeric.floats import Array
from exactnets.numeric.squashing import squashed
from exactnets.numeric.tolerances import TOLERANCES, InaccurateExport, cures, float_type
from exactnets.numeric.trial_points import batch_size, trial_points


@dataclass(frozen=True)
class Trial:
    """What a passed trial saw."""

    box: Array
    """One row (low, high) for each input."""
    n_points: int
    error: float
    """The largest |export - exact| / max(1, |exact|)."""


def try_export(
    net: Net | Squashed,
    run: Callable[[Array], Any],
    *,
    dtype: Any = "float64",
    on: Any = None,
    data: Any = None,
) -> Trial:
    """Raise InaccurateExport unless `run`, a function of (n, d) arrays of `dtype`, follows the net.

    With `data=(X, y)` it must also give the labels y at the rows X, rounded to `dtype`. Of a `Squashed`,
    `run` gives the logits.
    """
    name = float_type(dtype)
    if data is not None:
        _try_labels(net, run, name, data)
    box, points = trial_points(logits_of(net), dtype=name, on=on)
    exact = evaluate(net, points, tolerance=TOLERANCES[name] / 1000).reshape(len(points), -1)
    got = _in_batches(net, run, points, name)
    error, row, column = _worst(got, exact)
    if error > TOLERANCES[name]:
        raise InaccurateExport(
            f"in {name} this net gives {got[row, column]:.9g} where the exact value is "
            f"{exact[row, column]:.9g}, at {_brief(points[row])} in the box from {_brief(box[:, 0])} to "
            f"{_brief(box[:, 1])}; the limit is {TOLERANCES[name]:g}. {cures(name)}"
        )
    return Trial(box, len(points), error)


def _try_labels(net: Net | Squashed, run: Callable[[Array], Any], dtype: str, data: Any) -> None:
    X, y = _rows_and_labels(net, data)
    got = _in_batches(net, run, X, dtype)
    error, row, column = _worst(got, y)
    if error <= TOLERANCES[dtype]:
        return
    if _worst(evaluate(net, X[[row]]).reshape(1, -1), y[[row]])[0] > TOLERANCES[dtype]:
        cure = (
            "The exact net misses it too at the nearest float64 row: check the labels, or build bumps with a "
            "larger tau. The exact .json always works"
        )
    else:
        wider = 'Try dtype="float64"; or build' if dtype == "float32" else "Build"
        cure = f"{wider} compact bumps with a larger tau and save them as .onnx. The exact .json always works"
    raise InaccurateExport(
        f"in {dtype} this net gives {got[row, column]:.9g} at X[{row}] = {_brief(X[row])}, whose label is "
        f"{y[row, column]:.9g}; the limit is {TOLERANCES[dtype]:g}. {cure}"
    )


def _rows_and_labels(net: Net | Squashed, data: Any) -> tuple[Array, Array]:
    if isinstance(data, tuple | list) and data:
        data = [in_order_of(net.input_names, data[0]), *data[1:]]
    try:
        X, y = (np.asarray(part, float) for part in data)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"data must be a pair (X, y) of arrays of numbers: {error}") from None
    rows, labels = (part[:, None] if part.ndim == 1 else part for part in (X, y))
    if not X.size or rows.shape[1:] != (net.n_inputs,) or labels.shape != (len(rows), net.n_outputs):
        raise ValueError(
            f"data has X of shape {X.shape} and y of shape {y.shape}, but this net needs "
            f"(n, {net.n_inputs}) and (n, {net.n_outputs}), with n at least 1"
        )
    if not (np.isfinite(rows).all() and np.isfinite(labels).all()):
        raise ValueError("data holds a NaN or an infinity; remove or replace it")
    return rows, labels


def _in_batches(net: Net | Squashed, run: Callable[[Array], Any], points: Array, dtype: str) -> Array:
    size = batch_size(logits_of(net))
    with np.errstate(all="ignore"):
        batches = np.split(points.astype(dtype), range(size, len(points), size))
        return squashed(net, np.concatenate([np.reshape(run(batch), (len(batch), -1)) for batch in batches]))


def _worst(got: Array, wanted: Array) -> tuple[float, int, int]:
    """The largest relative error, with its row and column."""
    with np.errstate(all="ignore"):
        errors = np.nan_to_num(
            np.abs(got - wanted) / np.maximum(1, np.abs(wanted)), nan=np.inf, posinf=np.inf
        )
    row, column = np.unravel_index(errors.argmax(), errors.shape)
    return float(errors[row, column]), int(row), int(column)


def _brief(point: Array) -> str:
    return "(" + ", ".join(f"{value:.9g}" for value in point[:4]) + (", ...)" if len(point) > 4 else ")")
