"""Lean accepts what the checker does: every vector that it can take, and proofs that the search found."""

import csv
from pathlib import Path

import pytest

import exactnets as en
from exactnets import Q, checker
from exactnets import constructions as c
from exactnets.checker.logic import RULES
from exactnets.lean.document import lean_file
from exactnets.lean.statement import NotExported

VECTORS = Path(__file__).parents[1] / "checker" / "vectors"


def as_one(certificates):
    """Lean then reads the library once. An error in any theorem fails the file."""
    theorems = {checker.digest(theorem): theorem for data in certificates for theorem in data["theorems"]}
    arrays = {name: content for data in certificates for name, content in data.get("arrays", {}).items()}
    return {**certificates[0], "theorems": list(theorems.values()), "arrays": arrays}


def rules_of(data):
    return {rule for theorem in data["theorems"] for steps in theorem["proof"]["steps"] for rule, *_ in steps}


def test_every_rule_is_replayed(run_lean):
    with (VECTORS / "index.csv").open(encoding="utf-8") as index:
        accepted = [checker.read(VECTORS / row[0]) for row in csv.reader(index) if row[1] == "accepted"]
    taken = []
    for data in (data for data in accepted if data["version"] == 2):
        try:
            lean_file(data)
        except NotExported as refusal:
            assert any(
                cause in str(refusal) for cause in ("ordered field", "analysis", "student", "no translation")
            )
        else:
            taken.append(data)
    assert rules_of(whole := as_one(taken)) == {*RULES, "cells", "bounds"}
    assert run_lean(lean_file(whole)).verdict == "accepted"


def test_found_proofs_are_replayed(run_lean):
    (x, y), n, xs = en.variables("x y"), en.size("n"), en.sequence("xs")
    square = en.prove(abs(c.square(x, n) - x**2) <= 4 ** (-n - 1), on={x: (0, 1)})
    net, top = en.Net.from_expr(c.square(x, 5), [x]), en.tree(en.maximum, xs)
    passes = en.prove(en.every(xs, lambda t: t <= top), on=xs.length >= 1)
    results = [
        en.prove(abs(net(x) - x**2) <= Q(1, 4**6), on={x: (0, 1)}, using=[square.at({n: 5})]),
        en.prove(en.tree(en.maximum, [x, y, 1]) >= y, using=[passes.at({xs: [x, y, 1]})]),
        en.prove(en.total(xs, lambda t: t * x) == x * en.total(xs)),
        en.prove(en.floor(x) + en.floor(y) <= en.floor(x + y)),
    ]
    assert run_lean(lean_file(as_one([result.certificate.data for result in results]))).verdict == "accepted"


@pytest.mark.parametrize(("claim", "is_assumed"), [("floor(x) <= x", True), ("2 * (n // 2) <= n", False)])
def test_only_the_floor_of_an_arbitrary_number_needs_an_archimedean_field(claim, is_assumed):
    result = en.prove(eval(claim, {"floor": en.floor, "x": en.variable("x"), "n": en.size("n")}))
    assert ("Archimedean K →" in result.certificate.to_lean()) == is_assumed
