"""What holds of loops with any steps g(state, index). Each induction is done once; the search applies its result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from exactnets.core.claims import Claim, implies
from exactnets.core.expr import variable
from exactnets.core.functions import maximum, minimum
from exactnets.core.quantifiers import every, for_all, some
from exactnets.core.recurrence import recurrence
from exactnets.core.sequences import upto
from exactnets.core.unknowns import any_function, integer, size

COUNT, PLACE, CONSTANT = size("n"), integer("b"), variable("c")
INDICES = upto(COUNT)

Rule = Callable[[int], tuple[Callable[[Any], Claim] | None, Claim]]
"""For a number of loops: what must hold at each index, if anything, and what then holds of the loops."""


def symbols_of(position: int) -> tuple[Any, Any, Any]:
    """The step, the start and the weight of one of a rule's loops."""
    return any_function(f"g{position + 1}", 2), variable(f"a{position + 1}"), variable(f"c{position + 1}")


def _added(position: int) -> tuple[Callable[[Any], Any], Any]:
    g, start, weight = symbols_of(position)
    whole = recurrence(start, lambda s, i: s + g(0, i)).over(INDICES)
    return lambda i: weight * g(0, i), weight * (whole - start)


def _combined(n_sums: int) -> tuple[Callable[[Any], Any], Any]:
    """A weighted total of some sums' terms, and what that adds up to."""
    terms, wholes = zip(*map(_added, range(n_sums)), strict=True)
    return lambda i: CONSTANT + sum(term(i) for term in terms), CONSTANT * COUNT + sum(wholes)


def cancelling(n_sums: int) -> Any:
    term, whole = _combined(n_sums)
    return lambda i: term(i) == 0, whole == 0


def comparing(n_sums: int) -> Any:
    term, whole = _combined(n_sums)
    return lambda i: term(i) >= 0, whole >= 0


def passing(n_sums: int) -> Any:
    term, whole = _combined(n_sums)
    return lambda i: term(i) >= 0, (whole >= 0) & every(INDICES, lambda i: whole >= term(i))


def alone(n_sums: int) -> Any:
    term, whole = _combined(n_sums)
    is_among = (PLACE >= 0) & (PLACE < COUNT)
    value = implies(is_among, whole == term(PLACE)) & implies(~is_among, whole == 0)
    return lambda i: implies(i != PLACE, term(i) == 0), value


def no_term(n_sums: int) -> Any:
    """It also concludes its premise, which is then at hand for the indices of other sums."""
    premise, conclusion = cancelling(n_sums)
    return premise, conclusion & every(INDICES, premise)


def one_term(n_sums: int) -> Any:
    (term, whole), (premise, value) = _combined(n_sums), alone(n_sums)
    return premise, value & every(INDICES, lambda i: premise(i) & implies(i == PLACE, whole == term(i)))


def _extreme(sign: int, pick: Any) -> Any:
    g, start, _ = symbols_of(0)
    end = recurrence(start, lambda s, i: g(s, i)).over(INDICES)

    def keeps(i: Any) -> Claim:
        return for_all(lambda s: implies(sign * s >= sign * start, g(s, i) == pick(s, g(start, i))))

    is_one = (end == start) | some(INDICES, lambda i: end == g(start, i))
    passes = every(INDICES, lambda i: sign * end >= sign * g(start, i))
    return keeps, (sign * end >= sign * start) & is_one & passes


def largest(_: int) -> Any:
    return _extreme(1, maximum)


def least(_: int) -> Any:
    return _extreme(-1, minimum)


def _multiplied() -> tuple[Callable[[Any], Any], Any]:
    g, *_ = symbols_of(0)
    return lambda i: g(1, i), recurrence(1, lambda p, i: p * g(1, i)).over(INDICES)


def vanishing(_: int) -> Any:
    factor, whole = _multiplied()
    is_one = (whole == 1) | some(INDICES, lambda i: factor(i) != 1)
    return None, is_one & every(INDICES, lambda i: implies(factor(i) == 0, whole == 0))


def shrinking(_: int) -> Any:
    factor, whole = _multiplied()
    is_below = every(INDICES, lambda i: whole <= factor(i))
    return lambda i: (factor(i) >= 0) & (factor(i) <= 1), (whole >= 0) & (whole <= 1) & is_below


def unsigned(_: int) -> Any:
    factor, whole = _multiplied()
    return lambda i: factor(i) >= 0, whole >= 0


def _ordered(sign: int) -> Any:
    g, *_ = symbols_of(0)
    so_far = every(upto(COUNT + 1), lambda j: every(upto(j), lambda i: sign * g(0, i) <= sign * g(0, j)))
    return lambda i: sign * g(0, i) <= sign * g(0, i + 1), so_far


def rising(_: int) -> Any:
    return _ordered(1)


def falling(_: int) -> Any:
    return _ordered(-1)
