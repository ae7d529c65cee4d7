"""Subgraphs of constants: against onnxruntime, against mpmath for the last bit, and as PyTorch exports them."""

import io
from fractions import Fraction

import mpmath
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, parser

import exactnets as en
from exactnets.cli.main import main
from exactnets.formats.onnx_reader import RoundedConstants
from tests.formats.test_onnx_reader import assert_agrees, floats, model

RANDOM = np.random.default_rng(1)
INT4, FLOAT8, BFLOAT16 = map(
    helper.tensor_dtype_to_np_dtype, (TensorProto.INT4, TensorProto.FLOAT8E4M3FN, TensorProto.BFLOAT16)
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.onnx"


def value_of(path, *steps, **options):
    """The entries of the last step's result, as the weights of a net."""
    onnx.save(model([*steps, ("Mul", "x", str(len(steps) - 1))], shape=[1], **options), path)
    return en.load(path).exact_outputs([Fraction(1)])


def written(path, text):
    header = '<ir_version: 8, opset_import: ["": 17]> net (float[3] x) => (float[N] y)'
    onnx.save(parser.parse_model(f"{header} {{ {text} }}"), path)
    return path


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("steps", "value"),
    [
        ([("Pow", 3.0, np.float32([2, -1, 0]))], [9, Fraction(1, 3), 1]),
        ([("Pow", -3.0, np.int64(3))], [-27]),
        ([("Pow", 0.1, 2.0)], [Fraction(float(np.float32(0.1))) ** 2]),
        ([("Pow", 9.0, -1.5)], [Fraction(1, 27)]),
        (
            [("Pow", np.float32([-2, -2, -2, -2, 4]), np.float32([1, 2, 3, -1, 0.5]))],
            [-2, 4, -8, Fraction(-1, 2), 2],
        ),
        ([("Mod", np.float32([5.5, -5.5]), 2.0, {"fmod": 1})], [Fraction(3, 2), Fraction(-3, 2)]),
        ([("OneHot", np.float32([1, -1]), 3, np.float32([0, 1]))], [0, 1, 0, 0, 0, 1]),
        ([("Sqrt", 2.0), ("Pow", "0", 4.0)], [4]),
        ([("Pow", 2.0, 0.5), ("Sqrt", 8.0), ("Mul", "0", "1")], [4]),
        ([("Reciprocal", 3.0)], [Fraction(1, 3)]),
        ([("Exp", np.float32([0, -np.inf]))], [1, 0]),
        ([("Div", 10.0, 3.0), ("Floor", "0")], [3]),
        (
            [("Div", 1.0, np.float32([3, 7])), ("Less", "0", 0.2), ("Where", "1", "0", 5.0)],
            [5, Fraction(1, 7)],
        ),
        (
            [("Div", 1.0, np.float32([3])), ("Tile", "0", [2]), ("CumSum", "1", 0)],
            [Fraction(1, 3), Fraction(2, 3)],
        ),
        ([("ReduceL2", np.float32([3, 4])), ("Reciprocal", "0")], [Fraction(1, 5)]),
        ([("Softsign", 2.0)], [Fraction(2, 3)]),
    ],
)
def test_what_is_rational_stays_exact(path, steps, value):
    assert value_of(path, *steps) == value


@pytest.mark.parametrize(
    ("dtype", "bits"), [("float16", 11), ("float32", 24), ("float64", 53), (BFLOAT16, 8)]
)
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("Exp", mpmath.exp),
        ("Log", mpmath.log),
        ("Sin", mpmath.sin),
        ("Tanh", mpmath.tanh),
        ("Sigmoid", lambda t: 1 / (1 + mpmath.exp(-t))),
        ("Pow", lambda t: t ** mpmath.mpf(0.75)),
    ],
)
def test_what_is_irrational_is_the_nearest_float(path, name, function, dtype, bits):
    given = RANDOM.uniform(0.1, 0.9, 200).astype(dtype)
    step = (name, given, np.array(0.75, dtype)) if name == "Pow" else (name, given)
    with pytest.warns(RoundedConstants, match=f"{name} at node 'n0'"):
        got = value_of(path, step, element=helper.np_dtype_to_tensor_dtype(given.dtype))
    with mpmath.workprec(300):
        true = [function(mpmath.mpf(float(t))) for t in given]
    with mpmath.workprec(bits):
        assert got == [Fraction(float(+t)) for t in true]


