"""Each rule with a right step and with wrong ones. Facts start as the domain, then the negated claim."""

from math import isqrt

import pytest

import exactnets as en
from exactnets.checker import Rejected, check, digest

from .kit import add, cells, certificate, graph, layer, net, start, state, theorem

x, y = en.variables("x y")
n, s = en.size("n"), en.sequence("s")
OPEN, NOT_EMPTY = "leaves a branch open", "not shown to be empty"
UNIT = en.box({x: (0, 1)})


def given(*conditions):
    return en.box().where(*conditions)


def test_a_proof_closes_every_branch_and_then_stops(accept, reject):
    claim = state(x < x + 1)
    accept(theorem(claim, [add(0)]))
    reject(OPEN, theorem(claim, []))
    reject("goes on after", theorem(claim, [add(0), add(0)]))
    reject("malformed", theorem(claim))
    reject("no theorem")
    for name in ("replay", "assume", "poly", "sorry"):
        reject("no rule", theorem(claim, [[name, []]]))


@pytest.mark.parametrize("index", [-1, False, 0.0, "0", None, 1])
def test_references_are_strict(reject, index):
    reject("points at nothing", theorem(state(x < x + 1), [add(index)]))


def test_cases(accept, reject):
    true, false = state([x < x + 1, x < x + 2]), state([x < x + 1, x < 2])
    accept(theorem(true, [["cases", 0], add(1), add(1)]))
    accept(theorem(true, [["cases", 0, [[1], [0]]], add(1), add(1)]))
    reject(OPEN, theorem(false, [["cases", 0], add(1)]))
    reject(OPEN, theorem(false, [["cases", 0], add(1), add(1)]))
    for groups in ([[0]], [[0], [0]], [[0], [-2]], []):
        reject("leave one out", theorem(false, [["cases", 0, groups], add(1)]))


def test_cases_of_an_inequation_take_both_sides(accept, reject):
    accept(theorem(state(x == 0, given(x >= 0, x <= 0)), [["cases", 2], cells(0, 1, 3), cells(0, 1, 3)]))
    for half in (x >= 0, x <= 0):
        reject(NOT_EMPTY, theorem(state(x == 0, given(half)), [["cases", 1], cells(0, 2), cells(0, 2)]))


def test_a_branch_cannot_use_the_facts_of_another(reject):
    reject("points at nothing", theorem(state(x < 0), [["sign", [["1", 0]]], add(0, 1), add(1, 2)]))


def test_sign(accept, reject):
    square = ["combine", [["1", [1, 1]], ["1", [0]]]]
    accept(theorem(state(x * x >= 0), [["sign", [["1", 0]]], square, square]))
    reject(OPEN, theorem(state(x * x > 0), [["sign", [["1", 0]]], square, square]))
    reject("points at nothing", theorem(state(x * x >= 0), [["sign", [["1", 9]]], square, square]))


def test_either(accept, reject):
    """From x > 1, that x > 0 or y > 0. Its first case then meets the negated claim, and so does its second."""
    domain, some = given(x > 1), ["or", [[">", [["1", 0]]], [">", [["1", 1]]]]]
    claim = state((x > 0) | (y > 0), domain)
    steps = [["either", some], add(0, 3), ["cases", 3], ["clash", 1, 4], ["clash", 2, 4]]
    accept(theorem(claim, steps))
    reject(OPEN, theorem(claim, steps[:2]))
    reject("do not clash", theorem(state((x > 0) | (y > 1), domain), steps))
    reject(OPEN, theorem(state((x > 0) | (y > 0), given(x > -1)), steps[:2]))


@pytest.mark.parametrize("word", [">=", ">", "==", "!="])
def test_either_gives_each_branch_its_own_side(word):
    refutation = start(theorem(state(x > 0), []))
    (denied,), (formula,) = refutation.either(
        ["and", [[word, [["1", 0]]], ["or", [[">", "1"], [">", "-1"]]]]]
    )
    assert [part.word for part in formula.parts] == [word, "or"]
    assert denied.key() == formula.negated().key() != formula.key()


@pytest.mark.parametrize("formula", [["and", []], ["or", []], [">", "0"], [">=", "0"]])
def test_either_closes_no_branch_by_itself(reject, formula):
    reject(OPEN, theorem(state(x > 0), [["either", formula], ["cases", 0]]))


