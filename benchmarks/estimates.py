"""How often `estimate_lp` covers hard norms at its default settings, and what easy ones cost, as Markdown tables.

Every norm is known in closed form. `--old FOLDER` names a checkout of another version to time the easy cases against.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import time
import warnings
from functools import reduce
from itertools import pairwise

import mpmath
import numpy as np

import exactnets as en
from exactnets import constructions as c

Q = en.Q


def cube(d, low=0):
    xs = en.variables("x", d)
    return xs, en.box(dict.fromkeys(xs, (low, 1)))


def root(integral, p):
    return mpmath.root(mpmath.mpmathify(integral), p)


def sheared(xs):
    """Slanted coordinates around a point off the centre. The map has determinant 1."""
    ys = [x - Q(1, 3 + index % 5) for index, x in enumerate(xs)]
    return [a + b / 2 for a, b in pairwise(ys)] + ys[-1:]


def tent(t):
    return en.relu(t + 1) - 2 * en.relu(t) + en.relu(t - 1)


def fold(t, times):
    """A sawtooth, which keeps the uniform distribution on [0, 1]."""
    return reduce(lambda s, _: 2 * en.relu(s) - 4 * en.relu(s - Q(1, 2)), range(times), t)


def cone(d, p, steep):
    """The integral of relu(1 - steep |z|_1)^p over R^d."""
    return Q(2**d * math.factorial(p), math.factorial(d + p) * steep**d)


def density_of_sum(d, at):
    """Irwin and Hall's, for d uniform terms."""
    terms = ((-1) ** k * math.comb(d, k) * Q(at - k) ** (d - 1) for k in range(int(at) + 1))
    return sum(terms) / math.factorial(d - 1)


def product(d, p):
    xs, on = cube(d)
    return math.prod(xs), p, on, root(Q(1, p + 1) ** d, p)


def pyramid_on_a_floor():
    (u, v), on = cube(2, -1)
    f, floor = en.relu(1 - 10**4 * (abs(u + v - Q(1, 3)) + abs(u - v))), Q(1, 10**6)
    integral = 4 * floor**2 + floor * cone(2, 1, 10**4) + cone(2, 2, 10**4) / 2
    return en.Net.from_expr(floor + f, [u, v]), 2, on, root(integral, 2)


def pyramid(d):
    xs, on = cube(d)
    f = en.relu(1 - 1000 * sum(map(abs, sheared(xs))))
    return en.Net.from_expr(f, xs), 2, on, root(cone(d, 2, 1000), 2)


def ridge(d, at):
    """Half of the mass is in the ridge. The density of the sum is constant across it to 1e-9."""
    xs, on = cube(d)
    f = 1 + 10**9 / density_of_sum(d, at) * tent(10**9 * (sum(xs) - at))
    return en.Net.from_expr(f, xs), 1, on, 2


def corner(d):
    xs, on = cube(d)
    return en.Net.from_expr(en.relu(1 - sum(xs)), xs), 2, on, root(Q(2, math.factorial(d + 2)), 2)


def folded_spikes():
    (x,), on = cube(1)
    return en.Net.from_expr(1 + 10**8 * tent(10**8 * (fold(x, 10) - Q(1, 3))), [x]), 1, on, 2


def ring():
    (u, v), on = cube(2, -1)
    return en.relu(1 - 10**7 * abs(u * u + v * v - Q(1, 2))), 2, on, root(2 * mpmath.pi / (3 * 10**7), 2)


def bell(d):
    xs, on = cube(d)
    return en.exp(-(10**6) * sum(z * z for z in sheared(xs))), 2, on, (mpmath.pi / (2 * 10**6)) ** (d / 4)


def pole():
    (x, y), on = cube(2)
    gap = Q(1, 10**9)
    return 1 / ((x + gap) * (y + gap)), 2, on, 1 / gap - 1 / (1 + gap)


def three_pyramids():
    xs, on = cube(5)
    peaks = (k * en.relu(1 - 1000 * sum(abs(z - Q(k, 10)) for z in sheared(xs))) for k in (1, 2, 3))
    return en.Net.from_expr(sum(peaks), xs), 2, on, root(14 * cone(5, 2, 1000), 2)


