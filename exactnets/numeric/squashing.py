"""Softmax, LogSoftmax, Sigmoid and Tanh in floats."""

from typing import Any

import numpy as np

from exactnets.nets.net import Net
from exactnets.nets.squashed import Squashed
from exactnets.numeric.floats import UNIT, Array

_SLOPES = {"softmax": 0.5, "log_softmax": 2.0, "sigmoid": 0.25, "tanh": 1.0}


def slope(model: Net | Squashed) -> float:
    """No output moves by more than this times the largest move of a logit."""
    if isinstance(model, Net):
        return 1.0
    is_partial = sum(len(head.outputs) for head in model.heads) < model.n_outputs
    return max(float(is_partial), *(_SLOPES[head.function] for head in model.heads))


def squashed(model: Net | Squashed, logits: Array) -> Array:
    """The model's (n, k) outputs at these logits, in their own kind of floats."""
    if isinstance(model, Net):
        return logits
    values = logits.copy()
    with np.errstate(all="ignore"):
        for function, outputs in model.heads:
            is_whole = len(outputs) == logits.shape[1]
            columns = slice(None) if is_whole else list(outputs)
            values[:, columns] = _applied(function, logits[:, columns])
    return values


def rounding(n_outputs: int) -> float:
    """The most that `squashed` errs in float64, over max(1, |output|), if NumPy's functions are within 8 units."""
    return 4 * (n_outputs + 16) * UNIT


def _applied(function: str, z: Array) -> Any:
    if function == "tanh":
        return np.tanh(z)
    if function == "sigmoid":
        return 1 / (1 + np.exp(-z))
    # NumPy is slow along short rows.
    z = np.asfortranarray(z)
    gaps = z - z.max(axis=1, keepdims=True)
    total = (powers := np.exp(gaps)).sum(axis=1, keepdims=True)
    return powers / total if function == "softmax" else gaps - np.log(total)
