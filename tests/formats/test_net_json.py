from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

import exactnets as en
from exactnets import constructions as c
from exactnets import strategies as ens
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Affine, Relu, Root

FIXTURE = Path(__file__).with_name("version1.json")
TYPED = """{"format": "exactnets-net", "version": 1, "inputs": 2,
"layers": [{"weights": [[0.1, "0.1"], {"1": 1E-400}], "bias": ["-1/3", -2]}]}"""


@given(net=ens.nets(outputs=2))
def test_round_trip(tmp_path, net):
    net.save(tmp_path / "net.json")
    assert en.load(tmp_path / "net.json") == net


@pytest.mark.parametrize(
    "build",
    [
        lambda: c.spike_interpolant([[0.1, 2], [3, "1/3"]], [[1, 2], [3, 4]], compact=False),
        lambda: en.Net.from_layers([([[en.Q(-(3**20_000), 7**9000), en.Q(3**8000, 7**4000)]], [0])]),
        lambda: c.pad(en.Net.from_layers([([[1]], [0])]), 10_000),
    ],
    ids=["bumps", "long numbers", "deep"],
)
def test_round_trip_of_special_nets(tmp_path, build):
    net = build()
    net.save(tmp_path / "NET.JSON")
    assert en.load(tmp_path / "NET.JSON") == net


def test_a_version_1_file_still_reads():
    assert en.load(FIXTURE) == c.spike_interpolant([[0, "1/3"], [1, -2]], [5, "-0.7"])


def every_block():
    ramp = Affine(((0, ExactArray((40, 2), np.arange(80.0) - 9, denominator=5)),), ExactArray.zeros(40))
    root = Root(1, ExactArray([40], [en.Q(n - 1, 3) for n in range(40)]), ExactArray([40], np.ones(40)))
    total = Affine(((3, ExactArray((1, 40), np.ones(40))), (4, ExactArray.identity(1))), ExactArray([1], [2]))
    return en.Net(2, (ramp, root, Relu(2), en.load(FIXTURE).bumps, total))


def test_a_version_2_file_still_reads():
    assert en.load(FIXTURE.with_stem("version2")).blocks == every_block().blocks


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"relu", 2', '"relu", 3', "damaged"),
        ('"inputs": 2', '"inputs": 3', "wrong shape"),
        ('=="', 'A="', "damaged"),
    ],
)
def test_a_damaged_version_2_file(tmp_path, old, new, message):
    (tmp_path / "net.json").write_text(FIXTURE.with_stem("version2").read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        en.load(tmp_path / "net.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_typed_numbers_are_exact_decimals(tmp_path, encoding):
    (tmp_path / "net.json").write_text(TYPED, encoding=encoding, newline="\r\n")
    assert en.load(tmp_path / "net.json")(1, 2) == (en.Q(3, 10) - en.Q(1, 3), en.Q(2, 10**400) - 2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (TYPED, "", "empty"),
        (TYPED, "[" * 100_000, "not valid JSON"),
        (TYPED, "[1, 2]", "not a net"),
        ("]}]}", "", "truncated"),
        ("exactnets-net", "exactnets-certificate", "exactnets check"),
        ('"version": 1', '"version": 3', "upgrade"),
        ('"inputs": 2', '"inputs": 1e12', "from 1 to"),
        ('"inputs": 2', '"inputs": 3', "one for each of its 3 inputs"),
        ('"inputs": 2', '"inputs": 2, "inputs": 2', "twice"),
        ('"inputs": 2,', "", "lacks the key 'inputs'"),
        ('"bias"', '"biases"', "unknown key 'biases'"),
        ("1E-400", "1e999999999", r"layers\[0\].weights\[1\]: the exponent"),
        ("1E-400", "NaN", "not a finite number"),
        ("1E-400", '"0,5"', "not a finite number"),
        ("1E-400", "true", "expected a number"),
        ('"1":', '"2":', "numbered from 0"),
        ('"1":', '"-1":', "numbered from 0"),
        (", -2]", "]", "2 rows but 1 biases"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_files(tmp_path, old, new, message):
    (tmp_path / "net.json").write_text(TYPED.replace(old, new))
    with pytest.raises(ValueError, match=f"net.json: .*{message}"):
        en.load(tmp_path / "net.json")
