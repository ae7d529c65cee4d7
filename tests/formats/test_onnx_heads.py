"""Classifiers as exporters write them, beside onnxruntime."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper
from skl2onnx import to_onnx
from sklearn.neural_network import MLPClassifier

import exactnets as en

from .test_onnx_reader import assert_agrees, floats, model

HEADS = ["Softmax", "LogSoftmax", "Sigmoid", "Tanh"]
LAYER = ("MatMul", "x", floats(3, 4))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.onnx"


@pytest.mark.parametrize("opset", [9, 11, 13])
@pytest.mark.parametrize("axis", [None, 0, 1, 2, -1, -2])
@pytest.mark.parametrize("head", HEADS[:2])
def test_the_axis_in_each_operator_set(path, head, axis, opset):
    onnx.save(model([LAYER, (head, "0", {} if axis is None else {"axis": axis})], (2, 2, 3), opset), path)
    assert_agrees(path)


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize(
    "tail",
    [
        [("Reshape", "1", [-1]), ("Identity", "2")],
        [("Transpose", "1"), ("Flatten", "2", {"axis": 0}), ("Cast", "3", {"to": TensorProto.FLOAT})],
        [("Concat", "1", "0", "1", {"axis": 1})],
        [("Gather", "1", [1])],
    ],
    ids=lambda tail: tail[0][0],
)
def test_copies_may_follow(path, head, tail):
    onnx.save(model([LAYER, (head, "0"), *tail]), path)
    assert isinstance(assert_agrees(path).net, en.Squashed)


@pytest.mark.parametrize("head", HEADS)
def test_the_logits_are_the_net_without_the_head(path, head):
    steps = [LAYER, ("Relu", "0"), ("MatMul", "1", floats(4, 2))]
    onnx.save(model(steps), path)
    logits = en.load(path)
    onnx.save(graph := model([*steps, (head, "2")]), path)
    assert en.load(path).logits.blocks == logits.blocks
    graph.graph.output.append(helper.make_tensor_value_info("2", TensorProto.FLOAT, None))
    onnx.save(graph, path)
    assert {i for _, outputs in assert_agrees(path).net.heads for i in outputs} == {0, 1, 2, 3}
    onnx.save(model([(head, "x")]), path)
    assert_agrees(path)


@pytest.mark.parametrize(
    "steps, message",
    [
        ([("Tanh", "x"), ("Relu", "0")], "a tanh is read only as the last step"),
        ([("Tanh", "x"), ("MatMul", "0", floats(3, 2))], "last step"),
        ([("Sigmoid", "x"), ("Softmax", "0")], "a sigmoid is read only"),
        ([("Sigmoid", "x"), ("Add", "0", "x")], "last step"),
        ([("Sigmoid", "x"), ("Mul", "0", 2.0)], "last step"),
        ([("Softmax", "x"), ("Sub", 1.0, "0")], "last step"),
        ([("Softmax", "x"), ("Gather", "0", [1], {"axis": 1})], "only 1 of the 3 values of a softmax"),
        ([("Softmax", "x"), ("Gather", "0", [0, 0, 1], {"axis": 1})], "only 2 of the 3"),
        ([("Softmax", "x", {"axis": 2})], "no axis 2"),
        ([("Softmax", "x"), ("ArgMax", "0")], "unsupported operator ArgMax"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_head_elsewhere_is_refused(path, steps, message):
    onnx.save(model(steps), path)
    with pytest.raises(ValueError, match=message):
        en.load(path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize("labels", [[7, 3], ["c", "a", "b"]], ids=str)
def test_what_skl2onnx_writes(path, labels, zipmap):
    X = floats(6, 3)
    classifier = MLPClassifier((4,), max_iter=20, random_state=0).fit(X, np.resize(labels, 6))
    onnx.save(to_onnx(classifier, X, options={"zipmap": zipmap}), path)
    _, wanted = onnxruntime.InferenceSession(path).run(None, {"X": X})
    wanted = [[row[label] for label in sorted(labels)] for row in wanted] if zipmap else wanted
    assert en.load(path).evaluate(X) == pytest.approx(np.array(wanted), abs=1e-6)
