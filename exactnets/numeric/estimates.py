"""L^p norms by randomised quasi-Monte Carlo, with samples steered to where mass could hide."""

import math
import numbers
import warnings
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactnets.core.claims import all_of, any_of
from exactnets.core.domain import Domain, is_named, read_domain
from exactnets.core.expr import Constant, Expr
from exactnets.core.numbers import whole
from exactnets.nets.net import Net
from exactnets.numeric.boxes import Box, covering_boxes, hull
from exactnets.numeric.floats import UNIT, Array
from exactnets.numeric.integrand import Integrand, difference, log, log_sum
from exactnets.numeric.patches import bump_patch
from exactnets.numeric.program import Program
from exactnets.numeric.shards import SOBOL_BITS, Shard, Stratum, run_shard
from exactnets.numeric.survey import Mixture, Survey
from exactnets.numeric.tape import SUM, record
from exactnets.numeric.terrain import Terrain
from exactnets.runtime.tasks import one_blas_thread

REPLICATES = 16
MAX_SAMPLES = REPLICATES * 2**SOBOL_BITS
MAX_INPUTS = 21_200
MAX_ROUNDING_SHARE = 1e-2
EXACT_OPERATIONS = 500_000
STEERED_SAVING = 8
"""Steered samples cost more and tell more, so by default fewer are drawn."""
LOG_FLOAT_RANGE = 700


class UnseenFeatures(UserWarning):
    """The samples may have missed a part of a Python function that matters."""


@dataclass(frozen=True)
class Estimate:
    """A norm and its confidence interval: floats, or mpmath numbers where a float would underflow."""

    value: Any
    low: Any
    high: Any
    confidence: float
    samples: int
    """How many points were drawn."""


