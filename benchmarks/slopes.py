"""`lipschitz` against a MILP in HiGHS, and a net against its float16 copy with and without pairing their units.

Each gets one core and SECONDS for an instance. Our times include checking the certificate. The MILP is the big-M form
of the net and of its gradient, with interval big-Ms and no binary for a known sign. The trained nets are run if
EXACTNETS_DATA is set. The argument `lipschitz` or `twins` picks one table.
"""

import math
import os
import re
import sys
import time
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import optimize, sparse
from threadpoolctl import threadpool_limits

import exactnets as en
from exactnets.prover.attempts import Goal, by_proof
from exactnets.prover.prove import result_for
from exactnets.prover.scheduler import within
from exactnets.prover.statement import Statement
from exactnets.runtime.budget import Budget

SECONDS = 10
SLOPES = [
    ((4, 16, 16, 1), 1),
    ((10, 10, 10, 1), 1),
    ((10, 16, 16, 1), 1),
    ((64, 16, 1), 0.5),
    ((64, 32, 32, 1), 0.05),
    ((196, 64, 64, 1), 0.005),
    ((784, 256, 256, 1), 0.0002),
]
"""Sizes, and the radius of a box around (1/2, ..., 1/2)."""
TWINS = [((64, 32, 32, 1), 0.5, "0.01"), ((784, 256, 256, 10), 0.01, "0.01")]
TRAINED = [
    ("acasxu", "ACASXU_run2a_1_1_batch_2000", "prop_1", "0.01"),
    ("acasxu", "ACASXU_run2a_2_1_batch_2000", "prop_4", "0.001"),
    ("mnist_fc", "mnist-net_256x2", "prop_0_0.03", "0.01"),
    ("mnist_fc", "mnist-net_256x2", "prop_1_0.05", "0.01"),
]


def random_layers(sizes):
    random = np.random.default_rng(0)
    return [
        ((random.normal(size=(n, m)) / m**0.5).astype("f4"), (random.normal(size=n) / 10).astype("f4"))
        for m, n in pairwise(sizes)
    ]


class Program:
    def __init__(self):
        self.ends, self.whole, self.rows, self.limits = [], [], [], []

    def new(self, low, high, whole=0):
        self.ends.append((low, high))
        self.whole.append(whole)
        return len(self.ends) - 1

    def add(self, row, low=-np.inf, high=np.inf):
        self.rows.append(row)
        self.limits.append((low, high))

    def sum(self, weights, columns, bias=0):
        terms = weights[:, None] * np.array([self.ends[j] for j in columns])
        made = self.new(terms.min(1).sum() + bias, terms.max(1).sum() + bias)
        self.add(dict(zip(columns, -weights, strict=True)) | {made: 1}, bias, bias)
        return made

    def sign(self, z):
        """1 where z > 0, and 0 where z < 0."""
        low, high = self.ends[z]
        if low >= 0 or high <= 0:
            return self.new(int(low >= 0), int(low >= 0))
        on = self.new(0, 1, whole=1)
        self.add({z: 1, on: -high}, high=0)
        self.add({z: 1, on: low}, low=low)
        return on

    def times(self, on, z):
        (low, high), (first, last) = self.ends[z], self.ends[on]
        if first == last:
            return z if first else self.new(0, 0)
        made = self.new(min(low, 0), max(high, 0))
        self.add({made: 1, on: -high}, high=0)
        self.add({made: 1, on: -low}, low=0)
        self.add({made: 1, z: -1, on: -low}, high=-low)
        self.add({made: 1, z: -1, on: -high}, low=-high)
        return made

    def relu(self, on, z):
        if (made := self.times(on, z)) != z:
            self.ends[made] = 0, self.ends[made][1]
            self.add({made: 1, z: -1}, low=0)
        return made


