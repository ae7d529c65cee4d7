"""Claims about dense nets, against exact extrema from the cell walk and against the reference checker."""

import itertools
import pickle
import random
from concurrent.futures import Executor, Future
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog

import exactnets as en
from exactnets.checker import Rejected, check
from exactnets.checker.bounds import INTERVALS
from exactnets.checker.doubles import FloatNet
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Affine, Relu
from exactnets.prover import attempts, tactics
from exactnets.prover.bounding import pivots, search, turns
from exactnets.prover.bounding.ranges import output_range
from exactnets.prover.statement import Statement

TINY = Fraction(1, 10**30)


def dense(seed, *widths, rounding=np.float32):
    generator = np.random.default_rng(seed)
    layers = [
        (rounding(generator.normal(size=(b, a)) / a**0.5), rounding(generator.normal(size=b) / 4))
        for a, b in itertools.pairwise(widths)
    ]
    net, xs = en.Net.from_layers(layers), en.variables("x", widths[0])
    return net, xs, en.box(dict.fromkeys(xs, (-1, 1)))


def proved(claim, on, **options):
    """The steps of a proof that uses `bounds` and that the reference checker accepts too."""
    result = en.prove(claim, on=on, timeout=120, **options)
    assert result.status == "proved"
    result.certificate.check(reference=True)
    (steps,) = result.certificate.data["theorems"][-1]["proof"]["steps"]
    assert "bounds" in [step[0] for step in steps]
    return steps


def refuted(claim, on):
    result = en.prove(claim, on=on, timeout=120)
    assert result.status == "refuted"
    return result.counterexample


@pytest.fixture(scope="module")
def peak():
    """A net and its exact maximum, found without `bounds`."""
    net, xs, box = dense(3, 2, 10, 10, 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tactics, "_FEW_RELUS", 10**9)
        return net(*xs), box, en.maximize(net(*xs), on=box).value


@pytest.fixture(params=["inputs", "relus"])
def each_way(request, monkeypatch):
    if request.param == "relus":
        monkeypatch.setattr(turns, "_NEVER_HALVE", 0)


@pytest.mark.parametrize("slack", [Fraction(1, 100), Fraction(1, 10**8), TINY, 0], ids=float)
def test_verdicts_change_exactly_at_the_maximum(peak, each_way, slack):
    output, box, top = peak
    proved(output <= top + slack, box)
    refuted(output < top - slack, box)


def test_a_tie_is_closed_by_exact_splitting_too(peak, monkeypatch):
    monkeypatch.setattr("exactnets.prover.bounding.ties._CELL_INPUTS", 0)
    monkeypatch.setattr("exactnets.prover.bounding.relaxation.Relaxation.vertex", lambda *_: None)
    output, box, top = peak
    assert "combine" in [step[0] for step in proved(output <= top, box)]
    refuted(output < top, box)


def test_a_changed_tree_never_proves_a_false_claim(peak, each_way):
    output, box, top = peak
    data = en.prove(output <= top + Fraction(1, 1000), on=box).certificate.data
    (theorem,) = data["theorems"]
    theorem["statement"] = Statement(output <= top - TINY, box).data
    tree, generator = theorem["proof"]["steps"][0][0][3], random.Random(0)
    for attempt in range(20):
        with pytest.raises(Rejected, match="leave a case open|does not follow"):
            check(data, reference=attempt % 4 == 0)
        relus = generator.sample(range(2, 22), 3)
        generator.choice(tree).append([0, [1], relus, [generator.uniform(-1, 1) for _ in relus]])


@pytest.mark.parametrize("widths", [(11, 16, 16, 1), (200, 8, 8, 1), (5, 12, 12, 3)], ids=str)
def test_the_estimated_range_is_proved_without_a_split(widths):
    net, xs, box = dense(0, *widths)
    low, high = output_range(net, [(Fraction(-1), Fraction(1))] * len(xs))
    sampled = net.evaluate(np.random.default_rng(0).uniform(-1, 1, (100, len(xs))))
    assert low <= sampled.min() and sampled.max() <= high
    outputs = net(*xs) if net.n_outputs > 1 else [net(*xs)]
    (step,) = proved([abs(output) <= Fraction(1.01 * max(-low, high)) for output in outputs], box)
    assert len(step[3]) == 1