@pytest.mark.parametrize("formula", [["<", "1"], ["not", [">", "1"]], ["or", [["=>", "1"]]]])
def test_either_knows_its_words(reject, formula):
    reject("unknown word", theorem(state(x > 0), [["either", formula]]))


def test_square(accept, reject):
    steps = [["square", [["1", 0], ["-1"]]], add(0, 1)]
    accept(theorem(state(x * x + 1 >= 2 * x), steps))
    reject(OPEN, theorem(state(x * x + 1 > 2 * x), steps))


def test_unfold_a_relu(accept, reject):
    """Term 0 is x, and term 1 is kept for an induction's item. Of an axis, a walk knows only what is unfolded."""
    steps, terms = [["unfold", 2], cells(*range(5), axes=[0, 2])], [["relu", 0]]
    accept(theorem(state(en.relu(x) <= 1, given(x <= 1)), steps, terms=terms))
    reject(NOT_EMPTY, theorem(state(en.relu(x) < 1, given(x <= 1)), steps, terms=terms))
    reject(NOT_EMPTY, theorem(state(en.relu(x) > 0, given(x <= 1)), steps, terms=terms))
    reject("points at nothing", theorem(state(en.relu(x) <= 1), [["unfold", 2]]))


@pytest.mark.parametrize("factor", ["1", "-1", "2/3", "-5"])
def test_the_terms_choose_which_multiple_is_the_atom(accept, reject, factor):
    steps, terms = [["unfold", 3], cells(*range(5), axes=[0, 3])], [["sum", "0", [factor], [0]], ["relu", 2]]
    accept(theorem(state(en.relu(x) <= 1, given(x <= 1)), steps, terms=terms))
    reject(NOT_EMPTY, theorem(state(en.relu(x) < 1, given(x <= 1)), steps, terms=terms))


@pytest.mark.parametrize(
    ("terms", "reason"),
    [
        ([["sum", "0", ["2"], [0]]], "must be an atom"),
        ([["sum", "0", [], []]], "must be an atom"),
        ([["sum", "1", ["1"], [0]]], "must be an atom"),
        ([["times", 0, 0]], "must be an atom"),
        ([["relu", 0], ["sum", "0", ["-1"], [0]], ["relu", 3]], "must be an atom"),
        ([["root", "-2", 0]], "must be an atom"),
        ([["and", []]], "wrong type"),
        ([["list", None, []]], "wrong type"),
        ([["relu", 2]], "points at nothing"),
        ([["call", 1, [0]]], "not understood"),
    ],
)
def test_terms_that_are_no_atoms(reject, terms, reason):
    for step in (["unfold", 1 + len(terms)], cells(0, axes=[0, 1 + len(terms)])):
        reject(reason, theorem(state(x < x + 1), [step], terms=terms))


def test_unfold_a_reciprocal(accept, reject):
    steps, terms = [["unfold", 2], cells(0, 1, 2, axes=[0, 2])], [["reciprocal", 0]]
    accept(theorem(state(1 / x > 0, given(x > 0)), steps, terms=terms))
    accept(theorem(state(1 / (3 * x) > 0, given(x > 0)), steps, terms=terms))
    reject(NOT_EMPTY, theorem(state(1 / x > 0, given(x >= 0)), steps, terms=terms))
    reject(NOT_EMPTY, theorem(state(1 / x > 1, given(x > 0)), steps, terms=terms))
    reject("axis is missing", theorem(state(1 / -x > 0, given(x > 0)), steps, terms=terms))


def test_unfold_a_length(accept, reject):
    def proof(claim, *facts):
        return theorem(state(claim), [["unfold", 2], cells(*facts, axes=[2])], terms=[["length", 0]])

    accept(proof((n == 0) | (n >= 1), 0, 1, 2))
    reject(NOT_EMPTY, proof(n >= 1, 0, 1))
    reject(NOT_EMPTY, proof((n == 0) | (n > 1), 0, 1, 2))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("at", [3, -3])
