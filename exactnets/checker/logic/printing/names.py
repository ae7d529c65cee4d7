"""One meaning for each name. A name that is taken gets a prime, which no author's name can hold unquoted."""

from collections import ChainMap, Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from .terms import Term, Terms


class Name(NamedTuple):
    text: str
    primes: int
    sort: str
    is_bound: bool = False


Scope = ChainMap[str, int]
"""For each text, a number of primes that is above those of the variables bound here."""


class Names:
    def __init__(self, terms: Terms, statement: Any) -> None:
        """The statement's variables choose first, and then its nets."""
        self._terms = terms
        self._everywhere, self._anywhere = Counter[str](), Counter[str]()
        self.variables = [self.lasting(text, sort) for text, sort in statement["variables"]]
        nets = [index for index, definition in enumerate(statement["definitions"]) if "blocks" in definition]
        self.nets = {
            index: self.lasting(f"N{n}" if len(nets) > 1 else "N") for n, index in enumerate(nets, 1)
        }

    def lasting(self, text: str, sort: str = "real") -> Term:
        """A name that holds on the whole page, and so differs from all others."""
        primes = self._anywhere[text]
        self._everywhere[text] = self._anywhere[text] = primes + 1
        return self._terms.make("name", data=Name(text, primes, sort))

    def bound(self, choices: Iterable[str], sort: str, scope: Scope) -> Term:
        """A variable that hides nothing: the first of the choices with the fewest primes. It joins the scope."""
        taken = {text: max(self._everywhere[text], scope.get(text, 0)) for text in choices}
        text = min(taken, key=taken.__getitem__)
        scope[text] = taken[text] + 1
        self._anywhere[text] = max(self._anywhere[text], scope[text])
        return self._terms.make("name", data=Name(text, taken[text], sort, is_bound=True))

    def unused(self, letters: str) -> str:
        """The first of these letters that begins no name, or else the first."""
        initials = {text[:1] for text in self._anywhere}
        return min(letters, key=initials.__contains__)


def inner_scope(scope: Scope, terms: Iterable[Term]) -> Scope:
    """A scope within this one, in which these terms can be written."""
    inner = scope.new_child()
    for variable in frozenset().union(*(group for term in terms for group in (term.free, term.bound))):
        inner[variable.data.text] = max(inner.get(variable.data.text, 0), variable.data.primes + 1)
    return inner
