"""The derived bounds against the nets that are really built."""

import random
from itertools import product

import pytest

import exactnets as en
from exactnets import Q, relu
from exactnets import constructions as c
from exactnets.analysis.architecture import CONVENTIONS
from exactnets.analysis.sizes import bounds
from exactnets.analysis.sizes.counts import COUNTS
from exactnets.core.claims import all_of
from exactnets.nets import flattening

x, y, a, b, tau = en.variables("x y a b tau")
n, k, j = map(en.size, "nkj")
xs, ws = en.sequence("xs"), en.sequence("ws")


def check(size, points):
    counts = [*(getattr(size, name) for name in COUNTS), size.widths[0], size.widths[j + 1]]
    facts = [fact for count in counts for fact in count.facts()]
    for point in points:
        point = {j: 1} | point
        assert all_of(facts).at(point), (point, [f for f in facts if not f.at(point)], size.at(point))


def residual(h, g):
    """Four ReLUs read each entry, so that long sums are shared."""
    return h + relu(g - 1) - relu(g + h) + relu(h), g + relu(h - g) + relu(h - 2) / 2 + relu(g)


FAMILIES = {
    "square": c.square(x, n),
    "gate": c.gate(x, y, n),
    "a gate that cancels": relu(c.gate(x, 0, n) + y) + c.square(y, k),
    "three squares": c.gallery.three_square_gate(x, y, n),
    "mult": c.gallery.mult(x, y, n),
    "sawtooth": c.gallery.sawtooth(x, 2**k),
    "half as many steps": c.square(x, n // 2),
    "shifts": en.total(en.upto(n), lambda i: relu(x - i) - relu(x - 2 * i)),
    "growing weights": en.recurrence(x, lambda h: 3 * h - relu(h)).after(n),
    "chain": c.chain(x, xs, k),
    "tree": c.gallery.max_tree(xs),
    "tree of products": en.tree(lambda p, q: c.gallery.mult(p, q, k), xs),
    "tree of maxima that carries": en.tree(en.maximum, xs.map(lambda t: relu(t - x))),
    "bump": c.bump(xs, 0, 1, Q(1, 3)),
    "monomial": en.recurrence(1, lambda p: en.clamp(c.gate(p, x, k), -1, 1)).after(n),
    "squares side by side": en.total(xs, lambda t: c.square(t, k)),
    "residual": en.recurrence((x, y), residual).after(n)[0],
    "levels that cancel": en.recurrence(
        (x, x, 0), lambda p, q, s: (relu(p), relu(q), s + relu(p - q + y + s))
    ).after(n)[2],
    "several outputs": list(c.squaring(x).after(n)),
    "a net in the step": en.recurrence(x, en.Net.from_expr(abs(x - 1) - x / 3, [x])).after(n),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_known_nets_stay_within_their_bounds(name):
    sizes = [(0, 0), (1, 1), (2, 0), (0, 2), (3, 3), (9, 1)]
    for convention in CONVENTIONS[: 3 if name in ("square", "gate", "tree") else 1]:
        size = en.architecture(FAMILIES[name], convention=convention)
        check(size, [{n: p, k: q, xs: [0] * (p + 1)} for p, q in sizes])


def test_negative_biases_of_different_steps_may_coincide():
    shifts = en.total(en.upto(n), lambda i: relu(x + i + 1 - n))
    check(en.architecture(100 * (shifts + relu(x - 7))), [{n: 12}])


def test_a_long_item_that_several_loops_read_is_shared():
    def long(i):
        return sum(relu(x - i - Q(place, 17)) for place in range(16))

    items = en.upto(n).map(long)
    cancelled = en.recurrence((0, 0), lambda h, i, item: (h + relu(item - long(i)), i + 1)).over(items)[0]
    check(en.architecture([cancelled, *(en.total(items) for _ in range(3))]), [{n: 2}])


@pytest.mark.parametrize("weights", [en.upto(k).map(lambda i: i + 1), []])
def test_weights_past_the_end_of_a_list_are_zero(weights):
    f = en.recurrence(x, lambda h, i: relu(ws[i + 1] * h)).over(en.upto(n))
    check(en.architecture(f.subs({ws: weights})), [{n: 12, k: 9}, {n: 3, k: 5}])


def test_weights_that_grow_for_a_product_of_sizes():
    f = en.recurrence(x, lambda h: 3 * h - relu(h)).after((n - 1) * (k - 1))
    check(en.architecture(f), [{n: 3, k: 4}, {n: 0, k: 0}])


def random_family(seed, nesting=1):
    """Few and small weights, so that terms often cancel and units coincide."""
    draw = random.Random(seed)

    def mix(values):
        picked = draw.choices(values, k=draw.choice([1, 1, 2, 2, 3]))
        return sum(draw.choice([1, 1, -1, -1, 2, Q(1, 2), 3]) * v for v in picked) + draw.choice(
            [0, 0, 0, 1, -1]
        )

    def block(values, depth, factors=()):
        values = list(values)
        for _ in range(draw.randint(1, 3)):
            if depth and draw.random() < 0.4:
                values += loop(values, depth - 1)
            else:
                values.append(relu(mix(values)) * draw.choice([1, 1, 1, *factors]))
        return values

    def loop(outer, depth):
        kind, captured = draw.randrange(7), draw.sample(outer, draw.choice([0, 0, 1]))

        def step(state, items, factors):
            made = block([*state, *items, *captured], depth, factors)
            own = made[len(state) + len(items) + len(captured) :]
            return [
                draw.choice([mix(own), mix(made), old + mix(own), old + own[-1], own[-1]]) for old in state
            ]

        if kind == 0:
            return [en.tree(lambda p, q: step([p, q], [], [])[0], xs)]
        if kind == 1:
            return [en.total(xs, lambda t: mix(block([t, *captured], depth)))]
        start = [
            draw.choice([0, mix(outer), mix(outer), outer[-1]]) for _ in range(draw.choice([1, 1, 2, 3]))
        ]
        if kind == 2:
            return en.recurrence(start, lambda *s: step(s[:-1], s[-1:], [])).over(xs)
        if kind == 3:
            return en.recurrence(start, lambda *s: step(s[:-1], [], [s[-1], ws[s[-1]]])).over(en.upto(n))
        scaled = en.recurrence([*start, 1], lambda *s: [*step(s[:-1], [], s[-1:]), s[-1] / 2])
        return scaled.after(draw.choice([n, n, k, k + 1]))[:-1]

    values = block([x, y, *loop([x, y], nesting)], nesting)
    outputs = [values[-1] + mix(values) for _ in range(draw.choice([1, 1, 2]))]
    size = en.architecture(outputs, inputs=[x, y, xs], convention=draw.choice(CONVENTIONS))
    lengths = [
        (0, 0, 1),
        (1, 1, 2),
        (2, 0, 3),
        (3, 3, 4),
        (5, 2, 1),
        (4, 4, 5),
        (10, 1, 2),
        (1, 9, 1),
        (2, 1, 9),
    ]
    return size, [
        {n: p, k: q, j: draw.randrange(4), xs: [0] * r, ws: draw.choices([0, 1, -1], k=p)}
        for p, q, r in lengths
    ]


@pytest.mark.parametrize(("seed", "nesting"), [*product(range(20), [0]), *product([1, 2, 27, 96, 5066], [1])])
def test_random_loops_stay_within_their_bounds(seed, nesting):
    check(*random_family(seed, nesting))


@pytest.mark.parametrize("seed", range(20, 30))
def test_random_loops_whose_short_sums_are_shared_too(monkeypatch, seed):
    for module in (flattening, bounds):
        monkeypatch.setattr(module, "LONG_SUM", 2)
    check(*random_family(seed, 0))


def test_parameters_that_make_units_coincide():
    size = en.architecture(c.bump(xs, a, b, tau), inputs=xs)
    check(size, [{xs: [0] * d, a: p, b: q, tau: 1} for d, p, q in product((1, 3), (0, 1), (-1, 0, 1))])


def test_students_of_any_teacher():
    draw, L, U, g = random.Random(0), en.size("L"), en.size("U"), en.variable("g")
    rows = en.sequence("rows", of=xs.length)
    student = c.product_student(g, rows, ws, tau=Q(1, 4), c_star=2, steps=n, at=xs)
    size = en.architecture(student, inputs=xs, nets={g: (L, U)})
    for depth in [0, 1, 2, 3, 5] * 2:
        d, m, width = draw.randint(1, 3), draw.randint(1, 3), draw.randint(1, 9)
        point = en.variables("x", d)
        shapes = zip([d, *[width] * depth], [*[width] * depth, 1], strict=True)
        teacher = en.Net.from_layers(
            ([draw.choices([0, 1, -1, 2], k=p) for _ in range(q)], draw.choices([0, 1], k=q))
            for p, q in shapes
        )
        data = {rows: [draw.choices([0, 1], k=d) for _ in range(m)], ws: draw.choices([0, 1, -1], k=m)}
        values = data | {xs: point, n: draw.randrange(5), L: depth, U: width}
        real = size.at(values | {g: teacher(*point)})
        for name in COUNTS[:-1]:
            for group in getattr(size, name)._highs:
                assert getattr(real, name) <= max(bound.at(values | {xs: [0] * d}) for bound in group)
