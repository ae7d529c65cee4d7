"""Operators on images against onnxruntime, with seeded random attributes."""

import random

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as state

import exactnets as en
from tests.formats.test_onnx_reader import assert_agrees, floats, model

onnxruntime.set_default_logger_severity(4)
AUTO = ["SAME_UPPER", "SAME_LOWER", "VALID"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.onnx"


def some(rng, count, low, high):
    return [rng.randint(low, high) for _ in range(count)]


def image(rng, channels=None):
    count = rng.choice([1, 2, 2, 3])
    return [rng.choice([1, 1, 2]), channels or rng.randint(1, 2), *some(rng, count, 2, 11 - 2 * count)], count


def geometry(rng, count):
    attributes = {"kernel_shape": some(rng, count, 1, 3), "strides": some(rng, count, 1, 4)}
    attributes |= {"dilations": some(rng, count, 1, 2)} if rng.random() < 0.4 else {}
    pads = [rng.randrange(width) for width in 2 * attributes["kernel_shape"]]
    return attributes | ({"auto_pad": rng.choice(AUTO)} if rng.random() < 0.4 else {"pads": pads})


def conv(rng):
    groups, reads, outputs = some(rng, 3, 1, 2)
    shape, count = image(rng, groups * reads)
    attributes = geometry(rng, count) | {"group": groups}
    attributes |= {"pads": some(rng, 2 * count, 0, 3)} if "pads" in attributes else {}
    weights = floats(groups * outputs, reads, *attributes["kernel_shape"]), floats(groups * outputs)
    return [("Conv", "x", *weights[: rng.randint(1, 2)], attributes)], shape, rng.choice([9, 11, 22])


def conv_transpose(rng):
    groups, reads, outputs = some(rng, 3, 1, 2)
    shape, count = image(rng, groups * reads)
    attributes = geometry(rng, count) | {"group": groups}
    if rng.random() < 0.5:
        attributes["output_padding"] = [rng.randrange(stride) for stride in attributes["strides"]]
    if rng.random() < 0.3:
        sides = zip(shape[2:], attributes["strides"], strict=True)
        attributes["output_shape"] = [(side - 1) * stride + rng.randint(0, 2) for side, stride in sides]
    weights = floats(groups * reads, outputs, *attributes["kernel_shape"]), floats(groups * outputs)
    return [("ConvTranspose", "x", *weights, attributes)], shape, rng.choice([9, 11, 22])


def max_pool(rng):
    shape, count = image(rng)
    return (
        [("MaxPool", "x", geometry(rng, count) | {"ceil_mode": rng.randint(0, 1)})],
        shape,
        rng.choice([12, 22]),
    )


def average_pool(rng):
    shape, count = image(rng)
    flags = {"ceil_mode": rng.randint(0, 1), "count_include_pad": rng.randint(0, 1)}
    attributes = geometry(rng, count) | flags
    return (
        [("AveragePool", "x", attributes)],
        shape,
        rng.choice([19, 22] + [11] * ("dilations" not in attributes)),
    )


def reduction(rng):
    shape, count = image(rng)
    axes = rng.sample(range(-count - 2, 0), rng.randint(1, count + 2))
    steps = [
        (rng.choice(["ReduceMax", "ReduceMin"]), "x", axes, {"keepdims": rng.randint(0, 1)}),
        (rng.choice(["GlobalMaxPool", "GlobalAveragePool"]), "x"),
    ]
    return [rng.choice(steps)], shape, 18


def pad(rng):
    shape, count = image(rng)
    mode = {"mode": rng.choice(["constant", "reflect", "edge", "wrap"])}
    return (
        [("Pad", "x", some(rng, 2 * count, -1, 3), rng.choice(["", 1.5]), [*range(-count, 0)], mode)],
        shape,
        19,
    )


def resize(rng):
    shape, count = image(rng)
    rules = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]
    attributes = {
        "mode": rng.choice(["nearest", "linear"]),
        "nearest_mode": rng.choice(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]),
        "coordinate_transformation_mode": rng.choice([*rules, "tf_crop_and_resize"]),
    }
    shape = shape if count > 1 else [*shape, 3]
    count = len(shape) - 2
    roi = np.float32([0, 0, *[rng.random() / 2] * count, 1, 1, *[1 - rng.random() / 2] * count])
    scales = np.float32([1, 1, *(rng.choice([0.5, 0.6, 1, 1.1, 1.5, 2, 3, 2.7]) for _ in range(count))])
    extent = rng.choice([(scales,), ("", [*shape[:2], *some(rng, count, 1, 9)])])
    return [("Resize", "x", roi, *extent, attributes)], shape, 19


def upsample(rng):
    scales = np.float32([1, 1, rng.choice([1, 1.5, 2, 3]), rng.choice([0.5, 1, 2, 2.5])])
    name, opset = rng.choice([("Upsample", 9), ("Resize", 10)])
    return (
        [(name, "x", scales, {"mode": rng.choice(["nearest", "linear"])})],
        [1, 2, *some(rng, 2, 2, 5)],
        opset,
    )


@pytest.mark.parametrize(
    "draw", [conv, conv_transpose, max_pool, average_pool, reduction, pad, resize, upsample]
)
def test_random_nodes_agree_or_are_refused(draw, path):
    outcomes = []
    for seed in range(100):
        steps, shape, opset = draw(random.Random(seed))
        onnx.save(model(steps, shape, opset), path)
        try:
            assert_agrees(path)
            outcomes.append(True)
        except (state.Fail, state.InvalidArgument, state.RuntimeException, state.NotImplemented):
            continue
        except ValueError:
            outcomes.append(False)
        except AssertionError as error:
            raise AssertionError(f"seed {seed}: {shape}, {steps[0][-1]}") from error
    assert sum(outcomes) >= len(outcomes) * 0.6 > 40


