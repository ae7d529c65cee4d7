"""The meaning of a certificate's definitions: they are run on polynomials.

Instantiating a lemma, unrolling a recurrence and forming the two cases of an induction are all this one
evaluation, on different arguments. docs/referee/specification.md lists the nodes.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, TypeVar

from ..data import Rejected, pick, read_ratio, require
from ..tensors import Net
from .atoms import SMOOTH, Atoms, Origin
from .formulas import Formula, join
from .loops import Loops
from .nets import write_out
from .polynomials import Poly, combine, multiply, subtract
from .runs import Family, Run
from .shapes import APPLYING, require_few

T = TypeVar("T")
MAX_OUTPUTS = 1_000_000


@dataclass
class Context:
    """What a check is given besides the theorems."""

    tick: Callable[[], None] = lambda: None
    """Called often. It may raise to stop the check."""
    arrays: Mapping[str, bytes] = field(default_factory=dict)
    reference: bool = False
    """Whether to keep to the standard library. Otherwise flint's rationals stand in for Fractions."""
    executor: Executor | None = None
    _nets: dict[int, Net] = field(default_factory=dict)

    def atoms(self) -> Atoms:
        if self.reference:
            return Atoms(Fraction)
        from flint import fmpq

        return Atoms(fmpq)

    def evaluator(self, definitions: list[Any], atoms: Atoms, whole: Collection[str]) -> Evaluator:
        return Evaluator(definitions, atoms, self, whole)

    def net(self, definition: Any) -> Net:
        # A Net keeps its definition alive, so no other object can come to have that id.
        if id(definition) not in self._nets:
            self._nets[id(definition)] = Net(definition, self.arrays)
        return self._nets[id(definition)]


def rank_of(sort: str) -> int:
    """The number of indices or arguments that a value of this sort takes."""
    return {"real": 0, "integer": 0, "size": 1, "sequence": 1, "rows": 2}.get(
        sort, int(sort.partition("/")[2] or 0)
    )


