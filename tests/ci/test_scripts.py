"""What `.ci/run` and `make bench` decide before and after the real work."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DECLARED = runpy.run_path(str(ROOT / ".ci" / "declared.py"))


def test_the_lowest_versions_are_those_of_the_requirements_and_the_extras():
    extras = {"dask": ["dask[distributed]>=2024.8"], "dev": ["ruff"]}
    project = {"dependencies": ["python-flint>=0.8"], "optional-dependencies": extras}
    assert DECLARED["lowest"](project).split() == ["python-flint==0.8", "dask==2024.8"]
    assert DECLARED["extras"](project) == "dask,dev"


@pytest.mark.parametrize("requirement", ["numpy", "numpy<3", "numpy>1"])
def test_a_requirement_needs_a_lowest_version(requirement):
    with pytest.raises(SystemExit, match="NAME>=VERSION"):
        DECLARED["pinned"](requirement)


@pytest.mark.parametrize(
    ("data", "steps", "message"),
    [("", [], "CI needs the data sets"), ("absent", [], "no folder"), (".", ["test"], "no step test")],
)
def test_ci_refuses_to_start(tmp_path, data, steps, message):
    script = shutil.copytree(ROOT / ".ci", tmp_path / "clone" / ".ci") / "run"
    settings = os.environ | {"CI": "true", "EXACTNETS_DATA": data}
    done = subprocess.run(["bash", script, *steps], env=settings, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "") and message in done.stderr


def test_the_benchmarks_go_on_past_a_failure_and_end_with_what_they_left_out(tmp_path):
    shutil.copy(ROOT / "benchmarks" / "__main__.py", tmp_path)
    (tmp_path / "first.py").write_text("raise SystemExit(3)")
    (tmp_path / "second.py").write_text("print('left out: wine; fetch it'); print('a figure')")

    def run(*names):
        return subprocess.run([sys.executable, tmp_path, *names], capture_output=True, text=True)

    done = run()
    assert done.returncode == 1 and done.stderr == "failed: first.py\n"
    assert "a figure" in done.stdout and done.stdout.endswith("left out: wine; fetch it\n")
    assert run("second").returncode == 0
    assert "first, second" in run("third").stderr


def test_a_shortened_benchmark_says_how_to_run_it_in_full(tmp_path):
    shutil.copy(ROOT / "benchmarks" / "__main__.py", tmp_path)
    (tmp_path / "estimates.py").write_text("import sys; print(*sys.argv[1:])")
    out = subprocess.check_output([sys.executable, tmp_path], text=True)
    assert "--seeds 3" in out and out.endswith("run python benchmarks/estimates.py\n")
