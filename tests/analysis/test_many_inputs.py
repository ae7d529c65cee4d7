"""Extrema and robust radii of nets with many inputs, against the cell walk and a MILP."""

import math
import runpy
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import partial
from itertools import count, pairwise, product
from pathlib import Path

import numpy as np
import pytest

import exactnets as en
from exactnets.analysis import extrema, ladder
from exactnets.analysis.balls import Balls
from exactnets.analysis.heights import Terrain, in_floats
from exactnets.analysis.problem import Problem, read_one
from exactnets.analysis.suprema import exact_supremum
from exactnets.checker import Rejected, check
from exactnets.prover.bounding import conditions
from exactnets.prover.bounding.narrowing import Narrowing
from exactnets.prover.statement import Statement
from exactnets.runtime.budget import Budget, OutOfTime

TINY = Fraction(1, 10**60)
milp = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "extrema.py"))["milp"]


def random_layers(*sizes, seed=0):
    random = np.random.default_rng(seed)
    return [
        ((random.normal(size=(n, m)) / m**0.5).astype("f4"), (random.normal(size=n) / 10).astype("f4"))
        for m, n in pairwise(sizes)
    ]


def whole_layers(*sizes, seed):
    """Small whole weights make ties and degenerate vertices."""
    random = np.random.default_rng(seed)
    return [(random.integers(-2, 3, (n, m)), random.integers(-1, 2, n)) for m, n in pairwise(sizes)]


def walked(f, on):
    f, domain = read_one(f, on)
    return exact_supremum(Problem([f], domain, Budget(100))).value


def stop_at_rung(monkeypatch, last):
    """Time runs out at a point that does not depend on the machine."""
    calls, ask = count(1), ladder.Ladder._ask

    def asked(self, *arguments):
        if next(calls) > last:
            raise OutOfTime("the time limit ran out")
        return ask(self, *arguments)

    monkeypatch.setattr(ladder.Ladder, "_ask", asked)


def test_least_margin_of_a_small_classifier_is_found():
    xs = en.variables("x", 64)
    logits = en.Net.from_layers(random_layers(64, 16, 10))(*xs)
    margin, near = logits[0] - logits[1], en.box({x: (en.Q(2, 5), en.Q(3, 5)) for x in xs})
    found = en.minimize(margin, on=near)
    assert (found.status, found.attained) == ("exact", True)
    assert float(found.value) == pytest.approx(-0.2383675, abs=1e-6)
    assert margin.at(found.point) == found.value and near.condition.at(found.point)
    assert found.certificate.proves(found.value <= margin, on=near)
    found.certificate.check(reference=True)

    data = found.certificate.data
    for false in (found.value + TINY <= margin, found.value < margin):
        data["theorems"][0]["statement"] = Statement(false, near).data
        with pytest.raises(Rejected, match="an exact leaf stays open"):
            check(data)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("make", [random_layers, whole_layers])
@pytest.mark.parametrize("is_cut", [False, True])
def test_it_agrees_with_the_cell_walk(monkeypatch, seed, make, is_cut):
    monkeypatch.setattr(extrema, "MANY_VARIABLES", 0)
    xs = en.variables("x", 3)
    f, on = en.Net.from_layers(make(3, 7, 6, 1, seed=seed))(*xs), en.box(dict.fromkeys(xs, (-1, en.Q(2, 3))))
    on = on.where(xs[0] + 2 * xs[1] <= en.Q(1, 7), abs(xs[2]) <= xs[0] + 1) if is_cut else on
    found = en.maximize(f, on=on)
    assert found.value == walked(f, on) == f.at(found.point)
    found.certificate.check(reference=True)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("sizes", "radius"), [((30, 12, 3), 1), ((40, 16, 12, 3), 0.05)])
def test_it_agrees_with_a_milp(seed, sizes, radius):
    layers, xs = random_layers(*sizes, seed=seed), en.variables("x", sizes[0])
    box, logits = np.tile([0.5 - radius, 0.5 + radius], (sizes[0], 1)), en.Net.from_layers(layers)(*xs)
    found = en.minimize(logits[0] - logits[2], on=dict(zip(xs, box, strict=True)))
    assert float(found.value) == pytest.approx(milp(layers, box, (0, 2), 100)[1], abs=1e-5)


