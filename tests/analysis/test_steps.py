"""SymPy's step functions as targets, against SymPy and mpmath."""

import itertools
import math
import pickle
import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from matplotlib.figure import Figure
from sympy import Eq, Heaviside, Ne, Piecewise, Rational, sign

import exactnets as en
from exactnets import Q, checker, from_sympy, relu
from exactnets.formats.formula import parse_formula
from exactnets.numeric.program import Program

X, Y = sympy.symbols("x y", real=True)
x, y, w = en.variables("x y w")
unit, line, square = {x: (0, 1)}, {x: (-2, 2)}, {x: (-2, 2), y: (-2, 2)}
third = from_sympy(Heaviside(X - Rational(1, 3)))
ramp = en.clamp(10 * (x - Q(1, 3)) + Q(1, 2), 0, 1)
disc = from_sympy(Piecewise((1, X**2 + Y**2 <= 1), (0, True)))

TARGETS = [
    Heaviside(X),
    Heaviside(X - Y, 0) + 3 * Heaviside(Y, 1) + Heaviside(1 - X, Rational(1, 3)),
    sign(X * Y) * X,
    sign(sympy.Max(X, 0)),
    Heaviside(Heaviside(X) - Y),
    Piecewise((0, X < 0), (X + Rational(1, 10**30), True)),
    Piecewise((1, Eq(X, 2)), (0, True)),
    Piecewise((1, Eq(X, 1) & Eq(Y, 2)), (0, True)),
    Piecewise((X, Ne(X, Y)), (7, True)),
    Piecewise((Y, X > 0), (0, True)),
    Piecewise((X, (X > 0) & (Y > 0)), (0, True)),
    Piecewise((1, X > 0), (2, X < 0), (3, Eq(X, 0))),
    Piecewise((2, X**2 < 2), (X**2, True)),
    Piecewise((1 / X, X > 1), (1, True)),
    Piecewise((X * Y, (X > 0) & (Y > 0)), (0, True)),
    Piecewise((1, (X < -1) | (Y >= 1)), (2, X**2 + Y**2 <= 1), (Piecewise((3, X < Y), (Y, True)), True)),
    Piecewise((0, X <= 0), (sympy.sqrt(X), sympy.log(X) < 0), (1 / X, True)),
]


@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_values_are_sympys_also_at_the_jumps(target):
    f = pickle.loads(pickle.dumps(from_sympy(target)))
    again = from_sympy(f.to_sympy())
    for a, b in itertools.product([-2, -1, 0, Rational(1, 4), 1, 2], repeat=2):
        expected = target.subs({X: a, Y: b}) if a > 0 or not target.has(sympy.log) else 0
        assert f.at({x: a, y: b}) == again.at({x: a, y: b}) == Q(expected)


def test_heaviside_and_sign_keep_their_names():
    assert third.to_sympy() == Heaviside(X - Rational(1, 3))
    assert from_sympy(sign(X)).to_sympy() == sign(X)
    assert repr(third).startswith("heaviside(x - 1/3)")
    assert parse_formula("heaviside(x) + sign(x - 1)", {"x": x}).at({x: 0}) == Q(-1, 2)


def random_target(generator):
    """Polynomials between rational jumps, with a value of its own at some."""
    cuts = sorted(Rational(k, 4) for k in generator.sample(range(-8, 9), 3))
    pieces = [sum(generator.randint(-3, 3) * X**k for k in range(3)) for _ in range(4)]
    cases = [(p, generator.choice([c > X, c >= X])) for p, c in zip(pieces, cuts, strict=False)]
    extra = generator.choice([Heaviside, sign])(X - generator.choice(cuts))
    ends = itertools.pairwise([-2, *cuts, 2])
    inside = [(p + extra.subs(X, (a + b) / 2), a, b) for p, (a, b) in zip(pieces, ends, strict=True) if a < b]
    return Piecewise(*cases, (pieces[-1], True)) + extra, inside, cuts


