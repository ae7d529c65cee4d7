"""A net at many points: each by the cheapest pass whose error bound allows, and at worst exactly.

The passes, each with its time against the first and what needs it:

- float64, with each rounding times a Lipschitz constant of the later blocks (1): gates and most trained nets.
- float64, with errors followed along the point's own active units (2 to 3): long chains of gates.
- pairs of floats, which gain 20 to 45 bits (3 to 5): printed bumps with a small tau, and deep, wide nets.
- float64, with one ellipsoid around the errors of many points (2): very deep nets that draw their inputs together.
- pairs of floats, with an ellipsoid for each point (hundreds): other very deep nets.
- exact rationals (thousands): weights outside float range, and nets that amplify rounding beyond the above.

Nets with convolutions or maxima have the first, third and last.
"""

import numbers
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from fractions import Fraction
from functools import cache, partial
from typing import Any

import numpy as np

from exactnets.core.numbers import whole
from exactnets.core.reals import Real
from exactnets.nets.arrays import nearest_float
from exactnets.nets.blocks import Exact
from exactnets.nets.names import in_order_of, is_table
from exactnets.nets.net import ROUNDED_BITS, Net
from exactnets.nets.squashed import Squashed, logits_of
from exactnets.numeric import squashing
from exactnets.numeric.floats import CEILING, UNIT, Array, magnitudes
from exactnets.numeric.forward import Pass, compile_net
from exactnets.numeric.inputs import as_points

TOLERANCE = 1e-9
EXACT_ENTRIES = 2**15
PROBE_POINTS = 32


def evaluate(
    net: Net | Squashed, X: Any, *, tolerance: float = TOLERANCE, threads: int | None = None
) -> Array:
    """Floats within tolerance * max(1, |exact|) of the net: (n, d) -> (n,), or (n, k) for k outputs.

    Rows that float64 cannot hold, such as Fractions, mean their exact values. Chunks of rows run on `threads`
    threads, by default all cores, while BLAS is held to one; `threads=1` leaves BLAS alone.

    >>> evaluate(Net.from_layers([([[1], [-1]], [0, 0]), ([[1, 1]], [0])]), [[-3.0], [0.5]])
    array([3. , 0.5])
    """
    if not isinstance(tolerance, numbers.Real | float):
        raise TypeError(f"tolerance must be a number such as 1e-9, got {tolerance!r:.60}")
    if not 2 * UNIT <= tolerance < 1:
        raise ValueError(
            f"tolerance must lie between 2^-52 and 1, got {tolerance}; for more digits use net.evaluate_mp"
        )
    rows, may_round = in_order_of(net.input_names, X, as_read=True), None
    if is_table(X) and rows.dtype == object and tolerance >= 4 * UNIT:
        # A table's decimals go as floats where that moves no output by more than a quarter of the tolerance.
        may_round, tolerance = partial(_is_steady, net, tolerance / 4), tolerance / 2
    points, exact_rows = as_points(rows, net.n_inputs, may_round)
    if isinstance(net, Squashed):
        values = _evaluate_squashed(net, points, float(tolerance), threads)
    else:
        values, _ = evaluate_with_bounds(net, points, tolerance=float(tolerance), threads=threads)
    for index, row in exact_rows.items():
        values[index] = _exactly(net, [row])[0]
    if not np.isfinite(values).all():
        raise ValueError(
            f"the output at row {np.argwhere(~np.isfinite(values))[0, 0]} is too large for a float; "
            "use net(x) or net.evaluate_mp(x)"
        )
    return values[:, 0] if net.n_outputs == 1 else values


def _is_steady(net: Net | Squashed, allowed: float, points: Array) -> Array:
    """For each point, whether all that round to it have outputs within `allowed` of its own."""
    slopes = compile_net(logits_of(net)).slopes * squashing.slope(net)
    return np.asarray(UNIT * (magnitudes(points) @ slopes) <= float(allowed))


def _evaluate_squashed(model: Squashed, points: Array, tolerance: float, threads: int | None) -> Array:
    """A head needs its logits to an absolute error, so large ones are asked for again, more closely."""
    allowed = (tolerance / (1 + tolerance) - squashing.rounding(model.n_outputs)) / squashing.slope(model)
    logits, left, wanted = np.zeros((len(points), model.n_outputs)), np.arange(len(points)), min(allowed, 0.5)
    for _ in range(3):
        if len(left) and wanted >= 2 * UNIT:
            part = points if len(left) == len(points) else points[left]
            logits[left], bounds = evaluate_with_bounds(model.logits, part, tolerance=wanted, threads=threads)
            left = left[~(bounds <= allowed)]
            wanted = max(allowed / 2 / np.abs(logits[left]).max(initial=1), 2 * UNIT)
    values = squashing.squashed(model, logits)
    for row in left.tolist():
        values[row] = _exactly(model, [list(map(Fraction, points[row].tolist()))])[0]
    return values


