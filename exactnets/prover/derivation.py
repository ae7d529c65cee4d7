"""New facts from old, recorded so that a proof can include just those it needs."""

from typing import Any

from flint import fmpq

from exactnets.checker.logic import Formula, Poly, combine, has_sign, is_constant, multiply
from exactnets.prover.steps import Proof, Terms, combination, node, then


class Derivation:
    def __init__(self) -> None:
        self._steps: list[tuple[list[Any], Formula]] = []

    def combine(self, terms: Terms) -> Formula:
        """The fact that the `combine` rule gives."""
        products, words = [], set()
        for multiplier, facts in terms:
            product = multiplier if isinstance(multiplier, dict) else {(): fmpq(multiplier)}
            for fact in facts:
                product = multiply(product, fact.poly)
            products.append((1, product))
            kinds = {fact.word for fact in facts}
            words.add("==" if "==" in kinds else ">=" if ">=" in kinds else ">")
        word = next(word for word in (">", ">=", "==") if word in words)
        return self._record(combination(terms), Formula(word, combine(products)))

    def product(self, *facts: Formula) -> Formula:
        return self.combine([(fmpq(1), list(facts))])

    def square(self, poly: Poly) -> Formula:
        return self._record(["square", poly], Formula(">=", multiply(poly, poly)))

    def _record(self, step: list[Any], fact: Formula) -> Formula:
        self._steps.append((step, fact))
        return fact

    def justify(self, proof: Proof) -> Proof:
        """The proof, after the steps that derive the facts it uses."""
        for step, fact in reversed(self._steps):
            if fact in proof.used:
                # The checker closes the branch as soon as a combination is a false constant.
                proof = node(step) if is_false(fact) else then(step, [fact], proof)
        return proof


def is_false(fact: Formula) -> bool:
    return is_constant(fact.poly) and not has_sign(fact.word, fact.poly.get((), 0))
