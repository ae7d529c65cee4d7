"""`exactnets check`: replay a certificate and print what it proves."""

import argparse
import json
import sys
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from exactnets.cli import query_options, status, worker_options
from exactnets.runtime.budget import Budget, OutOfTime

Confirm = Callable[[Any, dict[str, bytes]], str]
"""Given a statement and its arrays, rejects one about something else, or returns lines to print after it."""


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser("check", help="check a certificate and print what it proves")
    parser.add_argument("certificate", type=Path, metavar="CERTIFICATE")
    query_options.add_options(parser, "confirm that the claim is about this net")
    parser.add_argument(
        "--query", type=Path, metavar="Q", help="confirm that it shows this VNN-LIB query unsat"
    )
    parser.add_argument("--reference", action="store_true", help="use the standard library alone")
    parser.add_argument("--lean", action="store_true", help="have Lean 4 check the proof too")
    parser.add_argument(
        "--timeout", type=float, default=3600, metavar="S", help="give up after S seconds (3600)"
    )
    parser.add_argument(
        "--memory",
        type=float,
        metavar="GB",
        help="give up past GB gigabytes in the main process (half of this machine's)",
    )
    worker_options.add_options(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from exactnets import checker
    from exactnets.runtime.tasks import Timed, checked

    if arguments.memory is not None and not arguments.memory > 0:
        raise ValueError(f"--memory must be a positive number of gigabytes, got {arguments.memory:g}")
    if arguments.reference and (arguments.scheduler or arguments.workers):
        raise ValueError("--reference trusts no other process; leave out --scheduler and --workers")
    budget = Budget(arguments.timeout)
    budget.clock.limit_memory(arguments.memory)
    workers = (
        nullcontext() if arguments.reference else worker_options.open_executor(arguments, budget.timeout)
    )

    second: dict[str, Any] = {}
    try:
        with workers as executor, budget:
            lean = _find_lean(budget) if arguments.lean else None
            budget.activity = "reading the files"
            confirm = (
                _query_test(arguments, budget.tick) if arguments.query else _net_test(arguments, budget.tick)
            )
            data = checker.read(arguments.certificate)
            budget.activity = "checking the proof"
            statement = checked(
                data,
                reference=arguments.reference,
                tick=budget.tick,
                executor=executor and Timed(executor, budget),
            )
            budget.activity = "comparing the statement"
            about = confirm(statement, data.get("arrays", {}))
            used = "" if arguments.json else f"\n{checker.trusted_parts(data)}"
            verdict, text, outcome = "accepted", checker.describe(statement) + used + about, status.SUCCESS
            if lean:
                second = _ask_lean(lean, data, budget)
                verdict, text, outcome = _with_lean(second, text, is_json=arguments.json)
    except checker.Rejected as error:
        verdict, text, outcome = "rejected", str(error), status.FAILED
    except OutOfTime as error:
        verdict, text, outcome = "undecided", f"{error}; raise --timeout", status.UNDECIDED
    except MemoryError:
        verdict, text, outcome = "undecided", "the check ran out of memory; raise --memory", status.UNDECIDED
    except (BrokenExecutor, CancelledError) as error:
        verdict, text, outcome = (
            "undecided",
            f"the workers failed: {str(error) or 'their tasks were cancelled'}",
            status.UNDECIDED,
        )
    if arguments.json:
        found = (
            {"reason": text} if outcome else {"statement": text, "extensions": checker.extensions_used(data)}
        )
        json.dump({"verdict": verdict, **found, **({"lean": second} if second else {})}, sys.stdout, indent=2)
        print()
    else:
        print(verdict, text, sep=": " if outcome else "\n")
    return outcome


def _find_lean(budget: Budget) -> Any:
    from exactnets.lean.running import Lean

    budget.activity = "looking for Lean"
    return Lean.find()


def _ask_lean(lean: Any, data: Any, budget: Budget) -> dict[str, Any]:
    from exactnets.lean.exporting import replayed

    return vars(replayed(data, lean, budget)) | {"version": lean.version}


def _with_lean(said: dict[str, Any], text: str, *, is_json: bool) -> tuple[str, str, int]:
    """The verdict, text and status of a certificate that our own checker has accepted."""
    name, ours = f"Lean {said['version']}", "our checker accepts the proof, but"
    if said["verdict"] == "accepted":
        line = f"\n{name} accepts it too, with these axioms: {', '.join(said['axioms']) or 'none'}"
        return "accepted", text + ("" if is_json else line), status.SUCCESS
    if said["verdict"] == "rejected":
        return "rejected", f"{ours} {name} does not: {said['reason']}", status.FAILED
    return "undecided", f"{ours} Lean gives no verdict: {said['reason']}", status.UNDECIDED


def _net_test(arguments: argparse.Namespace, tick: Callable[[], None]) -> Confirm:
    from exactnets.checker import Rejected, name_of
    from exactnets.checker.logic import Context
    from exactnets.formats.files import load_encoded

    nets = {path: load_encoded(path, header=arguments.nnet_header != "ignore") for path in arguments.network}

    def confirm(statement: Any, arrays: dict[str, bytes]) -> str:
        lines = ""
        for path, (net, own, has_head) in nets.items():
            if (name := name_of(statement, net, Context(tick, arrays | own, arguments.reference))) is None:
                raise Rejected(f"the proof holds, but its claim is not about the weights in {path}")
            # A claim may say much of one net and nothing of another, so tell which is the user's.
            lines += f"\nwhere {name} is the net in {path}" + ", before its final function" * has_head
            lines += _header_note(arguments, [Path(path)])
        return lines

    return confirm


def _query_test(arguments: argparse.Namespace, tick: Callable[[], None]) -> Confirm:
    """The like for a query, which is translated again as `verify` does it."""
    from exactnets.checker import is_same_statement, require
    from exactnets.checker.logic import Context
    from exactnets.formats.vnnlib.reader import read_vnnlib
    from exactnets.prover.statement import Statement
    from exactnets.verification.networks import bind
    from exactnets.verification.translation import translate

    networks = query_options.networks(arguments.network)
    query = read_vnnlib(arguments.query, as_real=arguments.as_real, tick=tick)
    models = bind(query, query_options.models(networks, arguments.nnet_header))
    claim, domain, _ = translate(query, models)
    wanted, files = (
        Statement(claim, domain),
        f"{arguments.query} on {', '.join(arguments.network)}",
    )

    def confirm(statement: Any, arrays: dict[str, bytes]) -> str:
        context = Context(tick, arrays | wanted.arrays, arguments.reference)
        require(
            is_same_statement(wanted.data, statement, context),
            f"the proof holds, but its statement is not that of {files}",
        )
        return f"\nso {files} is unsat over the reals" + _header_note(
            arguments, query_options.paths(networks)
        )

    return confirm


def _header_note(arguments: argparse.Namespace, paths: list[Path]) -> str:
    is_bare = arguments.nnet_header == "ignore" and any(path.suffix.lower() == ".nnet" for path in paths)
    return ", without the .nnet header's clamping and rescaling" * is_bare
