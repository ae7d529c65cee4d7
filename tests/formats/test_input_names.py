"""The names of a net's inputs in its files, and in the calls that take rows."""

import json

import numpy as np
import onnx
import pandas as pd
import pytest
from onnx import TensorProto, helper

import exactnets as en
from exactnets.cli.main import main
from exactnets.constructions import product_student

NAMES = ("pH", 'größe, "cm"', "2")
PLAIN = en.Net.from_layers([([[1, 10, 100]], [0]), ([[1]], [-300])])
NET = PLAIN.with_input_names(NAMES)
FRAME = pd.DataFrame({"2": [3, 4], "id": ["a", "b"], "pH": [1.0, 1.5], NAMES[1]: [2, 2]})


@pytest.mark.parametrize("suffix", [".json", ".npz", ".onnx"])
def test_names_are_saved_and_shown(suffix, tmp_path, capsys):
    for net in (PLAIN, NET):
        net.save(path := tmp_path / f"net{suffix}")
        assert en.load(path) == net and en.load(path).input_names == net.input_names
    assert main(["info", str(path)]) == 0 and "input names 'pH', " in capsys.readouterr().out
    assert main(["info", str(path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["input_names"] == list(NAMES)


@pytest.mark.parametrize(("sizes", "names"), [((1, 1), ("b", "a")), ((1, 2), None), ((1,), None)])
def test_onnx_inputs_of_one_number_each_are_names(sizes, names, tmp_path):
    ports = dict(zip("ba", sizes, strict=False))
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", size]) for name, size in ports.items()
    ]
    output = helper.make_tensor_value_info("y", TensorProto.FLOAT, ["n", sum(sizes)])
    graph = helper.make_graph([helper.make_node("Concat", list(ports), ["y"], axis=1)], "g", inputs, [output])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), tmp_path / "net.onnx")
    assert en.load(tmp_path / "net.onnx").input_names == names


@pytest.mark.parametrize("names", [["a"], "abc", [None] * 3])
def test_damaged_names_are_refused(names, tmp_path):
    NET.save(path := tmp_path / "net.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"input_names": names}))
    NET.save(path := tmp_path / "net.onnx")
    model = onnx.load(path)
    model.metadata_props[0].value = json.dumps(names)
    onnx.save(model, path)
    np.savez(tmp_path / "net.npz", W0=np.ones((1, 3)), input_names=np.array(names))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="name"):
            en.load(path)


def test_calls_match_columns_by_name(tmp_path):
    assert NET.evaluate(FRAME).tolist() == [21, 121.5]
    assert NET.save(tmp_path / "net.npz", data=(FRAME, [21, 121.5]))
    assert en.robust_radius(NET, FRAME.iloc[0]).value == en.Q(21, 111)
    student = product_student(NET, FRAME, [7, 8], tau=en.Q(1, 8), c_star=200)
    assert [student(row) for _, row in FRAME.iterrows()] == [7, 8]
    with pytest.raises(ValueError, match="there is no 'pH'"):
        NET.evaluate(FRAME.drop(columns="pH"))


def test_a_large_integer_beside_floats_is_not_rounded():
    net = en.Net.from_layers([([[1, 1]], [-(2**60)])])
    assert net.evaluate(pd.DataFrame({"n": [2**60 + 1], "x": [0.5]})).tolist() == [1.5]