def estimate_lp(
    f: Any,
    p: Any,
    *,
    on: Any = None,
    against: Any = None,
    seed: int = 0,
    samples: int | None = None,
    measure: str = "lebesgue",
    confidence: float = 0.99,
    executor: Executor | None = None,
) -> Estimate:
    """The L^p norm of f - against. Each is an expression, a net, or a function of an (n, d) array.

    The result has `.value`, and `.low` and `.high` at the level `confidence`. `measure="uniform"` divides by the
    volume. `samples` is rounded up to whole batches; by default it is at most 2^20, or 16 for each bump if that is
    more. The same `seed` gives the same samples, with or without an `executor`. For processes, a Python function
    must pickle. If all of its samples are 0, `.high` is infinite, with an `UnseenFeatures` warning.

    >>> from exactnets import variable
    >>> x = variable("x")
    >>> round(estimate_lp(x, 2, on={x: (0, 3)}, samples=2**14).value, 4)
    3.0
    """
    _validate(p, measure, confidence, on)
    whole(seed, "seed")
    domain = _domain(f, against, on)
    expr, functions = difference(f, against, domain.variables)
    integrand = Integrand(Program(expr, domain.variables), functions)
    if samples is not None and whole(samples, "samples", least=1) > MAX_SAMPLES:
        raise ValueError(f"{samples:,} samples are past the limit of {MAX_SAMPLES:,}; average several seeds")
    with np.errstate(all="ignore"), one_blas_thread():
        mixtures = _mixtures(integrand, float(p), domain, measure)
        n_placed = sum(len(mixture.patches) for mixture in mixtures)
        n_bumps = sum(len(patch.log_kept) for mixture in mixtures for patch in mixture.patches)
        spread = min(2**20, max(2**14, 2**24 // len(domain.variables)))
        count = int(samples or max(spread, REPLICATES * n_bumps))
        surveys = [
            Survey(mixture, count // len(mixtures) + 1, np.random.default_rng([seed, index]))
            for index, mixture in enumerate(mixtures)
        ]
        ceilings = [survey.run() for survey in surveys]
    strata = [Stratum(mixture) for mixture in mixtures]
    strata += [Stratum(mixture, on_patches=True) for mixture in mixtures if mixture.patches]
    strata += [Stratum(mixture, funnel=funnel) for mixture in mixtures for funnel in mixture.funnels]
    if samples is None and sum(len(m.patches) + len(m.funnels) for m in mixtures) > n_placed:
        count = max(count // STEERED_SAVING, REPLICATES * n_bumps)
    sampler = _Sampler(strata, -(-count // (REPLICATES * len(strata))), seed, executor)
    logs = sampler.run_all()
    totals = np.logaddexp.reduce(logs, axis=0)
    if not np.isfinite(totals[:, 3]).any():
        raise ValueError("no sample fell in the domain, so it is empty or very thin; give a tighter box")
    if not np.isfinite(totals[:, 1]).any() and not (isinstance(expr, Constant) and not functions):
        ceilings = [survey.bound for survey in surveys]
        if functions:
            warnings.warn(
                "every sample was 0, and nothing else is known of a Python function, so high is infinite; "
                "use more samples or a smaller domain, or give the function as an expression",
                UnseenFeatures,
                stacklevel=2,
            )
    unseen = log_sum(np.add(ceilings, [_log_volume(m.terrain.box) for m in mixtures])) - math.log(
        sampler.fewest
    )
    is_plain = not functions and (mixtures[0].terrain.tape.kinds == SUM).all()
    heaviest = -math.inf if is_plain else logs[:, :, 4].max()
    volumes = totals[:, 3] if measure == "uniform" else np.zeros(REPLICATES)
    low, value, high = _interval(totals[:, :3], volumes, heaviest, unseen, float(confidence))
    value, low, high = (_exp(part / float(p)) for part in (value, low, high))
    return Estimate(value, low, high, float(confidence), sampler.drawn)


def _validate(p: Any, measure: Any, confidence: Any, on: Any) -> None:
    for name, number in (("p", p), ("confidence", confidence)):
        if isinstance(number, bool) or not isinstance(number, numbers.Real):
            raise TypeError(f"{name} must be a number, got {number!r:.60}")
    if not 1 <= p < 1e300:
        raise ValueError(f"p must be finite and at least 1, got {p}; samples cannot estimate a sup norm")
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie strictly between 0 and 1, such as 0.99; got {confidence}")
    if measure not in ("lebesgue", "uniform"):
        raise ValueError(f'measure must be "lebesgue" or "uniform", got {measure!r:.60}')
    if on is None:
        raise ValueError("an estimate needs a bounded domain, such as on=en.box({x: (-1, 1)})")


def _domain(f: Any, against: Any, on: Any) -> Domain:
    terms = f, against
    if not is_named(on) and any(isinstance(term, Expr) for term in terms):
        raise TypeError("for an expression, on= must name the variables, as in en.box({x: (-1, 1)})")
    sizes = {term.n_inputs for term in terms if isinstance(term, Net)}
    if len(sizes) > 1:
        raise ValueError(f"f takes {f.n_inputs} inputs but against takes {against.n_inputs}; they must agree")
    domain = read_domain(on, min(sizes, default=None))
    if not 1 <= len(domain.variables) <= MAX_INPUTS:
        raise ValueError(f"the domain must have 1 to {MAX_INPUTS:,} variables, not {len(domain.variables):,}")
    return domain


def _mixtures(integrand: Integrand, p: float, domain: Domain, measure: str) -> list[Mixture]:
    """One for each box of the domain, with patches on the bumps whose places are known."""
    names, boxes = domain.variables, covering_boxes(domain)
    widths = [high - low for low, high in hull(boxes)]
    # Under the uniform distribution a side that has length 0 throughout is a point mass.
    solid = [
        box
        for box in boxes
        if all(a < b or (measure == "uniform" and not w) for (a, b), w in zip(box, widths, strict=True))
    ]
    if not solid:
        raise ValueError(
            'the domain has no volume; drop the variables that are fixed, or pass measure="uniform"'
        )
    tape, bumps = record(integrand.program, len(names))
    mixtures = []
    for index, box in enumerate(solid):
        # Where the boxes of a union overlap, the first one counts.
        outside_earlier = [
            any_of([(x < a) | (x > b) for x, (a, b) in zip(names, other, strict=True)])
            for other in solid[:index]
            if _overlap(box, other)
        ]
        condition = None if domain.is_box else Program(all_of([domain.condition, *outside_earlier]), names)
        terrain = Terrain(integrand, tape, p, box, condition, is_whole=not bumps and not integrand.functions)
        mixtures.append(Mixture(terrain, [patch for some in bumps if (patch := bump_patch(terrain, *some))]))
    return mixtures


def _log_volume(box: Box) -> float:
    return sum(log(high - low) for low, high in box if low < high)


def _overlap(first: Box, second: Box) -> bool:
    return all(a <= d and c <= b for (a, b), (c, d) in zip(first, second, strict=True))


@dataclass
class _Sampler:
    strata: Sequence[Stratum]
    share: int
    seed: int
    executor: Executor | None
    drawn: int = 0
    fewest: float = math.inf
    """The least size of a shard that the result rests on."""

    def run_all(self) -> Array:
        """`run_shard`'s five logs for each stratum and replicate: in floats, or exactly where floats will not do."""
        runs = [
            self._run(index, self.share, exact=stratum.blurred) for index, stratum in enumerate(self.strata)
        ]
        logs, sizes = np.stack([run[0] for run in runs]), [run[1] for run in runs]
        for index in _drowned_in_rounding(logs):
            exact, size = self._run(index, self.share, exact=True)
            # The few exact samples may all miss something that the many rounded ones certainly saw.
            if np.isfinite(exact[:, 1]).any() or not np.isfinite(logs[index, :, 0]).any():
                exact[:, 3] = logs[index, :, 3]
                logs[index], sizes[index] = exact, size
        self.fewest = min(sizes)
        return logs

    def _run(self, index: int, wanted: int, *, exact: bool) -> tuple[Array, int]:
        stratum = self.strata[index]
        terrain = stratum.mixture.terrain
        if exact:
            affordable = EXACT_OPERATIONS // (REPLICATES * (terrain.integrand.program.exact_cost + 32))
            wanted = min(wanted, affordable)
        batch = min(stratum.batch_size, 1 << (max(wanted, 8) - 1).bit_length())
        size = max(1, -(-wanted // batch)) * batch
        self.drawn += REPLICATES * size
        threads = 1 if self.executor else None
        shards = [Shard(stratum, size, (self.seed, index, k), exact, threads) for k in range(REPLICATES)]
        means = list(self.executor.map(run_shard, shards) if self.executor else map(run_shard, shards))
        return np.add(means, _log_volume(terrain.box)), size


def _drowned_in_rounding(logs: Array) -> list[int]:
    """The strata whose rounding errors are a noticeable share of the whole integral."""
    lower, _, upper, *_ = np.logaddexp.reduce(logs, axis=1).T
    with np.errstate(all="ignore"):
        gaps = upper + np.log(-np.expm1(lower - upper))
    return np.flatnonzero(gaps > np.logaddexp.reduce(lower) + math.log(MAX_ROUNDING_SHARE)).tolist()


def _interval(
    logs: Array, log_volumes: Array, heaviest: float, unseen: float, confidence: float
) -> tuple[float, float, float]:
    """Logs of (low, value, high) for the ratio of integral to volume, by Student's t over the replicates.

    The replicates agree about a region that they all miss, so there is room for as many samples as chance may have kept
    from it. Each adds to its replicate as much as the `heaviest` did, or for the upper end what an `unseen` one could.
    """
    from scipy.special import stdtrit

    missed = math.log(math.log(2 / (1 - confidence)) / REPLICATES)
    log_volume = log_sum(log_volumes) - math.log(REPLICATES)
    lower, value, upper = (log_sum(column) - math.log(REPLICATES) for column in logs.T)
    low, high = -math.inf, upper
    if value > -math.inf:
        residuals = np.exp(logs[:, 1] - value) - np.exp(log_volumes - log_volume)
        margin = stdtrit(REPLICATES - 1, (1 + confidence) / 2) * residuals.std(ddof=1) / math.sqrt(REPLICATES)
        margin = math.hypot(margin, math.exp(heaviest + missed - value))
        # The sums were taken through logarithms, whose rounding grows with their size.
        margin += 64 * UNIT * (16 + abs(value) + abs(log_volume))
        if (left := math.exp(lower - value) - margin) > 0:
            low = value + math.log(left)
        # Replicates that differ much are skewed, and then their mean is more often too small.
        high = np.logaddexp(upper, value + math.log(margin * (1 + margin)))
    high = np.logaddexp(high, unseen + missed)
    return low - log_volume, value - log_volume, high - log_volume


def _exp(logarithm: float) -> Any:
    if math.isinf(logarithm) or abs(logarithm) < LOG_FLOAT_RANGE:
        return math.exp(logarithm)
    import mpmath

    return mpmath.exp(float(logarithm))
