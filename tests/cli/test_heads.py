"""The commands, on a classifier with its Softmax."""

import json
import math
from pathlib import Path

import pytest

import exactnets as en
from exactnets.cli.main import main

NET = en.Net.from_layers([([[1], [-1]], [0, 0]), ([[1, -1], [-1, 1], [0, 0]], [0, 0, 0])])
CHANCES = [math.exp(z) / (math.e + 1 / math.e + 1) for z in (1, -1, 0)]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    en.Squashed(NET, "softmax").save("net.onnx")

    def run(command):
        status = main(command.split())
        out, err = capsys.readouterr()
        return status, err if status == 2 else out

    return run


def query(unsafe, low=1):
    declared = "".join(f"(declare-const {name} Real)" for name in ("X_0", "Y_0", "Y_1", "Y_2"))
    Path("q.vnnlib").write_text(f"{declared} (assert (<= {low} X_0 1000)) (assert {unsafe})")


def test_info_eval_convert_and_radius(run):
    assert json.loads(run("info net.onnx --json")[1])["ends_in"] == "softmax"
    Path("rows.csv").write_text("x\n1\n")
    assert json.loads(run("eval net.onnx rows.csv --json")[1])["predictions"] == [pytest.approx(CHANCES)]
    assert "leave out --exact" in run("eval net.onnx rows.csv --exact")[1]
    assert run("convert net.onnx net.json")[0] == 0 and en.load("net.json") == en.Squashed(NET, "softmax")
    assert "--logits" in run("convert net.onnx net.npz")[1]
    assert run("convert net.onnx net.npz --logits")[0] == 0 and en.load("net.npz") == NET
    assert run("radius net.json 3 --certificate c --workers 1") == (0, "robust radius 3\n")
    for path in ("net.json", "net.onnx"):
        assert f"is the net in {path}, before its final function" in run(f"check c --network {path}")[1]


@pytest.mark.parametrize(
    "unsafe",
    ["(<= Y_0 0.665)", "(or (<= Y_0 Y_1) (and (>= Y_2 0.245) (>= Y_1 0)))", "(>= Y_0 1)", "(> Y_1 1)"],
)
def test_unsat_is_checked_against_the_model_with_its_head(run, unsafe):
    query(unsafe)
    assert run("verify q.vnnlib --network net.onnx --certificate c --workers 1") == (0, "unsat\n")
    assert run("check c --query q.vnnlib --network net.onnx --reference")[0] == 0
    for other in (NET, en.Squashed(NET, "sigmoid")):
        other.save("other.onnx")
        assert run("check c --query q.vnnlib --network other.onnx --workers 1")[0] == 1


@pytest.mark.parametrize(
    "unsafe, low",
    [("(<= Y_0 0.6653)", 1), ("(<= Y_0 Y_1)", 0), ("(= Y_0 Y_2)", 0), ("(and (< Y_0 1) (< 0 Y_1 Y_2))", 999)],
)
def test_sat_has_a_witness_of_the_true_function(run, unsafe, low):
    query(unsafe, low)
    found = json.loads(run("verify q.vnnlib --network net.onnx --json --workers 1")[1])
    values = {name: en.Q(*value.strip("(/ )").split()) for name, value in found["assignment"].items()}
    assert found["verdict"] == "sat" and en.read_vnnlib("q.vnnlib").condition.holds(values)
    wanted = en.load("net.onnx").evaluate([[values["X_0"]]])[0]
    assert [float(values[f"Y_{k}"]) for k in range(3)] == pytest.approx(wanted)
