"""No edit of a certificate proves anything false, or fails in another way than being rejected."""

import json
from random import Random

import pytest

from exactnets.checker import Rejected, check, describe, digest, named_nets, obligations, read, statement_of
from exactnets.checker.logic import Context
from exactnets.checker.writing import upgraded_theorems

from .kit import VERSION1, accepted_vectors, certificate, counterexample, entries_of, rows_of, run

RULES = ["cases", "sign", "square", "unfold", "clash", "combine", "use", "congruence", "cells"]
NODES = ["sum", "relu", "times", "reciprocal", "<=", "<", "==", "and", "or", "not", "implies"]
NODES += ["list", "length", "output", "call", "fold", "every"]
SORTS = ["real", "integer", "size", "sequence", "rows", "function/1"]
SAVED = read(VERSION1 / "rules.cert")
THEOREMS = upgraded_theorems(SAVED["theorems"], Context(), obligations)
NAMES = list(map(digest, THEOREMS))


def test_the_saved_certificate_uses_the_whole_of_its_format():
    old = SAVED["theorems"]
    assert {step[0] for t in old for steps in t["proof"]["steps"] for step in steps} == set(RULES)
    definitions = [definition for t in old for definition in t["statement"]["definitions"]]
    assert {node[0] for definition in definitions for node in definition.get("nodes", [])} == set(NODES)
    assert any("layers" in definition for definition in definitions)
    assert any(t["proof"]["induction"] is not None for t in old)


def places(data):
    for key in data if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


def mutate(part, random):
    spots = list(places(part))
    holder, key = random.choice(spots)
    old, action = holder[key], random.random()
    if action < 0.1:
        del holder[key]
    elif action < 0.2:
        other, where = random.choice([spot for spot in spots if type(spot[0][spot[1]]) is type(old)])
        holder[key], other[where] = json.loads(json.dumps([other[where], old]))
    elif action < 0.3:
        holder[key] = random.choice([None, True, 1.0, -1, "", "x", [], {}, [[]], 10**30])
    elif isinstance(old, int):
        holder[key] = old + random.choice([-2, -1, 1, 2])
    elif isinstance(old, list):
        holder[key] = random.choice([old[::-1], old[1:], old + old[:1]])
    else:
        families = [NODES[4:7], ["and", "or"], ["relu", "reciprocal"], SORTS, RULES]
        holder[key] = random.choice(next((f for f in families if old in f), ["0", "1", "-1", "1/2", "2"]))


def verdict(theorem, reference):
    """The statement if it is accepted after the saved theorems, and None if it is rejected."""
    try:
        return check(certificate(*THEOREMS, theorem), reference=reference, accepted=NAMES)
    except Rejected:
        return None


def copy(data):
    return json.loads(json.dumps(data))


def test_no_accepted_mutant_is_false(reference):
    random, changed = Random(int(reference)), 0
    for _ in range(1500):
        original = random.choice(THEOREMS)
        mutant = copy(original)
        for part in random.choice([["statement"], ["statement"], ["statement", "proof"], ["proof"]]):
            mutate(mutant[part], random)
        if (statement := verdict(mutant, reference)) and statement != original["statement"]:
            changed += 1
            assert counterexample(statement, random) is None, mutant
            assert "\nclaim " in f"\n{describe(statement)}"
            assert all(net in statement["definitions"] for net in named_nets(statement).values())
    assert changed >= 20


def mutants(files, count, random, reference):
    """The statements of those edited files that are accepted, where the edit changed the statement."""
    for _ in range(count):
        data = random.choice(files)
        theorems = copy(data["theorems"])
        for part in random.choice([["statement"], ["statement"], ["statement", "proof"], ["proof"]]):
            mutate(theorems[-1][part], random)
        try:
            statement = check(data | {"theorems": theorems}, reference=reference)
        except Rejected:
            continue
        assert "\nclaim " in f"\n{describe(statement)}"
        if statement != statement_of(data):
            yield statement


@pytest.mark.parametrize("version", [1, 2])
def test_no_accepted_mutant_of_a_vector_or_a_saved_file_is_false(version, reference):
    random = Random(int(reference))
    files = list(accepted_vectors().values() if version == 2 else map(read, sorted(VERSION1.iterdir())))
    accepted = list(mutants(files, 1000 * version, random, reference))
    for statement in accepted:
        if "student" in statement:
            values = [y for row in rows_of(statement["rows"]) for y in run([statement["student"]], 0, row)]
            assert values == entries_of(statement["labels"]), statement
        else:
            assert counterexample(statement, random, 20) is None, statement
    assert len(accepted) >= 20


def test_no_accepted_mutant_of_an_integral_is_false(reference):
    random = Random(int(reference))
    files = [data for data in accepted_vectors().values() if "'integral'" in repr(data["theorems"])]
    accepted = list(mutants(files, 600, random, reference))
    for statement in accepted:
        assert counterexample(statement, random, 4) is None, statement
    assert len(accepted) >= 10


def test_true_proofs_do_not_prove_false_statements(reference):
    random, false = Random(2), []
    while len(false) < 25:
        statement = copy(random.choice(THEOREMS)["statement"])
        nodes = [node for definition in statement["definitions"] for node in definition.get("nodes", [])]
        node = random.choice(nodes)
        if node[0] == "sum":
            node[1] = random.choice(["1/2", "-1/2", "3"])
        elif node[0] in ("<=", "=="):
            node[0] = "<"
        if counterexample(statement, random, 10):
            false.append(statement)
    for statement in false:
        for theorem in THEOREMS:
            assert verdict({"statement": statement, "proof": theorem["proof"]}, reference) is None


def test_a_cited_lemma_cannot_be_dropped_moved_or_edited():
    cited = {name for theorem in THEOREMS for name in theorem["proof"]["lemmas"]}
    assert cited
    for position in map(NAMES.index, cited):
        before, lemma, after = THEOREMS[:position], THEOREMS[position], THEOREMS[position + 1 :]
        for theorems in (before + after, [*before, *after, lemma], [*before, {**lemma, "note": 1}, *after]):
            with pytest.raises(Rejected, match="missing or was changed"):
                check(certificate(*theorems), accepted=NAMES)
