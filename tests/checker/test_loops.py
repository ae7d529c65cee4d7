"""Attempts to prove what is false of whole numbers, loops and quantifiers, each beside a true neighbour.

An attempt ends in `cells`, which is exact on linear facts. So it is rejected only if the rules' facts are consistent.
"""

from unittest.mock import Mock

import pytest

import exactnets as en
from exactnets.checker import Rejected, check, obligations, statement_of
from exactnets.checker.logic import RULES, Context, Formula
from exactnets.checker.writing import name_atoms, reach
from exactnets.core import graph as nodes
from exactnets.core.encode import Encoder
from exactnets.core.sequences import Items, as_steps, ranged

from .kit import add, cells, certificate, graph, state, theorem
from .test_loop_meaning import Unnamed

x, y = en.variables("x y")
n, m, j, k = en.size("n"), en.size("m"), en.integer("j"), en.integer("k")
s, r, rows = en.sequence("s"), en.sequence("r"), en.sequence("rows", of=2)
f, g, h = en.any_function("f"), en.any_function("g"), en.any_function("h", 2)
NOT_EMPTY = "not shown to be empty"


class Witness(tuple):
    """A quantifier and a position."""


def plain(claim, on=()):
    """The statement, without the conditions that `en.prove` adds."""
    symbols, encoder = nodes.symbols(roots := [en.all_of(on), en.all_of([claim])]), Encoder(with_names=False)
    encoder.define(symbols, roots)
    return {"variables": [[v.name, v.sort] for v in symbols], "definitions": encoder.definitions}, symbols


def attempt(claim, *cases, on=(), induction=None, lemmas=()):
    """Steps cite expressions. Each case ends in `cells` on all its facts."""
    statement, symbols = plain(claim, on)
    subject = None if induction is None else symbols.index(nodes.symbols([induction])[0])
    result = theorem(statement, induction=subject, lemmas=lemmas)
    definitions, named = list(statement["definitions"]), []
    begun = obligations(result, [lemma["statement"] for lemma in lemmas], Context())
    for refutation, steps in zip(begun, cases or [[]], strict=True):
        refutation.__class__ = Unnamed
        listed = [[name, *(cite(part, refutation, symbols) for part in parts)] for name, *parts in steps]
        for name, *parts in listed:
            refutation.assume(*RULES[name](refutation, *parts))
        found = reach(refutation.atoms, [sign.poly for fact in refutation.facts for sign in fact.signs()])
        axes = {atom for atom in found if refutation.atoms.kinds[atom] != "relu"}
        listed.append(cells(*range(len(refutation.facts)), axes=sorted(axes)))
        named.append(name_atoms(listed, refutation.atoms, len(symbols) + 1, definitions))
    result["proof"]["terms"], result["proof"]["steps"] = map(list, zip(*named, strict=True))
    result["proof"]["definitions"] = definitions[len(statement["definitions"]) :]
    return result


def cite(part, refutation, symbols, as_atom=True):
    if isinstance(part, int):
        return part
    if isinstance(part, list):
        return [cite(entry, refutation, symbols, as_atom=False) for entry in part]
    if isinstance(part, Witness):
        return refutation.evaluator.loops.witnesses(cite(part[0], refutation, symbols))[part[1]]
    index = (encoder := Encoder(with_names=False)).define(symbols, [part])
    evaluator = refutation.evaluator.context.evaluator(encoder.definitions, refutation.atoms, [])
    (value,) = evaluator.call(index, refutation.inputs[:-1])
    return max(value.poly if isinstance(value, Formula) else value)[0] if as_atom else value


def count(steps):
    """Its items are 0, ..., steps - 1, and none if that is negative."""
    return ranged(steps, lambda index: index)


def first(run, steps):
    return ranged(steps, lambda index: run[index])


def repeated(start, step, steps):
    return en.recurrence(start, lambda state, _: step(state)).over(count(steps))


