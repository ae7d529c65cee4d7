"""Each operator against onnxruntime, and each bad file against its message."""

import gzip
import random
from fractions import Fraction

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

import exactnets as en
from exactnets import constructions as c
from exactnets.formats.onnx_reader import Port, read_onnx
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Root

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.normal(size=shape).astype("float32")


def model(steps, shape=(2, 3), opset=17, element=TensorProto.FLOAT):
    """A step is (operator, operands..., attributes); "x" is the input and "0", "1", ... are earlier steps."""
    nodes, stored = [], []
    for index, (operator, *operands) in enumerate(steps):
        attributes = operands.pop() if operands and isinstance(operands[-1], dict) else {}
        for place, operand in enumerate(operands):
            if not isinstance(operand, str):
                operands[place] = f"c{len(stored)}"
                array = np.asarray(operand, "float32" if type(operand) is float else None)
                stored.append(numpy_helper.from_array(array, operands[place]))
        nodes.append(helper.make_node(operator, operands, [str(index)], name=f"n{index}", **attributes))
    ports = [
        helper.make_tensor_value_info(*port) for port in [("x", element, shape), (str(index), element, None)]
    ]
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", 1)]
    graph = helper.make_graph(nodes, "test", ports[:1], ports[1:], stored)
    return helper.make_model(graph, opset_imports=imports, ir_version=8)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.onnx"


def assert_agrees(path, tolerance=1e-5):
    read, session = read_onnx(path), onnxruntime.InferenceSession(path)
    for _ in range(3):
        feed = {port.name: floats(*port.shape).astype(port.dtype) for port in read.inputs}
        wanted = session.run(None, feed)
        assert [port.shape for port in read.outputs] == [part.shape for part in wanted]
        got = np.array(read.net(np.concatenate([part.ravel() for part in feed.values()])), float).ravel()
        flat = np.concatenate([part.ravel() for part in wanted])
        assert got == pytest.approx(flat, rel=tolerance, abs=tolerance)
    return read


