"""The exact net that an ONNX graph means over the reals, at a batch of one; see docs/formats.md."""

import gzip
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, defs, helper, numpy_helper

from exactnets.formats import onnx_operators
from exactnets.formats.onnx_bumps import recognise
from exactnets.formats.onnx_heads import drop_labels
from exactnets.formats.onnx_names import read_names
from exactnets.formats.ports import Model, Port
from exactnets.nets.heads import with_heads
from exactnets.nets.tensors import flattened
from exactnets.nets.tracing import Tensor, Trace, limit_size

MAX_FILE_BYTES, MAX_STORED = 2**30, 2**28
BLOCK_END = "exactnets/block"
"""How the name of a node begins if a block of a written net ends there. It moves only the borders between blocks."""
_REALS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BFLOAT16)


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
    nodes = _needed(graph)
    inputs = tuple(_input_port(value) for value in graph.input if value.name not in stored)
    trace = Trace([port.shape for port in inputs])
    interpreter = _Interpreter(trace, path.parent, _operator_sets(model))
    interpreter.require_supported(nodes)
    results = interpreter.run(graph, dict(zip([port.name for port in inputs], trace.inputs, strict=True)))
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
    if model.graph.sparse_initializer:
        raise ValueError("sparse initializers are not supported; store the weights as dense tensors")
    return model


def _operator_sets(model: onnx.ModelProto) -> dict[str, int]:
    """The version for each domain. Of several, the highest binds."""
    sets = {"": 1} if model.ir_version < 3 else {}
    for entry in sorted(model.opset_import, key=lambda entry: entry.version):
        sets[_domain(entry)] = entry.version
    if any(_domain(function) in onnx_operators.NEWEST_SETS for function in model.functions):
        raise ValueError("the model defines functions in a standard domain; inline them with onnx.inliner")
    return sets


def _domain(entry: Any) -> str:
    return "" if entry.domain == "ai.onnx" else str(entry.domain)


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


def _needed(graph: GraphProto) -> list[NodeProto]:
    """The nodes that the outputs depend on."""
    wanted, nodes = {value.name for value in graph.output}, []
    for node in reversed(graph.node):
        if wanted.intersection(node.output):
            nodes.append(node)
            wanted.update(_names_read(node))
    return nodes[::-1]


def _names_read(node: NodeProto) -> list[str]:
    inner = [name for attribute in node.attribute for step in attribute.g.node for name in _names_read(step)]
    return [*filter(None, node.input), *inner]


def _operator(node: NodeProto) -> str:
    return f"{node.domain}.{node.op_type}" if _domain(node) else str(node.op_type)


def _label(node: NodeProto) -> str:
    where = f"node {node.name!r:.80}" if node.name else f"the node that gives {node.output[0]!r:.80}"
    return f"{_operator(node):.80} at {where}"


