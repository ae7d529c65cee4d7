"""The plugin that keeps CI from passing by skipping, on small projects."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CI = Path(__file__).parents[2] / ".ci"
PASSING = "import pytest\ndef test_it(): pass\n"
NEEDS_DATA = "def test_more(): pytest.skip('set EXACTNETS_DATA to the folder of data sets')"
NEEDS_TORCH = "pytest.skip(\"could not import 'torch'\", allow_module_level=True)"
EXAMPLES = ">>> 1\n1\n>>> 2  # doctest: +" + "SKIP\n3\n"
UNEXPECTED = {
    "tests/test_call.py": (PASSING + "def test_b(): pytest.skip('later')", "::test_b: later"),
    "tests/test_mark.py": (
        PASSING + "@pytest.mark.skipif(True, reason='r')\ndef test_b(): pass",
        "::test_b: r",
    ),
    "tests/test_module.py": (PASSING + "pytest.importorskip('absent')", ": could not import 'absent'"),
    "tests/test_xfail.py": (PASSING + "@pytest.mark.xfail\ndef test_b(): assert 0", "::test_b: xfail"),
    "tests/test_xpass.py": (PASSING + "@pytest.mark.xfail\ndef test_b(): pass", "::test_b: xfail"),
    "tests/test_empty.py": (PASSING + "@pytest.mark.parametrize('a', [])\ndef test_b(a): pass", "::test_b["),
    "tests/test_deselected.py": (PASSING + "def test_unwanted(): pass", "::test_unwanted: deselected"),
    "tests/test_ignored.py": (PASSING, ": it holds tests"),
    "tests/misnamed.py": (PASSING, ": it holds tests"),
    "tests/test_data.py": (PASSING + NEEDS_DATA, "::test_more: set EXACTNETS_DATA"),
    "tests/test_torch.py": (PASSING + NEEDS_TORCH, ": could not import 'torch'"),
    "docs/ignored.md": (">>> 1\n1\n", ": it holds tests"),
    "docs/page.md": (EXAMPLES, ": 2  # doctest"),
}


@pytest.fixture
def guarded(tmp_path):
    def run(files, *options, data="somewhere"):
        settings = "[pytest]\ntestpaths = tests docs\naddopts = --doctest-glob=*.md --ignore-glob=*ignored.*"
        for name, text in {"pytest.ini": settings, "tests/test_fine.py": PASSING, **files}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        done = subprocess.run(
            [sys.executable, "-m", "pytest", "-p", "guard", "-p", "no:hypothesispytest", *options],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(CI), "EXACTNETS_DATA": data},
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stdout

    return run


@pytest.mark.parametrize("workers", ["0", "2"])
def test_every_way_of_not_running_is_named_and_fails(guarded, workers):
    files = {name: text for name, (text, _) in UNEXPECTED.items()}
    status, out = guarded(files, "-n", workers, "-k", "not unwanted")
    passed, _, named = out.partition("FAILED: not run")
    assert status == 1 and "FAILURES" not in passed and "test_fine" not in named
    assert [name for name, (_, shown) in UNEXPECTED.items() if name + shown not in named] == []


def test_a_full_run_passes_and_a_failure_stays_one(guarded):
    status, out = guarded({})
    assert status == 0 and "not run" not in out
    assert guarded({"tests/test_false.py": "def test_it(): assert 0"})[0] == 1


def test_without_data_its_skips_alone_are_expected_and_loudly(guarded):
    status, out = guarded({"tests/test_data.py": PASSING + NEEDS_DATA}, data="")
    assert status == 0 and "INCOMPLETE" in out
    assert guarded({"tests/test_torch.py": PASSING + NEEDS_TORCH}, data="")[0] == 1


def test_at_the_lowest_versions_pytorch_alone_may_be_missing(guarded):
    assert guarded({"tests/test_torch.py": PASSING + NEEDS_TORCH}, "--lowest")[0] == 0
    assert guarded({"tests/test_data.py": PASSING + NEEDS_DATA}, "--lowest")[0] == 1
