"""Sweeps: true ones pass in both arithmetics, false ones fail, and no duals bring a top below the true maximum."""

import base64
import struct
import zlib
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from fractions import Fraction
from random import Random

import numpy as np
import pytest

import exactnets as en
from exactnets.checker import Rejected, check
from exactnets.checker.bounds import INTERVALS, Layout, sweeps, trees
from exactnets.checker.doubles import FloatNet, Sweeper, cones, tasks
from exactnets.checker.doubles import sweeps as sweeping
from exactnets.prover.bounding.narrowing import packed

from .kit import array, by_bounds, certificate, idle, layer, net, start, state, stream, theorem, values_of
from .test_bounds import LINE, SQUARE, TINY, by_tree, x, y


def sweep(*leaves, relus=(), rows=(), aims=(), splits=None):
    """Each leaf is (slopes, multipliers, pulls)."""
    listed = [
        (bytes(slopes), *(struct.pack(f"<{len(own)}f", *own) for own in numbers))
        for slopes, *numbers in leaves
    ]
    return packed(relus, rows, list(aims), [-1] * len(leaves) if splits is None else splits, listed)


def root(*items):
    return [[None, INTERVALS, [], *items]]


PLAIN, ROW = ([], [], []), ([], [1], [])
GAP = net(1, layer([0, 0], (0, [[1], [1]])), ["relu", 1], layer(["-1/4"], (2, [[1, -1]])), ["relu", 3])
"""relu(relu(x) - relu(x) - 1/4) is 0. Its values are x, the two inner arguments and the outer one."""


def test_a_slope_is_a_byte_over_255(accept, reject):
    claim = en.relu(x) - x / 5 >= -en.Q(1, 10**6)
    accept(by_tree(claim, LINE, root(sweep(([51], [1], []), relus=[1], rows=[0]))))
    for byte in (0, 50, 52, 255):
        reject("leaf of a sweep", by_tree(claim, LINE, root(sweep(([byte], [1], []), relus=[1], rows=[0]))))


@pytest.mark.parametrize("byte", [0, 1, 128, 255])
@pytest.mark.parametrize("claim", [en.relu(x) > 0, en.relu(x) < 1, 2 * en.relu(x) > x])
def test_no_slope_proves_a_false_claim(reject, claim, byte):
    reject("leaf of a sweep", by_tree(claim, LINE, root(sweep(([byte], [1], []), relus=[1], rows=[0]))))


def test_a_split_needs_both_halves_and_their_pulls(accept, reject):
    def proof(limit, off, on):
        leaves = ([0], [1], [off]), ([0], [1], [on])
        return by_tree(
            x - 2 * en.relu(x) <= limit, LINE, root(sweep(*leaves, relus=[1], rows=[0], splits=[0, -1, -1]))
        )

    accept(proof(en.Q(1, 100), 1, 1))
    for pulls in [(0, 1), (1, 0), (2, 1), (1, 2)]:
        reject("leaf of a sweep", proof(en.Q(1, 100), *pulls))
    reject("leaf of a sweep", proof(-TINY, 1, 1))


def test_an_aim_narrows_a_range_for_what_follows(accept, reject):
    def proof(*items):
        return by_bounds(GAP, "1/100", [(-1, 1)], root(*items, [0, [1]]))

    reject("leave a case open", proof())
    leaves = [([0, 0], [], pulls) for pulls in ([0, 0], [0, 1], [0, 1], [0, 0])]
    narrowed = sweep(*leaves, relus=[1, 2], aims=[(3, -1, -0.2)], splits=[0, 1, -1, -1, 1, -1, -1])
    accept(proof(narrowed))
    reject("leaf of a sweep", proof(narrowed | {"aims": [[3, -1, -0.25 - 1e-15]]}))
    reject("leaf of a sweep", proof(narrowed | {"aims": [[3, 1, -0.2]]}))


