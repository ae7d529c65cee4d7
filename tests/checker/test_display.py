"""What a reader is shown is what was proved."""

import json
import re

import pytest

import exactnets as en
from exactnets.checker import Rejected, describe, named_nets, statement_of
from exactnets.reporting.scope import scope

from .kit import certificate, graph, state, theorem

x, y = en.variables("x y")
n, s, r = en.size("n"), en.sequence("s"), en.sequence("r")
CLOSE = [["cells", [0], [], []]]
TRUTH = [["and", []], ["list", None, []]]


def test_brackets_follow_the_graph():
    claim = en.implies((x < 0) | ~(y == 1), x - (y - 1) <= -(x + y) * (-y))
    assert describe(state(claim, en.box().where(x * y > 0))).splitlines() == [
        "for all real x, y",
        "with x*y > 0",
        "claim (x < 0 or y != 1) implies x - (y - 1) <= (x + y)*y",
    ]


def test_names_cannot_pass_for_formulas():
    statement = state(x <= x)
    statement["variables"] = [["x\nclaim 0 < 1", "real"]]
    assert describe(statement).splitlines()[0] == 'for all real "x\\nclaim 0 < 1"'


@pytest.mark.parametrize("name", ["x'", "x[0]", "abs", "ReLU", "true", "sqrt", "for", "pi", "1", "х", '"x"'])
def test_a_name_cannot_pass_for_one_of_the_printers(name):
    statement = state(x <= x) | {"variables": [[name, "real"]]}
    assert describe(statement).splitlines()[0] == f"for all real {json.dumps(name)}"


def test_each_name_is_defined_once():
    def square_of_ramps(t, *denominators):
        ramps = sum(en.relu(t - en.Q(1, denominator)) for denominator in denominators)
        return ramps * ramps

    loops = [
        en.recurrence(x, lambda t, k=k: square_of_ramps(t, k, 3000, 7000)).after(1) for k in (1000, 2000)
    ]
    names = re.findall(
        r"where ([\w']+)", describe(state(-square_of_ramps(x, 1001, 3001, 7001) <= sum(loops)))
    )
    assert len(names) == len(set(names)) >= 2


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"claim": "anything"}, "wrong fields"),
        ({"variables": [{"x": 0, "real": 0}]}, "not a list"),
        ({"variables": [["x", "real"], ["x", "real"]]}, "share a name"),
        ({"definitions": []}, "a domain and a claim"),
        ({"definitions": [{"inputs": 1, "blocks": []}]}, "a domain and a claim"),
    ],
)
def test_a_statement_holds_nothing_that_is_not_shown(reject, change, reason):
    changed = theorem(state(x <= x) | change, CLOSE)
    reject(reason, changed)
    with pytest.raises(Rejected, match=reason):
        statement_of(certificate(changed))


def test_the_meaning_of_a_quotient_is_spelled_out(accept):
    nodes = [["sum", "-1", [], []], ["reciprocal", 0], ["sum", "0", [], []], ["==", 1, 2], ["and", []]]
    statement = {"variables": [], "definitions": [graph(0, nodes, [4, 3])]}
    accept(theorem(statement, CLOSE))
    assert (
        describe(statement)
        == "claim 1/(-1) == 0\nwhere a quotient stands for 0 unless its divisor is positive"
    )


@pytest.mark.parametrize(
    "unrun",
    [
        graph(1, [["0\nclaim anything at all\nwhere ", 0]], [1]),
        graph(1, [["sum", "0", ["\x1b[2Jclaim anything"], [0]]], [1]),
        graph(1, [["output", 0, "0]\nclaim anything"]], [1]),
        graph(1, [["call", "0\nclaim anything", []]], [1]),
        graph(1, [["sum", "0", ["1"], []]], [1]),
        graph(1, [["relu", 1]], [1]),
        graph(1, [], [-1]),
        graph(10**12, [], [0]),
        {"inputs": "1\nclaim anything", "blocks": []},
        {"inputs": 1, "blocks": [7]},
        {"inputs": 1, "blocks": [["affine", [], {"shape": ["1\nclaim anything"], "values": []}]]},
        graph(1, [["root", "2)\nclaim anything", 0]], [1]),
        graph(1, [], [0]) | {"note": "anything"},
    ],
)
def test_definitions_that_never_run_cannot_write_on_the_page(accept, reject, unrun):
    def with_first(definition, nodes):
        main = graph(0, [*TRUTH, *nodes], [0, 0])
        return theorem({"variables": [], "definitions": [definition, main]}, [["cases", 0]])

    over_nothing = [["every", 0, 1, []]]
    accept(with_first(graph(1, [["<", 0, 0]], [1]), over_nothing))
    reject("understood|number|nothing|arguments|fields", with_first(unrun, over_nothing))
    reject("never uses", with_first(unrun, []))