def whole(term):
    """That a term is not strictly between 0 and 1, by the rule `integer`."""
    statement, symbols = plain((term <= 0) | (term >= 1))
    (encoder := Encoder(with_names=False)).define([*symbols, en.variable("item")], [term])
    own = encoder.definitions[-1]
    return theorem(
        statement, [["integer", [["1", *own["outputs"]]]], add(0, 2), add(1, 2)], terms=own["nodes"]
    )


def summed(run):
    return en.recurrence(0, lambda total, item: total + item).over(run)


def sawed(run):
    return en.tree(lambda a, b: a - b, run)


def positive(run):
    return en.every(run, lambda t: t > 0)


above = en.for_all(lambda t: f(t) >= t)


def by_hypothesis(claim, size):
    return attempt(claim, [], [["hypothesis", [count(size)]], ["unfold", n]], induction=n)


def chained():
    """A step that halves its state may as well halve the start. The hypothesis is needed at that other start."""
    halved = repeated(x, lambda a: a / 2, n)
    claim = repeated(x / 2, lambda a: a / 2, n) == halved / 2
    return attempt(claim, [], [["hypothesis", [as_steps(n), x / 2]]], induction=n)


def halves(run):
    half = en.floor(run.length / 2)
    return first(run, half), ranged(run.length - half, lambda index: run[index + half])


def expanding(term, claim, *on):
    return attempt(claim, [["expand", term]], on=on)


def instance(quantifier, values, claim, *on):
    return attempt(claim, [["instance", quantifier, values]], on=on)


def equal(left, right, *on):
    return attempt(left == right, [["equal", left, right]], on=on)


def unfolding(term, claim, *on):
    return attempt(claim, [["unfold", term]], on=on)


def at_witness(source, goal):
    return attempt(goal, [["expand", goal], ["instance", source, [Witness((goal, 0))]]], on=[source])


