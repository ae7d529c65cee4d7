"""The `exactnets` command.

A command is a module whose `register(subparsers)` adds a parser and sets `run`, a function from the parsed
arguments to an exit status. Its heavy imports go inside `run`: `check --reference` must load none of them.
"""

import argparse
import atexit
import gc
import os
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from exactnets.cli import (
    check,
    convert,
    deepen,
    eval,
    experiment,
    info,
    lean,
    plot,
    prove,
    radius,
    status,
    supports,
    verify,
)
from exactnets.runtime.budget import Undecided

COMMANDS = (prove, check, lean, verify, radius, supports, info, eval, deepen, convert, plot, experiment)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    arguments = _parser().parse_args(argv)
    if argv is None and arguments.run in (check.run, verify.run):
        _collect_seldom()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _report("warning", message)
            outcome: int = arguments.run(arguments)
        sys.stdout.flush()
        return outcome
    except KeyboardInterrupt:
        return status.INTERRUPTED
    except BrokenPipeError:
        # Python flushes stdout again at exit, which would print the same error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return status.CLOSED_PIPE
    except Undecided as error:
        _report("undecided", error)
        return status.UNDECIDED
    except OSError as error:
        _report("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except (ValueError, TypeError) as error:
        _report("error", error)
    except MemoryError:
        _report("error", "out of memory; try a smaller input or a larger machine")
    return status.BAD_INPUT


def _collect_seldom() -> None:
    """For a process of our own. A large query makes many objects and no cycles, so looking for those is wasted."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # By itself argparse takes -1/2, -1e3 and -1,0 for options.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        _report("error", f"{message}; see {self.prog} --help")
        raise SystemExit(status.BAD_INPUT)


class _ShowVersion(argparse.Action):
    """Looks the version up only when asked, since that scans the installed packages."""

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import version

        print(version("exactnets"))
        raise SystemExit(status.SUCCESS)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="exactnets",
        description="Check claims about ReLU networks exactly.",
        epilog="Exit status: 0 success, 1 a claim or certificate failed, 2 bad input, 3 undecided.",
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    parser.add_argument("--name", action="version", version="exactnets", help="show the name and exit")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.register(subparsers)
    return parser


def _report(kind: str, message: object) -> None:
    print(f"exactnets: {kind}:", *str(message).split(), file=sys.stderr)
