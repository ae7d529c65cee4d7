"""`exactnets prove`: run proof scripts and print the table of their statements."""

import argparse
import json
import math
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from exactnets.cli import status


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser("prove", help="run proof scripts and tabulate their statements")
    parser.add_argument("scripts", nargs="*", type=Path, metavar="SCRIPT", help="default: the bundled proofs")
    parser.add_argument("--certificates", type=Path, metavar="DIR", help="save each certificate there")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="write a page to send to a referee")
    parser.add_argument(
        "--lean", type=Path, metavar="DIR", help="write Lean files there, and run Lean on each"
    )
    parser.add_argument(
        "--lean-timeout", type=float, default=600, metavar="S", help="to write one, and to run one (600)"
    )
    parser.add_argument("--all", action="store_true", help="list each part of the bundled statements")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from exactnets.lean.running import Lean
    from exactnets.reporting import scripts
    from exactnets.reporting.rows import by_file
    from exactnets.reporting.summary import summarise
    from exactnets.reporting.table import print_summary, print_table

    headings, titles = ({}, {}) if arguments.scripts else scripts.index()
    paths = arguments.scripts or list(headings)
    for path in paths:
        scripts.require_script(path)
    if arguments.report and (
        arguments.report.suffix.lower() != ".html" or not arguments.report.parent.is_dir()
    ):
        raise ValueError(
            f"--report takes the name of an .html file in a folder that exists, got {arguments.report}"
        )
    if not 0 < arguments.lean_timeout < math.inf:
        raise ValueError(
            f"--lean-timeout must be a positive number of seconds, got {arguments.lean_timeout:g}"
        )
    if lean := Lean.find() if arguments.lean else None:
        arguments.lean.mkdir(parents=True, exist_ok=True)
    # A user's scripts may read what those before them wrote.
    run_bundled = scripts.run_together if arguments.report else scripts.run_apart
    runs = map(scripts.run, paths) if arguments.scripts else run_bundled(paths)
    sections = []
    for path, found in zip(_announced(paths), runs, strict=True):
        command = shlex.join(["exactnets", "prove", *([path.name] if arguments.scripts else [])])
        sections.append((path, command, found))
    rows = [timed for _, _, timed_rows in sections for timed in timed_rows]
    headed = [(headings.get(path, path.name), row) for path, _, found in sections for row, _ in found]
    summary = summarise(headed, titles)

    errors = [row for row, _ in rows if row.verdict == "error"]
    for row in errors:
        print(f"exactnets: error: {row.name}:", *row.scope.split(), file=sys.stderr)
    if errors:
        # What ran before a fault is still shown, unless a file proved nothing at all. No file is written.
        if not arguments.json and all(found[0][0].verdict != "error" for _, _, found in sections):
            print_table(rows)
        return status.BAD_INPUT
    faults: list[OSError] = []
    records = [
        {"statement": row.name, "verdict": row.verdict, "scope": row.scope, "seconds": seconds}
        | {
            "certificates": _save(row, number, arguments.certificates, faults)
            if arguments.certificates
            else []
        }
        for number, (row, seconds) in enumerate(rows, 1)
    ]
    exports, statuses = {}, [row.exit_status for row, _ in rows]
    if lean:
        from exactnets.cli import lean_files

        certificates = by_file([row for row, _ in rows])
        exports = lean_files.replay_all(certificates, arguments.lean, lean, arguments.lean_timeout, faults)
        statuses += [lean_files.STATUSES.get(own.verdict, status.SUCCESS) for _, own in exports.values()]
        for number, (row, _) in enumerate(rows, 1):
            names = [name for name in row.certificate_files(number).values() if name in exports]
            records[number - 1]["lean"] = [lean_files.record(n, exports[n], arguments.lean) for n in names]
    if arguments.report:
        from exactnets.reporting.page import page
        from exactnets.runtime.atomic import write_atomically

        with write_atomically(arguments.report) as file:
            file.write(page(sections, summary, exports).encode(errors="replace"))
    if arguments.json:
        print(json.dumps(records, indent=2))
    elif arguments.scripts or arguments.all:
        print_table(rows)
    else:
        print_summary(summary)
    if lean and not arguments.json:
        print(f"\n{lean_files.summary(exports, arguments.lean, lean)}")
    for fault in faults:
        print(f"exactnets: error: {fault.filename}: {fault.strerror}", file=sys.stderr)
    if faults:
        return status.BAD_INPUT
    return min(filter(None, statuses), default=status.SUCCESS)


def _announced(paths: list[Path]) -> Iterator[Path]:
    for path in paths:
        if sys.stderr.isatty():
            print(f"running {path.name}", file=sys.stderr)
        yield path


def _save(row: Any, number: int, folder: Path, faults: list[OSError]) -> list[str]:
    """The files that were written. One that fails goes into `faults`, so that the rest of the run is kept."""
    from exactnets.cli.certificate_files import update_certificate

    folder.mkdir(parents=True, exist_ok=True)
    saved = []
    for index, name in row.certificate_files(number).items():
        try:
            update_certificate(folder / name, certificate := row.certificates[index])
        except OSError as error:
            faults.append(error)
        else:
            saved += [str(folder / name)] if certificate else []
    return saved
