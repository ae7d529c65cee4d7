"""Random claims with sizes, sequences, rows, integers, floors, trees and a function.

Each is written three times from one seed: for the prover, for z3 at given lengths, and in plain fractions.
"""

import math
import random
from bisect import bisect
from collections import Counter
from fractions import Fraction
from functools import reduce
from itertools import combinations

import z3

import exactnets as en
from exactnets.prover.deciding import decide
from exactnets.prover.outcomes import Counterexample, GaveUp
from exactnets.prover.scheduler import within
from exactnets.prover.statement import Statement, public_point
from exactnets.runtime.budget import SECOND, Budget

SEEDS, LENGTHS = 24, range(1, 4)


class Symbolic:
    x, j, n, f = en.variable("x"), en.integer("j"), en.size("n"), en.any_function("f")
    xs, rows = en.sequence("xs"), en.sequence("rows", of=2)
    length, last, chosen, indices = xs.length, xs[-1], xs[j], en.upto(n)
    number, relu, floor, tree = map(staticmethod, (lambda q: 0 * Symbolic.x + q, en.relu, en.floor, en.tree))

    def fold(self, items, start, step):
        return en.recurrence(start, step).over(items)

    def every(self, items, condition):
        return en.every(items, condition)

    def domain(self, uses):
        conditions = [abs(self.x) <= 1]
        if "xs" in uses:
            conditions += [self.j >= 0, self.j < self.length, en.every(self.xs, lambda t: abs(t) <= 1)]
        if "rows" in uses:
            conditions += [en.every(self.rows, lambda row: (abs(row[0]) <= 1) & (abs(row[1]) <= 1))]
        if "f" in uses:
            f = self.f
            conditions += [f(0) == 0, en.for_all(lambda s, t: abs(f(s) - f(t)) <= abs(s - t))]
        return conditions


class Listed:
    def __init__(self, x, j, n, xs, rows, function):
        self.x, self.j, self.n, self.xs, self.rows = x, j, self.number(n), xs, rows
        self.length, self.last = self.number(len(xs)), xs[-1]
        self.indices, self._function, self._applied = list(map(self.number, range(n))), function, []
        self.chosen = sum(self.choose(j == index, item, self.number(0)) for index, item in enumerate(xs))

    def f(self, t):
        self._applied.append((t, self._function(t)))
        return self._applied[-1][1]

    def relu(self, t):
        return self.choose(t > 0, t, self.number(0))

    def fold(self, items, start, step):
        return reduce(step, items, start)

    def tree(self, pair, items):
        half = len(items) // 2
        return pair(self.tree(pair, items[:half]), self.tree(pair, items[half:])) if half else items[0]

    def domain(self):
        """A function that is Lipschitz where it was applied extends to one that is so everywhere."""
        conditions = [self.j >= 0, self.j < len(self.xs), self.f(self.number(0)) == 0]
        conditions += [size(self, t) <= 1 for t in (self.x, *self.xs, *(t for row in self.rows for t in row))]
        pairs = combinations(self._applied, 2)
        return conditions + [size(self, a - b) <= size(self, s - t) for (s, a), (t, b) in pairs]


class Exact(Listed):
    number, floor = Fraction, staticmethod(math.floor)

    def choose(self, condition, a, b):
        return a if condition else b

    def every(self, items, condition):
        return all(map(condition, items))


class Solved(Listed):
    number, choose = staticmethod(z3.RealVal), staticmethod(z3.If)

    def __init__(self, length):
        xs, rows = z3.RealVector("xs", length), [z3.RealVector(f"row{i}", 2) for i in range(length - 1)]
        function = z3.Function("f", z3.RealSort(), z3.RealSort())
        super().__init__(z3.Real("x"), z3.Int("j"), length - 1, xs, rows, function)

    def floor(self, t):
        return z3.ToReal(z3.ToInt(t))

    def every(self, items, condition):
        return z3.And([condition(item) for item in items])


