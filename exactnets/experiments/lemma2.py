"""Lin, Wang and Zhou's Lemma 2: a discrete distribution on which every interpolant fails.

The inputs are uniform on m points, the target is 0, and the noise is -1 or 1. Any global minimum of the
training error equals the mean label at each point that was drawn, and many are drawn only once.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.special import gammaln

from exactnets.constructions.interpolant import spike_interpolant
from exactnets.deepening.plan import deepen
from exactnets.experiments.forecasts import linear_in_m
from exactnets.experiments.plans import Plan, Record, Report, Settings
from exactnets.experiments.summaries import grouped, mean
from exactnets.nets.net import Net

LOWER_BOUND = 1 / 6

_RISKS = ("teacher", "student", "spike", "floor")
_SIZES = {
    "quick": ((32, 256), 2),
    "default": ((16, 64, 256, 1024, 4096), 20),
    "paper": ((16, 64, 256, 1024, 4096, 16384), 100),
}


def plan(settings: Settings) -> Plan:
    sizes, repeats = _SIZES[settings.preset]
    trials = [{"m": m, "repeat": repeat} for m in sizes for repeat in range(repeats)]

    def run(trial: Record) -> Record:
        return measure(trial["m"], (settings.seed, trial["repeat"]))

    return Plan(trials=trials, run=run, report=_report, seconds=linear_in_m(run, trials[0]))


def measure(m: int, seed: Sequence[int]) -> Record:
    """Risks over all m points. The floor is the share from the points drawn, which every minimum has."""
    random = np.random.default_rng([*seed, m])
    drawn, labels = random.integers(m, size=m), random.choice([-1.0, 1.0], m)
    points = np.arange(m)[:, None] / m
    seen, counts = np.unique(drawn, return_counts=True)
    means = np.bincount(drawn, labels)[seen] / counts
    teacher = Net.from_layers([([[0]], [labels.mean()])])
    nets = {
        "teacher": teacher,
        "student": deepen(
            teacher,
            points[seen],
            means,
            eps=Fraction(1, m),
            on=[(0, 1)],
            method="residual",
            task="regression",
        ).net,
        "spike": spike_interpolant(points[seen], means),
    }
    return {name: np.mean(net.evaluate(points) ** 2) for name, net in nets.items()} | {
        "floor": means @ means / m,
        "misfit": max(
            np.abs(nets[name].evaluate(points[seen]) - means).max() for name in ("student", "spike")
        ),
    }


def expected_floor(m: int) -> float:
    """A point is drawn k times with a binomial probability, and its mean label then has variance 1 / k.

    >>> round(expected_floor(2), 9)
    0.625
    """
    k = np.arange(1, m + 1)
    ways = gammaln(m + 1) - gammaln(k + 1) - gammaln(m - k + 1)
    return float(np.sum(np.exp(ways - k * np.log(m)) * (1 - 1 / m) ** (m - k) / k))


def _report(records: list[Record]) -> Report:
    rows = [
        {"m": m} | {key: mean(repeats, key) for key in _RISKS} | {"expected floor": expected_floor(m)}
        for m, repeats in grouped(records, "m").items()
    ]
    return Report(
        tables={"Mean risk": rows},
        figures={"risk-against-m": lambda figure: _draw(figure, rows)},
        notes=[
            "No global minimum has a risk below the floor. The teacher is the mean label, and does not interpolate."
        ],
    )


def _draw(figure: Any, rows: list[Record]) -> None:
    ax, sizes = figure.subplots(), [row["m"] for row in rows]
    for key, style in (("teacher", ".-"), ("student", "o"), ("spike", "x"), ("expected floor", "-")):
        ax.loglog(sizes, [row[key] for row in rows], style, fillstyle="none", label=key)
    ax.axhline(LOWER_BOUND, color="k", linestyle="--", linewidth=1, label="Lemma 2: 1/6")
    ax.set(xlabel="m", ylabel="risk")
    ax.legend()
