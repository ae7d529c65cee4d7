"""Lipschitz constants, monotonicity and nearly equal nets, on many inputs and against the cell walk."""

import math
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import linprog

import exactnets as en
from exactnets import Q, checker
from exactnets.prover.slopes.centres import centres

NORMS = [1, 2, math.inf]


def random_layers(*sizes, seed=0):
    random = np.random.default_rng(seed)
    return [
        ((random.normal(size=(n, m)) / m**0.5).astype("f4"), (random.normal(size=n) / 10).astype("f4"))
        for m, n in pairwise(sizes)
    ]


def halved(layers):
    return [(W.astype("f2"), b.astype("f2")) for W, b in layers]


def small_net(seed):
    """By turns: any weights, whole ones with many ties, no biases, and mostly positive with zeros."""
    random, layers = np.random.default_rng(seed), []
    sizes = [random.integers(1, 4), *random.integers(1, 5, random.integers(1, 4)), random.integers(1, 4)]
    for m, n in pairwise(sizes):
        W, b = random.normal(size=(n, m)).astype("f4"), (random.normal(size=n) / 2).astype("f4")
        thinned = np.where(random.random(W.shape) < 0.85, abs(W), W) * (random.random(W.shape) < 0.8)
        layers.append([(W, b), (W.round(), b.round()), (W, 0 * b), (thinned, b)][seed % 4])
    sides = [(-1, 1), (0, 1), (Q(-1, 3), Q(1, 10)), (Q(1, 3), Q(1, 3))]
    return layers, [sides[random.integers(4 if axis else 3)] for axis in range(sizes[0])]


def rate(net, points, norm):
    x, y = ([*point.values()] for point in points)
    rise = np.subtract(net(x), net(y), dtype=object).ravel() if net.n_outputs > 1 else [net(x) - net(y)]
    return np.linalg.norm(np.array(rise, float), norm) / np.linalg.norm(np.subtract(x, y).astype(float), norm)


def reaches(net, found, norm):
    """Exactly."""

    def size(steps):
        return max(map(abs, steps)) if norm == math.inf else sum(abs(step) ** norm for step in steps)

    x, y = ([*point.values()] for point in found.points)
    rise = np.subtract(np.ravel(net(x)), np.ravel(net(y)))
    return x != y and size(rise) >= found.low ** (2 if norm == 2 else 1) * size(np.subtract(x, y))


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("digits", [6, 12, 30])
def test_the_points_reach_the_constant_of_a_narrow_cell(norm, digits):
    first = [[1, 1], [1, 1], [1, 0]], [Q(-1, 3), Q(-1, 3) - Q(1, 10**digits), 1]
    net = en.Net.from_layers([first, ([[5, -5, 1]], [0])])
    found = en.lipschitz(net, on=[(0, 1)] * 2, norm=norm, certified=True)
    assert found.low >= 6 and reaches(net, found, norm)
    assert all(0 <= x <= 1 for point in found.points for x in point.values())


def extensions(result):
    return checker.extensions_used(result.certificate.data)


@pytest.mark.parametrize(("inputs", "bias", "side"), [(10, None, (-1, 1)), (20, 1, (0, 1))])
def test_positive_weights_and_a_single_cell(inputs, bias, side):
    layers = [(abs(W), b if bias is None else 0 * b + bias) for W, b in random_layers(inputs, 16, 16, 1)]
    net, gradient = (
        en.Net.from_layers(layers),
        np.linalg.multi_dot([W.astype(float) for W, _ in layers[::-1]]),
    )
    for on in ([side] * inputs, None):
        assert float(en.lipschitz(net, on=on)) == pytest.approx(np.linalg.norm(gradient), rel=1e-13)
        en.is_monotone(net, on=on).certificate.check(reference=True)
    assert isinstance(en.lipschitz(net, on=[side] * inputs, norm=1), Fraction)