@pytest.mark.parametrize("pool", ["MaxPool2d", "AvgPool2d"])
def test_a_convolutional_net_has_its_exact_maximum(pool):
    torch = pytest.importorskip("torch")
    nn, _ = torch.nn, torch.manual_seed(0)
    parts = nn.Conv2d(1, 3, 3), nn.ReLU(), getattr(nn, pool)(2), nn.Flatten(), nn.Linear(27, 10), nn.ReLU()
    net = en.from_torch(nn.Sequential(*parts, nn.Linear(10, 1)).eval(), shape=(1, 8, 8))
    box = np.random.default_rng(0).uniform(size=(64, 1)) + [-0.03, 0.03]
    found = en.maximize(net, on=box)
    assert found.value == net(list(found.point.values()))
    found.certificate.check(reference=True)


def test_batch_normalization_gives_an_enclosure():
    torch = pytest.importorskip("torch")
    nn, _ = torch.nn, torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(20, 12), nn.BatchNorm1d(12), nn.ReLU(), nn.Linear(12, 1))
    net = en.from_torch(model.eval())
    for ask in (partial(en.maximize, on=(0, 1)), partial(en.robust_radius, point=[0.5] * 20)):
        found, near = ask(net), ask(net.rounded(200))
        assert found.status == "enclosed" and found.high - found.low <= 1e-6
        assert found.low - Fraction(1, 10**30) <= near.value <= found.high + Fraction(1, 10**30)


def test_a_poor_first_point_is_improved_by_counterexamples(monkeypatch):
    net = en.Net.from_layers(random_layers(12, 20, 12, 1))
    best = en.maximize(net, on=(-1, 1)).value
    monkeypatch.setattr("exactnets.analysis.heights.Heights.attacked", lambda self: [])
    monkeypatch.setattr("exactnets.prover.bounding.summits._PIECES", 1)
    with ThreadPoolExecutor(2) as executor:
        assert en.maximize(net, on=(-1, 1), executor=executor).value == best


def test_maximize_gives_bounds_when_time_runs_out(monkeypatch):
    stop_at_rung(monkeypatch, 3)
    net = en.Net.from_layers(random_layers(32, 32, 32, 1))
    found = en.maximize(net, on=[(-1, 1)] * 32)
    assert found.status == "enclosed" and "time limit" in repr(found)
    assert net([0] * 32) < net(list(found.point.values())) == found.low < found.high < math.inf
    assert found.certificate.proves(found.objective <= found.high, on=found.domain)


def test_a_norm_is_not_given_wider_than_was_asked(monkeypatch):
    stop_at_rung(monkeypatch, 1)
    with pytest.raises(en.Undecided, match="time limit"):
        en.lp_norm(en.Net.from_layers(random_layers(32, 32, 1)), math.inf, on=(-1, 1))


def test_an_open_box_is_still_answered():
    xs = en.variables("x", 9)
    found = en.maximize(sum(en.relu(x) for x in xs), on=en.box(dict.fromkeys(xs, (-1, 1))).where(xs[0] < 1))
    assert (found.value, found.attained) == (9, False)


def radius_by_cells(net, centre, norm, label):
    """The least distance on each rival's region, one cell at a time."""
    xs = en.variables("x", net.n_inputs)
    gaps, scores = [abs(x - c) for x, c in zip(xs, centre, strict=True)], net(*xs)
    distance = sum(gaps) if norm == 1 else en.maximum(*gaps)
    changed = en.any_of([score >= scores[label] for k, score in enumerate(scores) if k != label])
    return -walked(-distance, en.box(dict.fromkeys(xs, (-50, 50))).where(changed))


@pytest.mark.parametrize(
    ("seed", "norm", "make"), list(product(range(4), [1, math.inf], [random_layers, whole_layers]))
)
def test_the_radius_agrees_with_the_cell_walk(seed, norm, make):
    net, centre = en.Net.from_layers(make(2, 8, 6, 3, seed=seed)), [en.Q(1, 3), en.Q(-1, 5)]
    label = int(np.argmax(net(centre)))
    found = en.robust_radius(net, centre, norm)
    assert found.status == "exact" and found.value == radius_by_cells(net, centre, norm, label)
    assert found.objective.at(found.point) == found.value and found.domain.condition.at(found.point)
    if found.value:
        found.certificate.check(reference=True)


