"""Chui, Lin and Zhou's rates for f(x) = g(|x|^2) with g(t) = |t - 1/3|^r: error against n, and risk against m."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import sympy
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from exactnets import smooth
from exactnets.experiments.plans import Plan, Record, Report, Settings
from exactnets.experiments.summaries import grouped, mean, slope
from exactnets.smooth import least_squares

NOISE = 0.25
"""Labels have uniform noise of at most this size."""
LEARNED_R = 1.5
_TEST_POINTS = 2_000
_RIDGES = (1e-3, 1e-2, 1e-1, 1.0, 10.0)
_GAMMAS = {"kernel on x": (1 / 16, 1 / 4, 1, 4, 16), "kernel on radius": (1, 4, 16, 64)}
_METHODS = ("tree", *_GAMMAS)


class _Sizes(NamedTuple):
    smoothness: tuple[float, ...]
    knots: tuple[int, ...]
    dimensions: tuple[int, ...]
    samples: tuple[int, ...]
    repeats: int
    kernel_samples: int
    kernel_rows: int
    """Kernels are slow, so at each m they are repeated only until they have seen this many rows."""


_PRESETS = {
    "quick": _Sizes((1.5,), (4, 8), (2, 10), (64, 256), 2, 256, 256),
    "default": _Sizes(
        (0.5, 1.5, 2.5), (8, 16, 32, 64), (2, 10, 100), (128, 512, 2048, 8192, 32768), 20, 2048, 4096
    ),
    "paper": _Sizes(
        (0.5, 1.5, 2.5),
        (8, 16, 32, 64, 128),
        (2, 10, 100),
        tuple(2**k for k in range(7, 16)),
        100,
        4096,
        40_960,
    ),
}


def plan(settings: Settings) -> Plan:
    sizes = _PRESETS[settings.preset]
    nets = [*(("tree", d) for d in sizes.dimensions), ("ReLU", sizes.dimensions[1])]
    trials: list[Record] = [
        {"net": net, "r": r, "d": d, "n": n}
        for r, (net, d), n in product(sizes.smoothness, nets, sizes.knots)
    ]
    trials += [
        {"method": method, "d": d, "m": m, "repeat": repeat}
        for d, method, m, repeat in product(sizes.dimensions, _METHODS, sizes.samples, range(sizes.repeats))
        if method == "tree" or (m <= sizes.kernel_samples and repeat * m < sizes.kernel_rows)
    ]

    def run(trial: Record) -> Record:
        if "net" in trial:
            return approximation(**trial)
        return {
            "risk": risk(trial["method"], LEARNED_R, trial["d"], trial["m"], (settings.seed, trial["repeat"]))
        }

    return Plan(trials=trials, run=run, report=_report, seconds=_seconds)


def approximation(net: str, r: float, d: int, n: int) -> Record:
    """Both ends of the enclosure of the largest error on the ball."""
    exact = Fraction(r)
    g = abs(sympy.Symbol("t") - sympy.Rational(1, 3)) ** sympy.Rational(exact)
    if net == "tree":
        bound = smooth.error_bound(smooth.radial_net(g, exact, d=d, n=n), g, exact, timeout=600)
    else:
        bound = smooth.relu_error_bound(
            smooth.relu_radial_net(g, exact, d=d, n=n), g, exact, n=n, timeout=600
        )
    return {"witnessed": float(bound.low), "bound": float(bound.high)}


def risk(method: str, r: float, d: int, m: int, seed: Sequence[int]) -> float:
    """The excess risk on fresh points. For one seed, every method gets the same sample."""
    random = np.random.default_rng([*seed, d, m])
    X, X_test = (_draw_points(random, count, d) for count in (m, _TEST_POINTS))
    t, t_test = map(least_squares.squared_radii, (X, X_test))
    y, truth = np.abs(t - 1 / 3) ** r + random.uniform(-NOISE, NOISE, m), np.abs(t_test - 1 / 3) ** r
    if method == "tree":
        with threadpool_limits(1, "blas"):  # On so few columns, threads only wait for each other.
            return float(np.mean((least_squares.fit(t, y, Fraction(r))(t_test) - truth) ** 2))
    if method == "kernel on radius":
        X, X_test = t[:, None], t_test[:, None]
    among, across = cdist(X, X, "sqeuclidean"), cdist(X_test, X, "sqeuclidean")
    risks = []
    for gamma in _GAMMAS[method]:
        gram, reader = np.exp(-gamma * among), np.exp(-gamma * across)
        for ridge in _RIDGES:
            weights = cho_solve(cho_factor(gram + ridge * np.eye(m), overwrite_a=True), y - y.mean())
            risks.append(float(np.mean((reader @ weights + y.mean() - truth) ** 2)))
    return min(risks)


def _draw_points(random: Any, count: int, d: int) -> Any:
    """With |x|^2 uniform. Points uniform in a ball of many dimensions would crowd its sphere."""
    directions = random.normal(size=(count, d))
    return directions * (np.sqrt(random.random(count)) / np.linalg.norm(directions, axis=1))[:, None]


def _seconds(trial: Record) -> float:
    if "net" in trial:
        return float(trial["n"] * (0.15 if trial["net"] == "ReLU" and trial["r"] > 2 else 0.01))
    return float(1e-5 * trial["m"] if trial["method"] == "tree" else 4 * (trial["m"] / 2048) ** 3)


def _curves(
    records: list[Record], keys: Sequence[str], x: str, y: str
) -> list[tuple[Record, dict[int, float]]]:
    """For each combination of the keys, the mean of y at each x."""
    chosen = [record | {"curve": tuple(record[key] for key in keys)} for record in records if x in record]
    return [
        (dict(zip(keys, values, strict=True)), {at: mean(rows, y) for at, rows in grouped(group, x).items()})
        for values, group in grouped(chosen, "curve").items()
    ]


def _report(records: list[Record]) -> Report:
    errors, risks = (
        _curves(records, ("r", "net", "d"), "n", "bound"),
        _curves(records, ("d", "method"), "m", "risk"),
    )

    def table(curves: list[tuple[Record, dict[int, float]]], x: str) -> list[Record]:
        return [
            label
            | {f"{x} = {at}": y for at, y in curve.items()}
            | {"slope": slope([*curve], [*curve.values()])}
            for label, curve in curves
        ]

    excess = max(record["bound"] / record["witnessed"] for record in records if "n" in record)
    return Report(
        tables={
            "Enclosed error": table(errors, "n"),
            f"Mean excess risk, r = {LEARNED_R}": table(risks, "m"),
        },
        figures={
            "error-against-n": lambda figure: _draw_errors(figure, errors),
            "risk-against-m": lambda figure: _draw_risks(figure, risks),
        },
        notes=[
            f"g(t) = |t - 1/3|^r. No bound is more than {math.ceil(excess * 1000) / 1000} times a witnessed error.",
            "Theorem 1 concerns the worst target of the class and its constants are unknown, so its lines show "
            "slopes only, without logarithms.",
            f"Noise is uniform on [-{NOISE}, {NOISE}]. Theorem 3's slope is {-2 * LEARNED_R / (2 * LEARNED_R + 1)}. "
            "Each Gaussian kernel has the width and ridge that did best on the test points, which favours it.",
            "The tree and the kernel on the radius, |x|^2, are told that the target is radial; the kernel on x is not.",
        ],
    )


def _reference(ax: Any, curve: dict[int, float], exponent: float, style: str, label: str) -> None:
    """A line of this slope that starts below the curve."""
    sizes = np.array([*curve], float)
    heights = 0.6 * curve[min(curve)] * (sizes / sizes[0]) ** exponent
    ax.loglog(sizes, heights, style, color="k", linewidth=1, label=label)


def _draw_errors(figure: Any, curves: list[tuple[Record, dict[int, float]]]) -> None:
    smoothness = list(dict.fromkeys(label["r"] for label, _ in curves))
    for ax, r in zip(figure.subplots(1, len(smoothness), squeeze=False)[0], smoothness, strict=True):
        own = [(label, curve) for label, curve in curves if label["r"] == r]
        for (label, curve), style in zip(own, ("o-", "x", "+", "s-"), strict=False):
            name = f"{label['net']}, d = {label['d']}"
            ax.loglog([*curve], [*curve.values()], style, fillstyle="none", label=name)
        curve, d = own[0][1], own[-1][0]["d"]
        _reference(ax, curve, -r, "--", "Theorem 1's slope, trees: $n^{-r}$")
        _reference(ax, curve, -r / (d - 1), ":", f"Theorem 1's slope, shallow, d = {d}: $n^{{-r/(d-1)}}$")
        ax.set(title=f"r = {r}", xlabel="n")
        ax.set_xticks([*curve], [*curve])
        ax.set_xticks([], minor=True)
    _finish(figure, "largest error on the ball")


def _draw_risks(figure: Any, curves: list[tuple[Record, dict[int, float]]]) -> None:
    dimensions, twice = list(dict.fromkeys(label["d"] for label, _ in curves)), 2 * LEARNED_R
    axes = figure.subplots(1, len(dimensions), squeeze=False, sharey=True)[0]
    for ax, d in zip(axes, dimensions, strict=True):
        own = {label["method"]: curve for label, curve in curves if label["d"] == d}
        for method, curve in own.items():
            ax.loglog([*curve], [*curve.values()], "o-", label=method)
        _reference(ax, own["tree"], -twice / (twice + 1), "--", "Theorem 3: $m^{-2r/(2r+1)}$")
        _reference(ax, own["kernel on x"], -twice / (twice + d), ":", "no symmetry: $m^{-2r/(2r+d)}$")
        ax.set(title=f"d = {d}", xlabel="m")
    _finish(figure, f"excess risk, r = {LEARNED_R}")


def _finish(figure: Any, ylabel: str) -> None:
    figure.axes[0].set_ylabel(ylabel)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
