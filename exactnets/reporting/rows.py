"""Rows of the table of statements, which scripts report one by one."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from exactnets.analysis.answers import Finding
from exactnets.analysis.architecture import SizeCheck
from exactnets.deepening.student import Student
from exactnets.prover.certificate import Certificate
from exactnets.prover.result import Result, Status
from exactnets.reporting.scope import scope

KINDS = ("computed", "enclosed", "measured", "cited")


@dataclass(frozen=True)
class Evidence:
    """Support that is not a proof: an exact computation, an enclosure, a measurement or a citation."""

    kind: str
    scope: str
    holds: bool | None = None
    """Whether the check came out as stated. Only a citation, which checks nothing, may leave it out."""

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"the kind of evidence is one of {', '.join(KINDS)}; got {self.kind!r}")
        if self.holds is None:
            return
        # A list of checks, or a function that was not called, would count as true.
        if not isinstance(self.holds, Result | SizeCheck | Finding) and self.holds not in (True, False):
            raise TypeError(f"holds= takes the True or False of a check, got {self.holds!r:.60}")
        object.__setattr__(self, "holds", bool(self.holds))


@dataclass(frozen=True)
class Row:
    name: str
    verdict: str
    scope: str
    """What the verdict covers, or for a failure what went wrong."""
    results: tuple[Result | Student, ...] = ()
    certificates: tuple[Certificate | None, ...] = ()
    """Those of the results. They can pass to another process, which the results and the picture cannot."""
    picture: Callable[[Any], object] | None = None
    up_to: str = ""
    """A last step of the statement that lies outside the logic, and is not checked."""

    @property
    def statement(self) -> str:
        """Rows whose names agree up to a colon are parts of one statement."""
        return self.name.partition(": ")[0]

    def certificate_files(self, number: int) -> dict[int, str]:
        """A file name for each result's certificate, given the row's number in the table."""
        stem = f"{number:02}-" + "-".join(re.findall(r"[a-z0-9]+", self.name.lower()))[:60]
        return {
            index: f"{stem}.cert" if len(self.certificates) == 1 else f"{stem}.{index + 1}.cert"
            for index in range(len(self.certificates))
        }

    @property
    def exit_status(self) -> int:
        return {"refuted": 1, "failed": 1, "error": 2, "unknown": 3}.get(self.verdict, 0)


def by_file(rows: Sequence[Row]) -> dict[str, Certificate | None]:
    """The certificate of each result of a table, if it has one, by the name of its file."""
    return {
        name: row.certificates[index]
        for number, row in enumerate(rows, 1)
        for index, name in row.certificate_files(number).items()
    }


collector: ContextVar[Callable[[Row], None] | None] = ContextVar("collector", default=None)


def make_row(name: str, support: Any) -> Row:
    row = _judged(name, support)
    found = (result.certificate for result in row.results)
    return replace(row, certificates=tuple(one and replace(one, cited=()) for one in found))


def _judged(name: str, support: Any) -> Row:
    if isinstance(support, Evidence):
        if support.holds is None and support.kind != "cited":
            return Row(name, "failed", f"{support.scope}; nothing says that it holds, so give holds=")
        return Row(name, "failed" if support.holds is False else support.kind, support.scope)
    parts = tuple(support) if isinstance(support, list | tuple) else (support,)
    if not parts or not all(isinstance(part, Result | Student | SizeCheck) for part in parts):
        raise TypeError(
            "report takes a result of en.prove, en.deepen or .within, a list of them, or an en.Evidence"
        )
    results = tuple(part for part in parts if isinstance(part, Result | Student))
    verdicts = [result for result in results if isinstance(result, Result)]
    checks = [part for part in parts if isinstance(part, SizeCheck)]
    # Whatever is certainly false comes before whatever is undecided.
    for result in verdicts:
        if result.status is Status.REFUTED:
            return Row(name, "refuted", repr(result).removeprefix("refuted").lstrip(": "), results)
    for check in checks:
        if not check:
            return Row(
                name, "failed", f"the architecture ({check.architecture.convention}) {check!r}", results
            )
    for result in verdicts:
        if result.status is Status.UNKNOWN:
            return Row(name, "unknown", result.reason or "", results)
    # The bounds on a count hold at all sizes, so they do not narrow a statement.
    counted = {r: r.statement.unbounded.data for r in verdicts if r.statement.unbounded is not r.statement}
    stated = [counted.get(r) if isinstance(r, Result) else None for r in results]
    proved = [own or r.certificate.statement for own, r in zip(stated, results, strict=True) if r.certificate]
    scopes = [scope(proved)] if results else []
    scopes += ["from bounds on the layout, derived outside the checker"] * bool(counted)
    if checks:
        conventions = ", ".join(dict.fromkeys(check.architecture.convention for check in checks))
        scopes.append(f"architecture ({conventions}) computed for {len(checks)} listed net(s) only")
    return Row(name, "proved" if results else "computed", "; ".join(scopes), results)


def report(
    name: str, support: Any, *, up_to: str = "", picture: Callable[[Any], object] | None = None
) -> None:
    """Add a row to the table of `exactnets prove`: a result or size check, a list of them, or an `Evidence`.

    Under plain Python the row is printed, and one that does not hold ends the script with a failure.
    `up_to` names a last step that is left to the reader. For `--report`, `picture` draws on matplotlib Axes,
    and may return a caption.
    """
    row = make_row(str(name), support)
    reach = f"{row.scope}; up to {up_to}" if up_to and not row.exit_status else row.scope
    row = replace(row, scope=reach, picture=picture, up_to=up_to)
    if collect := collector.get():
        collect(row)
        return
    print(f"{row.name}: {row.verdict} ({row.scope})", flush=True)
    if row.exit_status:
        raise SystemExit(row.exit_status)
