"""The plain text is read back, by rules that know nothing of the printer, and must mean what the statement does."""

import json
import math
import operator
import random
import re
from fractions import Fraction
from functools import cache, reduce

import pytest

import exactnets as en
from exactnets import Q, relu
from exactnets import constructions as c
from exactnets.checker import describe
from exactnets.checker.logic import LATEX, describe_rows
from exactnets.core import graph as graphs
from exactnets.core.encode import page_of
from exactnets.core.expr import NonPositiveDivisor

from .kit import graph, state

x, y, u, a, b, tau = en.variables("x y u a b tau")
n, m, j, xs = en.size("n"), en.size("m"), en.integer("j"), en.sequence("xs")
h, rows = en.any_function("h"), en.sequence("rows", of=2)

NAME = r"""(?:[A-Za-z_]\w*|"(?:[^"\\]|\\.)*")(?:'+\d*)?"""
TOKEN = re.compile(rf"{NAME}|\d+|\.\.\.?|[<>=!]=|->|\+\+|\S")
RELATIONS = {"<=": operator.le, "<": operator.lt, ">=": operator.ge, ">": operator.gt}
RELATIONS |= {"==": operator.eq, "!=": operator.ne}


def item(items, *indices):
    if callable(items):
        return items(*indices)
    for index in indices:
        items = items[int(index)] if items != 0 and 0 <= index < len(items) else Q(0)
    return items


def tree(pair, items):
    half = len(items) // 2
    return pair(tree(pair, items[:half]), tree(pair, items[half:])) if half else items[0]


BUILT_IN = {"relu": relu, "max": max, "min": min, "floor": en.floor, "clamp": en.clamp, "tree": tree}
BUILT_IN |= {
    "len": lambda run: Q(len(run)),
    "items": lambda count: [0] * int(count),
    "true": True,
    "false": False,
}


class Parser:
    """Each rule gives a function of the values of the names. Binding a name that has a value is an error."""

    def __init__(self, text):
        self.tokens = [*TOKEN.findall(text), "end"][::-1]

    def take(self, *words):
        return self.tokens.pop() if self.tokens[-1] in words else None

    def skip(self, word):
        assert self.take(word), (word, self.tokens[::-1])

    def chain(self, operand, operators):
        first, rest = operand(), []
        while word := self.take(*operators):
            rest.append((operators[word], operand()))
        return lambda env: reduce(lambda value, step: step[0](value, step[1](env)), rest, first(env))

    def claim(self):
        if self.take("for"):
            join, name = {"all": all, "some": any}[self.tokens.pop()], self.tokens.pop()
            _, over, _, body = self.skip("in"), self.span(), self.skip(":"), self.claim()
            return lambda env: join(body(bind(env, [name], [value])) for value in over(env))
        return self.chain(self.negation, {"and": operator.and_, "or": operator.or_, "implies": operator.le})

    def negation(self):
        if self.take("not"):
            inner = self.atom()
            return lambda env: not inner(env)
        sides, relations = [self.sum()], []
        while word := self.take(*RELATIONS):
            relations.append(RELATIONS[word])
            sides.append(self.sum())
        links = list(zip(relations, sides, sides[1:], strict=False))
        return (lambda env: all(holds(p(env), q(env)) for holds, p, q in links)) if links else sides[0]

    def span(self):
        first = self.atom()
        last = self.take("..") and self.signed()
        return (lambda env: list(map(Q, range(int(first(env)), int(last(env)) + 1)))) if last else first

    def sum(self):
        return self.chain(self.product, {"+": operator.add, "-": operator.sub, "++": lambda p, q: [*p, *q]})

    def product(self):
        return self.chain(self.signed, {"*": operator.mul, "/": lambda p, q: p / q if q > 0 else Q(0)})

    def signed(self):
        if self.take("-"):
            inner = self.signed()
            return lambda env: -inner(env)
        base = self.atom()
        exponent = self.take("^") and self.signed()
        return (lambda env: base(env) ** exponent(env)) if exponent else base

    def listed(self, closing):
        parts = [] if self.tokens[-1] == closing else [self.claim()]
        if self.take("for"):
            name, _, over, _ = self.tokens.pop(), self.skip("in"), self.span(), self.skip(closing)
            return lambda env: [parts[0](bind(env, [name], [value])) for value in over(env)]
        if self.take(":"):
            stop, _ = self.sum(), self.skip(closing)
            return lambda env: range(int(parts[0](env)), int(stop(env)))
        while self.take(","):
            parts.append(self.claim())
        self.skip(closing)
        return lambda env: [part(env) for part in parts]

    def atom(self):
        if names := re.match(rf"\( ((?:{NAME} (?:, )?)+)\) -> ", " ".join(self.tokens[:-12:-1]) + " "):
            del self.tokens[-len(names[0].split()) :]
            body = self.claim()
            return lambda env: lambda *values: body(bind(env, re.findall(NAME, names[1]), values))
        token = self.tokens.pop()
        if token == "|":
            inner, _ = self.sum(), self.skip("|")
            return lambda env: abs(inner(env))
        if token in ("sum", "prod"):
            _, terms = self.skip("("), self.listed(")")
            return lambda env: Q({"sum": sum, "prod": math.prod}[token](terms(env)))
        if token.isdigit():
            return lambda env: Q(int(token))
        inner = self.listed({"(": ")", "[": "]"}[token]) if token in "([" else None
        index = self.take("[") and self.listed("]")
        given = self.take("(") and self.listed(")")

        def value(env):
            found = (inner(env)[0] if token == "(" else inner(env)) if inner else env[token]
            if isinstance(found, Defined):
                return found(env, index(env) if index else [], given(env) if given else [])
            if index:
                at = index(env)
                return [item(found, k) for k in at] if isinstance(at, range) else item(found, *at)
            return found(*given(env)) if given else found

        return value


