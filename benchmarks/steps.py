"""Step targets and irrational ends, against SymPy and mpmath, and against the same call without them.

Times are CPU seconds. SymPy gives the exact integral and mpmath an estimate; ours are exact or rigorous enclosures.
"""

import math
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import mpmath
import numpy as np
import sympy

import exactnets as en

X = sympy.Symbol("x", real=True)
x, y = en.variables("x y")
LINE, SQUARE = {x: (-1, 1)}, {x: (-1, 1), y: (-1, 1)}


def layers_of(*sizes):
    random = np.random.default_rng(1)
    return [
        ((random.normal(size=(n, m)) / m**0.5).astype("f4"), (random.normal(size=n) / 2).astype("f4"))
        for m, n in pairwise(sizes)
    ]


def net_of(*sizes):
    return en.Net.from_layers(layers_of(*sizes))


def staircase(count):
    cases = [
        (sympy.Rational(k * k % 7, 7), sympy.Rational(2 * k + 2, count) - 1 > X) for k in range(count - 1)
    ]
    return sympy.Piecewise(*cases, (0, True))


def timed(call, clock=time.process_time):
    start = clock()
    return call(), clock() - start


def row(name, ours, other, theirs, agree=lambda a, b: True, clock=time.process_time):
    (a, own), (b, peer) = timed(ours, clock), timed(theirs, clock)
    assert agree(a, b), (name, a, b)
    print(f"{name:<58}{own:8.3f}  {other:<20}{peer:8.3f}{own / peer:8.2f}", flush=True)


def integrals():
    stairs = en.from_sympy(staircase(200))
    kinks = sum(en.relu(x - en.Q(k - 100, 100)) for k in range(200))
    en.estimate_lp(abs(x), 2, on=LINE, samples=2**10)  # Loads the compiled loops.
    row(
        "estimate_lp of x - 200 stairs",
        lambda: en.estimate_lp(x, 2, against=stairs, on=LINE),
        "with 200 ReLUs",
        lambda: en.estimate_lp(x, 2, against=kinks, on=LINE),
    )
    for count in (4, 40):
        target = staircase(count)
        row(
            f"integral of (x - {count} stairs)^2",
            lambda target=target: en.integrate((x - en.from_sympy(target)) ** 2, on=LINE),
            "sympy.integrate",
            lambda target=target: sympy.integrate(sympy.piecewise_fold((X - target) ** 2), (X, -1, 1)),
            lambda a, b: a == en.Q(b),
        )
    for sizes in ((1, 8, 1), (1, 64, 64, 1)):
        layers = layers_of(*sizes)

        def error(t, layers=layers):
            values = np.array([float(t)])
            for weights, bias in layers[:-1]:
                values = np.maximum(weights @ values + bias, 0)
            return ((layers[-1][0] @ values + layers[-1][1])[0] - math.sin(t)) ** 2

        row(
            f"L^2 error of a net {sizes} against sin on [0, pi]",
            lambda sizes=sizes: en.lp_norm(net_of(*sizes)(x) - en.sin(x), 2, on={x: (0, en.pi)}),
            "mpmath.quad",
            lambda error=error: mpmath.sqrt(mpmath.quad(error, [0, mpmath.pi])),
            lambda a, b: math.isclose(float(a), b, rel_tol=1e-3),
        )


def overheads():
    def is_exact(*found):
        return all(one.status == "exact" for one in found)

    f = net_of(1, 32, 32, 1)(x)
    for count in (2, 100):
        error = f - en.from_sympy(staircase(count))
        row(
            f"sup error of a net (1, 32, 32, 1) against {count} stairs",
            lambda error=error: en.maximize(abs(error), on=LINE),
            "without the steps",
            lambda: en.maximize(abs(f), on=LINE),
            is_exact,
        )
    heaviside = en.from_sympy(sympy.Heaviside(X))
    g = net_of(2, 32, 32, 1)(x, y)
    row(
        "L^1 error of a net (2, 32, 32, 1) on a half-plane",
        lambda: en.lp_norm(g - heaviside.subs({x: x + y / 2}), 1, on=SQUARE),
        "without the step",
        lambda: en.lp_norm(g, 1, on=SQUARE),
    )
    xs = en.variables("x", 200)
    h, cube = net_of(200, 40, 40, 1)(*xs), dict.fromkeys(xs, (0, en.Q(1, 100)))
    en.maximize(h, on=cube)
    row(
        "sup of a net (200, 40, 40, 1) less a step",
        lambda: en.maximize(h - heaviside.subs({x: xs[0] - xs[1]}), on=cube),
        "without the step",
        lambda: en.maximize(h, on=cube),
        is_exact,
    )
    row(
        "sup of that net on [0, pi/314]^200",
        lambda: en.maximize(h, on=dict.fromkeys(xs, (0, en.pi / 314))),
        "on [0, 1/100]^200",
        lambda: en.maximize(h, on=cube),
        lambda a, b: a.certificate and b.certificate,
    )


def commands():
    """In seconds of the clock."""
    with tempfile.TemporaryDirectory() as folder:
        for sizes in ((1, 8, 1), (1, 64, 64, 1)):
            net_of(*sizes).save(path := Path(folder, f"{sizes[1]}.json"))
            start = [
                sys.executable,
                "-m",
                "exactnets",
                "plot",
                path,
                "-o",
                path.with_suffix(".png"),
                "--error",
            ]

            def plot(end, target, start=start):
                return lambda: subprocess.run([*start, "--box", "0", end, "--against", target], check=True)

            row(
                f"exactnets plot, {sizes} less a step on [0, pi]",
                plot("pi", "heaviside(x - 1)"),
                "a ramp on [0, 3]",
                plot("3", "relu(x - 1)"),
                clock=time.perf_counter,
            )


if __name__ == "__main__":
    en.maximize(
        en.from_sympy(sympy.sign(X)) * en.sin(x), on={x: (0, en.pi)}
    )  # So that no row pays for imports.
    print(f"{'':<58}{'ours':>8}  {'against':<20}{'theirs':>8}{'ratio':>8}")
    integrals()
    overheads()
    commands()
