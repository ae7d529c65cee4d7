"""Tuning a combination's multipliers and lower slopes together, by subgradient steps on its top."""

from functools import partial
from typing import Any

import numpy as np

from exactnets.checker.doubles import Array, FloatNet, Level
from exactnets.prover.bounding.frontier import shortened
from exactnets.prover.bounding.passes import backward, forward

WHOLE = 999
"""Multipliers are whole numbers with about this sum, which keeps a certificate short."""
_STEPS, _RATE, _DECAY = 12, 3.0, 0.85


@np.errstate(all="ignore")
def tune(net: FloatNet, levels: list[Level], owner: Array, shares: Array) -> tuple[Array, Array]:
    """From a first guess at the rows' shares, the `weights` and `chosen` of `FloatNet.combine`."""
    last = len(net.spans)
    own = [Level(*(field[owner] for field in level)) for level in levels[:last]]
    rates = [
        _RATE * ((v.low < floor) & (v.high > floor)) / (v.high - v.low + 1e-300)
        for v, floor in zip(own, net.floors, strict=False)
    ]
    slopes = [level.lower.copy() for level in own]
    best_slopes, best_shares, record = [s.copy() for s in slopes], shares.copy(), np.full(len(owner), np.inf)
    for step in range(_STEPS):
        top, coefficients, used = _backward(net, own, shares, slopes)
        better = top < record
        record[better], best_shares[better] = top[better], shares[better]
        for kept, now in zip(best_slopes[1:], slopes[1:], strict=True):
            np.copyto(kept, now, where=better[:, None])
        if (record < 0).all():
            break
        # The relaxed net's values at the worst corner are the gradient of the top.
        pace, corner = _DECAY**step, np.where(coefficients[0] > 0, own[0].high, own[0].low)
        *arguments, z = forward(net, corner, partial(_relaxed, own, coefficients, used))
        for k in range(1, last):
            slopes[k] = np.clip(slopes[k] + pace * rates[k] * arguments[k] * (coefficients[k] <= 0), 0, 1)
        z = np.where(shares > 0, z - z.min(1, keepdims=True, where=shares > 0, initial=np.inf), 0)
        shares = shares * np.exp(-pace * z / (z.max(1, keepdims=True) + 1e-300))
        shares /= shares.sum(1, keepdims=True)
    weights = np.round(best_shares * WHOLE)
    _, coefficients, used = _backward(net, own, weights, best_slopes)
    chosen = np.full((len(owner), net.starts[-1]), np.nan)
    for k in range(1, last):
        moved = (coefficients[k] < 0) & (abs(used[k] - own[k].lower) > 0.02)
        chosen[:, net.spans[k]] = np.where(moved, shortened(coefficients[k] * used[k]), np.nan)
    return weights, chosen


def _relaxed(own: list[Level], coefficients: list[Array], used: dict[int, Array], k: int, z: Array) -> Any:
    return used[k] * z + (coefficients[k] > 0) * own[k].gap


def _backward(
    net: FloatNet, own: list[Level], shares: Array, slopes: list[Array]
) -> tuple[Array, list[Array], dict[int, Array]]:
    """The top, each level's coefficients, and the slopes that they select."""
    top, used = shares @ net.maps[-1].bias, {}

    def through(k: int, a: Array) -> Array:
        used[k] = np.where(a > 0, own[k].upper, slopes[k])
        c: Array = a * used[k]
        top[:] += np.einsum("ij,ij->i", np.maximum(a, 0), own[k].gap) + c @ net.maps[k].bias
        return c

    found = backward(net, shares, through)
    return top + np.maximum(found[0] * own[0].low, found[0] * own[0].high).sum(1), found, used
