"""The rule `bounds`: true steps pass in both arithmetics, false ones fail, and floats stay on the safe side."""

import copy
import random
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from exactnets.checker.bounds_float import FloatNet
from exactnets.checker.layers import Layers
from exactnets.checker.theorems import obligations
from exactnets.checker.trees import Combination

import exactnets as en
from exactnets.checker import Rejected, bounds_exact, bounds_float, check, read

from .kit import certificate, idle, state, theorem

x, y = en.variables("x y")
LINE, SQUARE = en.box({x: (-1, 1)}), en.box({x: (-1, 1), y: (-1, 1)})
LEAF = [None, 1, [], [0, [1]]]
TINY = Fraction(1, 10**30)


def by_tree(claim, on, tree, *after, facts=None):
    statement = state(claim, on)
    count = len(obligations(theorem(statement), [], True, idle)[0].facts)
    return theorem(statement, [["bounds", facts or list(range(count)), tree], *after])


def test_a_saved_tree_with_every_action_is_still_accepted(accept):
    accept(*read(Path(__file__).with_name("version1_bounds.cert"))["theorems"])


def test_a_chord_bounds_a_relu(accept, reject):
    accept(by_tree(2 * en.relu(x) - x <= en.Q(101, 100), LINE, [LEAF]))
    reject("leave a case open", by_tree(2 * en.relu(x) - x <= 1 - TINY, LINE, [LEAF]))


def test_a_tie_is_not_closed(reject):
    reject("leave a case open", by_tree(en.relu(x) < 1, LINE, [LEAF]))


def test_the_box_is_rounded_outward(reject):
    reject("leave a case open", by_tree(en.relu(x) < en.Q(1, 3), en.box({x: (0, en.Q(1, 3))}), [LEAF]))


def test_a_weight_that_rounding_would_absorb(reject):
    claim = en.relu((1 + TINY) * x) - en.relu(x - y) <= 0
    reject("leave a case open", by_tree(claim, en.box({x: (1, 1), y: (0, 0)}), [LEAF]))


@pytest.mark.parametrize("power", [100, 1000, 1023])
def test_a_large_weight_does_not_magnify_an_underflow(reject, power):
    """The centre and the radius of this box both round to 0."""
    end = Fraction(1, 2**1074)
    claim, tree = en.relu(2**power * x) < 2**power * end, [[None, 1, [], [0, [1], [1], [0]]]]
    reject("leave a case open|too large", by_tree(claim, en.box({x: (0, end)}), tree))


@pytest.mark.parametrize("split", [0, 1], ids=["input", "relu"])
def test_both_halves_must_close(accept, reject, split):
    claim = en.relu(x) >= -en.Q(1, 100)
    reject("leave a case open", by_tree(claim, LINE, [LEAF]))
    upper = [None, 1, [], [0, [1], [1], [0]]]
    accept(by_tree(claim, LINE, [[split, 1, []], LEAF, upper]))
    reject("leave a case open", by_tree(claim, LINE, [[split, 1, []], LEAF, [None, 1, []]]))
    reject("leave a case open", by_tree(claim, LINE, [[split, 1, []], [None, 1, []], upper]))


def test_a_chosen_coefficient_replaces_the_default_slope(accept):
    accept(by_tree(en.relu(x) >= -en.Q(1, 100), LINE, [[None, 1, [], [0, [1], [1], [0]]]]))


@pytest.mark.parametrize("coefficient", [-5, -1, -0.5, 0, 0.5, 1, 2, 1e20])
@pytest.mark.parametrize("claim", [en.relu(x) > 0, en.relu(x) < 1, 2 * en.relu(x) > x])
def test_no_coefficient_proves_a_false_claim(reject, claim, coefficient):
    reject("leave a case open", by_tree(claim, LINE, [[None, 1, [], [0, [1], [1], [coefficient]]]]))


def test_every_case_must_close(accept, reject):
    both = [en.relu(x) <= 2, en.relu(y) <= 2]
    first, second = [0, [1]], [1, [1]]
    accept(by_tree(both, SQUARE, [[None, 1, [], first, second]]))
    reject("leave a case open", by_tree(both, SQUARE, [[None, 1, [], first]]))
    accept(by_tree(both, SQUARE, [[4, 1, []], [None, 0, [], first], [None, 0, [], second]]))
    reject(
        "leave a case open", by_tree(both, SQUARE, [[4, 1, []], [None, 0, [], first], [None, 0, [], first]])
    )
    reject(
        "leave a case open", by_tree(both, SQUARE, [[4, 1, []], [None, 0, [], second], [None, 0, [], second]])
    )