def bind(env, names, values):
    for name, value in zip(names, values, strict=True):
        assert name not in env or env[name] is value or env[name] == value, f"{name} has two meanings"
    return env | dict(zip(names, values, strict=True))


class Defined:
    def __init__(self, line, page):
        head = re.match(rf"({NAME})(\[0\])?(?:\((.*?)\))? (?:=|means) (?:about \S+ \(exactly )?", line)
        self.name, self.page, self.values = head[1], page, {}
        self.names = re.findall(NAME, head[3] or "")
        parser = Parser(line[head.end() :])
        self.first = parser.claim()
        if head[2]:
            step = re.search(rf", {re.escape(self.name)}\[({NAME}) \+ 1\](?:\(.*?\))? = (.*)", line)
            self.index, self.step = step[1], Parser(step[2]).claim()
        else:
            assert parser.tokens in (["end"], ["end", ")"]), line

    def __call__(self, env, index, values):
        key = repr((index, values))
        if key not in self.values:
            inner = bind(self.page, self.names, values)
            is_step = index and index[0] > 0
            value = self.step(bind(inner, [self.index], [index[0] - 1])) if is_step else self.first(inner)
            self.values[key] = values, value
        return self.values[key][1]


def read_back(node, point):
    page, symbols = page_of([node])
    env = BUILT_IN | {name: point[symbol] for (name, _), symbol in zip(page.variables, symbols, strict=True)}
    for defined in (Defined(line, env) for line in page.glossary):
        assert defined.name not in env, f"{defined.name} has two meanings"
        env[defined.name] = defined
    parser = Parser(page.texts[0])
    value = parser.claim()(env)
    assert parser.tokens == ["end"]
    return value


def assert_faithful(node, seed, tries=3):
    draw = random.Random(seed)
    for _ in range(tries):
        reals = {name: Q(draw.randint(-12, 12), 4) for name in (x, y, u, a, b, tau)}
        point = reals | {n: draw.randint(0, 3), m: draw.randint(0, 2), j: draw.randint(-2, 3)}
        point[xs] = [Q(draw.randint(-8, 8), 3) for _ in range(draw.randint(0, 3))]
        point[rows] = [(Q(draw.randint(-8, 8)), Q(draw.randint(-8, 8))) for _ in range(draw.randint(0, 2))]
        point[h] = lambda t: t * t - 1
        try:
            (expected,) = graphs.evaluate(graphs.substitute([node], graphs.bindings(point)), {})
        except NonPositiveDivisor:
            continue
        values = {(key.children or [key])[0]: Q(v) if isinstance(v, int) else v for key, v in point.items()}
        assert read_back(node, values) == expected, repr(node)


