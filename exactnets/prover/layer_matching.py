"""Instances of a lemma inside a net that was laid out as layers, or written another way.

A guess is kept if it makes all the lemma's ReLUs ones that the goal already has.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import permutations
from typing import Any

from exactnets.checker.logic import Atoms, Context, Evaluator, Poly, combine, degree, key
from exactnets.checker.writing import reach
from exactnets.core import graph
from exactnets.core.algebraic import to_fraction
from exactnets.core.expr import ZERO, Expr, Variable, affine, rectify
from exactnets.core.sequences import Items, as_steps
from exactnets.nets.net import NetCall
from exactnets.prover.algebra import atoms_of, polys_of
from exactnets.prover.matching import Binding
from exactnets.prover.statement import Statement

MAX_PARALLEL, MAX_CALLS, MAX_MISSING = 16, 16, 1


def instances_in_layers(lemma: Statement, goal: Statement, tick: Callable[[], None]) -> list[Binding]:
    """Sizes are guessed from the depths of the goal's nets, and other symbols from the nets' arguments."""
    if goal.unknowns:
        return []
    calls = [node for node in graph.walk([goal.claim]) if isinstance(node, NetCall)][:MAX_CALLS]
    sizes = [symbol for symbol in lemma.unknowns if symbol.sort == "size"]
    others = [symbol for symbol in lemma.symbols if symbol not in set(sizes)]
    depths = {call.net.depth // blocks for call in calls for blocks in (1, max(len(call.children) - 1, 1))}
    counts = sorted({depth - less for depth in depths for less in range(3) if depth >= less}, reverse=True)
    choices: list[Binding] = [dict.fromkeys(sizes, as_steps(count)) for count in counts] if sizes else [{}]
    for sized in choices:
        found = [binding for call in calls if (binding := _in_order(others, call.children))]
        found = [binding for binding in found if _lies_within(lemma.subs(sized | binding), goal, tick)]
        if len(others) == 1 and isinstance(others[0], Variable):
            found = found or [{others[0]: argument} for argument in _by_kinks(lemma.subs(sized), goal, tick)]
        if found:
            return [sized | binding for binding in found]
    return []


def _in_order(symbols: list[Any], arguments: Sequence[Any]) -> Binding | None:
    """The variables take the first arguments, and a sequence the rest."""
    variables = [symbol for symbol in symbols if isinstance(symbol, Variable)]
    sequences = [symbol for symbol in symbols if not isinstance(symbol, Variable)]
    rest = arguments[len(variables) :]
    if len(arguments) < len(variables) or len(sequences) > 1 or (rest and not sequences):
        return None
    return dict(zip(variables, arguments, strict=False)) | {symbol: Items(None, rest) for symbol in sequences}


def _lies_within(instance: Statement, goal: Statement, tick: Callable[[], None]) -> bool:
    atoms, present = _reach(goal, None, None, tick)
    position = {symbol: atom for atom, symbol in enumerate(goal.symbols)}
    return _has_all(
        atoms, present, _reach(instance, atoms, [atoms.poly(position[s]) for s in instance.symbols], tick)[1]
    )


def _has_all(atoms: Atoms, present: set[int], needed: set[int]) -> bool:
    """A few absolute values around the lemma's terms are not expected in the goal."""
    missing = needed - present
    linear = [atom for atom in missing if degree(atoms.arguments[atom]) == 1]
    return len(linear) <= MAX_MISSING and missing.isdisjoint(
        atoms_of(atoms.arguments[atom] for atom in needed)
    )


def _by_kinks(lemma: Statement, goal: Statement, tick: Callable[[], None]) -> list[Expr]:
    """Two kinks in the lemma's first layer fix its one variable, given any two parallel ReLUs of the goal."""
    own, own_atoms = _reach(lemma, None, None, tick)
    kinks = sorted(offset for form, offset in _relus(own, own_atoms) if list(form) == [(0,)])
    if len(kinks) < 2:
        return []
    atoms, present = _reach(goal, None, None, tick)
    parallel: dict[Any, list[tuple[Poly, Any]]] = defaultdict(list)
    for form, offset in _relus(atoms, present):
        parallel[key(form)].append((form, offset))
    found = []
    for group in parallel.values():
        for (form, first), (_, second) in permutations(group[:MAX_PARALLEL], 2):
            slope = (kinks[1] - kinks[0]) / (second - first)
            guess = combine([(slope, form), (kinks[0] - slope * first, atoms.one)])
            needed = _reach(lemma, atoms, [guess], tick)[1]
            if _has_all(atoms, present, needed) and (argument := _expression(guess, atoms, goal)) is not None:
                found.append(argument)
    return found


def _reach(
    statement: Statement, atoms: Atoms | None, arguments: list[Poly] | None, tick: Callable[[], None]
) -> tuple[Atoms, set[int]]:
    context = Context(tick, statement.arrays)
    atoms = atoms or context.atoms()
    arguments = arguments or [atoms.new("variable") for _ in statement.symbols]
    definitions = statement.data["definitions"]
    claim = Evaluator(definitions, atoms, context).call(len(definitions) - 1, arguments)[1]
    return atoms, reach(atoms, polys_of([claim]))


def _relus(atoms: Atoms, among: set[int]) -> list[tuple[Poly, Any]]:
    """Each ReLU as a linear form with leading coefficient 1, and the value of the form at the kink."""
    found = []
    for atom in sorted(among):
        z = atoms.arguments[atom]
        if atoms.kinds[atom] == "relu" and degree(z) == 1:
            lead = z[max(z)]
            found.append(({m: c / lead for m, c in z.items() if m}, -z.get((), 0) / lead))
    return found


def _expression(poly: Poly, atoms: Atoms, goal: Statement) -> Expr | None:
    built: dict[int, Expr] = dict(enumerate(goal.symbols))

    def linear(poly: Poly) -> Expr:
        terms = [(to_fraction(c), built[monomial[0]]) for monomial, c in poly.items() if monomial]
        return affine(terms, to_fraction(poly.get((), ZERO)))

    for atom in sorted(reach(atoms, [poly]) - built.keys()):
        if atoms.kinds[atom] != "relu" or degree(atoms.arguments[atom]) > 1:
            return None
        built[atom] = rectify(linear(atoms.arguments[atom]))
    return linear(poly)
