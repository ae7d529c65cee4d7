"""Claims: comparisons of expressions, joined by and, or, not and implies."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

from exactnets.core import graph
from exactnets.core.graph import Node, walk
from exactnets.runtime.registry import provider

_RELATIONS = {"<=": operator.le, "<": operator.lt, "==": operator.eq}


class Claim(Node):
    """Something to prove or to assume. It has no truth value in Python."""

    __slots__ = ()

    def __and__(self, other: Claim) -> Claim:
        return all_of([self, other])

    def __rand__(self, other: Claim) -> Claim:
        return all_of([other, self])

    def __or__(self, other: Claim) -> Claim:
        return any_of([self, other])

    def __ror__(self, other: Claim) -> Claim:
        return any_of([other, self])

    def __invert__(self) -> Claim:
        return Connective("not", self)

    def at(self, point: Mapping[Any, Any]) -> bool:
        """Whether it holds at a point, exactly."""
        return bool(provider("value_at")(self, point))

    def when_empty(self, verdicts: Sequence[bool | None]) -> bool | None:
        """The truth value, if empty lists alone give it one, from those of the children."""
        return None

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a claim has no truth value in Python. For a <= b <= c write (a <= b) & (b <= c); "
            "for and, or, not, max and min write &, |, ~, en.maximum and en.minimum; "
            "to decide a claim, pass it to en.prove"
        )


class Comparison(Claim):
    __slots__ = ("relation",)

    def __init__(self, left: Node, relation: str, right: Node) -> None:
        super().__init__(left, right)
        self.relation = relation

    def rebuild(self, children: Sequence[Any]) -> Claim:
        return Comparison(children[0], self.relation, children[1])

    def gap(self) -> Any:
        """The right side less the left."""
        left: Any = self.children[0]
        return self.children[1] - left

    def compute(self, values: Sequence[Any]) -> bool:
        return bool(_RELATIONS[self.relation](*values))


class Connective(Claim):
    __slots__ = ("word",)

    def __init__(self, word: str, *parts: Node) -> None:
        super().__init__(*parts)
        self.word = word

    def rebuild(self, children: Sequence[Any]) -> Claim:
        return Connective(self.word, *children)

    def compute(self, values: Sequence[Any]) -> bool:
        match self.word:
            case "and":
                return all(values)
            case "or":
                return any(values)
            case "not":
                return not values[0]
        return bool(values[1] or not values[0])

    def when_empty(self, verdicts: Sequence[bool | None]) -> bool | None:
        if self.word == "implies":
            return verdicts[1] or None
        ways = {self.compute([guess if v is None else v for v in verdicts]) for guess in (False, True)}
        return ways.pop() if len(ways) == 1 else None


def as_claim(claim: Any) -> Claim:
    """A claim, or a list of claims that must all hold."""
    if isinstance(claim, Claim):
        return claim
    if type(claim).__name__ in ("bool", "bool_"):
        raise TypeError(
            f"got the bool {claim} where a claim belongs: Python compared two plain numbers itself. "
            "A claim compares expressions built from en.variables, or from en.integral in place of en.integrate"
        )
    if isinstance(claim, Iterable) and not isinstance(claim, str | dict):
        return all_of(claim)
    raise TypeError(f"expected a claim such as x <= 1, got {type(claim).__name__} {claim!r:.60}")


def parts(claim: Claim, word: str = "and") -> tuple[Any, ...]:
    """The conjuncts of a claim, or with "or" its disjuncts."""
    return claim.children if isinstance(claim, Connective) and claim.word == word else (claim,)


def walk_logic(claims: Iterable[Node]) -> list[Any]:
    """The connectives of these claims and what they join, parts first. It enters no comparison or quantifier."""
    return graph.walk(claims, lambda node: node.children if isinstance(node, Connective) else ())


def _join(word: str, claims: Iterable[Any]) -> Claim:
    joined = [part for claim in claims for part in parts(as_claim(claim), word)]
    return as_claim(joined[0]) if len(joined) == 1 else Connective(word, *joined)


def all_of(claims: Iterable[Any]) -> Claim:
    """The claim that all of these hold."""
    return _join("and", claims)


def any_of(claims: Iterable[Any]) -> Claim:
    """The claim that at least one of these holds."""
    return _join("or", claims)


def implies(condition: Any, consequence: Any) -> Claim:
    """The claim that `consequence` holds wherever `condition` does."""
    return Connective("implies", as_claim(condition), as_claim(consequence))


def as_goal(claim: Any) -> Claim:
    """`as_claim` for what is to be proved, which must not hold merely because a list in it is empty."""
    goal = as_claim(claim)
    verdicts: dict[Node, bool | None] = {}
    for node in walk([goal], lambda node: node.children if isinstance(node, Claim) else ()):
        if isinstance(node, Claim):
            verdicts[node] = node.when_empty([verdicts.get(child) for child in node.children])
    if verdicts[goal]:
        raise ValueError(
            "the list of claims is empty, so there is nothing to prove; a generator is empty once it has been read"
        )
    return goal
