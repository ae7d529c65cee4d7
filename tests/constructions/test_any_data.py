"""The formula of each construction, over listed data and over symbols, against the net that is built."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnets as en
from exactnets import constructions as c

Q = en.Q
d, n = en.size("d"), en.size("n")
X, (x, y, w) = en.sequence("X", of=d), map(en.sequence, "xyw")
tau, g = en.variables("tau g")
numbers = st.fractions(-1, 1, max_denominator=4)
pairs = st.tuples(numbers, numbers)
TEACHER = en.Net.from_layers([([[1, -1]], [0]), ([[1]], None)])
SMALL = Q(1, 40)

BUILDERS = {
    "spikes": lambda X, y, **at: c.spike_interpolant(X, y, tau=SMALL, **at),
    "printed spikes": lambda X, y, **at: c.spike_interpolant(X, y, tau=SMALL, compact=False, **at),
    "cn": lambda X, y, **at: c.cn_net(X, y, tau=SMALL, allow_overlap=True, **at),
    "student": lambda X, y, **at: c.product_student(TEACHER, X, y, tau=SMALL, c_star=3, steps=2, **at),
    "shallow": lambda X, y, **at: c.shallow_interpolant(X, y, direction=[100, 1], margin=2, depth=3, **at),
}


@pytest.mark.parametrize("name", BUILDERS)
@settings(derandomize=True, max_examples=12, deadline=None)
@given(st.dictionaries(pairs, numbers, min_size=1, max_size=4), pairs)
def test_the_formula_is_the_net(name, data, nudge):
    rows, labels = zip(*sorted(data.items()), strict=True)
    point, build = [t + step / 25 for t, step in zip(rows[0], nudge, strict=True)], BUILDERS[name]
    value = build(rows, labels)(point)
    assert build(rows, labels, at=point) == value
    if name != "shallow" or labels[0]:
        assert build(X, y, at=[x[0], x[1]]).at({X: rows, y: labels, x: point, d: 2}) == value


def test_every_size_may_be_a_symbol():
    rows, labels, point = [[0, 0], [1, 1]], [3, -2], [Q(3, 10), 0]
    values = {X: rows, y: labels, x: point, w: [1, 2], d: 2, n: 2, tau: Q(1, 4), g: TEACHER(point)}
    student = c.product_student(TEACHER, rows, labels, tau=Q(1, 4), c_star=2, steps=2)
    assert c.product_student(g, X, y, tau=tau, c_star=2, steps=n, at=x).at(values) == student(point)
    line = c.shallow_interpolant(X, y, depth=n, margin=tau, direction=w, at=x)
    assert line.at(values) == 3 - Q(5, 3) * Q(3, 10)
    weights = {y: [0, 1], w: [Q(-1, 3), 5], g: Q(1, 8), tau: Q(1, 2)}
    assert c.signed_cones(g, y, w, distance=lambda a, b: abs(a - b), radius=tau).at(weights) == Q(-3, 4)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: c.spike_interpolant(X, y), "pass at="),
        (lambda: c.spike_interpolant(X, y, at=x), "tau cannot be chosen"),
        (lambda: c.spike_interpolant(X, [1], tau=tau, at=x), "both be listed"),
        (lambda: c.spike_interpolant([[0]], [[1, 2]], at=[0]), "2 labels"),
        (lambda: c.spike_interpolant([[0]], [1], at=[0, 0]), "2 coordinates"),
        (lambda: c.shallow_interpolant(X, y, at=x), "no direction"),
        (lambda: c.shallow_interpolant([[0, 1], [1, 0]], [1, 2], direction=[1, 1]), "are level"),
        (lambda: c.signed_cones(x, X, y), "need both"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call()
