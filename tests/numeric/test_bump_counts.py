from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from exactnets.nets.bumps import Bumps
from exactnets.nets.layer import Layer
from exactnets.nets.net import Net

quarters = st.integers(-6, 6).map(lambda n: Fraction(n, 4))


@given(st.data(), st.integers(1, 6), st.integers(1, 4), st.sampled_from(["1/2", "1/64", "9"]), st.booleans())
def test_counts_match_the_expansion(data, d, m, tau, compact):
    def table(rows, columns):
        return tuple(tuple(data.draw(quarters) for _ in range(columns)) for _ in range(rows))

    layers = [Layer.from_arrays(table(n, k), table(1, n)[0]) for n, k in [(2, d), (1, 2), (2, 3)]]
    net = Net(tuple(layers), Bumps(table(m, d), table(m, 2), Fraction(tau), compact))
    plain = net.expanded()
    assert (net.n_nonzero, net.max_weight) == (plain.n_nonzero, plain.max_weight)
    point = table(1, d)[0]
    assert net(point) == plain(point)
    for centre in net.bumps.centres:
        near = [c + step * net.bumps.tau for c, step in zip(centre, point, strict=True)]
        assert net(near) == plain(near)
