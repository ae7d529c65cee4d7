"""Elaborated certificates state the same, and pass the reference check with the kernel's rules alone."""

import itertools
import random
from math import prod
from pathlib import Path

import numpy as np
import pytest

import exactnets as en
from exactnets import checker
from exactnets import constructions as c
from exactnets.prover import attempts
from exactnets.prover.cell_search import by_cells
from exactnets.prover.elaboration import NotElaborated, curves, elaborated, limits, quadratics, theorems
from exactnets.prover.elaboration import bernstein as simplices
from exactnets.prover.statement import Statement
from exactnets.prover.steps import listing
from exactnets.runtime.budget import Budget

CHECKER = Path(__file__).parents[1] / "checker"
x, y, z = XS = en.variables("x y z")


def steps_of(data):
    return [step for theorem in data["theorems"] for own in theorem["proof"]["steps"] for step in own]


def replayed(data):
    before = checker.to_bytes(data)
    result = elaborated(data)
    assert checker.to_bytes(data) == before
    assert checker.check(result, reference=True) == checker.statement_of(data)
    assert set(checker.extensions_used(result)) == set(checker.extensions_used(data)) - {"cells", "bounds"}
    assert not any(theorem["proof"]["whole"] for theorem in result["theorems"])
    return steps_of(result)


def in_one_step(claim, on=None):
    """A checked certificate of a single `cells` step, or None if the cells do not show the claim."""
    statement, budget = Statement(claim, on or None), Budget(60)
    theorem, (start,) = attempts.begin(statement.data, statement.arrays, [], None, [], budget)
    proof = by_cells(start.atoms, start.facts, lambda point: None, budget.tick, patient=False)
    return (
        attempts.certify(theorem, [start], [listing(proof, start.facts)], [], budget).data if proof else None
    )


def linear(rng, variables):
    return sum(rng.randint(-2, 2) * v for v in variables) + rng.randint(-2, 2) + 0 * x


def walls(rng, variables, count):
    forms = [linear(rng, variables) + 1 for _ in range(count)]
    return [rng.choice([form >= 0] * 4 + [form > 0] * 3 + [form == 0]) for form in forms]


def dense(seed, *widths):
    generator = np.random.default_rng(seed)
    layers = [
        (np.float32(generator.normal(size=(b, a)) / a**0.5), np.float32(generator.normal(size=b) / 4))
        for a, b in itertools.pairwise(widths)
    ]
    net, inputs = en.Net.from_layers(layers), en.variables("x", widths[0])
    values = net.evaluate(generator.uniform(-1, 1, size=(4000, widths[0])))
    return net, inputs, en.box(dict.fromkeys(inputs, (-1, 1))), float(values.min()), float(values.max())


@pytest.fixture(params=[True, False], ids=["products", "no products"])
def products(request, monkeypatch):
    """The sum of products hides the complete methods on most claims."""
    for module in () if request.param else (curves, quadratics, simplices):
        monkeypatch.setattr(module, "by_products", lambda *arguments: None)


def test_accepted_vectors_and_old_files():
    rows = [line.split(",")[:2] for line in (CHECKER / "vectors/index.csv").read_text().splitlines()]
    paths = [CHECKER / "vectors" / name for name, verdict in rows if verdict == "accepted"]
    count = 0
    for data in map(checker.read, [*paths, *sorted((CHECKER / "version1").glob("*.cert"))]):
        if "interpolation" in (used := checker.extensions_used(data)):
            with pytest.raises(NotElaborated, match="a student's statement"):
                elaborated(data)
        elif "slopes" in used:
            with pytest.raises(NotElaborated, match="the extension `slopes`"):
                elaborated(data)
        elif {"cells", "bounds"} & set(used) or data["theorems"][-1]["proof"].get("whole"):
            count += bool(replayed(data))
    assert count > 30


