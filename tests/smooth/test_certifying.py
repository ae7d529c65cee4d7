from dataclasses import replace

import pytest
import sympy

import exactnets as en
from exactnets import Q, smooth
from exactnets.smooth import certifying

t = sympy.Symbol("t")
g = sympy.exp(-t)


@pytest.fixture(scope="module")
def net():
    return smooth.radial_net(g, 2, d=3, n=1)


@pytest.mark.parametrize("activation", smooth.ACTIVATIONS)
def test_the_expression_has_the_value_of_the_net(activation):
    tree, point = smooth.radial_net(g, 1, d=2, n=1, activation=activation), [Q(1, 3), Q(-1, 2)]
    assert abs(en.evaluate_mp(tree(point), {}, digits=30) - tree.evaluate_mp(point, 30)) < 1e-25


def test_a_bound_is_proved_just_above_the_error_and_refuted_below(net):
    enclosed = smooth.error_bound(net, g, 2)
    result = smooth.prove_error(net, g, bound := enclosed.high * Q(103, 100))
    xs = en.variables("x", 3)
    size = sum(x * x for x in xs)
    ball = en.box(dict.fromkeys(xs, (-1, 1))).where(size <= 1)
    assert result.certificate.proves(abs(net(xs) - en.exp(-size)) <= bound, on=ball)
    assert smooth.prove_error(net, g, enclosed.low * Q(9, 10)).status == "refuted"


def test_the_proof_is_about_the_weights_and_not_the_design(monkeypatch):
    tree = smooth.univariate_net(g, 1, n=1)
    (first, *others), built = tree.levels[-1][0], certifying.audited(tree)
    edited = replace(tree, levels=(tree.levels[0], ((first._replace(a=first.a + 1), *others),)))
    assert smooth.prove_error(tree, g, Q(1, 2))
    with pytest.raises(ValueError, match="was edited"):
        smooth.prove_error(edited, g, Q(1, 2))
    monkeypatch.setattr(certifying, "audited", lambda _: built)
    assert smooth.prove_error(edited, g, Q(1, 2), timeout=0.5).status != "proved"


def test_bad_input(net):
    with pytest.raises(ValueError, match="one variable"):
        smooth.prove_error(net, t * sympy.Symbol("s"), 1)
    with pytest.raises(TypeError, match="float"):
        smooth.prove_error(net, g, 0.1)
    with pytest.raises(ValueError, match="takes 3 inputs"):
        net(1, 2)
    assert "time limit" in smooth.prove_error(net, g, 1, timeout=0.01).reason
