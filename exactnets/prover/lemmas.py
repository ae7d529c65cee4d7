"""Bringing lemmas into a proof: their instances, those of hypotheses, and "equal arguments give equal values"."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, islice
from typing import Any

from exactnets.checker import Rejected, digest
from exactnets.checker.logic import RULES, Formula, Refutation, Run, combine, is_constant, subtract
from exactnets.checker.writing import reach
from exactnets.core import graph
from exactnets.core.claims import Comparison, walk_logic
from exactnets.core.encode import Encoder
from exactnets.core.graph import Node
from exactnets.core.recurrence import Tree
from exactnets.prover import quantifiers
from exactnets.prover.algebra import atoms_of, polys_of
from exactnets.prover.applications import Pattern, Watched, counted, identity
from exactnets.prover.certificate import Certificate
from exactnets.prover.layer_matching import instances_in_layers
from exactnets.prover.matching import Binding, Matcher, exposed, subterms
from exactnets.prover.statement import Statement
from exactnets.prover.steps import Proof, then
from exactnets.runtime.budget import Tick

MAX_CONGRUENCES = 10
MAX_WRAPPERS = 4
_ROUNDS, _MOST_INSTANCES = 3, 256


@dataclass(frozen=True, eq=False)
class Lemma:
    """A proved statement, with the values of its symbols if those were chosen."""

    statement: Statement
    certificate: Certificate
    checked: frozenset[str]
    """The digests of the theorems that the checker accepted on the way to it."""
    binding: Binding | None = None
    is_found: bool = False
    """Whether the prover stated it. Such a lemma is tried only where all its terms are at hand."""
    triggers: Sequence[Node] = ()
    """Those terms, if they are not all of its own."""
    goes_first: bool = False
    """Whether it brings new terms, and so is tried only once, before the others."""
    _patterns: list[Pattern] = field(default_factory=list)

    @cached_property
    def digest(self) -> str:
        return digest(self.certificate.data["theorems"][-1])

    @classmethod
    def found(cls, statement: Statement, certificate: Certificate, **options: Any) -> Lemma:
        checked = frozenset(map(digest, certificate.data["theorems"]))
        return cls(statement, certificate, checked, is_found=True, **options)


class Preamble:
    """The first steps of a proof. They add facts, and `justify` keeps those that the rest of the proof needs."""

    def __init__(self, refutation: Refutation, inputs: Sequence[Node]) -> None:
        assert isinstance(refutation.atoms, Watched)
        self.refutation, self.atoms, self.inputs, self.tick = (
            refutation,
            refutation.atoms,
            inputs,
            refutation.tick,
        )
        self.given = list(refutation.facts)
        self.steps: list[tuple[list[Any], Sequence[Formula]]] = []
        self.sealed: set[int] = set()
        """The ReLUs inside instances of lemmas, which are first left unopened."""
        self._taken: set[Hashable] = set()
        self._instances: dict[int, list[list[Any]]] = {}
        self._sealing: set[int] = set()
        # Here a term is a value or an atom's number. `name_atoms` makes the table of terms later.
        self.rules = _Unnamed(refutation)

    @property
    def learnt(self) -> list[Formula]:
        return [fact for _, facts in self.steps for fact in facts]

    def justify(self, proof: Proof) -> Proof:
        for step, facts in reversed(self.steps):
            proof = then(step, facts, proof)
        return proof

    def add(self, lemmas: Sequence[Lemma], statement: Statement, goals: list[Node]) -> None:
        """`goals` are the claims in play, in terms of the inputs."""
        self.add_given(lemmas)
        if statement.has_loops:
            self._add_definitions(of_loops=True)
        self.add_matching(lemmas, statement, goals)
        if statement.has_loops or any(lemma.statement.has_loops for lemma in lemmas):
            for _ in range(_ROUNDS):
                self._add_definitions(of_loops=False)
                self._apply_all(quantifiers.instances(self.atoms, self.refutation.facts, self._signs()))
            self._apply_all(quantifiers.equalities(self.atoms, self.refutation.facts))

    def add_matching(self, lemmas: Sequence[Lemma], statement: Statement, goals: list[Node]) -> None:
        for index, lemma in enumerate(lemmas):
            if lemma.goes_first:
                self._add_matches(index, lemma)
        if self.refutation.induction:
            self._add_hypotheses(statement)
        automatic = [
            (index, lemma)
            for index, lemma in enumerate(lemmas)
            if lemma.binding is None and not lemma.goes_first
        ]
        for index, lemma in automatic:
            if not self._add_matches(index, lemma) and not lemma.is_found:
                self._add_as_written(index, lemma.statement, statement, goals)
        # One lemma's instance may hold terms that another is about.
        for index, lemma in automatic if len(lemmas) > 1 else ():
            self._add_matches(index, lemma)
        for index in self._sealing:
            for left, right in islice(combinations(self._instances[index], 2), MAX_CONGRUENCES):
                self._congruence(lemmas[index].statement, left, right)

    def add_given(self, lemmas: Sequence[Lemma]) -> None:
        """The instances that were chosen. A symbol without a value stands for itself, in any lemma of the user's."""
        known = set(self.inputs)
        for index, lemma in enumerate(lemmas):
            terms = [(lemma.binding or {}).get(symbol, symbol) for symbol in lemma.statement.symbols]
            missing = [symbol.name for symbol in graph.symbols(terms) if symbol not in known]
            if missing and lemma.binding is not None:
                raise ValueError(
                    f"a lemma's instance holds {missing[0]}, which the claim does not; give it a value"
                )
            if not missing and (lemma.binding is not None or not lemma.is_found):
                self._use(index, self.values(terms))

    def values(self, terms: Sequence[Node], inputs: Sequence[Any] | None = None) -> list[Any]:
        """Their normal forms, at the proof's inputs or at others."""
        encoder = Encoder()
        index = encoder.define(self.inputs, terms)
        return list(self._evaluator(encoder).call(index, inputs or self.refutation.inputs))

    def _evaluator(self, encoder: Encoder) -> Any:
        evaluator = self.refutation.evaluator
        evaluator.context.arrays = {**evaluator.context.arrays, **encoder.arrays}
        return evaluator.context.evaluator(encoder.definitions, self.atoms, evaluator.whole)

    def _add_matches(self, index: int, lemma: Lemma) -> bool:
        statement = lemma.statement
        if not lemma._patterns:
            lemma._patterns.append(_pattern(statement, lemma.triggers, self.tick))
        matches = lemma._patterns[0].matches(self.atoms, in_full=lemma.is_found)
        complete = [values for known in matches for values in self._completed(statement, known)]
        for values in complete:
            self._use(index, values)
        return bool(complete)

    def _add_as_written(self, index: int, lemma: Statement, goal: Statement, goals: list[Node]) -> None:
        """For a lemma that applies no function, or whose functions the goal has written out."""
        for binding in Matcher(subterms(goals), self.tick).bindings(lemma) or instances_in_layers(
            lemma, goal, self.tick
        ):
            terms = [binding.get(symbol, symbol) for symbol in lemma.symbols]
            if set(graph.symbols(terms)) <= set(self.inputs):
                with suppress(Rejected):
                    self._use(index, self.values(terms))

    def _add_hypotheses(self, statement: Statement) -> None:
        assert self.refutation.induction is not None
        subject, own = self.refutation.induction[1], self.refutation.inputs[:-1]
        # The halves of a tree are at hand, but not yet what the claim compares them with.
        trees = [node for node in graph.walk([statement.claim]) if isinstance(node, Tree)]
        patterns = [_pattern(statement, triggers, self.tick) for triggers in ([], trees)[: 1 + bool(trees)]]
        for known in [known for pattern in patterns for known in pattern.matches(self.atoms)]:
            for values in self._completed(statement, known):
                excess = subtract(values[subject].count, own[subject].count)
                is_new = any(
                    a != b and (isinstance(a, dict) or identity([a]) != identity([b]))
                    for a, b in zip(values, own, strict=True)
                )
                if is_new and not (is_constant(excess) and excess.get((), 0) > 0):
                    self._apply(["hypothesis", tuple(values)], identity(values))

    def _completed(self, lemma: Statement, known: dict[int, Any]) -> list[list[Any]]:
        """Values for all its symbols. One left open stands for itself, or solves an equation of the domain."""
        own = dict(zip(self.inputs, self.refutation.inputs, strict=True))
        values = []
        for position, symbol in enumerate(lemma.symbols):
            value = known.get(position)
            if isinstance(value, dict) and not self._suits(symbol, value):
                return []
            same = own.get(symbol)
            is_same = isinstance(same, Run) and isinstance(value, dict) and same.count == value
            values.append(same if value is None or is_same else self._as_sort(symbol, value))
        unmatched = [position for position in range(len(values)) if position not in known]
        solved = (
            [self._solved(lemma, values, position) for position in unmatched] if len(unmatched) == 1 else []
        )
        return [
            listed for listed in (values, *solved) if listed and all(value is not None for value in listed)
        ]

    def _suits(self, symbol: Any, value: Any) -> bool:
        if symbol.sort in ("real", "integer"):
            return symbol.sort == "real" or self.atoms.is_integer(value)
        # A count such as n - 1 would leave the lemma's last step unmatched.
        is_lowered = value.get((), 0) < 0 and self.atoms.is_natural({m: c for m, c in value.items() if m})
        return bool(symbol.sort == "size" and self.atoms.is_integer(value) and not is_lowered)

    def _as_sort(self, symbol: Any, value: Any) -> Any:
        if isinstance(value, Run) or symbol.sort == "real":
            return value
        return (
            self.atoms.floor(value) if symbol.sort == "integer" else counted(value, self.refutation.evaluator)
        )

    def _solved(self, lemma: Statement, values: list[Any], position: int) -> list[Any] | None:
        symbol, encoder = lemma.symbols[position], Encoder()
        equations = [
            c
            for c in lemma.conditions
            if getattr(c, "relation", "") == "==" and symbol in set(graph.symbols([c]))
        ]
        if not equations or symbol.sort not in ("real", "integer", "size"):
            return None
        index, evaluator = encoder.define(lemma.symbols, equations[:1]), self._evaluator(encoder)

        def at(value: Any) -> list[Any]:
            return [*values[:position], self._as_sort(symbol, value), *values[position + 1 :]]

        low, high = (evaluator.call(index, at(value))[0].poly for value in ({}, self.atoms.one))
        slope = subtract(high, low)
        return at(combine([(-1 / slope[()], low)])) if slope and is_constant(slope) else None

    def _add_definitions(self, *, of_loops: bool) -> None:
        first = len(self.atoms.kinds)
        steps = quantifiers.expansions(self.atoms, self.refutation.facts, self._signs(), of_loops=of_loops)
        self._apply_all(step for step in steps if not self._is_idle_tree(step[1]))
        if of_loops:
            induction = self.refutation.induction
            subject = self.refutation.inputs[induction[1]].count if induction else None
            self._apply_all(quantifiers.last_steps(self.atoms, self.given, subject))
        self.refutation.evaluator.note_expanded(first)  # type: ignore[attr-defined]

    def _signs(self) -> list[Formula]:
        """The comparisons in the facts. An instance or a witness does not show the sense of its own quantifier."""
        found = [sign for fact in self.given for sign in fact.signs()]
        for step, facts in self.steps:
            own = {step[1]} if step[0] in ("expand", "instance") else None
            signs = (sign for fact in facts for sign in fact.signs() if step[0] != "equal")
            found += [sign for sign in signs if atoms_of([sign.poly]) != own]
        return found

    def _is_idle_tree(self, atom: int) -> bool:
        """Whether it is a tree that only a lemma or the hypothesis has. Its halves would bring more of the same."""
        if self.atoms.kinds[atom] != "tree" or not (induction := self.refutation.induction):
            return False
        is_earlier = self.atoms.origins[atom].arguments[0] == self.refutation.inputs[induction[1]].count
        return is_earlier or atom not in quantifiers.present(self.atoms, polys_of(self.given))

    def _apply_all(self, steps: Iterable[list[Any]]) -> None:
        for step in list(steps):
            self._apply(step, (step[1], identity(step[2])) if step[0] == "instance" else tuple(step[1:]))

    def _apply(self, step: list[Any], name: Hashable) -> Sequence[Formula]:
        if (step[0], name) in self._taken:
            return ()
        self.tick()
        self._taken.add((step[0], name))
        ((formula,),) = RULES[step[0]](self.rules, *step[1:])
        return self._assume(step, formula)

    def _assume(self, step: list[Any], formula: Formula) -> Sequence[Formula]:
        self.refutation.assume([formula])
        self.steps.append((step, formula.conjuncts()))
        return formula.conjuncts()

    def _use(self, index: int, values: list[Any]) -> None:
        atoms, used = self.atoms, self._instances.setdefault(index, [])
        facts = (
            self._apply(["use", index, tuple(values)], (index, identity(values)))
            if len(used) < _MOST_INSTANCES
            else ()
        )
        if not facts:
            return
        used.append(values)
        polys = polys_of(facts)
        arguments = [
            poly for value in values for poly in ([value] if isinstance(value, dict) else value.items)
        ]
        own = {atom for atom in reach(atoms, polys) - reach(atoms, arguments) if atoms.kinds[atom] == "relu"}
        nested = own & atoms_of(atoms.arguments[atom] for atom in own)
        # A few ReLUs around all the rest, such as an absolute value, belong to the claim and not to the net.
        wrappers: set[int] = set()
        for poly in polys:
            inside = own & atoms_of([poly])
            outer = inside - nested
            if len(outer) <= MAX_WRAPPERS and inside - outer <= atoms_of(
                atoms.arguments[atom] for atom in outer
            ):
                wrappers |= outer
        self.sealed |= own - wrappers
        self._sealing.update([index] if own - wrappers else [])

    def _congruence(self, lemma: Statement, left: list[Any], right: list[Any]) -> None:
        runs = [position for position, value in enumerate(left) if isinstance(value, Run)]
        reals = [position for position in range(len(left)) if position not in runs]
        shared = [left[position] for position in runs]
        shapes = [[(run.count, len(run.items)) for run in (side[p] for p in runs)] for side in (left, right)]
        if shapes[0] == shapes[1] and (subjects := _subjects(lemma)):
            encoder = Encoder()
            index = encoder.define([lemma.symbols[position] for position in runs + reals], subjects)
            sides = [tuple(side[position] for position in reals) for side in (left, right)]
            self.rules.evaluator = self._evaluator(encoder)
            ((formula,),) = self.rules.congruence(index, shared, *sides)  # type: ignore[arg-type]
            self._assume(["congruence", (encoder.definitions, index), tuple(shared), *sides], formula)


class _Unnamed(Refutation):
    def __init__(self, refutation: Refutation) -> None:
        vars(self).update(vars(refutation))

    def values(self, terms: Any) -> list[Any]:
        return list(terms)

    def atom(self, index: int) -> int:
        return index


def _pattern(statement: Statement, triggers: Sequence[Node], tick: Tick) -> Pattern:
    encoder = Encoder()
    encoder.define(statement.symbols, triggers or [statement.domain.condition, statement.claim])
    return Pattern(statement.data | {"definitions": encoder.definitions}, encoder.arrays, tick)


def _subjects(lemma: Statement) -> list[Any]:
    """The terms that a lemma is about: its ReLUs and calls if they are few, else the sides it compares."""
    terms = exposed([lemma.claim])
    claims = walk_logic([lemma.claim])
    sides = [operator.sub(*claim.children) for claim in claims if isinstance(claim, Comparison)]
    return terms if len(terms) <= len(sides) + MAX_WRAPPERS else sides
