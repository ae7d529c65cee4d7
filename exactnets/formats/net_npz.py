"""The .npz file of a net: its layers as float arrays, dense or sparse, or its blocks; see docs/nets/files.md."""

import json
import zipfile
import zlib
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from scipy.sparse import csr_array

from exactnets.core.expr import MAX_VARIABLES
from exactnets.formats import net_json
from exactnets.nets.net import Net

VERSION, BLOCKS_VERSION = 1, 2
MAX_DENSE_ENTRIES = 10_000_000
MAX_UNPACKED_BYTES = 2**31
_VERSION_KEY, _NAMES_KEY = "exactnets_version", "input_names"
_CSR_PARTS = ("data", "indices", "indptr", "shape")
_LAYOUT = "a net is the arrays W0, b0, W1, b1, ..., with each W of shape (outputs, inputs)"


def write(
    net: Net,
    file: BinaryIO,
    *,
    dtype: Any = "float64",
    sparse: bool | None = None,
    on: Any = None,
    data: Any = None,
) -> bool:
    # Reading needs no Numba, which these bring in.
    from exactnets.numeric.export import export, warn_of_rounding
    from exactnets.numeric.tolerances import float_type

    if sparse is None and net.has_windows:
        if float_type(dtype) != "float64" or on is not None or data is not None:
            raise ValueError(
                "convolutions and maxima are saved as exact blocks, which take no dtype, on or data; save the net as "
                ".onnx, or pass sparse=True to write its layers out"
            )
        return _write_blocks(net, file)
    if sparse is None:
        sparse = (
            sum(a * b for a, b in pairwise([net.n_inputs, *net.widths, net.n_outputs])) > MAX_DENSE_ENTRIES
        )
    arrays: dict[str, Any] = {_VERSION_KEY: np.array(VERSION)}
    result = export(net, dtype=dtype, sparse=sparse, on=on, data=data)
    for index, (weights, bias) in enumerate(result.layers):
        if sparse:
            arrays |= {f"W{index}_{part}": np.asarray(getattr(weights, part)) for part in _CSR_PARTS}
        else:
            arrays[f"W{index}"] = weights
        arrays[f"b{index}"] = bias
    _limit_size(sum(array.nbytes for array in arrays.values()))
    if result.rounded:
        warn_of_rounding(float_type(dtype))
    np.savez_compressed(file, **arrays, **_names(net))
    return not result.rounded


def _write_blocks(net: Net, file: BinaryIO) -> bool:
    """What the .json holds: the definition as text, and each binary part under its digest."""
    definition, store = net.encoded
    contents = store | {"definition": json.dumps(definition).encode()}
    arrays: dict[str, Any] = {name: np.frombuffer(content, np.uint8) for name, content in contents.items()}
    _limit_size(sum(array.nbytes for array in arrays.values()))
    arrays[_VERSION_KEY] = np.array(BLOCKS_VERSION)
    np.savez_compressed(file, **arrays, **_names(net))
    return True


def _names(net: Net) -> dict[str, Any]:
    return {_NAMES_KEY: np.array(net.input_names)} if net.input_names else {}


def read(path: Path) -> Net:
    arrays = _arrays(path)
    names = arrays.pop(_NAMES_KEY, np.array(None)).tolist()
    return _net(arrays).with_input_names(names)


def _net(arrays: dict[str, Any]) -> Net:
    version = arrays.pop(_VERSION_KEY, np.array(VERSION)).tolist()
    if version == BLOCKS_VERSION and "definition" in arrays:
        contents = {name: array.tobytes() for name, array in arrays.items()}
        return net_json.from_parts(contents.pop("definition"), contents)
    if version != VERSION:
        raise ValueError(f"the file has version {version!r:.20}, but this reads {VERSION}; upgrade exactnets")
    layers: list[tuple[Any, Any]] = []
    while (name := f"W{len(layers)}") in arrays or f"{name}_data" in arrays:
        weights = _dense(arrays, name) if name in arrays else _sparse(arrays, name)
        layers.append((weights, arrays.pop(f"b{len(layers)}", None)))
    if arrays or not layers:
        raise ValueError(f"found no {name} but the arrays {list(arrays)!r:.80}; {_LAYOUT}")
    if layers[0][0].shape[1] > MAX_VARIABLES:
        raise ValueError(f"W0 has more inputs than the limit of {MAX_VARIABLES:,}; {_LAYOUT}")
    return Net.from_layers(layers)


def _arrays(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                _limit_size(sum(member.file_size for member in archive.infolist()))
                return {name.removesuffix(".npy"): _array(archive, name) for name in archive.namelist()}
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
            raise ValueError(
                f"not a readable .npz archive ({error}). It is empty, truncated or another kind of file; "
                "save the net again"
            ) from None


def _array(archive: zipfile.ZipFile, name: str) -> Any:
    with archive.open(name) as member:
        try:
            array = np.lib.format.read_array(member, allow_pickle=False)
        except (ValueError, MemoryError, OverflowError) as error:
            raise ValueError(f"{name:.40} is not a plain array of numbers ({error}); {_LAYOUT}") from None
    if name == f"{_NAMES_KEY}.npy":
        if array.dtype.kind != "U" or array.ndim != 1 or not array.itemsize:
            raise ValueError(f"{_NAMES_KEY} must be an array of strings, one for each input")
    elif array.dtype.kind not in "biuf":
        raise ValueError(f"{name:.40} holds {array.dtype}; save it as floats or integers")
    if max(array.shape, default=0) > max(array.size, MAX_DENSE_ENTRIES):
        raise ValueError(f"{name:.40} declares the shape {array.shape} but is empty; save the net again")
    return array


def _limit_size(n_bytes: int) -> None:
    if n_bytes > MAX_UNPACKED_BYTES:
        raise ValueError(
            f"the arrays take {n_bytes:,} bytes, past the limit of {MAX_UNPACKED_BYTES:,}; save it sparse"
        )


def _dense(arrays: dict[str, Any], name: str) -> Any:
    weights = arrays.pop(name)
    if weights.ndim != 2:
        raise ValueError(f"{name} has the shape {weights.shape}; {_LAYOUT}")
    return weights


def _sparse(arrays: dict[str, Any], name: str) -> Any:
    try:
        data, indices, indptr, shape = (arrays.pop(f"{name}_{part}") for part in _CSR_PARTS)
        if any(part.dtype.kind not in "iu" for part in (indices, indptr, shape)) or shape.shape != (2,):
            raise ValueError("indices, indptr and a shape of two entries must be integers")
        weights = csr_array((_widened(data), indices, indptr), shape=tuple(shape.tolist()))
        weights.check_format(full_check=True)
    except (KeyError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} is not a whole CSR matrix ({error}); save the net again") from None
    return weights


def _widened(array: Any) -> Any:
    """The same values in a type that SciPy takes: native byte order, and no float16 or bool."""
    return array.astype(np.promote_types(array.dtype, np.float32 if array.dtype.kind == "f" else np.uint8))
