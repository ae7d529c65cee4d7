"""Claims about a function at two points, and their proofs by the rule `slopes`.

They are |F(x) - F(y)| <= L |x - y| in the 1-norm or the sup norm, the same with squares for the 2-norm, and F(x) <=
F(y) where x <= y.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from fractions import Fraction
from typing import Any, NamedTuple

from exactnets.checker import write_ratio
from exactnets.checker.logic import Formula, Poly, combine, negative
from exactnets.checker.slopes import RISING, Sides, conclusion, size
from exactnets.checker.writing import levels_by_depth, reach
from exactnets.core import graph
from exactnets.core.algebraic import to_fmpq, to_fraction
from exactnets.core.claims import Comparison
from exactnets.core.encode import Encoder
from exactnets.core.expr import Expr, Sum, Variable
from exactnets.nets.net import NetCall
from exactnets.prover.attempts import begin, certify
from exactnets.prover.certificate import Certificate
from exactnets.prover.statement import Statement
from exactnets.prover.steps import Proof, combination, listing, node
from exactnets.runtime.budget import Budget


class Change(NamedTuple):
    """Outputs in the first variable of each pair, which a claim compares with the same in the second."""

    outputs: list[Expr]
    pairs: list[tuple[Variable, Variable]]


class Question(NamedTuple):
    """A fact that the rule refutes, if the gain is at most the limit. An "or" has a part for each output."""

    fact: Formula
    scale: Any
    sides: Sides
    kind: str
    limit: Fraction


def changes_in(statement: Statement) -> list[Change]:
    """Each difference of two terms that apply nets to different variables, and then all of those together."""
    has_net: set[Any] = set()
    moves: dict[Any, Any] = {}
    found: list[tuple[Any, dict[Any, Any]]] = []
    for part in graph.walk([statement.claim]):
        if isinstance(part, NetCall) or not has_net.isdisjoint(part.children):
            has_net.add(part)
        is_difference = isinstance(part, Sum) and len(part.weights) == 2 and not sum(part.weights)
        if is_difference and all(isinstance(child, Variable) for child in part.children):
            moves |= dict.fromkeys(part.children, part.children)
        elif (is_difference or isinstance(part, Comparison)) and has_net.issuperset(part.children):
            xs, ys = (graph.symbols([child]) for child in part.children)
            if len(xs) == len(ys) and set(xs) != set(ys):
                found.append((part.children[0], dict(zip(xs, ys, strict=True))))
    changes: list[Change] = []
    for output, images in found:
        # The order of a maximum's terms matters, and a norm may have terms on which the function does not depend.
        listed = [(b, a) if b in images else (a, b) for a, b in moves.values()]
        changes.append(Change([output], list((dict(listed) | images).items())))
    if len(changes) > 1 and all(list(map(set, c.pairs)) == list(map(set, changes[0].pairs)) for c in changes):
        changes.append(Change([change.outputs[0] for change in changes], changes[0].pairs))
    return changes


class Attempt:
    """A statement, negated, with its nets kept whole."""

    def __init__(self, statement: Statement, budget: Budget) -> None:
        self.statement, self.budget = statement, budget
        self.whole = whole = [net for net in statement.nets if not net.bumps]
        self.theorem, (self.refutation,) = begin(statement.data, statement.arrays, [], None, whole, budget)
        self.atoms, self.facts = self.refutation.atoms, list(self.refutation.facts)

    def polys(self, outputs: Sequence[Expr]) -> list[Poly]:
        encoder, evaluator = Encoder(), self.refutation.evaluator
        index = encoder.define(self.statement.symbols, outputs)
        own = evaluator.context.evaluator(encoder.definitions, self.atoms, evaluator.whole)
        return own.call(index, self.refutation.inputs[:-1])

    def sides(self, change: Change, facts: Sequence[Formula], *, is_turned: bool = False) -> Sides:
        """Turned, it takes minus the outputs, from the second point to the first."""
        atom = {symbol: index for index, symbol in enumerate(self.statement.symbols)}
        outputs, pairs = change
        if is_turned:
            outputs = [-output for output in graph.substitute(outputs, dict(pairs))]
            pairs = [(y, x) for x, y in pairs]
        polys = self.polys(outputs)
        rows = Formula("or", {}, tuple(Formula(">=", poly) for poly in polys))
        levels = [[atom[x] for x, _ in pairs], *levels_by_depth(self.atoms, [rows])[1:]]
        return Sides(self.atoms, facts, levels, [atom[y] for _, y in pairs], polys, self.budget.tick)

    def questions(self, changes: list[Change], facts: list[Formula]) -> Iterator[Question]:
        """The ways in which a strict fact says that a change is too large, or is negative."""
        atoms = self.atoms
        for fact in (fact for fact in reversed(facts) if fact.word == ">"):
            inside = reach(atoms, [fact.poly])
            for change in changes if any(atoms.kinds[atom] == "call" for atom in inside) else ():
                if not reach(atoms, self.polys(change.outputs)) <= inside:
                    continue
                sides = self.sides(change, facts)
                moved = sides.changes()
                if len(moved) == 1 and (scale := _scale(fact.poly, negative(moved[0]), {})):
                    for own in (sides, self.sides(change, facts, is_turned=True)):
                        is_ordered = all(own.rises(own.steps[axis]) for axis in own.axes)
                        if is_ordered and not combine([(1, fact.poly), (scale, moved[0])]):
                            yield Question(fact, scale, own, RISING, Fraction(0))
                    continue
                for kind in ("2",) if any(len(monomial) > 1 for monomial in fact.poly) else ("1", "inf"):
                    moves, changed = size(atoms, kind, sides.steps), size(atoms, kind, moved)
                    if scale := _scale(fact.poly, changed, moves):
                        rest = combine([(1, changed), (-1 / scale, fact.poly)])
                        limit = _scale(rest, moves, {}) or 0 * scale
                        if not combine([(1, rest), (-limit, moves)]):
                            yield Question(fact, scale, sides, kind, to_fraction(limit))

    def refuted(self, close: Callable[[list[Formula]], Proof], facts: list[Formula] | None = None) -> Proof:
        """`close` takes each case of the negated claim."""
        facts = self.facts if facts is None else facts
        if not facts or facts[-1].word != "or":
            return close(facts)
        parts = [part.conjuncts() for part in facts[-1].parts]
        return node(
            ["cases", facts[-1]], [(part, self.refuted(close, [*facts[:-1], *part])) for part in parts]
        )

    def certificate(self, proof: Proof, executor: Executor | None) -> Certificate:
        return certify(
            self.theorem, [self.refutation], [listing(proof, self.facts)], [], self.budget, executor
        )


def _scale(poly: Poly, part: Poly, other: Poly) -> Any:
    """The positive c, if any, for which poly - c part lacks a term of the part that the other lacks too."""
    monomial = max(part.keys() - other.keys(), default=None)
    scale = None if monomial is None else poly.get(monomial, 0) / part[monomial]
    return scale if scale and scale > 0 else None


def answered(question: Question, tree: tuple[Any, ...]) -> Proof:
    fact, scale, sides, kind, limit = question
    learnt = conclusion(sides, kind, to_fmpq(limit))
    step = ["slopes", sides.levels, sides.others, sides.outputs, kind, write_ratio(limit), tree]
    parts = zip(learnt, fact.disjuncts(), strict=True)
    branches = [([part], node(combination([(scale, [own]), (Fraction(1), [part])]))) for own, part in parts]
    return node(step, [(learnt, node(["cases", fact], branches) if len(learnt) > 1 else branches[0][1])])
