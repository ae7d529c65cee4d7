"""A certificate, theorem by theorem: first its `cells` steps, and then with its nets written out its `bounds` steps."""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf
from typing import Any

from exactnets import checker
from exactnets.checker.bounds import Layout, read_tree
from exactnets.checker.cells import Vector, Walk, read_plane
from exactnets.checker.interpolation import is_student
from exactnets.checker.logic import Atoms, Context, Formula, Refutation, join
from exactnets.checker.writing import reach, upgraded_theorems
from exactnets.prover.algebra import polys_of
from exactnets.prover.elaboration import limits, opening
from exactnets.prover.elaboration.bounding import by_bounding
from exactnets.prover.elaboration.limits import Meter, Stuck, size_of
from exactnets.prover.elaboration.merging import merged
from exactnets.prover.elaboration.rewriting import Replacement, kept, rewritten
from exactnets.prover.elaboration.walking import by_walking
from exactnets.prover.steps import Proof, either, node
from exactnets.runtime.budget import STEP, Tick

Method = Callable[[Tick], Proof]

_SOME_AXES = 5
_FEW_AXES, _SPARSE_ROW = 2, 12
"""Such a net has few cells, and little to settle on each."""
_SMALL = 20_000
"""A proof of this size is taken without trying the other method."""
_OF_REALS = {"cases", "either", "clash", "sign", "square", "combine", "unfold", "cells"}


class NotElaborated(ValueError):
    """The message names a theorem and its step, and says why that was not elaborated."""


def upgraded(certificate: Any, tick: Callable[[], None]) -> Any:
    """In the present version of the format."""
    if certificate["version"] != 1:
        return certificate
    theorems = upgraded_theorems(certificate["theorems"], Context(tick), checker.obligations)
    return certificate | {"version": checker.VERSION, "theorems": theorems}


def elaborated(certificate: Any, tick: Callable[[], None] = lambda: None) -> Any:
    """A certificate of version 2 with the same statements, no `cells` or `bounds` step, and no net kept whole.

    Nothing here is trusted, and theorems that need no change are not read: check the result.
    `tick` is called often, and may raise to stop the work.
    """
    done: dict[str, Any] = {}
    where = "the certificate"
    try:
        with checker.rejecting_malformed():
            certificate = upgraded(certificate, tick)
            context, theorems = Context(tick, certificate.get("arrays", {})), certificate["theorems"]
            names = list(map(checker.digest, theorems))
            cited: dict[str, str] = {}
            for number, (name, theorem) in enumerate(zip(names, theorems, strict=True), 1):
                tick()
                where, lemmas = f"theorem {number} of {len(theorems)}", theorem["proof"]["lemmas"]
                checker.require(all(lemma in done for lemma in lemmas), "a lemma is missing or was changed")
                new = _elaborated(theorem, [done[lemma]["statement"] for lemma in lemmas], context)
                done[name] = new | {"proof": new["proof"] | {"lemmas": [cited[lemma] for lemma in lemmas]}}
                cited[name] = checker.digest(done[name])
    except (Stuck, checker.Rejected) as error:
        raise NotElaborated(f"{where} cannot be brought down to the kernel's rules: {error}") from error
    return certificate | {"theorems": [done[name] for name in names]}


def _elaborated(theorem: Any, lemmas: list[Any], context: Context) -> Any:
    def steps(rule: str) -> list[Any]:
        return [step for own in theorem["proof"]["steps"] for step in own if step[0] == rule]

    if is_student(theorem["statement"]):
        raise Stuck("a student's statement needs the extension `interpolation`")
    if steps("slopes") or steps("twins"):
        raise Stuck("a bound on a difference of nets needs the extension `slopes`")
    if whole := theorem["proof"]["whole"]:
        opening.require_small(theorem, lemmas, context)
    if any(entry[0] == "branch" for step in steps("bounds") for entry in step[3]):
        theorem = rewritten(theorem, lemmas, context, {"bounds": _detached})[0]
    if not whole:
        is_coarse = steps("cells") or steps("bounds")
        return (
            rewritten(theorem, lemmas, context, {"cells": _cells, "bounds": _bounds})[0]
            if is_coarse
            else theorem
        )
    # A `cells` step may have the output of a whole net for an axis.
    if steps("cells"):
        theorem = rewritten(theorem, lemmas, context, {"cells": _cells})[0]
    shapes = rewritten(theorem, lemmas, context, {})[1]
    opened = theorem | {"proof": theorem["proof"] | {"whole": []}}
    return rewritten(opened, lemmas, context, opening.repairs(opened) | {"bounds": _bounds}, shapes)[0]