@pytest.mark.parametrize("on", [None, (0, 1)])
def test_the_radius_of_a_classifier_with_many_inputs(on):
    layers, xs = random_layers(64, 16, 10), en.variables("x", 64)
    net, centre = en.Net.from_layers(layers), np.arange(64) % 5 / 4
    found, label, scores = en.robust_radius(net, centre, on=on), net.evaluate(centre[None]).argmax(), net(*xs)
    box = np.c_[centre - float(found.value), centre + float(found.value)].clip(*on or (-9, 9))
    margins = [milp(layers, box, (label, k), 100)[1] for k in range(10) if k != label]
    assert min(margins) == pytest.approx(0, abs=1e-5)
    if on is None:
        near = [
            end
            for x, c in zip(xs, map(Fraction, centre), strict=True)
            for end in (x > c - found.value, x < c + found.value)
        ]
        assert found.certificate.proves([scores[label] > scores[k] for k in range(10) if k != label], on=near)
    other = en.robust_radius(net, centre, 1, on=on)
    assert other.status == "exact" and found.value < other.value < 64 * found.value
    assert other.objective.at(other.point) == other.value and other.domain.condition.at(other.point)


@pytest.mark.parametrize("seed", range(3))
def test_multipliers_of_linear_conditions_change_no_answer(monkeypatch, seed):
    net, xs = en.Net.from_layers(random_layers(10, 12, 8, 3, seed=seed)), en.variables("x", 10)
    cut = en.box(dict.fromkeys(xs, (0, 1))).where(sum(xs) <= 2, xs[0] - 2 * xs[1] + xs[2] >= en.Q(1, 3))

    def answers():
        return [en.robust_radius(net, [0.5] * 10, 1), en.maximize(net(*xs)[0], on=cut)]

    found = answers()
    for one in found:
        assert one.status == "exact"
        one.certificate.check(reference=True)
    monkeypatch.setattr("exactnets.prover.bounding.conditions.conditions_of", lambda net: [])
    assert [one.value for one in found] == [one.value for one in answers()]


def test_first_ranges_on_a_ball_in_the_1_norm_are_the_true_ones():
    (W, b), _ = layers = random_layers(30, 12, 3)
    balls, budget = (
        Balls(en.Net.from_layers(layers), [Fraction(0)] * 30, 1, None, [(None, None)] * 30),
        Budget(100),
    )
    terrain = Terrain(balls.claim(Fraction(-2), False), budget)
    narrowing = Narrowing(terrain.net, terrain.net.root(terrain.low, terrain.high), budget, None)
    with in_floats():
        first = conditions.substitute(narrowing, conditions.conditions_of(terrain.net))[1]
    assert first.low[0] == pytest.approx(b - 2 * abs(W).max(1), abs=1e-5)
    assert first.high[0] == pytest.approx(b + 2 * abs(W).max(1), abs=1e-5)


def test_the_radius_is_enclosed_when_time_runs_out(monkeypatch):
    net, centre = en.Net.from_layers(random_layers(64, 16, 10)), [0.5] * 64
    exact = en.robust_radius(net, centre).value
    stop_at_rung(monkeypatch, 1)
    found = en.robust_radius(net, centre)
    assert found.status == "enclosed" and 0 < found.low < exact <= found.high == found.objective.at(
        found.point
    )
    found.certificate.check()


@pytest.mark.parametrize("norm", [1, math.inf])
def test_radii_at_the_extremes(norm):
    line, flat = en.Net.from_layers([([[1, 0]], [-1])]), en.Net.from_layers([([[1, 1]], [0]), ([[1]], [1])])
    assert [en.robust_radius(line, [x, 0], norm).value for x in (-1, 1, 4)] == [2, 0, 3]
    assert en.robust_radius(line, [4, 0], norm, label=0).value == 0
    assert en.robust_radius(line, [4, 3], norm, on=(2, 5)).status == "unbounded"
    found = en.robust_radius(flat, [1, 1], norm)
    assert found.low > 10**9 and found.high == math.inf and "no point of another class" in repr(found)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"norm": 2}, "math.inf or 1"),
        ({"point": [1]}, "takes 2 inputs"),
        ({"label": 2}, "from 0 to 1"),
        ({"on": (2, 3)}, "outside its interval"),
        ({"timeout": 0}, "timeout"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        en.robust_radius(en.Net.from_layers([([[1, 0]], [-1])]), **{"point": [0, 0]} | options)
