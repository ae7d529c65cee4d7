"""The table of statements, on a terminal or in a file."""

import sys

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from exactnets.reporting.scripts import Timed

_COLOURS = {0: "green", 1: "red", 2: "red", 3: "yellow"}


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
