"""The scripts in vnncomp/, called and judged as the competition's harness does it."""

import ast
import gzip
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from exactnets.cli.main import main
from tests.formats.test_onnx_reader import model

ROOT = Path(__file__).parents[2]
FLAT = "(declare-const X_0 Real) (declare-const X_1 Real) (declare-const Y_0 Real)"
BOX = "(assert (<= 0.1 X_0 0.9)) (assert (<= -0.7 X_1 0.3))"
NETWORK = "(declare-network {} (declare-input {} float32 [1,2]) (declare-output {} float32 [1,1]))"
PAIR = (
    "(vnnlib-version <2.1>)"
    + NETWORK.format("f", "A", "P")
    + NETWORK.format("g", "B", "R")
    + "".join(f"(assert (<= 0 A[0,{i}] 1)) (assert (== A[0,{i}] B[0,{i}]))" for i in (0, 1))
    + "(assert (> P[0,0] R[0,0]))"
)
LIST = "[('f', 'f.onnx'), ('g', 'g net.onnx')]"


def save(name, *steps):
    onnx.save(model(steps, shape=(1, 2)), name)


def output(name, x):
    return float(onnxruntime.InferenceSession(name).run(None, {"x": np.float32([x])})[0].item())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, last in (("f.onnx", 0.7), ("g net.onnx", 0.3)):
        save(
            name,
            ("MatMul", "x", np.float32([[3, -1], [1, 2]])),
            ("Relu", "0"),
            ("MatMul", "1", np.float32([[last], [-2]])),
        )


def script(name, *arguments, folder=ROOT / "vnncomp", **settings):
    environment = os.environ | {"EXACTNETS_PYTHON": sys.executable, "PYTHONPATH": str(ROOT)} | settings
    return subprocess.run(
        [folder / f"{name}.sh", *arguments], env=environment, capture_output=True, text=True
    )


def harness(network, query, timeout="600"):
    """The verdict, and the text after it."""
    Path("q.vnnlib").write_text(query)
    Path("out.txt").write_text("no_result_in_file\n")
    done = script("run_instance", "v1", "category", network, "q.vnnlib", "out.txt", timeout)
    verdict, _, rest = Path("out.txt").read_text().partition("\n")
    assert (done.returncode != 0) == (verdict == "error"), done.stderr
    return verdict, rest


def in_process(network, query):
    Path("q.vnnlib").write_text(query)
    assert main(["verify", "q.vnnlib", "--network", network, "--vnncomp", "out.txt", "--workers", "1"]) == 0
    return Path("out.txt").read_text().partition("\n")[::2]


def flat_witness(text):
    assert re.fullmatch(r"\((\s*\([XY]_\d+ -?[0-9.]+\))+\)\n", text)
    names, values = zip(*re.findall(r"\((\w+) ([^)]+)\)", text), strict=True)
    assert names == ("X_0", "X_1", "Y_0")
    return list(map(float, values))


def test_an_instance_of_version_1():
    assert script("prepare_instance", "v1", "category", "f.onnx", "q.vnnlib").returncode == 0
    assert harness("f.onnx", f"{FLAT} {BOX} (assert (>= Y_0 5))") == ("unsat", "")
    Path("packed.onnx.gz").write_bytes(gzip.compress(Path("f.onnx").read_bytes()))
    verdict, rest = harness("packed.onnx", f"{FLAT} {BOX} (assert (>= Y_0 2))")
    *x, y = flat_witness(rest)
    assert verdict == "sat" and x == np.float32(x).tolist() and 0.1 <= x[0] <= 0.9 and -0.7 <= x[1] <= 0.3
    assert output("f.onnx", x) == y >= 2


def test_an_instance_with_two_networks():
    verdict, rest = harness(LIST, PAIR)
    lines = rest.splitlines()
    assert verdict == "sat" and len(lines) == 10
    assert [lines[k] for k in (0, 3, 5, 8)] == [
        "A real [1,2]",
        "P real [1,1]",
        "B real [1,2]",
        "R real [1,1]",
    ]
    x, (f, g) = list(map(float, lines[1:3])), dict(ast.literal_eval(LIST)).values()
    assert lines[1:3] == lines[6:8] and output(f, x) == float(lines[4]) > float(lines[9]) == output(g, x)


