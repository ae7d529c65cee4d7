"""The text of a statement, run by Lean on rationals, against the checker's own reading of it."""

import random
import re
from fractions import Fraction
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

import exactnets as en
from exactnets import Q, relu
from exactnets import constructions as c
from exactnets.checker.logic import Context, Evaluator, Family, Run, has_sign, rank_of, require_shape
from exactnets.lean.running import TESTED_VERSION
from exactnets.lean.spelling import RESERVED, Speller
from exactnets.lean.statement import NotExported, Translator
from exactnets.prover.statement import Statement

x, y, value = en.variables("x y value")
n, m, j = en.size("n"), en.size("m"), en.integer("j")
xs, rows, f = en.sequence("xs"), en.sequence("rows", of=2), en.any_function("f", inputs=2)
POINTS = 10


@en.function
def mean(items):
    return en.total(items, lambda t: t) / (items.length + 1)


@en.function
def swap(a, b):
    return b - a / 3, a * y


@en.function
def is_small(t):
    return abs(t) <= 1


def long(t):
    return relu(t - Q(1, 3)) - 2 * relu(x - t) + y * t


def nested(a, b):
    shared = long(a) + long(b) + long(a * b) + long(a - b)
    inner = en.total(en.upto(m), lambda k: (own := long(k + shared) + long(k)) * own)
    return relu(inner) - inner * shared, a


def terms():
    net = en.Net.from_expr([relu(relu(x - y / 3) - Q(1, 2)) - x, abs(y)], inputs=[x, y])
    bumps = c.product_student(
        en.Net.from_expr(relu(x), inputs=[x]), np.array([[0.0], [2.0]]), [1, -2], tau=Q(1, 2), c_star=3
    )
    return [
        n - m - 1 + (n + 1) / 2 - j / 2,
        en.maximum(x, 1) - en.minimum(Q(1, 2), y) + abs(n - 3),
        x**n - (-x) ** (n + 2) + 2 ** (-2 * m - 1) + Q(2, 3) ** (n + m),
        en.floor(x * y) + j // 2 - j % 3 + n // 2,
        xs[j] + xs[n + 1] - xs[0] * xs.length + f(n, Q(1, 2)) - f(j - 1, x),
        mean(xs) - mean(xs.map(lambda t: t * x)) + mean(xs[1:]),
        en.total(en.upto(n), lambda i: en.product_of(en.upto(i + 1), lambda k: k - i + x)) * 2 - 1,
        en.total(en.upto(n), lambda i: 1 - i) + en.total(xs, lambda t: Q(1, 2)),
        en.total(rows, lambda row: row[0] - row[1] ** 2),
        en.recurrence((x, 1), swap).after(n)[1] - en.recurrence(Q(1, 2), lambda s, t: s / 2 - t).over(xs),
        en.recurrence((x, y), nested).after(en.minimum(n, 2))[0],
        en.tree(lambda a, b: 2 * a - b, xs) + en.tree(lambda a, b: a - b / 2, en.upto(n)),
        en.total(en.digits(n + 5, 3, m), lambda d: d * d),
        net(x, y)[0] - net(1, Q(1, 2))[1] + net(n, j)[0],
        bumps(x),
        c.chain(x, xs, n),
    ]


def claims():
    return [
        en.every(xs, is_small),
        en.some(xs, lambda t: t > x) | (n == 0),
        en.every(en.upto(n), lambda i: en.some(en.upto(i + 2), lambda k: k - 1 >= x * i)),
        en.implies(en.implies(x < 0, y < 0), ~((x < y) & (n <= m))),
        Q(3, 2) - 2 <= en.recurrence((x, 0, Q(1, 2)), lambda a, b, s: (a - s, b + a * s, s / 2)).after(n)[1],
        Q(1, 2) <= en.recurrence(x, lambda s: s / 2).after(n),
        (1 - n >= -m) & (n / 2 <= Q(3, 2)),
    ]


def graph(variables, nodes, *definitions, domain=None):
    """The last node is the claim."""
    last = len(variables) + len(nodes) - 1
    outputs = [last + 1 if domain is None else domain, last]
    main = {"inputs": len(variables), "nodes": [*nodes, ["and", []]], "outputs": outputs}
    return {"variables": variables, "definitions": [*definitions, main]}


