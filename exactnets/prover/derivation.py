"""New facts from old, recorded so that a proof can include just those it needs."""

from functools import reduce
from typing import Any

from flint import fmpq

from exactnets.checker.logic import Formula, Poly, combine, has_sign, is_constant, multiply
from exactnets.prover.steps import Branches, Proof, Terms, combination, either, node
from exactnets.runtime.budget import Tick

ONE = fmpq(1)


class Derivation:
    def __init__(self, tick: Tick) -> None:
        self.tick = tick
        self._steps: dict[Formula, tuple[list[Any], Branches]] = {}
        """For each fact, the step whose last branch has it, and the branches before that."""

    def combine(self, terms: Terms) -> Formula:
        """The fact that the `combine` rule gives."""
        products, words = [], set()
        for multiplier, facts in terms:
            weight, *polys = (ONE, multiplier) if isinstance(multiplier, dict) else (multiplier,)
            if polys and is_constant(multiplier):
                weight, polys = multiplier.get((), 0), []
            polys += [fact.poly for fact in facts]
            products.append((weight, product := reduce(multiply, polys) if polys else {(): ONE}))
            self.tick(4 + len(product) + 3 * (len(polys) > 1) * (2 + len(product)))
            kinds = {fact.word for fact in facts}
            words.add("==" if "==" in kinds else ">=" if ">=" in kinds else ">")
        word = next(word for word in (">", ">=", "==") if word in words)
        return self._record(Formula(word, combine(products)), combination(terms))

    def square(self, poly: Poly) -> Formula:
        self.tick(10 + 2 * len(poly) ** 2)
        return self._record(Formula(">=", multiply(poly, poly)), ["square", poly])

    def equality(self, above: Formula, below: Formula) -> Formula:
        """p = 0, from p >= 0 and a negative multiple of p >= 0."""
        fact, top = Formula("==", above.poly), max(above.poly)
        sides = (unequal := fact.negated()).disjuncts()
        walls = [(-above.poly[top] / below.poly[top], [below]), (ONE, [above])]
        closed = [
            ([side], node(combination([(ONE, [side]), wall])))
            for side, wall in zip(sides, walls, strict=True)
        ]
        return self._record(fact, either(fact), [([unequal], node(["cases", unequal], closed))])

    def vanishing(self, choice: Formula) -> Formula:
        """p q = 0, from p = 0 or q = 0."""
        p, q = choice.parts
        fact = Formula("==", multiply(p.poly, q.poly))
        unequal = fact.negated()
        clash: Branches = [([fact], node(["clash", unequal, fact]))]
        closed = [([a], node(combination([(b.poly, [a])]), clash)) for a, b in ((p, q), (q, p))]
        return self._record(fact, either(fact), [([unequal], node(["cases", choice], closed))])

    def _record(self, fact: Formula, step: list[Any], closed: Branches = ()) -> Formula:
        self._steps[fact] = step, closed
        return fact

    def justify(self, proof: Proof) -> Proof:
        """The proof, after the steps that derive the facts it uses."""
        self.tick(10 + len(self._steps) / 8)
        for fact, (step, closed) in reversed(self._steps.items()):
            if fact in proof.used:
                # The checker closes the branch as soon as a combination is a false constant.
                proof = node(step) if is_false(fact) else node(step, [*closed, ([fact], proof)])
        return proof

    def products_behind(self, proof: Proof) -> list[Formula]:
        """The squares and products in the derivation of what a proof uses. The rest of that is linear."""
        needed, found = set(proof.used), []
        for fact, (step, closed) in reversed(list(self._steps.items())):
            if fact in needed:
                needed |= node(step, closed).used
                found += [fact] if step[0] == "square" else []
                for multiplier, facts in step[1] if step[0] == "combine" else ():
                    if len(facts) > 1 or (isinstance(multiplier, dict) and not is_constant(multiplier)):
                        found.append(self.combine([(multiplier, facts)]))
        return [fact for fact in found if not is_constant(fact.poly)]


def is_false(fact: Formula) -> bool:
    return is_constant(fact.poly) and not has_sign(fact.word, fact.poly.get((), 0))
