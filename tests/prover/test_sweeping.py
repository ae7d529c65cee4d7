"""The search by sweeps, against exact extrema from the cell walk and against the reference checker."""

from fractions import Fraction

import numpy as np
import pytest

import exactnets as en
from exactnets.checker.bounds import INTERVALS
from exactnets.checker.doubles import Leaves, Sweeper
from exactnets.checker.tensors import Axis
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Affine, Conv, Max, Relu
from exactnets.prover import attempts, tactics
from exactnets.prover.bounding import narrowing, search, sweeping, turns
from exactnets.prover.bounding.leaves import Grower, written
from exactnets.prover.bounding.reduced import reduce

from .test_bounding import TINY, Pickling, dense, proved, refuted


@pytest.fixture(autouse=True)
def every_net_is_large(monkeypatch):
    monkeypatch.setattr(turns, "_LARGE", 0)
    monkeypatch.setattr(turns, "_NEVER_HALVE", 0)


def sweeps_in(steps):
    return [
        item for step in steps if step[0] == "bounds" for item in step[3][0][3:] if isinstance(item, dict)
    ]


def image_net(seed):
    """On 2 channels of 4 x 4, with a skip and a maximum."""
    generator = np.random.default_rng(seed)

    def weights(*shape):
        return ExactArray(shape, np.float32(generator.normal(size=shape) / (shape[-1] + 2) ** 0.5))

    same, eye = (Axis(4, 4, 3, before=1),) * 2, ExactArray.identity(32)
    blocks = [
        Conv(0, 2, same, weights(2, 18), weights(2), 1),
        Relu(1),
        Conv(2, 2, same, weights(2, 18), weights(2), 1),
        Affine(((3, eye), (2, eye)), ExactArray.zeros(32)),
        Relu(4),
        Max(5, 2, (Axis(4, 2, 2, 2),) * 2),
        Affine(((6, weights(3, 8)),), weights(3)),
    ]
    return en.Net(32, tuple(blocks))


def walked_maximum(output, box):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tactics, "_FEW_RELUS", 10**9)
        return en.maximize(output, on=box).value


@pytest.mark.parametrize("slack", [Fraction(1, 100), Fraction(1, 10**8), TINY, 0], ids=float)
def test_verdicts_change_exactly_at_the_maximum(slack):
    net, xs, box = dense(3, 2, 10, 10, 1)
    top = walked_maximum(net(*xs), box)
    assert sweeps_in(proved(net(*xs) <= top + slack, box))
    refuted(net(*xs) < top - slack, box)


@pytest.mark.parametrize("seed", range(3))
def test_a_convolutional_net_is_decided_whole(seed, monkeypatch):
    net, (u, v) = image_net(seed), en.variables("u v")
    mixes = np.random.default_rng(seed).integers(-4, 5, (32, 3)).tolist()
    output = net([(a * u + b * v + c) / 4 for a, b, c in mixes])[0]
    top = walked_maximum(output, box := en.box({u: (-1, 1), v: (-1, 1)}))
    monkeypatch.setattr(attempts, "_MANY_WEIGHTS", 0)
    monkeypatch.setattr(Conv, "written_out", None)
    assert sweeps_in(proved(output <= top + Fraction(1, 50), box))
    refuted(output <= top - Fraction(1, 50), box)


@pytest.mark.parametrize("scale", [Fraction(1, 2**40), 1, 2**40], ids=float)
def test_float32_serves_at_any_scale_and_far_from_the_origin(scale):
    net, xs, box = dense(1, 20, 16, 16, 1)
    top = Fraction(float(en.maximize(net(*xs), on=box, width=en.Q(1, 1000)).high))
    far = en.box(dict.fromkeys(xs, (999 * scale, 1001 * scale)))
    claim = scale * net([x / scale - 1000 for x in xs]) <= scale * (top + Fraction(1, 20))
    (step,) = proved(claim, far)
    assert len(step[3]) == 1 and any(not sweep["aims"] for sweep in sweeps_in([step]))


def test_cases_with_several_rows_and_a_side_condition():
    net, xs, box = dense(2, 24, 16, 16, 3)
    a, b, c = net(*xs)
    ball = box.where(sum(abs(x) for x in xs) <= 1)
    corners = net.evaluate(np.r_[np.eye(24), -np.eye(24)])
    tops = [Fraction(value) for value in np.minimum(corners[:, :2], corners[:, 2:]).max(0)]

    def claims(slack):
        return [(own <= top + slack) | (c <= top + slack) for own, top in zip((a, b), tops, strict=True)]

    steps = proved(claims(Fraction(1, 20)), ball)
    assert any(sweep["aims"] and sweep["rows"] for sweep in sweeps_in(steps))
    refuted(claims(-Fraction(1, 100)), ball)


def hard_claim():
    net, xs, box = dense(4, 30, 20, 20, 20, 1)
    points = np.sign(np.random.default_rng(0).normal(size=(20000, 30)))
    return net(*xs) <= Fraction(2.6 * net.evaluate(points).max()), box


