import operator
from random import Random
from types import SimpleNamespace

import pytest
import z3
from hypothesis import given
from hypothesis import strategies as st

import exactnets as en
from exactnets import Q, strategies
from exactnets import constructions as c
from exactnets.nets.layer import Layer

from .solving import holds_at, solve

x, y = plane = en.variables("x y")
six = en.variables("w", 6)


def is_satisfiable(*claims):
    """The export reads the graph itself, so this oracle shares no encoding with the prover."""
    solver = z3.Solver()
    solver.from_string(en.to_smtlib(~en.all_of(claims)))
    answer = solver.check()
    assert answer != z3.unknown
    return answer == z3.sat


def agree(claim, domain):
    if not is_satisfiable(domain.condition):
        with pytest.raises(en.EmptyDomain):
            en.prove(claim, on=domain)
        return
    assert en.prove(claim, on=domain).status == (
        "refuted" if is_satisfiable(domain.condition, ~claim) else "proved"
    )


@given(strategies.claims(plane), strategies.claims(plane))
def test_claims_under_conditions(claim, condition):
    agree(claim, en.box().where(condition))


@given(strategies.claims(six), strategies.boxes(six))
def test_claims_in_more_variables(claim, box):
    agree(claim, box)


@given(
    strategies.nets(inputs=2),
    strategies.boxes(plane),
    st.lists(st.integers(-2, 2), min_size=3, max_size=3),
    st.data(),
)
def test_nets_against_quadratics_at_a_value_they_take(net, box, weights, data):
    error = net(x, y) - weights[0] * x * x - weights[1] * x * y - weights[2] * y * y
    value = error.at({x: 0, y: 0} | data.draw(strategies.points(box)))
    agree(error <= value, box)
    agree(error > value, box)
    agree(error <= value + 4, box)


@given(strategies.claims(plane), strategies.claims(plane), strategies.claims(plane))
def test_splitting_alone_decides_linear_claims(first, second, claim):
    solved = solve(claim, [first, second])
    assert (not solved.outcome) == is_satisfiable(first, second, ~claim)
    assert solved.outcome or holds_at(solved.refutation, solved.outcome.state)


OURS = SimpleNamespace(
    relu=en.relu, floor=en.floor, all_of=en.all_of, any_of=en.any_of, real=en.variable, whole=en.integer
)
THEIRS = SimpleNamespace(
    relu=lambda t: z3.If(t > 0, t, 0),
    floor=lambda t: z3.ToReal(z3.ToInt(t)),
    all_of=z3.And,
    any_of=z3.Or,
    real=z3.Real,
    whole=lambda name: z3.ToReal(z3.Int(name)),
)
RELATIONS = [operator.le, operator.lt, operator.eq, operator.ne]


def drawn(language, seed, kinds):
    """Some conditions, written from one seed in our language or in z3's."""
    random = Random(seed)
    terms = [*map(language.real, "xy"), *map(language.whole if "whole" in kinds else language.real, "ijk")]

    def form():
        chosen = random.sample(terms, random.randint(1, 3))
        return sum(random.choice([-3, -2, -1, 1, 2, 3]) * term for term in chosen) + random.randint(-2, 2)

    makers = {
        "relu": lambda: language.relu(form()),
        "whole": lambda: language.floor(form() / random.randint(1, 3)),
        "product": lambda: random.choice(terms[:5]) * random.choice(terms[:7]),
    }
    terms += [makers[kind]() for kind in kinds]

    def condition(depth):
        if not depth or random.random() < 0.4:
            return random.choice(RELATIONS)(form(), 0)
        return (language.all_of if depth % 2 else language.any_of)([condition(depth - 1) for _ in range(2)])

    return [condition(random.randint(0, 4)) for _ in range(random.randint(4, 12))]


@pytest.mark.parametrize(
    ("kinds", "fewest"),
    [(["relu"] * 4, 100), (["whole", "relu", "whole"], 98), (["relu", "product", "product"], 90)],
    ids=["linear", "whole numbers", "products"],
)
def test_splitting_alone_agrees_on_much_logic(kinds, fewest):
    verdicts = []
    for seed in range(100):
        *conditions, last = drawn(OURS, seed, kinds)
        solved, solver = solve(~last, conditions), z3.Solver()
        if solved.outcome or holds_at(solved.refutation, solved.outcome.state):
            solver.set(rlimit=1_000_000)
            solver.add(*drawn(THEIRS, seed, kinds))
            assert solver.check() != (z3.sat if solved.outcome else z3.unsat), seed
            verdicts.append(bool(solved.outcome))
    assert len(verdicts) >= fewest and 10 <= sum(verdicts) <= 90


def nudged(net):
    for depth, layer in enumerate(net.layers):
        for unit, (columns, weights) in enumerate(layer.rows):
            for position in range(len(weights) + 1):
                rows, bias = list(layer.rows), list(layer.bias)
                if position == len(weights):
                    bias[unit] += Q(1, 2**40)
                else:
                    rows[unit] = (
                        columns,
                        (*weights[:position], weights[position] + Q(1, 2**40), *weights[position + 1 :]),
                    )
                changed = Layer.from_rows(
                    layer.n_inputs, [dict(zip(*row, strict=True)) for row in rows], bias
                )
                yield en.Net.from_layers((*net.layers[:depth], changed, *net.layers[depth + 1 :]))


def test_no_nudged_gate_borrows_the_lemma():
    def claims(net):
        return (abs(net(x, y) - x * y) <= Q(1, 16)) & en.implies((x == 0) | (y == 0), net(x, y) == 0)

    square, net = en.box({x: (-1, 1), y: (-1, 1)}), en.Net.from_expr(c.gate(x, y, 1), plane)
    lemma = en.prove(claims(net), on=square)
    verdicts = []
    for changed in nudged(net):
        verdicts.append(en.prove(claims(changed), on=square, using=[lemma.at({})]).status)
        assert verdicts[-1] == ("refuted" if is_satisfiable(square.condition, ~claims(changed)) else "proved")
    assert verdicts.count("refuted") > 30


def test_no_nudged_bump_equals_the_compact_one():
    net = en.Net.from_expr(c.bump(plane, 0, 1, Q(1, 4)), plane)
    compact = c.bump(plane, 0, 1, Q(1, 4), compact=True)
    assert en.prove(net(x, y) == compact)
    assert all(en.prove(changed(x, y) == compact).status == "refuted" for changed in nudged(net))
