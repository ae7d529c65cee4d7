"""The meaning of a certificate's definitions: they are run on polynomials.

Instantiating a lemma, unrolling a recurrence and forming the two cases of an induction are all this one
evaluation, on different arguments. docs/specification.md lists the nodes.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, TypeVar

from ..data import Rejected, pick, read_ratio, require
from ..tensors import Net
from .atoms import Atoms, Origin
from .formulas import Formula, join
from .nets import write_out
from .polynomials import Poly, combine, key, multiply, subtract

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

    def net(self, definition: Any) -> Net:
        # A Net keeps its definition alive, so no other object can come to have that id.
        if id(definition) not in self._nets:
            self._nets[id(definition)] = Net(definition, self.arrays)
        return self._nets[id(definition)]


@dataclass(frozen=True)
class Run:
    """A finite sequence: an unknown one, named by the atom of its length, or none; then listed items."""

    unknown: int | None
    items: tuple[Poly, ...] = ()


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
        self.tick = context.tick
        self._numbers: dict[str, Any] = {}

    def number(self, text: str) -> Any:
        if text not in self._numbers:
            self._numbers[text] = self.atoms.number(*read_ratio(text))
        return self._numbers[text]

    def call(self, index: int, arguments: Sequence[Any], depth: int = 0) -> list[Any]:
        """Run a definition. `depth` counts the enclosing functions being run on placeholders."""
        definition = pick(self.definitions, index)
        require(definition["inputs"] == len(arguments), "a definition gets the wrong number of arguments")
        if "blocks" not in definition:
            values = self.run(definition["nodes"], arguments, index, depth)
            return [pick(values, output) for output in definition["outputs"]]
        net, inputs = self.context.net(definition), [expect(argument, dict) for argument in arguments]
        if net.digest not in self.whole:
            return write_out(net, inputs, self.atoms, self.tick)
        require(net.sizes[-1] <= MAX_OUTPUTS, f"a net is past the limit of {MAX_OUTPUTS:,} outputs")
        name = "call", net.digest, tuple(map(key, inputs))
        return self.atoms.named(name, "call", net.sizes[-1], Origin(self.definitions, index, inputs, net))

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
            case ["<=" | "<" | "==" as relation, a, b]:
                return Formula(relation.replace("<", ">"), subtract(get(b, dict), get(a, dict)))
            case ["and" | "or" as word, parts]:
                return join(word, [get(part, Formula) for part in parts])
            case ["not", a]:
                return get(a, Formula).negated()
            case ["implies", a, b]:
                return join("or", [get(a, Formula).negated(), get(b, Formula)])
            case ["list", prefix, items]:
                before = Run(None) if prefix is None else get(prefix, Run)
                return Run(before.unknown, before.items + tuple(get(item, dict) for item in items))
            case ["length", of]:
                run = get(of, Run)
                unknown = {} if run.unknown is None else self.atoms.poly(run.unknown)
                return combine([(1, unknown), (len(run.items), self.atoms.one)])
            case ["output", of, position]:
                return pick(get(of, list), position)
            case ["call", function, arguments] if function < owner:
                return self.call(function, several(arguments), depth)
            case ["fold", step, over, start, captured] if step < owner:
                return self._fold(
                    step, get(over, Run), [get(s, dict) for s in start], several(captured), depth
                )
            case ["every", condition, over, captured] if condition < owner:
                return self._every(condition, get(over, Run), several(captured), depth)
        raise Rejected(f"the node {node!r:.60} is not understood")

    def _fold(self, step: int, run: Run, state: list[Poly], captured: list[Any], depth: int) -> list[Poly]:
        """The state after state = step(state, item) for each item."""
        size = len(state)

        def advance(arguments: list[Poly], depth: int) -> list[Poly]:
            result = [expect(value, dict) for value in self.call(step, [*arguments, *captured], depth)]
            require(len(result) == size, "a step changes the size of its state")
            return result

        if run.unknown is not None:
            # The sequence, the start and the step as a function determine the state, so they name it.
            function = advance(self._placeholders(size + 1, depth), depth + 1)
            name = ("fold", run.unknown, depth, tuple(map(key, state)), tuple(map(key, function)))
            state = self.atoms.named(
                name, "fold", size, Origin(self.definitions, step, [run.unknown, state, captured])
            )
        for item in run.items:
            state = advance([*state, item], depth)
        return state

    def _every(self, condition: int, run: Run, captured: list[Any], depth: int) -> Formula:
        def holds(item: Poly, depth: int) -> Formula:
            (result,) = self.call(condition, [item, *captured], depth)
            return expect(result, Formula)

        parts = []
        if run.unknown is not None:
            # The atom is 1 if the condition holds for all the unknown items, and 0 if not.
            function = holds(self._placeholders(1, depth)[0], depth + 1)
            name = "every", run.unknown, depth, function.key()
            origin = Origin(self.definitions, condition, [run.unknown, captured])
            parts.append(Formula(">", self.atoms.named(name, "every", 1, origin)[0]))
        return join("and", parts + [holds(item, depth) for item in run.items])

    def _placeholders(self, count: int, depth: int) -> list[Poly]:
        """Stand-ins for a function's arguments. What it captures holds only those of smaller depth."""
        return [
            self.atoms.named(("placeholder", depth, position), "placeholder")[0] for position in range(count)
        ]