def test_unfold_a_root(accept, reject, sign, at):
    def proof(relation):
        nodes = [["sum", str(at), [], []], ["==", 0, 1], ["root", str(2 * sign), 0], *relation]
        statement = {"variables": [["x", "real"]], "definitions": [graph(1, nodes, [2, 5])]}
        return theorem(statement, [["unfold", 2], cells(0, 1, 2, axes=[0, 2])], terms=[["root", "2", 0]])

    low, high = sorted(sign * at * en.Q(isqrt(2 << 200) + k, 1 << 100) for k in (0, 1))
    accept(proof([["sum", str(low), [], []], ["<", 4, 3]]))
    accept(proof([["sum", str(high), [], []], ["<", 3, 4]]))
    reject(NOT_EMPTY, proof([["sum", str(high), [], []], ["<=", 4, 3]]))
    reject(NOT_EMPTY, proof([["sum", str(low), [], []], ["<=", 3, 4]]))


def test_roots_that_differ_get_different_atoms(accept, reject):
    def equal(*nodes):
        main = graph(1, [["and", []], ["sum", "0", ["-3"], [0]], *nodes, ["==", 3, 5]], [1, 6])
        steps = [["cases", 0], add(1), add(1)]
        return theorem({"variables": [["x", "real"]], "definitions": [main]}, steps)

    accept(equal(["root", "2", 2], ["root", "-2", 0], ["sum", "0", ["3"], [4]]))
    accept(equal(["root", "4/9", 2], ["root", "-4", 0], ["sum", "0", ["1"], [4]]))
    reject(OPEN, equal(["root", "2", 2], ["root", "2", 0], ["sum", "0", ["3"], [4]]))
    reject(OPEN, equal(["root", "2", 0], ["root", "3", 0], ["sum", "0", ["1"], [4]]))
    reject(OPEN, equal(["root", "2", 0], ["relu", 0], ["sum", "0", ["1"], [4]]))


def test_a_comparison_names_the_atom_of_an_every(accept, reject):
    positive, terms = en.every(s, lambda t: t > 0), [["every", 0, 0, []]]
    steps = [cells(0, 1, axes=[2])]
    accept(theorem(state(positive, given(positive)), steps, terms=terms))
    reject(NOT_EMPTY, theorem(state(~positive, given(positive)), steps, terms=terms))


def test_outputs_of_whole_nets_are_equal_only_for_one_net_place_and_argument(accept, reject):
    nets = [net(1, layer([0, 0], (0, [[1], [k]]))) for k in (2, 3)]

    def equal(function, argument, position, whole=nets):
        nodes = [["and", []], ["call", 1, [0]], ["call", 0, [0]], ["output", 4, 1], ["sum", "0", ["1"], [0]]]
        nodes += [["call", function, [argument]], ["output", 7, position], ["==", 5, 8]]
        statement = {
            "variables": [["x", "real"], ["y", "real"]],
            "definitions": [*nets, graph(2, nodes, [2, 9])],
        }
        return theorem(statement, [["cases", 0], add(1), add(1)], whole=whole)

    accept(equal(0, 6, 1))
    for whole in (nets, nets[:1], []):
        for other in ((1, 0, 1), (0, 1, 1), (0, 0, 0)):
            reject(OPEN, equal(*other, whole))


def test_clash(accept, reject):
    either = (x > 0) | (y > 0)
    accept(theorem(state(x * y > 0, given(y * x > 0)), [["clash", 0, 1]]))
    reject("do not clash", theorem(state(x > 0, given(x >= 0)), [["clash", 0, 1]]))
    reject("do not clash", theorem(state([x > 0, y > 0], given(either)), [["clash", 0, 1]]))
    reject("do not clash", theorem(state(x == 0), [["clash", 0, 0]]))


def test_combine(accept, reject):
    accept(theorem(state(x >= 0, given(x >= 0)), [add(0, 1)]))
    reject(OPEN, theorem(state(x > 0, given(x >= 0)), [add(0, 1)]))
    product = [["combine", [["1", [0, 1]], ["1", [2]]]]]
    accept(theorem(state(x * y > 0, given(x > 0, y > 0)), product))
    reject(OPEN, theorem(state(x * y > 0, given(x > 0, y >= 0)), product))
    by_y = [["combine", [[[["1", 1]], [0]], ["1", [1]]]]]
    accept(theorem(state(x * y >= 0, given(0 * x == x)), by_y))
    reject("positive multiplier", theorem(state(x * y >= 0, given(x >= 0)), by_y))
    for multiplier in ("-1", "0", []):
        reject("positive multiplier", theorem(state(x >= 0), [["combine", [[multiplier, [0]]]]]))
        reject("positive multiplier", theorem(state(x >= 0), [["combine", [[multiplier, []]]]]))
    reject("only equalities", theorem(state(x == 0), [["combine", [["1", [0]]]]]))
    reject("only equalities", theorem(state([x > 0, y > 0]), [["combine", [["1", [0]]]]]))
    reject(OPEN, theorem(state(x >= 0), [["combine", []]]))


