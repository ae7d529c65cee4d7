"""The query that asks for a counterexample to a claim about nets."""

from collections import Counter
from collections.abc import Iterable, Mapping
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple

from exactnets.core import graph
from exactnets.core.claims import Comparison, Connective
from exactnets.core.expr import ONE, ZERO, Constant, Output, Relu, Sum, Variable
from exactnets.core.graph import Node
from exactnets.formats.vnnlib.query import OPPOSITE, Condition, Network, Query, Tensor, compare, join
from exactnets.nets.net import Net, NetCall
from exactnets.numeric.program import is_alias, operands
from exactnets.prover.statement import Statement

MAX_PIECES = 4_096


class _Piece(NamedTuple):
    """Where the guards hold, a term is this affine function. The pieces of a term partition the space."""

    guards: tuple[Condition, ...]
    weights: Mapping[str, Fraction]
    offset: Fraction


def as_query(statement: Statement, names: Mapping[str, Net]) -> Query:
    nodes = graph.walk([statement.domain.condition, statement.claim], operands)
    networks = _networks([node for node in nodes if isinstance(node, NetCall)], names)
    # A variable is the first input that it is passed to. Every other input is tied to its argument.
    home: dict[Node, str] = {}
    arguments = [
        pair
        for call, network in networks.items()
        for pair in zip(call.children, network.inputs[0].entries, strict=True)
    ]
    for argument, name in arguments:
        if isinstance(argument, Variable):
            home.setdefault(argument, name)
    terms: dict[Node, list[_Piece]] = {}
    truths: dict[Node, tuple[Condition, Condition]] = {}
    for node in nodes:
        if isinstance(node, Comparison):
            left, right = (terms[child] for child in node.children)
            truths[node] = (
                _comparison(left, node.relation, right),
                _comparison(left, OPPOSITE[node.relation], right),
            )
        elif isinstance(node, Connective):
            truths[node] = _connective(node.word, [truths[child] for child in node.children])
        elif isinstance(node, Output) and isinstance(node.call, NetCall):
            terms[node] = _entry(networks[node.call].outputs[0].entries[node.index])
        elif is_alias(node):
            terms[node] = terms[operands(node)[0]]
        elif node in home:
            terms[node] = _entry(home[node])
        elif not isinstance(node, NetCall):
            terms[node] = _term(node, terms)
    ties = [
        _comparison(_entry(name), "==", terms[given]) for given, name in arguments if home.get(given) != name
    ]
    conditions = [truths[statement.domain.condition][0], *ties, truths[statement.claim][1]]
    return Query(tuple(networks.values()), join("and", conditions))


def _networks(calls: list[NetCall], names: Mapping[str, Net]) -> dict[NetCall, Network]:
    if not calls:
        raise ValueError("a VNN-LIB query is about a net, but the claim applies none; see en.Net.from_expr")
    networks: dict[NetCall, Network] = {}
    for number, call in enumerate(calls, 1):
        suffix = str(number) if len(calls) > 1 else ""
        twin = next((network.name for other, network in networks.items() if other.net == call.net), None)
        name = next((name for name, net in names.items() if net == call.net and not twin), f"N{suffix}")
        inputs, outputs = (
            Tensor(f"X{suffix}", (1, call.net.n_inputs)),
            Tensor(f"Y{suffix}", (1, call.net.n_outputs)),
        )
        networks[call] = Network(name, (inputs,), (outputs,), twin)
    used = Counter(network.name for network in networks.values())
    for name in names:
        if used[name] != 1:
            raise ValueError(f"the name {name!r:.40} must stand for one net of the claim, and for no other")
    return networks


def _entry(name: str) -> list[_Piece]:
    return [_Piece((), {name: ONE}, ZERO)]


def _term(node: Any, terms: Mapping[Node, list[_Piece]]) -> list[_Piece]:
    if isinstance(node, Constant):
        return [_Piece((), {}, node.value)]
    if isinstance(node, Sum):
        return _sum(
            node.offset, [(w, terms[child]) for w, child in zip(node.weights, node.children, strict=True)]
        )
    if isinstance(node, Relu):
        pieces = []
        for guards, weights, offset in terms[node.children[0]]:
            pieces.append(_Piece((*guards, compare(weights, ">=", -offset)), weights, offset))
            pieces.append(_Piece((*guards, compare(weights, "<", -offset)), {}, ZERO))
        return _limited(pieces)
    if isinstance(node, graph.Symbol):
        raise ValueError(
            f"{node.name} is no net's argument, and VNN-LIB has no other variables; see en.to_smtlib"
        )
    raise ValueError(f"{node!r:.60} is not piecewise linear, so it cannot be exported; see en.to_smtlib")


def _sum(offset: Fraction, parts: list[tuple[Fraction, list[_Piece]]]) -> list[_Piece]:
    total = [_Piece((), {}, offset)]
    for scale, pieces in parts:
        total = _limited(
            _Piece(
                a.guards + b.guards,
                {
                    **a.weights,
                    **{name: a.weights.get(name, ZERO) + scale * w for name, w in b.weights.items()},
                },
                a.offset + scale * b.offset,
            )
            for a in total
            for b in pieces
        )
    return total


def _limited(pieces: Iterable[_Piece]) -> list[_Piece]:
    listed = list(islice(pieces, MAX_PIECES + 1))
    if len(listed) > MAX_PIECES:
        raise ValueError(
            f"the ReLUs outside the nets make over {MAX_PIECES:,} cases; put them in a net with en.Net.from_expr"
        )
    return listed


def _comparison(left: list[_Piece], relation: str, right: list[_Piece]) -> Condition:
    gap = _sum(ZERO, [(ONE, left), (-ONE, right)])
    return join(
        "or", (join("and", [*guards, compare(weights, relation, -offset)]) for guards, weights, offset in gap)
    )


def _connective(word: str, parts: list[tuple[Condition, Condition]]) -> tuple[Condition, Condition]:
    """From the pair (it holds, it fails) of each part, that of the whole."""
    if word == "not":
        return parts[0][::-1]
    if word == "implies":
        word, parts = "or", [parts[0][::-1], parts[1]]
    return join(word, (holds for holds, _ in parts)), join(OPPOSITE[word], (fails for _, fails in parts))