def _detached(
    refutation: Refutation, facts: list[int], levels: list[list[int]], tree: list[Any]
) -> Replacement:
    """A `bounds` step without branches, of which only the facts count."""
    listed = [refutation.facts[index] for index in facts]
    atoms = [list(map(refutation.atom, level)) for level in levels]
    layout = Layout(refutation.atoms, listed, atoms, refutation.tick)
    branches = [layout.facts(entry.ends) for entry in read_tree(tree, layout) if entry.is_branch]

    def build(proofs: list[Proof]) -> Proof:
        # A branch that reasons from the same facts is proved again with the rest. Any other is set apart first.
        apart = [
            (ends, join("and", ends).negated(), proof)
            for ends, proof in zip(branches, proofs, strict=True)
            if not (proof.used <= {*listed, *ends} and _is_about_reals(proof))
        ]
        rest = kept(["bounds", [*listed, *(denial for _, denial, _ in apart)], [], []], [], [])
        for ends, denial, proof in apart:
            rest = node(either(join("and", ends)), [([denial], rest), (ends, proof)])
        return rest

    return Replacement(branches, build)


def _is_about_reals(proof: Proof) -> bool:
    return all(own.step[0] == "kept" and own.step[1][0] in _OF_REALS for own in proof.walk())


def _cells(refutation: Refutation, facts: list[int], terms: list[int], trees: list[list[Any]]) -> Replacement:
    atoms, listed = refutation.atoms, [refutation.facts[index] for index in facts]
    axes = list(map(refutation.atom, terms))
    order = [0, *(1 + axes.index(axis) for axis in sorted(axes))]
    cuts = [
        [cut and list(map(read_plane(cut, len(axes)).__getitem__, order)) for cut in tree] for tree in trees
    ]
    walk, bound = partial(_walk, atoms, listed, axes, cuts), partial(by_bounding, atoms, listed)
    return _smallest([(walk, 1), (bound, 1 / 4)], refutation)


def _bounds(refutation: Refutation, facts: list[int], levels: Any, tree: list[Any]) -> Replacement:
    atoms, listed = refutation.atoms, [refutation.facts[index] for index in facts]
    inside = sorted(reach(atoms, polys_of(listed)))
    axes = [atom for atom in inside if atoms.kinds[atom] != "relu"]
    weights = sum(len(atoms.arguments[atom]) for atom in inside)

    def bound(tick: Tick) -> Proof:
        if len(tree) * weights > limits.MAX_BOUNDED:
            size = f"{len(tree):,} nodes times {weights:,} weights"
            raise Stuck(f"{size} is past the limit of {limits.MAX_BOUNDED:,}")
        return by_bounding(atoms, listed, tick)

    walk = partial(_walk, atoms, listed, axes, [])
    if len(axes) <= _FEW_AXES and weights <= _SPARSE_ROW * len(inside):
        return _smallest([(walk, 1), (bound, 1)], refutation)
    # In many dimensions a single cell has too many vertices for the walk to be worth a try.
    return _smallest([(bound, 1), (walk, 1 / 8)] if len(axes) <= _SOME_AXES else [(bound, 1)], refutation)


def _walk(
    atoms: Atoms, facts: list[Formula], axes: list[int], trees: list[list[Vector | None]], tick: Tick
) -> Proof:
    # The checker's walk is far quicker, so it is the one to find that there are too many cells.
    reason = f"its cells are past the limit of {limits.MAX_WALKED:,} moves of the walk"
    for _ in Walk(atoms, facts, Meter(tick, limits.MAX_WALKED * STEP, reason), axes).cells():
        pass
    return by_walking(atoms, facts, axes, trees, tick)


def _smallest(methods: Sequence[tuple[Method, float]], refutation: Refutation) -> Replacement:
    """Each method has a share of the work. If all fail, the first says why."""
    found: list[tuple[int, Proof]] = []
    reasons, most = [], inf
    for method, share in methods:
        meter = Meter(refutation.tick, min(most, share * limits.MAX_WORK))
        if any(size <= _SMALL for size, _ in found):
            break
        try:
            proof = merged(method(meter), Meter(refutation.tick, inf))
        except (Stuck, checker.Rejected) as error:
            reasons.append(str(error))
        except (RecursionError, OverflowError):
            reasons.append("its splits are too deep, or its numbers too large")
        else:
            found.append((size_of(proof), proof))
            most = meter.spent
    if not found:
        raise Stuck(reasons[0])
    size, best = min(found, key=lambda pair: pair[0])
    if size > limits.MAX_SIZE:
        raise Stuck(f"its proof by case splits has {size:,} terms, past the limit of {limits.MAX_SIZE:,}")
    return Replacement([], lambda _: best)
