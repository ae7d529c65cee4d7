"""Sequences, loops and powers mean what the same Python means on lists and numbers."""

import math
import re
from fractions import Fraction
from functools import reduce
from random import Random
from types import SimpleNamespace

import pytest
import sympy

import exactnets as en
from exactnets import Q
from exactnets.checker.logic import Context
from exactnets.core import graph
from exactnets.core.encode import Encoder
from exactnets.core.expr import NonPositiveDivisor
from exactnets.core.reals import Real, Tie
from exactnets.core.tracing import conditions

x, y = en.variables("x y")
n, m, d, j = en.size("n"), en.size("m"), en.size("d"), en.integer("j")
xs, rows, f = en.sequence("xs"), en.sequence("rows", of=(d, 1)), en.any_function("f", 2)
SYMBOLS = {"x": x, "n": n, "m": m, "d": d, "j": j, "xs": xs, "rows": rows, "f": f}


class Undefined(Exception):
    """A divisor is not positive, a count is negative, a tree is empty, or a slice passes an end."""


def defined(condition, value):
    if not condition:
        raise Undefined
    return value()


class List(list):
    length = property(lambda self: Fraction(len(self)))

    def map(self, function):
        return List(map(function, self))

    def __getitem__(self, index):
        """Programs write a constant as an int, and any other index as a Fraction."""
        if not isinstance(index, slice):
            if index < 0 and isinstance(index, Fraction):
                raise IndexError
            return super().__getitem__(int(index))
        first = index.start or 0
        first += len(self) if type(first) is int and first < 0 else 0
        stop = len(self) if index.stop is None else index.stop
        stop += len(self) if type(stop) is int and stop < 0 else 0
        return defined(
            first >= 0 and stop <= len(self), lambda: List(list(self)[int(first) : max(int(stop), 0)])
        )


