import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnets as en
from exactnets import constructions as c
from exactnets import strategies
from exactnets.analysis.architecture import CONVENTIONS
from exactnets.reporting.rows import make_row

x, y = en.variables("x y")
BOX = en.box({x: (0, 1), y: (-1, 1)})


def counts(a):
    return a.depth, a.width, a.units, a.n_nonzero, a.n_parameters, a.max_weight


@pytest.mark.parametrize(
    ("convention", "expected"),
    [
        # relu(x - 1), x as two units; then the outer ReLU, x as two units, and relu(1) for the 5.
        ("lin-wang-zhou", (2, 4, 7, 15, 26, 5)),
        ("schmidt-hieber", (2, 4, 7, 15, 26, 5)),
        # Input, two hidden layers of one unit, output: 4 connections and 3 biases.
        ("yarotsky", (4, 1, 3, 7, 7, 5)),
    ],
)
def test_a_small_net_counted_by_hand(convention, expected):
    f = en.relu(2 - 3 * en.relu(x - 1)) + x + 5
    assert counts(en.architecture(f, convention=convention)) == expected


def test_only_eq_1_counts_the_inputs_in_the_width():
    f = en.relu(sum(en.variables("x", 7)))
    assert [en.architecture(f, convention=name).width for name in CONVENTIONS] == [7, 1, 1]


def test_affine_maps():
    assert [en.architecture(2 * x, convention=name).widths for name in CONVENTIONS] == [(2,), (), ()]
    assert [en.architecture(2 * x + 1, convention=name).widths for name in CONVENTIONS] == [(2,), (2,), ()]


def test_a_stored_net_keeps_its_identity_channels_under_every_convention():
    net = c.pad(en.Net.from_expr(abs(x), [x]), 3)
    with_skips = en.architecture(net, convention="yarotsky")
    assert (with_skips.depth, with_skips.units) == (5, sum(net.widths) + 1)
    assert en.architecture(net).n_parameters == net.n_parameters


def test_bumps_count_as_their_units():
    net = c.spike_interpolant([[0, 0], [1, 1], [0, 1]], [1, 2, 3])
    for name in CONVENTIONS:
        assert counts(en.architecture(net, convention=name)) == counts(
            en.architecture(net.written_out, convention=name)
        )


def test_a_unit_that_cancels_is_not_counted():
    f = en.relu(x) + en.relu(en.relu(y) - 1) - en.relu(en.relu(y) - 1)
    assert en.architecture(f, convention="yarotsky").widths == (1,)


def test_a_sign_on_the_domain_saves_a_channel():
    f = c.square(x, 6)
    everywhere, on_unit = en.architecture(f), en.architecture(f, on=BOX)
    assert (everywhere.width, on_unit.width) == (4, 3)
    assert en.prove(on_unit.net(x) == f, on=BOX)
    thin = en.box({x: (en.Q(-1, 10**30), 1)})
    assert en.architecture(x + en.relu(x - 1), on=thin).width == 3


@settings(max_examples=40, deadline=None, derandomize=True)
@given(strategies.expressions([x, y]), st.sampled_from(CONVENTIONS[:2]), st.sampled_from([None, BOX]))
def test_the_counted_net_is_the_function_and_has_no_output_bias(f, convention, on):
    counted = en.architecture(f, inputs=[x, y], convention=convention, on=on)
    assert en.prove(counted.net(x, y) == f, on=on)
    assert not any(counted.net.layers[-1].bias)
    assert counted.n_parameters == counted.net.n_parameters


def test_a_failed_bound_is_named_in_the_row():
    counted, proof = en.architecture(c.tooth(x)), en.prove(c.tooth(x) <= 1)
    good, bad = counted.within(depth=1, max_weight=4), counted.within(depth=1, width=1, max_weight=en.Q(7, 2))
    assert good and not bad and bad.failed == ("width", "max_weight")
    row = make_row("tent", [proof, bad])
    assert row.exit_status == 1 and row.scope.endswith("width 2 > 1, max_weight 4 > 7/2")
    assert make_row("tent", good).verdict == "computed"
    row = make_row("tent", [proof, good])
    assert row.verdict == "proved" and "computed for 1 listed net" in row.scope and row.results == (proof,)
    assert make_row("tent", [en.prove(x <= 0), good]).verdict == "refuted"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: en.architecture(x, convention="mine"), "one of"),
        (lambda: en.architecture(x * y), "piecewise linear"),
        (lambda: en.architecture(x <= y), "a claim has no architecture"),
        (lambda: en.architecture(3), "inputs="),
        (lambda: en.architecture(x + y, inputs=[x], convention="yarotsky"), "not among the inputs"),
        (lambda: en.architecture(x, inputs=[x, x]), "distinct"),
        (lambda: en.architecture(en.Net.from_expr(x, [x]), on=BOX), "inputs="),
        (lambda: en.architecture(x, on=(x < 0) & (x > 0)), "empty"),
        (lambda: en.architecture(x).within(), "give a bound"),
        (lambda: en.architecture(x).within(depth=2.5), "en.Q"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call()