last, tree, (left, right) = summed(first(s, j)), sawed(s), map(sawed, halves(s))
ordered = en.for_all(lambda a, b: h(a, b) >= a)
# What each shows, a proof, and an attempt that is much like it.
PAIRS = {
    "integer": ("2 j - n is whole, but j / 2 is not", whole(2 * j - n), whole(j / 2)),
    "integer-real": ("a floor is whole, but a real is not", whole(en.floor(x)), whole(x)),
    "integer-relu": ("a ReLU is whole if its argument is", whole(en.relu(j - 1)), whole(en.relu(j / 2))),
    "integer-fold": (
        "a state is whole if its step keeps it so",
        whole(repeated(1, lambda a: 3 * a - j, n)),
        whole(repeated(1, lambda a: a / 2, n)),
    ),
    "integer-start": (
        "and only from a whole start",
        whole(repeated(j, lambda a: -a, n)),
        whole(repeated(x, lambda a: -a, n)),
    ),
    "integer-items": ("an index is whole, but an item is not", whole(summed(count(n))), whole(summed(s))),
    "natural": (
        "a state is not negative if its step keeps it so",
        unfolding(term := repeated(1, lambda a: 2 * a + m, n), term >= 0),
        unfolding(term := repeated(1, lambda a: 2 * a - m, n), term >= 0),
    ),
    "natural-floor": (
        "the floor of n / 2 is a count as it stands, but that of j / 2 may be negative",
        attempt(count(en.floor(n / 2)).length == en.floor(n / 2)),
        attempt(count(en.floor(j / 2)).length == en.floor(j / 2)),
    ),
    "floor": (
        "x - 1 < floor(x), which may equal x",
        unfolding(en.floor(x), en.floor(x) > x - 1),
        unfolding(en.floor(x), en.floor(x) < x),
    ),
    "range": (
        "a negative count gives no items",
        attempt(count(j).length == en.relu(j)),
        attempt(count(j).length == j),
    ),
    "range-last": (
        "n + 1 items have a last one, but j + 1 need not",
        attempt(summed(count(n + 1)) == summed(count(n)) + n),
        attempt(summed(count(j + 1)) == summed(count(j)) + j),
    ),
    "at": (
        "items at one index are equal, but past the end they are not 0",
        attempt(s[n + j] == s[j + n]),
        attempt(s[s.length] == 0),
    ),
    "at-listed": (
        "listed items are joined by segments",
        attempt(Items(None, [0 * x + 2, 0 * x + 5])[j] <= 5),
        attempt(Items(None, [0 * x + 2, 0 * x + 5])[j] >= 2),
    ),
    "rows": (
        "rows take two indices",
        equal(rows[j][0], rows[k][0], j == k),
        equal(rows[j][0], rows[k][1], j == k),
    ),
    "equal": ("equal arguments", equal(f(x), f(y), x == y), equal(f(x), f(y), x <= y)),
    "equal-fold": (
        "a fold's arguments are its count and its start",
        equal(repeated(x, abs, j), repeated(y, abs, k), x == y, j == k),
        equal(repeated(x, abs, j), repeated(y, abs, k), x == y),
    ),
    "expand-fold": (
        "the last step, if there is one",
        expanding(last, last == summed(first(s, j - 1)) + s[j - 1], j >= 1),
        expanding(last, last == summed(first(s, j - 1)) + s[j - 1], j >= 0),
    ),
    "expand-start": (
        "no step gives the start",
        expanding(last, last == 0, j <= 0),
        expanding(last, last == 0, j <= 1),
    ),
    "tree": (
        "the shorter half comes first",
        attempt(sawed(first(s, n - n + 3)) == s[0] - s[1] + s[2]),
        attempt(sawed(first(s, n - n + 3)) == s[0] - s[1] - s[2]),
    ),
    "expand-tree": (
        "two halves, if there are two items",
        expanding(tree, tree == left - right, s.length >= 2),
        expanding(tree, tree == left - right, s.length >= 1),
    ),
    "expand-leaf": (
        "the tree of one item, and not of none",
        expanding(tree, tree == s[0], s.length == 1),
        expanding(tree, tree == s[0], s.length <= 1),
    ),
    "instance-every": (
        "an index below the length",
        instance(positive(s), [n], s[n] > 0, positive(s), n < s.length, n >= 0),
        instance(positive(s), [n], s[n] > 0, positive(s), n <= s.length, n >= 0),
    ),
    "instance-negative": (
        "an index that is not negative",
        instance(positive(s), [j], s[j] > 0, positive(s), j < s.length, j >= 0),
        instance(positive(s), [j], s[j] > 0, positive(s), j < s.length),
    ),
    "forall": (
        "only a quantifier that holds has instances",
        instance(above, [x], f(x) >= x, above),
        instance(above, [x], f(x) < x, ~above),
    ),
    "forall-order": (
        "values are given in order",
        instance(ordered, [x, y], h(x, y) >= x, ordered),
        instance(ordered, [x, y], h(x, y) >= y, ordered),
    ),
    "witness": (
        "a quantifier that fails, fails at its witness",
        at_witness(above, en.for_all(lambda t: f(t) + 1 > t)),
        at_witness(above, en.for_all(lambda t: f(t) > t)),
    ),
    "witness-every": (
        "the witness of an every is an index below the length",
        at_witness(positive(s), en.every(s, lambda t: t >= 0)),
        at_witness(positive(first(s, s.length - 1)), en.every(s, lambda t: t >= 0)),
    ),
    "hypothesis": (
        "the statement holds at n for any start, but not at n + 1",
        chained(),
        by_hypothesis(n <= 0, n + 1),
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_proof_and_a_false_neighbour(accept, reject, name):
    _, true, false = PAIRS[name]
    accept(true)
    reject("whole number" if name.startswith("integer") else NOT_EMPTY, false)


def nested(inner, outer=lambda a, t, value: value):
    def step(a, t):
        return outer(a, t, en.recurrence(1, lambda b, u: inner(a, t, b, u)).over(s))

    return en.recurrence(1, step).over(s)


def double_sum(term):
    return en.total(count(n), lambda i: en.total(count(m), lambda k: term(i, k)))


def both(condition):
    return en.for_all(lambda a: en.for_all(lambda b: condition(a, b)))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (summed(s), summed(r)),
        (summed(first(s, n)), summed(first(r, n))),
        (summed(first(s, n)), summed(ranged(n, lambda i: s[i + 1]))),
        (summed(count(n)), summed(ranged(n, lambda i: i + m))),
        (summed(s.map(f)), summed(s.map(g))),
        (summed(s), sawed(s)),
        (sawed(s), en.tree(lambda a, b: b - a, s)),
        (sawed(s), sawed(s.map(abs))),
        (en.total(rows, lambda row: row[0]), en.total(rows, lambda row: row[1])),
        (double_sum(h), double_sum(lambda i, k: h(k, i))),
        (double_sum(h), double_sum(lambda i, k: h(k, k))),
        (double_sum(lambda i, k: summed(count(i))), double_sum(lambda i, k: summed(count(k)))),
        (nested(lambda a, t, b, u: a + u), nested(lambda a, t, b, u: b + t)),
        (
            en.total(count(n), lambda i: summed(ranged(m, lambda k: k + i))),
            en.total(count(n), lambda i: summed(ranged(m, lambda k: k + k))),
        ),
        (both(lambda a, b: f(a) <= f(b)), both(lambda a, b: f(b) <= f(b))),
        (both(lambda a, b: h(a, b) > 0), en.for_all(lambda a: h(a, a) > 0)),
        (en.for_all(lambda a: f(a) > 0), en.every(count(n), lambda i: f(i) > 0)),
        (en.for_all(lambda a: en.floor(a) == a), en.for_all(lambda a: a == a)),
        (en.every(s, lambda t: en.floor(t) == t), en.every(s, lambda t: t == t)),
        (en.every(count(j), lambda i: i > 5), en.every(count(j + 1), lambda i: i > 5) & (x == x)),
    ],
    ids=lambda _: "",
)
def test_loops_that_differ_have_different_names(accept, reject, one, other):
    def same(a, b):
        return en.implies(a, b) & en.implies(b, a) if isinstance(a, en.Claim) else a == b

    accept(attempt(same(one, one)))
    reject(NOT_EMPTY, attempt(same(one, other)))


