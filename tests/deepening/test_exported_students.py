"""A student's certificate covers the files and arrays that hold its exact weights, and no others."""

import numpy as np
import pytest

import exactnets as en
from exactnets.cli.main import main

METHODS = ["product", "residual", "slab"]
VEE = en.Net.from_layers([([[1, 2], [-1, 0.5]], [0, 0.25]), ([[1, 1]], [0.5])])
EXPORTS = {
    "dense": ("s.npz", {"sparse": False}),
    "sparse": ("s.npz", {"sparse": True}),
    "onnx": ("s.onnx", {}),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def small(method):
    return en.deepen(VEE, [[0, 1], [1, 0], [2, 2]], [1, 0, 3], eps=en.Q(1, 2), method=method)


def status(student, path):
    student.certificate.save("s.cert")
    return main(["check", "s.cert", "--network", path, "--workers", "1"])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("export", EXPORTS)
def test_an_exact_file_is_covered(method, export, capsys):
    student, (path, options) = small(method), EXPORTS[export]
    assert student.save(path, **options) is True
    assert status(student, path) == 0 and f"the student is the net in {path}" in capsys.readouterr().out


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("sparse", [False, True])
def test_the_layers_of_to_numpy_are_covered(method, sparse):
    student = small(method)
    layers = en.Net.from_layers(student.net.to_numpy(sparse=sparse))
    assert student.certificate.name_of(layers) == "the student"


@pytest.mark.parametrize("method", METHODS)
def test_a_file_that_is_edited_in_a_last_bit_is_rejected(method):
    student = small(method)
    student.save("s.npz", sparse=False)
    arrays = dict(np.load("s.npz"))
    for name, array in arrays.items():
        if name[0] in "Wb" and array.any():
            edited, place = array.copy(), np.flatnonzero(array)[-1]
            edited.flat[place] = np.nextafter(array.flat[place], 0)
            np.savez("edited.npz", **arrays | {name: edited})
            assert status(student, "edited.npz") == 1, name


@pytest.mark.parametrize("sizes", [(4, 1), (4, 6, 1), (4, 6, 6, 1), (4, 6, 6, 6, 6, 1)], ids=str)
def test_a_teacher_and_rows_of_full_doubles_are_exported_exactly(sizes):
    random = np.random.default_rng(0)
    shapes = zip(sizes[1:], sizes, strict=False)
    teacher = en.Net.from_layers([(random.normal(size=s) / 3, random.normal(size=s[0])) for s in shapes])
    student = en.deepen(teacher, random.normal(size=(50, 4)), random.normal(size=50), eps=en.Q(1, 10))
    assert student.save("s.npz") is True and status(student, "s.npz") == 0