@pytest.mark.parametrize("seed", range(32))
def test_the_search_agrees_with_the_cell_walk(seed):
    layers, on = small_net(seed)
    net = en.Net.from_layers(layers)
    for norm in NORMS:
        found = en.lipschitz(net, on=on, norm=norm, certified=True)
        assert found.value == en.lipschitz(net, on=on, norm=norm)
        assert found.low <= found.high <= found.low * (1 + Q(1, 10**14))
        assert float(found) == pytest.approx(float(found.value), rel=1e-13)
        assert not found.value or rate(net, found.points, norm) == pytest.approx(float(found), rel=1e-6)
        assert not found.value or reaches(net, found, norm)
        found.certificate.check(reference=True)
    for options in ({}, {"variables": 0}, {"variables": 0, "decreasing": True}):
        finding = en.is_monotone(net, on=on, certified=True, **options)
        assert bool(finding) == bool(en.is_monotone(net, on=on, **options))
        if finding:
            finding.certificate.check(reference=True)
        else:
            x, y = ([*point.values()] for point in finding.counterexample)
            sign = -1 if "decreasing" in options else 1
            assert all(low <= a <= b <= high for a, b, (low, high) in zip(x, y, on, strict=True))
            assert min(sign * (np.ravel(net(y)) - np.ravel(net(x)))) < 0


def test_a_slope_of_exactly_zero_does_not_defeat_monotonicity():
    (W, b), *rest = [(abs(W), b) for W, b in random_layers(30, 16, 16, 2)]
    W[:, :5] = 0
    W[0], b[0] = -1, -40  # A dead unit.
    net = en.Net.from_layers([(W, b), *rest])
    assert en.is_monotone(net, on=[(-1, 1)] * 30)
    assert en.is_monotone(net, on=[(-1, 1)] * 30, variables=range(5), decreasing=True)
    assert not en.is_monotone(net, on=[(-1, 1)] * 30, variables=range(6), decreasing=True)


@pytest.mark.parametrize("norm", NORMS)
def test_an_enclosure_when_time_runs_out(norm):
    net = en.Net.from_layers(random_layers(32, 48, 48, 3))
    found = en.lipschitz(net, on=[(-1, 1)] * 32, norm=norm, timeout=3)
    assert isinstance(found, en.Enclosure) and found.value is None
    assert 0 < found.low <= rate(net, found.points, norm) < found.high
    assert found.proof.status == "proved" and extensions(found) == ["slopes"]


def claim_of(net, norm, bound, low=-1):
    xs, ys = en.variables("x", net.n_inputs), en.variables("y", net.n_inputs)

    def size(first, second):
        steps = [a - b for a, b in zip(np.ravel(first), np.ravel(second), strict=True)]
        return sum(d**2 for d in steps) if norm == 2 else (sum if norm == 1 else en.maximum)(map(abs, steps))

    claim = size(net(*xs), net(*ys)) <= (bound**2 if norm == 2 else bound) * size(xs, ys)
    return claim, en.box(dict.fromkeys(xs + ys, (low, 1)))


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("norm", NORMS)
def test_the_claim_as_a_user_writes_it(norm, outputs):
    net = en.Net.from_layers(random_layers(200, 6, 4, outputs))
    found = en.lipschitz(net, on=[(-1, 1)] * 200, norm=norm, certified=True)
    claim, on = claim_of(net, norm, found.high)
    result = en.prove(claim, on=on)
    assert extensions(result) == ["slopes"] and result.certificate.proves(claim, on=on)
    assert en.prove(claim_of(net, norm, found.low * Q(999, 1000))[0], on=on).status == "refuted"


def test_monotonicity_as_a_user_writes_it():
    f = en.Net.from_layers([(abs(W), b) for W, b in random_layers(40, 32, 32, 2)])
    xs, ys = en.variables("x", 40), en.variables("y", 40)
    on, order = en.box(dict.fromkeys(xs + ys, (-1, 1))), [x <= y for x, y in zip(xs, ys, strict=True)]
    (a, b), (c, d), (e, _) = f(*xs), f(*ys), f(ys[0], *xs[1:])
    assert extensions(en.prove([a <= c, b - d <= 0], on=on.where(*order))) == ["slopes"]
    assert extensions(en.prove(-c <= -a, on=on.where(*order))) == ["slopes"]
    assert extensions(en.prove(en.implies(order[0], a <= e), on=on)) == ["slopes"]
    assert en.prove(c <= a, on=on.where(*order)).status == "refuted"
    assert en.prove(a <= c, on=on.where(*order[1:])).status == "refuted"


