"""From steps that cite atoms by this checker's numbers, to steps that cite a table of terms."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import reduce
from itertools import chain
from typing import Any

from ..bounds import is_end
from ..data import require, write_ratio
from ..logic import Atoms, Formula, Poly, Run


def inner_polys(atoms: Atoms, atom: int) -> Sequence[Poly]:
    """The argument of an atom, or the arguments of the net whose output it is."""
    return atoms.origins[atom].operands if atoms.kinds[atom] == "call" else (atoms.arguments[atom],)


def reach(atoms: Atoms, polys: Iterable[Poly], sealed: Collection[int] = ()) -> set[int]:
    """The atoms of the polynomials, and those inside them unless they are sealed."""
    return _closure(polys, lambda atom: () if atom in sealed else inner_polys(atoms, atom))


def _closure(polys: Iterable[Poly], inside: Callable[[int], Iterable[Poly]]) -> set[int]:
    found: set[int] = set()
    stack = [polys]
    while stack:
        new = {atom for poly in stack.pop() for monomial in poly for atom in monomial} - found
        found |= new
        # The outputs of one call share one list of arguments.
        stack += {id(inner): inner for inner in map(inside, new)}.values()
    return found


def levels_by_depth(atoms: Atoms, facts: Sequence[Formula]) -> list[list[int]]:
    """The levels of a `bounds` step on these facts: the inputs, and at each depth the ReLUs and then each call."""
    rows = [
        sign.poly
        for fact in facts
        for sign in fact.signs()
        if fact.word == "or" or not is_end(atoms, sign.poly)
    ]

    def inside(atom: int) -> Sequence[Poly]:
        return inner_polys(atoms, atom) if atoms.kinds[atom] in ("relu", "call") else ()

    depths: dict[int, int] = {}
    groups: dict[tuple[int, int], list[int]] = {(0, 0): []}
    for atom in sorted(_closure(rows, inside)):  # An argument holds earlier atoms only.
        if atom not in depths:
            is_call, is_input = atoms.kinds[atom] == "call", atoms.kinds[atom] not in ("relu", "call")
            read = [depths[a] for poly in inside(atom) for monomial in poly for a in monomial]
            depth = 0 if is_input else 1 + max(read, default=0)
            depths |= dict.fromkeys(atoms.origins[atom].outputs if is_call else [atom], depth)
            groups.setdefault((depth, is_call * (atom + 1)), []).append(atom)
    return [groups[key] for key in sorted(groups)]


def name_atoms(
    steps: list[Any], atoms: Atoms, n_inputs: int, definitions: list[Any]
) -> tuple[list[Any], list[Any]]:
    """The terms, and the steps with those for atoms. A function that a term needs is added to `definitions`.

    The first atoms are the `n_inputs` inputs of the proof, or their lengths.
    """
    cited: set[int] = set()
    for step in steps:
        _renumbered(step, cited.add)
    table = _Table(atoms, n_inputs, definitions)
    for atom in sorted(_closure(map(atoms.poly, cited), table.needs)):
        table.add(atom)
    return table.nodes, [_renumbered(step, table.terms.__getitem__) for step in steps]


def _renumbered(step: list[Any], term: Callable[[int], Any]) -> list[Any]:
    def poly(data: Any) -> Any:
        return (
            data if isinstance(data, str) else [[weight, *map(term, monomial)] for weight, *monomial in data]
        )

    match step:
        case ["sign" | "square" as rule, data]:
            return [rule, poly(data)]
        case ["unfold", atom]:
            return ["unfold", term(atom)]
        case ["combine", parts]:
            return ["combine", [[poly(multiplier), facts] for multiplier, facts in parts]]
        case ["cells", facts, axes, trees]:
            return ["cells", facts, list(map(term, axes)), trees]
        case ["bounds", facts, levels, tree]:
            return ["bounds", facts, [list(map(term, level)) for level in levels], tree]
    return step


class _Table:
    def __init__(self, atoms: Atoms, n_inputs: int, definitions: list[Any]) -> None:
        self.atoms, self.n_inputs, self.definitions = atoms, n_inputs, definitions
        self.nodes: list[Any] = []
        self.terms: dict[int, int] = {}
        self._written: dict[str, int] = {}

    def needs(self, atom: int) -> Sequence[Poly]:
        if self.atoms.kinds[atom] not in ("fold", "every"):
            return inner_polys(self.atoms, atom)
        values = chain.from_iterable(self.atoms.origins[atom].operands[1:])
        return [poly for value in values for poly in (value.items if isinstance(value, Run) else [value])]

    def add(self, atom: int) -> None:
        kind, argument = self.atoms.kinds[atom], self.atoms.arguments[atom]
        if kind in ("variable", "length"):
            term = atom if kind == "variable" else self._node(["length", atom])
        elif kind in ("relu", "reciprocal"):
            term = self._node([kind, self._value(argument)])
        elif kind == "root":
            term = self._node([kind, write_ratio(self.atoms.squares[atom]), self._value(argument)])
        else:
            require(atom in self.atoms.origins, f"a step cites an atom of the kind {kind}, which has no term")
            definitions, function, operands, _, outputs = self.atoms.origins[atom]
            if kind == "call":
                fields = [list(map(self._value, operands))]
            else:
                fields = [operands[0], *(list(map(self._value, values)) for values in operands[1:])]
            whole = self._node([kind, self._function(definitions, function), *fields])
            term = whole if kind == "every" else self._node(["output", whole, atom - outputs.start])
        self.terms[atom] = term

    def _node(self, node: list[Any]) -> int:
        term = self._written.setdefault(repr(node), self.n_inputs + len(self.nodes))
        if term == self.n_inputs + len(self.nodes):
            self.nodes.append(node)
        return term

    def _value(self, value: Poly | Run) -> int:
        if isinstance(value, Run):
            return self._node(["list", value.unknown, list(map(self._value, value.items))])
        weights = [write_ratio(weight) for monomial, weight in value.items() if monomial]
        products = [
            reduce(lambda a, b: self._node(["times", a, b]), map(self.terms.__getitem__, monomial))
            for monomial in value
            if monomial
        ]
        if weights == ["1"] and () not in value:
            return products[0]
        return self._node(["sum", write_ratio(value.get((), 0)), weights, products])

    def _function(self, definitions: list[Any], index: int) -> int:
        """The number, among the proof's definitions, of one that may be a lemma's."""
        definition = definitions[index]
        if "nodes" in definition:
            nodes = [
                [node[0], self._function(definitions, node[1]), *node[2:]]
                if node[0] in ("call", "fold", "every")
                else node
                for node in definition["nodes"]
            ]
            definition = definition | {"nodes": nodes}
        if definition not in self.definitions:
            self.definitions.append(definition)
        return self.definitions.index(definition)