GRAPHS = [
    [("Gemm", "x", floats(4, 2), floats(4), {"alpha": 0.3, "beta": -2.0, "transA": 1, "transB": 1})],
    [("Gemm", floats(4, 2), "x")],
    [("Gemm", floats(2, 4), floats(4, 3), "x")],
    [("MatMul", floats(5, 4, 2), "x"), ("Relu", "0"), ("MatMul", "1", floats(3))],
    [("MatMul", floats(2), "x")],
    [("MatMul", "x", floats(3, 40)), ("MatMul", "0", floats(40, 30)), ("MatMul", "1", floats(30, 40))],
    [("Sub", floats(3), "x"), ("Mul", floats(2, 1), "0"), ("Div", "1", floats(3)), ("Neg", "2")],
    [("Relu", "x"), ("MatMul", "0", floats(3, 3)), ("Relu", "1"), ("Sum", "x", "0", "2")],
    [("LeakyRelu", "x"), ("LeakyRelu", "0", {"alpha": -3.0}), ("PRelu", "1", floats(3))],
    [("Abs", "x"), ("Abs", floats(3)), ("Relu", floats(3)), ("Sum", "0", "1", "2")],
    [("Neg", "x"), ("Max", "x", floats(3), "0"), ("Min", 1.0, "1", floats(2, 1))],
    [("Clip", "x", -0.5, 0.25)],
    [("Clip", "x", 0.5, -0.25)],
    [("Clip", "x", "", 0.25), ("Clip", "0", -0.5)],
    [("Clip", "x", -np.inf, 0.25), ("Clip", "0", -0.5, np.inf)],
    [("Flatten", "x", {"axis": 0}), ("Reshape", "0", [0, -1, 2]), ("Transpose", "1", {"perm": [2, 0, 1]})],
    [("Transpose", "x"), ("Unsqueeze", "0", [0, -1]), ("Squeeze", "1", [0]), ("Squeeze", "2")],
    [("Slice", "x", [-1, 1], [-(2**62), 2**62], [1, 0], [-2, 1])],
    [("Slice", "x", [-9], [-10], [1], [-1])],
    [("Concat", "x", floats(2, 1), "x", {"axis": -1}), ("Gather", "0", [[3, -1], [0, 0]], {"axis": 1})],
    [("ReduceSum", "x", [-1]), ("ReduceSum", "0", {"noop_with_empty_axes": 1})],
    [("GatherND", "x", [[1, -1], [0, 1]])],
    [("ReduceSum", "x", {"keepdims": 0})],
    [("ReduceMean", "x", {"axes": [0], "keepdims": 0})],
    [("Cast", "x", {"to": 11}), ("Cast", "0", {"to": 1}), ("Cast", [1, 2, 3], {"to": 1}), ("Mul", "1", "2")],
    [
        ("Constant", {"value_floats": [1.0, 2.0, 3.0]}),
        ("Identity", "x"),
        ("Dropout", "1", 0.5),
        ("Add", "0", "2"),
    ],
    [("Shape", "x"), ("Div", "0", [2, -2]), ("Reshape", "x", "1")],
    [("ConstantOfShape", [3]), ("Expand", "x", [2, 1, 1]), ("Max", "0", "1")],
    [("Scaler", "x", {"offset": [1.0, 2.0, 3.0], "scale": [0.5, 3.0, 1.0], "domain": "ai.onnx.ml"})],
    [
        (
            "BatchNormalization",
            "x",
            floats(3),
            floats(3),
            floats(3),
            np.float32([2, 7, 0.25]),
            {"epsilon": 2.0},
        )
    ],
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("steps", GRAPHS, ids=lambda steps: "-".join(step[0] for step in steps))
def test_operators(path, steps):
    onnx.save(model(steps), path)
    assert_agrees(path, 1e-4)


def test_attributes_of_old_operator_sets(path):
    steps = [("Clip", "x", {"min": -0.5}), ("Slice", "0", {"starts": [1], "ends": [9], "axes": [1]})]
    onnx.save(model([*steps, ("ReduceSum", "1", {"axes": [0]})], opset=9), path)
    assert_agrees(path)


def test_operator_set_6_aligns_shapes_in_its_own_way(path):
    steps = [
        ("PRelu", "x", np.float32([2, 3])),
        ("Add", "0", np.float32([10, 20]), {"broadcast": 1, "axis": 1}),
    ]
    onnx.save(model([*steps, ("Dropout", "1", {"is_test": 1})], shape=(1, 2, 2), opset=6), path)
    assert en.load(path)(-1, -1, -1, -1) == (8, 8, 17, 17)


@pytest.mark.parametrize(
    ("step", "value"),
    [
        (("Max", np.int64(-(2**63)), np.int64(3)), 3),
        (("Min", np.uint8(200), np.uint8(3)), 3),
        (("Abs", np.uint64(2**64 - 56)), 2**64),
        (("Div", np.int64(-11), np.int64(3)), -3),
        (("Identity", np.array(1.5, helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16))), 1.5),
    ],
)
def test_constants_of_other_types(path, step, value):
    onnx.save(model([step, ("Cast", "0", {"to": TensorProto.FLOAT}), ("Mul", "x", "1")], shape=[1]), path)
    assert en.load(path)(1) == value


@pytest.mark.parametrize("reads_the_state", [True, False])
def test_a_residual_net_stays_linear_in_size(path, reads_the_state):
    steps, state, count = [("Identity", "x")], "0", 100
    for _ in range(count):
        n = len(steps)
        steps += [("MatMul", state if reads_the_state else "x", floats(8, 8) / 8), ("Relu", str(n))]
        steps += [("MatMul", str(n + 1), floats(8, 8) / 8), ("Add", str(n + 2), state)]
        state = str(n + 3)
    onnx.save(model(steps, shape=(1, 8)), path)
    net = assert_agrees(path, 1e-4).net
    assert net.n_stored <= count * (2 * 64 + 8) and len(net.blocks) <= 3 * count


@pytest.mark.parametrize("seed", range(40))
def test_random_graphs_against_onnxruntime(path, seed):
    """Whether a map is folded or becomes a block depends on what came before it, so mix the operators."""
    generator, steps, names = random.Random(seed), [], ["x"]
    for _ in range(12):
        a, b, n = generator.choice(names[-2:]), generator.choice(names), len(steps)
        picks, axis = generator.choices(range(3), k=3), {"axis": generator.randrange(2)}
        steps += generator.choice(
            [
                [(generator.choice(["Add", "Sub", "Max"]), a, b)],
                [(generator.choice(["Relu", "Abs", "Neg", "Transpose"]), a)],
                [(generator.choice(["Mul", "Add", "MatMul"]), *generator.sample([a, floats(3, 3)], 2))],
                [("Gather", a, picks, axis)],
                [("Concat", a, b, axis), ("Gather", str(n), generator.sample(range(6), 3), axis)],
                [("ReduceMean", a, {"axes": [axis["axis"]]}), ("Add", str(n), b)],
                [("BatchNormalization", a, *floats(3, 3), abs(floats(3)) + 1)],
            ]
        )
        names.append(str(len(steps) - 1))
    onnx.save(model(steps, shape=(3, 3)), path)
    assert_agrees(path, 1e-3)