def function(inputs, nodes, **more):
    return {"inputs": inputs, "nodes": nodes, "outputs": [inputs + len(nodes) - 1], **more}


REALS = [["value", "real"], ["x", "real"]]
SAME, ADD = function(1, []), function(2, [["sum", "0", ["1", "1"], [0, 1]]])
HALF = ["sum", "1/2", [], []]
WRITTEN = [
    # A count may be negative, or no whole number.
    graph(
        REALS,
        [
            ["range", 0, 1, []],
            ["fold", 1, 2, [1], []],
            ["output", 3, 0],
            ["length", 2],
            ["times", 4, 5],
            ["==", 6, 0],
        ],
        SAME,
        ADD,
    ),
    graph(REALS, [HALF, ["list", None, [2, 1, 2]], ["at", 3, [1]], ["reciprocal", 4], ["==", 5, 0]]),
    graph(
        REALS,
        [HALF, ["list", None, [2, 1, 2, 1, 1]], ["tree", 0, 3, []], ["==", 4, 0]],
        function(2, [["sum", "0", ["2", "-1"], [0, 1]]]),
    ),
    graph(
        REALS,
        [
            HALF,
            ["range", 0, 1, []],
            ["list", 3, [2, 1]],
            ["fold", 1, 4, [1], []],
            ["output", 5, 0],
            ["==", 6, 0],
        ],
        SAME,
        function(2, [["sum", "0", ["2", "1"], [0, 1]]]),
    ),
    # A named function sees the length of a run of any rank.
    graph(
        REALS,
        [["range", 0, 1, []], ["call", 1, [2]], ["output", 3, 0], ["==", 4, 0]],
        function(3, []),
        function(1, [["length", 0]], name="size"),
    ),
    # Below a numeral, an index is still a whole number.
    graph(
        REALS,
        [["sum", "3", [], []], ["range", 0, 2, []], ["every", 1, 3, [1]]],
        SAME,
        function(2, [["sum", "0", ["1", "1"], [0, 1]], ["sum", "0", [], []], ["==", 2, 3], ["not", 4]]),
    ),
    graph(
        REALS,
        [
            ["sum", hex(7**6000), [], []],
            ["sum", "0", [f"1/{hex(7**6000)}"], [2]],
            ["times", 3, 1],
            ["==", 4, 0],
        ],
    ),
]
NUMBERS = ["1", "1", "-1", "-1", "2", "-3", "1/2", "-2/3", "0"]


def random_graph(chance):
    """Arithmetic on constants, casts and reals in any order, or logic over that."""
    variables = [*REALS, ["n", "size"], ["j", "integer"]]
    nodes = [["length", 2], ["sum", chance.choice(NUMBERS), [], []], HALF]
    reals, formulas = [1, 3, 4, 5, 6], []

    def add(pool, *node):
        nodes.append(list(node))
        pool.append(len(variables) + len(nodes) - 1)

    for _ in range(7):
        a, b = chance.choice(reals[-2:]), chance.choice(reals)
        match chance.choice(["sum", "sum", "sum", "times", "times", "relu", "reciprocal", "floor"]):
            case "sum":
                parts = chance.sample([a, b], chance.randint(1, 2))
                add(
                    reals,
                    "sum",
                    chance.choice(["0", "0", "1", "-1/2"]),
                    chance.choices(NUMBERS, k=len(parts)),
                    parts,
                )
            case "times":
                add(reals, "times", *chance.sample([a, b], 2))
            case kind:
                add(reals, kind, a)
    if chance.random() < 2 / 3:
        add(reals, "sum", "0", ["1", "-1", "1"], reals[-3:])
        return graph(variables, [*nodes, ["==", reals[-1], 0]])
    for _ in range(4):
        add(formulas, chance.choice(["<", "<=", "=="]), *chance.sample(reals, 2))
    for _ in range(4):
        a, b, kind = formulas[-1], chance.choice(formulas), chance.choice(["and", "or", "not", "implies"])
        pair = chance.sample([a, b], 2)
        add(formulas, kind, *{"not": [a], "implies": pair}.get(kind, [pair]))
    return graph(variables, nodes, domain=chance.choice(formulas[:4]))