LEMMA = theorem(state(x * x <= 1, UNIT), [cells(0, 1, 2)])
HALF = ["sum", "0", ["1/2"], [0]]


def using(statement, lemma=LEMMA, term=HALF, values=(2,)):
    return theorem(statement, [["use", 0, list(values)], cells(0, 1, 2, 3)], lemmas=[lemma], terms=[term])


def test_use(accept, reject):
    accept(LEMMA, using(state(y * y <= 4, en.box({y: (0, 2)}))))
    reject(NOT_EMPTY, LEMMA, using(state(y * y <= 4, en.box({y: (0, 3)}))))
    reject("wrong type", LEMMA, using(state(x <= 1, UNIT), term=["list", None, []]))
    reject("wrong type", LEMMA, using(state(x <= 1, UNIT), term=["<", 0, 1]))
    reject("malformed", LEMMA, using(state(x <= 1, UNIT), values=[]))


def test_lemmas_are_cited_by_digest_and_come_first(reject, reference):
    false = theorem(state(x < 0, UNIT), [cells(0, 1, 2)])
    goal = using(state(x < 0, UNIT), false)
    reject("missing or was changed", goal)
    reject("missing or was changed", goal, false)
    reject("missing or was changed", LEMMA, goal)
    reject(NOT_EMPTY, false, goal)
    with pytest.raises(Rejected, match=NOT_EMPTY):
        check(certificate(LEMMA, false, goal), reference=reference, accepted={digest(LEMMA), digest(goal)})


def test_congruence(accept, reject):
    def proof(statement, last):
        steps = [["congruence", 1, [], [0], [1]], cells(*range(last + 1), axes=[0, 1, 3, 4])]
        return theorem(
            statement, steps, terms=[["relu", 0], ["relu", 1]], definitions=[graph(1, [["relu", 0]], [1])]
        )

    accept(proof(state(en.relu(x) == en.relu(y), given(x == y)), 2))
    reject(NOT_EMPTY, proof(state(en.relu(x) == en.relu(y), given(x == y)), 1))
    reject(NOT_EMPTY, proof(state(en.relu(x) == en.relu(y), given(x <= y)), 2))
    reject(NOT_EMPTY, proof(state(x == y, given(en.relu(x) == en.relu(y))), 2))


def test_cells(accept, reject):
    tiny = en.Q(1, 10**30)
    accept(theorem(state(x - x * x <= en.Q(1, 4), UNIT), [cells(0, 1, 2)]))
    reject(NOT_EMPTY, theorem(state(x - x * x < en.Q(1, 4), UNIT), [cells(0, 1, 2)]))
    reject(NOT_EMPTY, theorem(state(x - x * x <= en.Q(1, 4) - tiny, UNIT), [cells(0, 1, 2)]))
    ramp = state(en.relu(x) <= 1, UNIT)
    accept(theorem(ramp, [cells(0, 1, 2)]))
    accept(theorem(ramp, [cells(0, 1, 2, axes=[1, 0])]))
    reject(NOT_EMPTY, theorem(ramp, [cells(0, 1, 2, axes=[0, 2])], terms=[["relu", 0]]))
    reject(NOT_EMPTY, theorem(state(x <= 1, UNIT), [cells()]))
    for axes in ([], [1], [0, 0]):
        reject("missing or repeated", theorem(ramp, [cells(0, 1, 2, axes=axes)]))


