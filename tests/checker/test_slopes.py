"""The rules `twins` and `slopes` against brute force: the bounds on random leaves, and edited proofs."""

import json
import math
from concurrent.futures import Executor, Future
from fractions import Fraction
from random import Random

import numpy as np
import pytest

import exactnets as en
from exactnets.analysis.jacobians import Lipschitz
from exactnets.analysis.problem import read
from exactnets.checker import Rejected, check, write_ratio
from exactnets.checker.bounds import Layout
from exactnets.checker.doubles import Doubles
from exactnets.checker.doubles import slopes as in_doubles
from exactnets.checker.logic import Context
from exactnets.checker.slopes import Arithmetic, halves, is_within, trees
from exactnets.checker.writing import levels_by_depth
from exactnets.prover.slopes.claims import Attempt, Change
from exactnets.prover.statement import Statement
from exactnets.runtime.budget import Budget

from ..analysis.test_slopes import small_net
from .kit import array, by_bounds, certificate, idle, layer, start, zeros
from .kit import net as whole_net
from .test_limits import peak_of
from .test_mutants import mutate

KINDS = {"1": 1, "2": 2, "inf": math.inf}


def some_leaves(layout, random, splits=3):
    """They cover the box."""
    found = [{}]
    for _ in range(splits):
        found += halves(layout.low, layout.high, found.pop(0), random.randrange(layout.starts[-1]))
    return found


def arguments_at(layers, point):
    found = list(values := point)
    for W, b in layers[:-1]:
        sums = [sum(Fraction(float(w)) * x for w, x in zip(row, values, strict=True)) for row in W]
        found += (z := [total + Fraction(float(bias)) for total, bias in zip(sums, b, strict=True)])
        values = [max(t, 0) for t in z]
    return found


def is_in(cuts, values):
    return all(low <= values[j] <= high for j, (low, high) in cuts.items())


