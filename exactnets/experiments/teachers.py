"""Bounded ReLU teachers on the unit square, by least squares over piecewise-linear functions.

Their sizes grow with m as the theory asks for smoothness r = 2. They see the data alone, never the target.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

from exactnets.nets.net import Net
from exactnets.numeric.floats import Array

BOUND = 2
"""Every teacher is clamped to [-BOUND, BOUND]. Unbounded, a least-squares fit has no rate at all."""
CELLS = 3
"""The N* of Theorem 5: sparse targets are 0 outside a few of CELLS^2 squares."""

_DIRECTIONS = np.array([[1, 0], [0, 1], [1, -1]])
_GAUSS_NEWTON_STEPS = 5
_RIDGE = 1e-3


def smooth_teacher(X: Array, y: Array) -> Net:
    """Hat functions on a triangulated grid of about m^(1/6) steps a side."""
    steps = round(1.5 * len(y) ** (1 / 6))
    nodes = np.array(list(product(range(steps + 1), repeat=2)))
    return hat_net(steps, nodes, _least_squares(hats(X, steps, nodes), y))


def sparse_teacher(X: Array, y: Array) -> Net:
    """Hat functions inside those squares where the Bayesian information criterion prefers them to 0."""
    side = max(2, round(1.25 * len(y) ** (1 / 6)))
    inner = np.array(list(product(range(1, side), repeat=2)))
    nodes = np.array([side * np.array(cell) + inner for cell in product(range(CELLS), repeat=2)])
    designs = [hats(X, side * CELLS, of_cell) for of_cell in nodes]
    heights = np.array([_least_squares(design, y) for design in designs])
    fits = np.array([design @ of_cell for design, of_cell in zip(designs, heights, strict=True)])
    noise = np.mean((y - fits.sum(axis=0)) ** 2)
    kept = (fits**2).sum(axis=1) > noise * len(inner) * math.log(len(y))
    return hat_net(side * CELLS, nodes[kept].reshape(-1, 2), heights[kept].ravel())


def additive_teacher(X: Array, y: Array) -> Net:
    """h(f_1(x_1) + f_2(x_2)), all three linear splines with about m^(1/5) knots, by Gauss-Newton."""
    count = round(1.5 * len(y) ** (1 / 5))
    axes, knots = np.repeat(np.eye(2), count, axis=0), np.tile(np.arange(count) / count, 2)
    ramps = np.maximum(X @ axes.T - knots, 0)
    inner = _least_squares(np.column_stack([ramps, np.ones(len(y))]), y)[:-1]
    best: Any = (math.inf,)
    for _ in range(_GAUSS_NEWTON_STEPS):
        total = ramps @ inner
        kinks = np.quantile(total, np.arange(count) / count)
        design = np.column_stack([np.maximum(total[:, None] - kinks, 0), np.ones(len(y))])
        outer = _least_squares(design, y)
        residuals = y - design @ outer
        best = min(best, (residuals @ residuals, inner, kinks, outer), key=lambda fit: fit[0])
        slopes = (total[:, None] > kinks) @ outer[:-1]
        inner = (
            inner
            + _least_squares(np.column_stack([slopes[:, None] * ramps, design]), residuals)[: len(inner)]
        )
    _, inner, kinks, outer = best
    return _clamped([(axes, -knots), (np.tile(inner, (count, 1)), -kinks)], outer[:-1], outer[-1])


def hats(X: Array, steps: int, nodes: Array) -> Array:
    """At each point and node, relu(1 - (|u| + |v| + |u - v|) / 2), for the offset (u, v) in grid steps."""
    offsets = (steps * X @ _DIRECTIONS.T)[:, None] - nodes @ _DIRECTIONS.T
    return np.asarray(np.maximum(1 - np.abs(offsets).sum(axis=2) / 2, 0))


def hat_net(steps: int, nodes: Array, heights: Array) -> Net:
    """`hats` times the heights, clamped. The hats share their first layer, two units for each grid line."""
    levels = np.arange(-steps, steps + 1)
    weights = np.repeat(steps * _DIRECTIONS, len(levels), axis=0)
    biases = -np.tile(levels, len(_DIRECTIONS))
    picks = np.zeros((len(nodes) + 1, len(biases)))  # A spare unit keeps the layer from being empty.
    lines = nodes @ _DIRECTIONS.T + steps + len(levels) * np.arange(len(_DIRECTIONS))
    np.put_along_axis(picks[:-1], lines, -0.5, axis=1)
    first = np.vstack([weights, -weights]), np.append(biases, -biases)
    return _clamped([first, (np.hstack([picks, picks]), np.ones(len(picks)))], np.append(heights, 0), 0)


def _clamped(hidden: Sequence[tuple[Any, Any]], weights: Array, bias: float) -> Net:
    """B - relu(2 B - relu(z + B)): in this form, intervals alone prove the bound that `deepen` needs."""
    lift = ([weights.tolist()], [Fraction(bias) + BOUND])
    return Net.from_layers([*hidden, lift, ([[-1]], [2 * BOUND]), ([[-1]], [BOUND])])


def _least_squares(design: Array, y: Array) -> Array:
    # The slight ridge settles the coefficients that no sample touches.
    return np.linalg.solve(design.T @ design + _RIDGE * np.eye(design.shape[1]), design.T @ y)