def test_a_batch_may_list_several_networks(capsys):
    Path("q.vnnlib").write_text(PAIR)
    Path("instances.csv").write_text(f'"{LIST}",q.vnnlib,600\n')
    assert main(["verify", "--batch", "instances.csv", "--as-real", "--workers", "1"]) == 0
    assert ",q.vnnlib,sat," in capsys.readouterr().out


def test_the_other_words_of_a_result():
    assert harness("f.onnx", f"{FLAT} {BOX} (assert (>= Y_0 5))", "0.000001") == ("timeout", "")
    assert harness("f.onnx", "(assert") == ("error", "")


@pytest.mark.parametrize("threshold", np.random.default_rng(0).uniform(0.05, 0.3, 8).round(6).tolist())
def test_a_witness_on_the_border_gives_way_to_one_with_a_margin(threshold):
    """A large offset that cancels leaves the floats far coarser than the exact net."""
    save(
        "n.onnx",
        ("Add", "x", 300.0),
        ("Relu", "0"),
        ("Sub", "1", 300.0),
        ("MatMul", "2", np.float32([[1], [1]])),
    )
    high = threshold + 0.001
    verdict, rest = in_process("n.onnx", f"{FLAT} {BOX} (assert (<= {threshold} Y_0 {high}))")
    assert verdict == "sat" and threshold <= output("n.onnx", flat_witness(rest)[:2]) <= high


def test_a_witness_that_floats_lose_is_not_claimed(capsys):
    save(
        "n.onnx", ("Add", "x", 1e9), ("Relu", "0"), ("Sub", "1", 1e9), ("MatMul", "2", np.float32([[1], [1]]))
    )
    assert in_process("n.onnx", f"{FLAT} {BOX} (assert (>= Y_0 0.5))") == ("unknown", "")
    assert "sat over the reals" in capsys.readouterr().err


def test_an_input_that_is_fixed_at_a_decimal_is_printed_as_that():
    verdict, rest = in_process(
        "f.onnx", f"{FLAT} (assert (= X_0 0.1)) (assert (= X_1 0)) (assert (>= Y_0 0))"
    )
    assert verdict == "sat" and rest.startswith("((X_0 0.1)\n (X_1 0.0)\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--network", "f.onnx", "--vnncomp", "f.onnx"], "would overwrite"),
        (["--network", "f.json", "--vnncomp", "out.txt"], "only .onnx"),
        (["--network", "[('f', 'f.onnx'), ('f', 'f.onnx')]"], "a name of its own"),
        (["--network", "[('f', open('f.onnx'))]"], "no list of networks"),
    ],
)
def test_bad_options(capsys, arguments, message):
    assert main(["verify", "q.vnnlib", *arguments]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("name", ["install_tool", "prepare_instance", "run_instance"])
def test_another_version_of_the_interface_is_refused(name):
    done = script(name, "v2")
    assert done.returncode == 2 and f"usage: {name}.sh v1" in done.stderr


def test_the_installation_makes_the_python_that_the_others_use(tmp_path):
    """With a Python that only notes its arguments, and copies itself to make an environment."""
    (copy := tmp_path / "a clone" / "vnncomp").mkdir(parents=True)
    for file in (ROOT / "vnncomp").glob("*.sh"):
        (copy / file.name).write_bytes(file.read_bytes())
        (copy / file.name).chmod(file.stat().st_mode)
    (python := tmp_path / "python").write_text(
        '#!/bin/sh\necho "$*" >> calls\nif [ "$2" = venv ]; then mkdir -p "$3/bin"; cp "$0" "$3/bin"; fi\n'
    )
    python.chmod(0o755)
    settings = {"folder": copy, "PYTHON": str(python), "EXACTNETS_PYTHON": ""}
    assert script("install_tool", "v1", **settings).returncode == 0
    assert script("prepare_instance", "v1", "category", "f.onnx", "q", **settings).returncode == 0
    prepare = "-P -m exactnets verify --prepare"
    wanted = [f"-m venv {copy}/.venv", f"-m pip install {copy}/.. onnxruntime", prepare, prepare]
    assert Path("calls").read_text().splitlines() == wanted