@pytest.mark.parametrize("seed", range(12))
def test_integrals_and_suprema_of_random_targets(seed):
    target, inside, cuts = random_target(random.Random(seed))
    f = from_sympy(target)
    total = Q(sum(sympy.integrate(p, (X, a, b)) for p, a, b in inside))
    assert en.integrate(f, on=line) == total
    assert en.lp_norm(f, 2, on=line) ** 2 == sum(sympy.integrate(p * p, (X, a, b)) for p, a, b in inside)
    assert en.prove(en.integral(f, on=line) == total)
    assert not en.prove(en.integral(f, on=line) > total)

    turns = [t for p, a, b in inside for t in sympy.solve(p.diff(X), X) if a < t < b]
    reached = max(target.subs(X, t) for t in [-2, 2, *cuts, *turns, *((a + b) / 2 for _, a, b in inside)])
    top = Q(max(reached, *(p.subs(X, end) for p, *ends in inside for end in ends)))
    found = en.maximize(f, on=line)
    assert (found.value, found.attained) == (top, reached == top)
    assert en.prove(f <= top, on=line)
    assert bool(en.prove(f < top, on=line)) is not found.attained
    refuted = en.prove(f <= top - Q(1, 10**20), on=line)
    assert target.subs(X, refuted.counterexample[x]) > top - Q(1, 10**20)


def test_the_error_of_a_ramp():
    error = en.Net.from_expr(ramp, [x])(x) - third
    assert [en.lp_norm(error, p, on=unit) for p in (1, math.inf)] == [Q(1, 40), Q(1, 2)]
    assert en.lp_norm(error, 1) == Q(1, 40)
    found = en.maximize(abs(error), on=unit)
    assert repr(found) == "supremum 1/2, not attained, but approached at x = 1/3"
    assert found.certificate.proves(abs(error) < Q(1, 2), on=unit)
    assert en.maximize(abs(ramp - from_sympy(Heaviside(X - Rational(1, 3), 1))), on=unit).attained


def test_the_error_of_a_ramp_of_any_width():
    error, n = en.clamp(x / w + Q(1, 2), 0, 1) - from_sympy(Heaviside(X)), en.size("n")
    assert en.prove(en.integral(abs(error), over=x) == w / 4, on=w > 0)
    assert en.prove(en.lp_norm(error, 2, over=x) ** 2 == w / 12, on=w > 0)
    assert en.prove(abs(error) < Q(1, 2), on=w > 0)
    assert en.prove(en.integral(abs(error), on=line) == w / 4, on=w > 0).counterexample[w] > 4
    steep = en.clamp(2**n * x + Q(1, 2), 0, 1) - from_sympy(Heaviside(X))
    assert en.prove(en.integral(abs(steep), on=line) == 2**-n / 4)
    assert en.prove(en.integral(from_sympy(Heaviside(X - Y)), on=unit) == 1 - y, on={y: (0, 1)})


def test_a_jump_on_a_set_with_volume_counts():
    assert en.integrate(flat := from_sympy(Heaviside(sympy.Max(X, 0))), on=line) == 3
    assert en.prove(en.integral(flat, on=line) == 3)
    tilted = en.integral(from_sympy(Heaviside(X * Y)), on=line)
    assert tilted.at({y: 0}) == tilted.at({y: 5}) == 2
    assert en.integral(from_sympy(Heaviside(X * Y) ** 2), on=line).at({y: 0}) == 1


def test_claims_that_fail_only_at_the_jump():
    assert en.prove((third == 0) | (third == 1)).counterexample == {x: Q(1, 3)}
    assert en.prove(from_sympy(sign(X)) ** 2 == 1).counterexample == {x: 0}
    assert en.prove(from_sympy(Piecewise((1, X > 0), (0, True))) == 1, on=x >= 0).counterexample == {x: 0}
    assert en.prove(from_sympy(Piecewise((1, X >= 0), (0, True))) == 1, on=x >= 0)
    assert not en.prove(disc * (x * x + y * y) < 1, on=square)
    spike = from_sympy(Piecewise((5, Eq(X**2, 2)), (0, True)))
    assert en.prove(spike <= 1, on={x: (0, 2)}).counterexample == {x: sympy.sqrt(2)}
    assert (en.lp_norm(spike, math.inf, on=line), en.lp_norm(spike, 1, on=line)) == (5, 0)


def test_the_certificate_stands_without_the_prover():
    claim = abs(ramp - third) < Q(1, 2)
    certificate = en.prove(claim, on=unit).certificate
    checker.check(certificate.data, reference=True)
    assert certificate.proves(claim, on=unit)
    assert not certificate.proves(abs(ramp - third) < Q(1, 3), on=unit)