def test_stated_ends_narrow_the_box_only_as_far_as_every_case_allows(accept, reject):
    cells, row = ["cells", [0, 1, 2], False, []], [0, [1]]
    narrowed = [[2, 1, [[0, 1, 0.99]], row], ["branch", 0, [[0, 1, 0.99]]], [None, 0, []]]
    accept(by_tree(en.relu(x + 2) <= 3, LINE, narrowed, cells))
    reject("does not follow", by_tree(en.relu(x + 2) <= en.Q(298, 100), LINE, narrowed, cells))
    both = [en.relu(x + 2) <= 3, en.relu(x + 2) >= 1]
    reject("does not follow", by_tree(both, LINE, [["branch", 1, [[0, 1, 0.99]], row]], cells))


def test_a_handed_leaf_is_a_branch_with_the_facts_that_follow(accept, reject):
    claim, cells = en.relu(x) <= 1, ["cells", [1, 2, 3], False, []]
    accept(by_tree(claim, LINE, [[0, 1, []], LEAF, ["branch", 1, [[0, 1, 0]]]], cells))
    reject("leaves a branch open", by_tree(claim, LINE, [[0, 1, []], LEAF, ["branch", 1, [[0, 1, 0]]]]))
    for false in ([0, 1, 0.5], [0, -1, 0.5], [1, -1, 0]):
        reject("does not follow", by_tree(claim, LINE, [[0, 1, []], LEAF, ["branch", 1, [false]]], cells))


@pytest.mark.parametrize(
    ("tree", "reason"),
    [
        ([], "one tree"),
        ([LEAF, LEAF], "one tree"),
        ([[0, 1, []], LEAF], "lacks a half"),
        ([[-1, 1, []], LEAF, LEAF], "points at nothing"),
        ([[3, 1, []], LEAF, LEAF], "points at nothing"),
        ([[None, 0, [], [0, [1]]]], "root must"),
        ([[None, 1, [], [0, [-1]]]], "negative multiplier"),
        ([[None, 1, [], [0, [1, 1]]]], "one multiplier"),
        ([[None, 1, [], [1, [1]]]], "points at nothing"),
        ([[None, 1, [], [0, [float("nan")]]]], "plain numbers"),
        ([[None, 1, [], [0, [1], [1], [float("inf")]]]], "plain numbers"),
        ([[None, 1, [], [0, [1], [0], [1]]]], "not a ReLU"),
        ([[None, 1, [], [0, [1], [1], []]]], "one coefficient"),
        ([["branch", 1, [[0, 0, 0]]]], "a side is"),
    ],
)
def test_malformed_trees(reject, tree, reason):
    reject(reason, by_tree(en.relu(x) <= 2, LINE, tree))


@pytest.mark.parametrize(
    ("claim", "on", "reason"),
    [
        (en.relu(x + y) <= 9, LINE, "both ends"),
        (x * y <= 9, SQUARE, "linear facts"),
        (en.relu(x * y) <= 9, SQUARE, "linear arguments"),
        (en.relu(x) == 9, LINE, "linear facts"),
        ([x <= 9, y <= 9], SQUARE.where((x <= y) | (x <= -y)), "at most one"),
        (en.relu(10**300 * en.relu(10**300 * x) - y) <= 0, SQUARE, "too large|Overflow"),
    ],
)
def test_facts_that_the_rule_does_not_take(reject, claim, on, reason):
    reject(reason, by_tree(claim, on, [LEAF]))


def random_layers(generator):
    """Skips, flips, weights that are not floats, and sizes from 1e-9 to 1e6."""
    values = [x, y]
    for _ in range(8):
        scale = Fraction(10) ** generator.choice([0, 0, 0, -9, 3])
        terms = [Fraction(generator.randint(-9, 9), 7) * value for value in [1, *values[-5:]]]
        values.append(en.relu(scale * (sum(terms) + x / 1009)))
    claims = [sum(generator.randint(-3, 3) * v for v in values) + x / 7 <= 0 for _ in range(2)]
    corner = [Fraction(generator.randint(-9, 9), 3) for _ in range(2)]
    width = generator.choice([0, Fraction(1, 10**12), 1, 3])
    on = en.box({v: (low, low + width) for v, low in zip((x, y), corner, strict=True)})
    (refutation,) = obligations(theorem(state(claims[0] | claims[1], on)), [], True, idle)
    return Layers(refutation.atoms, refutation.facts, idle)


