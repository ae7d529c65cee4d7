"""A query as a claim on a box, which holds exactly when the query is unsatisfiable.

This is trusted: `check --query` repeats it and compares the result with a certificate's statement. So it
is deterministic, and a change in what it builds makes saved certificates fail to match.
"""

from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import NamedTuple

from exactnets.core.claims import Claim, Comparison, all_of, any_of
from exactnets.core.domain import Domain, Interval, box
from exactnets.core.expr import ONE, Constant, Expr, Variable, affine, variable
from exactnets.formats.ports import Model
from exactnets.formats.vnnlib.query import Condition, Inequality, Query, entries, operands

Box = dict[str, Interval]
_EVERYWHERE: Interval = (None, None)


class Translation(NamedTuple):
    claim: Claim
    domain: Domain
    variables: dict[str, Variable]
    """The variable of each input. Inputs that are asserted to be equal share one."""


def translate(query: Query, models: Mapping[str, Model]) -> Translation:
    conjuncts = operands(query.condition, "and")
    leaders = _leaders(query.inputs, conjuncts)
    variables = {name: variable(leader) for name, leader in leaders.items()}
    values: dict[str, Expr] = dict(variables)
    for network in query.networks:
        outputs = models[network.name].net([values[name] for name in entries(network.inputs)])
        values.update(
            zip(entries(network.outputs), [outputs] if isinstance(outputs, Expr) else outputs, strict=True)
        )
    # Every solution lies in this box, so nothing is lost by looking only there.
    around = _enclosure(query.condition, leaders)
    if around is None:
        # The prover has to show that there is no solution, so it gets every assertion, on all the reals.
        around, rest = {}, list(conjuncts)
    else:
        rest = [part for part in conjuncts if not (_is_closed_end(part, leaders) or _tied(part, leaders))]
    domain = box(
        {variables[name]: around.get(name, _EVERYWHERE) for name in leaders if leaders[name] == name}
    )
    return Translation(~all_of(_claim(part, values) for part in rest), domain, variables)


def _claim(condition: Condition, values: Mapping[str, Expr]) -> Claim:
    if isinstance(condition, Inequality):
        total = affine((weight, values[name]) for name, weight in condition.weights.items())
        return Comparison(total, condition.relation, Constant(condition.bound))
    if condition.word == "or" and not condition.parts:
        # `prove` takes the negation of an empty list for a list of claims that was lost.
        return Constant(ONE) <= 0
    return (all_of if condition.word == "and" else any_of)(_claim(part, values) for part in condition.parts)


def _tied(condition: Condition, inputs: Collection[str]) -> list[str]:
    """The two inputs that the condition says are equal, if that is all it says."""
    if isinstance(condition, Inequality) and condition.relation == "==" and not condition.bound:
        names = list(condition.weights)
        if len(names) == 2 and not sum(condition.weights.values()) and all(name in inputs for name in names):
            return names
    return []


def _leaders(inputs: list[str], conjuncts: tuple[Condition, ...]) -> dict[str, str]:
    """For each input, the first one that is asserted to equal it, directly or through others."""
    rank = {name: index for index, name in enumerate(inputs)}
    parent = list(range(len(inputs)))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    for conjunct in conjuncts:
        if roots := [root(rank[name]) for name in _tied(conjunct, rank)]:
            parent[max(roots)] = min(roots)
    return {name: inputs[root(index)] for name, index in rank.items()}


def _is_closed_end(condition: Condition, inputs: Collection[str]) -> bool:
    """Whether the condition says no more than its own enclosure."""
    return isinstance(condition, Inequality) and condition.relation != "<" and _is_end(condition, inputs)


def _is_end(inequality: Inequality, inputs: Collection[str]) -> bool:
    return len(inequality.weights) == 1 and next(iter(inequality.weights)) in inputs


def _end(inequality: Inequality, leaders: Mapping[str, str]) -> Box:
    """The closed interval of the one input that it bounds, if it is of that kind."""
    if not _is_end(inequality, leaders):
        return {}
    ((name, weight),) = inequality.weights.items()
    end = inequality.bound if weight == 1 else inequality.bound / weight
    low, high = (None, end) if weight.numerator > 0 else (end, None)
    return {leaders[name]: (end, end) if inequality.relation == "==" else (low, high)}


def _enclosure(condition: Condition, leaders: Mapping[str, str]) -> Box | None:
    """A closed box that holds the inputs of every solution; None if its ends show that there is none."""
    if isinstance(condition, Inequality):
        return _end(condition, leaders)
    boxes = [found for part in condition.parts if (found := _enclosure(part, leaders)) is not None]
    if condition.word == "or":
        return _hull(boxes) if boxes else None
    return _intersection(boxes) if len(boxes) == len(condition.parts) else None


def _hull(boxes: list[Box]) -> Box:
    hull = boxes[0]
    for other in boxes[1:]:
        pairs = {name: (hull[name], other[name]) for name in hull if name in other}
        hull = {
            name: (
                None if a is None or c is None else min(a, c),
                None if b is None or d is None else max(b, d),
            )
            for name, ((a, b), (c, d)) in pairs.items()
        }
    return hull


def _intersection(boxes: list[Box]) -> Box | None:
    common: Box = {}
    for name, (c, d) in (item for other in boxes for item in other.items()):
        a, b = common.get(name, _EVERYWHERE)
        low: Fraction | None = c if a is None else a if c is None else max(a, c)
        high: Fraction | None = d if b is None else b if d is None else min(b, d)
        if low is not None and high is not None and low > high:
            return None
        common[name] = low, high
    return common