@pytest.mark.filterwarnings("ignore")
def test_rounding_at_the_ends_of_a_type(path):
    assert value_of(path, ("Exp", np.float32([-103, -104, -1e30]))) == [Fraction(1, 2**149), 0, 0]
    assert value_of(path, ("Exp", np.float64(-745)), element=TensorProto.DOUBLE) == [Fraction(1, 2**1074)]
    assert float(*value_of(path, ("Pow", 1 + 2.0**-23, 2.0**23))) == pytest.approx(np.e, rel=1e-6)


@pytest.mark.filterwarnings("ignore")
def test_a_step_far_from_a_rounded_constant_is_taken(path):
    steps = ("Tanh", np.float32([0, 1, -2])), ("Mul", "0", 10.0), ("Floor", "1"), ("Ceil", "2")
    assert value_of(path, *steps) == [0, 7, -10]


def test_a_root_that_is_rounded_has_one_value_for_all_its_readers(path):
    onnx.save(model([("Sqrt", 2.0), ("Mul", "x", "0"), ("Sub", "1", "0")], shape=[1]), path)
    with pytest.warns(RoundedConstants, match="Sqrt at node 'n0'"):
        net = en.load(path)
    assert (net(1), net(2)) == (0, Fraction(float(np.sqrt(np.float32(2)))))


@pytest.mark.filterwarnings("default")
def test_a_certificate_matches_the_file_again(path, capsys):
    onnx.save(model([("Exp", 1.0), ("Mul", "x", "0"), ("Relu", "1")], shape=[1]), path)
    query, saved = path.with_suffix(".vnnlib"), str(path.with_suffix(".cert"))
    query.write_text(
        "(declare-const X_0 Real)(declare-const Y_0 Real)(assert (<= X_0 1))(assert (>= Y_0 2.72))"
    )
    assert main(["verify", str(query), "--network", str(path), "--certificate", saved, "--workers", "1"]) == 0
    out, err = capsys.readouterr()
    assert out == "unsat\n" and "rounded to the nearest floats" in err
    assert main(["check", saved, "--query", str(query), "--network", str(path)]) == 0


def whole_numbers(dtype, *shape):
    return RANDOM.integers(0 if np.dtype(dtype).kind == "u" else -8, 8, shape).astype(dtype)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", INT4, FLOAT8])
@pytest.mark.parametrize(
    ("shape", "layout"),
    [
        ((), {}),
        ((5,), {}),
        ((6,), {"axis": -2}),
        ((6, 3), {"block_size": 2}),
        ((2, 5), {"block_size": 4, "axis": 0}),
    ],
)
@pytest.mark.parametrize("quantises", [False, True])
def test_quantised_weights_are_those_of_onnxruntime_bit_for_bit(path, dtype, shape, layout, quantises):
    scale = np.asarray(RANDOM.uniform(0.01, 0.3, shape), "float32")
    zero = np.zeros(shape, dtype) if dtype == FLOAT8 else whole_numbers(dtype, *shape)
    first = ("QuantizeLinear", 9 * floats(6, 5), scale, zero, layout)
    steps = [first] * quantises + [
        ("DequantizeLinear", "0" if quantises else whole_numbers(dtype, 6, 5), scale, zero, layout)
    ]
    got = value_of(path, *steps, opset=21)
    (wanted,) = onnxruntime.InferenceSession(path).run(None, {"x": np.ones(1, "float32")})
    assert got == wanted.ravel().tolist()


BRANCHES = """
    test = Constant <value = bool {%d}> ()
    y = If (test) <then_branch = yes () => (float[3] a) { a = Relu (x) },
                   else_branch = no () => (float[3] b) { b = Sin (x) }>
"""
LARGE = "n = Constant <value = int64[2] {50000, 1}> () w = Expand (s, n) v = Sin (w) e = ReduceSum (v)"
LOOP = """
    trips = Constant <value = int64 {%d}> ()
    go = Constant <value = bool {1}> ()
    start = Constant <value = float[3] {1.5, -2, 3}> ()
    end, all = Loop (trips, %s, %s)
    <body = turn (int64 i, bool going, float[3] s) => (bool on, float[3] t, float[3] u) {
        %s
        u = Neg (s)
    }>
    total = ReduceMean <axes = [0], keepdims = 0> (all)
    y = Sum (x, end, total)
"""