def random_point(variables, chance):
    """A run is a length and the coefficients of an affine function."""

    def real():
        return Fraction(chance.randint(-9, 9), chance.choice([1, 2, 3, 4]))

    def drawn(sort):
        if rank_of(sort):
            return chance.randint(0, 4) * ("/" not in sort), [real() / 2 for _ in range(rank_of(sort) + 1)]
        return real() if sort == "real" else chance.randint(-3, 5)

    return [drawn(sort) for _, sort in variables]


def formulas_at(statement, arrays, point):
    context = Context(arrays=arrays, reference=True)
    atoms = context.atoms()

    def given(own):
        if not isinstance(own, tuple):
            return atoms.constant(Fraction(own))
        length, (offset, *slopes) = own

        def at(indices, _):
            return atoms.constant(
                offset + sum(a * i.get((), 0) for a, i in zip(slopes, indices, strict=True))
            )

        return Run(atoms.constant(Fraction(length)), Family(len(slopes), at, None))

    definitions = statement["definitions"]
    return Evaluator(definitions, atoms, context).call(len(definitions) - 1, list(map(given, point)))


def holds(formula):
    if formula.is_sign:
        assert not any(formula.poly)
        return has_sign(formula.word, formula.poly.get((), 0))
    return {"and": all, "or": any}[formula.word](map(holds, formula.parts))


def tried(statement, arrays, chance):
    """Points with the truth of the statement. Of an equation for `value`, every other point is a solution."""
    names = [name for name, _ in statement["variables"]]
    for turn in range(POINTS):
        point = random_point(statement["variables"], chance)
        if "value" in names and turn % 2:
            claim = formulas_at(statement, arrays, point)[1].conjuncts()[0]
            point[names.index("value")] -= claim.poly.get((), 0)
        domain, claim = formulas_at(statement, arrays, point)
        yield point, holds(claim) or not holds(domain)


def arguments(variables, point):
    for (_, sort), own in zip(variables, point, strict=True):
        if not isinstance(own, tuple):
            yield "({:#x} / {:#x})".format(*Fraction(own).as_integer_ratio())
            continue
        length, (offset, *slopes) = own
        body = " + ".join([f"({offset})", *(f"({a}) * i{k}" for k, a in enumerate(slopes))])
        yield from [f"(fun {' '.join(f'i{k}' for k in range(len(slopes)))} => {body})"] * (sort != "size")
        yield from [str(length)] * ("/" not in sort)


def spelt(statement, arrays):
    require_shape(statement)
    translator, speller = Translator(statement["definitions"], arrays), Speller()
    own = translator.statement(statement["variables"])
    return [speller.definition(named) for named, _ in translator.named.values()], speller.statement(own)


def runnable(number, statement, arrays, points):
    """The same text, with the variables as parameters."""
    definitions, claim = spelt(statement, arrays)
    params, body = claim.removeprefix("  ∀").split(",\n", 1)
    calls = (f"Claim Rat {' '.join(arguments(statement['variables'], point))}" for point in points)
    return "\n".join(
        [
            f"namespace Case{number}",
            *("@[reducible] " * (": Prop :=" in text) + text for text in definitions),
            f"def Claim (K : Type) [OrderedField K] {params} : Bool := decide <|\n{body}",
            f"#eval [{', '.join(calls)}]",
            f"end Case{number}",
        ]
    )


def opening():
    basics = files("exactnets.lean").joinpath("basics.lean").read_text(encoding="utf-8")
    floor = "unsafe def floorOfRat {K : Type} [OrderedField K] (x : K) : Int := (unsafeCast x : Rat).floor\n"
    basics = re.sub(r"/--.*?-/\n", "", basics)
    basics = basics.replace("def floor ", f"{floor}@[implemented_by floorOfRat] def floor ")
    return f"namespace ExactNets\n{basics}\n{Path(__file__).with_name('rationals.lean').read_text(encoding='utf-8')}"


