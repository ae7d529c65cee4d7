"""Hand-made certificates, and the meaning of a statement worked out without the checker."""

import csv
import hashlib
import operator
import struct
from contextlib import suppress
from fractions import Fraction
from functools import cache
from itertools import product
from math import floor, isqrt, prod
from pathlib import Path
from random import Random

import mpmath

from exactnets.checker import digest, obligations, read
from exactnets.checker.logic import Context
from exactnets.prover.statement import Statement

from .areas import Unsure, integral

VECTORS, VERSION1 = Path(__file__).with_name("vectors"), Path(__file__).with_name("version1")
INDEX = list(csv.DictReader((VECTORS / "index.csv").read_text().splitlines()))
CODES = {"f2": "e", "f4": "f", "f8": "d", "u4": "I", "u8": "Q"}
PROBES = [Fraction(-1), Fraction(0), Fraction(1, 2)]
STORE = {}
"""The content of every array that `binary` has made or `vector` has read."""
RELATIONS = {"<=": operator.le, "<": operator.lt, "==": operator.eq}
SIGNS = {">=": operator.ge, ">": operator.gt, "==": operator.eq, "!=": operator.ne}


def idle():
    pass


def vector(name):
    data = read(VECTORS / f"{name}.cert")
    STORE.update(
        {hashlib.sha256(content).hexdigest(): content for content in data.get("arrays", {}).values()}
    )
    return data


def accepted_vectors():
    names = [row["file"].removesuffix(".cert") for row in INDEX if row["verdict"] == "accepted"]
    return {name: vector(name) for name in names}


def state(claim, on=None):
    return Statement(claim, on).data


def theorem(statement, *steps, terms=(), lemmas=(), induction=None, definitions=(), whole=()):
    """Every list of steps gets the same terms. They are numbered after the variables and the item."""
    proof = {
        "lemmas": list(map(digest, lemmas)),
        "induction": induction,
        "definitions": list(definitions),
        "whole": list(map(digest, whole)),
        "terms": [list(terms)] * (1 if induction is None else 2),
        "steps": list(steps),
    }
    return {"statement": statement, "proof": proof}


def certificate(*theorems):
    text = repr(theorems)
    arrays = {name: content for name, content in STORE.items() if name in text}
    return {"format": "exactnets certificate", "version": 2, "theorems": list(theorems), "arrays": arrays}


def start(theorem, reference=True):
    """The `Refutation` that the steps of an outright proof begin with."""
    (refutation,) = obligations(theorem, [], Context(arrays=STORE, reference=reference))
    return refutation


def add(*facts):
    return ["combine", [["1", [fact]] for fact in facts]]


def cells(*facts, axes=(0,), trees=()):
    return ["cells", list(facts), list(axes), list(trees)]


def binary(kind, numbers):
    content = struct.pack(f"<{len(numbers)}{CODES[kind]}", *numbers)
    STORE[name := hashlib.sha256(content).hexdigest()] = content
    return f"{kind}:{name}"


def array(entries):
    """From a list of numbers, or a list of such rows."""
    if entries and isinstance(entries[0], list):
        return array([entry for row in entries for entry in row]) | {"shape": [len(entries), len(entries[0])]}
    return {"shape": [len(entries)], "values": list(map(str, entries))}


def zeros(*shape):
    return {"shape": list(shape), "values": [], "positions": []}


def layer(bias, *terms):
    return ["affine", [[source, array(weights)] for source, weights in terms], array(bias)]


def net(inputs, *blocks):
    return {"inputs": inputs, "blocks": list(blocks)}


def at_most(definition, limit, box):
    """The statement that a net's first output is at most the limit. Its facts: the box's ends, then output > limit."""
    count, nodes = len(box), []
    for axis, (low, high) in enumerate(box):
        at = count + len(nodes)
        nodes += [
            ["sum", str(low), [], []],
            ["<=", at, axis],
            ["sum", str(high), [], []],
            ["<=", axis, at + 2],
        ]
    at = count + len(nodes)
    nodes += [["and", list(range(count + 1, at, 2))], ["call", 0, list(range(count))], ["output", at + 1, 0]]
    nodes += [["sum", str(limit), [], []], ["<=", at + 2, at + 3]]
    variables = [[f"x{axis}", "real"] for axis in range(count)]
    return {"variables": variables, "definitions": [definition, graph(count, nodes, [at, at + 4])]}


def by_bounds(definition, limit, box, tree=([None, 1, [], [0, [1]]],)):
    """`at_most`, by a step `bounds` on the net as a whole."""
    inputs, call = list(range(len(box))), len(box) + 1
    step = ["bounds", list(range(2 * len(box) + 1)), [inputs, [call + 1]], list(tree)]
    terms = [["call", 0, inputs], ["output", call, 0]]
    return theorem(at_most(definition, limit, box), [step], terms=terms, whole=[definition])


