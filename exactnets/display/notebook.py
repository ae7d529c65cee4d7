"""What Jupyter shows. Text from the user goes inside <code>, escaped, where MathJax does not look."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from exactnets.analysis.answers import Enclosure, Extremum
from exactnets.core.claims import parts
from exactnets.core.domain import Domain
from exactnets.core.encode import page_of
from exactnets.display.latex import to_latex
from exactnets.prover.result import Result, Status
from exactnets.prover.statement import show_point, show_value

# MathJax takes seconds for more than this, and the plain text is cut short anyway.
_MOST_LATEX = 12_000
_GREEN, _RED, _AMBER = "#009e73", "#d55e00", "#b07d00"
_COLOURS = {Status.PROVED: _GREEN, Status.REFUTED: _RED, Status.UNKNOWN: _AMBER}


def latex_view(x: Any) -> str | None:
    """Displayed math, or None if plain text would serve better."""
    if getattr(x, "has_windows", False):
        return None
    latex = to_latex(x)
    return f"$$\n{latex}\n$$" if len(latex) <= _MOST_LATEX else None


def result_view(result: Result) -> str:
    statement, point = result.statement, result.counterexample
    rows = {
        "claim": repr(statement.claim),
        "for all": _sorts(statement.symbols),
        "on": _domain(statement.domain),
        "counterexample": show_point(point) if point else None,
        "fails": None if result.failed is None or result.failed is statement.claim else repr(result.failed),
        "by": show_value(result.violation) if result.violation else None,
        "reason": result.reason,
    }
    return _card(result.status.value, _COLOURS[result.status], rows)


def extremum_view(extremum: Extremum) -> str:
    is_enclosed = extremum.status == "enclosed"
    rows = {
        "of": repr(extremum.objective),
        "over": _sorts([*extremum.domain.variables, *extremum.objective.variables]),
        "on": _domain(extremum.domain),
        "value": None if extremum.value is None else show_value(extremum.value),
        "lies in": repr(Enclosure(extremum.low, extremum.high)) if is_enclosed else None,
        {True: "attained at", False: "approached at", None: "best point"}[extremum.attained]: (
            show_point(extremum.point) if extremum.point else None
        ),
        "reason": extremum.reason,
    }
    return _card(
        f"{extremum.kind}: {extremum.status}", _AMBER if extremum.status == "unknown" else _GREEN, rows
    )


def _sorts(symbols: Sequence[Any]) -> str | None:
    page, _ = page_of([], symbols=symbols)
    return page.sorts(page.variables) or None


def _domain(domain: Domain) -> str | None:
    return repr(domain.condition) if parts(domain.condition) else None


def _card(heading: str, colour: str, rows: Mapping[str, str | None]) -> str:
    cell = 'style="text-align:left;vertical-align:top"'
    body = "".join(
        f'<tr><th {cell}>{label}</th><td {cell}><code style="white-space:pre-wrap">{escape(text)}</code></td></tr>'
        for label, text in rows.items()
        if text is not None
    )
    return (
        f'<div style="border-left:4px solid {colour};padding-left:0.7em">'
        f'<strong style="color:{colour}">{escape(heading)}</strong><table>{body}</table></div>'
    )
