"""What the atoms of a polynomial depend on."""

from collections.abc import Callable, Collection, Iterable, Sequence

from ..bounds import is_end
from ..logic import Atoms, Formula, Poly


def inner_polys(atoms: Atoms, atom: int) -> Sequence[Poly]:
    """The argument of an atom, or the arguments of the net whose output it is."""
    is_applied = atoms.kinds[atom] in ("call", "floor", "smooth")
    return atoms.origins[atom].arguments if is_applied else (atoms.arguments[atom],)


def reach(atoms: Atoms, polys: Iterable[Poly], sealed: Collection[int] = ()) -> set[int]:
    """The atoms of the polynomials, and those inside them unless they are sealed."""
    return _closure(polys, lambda atom: () if atom in sealed else inner_polys(atoms, atom))


def _closure(polys: Iterable[Poly], inside: Callable[[int], Iterable[Poly]]) -> set[int]:
    found: set[int] = set()
    stack = [polys]
    while stack:
        new = {atom for poly in stack.pop() for monomial in poly for atom in monomial} - found
        found |= new
        # The outputs of one call share one list of arguments.
        stack += {id(inner): inner for inner in map(inside, new)}.values()
    return found


def levels_by_depth(atoms: Atoms, facts: Sequence[Formula]) -> list[list[int]]:
    """The levels of a `bounds` step on these facts: the inputs, and at each depth the ReLUs and then each call."""
    rows = [
        sign.poly
        for fact in facts
        for sign in fact.signs()
        if fact.word == "or" or not is_end(atoms, sign.poly)
    ]

    def inside(atom: int) -> Sequence[Poly]:
        return inner_polys(atoms, atom) if atoms.kinds[atom] in ("relu", "call") else ()

    depths: dict[int, int] = {}
    groups: dict[tuple[int, int], list[int]] = {(0, 0): []}
    for atom in sorted(_closure(rows, inside)):  # An argument holds earlier atoms only.
        if atom not in depths:
            is_call, is_input = atoms.kinds[atom] == "call", atoms.kinds[atom] not in ("relu", "call")
            read = [depths[a] for poly in inside(atom) for monomial in poly for a in monomial]
            depth = 0 if is_input else 1 + max(read, default=0)
            depths |= dict.fromkeys(atoms.origins[atom].outputs if is_call else [atom], depth)
            groups.setdefault((depth, is_call * (atom + 1)), []).append(atom)
    return [groups[key] for key in sorted(groups)]
