"""From version 1 of the format to version 2. The result is checked, and printed, like any other certificate.

Version 1 held nets as layers of text, cited atoms by the order in which they arose, and listed cuts in the order in
which the walk met cells. Its steps are replayed here to learn those orders.
"""

from collections.abc import Callable, Collection, Iterator
from fractions import Fraction
from typing import Any

from ..bounds import Layout, read_tree
from ..cells import Cell, Walk, is_void
from ..data import digest, pick, read_ratio, require, write_ratio
from ..logic import (
    RULES,
    Atoms,
    Branches,
    Context,
    Evaluator,
    Loops,
    Poly,
    Refutation,
    Run,
    combine,
    conclusion,
    is_constant,
)
from .naming import name_atoms
from .reaching import levels_by_depth

_BUMP_DEPTH = 2


def upgraded_net(net: Any, bumps: list[Any] | None = None) -> dict[str, Any]:
    """From {"inputs", "layers"}. The sums of a block of bumps were the last inputs of the third layer."""
    blocks: list[Any] = []
    width = net["inputs"]
    require(not bumps or len(net["layers"]) > _BUMP_DEPTH, "a net with bumps has two hidden layers")
    require(all(isinstance(part, list) for part in (net["layers"], *net["layers"])), "a layer is not a list")
    for depth, layer in enumerate(net["layers"]):
        blocks += [["relu", len(blocks)]] if depth else []
        sources = [(len(blocks), range(width))]
        if bumps and depth == _BUMP_DEPTH:
            blocks.append(bumps)
            sources.append((len(blocks), range(width, width + bumps[2]["shape"][1])))
        rows = [_row(weights, columns, range(sources[-1][1].stop)) for _, weights, columns in layer]
        terms = [[source, _sparse(rows, span)] for source, span in sources]
        blocks.append(["affine", terms, {"shape": [len(layer)], "values": [bias for bias, _, _ in layer]}])
        width = len(layer)
    return {"inputs": net["inputs"], "blocks": blocks}


def _row(weights: list[str], columns: list[int], allowed: range) -> dict[int, str]:
    row: dict[int, str] = {}
    require(isinstance(weights, list), "a unit's weights are not a list")
    for column, weight in zip(columns, weights, strict=True):
        is_repeated = pick(allowed, column) in row
        row[column] = (
            write_ratio(sum(Fraction(*read_ratio(w)) for w in (row[column], weight)))
            if is_repeated
            else weight
        )
    return row


def _sparse(rows: list[dict[int, str]], span: range) -> dict[str, Any]:
    entries = {
        i * len(span) + j - span.start: row[j] for i, row in enumerate(rows) for j in sorted(row) if j in span
    }
    return {"shape": [len(rows), len(span)], "values": list(entries.values()), "positions": list(entries)}


def _table(rows: list[list[str]]) -> dict[str, Any]:
    require(
        all(isinstance(row, list) and len(row) == len(rows[0]) for row in rows), "the rows differ in size"
    )
    return {"shape": [len(rows), len(rows[0])], "values": [entry for row in rows for entry in row]}


def _definitions(definitions: list[Any]) -> list[Any]:
    return [upgraded_net(definition) if "layers" in definition else definition for definition in definitions]


def upgraded_statement(statement: Any) -> Any:
    if "student" not in statement:
        return statement | {"definitions": _definitions(statement["definitions"])}
    teacher, student, rows = statement["teacher"], statement["student"], _table(statement["rows"])
    block = student.get("bumps")
    require(
        teacher.keys() == student.keys() - {"bumps"} == {"inputs", "layers"}
        and (block is None if statement["method"] == "slab" else block.keys() == {"heights", "compact"}),
        "the fields of the student's statement do not suit its method",
    )
    bumps = block and ["bumps", rows, _table(block["heights"]), statement["tau"], block["compact"]]
    labels = _table([statement["labels"]]) | {"shape": [len(statement["labels"])]}
    return statement | {
        "teacher": upgraded_net(teacher),
        "student": upgraded_net(student, bumps),
        "rows": rows,
        "labels": labels,
    }


def upgraded_theorems(
    theorems: list[Any], context: Context, obligations: Callable[[Any, list[Any], Context], list[Refutation]]
) -> list[Any]:
    old_context = _Context(context.tick, {}, context.reference)
    upgraded: dict[str, Any] = {}
    for old in theorems:
        require(all(name in upgraded for name in old["proof"]["lemmas"]), "a lemma is missing or was changed")
        lemmas = [upgraded[name] for name in old["proof"]["lemmas"]]
        statement, cases = upgraded_statement(old["statement"]), old["proof"]["steps"]
        # A student's proof now numbers its definitions after the teacher.
        shift = "student" in statement
        proof: dict[str, Any] = {
            "lemmas": list(map(digest, lemmas)),
            "induction": None if shift else old["proof"]["induction"],
            "definitions": [
                _shifted(definition, shift) for definition in _definitions(old["proof"]["definitions"])
            ],
            "whole": [],
            "terms": [[] for _ in cases],
        }
        theorem = {"statement": statement, "proof": proof}
        refutations = obligations(theorem, [lemma["statement"] for lemma in lemmas], old_context)
        definitions = refutations[0].evaluator.definitions
        count = len(definitions)
        named = [
            name_atoms(
                _Replay(refutation).upgraded(steps, shift),
                refutation.atoms,
                len(refutation.inputs),
                definitions,
            )
            for refutation, steps in zip(refutations, cases, strict=True)
        ]
        proof["definitions"] += definitions[count:]
        proof["terms"], proof["steps"] = map(list, zip(*named, strict=True))
        upgraded[digest(old)] = theorem
    return [upgraded[digest(old)] for old in theorems]


