"""No verdict depends on how atoms are numbered, or on the order in which ReLUs, cells and trees are met."""

import copy
from random import Random

import pytest

import exactnets as en
from exactnets.checker import Rejected, certificates, check, digest, integrals, obligations, read
from exactnets.checker.cells import Walk
from exactnets.checker.logic import Atoms, Context, Formula, operands
from exactnets.checker.logic.shapes import _FIELDS
from exactnets.checker.writing import inner_polys, upgraded_theorems

from .kit import INDEX, VERSION1, cells, certificate, state, theorem, vector


def renamed(value, numbers):
    if isinstance(value, Formula):
        parts = tuple(renamed(part, numbers) for part in value.parts)
        return Formula(value.word, renamed(value.poly, numbers), parts)
    if isinstance(value, dict):
        return dict(sorted((tuple(sorted(numbers[a] for a in monomial)), c) for monomial, c in value.items()))
    return [renamed(entry, numbers) for entry in value] if isinstance(value, list) else value


def with_other_numbers(rule, random):
    """The rule, on atoms in a random order in which each follows those inside it."""

    def run(refutation, *arguments):
        old, ranks = refutation.atoms, []
        for atom in range(len(old.kinds)):
            inside = [ranks[a] for poly in inner_polys(old, atom) for monomial in poly for a in monomial]
            ranks.append(max(inside, default=0) + 1 - random.random())
        order = sorted(range(len(ranks)), key=ranks.__getitem__)
        numbers = {atom: place for place, atom in enumerate(order)}
        other = copy.copy(refutation)
        other.atoms = Atoms(old.number)
        for atom in order:
            other.atoms.new(old.kinds[atom], renamed(old.arguments[atom], numbers))
            if origin := old.origins.get(atom):
                other.atoms.origins[numbers[atom]] = origin._replace(
                    arguments=renamed(list(origin.arguments), numbers),
                    outputs=[numbers[a] for a in origin.outputs],
                )
        other.facts, other.terms = renamed(refutation.facts, numbers), renamed(refutation.terms, numbers)
        return renamed(rule(other, *arguments), order)

    return run


@pytest.fixture
def shuffle_checker(monkeypatch):
    # These make new atoms by running definitions, which a renumbered copy cannot. `shuffled_graph` reorders theirs.
    makers = {"law", "slopes", *integrals.RULES}
    rules = {name: rule for name, rule in certificates.EXTENSIONS.items() if name not in makers}
    walk = Walk.cells

    def shuffle(random):
        def cells_at_random(self):
            self.circuit.urgency = {slot: random.random() for slot in self.circuit.urgency}
            found = list(walk(self))
            return random.sample(found, len(found))

        monkeypatch.setattr(Walk, "cells", cells_at_random)
        for name, rule in rules.items():
            monkeypatch.setitem(certificates.EXTENSIONS, name, with_other_numbers(rule, random))

    return shuffle


def shuffled_graph(definition, random):
    """The same function, with its nodes in another order, so that atoms arise in another order."""
    if "nodes" not in definition:
        return definition
    count = definition["inputs"]
    ranks = [0] * count
    for node in definition["nodes"]:
        ranks.append(max((ranks[value] for value in operands(node)), default=0) + 1 - random.random())
    order = sorted(range(len(ranks)), key=ranks.__getitem__)

    def moved(letter, field):
        if letter == "V":
            return list(map(order.index, field))
        return order.index(field) if letter in "vo" and field is not None else field

    nodes = [definition["nodes"][value - count] for value in order[count:]]
    nodes = [[kind, *map(moved, _FIELDS[kind], fields)] for kind, *fields in nodes]
    return definition | {"nodes": nodes, "outputs": moved("V", definition["outputs"])}


def shuffled_theorems(theorems, random):
    names, result = {}, copy.deepcopy(theorems)
    for old, new in zip(theorems, result, strict=True):
        statement, proof = new["statement"], new["proof"]
        if "definitions" in statement:
            statement["definitions"] = [shuffled_graph(d, random) for d in statement["definitions"]]
        for step in (step for steps in proof["steps"] for step in steps if step[0] == "cells"):
            random.shuffle(step[1])
            random.shuffle(step[3])
        proof["lemmas"] = [names.get(name, name) for name in proof["lemmas"]]
        names[digest(old)] = digest(new)
    return result


def is_accepted(data, reference=True):
    try:
        return bool(check(data, reference=reference))
    except Rejected:
        return False


def test_vectors_and_saved_proofs_keep_their_verdicts(shuffle_checker, reference):
    readable = [row for row in INDEX if row["verdict"] != "unreadable"]
    cases = [(vector(row["file"].removesuffix(".cert")), row["verdict"] == "accepted") for row in readable]
    for path in sorted(VERSION1.iterdir()):
        cases.append((certificate(*upgraded_theorems(read(path)["theorems"], Context(), obligations)), True))
    for seed in range(3):
        shuffle_checker(random := Random(seed))
        for data, expected in cases:
            shuffled = data | {"theorems": shuffled_theorems(data["theorems"], random)}
            assert is_accepted(shuffled, reference) == expected, data


@pytest.mark.parametrize("seed", range(6))
def test_a_face_that_only_some_orders_meet(shuffle_checker, accept, reject, seed):
    """If relu(x) is split first, the face x = 0 is a cell of its own, with a cubic that is a quadratic there."""
    x, y, u, v = en.variables("x y u v")
    on = en.box(dict.fromkeys((x, y, u, v), (-1, 1))).where(en.relu(y) + x <= 0)
    value, steps = (u - v) ** 2 + en.relu(x) * u * v, [cells(*range(10), axes=range(4))]
    shuffle_checker(Random(seed))
    accept(theorem(state(value >= 0, on), steps))
    reject("not shown", theorem(state(value > 0, on), steps))
    reject("not shown", theorem(state(value >= 0, on), [cells(*range(8), 9, axes=range(4))]))


def test_random_claims_keep_their_verdicts(shuffle_checker):
    """Small integers, so that kinks meet each other and the ends of the box, and ties are common."""
    random, (x, y) = Random(0), en.variables("x y")

    def ramp():
        factor = random.choice([1, 1, 1, x, y])
        return en.relu(random.randint(-1, 1) * x * factor + random.randint(-1, 1) * y + random.randint(-1, 1))

    proofs = []
    for _ in range(150):
        value = ramp() * ramp() * random.choice([1, x, y]) + ramp() - en.relu(ramp() - ramp())
        on = en.box({x: (-1, 1), y: (-1, 1)}).where(ramp() + x <= ramp())
        claim = random.choice([value.__ge__, value.__gt__])(random.randint(-3, 0))
        proofs.append(certificate(theorem(state(claim, on), [cells(*range(6), axes=[0, 1])])))
    verdicts = list(map(is_accepted, proofs))
    assert 30 < sum(verdicts) < 120
    for seed in range(3):
        shuffle_checker(Random(seed))
        assert list(map(is_accepted, proofs)) == verdicts
