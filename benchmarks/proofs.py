"""Proof times beside z3's, in one run. Ours include building the claim and checking the certificate."""

import runpy
import subprocess
import sys
import tempfile
import time
from math import prod
from pathlib import Path

import z3

import exactnets as en
from exactnets import constructions as c
from exactnets.constructions import gallery

PROOFS = Path(__file__).resolve().parents[1] / "proofs"


def timed(work, repeats=1):
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - start)
    return best


def z3_relu(z):
    return z3.If(z > 0, z, 0)


def z3_prove(claim, *domain):
    solver = z3.Solver()
    solver.add(*domain, z3.Not(claim))
    assert solver.check() == z3.unsat


def z3_gate(steps):
    def square(t):
        f = t
        for k in range(1, steps + 1):
            t = 2 * z3_relu(t) - 4 * z3_relu(t - z3.Q(1, 2))
            f = f - t * z3.Q(1, 4**k)
        return f

    def half_abs(z):
        return (z3_relu(z) + z3_relu(-z)) / 2

    u, v = z3.Reals("u v")
    error, bound = square(half_abs(u + v)) - square(half_abs(u - v)) - u * v, z3.Q(1, 4 ** (steps + 1))
    z3_prove(z3.And(error <= bound, -error <= bound), u >= -1, u <= 1, v >= -1, v <= 1)


def z3_lemma3(d):
    xs, (a, b, tau) = z3.RealVector("x", d), (z3.Q(-1, 2), z3.Q(1, 3), z3.Q(1, 10))
    steps = [
        (z3_relu(x - a + tau) - z3_relu(x - a) - z3_relu(x - b) + z3_relu(x - b - tau)) / tau for x in xs
    ]
    bump = z3_relu(z3.Sum(steps) - (d - 1))
    inside = z3.And([z3.And(a <= x, x <= b) for x in xs])
    outside = z3.Or([z3.Or(x < a - tau, x > b + tau) for x in xs])
    z3_prove(z3.And(bump >= 0, bump <= 1, z3.Implies(inside, bump == 1), z3.Implies(outside, bump == 0)))


def gate(steps):
    u, v = en.variables("u v")
    claim = abs(c.gate(u, v, steps) - u * v) <= en.Q(1, 4 ** (steps + 1))
    assert en.prove(claim, on=en.box({u: (-1, 1), v: (-1, 1)}))


def lemma3(d):
    """The induction, then the net built, saved, loaded and proved."""
    with tempfile.TemporaryDirectory() as folder:
        assert runpy.run_path(str(PROOFS / "lemma3.py"))["for_saved_net"](d, Path(folder))


def plain_gate(u, v, steps):
    def square(t):
        f = t
        for k in range(1, steps + 1):
            t = 2 * en.relu(t) - 4 * en.relu(t - en.Q(1, 2))
            f = f - t / 4**k
        return f

    return square(abs(u + v) / 2) - square(abs(u - v) / 2)


def without_hints(folder):
    """Each row: the work, its target in seconds, a claim and its domain."""
    xs, n, nu = en.variables("x", 8), en.size("n"), en.Q(1, 2**100)
    cube, x = en.box(dict.fromkeys(xs, (-1, 1))), xs[0]

    def loaded(value, inputs):
        en.Net.from_expr(value, inputs).save(path := folder / f"{len(inputs)}.onnx")
        return en.load(path)(*inputs)

    for name, target, value, inputs in [
        ("Gate from a plain loop", 5, plain_gate(*xs[:2], 49), xs[:2]),
        ("Product of 8 factors", 30, c.product(xs, nu), xs),
    ]:
        yield f"{name}, nu = 2^-100", target, abs(value - prod(inputs)) <= nu, cube
        yield "The same, loaded from ONNX", target, abs(loaded(value, inputs) - prod(inputs)) <= nu, cube
    horner = en.Q(1, 120)
    for coefficient in (0, en.Q(-1, 6), 0, 1, 0):
        horner = coefficient + c.gate(horner, x, n)
    error = horner - (x - x**3 / 6 + x**5 / 120)
    yield "x - x^3/6 + x^5/120 by Horner's rule, all n", 30, abs(error) <= 5 * en.Q(1, 4) ** (n + 1), cube
    error = en.tree(lambda a, b: gallery.mult(a, b, n), xs) - prod(xs)
    yield (
        "Mult of 8 factors, all n",
        30,
        abs(error) <= 64 * en.Q(1, 2) ** n,
        en.box(dict.fromkeys(xs, (0, 1))),
    )

    items = en.sequence("items")
    error = en.tree(lambda a, b: gallery.mult(a, b, n), items) - en.product_of(items)
    in_unit = [en.every(items, lambda t: (t >= 0) & (t <= 1)), items.length >= 1]
    yield "Mult of any number of factors, all n", 30, abs(error) <= items.length**2 * en.Q(1, 2) ** n, in_unit


def main():
    gate(1)
    z3_four, z3_eleven = timed(lambda: z3_gate(4)), timed(lambda: z3_lemma3(11))
    print("| Work | exactnets | z3's work | z3 | Ratio | Target |\n|---|---|---|---|---|---|")
    for name, work, repeats, peer_name, peer, target in [
        ("Sharp bound, 4-step gate", lambda: gate(4), 3, "the same", z3_four, 50),
        ("Sharp bound, 7-step gate", lambda: gate(7), 1, "4 steps", z3_four, 1),
        ("Lemma 3, d = 784", lambda: lemma3(784), 1, "d = 11", z3_eleven, 1),
    ]:
        ours = timed(work, repeats)
        print(f"| {name} | {ours:.2f} s | {peer_name} | {peer:.2f} s | {peer / ours:.1f}x | {target}x |")
    print("\n| Without hints | Verdict | Time | Target |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, target, claim, domain in without_hints(Path(folder)):
            result = en.prove(claim, on=domain)
            print(f"| {name} | {result.status} | {result.seconds:.1f} s | {target} s |")
    command = [sys.executable, "-m", "exactnets", "prove"]
    seconds = timed(lambda: subprocess.run(command, check=True, capture_output=True))
    print(f"\nAll of `exactnets prove`: {seconds:.1f} s")


if __name__ == "__main__":
    main()