def test_a_range_needs_a_side_for_each_input():
    with pytest.raises(ValueError, match="takes 3 inputs"):
        output_range(dense(0, 3, 4, 1)[0], [(0, 1)])


@pytest.mark.parametrize("seed", range(4))
def test_conjunctions_and_disjunctions_agree_with_the_cell_walk(seed, each_way, monkeypatch):
    net, xs, box = dense(seed, 2, 9, 9, 3)
    a, b, c = net(*xs)
    with monkeypatch.context() as patch:
        patch.setattr(tactics, "_FEW_RELUS", 10**9)
        top = en.maximize(en.maximum(en.minimum(a - b, b - c), en.minimum(c, -a)), on=box).value

    def claim(limit):
        return ((a - b <= limit) | (b - c <= limit)) & ((c <= limit) | (-a <= limit))

    proved(claim(top + Fraction(1, 10**4)), box)
    refuted(claim(top - Fraction(1, 10**4)), box)


def test_a_witness_is_a_float32_inside_the_box():
    net, xs, _ = dense(1, 40, 30, 1)
    third = Fraction(1, 3)
    point = refuted(net(*xs) <= net(*[0] * 40) + Fraction(1, 2), en.box(dict.fromkeys(xs, (-third, third))))
    assert all(abs(value) <= third and float(np.float32(value)) == value for value in point.values())


def test_domains_that_are_not_boxes():
    net, xs, box = dense(2, 3, 12, 12, 1)
    limit = Fraction(output_range(net, [(-1, 1)] * 3)[1]) + 1
    simplex = en.box(dict.fromkeys(xs, (0, None))).where(sum(xs) <= 1)
    proved(net(*xs) <= limit, simplex)
    proved(net(*xs) <= limit, simplex | box.where(xs[0] <= -en.Q(1, 2)))
    refuted(abs(net(*xs)) <= 1000, None)
    assert en.prove(en.implies((xs[0] >= 1) & (xs[0] <= 0), net(*xs) == 0)).status == "proved"


def test_a_quantised_net():
    net, xs, box = dense(0, 4, 20, 20, 1, rounding=lambda w: np.round(16 * w) / 16)
    proved(net(*xs) <= Fraction(output_range(net, [(-1, 1)] * 4)[1]) + 1, box)


def test_a_flat_objective_is_decided_by_splitting():
    """Four pigeons fit in four holes but not in three, and the relaxation cannot tell."""

    def no_seating(holes):
        seats = [en.variables(f"p{pigeon}_", holes) for pigeon in range(4)]
        flat = [seat for row in seats for seat in row]
        broken = sum(en.relu(1 - sum(row)) for row in seats)
        broken += sum(en.relu(sum(column) - 1) for column in zip(*seats, strict=True)) / 2
        broken += sum(seat - en.relu(2 * seat - 1) for seat in flat)
        statement = Statement(broken > 0, en.box(dict.fromkeys(flat, (0, 1))))
        return statement.claim, statement.domain

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tactics, "_FEW_WEIGHTS", 0)
        patch.setattr(tactics, "_SPARSE_ROW", 0)
        proved(*no_seating(3))
        assert set(refuted(*no_seating(4)).values()) == {0, 1}


class Pickling(Executor):
    """Runs each task at once, on copies, as a process would see them."""

    def __init__(self):
        self.names = set()

    def submit(self, function, /, *arguments):
        function, arguments = pickle.loads(pickle.dumps((function, arguments)))
        self.names.add(getattr(arguments[1], "func", arguments[1]).__name__)
        future = Future()
        future.set_result(pickle.loads(pickle.dumps(function(*arguments))))
        return future


def test_the_search_and_the_check_go_through_an_executor(each_way, monkeypatch):
    monkeypatch.setattr(search, "_ALONE", 0)
    monkeypatch.setattr("exactnets.checker.doubles.tasks._TASK_NODES", 2)
    net, xs, box = dense(5, 4, 12, 12, 1)
    top = net.evaluate(np.random.default_rng(0).uniform(-1.3, 1.3, (20000, 4)).clip(-1, 1)).max()
    executor = Pickling()
    proved(net(*xs) <= Fraction(top + 0.02), box, executor=executor)
    assert executor.names >= {"grow", "_replay_forest"}


def test_an_executor_of_the_wrong_type():
    with pytest.raises(TypeError, match="concurrent.futures.Executor"):
        en.prove(en.variables("x")[0] <= 1, executor=2)