def test_cuts_keep_both_halves(accept, reject):
    def proof(claim, *trees):
        return theorem(state(claim, square), [cells(*range(5), axes=[0, 1], trees=trees)])

    square = en.box({x: (-1, 1), y: (-1, 1)})
    half = [["0", "0", "1"], None, None]
    cuts = [["0", "1", "0"], *half, *half]
    accept(proof(x**4 + y**4 >= 0, cuts))
    accept(proof(x**4 + y**4 >= 0, half, [], cuts[:5]))
    reject(NOT_EMPTY, proof(x**4 + y**4 >= 0, cuts[:4]))
    reject(NOT_EMPTY, proof(x**4 + y**4 >= 0, [cuts[0], None, *half], [cuts[0], *half, None]))
    reject(NOT_EMPTY, proof(x**4 + y**4 > 0, cuts))
    for plane in (["0", "1", "0"], ["0", "-1", "0"], ["0", "0", "0"], ["-1", "0", "0"]):
        reject(NOT_EMPTY, proof(x**3 + 0 * y >= 0, [plane] * 3))
    for plane in (["1"], [], ["0", "1/2", "0"], ["0", "1", "0", "0"]):
        reject("a cut is", proof(x**3 + 0 * y >= 0, [plane]))


def test_a_tree_that_closes_one_cell_does_not_close_another(accept, reject):
    def proof(claim, *trees):
        return theorem(
            state(claim, en.box({x: (-2, 2), y: (0, 1)})), [cells(*range(5), axes=[0, 1], trees=trees)]
        )

    left, right, well = [["1", "1", "0"]], [["-1", "1", "0"]], (abs(x) - 1) ** 4 + y**3
    accept(proof(well >= 0, left, right))
    accept(proof(well >= 0, right, left))
    reject(NOT_EMPTY, proof(well >= 0, left))
    reject(NOT_EMPTY, proof(well >= 0, right, right))
    reject(NOT_EMPTY, proof(well >= en.relu(x) / 1000, left, right))


def test_induction(accept, reject):
    def by_induction(claim, *steps, on=0, first="1"):
        terms = [["sum", first, [], []], ["fold", 0, 0, [2], []], ["output", 3, 0]]
        steps = steps or ([cells(0, axes=[])], [cells(0, 1, axes=[1, 4])])
        return theorem(state(claim), *steps, terms=terms, induction=on)

    doubled, total = en.power(2, n), en.recurrence(0, lambda total, item: total + item).over(s)
    step = [cells(0, 1, axes=[])]
    accept(by_induction(doubled >= 1))
    reject(NOT_EMPTY, by_induction(doubled >= 2))  # Only the base fails.
    reject(NOT_EMPTY, by_induction(doubled <= 1))  # Only the step fails.
    reject(NOT_EMPTY, by_induction(total >= 0, first="0"))  # The item is any number.
    reject("malformed", by_induction(doubled <= 1, [cells(0, axes=[])]))
    reject("points at nothing", by_induction(doubled >= 2, step, step))
    reject("needs a size", by_induction(x >= 0))
    one_table = by_induction(doubled <= 1, [cells(0, axes=[])])
    del one_table["proof"]["terms"][1]
    reject("malformed", one_table)


def test_folds_and_conditions_that_differ_get_different_atoms(accept, reject):
    def fold(start, step, over=s):
        return en.recurrence(start, step).over(over)

    def nested(inner):
        return fold(1, lambda a, t: fold(1, lambda b, u: inner(a, t, b, u)))

    plain = fold(1, lambda a, t: a + t)
    accept(theorem(state(plain == fold(1, lambda a, t: t + a)), [cells(0, axes=[])]))
    for left, right in [
        (plain, fold(2, lambda a, t: a + t)),
        (plain, fold(1, lambda a, t: a - t)),
        (plain, fold(1, lambda a, t: a + t, en.sequence("r"))),
        (fold(1, lambda a, t: a + x), fold(1, lambda a, t: a + y)),
        (nested(lambda a, t, b, u: a + u), nested(lambda a, t, b, u: b + u)),
        (nested(lambda a, t, b, u: b + t), nested(lambda a, t, b, u: b + u)),
    ]:
        reject("axis is missing", theorem(state(left == right), [cells(0, axes=[])]))

    def pairs(condition):
        return en.every(s, lambda t: en.every(s, lambda u: condition(t, u)))

    diagonal = given(pairs(lambda t, u: u * u >= 0 * t))
    accept(theorem(state(pairs(lambda t, u: u * u >= 0), diagonal), [["clash", 0, 1]]))
    reject("do not clash", theorem(state(pairs(lambda t, u: t * u >= 0), diagonal), [["clash", 0, 1]]))
