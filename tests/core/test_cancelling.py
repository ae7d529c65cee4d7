"""What is undefined stays undefined, and an empty list proves nothing."""

import pytest
import sympy

import exactnets as en

x, y = en.variables("x y")
t = sympy.Symbol("x", real=True)
deaf = en.Net.from_layers([([[0, 1]], [0]), ([[0]], [0])])
ZEROS = {
    "times": lambda z: 0 * z,
    "power": lambda z: z**0 - 1,
    "nested": lambda z: en.relu(2 * (0 * z)) * 0,
    "substitution": lambda z: (y * z).subs({y: 0}),
    "no steps": lambda z: en.recurrence(0, lambda s: s + z).after(0),
    "power of no steps": lambda z: en.power(z, 0) - 1,
    "size set to 0": lambda z: en.power(z, en.size("n")).subs({en.size("n"): 0}) - 1,
    "forgotten start": lambda z: en.recurrence(z, lambda s: 0).after(2),
    "unread item": lambda z: en.recurrence(0, lambda s, item: s).over([z]),
    "net": lambda z: deaf(z, x),
    "round trip": lambda z: en.from_sympy((z - z).to_sympy()),
    "sympy product": lambda z: en.from_sympy(sympy.Mul(0, z.to_sympy(), evaluate=False)),
    "sympy power": lambda z: en.from_sympy(sympy.Pow(z.to_sympy(), 0, evaluate=False)) - 1,
}


@pytest.mark.parametrize("cancel", ZEROS.values(), ids=ZEROS)
def test_a_cancelled_quotient_needs_its_positive_divisor(cancel):
    zero = cancel(1 / x)
    assert en.prove(zero == 0, on={x: (1, 2)})
    assert en.maximize(zero, on={x: (1, 2)}).value == 0
    for use in (
        lambda: en.prove(zero == 0, on={x: (-1, 1)}),
        lambda: en.maximize(zero, on={x: (-1, 1)}),
        lambda: en.integrate(zero, on={x: (-1, 1)}),
        lambda: zero.at({x: 0}),
    ):
        with pytest.raises(ValueError, match="positive|undefined"):
            use()


@pytest.mark.parametrize("function", [en.log, en.sqrt])
@pytest.mark.parametrize("cancel", ZEROS.values(), ids=ZEROS)
def test_a_cancelled_logarithm_or_root_keeps_its_domain(cancel, function):
    zero = cancel(function(x))
    assert en.evaluate_mp(zero, {x: 1}) == 0
    assert en.prove(zero == 0, on={x: (1, 2)})
    with pytest.raises(ValueError, match="argument"):
        en.prove(zero == 0, on={x: (-1, 1)})
    with pytest.raises(ValueError, match="argument"):
        en.evaluate_mp(zero, {x: -1})
    with pytest.raises(ValueError, match="positive|undefined"):
        en.maximize(zero, on={x: (-1, 1)})


def test_a_logarithm_that_a_later_step_forgets_keeps_its_domain():
    last = en.recurrence((x, 0), lambda a, _: (a + 1, en.log(a))).after(2)[1]
    for f in (last, 0 * last):
        with pytest.raises(ValueError, match="positive"):
            en.evaluate_mp(f, {x: 0})


def test_what_is_defined_everywhere_still_cancels():
    assert en.prove(0 * en.sin(x) + 0 * en.sqrt(2) == 0)


def test_a_quotient_below_infinity_needs_its_positive_divisor():
    claim = en.from_sympy(sympy.Lt(1 / t, sympy.oo, evaluate=False))
    assert en.prove(claim, on=x > 0)
    with pytest.raises(ValueError, match="positive"):
        en.prove(claim)


@pytest.mark.parametrize(
    "nothing",
    [
        list,
        set,
        lambda: iter(()),
        lambda: [[], ()],
        lambda: en.all_of([]),
        lambda: ~en.any_of([]),
        lambda: (x < 0) | en.all_of([]),
        lambda: en.implies(x > 0, []),
        lambda: en.every([], lambda item: item < 0),
        lambda: en.every(en.sequence("xs"), lambda item: []),
    ],
)
@pytest.mark.parametrize("use", [en.prove, en.to_smtlib, en.to_vnnlib])
def test_no_claims_at_all_are_refused(use, nothing):
    with pytest.raises(ValueError, match="nothing to prove"):
        use(nothing())


def test_other_empty_lists():
    assert en.prove([[], x <= x]) and not en.prove(en.any_of([]))
    for empty in ([], iter(()), [[]]):
        with pytest.raises(TypeError, match="report takes"):
            en.report("nothing", empty)
    with pytest.raises(ValueError, match="variables="):
        en.is_monotone(-x, variables=[])
