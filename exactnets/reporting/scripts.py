"""Running proof scripts and gathering their rows."""

import ast
import runpy
import sys
import tomllib
import traceback
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from types import ModuleType

from exactnets.core.graph import connected
from exactnets.prover.prove import observer
from exactnets.prover.result import Result
from exactnets.reporting.rows import Row, collector, make_row
from exactnets.runtime.tasks import one_blas_thread
from exactnets.runtime.workers import local_workers

Timed = list[tuple[Row, float]]


def index() -> tuple[dict[Path, str], dict[tuple[str, str], str]]:
    """The project's scripts with their headings, and a title for each heading and statement."""
    package = Path(__file__).resolve().parents[1]
    # A wheel has them inside the package.
    folder = package / "proofs" if (package / "proofs").is_dir() else package.parent / "proofs"
    groups = tomllib.loads((folder / "index.toml").read_text(encoding="utf-8")).items()
    return (
        {folder / name: heading for heading, group in groups for name in group["scripts"]},
        {(heading, name): title for heading, group in groups for name, title in group["titles"].items()},
    )


def bundled() -> list[Path]:
    return list(index()[0])


def run_together(scripts: Sequence[Path]) -> Iterator[Timed]:
    """The rows of each script. One that imports an earlier one takes its results, and does not run it again."""
    finished: dict[Path, ModuleType] = {}
    return (run(script, finished) for script in scripts)


def run_apart(scripts: Sequence[Path]) -> Iterator[Timed]:
    """As `run_together`, on all cores, but with no results or pictures."""
    places = {script: place for place, script in enumerate(scripts)}
    needs = [{places[own] for own in (script, *_imports(script)) if own in places} for script in scripts]
    groups = [[scripts[place] for place in group] for group in connected(needs)]
    found: dict[Path, Timed] = {}
    with local_workers() as workers:
        batches = zip(groups, (workers.map if workers else map)(_run_bare, groups), strict=True)
        for script in scripts:
            while script not in found:
                found.update(zip(*next(batches), strict=True))
            yield found[script]


def _imports(script: Path) -> list[Path]:
    nodes = ast.walk(ast.parse(script.read_bytes()))
    return [script.parent / f"{node.module}.py" for node in nodes if isinstance(node, ast.ImportFrom)]


def _run_bare(scripts: Sequence[Path]) -> list[Timed]:
    with one_blas_thread():
        return [
            [(replace(row, results=(), picture=None), seconds) for row, seconds in rows]
            for rows in run_together(scripts)
        ]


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


def run(script: Path, finished: dict[Path, ModuleType] | None = None) -> Timed:
    """The rows that a script reports, each with the time since the one before.

    If it reports none, each call of `en.prove` makes a row. What it prints goes to stderr. It may import
    those that are `finished`, and then joins them.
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
    finished = {} if finished is None else finished
    for own, module in finished.items():
        if own.parent == folder:
            sys.modules.setdefault(own.stem, module)
    failure = None
    try:
        with redirect_stdout(sys.stderr):
            names = runpy.run_path(str(script), run_name="__main__")
        finished[folder / script.name] = module = ModuleType(script.stem)
        vars(module).update(names, __file__=str(folder / script.name))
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
