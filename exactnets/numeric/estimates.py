"""L^p norms by randomised quasi-Monte Carlo, with bumps sampled on purpose."""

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
from exactnets.numeric.features import UnseenFeatures, thin_features
from exactnets.numeric.floats import UNIT, Array
from exactnets.numeric.integrand import Integrand, difference, log
from exactnets.numeric.program import Program
from exactnets.numeric.shards import SOBOL_BITS, Shard, Stratum, run_shard
from exactnets.numeric.supports import Supports

REPLICATES = 16
MAX_SAMPLES = REPLICATES * 2**SOBOL_BITS
MAX_INPUTS = 21_200
MAX_ROUNDING_SHARE = 1e-2
EXACT_OPERATIONS = 500_000
LOG_FLOAT_RANGE = 700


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
    strata = _strata(expr, integrand, float(p), domain, measure)
    if samples is None:
        spread = min(2**20, max(2**14, 2**24 // len(domain.variables)))
        samples = max(spread, REPLICATES * sum(len(s.supports) for s in strata))
    if whole(samples, "samples", least=1) > MAX_SAMPLES:
        raise ValueError(f"{samples:,} samples are past the limit of {MAX_SAMPLES:,}; average several seeds")
    share = -(-int(samples) // (REPLICATES * len(strata)))

    sampler = _Sampler(strata, seed, executor)
    logs = np.stack(
        [sampler.run(index, share, exact=stratum.blurred) for index, stratum in enumerate(strata)]
    )
    for index in _drowned_in_rounding(logs):
        exact = sampler.run(index, share, exact=True)
        # The few exact samples may all miss something that the many rounded ones certainly saw.
        if np.isfinite(exact[:, 1]).any() or not np.isfinite(logs[index, :, 0]).any():
            logs[index, :, :3] = exact[:, :3]
    totals = np.logaddexp.reduce(logs, axis=0)
    if not np.isfinite(totals[:, 3]).any():
        raise ValueError("no sample fell in the domain, so it is empty or very thin; give a tighter box")
    volumes = totals[:, 3] if measure == "uniform" else np.zeros(REPLICATES)
    low, value, high = _interval(totals[:, :3], volumes, float(confidence))
    if high == -math.inf and (functions or not isinstance(expr, Constant)):
        warnings.warn(
            "every sample was 0, which does not bound the norm from above, so high is infinite; "
            "use more samples or a smaller domain, or prove that the function is 0",
            UnseenFeatures,
            stacklevel=2,
        )
        high = math.inf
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


def _strata(expr: Expr, integrand: Integrand, p: float, domain: Domain, measure: str) -> list[Stratum]:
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
    shapes = thin_features(expr, names, hull(solid))
    strata = []
    for index, box in enumerate(solid):
        # Where the boxes of a union overlap, the first one counts.
        outside_earlier = [
            any_of([(x < a) | (x > b) for x, (a, b) in zip(names, other, strict=True)])
            for other in solid[:index]
            if _overlap(box, other)
        ]
        condition = None if domain.is_box else Program(all_of([domain.condition, *outside_earlier]), names)
        with np.errstate(all="ignore"):
            supports = Supports(shapes, box)
        for within in (False, True) if len(supports) else (False,):
            strata.append(Stratum(integrand, p, box, condition, supports, within))
    return strata


def _overlap(first: Box, second: Box) -> bool:
    return all(a <= d and c <= b for (a, b), (c, d) in zip(first, second, strict=True))


@dataclass
class _Sampler:
    strata: Sequence[Stratum]
    seed: int
    executor: Executor | None
    drawn: int = 0

    def run(self, index: int, wanted: int, *, exact: bool) -> Array:
        """The logs of a stratum's integrals, one row of `run_shard`'s four for each replicate."""
        stratum = self.strata[index]
        if exact:
            affordable = EXACT_OPERATIONS // (REPLICATES * (stratum.integrand.program.exact_cost + 32))
            wanted = min(wanted, affordable)
        batch = min(stratum.batch_size, 1 << (max(wanted, 8) - 1).bit_length())
        size = max(1, -(-wanted // batch)) * batch
        self.drawn += REPLICATES * size
        threads = 1 if self.executor else None
        shards = [Shard(stratum, size, (self.seed, index, k), exact, threads) for k in range(REPLICATES)]
        means = list(self.executor.map(run_shard, shards) if self.executor else map(run_shard, shards))
        return np.add(means, sum(log(high - low) for low, high in stratum.box if low < high))


def _drowned_in_rounding(logs: Array) -> list[int]:
    """The strata whose rounding errors are a noticeable share of the whole integral."""
    lower, _, upper, _ = np.logaddexp.reduce(logs, axis=1).T
    with np.errstate(all="ignore"):
        gaps = upper + np.log(-np.expm1(lower - upper))
    return np.flatnonzero(gaps > np.logaddexp.reduce(lower) + math.log(MAX_ROUNDING_SHARE)).tolist()


def _interval(logs: Array, log_volumes: Array, confidence: float) -> tuple[float, float, float]:
    """Logs of (low, value, high) for the ratio of integral to volume, by Student's t over the replicates."""
    from scipy.special import stdtrit

    top = float(logs[:, 1].max())
    if top == -math.inf:
        return top, top, float(logs.max() - log_volumes.max())
    volumes = np.exp(log_volumes - log_volumes.max())
    with np.errstate(over="ignore"):
        integrals = np.exp(logs - top) / volumes.mean()
    lower, value, upper = integrals.mean(axis=0)
    residuals = integrals[:, 1] - value * volumes / volumes.mean()
    margin = stdtrit(REPLICATES - 1, (1 + confidence) / 2) * residuals.std(ddof=1) / math.sqrt(REPLICATES)
    # The sums were taken through logarithms, whose rounding grows with their size.
    margin += 64 * UNIT * (16 + abs(top) + abs(log_volumes.max())) * value
    shift = top - log_volumes.max()
    low = math.log(lower - margin) + shift if lower > margin else -math.inf
    return low, math.log(value) + shift, math.log(upper + margin) + shift


def _exp(logarithm: float) -> Any:
    if math.isinf(logarithm) or abs(logarithm) < LOG_FLOAT_RANGE:
        return math.exp(logarithm)
    import mpmath

    return mpmath.exp(float(logarithm))
