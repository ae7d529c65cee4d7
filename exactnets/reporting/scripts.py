"""Running proof scripts and gathering their rows."""

import ast
import runpy
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from time import perf_counter

from exactnets.prover.prove import observer
from exactnets.prover.result import Result
from exactnets.reporting.rows import Row, collector, make_row

Timed = list[tuple[Row, float]]


def bundled() -> list[Path]:
    """The project's scripts, in the order of proofs/index.txt. A wheel has them inside the package."""
    package = Path(__file__).resolve().parents[1]
    folder = package / "proofs" if (package / "proofs").is_dir() else package.parent / "proofs"
    return [folder / name for name in (folder / "index.txt").read_text(encoding="utf-8").split()]


def require_script(path: Path) -> None:
    """Refuse another kind of file before any script runs."""
    source = path.read_bytes()
    try:
        compile(source, path, "exec")
    except (SyntaxError, ValueError) as error:
        raise ValueError(f"{path} is not a Python script: {error}") from None
    # JSON and most tables are valid Python too.
    if not any(
        isinstance(node, ast.Call | ast.Import | ast.ImportFrom) for node in ast.walk(ast.parse(source))
    ):
        raise ValueError(
            f"{path} is empty or is not a proof script; write one that calls en.prove or en.report"
        )


def run(script: Path) -> Timed:
    """The rows that a script reports, each with the time since the one before.

    If it reports none, each call of `en.prove` makes a row. What it prints goes to stderr.
    """
    rows: Timed = []
    calls: Timed = []
    last = perf_counter()

    def collect(row: Row) -> None:
        nonlocal last
        rows.append((row, perf_counter() - last))
        last = perf_counter()

    def observe(result: Result) -> None:
        lines = [frame.lineno for frame in traceback.extract_stack() if frame.filename == str(script)]
        calls.append((make_row(f"{script.name}:{lines[0] if lines else '?'}", result), result.seconds))

    tokens = collector.set(collect), observer.set(observe)
    arguments, path, modules = sys.argv, list(sys.path), set(sys.modules)
    sys.argv, folder = [str(script)], script.resolve().parent
    sys.path.insert(0, str(folder))
    failure = None
    try:
        with redirect_stdout(sys.stderr):
            runpy.run_path(str(script), run_name="__main__")
    except SystemExit as error:
        failure = Row(script.name, "failed", f"the script exited with {error.code!r}") if error.code else None
    except Exception as error:  # The script is the user's: any error of it is bad input, not our crash.
        lines = [
            frame.lineno
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename == str(script)
        ]
        cause = f"{f'line {lines[-1]}: ' if lines else ''}{type(error).__name__}: {error}"
        failure = Row(script.name, "failed" if isinstance(error, AssertionError) else "error", cause)
    finally:
        collector.reset(tokens[0])
        observer.reset(tokens[1])
        sys.argv, sys.path[:] = arguments, path
        # Another script, in another folder, may have a neighbour of the same name.
        for name in set(sys.modules) - modules:
            if Path(getattr(sys.modules[name], "__file__", None) or "").parent == folder:
                del sys.modules[name]
    if not (rows or calls or failure):
        failure = Row(script.name, "error", "the script proves nothing; call en.prove or en.report in it")
    return (rows or calls) + ([(failure, perf_counter() - last)] if failure else [])
