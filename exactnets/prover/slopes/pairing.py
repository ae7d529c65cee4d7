"""Which ReLUs of two nets are twins. They are told by their values, so units may be missing or in another order."""

from collections.abc import Callable

import numpy as np

from exactnets.checker.bounds import Layout
from exactnets.checker.doubles import Array, FloatNet
from exactnets.checker.tensors import Relu
from exactnets.prover.bounding.passes import forward

_SAMPLES, _MOST_MATCHED = 64, 2**25
_ALIKE = 0.75
"""Twins differ by less than this share of the sum of their squares. For unrelated units it is about 1."""


def partners(layout: Layout, net: FloatNet, tick: Callable[..., None]) -> dict[int, int]:
    """For each later ReLU of a pair, the earlier one."""
    low, high = np.array(layout.low), np.array(layout.high)
    # Within a small box each unit is all but constant, which would not tell it from the others.
    spread = np.maximum(high - low, (abs(low) + abs(high)).mean()) / 2
    points = (low + high) / 2 + spread * np.random.default_rng(0).normal(size=(_SAMPLES, net.inputs))
    values = forward(net, points)
    levels = (k for k, floor in enumerate(layout.floors) if floor == 0)
    single: list[list[int]] = []
    found: dict[int, int] = {}
    for atom, *_ in layout.levels[1:]:
        origin = layout.atoms.origins.get(atom)
        if origin is None or origin.net is None:
            next(levels)
            continue
        own = [next(levels) for block in origin.net.opened.blocks if isinstance(block, Relu)]
        for other in single:
            tick(sum(values[k].size for k in own) / 100)
            pairs = {
                net.starts[k] + later: net.starts[m] + earlier
                for k, m in zip(own, other, strict=False)
                for later, earlier in _matched(values[k], values[m])
            }
            if 3 * len(pairs) > min(sum(values[k].shape[1] for k in side) for side in (own, other)):
                found |= pairs
                single.remove(other)
                break
        else:
            single.append(own)
    return found


def _matched(a: Array, b: Array) -> list[list[int]]:
    def unlike(rows: Array, columns: Array) -> Array:
        x, y = a[:, rows], b[:, columns]
        shares: Array = ((x - y) ** 2).sum(0) / ((x * x + y * y).sum(0) + 1e-300)
        return shares

    rows = columns = np.arange(min(a.shape[1], b.shape[1]))
    is_in_order = a.shape == b.shape and (unlike(rows, columns) < _ALIKE / 3).mean() > 0.8
    if not is_in_order and a.shape[1] * b.shape[1] <= _MOST_MATCHED:
        from scipy.optimize import linear_sum_assignment

        distances = (a * a).sum(0)[:, None] + (b * b).sum(0) - 2 * a.T @ b
        rows, columns = linear_sum_assignment(np.sqrt(np.nan_to_num(distances).clip(0)))
    pairs: list[list[int]] = np.c_[rows, columns][unlike(rows, columns) < _ALIKE].tolist()
    return pairs
