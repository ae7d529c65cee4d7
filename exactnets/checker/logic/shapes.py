"""The shape of a statement. Evaluation sees only the parts that run, but a reader is shown all of them."""

import re
from typing import Any

from ..data import read_ratio, require
from ..tensors import Net

_SORT = re.compile(r"real|integer|size|sequence|rows|function/[1-9][0-9]?")
MAX_NAME_LENGTH = MAX_BOUND = 1_000
# The fields of each node: v an earlier value, o that or null, f an earlier definition, n a number,
# p a position. A capital is a list of them.
_FIELDS = {
    **dict.fromkeys(["relu", "reciprocal", "floor", "not", "length"], "v"),
    **dict.fromkeys(["times", "<=", "<", "==", "implies"], "vv"),
    **dict.fromkeys(["and", "or"], "V"),
    "sum": "nNV",
    **dict.fromkeys(["exp", "log", "sin", "cos", "tanh", "atan"], "v"),
    **dict.fromkeys(["root", "pow"], "nv"),
    "list": "oV",
    "output": "vp",
    "call": "fV",
    "fold": "fvVV",
    **dict.fromkeys(["every", "tree", "range"], "fvV"),
    **dict.fromkeys(["forall", "integral"], "fV"),
    "at": "vV",
}


APPLYING = tuple(kind for kind, fields in _FIELDS.items() if fields[0] == "f")
"""The nodes whose first field is a definition."""


def operands(node: Any) -> list[int]:
    """The earlier values that a node reads."""
    found: list[int] = []
    for letter, field in zip(_FIELDS[node[0]], node[1:], strict=True):
        if letter == "V":
            found += field
        elif letter in "vo" and field is not None:
            found.append(field)
    return found


def require_few(n_bound: int) -> None:
    """No list in a file holds the arguments that a range or a quantifier binds, so its size does not limit them."""
    require(n_bound <= MAX_BOUND, f"a node is past the limit of {MAX_BOUND:,} bound arguments")


def require_shape(statement: Any) -> None:
    """A field that goes unchecked could be taken for proved, so there may be none."""
    require(statement.keys() == {"variables", "definitions"}, "a statement has the wrong fields")
    variables, definitions = statement["variables"], statement["definitions"]
    # A digest does not cover the order of an object's keys, so no object may stand for a list.
    require(all(isinstance(v, list) for v in (variables, *variables)), "a variable is not a list")
    require(
        definitions and len(definitions[-1].get("outputs", [])) == 2, "a statement is a domain and a claim"
    )
    for name, sort in variables:
        require(isinstance(name, str) and len(name) <= MAX_NAME_LENGTH, "a name is not short text")
        require(_SORT.fullmatch(sort), f"there is no sort {sort!r:.40}")
    require(len({name for name, _ in variables}) == len(variables), "variables share a name")
    # A definition's callers come after it, so going backwards they have all been seen.
    arities = {len(definitions) - 1: {len(variables)}}
    for owner, definition in reversed(list(enumerate(definitions))):
        inputs = definition["inputs"]
        require(owner in arities, "the statement holds a definition that it never uses")
        require(type(inputs) is int and arities[owner] == {inputs}, "a definition gets the wrong arguments")
        if "blocks" in definition:
            Net(definition, {})
            continue
        is_graph = definition.keys() - {"name", "parameters"} == {"inputs", "nodes", "outputs"}
        require(
            is_graph and isinstance(definition.get("parameters", []), list), "a graph has the wrong fields"
        )
        names = [definition.get("name", ""), *definition.get("parameters", [])]
        require(
            all(isinstance(name, str) and len(name) <= MAX_NAME_LENGTH for name in names),
            "a name is not short text",
        )
        for count, node in enumerate(definition["nodes"], inputs):
            kind, *fields = node
            require(
                kind in _FIELDS
                and all(_fits(*pair, count, owner) for pair in zip(_FIELDS[kind], fields, strict=True))
                and (kind != "sum" or len(fields[1]) == len(fields[2])),
                "the statement holds a node that is not understood",
            )
            if _FIELDS[kind][0] == "f":
                listed = sum(len(field) for field in fields if isinstance(field, list))
                # A range, a `forall` or an integral takes as many further arguments as its function has room for.
                taken = definitions[fields[0]]["inputs"]
                require(type(taken) is int, "a definition gets the wrong arguments")
                room = max(taken - listed, 1)
                require_few(own := {"call": 0, "tree": 2, "fold": 1, "every": 1}.get(kind, room))
                arities.setdefault(fields[0], set()).add(listed + own)
        count = inputs + len(definition["nodes"])
        require(_fits("V", definition["outputs"], count, owner), "an output points at nothing")


def _fits(letter: str, field: Any, values: int, owner: int) -> bool:
    if letter.isupper():
        return isinstance(field, list) and all(_fits(letter.lower(), entry, values, owner) for entry in field)
    if letter == "n":
        return bool(read_ratio(field))
    if type(field) is not int:
        return letter == "o" and field is None
    return field >= 0 and (letter == "p" or field < (owner if letter == "f" else values))
