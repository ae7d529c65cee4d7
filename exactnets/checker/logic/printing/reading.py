"""From a statement's definitions to terms."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from ...data import read_ratio, require
from ...tensors import Net
from ..shapes import operands
from .names import Names, Scope, inner_scope
from .terms import NATURAL, Term, Terms

MAX_BOUND = 1_000
_INDICES = "jikl"


class Reading:
    """A "call" or a "state" is left as it is here. `equations` gives it a name once all its uses are known."""

    def __init__(self, statement: Any) -> None:
        self.definitions = definitions = statement["definitions"]
        self.terms = Terms()
        self.names, self._make = Names(self.terms, statement), self.terms.make
        self._sizes = [_size(definition) for definition in definitions]
        self.n_outputs = [_n_outputs(definition) for definition in definitions]
        self._used = [
            {*one.get("outputs", ())}.union(*map(operands, one.get("nodes", ()))) for one in definitions
        ]
        # A function is written out where it is used only while this lasts, so the text is linear in the graph.
        self._budget = 10_000 + 8 * sum(self._sizes)
        self._ranges: dict[Term, tuple[int, Term, list[Term]]] = {}
        self.reads_any_item = False
        """Whether it asks for an item of something other than a variable."""
        self.owner = len(definitions) - 1
        """The definition whose equation is being written."""

    def read(self, function: int, arguments: Sequence[Term], scope: Scope) -> list[Term]:
        definition, values = self.definitions[function], list(arguments)
        if function in self.names.nets:
            return [self._call(function, arguments)]
        uses = Counter(operand for node in definition["nodes"] for operand in operands(node))
        for node in definition["nodes"]:
            parts = [values[operand] for operand in operands(node)]
            shared = {values[operand] for operand in operands(node) if uses[operand] > 1}
            values.append(self._node(node, parts, shared, scope))
        return [values[output] for output in definition["outputs"]]

    def _node(self, node: Any, parts: list[Term], shared: set[Term], scope: Scope) -> Term:
        terms, make = self.terms, self._make
        match node:
            case ["sum", offset, weights, _]:
                return terms.written_sum(
                    _number(offset), list(zip(map(_number, weights), parts, strict=True)), shared
                )
            case ["times", _, _]:
                return terms.product(*parts)
            case ["root", square, _]:
                root = make("pow", terms.sum(abs(_number(square))), data=Fraction(1, 2))
                return terms.product(terms.sum(-1 if _number(square) < 0 else 1), root, *parts)
            case ["pow", exponent, _]:
                power = _number(exponent)
                if power.denominator > 1 or not power:
                    return make("pow", *parts, data=power)
                # Unlike a product, it is 0 at a negative number.
                return make("pow", make("relu" if power > 0 else "reciprocal", *parts), data=abs(power))
            case ["floor", _]:
                return terms.floor(*parts)
            case ["length", _]:
                return self.length(*parts)
            case ["list", prefix, _]:
                return (
                    make("list", *parts)
                    if prefix is None
                    else make("then", parts[0], make("list", *parts[1:]))
                )
            case ["at", _, _]:
                self.reads_any_item |= parts[0].kind != "name" or bool(parts[0].free)
                return self._item(parts[0], parts[1:], scope)
            case ["output", _, position]:
                is_listed = parts[0].kind == "tuple" and position < len(parts[0].parts)
                return parts[0].parts[position] if is_listed else make("at", parts[0], terms.sum(position))
            case ["call", function, _]:
                call = self._call(function, parts)
                return make("tuple", call) if self.n_outputs[function] == 1 else call
            case ["fold", step, _, start, _]:
                return self._fold(step, parts[0], parts[1 : 1 + len(start)], parts[1 + len(start) :], scope)
            case ["every", condition, _, _]:
                inner = self._inner(scope, parts[0], parts[1:])
                over, variable, item = self._loop(parts[0], self.hint(condition, 0), inner, by_index=False)
                return make(
                    "every", over, make("map", variable, self._apply(condition, [item, *parts[1:]], inner))
                )
            case ["forall", condition, _]:
                return make("forall", self._map(condition, parts, "tsuv", scope))
            case ["integral", integrand, _]:
                return self._integral(integrand, parts, scope)
            case ["tree", pair, _, _]:
                return make("tree", self._map(pair, parts[1:], "abcd", scope), parts[0])
            case ["range", function, _, _]:
                return self._range(function, terms.floor(parts[0]), parts[1:], scope)
            case ["not", _]:
                return self._negation(parts[0])
        return make(node[0], *parts)

    def _negation(self, claim: Term) -> Term:
        if claim.kind == "==":
            return self._make("!=", *claim.parts)
        if claim.kind == "every":
            over, (variable, body) = claim.parts[0], claim.parts[1].parts
            if body.kind in ("not", "!=", "some"):
                return self._make("some", over, self._make("map", variable, self._negation(body)))
        if claim.kind == "some":
            over, (variable, body) = claim.parts[0], claim.parts[1].parts
            return self._make("every", over, self._make("map", variable, self._negation(body)))
        if claim.kind == "!=":
            return self._make("==", *claim.parts)
        return claim.parts[0] if claim.kind == "not" else self._make("not", claim)

    def hint(self, function: int, position: int) -> list[str]:
        """The author's name for an input, if there is one."""
        return [
            text for text in self.definitions[function].get("parameters", [])[position : position + 1] if text
        ]

    def _call(self, function: int, arguments: Sequence[Term]) -> Term:
        if function in self.names.nets:
            return self.applied(self.names.nets[function], arguments)
        return self._make("call", *arguments, data=function)

    def _apply(self, function: int, arguments: Sequence[Term], scope: Scope) -> Term:
        """The one result of a function, written out if there is room."""
        self._budget -= self._sizes[function]
        if self._budget < 0 or self.n_outputs[function] != 1:
            return self._call(function, arguments)
        return self.read(function, arguments, scope)[0]

    def _bind(
        self, function: int, captured: list[Term], letters: str, scope: Scope
    ) -> tuple[list[Term], Scope]:
        inner, count = inner_scope(scope, captured), self.definitions[function]["inputs"] - len(captured)
        require(count <= MAX_BOUND, f"a function of over {MAX_BOUND:,} bound variables cannot be shown")
        return [
            self.names.bound(self.hint(function, i) or letters, "real", inner) for i in range(count)
        ], inner

    def _integral(self, function: int, captured: list[Term], scope: Scope) -> Term:
        """Its parts are the region and the integrand, each as a function of the same variables."""
        require(self.n_outputs[function] == 2, "a function gives the wrong number of results")
        own, inner = self._bind(function, captured, "xyuv", scope)
        self._budget -= self._sizes[function]
        if self._budget < 0:
            call = self._call(function, [*own, *captured])
            results = [self._make("at", call, self.terms.sum(position)) for position in range(2)]
        else:
            results = self.read(function, [*own, *captured], inner)
        return self._make("integral", *(self._make("map", *own, result) for result in results))

    def _map(self, function: int, captured: list[Term], letters: str, scope: Scope) -> Term:
        own, inner = self._bind(function, captured, letters, scope)
        return self._make("map", *own, self._apply(function, [*own, *captured], inner))

    def _range(self, function: int, count: Term, captured: list[Term], scope: Scope) -> Term:
        items = self._map(function, captured, _INDICES, scope)
        run = self._slice(count, items) or self._make("range", self._upto(count), items)
        self._ranges[run] = function, count, captured
        return run

    def _slice(self, count: Term, items: Term) -> Term | None:
        index, item = items.parts[0], items.parts[-1]
        if len(items.parts) != 2 or item.kind != "at" or len(item.parts) != 2 or index in item.parts[0].free:
            return None
        first = self.terms.without(item.parts[1], index)
        if first is None or index in first.free or not first.rank:
            return None
        stop = None if first.is_number else self.terms.without(count, self.terms.negative(first))
        return self._make(
            "slice", item.parts[0], first, stop or self.terms.flat_sum(0, [(1, first), (1, count)])
        )

    def _upto(self, count: Term) -> Term:
        return self._make("upto", self.terms.flat_sum(-1, [(1, count)]))

    def length(self, run: Term) -> Term:
        if run.kind == "list":
            return self.terms.sum(len(run.parts))
        if run.kind == "then" and run.parts[0].kind != "then":
            return self.terms.flat_sum(len(run.parts[1].parts), [(1, self.length(run.parts[0]))])
        if run in self._ranges:
            count = self._ranges[run][1]
            return count if count.rank == NATURAL else self._make("relu", count)
        return self.terms.sum(0) if run.sort.startswith("function") else self._make("length", run)

    def _item(self, run: Term, indices: Sequence[Term], scope: Scope) -> Term:
        # What a later definition calls is already defined, and takes no further uses.
        if run in self._ranges:
            function, _, captured = self._ranges[run]
            if function < self.owner and self.definitions[function]["inputs"] == len(indices) + len(captured):
                return self._apply(function, [*indices, *captured], inner_scope(scope, captured))
        if run.sort.startswith("function"):
            return self.applied(run, indices)
        return self._make("at", run, *indices)

    def _inner(self, scope: Scope, run: Term, others: list[Term]) -> Scope:
        """The scope of a loop. A range is not shown there, so its own index is no longer in the way."""
        _, count, captured = self._ranges.get(run, (0, run, []))
        return inner_scope(scope, [count, *captured, *others])

    def _loop(self, run: Term, hint: list[str], scope: Scope, *, by_index: bool) -> tuple[Term, Term, Term]:
        """What a new variable runs over, that variable, and the item that it stands for."""
        if run.kind in ("list", "then") or (run.sort == "sequence" and not by_index):
            variable = self.names.bound(hint or "tsuv", "real", scope)
            return run, variable, variable
        count = self._ranges[run][1] if run in self._ranges else self.length(run)
        is_upto = run.kind == "range" and run.parts[1].parts[0] is run.parts[1].parts[-1]
        index = self.names.bound((is_upto and hint) or _INDICES, "natural", scope)
        return self._upto(count), index, self._item(run, [index], scope)

    def _fold(self, step: int, run: Term, start: list[Term], captured: list[Term], scope: Scope) -> Term:
        """A sum, a product or a power if it is one. Otherwise the states of a recurrence."""
        if len(start) == 1 and (closed := self._closed_form(step, run, start[0], captured, scope)):
            return self._make("tuple", closed)
        inner = self._inner(scope, run, [*start, *captured])
        index = self.names.bound("kjil", "natural", inner)
        is_read = step in self.names.nets or len(start) in self._used[step]
        item = self._item(run, [index], inner) if is_read else index
        is_plain = item.kind == "at" and item.parts[1:] == (index,) and index not in item.parts[0].free
        items = item.parts[0] if is_plain else self._make("map", index, item)
        fold = self._make("fold", self.length(run), items, *start, *captured, data=step)
        require(self.n_outputs[step] == len(start), "a function gives the wrong number of results")
        return self._make("tuple", *(self._make("state", fold, data=i) for i in range(len(start))))

    def _closed_form(
        self, step: int, run: Term, start: Term, captured: list[Term], scope: Scope
    ) -> Term | None:
        terms, inner = self.terms, self._inner(scope, run, [start, *captured])
        state = self.names.bound([""], "real", inner)
        over, variable, item = self._loop(run, self.hint(step, 1), inner, by_index=True)
        result = self._apply(step, [state, item, *captured], inner)
        if (term := terms.without(result, state)) and state not in term.free:
            total = self._make("total", over, self._make("map", variable, term))
            total = total if variable in term.free else terms.product(self.length(run), term)
            return terms.flat_sum(0, [(1, start), (1, total)])
        if (factor := terms.over(result, state)) is None or state in factor.free:
            return None
        if variable in factor.free:
            return terms.product(start, self._make("product of", over, self._make("map", variable, factor)))
        return terms.product(start, terms.power(factor, self.length(run)))

    def applied(self, function: Term, arguments: Sequence[Term]) -> Term:
        return self._make("applied", function, self._make("arguments", *arguments))


def _number(text: str) -> Fraction:
    return Fraction(*read_ratio(text))


def _size(definition: Any) -> int:
    return 1 + sum(1 + len(operands(node)) for node in definition.get("nodes", ()))


def _n_outputs(definition: Any) -> int:
    return Net(definition, {}).sizes[-1] if "blocks" in definition else len(definition["outputs"])
