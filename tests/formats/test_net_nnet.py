"""The .nnet format, against a plain reading of its description."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnets as en
from exactnets import Q
from exactnets.cli.main import main
from exactnets.numeric.export import RoundedWeights
from exactnets.numeric.tolerances import InaccurateExport

SAMPLE = """// Two inputs, three units, two outputs
2,2,2,3,
2,3,2,
0,
0.0,-3.5,
60760.0,inf,
1.9791091e+04,0.0,7.5,
60261.0,6.28,373.94992,
5.40062e-02,-2.61092e+00,
-1.12374e+00,2.63619e-02,
0.1,0,
2.27630e-01,
-1.88762e-01,
5.34094e-02,
1,-2.5,3,
-0.25,0.5,1e-30,
-1.0e-02,
0,
"""


def plainly(text, x, header=True):
    lines = [line.rstrip(",").split(",") for line in text.splitlines() if not line.startswith("//")]
    _, sizes, _, lows, highs, means, ranges, *rest = [
        [float(w) if "inf" in w else Fraction(w) for w in line] for line in lines
    ]
    if header:
        x = [(min(max(v, lows[i]), highs[i]) - means[i]) / ranges[i] for i, v in enumerate(x)]
    for index, size in enumerate(map(int, sizes[1:])):
        rows, biases, rest = rest[:size], rest[size : 2 * size], rest[2 * size :]
        x = [max(v, 0) for v in x] if index else x
        x = [
            sum(w * v for w, v in zip(row, x, strict=True)) + b
            for row, (b,) in zip(rows, biases, strict=True)
        ]
    return [v * ranges[-1] + means[-1] for v in x] if header else x


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "net.nnet").write_text(SAMPLE)
    return path


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("text", [SAMPLE, SAMPLE.replace("inf", "3.5")], ids=["open", "closed"])
def test_the_header_clamps_and_rescales(path, text, header):
    path.write_text(text)
    net = en.load(path, header=header)
    for x in [(-5, -9), (0, 0), (30000, Q(1, 3)), (10**6, 10**6)]:
        assert list(net(*x)) == plainly(text, x, header)


def test_far_ends_cost_an_export_no_accuracy(path):
    path.write_text(
        SAMPLE.replace(
            "0.0,-3.5,\n60760.0,inf", "-3.4028235e+38,-3.4028235e+38,\n3.4028235e+38,3.4028235e+38"
        )
    )
    assert en.load(path).save(path.with_suffix(".onnx"))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SAMPLE.replace("\n", "\r\n\r\n"),
        SAMPLE.replace(",\n", "\n").strip(),
        SAMPLE.replace(",", " , ").replace("e+", "E+"),
    ],
)
def test_other_spellings(path, text):
    net = en.load(path)
    path.write_bytes(text.encode())
    assert en.load(path) == net


NUMBERS = (
    st.floats(allow_nan=False, allow_infinity=False).map(Fraction)
    | st.floats(-2, 2, width=32).map(Fraction)
    | st.builds(
        lambda whole, places: Fraction(whole, 10**places), st.integers(-(10**6), 10**6), st.integers(0, 25)
    )
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.data(), st.lists(st.integers(1, 3), min_size=2, max_size=4))
def test_decimals_and_floats_are_written_exactly(tmp_path_factory, data, sizes):
    def row(size):
        return data.draw(st.lists(NUMBERS, min_size=size, max_size=size))

    net = en.Net.from_layers([([row(a) for _ in range(b)], row(b)) for a, b in pairwise(sizes)])
    path, x = tmp_path_factory.mktemp("nets") / "net.nnet", row(sizes[0])
    assert net.save(path) is True
    assert en.load(path).blocks == en.load(path, header=False).blocks == net.blocks
    assert plainly(path.read_text(), x) == net.exact_outputs(x)


def test_other_numbers_are_tried_and_rounded(path):
    net = en.Net.from_layers([([["1/3", "0.1"]], [0])]).with_input_names(["a, b", "c"])
    with pytest.warns(RoundedWeights):
        assert net.save(path) is False
    assert en.load(path).layers[0].weights[0] == (Q(repr(1 / 3)), Q("0.1"))
    assert en.load(path).input_names == net.input_names
    before, large = path.read_bytes(), Q(10**15, 3)
    with pytest.raises(InaccurateExport):
        en.Net.from_layers([([[1], [1]], [large, large + Q(1, 7)]), ([[1, -1]], [0])]).save(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (SAMPLE, "", "empty or truncated"),
        ("// Two", "Two", "line 1: .*a comment begins with //"),
        ("2,3,2,\n0", "2,3,1,\n0", "line 3: the sizes must run"),
        ("2,3,2,\n0", "2,3.5,2,\n0", "positive whole numbers"),
        ("2,3,2,\n0", "2,3000000000,2,\n0", "past the limit"),
        ("0.0,-3.5", "70000,-3.5", "below its least"),
        ("0.0,-3.5", "inf,-3.5", "'inf' is not a decimal"),
        ("0.0,7.5,", "0.0,", "line 7: .*3 numbers, but found 2"),
        ("6.28", "0", "a range is 0"),
        ("0.1,0,", "0,1,0,", "line 11: .*2 numbers, but found 3"),
        ("0.1,0,", "nan,0,", "'nan' is not a decimal"),
        ("0.1,0,", "1e99999999,0,", "is not a decimal"),
        ("0.1,0,", "1" * 5000 + ",0,", "at most 4,000"),
        ("-1.0e-02,\n0,\n", "-1.0e-02,\n", "ends before a bias of layer 2"),
        ("-1.0e-02,\n0,\n", "-1.0e-02,\n0.", "may be truncated"),
        ("-1.0e-02,\n0,\n", "-1.0e-02,\n0,\n1,\n", "more follows"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_files(path, old, new, message):
    path.write_text(SAMPLE.replace(old, new))
    with pytest.raises(ValueError, match=f"net.nnet: .*{message}"):
        en.load(path)


def test_a_query_must_say_which_units_it_uses(path, capsys):
    query, saved = path.with_suffix(".vnnlib"), path.with_suffix(".cert")
    names = "".join(f"(declare-const {name} Real)" for name in ("X_0", "X_1", "Y_0", "Y_1"))
    query.write_text(names + "(assert (<= 0 X_0 1)) (assert (<= 0 X_1 1)) (assert (<= Y_0 -2))")

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, "".join(capsys.readouterr())

    verify = ("verify", query, "--network", path, "--workers", 1)
    status, said = run(*verify)
    assert status == 2 and "--nnet-header ignore" in said
    assert run(*verify, "--nnet-header", "apply")[1].startswith("sat")
    assert run(*verify, "--nnet-header", "ignore", "--certificate", saved) == (0, "unsat\n")
    for told in (("--query", query), ()):
        checks = [
            run("check", saved, *told, "--network", path, "--nnet-header", how)[0]
            for how in ("ignore", "apply")
        ]
        assert checks == [0, 1]
        said = run("check", saved, *told, "--network", path, "--nnet-header", "ignore")[1]
        assert said.endswith("without the .nnet header's clamping and rescaling\n")
    with pytest.raises(ValueError, match="header=False"):
        en.verify(query, path)
    assert "layers alone" in run("convert", path, path.with_suffix(".json"))[1]
    assert run("convert", path, bare := path.with_name("bare.nnet"), "--nnet-header", "ignore") == (0, "")
    assert run("verify", query, "--network", bare, "--workers", 1) == (0, "unsat\n")


def test_a_convolution_is_written_out(path):
    from tests.formats.test_onnx_reader import floats, model

    source = path.with_suffix(".onnx")
    source.write_bytes(
        model([("Conv", "x", floats(2, 1, 2, 2)), ("Relu", "0")], (1, 1, 3, 3)).SerializeToString()
    )
    net, x = en.load(source), np.arange(9.0) - 4
    assert net.save(path) and en.load(path)(x) == net(x)