def test_lean_and_the_checker_agree_at_random_points(printed):
    chance = random.Random(0)
    stated = [Statement(claim, None) for claim in [*(term == value for term in terms()), *claims()]]
    cases = [(own.data, own.arrays) for own in stated] + [(own, {}) for own in WRITTEN]
    tables = [list(tried(*case, chance)) for case in cases]
    assert all({truth for _, truth in table} == {True, False} for table in tables)
    for _ in range(30):
        cases.append((random_graph(chance), {}))
        tables.append(list(tried(*cases[-1], chance)))
    # The checker gives no value to a claim about all reals, but this one says that x = 1.
    everywhere = Statement(en.for_all(lambda s, t: x * s + t <= s + t + Q(1, 9)), None)
    cases.append((everywhere.data, {}))
    tables.append([([Fraction(k, 2)], k == 2) for k in range(4)])

    texts = [
        runnable(k, *case, [point for point, _ in table])
        for k, (case, table) in enumerate(zip(cases, tables, strict=True))
    ]
    for text, table, said in zip(texts, tables, printed("\n".join([opening(), *texts])), strict=True):
        assert re.findall(r"\w+", said) == [str(truth).lower() for _, truth in table], text


def test_a_listed_item_is_not_taken_for_the_next_one_of_another_sequence():
    variables, total = (
        [*REALS, ["xs", "sequence"]],
        function(2, [["fold", 1, 0, [1], []], ["output", 2, 0]], name="total"),
    )

    def followed(shift):
        """The items xs[j + shift] for j < x, and then xs[x]."""
        nodes = [["range", 0, 1, [2]], ["length", 3], ["at", 2, [4]], ["list", 3, [5]], ["call", 2, [6, 1]]]
        item = function(2, [["sum", shift, ["1"], [0]], ["at", 1, [2]]])
        return graph(variables, [*nodes, ["output", 7, 0], ["==", 8, 0]], item, ADD, total)

    spelt(followed("0"), {})
    with pytest.raises(NotExported, match="listed items after it"):
        spelt(followed("1"), {})


def test_every_word_that_lean_keeps_for_itself_is_reserved(printed):
    (words,) = printed("""import Lean
open Lean in
run_meta do
  let env ← getEnv
  let mut words := (Parser.getTokenTable env).values
  let short := env.constants.map₁.fold (fun found name _ => if name.isAtomic then found.push name else found) #[]
  for name in (getAliasState env).fold (fun found name _ => found.push name) short do
    for (own, _) in ← resolveGlobalName name do
      if (env.find? own).any (·.isCtor) || hasMatchPatternAttribute env own then words := words.push name.toString
  logInfo (" ".intercalate words.toList)
""")
    assert {"fun", "none"} <= set(words.split())
    assert {word for word in words.split() if re.fullmatch(r"(?!_)[A-Za-z0-9α-κμ-ω_']+", word)} <= RESERVED


def test_lines_are_short():
    for term in terms():
        own = Statement(term == value, None)
        definitions, claim = spelt(own.data, own.arrays)
        assert max(map(len, "\n".join([*definitions, claim]).splitlines())) <= 100


def lemma_4():
    u, rest = en.variable("u"), en.sequence("rest")
    chain, product = c.chain(u, rest, n), u * en.product_of(rest, lambda t: t)
    cube = en.box({u: (-1, 1)}).where(en.every(rest, lambda t: abs(t) <= 1))
    own = Statement((abs(chain - product) <= rest.length * 4 ** (-n - 1)) & (abs(chain) <= 1), cube)
    definitions, claim = spelt(own.data, own.arrays)
    return "\n\n".join([*definitions, f"def Claim (K : Type) [OrderedField K] : Prop :=\n{claim}"])


def test_the_manual_shows_lemma_4_and_the_tested_version():
    root = Path(__file__).parents[2]
    page, script = ((root / name).read_text(encoding="utf-8") for name in ("docs/referee/lean.md", ".ci/run"))
    assert f"```lean\n{lemma_4()}\n```" in page
    assert all(f"lean4={TESTED_VERSION}" in text for text in (page, script))
