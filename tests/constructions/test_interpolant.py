import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactnets as en
from exactnets import constructions as c
from exactnets import strategies as ens

pairs = st.tuples(ens.rationals(-1, 1), ens.rationals(-1, 1))


@given(st.dictionaries(pairs, pairs, min_size=1, max_size=4), pairs, st.booleans())
def test_it_is_equation_32(data, nudge, compact):
    net = c.spike_interpolant(list(data), list(data.values()), compact=compact)
    assert all(net(point) == label for point, label in data.items())
    tau = net.bumps.tau
    probe = [t + 2 * tau * step for t, step in zip(next(iter(data)), nudge, strict=True)]
    levels = [c.spike([s - t for s, t in zip(probe, centre, strict=True)], tau) for centre in data]
    expected = tuple(np.dot(levels, list(data.values())))
    assert net(probe) == net.written_out(probe) == c.pad(net, 4)(probe) == expected
    assert net.widths == ((4 if compact else 8) * len(data), len(data))


def test_repeated_rows_are_merged_and_tau_is_a_power_of_two():
    net = c.spike_interpolant(np.array([[0.0], [1], [-0.0], [3]]), np.array([4, 5, 4, 6]))
    assert (tuple(net.bumps.centres), net.bumps.tau) == (((0,), (1,), (3,)), en.Q(1, 4))
    assert c.spike_interpolant([[0], [3]], [1, 2]).bumps.tau == 1
    assert c.spike_interpolant([[0], [1]], [1, 2], tau=en.Q(1, 3)).bumps.tau == en.Q(1, 3)


def test_a_decimal_and_its_float_are_two_points():
    net = c.spike_interpolant([["0.1"], [0.1]], [1, 2])
    assert (net(en.Q("0.1")), net([0.1])) == (1, 2)


@pytest.mark.parametrize(
    ("X", "y", "tau", "message"),
    [
        ([[0], [1], [0]], [1, 2, 3], None, r"X\[0\] and X\[2\] are equal"),
        ([[0], [np.nan]], [1, 2], None, r"X\[1\]\[0\]: nan"),
        ([[0], [1]], [1, np.inf], None, r"y\[1\]: inf"),
        ([0, 1], [1, 2], None, "two-dimensional"),
        ([[0], [1]], [1], None, "2 rows but y has 1"),
        (np.zeros((0, 2)), [], None, "empty"),
        ([[0], [1]], [1, 2], 0, "positive"),
        ([[0], [1]], [1, 2], 0.1, "en.Q"),
        ([[9], [9], [0], [1]], [0, 0, 1, 2], en.Q(1, 2), r"X\[2\] and X\[3\] would overlap.*\*\* -2"),
    ],
)
def test_bad_input(X, y, tau, message):
    with pytest.raises((TypeError, ValueError), match=message):
        c.spike_interpolant(X, y, tau=tau)


def test_every_wine_label_is_hit_exactly(data_dir):
    table = np.loadtxt(data_dir / "winequality-white.csv", delimiter=";", skiprows=1)
    net = c.spike_interpolant(table[:, :-1], table[:, -1])
    assert len(net.bumps.centres) == 3961
    assert all(net(row[:-1]) == int(row[-1]) for row in table)
