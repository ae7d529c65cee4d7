"""The Lean file of a certificate: the statement first, then the lemmas that its proof applies, then the proof."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.resources import files
from typing import Any

from exactnets import checker
from exactnets.checker.interpolation import is_student
from exactnets.checker.logic import RULES, Context
from exactnets.lean.rules import NO_PROOF, Stated, proof_of
from exactnets.lean.spelling import Speller
from exactnets.lean.statement import NotExported, Term, Translator
from exactnets.lean.table import Part, tabulate
from exactnets.prover.elaboration import NotElaborated, elaborated

_NAME = re.compile(r"[A-Za-z_]\w*|[∑∏]")
_DEFINED = re.compile(r'^(?:theorem|def|abbrev|inductive|class) (\w+)|^local notation\S* "(.)', re.MULTILINE)
_DEEPEST, MAX_UNITS = 20_000, 50_000
MARK = b"-- Written by exactnets."
"""How each file begins."""
_OPENING = f"""\
{MARK.decode()} It needs Lean 4 and nothing else: run `lean` on it.
-- What is proved is `Claim`, below. Its proof follows, and the last lines of the file show that it holds.
import Lean
namespace ExactNets
noncomputable section
set_option linter.all false
set_option linter.unusedVariables false
set_option maxRecDepth 100000
set_option maxHeartbeats 0
"""


def _chunks(name: str) -> list[str]:
    return files(__package__).joinpath(name).read_text(encoding="utf-8").strip().split("\n\n")


def _defined(chunk: str) -> set[str]:
    return {name for names in _DEFINED.findall(chunk) for name in names if name}


def _needed(chunks: list[str], wanted: set[str]) -> list[str]:
    """The first, and those that define what is wanted. What these mention is wanted too."""
    kept = []
    for position, chunk in reversed(list(enumerate(chunks))):
        if not position or wanted & _defined(chunk):
            kept.append(chunk)
            wanted.update(_NAME.findall(re.sub(r"/--.*?-/", "", chunk)))
    return kept[::-1]


@contextmanager
def _deep_recursion() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _DEEPEST))
    try:
        yield
    except RecursionError:
        raise NotExported("the statement or its proof is nested too deeply to be exported") from None
    finally:
        sys.setrecursionlimit(limit)


class _Document:
    def __init__(self, context: Context) -> None:
        self.context, self.basics, self.library = context, _chunks("basics.lean"), _chunks("library.lean")
        self.names: dict[Term, str] = {}
        self.constants: set[str] = set()
        self._earlier: dict[str, tuple[Any, Stated]] = {}

    def theorem(self, theorem: Any, space: str) -> tuple[str, str]:
        """Its definitions and claim, and its proof. Both belong in this namespace."""
        statement, variables = theorem["statement"], theorem["statement"]["variables"]
        translator, speller = Translator(statement["definitions"], self.context.arrays), Speller()
        own = Stated(f"{space}.proved", variables, translator.statement(variables))
        functions = [function for function, _ in translator.named.values()]
        definitions = [speller.definition(function) for function in functions]
        self.names |= {function: f"{space}.{speller.names[function]}" for function in functions}

        term, is_archimedean = self._proof(theorem, own)
        self._earlier[checker.digest(theorem)] = statement, own._replace(is_archimedean=is_archimedean)
        rows = tabulate(term)
        self.constants |= {row[0].partition(".")[0] for row in rows if isinstance(row[0], str)}
        claim = speller.statement(own.statement, ["Archimedean K"] * is_archimedean)
        table = re.sub(r"(.{2000}.*?\],)", "\\1\n", json.dumps(rows, separators=(",", ":")))
        return (
            "\n\n".join([*definitions, f"def Claim (K : Type) [OrderedField K] : Prop :=\n{claim}"]),
            f'theorem proved (K : Type) [OrderedField K] : Claim K := by replay r#"\n{table}"#',
        )

    def _proof(self, theorem: Any, own: Stated) -> tuple[Part, bool]:
        """The checker goes first, to name the atoms as the steps expect. Its verdict is not Lean's concern."""
        proof, is_rejected = theorem["proof"], False
        lemmas = [self._earlier[name] for name in proof["lemmas"]]
        cases = checker.obligations(theorem, [statement for statement, _ in lemmas], self.context)
        for case, steps in zip(cases, proof["steps"], strict=True):
            try:
                with checker.rejecting_malformed():
                    case.replay(steps, RULES)
            except checker.Rejected:
                is_rejected = True
        with suppress(*(LookupError, AssertionError, checker.Rejected) * is_rejected):
            return proof_of(theorem, own, [stated for _, stated in lemmas], cases, self.names)
        return NO_PROOF, False


def _require_exportable(theorems: Sequence[Any], context: Context) -> None:
    for theorem in theorems:
        if is_student(statement := theorem["statement"]):
            raise NotExported("a student's statement bounds an integral, which Lean's core does not have")
        nets = [context.net(own) for own in statement["definitions"] if "blocks" in own]
        if sum(size for net in nets for size in net.sizes) > MAX_UNITS:
            raise NotExported(f"the statement's nets are past the limit of {MAX_UNITS:,} values for Lean")
        Translator(statement["definitions"], context.arrays).statement(statement["variables"])
        for rule in {rule for steps in theorem["proof"]["steps"] for rule, *_ in steps} - {
            *RULES,
            "cells",
            "bounds",
        }:
            why = "it has no translation" if rule in ("slopes", "twins") else "Lean's core has no analysis"
            raise NotExported(f"the step {rule!r:.40} cannot be exported: {why}")


def _in_kernel_rules(certificate: Any, tick: Callable[[], None]) -> Any:
    try:
        return elaborated(certificate, tick)
    except NotElaborated as error:
        raise NotExported(str(error)) from error


def lean_file(certificate: Any, tick: Callable[[], None] = lambda: None) -> str:
    """Raises `NotExported`, which names the step or the function that has no counterpart."""
    document = _Document(Context(tick, dict(certificate.get("arrays", {}))))
    with _deep_recursion():
        _require_exportable(certificate["theorems"], document.context)
        *earlier, last = _in_kernel_rules(certificate, tick)["theorems"]
        lemmas = [
            (f"Lemma{k}", *document.theorem(own, f"ExactNets.Proof.Lemma{k}"))
            for k, own in enumerate(earlier, 1)
        ]
        statement, proof = document.theorem(last, "ExactNets.Statement")
    spelt = "\n".join([statement, *(own for _, own, _ in lemmas)])
    wanted, shown = document.constants | set(_NAME.findall(spelt)), set(_NAME.findall(statement))
    library = _needed(document.library, wanted)
    opening = _needed(document.basics, shown)
    later = [chunk for chunk in _needed(document.basics, wanted) if chunk not in opening]
    return "\n\n".join(
        [
            _OPENING + opening[0],
            *opening[1:],
            f"namespace Statement\n\n{statement}\n\nend Statement",
            "/- The proof. Nothing from here on can change what `Claim` says. -/",
            *later,
            "namespace Proof",
            *library,
            "end Proof",
            *(f"namespace Proof.{name}\n{own}\n{steps}\nend Proof.{name}" for name, own, steps in lemmas),
            f"namespace Statement\n{proof}\nend Statement",
            "theorem claim_holds (K : Type) [OrderedField K] : Statement.Claim K := Statement.proved K",
            "#print axioms claim_holds\n",
        ]
    )