def named(name, parameters, body):
    """A function with any names. Python would not take all of them."""
    made = eval(f"lambda {parameters}: body({parameters})", {"body": body})
    made.__name__ = name
    return made


class Maker:
    """Random formulas of the whole language, from so few names that they clash."""

    def __init__(self, seed):
        self.draw, self.choose = (draw := random.Random(seed)), draw.choice

    def function(self, count, body):
        parameters = ", ".join(self.draw.sample(["t", "x", "j", "k", "g", "n", "z1", "s"], count))
        return named(self.choose(["g", "max", "x", "s", "F"]), parameters, body)

    def traced(self, count, reals, depth, make=None):
        """It gives the same formula each time that it is called."""
        seed = self.draw.random()
        return self.function(
            count, lambda *own: (make or Maker.real)(Maker(seed), [*reals, *own, *own], depth)
        )

    def count(self):
        return self.choose([n, m, n + 1, n + m, 2, xs.length])

    def run(self, reals, depth):
        return self.choose(
            [
                lambda: xs,
                lambda: en.upto(self.choose([n, j, m + 1, 3])),
                lambda: xs[self.choose([0, 1, m]) : self.choose([None, n])],
                lambda: [self.real(reals, 0), self.real(reals, 0)],
                lambda: xs.map(self.traced(1, reals, depth)),
            ]
        )()

    def real(self, reals, depth):
        if depth <= 0:
            return self.choose(reals)
        part, depth = cache(lambda k: self.real(reals, depth) + 0 * x), depth - 1
        number = self.choose([0, 1, -1, 2, Q(1, 2), Q(-3, 4), Q(10**9 + 7, 10**9 + 9), Q(1, 2**40)])
        p, q = lambda: part(0), lambda: part(1)

        def twice(make):
            return make(p()) - make(q()) if self.draw.random() < 0.5 else make(p())

        def pair(start):
            first, second = (
                self.traced(2, reals, depth),
                self.choose([lambda s, t: t / 2, lambda s, t: s - t]),
            )
            step = self.function(2, lambda s, t: (first(s, t), second(s, t)))
            return en.recurrence((start, 1), step).after(self.count())[self.choose([0, 1])]

        def over(step):
            return twice(lambda start: en.recurrence(start, step).over(self.run(reals, depth)))

        return self.choose(
            [
                lambda: p() + q(),
                lambda: p() - number * q() + number,
                lambda: -p() * q() * p(),
                lambda: number * p() / (q() + a) / 3,
                lambda: (1 / (p() - b)) ** 2 - 1 / (1 + q() ** 2),
                lambda: relu(p()),
                lambda: abs(p()),
                lambda: relu(p()) + self.choose([1, -1, 2]) * relu(self.choose([-1, 1, -2]) * p()),
                lambda: self.choose([en.maximum, en.minimum])(
                    *self.draw.sample([p(), q(), number, 2 * p()], 3)
                ),
                lambda: p() + self.choose([1, -1]) * relu(self.choose([q() - p(), p() - q(), number - p()])),
                lambda: en.clamp(p(), number, number + 1),
                lambda: number + relu(p() - number) - relu(p() - self.choose([-1, 0, 3])),
                lambda: en.floor(p()) + j,
                lambda: en.power(self.choose([p(), Q(1, 2), -2]), self.count()) * q() + 2 ** (j - n),
                lambda: xs[self.choose([0, j, n + 1])] + h(p()),
                lambda: twice(en.function(self.traced(1, reals, depth))),
                lambda: en.function(self.traced(2, reals, depth))(p(), self.choose([x, n, 3, q()])),
                lambda: self.choose([en.total, en.product_of])(
                    self.run(reals, depth), self.traced(1, reals, depth)
                ),
                lambda: en.total(rows, lambda row: row[0] * p() - row[1]),
                lambda: en.tree(self.traced(2, reals, depth), xs),
                lambda: twice(pair),
                lambda: over(self.traced(2, reals, depth)),
                lambda: over(
                    lambda s, t: self.choose([s + q(), s * t / 2, s - t * q(), 2 * s + t, s * s * t, s])
                ),
            ]
        )()

    def claim(self, reals, depth):
        p, q, r = (self.real(reals, min(depth, 1)) + 0 * x for _ in range(3))
        if depth <= 0:
            return self.choose([p <= q, p < 1, p == q, p != q, p >= 0, (p <= q) & (q < r), (p < q) | (q < r)])
        part = lambda: self.claim(reals, depth - 1)  # noqa: E731
        loop = lambda each: each(self.run(reals, 0), self.traced(1, reals, depth - 1, Maker.claim))  # noqa: E731
        return self.choose(
            [
                lambda: part() & part(),
                lambda: part() | part(),
                lambda: ~part(),
                lambda: en.implies(part(), part()),
                lambda: loop(en.every),
                lambda: loop(en.some),
            ]
        )()