def milp(layers, box):
    """Bounds on the largest 1-norm of the gradient, which is the constant in the sup norm."""
    program, signs = Program(), []
    values = [program.new(*ends) for ends in box]
    for W, b in layers[:-1]:
        sums = [program.sum(w, values, float(bias)) for w, bias in zip(W.astype(float), b, strict=True)]
        signs.append(list(map(program.sign, sums)))
        values = list(map(program.relu, signs[-1], sums))
    slopes = [program.new(w, w) for w in layers[-1][0][0].astype(float)]
    for (W, _), own in zip(layers[-2::-1], signs[::-1], strict=True):
        passed = list(map(program.times, own, slopes))
        slopes = [program.sum(w, passed) for w in W.T.astype(float)]
    parts = [program.relu(program.sign(slope), slope) for slope in slopes]
    cost, matrix = np.zeros(len(program.ends)), sparse.lil_array((len(program.rows), len(program.ends)))
    cost[slopes] += 1  # |t| = 2 relu(t) - t
    cost[parts] -= 2
    for index, row in enumerate(program.rows):
        matrix[index, list(row)] = list(row.values())
    found = optimize.milp(
        cost,
        integrality=program.whole,
        bounds=optimize.Bounds(*np.array(program.ends).T),
        constraints=optimize.LinearConstraint(matrix.tocsr(), *np.array(program.limits).T),
        options={"time_limit": SECONDS, "mip_rel_gap": 0},
    )
    if found.fun is None:
        return 0, np.inf, False
    return -found.fun, -(found.mip_dual_bound or found.fun), found.status == 0


def ours(layers, box):
    found = en.lipschitz(en.Net.from_layers(layers), on=box, norm=math.inf, certified=True, timeout=SECONDS)
    return float(found.low), float(found.high), found.value is not None


def timed(solve, *instance):
    start = time.process_time()
    return solve(*instance), time.process_time() - start


def lipschitz():
    print("| Net, radius | We | s | HiGHS | s |\n|---|---|---|---|---|")
    for solve in (ours, milp):  # Imports are not timed.
        solve(random_layers((5, 6, 6, 1)), np.array([[-1.0, 1.0]] * 5))
    for sizes, radius in SLOPES:
        instance = random_layers(sizes), np.array([[0.5 - radius, 0.5 + radius]] * sizes[0])
        (mine, _), (theirs, _) = both = [timed(solve, *instance) for solve in (ours, milp)]
        assert mine[0] <= theirs[1] + 1e-4 and theirs[0] <= mine[1] + 1e-4, "the answers differ"
        shown = [
            f"{f'{low:.5f}' if is_done else f'[{low:.3f}, {high:.3f}]'} | {seconds:.2f}"
            for (low, high, is_done), seconds in both
        ]
        print(f"| {'-'.join(map(str, sizes))}, {radius} | {' | '.join(shown)} |", flush=True)


def pairs():
    for sizes, radius, distance in TWINS:
        yield (
            "-".join(map(str, sizes)),
            random_layers(sizes),
            [(0.5 - radius, 0.5 + radius)] * sizes[0],
            distance,
        )
    for family, name, query, distance in TRAINED if os.environ.get("EXACTNETS_DATA") else ():
        folder = Path(os.environ["EXACTNETS_DATA"], "vnn", family)
        text = (folder / "vnnlib" / f"{query}.vnnlib").read_text()
        low, high = (map(Fraction, re.findall(rf"\({w} X_\d+ (\S+?)\)", text)) for w in (">=", "<="))
        layers = en.load(folder / "onnx" / f"{name}.onnx").to_numpy()
        yield f"{name}, {query}", layers, list(zip(low, high, strict=True)), distance


def apart(claim, on):
    """The prover's search for `bounds`, which knows nothing of twins."""
    statement, budget = Statement(claim, on), Budget(SECONDS)
    return result_for(
        statement, within(math.inf, lambda: by_proof(Goal(statement, [], None), budget), budget), budget
    )


def twins():
    print("| Net | Distance | Paired | s | Apart | s |\n|---|---|---|---|---|---|")
    for name, layers, box, distance in pairs():
        xs = en.variables("x", len(box))
        nets = layers, [(W.astype("f2"), b.astype("f2")) for W, b in layers]
        f, g = (np.ravel(en.Net.from_layers(own)(*xs)) for own in nets)
        claim = en.all_of(abs(a - b) <= en.Q(distance) for a, b in zip(f, g, strict=True))
        on = {x: tuple(map(Fraction, ends)) for x, ends in zip(xs, box, strict=True)}
        both = [
            timed(solve, claim, on) for solve in (lambda c, on: en.prove(c, on=on, timeout=SECONDS), apart)
        ]
        shown = [f"{result.status.value} | {seconds:.2f}" for result, seconds in both]
        print(f"| {name} | {distance} | {' | '.join(shown)} |", flush=True)
    if not os.environ.get("EXACTNETS_DATA"):
        print("left out: ACAS Xu and mnist_fc; set EXACTNETS_DATA to the folder that holds vnn/")


if __name__ == "__main__":
    with threadpool_limits(1):
        for table in (lipschitz, twins):
            if table.__name__ in (sys.argv[1:] or [table.__name__]):
                table()