def halved(pair, items):
    half = defined(items, lambda: len(items) // 2)
    return pair(halved(pair, items[:half]), halved(pair, items[half:])) if half else items[0]


def recurrence(start, step):
    return SimpleNamespace(
        over=lambda items: reduce(step, items, Fraction(start)),
        after=lambda k: defined(k >= 0, lambda: reduce(lambda a, _: step(a), range(int(k)), Fraction(start))),
    )


PYTHON = SimpleNamespace(
    upto=lambda k: List(map(Fraction, range(int(k)))),
    total=lambda items, term=lambda t: t: sum(map(term, items), Fraction(0)),
    product_of=lambda items, term=lambda t: t: math.prod(map(term, items), start=Fraction(1)),
    tree=lambda pair, items: halved(pair, list(items)),
    floor=lambda z: Fraction(math.floor(z)),
    relu=lambda z: max(z, Fraction(0)),
    every=lambda items, holds: all(list(map(holds, items))),
    some=lambda items, holds: any(list(map(holds, items))),
    recurrence=recurrence,
    function=lambda body: body,
    over=lambda a, b: defined(b > 0, lambda: a / b),
    power=lambda base, k: defined(k >= 0, lambda: base**k),
)
OURS = SimpleNamespace(**{name: getattr(en, name, lambda a, b: a / b) for name in vars(PYTHON)})

PROGRAMS = """
xs[j] + xs[0] * xs[-1] + xs[xs.length - 2]
total(xs[1:]) + 2 * total(xs[:-1]) + 3 * total(xs[1:-1]) + xs[2:].length
total(xs[:n]) + xs[:m].length
product_of(xs[n:m])
total(xs[j:])
total(xs[:j])
total(xs[-2:]) + xs[:2].length
total(xs[1:][:n].map(abs)[m:], lambda t: t * t)
xs[n:][m] + xs.map(relu)[-1]
total(upto(xs.length + 1), lambda k: product_of(xs[:k]))
total(upto(n), lambda k: total(xs[k : k + 2]))
total(upto(j), lambda a: total(upto(a + 1), lambda b: (a - b) * x**b))
upto(j).length + upto(n - m).length + total(upto(n * m)) + total(upto(2**n)[1:])
Q(1, 3) ** n + 2 ** (-2 * m - 2) + (-2) ** j + Q(-2, 3) ** (n - m) + 3 ** (n * j) + 0**n
x ** (n + m) + x**n * x**2
power(x, n - 1)
power(x, j)
(x * x + 1) ** (-n - 1) + (x * x + 1) ** -2
floor(x * n) + floor(-x) + j // 2 + n % 3 + x // Q(2, 3)
total(upto(floor(2 * x)), lambda k: k + x)
recurrence(x, lambda a: a * a - 1).after(n + 1)
recurrence(x, lambda a: 2 * a + m).after(n - m)
recurrence(x, lambda a: over(1, a) - Q(1, 2)).after(n)
recurrence(x, lambda a: over(1, a) - Q(1, 2)).after(n + 2)
recurrence(x, lambda a: over(a + 2, a) - 2).after(3)
recurrence(1, lambda a, t: over(t, a) + 1).over(xs)
total(xs, lambda t: recurrence(t, lambda a: over(1, a + 1)).after(n))
total(xs.map(lambda t: over(1, t + 1)))
tree(lambda a, b: a - 2 * b + x, xs)
tree(lambda a, b: a * b - a, upto(n).map(lambda k: k + x))
total(upto(n), lambda k: tree(lambda a, b: a - b, xs[k:]))
total(rows, lambda row: row[1] * total(row[0], abs))
rows[j][1] + rows[-1][0][-1] + rows.length + total(rows.map(lambda row: row[0].length))
recurrence(0, lambda a, row: 2 * a + row[1] - total(upto(d), lambda k: k * row[0][k])).over(rows)
f(x, n) + total(xs, lambda t: f(f(t, x), j))
function(lambda t, k: total(upto(k), lambda i: t**i))(x, n) + function(lambda t, k: t * 2**-k)(x, 3)
function(lambda run, g: total(run, lambda t: g(t, x)))(xs[1:], f)
function(lambda table: total(table, lambda row: row[1]))(rows)
function(lambda run, k: total(run[:k]))(xs, n)
function(lambda t: over(1, t))(x)
every(xs, lambda t: t <= x) | some(upto(n), lambda k: k == j)
every(xs, lambda s: some(xs[1:], lambda t: over(s, t + 2) < t))
every(rows, lambda row: some(row[0], lambda t: t > row[1]))
""".strip().splitlines()


def draw(random):
    def real():
        return Q(random.randint(-4, 6), 2)

    def several(item, count):
        return List(item() for _ in range(count))

    point = {name: Fraction(random.randrange(4)) for name in "nmd"} | {"j": Fraction(random.randint(-2, 3))}
    table = several(lambda: (several(real, int(point["d"])), real()), random.randrange(4))
    return point | {
        "x": real(),
        "xs": several(real, random.randrange(5)),
        "rows": table,
        "f": lambda a, b: a * a - b,
    }


def by_checker(node, bound):
    """The checker's value of the encoding, and of the conditions that `prove` adds, at constants."""
    encoder, context = Encoder(), Context(reference=True)
    symbols = graph.symbols([node])
    main = encoder.define(symbols, [node, en.all_of(conditions([node]))])
    arguments = encoder.define([], [bound[symbol] for symbol in symbols])
    evaluator = context.evaluator(encoder.definitions, context.atoms(), [])
    return list(map(constant, evaluator.call(main, evaluator.call(arguments, []))))


def constant(value):
    if isinstance(value, dict):
        assert value.keys() <= {()}
        return value.get((), 0)
    if value.is_sign:
        z = constant(value.poly)
        return {">": z > 0, ">=": z >= 0, "==": z == 0, "!=": z != 0}[value.word]
    return {"and": all, "or": any}[value.word](map(constant, value.parts))


@pytest.mark.parametrize("program", PROGRAMS)
def test_python_evaluation_rebuilding_and_the_checker_agree(program):
    node, random, compared = eval(program, vars(OURS) | SYMBOLS | {"Q": Q}), Random(0), 0
    for _ in range(40):
        values = draw(random)
        point = {SYMBOLS[name]: value for name, value in values.items()}
        bound = graph.bindings(point)
        held = dict(zip(bound, graph.evaluate(list(bound.values()), {}), strict=True))
        try:
            expected = eval(program, vars(PYTHON) | values | {"Q": Q})
        except IndexError:
            continue
        except Undefined:
            assert not by_checker(node, bound)[1], values
            if isinstance(node, en.Expr):
                with pytest.raises(NonPositiveDivisor):
                    node.at(point)
            continue
        compared += 1
        assert by_checker(node, bound) == [expected, True], values
        assert graph.evaluate([node], held) == [expected], values
        assert graph.evaluate(graph.substitute([node], bound), {}) == [expected], values
        if isinstance(node, en.Expr):
            assert node.at(point) == expected
            sizes = {symbol: point.pop(symbol) for symbol in (n, d, j)}
            assert node.subs(sizes).at(point) == expected, values
    assert compared >= 3


@pytest.mark.parametrize(
    "index", [0, 2, -1, -3, slice(1, 9), slice(-9, 2), slice(None, None, -2), slice(2, 1)], ids=str
)
def test_a_known_run_is_indexed_as_a_list(index):
    found = en.upto(3)[index]
    assert (list(found) if isinstance(index, slice) else found.value) == [0, 1, 2][index]


def test_the_index_of_an_unrolled_loop_indexes_lists_and_divides_exactly():
    weights = [1, 2, 4, 8]
    assert (
        en.total(en.upto(3), lambda k: weights[k + 1] * weights[-k] + weights[2 * k % 3]) == 2 + 32 + 32 + 7
    )
    assert en.total(en.upto(3), lambda k: 1 / 2**k + k / 3 + Q(1, 2) ** -k + 1 / (k // 2 + 1)) == Q(49, 4)
    assert repr(en.total(en.upto(3))) == "Fraction(3, 1)"


def test_lists_of_rows_are_looped_over_as_they_are():
    pairs = [(1, x), (2, y), (3, x)]
    assert en.recurrence(0, lambda a, row: 2 * a + row[0] * row[1]).over(pairs).at({x: 1, y: 10}) == 47
    assert en.tree(lambda a, b: (a[0] + b[0], a[1] - b[1]), pairs)[1].at({x: 1, y: 10}) == -8


def test_the_floor_of_an_irrational_is_exact():
    root = sympy.sqrt(2)
    assert en.floor(10**30 * x).at({x: root}) == math.isqrt(2 * 10**60)
    assert en.floor(-x).at({x: root}) == -2
    real = Real(lambda bits: (Fraction(k := math.isqrt(2 * 4**bits), 2**bits), Fraction(k + 1, 2**bits)))
    assert math.floor(real * 10**30) == math.isqrt(2 * 10**60)
    with pytest.raises(Tie):
        math.floor(real * real)


def test_items_past_the_end_are_not_known():
    for claim in (xs[xs.length] == 0, xs[j] == xs[j + xs.length]):
        assert en.prove(claim, timeout=2).status != "proved"


def test_a_slice_is_proved_to_lie_within_its_sequence():
    assert en.prove(xs[:n].length == n, on=n <= xs.length)
    positive = en.every(xs, lambda t: t >= 0)
    assert en.prove(en.total(xs[:n]) >= 0, on=[positive, n <= xs.length])
    with pytest.raises(ValueError, match="slice must lie within"):
        en.prove(xs[:n].length == n)


def test_for_all_ranges_over_the_reals():
    g = en.any_function("g")
    assert en.prove(g(x) + g(y) >= x + y, on=en.for_all(lambda t: g(t) >= t))
    assert en.prove(en.for_all(lambda t, scale=2: scale * t * t >= x), on=x <= 0)
    assert en.prove(en.for_all(lambda t: en.floor(t) == t)).status == "refuted"
    assert en.prove(g(x) >= x, on=en.every(en.upto(n), lambda k: g(k) >= k)).status == "refuted"


def test_a_result_is_instantiated_at_values_of_each_sort():
    g = en.any_function("g")
    value = en.total(xs, lambda t: abs(g(t))) + n + abs(j)
    lemma = en.prove(value >= 0)
    for values in ({xs: [x, 1]}, {n: m + 1, j: -m}, {g: abs, xs: xs[1:]}, {n: 2, j: -3}):
        assert en.prove(value.subs(values) >= 0, using=[lemma.at(values)])
    with pytest.raises(TypeError, match="whole number"):
        lemma.at({j: x})


@pytest.mark.parametrize(
    ("program", "error", "words"),
    [
        ("xs[x]", TypeError, "an index must be a whole number"),
        ("xs[n / 2]", TypeError, "an index must be a whole number"),
        ("xs[::2]", ValueError, "takes no step"),
        ("en.upto(3)[3]", IndexError, "no item 3 among 3"),
        ("en.upto(x)", TypeError, "the end of a range"),
        ("en.upto(10**7)", ValueError, "past the limit"),
        ("1 if xs[1:] else 0", TypeError, "no truth value"),
        ("sum(xs)", TypeError, "unknown length"),
        ("xs[0].at({xs: 3})", TypeError, "a list of expressions"),
        ("en.prove(x > 0, on=en.total(xs[:n]) < x)", ValueError, "defined only if"),
        ("en.prove(en.for_all(lambda t: 1 / t >= 0))", ValueError, "the divisor t must be positive"),
        ("range(n)", TypeError, "en.upto"),
        ("[x, y][j]", TypeError, "en.sequence"),
        ("2**x", TypeError, "an exponent must be a whole number"),
        ("0.5**n", TypeError, "the float 0.5"),
        ("2 ** (n + 10**9)", ValueError, "past the limit"),
        ("en.total(en.upto(2), lambda k: 0.5)", TypeError, "the float 0.5"),
        ("en.total(n)", TypeError, "a list of expressions"),
        ("en.total(f)", TypeError, "not a sequence"),
        ("en.tree(max, [])", ValueError, "at least one item"),
        ("en.tree(en.maximum, rows)", TypeError, "not a sequence of numbers"),
        ("en.prove(en.tree(lambda a, b: a / b, xs) > 0)", ValueError, "cannot divide"),
        ("en.recurrence((x, y), lambda a, b: a).after(n)", ValueError, "returns 1 values"),
        ("f[0]", TypeError, "not a sequence"),
        ("f(x)", TypeError, "not a function of 1"),
        ("f(x, y).subs({f: 3})", TypeError, "stands for a function"),
        ("f(x, y).subs({f: xs})", TypeError, "takes 2"),
        ("rows[1:]", TypeError, "cannot be sliced"),
        ("en.sequence('table', of=j)", TypeError, "a number or a size"),
        ("rows[0][1].at({d: 1, rows: [([1], 2), ([1, 2], 3)]})", ValueError, "differ in length"),
        ("rows[0][1].at({d: 1, rows: [([1, 2], 3)]})", ValueError, "holds 2 numbers, got 3"),
        ("en.for_all(lambda: x > 0)", TypeError, "at least one named argument"),
    ],
)
def test_misuse_is_named(program, error, words):
    with pytest.raises(error, match=re.escape(words)):
        eval(program, SYMBOLS | {"en": en, "y": y})


@pytest.mark.parametrize(
    ("step", "items", "expected"),
    [
        (lambda h, row: h + row[0] * row[1], [(1, 2), (3, 4)], 14),
        (lambda h, row: h + row[0] * row[1], [], 0),
        (lambda h, row: h + en.total(row), [], 0),
        (lambda h, k: h + 2**k, en.upto(0), 0),
        (lambda h, k: h + 2**k, en.upto(3), 7),
        (lambda h, k: h + [5, 6, 7][k + 1], en.upto(2), 13),
    ],
)
def test_a_recurrence_runs_over_all_that_a_total_does(step, items, expected):
    assert en.recurrence(0, step).over(items) == en.total(items, lambda item: step(0, item)) == expected


def test_a_faulty_step_is_refused_over_numbers_too():
    with pytest.raises(TypeError, match="float"):
        en.recurrence(0, lambda h, k: h + 0.5 * k).over([1, 2])


def test_known_indices_index_lists():
    assert en.total(en.upto(2), lambda i: [5, 6, 7][i + 1]) == 13
    assert en.total(en.upto(3), lambda i: [5, 6, 7][abs(i - 1)]) == 17
    assert list(en.upto(2).map(lambda i: [5, 6, 7][i + 1])) == [6, 7]


def test_a_claim_is_true_or_false_at_a_point():
    x, n, xs = en.variable("x"), en.size("n"), en.sequence("xs")
    claim = (x**n <= 8) & en.every(xs, lambda t: t < x)
    assert claim.at({x: 2, n: 3, xs: [1]}) is True
    assert claim.at({x: 2, n: 4, xs: [1]}) is False
    assert claim.at({x: 2, n: 3, xs: [1, 2]}) is False
    assert (x * x != 2).at(en.prove(x * x != 2).counterexample) is False
    with pytest.raises(ValueError, match="no value was given for xs"):
        claim.at({x: 2, n: 3})


def test_an_undefined_term_is_reported_with_its_point_and_its_remedy():
    x, n, xs = en.variable("x"), en.size("n"), en.sequence("xs")
    for claim, on, message in [
        (1 / (n - 2) ** 2 <= 5, None, "at n = 2; keep it positive with on="),
        (x >= 0, 1 / (n - 2) >= 0, r"at n = \d; add a condition"),
        (en.tree(en.maximum, xs) >= xs[0], None, r"one item at xs = \[\]; rule that out with on="),
        (en.total(xs[:n]) * 0 <= 1, None, r"passes an end .* n = \d.*; rule that out with on="),
    ]:
        with pytest.raises(NonPositiveDivisor, match=message):
            en.prove(claim, on=on)


def test_a_refutation_defines_the_names_that_are_not_the_authors():
    x, y = en.variables("x y")
    t = en.relu(x + y - 3) + en.relu(2 * x - y) + en.relu(x - 7 * y + 1) * x + en.relu(x + 5) * y
    assert repr(en.prove(t * t + t + abs(t) <= 0)).endswith(f", where z1 = {t!r}")
    assert "where" not in repr(en.prove(en.recurrence(x, lambda h: en.relu(h) + 1).after(en.size("n")) <= 9))
