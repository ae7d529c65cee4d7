import random
from math import prod

import pytest

import exactnets as en
from exactnets import Q, relu
from exactnets import constructions as c
from exactnets.checker.logic import Context
from exactnets.constructions import gallery
from exactnets.core.recurrence import Fold
from exactnets.prover.rolling import tactic
from exactnets.prover.rolling.rebuilding import rolled
from exactnets.prover.statement import Statement

x, y, u, v = en.variables("x y u v")
UNIT, QUADRANT, SQUARE = en.box({x: (0, 1)}), en.box({x: (0, 1), y: (0, 1)}), en.box({u: (-1, 1), v: (-1, 1)})
NU, STEPS = Q(1, 2**100), 49
TEETH = {
    "two": lambda t: 2 * relu(t) - 4 * relu(t - Q(1, 2)),
    "three": lambda t: 2 * relu(t) - 4 * relu(t - Q(1, 2)) + 2 * relu(t - 1),
    "absolute": lambda t: 1 - abs(2 * t - 1),
    "two layers": lambda t: relu(en.minimum(2 * t, 2 - 2 * t)),
}
tooth = TEETH["two"]


def square(t, steps=STEPS, step=tooth, carry=lambda f: f):
    f = t
    for k in range(1, steps + 1):
        t = step(t)
        f = carry(f) - t / 4**k
    return f


def gate(a, b, **options):
    return square(abs(a + b) / 2, **options) - square(abs(a - b) / 2, **options)


def iterated(step, state, steps):
    for _ in range(steps):
        state = step(state)
    return state


def ternary(t, steps):
    f = t
    for k in range(1, steps + 1):
        low, high = relu(t - Q(1, 3)), relu(t - Q(2, 3))
        f, t = f - 6 * (t - low - high) / 9**k, 3 * t - 6 * low + 6 * high
    return f


def shrinking(t, steps):
    total = 0
    for k in range(1, steps + 1):
        t = relu(t / 2) - relu(t - Q(2, 4**k))
        total += t
    return total


def in_unit(value):
    return (value >= 0) & (value <= 1)


def disguised(net, seed):
    """The same function, with the units of each layer shuffled and rescaled."""
    generator, layers = random.Random(seed), []
    order, scales = range(net.n_inputs), [1] * net.n_inputs
    for depth, layer in enumerate(net.layers):
        rows, bias = layer.rows, layer.bias
        own, sizes = (
            list(range(len(bias))),
            [Q(generator.randint(1, 9), generator.randint(1, 9)) for _ in bias],
        )
        generator.shuffle(own)
        sizes = sizes if depth < net.depth else [1]
        weights = [
            [sizes[i] * dict(zip(*rows[i], strict=True)).get(j, 0) / scales[j] for j in order] for i in own
        ]
        layers.append((weights, [sizes[i] * bias[i] for i in own]))
        order, scales = own, sizes
    return en.Net.from_layers(layers)


def remainder(count):
    return x - sum(bit / 2**k for k, bit in enumerate(gallery.bits(x, count), 1))


CLAIMS = {
    **{name: lambda g=g: (abs(gate(u, v, step=g) - u * v) <= NU, SQUARE) for name, g in TEETH.items()},
    "three squares": lambda: (
        abs(2 * (square(abs(u + v) / 2, 50) - square(abs(u) / 2, 50) - square(abs(v) / 2, 50)) - u * v) <= NU,
        SQUARE,
    ),
    "a sum that passes a ReLU": lambda: (abs(square(x, carry=relu) - x * x) <= NU, UNIT),
    "three bounds": lambda: ([square(x) >= x * x, square(x) <= x * x + NU, square(x) <= x], UNIT),
    "shrinking teeth": lambda: (abs(shrinking(x, STEPS) - x * (1 - x)) <= NU, UNIT),
    "Mult": lambda: (abs(en.Net.from_expr(gallery.mult(x, y, 48), [x, y])(x, y) - x * y) <= NU, QUADRANT),
    "ternary": lambda: (abs(ternary(x, 30) - x * x) <= Q(1, 4 * 9**30), UNIT),
    "range": lambda: (in_unit(iterated(TEETH["absolute"], x, 100)), UNIT),
    "symmetry": lambda: (iterated(tooth, x, 60) == iterated(tooth, 1 - x, 60), UNIT),
    "slope": lambda: (abs(iterated(tooth, x, 40) - iterated(tooth, y, 40)) <= 2**40 * abs(x - y), QUADRANT),
    "bits": lambda: (in_unit(2**40 * remainder(40)), UNIT),
    "an input at each step": lambda: (in_unit(iterated(lambda t: (tooth(t) + x) / 2, x, 40)), UNIT),
    "two entries": lambda: (
        list(map(in_unit, iterated(lambda s: ((tooth(s[0]) + s[1]) / 2, tooth(s[1])), (x, y), 40))),
        QUADRANT,
    ),
    "zero": lambda: (gate(u, v) == 0, SQUARE.where(u == 0)),
    "shuffled": lambda: (abs(disguised(en.Net.from_expr(gate(u, v), [u, v]), 1)(u, v) - u * v) <= NU, SQUARE),
}