def names(steps, shape, path):
    onnx.save(model(steps, shape), path)
    return " ".join(block.name for block in assert_agrees(path, 1e-4).net.blocks)


def test_a_residual_net_has_a_block_for_each_operation(path):
    same = {"pads": [1] * 4}
    steps = [
        ("Conv", "x", floats(2, 2, 3, 3), same),
        ("Add", "0", floats(2, 1, 1)),
        ("Relu", "1"),
        ("Pad", "2", [0, 0, 1, 2, 0, 0, 1, 0]),
        ("Conv", "3", floats(2, 2, 3, 3), floats(2)),
        ("BatchNormalization", "4", floats(2), floats(2), floats(2), abs(floats(2))),
        ("Add", "5", "2"),
        ("Relu", "6"),
        ("Pad", "7", [0] * 8),
        ("MaxPool", "8", {"kernel_shape": [2, 2]}),
        ("Flatten", "9"),
        ("MatMul", "10", floats(18, 2)),
    ]
    assert names(steps, (1, 2, 4, 4), path) == "conv relu conv root affine relu max affine"


def test_channels_last_moves_only_the_input(path):
    first, last = {"perm": [0, 3, 1, 2]}, {"perm": [0, 2, 3, 1]}
    steps = [
        ("Transpose", "x", first),
        ("Conv", "0", floats(3, 2, 2, 2)),
        ("Transpose", "1", last),
        ("Add", "2", floats(3)),
        ("Relu", "3"),
        ("Transpose", "4", first),
        ("MaxPool", "5", {"kernel_shape": [2, 1]}),
        ("Transpose", "6", last),
        ("Div", "7", "root"),
        ("Relu", "8"),
        ("Reshape", "9", [1, -1]),
        ("MatMul", "10", floats(24, 2)),
    ]
    graph = model(steps, (1, 4, 5, 2))
    graph.graph.initializer.append(onnx.numpy_helper.from_array(np.float32([2, 3, 5]), "squares"))
    graph.graph.node.insert(0, onnx.helper.make_node("Sqrt", ["squares"], ["root"]))
    onnx.save(graph, path)
    blocks = assert_agrees(path).net.blocks
    assert " ".join(block.name for block in blocks) == "affine conv relu max root relu affine"


def test_a_shift_that_differs_within_a_channel_stays_a_block(path):
    steps = [("Conv", "x", floats(2, 1, 2)), ("Add", "0", floats(2, 3)), ("Relu", "1"), ("Add", "2", "0")]
    assert names(steps, (1, 1, 4), path) == "conv affine relu affine"


WIDTH = {"kernel_shape": [2]}
FLOOR = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (("Conv", "x", floats(2, 3, 2)), "does not fit 2 channels"),
        (("Conv", "x", floats(2, 2, 2), floats(3)), "its bias has the shape"),
        (("Conv", "x", floats(2, 2, 6)), "larger than the padded side"),
        (("Conv", "x", floats(2, 2, 3), WIDTH), "kernel_shape"),
        (("Conv", "x", floats(2, 2, 2), {"strides": [0], "auto_pad": "SAME_UPPER"}), "must be positive"),
        (("Conv", "x", floats(2, 2, 2), {"pads": [1, 0], "auto_pad": "VALID"}), "both pads and auto_pad"),
        (("Conv", "x", floats(2, 2, 2), {"pads": [10**9, 0]}), "past the limit"),
        (("Conv", "x", "x"), "needs a constant"),
        (("ConvTranspose", "x", floats(2, 2, 2), {"output_shape": [9]}), "negative pads"),
        (("MaxPool", "x", WIDTH | {"pads": [2, 0]}), "holds no entry"),
        (("MaxPool", "x", {"kernel_shape": [10**6], "pads": [10**6 - 1, 0]}), "past the limits"),
        (("AveragePool", "x", WIDTH | {"strides": [2], "ceil_mode": 1, "count_include_pad": 1}), "hang over"),
        (("Pad", "x", [0, 0, 1, 0, 0, 1], -np.inf), "finite"),
        (("Pad", "x", [0, 0, 10**12, 0, 0, 1]), "past the limit"),
        (("Resize", "x", "", np.float32([1, 1, 2]), {"mode": "cubic"}), "use nearest or linear"),
        (("Resize", "x", "", np.float32([1, 1, 1.4])), "how a runtime rounds"),
        (
            ("Resize", "x", "", np.float32([1, 1, 1.2]), FLOOR | {"nearest_mode": "up"}),
            "use nearest or linear",
        ),
        (
            ("Resize", "x", "", np.float32([1, 1, 2.2]), {"coordinate_transformation_mode": "align_corners"}),
            "differ",
        ),
    ],
)
def test_refusals_name_their_cause(step, message, path):
    onnx.save(model([step], (1, 2, 5)), path)
    with pytest.raises(ValueError, match=message):
        en.load(path)


def test_an_image_that_is_cut_to_nothing_may_be_normalized(path):
    norm = floats(1), floats(1), floats(1), np.float32([2])
    steps = [("Pad", "x", [0, 0, -1, 0, 0, -1]), *(("BatchNormalization", k, *norm) for k in "01")]
    onnx.save(model([*steps, ("Concat", "x", "2", {"axis": 2})], (1, 1, 2)), path)
    assert tuple(en.load(path)([1, 2])) == (1, 2)