def _shifted(definition: Any, shift: int) -> Any:
    if "nodes" not in definition:
        return definition
    nodes = [
        [n[0], n[1] + shift, *n[2:]] if n[0] in ("call", "fold", "every") else n for n in definition["nodes"]
    ]
    return definition | {"nodes": nodes}


class _Atoms(Atoms):
    def reciprocal(self, z: Poly) -> Poly:
        """The atom was the reciprocal of the multiple whose last monomial has the coefficient 1 or -1."""
        scale = 1 if is_constant(z) else 1 / abs(z[max(z)])
        return combine([(scale, super().reciprocal(combine([(scale, z)])))])


class _Loops(Loops):
    def any_item(self, run: Run, position: int, depth: int) -> Poly:
        """An item was a placeholder like any other."""
        return self.placeholders(position + 1, depth)[position]


class _Context(Context):
    def evaluator(self, definitions: list[Any], atoms: Atoms, whole: Collection[str]) -> Evaluator:
        evaluator = super().evaluator(definitions, atoms, whole)
        evaluator.loops = _Loops(atoms)
        return evaluator

    def atoms(self) -> Atoms:
        return _Atoms(super().atoms().number)


class _Replay(Refutation):
    """Its terms are the atoms themselves. It rewrites `cells` and `bounds` steps, and leaves their check for later."""

    def __init__(self, start: Refutation) -> None:
        vars(self).update(vars(start))
        self.steps: list[Any] = []

    def term(self, index: int) -> Poly:
        pick(self.atoms.kinds, index)
        return self.atoms.poly(index)

    def upgraded(self, steps: list[Any], shift: int) -> list[Any]:
        def listed() -> Iterator[Any]:
            for name, *arguments in steps:
                if name in ("use", "congruence"):
                    arguments[name == "use" :] = [function + shift for function in arguments[name == "use" :]]
                self.steps.append([name, *arguments])
                yield self.steps[-1]

        self.replay(
            listed(),
            RULES
            | {
                "use": _Replay.used,
                "congruence": _Replay.congruent,
                "cells": _Replay.cells,
                "bounds": _Replay.bounds,
            },
        )
        return self.steps

    def used(self, lemma: int, function: int) -> Branches:
        """The arguments of a lemma were the outputs of a definition."""
        values = self.evaluator.call(function, self.inputs)
        self.steps[-1] = ["use", lemma, values]
        return [[conclusion(pick(self.lemmas, lemma), self.evaluator, values)]]

    def congruent(self, function: int, left: int, right: int) -> Branches:
        sides = [self.evaluator.call(side, self.inputs) for side in (left, right)]
        self.steps[-1] = ["congruence", (self.evaluator.definitions, function), self.inputs, *sides]
        return self.congruence(function, self.inputs, *sides)

    def values(self, terms: list[Any]) -> list[Any]:
        return terms

    def cells(self, facts: list[int], opaque: bool, cuts: list[list[str]]) -> Branches:
        listed = [pick(self.facts, index) for index in facts]
        outermost = {
            atom for fact in listed for sign in fact.signs() for monomial in sign.poly for atom in monomial
        }
        walk, remaining = (
            Walk(self.atoms, listed, self.tick, sorted(outermost) if opaque else None),
            iter(cuts),
        )
        trees = [tree for cell in walk.cells() if any(tree := self._tree(cell, remaining))]
        self.steps[-1] = ["cells", facts, walk.circuit.coordinates, trees]
        return []

    def _tree(self, cell: Cell, cuts: Iterator[list[str]]) -> list[Any]:
        """A part was halved along its first line, and failing the exact tests, by the next cut."""
        tree: list[Any] = []
        parts = [cell.cone]
        while parts:
            self.tick()
            cone, normal = parts.pop(), None
            if cell.curves and cone.lines:
                normal = cone.lines[0]
            elif not (cone.is_empty() or (cell.curves and is_void(cone, cell.curves, self.tick))):
                normal = [read_ratio(entry)[0] for entry in next(cuts, [])]
                require(len(normal) == len(cone.rays[0]), "a cell is not shown to be empty")
            parts += cone.halves(normal, self.tick) if normal else ()
            tree.append(normal and list(map(write_ratio, normal)))
        return tree

    def bounds(self, facts: list[int], tree: list[Any]) -> Branches:
        listed = [pick(self.facts, index) for index in facts]
        levels = levels_by_depth(self.atoms, listed)
        tree = [[action, int(bool(tighten)), *rest] for action, tighten, *rest in tree]
        self.steps[-1] = ["bounds", facts, levels, tree]
        layout = Layout(self.atoms, listed, levels, self.tick)
        return [layout.facts(node.ends) for node in read_tree(tree, layout) if node.is_branch]