class _Interpreter:
    def __init__(self, trace: Trace, folder: Path, sets: dict[str, int]) -> None:
        self._trace, self._folder, self._sets = trace, folder.resolve(), sets

    def require_supported(self, nodes: Sequence[NodeProto]) -> None:
        for node in nodes:
            if _operator(node) not in (*onnx_operators.OPERATORS, "Scan"):
                raise ValueError(
                    f"unsupported operator {_label(node)}. An exact net is made of affine maps, Conv, pooling, Relu, "
                    "LeakyRelu, Abs, Min, Max and Clip, and may end in Softmax, LogSoftmax, Sigmoid or Tanh"
                )
            for attribute in node.attribute:
                self.require_supported(_needed(attribute.g))

    def run(self, graph: GraphProto, given: dict[str, Tensor]) -> list[Tensor]:
        values = given | {tensor.name: self._stored(tensor) for tensor in graph.initializer}
        for node in _needed(graph):
            try:
                results = self._apply(node, values)
            except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError) as error:
                # NumPy checks the shapes and Python the attributes, each with its own kind of error.
                raise ValueError(f"cannot read {_label(node)}: {error}") from None
            for name, result in zip(node.output, results, strict=False):
                if name in values:
                    raise ValueError(
                        f"{_label(node)} defines {name!r:.80} a second time; export the model again"
                    )
                values[name] = result
        return [_look_up(values, value.name) for value in graph.output]

    def _apply(self, node: NodeProto, values: dict[str, Tensor]) -> list[Tensor]:
        inputs, schema = [_look_up(values, name) if name else None for name in node.input], self._schema(node)
        attributes = {attribute.name: self._attribute(attribute) for attribute in node.attribute}
        if node.op_type == "Scan":
            return self._scan(node, attributes, values)
        if node.op_type == "Split":
            attributes.setdefault("num_outputs", len(node.output))
        if node.op_type == "BatchNormalization" and any(node.output[1:]):
            attributes["training_mode"] = 1
        result = onnx_operators.apply(_operator(node), schema, inputs, attributes)
        if isinstance(result, list):
            return result
        return [self._trace.keep(result) if node.name[: len(BLOCK_END)] == BLOCK_END else result]

    def _schema(self, node: NodeProto) -> Any:
        domain = _domain(node)
        installed = defs.onnx_ml_opset_version() if domain else defs.onnx_opset_version()
        if (version := self._sets.get(domain)) is None:
            raise ValueError("the model does not say which operator set it uses; export it again")
        if not 1 <= version <= installed:
            raise ValueError(
                f"operator set {version} is unknown to onnx {onnx.__version__}; upgrade onnx, or export the "
                f"model with set {installed} or earlier"
            )
        if not defs.has(node.op_type, version, domain):
            raise ValueError(f"operator set {version} has no such operator")
        schema, newest = defs.get_schema(node.op_type, version, domain), onnx_operators.NEWEST_SETS[domain]
        if schema.since_version > newest:
            raise ValueError(f"it changed in operator set {schema.since_version}; export with set {newest}")
        known: dict[str, Any] = schema.attributes
        for attribute in node.attribute:
            if attribute.name not in known or attribute.type != known[attribute.name].type.value:
                raise ValueError(f"operator set {version} gives it no such attribute {attribute.name!r:.80}")
        return schema

    def _scan(self, node: NodeProto, attributes: dict[str, Any], values: dict[str, Tensor]) -> list[Tensor]:
        body, rows = attributes.pop("body"), values[node.input[0]]
        if attributes != {"num_scan_inputs": 1} or len(node.input) != 1 or len(rows.array) != 1:
            raise ValueError("a Scan may only take the rows of the batch one by one, with no state")
        if rows.rows().value == 0 and (bumps := recognise(node, body, values)):
            return [self._trace.apply(bumps, (1, -1))]
        results = self.run(body, values | {body.input[0].name: rows.holding(rows.array[0])})
        return [result.holding(result.array[None]) for result in results]

    def _attribute(self, attribute: onnx.AttributeProto) -> Any:
        value = helper.get_attribute_value(attribute)
        return self._stored(value) if isinstance(value, TensorProto) else value

    def _stored(self, tensor: TensorProto) -> Tensor:
        try:
            limit_size(tensor.dims, MAX_STORED)
            for entry in tensor.external_data:
                if entry.key == "location":
                    self._require_beside(entry.value)
            array = numpy_helper.to_array(tensor, str(self._folder))
        except (ValueError, TypeError, KeyError, OSError, onnx.checker.ValidationError) as error:
            raise ValueError(f"cannot read the tensor {tensor.name!r:.80}: {error}") from None
        if array.dtype.kind not in "biufV" or "complex" in array.dtype.name:
            raise ValueError(f"the tensor {tensor.name!r:.80} does not hold real numbers; store floats")
        return onnx_operators.stored(array)

    def _require_beside(self, location: str) -> None:
        target = (self._folder / location).resolve()
        if not target.is_relative_to(self._folder):
            raise ValueError(
                f"its external data {location!r:.80} lie outside the model's folder; move them in"
            )
        if not target.is_file():
            raise ValueError(
                f"its external data {location!r:.80} are missing; put that file beside the model"
            )


def _look_up(values: dict[str, Tensor], name: str) -> Tensor:
    if name not in values:
        raise ValueError(
            f"no input, weight or earlier supported node gives {name!r:.80}; export the model again"
        )
    return values[name]
