import random
from math import prod

import pytest

import exactnets as en
from exactnets import Q
from exactnets import constructions as c
from exactnets.constructions import gallery
from exactnets.prover.errors.intervals import enclosure, quotients

x, u, v = en.variables("x u v")
xs, n, k, items = en.variables("x", 8), en.size("n"), en.size("k"), en.sequence("items")
INTERVAL, SQUARE = en.box({x: (-1, 1)}), en.box({u: (-1, 1), v: (-1, 1)})
CUBE, UNIT_CUBE = en.box(dict.fromkeys(xs, (-1, 1))), en.box(dict.fromkeys(xs[:4], (0, 1)))
QUARTER, SINE = Q(1, 4) ** n, x - x**3 / 6 + x**5 / 120


def times(a, b):
    return c.gate(a, b, n)


def mult(a, b):
    return gallery.mult(a, b, n)


def by_monomials():
    second = times(x, x)
    third = times(second, x)
    return x - third / 6 + times(third, second) / 120


def by_horner():
    value = Q(1, 120)
    for coefficient in (0, Q(-1, 6), 0, 1, 0):
        value = coefficient + times(value, x)
    return value


CLAIMS = {
    "monomials": lambda: (abs(by_monomials() - SINE) <= QUARTER / 8, INTERVAL),
    "Horner": lambda: (abs(by_horner() - SINE) <= 5 * QUARTER / 4, INTERVAL),
    "squares": lambda: (
        [(gap := sum(c.square(abs(t), n) - t * t for t in xs)) >= 0, gap <= 2 * QUARTER],
        CUBE,
    ),
    "inner product": lambda: (
        abs(sum(times(a, b) - a * b for a, b in zip(xs[:4], xs[4:], strict=True))) <= QUARTER,
        CUBE,
    ),
    "exact product": lambda: (abs(times(u, v) * times(u, u) - u**3 * v) <= QUARTER / 2, SQUARE),
    "ReLU of an input": lambda: (
        abs(times(times(en.relu(u), v), v) - en.relu(u) * v * v) <= QUARTER / 2,
        SQUARE,
    ),
    "four Mults": lambda: (abs(en.tree(mult, xs[:4]) - prod(xs[:4])) <= 16 * Q(1, 2) ** n, UNIT_CUBE),
    "any number of factors": lambda: (
        abs(c.chain(x, items, n) - en.recurrence(x, lambda p, t: p * t).over(items))
        <= items.length * QUARTER / 4,
        INTERVAL.where(en.every(items, lambda t: (t >= -1) & (t <= 1))),
    ),
    "a tree of any size": lambda: (
        abs(en.tree(mult, items) - en.product_of(items)) <= items.length**2 * Q(1, 2) ** n,
        [en.every(items, lambda t: (t >= 0) & (t <= 1)), items.length >= 1],
    ),
    "any power": lambda: (
        abs(en.recurrence(1, lambda p: en.clamp(gallery.three_square_gate(p, x, n), -1, 1)).after(k) - x**k)
        <= k * QUARTER,
        INTERVAL,
    ),
}


@pytest.mark.parametrize("name", CLAIMS)
def test_errors_add_up_for_all_sizes(name):
    claim, domain = CLAIMS[name]()
    assert en.prove(claim, on=domain)


@pytest.mark.parametrize("factors", [2, 8])
@pytest.mark.parametrize("nu", [Q(1, 8), Q(1, 2**100)])
def test_the_product_gate_meets_its_own_bound(factors, nu):
    result = en.prove(abs(c.product(xs[:factors], nu) - prod(xs[:factors])) <= nu, on=CUBE)
    assert result
    result.certificate.check()


def test_each_lemma_is_listed_once_however_many_gates_use_it():
    result = en.prove(abs(c.product(xs, Q(1, 2**40)) - prod(xs)) <= Q(1, 2**40), on=CUBE)
    shown = [str(lemma.certificate) for lemma in result.lemmas]
    assert len(set(shown)) == len(shown) and sum("e_a + e_b" in text for text in shown) == 1


def test_a_named_function_is_a_block_with_a_constant_error():
    gate = en.function(lambda a, b: en.Net.from_expr(c.gate(u, v, 3), [u, v])(a, b))
    assert en.prove(abs(en.tree(gate, xs) - prod(xs)) <= Q(7, 256), on=CUBE)


def test_arguments_that_leave_the_box_give_no_proof():
    wide = en.box(dict.fromkeys(xs[:3], (-2, 2)))
    assert en.prove(abs(c.chain(xs[0], xs[1:3], 20) - prod(xs[:3])) <= Q(1, 100), on=wide).status == "refuted"


def test_quotients_and_enclosures_agree_with_values():
    generator = random.Random(0)

    def value(polynomial, point):
        return sum(weight * prod(point[i] for i in monomial) for monomial, weight in polynomial.items())

    for _ in range(100):
        polynomial = {
            tuple(sorted(generator.choices(range(2), k=generator.randint(0, 3)))): Q(generator.randint(-5, 5))
            for _ in range(4)
        }
        a, b, middle = ([Q(generator.randint(-6, 6), 3) for _ in range(2)] for _ in range(3))
        factors = quotients(polynomial, 2)
        assert value(polynomial, a) - value(polynomial, b) == sum(
            (a[i] - b[i]) * value(factors[i], a + b) for i in range(2)
        )
        low, high = enclosure(
            polynomial, tuple((min(own), max(own)) for own in zip(a, b, middle, strict=True))
        )
        assert low <= value(polynomial, middle) <= high
