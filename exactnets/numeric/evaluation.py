"""A net at many points: float64 where its error bound allows, then pairs of floats, then exactly."""

import numbers
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from exactnets.core.numbers import whole
from exactnets.nets.net import Net
from exactnets.numeric.floats import CEILING, UNIT, Array, rounded
from exactnets.numeric.forward import CompiledNet, Forward, compile_net
from exactnets.numeric.inputs import as_points

TOLERANCE = 1e-9
CHUNK_FLOATS = 2**16
PROBE_POINTS = 32


def evaluate(net: Net, X: Any, *, tolerance: float = TOLERANCE, threads: int | None = None) -> Array:
    """Floats within tolerance * max(1, |exact|) of the net: (n, d) -> (n,), or (n, k) for k outputs.

    >>> evaluate(Net.from_layers([([[1], [-1]], [0, 0]), ([[1, 1]], [0])]), [[-3.0], [0.5]])
    array([3. , 0.5])
    """
    if not isinstance(tolerance, numbers.Real | float):
        raise TypeError(f"tolerance must be a number such as 1e-9, got {tolerance!r:.60}")
    if not 2 * UNIT <= tolerance < 1:
        raise ValueError(
            f"tolerance must lie between 2^-52 and 1, got {tolerance}; for more digits use net.evaluate_mp"
        )
    points, exact_rows = as_points(X, net.n_inputs)
    values, _ = evaluate_with_bounds(net, points, tolerance=float(tolerance), threads=threads)
    for index, row in exact_rows.items():
        values[index] = _exactly(net, row)
    if not np.isfinite(values).all():
        raise ValueError(
            f"the output at row {np.argwhere(~np.isfinite(values))[0, 0]} is too large for a float; "
            "use net(x) or net.evaluate_mp(x)"
        )
    return values[:, 0] if net.n_outputs == 1 else values


def evaluate_with_bounds(
    net: Net, points: Array, *, tolerance: float = TOLERANCE, threads: int | None = None
) -> tuple[Array, Array]:
    """The (n, k) outputs at finite C-ordered float64 points, and a bound on each row's error."""
    workers = _cores() if threads is None else whole(threads, "threads", least=1)
    compiled = compile_net(net)
    values, bounds = np.empty((len(points), net.n_outputs)), np.empty(len(points))
    size = _chunk_size(compiled)
    first_pass = _worth_trying(compiled, points, tolerance)

    def fill(start: int) -> Array:
        """Evaluate one chunk, and return the rows that floats could not settle."""
        chunk = slice(start, start + size)
        with np.errstate(all="ignore"):
            values[chunk], bounds[chunk] = first_pass(points[chunk])
            left = start + _unsettled(values[chunk], bounds[chunk], tolerance)
            if len(left) and not first_pass.extended:
                values[left], bounds[left] = compiled.extended(points[left])
                left = left[_unsettled(values[left], bounds[left], tolerance)]
        return left

    starts = range(0, len(points), size)
    with ExitStack() as stack:
        if workers > 1 and len(starts) > 1:
            if compiled.uses_blas:
                stack.enter_context(_blas().limit(limits=1, user_api="blas"))
            pool = ThreadPoolExecutor(workers)
            stack.callback(pool.shutdown, cancel_futures=True)
            unsettled = list(pool.map(fill, starts))
        else:
            unsettled = list(map(fill, starts))
    for rows in unsettled:
        for row in rows:
            values[row] = _exactly(net, [Fraction(value) for value in points[row].tolist()])
            bounds[row] = UNIT * np.abs(values[row]).max() + np.finfo(float).tiny
    return values, bounds


def _unsettled(values: Array, bounds: Array, tolerance: float) -> Array:
    """The rows where the bound does not prove the tolerance. NaN proves nothing."""
    allowed = tolerance / (1 + tolerance)
    if bounds.max() <= allowed:
        return np.zeros(0, np.int64)
    sizes = np.clip(np.abs(values).min(axis=1), 1, CEILING)
    return np.flatnonzero(~(bounds <= allowed * sizes))


def _worth_trying(compiled: CompiledNet, points: Array, tolerance: float) -> Forward:
    """The cheaper pass, unless a sample shows that most of its work would be done again."""
    if len(points) < 16 * PROBE_POINTS:
        return compiled.plain
    probe = points[:: len(points) // PROBE_POINTS].copy()
    with np.errstate(all="ignore"):
        failed = _unsettled(*compiled.plain(probe), tolerance)
    return compiled.extended if 4 * len(failed) > 3 * len(probe) else compiled.plain


def _chunk_size(compiled: CompiledNet) -> int:
    """As many points as keep the arrays between stages in cache."""
    matrices = compiled.matrices
    sides = [max(matrix.shape) for matrix in matrices if matrix.is_dense]
    return max(256, CHUNK_FLOATS // max(4, matrices[0].shape[1], matrices[-1].shape[0], *sides))


def _exactly(net: Net, point: Sequence[Fraction]) -> Array:
    return rounded(net.exact_outputs(point))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _blas() -> Any:
    """The handle on BLAS's own threads, which would fight with those of the chunks."""
    from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped, unused-ignore]

    return ThreadpoolController()
