"""Normal forms and cells have the values that the expressions have."""

from fractions import Fraction
from math import prod

from hypothesis import given, settings
from hypothesis import strategies as st

import exactnets as en
from exactnets.checker.cells import Walk, closes, dot
from exactnets.checker.logic import Atoms, Context, Evaluator, Run
from exactnets.core.encode import Encoder

from .kit import SIGNS, idle, run, sample

x, y = en.variables("x y")
s = en.sequence("s")
NET = en.Net.from_layers([([[1, -1], [2, 1]], [0, -1]), ([[1, -2]], [1])])
seeds = st.randoms(use_true_random=True)


def expression(random, leaves, depth, kinds):
    def part(*more):
        return expression(random, [*leaves, *more, *more], depth - 1, kinds)

    match random.choice(kinds) if depth else "leaf":
        case "sum":
            return en.Q(random.randint(-3, 3), 2) * part() + part() + random.randint(-1, 1)
        case "relu":
            return en.relu(random.choice([1, -1, en.Q(2, 3), -2]) * part())
        case "times":
            return part() * part()
        case "net":
            return NET(part(), part())
        case "fold":
            return en.recurrence(part(), lambda a, t: part(a, t) + random.choice([a, t])).over(s)
    return random.choice(leaves)


def claim(random, leaves, depth, kinds):
    def part(*more):
        return claim(random, [*leaves, *more, *more], depth - 1, kinds)

    match random.choice(["and", "or", "not", "implies", *["every"] * 3 * ("fold" in kinds)]) if depth else "":
        case "and":
            return part() & part()
        case "or":
            return part() | part()
        case "not":
            return ~part()
        case "implies":
            return en.implies(part(), part())
        case "every":
            return en.every(s, part)
    left, right = expression(random, leaves, 3 - ("fold" in kinds), kinds), random.choice(leaves)
    return random.choice([left <= right, left < right, left == right])


def exact(number):
    return Fraction(int(number.numerator), int(number.denominator))


def value(poly, values):
    return sum(exact(c) * prod(values[atom] for atom in monomial) for monomial, c in poly.items())


def truth(formula, values):
    if formula.is_sign:
        return SIGNS[formula.word](value(formula.poly, values), 0)
    return {"and": all, "or": any}[formula.word](truth(part, values) for part in formula.parts)


def atom_values(atoms, point):
    values = list(point)
    for kind, argument in list(zip(atoms.kinds, atoms.arguments, strict=True))[len(point) :]:
        z = value(argument, values)
        values.append(0 if z <= 0 else z if kind == "relu" else 1 / z)
    return values


def encode(inputs, outputs):
    encoder = Encoder()
    return encoder.definitions, encoder.define(inputs, outputs)


@given(seeds)
def test_normal_forms_keep_their_values(reference, random):
    kinds = ["sum", "sum", "relu", "relu", "times", "net", "fold"]
    leaves = [x, y, 1 / (x - y), 1 / (2 * y - 2 * x), s.length]
    outputs = [expression(random, leaves, 2, kinds) for _ in range(3)] + [
        claim(random, leaves, 2, kinds[:-1])
    ]
    definitions, main = encode([x, y, s], [*outputs, en.every(s, lambda t: claim(random, [x, t], 0, kinds))])
    atoms = Context(reference=reference).atoms()
    a, b, *items = [atoms.new("variable") for _ in range(random.randint(2, 4))]
    results = Evaluator(definitions, atoms, Context()).call(main, [a, b, Run({}, None, tuple(items))])
    for _ in range(4):
        point = [sample(random, "real") for _ in range(2 + len(items))]
        values = atom_values(atoms, point)
        found = [value(poly, values) for poly in results[:3]] + [truth(f, values) for f in results[3:]]
        assert found == run(definitions, main, [*point[:2], tuple(point[2:])])
        assert all(truth(fact, values) for atom in range(len(values)) for fact in atoms.meaning(atom))


@settings(max_examples=25)
@given(seeds)
def test_what_is_alike_on_an_unknown_sequence_is_equal_on_every_sequence(random):
    """Few leaves and kinds, so that many nested folds and conditions are alike or nearly so."""
    outputs = [expression(random, [x], 2, ["fold", "fold", "leaf"]) for _ in range(40)]
    outputs += [
        en.every(s, lambda t: en.every(s, lambda u: random.choice([t, u]) <= random.choice([t, u, x])))
        for _ in range(10)
    ]
    definitions, main = encode([x, s], outputs)
    evaluator = Evaluator(definitions, Atoms(Fraction), Context())
    results = evaluator.call(main, [evaluator.variable("real"), evaluator.variable("sequence")])
    names = [frozenset(r.items()) if isinstance(r, dict) else r.key() for r in results]
    assert len(set(names)) < len(names)
    for _ in range(3):
        values, seen = run(definitions, main, [sample(random, "real"), sample(random, "sequence")]), {}
        assert [seen.setdefault(name, v) for name, v in zip(names, values, strict=True)] == values


@settings(max_examples=80)
@given(seeds)
def test_cells_hold_exactly_the_points_that_meet_the_facts(reference, random):
    kinds = ["sum", "sum", "relu", "relu", "times"]
    definitions, main = encode(
        [x, y], [claim(random, [x, y], 1, kinds), expression(random, [x, y], 4, kinds)]
    )
    atoms = Context(reference=reference).atoms()
    inputs = [atoms.new("variable"), atoms.new("variable")]
    fact, target = Evaluator(definitions, atoms, Context()).call(main, inputs)
    walk = Walk(atoms, [fact], idle, targets=[target])
    cells, (slot,) = list(walk.cells()), walk.targets
    for _ in range(12):
        point = [sample(random, "real"), sample(random, "real")]
        ray = [1, *(point[atom] for atom in walk.circuit.coordinates)]
        holding = [
            cell
            for cell in cells
            if all(
                SIGNS[">" if cell.cone.strict >> bit & 1 else ">="](dot(normal, ray), 0)
                for bit, normal in enumerate(cell.cone.normals)
            )
            and all(SIGNS[word](value(poly, ray), 0) for word, poly in cell.curves)
        ]
        holds, expected = run(definitions, main, point)
        assert bool(holding) == holds
        for cell in holding:
            assert not closes(cell.cone, cell.curves, idle)
            assert (
                value(walk.circuit.poly(walk.value(cell, slot)), ray) == expected * walk.circuit.scales[slot]
            )
