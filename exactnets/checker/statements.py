"""What a statement says, and whether it is about a given net or is a given statement."""

from fractions import Fraction
from typing import Any

from . import interpolation, logic
from .data import rejecting_malformed
from .logic import Context, Evaluator, write_out


def describe(statement: Any) -> str:
    return (interpolation if interpolation.is_student(statement) else logic).describe(statement)  # type: ignore[no-any-return]


def named_nets(statement: Any) -> dict[str, Any]:
    """The nets that the claim itself applies, by the names that `describe` gives them."""
    if interpolation.is_student(statement):
        return {f"the {role}": statement[role] for role in ("teacher", "student")}
    return logic.named_nets(statement)


@rejecting_malformed()
def is_same_net(first: Any, second: Any, context: Context) -> bool:
    """True only if two nets compute one function.

    Nets are found to do so if they have one normal form, as a graph of blocks and its written-out layers have.
    """
    a, b = context.net(first), context.net(second)
    if a.digest == b.digest or (a.sizes[0], a.sizes[-1]) != (b.sizes[0], b.sizes[-1]):
        return a.digest == b.digest
    atoms = context.atoms()
    # One point tells most nets apart, and costs far less than the variables do.
    point = [atoms.constant(Fraction(37 * index % 101 - 50, 64)) for index in range(a.sizes[0])]
    return all(
        write_out(a, inputs, atoms, context.tick) == write_out(b, inputs, atoms, context.tick)
        for inputs in (point, [atoms.new("variable") for _ in point])
    )


def name_of(statement: Any, net: Any, context: Context) -> str | None:
    """What `describe` calls a net, if the claim applies it. The very same blocks are looked for first."""
    named = sorted(named_nets(statement).items(), key=lambda entry: entry[1] != net)
    return next((name for name, found in named if is_same_net(found, net, context)), None)


@rejecting_malformed()
def is_same_statement(first: Any, second: Any, context: Context) -> bool:
    """True only if they have the same variables, and their domains and claims have the same normal forms."""
    if first == second or any(map(interpolation.is_student, (first, second))):
        return bool(first == second)
    if first["variables"] != second["variables"]:
        return False
    nets = [definition for definition in first["definitions"] if "blocks" in definition]
    renamed = [
        next((net for net in nets if is_same_net(net, definition, context)), definition)
        if "blocks" in definition
        else definition
        for definition in second["definitions"]
    ]
    whole = [context.net(definition).digest for definition in [*nets, *renamed] if "blocks" in definition]
    atoms = context.atoms()
    values = [Evaluator([], atoms, context).variable(sort) for _, sort in first["variables"]]
    meanings = [
        Evaluator(side, atoms, context, whole).call(len(side) - 1, values)
        for side in (first["definitions"], renamed)
    ]
    return [formula.key() for formula in meanings[0]] == [formula.key() for formula in meanings[1]]
