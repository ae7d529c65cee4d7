"""A picture for a row of the report: the script's own, or one of the row's first small instance."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from io import BytesIO
from typing import Any

from matplotlib.figure import Figure

from exactnets.core import graph
from exactnets.core.claims import Comparison, walk_logic
from exactnets.core.domain import as_domain, box
from exactnets.core.expr import Constant, Variable
from exactnets.deepening.student import Student
from exactnets.display.plots import FIGURE, plot
from exactnets.prover.result import Result
from exactnets.prover.scheduler import within
from exactnets.reporting.rows import Row
from exactnets.runtime.budget import DEFAULT_TIMEOUT, SECOND, Budget, Undecided

SHOWN_SIZE, SHOWN_LENGTH, WINDOW = 2, 1, 3
_MOST_WORK = 3 * SECOND


def illustrate(row: Row) -> tuple[bytes, str] | None:
    """A PNG and its caption, or None if the row has nothing in one or two variables to show."""
    drawings: list[Callable[[Any], Any]] = [row.picture] if row.picture else []
    drawings += [partial(_draw, result) for result in row.results[:2]]
    for draw in drawings:
        figure = Figure(**FIGURE)
        # Most statements have no picture, and `plot` says so by refusing. A script's own must not fail.
        with suppress(*(() if draw is row.picture else (ValueError, Undecided))):
            caption = draw(figure.subplots())
            figure.savefig(file := BytesIO(), format="png", dpi=130, bbox_inches="tight")
            return file.getvalue(), caption if isinstance(caption, str) else ""
    return None


def _plot(f: Any, **options: Any) -> None:
    with Budget(DEFAULT_TIMEOUT) as budget:
        if not within(_MOST_WORK, partial(plot, f, **options), budget):
            raise Undecided("the picture takes too long")


def _draw(result: Result | Student, ax: Any) -> str:
    if isinstance(result, Student):
        _plot(result.net, on=result.domain, against=result.teacher, ax=ax)
        return "The student against its teacher."
    statement = result.statement
    if result.counterexample is not None:
        _plot(result, ax=ax)
        return "The two sides of what fails, with the counterexample."
    if any(unknown.sort not in ("size", "integer", "sequence") for unknown in statement.unknowns):
        raise ValueError("no one table or function stands for all")
    runs = graph.bindings(
        {
            unknown: [Variable(f"{unknown.name}{index}") for index in range(SHOWN_LENGTH)]
            if unknown.sort == "sequence"
            else SHOWN_SIZE
            for unknown in statement.unknowns
        }
    )
    condition, claim = graph.substitute([statement.domain.condition, statement.claim], runs)
    claims = walk_logic([claim])
    comparisons = [node for node in claims if isinstance(node, Comparison)]
    longest = max(comparisons, key=lambda comparison: len(graph.walk([comparison])))
    left, right = sorted(longest.children, key=lambda side: isinstance(side, Constant))
    axes = [symbol for symbol in graph.symbols([condition, longest]) if isinstance(symbol, Variable)]
    ends = {axis: statement.domain.bounds.get(axis, (None, None)) for axis in axes}
    frame = {axis: (-WINDOW, WINDOW) if None in pair else pair for axis, pair in ends.items()}
    against = None if isinstance(right, Constant) else right
    _plot(left, on=box(frame) & as_domain(condition), against=against, ax=ax)
    sizes = [
        f"{unknown!r} of length {SHOWN_LENGTH}"
        if unknown.sort == "sequence"
        else f"{unknown!r} = {SHOWN_SIZE}"
        for unknown in runs
    ]
    return "The longest term that the statement compares" + (
        f", for {' and '.join(sizes)}." if sizes else "."
    )
