"""The exact .json file of a tree net; see docs/papers/radial.md."""

import json
import os
from fractions import Fraction
from pathlib import Path
from typing import Any

from exactnets.core.numbers import whole
from exactnets.formats.net_json import (
    TREE_FORMAT,
    _expect_keys,
    _lines,
    _list,
    _number,
    _numbers,
    _parse,
    _written,
)
from exactnets.runtime.atomic import write_atomically
from exactnets.smooth.assembly import audited
from exactnets.smooth.design import Design, Method
from exactnets.smooth.tree import TreeNet

VERSION = 1
_DESIGN_NUMBERS = ["theta", "steepness", "tolerance"]


def save_tree(net: TreeNet, path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() != ".json":
        raise ValueError(f"{os.fspath(path)}: a tree net is saved exactly, as .json; for floats use to_numpy")
    head = {"format": TREE_FORMAT, "version": VERSION, "activation": net.activation}
    text = json.dumps(head | {"inputs": net.n_inputs, "domain": net.domain})[:-1]
    if design := net.design:
        audited(net)  # Otherwise the file could not be read back.
        numbers = _written([design.method.theta, design.steepness, design.tolerance])
        entries = {"variant": design.method.variant, **dict(zip(_DESIGN_NUMBERS, numbers, strict=True))}
        polynomials = _lines(json.dumps(_written(p)) for p in design.polynomials)
        text += f',\n"design": {json.dumps(entries)[:-1]}, "polynomials": {polynomials}}}'
    levels = [
        _lines(
            json.dumps([[*_written([a, w]), source, *_written([b])] for a, w, source, b in s]) for s in level
        )
        for level in net.levels
    ]
    with write_atomically(path) as file:
        file.write((text + ',\n"levels": [\n' + ",\n".join(levels) + "\n]}\n").encode())


def load_tree(path: str | os.PathLike[str]) -> TreeNet:
    """Read a tree net exactly. If it has a design, it is rebuilt from that and rejected if a weight differs."""
    try:
        return _read(_parse(Path(path).read_bytes()))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def is_tree(path: str | os.PathLike[str]) -> bool:
    try:
        return Path(path).suffix.lower() == ".json" and _says_tree(_parse(Path(path).read_bytes()))
    except ValueError:
        return False


def _says_tree(document: Any) -> bool:
    return isinstance(document, dict) and document.get("format") == TREE_FORMAT


def _read(document: Any) -> TreeNet:
    if not _says_tree(document):
        raise ValueError(f'not a tree net: it lacks "format": "{TREE_FORMAT}". A ReLU net goes to en.load')
    if (version := _number(document.get("version"), '"version"')) != VERSION:
        cure = "upgrade exactnets" if version > VERSION else "save the net again"
        raise ValueError(f"the file has version {document['version']:.20}, but this reads {VERSION}; {cure}")
    keys = ["format", "version", "activation", "inputs", "domain", "levels"]
    _expect_keys(document, "the net", keys, optional=["design"])
    inputs = whole(_number(document["inputs"], '"inputs"'), '"inputs"', least=1)
    levels: Any = [
        [_rows(subtree, f"levels[{k}][{j}]") for j, subtree in enumerate(_list(level, f"levels[{k}]"))]
        for k, level in enumerate(_list(document["levels"], "levels"))
    ]
    name, domain = document["activation"], document["domain"]
    design = (
        _design(document["design"], name, inputs if domain == "ball" else None)
        if "design" in document
        else None
    )
    net = TreeNet(name, inputs, levels, domain, design)
    if design:
        audited(net)
    return net


def _design(entry: Any, activation: str, dimension: int | None) -> Design:
    _expect_keys(entry, "design", ["variant", *_DESIGN_NUMBERS, "polynomials"])
    theta, steepness, tolerance = (_number(entry[key], f"design.{key}") for key in _DESIGN_NUMBERS)
    polynomials = _rows(entry["polynomials"], "design.polynomials")
    return Design(Method(activation, entry["variant"], theta), polynomials, steepness, tolerance, dimension)


def _rows(entry: Any, place: str) -> tuple[tuple[Fraction, ...], ...]:
    return tuple(_numbers(row, f"{place}[{index}]") for index, row in enumerate(_list(entry, place)))
