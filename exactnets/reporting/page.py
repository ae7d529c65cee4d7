"""The report: one HTML page with no outside parts, for an author to send to a referee."""

import ast
import gzip
from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from exactnets.checker import to_bytes
from exactnets.display.latex import statement_latex
from exactnets.lean.exporting import Export, export_all
from exactnets.lean.running import TESTED_VERSION
from exactnets.prover.result import Result
from exactnets.reporting.illustrations import illustrate
from exactnets.reporting.mathml import mathml_lines
from exactnets.reporting.rows import Row, by_file
from exactnets.reporting.scripts import Timed
from exactnets.reporting.summary import LEGEND, Line

MAX_EMBEDDED_BYTES = 4_000_000
MAX_PLAIN_LEAN_BYTES, MAX_ALL_LEAN_BYTES, LEAN_SECONDS = 50_000, 10_000_000, 3
"""A longer Lean file is compressed; all of them together get so much room; and each so long to be written."""
MAX_LATEX, MAX_TEXT = 6_000, 4_000

EVIDENCE = {
    "proved": "The checker accepted a certificate for the whole domain.",
    "refuted": "A counterexample was evaluated exactly.",
    "computed": "An exact computation, with no certificate.",
    "enclosed": "A rigorous bound in interval or ball arithmetic, with no certificate.",
    "measured": "A numerical experiment. It supports the statement and does not prove it.",
    "cited": "Taken from its source, and not checked here.",
    "unknown": "Neither proved nor refuted.",
    "failed": "A check of the script did not hold.",
    "error": "The script stopped with an error.",
}


def page(
    sections: Sequence[tuple[Path, str, Timed]],
    summary: Mapping[str, list[Line]],
    exports: Mapping[str, Export] | None = None,
) -> str:
    """A section is a script, the command that reruns it, and its rows. Lean files are written unless given."""
    if not exports:
        certificates = by_file([row for _, _, rows in sections for row, _ in rows])
        exports = export_all({name: own.data for name, own in certificates.items() if own}, LEAN_SECONDS)
    shown, number = [], 0
    for script, command, rows in sections:
        source = script.read_bytes()
        title, _, text = (ast.get_docstring(ast.parse(source)) or script.name).partition("\n\n")
        entries = [_entry(row, number := number + 1, seconds) for row, seconds in rows]
        shown.append({"title": title, "text": text.split("\n\n"), "rows": entries, "command": command})
        shown[-1]["source"] = source.decode(errors="replace")
    verdicts = Counter(row.verdict for _, _, rows in sections for row, _ in rows)
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(template).render(
        sections=shown,
        summary=summary,
        legend=LEGEND,
        lean_version=TESTED_VERSION,
        lean=_lean_offers(exports),
        verdicts=verdicts,
        evidence=EVIDENCE,
        version=version("exactnets"),
    )


def _lean_offers(exports: Mapping[str, Export]) -> dict[str, dict[str, Any]]:
    """The smallest files get the room first."""
    offers, room = {}, MAX_ALL_LEAN_BYTES
    for name, (content, outcome) in sorted(exports.items(), key=lambda entry: len(entry[1].content)):
        is_packed = len(content) > MAX_PLAIN_LEAN_BYTES
        data = gzip.compress(content, compresslevel=6, mtime=0) if is_packed else content
        data = data if len(data) <= min(room, MAX_EMBEDDED_BYTES) else b""
        room -= len(data)
        offers[name] = {
            "file": Path(name).with_suffix(".lean").name,
            "is_packed": is_packed,
            "is_written": bool(content),
            "data": b64encode(data).decode(),
            "outcome": outcome,
        }
    return offers


def _entry(row: Row, number: int, seconds: float) -> dict[str, Any]:
    picture = illustrate(row)
    names = row.certificate_files(number)
    return {
        "number": number,
        "row": row,
        "seconds": seconds,
        "parts": [
            _part(result, names[index] if result.certificate else None)
            for index, result in enumerate(row.results)
        ],
        "picture": picture and b64encode(picture[0]).decode(),
        "caption": picture and picture[1],
    }


def _part(result: Any, file: str | None) -> dict[str, Any]:
    latex = statement_latex(result.statement.data) if isinstance(result, Result) else ""
    part = {
        "math": mathml_lines(latex) if len(latex) <= MAX_LATEX else [],
        "file": file,
        "text": "",
        "data": "",
    }
    if result.certificate:
        text, data = str(result.certificate), to_bytes(result.certificate.data)
        part["text"] = text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]} ..."
        part["data"] = b64encode(data).decode() if len(data) <= MAX_EMBEDDED_BYTES else ""
    return part
