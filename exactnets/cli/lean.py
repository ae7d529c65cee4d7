"""`exactnets lean`: a certificate as a file for Lean 4."""

import argparse
from pathlib import Path
from typing import Any

from exactnets.cli import status


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "lean",
        help="write a certificate as a Lean theorem with its proof",
        description="Check a certificate, and write one file that needs only Lean 4. Lean need not be installed.",
    )
    parser.add_argument("certificate", type=Path, metavar="CERTIFICATE")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.lean")
    parser.add_argument(
        "--timeout", type=float, default=3600, metavar="S", help="give up after S seconds (3600)"
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from exactnets import checker
    from exactnets.lean.exporting import to_lean
    from exactnets.runtime.atomic import write_atomically
    from exactnets.runtime.budget import Budget, OutOfTime, Undecided

    if arguments.output.suffix != ".lean" or not arguments.output.parent.is_dir():
        raise ValueError(f"-o takes the name of a .lean file in a folder that exists, got {arguments.output}")
    budget = Budget(arguments.timeout)
    budget.clock.limit_memory()
    try:
        with budget:
            budget.activity = "reading the certificate"
            text = to_lean(checker.read(arguments.certificate), budget.timeout)
    except checker.Rejected as error:
        print(f"rejected: {error}")
        return status.FAILED
    except OutOfTime as error:
        raise Undecided(f"{error}; raise --timeout") from None
    except MemoryError:
        raise Undecided(f"memory ran out while {budget.activity}; try a larger machine") from None
    with write_atomically(arguments.output) as file:
        file.write(text.encode())
    return status.SUCCESS