@pytest.mark.parametrize("seed", range(20))
def test_the_dual_simplex_agrees_with_scipy(seed):
    generator = np.random.default_rng(seed)
    table, offsets, caps = (
        generator.normal(size=(6, 7)),
        generator.normal(size=6),
        generator.uniform(0.5, 2, 12),
    )
    expected = linprog(
        -table[-1],
        A_ub=np.r_[table[:-1], -table[:-1]],
        b_ub=np.r_[caps[7:] - offsets[:-1], offsets[:-1]],
        bounds=[(0, cap) for cap in caps[:7]],
    )
    at = np.where(table[-1] > 0, caps[:7], 0)
    values = offsets + table @ at
    status, _ = pivots.solve(table, values, np.arange(7, 12), np.arange(7), at, caps, -np.inf, 100)
    if expected.success:
        assert status == pivots.OPTIMAL and values[-1] == pytest.approx(offsets[-1] - expected.fun)
    else:
        assert status >= 0


def test_claims_that_are_tight_on_whole_regions():
    net, xs, box = dense(0, 11, 16, 16, 3)
    a, b, c = net(*xs)
    for claim in (en.relu(a) >= 0, en.clamp(a, 0, en.Q(1, 10)) <= en.Q(1, 10), en.maximum(a, b, c) >= b):
        assert en.prove(claim, on=box).status == "proved"


def test_a_tie_along_a_ridge():
    net, xs, _ = dense(4, 3, 12, 12, 1)
    claim = -abs(net(*xs) - net(0, 0, 0)) <= 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(turns, "by_last_levels", lambda *arguments: None)
        proved(claim, en.box(dict.fromkeys(xs, (-en.Q(1, 4), en.Q(1, 4)))))


def residual(count, inputs, width, branch):
    """A net of `count` residual blocks with one output, its inputs, and a box."""
    generator = np.random.default_rng(count)

    def drawn(*shape, scale=1.0):
        return ExactArray.of(np.float32(scale * generator.normal(size=shape)), len(shape), "weights")

    blocks, skip = [Affine(((0, drawn(width, inputs)),), drawn(width))], ExactArray.identity(width)
    for at in range(1, 3 * count, 3):
        blocks += [Affine(((at, drawn(width, width, scale=width**-0.5)),), drawn(width)), Relu(at + 1)]
        blocks.append(
            Affine(((at + 2, drawn(width, width, scale=branch)), (at, skip)), drawn(width, scale=branch))
        )
    blocks.append(Affine(((len(blocks), drawn(1, width)),), drawn(1)))
    xs = en.variables("x", inputs)
    return en.Net(inputs, blocks)(*xs), en.box(dict.fromkeys(xs, (-1, 1)))


def test_the_search_passes_held_sums(each_way, monkeypatch):
    output, box = residual(10, 2, 4, 0.2)
    with monkeypatch.context() as patch:
        patch.setattr(tactics, "_FEW_RELUS", 10**9)
        top = en.maximize(output, on=box).value
    floors = []
    monkeypatch.setattr(attempts, "_SLOW_TO_WRITE_OUT", 0)
    monkeypatch.setattr(turns, "FloatNet", lambda layout: floors.append(layout.floors) or FloatNet(layout))
    proved(output <= top + Fraction(1, 10**4), box)
    assert floors[-1].count(-np.inf) == 3
    refuted(output <= top - Fraction(1, 10**4), box)


def test_an_easy_claim_about_a_deep_residual_net_takes_intervals_alone(monkeypatch):
    monkeypatch.setattr(attempts, "_SLOW_TO_WRITE_OUT", 0)
    output, box = residual(60, 3, 4, 0.01)
    (step,) = [step for step in proved(output <= 100, box) if step[0] == "bounds"]
    assert [node[:2] for node in step[-1]] == [[None, INTERVALS]]


def test_a_deep_residual_net_whose_sweeps_drown_in_rounding_is_still_proved_at_once(monkeypatch):
    monkeypatch.setattr(attempts, "MAX_WRITTEN_OUT", 0)
    output, _ = residual(100, 32, 32, 32**-0.5)
    xs = en.variables("x", 32)
    at_zero = output.subs(dict.fromkeys(xs, 0))
    result = en.prove(
        output <= at_zero + abs(at_zero), on=dict.fromkeys(xs, (0, Fraction(1, 1000))), timeout=300
    )
    assert result.status == "proved"