@pytest.mark.parametrize("name", CLAIMS)
def test_rolling_up_keeps_the_normal_form(name):
    claim, domain = CLAIMS[name]()
    before = Statement(claim, domain)
    after = Statement(rolled(before, lambda *_: None), domain)
    context = Context(arrays=before.arrays)
    atoms = context.atoms()
    inputs = [atoms.new("variable") for _ in before.symbols]
    forms = [
        context.evaluator(own, atoms, ()).call(len(own) - 1, inputs)[1].key()
        for own in (before.data["definitions"], after.data["definitions"])
    ]
    assert forms[0] == forms[1]
    assert any(isinstance(node, Fold) for node in after.nodes) and len(after.nodes) < 150


@pytest.mark.parametrize("name", CLAIMS)
def test_a_deep_claim_needs_no_hints(name):
    claim, domain = CLAIMS[name]()
    assert en.prove(claim, on=domain)


def test_a_loaded_gate_is_proved_by_lemmas_for_any_number_of_steps(tmp_path):
    en.Net.from_expr(gate(u, v), [u, v]).save(tmp_path / "gate.onnx")
    net = en.load(tmp_path / "gate.onnx")
    result = en.prove(claim := abs(net(u, v) - u * v) <= NU, on=SQUARE)
    assert result.certificate.proves(claim, on=SQUARE) and result.certificate.is_about(net)
    assert all(lemma.statement.unknowns for lemma in result.lemmas[:-1] if "relu" in str(lemma.certificate))
    assert any("4^-n/4" in str(lemma.certificate) for lemma in result.lemmas)


def test_a_saved_product_of_eight_factors_meets_its_bound(tmp_path):
    xs = en.variables("x", 8)
    en.Net.from_expr(c.product(xs, NU), xs).save(tmp_path / "product.json")
    net = en.load(tmp_path / "product.json")
    assert en.prove(abs(net(*xs) - prod(xs)) <= NU, on=en.box(dict.fromkeys(xs, (-1, 1))))


@pytest.mark.parametrize("place", [0, 20, 48])
def test_a_net_with_one_nudged_weight_is_not_proved(place):
    nudges = iter([Q(1, 2) * (k == place) for k in range(STEPS)])
    net = en.Net.from_expr(square(x, step=lambda t: tooth(t) - next(nudges) * relu(t)), [x])
    assert en.prove(abs(net(x) - x * x) <= NU, on=UNIT, timeout=10).status == "refuted"


def test_shallow_claims_and_dense_nets_are_not_rolled_up():
    generator = random.Random(0)
    layers = [
        ([[generator.randint(1, 9) for _ in range(n)] for _ in range(m)], [0] * m)
        for n, m in [(1, 20), *[(20, 20)] * 8, (20, 1)]
    ]
    assert not tactic.suits(Statement(en.Net.from_layers(layers)(x) >= 0, UNIT))
    assert not tactic.suits(Statement(square(x, 3) >= 0, UNIT))
    assert tactic.suits(Statement(square(x, 8) >= 0, UNIT))


@pytest.mark.parametrize(
    "error",
    [
        lambda: square(x) - x * x,
        lambda: en.Net.from_expr(gate(x, y), [x, y])(x, y) - x * y,
        lambda: c.gate(x, y, STEPS) - x * y,
    ],
)
def test_a_bound_that_is_barely_too_tight_is_refuted(error):
    bound = NU * (1 - Q(1, 10**9))
    result = en.prove(abs(error()) <= bound, on=QUADRANT)
    assert result.status == "refuted" and abs(error().at(result.counterexample)) > bound
