"""The general statements on Phi are about the library's nets, and need their hypotheses and constants."""

import importlib
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import exactnets as en
from exactnets import constructions as c
from exactnets.constructions import phi
from exactnets.core import graph
from exactnets.core.claims import parts
from exactnets.prover.statement import Statement
from exactnets.reporting.scripts import bundled

Q = en.Q


@pytest.fixture(scope="module")
def stated():
    """The scripts with their statements, unproved: `exactnets prove` proves them."""
    folder = bundled()[0].parent

    def note(claim, on=None, **_):
        return SimpleNamespace(statement=Statement(claim, on), at=lambda values: None)

    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setattr(en, "prove", note)
        names = (
            "partition_of_unity",
            "phi",
            "gated_unity",
            "lemma5_lipschitz",
            "lemma5",
            "lemma6",
            "theorem2",
        )
        found = SimpleNamespace(**{name: importlib.import_module(name) for name in names})
    for name, module in list(sys.modules.items()):
        if Path(getattr(module, "__file__", None) or "").parent == folder:
            del sys.modules[name]
    return found


def verdict(result, **values):
    """How many of its hypotheses fail at a point, and whether its claim holds there."""
    statement = result.statement
    point = graph.bindings({symbol: values[symbol.name] for symbol in statement.symbols})
    *given, claim = graph.evaluate(graph.substitute([*statement.conditions, statement.claim], point), {})
    return given.count(False), claim


HOLDS, NEEDED = (0, True), (1, False)


def test_the_partitions_need_the_cube_and_the_gates_a_step(stated):
    exact, gated = stated.partition_of_unity.unity, stated.gated_unity.unity
    inside, outside = [Q(1, 8), Q(3, 5)], [Q(1, 8), Q(3, 2)]
    assert [verdict(exact, x=x, N=1) for x in (inside, outside)] == [HOLDS, NEEDED]
    assert [verdict(gated, x=x, N=1, n=1) for x in (inside, outside)] == [HOLDS, NEEDED]
    assert verdict(gated, x=[Q(2, 5), Q(3, 5)], N=1, n=0) == NEEDED


def test_the_lipschitz_bound_needs_its_constant(stated):
    values = {"x": [Q(1, 3)], "N": 1, "n": 1, "f": Q(1, 3), "F": lambda j: j - 1}
    found = [verdict(stated.lemma5_lipschitz.lemma5, **values, L=L) for L in (1, Q(2, 5))]
    assert found == [HOLDS, NEEDED]


def square(steps):
    t = en.variable("t")
    fit = c.taylor_net(t**2, [t], n=1, degree=1, steps=steps)
    coefficient, monomials = fit.space.tables(fit.coefficients)
    sizes = {"N": 1, "n": steps, "s": 1, "R": Q(4, 9), "A": 3, "nu": fit.space.nu}
    return sizes | {"c": coefficient, "monomials": monomials, "x": [Q(1, 3)], "f": Q(1, 9)}


@pytest.mark.parametrize("change", [{"R": 0}, {"f": 1}, {"x": [2], "f": 4}])
def test_lemma_5_needs_the_remainder_and_the_cube(stated, change):
    assert verdict(stated.lemma5.lemma5, **square(3)) == HOLDS
    assert verdict(stated.lemma5.lemma5, **square(3) | change) == NEEDED


@pytest.mark.parametrize("change", [{"nu": 0}, {"A": 0}])
def test_lemma_5_needs_the_error_of_the_gates(stated, change):
    line = square(1) | {"c": lambda j, a: a, "x": [Q(2, 5)], "R": 0, "A": 1, "s": 2}
    line |= {"monomials": [[1, 1], [0, 0]], "f": Q(4, 25), "nu": Q(1, 8)}
    assert verdict(stated.lemma5.lemma5, **line) == HOLDS
    assert verdict(stated.lemma5.lemma5, **line | change) == NEEDED


@pytest.mark.parametrize(("second", "expected"), [(Q(2, 3), HOLDS), (Q(-2, 5), NEEDED)])
def test_lemma_6_and_theorem_2_need_separated_inputs(stated, second, expected):
    values = square(3) | {"X": [[Q(-2, 3)], [second]], "y": [Q(4, 9), second**2], "k": 0}
    assert verdict(stated.theorem2.theorem2, **values) == expected
    values |= {"r": lambda i: 1, "largest": 1, "x": [Q(-1, 2)]}
    assert [verdict(lemma, **values) for lemma in (stated.lemma6.fits, stated.lemma6.stays)] == [expected] * 2


def test_the_constants_cannot_be_lowered(stated):
    values = square(1) | {"c": lambda j, a: 0, "A": 0, "R": 1, "f": -1, "X": [[Q(1, 3)]], "y": [1], "k": 0}
    for result, share in ((stated.lemma5.lemma5, 1), (stated.theorem2.theorem2, 2)):
        error = parts(result.statement.claim)[-1].children[0]
        lower = SimpleNamespace(statement=Statement(error < share * stated.lemma5.E, result.statement.domain))
        assert [verdict(one, **values) for one in (result, lower)] == [HOLDS, (0, False)]


def test_the_symbolic_element_is_the_net():
    space = c.Phi(d=2, n=1, degree=2, steps=1)
    coefficients = {index: Q(k % 7 - 3, 5) for k, index in enumerate(space.indices)}
    x, N, n = en.sequence("x"), en.size("N"), en.size("n")
    b, rows = en.any_function("b", 2), en.sequence("rows", of=en.size("s"))
    general, net = phi.element(x, b, rows, N, n), space.net(coefficients)
    values = dict(zip((b, rows), space.tables(coefficients), strict=True)) | {N: 1, n: 1, en.size("s"): 2}
    for point in ([Q(2, 5), Q(-4, 7)], [1, Q(1, 2)]):
        assert general.at(values | {x: point}) == net(*point)
    assert [tuple(phi.node(j, 1, 2)) for j in phi.nodes(1, 2)] == space.nodes
