"""What a query says: its networks, and linear conditions on their inputs and outputs."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import NamedTuple

from exactnets.formats.vnnlib.syntax import Source

RELATIONS = {"<=": operator.le, "<": operator.lt, "==": operator.eq}


class Inequality(NamedTuple):
    """The sum of weight * variable is <=, < or == the bound. No weight is zero."""

    weights: Mapping[str, Fraction]
    relation: str
    bound: Fraction

    def holds(self, values: Mapping[str, Fraction]) -> bool:
        compared, bound = RELATIONS[self.relation], self.bound
        if len(self.weights) == 1:
            # Most are ends of inputs, and integers are ten times as quick as Fractions.
            ((name, weight),) = self.weights.items()
            if type(value := values[name]) is Fraction:
                (a, b), (c, d) = weight.as_integer_ratio(), value.as_integer_ratio()
                return bool(compared(a * c * bound.denominator, bound.numerator * b * d))
        return bool(compared(sum(weight * values[name] for name, weight in self.weights.items()), bound))


class Junction(NamedTuple):
    """The "and" or the "or" of its parts. There is no "not": `compare` takes negations in."""

    word: str
    parts: tuple[Condition, ...]

    def holds(self, values: Mapping[str, Fraction]) -> bool:
        return (all if self.word == "and" else any)(part.holds(values) for part in self.parts)


Condition = Inequality | Junction
OPPOSITE = {"<=": ">", "<": ">=", ">=": "<", ">": "<=", "==": "!=", "!=": "==", "and": "or", "or": "and"}


def compare(weights: Mapping[str, Fraction], relation: str, bound: Fraction) -> Condition:
    """The condition for any of <=, <, >=, >, == and !=."""
    if relation == "!=":
        return Junction("or", (compare(weights, "<", bound), compare(weights, ">", bound)))
    if relation in (">=", ">"):
        flipped = {name: -weight for name, weight in weights.items() if weight}
        return Inequality(flipped, relation.replace(">", "<"), -bound)
    return Inequality({name: weight for name, weight in weights.items() if weight}, relation, bound)


def operands(condition: Condition, word: str) -> tuple[Condition, ...]:
    """The conjuncts of a condition, or with "or" its disjuncts."""
    return condition.parts if isinstance(condition, Junction) and condition.word == word else (condition,)


def join(word: str, conditions: Iterable[Condition]) -> Condition:
    parts = tuple(part for condition in conditions for part in operands(condition, word))
    return parts[0] if len(parts) == 1 else Junction(word, parts)


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    is_flat: bool = False
    """Whether it comes from version 1.0, which names entries X_0, X_1, ... and gives no shape."""
    position: int = field(default=0, compare=False)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def entries(self) -> list[str]:
        """The names of its variables, in row-major order."""
        if self.is_flat:
            return [f"{self.name}_{index}" for index in range(self.size)]
        return [entry(self.name, indices) for indices in product(*map(range, self.shape))]


def entry(name: str, indices: tuple[int, ...]) -> str:
    return name + brackets(indices) if indices else name


def brackets(numbers: Iterable[int]) -> str:
    return f"[{','.join(map(str, numbers))}]"


def entries(tensors: Iterable[Tensor]) -> list[str]:
    return [name for tensor in tensors for name in tensor.entries]


@dataclass(frozen=True)
class Network:
    name: str
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    equal_to: str | None = None


@dataclass(frozen=True, repr=False)
class Query:
    """Asks whether some inputs, with the outputs that the networks give them, meet the condition."""

    networks: tuple[Network, ...]
    condition: Condition
    source: Source = field(default=Source("the query", ""), compare=False)

    @property
    def tensors(self) -> list[Tensor]:
        return [tensor for network in self.networks for tensor in (*network.inputs, *network.outputs)]

    @property
    def inputs(self) -> list[str]:
        return entries(tensor for network in self.networks for tensor in network.inputs)

    def __repr__(self) -> str:
        return f"Query({', '.join(tensor.name + brackets(tensor.shape) for tensor in self.tensors)})"


def assignment_lines(query: Query, shown: Mapping[str, str]) -> Iterable[str]:
    """An assignment as the standard prints it, from the text of each variable's value."""
    for tensor in query.tensors:
        yield f"{tensor.name} real {brackets(tensor.shape)}"
        yield from map(shown.__getitem__, tensor.entries)
