"""An expression or a claim as a flat list of steps, which runs on arrays and pickles at any depth."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from exactnets.core import graph, steps
from exactnets.core.expr import Output, Variable
from exactnets.core.graph import Node
from exactnets.core.smooth import Smooth
from exactnets.nets.net import NetCall
from exactnets.numeric.evaluation import TOLERANCE
from exactnets.numeric.floats import Array
from exactnets.numeric.rules import RULES, Ball, Batch


class Step(NamedTuple):
    kind: type
    data: Any
    operands: tuple[int, ...]


def operands(node: Node) -> Sequence[Node]:
    """The children once recurrences are written out. Nets stay whole, and a step reads only its argument."""
    if isinstance(node, steps.Step):
        return [node.z]
    return node.children if isinstance(node, Output) and isinstance(node.call, NetCall) else node.inlined()


def is_alias(node: Node) -> bool:
    """Whether the node only stands for its one operand, the result of a recurrence."""
    return isinstance(node, Output) and not isinstance(node.call, NetCall)


class Program:
    """Slots hold the inputs and then the results of the steps."""

    def __init__(self, root: Node, inputs: Sequence[Variable]) -> None:
        slots: dict[Node, int] = {name: index for index, name in enumerate(inputs)}
        self.steps: list[Step] = []
        for node in graph.walk([root], operands):
            if is_alias(node):
                slots[node] = slots[operands(node)[0]]
            elif (kind := Smooth if isinstance(node, Smooth) else type(node)) in RULES:
                slots[node] = len(inputs) + len(self.steps)
                reads = tuple(slots[child] for child in operands(node))
                self.steps.append(Step(kind, RULES[kind].data(node), reads))
            elif node not in slots:
                if isinstance(node, graph.Symbol):
                    raise ValueError(
                        f"the domain gives {node.name} no range; add it to on=, or give it a value"
                    )
                raise TypeError(f"a {type(node).__name__} node cannot be evaluated in floating point")
        self.result = slots[root]
        last_reader = {slot: index for index, step in enumerate(self.steps) for slot in step.operands}
        self.frees: list[list[int]] = [[] for _ in self.steps]
        for slot, index in last_reader.items():
            self.frees[index].append(slot)
        self.most_live = live = len(inputs)
        for freed in self.frees:
            self.most_live, live = max(self.most_live, live + 1), live + 1 - len(freed)

    @property
    def exact_cost(self) -> int:
        """About how many operations on Fractions an exact run takes; a net's integer ones cost less."""
        nets = [step.data for step in self.steps if step.kind is NetCall]
        return sum(len(step.operands) for step in self.steps) + sum(
            10 * net.n_inputs + len(net.blocks) + net.n_stored // 8 for net in nets
        )

    def on_floats(self, points: Array, threads: int | None, tolerance: float = TOLERANCE) -> Any:
        """A Ball for an expression, bools for a claim."""
        batch = Batch(len(points), threads, tolerance)
        inputs = [Ball(column, 0.0) for column in points.T.copy()]
        return self._run(inputs, lambda step, values: RULES[step.kind].on_floats(step.data, values, batch))

    def exactly(self, point: Sequence[Fraction]) -> Any:
        return self._run(list(point), lambda step, values: RULES[step.kind].exactly(step.data, values))

    def _run(self, slots: list[Any], compute: Callable[[Step, list[Any]], Any]) -> Any:
        for step, freed in zip(self.steps, self.frees, strict=True):
            slots.append(compute(step, [slots[slot] for slot in step.operands]))
            for slot in freed:
                slots[slot] = None
        return slots[self.result]