def test_only_the_branch_that_is_taken_is_read(path):
    assert en.load(written(path, BRANCHES % 1))(1, -2, 3) == (1, 0, 3)
    with pytest.raises(ValueError, match="unsupported operator Sin"):
        en.load(written(path, BRANCHES % 0))


@pytest.mark.parametrize(
    "parts",
    [
        (3, '""', "start", "on = Identity (going) t = Mul (s, start)"),
        (2**63 - 1, "go", "start", "n = Constant <value = int64 {4}> () on = Less (i, n) t = Add (s, s)"),
        (4, "go", "x", "on = Identity (going) r = Sub (start, s) t = Relu (r)"),
    ],
)
def test_loops_are_unrolled(path, parts):
    assert_agrees(written(path, LOOP % parts))


def test_a_scan_with_a_state_and_directions(path):
    text = """
        rows = Constant <value = float[3, 2] {1, 2, 3, 4, 5, 6}> ()
        last, all = Scan (x, rows) <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
            scan_output_axes = [1], scan_output_directions = [1],
            body = turn (float[3] s, float[3] r) => (float[3] t, float[3] u) { t = Mul (s, r) u = Relu (t) }>
        flat = Constant <value = int64[1] {-1}> ()
        y = Reshape (all, flat)
    """
    assert_agrees(written(path, text))


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ((10**15, '""', "start", "on = Identity (going) t = Identity (s)"), "limit of 5,000 steps"),
        ((2**63 - 1, "go", "start", "on = Identity (going) t = Identity (s)"), "limit of 5,000 steps"),
        ((60, "go", "start", "on = Identity (going) t = Mul (s, s)"), "limit of 65,536 bits"),
        ((60, "go", "start", "on = Identity (going) t = Concat <axis = 0> (s, s)"), "past the limit"),
        ((999, "go", "start", f"on = Identity (going) {LARGE} t = Add (s, e)"), "limit of 5,000 steps"),
        ((3, '""', "start", "on = Not (going) t = Identity (s)"), "runtimes differ"),
        ((3, "go", "x", "on = Less (s, start) t = Identity (s)"), "unsupported operator Less"),
    ],
)
def test_loops_that_are_refused(path, parts, message):
    with pytest.raises(ValueError, match=message):
        en.load(written(path, LOOP % parts))


@pytest.mark.parametrize("name", ["x", "w"])
def test_a_weight_of_a_branch_may_not_hide_a_tensor_outside(path, name):
    """onnxruntime gives the outer one here, since the other branch reads it."""
    text = f"""
        go = Constant <value = bool {{1}}> ()
        w = Neg (x)
        y = If (go) <
            then_branch = yes () => (float[3] a) <float[3] {name} = {{7, 7, 7}}> {{ a = Add (x, w) }},
            else_branch = no () => (float[3] b) {{ b = Sub (x, w) }}
        >
    """
    with pytest.raises(ValueError, match=f"its weight '{name}' has the name"):
        en.load(written(path, text))


@pytest.mark.parametrize(
    "steps",
    [
        [("Tile", "x", [2, 2]), ("Trilu", "0", 1)],
        [("Where", [True, False, True], "x", 2.0), ("GatherElements", "0", [[2, -1], [0, 1]], {"axis": 1})],
        [("ScatterND", floats(3, 3), [[2], [0]], "x"), ("CastLike", "0", 1.0)],
    ],
)
def test_what_only_moves_entries_may_read_the_input(path, steps):
    onnx.save(model(steps), path)
    assert_agrees(path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["Softmax", "LogSoftmax"])