def test_indicators_in_the_plane():
    half = from_sympy(Heaviside(X + Y - 1))
    inner = from_sympy(Piecewise((1, (X > 0) & (X < 1) & (Y >= 0) & (Y <= 1)), (0, True)))
    assert (en.integrate(half, on=square), en.integrate(inner * x)) == (Q(9, 2), Q(1, 2))
    assert en.prove(en.integral(abs(half - en.clamp(x + y, 0, 1)), on=square) == Q(5, 3))
    assert en.prove(en.integral(inner * x, on=square) == Q(1, 2))
    found = en.maximize(inner * (x + y))
    assert (found.value, found.attained) == (2, False)
    assert math.pi in en.integrate(disc, width=Q(1, 100))
    top = en.maximize(disc * (x + y), on=square)
    assert top.low <= math.sqrt(2) <= top.high
    assert (disc * (x + y)).at(top.point) >= top.low


def test_a_case_that_only_touches_the_domain():
    assert en.maximize(from_sympy(Heaviside(X**2 + Y**2 - 8)), on=square).value == Q(1, 2)
    found = en.maximize(abs(disc - en.clamp(2 - abs(x) - abs(y), 0, 1)), on=square)
    assert found.low <= 1 <= found.high


@pytest.mark.parametrize(
    ("target", "cuts"),
    [
        (Piecewise((sympy.sqrt(X), X > 0), (sympy.exp(X), True)), [0]),
        (Piecewise((sympy.log(X), X >= 1), (sympy.sin(X), True)), [1]),
        (Piecewise((sympy.sqrt(2 - X**2), X**2 < 2), (1, True)), [-math.sqrt(2), math.sqrt(2)]),
        (Piecewise((X, sympy.pi / 2 > X), (-1, True)), [math.pi / 2]),
        (sign(sympy.cos(X)) * X**2, [-math.pi / 2, math.pi / 2]),
    ],
    ids=str,
)
def test_smooth_pieces_and_jumps(target, cuts):
    f, plain = from_sympy(target), sympy.lambdify(X, target, "mpmath")
    total = en.integrate(f, on=line, width=Q(1, 10**4))
    # The enclosure may be narrower than the rounding of floats.
    assert total.low - 1e-12 <= float(mpmath.quad(plain, [-2, *cuts, 2])) <= total.high + 1e-12
    places = [*np.linspace(-2, 2, 401), *(cut + side for cut in cuts for side in (-1e-9, 1e-9))]
    top, found = float(max(map(plain, places))), en.maximize(f, on=line, width=Q(1, 1000))
    assert found.low - 1e-6 <= top <= found.high
    assert f.at(found.point) >= found.low
    assert en.prove(f <= found.high + Q(1, 100), on=line)
    assert not en.prove(f <= found.low - Q(1, 100), on=line)
    estimate = en.estimate_lp(f, 2, on=line, samples=2**14)
    assert estimate.low <= mpmath.sqrt(mpmath.quad(lambda t: plain(t) ** 2, [-2, *cuts, 2])) <= estimate.high
    assert float(en.evaluate_mp(f, {x: Q(7, 4)})) == pytest.approx(float(plain(1.75)))


def test_a_piece_must_be_defined_where_it_counts():
    f = from_sympy(Piecewise((sympy.sqrt(X), X > -1), (0, True)))
    assert f.at({x: -2}) == 0
    for use in (en.integrate, en.maximize, lambda f, on: en.prove(f >= 0, on=on)):
        with pytest.raises(ValueError, match="negative|not positive|undefined"):
            use(f, on=line)


def test_a_step_in_a_domain_a_named_function_or_a_loop():
    named = en.function(lambda t: t * third.subs({x: t}))
    assert en.integrate(x, on=en.box(unit).where(third > 0)) == en.integrate(named(x), on=unit) == Q(4, 9)
    assert en.prove(x >= Q(1, 3), on=third > 0)
    looped = en.recurrence(x, lambda t: named(t) / 2)
    assert en.integrate(looped.after(2), on=unit) == Q(5, 72)
    assert en.prove(looped.after(2) <= x / 4, on=unit)


def test_a_long_staircase():
    count = 40
    stairs = from_sympy(Piecewise(*((k, Rational(k + 1, count) > X) for k in range(count)), (count, True)))
    assert en.lp_norm(count * x - stairs, 1, on=unit) == Q(1, 2)
    assert en.prove((count * x - stairs < 1) & (count * x >= stairs), on=unit)


