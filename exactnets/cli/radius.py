"""`exactnets radius`: how far a point is from the nearest one that a classifier answers otherwise."""

from __future__ import annotations

import argparse
import json
import math
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from exactnets.cli import status, worker_options
from exactnets.cli.table_options import TABLE_FILE, add_matching_options, read_for
from exactnets.runtime.budget import DEFAULT_TIMEOUT, Budget

if TYPE_CHECKING:
    from exactnets.analysis.answers import Extremum


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "radius",
        help="certify how far a point is from a change of class",
        description="Print the robust radius: exact, or else between a certified bound and a witness's distance.",
    )
    parser.add_argument("net", type=Path, metavar="NET")
    parser.add_argument("point", metavar="POINT", help=f"numbers with commas between, or {TABLE_FILE}")
    parser.add_argument("--row", type=int, metavar="N", help="the file's row, from 1, if it has several")
    parser.add_argument("--norm", choices=["inf", "1"], default="inf", help="default: inf")
    parser.add_argument("--label", type=int, metavar="K", help="the class, from 0 (the net's answer)")
    parser.add_argument("--within", nargs=2, metavar=("LOW", "HIGH"), help="keep each input in this interval")
    parser.add_argument("--timeout", type=float, default=DEFAULT_TIMEOUT, metavar="S", help="default: 60")
    parser.add_argument("--certificate", type=Path, metavar="FILE", help="save the lower bound's certificate")
    worker_options.add_options(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object, with the witness")
    add_matching_options(parser, "reading the point's file")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from exactnets.analysis.radius import robust_radius
    from exactnets.cli.certificate_files import require_writable, update_certificate
    from exactnets.formats.files import load

    budget = Budget(arguments.timeout)
    if arguments.certificate:
        require_writable(arguments.certificate, [arguments.net, Path(arguments.point[:4000])])
    with worker_options.open_executor(arguments, budget.timeout) as executor:
        with budget:
            budget.activity = "reading the net and the point"
            net = load(arguments.net)
            point = _point(net, arguments)
        found = robust_radius(
            net,
            point,
            float(arguments.norm),
            label=arguments.label,
            on=arguments.within,
            timeout=max(round(budget.left, 1), 0.1),
            executor=executor,
        )
    if arguments.certificate:
        update_certificate(arguments.certificate, found.certificate, is_named=True)
        if not found.certificate:
            note = f"no radius above 0 was proved, so there is no certificate in {arguments.certificate}"
            print("exactnets: note:", note, file=sys.stderr)
    print(
        json.dumps(_as_json(found, budget.elapsed), indent=2) if arguments.json else _as_line(found),
        flush=True,
    )
    return status.UNDECIDED if found.reason and not found.certificate else status.SUCCESS


def _point(net: Any, arguments: argparse.Namespace) -> Any:
    from exactnets.core.numbers import Q

    if not os.path.exists(arguments.point):
        try:
            point = [Q(text.strip()) for text in arguments.point.split(",")]
        except ValueError:
            raise ValueError(
                f"{arguments.point!r:.80} is neither a file nor numbers such as 0.5,1/3"
            ) from None
        if arguments.row is not None:
            raise ValueError("--row picks from a file; leave it out when the point is given as numbers")
        return point
    rows = read_for(net, arguments.point, arguments).cells
    if arguments.row is None:
        if min(rows.shape) > 1:
            raise ValueError(f"{arguments.point} has {len(rows)} rows; pick one with --row")
        return rows.ravel()
    if not 1 <= arguments.row <= len(rows):
        raise ValueError(f"--row must be from 1 to {len(rows)}, got {arguments.row}")
    return rows[arguments.row - 1]


def _as_line(found: Extremum) -> str:
    from exactnets.prover.statement import show_value

    return f"{found.kind} {show_value(found.value)}" if found.status == "exact" else repr(found)


def _as_json(found: Extremum, seconds: float) -> dict[str, Any]:
    from exactnets.checker import write_ratio

    low, high = (None if end == math.inf else write_ratio(end) for end in (found.low, found.high))
    witness = found.point and list(map(write_ratio, found.point.values()))
    shown = {
        "status": found.status,
        "low": low,
        "high": high,
        "witness": witness,
        "seconds": round(seconds, 3),
    }
    return shown | ({"reason": found.reason} if found.reason else {})