def test_an_executor_changes_nothing():
    net, on = en.Net.from_layers(random_layers(10, 10, 10, 1)), [(-1, 1)] * 10
    with ThreadPoolExecutor(2) as pool:
        shared = en.lipschitz(net, on=on, certified=True, executor=pool)
    assert shared.value and shared.certificate == en.lipschitz(net, on=on, certified=True).certificate


def test_bad_requests():
    x, y = en.variables("x y")
    with pytest.raises(ValueError, match="on a box"):
        en.lipschitz(x + y, on=x <= y, certified=True)
    with pytest.raises(en.Undecided, match="piecewise-linear"):
        en.is_monotone(x * y, certified=True)
    with pytest.raises(ValueError, match="linear"):
        en.lipschitz(sum(t * t for t in en.variables("t", 13)))
    with pytest.raises(TypeError, match="executor= takes"):
        en.lipschitz(x, executor=2)
    with pytest.raises(ValueError, match="cannot be negative"):
        en.equivalent(x, x, within=-1)
    with pytest.raises(ValueError, match="no translation"):
        en.lipschitz(x, certified=True).certificate.to_lean()


def test_a_net_is_close_to_its_float16_copy():
    layers, xs = random_layers(64, 32, 32, 1), en.variables("x", 64)
    f, g, on = en.Net.from_layers(layers), en.Net.from_layers(halved(layers)), dict.fromkeys(xs, (0, 1))
    assert extensions(en.prove(abs(f(*xs) - g(*xs)) <= Q(1, 100), on=on)) == ["slopes"]
    assert en.prove(abs(f(*xs) - g(*xs)) <= Q(1, 10**4), on=on).status == "refuted"


def test_units_may_be_removed_and_reordered():
    (W, b), (V, c), last = random_layers(40, 32, 32, 3)
    V[:, :4] /= 1000
    kept = np.random.default_rng(0).permutation(range(4, 32))
    f = en.Net.from_layers([(W, b), (V, c), last])
    g = en.Net.from_layers([(W[kept], b[kept]), (V[:, kept] * (abs(V[:, kept]) > 1e-3), c), last])
    for first, second in ((f, g), (g, f)):
        assert extensions(en.equivalent(first, second, on=[(0, 1)] * 40, within=Q(1, 20))) == ["slopes"]


def test_a_copy_keeps_the_class_where_the_margin_is_clear():
    layers, xs = random_layers(64, 32, 32, 3), en.variables("x", 64)
    ours, theirs = en.Net.from_layers(layers)(*xs), en.Net.from_layers(halved(layers))(*xs)
    is_clear = (ours[0] >= ours[1] + Q(1, 50)) & (ours[0] >= ours[2] + Q(1, 50))
    claim = en.implies(is_clear, (theirs[0] > theirs[1]) & (theirs[0] > theirs[2]))
    assert extensions(en.prove(claim, on=dict.fromkeys(xs, (0, 1)))) == ["slopes"]


def test_halving_the_box_sharpens_the_bound():
    layers, on = random_layers(3, 32, 32, 32, 1), [(-1, 1)] * 3
    f, g = en.Net.from_layers(layers), en.Net.from_layers(halved(layers))
    points = np.random.default_rng(0).uniform(-1, 1, (5000, 3))
    within = Fraction(float(abs(f.evaluate(points) - g.evaluate(points)).max())) * Q(3, 2)
    (theorem,) = en.equivalent(f, g, on=on, within=within).certificate.data["theorems"]
    (((rule, *_, tree),),) = theorem["proof"]["steps"]
    assert rule == "twins" and len(tree) > 1


