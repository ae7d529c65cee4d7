"""Claims about the counts of nets with sizes."""

import pytest

import exactnets as en
from exactnets import constructions as c
from exactnets.analysis.architecture import CONVENTIONS
from exactnets.analysis.sizes import bounds
from exactnets.analysis.sizes.counts import COUNTS
from exactnets.analysis.sizes.polynomials import Most
from exactnets.reporting.rows import make_row

x, y, a, b, tau, g = en.variables("x y a b tau g")
n, k, xs = en.size("n"), en.size("k"), en.sequence("xs")
SQUARE = en.architecture(c.square(x, n))


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_a_count_is_that_of_the_net_that_is_built(convention):
    size = en.architecture(c.gate(x, y, n), convention=convention)
    for steps in (0, 1, 2, 7):
        real = en.architecture(c.gate(x, y, steps), convention=convention)
        assert [getattr(size, name).at({n: steps}) for name in COUNTS] == [
            getattr(real, name) for name in COUNTS
        ]
        assert [size.widths[j].at({n: steps}) for j in range(len(real.widths) + 1)] == [*real.widths, 0]
        assert size.at({n: steps}).widths == real.widths


def test_a_certificate_shows_the_bounds_that_it_rests_on():
    claim = (SQUARE.depth <= n + 1) & (SQUARE.width <= 4)
    result = en.prove(claim)
    result.certificate.check(reference=True)
    assert "width(n) <= 4\nclaim depth(n) <= n + 1 and width(n) <= 4" in str(result.certificate)
    assert result.certificate.proves(claim)
    other = en.architecture(c.gate(x, y, n))
    assert not result.certificate.proves((other.depth <= n + 1) & (other.width <= 4))
    assert make_row("square", result).scope.startswith("all sizes: n; from bounds on the layout")


@pytest.mark.parametrize(
    "claim",
    [SQUARE.width <= 3, SQUARE.depth <= n, SQUARE.depth <= 50, SQUARE.units == 4 * n, SQUARE.max_weight < 4],
)
def test_a_false_claim_is_refuted_by_a_net(claim):
    result = en.prove(claim)
    assert result.status == "refuted" and not claim.at(result.counterexample)


def test_only_the_depth_is_known_from_below():
    assert en.prove(SQUARE.depth == en.maximum(n, 1))
    result = en.prove(SQUARE.width == 4, on=n >= 2)
    assert result.status == "unknown" and "all that is derived is 0 <= width(n) <= 4" in result.reason


def test_two_nets_have_two_counts():
    other = en.architecture(c.gate(x, y, n))
    assert en.prove(SQUARE.width == other.width).status == "refuted"
    assert en.prove(SQUARE.depth.subs({n: k + 1}) <= other.depth.subs({n: k}))


def test_a_size_is_part_of_a_theorem():
    assert en.prove([SQUARE.depth <= n + 1, c.square(x, n) - x * x <= 4 ** (-n - 1)], on={x: (0, 1)})


def test_a_real_net_is_counted_before_a_bound_is_believed(monkeypatch):
    monkeypatch.setattr(bounds.Case, "width", lambda case: [Most(3)])
    size = en.architecture(c.square(x, n))
    assert size.within(width=3).status == "refuted"
    with pytest.raises(RuntimeError, match="was derived, but the net at n = . has 4"):
        size.within(width=4)


def test_a_bound_that_forgets_an_unknown_net_is_refused(monkeypatch):
    monkeypatch.setattr(bounds.Case, "depth", lambda case: [Most(1)])
    with pytest.raises(RuntimeError, match="a fault in exactnets"):
        en.architecture(en.relu(g + x), nets={g: (n, 2)}).within(depth=1)


def test_an_unknown_net_stays_one_inside_an_expression():
    depth = en.architecture(en.relu(g + x), nets={g: (n, k)}).depth.subs({g: 2 * g})
    assert en.prove(depth <= n + 1) and en.prove(depth <= 1).status == "unknown"


@pytest.mark.parametrize(
    ("f", "sharp"),
    [
        (en.recurrence(x, lambda h: h + en.relu(h - 1) / 2).after(n + 1), {"depth": n + 1, "width": 3}),
        (en.recurrence(x, en.maximum).over(xs), {"width": 2 * xs.length + 2, "max_weight": 1}),
        (en.total(en.upto(n + 1), lambda j: en.relu(x - j)), {"depth": 1, "units": n + 1}),
        (c.gallery.sawtooth(x, 2**k), {"depth": 2**k, "width": 2}),
    ],
)
def test_a_users_own_loops(f, sharp):
    assert en.architecture(f).within(**sharp)


@pytest.mark.parametrize("factors", [2, 3, 8])
def test_the_chain_of_gates_is_two_units_narrower_than_its_bound(factors):
    size = en.architecture(c.chain(x, xs, n))
    assert size.width.at({xs: [0] * (factors - 1), n: 3}) <= 2 * factors + 2


def test_a_tree_is_as_deep_as_a_logarithm():
    size, leaves = en.architecture(c.gallery.max_tree(xs)), xs.length
    assert en.prove([2**size.depth < 2 * leaves, size.width <= 2 * leaves], on=leaves >= 2)


def test_conditions_on_parameters_stay_with_the_bounds():
    size = en.architecture(c.bump(xs, a, b, tau), inputs=xs, on=[a < b])
    assert size.within(width=4 * xs.length)
    assert en.prove(size.width <= 4 * xs.length).status != "proved"


def test_a_domain_saves_channels_in_each_net():
    size = en.architecture(c.square(x, n), on={x: (0, 1)})
    assert size.width.at({n: 4}) == 3 and size.within(width=4)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: en.architecture(c.square(x, n) * y), "piecewise linear"),
        (lambda: en.architecture(c.square(x, n), inputs=[n]), "distinct variables and sequences"),
        (lambda: en.architecture(c.square(x, n), nets={g: (1, 2)}), "a key of nets="),
        (lambda: en.architecture(c.square(x, n) + g, nets={g: 3}), "a pair"),
        (lambda: en.architecture(en.total(en.upto(n), lambda j: c.square(x, j))), "length of a loop changes"),
        (lambda: en.architecture(en.sin(n) * c.square(x, n)).within(depth=n + 1), "piecewise linear"),
        (lambda: SQUARE.within(), "give a bound"),
        (lambda: SQUARE.within(height=3), "got height"),
        (lambda: list(SQUARE.widths), "widths\\[0\\]"),
        (lambda: SQUARE.widths[-1], "a layer's index"),
        (lambda: SQUARE.depth.at({}), "no value was given for n"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call()
