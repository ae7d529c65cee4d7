import json
from pathlib import Path

import numpy as np
import pytest

import exactnets as en
from exactnets.cli.main import main
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Root


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    en.Net.from_layers([([[1, 1]], [0])]).save("sum.json")
    Path("t.csv").write_text("a;b;y\n0,1;0,2;0,3\n1;2;5\n")


def test_predictions_go_to_stdout_and_errors_to_stderr(capsys):
    assert main(["eval", "sum.json", "t.csv", "--target", "Y"]) == 0
    out, err = capsys.readouterr()
    assert list(map(float, out.split())) == pytest.approx([0.3, 3], rel=1e-9)
    assert err == "2 rows: RMSE 1.41421, largest error 2\n"


def test_exact_predictions_of_exact_decimals(capsys):
    assert main(["eval", "sum.json", "t.csv", "--target", "-1", "--exact", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {
        "rows": 2,
        "predictions": ["3/10", "3"],
        "rmse": pytest.approx(2**0.5),
        "max_error": 2,
        "exact_rows": 1,
    }


def test_a_net_with_a_root(capsys):
    root = en.Net(1, (Root(0, ExactArray([1], [2]), ExactArray.zeros(1)),))
    root.after(en.load("sum.json")).save("root.json")
    assert main(["eval", "root.json", "t.csv", "--ignore", "y"]) == 0
    assert list(map(float, capsys.readouterr().out.split())) == pytest.approx([0.3 * 2**0.5, 3 * 2**0.5])
    assert main(["eval", "root.json", "t.csv", "--ignore", "y", "--exact"]) == 2
    assert "leave out --exact" in capsys.readouterr().err


def test_a_steep_net_is_fed_the_decimal_and_not_its_float(capsys):
    en.Net.from_layers([([[10**20, 0]], [-(10**19)])]).save("steep.json")
    assert main(["eval", "steep.json", "t.csv", "--ignore", "y", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {"rows": 2, "predictions": [0, 9e19]}


def test_floats_agree_with_exact_predictions_on_rows_of_all_sizes(capsys):
    en.Net.from_layers([([[1, -1], [-3, 3]], [0, 1]), ([[1, 2], [-1, 0]], [0, 0])]).save("gap.json")
    Path("t.csv").write_text("".join(f"{10**power}.3,{10**power}.1\n" for power in range(20)))
    printed = []
    for options in ([], ["--exact"]):
        assert main(["eval", "gap.json", "t.csv", *options]) == 0
        printed.append([float(en.Q(cell)) for cell in capsys.readouterr().out.replace(",", " ").split()])
    assert printed[1] == [1, -0.2] * 20 and printed[0] == pytest.approx(printed[1], rel=0, abs=1e-9)


def test_several_outputs_on_an_array(capsys):
    en.Net.from_layers([([[1], [-2]], [0, 0])]).save("two.json")
    np.save("t.npy", [0.5, 3])
    assert main(["eval", "two.json", "t.npy"]) == 0
    assert capsys.readouterr() == ("0.5,-1.0\n3.0,-6.0\n", "")


def test_options_reach_the_reader(capsys):
    Path("t.csv").write_bytes("é\n0\t1\n1,250\t1\n".encode("cp1252"))
    options = ["--header", "2", "--delimiter", "tab", "--decimal", ",", "--encoding", "cp1252"]
    assert main(["eval", "sum.json", "t.csv", *options]) == 0
    out, err = capsys.readouterr()
    assert out == "2.25\n" and "warning: t.csv: line 1 was read as a title" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["t.csv"], "takes 2 inputs, but t.csv gives 3 ('a', 'b', 'y'); name the labels with --target"),
        (["t.csv", "--target", "y", "--ignore", "a"], "gives 1 ('b'); add the missing columns"),
        (["t.csv", "--target", "z"], "there is no column 'z'"),
        (["wide.csv", "--target", "3", "--target", "4"], "one --target for each output"),
        (["none.csv"], "none.csv: No such file"),
    ],
)
def test_bad_input(capsys, arguments, message):
    Path("wide.csv").write_text("1,2,3,4\n")
    assert main(["eval", "sum.json", *arguments]) == 2
    out, err = capsys.readouterr()
    assert not out and message in err