@pytest.mark.parametrize("batch", range(4))
def test_random_formulas_read_back(batch):
    for seed in range(50 * batch, 50 * batch + 50):
        maker = Maker(seed)
        assert_faithful(maker.real([x, y], 1 + seed % 3) + 0 * x, seed)
        assert_faithful(maker.claim([x, y], seed % 4), seed)


@pytest.mark.parametrize(
    "node",
    [
        c.chain(u, xs, n),
        c.bump(xs, a, a + 1, 1 + tau * tau) + c.spike([x, y], 2, compact=True),
        c.gallery.mult(x, y, m) - c.gallery.three_square_gate(x, y, 2) + c.gallery.max_tree(xs),
        c.gallery.bits(x, 6)[-1] + c.gallery.kuhn_hat([x, y, u]) + c.gallery.sort([x, y, u, a])[1],
        sum(k * abs(x - Q(k, 7)) for k in range(60)) * y,
    ],
)
def test_the_constructions_read_back(node):
    assert_faithful(node, 0, tries=10)


def lines(claim, on=None):
    return describe(state(claim, on)).splitlines()


def test_lemma_4():
    error = abs(c.chain(u, xs, n) - u * en.product_of(xs))
    assert lines(
        error <= xs.length * 4 ** (-n - 1), [u >= -1, u <= 1, en.every(xs, lambda t: abs(t) <= 1)]
    ) == [
        "for all real u; whole numbers n >= 0; finite sequences of reals xs",
        "with -1 <= u <= 1 and (for all t in xs: |t| <= 1)",
        "claim |p[len(xs)] - u*prod(xs[j] for j in 0..(len(xs) - 1))| <= len(xs)*4^-n/4",
        "where p[0] = u, p[k + 1] = G(p[k], xs[k])",
        "where G(u', v) = f[n](|u' + v|/2) - f[n](|u' - v|/2)",
        "where g[0](t) = t, g[k + 1](t) = tooth(g[k](t))",
        "where f[0](t) = t, f[k + 1](t) = f[k](t) - s[k]*tooth(g[k](t))/4",
        "where s[0] = 1, s[k + 1] = s[k]/4",
        "where tooth(t) = 2*relu(t) - 4*relu(t - 1/2)",
    ]


def test_lemma_3():
    assert lines(en.implies(en.some(xs, lambda t: t < a - tau), c.bump(xs, a, b, tau) == 0), tau > 0)[2:] == [
        "claim ((for some t in xs: t < a - tau) implies N(xs) == 0) and tau > 0",
        "where N(x) = relu(1 + sum(T(x[j]) - 1 for j in 0..(len(x) - 1)))",
        "where T(t) = (relu(t - a + tau) - relu(t - a) - relu(t - b) + relu(t - b - tau))/tau",
        "where a quotient stands for 0 unless its divisor is positive",
    ]


def test_every_sort_is_said():
    assert lines(en.for_all(lambda s, t: h(s) + j <= rows[n][1] * t + x))[:2] == [
        "for all real x; integers j; whole numbers n >= 0; finite sequences of rows of reals rows; "
        "functions h of 1 real(s)",
        "claim for all real s, t: h(s) + j <= rows[n, 1]*t + x",
    ]