def test_a_box_in_many_variables_is_read_without_listing_its_faces():
    names = sympy.symbols("x1:9")
    f = from_sympy(Piecewise((names[0], sympy.And(*((t > 0) & (t < 1) for t in names))), (0, True)))
    point = dict.fromkeys(en.variables("x", 8), Q(1, 2))
    assert (f.at(point), f.at(point | {en.variable("x8"): 1})) == (Q(1, 2), 0)


def test_a_net_with_many_inputs_against_a_half_space():
    generator, xs = np.random.default_rng(0), en.variables("x", 10)
    layers = [
        (generator.normal(size=(6, 10)), generator.normal(size=6)),
        (generator.normal(size=(1, 6)), [0]),
    ]
    f, cube = en.Net.from_layers(layers)(*xs), en.box(dict.fromkeys(xs, (-1, 1)))
    gap = xs[0] + xs[1] - Q(1, 2)
    found = en.maximize(f - 100 * from_sympy(Heaviside(X)).subs({x: gap}), on=cube)
    assert found.value == en.maximize(f, on=cube.where(gap <= 0)).value


@pytest.mark.parametrize("size", [Q(1, 2), Q(1, 10**3), Q(1, 10**7)])
def test_estimates_find_narrow_features(size):
    side = Rational(size)
    near = (abs(X - Rational(1, 3)) < side) & (abs(Y - 1) < side)
    cases = [
        (en.clamp((x - Q(1, 3)) / size + Q(1, 2), 0, 1) - third, unit, size / 4),
        (third - third.subs({x: x - size}), unit, size),
        (from_sympy(Piecewise((1, near), (0, True))), square, 4 * size**2),
        (disc.subs({x: (x - 1) / size, y: y / size}), square, math.pi * size**2),
    ]
    for f, on, exact in cases:
        estimate = en.estimate_lp(f, 1, on=on, samples=2**14)
        assert estimate.low <= exact <= estimate.high


def test_a_graph_is_broken_at_a_jump():
    ax = en.plot_error(ramp, against=third, on=unit, ax=Figure().add_subplot())
    xs, ys = ax.lines[0].get_data()
    assert (np.nanmin(ys), np.nanmax(ys)) == pytest.approx((-0.5, 0.5))
    assert np.nanmax(np.abs(np.diff(ys))) < 0.1
    assert ax.collections[0].get_offsets().tolist() == [[1 / 3, 0]]
    assert abs(ax.lines[-1].get_ydata()[0]) == pytest.approx(0.5)
    assert "sup" in ax.get_legend().get_texts()[0].get_text()
    image = en.plot(disc, on=square, ax=Figure().add_subplot()).images[0].get_array()
    assert 16 * image.mean() == pytest.approx(math.pi, rel=0.01)


@pytest.mark.parametrize(
    "use",
    [
        lambda f: en.Net.from_expr(f, [x]),
        lambda f: en.lipschitz(f, on=unit),
        lambda f: en.lipschitz(f, on=unit, certified=True),
        lambda f: en.is_monotone(f, on=unit),
        lambda f: en.is_convex(f, on=unit),
        lambda f: en.linear_pieces(f, on=unit),
        lambda f: en.breakpoints(f, on=unit),
        en.architecture,
    ],
)
def test_what_needs_continuity_says_so(use):
    with pytest.raises(ValueError, match="may jump where x - 1/3 = 0"):
        use(relu(x) + third)


def test_sympys_own_expression_is_refused_with_the_remedy():
    with pytest.raises(TypeError, match="en.from_sympy"):
        x - Heaviside(X)
    assert isinstance(third.at({x: 1}), Fraction)


def test_a_long_staircase_is_estimated_in_long_batches(monkeypatch):
    stairs = [(Rational(k % 7), Rational(k + 1, 100) > X) for k in range(99)]
    sizes, run = [], Program.on_floats
    monkeypatch.setattr(Program, "on_floats", lambda *given: sizes.append(len(given[1])) or run(*given))
    estimate = en.estimate_lp(from_sympy(Piecewise(*stairs, (0, True))), 1, on=unit, samples=2**17)
    assert estimate.low <= sum(height for height, _ in stairs) / 100 <= estimate.high
    assert max(sizes) == 2**13