def test_a_row_may_narrow_only_if_every_open_case_has_it(accept, reject):
    """relu(x) > 2 is the first case, which is empty. The second, relu(y) > 1/2, is not."""
    claims, leaf = [en.relu(x) <= 2, en.relu(y) <= en.Q(1, 2)], ([], [100], [])
    vacuous = sweep(leaf, rows=[0], aims=[(0, 1, 5)])
    reject("some open case lacks", by_tree(claims, SQUARE, root(vacuous)))
    reject("leave a case open", by_tree(claims, SQUARE, root(sweep(ROW, rows=[0]))))
    true = [en.relu(x) <= 2, en.relu(y) <= 2]
    accept(by_tree(true, SQUARE, root(sweep(ROW, rows=[1]), vacuous)))
    reject("leave a case open", by_tree(true, SQUARE, root(sweep(([], [1, 1], []), rows=[0, 1]))))


def test_a_sweep_holds_only_in_its_own_node(reject):
    below = [None, INTERVALS, [], sweep(PLAIN, aims=[(1, -1, 1e-6)]), [0, [1]]]
    reject(
        "leave a case open",
        by_tree(en.relu(x) <= en.Q(1, 2), LINE, [[0, 1, []], below, [None, 0, [], [0, [1]]]]),
    )


def text(content):
    return base64.b64encode(content).decode()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"more": 1}, "wrong fields"),
        ({"relus": [0]}, "not a ReLU"),
        ({"relus": [True]}, "not a ReLU"),
        ({"relus": [1, 1]}, "must increase"),
        ({"rows": [1]}, "points at nothing"),
        ({"rows": []}, "a multiplier for each"),
        ({"aims": [[1, 1, -5], [1, 1, -5]]}, "one whole tree"),
        ({"aims": [[2, 1, -5]]}, "points at nothing"),
        ({"aims": [[1, 0, -5]]}, "a side is"),
        ({"splits": text(struct.pack("<2i", 0, -1))}, "one whole tree|one pull"),
        ({"splits": text(struct.pack("<2i", -1, 0))}, "one whole tree"),
        (sweep(*[([0], [1], [0])] * 2, relus=[1], rows=[0], splits=[1, -1, -1]), "points at nothing"),
        (sweep(*[([0], [1], [0])] * 2, relus=[1], rows=[0], splits=[-2, -1, -1]), "points at nothing"),
        ({"splits": "", "slopes": text(zlib.compress(b"")), "multipliers": ""}, "one whole tree"),
        ({"splits": text(b"\xff" * 5)}, "four bytes"),
        ({"splits": "not base64"}, "malformed"),
        ({"slopes": text(zlib.compress(bytes(10**6)))}, "a slope for each"),
        ({"slopes": text(zlib.compress(b"\0")[:-2])}, "a slope for each"),
        ({"slopes": text(b"junk")}, "malformed"),
        ({"multipliers": text(struct.pack("<f", -1))}, "from 0 to"),
        ({"multipliers": text(struct.pack("<f", float("nan")))}, "from 0 to"),
        ({"multipliers": text(struct.pack("<f", 0))}, "leaf of a sweep"),
        ({"pulls": text(struct.pack("<f", 1))}, "one pull"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_malformed_sweeps(accept, reject, change, reason):
    good = sweep(([0], [1], []), relus=[1], rows=[0])
    accept(by_tree(en.relu(x) <= 2, LINE, root(good)))
    reject(reason, by_tree(en.relu(x) <= 2, LINE, root(good | change)))


def test_a_held_value_cannot_be_split(reject):
    held = sweep(([0], [1], []), relus=[5], rows=[0])
    reject("not a ReLU", by_bounds(net(1, *stream(6)), 9, [(-1, 1)], root(held)))


def test_the_slopes_of_a_step_are_limited_together(reject, monkeypatch):
    monkeypatch.setattr(trees, "MAX_SLOPES", 1)
    reject(
        "past the limit",
        by_tree(en.relu(x) <= 2, LINE, root(*[sweep(([0], [1], []), relus=[1], rows=[0])] * 2)),
    )


def image_net(random):
    """On 2 channels of 3 x 4: convolutions of several kinds, a root, a skip and a maximum."""

    def numbers(*shape):
        row = lambda: [Fraction(random.randint(-8, 8), 8) for _ in range(shape[-1])]  # noqa: E731
        return row() if len(shape) == 1 else [row() for _ in range(shape[0])]

    def conv(source, outputs, reads, groups, axes):
        return ["conv", source, array(numbers(outputs, reads)), array(numbers(outputs)), groups, axes]

    same = [[3, 3, 3, 1, 1, 1, 1], [4, 4, 2, 1, 2, 1, 1]]
    eye = np.eye(24, dtype=int).tolist()
    return net(
        24,
        conv(0, 2, 12, 1, same),
        ["relu", 1],
        conv(2, 2, 6, 2, same),
        ["root", 3, array([2] * 12 + [-3] * 12), array(numbers(24))],
        layer([0] * 24, (4, eye), (2, eye)),
        ["relu", 5],
        ["max", 6, [[3, 2, 2, 2, 1, 0, 1], [4, 2, 3, 2, 1, 1, 1]]],
        conv(7, 1, 8, 1, [[2, 3, 2, 1, 1, 1, 2], [2, 1, 2, 1, 1, 0, 1]]),
        ["relu", 8],
        conv(9, 1, 3, 1, [[3, 1, 3, 1, 1, 0, 1]]),
    )


def random_leaves(random, relus):
    """A tree with two splits, and any duals."""
    first, second = random.sample(range(len(relus)), 2)
    leaves = [
        ([random.choice([0, 255, random.randrange(256)]) for _ in relus], [random.random()], pulls)
        for pulls in ([random.random() for _ in range(depth)] for depth in (1, 2, 2))
    ]
    return [first, -1, second, -1, -1], leaves


@pytest.mark.parametrize("seed", range(12))
def test_both_arithmetics_find_the_same_top_and_no_point_exceeds_it(seed, monkeypatch):
    random = Random(seed)
    monkeypatch.setattr(sweeping, "_GROUP", 1 + seed % 3)
    definition = image_net(random)
    box = [
        (c - Fraction(1, 4), c + Fraction(1, 4))
        for c in (Fraction(random.randint(-8, 8), 8) for _ in range(24))
    ]
    limit = -(10**3)  # So the row is the output plus 1000, which is never negative.
    begun = start(by_bounds(definition, limit, box))
    layout = Layout(begun.atoms, begun.facts, [list(range(24)), [begun.atom(26)]], idle)
    floats = FloatNet(layout)
    levels = floats.relax(floats.root(layout.low, layout.high), np.array([INTERVALS]), idle)
    # The maximum of two ReLUs that are off has no chord to agree on, and would pass its slope on to them if listed.
    highs = np.concatenate([level.high[0] for level in levels[:-1]])
    relus = sorted(random.sample(np.flatnonzero(floats.is_relu & (highs > 1e-6)).tolist(), 20))
    splits, leaves = random_leaves(random, relus)
    leaves = [(slopes, [weight / 1000], pulls) for slopes, (weight,), pulls in leaves]
    target, side = layout.starts[-1] - 1, random.choice([1, -1])
    assert floats.floors[-2] == -np.inf, "the last value is the net's output, which is held"

    def aimed(top):
        return sweep(*leaves, relus=relus, rows=[0], aims=[(target, side, -side * top)], splits=splits)

    ((found, _),) = sweeping.batches(sweeps.read_sweep(aimed(0), layout, 10**6), 3)
    top = float(Sweeper(floats, levels, relus, [0]).tops(found, idle).max())
    for _ in range(20):
        point = [random.choice(ends) for ends in box]
        assert -side * values_of(definition, point)[-1][0] <= top
    for reference in (True, False):
        for shift, reason in ((1e-6, "leave a case open"), (-1e-6, "leaf of a sweep")):
            with pytest.raises(Rejected, match=reason):
                check(
                    certificate(by_bounds(definition, limit, box, root(aimed(top + shift)))),
                    reference=reference,
                )


@pytest.mark.parametrize("seed", range(6))
def test_a_patch_is_part_of_the_matrix(seed):
    random = Random(seed)
    begun = start(by_bounds(image_net(random), 0, [(-1, 1)] * 24))
    floats = FloatNet(Layout(begun.atoms, begun.facts, [list(range(24)), [begun.atom(26)]], idle))
    live = [np.ones(len(bias) or 24, bool) for _, bias in floats.maps]
    for k, (blocks, bias) in enumerate(floats.maps):
        for i, weights in blocks.items():
            matrix = weights @ np.eye(weights.shape[1])
            rows = np.array(sorted(random.sample(range(len(bias)), random.randint(1, min(3, len(bias))))))
            named = [rows if level == k else rows[:0] for level in range(len(live))]
            columns = cones.Cones(floats.maps, live).units(named)[i]
            assert set(np.flatnonzero(abs(matrix[rows]).sum(0))) <= set(columns)
            assert np.array_equal(np.eye(len(bias)) @ weights, matrix)
            columns = columns[random.randrange(len(columns)) :]
            part = cones.Cones(floats.maps, live).transposed(k, i, rows, columns)
            assert np.array_equal(part @ np.eye(len(rows)), matrix[rows][:, columns].T)


@pytest.mark.parametrize("bad", [None, 0, 7, 15])
def test_every_leaf_that_goes_to_an_executor_counts(bad, monkeypatch):
    monkeypatch.setattr(tasks, "_TASK_PRODUCTS", 1)
    monkeypatch.setattr(tasks, "_MOST_WAITING", 2)
    aims = [(1, -1, 0.5 if index == bad else 1.5) for index in range(16)]
    data = certificate(by_tree(en.relu(x) <= 2, LINE, root(sweep(*[PLAIN] * 16, aims=aims), [0, [1]])))
    with ThreadPoolExecutor(2) as executor:
        if bad is None:
            assert check(data, executor=executor)
        else:
            with pytest.raises(Rejected, match="leaf of a sweep"):
                check(data, executor=executor)


class Late(Executor):
    """It runs each task as late as it can: when the result is asked for."""

    def submit(self, task, *arguments):
        future = Future()
        future.done, future.result = lambda: True, lambda: task(*arguments)
        return future


def test_a_leaf_that_waits_does_not_see_its_own_conclusion(monkeypatch):
    """Where relu(x) >= 1/2, x <= -1/2 follows from x <= -1/2, and from nothing less."""
    monkeypatch.setattr(tasks, "_TASK_PRODUCTS", 1)
    circular = sweep(*[([0], [1], [])] * 2, relus=[1], rows=[0], aims=[(0, -1, -0.5)] * 2)
    data = certificate(by_tree(en.relu(x) <= en.Q(1, 2), LINE, root(circular, [0, [1]])))
    with pytest.raises(Rejected, match="leaf of a sweep"):
        check(data, executor=Late())


def test_a_cone_is_right_though_another_thread_replaces_what_was_kept():
    begun = start(by_bounds(image_net(Random(0)), 0, [(-1, 1)] * 24))
    maps = FloatNet(Layout(begun.atoms, begun.facts, [list(range(24)), [begun.atom(26)]], idle)).maps

    def ask(own, unit):
        rows = np.array([unit])
        columns = own.units([rows[:0], rows])[0]
        return columns.tolist(), (own.transposed(1, 0, rows, np.arange(24)) @ np.ones((1, 1))).tolist()

    alone, other, shared = (cones.Cones(maps[:2], [np.ones(24, bool)] * 2) for _ in range(3))
    assert ask(other, 11) != ask(alone, 0)

    class Overtaken(dict):
        def __setitem__(self, key, value):
            """The other thread's entry comes just after, and stays."""

    shared._read, shared._parts = Overtaken(other._read), Overtaken(other._parts)
    assert ask(shared, 0) == ask(alone, 0)


def test_a_sweep_over_nothing(reject):
    reject(None, theorem(state(x <= 0, LINE), [["bounds", [], [[]], root(sweep(PLAIN))]]))
