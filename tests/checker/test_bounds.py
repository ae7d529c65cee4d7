"""The rule `bounds`: true steps pass in both arithmetics, false ones fail, and floats stay on the safe side."""

import copy
import random
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest

import exactnets as en
from exactnets.checker import Rejected, check
from exactnets.checker.bounds import INTERVALS, Combination, Layout, integers
from exactnets.checker.bounds import layout as laying
from exactnets.checker.doubles import FloatNet, fusing, tasks
from exactnets.checker.writing import levels_by_depth, name_atoms

from .kit import (
    array,
    binary,
    by_bounds,
    cells,
    certificate,
    idle,
    layer,
    net,
    start,
    state,
    stream,
    theorem,
    values_of,
    zeros,
)

x, y = en.variables("x y")
LINE, SQUARE = en.box({x: (-1, 1)}), en.box({x: (-1, 1), y: (-1, 1)})
LEAF = [None, 1, [], [0, [1]]]
TINY = Fraction(1, 10**30)


def by_tree(claim, on, tree, *after):
    """A step on all the facts, with the ReLUs in levels by their depth."""
    statement = state(claim, on)
    begun = start(theorem(statement))
    step = ["bounds", list(range(len(begun.facts))), levels_by_depth(begun.atoms, begun.facts), tree]
    terms, steps = name_atoms([step, *after], begun.atoms, len(begun.inputs), statement["definitions"])
    return theorem(statement, steps, terms=terms)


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
    exact, row = cells(0, 1, 2), [0, [1]]
    narrowed = [[2, 1, [[0, 1, 0.99]], row], ["branch", 0, [[0, 1, 0.99]]], [None, 0, []]]
    accept(by_tree(en.relu(x + 2) <= 3, LINE, narrowed, exact))
    reject("does not follow", by_tree(en.relu(x + 2) <= en.Q(298, 100), LINE, narrowed, exact))
    both = [en.relu(x + 2) <= 3, en.relu(x + 2) >= 1]
    reject("does not follow", by_tree(both, LINE, [["branch", 1, [[0, 1, 0.99]], row]], exact))


def test_a_handed_leaf_is_a_branch_with_the_facts_that_follow(accept, reject):
    claim, exact = en.relu(x) <= 1, cells(1, 2, 3)
    accept(by_tree(claim, LINE, [[0, 1, []], LEAF, ["branch", 1, [[0, 1, 0]]]], exact))
    reject("leaves a branch open", by_tree(claim, LINE, [[0, 1, []], LEAF, ["branch", 1, [[0, 1, 0]]]]))
    for false in ([0, 1, 0.5], [0, -1, 0.5], [1, -1, 0]):
        reject("does not follow", by_tree(claim, LINE, [[0, 1, []], LEAF, ["branch", 1, [false]]], exact))


