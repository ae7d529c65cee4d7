"""All that the extension `enclosures` says is true, by mpmath, also at the edges and with the coarsest unit."""

from contextlib import suppress
from fractions import Fraction as Q
from itertools import product
from math import inf, prod
from random import Random

import mpmath
import pytest

import exactnets as en
from exactnets.checker import Rejected, check
from exactnets.checker.enclosures import LAWS, Box, instance_of, remainder, span
from exactnets.checker.enclosures.derivatives import coefficients
from exactnets.checker.logic import LATEX, Atoms, Formula, Page, combine, has_sign, multiply, subtract
from exactnets.core.reals import Tie

from .kit import add, certificate, graph, idle, theorem

BITS, NOISE = 900, Q(1, 2**600)
UNITS = [2**16, 2**16 + 1, 2**17 - 1, 3**30, 2**200]
EXPONENTS = [Q(1, 2), Q(-1, 2), Q(1), Q(-1), Q(2), Q(-3), Q(1, 3), Q(-7, 5), Q(5, 2), Q(1, 10**9)]
NAMES = ["exp", "log", "sin", "cos", "tanh", "atan", "pow"]
EDGES = [Q(0), Q(1), Q(-1), Q(1, 2), Q(3), Q(-5, 2), Q(1, 2**20), Q(355, 113), Q(355, 226), Q(-11, 7)]


@pytest.fixture(autouse=True)
def precise():
    with mpmath.workprec(BITS):
        yield


def real(x):
    return mpmath.mpf(x.numerator) / x.denominator


def ratio(x):
    return Q(*map(int, mpmath.libmp.to_rational(x._mpf_)))


def applied(name, exponent, z):
    """With the kernel's meaning."""
    if name in ("log", "pow") and z <= 0:
        return mpmath.mpf(exponent == 0)
    return mpmath.power(z, real(exponent)) if name == "pow" else getattr(mpmath, name)(z)


def head(name, generator):
    return name, generator.choice(EXPONENTS) if name == "pow" else None


class Point:
    """The atoms at some values of the first of them."""

    def __init__(self, atoms, *values):
        self.atoms, self.values = atoms, list(values)

    def __call__(self, poly):
        while len(self.values) <= max((atom for monomial in poly for atom in monomial), default=-1):
            self.values.append(self._atom(len(self.values)))
        value = sum(c * prod(self.values[atom] for atom in monomial) for monomial, c in poly.items())
        return Q(value if abs(value) > NOISE else 0)

    def _atom(self, atom):
        kind, z = self.atoms.kinds[atom], self(self.atoms.arguments[atom])
        if kind == "smooth":
            origin = self.atoms.origins[atom]
            return ratio(applied(*origin.head, real(self(origin.arguments[0]))))
        if kind == "root":
            return ratio(mpmath.sqrt(real(self.atoms.squares[atom]))) * z
        return 0 if z <= 0 else z if kind == "relu" else 1 / z

    def meets(self, formula):
        if formula.is_sign:
            return has_sign(formula.word, self(formula.poly))
        return (all if formula.word == "and" else any)(map(self.meets, formula.parts))


def is_within(value, ends, unit):
    return ends[0] <= value * unit * (1 + 2 * (slack := mpmath.sign(value) * real(NOISE))) and (
        value * unit * (1 - 2 * slack) <= ends[1]
    )


def scattered(generator, unit):
    """A multiple of 1 / unit: tiny, huge, or near a point where the method changes."""
    seams = [0, 1, 2, 0.5, unit.bit_length(), 0.4 * (unit.bit_length() + 1), 8192]
    centre = generator.choice([*seams, mpmath.pi / 4 * generator.choice([1, 2, 3, 4, 6, 10**6, 10**40])])
    size = generator.choice([1, 3, unit >> 8, unit, 9 * unit, unit << 70])
    return generator.choice([1, -1]) * int(mpmath.mpf(centre) * unit) + generator.randint(-size, size)


@pytest.mark.parametrize("name", NAMES)
def test_ranges_hold_the_values(name):
    generator = Random(name)
    for _ in range(500):
        unit, function = generator.choice(UNITS), head(name, generator)
        low = scattered(generator, unit)
        high = low + generator.choice([0, 0, 1, generator.randrange(7 * unit)])
        ends = generator.choice([low, low, low, -inf]), generator.choice([high, high, high, inf])
        found = span(*function, ends, unit)
        quarter = mpmath.ceil(low / (mpmath.pi / 2 * unit))
        peaks = [(quarter + k) * mpmath.pi / 2 * unit for k in range(4)]
        for x in (low, high, generator.randint(low, high), *peaks):
            if low <= x <= high and (x > 0 or name not in ("log", "pow")):
                assert is_within(applied(*function, mpmath.mpf(x) / unit), found, unit), (
                    function,
                    ends,
                    unit,
                )