def test_a_long_output_is_not_repeated():
    long = graph(1, [["sum", "0", ["1"] * 1000, [0] * 1000]], [1] * 1000)
    main = graph(1, [["call", 0, [0]], ["and", []]], [2, 2])
    assert len(describe({"variables": [["x", "real"]], "definitions": [long, main]})) < 20_000


def test_a_net_in_the_domain_alone_is_not_what_the_claim_is_about():
    net = en.Net.from_layers([([[1]], [0]), ([[2]], [0])])
    assert named_nets(state(x <= x, en.box().where(net(x) <= 1))) == {}
    assert scope([state(net(x) >= 0)]) == "listed nets only: inputs 1; depth 1"


total_of_s = en.recurrence(0, lambda total, item: total + item).over(s)


@pytest.mark.parametrize(
    "conditions",
    [[], [x > 0], [en.every(s, lambda t: abs(t) <= x), x > 0], [en.every(s, lambda t: t * t <= 1)]],
)
def test_all_sizes(conditions):
    assert scope([state(total_of_s <= n, en.box().where(*conditions))]) == "all sizes: length of s, n"


@pytest.mark.parametrize(
    ("claim", "conditions"),
    [
        (total_of_s <= 0, [s.length <= 3]),
        (total_of_s <= 0, [total_of_s <= 0]),
        (en.implies(s.length <= 3, total_of_s <= 0), []),
        ((s.length > 3) | (total_of_s <= 0), []),
        (en.every(s, lambda t: en.implies(s.length <= 3, t <= total_of_s)), []),
        (total_of_s <= 0, [en.every(s, lambda t: t < 0), en.every(s, lambda t: t > 0)]),
        (total_of_s <= 0, [en.every(s, lambda t: t * t < 0)]),
        (total_of_s <= 0, [en.some(s, lambda t: t < 0), en.some(s, lambda t: t > 0)]),
        (total_of_s <= r.length, [en.every(s, lambda t: t < t) | en.every(r, lambda t: t < t)]),
    ],
)
def test_a_condition_that_may_leave_sizes_out_is_reported(claim, conditions):
    assert scope([state(claim, en.box().where(*conditions))]).startswith("sizes that meet its conditions")


def test_a_size_hidden_in_a_list_is_seen():
    at_most_3 = graph(1, [["sum", "3", [], []], ["<=", 0, 1]], [2])
    nodes = [["length", 0], ["list", None, [1]], ["every", 0, 2, []], ["<=", 1, 1]]
    statement = {"variables": [["n", "size"]], "definitions": [at_most_3, graph(1, nodes, [3, 4])]}
    assert scope([statement]) == "sizes that meet its conditions: n"


def test_one_fixed_statement_makes_the_row_fixed():
    assert scope([state(n >= 0), state(x <= y)]) == "as stated, at fixed size: 2 variable(s)"


j, h, rows = en.integer("j"), en.any_function("h"), en.sequence("rows", of=2)


@pytest.mark.parametrize(
    ("claim", "conditions", "expected"),
    [
        (en.total(rows, lambda row: row[0] ** 2) >= 0, [], "all sizes: number of rows of rows"),
        (2**j > 0, [], "all sizes: j"),
        (2**j > 0, [j <= 3], "sizes that meet"),
        (h(x) <= abs(h(x)), [], "as stated"),
        (en.total(s, h) >= 0, [en.for_all(lambda t: h(t) >= 0)], "all sizes: length of s"),
        (
            total_of_s < 0,
            [en.for_all(lambda t: h(t) >= 0), en.every(s, lambda t: h(t) < 0)],
            "sizes that meet",
        ),
        (total_of_s < 0, [en.every(s, lambda t: en.floor(t) > t)], "sizes that meet"),
        (en.for_all(lambda t: en.implies(n <= 3, t * t + 3 >= n)), [], "sizes that meet"),
        (en.every(en.upto(n + 1), lambda i: i <= n), [], "all sizes: n"),
        (en.every(en.upto(3 - n), lambda i: n <= 3), [], "sizes that meet"),
        (en.function(lambda t, k: abs(t))(x, n) >= 0, [], "as stated"),
    ],
)
def test_the_scope_of_the_other_sorts(claim, conditions, expected):
    assert scope([state(claim, en.box().where(*conditions))]).startswith(expected)