def citing(steps, *terms, sorts=("real",), definitions=(), **options):
    """An attempt at falsehood. The terms are numbered after the variables and the item."""
    main = graph(len(sorts), [["and", []], ["or", []]], [len(sorts), len(sorts) + 1])
    statement = {"variables": [[f"v{i}", sort] for i, sort in enumerate(sorts)], "definitions": [main]}
    cases = steps if "induction" in options else [steps]
    return theorem(statement, *cases, terms=terms, definitions=definitions, **options)


SORTS = ["real", "integer", "size", "sequence", "rows", "function/1", "function/2"]
SUITS = {"real": {"integer"}, "size": {"sequence", "function/1"}, "sequence": {"size", "function/1"}}
SUITS |= {"rows": {"function/2"}}


@pytest.mark.parametrize("wanted", SORTS)
@pytest.mark.parametrize("given", SORTS)
def test_a_lemma_takes_values_of_its_own_sorts(reject, wanted, given):
    statement = {"variables": [["v", wanted]], "definitions": [graph(1, [["and", []]], [1, 1])]}
    lemma, fits = theorem(statement, [["cases", 0]]), given == wanted or given in SUITS.get(wanted, ())
    reason = "branch open" if fits else "wrong type|whole number|has a length"
    reject(reason, lemma, citing([["use", 0, [0]]], sorts=[given], lemmas=[lemma]))


def test_a_lemma_of_whole_numbers_says_nothing_of_others(accept, reject):
    def using(term):
        steps = [["use", 0, [0]], ["cases", 2], add(0, 3), add(1, 3)]
        return theorem(state((term <= 0) | (term >= 1)), steps, lemmas=[whole(j)])

    accept(whole(j), using(k))
    reject("whole number", whole(j), using(x))