def test_several_inputs_and_outputs(path):
    graph = model(
        [("Sub", "x", "other"), ("Split", "0", {"axis": 1})], shape=("N", 2), element=TensorProto.DOUBLE
    )
    graph.graph.input.append(helper.make_tensor_value_info("other", TensorProto.DOUBLE, [2]))
    graph.graph.node[1].output.append("rest")
    graph.graph.output.append(helper.make_tensor_value_info("rest", TensorProto.DOUBLE, ["N", 1]))
    onnx.save(graph, path)
    read = assert_agrees(path, 1e-14)
    assert read.inputs == (Port("x", (1, 2), "float64", 0), Port("other", (2,), "float64"))
    assert read.outputs[1] == Port("rest", (1, 1), "float64", 0)


def test_a_plain_mlp_keeps_its_layers_and_exact_weights(path):
    layers = [(floats(4, 3), floats(4)), (floats(2, 4), floats(2))]
    layers[0][0][1] = layers[0][0][2] = layers[1][0][:, 3] = 0
    steps = [
        ("Gemm", "x", *layers[0], {"transB": 1}),
        ("Relu", "0"),
        ("Gemm", "1", *layers[1], {"transB": 1}),
    ]
    graph = model(steps, shape=("N", 3))
    graph.graph.input.append(helper.make_tensor_value_info("c0", TensorProto.FLOAT, [4, 3]))
    onnx.save(graph, path)
    path.with_suffix(".onnx.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert en.load(path) == en.load(path.with_suffix(".onnx.gz"))
    assert en.load(path).blocks == en.Net.from_layers(layers).blocks


def test_division_is_exact_and_a_cast_of_a_constant_rounds(path):
    onnx.save(
        model([("Cast", np.float64(0.1), {"to": 1}), ("Div", "x", 3.0), ("Add", "0", "1")], shape=[1]), path
    )
    assert en.load(path)(1) == Fraction(1, 3) + Fraction(float(np.float32(0.1)))


@pytest.mark.parametrize("is_spelt_out", [False, True])
def test_batch_normalization_keeps_its_root(path, is_spelt_out):
    scale, bias, mean, variance = np.float32([[-3], [5], [1], [1]])
    steps = [("BatchNormalization", "x", scale, bias, mean, variance, {"epsilon": 1.0})]
    if is_spelt_out:
        steps = [
            ("Sub", "x", mean),
            ("Sqrt", 2.0),
            ("Div", scale, "1"),
            ("Mul", "0", "2"),
            ("Add", "3", bias),
        ]
    onnx.save(model(steps, shape=(1, 1)), path)
    net = en.load(path)
    assert net.blocks[1:] == (Root(1, ExactArray([1], [Fraction(-9, 2)]), ExactArray([1], [5])),)
    assert abs((net(2) - 5) * (net(2) - 5) - Fraction(9, 2)) < Fraction(1, 2**1000) and net(2) < 5
    for copy in (path, path.with_suffix(".json")):
        assert net.save(copy) and en.load(copy) == net


def test_external_data_stay_in_the_folder(tmp_path):
    path, weights = tmp_path / "model" / "net.onnx", floats(3, 2)
    path.parent.mkdir()
    graph = model([("MatMul", "x", weights)], shape=[3])
    onnx.save(graph, path, save_as_external_data=True, location="weights", size_threshold=0)
    assert en.load(path) == en.Net.from_layers([(weights.T, None)])
    outside = (path.parent / "weights").rename(tmp_path / "weights")
    (path.parent / "link").symlink_to(outside)
    for location, message in [
        ("weights", "missing"),
        *((p, "outside") for p in ("../weights", str(outside), "link")),
    ]:
        graph = onnx.load(path, load_external_data=False)
        graph.graph.initializer[0].external_data[0].value = location
        path.write_bytes(graph.SerializeToString())
        with pytest.raises(ValueError, match=message):
            en.load(path)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (model([("Relu", "x"), ("Elu", "0")]), "unsupported operator Elu at node 'n1'"),
        (model([("Relu", "x", {"domain": "custom"})]), "unsupported operator custom.Relu"),
        (model([("Relu", "x", {"threshold": 1.0})]), "Relu at node 'n0'.*threshold"),
        (model([("Mul", "x", "x")]), "Mul at node 'n0'.*not piecewise linear"),
        (model([("Div", 1.0, "x")]), "divisor depends on the input"),
        (model([("Div", "x", 0.0)]), "divides by zero"),
        (model([("Add", "x", np.nan)]), "not a finite number"),
        (model([("MatMul", "x", floats(4, 4))]), r"\[2, 3\] and \[4, 4\]"),
        (model([("Cast", "x", {"to": 7})]), "casts to INT64"),
        (model([("Gather", floats(3), "x")]), "constant integers"),
        (model([("Dropout", "x", 0.5, True)]), "training mode"),
        (model([("Add", "x", "absent")]), "'absent'"),
        (model([("Expand", "x", [10**9, 1, 1])]), "past the limit"),
        (model([("Relu", "x")], shape=(10**9, 3)), "past the limit"),
        (model([("Relu", "x")], shape=("N", "D")), "fix every size"),
        (model([("Relu", "x")], shape=(0, 3)), "axis of size 0"),
        (model([("Relu", "x")], opset=99), "operator set 99 is unknown"),
        (model([("Expand", "x", [2, 3])], opset=7), "set 7 has no such operator"),
        (model([("ReduceSum", "x", {"axes": [0]})], opset=13), "no such attribute 'axes'"),
        (model([("Clip", "x", 0.0)], opset=6), "does not give it 2 inputs"),
        (model([("Dropout", "x")], opset=6), "training mode"),
        (model([("BatchNormalization", "x", *np.ones((4, 3), "f4"))], opset=6), "training mode"),
        (model([("Add", "x", floats(3))], opset=6), "broadcast is not set"),
        (model([("PRelu", "x", floats(2))], opset=6), "one for each channel"),
        (model([("Add", "x", 1)]), "different types"),
        (model([("Add", True, True)]), "may not hold bool"),
        (model([("Add", np.uint8(200), np.uint8(100))]), "300, which uint8 cannot hold"),
        (model([("Cast", -1.0, {"to": TensorProto.UINT8})]), "-1, which uint8 cannot hold"),
        (model([("Cast", 1e9, {"to": TensorProto.FLOAT8E5M2})], opset=19), "round in different ways"),
        (model([("Sqrt", "x")]), "not piecewise linear"),
        (model([("Relu", "x")], element=TensorProto.INT32), "holds int32"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_graphs(path, graph, message):
    onnx.save(graph, path)
    with pytest.raises(ValueError, match=message):
        en.load(path)


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs.github.com/spec/v1\n", b"PK\x03\x04"])
def test_other_files(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="net.onnx: not a readable ONNX model"):
        en.load(path)


@pytest.mark.filterwarnings("ignore")
def test_damaged_files_are_read_or_refused(path):
    generator, refused = random.Random(0), 0
    c.spike_interpolant([["0.1"], ["0.7"]], [1, 2]).save(path)
    samples = [path.read_bytes()] * 10 + [model(steps).SerializeToString() for steps in GRAPHS[6:]]
    for _ in range(400):
        content = bytearray(generator.choice(samples))
        content[generator.randrange(len(content))] = generator.randrange(256)
        path.write_bytes(content)
        try:
            en.load(path)
        except ValueError:
            refused += 1
    assert 100 < refused < 400


@pytest.mark.parametrize("family", ["acasxu", "mnist_fc", "safenlp", "sat_relu", "test"])
def test_public_benchmarks(data_dir, family):
    assert_agrees(min((data_dir / "vnn" / family).rglob("*.onnx")), 1e-4)


@pytest.mark.parametrize(
    "steps",
    [
        [("ReduceMean", [3, 4]), ("Mul", "0", [2])],
        [("ReduceMean", [-3, -4]), ("Mul", "0", [2])],
        [("ReduceSum", [3, 4]), ("Identity", "0")],
        [("MatMul", [3, 4], [[1], [1]]), ("Identity", "0")],
        [("Neg", np.int32([7, 5])), ("Concat", "0", np.int32([3]), {"axis": 0})],
    ],
)
def test_integer_constants_stay_integers(path, steps):
    four = np.int32([4]) if steps[0][0] == "Neg" else [4]
    rest = [("Div", "1", four), ("Cast", "2", {"to": TensorProto.FLOAT}), ("Mul", "x", "3")]
    onnx.save(model(steps + rest), path)
    assert_agrees(path)