HARD = {
    "x1 ... x10, p = 8": lambda: product(10, 8),
    "x1 ... x100, p = 2": lambda: product(100, 2),
    "Slanted pyramid on a floor, d = 2": pyramid_on_a_floor,
    "Slanted pyramid, d = 20": lambda: pyramid(20),
    "Slanted pyramid, d = 100": lambda: pyramid(100),
    "Three slanted pyramids, d = 5": three_pyramids,
    "Slanted ridge of width 1e-9, d = 20": lambda: ridge(20, 9),
    "Slanted ridge of width 1e-9, d = 100": lambda: ridge(100, 48),
    "Corner simplex, d = 50": lambda: corner(50),
    "1,024 spikes behind 10 folds": folded_spikes,
    "Ring of width 1e-7": ring,
    "Slanted bell, d = 10": lambda: bell(10),
    "Poles 1e-9 outside the square": pole,
}


def random_net(sizes):
    random = np.random.default_rng(0)
    return en.Net.from_layers(
        (random.normal(0, (2 / a) ** 0.5, (b, a)), random.normal(0, 0.1, b)) for a, b in pairwise(sizes)
    )


def easy_times():
    (u, v), on = cube(2, -1)
    bumps = c.spike_interpolant(np.random.default_rng(0).uniform(-1, 1, (1000, 11)), np.ones(1000))
    cases = {
        "A polynomial": (u * u + v, on, None),
        "The error of a 4-step gate": (en.Net.from_expr(c.gate(u, v, 4), [u, v]), on, u * v),
        "The error of a 12-step gate": (en.Net.from_expr(c.gate(u, v, 12), [u, v]), on, u * v),
        "Dense 11-64-64-1": (random_net([11, 64, 64, 1]), (-1, 1), None),
        "Dense 784-256-256-1": (random_net([784, 256, 256, 1]), (-1, 1), None),
        "1,000 bumps, d = 11": (bumps, (-1, 1), None),
        "A Python function": (lambda X: np.sin(X).sum(axis=1), on, None),
    }

    def seconds(f, on, against):
        start = time.process_time()
        en.estimate_lp(f, 2, on=on, against=against)
        return time.process_time() - start

    return {name: min(seconds(*case) for _ in range(3)) for name, case in cases.items()}


def report_easy(old):
    command, settings = [sys.executable, __file__, "--times"], os.environ | {"PYTHONPATH": old}
    theirs = json.loads(subprocess.run(command, env=settings, check=True, stdout=subprocess.PIPE).stdout)
    print("| Easy case | Seconds | Other version | Ratio, at most 1.5 |\n|---|---|---|---|")
    for name, ours in easy_times().items():
        print(f"| {name} | {ours:.2f} | {theirs[name]:.2f} | {ours / theirs[name]:.2f} |")


def report_hard(cases, seeds):
    print("| Integrand | Covered | Largest high / low | Seconds each | Met |\n|---|---|---|---|---|")
    for name, build in cases.items():
        (f, p, on, norm), start = build(), time.process_time()
        with warnings.catch_warnings(action="error"):
            found = [en.estimate_lp(f, p, on=on, seed=seed) for seed in range(seeds)]
        covered = sum(one.low <= mpmath.mpmathify(norm) <= one.high for one in found)
        widest = max(float(one.high / one.low) if one.low else math.inf for one in found)
        met = "yes" if covered >= 0.97 * seeds and widest <= 2 else "NO"
        if seeds < 100 and widest <= 2:
            met = "too few seeds to tell 97%"
        seconds = (time.process_time() - start) / seeds
        print(f"| {name} | {covered} of {seeds} | {widest:.4g} | {seconds:.2f} | {met} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--only", default="", help="a part of the names of the integrands to run")
    parser.add_argument("--old", metavar="FOLDER")
    parser.add_argument("--times", action="store_true", help="print only the easy cases' seconds, as JSON")
    options = parser.parse_args()
    if options.times:
        print(json.dumps(easy_times()))
        return
    if options.old:
        report_easy(options.old)
    if options.seeds:
        report_hard({name: build for name, build in HARD.items() if options.only in name}, options.seeds)


if __name__ == "__main__":
    main()