@pytest.mark.parametrize("opset", [11, 13])
def test_a_softmax_of_constants_follows_its_operator_set(path, name, opset):
    onnx.save(model([(name, floats(2, 2, 3), {"axis": 1}), ("Mul", "x", "0")], opset=opset), path)
    assert_agrees(path)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([("RandomNormal", {"shape": [1], "seed": 1.0})], "is random"),
        ([("Bernoulli", 0.5)], "is random"),
        ([("Exp", 1.0, {"domain": "custom"})], "Only the standard's operators"),
        ([("QuantizeLinear", "x", 0.5), ("DequantizeLinear", "0", 0.5)], "Quantised activations"),
        ([("DequantizeLinear", np.int8([1, 2]), np.float32([1, 2, 3]), {"axis": 0})], r"the shape \[2\]"),
        ([("DequantizeLinear", 1.0, 1.0)], "may not hold float32"),
        ([("Exp", "x")], "unsupported operator Exp"),
        ([("Exp", 100.0)], "no finite float32"),
        ([("Log", -1.0)], "no finite float32"),
        ([("Pow", -2.0, 0.5)], "negative number"),
        ([("Pow", -4.0, np.float32([1, 1.5]))], "negative number"),
        ([("Pow", 0.0, -1.0)], "divides by zero"),
        ([("Div", 1.0, 3.0), ("Mod", 1.0, "0", {"fmod": 1})], "runtimes may differ"),
        ([("OneHot", np.float32([0.5]), 3, floats(2))], "are not whole"),
        ([("OneHot", [1], 3.5, floats(2))], "are not whole"),
        ([("Celu", 3.0, {"alpha": -1.0})], "runtimes differ"),
        ([("Shrink", [4], {"bias": 1.5})], "runtimes differ"),
        ([("Pow", 3.0, 1e30)], "no finite float32"),
        ([("Pow", 2, 70)], "int64 cannot hold"),
        ([("Mul", 0.7, 10.0), ("Floor", "0")], "depends on how its input is rounded"),
        (
            [("Mul", 0.7, 10.0), ("Cast", "0", {"to": TensorProto.INT64})],
            "depends on how its input is rounded",
        ),
        ([("Log", 7.0), ("Exp", "0"), ("Floor", "1")], "depends on how its input is rounded"),
        ([("Pow", 27.0, 1 / 3), ("Neg", "0"), ("Cast", "1", {"to": TensorProto.INT64})], "depends on how"),
        ([("Mul", 0.7, 5.0), ("QuantizeLinear", "0", 1.0)], "depends on how its input is rounded"),
        ([("Div", 1.0, 3.0), ("Equal", "0", 1 / 3)], "depends on how its input is rounded"),
        ([("ScatterND", floats(3), [[1], [1]], floats(2))], "writes an entry twice"),
        ([("Range", 0.0, 1e12, 1.0)], "past the limit"),
        ([("Tile", floats(3), [10**10])], "past the limit"),
        ([("OneHot", [1], 10**10, floats(2))], "past the limit"),
        ([("Less", floats(10**5, 1), floats(10**5))], "past the limit"),
        ([("Expand", 1.5, [10**7]), ("Exp", "0")], "past the limit"),
        ([("Expand", 1.1, [10**5]), ("CumSum", "0", 0), ("ReduceProd", "1")], "past the limit"),
        ([("Einsum", *floats(3, 999), {"equation": "i,j,k->"})], "past the limit"),
        ([("DFT", floats(1, 4, 1))], "not folded"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_constants_that_are_refused(path, steps, message):
    with pytest.raises(ValueError, match=message):
        value_of(path, *steps)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("folds", [False, True])
def test_a_model_that_pytorch_exports(path, folds):
    torch = pytest.importorskip("torch")

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.first = torch.nn.utils.parametrizations.weight_norm(torch.nn.Linear(4, 4))
            self.log_scale, self.mean, self.variance = (torch.nn.Parameter(torch.rand(4)) for _ in range(3))
            self.weight = torch.nn.Parameter(torch.randn(4, 4))

        def forward(self, x):
            scale = (self.variance + 1e-5).rsqrt()
            x = torch.relu(self.first(x) * self.log_scale.exp()) * scale - self.mean * scale
            x = x @ torch.tril(torch.nn.functional.softplus(self.weight)) + torch.sin(
                torch.arange(x.shape[1]) / 3
            )
            x = x @ torch.fake_quantize_per_tensor_affine(self.weight, 0.05, 0, -128, 127)
            return (x * self.mean.softmax(0) ** 1.3 + self.mean.expand(x.shape[0], -1)).squeeze(0)

    torch.manual_seed(0)
    module, content = Model(), io.BytesIO()
    options = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}, "do_constant_folding": folds}
    torch.onnx.export(module, (torch.ones(1, 4),), content, dynamo=False, opset_version=17, **options)
    path.write_bytes(content.getvalue())
    assert {"Exp", "Pow", "If", "DequantizeLinear"} <= {node.op_type for node in onnx.load(path).graph.node}
    # onnxruntime would fuse the last product into one that quantises its activations.
    x = floats(1, 4)
    assert en.load(path).evaluate(x)[0] == pytest.approx(module(torch.tensor(x)).tolist(), abs=1e-5)
