"""Bringing lemmas into a proof: their instances, and "equal arguments give equal values"."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Any

from exactnets.checker import digest
from exactnets.checker.logic import RULES, Refutation
from exactnets.checker.writing import reach
from exactnets.core import graph
from exactnets.core.claims import Comparison, Connective
from exactnets.core.encode import Encoder
from exactnets.core.expr import Expr, Output, Variable
from exactnets.core.graph import Node
from exactnets.core.recurrence import Fold
from exactnets.core.sequences import Unknown, split
from exactnets.prover.algebra import atoms_of, polys_of
from exactnets.prover.certificate import Certificate
from exactnets.prover.layer_matching import instances_in_layers
from exactnets.prover.matching import Binding, Matcher, exposed, subterms
from exactnets.prover.statement import Statement

MAX_CONGRUENCES = 10
MAX_WRAPPERS = 4


@dataclass(frozen=True, eq=False)
class Lemma:
    """A proved statement, with the values of its symbols if the user chose them."""

    statement: Statement
    certificate: Certificate
    checked: frozenset[str]
    """The digests of the theorems that the checker accepted on the way to it."""
    binding: Binding | None = None


class Preamble:
    """The first steps of a proof, applied at once so that the search numbers atoms as the checker will."""

    def __init__(self, refutation: Refutation, encoder: Encoder, inputs: Sequence[Node]) -> None:
        self.refutation, self.encoder, self.inputs = refutation, encoder, inputs
        self.steps: list[Any] = []
        self.sealed: set[int] = set()
        """The ReLUs inside instances of lemmas, which are first left unopened."""

    def add(self, lemmas: Sequence[Lemma], statement: Statement, goals: list[Node]) -> None:
        """`goals` are the claims in play, in terms of the inputs."""
        given = [(index, lemma.binding or {}) for index, lemma in enumerate(lemmas)]
        instances = self._complete(lemmas, given)
        automatic = [index for index, lemma in enumerate(lemmas) if lemma.binding is None]
        matcher = Matcher(subterms(goals) if automatic or statement.unknowns else [], self.refutation.tick)
        for index in automatic:
            lemma = lemmas[index].statement
            others = [graph.substitute([lemmas[i].statement.claim], b)[0] for i, b in instances if i != index]
            found = matcher.bindings(lemma) or instances_in_layers(lemma, statement, matcher.tick)
            found += Matcher(subterms(others), matcher.tick).bindings(lemma) if len(others) < 8 else []
            instances += self._complete(lemmas, [(index, binding) for binding in found])

        used: dict[tuple[int, int], Binding] = {}
        for index, binding in instances:
            terms = self._define(list(binding.values()))
            if (index, terms) not in used:
                used[index, terms] = binding
                self._use(index, terms)
        for index, lemma_ in enumerate(lemmas):
            bindings = [binding for (number, _), binding in used.items() if number == index]
            for left, right in islice(combinations(bindings, 2), MAX_CONGRUENCES):
                self._congruence(_subjects(lemma_.statement), left, right)
        stated = [graph.substitute([lemmas[index].statement.claim], b)[0] for (index, _), b in used.items()]
        nodes = [*matcher.targets, *(subterms(stated) if statement.unknowns else [])]
        open_ended = [
            node for node in nodes if isinstance(node, Fold) and isinstance(node.children[0], Unknown)
        ]
        # A fold that was written twice counts once.
        folds = list({self._identity(fold): fold for fold in open_ended}.values())
        for a, b in islice(
            (pair for pair in combinations(folds, 2) if matcher.alike(*pair)), MAX_CONGRUENCES
        ):
            holes = [Variable("hole") if isinstance(child, Expr) else child for child in a.children]
            template = Fold(a.step, *holes)
            sides = (dict(zip(holes, fold.children, strict=True)) for fold in (a, b))
            self._congruence([Output(template, index) for index in range(len(a.step.results))], *sides)

    def add_given(self, lemmas: Sequence[Lemma]) -> None:
        """Just the instances that the lemmas name."""
        for index, binding in self._complete(
            lemmas, [(i, lemma.binding or {}) for i, lemma in enumerate(lemmas)]
        ):
            self._use(index, self._define(list(binding.values())))

    def _complete(
        self, lemmas: Sequence[Lemma], partial: list[tuple[int, Binding]]
    ) -> list[tuple[int, Binding]]:
        """A symbol without a value stands for itself. Instances that need a symbol the goal lacks are dropped."""
        known, instances = set(self.inputs), []
        for index, binding in partial:
            full = {symbol: binding.get(symbol, symbol) for symbol in lemmas[index].statement.symbols}
            missing = [symbol.name for symbol in graph.symbols(full.values()) if symbol not in known]
            if not missing:
                instances.append((index, full))
            elif lemmas[index].binding is not None:
                raise ValueError(
                    f"a lemma's instance holds {missing[0]}, which the claim does not; give it a value"
                )
        return instances

    def _identity(self, node: Node) -> str:
        encoder = Encoder()
        encoder.define(self.inputs, [node])
        return digest(encoder.definitions)

    def _define(self, terms: Sequence[Node], more: Sequence[Node] = ()) -> int:
        index = self.encoder.define([*self.inputs, *more], terms)
        evaluator = self.refutation.evaluator
        evaluator.definitions = self.encoder.definitions
        evaluator.context.arrays = {**evaluator.context.arrays, **self.encoder.arrays}
        return index

    def _apply(self, step: list[Any]) -> list[Any]:
        (facts,) = RULES[step[0]](self.refutation, *step[1:])
        self.refutation.assume(facts)
        self.steps.append(step)
        return facts

    def _use(self, index: int, terms: int) -> None:
        atoms = self.refutation.atoms
        polys = polys_of(self._apply(["use", index, terms]))
        values = self.refutation.evaluator.call(terms, self.refutation.inputs)
        arguments = [
            poly for value in values for poly in ([value] if isinstance(value, dict) else value.items)
        ]
        own = {atom for atom in reach(atoms, polys) - reach(atoms, arguments) if atoms.kinds[atom] == "relu"}
        nested = own & atoms_of(atoms.arguments[atom] for atom in own)
        # A few ReLUs around all the rest, such as an absolute value, belong to the claim and not to the net.
        wrappers: set[int] = set()
        for poly in polys:
            present = own & atoms_of([poly])
            outer = present - nested
            if len(outer) <= MAX_WRAPPERS and present - outer <= atoms_of(
                atoms.arguments[atom] for atom in outer
            ):
                wrappers |= outer
        self.sealed |= own - wrappers

    def _congruence(self, values: list[Node], left: Binding, right: Binding) -> None:
        holes = {symbol: Variable("hole") for symbol in left if isinstance(symbol, Variable)}
        runs = {symbol: run for symbol, run in left.items() if symbol not in holes}
        if values and all(_shape(run) == _shape(right[symbol]) for symbol, run in runs.items()):
            function = self._define(graph.substitute(values, runs | holes), list(holes.values()))
            sides = [self._define([binding[symbol] for symbol in holes]) for binding in (left, right)]
            self._apply(["congruence", function, *sides])


def _shape(run: Node) -> tuple[Node | None, int]:
    prefix, items = split(run)
    return prefix, len(items)


def _subjects(lemma: Statement) -> list[Any]:
    """The terms that a lemma is about: its ReLUs and calls if they are few, else the sides it compares."""
    terms = exposed([lemma.claim])
    claims = graph.walk([lemma.claim], lambda node: node.children if isinstance(node, Connective) else ())
    sides = [operator.sub(*claim.children) for claim in claims if isinstance(claim, Comparison)]
    return terms if len(terms) <= len(sides) + MAX_WRAPPERS else sides