def test_a_query_about_two_networks(tmp_path):
    layers, names = random_layers(30, 32, 32, 1), "fg"
    text = "(vnnlib-version <2.0>)" + "".join(
        f"(declare-network {n} (declare-input X{n} real [30]) (declare-output Y{n} real [1]))" for n in names
    )
    text += "".join(
        f"(assert (== Xf[{i}] Xg[{i}]))(assert (<= 0 Xf[{i}]))(assert (<= Xf[{i}] 1))" for i in range(30)
    )
    nets = dict(zip(names, map(en.Net.from_layers, (layers, halved(layers))), strict=True))
    answers = []
    for gap in ("0.01", "0.0001"):
        apart = f"(assert (or (> (- Yf[0] Yg[0]) {gap}) (> (- Yg[0] Yf[0]) {gap})))"
        (tmp_path / "query.vnnlib").write_text(text + apart)
        answers.append(en.verify(tmp_path / "query.vnnlib", nets))
    assert extensions(answers[0]) == ["slopes"] and answers[1].verdict == "sat"


def test_the_largest_difference_is_enclosed():
    layers, xs = random_layers(64, 32, 32, 1), en.variables("x", 64)
    gap = abs(en.Net.from_layers(layers)(*xs) - en.Net.from_layers(halved(layers))(*xs))
    found = en.maximize(gap, on=dict.fromkeys(xs, (0, 1)), timeout=3)
    assert 0 < found.low == gap.at(found.point) < found.high < Q(1, 100)


def convolutional(dtype):
    """With batch normalization, whose scales are irrational, a skip and a maximum."""
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)

    class Skip(torch.nn.Sequential):
        def forward(self, x):
            return x + self[1](self[0](x))

    nn = torch.nn
    first = [nn.Conv2d(1, 2, 2), nn.BatchNorm2d(2), nn.ReLU(), Skip(nn.Conv2d(2, 2, 3, padding=1), nn.ReLU())]
    model = nn.Sequential(*first, nn.MaxPool2d(2), nn.Flatten(), nn.Linear(8, 2)).eval()
    return en.from_torch(model.to(getattr(torch, dtype)).float(), shape=(1, 5, 5))


def test_convolutional_nets():
    f, g, on = convolutional("float32"), convolutional("float16"), [(0, 1)] * 25
    result = en.equivalent(f, g, on=on, within=Q(1, 200))
    assert extensions(result) == ["slopes"]
    result.certificate.check(reference=True)
    near = [(x, x + 1e-3) for x in np.random.default_rng(0).uniform(size=25)]
    for norm in NORMS:
        found = en.lipschitz(f, on=np.array(near), norm=norm)
        assert 0 < found.low < found.high < found.low * Q(1001, 1000)
        found.certificate.check(reference=True)
    assert not en.is_monotone(f, on=on)


def test_the_linear_programs_agree_with_highs():
    generator = np.random.default_rng(0)
    offsets, swings = generator.normal(size=(60, 7)), generator.normal(size=(60, 7, 3))
    for x, shares, own, swing in zip(*centres(offsets, swings), offsets, swings, strict=True):
        best = -linprog(
            [0, 0, 0, -1], np.c_[-swing, np.ones(7)], own, bounds=[(-1, 1)] * 3 + [(None, None)]
        ).fun
        low, high = (own + swing @ x).min(), shares @ own + abs(shares @ swing).sum()
        assert low <= best + 1e-9 <= high + 2e-9 and (low > 0 if best > 0 else high < 0)


def test_what_floats_cannot_see():
    xs = en.variables("x", 14)
    x, total, on = xs[0], sum(xs), dict.fromkeys(xs, (-1, 1))
    sliver = 2 * en.relu(x - 1 + Q(1, 10**30))
    assert en.lipschitz(total + sliver, on=on, norm=1) == 3 and not en.is_monotone(total - sliver, on=on)
    assert not en.is_monotone(total - x - en.relu(x) / 10**40, on=on)
    assert en.is_monotone(en.maximum(xs), on=on) and en.is_monotone(en.minimum(xs))
    assert en.lipschitz(total + 2 * en.relu(x - 100), norm=1) == 3
    assert en.lipschitz(10**400 * sum(xs[:5]), norm=1) == 10**400
    assert en.lipschitz(3, on=on) == en.lipschitz(total, on=dict.fromkeys(xs, (1, 1))) == 0
