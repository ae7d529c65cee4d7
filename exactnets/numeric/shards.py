"""One independent run of one part of a mixture: a pure function that any executor can run."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactnets.numeric.floats import UNIT, Array
from exactnets.numeric.funnels import CROWD, WORTH, Funnel
from exactnets.numeric.integrand import log_sum
from exactnets.numeric.patches import BLURRED, Points
from exactnets.numeric.survey import Mixture

BATCH_FLOATS, MOST_FLOATS = 2**16, 2**21
MANY_STEPS = 128
SOBOL_BITS = 30
LEAST_RUNS = 3
"""One run of a funnel is too skewed to be a replicate by itself."""
OFF_THE_GRID = 1 - Fraction(1, 10**16 + 61)

Draws = Iterator[tuple[Array, Array]]
"""Batches of points, as floats or Fractions, with the logs of the shares of the box that they stand for."""


@dataclass(frozen=True)
class Stratum:
    """A mixture's uniform part, its patches, or one of its funnels."""

    mixture: Mixture
    on_patches: bool = False
    funnel: Funnel | None = None

    @property
    def blurred(self) -> bool:
        """Whether floats are too coarse to tell its points apart."""
        narrow = any(0 < b - a < Fraction(UNIT / BLURRED) * abs(b) for a, b in self.mixture.terrain.box)
        return narrow or (self.on_patches and any(patch.blurred for patch in self.mixture.patches))

    @property
    def batch_size(self) -> int:
        """A power of two, as Sobol' points are balanced in such runs."""
        program, condition = self.mixture.terrain.integrand.program, self.mixture.terrain.condition
        live = max(4, program.most_live, condition.most_live if condition else 0)
        # Each step of a program costs a few calls of NumPy, which outweigh the arithmetic on short arrays.
        least = min(13, (MOST_FLOATS // live).bit_length()) if len(program.steps) > MANY_STEPS else 0
        return 1 << max(10, least, (BATCH_FLOATS // live).bit_length())


class Shard(NamedTuple):
    stratum: Stratum
    size: int
    seed: tuple[int, ...]
    exact: bool
    threads: int | None


def run_shard(shard: Shard) -> Array:
    """Logs of four means over the box: |f|^p bounded below, as computed and bounded above; and 1. Then the log of the
    most that one point added."""
    terrain, random = shard.stratum.mixture.terrain, np.random.default_rng(shard.seed)
    totals: Array = np.full(5, -np.inf)
    with np.errstate(all="ignore"):
        for points, log_weights in (_funnelled if shard.stratum.funnel else _drawn)(shard, random):
            if terrain.condition and len(points):
                inside = (
                    np.array([terrain.condition.exactly(point) for point in points], bool)
                    if shard.exact
                    else terrain.condition.on_floats(points, shard.threads)
                )
                points, log_weights = points[inside], log_weights[inside]
            if len(points):
                log_sizes = (
                    terrain.p * terrain.integrand.exact_log_sizes(points.tolist())
                    if shard.exact
                    else terrain.log_sizes(points, shard.threads)
                )
                log_sizes += log_weights
                terms = [*log_sizes, log_weights]
                totals[:4] = np.logaddexp(totals[:4], [log_sum(row) for row in terms])
                totals[4] = max(totals[4], terms[1].max())
    return totals


def _drawn(shard: Shard, random: np.random.Generator) -> Draws:
    from scipy.stats.qmc import Sobol

    stratum, mixture = shard.stratum, shard.stratum.mixture
    sobol = Sobol(len(mixture.terrain.box) + stratum.on_patches, bits=SOBOL_BITS, rng=random)
    batch = min(shard.size, stratum.batch_size)
    for _ in range(shard.size // batch):
        uniform = sobol.random(batch)
        # Scrambling more bits is slow, so the bits below the grid are plain random.
        uniform += random.random(uniform.shape) * 2.0**-SOBOL_BITS
        points, log_density = (_on_patches if stratum.on_patches else _across)(mixture, uniform, shard.exact)
        yield points, -log_density - math.log(shard.size)


def _across(mixture: Mixture, uniform: Array, exact: bool) -> tuple[Array, Array]:
    # NumPy is slow along a short last axis.
    points = (uniform.T.copy() * mixture.terrain.widths[:, None] + mixture.terrain.low[:, None]).T
    log_density = mixture.log_density(points)
    if exact:
        # Floats are dyadic, and so are the nodes where a long square net has no error at all.
        low, high = np.array(mixture.terrain.box, object).T
        points = _fractions(uniform) * ((high - low) * OFF_THE_GRID) + low
    return points, log_density


def _on_patches(mixture: Mixture, uniform: Array, exact: bool) -> tuple[Array, Array]:
    terrain, parts = mixture.terrain, np.empty((3, len(uniform), uniform.shape[1] - 1))
    owners, uniform[:, 0] = np.divmod(np.minimum(uniform[:, 0], 1 - UNIT) * len(mixture.patches), 1)
    centres = np.empty(parts[0].shape if exact else 0, object)
    for owner in np.unique(owners):
        patch, rows = mixture.patches[int(owner)], owners == owner
        which, parts[2, rows] = patch.draw(uniform[rows])
        parts[:2, rows] = patch.centres[:, which]
        if exact:
            centres[rows] = (
                _fractions(parts[0, rows]) if patch.exact_centres is None else patch.exact_centres[which]
            )
    floats = Points(*parts).floats
    inside = ((terrain.low <= floats) & (floats <= terrain.high)).all(axis=1)
    points: Any = floats.clip(*terrain.inner)[inside]
    log_density = mixture.log_density(points, Points(*np.compress(inside, parts, 1)))
    if exact:
        points = (centres[inside] + _fractions(parts[2, inside])).clip(*np.array(terrain.box, object).T)
    return points, log_density


def _funnelled(shard: Shard, random: np.random.Generator) -> Draws:
    funnel, runs = shard.stratum.funnel, max(LEAST_RUNS, shard.size // (CROWD * WORTH))
    assert funnel
    for _ in range(runs):
        levels = list(funnel.draw(random))
        points = np.concatenate([points for points, _ in levels])
        log_weights = np.concatenate([np.full(len(points), share) for points, share in levels])
        log_weights += funnel.log_density(points) - shard.stratum.mixture.log_density(points) - math.log(runs)
        if shard.exact:
            few = random.permutation(len(points))[: shard.size]
            points, log_weights = _fractions(points[few]), log_weights[few] + math.log(len(points) / len(few))
        yield points, log_weights


def _fractions(values: Array) -> Array:
    return np.array([Fraction(value) for value in values.flat], object).reshape(values.shape)