@pytest.mark.parametrize("name", NAMES)
def test_ranges_hold_the_taylor_coefficients(name):
    generator = Random(name)
    for _ in range(20):
        unit, function = generator.choice(UNITS[:4]), head(name, generator)
        x = generator.randint(1 if name in ("log", "pow") else -3 * unit, 3 * unit)
        reach = generator.choice([0, 1, unit // 9, 2 * unit])
        ends = generator.choice([x - reach, x - reach, -inf]), generator.choice([x, x + reach, inf])
        with mpmath.workprec(100):
            true = mpmath.taylor(lambda z, f=function: applied(*f, z), mpmath.mpf(x) / unit, 7, chop=False)
        for value, (low, high) in zip(true, coefficients(*function, ends, 8, unit), strict=True):
            slack = (abs(value) * unit + 1) / 2**80
            assert low <= value * unit + slack and value * unit - slack <= high, (function, ends, unit)


@pytest.mark.parametrize("name", LAWS)
def test_laws_hold_at_the_edges(name):
    letters = LAWS[name].partition(":")[0].split(", ")
    exponents = [Q(0), Q(1), Q(-1), Q(1, 2), Q(-4, 3)]
    numbers = {"p": exponents, "q": exponents, "m": range(4), "n": range(4)}
    right_angles = [] if "pow" in name else [-1, 1, 2]
    for chosen in product(*(numbers.get(letter, [None]) for letter in letters)):
        atoms = Atoms(Q)
        given = [atoms.new("variable") if number is None else atoms.constant(number) for number in chosen]
        formula = instance_of(atoms, name, given)
        edges = [*EDGES, *(ratio(k * mpmath.pi / 2) for k in right_angles)]
        for values in product(edges, repeat=chosen.count(None)):
            assert Point(atoms, *values).meets(formula), (chosen, values)
    if len(letters) == 1:
        # A constant takes another path through the kernel.
        for value in EDGES:
            assert Point(atoms := Atoms(Q)).meets(instance_of(atoms, name, [atoms.constant(value)]))


@pytest.mark.parametrize("name", NAMES)
def test_taylors_theorem_holds_about_any_centre(name):
    generator = Random(name)
    for _ in range(60):
        atoms, function = Atoms(Q), head(name, generator)
        z, c = atoms.new("variable"), atoms.new("variable")
        (atom,) = max(atoms.smooth(name, z, function[1]))
        low, high = sorted(generator.choices(EDGES, k=2))
        centre = generator.choice([c, c, atoms.constant(low), atoms.constant(high)])
        ends = generator.choice([low, low, None]), generator.choice([high, high, None])
        formula = remainder(atoms, atom, centre, generator.randrange(6), ends, generator.choice(UNITS))
        for values in product([low, high, (low + 2 * high) / 3, generator.choice(EDGES)], repeat=2):
            assert Point(atoms, *values).meets(formula), (function, centre, ends, values)


def tangle(generator, atoms, leaves, depth):
    if not depth:
        return generator.choice(leaves)
    a, b = (tangle(generator, atoms, leaves, generator.randrange(depth)) for _ in range(2))
    z = combine([(generator.choice(EDGES[1:7]), a), (generator.choice(EDGES[:4]), atoms.one)])
    match kind := generator.choice([*NAMES, "relu", "relu", "reciprocal", "root", "times", "times", "minus"]):
        case "times" | "minus":
            return (multiply if kind == "times" else subtract)(z, b)
        case "root":
            return atoms.root(generator.choice([Q(2), Q(-1, 3), Q(1, 10**11)]), z)
        case "relu" | "reciprocal":
            return getattr(atoms, kind)(z)
    return atoms.smooth(kind, z, head(kind, generator)[1])


def test_a_box_excludes_no_sign_that_a_point_of_it_has():
    generator, excluded = Random(0), 0
    for _ in range(1500):
        atoms = Atoms(Q)
        poly = tangle(generator, atoms, [atoms.new("variable"), atoms.new("variable")], 3)
        widths = generator.choices([0, Q(1, 2**18), Q(1, 50), Q(1, 3), 2], k=2)
        ends = [
            (low := generator.choice(EDGES[:4]) - generator.choice([0, w, w / 2]), low + w) for w in widths
        ]
        ends = [(Q(low), Q(high)) for low, high in ends]
        sides = "".join(generator.choices("mmlhLHf", k=2))
        box = Box(atoms, [0, 1], ends, (sides, generator.randint(1, 5), generator.choice(UNITS)), idle)
        # Without a model, a value may be too large to work out.
        if not box.excludes(Formula(">", subtract(poly, atoms.constant(2**40)))):
            continue
        excluded += 1
        shares = [
            [share for share in (0, Q(1, 1000), Q(1, 2), Q(5, 7), 1) if share != {"L": 0, "H": 1}.get(side)]
            for side in sides
        ]
        for _ in range(3):
            at = [
                low + generator.choice(own) * (high - low)
                for (low, high), own in zip(ends, shares, strict=True)
            ]
            value = Point(atoms, *at)(poly)
            for sign in (1, -1):
                gap = combine([(sign, poly), (NOISE - sign * value, atoms.one)])
                assert not box.excludes(Formula(">", gap)), (poly, ends, sides, at)
    assert excluded > 1000


def below(node, limit, low, high):
    """The statement node(x) < limit on [low, high]. Its facts: the two ends, then the negated claim."""
    nodes = [["sum", low, [], []], ["<=", 1, 0], ["sum", high, [], []], ["<=", 0, 3], ["and", [2, 4]]]
    nodes += [[*node, 0], ["sum", limit, [], []], ["<", 6, 7]]
    return {"variables": [["x", "real"]], "definitions": [graph(1, nodes, [5, 8])]}


def by_one_box(node, limit, low, high, side="m"):
    step = ["enclose", [0], [[low, high]], [[2, side, 4, "65536"]]]
    return theorem(below(node, limit, low, high), [step, ["cases", 3], add(0, 4), add(1, 4)])


@pytest.mark.parametrize(
    ("node", "low", "high", "reached", "passed"),
    [
        (["log"], "-2", "0", "0", "1/9"),
        (["pow", "-1"], "-2", "0", "0", "1/9"),
        (["pow", "1/2"], "-2", "1", "1", "10/9"),
        (["pow", "2"], "-2", "1", "1", "10/9"),
        (["pow", "0"], "-2", "0", "1", "10/9"),
        (["sin"], str(10**30), str(10**30 + 7), "1", "10/9"),
        (["tanh"], "0", str(10**30), "99999999/100000000", "10/9"),
    ],
)
def test_a_bound_that_is_reached_is_not_strict(accept, reject, node, low, high, reached, passed):
    accept(by_one_box(node, passed, low, high))
    reject("not shown to exclude", by_one_box(node, reached, low, high))


@pytest.mark.parametrize(
    ("node", "limit", "low", "high"),
    [
        (["log"], "-1", "0", "1/100"),
        (["pow", "-1/2"], str(10**50), "0", "1"),
        (["reciprocal"], str(10**50), "-1", "1"),
        (["exp"], hex(2**12_000), "0", "9000"),
        (["floor"], "1", "0", "1"),
    ],
    ids=["log is 0 at 0", "a pole", "a divisor of either sign", "exp past its limit", "a floor"],
)
def test_what_has_no_model_decides_nothing(reject, node, limit, low, high):
    reject("not shown to exclude", by_one_box(node, limit, low, high))


@pytest.mark.parametrize("side", "mlhf")
def test_a_box_past_the_limit_decides_nothing(reject, side):
    reject("not shown to exclude", by_one_box(["sin"], "1/2", "0", hex(2**50_000), side))


@pytest.mark.parametrize(
    ("exponent", "shown"), [(f"1/{10**10}", "x^{1/10^{10}}"), (str(2**30), r"\sigma(x)^{2^{30}}")]
)
def test_a_long_exponent_is_typeset_whole(exponent, shown):
    assert Page(below(["pow", exponent], "1", "0", "1"), LATEX).texts[1] == f"{shown} < 1"


def by_taylor(node, order, high):
    step = ["taylor", 2, "1", order, ["1", high], "65536"]
    return theorem(below(node, "1", "2", "3"), [step], terms=[[*node, 0]])


def test_long_numbers_are_refused(reject):
    reject("past the limit of 50,000 bits", by_taylor(["log"], 0, hex(3**600_000)))
    reject("past the limit of 50,000 bits", by_one_box(["pow", f"1/{hex(3**40_000)}"], "1", "1/2", "3"))


@pytest.mark.parametrize("node", [["log"], ["pow", "1/3"]])
def test_the_check_can_be_stopped_between_coefficients(node):
    ticks = []
    with pytest.raises(Rejected, match="leaves a branch open"):
        check(certificate(by_taylor(node, 64, "2")), tick=lambda: ticks.append(None))
    assert len(ticks) > 64


def test_a_number_that_turns_out_too_small_to_work_out_refutes_nothing():
    """exp(-a) is just under 2^-20,000, so its first enclosure is positive and its next holds 0."""
    a = Q(int(20_000 * mpmath.log(2) * 2**400), 2**400) + Q(1, 2**150)
    for true in (1 / en.exp(-a) >= 2**20_000 * (1 + Q(1, 2**160)), en.log(en.exp(-a)) <= Q(1, 2**160) - a):
        with suppress(Tie):
            assert true.at({})