def evaluate_with_bounds(
    net: Net, points: Array, *, tolerance: float = TOLERANCE, threads: int | None = None
) -> tuple[Array, Array]:
    """The (n, k) outputs at finite C-ordered float64 points, and a bound on each row's error."""
    workers = _cores() if threads is None else whole(threads, "threads", least=1)
    values, bounds = np.empty((len(points), net.n_outputs)), np.empty(len(points))

    def fill(forward: Pass, rows: Array | range) -> Array:
        """Evaluate one chunk, and return the rows that it could not settle."""
        chunk = slice(rows.start, rows.stop) if isinstance(rows, range) else rows
        with np.errstate(all="ignore"):
            values[chunk], bounds[chunk] = result = forward(points[chunk])
            failed = _unsettled(*result, tolerance)
        return rows.start + failed if isinstance(rows, range) else rows[failed]

    left: Array | range = range(len(points))
    for forward in compile_net(net).passes() if len(points) else ():
        if not _is_worth_trying(forward, points, left, tolerance):
            continue
        chunks = [left[start : start + forward.chunk] for start in range(0, len(left), forward.chunk)]
        with ExitStack() as stack:
            run: Any = map
            if workers > 1 and len(chunks) > 1:
                if forward.uses_blas:
                    stack.enter_context(_blas().limit(limits=1, user_api="blas"))
                pool = ThreadPoolExecutor(workers)
                stack.callback(pool.shutdown, cancel_futures=True)
                run = pool.map
            left = np.concatenate(list(run(partial(fill, forward), chunks)))
        if not len(left):
            return values, bounds
    size = max(1, EXACT_ENTRIES // sum(net.sizes))
    for start in range(0, len(left), size):
        rows = np.asarray(left[start : start + size])
        values[rows] = _exactly(net, [list(map(Fraction, point)) for point in points[rows].tolist()])
        largest = np.abs(values[rows]).max(axis=1)
        bounds[rows] = (
            UNIT * (largest if net.is_rational else 1.5 * np.maximum(largest, 1)) + np.finfo(float).tiny
        )
    return values, bounds


def _unsettled(values: Array, bounds: Array, tolerance: float) -> Array:
    """The rows where the bound does not prove the tolerance. NaN proves nothing."""
    allowed = tolerance / (1 + tolerance)
    if bounds.max() <= allowed:
        return np.zeros(0, np.int64)
    sizes = np.clip(np.abs(values).min(axis=1), 1, CEILING)
    return np.flatnonzero(~(bounds <= allowed * sizes))


def _is_worth_trying(forward: Pass, points: Array, rows: Array | range, tolerance: float) -> bool:
    """False if a sample shows that nearly all of its work would be done again."""
    if not forward.is_probed or len(rows) < 16 * PROBE_POINTS:
        return True
    probe = points[np.asarray(rows[:: len(rows) // PROBE_POINTS])]
    with np.errstate(all="ignore"):
        return 4 * len(_unsettled(*forward(probe), tolerance)) <= 3 * len(probe)


def _exactly(net: Net | Squashed, points: Sequence[Sequence[Fraction]]) -> Array:
    """The floats nearest to the outputs or, with roots, to numbers within UNIT / 8 * max(1, |output|) of them."""
    if isinstance(net, Squashed):
        near = [[Real.of(value).near(56) for value in net.exact_outputs(point)] for point in points]
        return np.array([[nearest_float(*value.as_integer_ratio()) for value in row] for row in near])
    bits = ROUNDED_BITS
    while True:
        centres, below, radii = net.run(Exact.of(points), bits)
        if (
            radii is None
            or (radii * int(8 / UNIT) <= np.maximum(abs(centres), np.array(below, object))).all()
        ):
            return np.array([[nearest_float(top, below) for top in row] for row in centres.T.tolist()])
        bits *= 2


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _blas() -> Any:
    """The handle on BLAS's own threads, which would fight with those of the chunks."""
    from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped, unused-ignore]

    return ThreadpoolController()