def size(world, t):
    return world.relu(t) + world.relu(-t)


def written(seed, world, uses):
    """A random claim, as a function of the constant in its bound. Its loops all run over one kind of thing."""
    draw = random.Random(seed)
    kind, has_function = draw.choice(["n", "xs", "xs", "rows"]), draw.random() < 1 / 4
    uses.update([kind, "f"] if has_function else [kind])

    def bend():
        a, b = (world.number(Fraction(draw.choice(among), 2)) for among in ((-2, -1, 1, 2), (-1, 0, 1)))
        shapes = [world.relu, lambda t: size(world, t), world.floor, lambda t: t]
        shape = draw.choice([world.f] * 3 * has_function + shapes)
        return lambda t: a * shape(t + b)

    outer, inner, x = bend(), bend(), world.x
    items = {"n": world.indices, "xs": world.xs, "rows": world.rows}[kind]
    read = {"n": lambda m: x - m, "xs": lambda t: t, "rows": lambda row: row[0] - row[1]}[kind]
    terms = [
        lambda: world.fold(items, world.number(0), lambda s, t: s + inner(read(t))),
        lambda: world.fold(items, x, lambda s, t: outer(s) + inner(read(t)) / 2),
        lambda: world.fold(items, x, lambda s, t: s + world.relu(inner(read(t)) - s)),
        lambda: world.fold(items, x, lambda s, t: outer(inner(s))),
    ]
    if kind == "xs":
        terms += [
            lambda: world.tree(lambda a, b: outer(a) / 2 + inner(b) / 2, items),
            lambda: world.tree(lambda a, b: a + world.relu(b - a), items),
            lambda: outer(world.chosen) - inner(world.last),
        ]
    term = draw.choice(terms)() * draw.choice((1, -1))
    slope = draw.choice((0, 0, 1)) * {"n": world.n, "xs": world.length, "rows": 0}[kind]
    if draw.random() < 1 / 4:
        return lambda bound: world.every(
            items, lambda t: inner(read(t)) - term <= slope + world.number(bound)
        )
    return lambda bound: term <= slope + world.number(bound)


def fails_at_a_small_size(seed, bound):
    for length in LENGTHS:
        solver, claim = z3.Solver(), written(seed, world := Solved(length), set())(bound)
        solver.add(z3.Not(claim), *world.domain())
        assert (answer := solver.check()) != z3.unknown
        if answer == z3.sat:
            return True
    return False


def fails_at(seed, bound, point):
    s = Symbolic
    function = point.get(s.f)
    world = Exact(
        point[s.x],
        point.get(s.j, 0),
        point.get(s.n, 0),
        point.get(s.xs, [Fraction(0)]),
        point.get(s.rows, []),
        lambda t: function.compute([Fraction(t)])[0] if function else 0,
    )
    return not written(seed, world, set())(bound) and all(world.domain())


def test_verdicts_agree_with_z3_on_either_side_of_the_least_bound():
    verdicts = Counter()
    for seed in range(SEEDS):
        bounds = [Fraction(half, 2) for half in range(-1, 9)]
        least = bounds[
            bisect(bounds[:-1], False, key=lambda b, seed=seed: not fails_at_a_small_size(seed, b))
        ]
        for bound in (least, least - Fraction(1, 2)):
            world, uses, budget = Symbolic(), set(), Budget(600)
            statement = Statement(written(seed, world, uses)(bound), world.domain(uses))
            outcome = within(SECOND / 2, lambda s=statement, b=budget: decide(s, [], b), budget)
            if isinstance(outcome, Counterexample):
                assert fails_at(seed, bound, public_point(outcome.point)), seed
            elif not isinstance(outcome, GaveUp):
                assert not fails_at_a_small_size(seed, bound), seed
            verdicts[type(outcome).__name__] += 1
    assert verdicts["Certificate"] >= SEEDS / 4 and verdicts["Counterexample"] >= 3 * SEEDS / 4
