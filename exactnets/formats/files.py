"""Nets to and from files, in the format that the suffix names."""

import inspect
import os
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from exactnets.nets.net import Net
from exactnets.nets.squashed import Squashed, logits_of
from exactnets.runtime.atomic import write_atomically

T = TypeVar("T")
# Each module has read(path) and write(net, file, *, options...), which returns False if it rounded. They
# load on demand, so that the reference checker can read .json on the standard library alone.
_FORMATS = {
    ".json": "exactnets.formats.net_json",
    ".npz": "exactnets.formats.net_npz",
    ".onnx": "exactnets.formats.net_onnx",
    ".nnet": "exactnets.formats.net_nnet",
}


def load(path: str | os.PathLike[str], *, header: bool = True) -> Net | Squashed:
    """Read a net from a .json, .nnet, .npz, .onnx or .onnx.gz file. Every weight keeps its exact value; no code is run.

    The header of a .nnet file clamps and rescales the inputs, and rescales the outputs. `header=False` gives the layers
    alone, which are what VNN-COMP's queries on ACAS Xu are about. No other format has such a header.
    """
    is_packed = Path(path).name.lower().endswith(".onnx.gz")
    read: Callable[..., Net | Squashed] = _format(Path(path).stem if is_packed else path).read
    return _named(path, partial(read, header=header) if _is_nnet(path) else read)


def has_two_units(path: str | os.PathLike[str]) -> bool:
    """Whether it is a .nnet file whose header rescales, so that a number may be meant for the file or its layers."""
    return _is_nnet(path) and _named(path, _format(path).rescales)


def is_onnx(given: Any) -> bool:
    """Whether it is the path of an .onnx or .onnx.gz file."""
    return isinstance(given, str | os.PathLike) and Path(given).name.lower().endswith((".onnx", ".onnx.gz"))


def _is_nnet(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".nnet"


def load_encoded(
    path: str | os.PathLike[str], *, header: bool = True
) -> tuple[dict[str, Any], dict[str, bytes], bool]:
    """The net as a certificate holds it, and whether the file has a head after that net."""
    if Path(path).suffix.lower() == ".json":
        read: Callable[[Path], tuple[Any, Any, bool]] = _format(path).read_encoded
        return _named(path, read)
    return *logits_of(model := load(path, header=header)).encoded, isinstance(model, Squashed)


def _named(path: str | os.PathLike[str], read: Callable[[Path], T]) -> T:
    try:
        return read(Path(path))
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def save(net: Net | Squashed, path: str | os.PathLike[str], **options: Any) -> bool:
    """Write a net atomically, and return whether the file holds the exact weights. See docs/nets/files.md."""
    if not isinstance(net, Net | Squashed):
        raise TypeError(f"only a Net can be saved, got {type(net).__name__}; build one with en.Net.from_expr")
    writer = _format(path)
    if isinstance(net, Squashed) and Path(path).suffix.lower() not in (".json", ".onnx"):
        raise ValueError(
            f"a {Path(path).suffix} file cannot hold the final {net.ending}; use .onnx or .json, or save only the "
            "net before it, which is its .logits (--logits)"
        )
    allowed = list(inspect.signature(writer.write).parameters)[2:]
    for name in options:
        if name not in allowed:
            cure = (
                f"its options are {', '.join(allowed)}"
                if allowed
                else "it is exact; use .npz or .onnx for floats"
            )
            raise TypeError(f"a {Path(path).suffix} file has no option {name!r}: {cure}")
    with write_atomically(path) as file:
        return writer.write(net, file, **options) is not False


def _format(path: str | os.PathLike[str]) -> ModuleType:
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMATS:
        raise ValueError(
            f"{os.fspath(path)}: the suffix says how a net is stored; use one of {', '.join(_FORMATS)}"
        )
    return import_module(_FORMATS[suffix])