@pytest.mark.parametrize(
    "name", ["cells", "cells-curved", "cells-segment", "cells-trees", "bounds", "bounds-net"]
)
def test_a_false_step_is_refused_by_name(name):
    with pytest.raises(
        NotElaborated, match=rf"theorem 1 of 1 .* step 1 \({name.split('-')[0]}\): .* may be false"
    ):
        elaborated(checker.read(CHECKER / f"vectors/{name}-false.cert"))


@pytest.mark.parametrize("seed", range(12))
def test_sharp_bounds_on_random_piecewise_functions(seed):
    rng, variables = random.Random(seed), XS[: 1 + seed % 3]
    values = list(variables)
    for _ in range(9 - len(variables)):
        values.append(en.relu(linear(rng, values[-4:])))
    function = linear(rng, values) + (seed % 2) * rng.choice(values) * linear(rng, values)
    box = en.box(dict.fromkeys(variables, (-2, 2)))
    low, high = en.minimize(function, on=box).value, en.maximize(function, on=box).value
    replayed(in_one_step((function <= high) & (function >= low) & (function != high + 1), box))


def test_random_quadratics_on_any_polyhedra(products, count=50):
    proved = 0
    for rng in map(random.Random, range(count)):
        variables = XS[: rng.randint(1, 3)]
        domain = walls(rng, variables, rng.randint(0, 5))
        quadratic = sum(linear(rng, variables) ** 2 for _ in range(rng.randint(0, 2))) + linear(
            rng, variables
        )
        quadratic += rng.randint(0, 1) * linear(rng, variables) * linear(rng, variables)
        # The last level that holds is often sharp, and a strict claim then leans on a strict wall.
        claims = [claim for level in range(-8, 5) for claim in (quadratic >= level, quadratic > level)]
        held = list(itertools.takewhile(bool, (in_one_step(claim, domain) for claim in claims)))
        proved += bool(held and replayed(held[-1]))
    assert proved > count / 3


def test_random_polynomials_on_a_line(products, count=30):
    proved = 0
    for rng in map(random.Random, range(count)):
        pieces = [linear(rng, [x]), x * x - rng.randint(1, 5), x**3 + linear(rng, [x]), x**4 - x + 1]
        p, q = (prod(rng.choice(pieces) ** rng.randint(1, 2) for _ in range(2)) for _ in range(2))
        domain = [*walls(rng, [x], rng.randint(0, 2)), rng.choice([q >= 0, q > 0, q == 0, q <= 0])]
        for claim in (p > 0, p >= 0, p != 0, p * q == 0, p * p * q >= 0):
            if data := in_one_step(claim, domain):
                proved += bool(replayed(data))
                break
    assert proved > count / 2


SQUARE = [x >= 0, x <= 1, y >= 0, y <= 1]
CURVED = {
    "Horn's edge": (x * x + y * y + z * z - 2 * x * y + 2 * y * z - x * z / 2 >= -x * z, [x >= 0, y >= 0, z >= 0]),
    "zero on a strict wall": (x * y > 0, [x > 0, y > 0]),
    "zero at an excluded vertex": (x * x + y * y > 0, [x >= 0, y >= 0, x + y > 0]),
    "level along an axis": (x * y + y > 0, [x > -1, x <= 3, y > 0]),
    "whole space": (x * x + y * y + z * z >= x * y + y * z + z * x, []),
    "irrational double root": ((x * x - 2) ** 2 * (x * x + x + 1) >= 0, []),
    "curves that touch": (x**3 - 2 * x <= 0, [x * x <= 2, x >= 0]),
    "Bernstein, sharp": (x * y * (1 - x * y) >= 0, SQUARE),
    "Bernstein, strict": (x * y * (2 - x - y) + x**3 > 0, [x > 0, *SQUARE]),
    "Bernstein, unbounded": (x**3 + y**3 + 2 >= x * y, [x >= 0, y >= 0]),
    "cuts": (x**4 + y**4 - x * y + en.Q(1, 7) > 0, SQUARE),
    "three variables": (x * y * z + 1 >= x * y + z / 2, [*SQUARE, z >= 0, z <= en.Q(1, 2), x + y <= 1]),
    "a curved equality": (x + y <= en.Q(3, 2), [x * x + y * y == 1, *SQUARE]),
    "curved arguments": (en.relu(x * x - 2) + en.relu(1 - x**3) <= 3, [x >= -1, x <= 2]),
    "a plane": (x * y * z <= en.Q(1, 4), [x + y <= 1, x + y >= 1, z == 1]),
}  # fmt: skip


