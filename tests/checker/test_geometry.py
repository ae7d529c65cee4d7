"""The geometric routines against brute force and z3."""

from fractions import Fraction
from itertools import combinations, product
from math import gcd, prod

import z3
from hypothesis import example, given, settings
from hypothesis import strategies as st

from exactnets.checker.cells import Cone, as_matrix, dot, is_void, low_point, stays_above, sturm
from exactnets.checker.cells.curves import flattened
from exactnets.checker.cells.quadratics import image

from .kit import SIGNS, idle

small = st.integers(-2, 2)
words = st.sampled_from([">=", ">=", ">=", ">", ">", "=="])
Y = [1, *z3.Reals("y1 y2 y3")]


def cuts(dimension, most):
    return st.lists(st.tuples(st.tuples(*[small] * (dimension + 1)), words), max_size=most)


def polys(dimension, order):
    monomials = st.lists(st.integers(1, dimension), max_size=order).map(lambda axes: tuple(sorted(axes)))
    return st.dictionaries(monomials, st.sampled_from([1, 2, 3, -1, -2]), min_size=1, max_size=5)


def at(poly, point):
    return sum((c * prod(point[axis] for axis in monomial) for monomial, c in poly.items()), z3.RealVal(0))


def inside(conditions):
    return [SIGNS[word](z3.RealVal(0) + dot(normal, Y), 0) for normal, word in conditions]


def satisfiable(*conditions):
    solver = z3.SolverFor("QF_NRA")
    solver.add(*conditions)
    verdict = solver.check()
    assert verdict != z3.unknown
    return verdict == z3.sat


def cell(dimension, conditions):
    cone = Cone.space(dimension)
    for normal, word in conditions:
        cone = cone and cone.where(normal, word, idle)
    return cone


@st.composite
def pointed_cells(draw, dimensions=(1, 2)):
    """A cell without lines: often unbounded, open at some faces, or flat."""
    dimension = draw(st.sampled_from(dimensions))
    conditions = [
        (
            (draw(st.integers(0, 2)), *(int(i == j) for j in range(dimension))),
            draw(st.sampled_from([">=", ">"])),
        )
        for i in range(dimension)
    ]
    for cut in draw(cuts(dimension, 3)):
        if cell(dimension, [*conditions, cut]):
            conditions.append(cut)
    return dimension, conditions


def determinant(rows):
    if not rows:
        return 1
    minors = ([row[:j] + row[j + 1 :] for row in rows[1:]] for j in range(len(rows)))
    return sum((-1) ** j * rows[0][j] * determinant(minor) for j, minor in enumerate(minors))


