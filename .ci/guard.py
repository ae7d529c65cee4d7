"""A pytest plugin that fails the run if a test did not run, unless `EXPECTED` says why.

It sees skips of tests and of modules, xfails, deselected tests, skipped examples of doctests, and files that hold tests
and ran none, as when they are ignored.
"""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pytest


class Expected(NamedTuple):
    when: str
    """One of `circumstances`."""
    pattern: str
    """Searched for in "place: reason"."""
    why: str


EXPECTED = [
    Expected("no data", r": set EXACTNETS_DATA", "THE DATA SETS ARE MISSING, SO THIS RUN IS INCOMPLETE"),
    Expected("lowest", r": could not import 'torch'", "the oldest PyTorch comes with gigabytes of CUDA"),
    Expected("not Linux", r": (needs fork|measures memory as Linux does)", "these need Linux"),
]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--lowest", action="store_true", help="expect the skips of the run at the lowest versions"
    )


def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Guard(config))


def pytest_deselected(items: Sequence[pytest.Item]) -> None:
    """As skips, since xdist's workers pass those on."""
    for item in items:
        report = pytest.CollectReport(item.nodeid, "skipped", (item.nodeid, 0, "deselected"), [])
        item.ihook.pytest_collectreport(report=report)


def circumstances(config: pytest.Config) -> set[str]:
    holds = {
        "no data": not os.environ.get("EXACTNETS_DATA"),
        "lowest": config.getoption("lowest"),
        "not Linux": sys.platform != "linux",
    }
    return {name for name in holds if holds[name]}


class Guard:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.files_seen: set[str] = set()
        self.not_run: set[str] = set()
        self.by_cause: dict[str | None, list[str]] = defaultdict(list)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.pytest_runtest_logreport(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        self.files_seen.add(report.fspath)
        if hasattr(report, "wasxfail"):
            self.not_run.add(f"{report.nodeid}: xfail {report.wasxfail}")
        elif report.skipped:
            self.not_run.add(f"{report.nodeid}: {report.longrepr[2].removeprefix('Skipped: ')}")

    def unreported(self) -> Iterator[str]:
        """What pytest passes over in silence, from the text of the files that it was given."""
        for argument in self.config.args:
            top = Path(argument.split("::")[0]).resolve()
            for path in [*top.rglob("*.py"), *top.rglob("*.md")] if top.is_dir() else [top]:
                name, text = path.relative_to(self.config.rootpath).as_posix(), path.read_text("utf-8")
                if name not in self.files_seen and re.search(
                    r"^(\s*>>> |def test_|class Test)", text, re.MULTILINE
                ):
                    yield f"{name}: it holds tests, and none ran"
                for example in re.findall(r"^\s*(?:>>>|\.\.\.) (.*doctest:.*\+SKIP)", text, re.MULTILINE):
                    yield f"{name}: {example}"

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.OK:
            self.not_run.update(self.unreported())
        expected = [entry for entry in EXPECTED if entry.when in circumstances(self.config)]
        for line in sorted(self.not_run):
            why = next((entry.why for entry in expected if re.search(entry.pattern, line)), None)
            self.by_cause[why].append(line)
        if None in self.by_cause:
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        for why, lines in self.by_cause.items():
            title = (
                f"not run, as expected: {why}" if why else "FAILED: not run, and not expected by .ci/guard.py"
            )
            terminalreporter.section(title, red=not why, yellow=bool(why))
            terminalreporter.line("\n".join(lines))
