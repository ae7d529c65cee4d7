"""Claims, suprema and integrals beside z3 and SymPy, in one run. Our times include checking.

    EXACTNETS_CLAIMS=path/to/claims.py python benchmarks/claims.py [claims] [families] [trees] [cells]

The module has a dict CLAIMS of functions. Each takes a back end with vars(n), relu(e) and Q(p, q), and returns
a dict: formula and assume (lists of comparisons), box ({variable: (low, high)}), truth, and optionally sup and
integral (an expression and its exact value).
"""

import argparse
import multiprocessing
import os
import resource
import runpy
import sys
import time
from fractions import Fraction
from functools import partial, reduce
from types import SimpleNamespace
from typing import NamedTuple

import sympy
import z3

import exactnets as en
from exactnets import constructions as c

OURS = SimpleNamespace(vars=partial(en.variables, "x"), relu=en.relu, Q=en.Q)
Z3 = SimpleNamespace(vars=partial(z3.RealVector, "x"), relu=lambda e: z3.If(e > 0, e, 0), Q=z3.Q)
x, y = en.variables("x y")
UNIT, SQUARE = en.box({x: (0, 1)}), en.box({x: (0, 1), y: (0, 1)})


class Outcome(NamedTuple):
    answer: object = None
    seconds: float = 0.0
    megabytes: float = 0.0
    trouble: str = ""

    def gives(self, expected):
        if self.trouble or isinstance(expected, bool):
            return self.answer is expected
        return sympy.simplify(sympy.sympify(self.answer) - sympy.sympify(expected)) == 0

    def cell(self, expected):
        return self.trouble or f"{'' if self.gives(expected) else 'wrong, '}{self.seconds:.2f} s"


class NoAnswer(Exception):
    """The tool gave up, or has no method for the task."""