def primitive(vector):
    return tuple(entry // gcd(*vector) for entry in vector)


# On a flat square even opposite corners share enough planes to pass for an edge.
FLAT_SQUARE = [(0, 0, 0, 1), (0, 0, 0, -1), (1, 1, 0, 0), (1, -1, 0, 0), (1, 0, 1, 0), (1, 0, -1, 0)]


@settings(max_examples=150)
@example([(normal, False) for normal in [*FLAT_SQUARE, (0, 1, 0, 0)]])
@given(st.lists(st.tuples(st.tuples(*[st.integers(-1, 1)] * 4), st.booleans()), max_size=7))
def test_rays_are_exactly_the_extreme_ones(planes):
    """Entries of -1, 0 and 1 make most cuts pass through vertices, repeat or flatten the cone."""
    cone = Cone.space(3)
    for normal, below in planes:
        cone = cone.halves(normal, idle)[below]
    assert all(dot(normal, line) == 0 for normal in cone.normals for line in cone.lines)
    for ray, mask in zip(cone.rays, cone.tight, strict=True):
        assert mask == sum(1 << bit for bit, normal in enumerate(cone.normals) if dot(normal, ray) == 0)
    while cone.lines:
        cone = cone.halves(cone.lines[0], idle)[0]
    expected = set()
    for rows in combinations([tuple(normal) for normal in cone.normals], 3):
        cross = [(-1) ** j * determinant([row[:j] + row[j + 1 :] for row in rows]) for j in range(4)]
        for ray in (cross, [-entry for entry in cross]):
            if any(ray) and all(dot(normal, ray) >= 0 for normal in cone.normals):
                expected.add(primitive(ray))
    assert sorted(map(primitive, cone.rays)) == sorted(expected)


@given(cuts(3, 6), st.tuples(*[small] * 4))
def test_emptiness_and_sides(conditions, normal):
    cone = cell(3, conditions)
    assert (cone is not None) == satisfiable(*inside(conditions))
    if cone:
        below, above = (
            satisfiable(*inside([*conditions, ([sign * entry for entry in normal], ">")])) for sign in (-1, 1)
        )
        assert cone.side(normal) == (1 if not below else -1 if not above else 0)


@settings(max_examples=120)
@given(pointed_cells((1, 2, 2, 3)), st.booleans(), st.data())
def test_low_point_is_exact(drawn, or_zero, data):
    dimension, conditions = drawn
    cone, size = cell(*drawn), dimension + 1
    # Sums of squares touch zero without crossing it, which is the hard case.
    rows = data.draw(st.lists(st.tuples(*[small] * size), min_size=1, max_size=size))
    extra = as_matrix(data.draw(st.one_of(st.just({}), polys(dimension, 2))), size)
    form = [
        [8 * sum(row[i] * row[j] for row in rows) + extra[i][j] for j in range(size)] for i in range(size)
    ]
    value = z3.RealVal(0) + dot(image(form, Y), Y)
    point = low_point(cone, form, or_zero, idle)
    if point is None:
        assert not satisfiable(*inside(conditions), value <= 0 if or_zero else value < 0)
    else:
        assert all(dot(normal, point) >= 0 for normal in cone.normals)
        if (height := dot(image(form, point), point)) >= 0:
            assert or_zero and height == 0 and point[0] > 0
            assert all(SIGNS[word](dot(normal, point), 0) for normal, word in conditions)


@settings(max_examples=150)
@given(pointed_cells(), st.booleans(), st.data())
def test_bernstein_never_errs_towards_positive(drawn, strictly, data):
    poly = {(1, 1, 1): 1, **data.draw(polys(drawn[0], 4))}
    if stays_above(cell(*drawn), poly, strictly, idle):
        assert not satisfiable(*inside(drawn[1]), at(poly, Y) <= 0 if strictly else at(poly, Y) < 0)


def test_bernstein_is_strict_only_where_the_zeros_are_excluded():
    for first, second in [(">", ">"), (">", ">="), (">=", ">"), (">=", ">=")]:
        cone = cell(2, [((0, 1, 0), first), ((0, 0, 1), second)])
        assert stays_above(cone, {(1, 1, 1): 1}, False, idle)
        assert stays_above(cone, {(1, 1, 1): 1}, True, idle) == (first == ">")


def test_a_curve_that_only_touches_the_cell():
    plane = cell(2, [((1, 1, 0), ">="), ((1, 0, 1), ">=")])
    assert [is_void(plane, [(word, {(1, 1): -1})], idle) for word in (">", ">=", "==")] == [
        True,
        False,
        False,
    ]


@settings(max_examples=80)
@given(pointed_cells(), st.data())
def test_curves_on_a_cell(drawn, data):
    drawn_curves = data.draw(st.lists(st.tuples(words, polys(drawn[0], 3)), min_size=1, max_size=2))
    curves = [(word, {(1, 1): 1, **poly}) for word, poly in drawn_curves]
    cone = cell(*drawn)
    void = is_void(cone, curves, idle)
    # On a segment or a half-line the answer is exact.
    if void or len(cone.rays) <= 2:
        assert void != satisfiable(*inside(drawn[1]), *(SIGNS[word](at(p, Y), 0) for word, p in curves))


@settings(max_examples=200)
@given(
    st.lists(st.tuples(st.tuples(*[small] * 4), st.sampled_from(["==", "==", ">=", ">"])), max_size=3),
    st.data(),
)
def test_flattening_keeps_exactly_the_same_points(conditions, data):
    def holds(cone, curves, point):
        sides = [
            (">" if cone.strict >> bit & 1 else ">=", dot(n, point)) for bit, n in enumerate(cone.normals)
        ]
        sides += [(word, sum(c * prod(point[i] for i in m) for m, c in p.items())) for word, p in curves]
        return all(SIGNS[word](value, 0) for word, value in sides)

    curves = data.draw(st.lists(st.tuples(words, polys(3, 3)), min_size=1, max_size=2))
    if cone := cell(3, conditions):
        flat = flattened(cone, curves, idle)
        for point in product([1], *[range(-2, 3)] * 3):
            assert holds(cone, curves, point) == bool(flat and holds(*flat, point))


# Roots at both ends, at the first midpoint, at a third, at an irrational, and nowhere.
FACTORS = [[1, 0], [1, -1], [2, -1], [3, -1], [2, 0, -1], [1, 0, 1], [-1], [10, -7]]


@settings(max_examples=120)
@given(st.lists(st.tuples(words, st.lists(st.sampled_from(FACTORS), max_size=4)), min_size=1, max_size=3))
def test_sturm_is_exact(conditions):
    dense, wanted = [], [Y[1] >= 0, Y[1] <= 1]
    for word, factors in conditions:
        poly = [Fraction(1)]
        for factor in factors:
            terms = [(i + j, a * b) for i, a in enumerate(poly) for j, b in enumerate(factor)]
            poly = [sum(c for k, c in terms if k == power) for power in range(len(poly) + len(factor) - 1)]
        dense.append((word, poly))
        wanted.append(SIGNS[word](at({(1,) * k: int(c) for k, c in enumerate(reversed(poly))}, Y), 0))
    assert sturm.can_hold(dense, idle) == satisfiable(*wanted)


def test_sturm_on_the_zero_polynomial():
    assert [sturm.can_hold([(word, [])], idle) for word in (">=", "==", ">")] == [True, True, False]
