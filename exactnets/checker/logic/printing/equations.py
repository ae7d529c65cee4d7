"""The equation of each named function and each recurrence, written once for all its uses."""

from collections import ChainMap, defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import Any

from ..shapes import operands
from .names import Scope, inner_scope
from .reading import Reading
from .terms import FEW_VARIABLES, SORTS, Term, walk


def read_all(reading: Reading) -> tuple[list[Term], list[Term]]:
    """The outputs of the last definition, and the equations. Each "call" and "state" is rewritten in place."""
    definitions, names = reading.definitions, reading.names
    called = {node[1] for one in definitions for node in one.get("nodes", ()) if node[0] == "call"}
    functions = {
        index: names.lasting(definitions[index].get("name") or "F")
        for index in sorted(called - names.nets.keys(), reverse=True)
    }
    outputs = found = reading.read(reading.owner, names.variables, ChainMap())
    equations: list[Term] = []
    seen: set[Term] = set()
    calls, states = defaultdict[int, list[Term]](list), defaultdict[int, list[Term]](list)
    # Callers come after what they call, so going backwards each use of a definition has been seen.
    for owner in reversed(range(len(definitions) - 1)):
        for term in walk(found, seen):
            if term.kind == "call":
                calls[term.data].append(term)
            elif term.kind == "state":
                states[term.parts[0].data].append(term)
        reading.owner, found = owner, []
        if owner in calls:
            found.append(_function(reading, calls[owner], functions.get(owner) or names.lasting("F")))
        if owner in states:
            found += _recurrence(reading, states[owner])
        equations += found
    return outputs, equations


def _function(reading: Reading, calls: list[Term], name: Term) -> Term:
    hints = [reading.hint(reading.owner, position) for position in range(len(calls[0].parts))]
    inputs, (head, *arguments), scope = _parameters(reading, [call.parts for call in calls], hints)
    results, make = reading.read(reading.owner, inputs, scope), reading.terms.make
    for call, given in zip(calls, arguments, strict=True):
        call.kind, call.parts = "applied", reading.applied(name, given).parts
    return make(
        "equations", reading.applied(name, head), results[0] if len(results) == 1 else make("tuple", *results)
    )


def _recurrence(reading: Reading, states: list[Term]) -> list[Term]:
    """The parts of a fold are its number of steps, its items, its start and what its step captured."""
    terms, make, step = reading.terms, reading.terms.make, reading.owner
    count, is_net = reading.n_outputs[step], step in reading.names.nets
    names = [reading.names.lasting((reading.hint(step, i) or ["s"])[0]) for i in range(count)]
    folds = list(dict.fromkeys(state.parts[0] for state in states))
    uses = [fold.parts[1:] for fold in folds]
    # Items that are their own indices are the same in every use, whatever letter each use chose.
    if all(own.kind == "map" and own.parts[0] is own.parts[1] for own, *_ in uses):
        uses = [(uses[0][0], *use[1:]) for use in uses]
    (items, *inputs), rows, scope = _parameters(reading, uses, [[]] * len(uses[0]))
    own, *arguments = (make("arguments", *row) for row in rows)
    index = items.parts[0] if items.kind == "map" else reading.names.bound("kjil", "natural", scope)
    item = items.parts[1] if items.kind == "map" else make("at", items, index)
    # A state that starts at a number and reads only itself needs no arguments.
    is_alone = [
        inputs[i].is_number and not is_net and _made_of(reading.definitions[step], i) == [i]
        for i in range(count)
    ]

    def state(i: int, steps: Term, given: Term = own) -> Term:
        return make("applied", make("at", names[i], steps), make("arguments") if is_alone[i] else given)

    results = reading.read(step, [*(state(i, index) for i in range(count)), item, *inputs[count:]], scope)
    if is_net and count > 1:
        results = [make("at", results[0], terms.sum(i)) for i in range(count)]
    given = dict(zip(folds, arguments, strict=True))
    for term in states:
        (fold,) = term.parts
        term.kind, term.parts = "applied", state(term.data, fold.parts[0], given[fold]).parts
    zero, following = terms.sum(0), terms.sum(1, [(1, index)])
    return [
        make("equations", state(i, zero), inputs[i], state(i, following), results[i]) for i in range(count)
    ]


def _parameters(
    reading: Reading, uses: Sequence[Sequence[Term]], hints: list[list[str]]
) -> tuple[list[Term], list[list[Term]], Scope]:
    """What stands for each input; the arguments that are shown in the head, then in each use; and the scope.

    An input with a hint is the author's parameter. Any other that is the same in all uses is written in place,
    and the bound variables in it are passed as themselves.
    """
    columns = list(zip(*uses, strict=True))
    fixed = [
        len(set(column)) == 1
        and (_is_named(column[0], hint[0]) if hint else len(column[0].free) <= FEW_VARIABLES)
        for column, hint in zip(columns, hints, strict=True)
    ]
    scope = inner_scope(ChainMap(), (column[0] for column in compress(columns, fixed)))
    inputs: list[Term] = []
    shown: dict[Term, Sequence[Term]] = {}
    unnamed: dict[Sequence[Term], Term] = {}
    for column, hint, is_fixed in zip(columns, hints, fixed, strict=True):
        if is_fixed:
            own = column[0]
            needed = [own] if hint else sorted(own.free, key=lambda variable: variable.data)
            shown |= {term: [term] * len(uses) for term in needed}
        elif hint or column not in unnamed:
            own = unnamed[column] = _parameter(reading, column, hint, scope)
            shown[own] = column
        else:
            own = unnamed[column]
        inputs.append(own)
    # A size is passed with its items, but known by its length.
    table = [
        [reading.length(term) if own.sort == "size" else term for term in (own, *column)]
        for own, column in shown.items()
    ]
    return inputs, [[passed[use] for passed in table] for use in range(len(uses) + 1)], scope


def _parameter(reading: Reading, column: Sequence[Term], hint: list[str], scope: Scope) -> Term:
    first = column[0]
    is_alike = all(term.sort == first.sort for term in column)
    sort = first.sort if is_alike else SORTS[min(term.rank for term in column)]
    letters = "nmpq" if sort in ("size", "natural") else "tspq" if sort == "real" else "wvuy"
    passed = [first.data.text] if first.kind == "name" and first.free else []
    return reading.names.bound(hint or [*passed, *letters], sort, scope)


def _made_of(definition: Any, position: int) -> list[int]:
    output, inputs = definition["outputs"][position], definition["inputs"]
    return [output] if output < inputs else operands(definition["nodes"][output - inputs])


def _is_named(term: Term, text: str) -> bool:
    """Whether it is the statement's variable of this name."""
    name = term.parts[0] if term.kind == "length" and term.parts[0].sort == "size" else term
    return name.kind == "name" and not name.free and name.data.text == text