def run(work, limit):
    """In a child process, which is killed at the limit. It is forked, so imports are not timed."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def child():
        start = time.perf_counter()
        try:
            answer = work()
        except Exception as error:  # A tool that fails is a result of the comparison.
            sender.send(Outcome(trouble=str(error) if isinstance(error, NoAnswer) else type(error).__name__))
            return
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        sender.send(Outcome(answer, time.perf_counter() - start, peak / 10**6))

    process = context.Process(target=child)
    process.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(limit) else Outcome(trouble=f"over {limit:g} s")
    except EOFError:
        return Outcome(trouble="crashed")
    finally:
        process.kill()
        process.join()


def decide(claim, on):
    # `run` enforces the limit, the same way for every tool.
    result = en.prove(claim, on=on, timeout=10**6)
    if result.status == "unknown":
        raise NoAnswer("unknown")
    return bool(result)


def z3_decide(solver):
    verdict = solver.check()
    if verdict == z3.unknown:
        raise NoAnswer("unknown")
    return verdict == z3.unsat


def with_ours(task, make):
    case = make(OURS)
    on = en.box(case["box"]).where(*case["assume"])
    if task == "claim":
        return decide(case["formula"], on)
    value = en.maximize(case[task][0], on=on).value if task == "sup" else en.integrate(case[task][0], on=on)
    if not isinstance(value, Fraction | sympy.Expr):
        raise NoAnswer("an enclosure")
    return str(value)


def with_z3(task, make):
    if task == "integral":
        raise NoAnswer("no method")
    case = make(Z3)
    solver = z3.Solver() if task == "claim" else z3.Optimize()
    for variable, (low, high) in case["box"].items():
        solver.add(variable >= z3.RealVal(str(low)), variable <= z3.RealVal(str(high)))
    solver.add(*case["assume"])
    if task == "claim":
        solver.add(z3.Not(z3.And(case["formula"])))
        return z3_decide(solver)
    objective = solver.maximize(case[task][0])
    if solver.check() != z3.sat:
        raise NoAnswer("unknown")
    value = objective.value()
    if not (z3.is_int_value(value) or z3.is_rational_value(value)):
        raise NoAnswer("not rational")
    return value.as_string()


def with_sympy(task, make):
    """Through our bridge, since == makes no relation in SymPy. Piecewise is the form that it can work with."""
    case = make(OURS)
    ranges = [(variable.to_sympy(), *map(sympy.Rational, ends)) for variable, ends in case["box"].items()]
    if case["assume"] or not ranges or (task != "integral" and len(ranges) > 1):
        raise NoAnswer("no method")
    symbol, interval = ranges[0][0], sympy.Interval(*ranges[0][1:])
    if task == "claim":
        for claim in case["formula"]:
            gap = claim.children[0] - claim.children[1]
            relation = sympy.Rel(gap.to_sympy().rewrite(sympy.Piecewise), 0, claim.relation)
            solutions = sympy.solveset(relation, symbol, interval)
            if solutions.has(sympy.ConditionSet):
                raise NoAnswer("unevaluated")
            if solutions != interval:
                return False
        return True
    f = case[task][0].to_sympy().rewrite(sympy.Piecewise)
    value = sympy.maximum(f, symbol, interval) if task == "sup" else sympy.integrate(f, *ranges)
    if not value.is_number or value.has(sympy.Integral):
        raise NoAnswer("unevaluated")
    return str(value)


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def compare_claims(path, limit):
    makers = runpy.run_path(path)["CLAIMS"]
    cases = {name: make(OURS) for name, make in makers.items()}
    for task in ("claim", "sup", "integral"):
        header(task.capitalize(), "Answer", "exactnets", "z3", "SymPy")
        scores = []
        for name, case in cases.items():
            if task == "claim" or task in case:
                expected = bool(case["truth"]) if task == "claim" else case[task][1]
                outcomes = [
                    run(partial(tool, task, makers[name]), limit) for tool in (with_ours, with_z3, with_sympy)
                ]
                row(name, expected, *(outcome.cell(expected) for outcome in outcomes))
                scores.append([outcome.gives(expected) for outcome in outcomes])
        row("Correct", "", *(f"{sum(column)} of {len(column)}" for column in zip(*scores, strict=True)))


def sharp_mult(m):
    return abs(c.gallery.mult(x, y, m) - x * y) <= en.Q(1, 4 ** (m + 2)), SQUARE


def sawtooth(k):
    kinks = sum((-1) ** j * en.relu(x - en.Q(j, 2**k)) for j in range(1, 2**k))
    return c.gallery.sawtooth(x, k) == 2**k * (en.relu(x) + 2 * kinks), UNIT


def sum_of_teeth(m):
    return abs(x * (1 - x) - c.gallery.parabola(x, m)) <= en.Q(1, 2**m), UNIT


def sharp_square(n):
    return abs(c.square(x, n) - x**2) <= en.Q(1, 4 ** (n + 1)), UNIT


def sharp_gate(n):
    return abs(c.gate(x, y, n) - x * y) <= en.Q(1, 4 ** (n + 1)), en.box({x: (-1, 1), y: (-1, 1)})


def tree_of_maxima(k):
    """The leaves and the top of a tree with k levels."""
    leaves = level = en.variables("x", 2**k)
    for _ in range(k):
        level = [en.maximum(a, b) for a, b in zip(level[::2], level[1::2], strict=True)]
    return leaves, level[0]


def tree_is_largest(k):
    leaves, top = tree_of_maxima(k)
    return en.all_of([*(top >= leaf for leaf in leaves), en.any_of(top == leaf for leaf in leaves)]), None


def tree_equals_chain(k):
    leaves, top = tree_of_maxima(k)
    return top == reduce(en.maximum, leaves), None


def family_with_ours(family, size):
    return decide(*family(size))


def family_with_z3(family, size):
    claim, on = family(size)
    solver = z3.Solver()
    solver.from_string(en.to_smtlib(claim, on=on))
    return z3_decide(solver)


def reach(tool, family, limit, largest=64):
    """The last size proved before the first that is not."""
    best = "none"
    for size in range(1, largest + 1):
        outcome = run(partial(tool, family, size), limit)
        if outcome.answer is False:
            return f"wrong at {size}"
        if outcome.trouble:
            return best
        best = f"{size} ({outcome.seconds:.1f} s)"
    return f"at least {best}"


def compare_families(limit):
    header(f"Largest size proved in {limit:g} s", "exactnets", "z3")
    for name, family in [
        ("Mult_m, sharp bound", sharp_mult),
        ("Sawtooth equals its one-layer net", sawtooth),
        ("Sum of m teeth, error at most 2^-m", sum_of_teeth),
    ]:
        row(name, *(reach(tool, family, limit) for tool in (family_with_ours, family_with_z3)))


def compare_trees(limit):
    header("Tree of maxima", "Inputs", "exactnets", "z3")
    for name, family in [("Is the largest", tree_is_largest), ("Equals the chain", tree_equals_chain)]:
        for k in (4, 6, 7):
            outcomes = [run(partial(tool, family, k), limit) for tool in (family_with_ours, family_with_z3)]
            row(name, 2**k, *(outcome.cell(True) for outcome in outcomes))


def scale_with_cells(most, limit):
    header("Sharp bound", "Steps", "Cells", "Time", "Microseconds a cell", "Peak memory")
    for name, family, sizes in [
        ("Square net", sharp_square, {n: 2**n for n in range(10, 21, 2)}),
        ("Product gate", sharp_gate, {n: 2 ** (n + 1) * (2**n + 1) for n in range(4, 10)}),
    ]:
        for size, cells in sizes.items():
            if cells <= most:
                outcome = run(partial(family_with_ours, family, size), limit)
                costs = f"{outcome.seconds / cells * 10**6:.0f}", f"{outcome.megabytes:.0f} MB"
                row(name, size, f"{cells:,}", outcome.cell(True), *(("", "") if outcome.trouble else costs))


def main():
    parts = ["claims", "families", "trees", "cells"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; default: all")
    parser.add_argument("--limit", type=float, default=10, help="seconds for each tool and task")
    parser.add_argument("--cells", type=int, default=2**20, help="the most cells to try")
    parser.add_argument("--cells-limit", type=float, default=600, help="seconds for each of those runs")
    options = parser.parse_args()
    chosen, path = options.parts or parts, os.environ.get("EXACTNETS_CLAIMS", "")
    if not set(chosen) <= set(parts):
        parser.error(f"the parts are {', '.join(parts)}")
    if "claims" in chosen and not os.path.isfile(path):
        if path or options.parts:
            parser.error("set EXACTNETS_CLAIMS to a claims module, or name only the other parts")
        print("left out: sample claims; set EXACTNETS_CLAIMS to a module of them, as --help describes")
        chosen.remove("claims")
    # Children inherit what this loads.
    decide(*sharp_mult(0))
    print(f"z3 {z3.get_version_string()}, SymPy {sympy.__version__}, {os.cpu_count()} cores")
    if "claims" in chosen:
        compare_claims(path, options.limit)
    if "families" in chosen:
        compare_families(options.limit)
    if "trees" in chosen:
        compare_trees(options.limit)
    if "cells" in chosen:
        scale_with_cells(options.cells, options.cells_limit)


if __name__ == "__main__":
    main()