def graph(inputs, nodes, outputs):
    return {"inputs": inputs, "nodes": nodes, "outputs": outputs}


def number(text):
    return Fraction(*(int(part, 0) for part in text.split("/")))


def affine(offset, weights, operands, values):
    return number(offset) + sum(number(w) * values[i] for w, i in zip(weights, operands, strict=True))


def root(square):
    """Exact if it is rational, and otherwise far nearer than any rule can tell."""
    p, q = Fraction(square).as_integer_ratio()
    return Fraction(isqrt(abs(p) * q << 4000), q << 2000) * (-1 if p < 0 else 1)


def smooth(name, z, *exponent):
    """Good to 60 digits, and exact at 0 and 1."""
    if name in ("log", "pow") and z <= 0:
        return Fraction(exponent == (0,))
    with mpmath.workdps(60):
        value = getattr(mpmath, name.replace("pow", "power"))(
            *(mpmath.mpf(x.numerator) / x.denominator for x in (z, *exponent))
        )
        return Fraction(*map(int, mpmath.libmp.to_rational(value._mpf_)))


def entries_of(data):
    def listed(field):
        if isinstance(field, list):
            return field
        kind, name = field.split(":")
        return [value for (value,) in struct.iter_unpack(f"<{CODES[kind]}", STORE[name])]

    entries = [Fraction(0)] * prod(data["shape"])
    for position, value in zip(
        listed(data.get("positions", list(range(len(entries))))), listed(data["values"]), strict=True
    ):
        entries[position] = Fraction(value) / int(data.get("denominator", 1))
    return entries


def rows_of(data):
    entries, (height, width) = entries_of(data), data["shape"]
    return [entries[row * width : (row + 1) * width] for row in range(height)]


def readings(value, axes):
    """For each channel, window and tap, the entry that is read, or None."""
    places, windows, taps = (list(product(*(range(axis[k]) for axis in axes))) for k in range(3))

    def place(window, tap):
        return tuple(
            Fraction(o * a[3] + t * a[4] - a[5], a[6]) for o, t, a in zip(window, tap, axes, strict=True)
        )

    for first in range(0, len(value), len(places)):
        image = dict(zip(places, value[first:], strict=False))
        yield [[image.get(place(window, tap)) for tap in taps] for window in windows]