@pytest.mark.parametrize("name", CURVED)
def test_curved_claims(name, products):
    data = in_one_step(*CURVED[name])
    assert data
    replayed(data)


def test_the_sharp_bound_of_a_gate_is_short():
    claim = abs(c.gate(x, y, 2) - x * y) <= en.Q(1, 64)
    steps = replayed(in_one_step(claim, en.box({x: (-1, 1), y: (-1, 1)})))
    unfolded = [step[1] for step in steps if step[0] == "unfold"]
    assert len(unfolded) == len(set(unfolded)) and len(steps) < 900


@pytest.mark.parametrize("widths", [(2, 12, 12, 1), (4, 8, 8, 1), (12, 6, 6, 1)])
@pytest.mark.parametrize("is_whole", [False, True])
def test_bounds_on_dense_nets(widths, is_whole, monkeypatch):
    monkeypatch.setattr(attempts, "_SLOW_TO_WRITE_OUT", 0 if is_whole else 10**9)
    net, inputs, box, low, high = dense(len(widths) + widths[0], *widths)
    slack = (high - low) * widths[0] / 16
    claim = (net(*inputs) <= en.Q(f"{high + slack:.3f}")) & (net(*inputs) >= en.Q(f"{low - slack:.3f}"))
    data = en.prove(claim, on=box).certificate.data
    assert (
        "bounds" in checker.extensions_used(data) and bool(data["theorems"][-1]["proof"]["whole"]) == is_whole
    )
    replayed(data)


def test_a_tie_is_settled_without_the_walk(monkeypatch):
    net, inputs, box, _, _ = dense(3, 2, 6, 6, 1)
    data = in_one_step(net(*inputs) <= en.maximize(net(*inputs), on=box).value, box)
    monkeypatch.setattr(limits, "MAX_WALKED", 0)
    replayed(data)


@pytest.mark.parametrize("limit", ["MAX_SIZE", "MAX_WORK", "MAX_WALKED"])
def test_limits_are_named(limit, monkeypatch):
    data = in_one_step(abs(c.gate(x, y, 1) - x * y) <= en.Q(1, 16), en.box({x: (-1, 1), y: (-1, 1)}))
    monkeypatch.setattr(theorems.limits, limit, 10)
    with pytest.raises(NotElaborated, match=r"step 1 \(cells\): .* past the limit"):
        elaborated(data)


def test_the_tick_can_stop_it():
    def tick(calls=itertools.count()):  # noqa: B008
        if next(calls) > 50:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        elaborated(in_one_step(*CURVED["cuts"]), tick)


@pytest.mark.parametrize("weights", [(1, 0), (-1, 0), (1, -1), (0, 0), (2, 3)])
def test_steps_that_name_the_outputs_of_a_whole_net(weights):
    """Written out, the net is a ReLU, its negative, x or 0, so that the ReLU of its output is no new atom."""
    net = en.Net.from_layers([([[1], [-1]], [0, 0]), ([list(weights)], [0])])
    statement = Statement(en.relu(net(x)) >= net(y), [x == y])
    theorem, (start,) = attempts.begin(statement.data, statement.arrays, [], None, [net], Budget(60))
    calls = [atom for atom, kind in enumerate(start.atoms.kinds) if kind == "call"]
    relu = start.atoms.kinds.index("relu")
    facts = len(start.facts)
    steps = [["unfold", relu], ["equal", *calls], ["cells", list(range(facts + 4)), [0, 1, *calls, relu], []]]
    data = attempts.certify(theorem, [start], [steps], [], Budget(60)).data
    assert "congruence" in [step[0] for step in replayed(data)]
