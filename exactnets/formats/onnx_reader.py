"""The exact net that an ONNX graph means over the reals, at a batch of one; see docs/nets/models.md."""

import gzip
import os
import warnings
import zlib
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, ValueInfoProto, helper

from exactnets.formats import onnx_operators
from exactnets.formats.onnx_heads import drop_labels
from exactnets.formats.onnx_interpreter import Interpreter, domain_of
from exactnets.formats.onnx_names import read_names
from exactnets.formats.ports import Model, Port
from exactnets.nets.heads import with_heads
from exactnets.nets.tensors import flattened
from exactnets.nets.tracing import Trace

MAX_FILE_BYTES = 2**30
_REALS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BFLOAT16)


class RoundedConstants(UserWarning):
    """The graph computes a weight that is irrational, such as Exp(1), and the net has the nearest float."""


def read_onnx(path: str | os.PathLike[str]) -> Model:
    """The net of an .onnx or .onnx.gz file, with the names, shapes and types of its inputs and outputs."""
    try:
        return read_model(Path(path))
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def read_model(path: Path) -> Model:
    model = _parse(path)
    drop_labels(graph := model.graph)
    stored = {tensor.name for tensor in graph.initializer}
    inputs = tuple(_input_port(value) for value in graph.input if value.name not in stored)
    trace = Trace([port.shape for port in inputs])
    interpreter = Interpreter(trace, path.parent, _operator_sets(model))
    results = interpreter.outputs(graph, dict(zip([port.name for port in inputs], trace.inputs, strict=True)))
    if rounded := list(interpreter.rounded):
        others = f" and {len(rounded) - 1:,} more" * (len(rounded) > 1)
        warnings.warn(
            f"{path}: irrational constants were rounded to the nearest floats of their tensors' types, for "
            f"{rounded[0]}{others}; verdicts are about the net with those weights",
            RoundedConstants,
            stacklevel=2,
        )
    outputs = tuple(
        Port(value.name, result.shape, _dtype(value), next(iter(_open_axes(value)), None))
        for value, result in zip(graph.output, results, strict=True)
    )
    net = trace.net(flattened(results)).with_input_names(read_names(model, inputs))
    return Model(with_heads(net), inputs, outputs)


def _parse(path: Path) -> onnx.ModelProto:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ValueError(f"the model is past the limit of {MAX_FILE_BYTES:,} bytes")
        model: onnx.ModelProto = onnx.ModelProto.FromString(content)
        if not model.graph.output:
            raise DecodeError("it has no graph with outputs")
    except (DecodeError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(
            f"not a readable ONNX model ({error}). It is empty, truncated, a Git LFS pointer or another kind "
            "of file; export or fetch it again"
        ) from None
    return model


def _operator_sets(model: onnx.ModelProto) -> dict[str, int]:
    """The version for each domain. Of several, the highest binds."""
    sets = {"": 1} if model.ir_version < 3 else {}
    for entry in sorted(model.opset_import, key=lambda entry: entry.version):
        sets[domain_of(entry)] = entry.version
    if any(domain_of(function) in onnx_operators.NEWEST_SETS for function in model.functions):
        raise ValueError("the model defines functions in a standard domain; inline them with onnx.inliner")
    return sets


def _open_axes(value: ValueInfoProto) -> list[int]:
    return [axis for axis, side in enumerate(value.type.tensor_type.shape.dim) if side.dim_value <= 0]


def _dtype(value: ValueInfoProto) -> str:
    element = value.type.tensor_type.elem_type
    return helper.tensor_dtype_to_np_dtype(element).name if element in helper.get_all_tensor_dtypes() else ""


def _input_port(value: ValueInfoProto) -> Port:
    kind, open_axes = value.type.tensor_type, _open_axes(value)
    if kind.elem_type not in _REALS:
        raise ValueError(
            f"the input {value.name!r} holds {_dtype(value) or 'no numbers'}; export it as floats"
        )
    if len(open_axes) > 1 or not kind.HasField("shape"):
        raise ValueError(
            f"the shape of the input {value.name!r} is open; fix every size but that of the batch"
        )
    if any(side.HasField("dim_value") and not side.dim_value for side in kind.shape.dim):
        raise ValueError(
            f"the input {value.name!r} has an axis of size 0; give it a size, or a name if it is the batch"
        )
    shape = tuple(max(1, side.dim_value) for side in kind.shape.dim)
    return Port(value.name, shape, _dtype(value), next(iter(open_axes), None))
