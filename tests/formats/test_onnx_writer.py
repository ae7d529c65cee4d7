"""What we write is the net over the reals, reads back equal, and runs in onnxruntime."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import numpy_helper

import exactnets as en
from exactnets import Q
from exactnets import constructions as c
from exactnets.cli.main import main
from exactnets.formats.onnx_writer import Graph
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Affine, Bumps, Relu, Root
from exactnets.nets.layer import Layer
from exactnets.nets.wiring import pruned
from exactnets.numeric.export import RoundedWeights
from exactnets.numeric.tolerances import TOLERANCES, InaccurateExport

ROWS = [["5.1", "0.3"], ["4.9", "-0.7"], ["0.1", "0.3"]]
LABELS = ["0.1", "-7", "2.25"]


def run(path, X, dtype="float64"):
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path).run(None, {"input": np.asarray(X, float).astype(dtype)})[0]


def bumps(tau="0.1", compact=True):
    heights = ExactArray.of([[label, 1] for label in LABELS], 2, "heights")
    return en.Net(2, (Bumps(ExactArray.of(ROWS, 2, "centres"), heights, Q(tau), compact),))


def student(tau="0.1", compact=True):
    """A small teacher with two sums of bumps beside it."""
    teacher = en.Net.from_layers([([["1/3", -2], [0, "0.7"]], [1, 0]), ([["1/7", "1/7"]], ["0.2"])])
    head = en.Net.from_layers([([[1, 0, "-1/3"], [0, 1, 0]], [0, 8]), ([[1, 1]], [-8])])
    return head.after(teacher, bumps(tau, compact))


def assert_round_trip(net, path, X, dtype="float64"):
    assert net.save(path, dtype=dtype) is True
    assert en.load(path).blocks == net.blocks
    X = np.asarray(X, float).astype(dtype)
    got, exact = run(path, X, dtype), net.evaluate(X).reshape(len(X), -1)
    assert got.dtype == dtype
    assert got == pytest.approx(exact, rel=TOLERANCES[dtype], abs=TOLERANCES[dtype])
    # The trial believes this stand-in for the runtime.
    close = 1000 * float(np.finfo(dtype).eps)
    assert Graph(net, dtype=dtype, exact=True).run(X) == pytest.approx(got, rel=close, abs=close)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.data(), st.sampled_from(["float64", "float32"]))
def test_any_graph_of_blocks(tmp_path_factory, data, dtype):
    numbers = st.sampled_from([0, 0, 1, -1, Q(1, 10)]) | st.fractions(-2, 2, max_denominator=10**20)

    def array(*shape):
        size = int(np.prod(shape))
        if shape[:1] == shape[1:] and data.draw(st.booleans()):
            return ExactArray.identity(shape[0]) if data.draw(st.booleans()) else array(shape[0]).diagonal()
        return ExactArray(shape, data.draw(st.lists(numbers, min_size=size, max_size=size)))

    sizes, blocks = [2], []
    kinds = st.sampled_from(["affine", "affine", "affine", "relu", "relu", "root", "bumps", "constant"])
    for kind in [*data.draw(st.lists(kinds, max_size=6)), "last"]:
        last, size = len(blocks), 2 if kind == "last" else data.draw(st.integers(0, 3))
        if kind in ("relu", "root"):
            blocks.append(
                Relu(last) if kind == "relu" else Root(last, array(sizes[last]), array(sizes[last]))
            )
        elif kind == "bumps":
            blocks += bumps("2", data.draw(st.booleans())).blocks
        else:
            sources = (
                [] if kind == "constant" else [last, *data.draw(st.lists(st.integers(0, last), max_size=6))]
            )
            blocks.append(Affine(tuple((s, array(size, sizes[s])) for s in sources), array(size)))
        sizes.append(blocks[-1].size(sizes))
    net, X = en.Net(2, pruned(blocks, len(blocks))), np.random.default_rng(0).uniform(-1, 1, (9, 2))
    assert_round_trip(net, tmp_path_factory.mktemp("nets") / "net.onnx", X, dtype)


def test_a_root_of_no_entries(tmp_path):
    nothing = ExactArray.zeros(0)
    first = Affine(((0, ExactArray((0, 2), [])),), nothing)
    last = Affine(((2, ExactArray((1, 0), [])),), ExactArray([1], [3]))
    assert_round_trip(en.Net(2, (first, Root(1, nothing, nothing), last)), tmp_path / "net.onnx", [[1, 2]])


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("net", [student(), student(compact=False), bumps()])
def test_bumps_come_back_as_bumps(tmp_path, dtype, net):
    X = np.repeat(np.array(ROWS, float), 50, axis=0) + np.random.default_rng(0).uniform(-0.2, 0.2, (150, 2))
    assert_round_trip(net, tmp_path / "net.onnx", X, dtype)


def test_a_file_of_the_first_release():
    net, expected = en.load(Path(__file__).with_name("version1.onnx")), student()
    assert net.bumps == expected.bumps
    for point in np.repeat(np.array(ROWS, float), 9, axis=0) + np.random.default_rng(0).uniform(
        -0.2, 0.2, (27, 2)
    ):
        assert net(point) == expected(point)


def test_ramps_far_thinner_than_the_tolerance_stay_in_place(tmp_path):
    X = np.array(ROWS, float) + [1.25 * 2.0**-44, 0]
    assert_round_trip(student(tau=Q(1, 2**44)), tmp_path / "net.onnx", X)


def test_an_edited_block_is_read_for_what_it_computes(tmp_path):
    path, net = tmp_path / "net.onnx", student()
    net.save(path)
    model = onnx.load(path)
    (scan,) = (node for node in model.graph.node if node.op_type == "Scan")
    scan.attribute[0].g.initializer[-1].CopyFrom(numpy_helper.from_array(np.array(2.0), "bump_one"))
    onnx.save(model, path)
    edited, X = en.load(path), np.array(ROWS, float)
    assert edited.bumps is None
    assert edited.evaluate(X) == pytest.approx(run(path, X)[:, 0])
    assert edited.evaluate(X) != pytest.approx(net.evaluate(X))


def test_a_block_followed_by_a_skip_keeps_its_meaning(tmp_path):
    path = tmp_path / "net.onnx"
    student().save(path)
    model = onnx.load(path)
    (scan,) = (node for node in model.graph.node if node.op_type == "Scan")
    model.graph.node.append(onnx.helper.make_node("Add", ["output", scan.output[0]], ["more"]))
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("more", 11, ["batch", 2]))
    onnx.save(model, path)
    X = np.array(ROWS, float) + 0.11
    assert en.load(path).evaluate(X) == pytest.approx(run(path, X))


@pytest.mark.parametrize("with_bumps", [False, True])
def test_wide_sparse_layers_stay_small(tmp_path, with_bumps):
    n = 1500
    first = Layer.from_rows(2, [{i % 2: Q(1)} for i in range(n)], [Q(-i, n) for i in range(n)])
    rows = [{(7 * i + j) % n: Q(j + 1, 10) for j in range(i % 6)} for i in range(n)]
    rows[3] = dict.fromkeys(range(n), Q(1, n))
    second = Layer.from_rows(n, rows, [Q(-1, 10)] * n)
    net, path = en.Net.from_layers([first, second, (np.full((1, n), 1 / 64), None)]), tmp_path / "net.onnx"
    net = en.Net.from_layers([([[1, 1, 1]], None)]).after(net, bumps()) if with_bumps else net
    assert_round_trip(net, path, [*ROWS, [0.5, 0.25]])
    assert path.stat().st_size < 8 * n * n / 40


@pytest.mark.parametrize(("weight", "options"), [(Q(2**20000, 3**12619), {}), (Q(1, 3), {"exact": False})])
def test_rounding_is_reported(tmp_path, weight, options):
    net, path = en.Net.from_layers([([[weight]], [0])]), tmp_path / "net.onnx"
    with pytest.warns(RoundedWeights, match="exact .json alone") as caught:
        assert net.save(path, **options) is False
    assert caught[0].filename == __file__
    assert en.load(path)(1) == float(weight)
    assert [node.op_type for node in onnx.load(path).graph.node] == ["Gemm"]


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_long_and_tiny_weights_stay_exact(tmp_path, dtype):
    net = en.Net.from_layers([([[Q(1, 2**1100), 1 + Q(1, 2**300)]], [Q(2**1300, 3**820)])])
    assert_round_trip(net, tmp_path / "net.onnx", ROWS, dtype)


def test_rounding_leaves_no_root(tmp_path):
    net, path = en.Net(1, (Root(0, ExactArray([1], [2]), ExactArray.zeros(1)),)), tmp_path / "net.onnx"
    with pytest.warns(RoundedWeights):
        assert net.save(path, exact=False) is False
    assert en.load(path)(1) == 2**0.5


def test_save_says_whether_other_files_are_exact(tmp_path):
    half, third = (en.Net.from_layers([([[Q(1, n)]], [0])]) for n in (2, 3))
    assert third.save(tmp_path / "net.json") is half.save(tmp_path / "net.npz") is True
    with pytest.warns(RoundedWeights):
        assert third.save(tmp_path / "net.npz") is False


@pytest.mark.filterwarnings("ignore::exactnets.numeric.export.RoundedWeights")
@pytest.mark.parametrize("name", ["net.onnx", "net.npz"])
def test_labels_are_reproduced_or_the_export_is_refused(tmp_path, name):
    path, net = tmp_path / name, c.spike_interpolant(ROWS, LABELS)
    for data, message in [
        ((ROWS, ["0.1", "-7", "3"]), r"X\[2\].*label is 3.*check the labels"),
        ((ROWS, LABELS[:2]), r"needs \(n, 2\) and \(n, 1\)"),
        ((ROWS, [0, 1, np.nan]), "NaN"),
        (ROWS, "a pair"),
    ]:
        with pytest.raises(ValueError, match=message):
            net.save(path, data=data)
    # The box is far from the row, so only the data can show that float32 cannot tell it from 2^20.
    shift = en.Net.from_layers([([[1]], [-(2**20)])])
    options = {"on": (0, 1), "data": ([2**20 + Q(1, 100)], [Q(1, 100)])}
    with pytest.raises(InaccurateExport, match='label is 0.01.*dtype="float64"'):
        shift.save(path, dtype="float32", **options)
    assert not list(tmp_path.iterdir())
    shift.save(path, **options)
    net.save(path, data=(ROWS, LABELS))
    assert en.load(path).evaluate(np.array(ROWS, float)) == pytest.approx(np.array(LABELS, float))


@pytest.mark.parametrize(
    "net",
    [
        student(tau=Q(1, 2**40)),
        student(tau=Q(1, 2**200)),
        en.Net.from_layers([([[10**50]], [0])]),
        en.Net.from_layers([([[1], [0]], [2**30, 2**30]), ([[1, -1]], [0])]),
    ],
)
def test_what_float32_cannot_do_is_refused(tmp_path, net):
    with pytest.raises(InaccurateExport, match="float64"):
        net.save(tmp_path / "net.onnx", dtype="float32")
    assert not list(tmp_path.iterdir())


def test_convert_and_info(tmp_path, capsys):
    exact, model, back = (str(tmp_path / name) for name in ("a.json", "b.onnx", "c.json"))
    student().save(exact)
    assert main(["convert", exact, model]) == main(["convert", model, back]) == main(["info", model]) == 0
    assert en.load(back) == student()
    assert "bumps       3" in capsys.readouterr().out
    assert main(["convert", exact, model, "--round"]) == 0
    assert en.load(model) != student()