def test_the_certificate_is_the_same_on_an_executor(monkeypatch):
    monkeypatch.setattr(search, "_ALONE", 0)
    monkeypatch.setattr(narrowing, "_SHARED_FROM", 30)
    (claim, box), executor = hard_claim(), Pickling()
    alone, shared = (en.prove(claim, on=box, timeout=120, executor=own) for own in (None, executor))
    assert alone.status == "proved" and alone.certificate.data == shared.certificate.data
    assert executor.names >= {"_ends", "bound", "close"}


@pytest.mark.parametrize(
    "limit", [(sweeping, "MAX_SLOPES"), (turns, "_MOST_SWEPT")], ids=["slopes", "products"]
)
def test_a_search_stops_at_its_limits(limit, monkeypatch):
    monkeypatch.setattr(*limit, 100)
    monkeypatch.setattr(attempts, "MAX_WRITTEN_OUT", 0)
    monkeypatch.setattr(attempts, "_SLOW_TO_WRITE_OUT", 0)
    result = en.prove(hard_claim()[0], on=hard_claim()[1], timeout=120)
    assert result.status == "unknown" and "a limit of size" in result.reason


def test_an_attack_leaves_a_plateau():
    """Every ReLU is off but in a corner that is 2^-40 of the box."""
    xs = en.variables("x", 40)
    weights = np.random.default_rng(0).uniform(1, 2, (80, 40)).astype("float32")
    net = en.Net.from_layers([(weights, -0.9 * weights.sum(1)), (np.ones((1, 80)), [0])])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(turns.Turns, "_sweep", None)
        refuted(net(*xs) <= 1, en.box(dict.fromkeys(xs, (-1, 1))))


@pytest.mark.parametrize("seed", range(6))
def test_the_compiled_tops_are_just_above_the_checkers(seed, monkeypatch):
    monkeypatch.setattr(attempts, "_MANY_WEIGHTS", 0)
    xs, generator, nets = en.variables("x", 32), np.random.default_rng(seed), []
    centres = generator.integers(-8, 9, 32).tolist()
    box = en.box(
        {x: (en.Q(c, 8), en.Q(c + k % 3, 8)) for k, (x, c) in enumerate(zip(xs, centres, strict=True))}
    )
    run = turns.Turns.run
    monkeypatch.setattr(turns.Turns, "run", lambda self: nets.append((self.net, self.root)) or run(self))
    proved(image_net(seed)(*xs)[0] <= 1000, box)
    net, region = nets[0]
    levels = net.relax(region, np.array([INTERVALS]), lambda: None)
    problem = reduce(net, levels, np.array([net.starts[-1]]))
    problem.net.bias[problem.net.slots == problem.n_relus] += 2  # So that no leaf stops early.
    grower = Grower(problem, 3, lambda: None)
    leaves = first = grower.roots(np.array([problem.n_relus]), np.ones(1), np.array(True), 20)
    for _ in range(4):
        leaves = grower.split([leaf for leaf in leaves if leaf.candidates[0] >= 0])[1]
    assert max(-leaf.rank for leaf in leaves) < -first[0].rank
    slopes, multipliers, pulls = (b"".join(field) for field in zip(*written(problem, leaves), strict=True))
    states, none = np.array([leaf.states[:-1] for leaf in leaves]), np.zeros(len(leaves), int)
    listed = Leaves(
        none,
        none,
        np.frombuffer(multipliers, "<f4")[:, None],
        np.uint8(np.where(states < 0, 1, 2 * states)),
        np.frombuffer(slopes, np.uint8).reshape(states.shape),
        np.frombuffer(pulls, "<f4") * states[states != 0],
    )
    checked = (
        Sweeper(net, levels, problem.values[:-1], [0]).tops(listed, lambda: None) / problem.scales[-1] + 2
    )
    excess = np.array([-leaf.rank for leaf in leaves]) - checked
    assert (excess > 0).all() and (excess < 1e-5).all()


def test_a_crowded_search_goes_deep_and_keeps_few_leaves(monkeypatch):
    sizes, hand_out = [], search.Search._hand_out
    monkeypatch.setattr(
        search.Search, "_hand_out", lambda self, *a: sizes.append(len(self.frontier)) or hand_out(self, *a)
    )
    monkeypatch.setattr(sweeping.Sweeping, "_try_roots", lambda self: np.inf)  # So that it never narrows.
    net, xs, box = dense(4, 30, 20, 20, 20, 1)
    claim = net(*xs) <= Fraction(hard_claim()[0].children[1].value * 0.9)
    peaks = []
    for room in (search._FRONTIER_BYTES, 0):
        monkeypatch.setattr(search, "_FRONTIER_BYTES", room)
        assert en.prove(claim, on=box, timeout=120).status == "proved"
        peaks.append(max(sizes))
        sizes.clear()
    assert peaks[1] < peaks[0] / 2