@pytest.mark.parametrize("value", [["list", None, [0]], ["range", 1, 0, []]])
def test_a_function_is_not_given_a_length(reject, value):
    nodes = [["and", []], ["length", 0], ["sum", "0", [], []], ["==", 2, 3]]
    lemma = theorem(
        {"variables": [["f", "function/1"]], "definitions": [graph(1, nodes, [1, 4])]}, [cells(0, axes=[])]
    )
    reject(
        "has a length",
        lemma,
        citing([["use", 0, [2]]], value, definitions=[graph(1, [], [0])], lemmas=[lemma]),
    )


def test_a_hypothesis_is_had_only_in_the_step(reject):
    reject("only in the step", citing([["hypothesis", [0]]], sorts=["size"]))
    reject("only in the step", citing([[["hypothesis", [0]]], []], sorts=["size"], induction=0))
    for sort in ("real", "integer", "function/1"):
        reject("needs a size", citing([[], []], sorts=[sort], induction=0))
    for index in (-1, True, 1):
        reject("points at nothing", citing([[], []], sorts=["size"], induction=index))


@pytest.mark.parametrize("size", [n + 1, n + 2, 2 * n + 1, n + j, n - j], ids=str)
def test_a_hypothesis_holds_at_no_greater_length(reject, size):
    steps = [["hypothesis", [count(size), j]], ["unfold", n]]
    reject(NOT_EMPTY, attempt((n <= 0) & (j == j), [], steps, induction=n))


def test_listed_items_count_in_the_length_of_a_hypothesis(reject):
    steps = [["hypothesis", [Items(s, [x]), x]], ["unfold", s.length]]
    reject(NOT_EMPTY, attempt((s.length <= 0) & (x == x), [], steps, induction=s))


def test_a_hypothesis_keeps_its_domain_and_the_base_keeps_its_items(reject):
    steps = [["hypothesis", [as_steps(n)]], ["unfold", n]]
    reject(NOT_EMPTY, attempt(n < 0, [], steps, on=[n >= 1], induction=n))
    reject(NOT_EMPTY, attempt(s[0] == 0, [], [], induction=s))


BELOW = graph(2, [["<", 0, 1]], [2])


def test_a_witness_depends_on_no_bound_variable(reject):
    """Inside a function it would be one number for all arguments. In a statement it would have no one meaning."""
    inner = graph(1, [["forall", 1, [0]], ["witness", 1, 0], ["<", 2, 0]], [3])
    for terms in ([["forall", 2, []]], [["call", 2, [0]]]):
        reject("not understood", citing([], *terms, definitions=[BELOW, inner]))
    main = graph(1, [["forall", 0, [0]], ["witness", 1, 0], ["<", 2, 0]], [1, 3])
    reject("not understood", theorem({"variables": [["x", "real"]], "definitions": [BELOW, main]}, []))


@pytest.mark.parametrize(
    ("reason", "terms"),
    [
        ("not one quantifier", [["not", 2], ["witness", 3, 0]]),
        ("not one quantifier", [["and", [2, 2]], ["witness", 3, 0]]),
        ("not one quantifier", [["sum", "0", [], []], ["<", 3, 0], ["witness", 4, 0]]),
        ("wrong type", [["witness", 0, 0]]),
        ("points at nothing", [["witness", 2, 1]]),
        ("points at nothing", [["witness", 2, -1]]),
    ],
)
def test_only_a_quantifier_has_witnesses(reject, reason, terms):
    reject(reason, citing([], ["forall", 1, [0]], *terms, definitions=[BELOW]))


def test_the_witness_of_a_forall_is_any_real(reject):
    steps = [["integer", [["1", 3]]]]
    reject("whole number", citing(steps, ["forall", 1, [0]], ["witness", 2, 0], definitions=[BELOW]))


def test_each_quantifier_and_position_has_its_own_witness(reject):
    """Otherwise f would be constant, or of one sign."""
    apart = en.for_all(lambda a, b: f(a) == f(b))
    reject(NOT_EMPTY, attempt(apart, [["expand", apart]]))
    signs = en.for_all(lambda t: f(t) > 0), en.for_all(lambda t: f(t) <= 0)
    reject(NOT_EMPTY, attempt(en.any_of(signs), [["expand", sign] for sign in signs]))


