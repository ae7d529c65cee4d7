import pytest
import z3
from hypothesis import given
from hypothesis import strategies as st

import exactnets as en
from exactnets import Q, strategies
from exactnets import constructions as c
from exactnets.nets.layer import Layer
from exactnets.prover.attempts import begin, certify
from exactnets.prover.splitting import by_splitting
from exactnets.prover.statement import Statement
from exactnets.prover.steps import listing
from exactnets.runtime.budget import Budget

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
    statement, budget = Statement(claim, [first, second]), Budget(60)
    theorem, (refutation,) = begin(statement.data, {}, [], None, [], budget)
    proof = by_splitting(refutation.atoms, refutation.facts, (), lambda values: None, budget.tick)
    assert (not proof) == is_satisfiable(first, second, ~claim)
    if proof:
        certify(theorem, [refutation], [listing(proof, refutation.facts)], [], budget)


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
