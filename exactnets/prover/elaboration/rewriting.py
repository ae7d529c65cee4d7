"""Replacing some steps of a proof. The others stay as they are, but for the positions of the facts that they cite."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from exactnets import checker
from exactnets.checker.logic import RULES, Branches, Context, Formula, Refutation, Rule
from exactnets.checker.writing import name_atoms
from exactnets.prover.elaboration.limits import Stuck
from exactnets.prover.steps import Proof, listing, node


class Replacement(NamedTuple):
    branches: Branches
    build: Callable[[list[Proof]], Proof]
    """From the proofs of the branches. It cites atoms by their numbers, except in steps that are `kept`."""


Rewrite = Callable[..., Replacement | None]
"""Takes the `Refutation` and the arguments of a step. None leaves the step."""


def kept(step: list[Any], branches: Branches, proofs: Sequence[Proof]) -> Proof:
    """A step that already cites terms."""
    parts = [[part for formula in branch for part in formula.conjuncts()] for branch in branches]
    return node(["kept", step], list(zip(parts, proofs, strict=True)))


def rewritten(
    theorem: Any,
    lemmas: list[Any],
    context: Context,
    rewrites: Mapping[str, Rewrite],
    shapes: Sequence[Sequence[int]] = (),
) -> tuple[Any, list[list[int]]]:
    """The new theorem, and the shape of each old case: how many branches each of its steps has.

    Given the shapes that the steps were written for, what follows a step that now closes its branch is dropped.
    `cells` and `bounds` steps that stay are not checked, and must have no branches.
    """
    proof, refutations = theorem["proof"], checker.obligations(theorem, lemmas, context)
    definitions = list(refutations[0].evaluator.definitions)
    count, terms, steps, found = len(definitions), [], [], []
    for case, (refutation, old) in enumerate(zip(refutations, proof["steps"], strict=True)):
        given = list(refutation.facts)
        try:
            replacements = _replayed(refutation, old, rewrites, shapes[case] if shapes else None)
        except Stuck as error:
            where = "" if len(refutations) == 1 else f"in the induction's {('base', 'step')[case]}, "
            raise Stuck(f"{where}{error}") from None
        built: list[Proof] = []
        for branches, build in reversed(replacements):
            built.append(build([built.pop() for _ in branches]))
        # The new terms follow the old ones, just as they would follow that many inputs.
        nodes, named = name_atoms(
            listing(built[0], given), refutation.atoms, len(refutation.terms), definitions
        )
        terms.append(proof["terms"][case] + nodes)
        steps.append([step[1] if step[0] == "kept" else step for step in named])
        found.append([len(branches) for branches, _ in replacements])
    changed = {"definitions": proof["definitions"] + definitions[count:], "terms": terms, "steps": steps}
    return theorem | {"proof": proof | changed}, found


def _replayed(
    refutation: Refutation, steps: list[Any], rewrites: Mapping[str, Rewrite], shape: Sequence[int] | None
) -> list[Replacement]:
    rules: dict[str, Rule] = RULES | checker.EXTENSIONS | dict.fromkeys(("cells", "bounds"), lambda *_: [])
    replacements: list[Replacement] = []
    pending: list[tuple[int, list[Formula]]] = [(len(refutation.facts), [])]
    dropped = 0
    for index, (name, *arguments) in enumerate(steps):
        refutation.tick()
        if shape and dropped:
            dropped += shape[index] - 1
            continue
        try:
            checker.require(pending, "the proof goes on after its last branch")
            checker.require(name in rules, "there is no such rule")
            height, formulas = pending.pop()
            del refutation.facts[height:]
            refutation.assume(formulas)
            found = rewrites[name](refutation, *arguments) if name in rewrites else None
            found = found or _same([name, *arguments], rules[name](refutation, *arguments), refutation.facts)
        except (Stuck, checker.Rejected) as error:
            raise Stuck(f"step {index + 1} ({name!s:.40}): {error}") from None
        replacements.append(found)
        pending += [(len(refutation.facts), branch) for branch in reversed(found.branches)]
        dropped = shape[index] if shape and not found.branches else 0
    checker.require(not pending, "the proof leaves a branch open")
    return replacements


def _same(step: list[Any], branches: Branches, facts: Sequence[Formula]) -> Replacement:
    cited: Any = tuple(step)
    match step:
        case ["cases", fact, *groups]:
            cited = ["cases", facts[fact], *filter(None, groups)]
        case ["clash", first, second]:
            cited = ["clash", facts[first], facts[second]]
        case ["combine", terms]:
            cited = ["combine", [[multiplier, [facts[i] for i in listed]] for multiplier, listed in terms]]
        case ["cells" | "bounds" as rule, listed, *fields]:
            cited = [rule, [facts[i] for i in listed], *map(tuple, fields)]
        case ["enclose", axes, box, tree]:
            cited = ["enclose", axes, box, [[facts[n[0]], *n[1:]] if len(n) > 2 else n for n in tree]]
    return Replacement(branches, lambda proofs: kept(cited, branches, proofs))