@pytest.mark.parametrize(
    ("reason", "step"),
    [
        ("whole number", ["instance", 4, [0]]),
        ("a quantifier and its values", ["instance", 4, []]),
        ("a quantifier and its values", ["instance", 5, [0, 0]]),
        ("a quantifier and its values", ["instance", 6, [0]]),
        ("wrong type", ["instance", 5, [1]]),
        ("applies no function", ["instance", 0, [0]]),
        ("can be expanded", ["expand", 6]),
        ("applies no function", ["expand", 0]),
        ("must be an atom", ["expand", 8]),
        ("one function", ["equal", 6, 7]),
        ("one function", ["equal", 4, 5]),
        ("wrong type", ["congruence", 1, [], [0, 0], [0, 0]]),
        ("wrong type", ["congruence", 2, [], [1], [2]]),
        ("wrong number", ["congruence", 2, [0], [0], [0]]),
    ],
)
def test_steps_on_the_wrong_terms(reject, reason, step):
    terms = [["every", 1, 1, [0]], ["forall", 1, [0]], ["at", 1, [0]], ["at", 2, [0]], ["not", 5]]
    definitions = [BELOW, graph(1, [["length", 0]], [1])]
    reject(reason, citing([step], *terms, sorts=["real", "sequence", "sequence"], definitions=definitions))


@pytest.mark.parametrize(
    ("reason", "terms"),
    [
        ("indexed wrongly", [["at", 1, [0, 0]]]),
        ("indexed wrongly", [["at", 2, [0]]]),
        ("indexed wrongly", [["list", 1, [0]], ["at", 4, [0]]]),
        ("sequence of numbers", [["fold", 2, 2, [0], []]]),
        ("sequence of numbers", [["every", 1, 2, [0]]]),
        ("sequence of numbers", [["tree", 2, 2, []]]),
        ("sequence of numbers", [["list", 1, [0]], ["tree", 2, 4, []]]),
        ("wrong type", [["tree", 1, 1, []]]),
        ("wrong type", [["forall", 2, []]]),
        ("wrong type", [["range", 2, 1, []]]),
        ("wrong number", [["forall", 1, [0, 0]]]),
        ("wrong number", [["fold", 2, 1, [0, 0], []]]),
    ],
)
def test_nodes_on_the_wrong_values(reject, reason, terms):
    definitions = [BELOW, graph(2, [], [0])]
    reject(reason, citing([], *terms, sorts=["real", "sequence", "rows"], definitions=definitions))


def test_a_count_is_rounded_down(accept, reject):
    accept(attempt(ranged(x, abs).length == en.relu(en.floor(x))))
    accept(attempt(summed(ranged(x - x + en.Q(5, 2), lambda i: i + 1)) == 3))
    reject(NOT_EMPTY, attempt(ranged(x, abs).length == en.relu(x)))


@pytest.mark.parametrize("node", [["forall", 0, []], ["range", 0, 0, []]])
def test_vast_numbers_of_bound_arguments(reject, node):
    vast = graph(10**9, [], [0])
    statement = {"variables": [["x", "real"]], "definitions": [vast, graph(1, [node, ["and", []]], [2, 2])]}
    with pytest.raises(Rejected, match="bound arguments"):
        statement_of(certificate(theorem(statement, [])))
    reject("bound arguments", citing([], [node[0], 1, *node[2:]], definitions=[vast]))


@pytest.mark.parametrize("node", [["fold", 2, 3, [0], []], ["tree", 2, 3, []]])
def test_long_runs_are_refused_or_can_be_stopped(reject, node):
    def long(steps):
        definitions = [graph(1, [], [0]), graph(2, [], [0])]
        return citing([], ["sum", str(steps), [], []], ["range", 1, 2, []], node, definitions=definitions)

    reject("past the limit", long(10**6 + 1))
    with pytest.raises(TimeoutError):
        check(certificate(long(10**6)), tick=Mock(side_effect=[None] * 100 + [TimeoutError]))
