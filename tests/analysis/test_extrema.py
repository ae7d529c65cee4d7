import math
from fractions import Fraction

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactnets as en
from exactnets import Q, strategies
from exactnets import constructions as c
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Relu, Root

x, y, z = en.variables("x y z")
UNIT, SQUARE = en.box({x: (0, 1)}), en.box({x: (-1, 1), y: (-1, 1)})
many = en.variables("w", 20)

ATTAINED = {
    "square net": (c.square(x, 5) - x * x, UNIT, Q(1, 4**6)),
    "gate": (abs(c.gate(x, y, 3) - x * y), SQUARE, Q(1, 256)),
    "irrational": (en.relu(x) - x**3, UNIT, 2 * sympy.sqrt(3) / 9),
    "rational at an irrational point": (-((x * x - 2) ** 2), None, 0),
    "irrational end": (x, x * x <= 2, sympy.sqrt(2)),
    "concave on the plane": (abs(x) + y - x * x - y * y, None, Q(1, 2)),
    "flat along a line": (-((x - y) ** 2), None, 0),
    "inside an open set, and on its edge": (-((x - y) ** 2), [x > 0, x < 1, y > 0, y < 1], 0),
    "union": (-abs(x), en.box({x: (1, 2)}) | en.box({x: (-3, Q(-1, 2))}), Q(-1, 2)),
    "cubic on a line in the plane": (x * x * y, [x + y == 1, x >= 0], Q(4, 27)),
    "cubic, by a guess": (x * y * z, [x >= 0, y >= 0, z >= 0, x <= 1, y <= 1, z <= 1], 1),
    "quotient": (x / (1 + x * x), None, Q(1, 2)),
    "least absolute error": (-abs(x * x + y * y - Q(1, 3)), SQUARE, 0),
    "many variables": (sum(c.tooth(w) for w in many), en.box(dict.fromkeys(many, (0, 1))), 20),
    "constant": (Q(1, 3), UNIT, Q(1, 3)),
}


@pytest.mark.parametrize("name", ATTAINED)
def test_exact_suprema(name):
    f, domain, value = ATTAINED[name]
    found = en.maximize(f, on=domain)
    assert (found.status, found.attained) == ("exact", True) and found.value == value
    assert isinstance(found.value, Fraction) == isinstance(value, int | Fraction)
    at_point = found.objective.to_sympy().subs({v.to_sympy(): a for v, a in found.point.items()})
    assert sympy.simplify(at_point - value) == 0
    found.certificate.check(reference=True)


def test_the_certificate_is_about_the_bound():
    f = c.square(x, 3) - x * x
    assert en.maximize(f, on=UNIT).certificate.proves(f <= Q(1, 256), on=UNIT)
    assert en.minimize(f, on=UNIT).certificate.proves(f >= 0, on=UNIT)


def test_an_algebraic_value_of_higher_degree():
    found = en.minimize(x**4 - en.relu(x + 1) ** 2 + x)
    assert sympy.degree(sympy.minimal_polynomial(found.value)) == 3
    assert float(found.value) == pytest.approx(
        min(t**4 - (t + 1) ** 2 + t for t in (i / 1e4 for i in range(20000)))
    )


@pytest.mark.parametrize(
    ("f", "domain", "value"),
    [
        (x, x < 1, 1),
        (x * y, [x > 0, y > 0, x + y < 2], 1),
        (x, x * x < 2, sympy.sqrt(2)),
        (-abs(x), x != 0, 0),
    ],
    ids=range(4),
)
def test_a_supremum_that_is_not_attained(f, domain, value):
    found = en.maximize(f, on=domain)
    assert (found.status, found.attained) == ("exact", False) and found.value == value
    assert "not attained" in repr(found) and found.certificate


@pytest.mark.parametrize(
    "f", [en.relu(x), x * y, abs(x * y), x - y * y, x**3, x * y * z, sum(map(abs, many))], ids=range(7)
)
def test_an_unbounded_supremum(f):
    assert en.maximize(f).value == math.inf and en.minimize(-f).value == -math.inf
    assert en.maximize(f).bounded is False


