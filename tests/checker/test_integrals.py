"""The rules for integrals, on random steps, against integrals that are worked out without the checker."""

from fractions import Fraction
from itertools import pairwise
from random import Random

import pytest

from exactnets.checker import Rejected, check
from exactnets.checker.integrals import RULES
from exactnets.checker.logic import subtract

from .areas import integral
from .kit import counterexample, graph, run, start, theorem, vector

FALSE = ["integrate-false", "integrate-union-false", "integrate-curve-false", "compare-false", "compare-flat"]


class Drawn:
    """A random region, often a union of overlapping, flat, empty or unbounded parts, and an integrand."""

    def __init__(self, random, count):
        self.random, self.count, self.nodes, self.cuts = random, count, [], []
        self.zero = self.add("sum", "0", [], [])
        sides = [self.add("sum", "2", [sign], [axis]) for axis in range(count) for sign in ("1", "-1")]
        walls = [self.add("<=", self.zero, side) for side in sides if random.random() < 0.9]
        outputs = [self.add("and", [*walls, self.formula(2)]), self.real(2)]
        self.definition = graph(count, self.nodes, outputs)

    def add(self, *node):
        self.nodes.append(list(node))
        return self.count + len(self.nodes) - 1

    def line(self):
        self.cuts.append(plane := [str(self.random.randint(-2, 2)) for _ in range(self.count + 1)])
        return self.add("sum", plane[0], plane[1:], list(range(self.count)))

    def kinked(self):
        weights = [self.random.choice(["1/2", "-1", "0"]), self.random.choice(["1", "-2/3"])]
        return self.add("sum", "0", weights, [self.line(), self.add("relu", self.line())])

    def real(self, depth):
        if not depth:
            return self.add("relu", self.random.choice([self.line, self.kinked, self.curve])())
        parts = [self.real(self.random.randrange(depth)) for _ in range(2)]
        return (
            self.add("times", *parts)
            if self.random.random() < 0.5
            else self.add("sum", "0", ["1", "-3/2"], parts)
        )

    def curve(self):
        return self.add("times", self.line(), self.line())

    def formula(self, depth):
        if not depth:
            side = self.random.choice([self.line, self.line, self.kinked, self.curve])()
            return self.add(self.random.choice(["<=", "<=", "<", "<", "=="]), self.zero, side)
        parts = [self.formula(self.random.randrange(depth)) for _ in range(self.random.randint(1, 3))]
        joined = self.add(self.random.choice(["and", "or", "or"]), parts)
        return self.add("not", joined) if self.random.random() < 0.3 else joined

    def at(self, *point):
        return run([self.definition], 0, point)

    def refutation(self, reference, terms=(), definitions=()):
        """Term 1 is the integral. Further definitions are numbered from 2."""
        claim = graph(0, [["integral", 0, []], ["<", 0, 0], ["and", []]], [2, 1])
        statement = {"variables": [], "definitions": [self.definition, claim]}
        terms = [["integral", 0, []], *terms]
        return start(theorem(statement, [], terms=terms, definitions=definitions), reference)


@pytest.mark.parametrize("name", [*FALSE, "pieces-false"])
def test_the_plain_integrals_refute_the_false_vectors(name):
    assert counterexample(vector(name)["theorems"][-1]["statement"], Random(0)) is not None


@pytest.mark.parametrize("count", [1, 2])
def test_integrate_encloses_the_integral(count, reference):
    random, outcomes = Random(2 * count + reference), []
    for _ in range(80 // count):
        drawn = Drawn(random, count)
        refutation, cuts = drawn.refutation(reference), [cut for cut in drawn.cuts if random.random() < 0.7]
        try:
            (facts,) = RULES["integrate"](refutation, 1, cuts)
        except Rejected as error:
            assert "may diverge" in str(error)
            outcomes.append("rejected")
            continue
        value = integral(drawn.at, count)
        for fact in facts:
            weight, offset = (Fraction(str(fact.poly.get(m, 0))) for m in ((refutation.atom(1),), ()))
            assert weight and (
                weight * value + offset == 0 if fact.word == "==" else weight * value + offset >= 0
            )
        outcomes.append(len(facts) if value else "zero")
    assert outcomes.count(1) >= 8 and {2, "rejected", "zero"} <= set(outcomes)


def fits(first, last):
    """The specification's condition F, for the integrand that is definition 0."""
    nodes = [["call", 0, [0]], ["output", 1, 0], ["output", 1, 1], ["not", 2]]
    nodes += [["sum", str(end), [], []] for end in (first, last, 0)]
    nodes += [["<=", 0, 5], ["<=", 6, 0], ["or", [8, 9, 2]]]
    nodes += [
        ["<=", 5, 0],
        ["<=", 0, 6],
        ["and", [11, 12]],
        ["==", 7, 3],
        ["or", [13, 4, 14]],
        ["and", [10, 15]],
    ]
    return graph(1, nodes, [16])


def carried(a, b, flip):
    nodes = [["sum", str(b if flip else a), [str(a - b if flip else b - a)], [0]], ["call", 0, [1]]]
    nodes += [["output", 2, 1], ["sum", "0", [str(b - a)], [3]], ["sum", "0", [], []], ["sum", "1", [], []]]
    return graph(1, [*nodes, ["<=", 5, 0], ["<=", 0, 6], ["and", [7, 8]]], [9, 4])


def test_pieces_add_up_wherever_the_rule_says_so(reference):
    random, held = Random(int(reference)), 0
    for _ in range(100):
        drawn = Drawn(random, 1)
        points = [-2, *(Fraction(random.randint(-5, 5), 2) for _ in range(random.randrange(3))), 2]
        flips = [random.random() < 0.5 for _ in points[1:]]
        units = [carried(*ends, flip) for ends, flip in zip(pairwise(points), flips, strict=True)]
        more, count = [fits(points[0], points[-1]), *units], len(units)
        terms = [["forall", 2, []], *(["integral", 3 + k, []] for k in range(count))]
        refutation = drawn.refutation(reference, [*terms, *(["sum", str(t), [], []] for t in points)], more)
        ((formula,),) = RULES["pieces"](refutation, 1, list(range(3 + count, 4 + 2 * count)), flips)
        unmet, *falls, equation = formula.parts
        rest = refutation.term(1)
        for k in range(count):
            rest = subtract(rest, refutation.term(3 + k))
        assert unmet.key() == refutation.terms[2].negated().key()
        assert (equation.word, equation.poly) == ("==", rest)
        assert [fall.poly.get((), 0) > 0 for fall in falls] == [a > b for a, b in pairwise(points)]
        definitions = [drawn.definition, None, *more]

        def misfit(x, definitions=definitions):
            return -100 < x < 100 and not run(definitions, 2, [x])[0], 1

        if points == sorted(points) and not integral(misfit, 1):
            values = [integral(lambda s, k=k, own=definitions: run(own, 3 + k, [s]), 1) for k in range(count)]
            assert integral(drawn.at, 1) == sum(values)
            held += any(values)
    assert held >= 10


def test_a_wide_union_can_be_stopped():
    class Stop(Exception):
        pass

    ticks = iter(range(200))

    def tick():
        if next(ticks, None) is None:
            raise Stop

    with pytest.raises(Stop):
        check(vector("integrate-wide"), tick=tick)
