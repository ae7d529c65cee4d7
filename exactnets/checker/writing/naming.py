"""From steps that cite this checker's atoms and values, to steps that cite a table of terms."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, NamedTuple

from ..data import require, write_ratio
from ..logic import APPLYING, Atoms, Family, Origin, Run

_SHIFTED = {"inputs": 3, "nodes": [["sum", "0", ["1", "1"], [0, 2]], ["at", 1, [3]]], "outputs": [4]}
"""(i, xs, offset) -> xs[i + offset]"""


class _Function(NamedTuple):
    definitions: list[Any]
    position: int


def name_atoms(
    steps: list[Any], atoms: Atoms, n_inputs: int, definitions: list[Any]
) -> tuple[list[Any], list[Any]]:
    """The terms, and the steps that cite them. A function that a term needs is added to `definitions`.

    The steps cite an atom by its number, and give the arguments of a lemma or a quantifier as values.
    The first atoms are the `n_inputs` inputs of the proof, or their lengths.
    """
    pending: list[Any] = []
    for step in steps:
        _renumbered(step, pending.append)
    cited: set[int] = set()
    while pending:
        value = pending.pop()
        if not isinstance(value, int):
            pending += _parts(value)
        elif value not in cited:
            cited.add(value)
            origin = atoms.origins.get(value)
            pending += [atoms.arguments[value]] if origin is None else [*origin.arguments, *origin.operands]
    table = _Table(atoms, n_inputs, definitions)
    # In this order each ReLU is met as the search met it, and so is an atom with the same argument.
    for atom in sorted(cited):
        table.add(atom)
    return table.nodes, [_renumbered(step, table.term) for step in steps]


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from {atom for monomial in value for atom in monomial}
    elif isinstance(value, Run):
        source = value.family and value.family.source
        yield from (value.count, *value.items)
        yield from (
            source.operands if isinstance(source, Origin) else source if isinstance(source, tuple) else ()
        )
    elif not isinstance(value, _Function):
        yield from value


def _renumbered(step: list[Any], term: Callable[[Any], Any]) -> list[Any]:
    def poly(data: Any) -> Any:
        return (
            data if isinstance(data, str) else [[weight, *map(term, monomial)] for weight, *monomial in data]
        )

    def formula(word: str, operand: Any) -> list[Any]:
        return [word, [formula(*part) for part in operand] if word in ("and", "or") else poly(operand)]

    match step:
        case ["either", data]:
            return ["either", formula(*data)]
        case ["sign" | "square" | "integer" as rule, data]:
            return [rule, poly(data)]
        case ["unfold" | "expand" | "equal" as rule, *cited]:
            return [rule, *map(term, cited)]
        case ["combine", parts]:
            return ["combine", [[poly(multiplier), facts] for multiplier, facts in parts]]
        case ["use", lemma, values]:
            return ["use", lemma, list(map(term, values))]
        case ["congruence", function, *lists]:
            return ["congruence", term(_Function(*function)), *(list(map(term, values)) for values in lists)]
        case ["hypothesis", values]:
            return ["hypothesis", list(map(term, values))]
        case ["instance", quantifier, values]:
            return ["instance", term(quantifier), list(map(term, values))]
        case ["cells", facts, axes, trees]:
            return ["cells", facts, list(map(term, axes)), trees]
        case ["enclose", axes, *rest]:
            return ["enclose", list(map(term, axes)), *rest]
        case ["taylor", atom, centre, *rest]:
            return ["taylor", term(atom), poly(centre), *rest]
        case ["law", name, values]:
            return ["law", name, list(map(poly, values))]
        case ["integrate", integral, cuts]:
            return ["integrate", term(integral), cuts]
        case ["pieces", integral, points, flips]:
            return ["pieces", term(integral), list(map(term, points)), flips]
        case ["compare", word, *lists]:
            return ["compare", word, *(list(map(term, values)) for values in lists)]
        case ["bounds", facts, levels, tree]:
            return ["bounds", facts, [list(map(term, level)) for level in levels], tree]
        case ["twins", facts, levels, *rest]:
            return ["twins", facts, [list(map(term, level)) for level in levels], *rest]
        case ["slopes", levels, others, outputs, *rest]:
            named = [list(map(term, level)) for level in levels]
            return ["slopes", named, list(map(term, others)), list(map(poly, outputs)), *rest]
    return step


class _Table:
    def __init__(self, atoms: Atoms, n_inputs: int, definitions: list[Any]) -> None:
        self.atoms, self.n_inputs, self.definitions = atoms, n_inputs, definitions
        self.nodes: list[Any] = []
        self._terms: dict[int, int] = {}
        self._written: dict[str, int] = {}

    def add(self, atom: int) -> None:
        kind, argument = self.atoms.kinds[atom], self.atoms.arguments[atom]
        origin = self.atoms.origins.get(atom)
        if kind in ("variable", "integer", "length"):
            term = self._node(["length", atom]) if kind == "length" else atom
        elif kind in ("relu", "reciprocal", "root"):
            square = [write_ratio(self.atoms.squares[atom])] if kind == "root" else []
            term = self._node([kind, *square, self.term(argument)])
        else:
            require(origin, f"a step cites an atom of the kind {kind}, which has no term")
            assert origin is not None
            term = self._applied(kind, origin, atom - origin.outputs.start)
        self._terms[atom] = term

    def _applied(self, kind: str, origin: Origin, position: int) -> int:
        if kind == "floor":
            return self._node([kind, self.term(origin.arguments[0])])
        if kind == "smooth":
            head: Any = origin.head
            exponent = [] if head[1] is None else [write_ratio(head[1])]
            return self._node([head[0], *exponent, self.term(origin.arguments[0])])
        if kind == "at":
            return self._node([kind, origin.function, self.term(list(origin.arguments))])
        if kind == "witness":
            return self._node([kind, self.term(origin.operands[0]), position])
        fields = [self.term(list(origin.arguments))] if kind == "call" else self.term(list(origin.operands))
        whole = self._node([kind, self._function(origin.definitions, origin.function), *fields])
        return self._node(["output", whole, position]) if kind in ("call", "fold") else whole

    def _node(self, node: list[Any]) -> int:
        term = self._written.setdefault(repr(node), self.n_inputs + len(self.nodes))
        if term == self.n_inputs + len(self.nodes):
            self.nodes.append(node)
        return term

    def term(self, value: Any) -> Any:
        """The term of an atom, a polynomial or a run; or the terms of a list of them."""
        if isinstance(value, int):
            return self._terms[value]
        if isinstance(value, _Function):
            return self._function(*value)
        if isinstance(value, list):
            return list(map(self.term, value))
        if isinstance(value, Run):
            unknown = value.family and self._run(value.family, value.count)
            return (
                self._node(["list", unknown, self.term(list(value.items))])
                if value.items or unknown is None
                else unknown
            )
        weights = [write_ratio(weight) for monomial, weight in value.items() if monomial]
        products = [reduce(lambda a, b: self._node(["times", a, b]), map(self.term, m)) for m in value if m]
        if weights == ["1"] and () not in value:
            return products[0]
        return self._node(["sum", write_ratio(value.get((), 0)), weights, products])

    def _run(self, family: Family, count: Any) -> int:
        source = family.source
        if isinstance(source, Origin):
            function, captured = (
                self._function(source.definitions, source.function),
                self.term(source.operands[0]),
            )
        elif isinstance(source, tuple):
            function, captured = self._function([_SHIFTED], 0), self.term(list(source))
        elif count == self.atoms.poly(source):
            return int(source)
        else:
            rank = family.rank
            same = {"inputs": rank + 1, "nodes": [["at", rank, list(range(rank))]], "outputs": [rank + 1]}
            function, captured = self._function([same], 0), [source]
        return self._node(["range", function, self.term(count), captured])

    def _function(self, definitions: Any, index: int) -> int:
        """The number, among the proof's definitions, of one that may be a lemma's."""
        definition = definitions[index]
        if "nodes" in definition:
            nodes = [
                [node[0], self._function(definitions, node[1]), *node[2:]] if node[0] in APPLYING else node
                for node in definition["nodes"]
            ]
            definition = definition | {"nodes": nodes}
        if definition not in self.definitions:
            self.definitions.append(definition)
        return self.definitions.index(definition)