def expect(value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise Rejected("an operand has the wrong type")
    return value


class Evaluator:
    def __init__(
        self, definitions: list[Any], atoms: Atoms, context: Context, whole: Collection[str] = ()
    ) -> None:
        """The nets whose digests are in `whole` are not written out: their outputs become atoms."""
        self.definitions, self.atoms, self.context, self.whole = definitions, atoms, context, whole
        self.tick, self.loops = context.tick, Loops(atoms)
        self._numbers: dict[str, Any] = {}

    def number(self, text: str) -> Any:
        if text not in self._numbers:
            self._numbers[text] = self.atoms.number(*read_ratio(text))
        return self._numbers[text]

    def call(self, index: int, arguments: Sequence[Any], depth: int = 0) -> list[Any]:
        """Run a definition. `depth` counts the enclosing functions being run on placeholders."""
        self.tick()
        definition = pick(self.definitions, index)
        require(definition["inputs"] == len(arguments), "a definition gets the wrong number of arguments")
        if "blocks" not in definition:
            values = self.run(definition["nodes"], arguments, index, depth)
            return [pick(values, output) for output in definition["outputs"]]
        net, inputs = self.context.net(definition), [expect(argument, dict) for argument in arguments]
        if net.digest not in self.whole:
            return write_out(net, inputs, self.atoms, self.tick)
        require(net.sizes[-1] <= MAX_OUTPUTS, f"a net is past the limit of {MAX_OUTPUTS:,} outputs")
        origin = Origin(
            net.digest, inputs, net=net, definitions=self.definitions, function=index, operands=inputs
        )
        return self.atoms.applied("call", net.sizes[-1], origin)

    def variable(self, sort: str) -> Poly | Run:
        """A new unknown. A sequence is a length and a function, whose values past that length may be anything."""
        if sort in ("real", "integer"):
            return self.atoms.new("variable" if sort == "real" else sort)
        (atom,) = max(length := self.atoms.new("length"))

        def at(indices: Sequence[Poly], depth: int) -> Poly:
            return self.atoms.applied("at", 1, Origin(("at", atom), indices, function=atom))[0]

        return Run({} if sort.startswith("function") else length, Family(rank_of(sort), at, atom))

    def run(self, nodes: list[Any], arguments: Sequence[Any], owner: int, depth: int = 0) -> list[Any]:
        """The arguments, then the value of each node. The nodes may use the definitions before `owner`."""
        values = list(arguments)
        for node in nodes:
            self.tick()
            values.append(self._node(node, values, owner, depth))
        return values

    def _sum(self, offset: str, weights: list[str], operands: list[int], values: list[Any]) -> Poly:
        pairs = zip(expect(weights, list), operands, strict=True)
        terms = [(self.number(weight), expect(pick(values, operand), dict)) for weight, operand in pairs]
        return combine([*terms, (self.number(offset), self.atoms.one)])

    def _node(self, node: Any, values: list[Any], owner: int, depth: int) -> Any:
        def get(index: int, kind: type[T]) -> T:
            return expect(pick(values, index), kind)

        def several(indices: list[int]) -> list[Any]:
            return [pick(values, index) for index in indices]

        match node:
            case ["sum", offset, weights, operands]:
                return self._sum(offset, weights, operands, values)
            case ["relu", z]:
                return self.atoms.relu(get(z, dict))
            case ["times", a, b]:
                return multiply(get(a, dict), get(b, dict))
            case ["reciprocal", z]:
                return self.atoms.reciprocal(get(z, dict))
            case ["root", square, z]:
                return self.atoms.root(self.number(square), get(z, dict))
            case ["pow", exponent, z]:
                return self.atoms.smooth("pow", get(z, dict), Fraction(*read_ratio(exponent)))
            case [name, z] if name in SMOOTH and name != "pow":
                return self.atoms.smooth(name, get(z, dict))
            case ["<=" | "<" | "==" as relation, a, b]:
                return Formula(relation.replace("<", ">"), subtract(get(b, dict), get(a, dict)))
            case ["and" | "or" as word, parts]:
                return join(word, [get(part, Formula) for part in parts])
            case ["not", a]:
                return get(a, Formula).negated()
            case ["implies", a, b]:
                return join("or", [get(a, Formula).negated(), get(b, Formula)])
            case ["floor", z]:
                return self.atoms.floor(get(z, dict))
            case ["list", prefix, items]:
                before = Run({}) if prefix is None else get(prefix, Run)
                return before._replace(items=before.items + tuple(get(item, dict) for item in items))
            case ["length", of]:
                return get(of, Run).length(self.atoms)
            case ["at", of, indices]:
                return get(of, Run).at([get(index, dict) for index in indices], self.atoms, depth)
            case ["output", of, position]:
                return pick(get(of, list), position)
            case ["witness", of, position] if not depth and owner == len(self.definitions):
                return pick(self.loops.witnesses(self.quantifier(get(of, Formula))), position)
            case ["call", function, arguments] if function < owner:
                return self.call(function, several(arguments), depth)
            case [kind, function, *fields, captured] if kind in APPLYING and function < owner:
                origin = Origin(definitions=self.definitions, function=function, operands=[several(captured)])
                operands = [
                    several(field) if isinstance(field, list) else pick(values, field) for field in fields
                ]
                return self.apply(kind, origin, operands, depth)
        raise Rejected(f"the node {node!r:.60} is not understood")

    def apply(self, kind: str, origin: Origin, operands: list[Any], depth: int) -> Any:
        """A node that applies a function to further arguments, before those that it captured."""
        (captured,) = origin.operands
        n_own = pick(self.definitions, origin.function)["inputs"] - len(captured)
        require(n_own > 0, "a definition gets the wrong number of arguments")
        require_few(0 if kind == "fold" else n_own)

        def giving(count: int, kind: type) -> Callable[[Sequence[Poly], int], list[Any]]:
            def function(arguments: Sequence[Poly], depth: int) -> list[Any]:
                results = self.call(origin.function, [*arguments, *captured], depth)
                require(len(results) == count, "a function gives the wrong number of results")
                return [expect(result, kind) for result in results]

            return function

        def single(kind: type) -> Callable[[Sequence[Poly], int], Any]:
            return lambda arguments, depth: giving(1, kind)(arguments, depth)[0]

        def integrand(arguments: Sequence[Poly], depth: int) -> tuple[Formula, Poly]:
            region, value = self.call(origin.function, [*arguments, *captured], depth)
            return expect(region, Formula), expect(value, dict)

        match kind, operands:
            case "fold", [Run() as run, list(start)]:
                state = [expect(value, dict) for value in start]
                return self.loops.fold(giving(len(state), dict), run, state, origin, depth)
            case "tree", [Run() as run]:
                return self.loops.tree(giving(1, dict), run, origin, depth)
            case "every", [Run() as run]:
                return self.loops.every(single(Formula), run, origin, depth)
            case "forall", []:
                return self.loops.for_all(single(Formula), n_own, origin, depth)
            case "integral", []:
                return self.loops.integral(integrand, n_own, origin, depth)
            case "range", [dict(count)]:
                return Run(self.atoms.floor(count), Family(n_own, single(dict), origin))
        raise Rejected("an operand has the wrong type")

    def quantifier(self, formula: Formula) -> int:
        """The atom of a formula that is one `every` over unknown items, or one `forall`."""
        atom = max(formula.poly, default=())
        is_atom = formula.word == ">" and len(atom) == 1 and formula.poly == self.atoms.poly(atom[0])
        require(is_atom and self.atoms.kinds[atom[0]] in ("every", "forall"), "a term is not one quantifier")
        return atom[0]
