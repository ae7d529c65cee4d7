"""The table of statements, on a terminal or in a file."""

import sys
from collections.abc import Mapping

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from exactnets.reporting.scripts import Timed
from exactnets.reporting.summary import LEGEND, Line

_COLOURS = {0: "green", 1: "red", 2: "red", 3: "yellow"}
_COLUMNS, _NAMES = 80, 42


def print_table(rows: Timed) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for title in ("Statement", "Verdict", "Scope"):
        table.add_column(title, overflow="fold", no_wrap=title == "Verdict")
    table.add_column("Time", justify="right", no_wrap=True)
    for row, seconds in rows:
        # Text, so that brackets in a user's names are not read as markup.
        table.add_row(
            Text(row.name), Text(row.verdict, _COLOURS[row.exit_status]), Text(row.scope), f"{seconds:.2f} s"
        )
    Console(width=None if sys.stdout.isatty() else 1_000).print(table)


def print_summary(groups: Mapping[str, list[Line]]) -> None:
    console, lines = Console(width=_COLUMNS), [line for group in groups.values() for line in group]
    steps = list(dict.fromkeys(step for line in lines for step in line.up_to))
    for heading, group in groups.items():
        console.print(Text(heading, "bold"))
        width = max(len(line.statement) for line in group)
        for line in group:
            notes = [f"[{steps.index(step) + 1}]" for step in line.up_to]
            notes += [f"+{line.uncertified}"] if line.uncertified else []
            evidence = Text(line.evidence, _COLOURS[line.strongest.exit_status])
            name = f"  {line.statement:{width}}  {line.title}".ljust(_NAMES) + " "
            console.print(Text.assemble(name, evidence, *(f" {note}" for note in notes)))
        console.print()
    notes = [LEGEND, "+ other parts of the statement, which have no certificate"]
    notes += [f"[{number}] up to {step}" for number, step in enumerate(steps, 1)]
    console.print(Text("\n".join([*notes, "`exactnets prove --all` lists every part, with its scope."])))