@pytest.mark.parametrize(
    ("tree", "reason"),
    [
        ([], "one tree"),
        ([LEAF, LEAF], "one tree"),
        ([[0, 1, []], LEAF], "lacks a half"),
        ([[-1, 1, []], LEAF, LEAF], "points at nothing"),
        ([[3, 1, []], LEAF, LEAF], "points at nothing"),
        ([[None, 0, [], [0, [1]]]], "root must"),
        ([[None, 3, [], [0, [1]]]], "points at nothing"),
        ([[None, True, [], [0, [1]]]], "points at nothing"),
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


@pytest.mark.parametrize(
    ("levels", "reason"),
    [
        ([[0, 1], [3, 4]], None),
        ([[1, 0], [4], [], [3]], None),
        ([[0, 1], [3]], "does not come before"),
        ([[0], [3, 4]], "does not come before"),
        ([[0, 1], [3, 4, 5]], "does not come before"),
        ([[0, 1], [5], [3, 4]], "does not come before"),
        ([[0, 1], [3, 4], [3]], "twice"),
        ([[0, 1, 0], [3, 4]], "twice"),
        ([[0, 1, 3], [4]], "both ends"),
        ([[0], [1], [3, 4]], "ReLUs, or one call"),
        ([], "malformed"),
    ],
)
def test_levels_are_the_proofs_but_must_follow_what_they_read(accept, reject, levels, reason):
    def proof(limit):
        terms = [["relu", 0], ["relu", 1], ["sum", "0", ["1", "-1"], [3, 4]], ["relu", 5]]
        step = [
            "bounds",
            list(range(5)),
            [[term + (term == 5) for term in level] for level in levels],
            [LEAF],
        ]
        return theorem(state(en.relu(x) + en.relu(y) < limit, SQUARE), [step], terms=terms)

    if reason:
        reject(reason, proof(3))
    else:
        accept(proof(2 + en.Q(1, 10**9)))
        reject("leave a case open", proof(2))


def test_a_reciprocal_is_an_input_whatever_is_inside_it():
    on = en.box({y: (-1, 1)}).where(1 / x >= 0, 1 / x <= 1)
    begun = start(theorem(state(en.relu(1 / x - y) <= 3, on)))
    inputs, _ = levels_by_depth(begun.atoms, [begun.facts[-1].parts[0]])
    assert [begun.atoms.kinds[atom] for atom in inputs] == ["variable", "reciprocal"]


ABS = net(1, layer([0], (0, [[-2]])), ["relu", 1], layer([0], (2, [[1]]), (0, [[1]])))


def test_a_whole_net_with_a_skip(accept, reject):
    accept(by_bounds(ABS, "1001/1000", [(-1, 1)]))
    reject("leave a case open", by_bounds(ABS, 1 - TINY, [(-1, 1)]))
    reject("inside of a net", by_bounds(ABS, 2, [(-1, 1)], [["branch", 1, [[1, 1, -5]]]]))
    bumps = net(1, ["bumps", array([[0]]), array([[1]]), "1", True])
    reject("written out", by_bounds(bumps, 2, [(-1, 1)]))


def test_a_whole_net_on_other_arguments_than_the_inputs(accept, reject):
    def proof(claim, argument):
        statement = state(claim, SQUARE)
        terms = [*argument, ["call", 0, [3, 4]], ["output", 5, 0]]
        step = ["bounds", list(range(5)), [[0, 1], [6]], [LEAF]]
        return theorem(statement, [step], terms=terms, whole=statement["definitions"][:1])

    f = en.Net.from_layers([([[1, 0]], [0]), ([[1]], [0])])
    moved = [["sum", "0", ["3"], [1]], ["sum", "0", ["1"], [0]]]
    accept(proof(f(3 * y, x) - 3 * y <= en.Q(301, 100), moved))
    reject("leave a case open", proof(f(3 * y, x) <= 2, moved))
    swapped = [["sum", "0", ["1"], [1]], ["sum", "0", ["1"], [0]]]
    reject("leave a case open", proof(f(y, x) - x <= en.Q(3, 2), swapped))


def test_intervals_alone_do_not_substitute(accept, reject):
    """|x| - 3/2 is negative on [-1, 1], which intervals cannot see."""
    blocks = layer([0, 0], (0, [[1], [-1]])), ["relu", 1], layer(["-3/2"], (2, [[1, 1]])), ["relu", 3]

    def proof(limit, tighten):
        return by_bounds(net(1, *blocks), limit, [(-1, 1)], [[None, tighten, [], [0, [1]]]])

    accept(proof("1/100", 1))
    accept(proof("51/100", INTERVALS))
    reject("leave a case open", proof("1/100", INTERVALS))


@pytest.mark.parametrize(
    ("blocks", "box", "value"),
    [
        (
            [layer([0, 0], (0, [[1 + TINY], [1]])), layer([0], (1, [[10**20, -(10**20)]]))],
            (1, 1),
            TINY * 10**20,
        ),
        ([layer([1 + TINY]), layer([-(10**20)], (1, [[10**20]]))], (0, 0), TINY * 10**20),
        ([layer([0], (0, [[1 + TINY]]), (0, [[-1]])), layer([0], (1, [[10**25]]))], (1, 1), TINY * 10**25),
        (
            [layer([0], (0, [[Fraction(1, 2**1100)]])), *(layer([0], (k, [[2**100]])) for k in range(1, 12))],
            (1, 1),
            1,
        ),
        (
            [layer([0], (0, [[Fraction(1, 2**1080)]])), layer([0], (1, [[2**1020]]))],
            (1, 1),
            Fraction(1, 2**60),
        ),
        (
            [
                layer([0], (0, [[2**90]])),
                ["root", 1, array([Fraction(2, 2**2200)]), array([0])],
                layer([0], (2, [[2**1010]])),
            ],
            (1, 1),
            1,
        ),
        ([layer([0, 0], (0, [[2**100], [2**100]])), layer([1], (1, [[2**1000, -(2**1000)]]))], (1, 1), 1),
        ([["root", 0, array([1 + TINY]), array([-1])], layer([0], (1, [[10**25]]))], (1, 1), TINY * 10**24),
    ],
    ids=["cancelling", "bias", "terms", "underflow", "magnified", "tiny root", "overflow", "root"],
)
def test_fusing_blocks_loses_nothing_unseen(reject, blocks, box, value):
    """Each net reaches the value, and would give at most 0 or NaN if its blocks were multiplied out in doubles."""
    definition = net(1, *blocks)
    assert values_of(definition, [box[0]])[-1][0] >= value
    reject("leave a case open|too large", by_bounds(definition, Fraction(value) / 2, [box]))


def test_the_maps_of_a_residual_net_grow_as_it_does():
    def weights(count):
        begun = start(by_bounds(net(1, *stream(count)), 0, [(-1, 1)]))
        return FloatNet(Layout(begun.atoms, begun.facts, [[0], [begun.atom(3)]], idle)).n_weights

    assert weights(120) <= 11 * weights(12)


@pytest.mark.parametrize("tighten", [1, INTERVALS])
def test_a_held_sum_keeps_its_negative_values(accept, reject, tighten):
    definition, top = net(1, *stream(10), layer([0], (30, [[-1]]))), Fraction(7, 8) ** 10
    assert values_of(definition, [-1])[-1] == [top]
    tree = [[None, tighten, [], [0, [1]]]]
    accept(by_bounds(definition, top + Fraction(1, 10**9), [(-1, Fraction(-9, 10))], tree))
    reject("leave a case open", by_bounds(definition, top - TINY, [(-1, Fraction(-9, 10))], tree))


HELD = 5
"""The first held value of a stream comes after the input and four ReLUs."""


@pytest.mark.parametrize("coefficient", [-5, -1, -0.5, 0, 0.5, 1, 1e20])
@pytest.mark.parametrize(("sign", "top"), [(1, 1), (-1, Fraction(7, 8) ** 6)])
def test_no_coefficient_of_a_held_sum_proves_a_false_claim(reject, sign, top, coefficient):
    definition = net(1, *stream(6), layer([0], (18, [[sign]])))
    tree = [[None, 1, [], [0, [1], [HELD], [coefficient]]]]
    reject("leave a case open", by_bounds(definition, top - TINY, [(-1, 1)], tree))


def test_both_halves_of_a_held_sum_must_close(accept, reject):
    definition = net(1, *stream(6), layer([0], (18, [[-1]])))
    tree = [[HELD, 1, []], *[[None, 1, [], [0, [1], [HELD], [0]]]] * 2]
    accept(by_bounds(definition, 2, [(-1, 1)], tree))
    reject("leave a case open", by_bounds(definition, Fraction(7, 8) ** 6 - TINY, [(-1, 1)], tree))


@pytest.mark.parametrize("tighten", [1, INTERVALS])
def test_a_held_sum_loses_nothing_unseen(reject, tighten):
    """In doubles the gain is 1, and the net is 0."""
    last = layer([0], (30, [[10**20]]), (0, [[-(10**20)]])), ["relu", 31]
    definition, tree = net(1, *stream(10, 1 + TINY), *last), [[None, tighten, [], [0, [1]]]]
    assert values_of(definition, [1])[-1][0] > 10**21 * TINY
    reject("leave a case open", by_bounds(definition, 10**21 * TINY, [(1, 1)], tree))


def test_levels_without_values(accept):
    empty = [["affine", [], zeros(0)], ["relu", 1], ["affine", [[2, zeros(0, 0)]], zeros(0)], ["relu", 3]]
    accept(by_bounds(net(0, *empty, ["affine", [[4, zeros(1, 0)]], zeros(1)]), 1, []))


def random_array(generator, *shape):
    """Text or binary, dense or sparse, from 1e-9 to 1e3 in size."""
    scale, size = Fraction(10) ** generator.choice([0, 0, 0, 0, -9, 3]), int(np.prod(shape))
    positions = sorted(generator.sample(range(size), generator.choice([size, size, size // 2])))
    values = [Fraction(generator.randint(-9, 9), 7) * scale for _ in positions]
    data = {"shape": list(shape), "values": list(map(str, values))}
    if kind := generator.choice([None, "f2", "f4", "f8"]):
        data |= {"values": binary(kind, list(map(float, values))), "denominator": generator.choice("137")}
    if len(positions) < size:
        data["positions"] = generator.choice([positions, binary("u4", positions), binary("u8", positions)])
    return data


def random_graph(generator):
    """A net that stays whole, with skips, affine blocks in a row, roots, and ReLUs of ReLUs or of the input."""
    sizes, blocks = [2], []
    for kind in [*generator.choices(["affine", "affine", "relu", "relu", "root"], k=8), "relu", "affine"]:
        source = generator.choice([len(blocks)] * 3 + [generator.randint(0, len(blocks))])
        size = sizes[source] if kind != "affine" else generator.randint(1, 4) if len(blocks) < 9 else 1
        if kind == "affine":
            sources = [source, *generator.choices(range(len(sizes)), k=generator.randrange(3))]
            terms = [[s, random_array(generator, size, sizes[s])] for s in sources]
            blocks.append([kind, terms, random_array(generator, size)])
        else:
            blocks.append(
                [kind, source, *(random_array(generator, size) for _ in range(2 * (kind == "root")))]
            )
        sizes.append(size)
    return laid_out(generator, blocks)


def random_residual(generator):
    """Blocks that add to a stream, which is at times scaled by roots."""
    blocks, stream = [], 0
    for _ in range(10):
        blocks.append(["affine", [[stream, random_array(generator, 3, 2)]], random_array(generator, 3)])
        blocks.append(["relu", len(blocks)])
        terms = [[len(blocks), random_array(generator, 2, 3)], [stream, array([[1, 0], [0, 1]])]]
        blocks.append(["affine", terms, random_array(generator, 2)])
        if generator.random() < 0.2:
            blocks.append(["root", len(blocks), array([2, "-1/3"]), random_array(generator, 2)])
        stream = len(blocks)
    return laid_out(generator, [*blocks, layer([0], (stream, [[1, -1]]))])


def laid_out(generator, blocks):
    """The layout of a whole net on a random box, and a function for its exact values and rows."""
    corner = [Fraction(generator.randint(-9, 9), 3) for _ in range(2)]
    width = generator.choice([0, Fraction(1, 10**12), 1, 3])
    definition = net(2, *blocks)
    draws, bounded = [{0}], [0]
    named = [[s for s, _ in b[1]] if b[0] == "affine" else [b[1]] * (b[0] == "root") for b in blocks]
    for index, (block, sources) in enumerate(zip(blocks, named, strict=True), 1):
        drawn = set().union(*(draws[source] for source in sources))
        is_held = len(drawn) > laying._MOST_LEVELS and any(index in others for others in named)
        bounded += [block[1]] if block[0] == "relu" else [index] * is_held
        draws.append({index} if is_held or block[0] == "relu" else drawn)
    begun = start(by_bounds(definition, 0, [(low, low + width) for low in corner]))

    def exact_values(point):
        values = values_of(definition, list(map(Fraction, point)))
        return [z for index in bounded for z in values[index]], values[-1]

    return Layout(begun.atoms, begun.facts, [[0, 1], [begun.atom(4)]], idle), exact_values


def random_expression(generator):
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
    begun = start(theorem(state(claims[0] | claims[1], on)))
    layout = Layout(begun.atoms, begun.facts, levels_by_depth(begun.atoms, begun.facts), idle)

    def exact_values(point):
        known = dict(zip(layout.inputs, map(Fraction, point), strict=True))

        def value(poly):
            return sum(weight * (known[monomial[0]] if monomial else 1) for monomial, weight in poly.items())

        for atom in (atom for level in layout.levels[1:] for atom in level):
            known[atom] = max(value(begun.atoms.arguments[atom]), 0)
        return list(map(value, layout.polys)), [value(fact.poly) for fact in begun.facts[-2:]]

    return layout, exact_values


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.parametrize("kind", ["expression", "graph", "sparse graph", "held graph", "residual graph"])
def test_both_arithmetics_enclose_the_exact_values_and_agree(kind, seed, monkeypatch):
    if kind == "sparse graph":
        monkeypatch.setattr(fusing, "_SPARSE_FROM", 0)
        monkeypatch.setattr(fusing, "_SPARSE_SHARE", 0)
    if kind == "held graph":
        monkeypatch.setattr(laying, "_MOST_LEVELS", seed % 2)
    generator = random.Random(seed)
    make = {"expression": random_expression, "residual graph": random_residual}.get(kind, random_graph)
    layers, exact_values = make(generator)
    net, size, tighten = (
        FloatNet(layers),
        layers.starts[-1],
        INTERVALS if seed % 4 == 3 and "graph" in kind else 1,
    )
    regions = net.root(layers.low, layers.high)
    low, high = regions.low[0].tolist(), regions.high[0].tolist()
    levels = net.relax(regions, np.array([tighten]), idle)
    reference = integers._Net(layers)
    reference.tighten(low, high, tighten == 1)
    slack = 1e4 * np.concatenate([level.slack[0] for level in levels[:-1]])
    assert (abs(regions.low[0] - low) <= slack).all() and (abs(regions.high[0] - high) <= slack).all()

    relus = generator.sample(range(2, size), min(seed % 3, size - 2))
    weights = [generator.random() for _ in range(net.rows)]
    chosen = Combination(0, weights, relus, [generator.uniform(-3, 3) for _ in relus])
    top, slopes = net.combine(levels, np.array([0]), *net.spread([chosen]))
    clipped = net.clip(regions, np.array([0]), np.array([0]), top, slopes)
    boxes = reference.clip(low, high, {0}, [chosen])
    for _ in range(30):
        point = [
            generator.choice([a, b, min(generator.uniform(a, b), b)])
            for a, b in zip(layers.low, layers.high, strict=True)
        ]
        values, rows = exact_values(point)
        for ends in ((low, high), (regions.low[0].tolist(), regions.high[0].tolist())):
            assert all(a <= value <= b for a, b, value in zip(*ends, values, strict=True))
        total = sum(Fraction(weight) * row for weight, row in zip(weights, rows, strict=True))
        assert total <= float(top[0])
        if total >= 0:
            assert clipped.cases[0, 0]
            assert (clipped.low[0, :2] <= point).all() and (clipped.high[0, :2] >= point).all()
            assert all(a <= value <= b for (a, b), value in zip(boxes[0], point, strict=True))


def test_an_executor_checks_every_subtree(monkeypatch):
    monkeypatch.setattr(tasks, "_TASK_NODES", 3)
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
    monkeypatch.setattr(tasks, "_TASK_NODES", 1)
    proof = certificate(by_tree(en.relu(x) <= 2, LINE, [[0, 1, []], LEAF, LEAF]))
    with ThreadPoolExecutor(1) as executor:
        submit = executor.submit
        monkeypatch.setattr(executor, "submit", lambda *_: submit(work))
        with pytest.raises(error):
            check(proof, executor=executor)
