import zipfile
from pathlib import Path

import numpy as np
import pytest

import exactnets as en
from exactnets import constructions as c

HERE = Path(__file__).parent
ONE = np.ones((1, 1))
CSR = {"W0_data": [1.0], "W0_indices": [0], "W0_indptr": [0, 1], "W0_shape": [1, 1]}


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_round_trip(tmp_path, dtype, sparse):
    net = c.spike_interpolant([[0, 0.5], [1, -2]], [5, -0.75])
    net.save(tmp_path / "net.npz", dtype=dtype, sparse=sparse)
    assert en.load(tmp_path / "net.npz") == net.written_out
    with np.load(tmp_path / "net.npz") as arrays:
        assert arrays["W0_data" if sparse else "W0"].dtype == dtype


@pytest.mark.parametrize("name", ["version1_dense.npz", "version1_sparse.npz"])
def test_a_version_1_file_still_reads(name):
    assert en.load(HERE / name) == en.Net.from_layers([([[1, 0], [-0.5, 2]], [0, 0.25]), ([[3, -1]], [1])])


def test_a_wide_net_is_sparse_by_default(tmp_path):
    c.spike_interpolant(np.arange(2400).reshape(-1, 1), np.ones(2400)).save(tmp_path / "net.npz")
    with np.load(tmp_path / "net.npz") as arrays:
        assert arrays["W1_shape"].tolist() == [2400, 4800]


@pytest.mark.parametrize("dtype", ["float16", "float32", ">f8", "int64", "bool"])
def test_a_users_own_arrays_keep_their_values(tmp_path, dtype):
    first, bias, second = (np.array(a).astype(dtype) for a in ([[0.1, 2], [0, -3]], [0.3, 0], [[1, 7]]))
    np.savez(tmp_path / "own.npz", W0=first, b0=bias, W1=second)
    assert en.load(tmp_path / "own.npz") == en.Net.from_layers([(first, bias), (second, None)])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({}, "found no W0"),
        ({"X": ONE, "y": [1]}, "found no W0"),
        ({"W0": ONE, "W2": ONE}, "found no W1"),
        ({"W0": ONE, "exactnets_version": 2}, "upgrade"),
        ({"W0": np.array([[None]])}, "not a plain array"),
        ({"W0": ONE * 1j}, "complex"),
        ({"W0": ONE * np.nan}, "not a finite number"),
        ({"W0": [1.0]}, "shape"),
        ({"W0": np.empty((10**12, 0))}, "declares the shape"),
        ({"W0": np.ones((2, 3)), "W1": np.ones((2, 1))}, "transposing"),
        ({"W0_data": [1.0]}, "CSR"),
        (CSR | {"W0_indices": [5]}, "CSR"),
        (CSR | {"W0_shape": [10**12, 1]}, "CSR"),
        (CSR | {"W0_shape": [1, 10**12]}, "limit"),
    ],
)
def test_bad_arrays(tmp_path, arrays, message):
    np.savez(tmp_path / "net.npz", **arrays)
    with pytest.raises(ValueError, match=f"net.npz: .*{message}"):
        en.load(tmp_path / "net.npz")


def test_a_header_that_declares_more_than_is_there(tmp_path):
    with zipfile.ZipFile(tmp_path / "net.npz", "w") as archive, archive.open("W0.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**8, 10**8)}
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(ValueError, match="not a plain array"):
        en.load(tmp_path / "net.npz")


@pytest.mark.parametrize("length", [0, 3, 100, -1])
def test_a_truncated_file(tmp_path, length):
    (tmp_path / "net.npz").write_bytes((HERE / "version1_dense.npz").read_bytes()[:length])
    with pytest.raises(ValueError, match="truncated"):
        en.load(tmp_path / "net.npz")


def test_a_refused_export_leaves_no_file(tmp_path):
    x = en.variable("x")
    net = en.Net.from_expr(c.bump([x], en.Q(1, 3), en.Q(2, 3), en.Q("1e-9")), [x])
    with pytest.raises(ValueError, match="float32"):
        net.save(tmp_path / "net.npz", dtype="float32")
    assert not list(tmp_path.iterdir())
