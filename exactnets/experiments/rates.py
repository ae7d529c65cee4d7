"""Lin, Wang and Zhou's Theorems 3 to 5 and Corollary 1: the risk of good and bad interpolants against m.

Each teacher is fitted by least squares, and its student is certified with eps = 1/m. The risk is measured at fresh
points, which miss the student's bumps, so the student is plotted at its upper bound: the square of the teacher's
distance plus the certified one.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactnets.constructions.interpolant import spike_interpolant
from exactnets.deepening.plan import deepen
from exactnets.experiments import teachers
from exactnets.experiments.forecasts import linear_in_m
from exactnets.experiments.plans import Plan, Record, Report, Settings
from exactnets.experiments.summaries import grouped, mean, slope
from exactnets.nets.net import Net
from exactnets.numeric.floats import Array

NOISE = 0.5
SLOPE_TOLERANCE = 0.25
"""Room for chance, for sizes that grow in whole steps, and for the theorems' logarithms.

It is one-sided: the lower bounds hold for the worst target of a class, so any one target may do better.
"""

_CHANCE = 2
"""How far a measured risk may pass its bound, since a test point may hit a bump."""
_RISKS = ("teacher", "student", "student at most", "spike")
_TEST_POINTS = 10_000
_SIZES = {
    "quick": ((256, 1024, 4096), 1),
    "default": ((256, 512, 1024, 2048, 4096, 8192, 16384), 4),
    # The paper has no such experiment, so this preset is merely larger.
    "paper": ((256, 512, 1024, 2048, 4096, 8192, 16384, 32768, 65536), 20),
}


class Target(NamedTuple):
    theorem: str
    function: Callable[[Array], Array]
    teacher: Callable[[Array, Array], Net]
    slope: float
    """The theory's exponent of m, for d = 2 and r = gamma = 2."""


def _smooth(X: Array) -> Array:
    return np.asarray(np.sin(3 * X[:, 0] + 1) * np.cos(4 * X[:, 1]))


def _additive(X: Array) -> Array:
    return np.asarray(np.tanh(np.sin(5 * X[:, 0]) + np.cos(4 * X[:, 1])))


def _sparse(X: Array) -> Array:
    """A hill on one square and a pit on another, both with Lipschitz gradients."""
    cells = np.floor(teachers.CELLS * X)
    signs = 1.0 * (cells == (1, 1)).all(axis=1) - (cells == (0, 2)).all(axis=1)
    return np.asarray(signs * np.prod(np.sin(np.pi * teachers.CELLS * X) ** 2, axis=1))


TARGETS = {
    "smooth": Target("Theorem 3", _smooth, teachers.smooth_teacher, -2 / 3),
    "additive": Target("Theorem 4", _additive, teachers.additive_teacher, -4 / 5),
    "sparse": Target("Theorem 5", _sparse, teachers.sparse_teacher, -2 / 3),
}


def plan(settings: Settings) -> Plan:
    sizes, repeats = _SIZES[settings.preset]
    trials = [{"target": t, "m": m, "repeat": r} for t in TARGETS for m in sizes for r in range(repeats)]

    def run(trial: Record) -> Record:
        return measure(TARGETS[trial["target"]], trial["m"], (settings.seed, trial["repeat"]))

    return Plan(trials=trials, run=run, report=_report, seconds=linear_in_m(run, trials[0]))


def measure(target: Target, m: int, seed: Sequence[int]) -> Record:
    """Squared L2 distances to the target, for nets made from m noisy samples on the unit square."""
    random = np.random.default_rng([*seed, m])
    X, fresh = random.random((m, 2)), random.random((_TEST_POINTS, 2))
    y = target.function(X) + random.uniform(-NOISE, NOISE, m)
    teacher = target.teacher(X, y)
    student = deepen(teacher, X, y, eps=Fraction(1, m), on=[(0, 1)] * 2)
    nets = {"teacher": teacher, "student": student.net, "spike": spike_interpolant(X, y)}
    risks = {name: np.mean((net.evaluate(fresh) - target.function(fresh)) ** 2) for name, net in nets.items()}
    return risks | {
        # Fresh points all but never hit a bump; the certified distance to the teacher accounts for them.
        "student at most": (math.sqrt(risks["teacher"]) + float(student.bound)) ** 2,
        "misfit": max(np.abs(nets[name].evaluate(X) - y).max() for name in ("student", "spike")),
        "widths": student.net.widths,
    }


