"""Certificates: lists of theorems, each proved from those before it."""

from collections.abc import Callable, Collection
from concurrent.futures import Executor
from typing import Any

from . import enclosures, integrals, interpolation, logic, slopes
from .bounds import bounds
from .cells import cells
from .data import digest, rejecting_malformed, require, require_intact
from .logic import Branches, Context, Refutation

FORMAT, VERSION = "exactnets certificate", 2


def is_known(version: object) -> bool:
    return type(version) is int and 1 <= version <= VERSION


def _bounds(refutation: Refutation, *arguments: Any) -> Branches:
    if refutation.evaluator.context.reference:
        return bounds(refutation, *arguments)
    from .doubles import replay

    return bounds(refutation, *arguments, replay=replay)


def _with_doubles(rule: logic.Rule) -> logic.Rule:
    def run(refutation: Refutation, *arguments: Any) -> Branches:
        if refutation.evaluator.context.reference:
            return rule(refutation, *arguments)
        from .doubles import Doubles

        return rule(refutation, *arguments, arithmetic=Doubles)

    return run


EXTENSIONS: dict[str, logic.Rule] = {"cells": cells, "bounds": _bounds}
EXTENSIONS |= enclosures.RULES | integrals.RULES
EXTENSIONS |= {"twins": _with_doubles(slopes.twins), "slopes": _with_doubles(slopes.slopes)}
_PACKAGES = dict.fromkeys(enclosures.RULES, "enclosures") | dict.fromkeys(integrals.RULES, "integrals")
"""The extension of a rule, unless it has the rule's name."""
_PACKAGES["twins"] = "slopes"


def obligations(theorem: Any, lemmas: list[Any], context: Context) -> list[Refutation]:
    """What must be refuted for the theorem to hold, given the statements of its lemmas."""
    require(not any(map(interpolation.is_student, lemmas)), "a student's statement cannot serve as a lemma")
    if interpolation.is_student(theorem["statement"]):
        return [interpolation.obligation(theorem, lemmas, context)]
    return logic.obligations(theorem, lemmas, context)


def check(
    certificate: Any,
    *,
    reference: bool = False,
    tick: Callable[[], None] = lambda: None,
    accepted: Collection[str] = (),
    executor: Executor | None = None,
) -> Any:
    """Return the statement that a certificate proves, or raise `Rejected`.

    `tick` is called often, and may raise to stop the check. `accepted` holds the digests of theorems
    that this function has accepted before. A theorem cites its lemmas and arrays by digest, so that covers them too.
    The default check hands parts of large `bounds` steps to the `executor`, and trusts its answers.
    """
    with rejecting_malformed():
        require(certificate["format"] == FORMAT, "this is not a certificate")
        require(is_known(certificate["version"]), "the certificate's version is not known to this release")
        require(certificate["theorems"], "the certificate holds no theorem")
        context = Context(tick, dict(certificate.get("arrays", {})), reference, executor)
        require_intact(context.arrays)
        theorems = certificate["theorems"]
        if certificate["version"] == 1:
            from .writing import upgraded_theorems

            theorems = upgraded_theorems(theorems, context, obligations)
        proved: dict[str, Any] = {}
        for theorem in theorems:
            proof, name = theorem["proof"], digest(theorem)
            require(all(lemma in proved for lemma in proof["lemmas"]), "a lemma is missing or was changed")
            if name not in accepted:
                refutations = obligations(theorem, [proved[lemma] for lemma in proof["lemmas"]], context)
                for refutation, steps in zip(refutations, proof["steps"], strict=True):
                    refutation.replay(steps, logic.RULES | EXTENSIONS)
            proved[name] = theorem["statement"]
        return proved[name]


def statement_of(certificate: Any) -> Any:
    """The statement that `check` would return. Its shape is checked, but not its proof."""
    with rejecting_malformed():
        statement = certificate["theorems"][-1]["statement"]
        if certificate["version"] == 1:
            from .writing import upgraded_statement

            statement = upgraded_statement(statement)
        (interpolation if interpolation.is_student(statement) else logic).require_shape(statement)
        return statement


def extensions_used(certificate: Any) -> list[str]:
    """What an accepted certificate needs besides the kernel."""
    theorems = certificate["theorems"]
    rules = {name for theorem in theorems for steps in theorem["proof"]["steps"] for name, *_ in steps}
    has_student = any(interpolation.is_student(theorem["statement"]) for theorem in theorems)
    used = dict.fromkeys(_PACKAGES.get(name, name) for name in EXTENSIONS if name in rules)
    return list(used) + ["interpolation"] * has_student


def trusted_parts(certificate: Any) -> str:
    """The line that follows an accepted statement."""
    used = extensions_used(certificate)
    return (
        f"checked by the kernel, with these extensions: {', '.join(used)}"
        if used
        else "checked by the kernel alone"
    )