@pytest.mark.parametrize("seed", range(40))
def test_each_cell_has_its_jacobian_enclosed(seed):
    (layers, on), random = small_net(seed), Random(seed)
    on = [side if side[0] < side[1] else (0, 1) for side in on]
    net = en.Net.from_layers(layers)
    two = Lipschitz(*read(net, on), "2", None)
    attempt = Attempt(two.statement(Fraction(1)), Budget(60))
    sides = attempt.sides(Change(two.outputs, two.pairs), attempt.facts)
    found = [(cuts, None) for cuts in some_leaves(sides.layout, random)]
    cells = [(arguments_at(layers, cell.point), cell.matrix) for cell in en.activation_cells(net, on=on)]
    for method in ("intervals", "lines", "norms"):
        slow, quick = (
            list(kind(sides.layout, Context()).slopes(found, sides.axes, method))
            for kind in (Arithmetic, Doubles)
        )
        for answers in (slow, quick):
            for (cuts, _), answer in zip(found, answers, strict=True):
                for matrix in (matrix for values, matrix in cells if is_in(cuts, values)):
                    if method == "norms":
                        assert np.linalg.norm(np.array(matrix, float), 2) <= float(answer[1]) * (1 + 1e-14)
                        continue
                    low, high = (
                        [Fraction(str(e)) if answers is slow else e for e in np.ravel(ends)]
                        for ends in answer[1]
                    )
                    assert all(a <= x <= b for a, x, b in zip(low, np.ravel(matrix), high, strict=True))
        # Rounding may leave a sign open in doubles alone, but only where the numbers are round.
        for a, b in zip(slow, quick, strict=True) if seed % 4 == 0 else ():
            assert (a is None) == (b is None)
            assert a is None or np.allclose(np.array(a[1], float), np.array(b[1]), 1e-7, 1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_any_pairs_bound_the_difference_of_two_nets(seed):
    (layers, on), random, generator = small_net(seed), Random(seed), np.random.default_rng(seed)
    on = [side if side[0] < side[1] else (0, 1) for side in on]
    noise = random.choice([1e-9, 1e-3, 0.1, 1])
    others = [tuple(part + noise * generator.normal(size=part.shape) for part in layer) for layer in layers]
    (f, domain), (g, _) = read(en.Net.from_layers(layers), on), read(en.Net.from_layers(others), on)
    gap = abs(f[0] - g[0]) if seed % 3 else f[0] - g[0]
    attempt = Attempt(Statement(gap <= 0, domain), Budget(60))
    layout = Layout(attempt.atoms, attempt.facts, levels_by_depth(attempt.atoms, attempt.facts), idle)
    count = sum(len(b) for _, b in layers[:-1])
    relus = list(range(layout.starts[1], layout.starts[1] + 2 * count))
    if seed % 5 == 0:
        random.shuffle(relus)
    partners = {max(pair): min(pair) for pair in zip(relus[:count], relus[count:], strict=True)}
    found = [(cuts, [{0: 1.0}]) for cuts in some_leaves(layout, random)]
    slow, quick = (list(kind(layout, Context()).tops(found, partners)) for kind in (Arithmetic, Doubles))
    largest = max(
        gap.at(dict(zip(domain.variables, p, strict=True)))
        for c in en.activation_cells(gap, on=domain)
        for p in c.vertices
    )
    assert largest <= max(Fraction(str(tops[0])) for tops in slow if tops)
    assert largest <= max(tops[0] for tops in quick if tops)
    for a, b in zip(slow, quick, strict=True) if seed % 4 == 0 else ():
        assert a is None or b is None or float(a[0]) == pytest.approx(b[0], rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("seed", range(18))
def test_no_edit_of_a_proof_shows_a_smaller_constant(seed, reference):
    (layers, on), random, kind = small_net(seed), Random(seed), [*KINDS][seed % 3]
    net = en.Net.from_layers(layers)
    found = en.lipschitz(net, on=on, norm=KINDS[kind], certified=True)
    limit = (found.low * (1 - Fraction(1, 10**30))) ** (2 if kind == "2" else 1)
    data = found.certificate.data
    false = Lipschitz(*read(net, on), kind, None).statement(limit).data
    for attempt in range(30 if limit else 0):
        proof = json.loads(json.dumps(data["theorems"][0]["proof"]))
        ((step, _),) = proof["steps"]
        step[-2], tree = write_ratio(limit), step[-1]
        for place in (place for place, node in enumerate(tree) if attempt % 2 and isinstance(node, list)):
            split = [j for j in tree[:place] if isinstance(j, int)][-2:]
            pulls = [[j, random.choice(["1", "-1", "1/2", "-2"])] for j in split]
            tree[place] = random.choice([tree[place], ["thin", pulls], ["intervals"], ["norms"]])
        for _ in range(attempt % 3):
            mutate(step, random)
        with pytest.raises(Rejected):
            check(data | {"theorems": [{"statement": false, "proof": proof}]}, reference=reference)


def test_the_norm_of_a_matrix_is_decided_exactly():
    generator = np.random.default_rng(0)
    for _ in range(200):
        matrix = generator.integers(-2, 3, generator.integers(1, 5, 2))
        square, exact = np.linalg.norm(matrix, 2) ** 2, [list(map(Fraction, row)) for row in matrix.tolist()]
        for bound in range(max(round(square) - 1, 0), round(square) + 2):
            assert is_within(exact, exact, "2", Fraction(bound), idle) == (square <= bound + 1e-9)
        radii = generator.integers(0, 2, matrix.shape)
        corner = matrix + radii * generator.choice([-1, 1], matrix.shape)
        low, high = ([list(map(Fraction, row)) for row in (matrix + s * radii).tolist()] for s in (-1, 1))
        if (reached := Fraction(np.linalg.norm(corner, 2) ** 2 - 1e-9)) >= 0:
            assert not is_within(low, high, "2", reached, idle)


@pytest.mark.parametrize("seed", range(20))
def test_rounding_is_paid_for_where_large_numbers_cancel(seed):
    """On so small a box few signs are open, so the bounds in doubles are all slack."""
    generator = np.random.default_rng(seed)
    shapes = [(4, 3), (4, 4), (4, 4), (1, 4)]
    layers = [
        (
            generator.normal(size=shape) * 10.0 ** generator.integers(-6, 7, shape),
            generator.normal(size=shape[0]),
        )
        for shape in shapes
    ]
    others = [(np.nextafter(W, generator.normal(size=W.shape) * np.inf), b) for W, b in layers]
    point = [Fraction(int(n), 7) for n in generator.integers(-20, 20, 3)]
    on = [(x, x + Fraction(1, 10**20)) for x in point]
    f, g = en.Net.from_layers(layers), en.Net.from_layers(others)
    two = Lipschitz(*read(f, on), "2", None)
    attempt = Attempt(two.statement(Fraction(1)), Budget(60))
    sides = attempt.sides(Change(two.outputs, two.pairs), attempt.facts)
    ((_, (low, high)),) = Doubles(sides.layout, Context()).slopes([({}, None)], sides.axes, "lines")
    for cell in en.activation_cells(f, on=on):
        assert all(a <= x <= b for a, x, b in zip(low[0], cell.matrix[0], high[0], strict=True))
    for first, second in ((f, g), (g, f)):
        attempt = Attempt(Statement(first(*two.xs) <= second(*two.xs), read(f, on)[1]), Budget(60))
        layout = Layout(attempt.atoms, attempt.facts, levels_by_depth(attempt.atoms, attempt.facts), idle)
        ((top,),) = Doubles(layout, Context()).tops([({}, [{0: 1.0}])], {j + 12: j for j in range(3, 15)})
        assert first(point) - second(point) <= top


def by_rule(rule, definition, limit, tree, outputs=1):
    """`by_bounds` on [0, 1] with another rule."""
    proof = by_bounds(definition, limit, [(0, 1)])
    (((_, facts, levels, _),),) = proof["proof"]["steps"]
    fields = [facts, levels, []] if rule == "twins" else [levels, [0], ["0"] * outputs, "1", "1"]
    proof["proof"]["steps"] = [[[rule, *fields, tree]]]
    return proof


def wide(count):
    return whole_net(1, ["affine", [], zeros(count)], ["relu", 1], ["affine", [], zeros(1)])


def test_many_outputs_are_refused_before_their_slopes_are_held(reject):
    reject("past the limit", by_rule("slopes", wide(1), 1, [["intervals"]], outputs=4000))


@pytest.mark.parametrize("seed", range(10))
def test_rounds_hold_few_cuts_and_give_each_leaf_its_own(seed, monkeypatch):
    monkeypatch.setattr(trees, "_MOST_CUTS", 5)
    random, begun = Random(seed), start(by_bounds(wide(3), 1, [(0, 1)]))
    layout, tree = Layout(begun.atoms, begun.facts, [[0], [begun.atom(3)]], idle), []

    def grown(cuts, depth):
        if depth > random.randint(2, 9):
            tree.append([len(tree)])
            return [(cuts, tree[-1])]
        tree.append(j := random.randrange(4))
        return [leaf for half in halves(layout.low, layout.high, cuts, j) for leaf in grown(half, depth + 1)]

    wanted, found = grown({}, 0), list(trees.rounds(tree, layout))
    assert [leaf for leaves in found for leaf in leaves] == wanted
    assert all(sum(len(cuts) for cuts, _ in leaves[:-1]) <= 5 for leaves in found)


@pytest.mark.parametrize("rule", ["twins", "slopes"])
def test_a_deep_tree_takes_little_memory(reject, rule):
    proof = by_rule(rule, wide(2000), 1, list(range(1, 2001)))
    reject("lacks a half", proof)
    assert peak_of(lambda: reject("lacks a half", proof))[1] < 2000**2 * 4


class Counting(Executor):
    tasks = 0

    def submit(self, work, *arguments):
        self.tasks += 1
        (future := Future()).set_result(work(*arguments))
        return future


@pytest.mark.parametrize("most", [1, 100])
@pytest.mark.parametrize("bad", [None, *range(8)])
def test_each_leaf_counts_in_rounds_and_an_executor_is_not_far_ahead(most, bad, monkeypatch):
    monkeypatch.setattr(trees, "_MOST_CUTS", most)
    monkeypatch.setattr(in_doubles, "_MOST_AHEAD", 2)
    monkeypatch.setattr(in_doubles, "batch_size", lambda _: 1)
    tree = [node for leaf in range(8) for node in [0] * (leaf < 7) + [[[int(leaf != bad)]]]]
    line, executor = whole_net(1, layer([0], (0, [[1]]))), Counting()
    if bad is None:
        check(certificate(by_rule("twins", line, 2, tree)), executor=executor)
    wrong, reason = (tree[:-1], "lacks a half") if bad is None else (tree, "leave a case open")
    with pytest.raises(Rejected, match=reason):
        check(certificate(by_rule("twins", line, 2, wrong)), executor=executor)
    assert executor.tasks == (0 if most == 1 else 8 if bad is None else min(bad + 2, 8))


def test_a_norm_does_not_hold_the_columns_of_units_that_are_off():
    off = ["conv", 0, zeros(1, 1), array([-1]), 1, [[1, 2**16, 1, 1, 1, 0, 1]]]
    blocks = [off, ["relu", 1], ["affine", [[2, zeros(1000, 2**16)]], array([1] * 1000)], ["relu", 3]]
    proof = by_rule("slopes", whole_net(1, *blocks, ["affine", [], zeros(1)]), 1, [["norms"]])
    proof["proof"]["steps"][0][0][4] = "2"

    def work():
        with pytest.raises(Rejected, match="leaves a branch open"):
            check(certificate(proof))

    assert peak_of(work)[1] < 1000 * 2**16 * 2
