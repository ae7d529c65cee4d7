"""How far a checked statement reaches, read from the certificate and never from a label."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import count, product
from math import prod
from typing import Any

from exactnets.checker import Rejected, named_nets, require
from exactnets.checker.cells import Cell, Walk
from exactnets.checker.interpolation import is_student
from exactnets.checker.logic import Atoms, Context, Evaluator, Run, has_sign, operands, quote
from exactnets.checker.tensors import Net

ALL_SIZES, SOME_SIZES = "all sizes", "sizes that meet its conditions"
LISTED_NETS, FIXED_SIZE = "listed nets only", "as stated, at fixed size"
_MAX_EFFORT = 20_000
_WALKED = {"variable", "relu"}
_SIZED = {"size": "{}", "integer": "{}", "sequence": "length of {}", "rows": "number of rows of {}"}


def scope(statements: Sequence[Any]) -> str:
    """One phrase for the statements of a row. It says "all sizes" only if each of them holds for all.

    "all sizes" also needs that no condition could leave a length out; otherwise it is "sizes that meet its
    conditions". A premise about items inside the claim, such as "some item is 0", counts as part of the claim.
    """
    sizes = [_sizes(statement) for statement in statements]
    if all(sizes):
        names = ", ".join(dict.fromkeys(name for group in sizes for name in group))
        return f"{SOME_SIZES if any(map(_restricts_sizes, statements)) else ALL_SIZES}: {names}"
    fixed = [statement for statement, names in zip(statements, sizes, strict=True) if not names]
    nets = [net for statement in fixed for net in named_nets(statement).values()]
    if nets:
        inputs, depths = (
            _listed([net["inputs"] for net in nets]),
            _listed([Net(net, {}).depth for net in nets]),
        )
        return f"{LISTED_NETS}: inputs {inputs}; depth {depths}"
    return f"{FIXED_SIZE}: {_listed([len(statement['variables']) for statement in fixed])} variable(s)"


def _listed(numbers: list[int]) -> str:
    distinct = sorted(set(numbers))
    return ", ".join(map(str, distinct)) if len(distinct) <= 4 else f"{distinct[0]} to {distinct[-1]}"


def _sizes(statement: Any) -> list[str]:
    """The sizes and sequences that the claim depends on. Empty if any part of it is about something fixed."""
    if is_student(statement) or named_nets(statement):
        return []
    main = statement["definitions"][-1]
    names = {
        index: _SIZED[sort].format(quote(name))
        for index, (name, sort) in enumerate(statement["variables"])
        if sort in _SIZED
    }
    dependencies, nodes = _dependencies(statement), dict(enumerate(main["nodes"], main["inputs"]))
    divisors = {node[-1] for node in nodes.values() if node[0] in ("reciprocal", "log", "pow")}
    demands = {main["outputs"][1]}
    for index, node in reversed(nodes.items()):
        if index not in demands:
            continue
        if node[0] == "implies" and all(dependencies[side] & names.keys() for side in node[1:]):
            continue
        if node[0] in ("and", "implies"):
            demands.update(node[1] if node[0] == "and" else node[2:])
        # `prove` adds 0 < z for each divisor z, of any size, and likewise for a logarithm or a root.
        elif not (dependencies[index] & names.keys() or _is_positivity(node, nodes, divisors)):
            return []
    return [name for index, name in names.items() if index in dependencies[main["outputs"][1]]]


def _is_positivity(node: Any, nodes: dict[int, Any], divisors: set[int]) -> bool:
    return bool(node[0] in ("<", "<=") and nodes.get(node[1]) == ["sum", "0", [], []] and node[2] in divisors)


def _dependencies(statement: Any) -> list[set[int]]:
    """The variables under each value of the last definition. An argument that a function ignores does not count."""
    used: list[set[int]] = []
    for definition in statement["definitions"]:
        found = [{index} for index in range(definition["inputs"])]
        for node in definition.get("nodes", ()):
            read = [node[2][position] for position in used[node[1]]] if node[0] == "call" else operands(node)
            found.append(set().union(*(found[operand] for operand in read)))
        used.append(set().union(*(found[output] for output in definition.get("outputs", range(len(found))))))
    return found


def _restricts_sizes(statement: Any) -> bool:
    """Whether a condition, in the domain or in the claim, could leave some lengths out."""
    *functions, main = statement["definitions"]
    sized = {index for index, (_, sort) in enumerate(statement["variables"]) if sort in _SIZED}
    dependencies = _dependencies(statement)
    hides_conditions = any(
        node[0] in ("or", "not", "implies") for function in functions for node in function.get("nodes", ())
    )
    pending, seen = [(main["outputs"][0], True), (main["outputs"][1], False)], set()
    while pending:
        index, is_condition = entry = pending.pop()
        if entry in seen:
            continue
        seen.add(entry)
        node = main["nodes"][index - main["inputs"]]
        if node[0] in ("and", "or", "not", "implies"):
            for position, operand in enumerate(operands(node)):
                is_demand = node[0] == "and" or (node[0] == "implies" and position == 1)
                pending.append((operand, is_condition or not is_demand))
        elif is_condition or (hides_conditions and node[0] in ("every", "forall", "output")):
            # A condition on each item of a sequence does not count them.
            compared = node[3] if node[0] == "every" and node[2] in sized else [index]
            if any(dependencies[operand] & sized for operand in compared):
                return True
        if node[0] == "every" and not _grows(main, node[2]) and dependencies[node[2]] & sized:
            return True
    return not _has_all_lengths(statement, sorted(dependencies[main["outputs"][0]] & sized))


def _grows(main: Any, run: int) -> bool:
    """Whether a run is seen to grow with its sizes. A claim on each j < 3 - n says nothing of a large n."""
    pending, seen = [run], set()
    while pending:
        if (index := pending.pop()) >= main["inputs"] and index not in seen:
            seen.add(index)
            node = main["nodes"][index - main["inputs"]]
            if node[0] not in ("range", "length", "sum") or (node[0] == "sum" and "-" in "".join(node[2])):
                return False
            pending += [node[2]] if node[0] == "range" else operands(node)
    return True


def _has_all_lengths(statement: Any, sequences: list[int]) -> bool:
    """Whether conditions on items are seen to allow lengths 0 and 1. Repeating the item gives all others."""
    if not sequences:
        return True
    effort = count()

    def tick() -> None:
        require(next(effort) < _MAX_EFFORT, "the domain is too large to look into")

    definitions, main = statement["definitions"][:-1], statement["definitions"][-1]
    # Run no more than the domain needs: its nodes come before those of the claim.
    domain = main["outputs"][0]
    used = _dependencies(statement)[domain]
    definitions.append({**main, "nodes": main["nodes"][: domain + 1 - main["inputs"]], "outputs": [domain]})
    try:
        for lengths in product((0, 1), repeat=len(sequences)):
            atoms, chosen = Atoms(Fraction), dict(zip(sequences, lengths, strict=True))
            evaluator = Evaluator(definitions, atoms, Context(tick))
            inputs = [
                Run({}, None, (atoms.new("variable"),) * chosen.get(index, 0))
                if sort in ("size", "sequence")
                else evaluator.variable(sort)
                if index in used
                else {}
                for index, (_, sort) in enumerate(statement["variables"])
            ]
            (condition,) = evaluator.call(len(definitions) - 1, inputs)
            # The walk takes any other atom for a free coordinate, so it could find a point that is none.
            walk = Walk(atoms, condition.conjuncts(), tick)
            if not _WALKED.issuperset(atoms.kinds) or not any(map(_has_point, walk.cells())):
                return False
    except Rejected:
        return False
    return True


def _has_point(cell: Cell) -> bool:
    """True only if the cell has a point. Of a curved cell, the centre alone is tried."""
    centre = [sum(column) for column in zip(*cell.cone.rays, strict=True)]
    return not cell.cone.is_empty() and all(
        has_sign(
            word, sum(c * prod(Fraction(centre[i], centre[0]) for i in term) for term, c in poly.items())
        )
        for word, poly in cell.curves
    )