def values_of(definition, point):
    """All the values of a net: its input, then each block's output."""
    values = [list(point)]
    for block in definition["blocks"]:
        match block:
            case ["affine", terms, bias]:
                value = entries_of(bias)
                for source, weights in terms:
                    products = [sum(map(operator.mul, row, values[source])) for row in rows_of(weights)]
                    value = list(map(operator.add, value, products))
            case ["conv", source, kernel, bias, groups, axes]:
                channels, value = list(readings(values[source], axes)), []
                for k, (row, b) in enumerate(zip(rows_of(kernel), entries_of(bias), strict=True)):
                    first = k * groups // kernel["shape"][0] * len(channels) // groups
                    for window in zip(*channels[first : first + len(channels) // groups], strict=True):
                        read = [x or 0 for taps in window for x in taps]
                        value.append(b + sum(w * x for w, x in zip(row, read, strict=True)))
            case ["max", source, axes]:
                windows = [taps for channel in readings(values[source], axes) for taps in channel]
                value = [max(x for x in taps if x is not None) for taps in windows]
            case ["relu", source]:
                value = [max(z, 0) for z in values[source]]
            case ["root", source, squares, bias]:
                entries = zip(entries_of(squares), values[source], entries_of(bias), strict=True)
                value = [root(square) * z + b for square, z, b in entries]
            case ["bumps", centres, heights, tau, _]:
                value, tau = [0] * heights["shape"][1], Fraction(tau)
                for centre, row in zip(rows_of(centres), rows_of(heights), strict=True):
                    excess = sum(max(abs(x - c) - tau, 0) for x, c in zip(point, centre, strict=True))
                    value = [v + h * max(1 - 2 * excess / tau, 0) for v, h in zip(value, row, strict=True)]
        values.append(value)
    return values


class Indexed:
    """A sequence that has values outside its length too. A tuple stands for listed items."""

    def __init__(self, length, at):
        self.length, self.at = max(floor(length), 0), at

    def __len__(self):
        return self.length

    def __iter__(self):
        return (self.at(index) for index in range(self.length))


class Verdict(int):
    """1 if a quantifier holds. `witnesses` is where it first fails, or else zeros."""

    def __new__(cls, candidates, holds, count):
        failing = next((candidate for candidate in candidates if not holds(*candidate)), None)
        self = super().__new__(cls, failing is None)
        self.witnesses = failing or (0,) * count
        return self


def halved(pair, items):
    half = len(items) // 2
    return pair(halved(pair, items[:half]), halved(pair, items[half:])) if half else sum(items)


def run(definitions, index, arguments):
    """The outputs of a definition at numbers. A `forall` ranges over PROBES only."""
    definition, values = definitions[index], list(arguments)
    if "blocks" in definition:
        return values_of(definition, values)[-1]
    for node in definition["nodes"]:
        values.append(value_of(node, values, definitions))
    return [values[output] for output in definition["outputs"]]


def value_of(node, values, definitions):
    def at(indices):
        return [values[index] for index in indices]

    def closure(function, captured):
        return lambda *own: run(definitions, function, [*own, *at(captured)])[0]

    match node:
        case ["sum", *row]:
            return affine(*row, values)
        case ["relu", a]:
            return max(values[a], 0)
        case ["times", a, b]:
            return values[a] * values[b]
        case ["reciprocal", a]:
            return 1 / Fraction(values[a]) if values[a] > 0 else 0
        case ["root", square, a]:
            return root(square) * values[a]
        case ["exp" | "log" | "sin" | "cos" | "tanh" | "atan" | "pow" as name, *exponent, a]:
            return smooth(name, Fraction(values[a]), *map(number, exponent))
        case ["and", parts]:
            return all(at(parts))
        case ["or", parts]:
            return any(at(parts))
        case ["not", a]:
            return not values[a]
        case ["implies", a, b]:
            return values[b] or not values[a]
        case ["list", prefix, []] if prefix is not None:
            return values[prefix]
        case ["list", prefix, items]:
            return (*(() if prefix is None else values[prefix]), *at(items))
        case ["length", a]:
            return len(values[a])
        case ["output", a, position]:
            return values[a][position]
        case ["call", function, arguments]:
            return run(definitions, function, at(arguments))
        case ["fold", step, over, start, captured]:
            current = at(start)
            for item in values[over]:
                current = run(definitions, step, [*current, item, *at(captured)])
            return current
        case ["every", condition, over, captured]:
            items, holds = list(values[over]), closure(condition, captured)
            return Verdict(product(range(len(items))), lambda index: holds(items[index]), 1)
        case ["forall", condition, captured]:
            count = definitions[condition]["inputs"] - len(captured)
            return Verdict(product(PROBES, repeat=count), closure(condition, captured), count)
        case ["integral", function, captured]:
            count = definitions[function]["inputs"] - len(captured)
            return integral(lambda *own: run(definitions, function, [*own, *at(captured)]), count)
        case ["witness", a, position]:
            return values[a].witnesses[position]
        case ["floor", a]:
            return floor(values[a])
        case ["range", function, count, captured]:
            return Indexed(values[count], closure(function, captured))
        case ["tree", pair, over, captured]:
            return halved(closure(pair, captured), list(values[over]))
        case ["at", a, indices] if isinstance(values[a], Indexed):
            return values[a].at(*at(indices))
        case ["at", a, [index]]:
            return sum(item * max(1 - abs(values[index] - k), 0) for k, item in enumerate(values[a]))
    relation, a, b = node
    return RELATIONS[relation](values[a], values[b])


def sample(random, sort):
    """Quarters, so that kinks and the ends of domains are hit often."""
    if sort == "real":
        return Fraction(random.randint(*random.choice([(0, 4), (-8, 8)])), 4)
    if sort == "integer":
        return random.randint(-3, 4)
    length, seed = 0 if "/" in sort else random.randrange(4), random.random()
    return Indexed(length, cache(lambda *at: sample(Random(f"{seed} {list(map(Fraction, at))}"), "real")))


def counterexample(statement, random, tries=60):
    definitions = statement["definitions"]
    for _ in range(0 if "['forall', " in repr(definitions) else tries if statement["variables"] else 1):
        point = [sample(random, sort) for _, sort in statement["variables"]]
        with suppress(Unsure):
            domain, claim = run(definitions, len(definitions) - 1, point)
            if domain and not claim:
                return point
    return None


def stream(count, gain=1):
    """Residual blocks s -> gain s + relu(-s) / 8. They take -1 to -(gain - 1/8)^count, and 1 to gain^count."""
    blocks = []
    for at in range(0, 3 * count, 3):
        blocks += [
            layer([0], (at, [[-1]])),
            ["relu", at + 1],
            layer([0], (at + 2, [["1/8"]]), (at, [[gain]])),
        ]
    return blocks
