"""Whatever the extension `enclosures` says is compared with mpmath at random points."""

from fractions import Fraction
from math import inf, prod
from random import Random

import mpmath
import pytest

import exactnets as en
from exactnets.checker import describe, extensions_used
from exactnets.checker.enclosures import LAWS, Box, Unbounded, instance_of, remainder, span
from exactnets.checker.enclosures.derivatives import coefficients
from exactnets.checker.logic import Atoms, combine, has_sign, multiply

from .kit import add, idle, smooth, state, theorem, vector

Q = Fraction
HEADS = [(name, None) for name in ("exp", "log", "sin", "cos", "tanh", "atan")]
HEADS += [("pow", Q(p)) for p in ("1/2", "-1", "3/2", "1/3", "-2/7", "2")]
NOISE = Q(1, 10**45)
x = en.variable("x")


def draw(random, reach=4):
    denominator = random.choice([1, 2, 7, 1009, 2**30])
    return Q(random.randint(-reach * denominator, reach * denominator), denominator)


def values_of(atoms, *variables):
    values = list(variables)

    def value(poly):
        return sum(c * prod(values[atom] for atom in monomial) for monomial, c in poly.items())

    for atom in range(len(values), len(atoms.kinds)):
        if origin := atoms.origins.get(atom):
            name, exponent = origin.head
            values.append(smooth(name, Q(value(origin.arguments[0])), *[exponent] * (name == "pow")))
        else:
            z = value(atoms.arguments[atom])
            values.append(0 if z <= 0 else z if atoms.kinds[atom] == "relu" else 1 / z)
    return value


def holds(formula, value):
    if formula.is_sign:
        return has_sign(formula.word, found if abs(found := value(formula.poly)) > NOISE else 0)
    return (all if formula.word == "and" else any)(holds(part, value) for part in formula.parts)


@pytest.mark.parametrize(("name", "exponent"), HEADS)
def test_ranges_hold_the_values_and_are_narrow(name, exponent):
    random = Random(0)
    for _ in range(150):
        unit = random.choice([2**16, 3**30, 720 * 2**100])
        low, z, high = sorted(int(draw(random, random.choice([1, 5, 60])) * unit) for _ in range(3))
        if name in ("log", "pow") and z <= 0:
            continue
        value = smooth(name, Q(z, unit), *[exponent] * (name == "pow")) * unit
        for ends in ((z, z), (low, high), (-inf, z), (low, inf)):
            below, above = span(name, exponent, ends, unit)
            assert below <= value + NOISE * unit and value - NOISE * unit <= above
        below, above = span(name, exponent, (z, z), unit)
        assert unit < 2**30 or above - below <= 2**16 * (1 + abs(value) / unit)


@pytest.mark.parametrize(("name", "exponent"), HEADS)
def test_ranges_of_taylor_coefficients(name, exponent):
    random, unit = Random(1), 2**50
    f = (
        getattr(mpmath, name)
        if exponent is None
        else lambda t: t ** (mpmath.mpf(exponent.numerator) / exponent.denominator)
    )
    for _ in range(12):
        low, z, high = sorted(int(draw(random) * unit) for _ in range(3))
        with mpmath.workdps(40):
            exact = mpmath.taylor(f, mpmath.mpf(z) / unit, 6) if z > 0 or name not in ("log", "pow") else []
            for ends in ((z, z), (low, high), (-inf, inf)):
                for value, (below, above) in zip(
                    exact, coefficients(name, exponent, ends, 7, unit), strict=False
                ):
                    assert below <= value * unit + 1e-9 and value * unit - 1e-9 <= above


@pytest.mark.parametrize("name", LAWS)
def test_laws(name):
    random = Random(2)
    for _ in range(40):
        atoms = Atoms(Q)
        given = {"a": atoms.new("variable"), "b": atoms.new("variable")}
        given |= {letter: atoms.constant(Q(random.randint(-4, 4), random.randint(1, 3))) for letter in "pq"}
        given |= {letter: atoms.constant(random.randint(0, 4)) for letter in "mn"}
        formula = instance_of(atoms, name, [given[letter] for letter in LAWS[name].split(":")[0].split(", ")])
        a = random.choice([Q(0), draw(random), draw(random)])
        assert holds(formula, values_of(atoms, a, random.choice([a, Q(0), draw(random), draw(random)])))


