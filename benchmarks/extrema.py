"""`minimize` against a big-M MILP in HiGHS, on the margin between two logits in a box.

Both get one core and SECONDS for each instance, and an unfinished one counts as that long. Our times include
checking the certificate. HiGHS has interval big-Ms and no variable for a stable ReLU, and stops at an absolute gap of
1e-6, where we go on to the exact optimum. The trained net is run if EXACTNETS_DATA is set. Arguments pick rows by name.
"""

import os
import re
import sys
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import optimize, sparse
from threadpoolctl import threadpool_limits

import exactnets as en

SECONDS = 20
SEEDS = (0, 1)
RANDOM = [
    ((64, 16, 10), 0.1),
    ((64, 16, 10), 0.5),
    ((64, 32, 32, 10), 0.05),
    ((100, 50, 50, 10), 0.02),
    ((196, 64, 64, 10), 0.01),
    ((784, 128, 10), 0.01),
    ((784, 256, 256, 10), 0.001),
]
"""Sizes, and the radius of a box around a random point of the unit cube."""
TRAINED = [(image, radius) for image in (0, 1, 2) for radius in (0.01, 0.02)]
"""Images of mnist_fc, and radii."""


def instances():
    """(name, layers, box, the two logits)."""
    for sizes, radius in RANDOM:
        for seed in SEEDS:
            random = np.random.default_rng(seed)
            layers = [
                (
                    (random.normal(size=(n, m)) / m**0.5).astype("f4"),
                    (random.normal(size=n) / 10).astype("f4"),
                )
                for m, n in pairwise(sizes)
            ]
            centre = random.uniform(size=sizes[0])
            name = f"{'-'.join(map(str, sizes))} r={radius} seed={seed}"
            yield name, layers, np.c_[centre - radius, centre + radius], (0, 1)
    if os.environ.get("EXACTNETS_DATA"):
        folder = Path(os.environ["EXACTNETS_DATA"], "vnn", "mnist_fc")
        net = en.load(folder / "onnx" / "mnist-net_256x2.onnx")
        layers = [(W.astype("f4"), b.astype("f4")) for W, b in net.to_numpy()]
        for image, radius in TRAINED:
            text = (folder / "vnnlib" / f"prop_{image}_0.03.vnnlib").read_text()
            high, low = (np.array(re.findall(rf"\({w} X_\d+ (\S+?)\)", text), float) for w in ("<=", ">="))
            centre = np.clip(np.where(low > 0, low + 0.03, high - 0.03), 0, 1)
            pair = np.argsort(-net.evaluate(centre[None])[0])[:2]
            yield (
                f"mnist_fc {image} r={radius}",
                layers,
                np.c_[centre - radius, centre + radius].clip(0, 1),
                pair,
            )


def milp(layers, box, pair, seconds=SECONDS):
    """Bounds on the least margin, and whether HiGHS finished."""
    low, high = box.T
    ends, whole, rows, limits = [*box], [0] * len(box), [], []
    columns = np.arange(len(box))
    for W, b in layers[:-1]:
        W = W.astype(float)
        centre, radius = W @ (low + high) / 2 + b, abs(W) @ (high - low) / 2
        low, high, made = centre - radius, centre + radius, []
        for w, bias, least, most in zip(W, b.astype(float), low, high, strict=True):
            made.append(h := len(ends))
            ends.append((max(least, 0), max(most, 0)))
            whole.append(0)
            excess = dict(zip(columns.tolist(), -w, strict=True)) | {h: 1}
            if least >= 0:
                rows.append(excess)
                limits.append((bias, bias))
            elif most > 0:
                ends.append((0, 1))
                whole.append(1)
                rows += [excess, excess | {h + 1: -least}, {h: 1, h + 1: -most}]
                limits += [(bias, np.inf), (-np.inf, bias - least), (-np.inf, 0)]
        low, high, columns = np.maximum(low, 0), np.maximum(high, 0), np.array(made)
    (W, b), cost, matrix = layers[-1], np.zeros(len(ends)), np.zeros((len(rows), len(ends)))
    cost[columns], offset = W[pair[0]].astype(float) - W[pair[1]], float(b[pair[0]]) - float(b[pair[1]])
    for index, row in enumerate(rows):
        matrix[index, list(row)] = list(row.values())
    found = optimize.milp(
        cost,
        integrality=whole,
        bounds=optimize.Bounds(*np.array(ends).T),
        constraints=optimize.LinearConstraint(sparse.csr_array(matrix), *np.array(limits).T),
        options={"time_limit": seconds, "mip_rel_gap": 0},
    )
    least = found.fun if found.mip_dual_bound is None else found.mip_dual_bound
    if found.fun is None:
        return -np.inf, np.inf, False
    return least + offset, found.fun + offset, found.status == 0


def ours(layers, box, pair):
    xs = en.variables("x", len(box))
    logits = en.Net.from_layers(layers)(*xs)
    found = en.minimize(
        logits[pair[0]] - logits[pair[1]], on=dict(zip(xs, box, strict=True)), timeout=SECONDS
    )
    if found.low is None:
        return -np.inf, np.inf, False
    return float(found.low), float(found.high), found.status == "exact"


def timed(solve, *instance):
    start = time.process_time()
    low, high, is_done = solve(*instance)
    return low, high, is_done, time.process_time() - start if is_done else SECONDS


def main():
    chosen = [row for row in instances() if not sys.argv[1:] or any(word in row[0] for word in sys.argv[1:])]
    for solve in (ours, milp):  # Imports are not timed.
        solve(*next(instances())[1:])
    print("| Instance | Minimum, or our bounds | We, s | HiGHS, s | Its gap |\n|---|---|---|---|---|")
    totals, done = np.zeros(2), np.zeros(2, int)
    for name, *instance in chosen:
        (low, high, is_exact, mine), (least, most, is_done, theirs) = (
            timed(f, *instance) for f in (ours, milp)
        )
        assert low <= most + 1e-5 and least <= high + 1e-5, f"{name}: the answers differ"
        totals, done = np.add(totals, (mine, theirs)), np.add(done, (is_exact, is_done))
        shown = f"{low:.6f}" if is_exact else f"[{low:.6f}, {high:.6f}]"
        print(f"| {name} | {shown} | {mine:.2f} | {theirs:.2f} | {most - least:.1g} |", flush=True)
    print(f"\nWe: {done[0]} of {len(chosen)} in {totals[0]:.1f} s. HiGHS: {done[1]} in {totals[1]:.1f} s.")
    print(f"Ratio: {totals[1] / totals[0]:.1f}")
    if not os.environ.get("EXACTNETS_DATA"):
        print("left out: mnist_fc; set EXACTNETS_DATA to the folder that holds vnn/")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