S = sympy.sqrt
ENCLOSED = {
    "sine": (abs(x - en.sin(x)), UNIT, 1 - sympy.sin(1)),
    "exponential": (
        1 + (en.exp(1) - 1) * x - en.exp(x),
        UNIT,
        2 - sympy.E + (sympy.E - 1) * sympy.log(sympy.E - 1),
    ),
    "root at its singular end": (en.sqrt(x) - x, UNIT, sympy.Rational(1, 4)),
    "smooth in the plane": (en.sin(en.pi * x) * en.cos(y) + en.relu(x), SQUARE, None),
    "cubic": (x * y * (1 - x * x) - abs(y) / 8, SQUARE, 2 * S(3) / 9 - sympy.Rational(1, 8)),
    "disc": (abs(x) + y, x * x + y * y <= 1, S(2)),
    "circle": (x + y, x * x + y * y == 1, S(2)),
    "quartic on the plane": (x + y - x**4 - y**4, None, 3 * sympy.cbrt(2) / 4),
}


@pytest.mark.parametrize("name", ENCLOSED)
def test_enclosures(name):
    f, domain, value = ENCLOSED[name]
    if value is None:
        peak = sympy.acos(-1 / sympy.pi) / sympy.pi
        value = sympy.sin(sympy.pi * peak) + peak
    found = en.maximize(f, on=domain, width=Q(1, 10**5))
    assert (found.status, found.value) == ("enclosed", None)
    assert found.low <= value <= found.high <= found.low + Q(1, 10**5)


def test_a_narrow_enclosure_sees_a_thin_spike():
    spike = en.relu(1 - abs(x - Q(1, 7)) * 10**40)
    found = en.maximize(spike + en.sin(x) / 10, on=UNIT, width=Q(1, 10**30))
    assert found.low <= 1 + sympy.sin(sympy.Rational(1, 7)) / 10 <= found.high <= found.low + Q(1, 10**30)


@given(
    strategies.nets(inputs=2),
    strategies.boxes([x, y]),
    st.lists(st.integers(-2, 2), min_size=3, max_size=3),
    st.data(),
)
def test_no_point_beats_the_maximum(net, box, weights, data):
    f = net(x, y) - weights[0] * x * x - weights[1] * x * y - weights[2] * y * y
    found = en.maximize(f, on=box)
    assert f.at(found.point) == found.value >= f.at(data.draw(strategies.points(box)))


def test_what_cannot_be_done():
    assert "bounded" in en.maximize(en.sin(x)).reason
    assert "time limit" in en.maximize(c.gate(x, y, 30) - x * y, on=SQUARE, timeout=0.2).reason
    with pytest.raises(en.EmptyDomain):
        en.maximize(x, on=[x > 1, x < 1])
    with pytest.raises(ValueError, match="no bound near"):
        en.minimize(en.log(x), on=UNIT)
    with pytest.raises(ValueError, match="not positive"):
        en.maximize(en.sqrt(x - 2), on=UNIT)
    with pytest.raises(ValueError, match="is a symbol"):
        en.maximize(c.square(x, en.size("n")), on=UNIT)
    with pytest.raises(ValueError, match="width"):
        en.maximize(x, on=UNIT, width=0)


def test_a_net_with_a_root_is_enclosed():
    net = en.Net(1, (Root(0, ExactArray([1], [2]), ExactArray([1], [-1])), Relu(1)))
    found = en.maximize(net, on=(0, 1))
    assert found.status == "enclosed" and (found.low + 1) ** 2 < 2 < (found.high + 1) ** 2 and found.proof
    slope = en.lipschitz(net, on=(0, 1))
    assert 1.99 < slope.low**2 < 2 < slope.high**2 < 2.01 and slope.proof
    with pytest.raises(ValueError, match="irrational square roots"):
        en.is_convex(net, on=(0, 1))
