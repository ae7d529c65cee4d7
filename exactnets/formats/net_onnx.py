"""The .onnx file of a net; see docs/nets/files.md."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

from exactnets.formats.onnx_heads import append_heads
from exactnets.formats.onnx_names import write_names
from exactnets.formats.onnx_reader import MAX_FILE_BYTES, read_model
from exactnets.nets.net import Net
from exactnets.nets.squashed import Squashed, logits_of


def read(path: Path) -> Net | Squashed:
    return read_model(path).net


def write(
    model: Net | Squashed,
    file: BinaryIO,
    *,
    dtype: Any = "float64",
    on: Any = None,
    data: Any = None,
    exact: bool = True,
    shape: Sequence[int] | None = None,
) -> bool:
    """`shape` is that of one sample, such as an image, if the input is not to be flat."""
    # Reading needs none of SciPy and Numba, which these bring in.
    from exactnets.formats.onnx_writer import Graph, reshape_input
    from exactnets.numeric.export import warn_of_rounding
    from exactnets.numeric.tolerances import float_type
    from exactnets.numeric.trial import try_export

    name, net = float_type(dtype), logits_of(model)
    graph = Graph(net if exact else net.rounded(), dtype=name, exact=exact)
    if shape is not None:
        reshape_input(graph.model.graph, shape, net.n_inputs)
    if sum(len(tensor.raw_data) for tensor in graph.model.graph.initializer) > MAX_FILE_BYTES:
        raise ValueError(f"the model is past the limit of {MAX_FILE_BYTES:,} bytes; save it as .json")
    try_export(model, graph.run, dtype=name, on=on, data=data)
    is_exact = graph.is_exact and (exact or net.is_rational)
    if not is_exact:
        warn_of_rounding(name)
    if isinstance(model, Squashed):
        append_heads(graph.model.graph, model.heads, model.n_outputs)
    write_names(graph.model, net.input_names)
    file.write(graph.model.SerializeToString())
    return is_exact