def common_widths(m: int) -> tuple[int, ...]:
    """One architecture for Corollary 1, fixed by m alone: two layers of order m, then log m of order log m."""
    return (9 * m, 2 * m, *[math.ceil(math.log2(m))] * math.ceil(math.log2(m)))


def summarise(target: Target, records: list[Record]) -> Record:
    """The slopes of log mean risk against log m, and whether the measurements agree with the theorem."""
    by_size = grouped(records, "m")
    risks = {key: [mean(rs, key) for rs in by_size.values()] for key in _RISKS}
    slopes = {key: slope(list(by_size), values) for key, values in risks.items()}
    interpolates = all(record["misfit"] <= 1e-8 for record in records)
    # The slope is that of a bound, so the students must keep to it. A slope also says nothing of the level.
    bounded = all(record["student"] <= _CHANCE * record["student at most"] for record in records)
    largest = by_size[max(by_size)]
    learns = mean(largest, "student at most") < mean(largest, "spike")
    return {
        "theorem": target.theorem,
        "theory": target.slope,
        "teacher": slopes["teacher"],
        "student": slopes["student at most"],
        "spike": slopes["spike"],
        "agrees": interpolates
        and bounded
        and learns
        and slopes["student at most"] <= target.slope + SLOPE_TOLERANCE,
        "fits common widths": all(_fits(record["widths"], common_widths(record["m"])) for record in records),
    }


def _fits(widths: Sequence[int], room: Sequence[int]) -> bool:
    """Then idle units and identity layers pad the net to exactly that architecture."""
    return len(widths) <= len(room) and all(a <= b for a, b in zip(widths, room, strict=False))


def _report(records: list[Record]) -> Report:
    by_target = grouped(records, "target")
    slopes = [{"target": name} | summarise(TARGETS[name], group) for name, group in by_target.items()]
    risks = [
        {"target": name, "m": m} | {key: mean(rs, key) for key in _RISKS}
        for name, group in by_target.items()
        for m, rs in grouped(group, "m").items()
    ]
    return Report(
        tables={"Mean risk": risks, "Slope of log risk against log m": slopes},
        figures={"risk-against-m": lambda figure: _draw(figure, risks)},
        notes=[
            "agrees: the students interpolate, keep to their bound and end below the spike interpolant, "
            f"and their slope is at most the theory's plus {SLOPE_TOLERANCE}.",
            "Corollary 1's common widths are 9m, 2m, then log2 m layers of log2 m units.",
        ],
    )


def _draw(figure: Any, risks: list[Record]) -> None:
    figure.set_size_inches(11, 4.2)
    for ax, (name, rows) in zip(
        figure.subplots(1, 3, sharey=True), grouped(risks, "target").items(), strict=True
    ):
        m, teacher, student, spike = np.array(
            [[row[key] for key in ("m", "teacher", "student at most", "spike")] for row in rows]
        ).T
        theory = m ** TARGETS[name].slope
        ax.loglog(m, spike, "s-", color="C3", label="spike interpolant")
        ax.loglog(m, teacher, ".-", color="C0", label="teacher")
        ax.loglog(m, student, "o", color="C2", fillstyle="none", markersize=9, label="student, at most")
        theory *= np.exp(np.mean(np.log(teacher / theory)))
        ax.loglog(m, theory, "k--", linewidth=1, label=f"theory: slope {TARGETS[name].slope:.2f}")
        ax.set(title=f"{TARGETS[name].theorem}: {name}", xlabel="m", ylabel="risk")
        ax.label_outer()
        ax.legend(loc="lower left", fontsize="small")