@pytest.mark.parametrize(("name", "exponent"), HEADS)
def test_taylors_theorem(name, exponent):
    random, n_inside = Random(3), 0
    for _ in range(60):
        atoms = Atoms(Q)
        z, c = atoms.new("variable"), atoms.new("variable")
        (atom,) = max(atoms.smooth(name, z, exponent))
        points = [draw(random, 2) + (name in ("log", "pow")) for _ in range(2)]
        ends = random.choice([None, min(points), -1]), random.choice([None, max(points), 3])
        centre = random.choice([c, atoms.constant(points[1])])
        if None in ends or ends[0] <= ends[1]:
            formula = remainder(atoms, atom, centre, random.randrange(6), ends, 2**40)
            assert holds(formula, value := values_of(atoms, *points))
            n_inside += formula.word != "or" or not holds(formula.parts[0], value)
    assert n_inside > 20


def random_term(atoms, random, variables, depth):
    if not depth:
        return combine([(draw(random, 2), random.choice(variables)), (draw(random, 1), atoms.one)])
    a, b = (random_term(atoms, random, variables, random.randrange(depth)) for _ in range(2))
    name, exponent = random.choice(HEADS)
    options = [lambda: multiply(a, b), lambda: atoms.relu(a), lambda: atoms.reciprocal(a)]
    term = random.choice(options + [lambda: atoms.smooth(name, a, exponent)] * 4)()
    return combine([(1, term), (random.randint(-1, 1), b)])


def test_models_hold_the_values():
    random, n_narrow = Random(4), 0
    for _ in range(500):
        atoms = Atoms(Q)
        term = random_term(atoms, random, [atoms.new("variable"), atoms.new("variable")], 3)
        ends = [(low := draw(random, 1), low + Q(1, random.choice([1, 8, 100]))) for _ in range(2)]
        sides, unit = random.choice("mlhf") + random.choice("mlh"), random.choice([2**16, 5040 * 2**40])
        box = Box(atoms, [0, 1], ends, (sides, random.randint(1, 4), unit), idle)
        try:
            low, high = box.ends(box.model(term))
        except Unbounded:
            continue
        n_narrow += 0 < high - low < unit // 4
        for _ in range(4) if high < unit * 10**6 else ():
            point = [a + (b - a) * random.choice([0, 1, Q(random.randrange(100), 100)]) for a, b in ends]
            assert low - NOISE <= values_of(atoms, *point)(term) * unit <= high + NOISE
    assert n_narrow > 100


def test_an_end_that_a_leaf_leaves_out_stays_a_case(accept, reject):
    def proof(on, *last):
        step = ["enclose", [0], [["0", "1"]], [[2, "L", 5, str(120 * 2**20)]]]
        return theorem(state(en.sin(x) < x, on), [step, ["cases", 3], add(0, 4), add(1, 4), *last])

    closing = ["combine", [["1", [0]], ["-1", [4]]]]
    accept(proof((x > 0) & (x <= 1), closing))
    reject("leaves a branch open", proof((x >= 0) & (x <= 1), closing))


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (["enclose", [0, 0], [["0", "1"]] * 2, [[]]], "distinct axes"),
        (["enclose", [0], [["1", "0"]], [[]]], "runs backwards"),
        (["enclose", [0], [["0", "1"]], [[0, "2"], [], []]], "outside its box"),
        (["enclose", [0], [["0", "1"]], [[0, "m", 65, "65536"]]], "an order runs"),
        (["enclose", [0], [["0", "1"]], [[0, "m", 3, "65535"]]], "a unit is whole"),
        (["enclose", [0], [["0", "1"]], [[0, "x", 3, "65536"]]], "a side is one of"),
        (["enclose", [], [], [[0, "", 3, "65536"]]], "not shown to exclude"),
        (["taylor", 0, "0", 1, [None, None], "65536"], "needs a smooth function"),
        (["law", "sin is small", ["0"]], "no law"),
        (["law", "pow sign", ["2", [["1", 0]]]], "must be a number"),
        (["law", "pow root", ["2", "1/2", "1"]], "is whole"),
    ],
)
def test_bad_steps(reject, step, reason):
    reject(reason, theorem(state(en.sin(x) <= 2), [step]))


def test_what_is_printed_tells_of_the_values_outside_the_domain():
    assert "stands for 0 unless its argument is positive" in describe(state(en.log(x) <= x))
    assert "stands for 0" not in describe(state(en.log(2) <= en.sqrt(2)))
    assert "relu(x)^2 >= 0" in describe(state(en.real_power(x, 2) >= 0))


def test_the_three_rules_are_one_extension():
    assert [extensions_used(vector(name)) for name in ("smooth", "enclose", "law")] == [
        [],
        *[["enclosures"]] * 2,
    ]