def exact_values(layers, point):
    known = dict(zip(layers.levels[0], map(Fraction, point), strict=True))

    def value(poly):
        return sum(weight * (known[monomial[0]] if monomial else 1) for monomial, weight in poly.items())

    for atom in (atom for level in layers.levels[1:] for atom in level):
        known[atom] = max(value(layers.atoms.arguments[atom]), 0)
    return list(map(value, layers.polys)), list(map(value, layers.rows))


@pytest.mark.parametrize("seed", range(60))
def test_both_arithmetics_enclose_the_exact_values_and_agree(seed):
    generator = random.Random(seed)
    layers = random_layers(generator)
    net, size = FloatNet.of(layers), layers.starts[-1]
    regions = net.root(layers.low, layers.high)
    low, high = regions.low[0].tolist(), regions.high[0].tolist()
    levels = net.relax(regions, np.array([True]), idle)
    reference = bounds_exact._Net(layers, idle)
    reference.tighten(low, high)
    slack = 1e4 * np.concatenate([level.slack[0] for level in levels[:-1]])
    assert (abs(regions.low[0] - low) <= slack).all() and (abs(regions.high[0] - high) <= slack).all()

    relus = generator.sample(range(2, size), seed % 3)
    weights = [generator.random() for _ in layers.rows]
    chosen = Combination(0, weights, relus, [generator.uniform(-3, 3) for _ in relus])
    top, slopes = net.combine(levels, np.array([0]), *net.spread([chosen]))
    clipped = net.clip(regions, np.array([0]), np.array([0]), top, slopes)
    boxes = reference.clip(low, high, {0}, [chosen])
    for _ in range(30):
        point = [
            generator.choice([a, b, min(generator.uniform(a, b), b)])
            for a, b in zip(layers.low, layers.high, strict=True)
        ]
        values, rows = exact_values(layers, point)
        for ends in ((low, high), (regions.low[0].tolist(), regions.high[0].tolist())):
            assert all(a <= value <= b for a, b, value in zip(*ends, values, strict=True))
        total = sum(Fraction(weight) * row for weight, row in zip(weights, rows, strict=True))
        assert total <= float(top[0])
        if total >= 0:
            assert clipped.cases[0, 0]
            assert (clipped.low[0, :2] <= point).all() and (clipped.high[0, :2] >= point).all()
            assert all(a <= value <= b for (a, b), value in zip(boxes[0], point, strict=True))


def test_an_executor_checks_every_subtree(monkeypatch):
    monkeypatch.setattr(bounds_float, "_TASK_NODES", 3)
    tree = [LEAF]
    for _ in range(4):
        tree = [[0, 1, []], *copy.deepcopy(tree), *copy.deepcopy(tree)]
    claim = en.relu(x) >= -en.Q(1, 100)
    with ThreadPoolExecutor(2) as executor:
        assert check(certificate(by_tree(claim, LINE, tree)), executor=executor) == state(claim, LINE)
        for position in (index for index, entry in enumerate(tree) if entry == LEAF):
            broken = [*tree[:position], [None, 1, []], *tree[position + 1 :]]
            with pytest.raises(Rejected, match="leave a case open"):
                check(certificate(by_tree(claim, LINE, broken)), executor=executor)


@pytest.mark.parametrize(("work", "error"), [(idle, Rejected), (lambda: 1 / 0, ZeroDivisionError)])
def test_a_task_that_fails_or_is_skipped_closes_nothing(monkeypatch, work, error):
    monkeypatch.setattr(bounds_float, "_TASK_NODES", 1)
    proof = certificate(by_tree(en.relu(x) <= 2, LINE, [[0, 1, []], LEAF, LEAF]))
    with ThreadPoolExecutor(1) as executor:
        submit = executor.submit
        monkeypatch.setattr(executor, "submit", lambda *_: submit(work))
        with pytest.raises(error):
            check(proof, executor=executor)