@pytest.mark.parametrize(
    ("node", "text"),
    [
        (en.clamp(x + y, -1, 1) + en.minimum(x, y, 2), "clamp(x + y, -1, 1) + min(x, y, 2)"),
        (x**n * y**2 + 2**-m, "x^n*y^2 + 2^-m"),
        (en.tree(lambda p, q: p * q, xs[1:n]), "tree((p, q) -> p*q, xs[1:n])"),
        (en.total(en.upto(n), lambda i: en.floor(x * i)), "sum(floor(x*i) for i in 0..(n - 1))"),
        (x / y / u, "x/y/u"),
        (x * Q(10**9 + 7, 3 * 10**9), "c1*x\n  where c1 = about 0.3333333 (exactly 1000000007/3000000000)"),
    ],
)
def test_formulas(node, text):
    assert repr(node) == text


def test_names_cannot_disguise_a_function():
    first, second, third = (
        en.function(named(name, "x", body)) for name, body in [("g", abs), ("g", relu), ("max", abs)]
    )
    assert repr(first(y) + second(y) + third(x + y)).split("\n  where ") == [
        """g'(y) + g(y) + "max"(x + y)""",
        """"max"(x') = |x'|""",
        "g(x') = relu(x')",
        "g'(x') = |x'|",
    ]


@pytest.mark.parametrize(
    "name", ["g(t) = 0, g", "g\nclaim true", "g\u202e", "а", r"\input{x}", "<b>", "g'", "a  b"]
)
def test_the_names_in_definitions_stay_text(name):
    statement = state(en.function(named("g", "t", relu))(en.recurrence(x, abs).after(n)) >= 0)
    for definition in statement["definitions"]:
        definition |= {"name": name, "parameters": [name]}
    text, latex = describe(statement), "".join(describe_rows(statement, LATEX))
    quoted = re.findall(r'"(?:[^"\\]|\\.)*"', text)
    assert text.isascii() and len(text.splitlines()) == 4 and {json.loads(one) for one in quoted} == {name}
    assert latex.isascii() and r"\input" not in latex and "<b>" not in latex


def test_names_that_typeset_alike_are_told_apart():
    latex = en.to_latex(
        en.variable("xs1") + xs[1] + en.variable("xy") + x * y + en.variable("sigma") * relu(x)
    )
    assert latex == r"{\texttt{xs1}} + \mathrm{xs}_{1} + \mathrm{xy} + x y + \sigma \cdot \mathrm{ReLU}(x)"


def test_loops_in_loops_keep_the_text_linear():
    def text(depth):
        definitions = [graph(3, [["sum", "0", ["1", "1"], [0, 1]]], [3])]
        for step in range(depth):
            loops = [
                ["fold", step, 2, [1], [2]],
                ["output", 3, 0],
                ["fold", step, 2, [4], [2]],
                ["output", 5, 0],
            ]
            definitions.append(graph(3, [*loops, ["relu", 6], ["sum", "0", ["1", "1"], [0, 7]]], [8]))
        nodes = [["fold", depth, 1, [0], [1]], ["output", 2, 0], ["<=", 3, 0], ["and", []]]
        variables = [["x", "real"], ["xs", "sequence"]]
        return describe({"variables": variables, "definitions": [*definitions, graph(2, nodes, [5, 4])]})

    assert len(text(80)) < 2 * len(text(40)) < 200_000


def test_a_wide_recurrence_keeps_the_text_linear():
    def text(width):
        loops = [
            en.recurrence(en.variables(stem, width), lambda *s: [relu(t - s[0]) for t in s]).after(n)
            for stem in "pq"
        ]
        return describe(state(sum(loops[0]) <= sum(loops[1])))

    assert len(text(200)) < 2.3 * len(text(100))


def test_a_huge_number_is_shown_with_its_decimal_first():
    assert re.search(
        r"where c1 = about 1\.631350e4771 \(exactly 0x", describe(state(x <= Fraction(3**10000)))
    )


def test_steps_that_read_no_item_show_none():
    x, n, m = en.variable("x"), en.size("n"), en.size("m")
    halving = en.recurrence(x, lambda t: en.relu(t) / 2)
    assert "->" not in repr(en.total(en.upto(n), lambda k: halving.after(k + 1)) <= halving.after(n + m))
