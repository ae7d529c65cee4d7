"""ONNX's own test cases for the operators that we read: each is read with the right values, or refused."""

import importlib
import pkgutil
from collections import Counter
from fractions import Fraction

import numpy as np
import onnx
import pytest
from onnx import TensorProto, defs, helper, numpy_helper
from onnx.backend.test.case import node as catalogue

from exactnets.formats.onnx_folding import KNOWN
from exactnets.formats.onnx_reader import read_onnx

# The standard defines these by other operators.
EXPANDED = {
    "Celu",
    "DynamicQuantizeLinear",
    "Elu",
    "Gelu",
    "HardSwish",
    "LayerNormalization",
    "Selu",
    "Shrink",
}
NAMES = {name for name in {*KNOWN, *EXPANDED, "If", "Loop", "Scan"} if "." not in name and defs.has(name)}


def cases():
    """Importing a module of the catalogue builds its cases. Those of other operators take long to build."""
    wanted = {name.lower() for name in NAMES} | {
        "batchnorm",
        "instancenorm",
        "lessequal",
        "greaterequal",
        "rangeop",
    }
    for module in pkgutil.iter_modules(catalogue.__path__):
        if module.name.replace("_", "") in wanted:
            importlib.import_module(f"{catalogue.__name__}.{module.name}")
    return catalogue._NodeTestCases


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def _plain(array):
    return array.astype(float) if array.dtype.type.__module__ == "ml_dtypes" else array


def is_read_right(case, free, path):
    """With the input `free`, or else one that nothing reads, as the net's input, and the others as weights."""
    model, point = onnx.ModelProto(), [0]
    model.CopyFrom(case.model)
    ((inputs, outputs),) = case.data_sets
    for place, (port, value) in enumerate(zip(model.graph.input, inputs, strict=True)):
        if place == free:
            point = as_array(value).astype(float).ravel()
        else:
            model.graph.initializer.append(numpy_helper.from_array(as_array(value), port.name))
    if free is None:
        model.graph.input.append(helper.make_tensor_value_info("unread", TensorProto.FLOAT, [1]))
    onnx.save(model, path)
    try:
        read = read_onnx(path)
    except ValueError:
        return False
    wanted = list(map(as_array, outputs))
    assert [port.shape for port in read.outputs] == [part.shape for part in wanted], case.name
    if np.isfinite(point).all():
        got, flat = (
            read.net.exact_outputs(list(map(Fraction, point))),
            np.concatenate([_plain(p).ravel() for p in wanted]),
        )
        if flat.dtype.kind in "biu":
            assert got == flat.tolist(), case.name
        else:
            close = 1e-5 if wanted[0].itemsize >= 4 else 1e-2
            # This case lists its numbers to four places.
            close = 1e-4 if case.name == "test_averagepool_2d_ceil_last_window_starts_on_pad" else close
            assert list(map(float, got)) == pytest.approx(flat.astype(float), rel=close, abs=close), case.name
    return True


@pytest.mark.filterwarnings("ignore")
def test_each_case_is_equal_or_refused(tmp_path):
    read = Counter()
    for case in cases():
        kinds = {port.type.tensor_type.elem_type for port in case.model.graph.input}
        if kinds.isdisjoint([TensorProto.UNDEFINED, TensorProto.STRING]):
            for free in [None, *range(len(case.model.graph.input))]:
                read[case.model.graph.node[0].op_type] += is_read_right(case, free, tmp_path / "net.onnx")
    assert not [name for name in NAMES if not read[name]]
    # The catalogue grows with onnx: 1.24 gives over 1,700.
    assert read.total() >= 900
