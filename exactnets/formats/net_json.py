"""The exact .json file of a net; see docs/formats.md."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from exactnets.checker.data import MAX_NUMBER_LENGTH, read_ratio, write_ratio
from exactnets.core.expr import MAX_VARIABLES
from exactnets.core.numbers import Q
from exactnets.nets.bumps import Bumps
from exactnets.nets.layer import Layer, Row
from exactnets.nets.net import BUMP_DEPTH, Net

FORMAT = "exactnets-net"
TREE_FORMAT = "exactnets-tree-net"
VERSION = 1
_COLUMN = re.compile(r"0|[1-9][0-9]{0,17}")


def write(net: Net, file: BinaryIO) -> None:
    if net.n_inputs > MAX_VARIABLES:
        raise ValueError(f"{net.n_inputs:,} inputs are past the limit of {MAX_VARIABLES:,}")
    layers = [
        f'{{"weights": {_lines(json.dumps(_written_row(row, layer.n_inputs)) for row in layer.rows)}, '
        f'"bias": {json.dumps(_written(layer.bias))}}}'
        for layer in net.layers
    ]
    text = f'{{"format": "{FORMAT}", "version": {VERSION}, "inputs": {net.n_inputs},\n"layers": [\n'
    text += ",\n".join(layers) + "\n]"
    if bumps := net.bumps:
        text += f',\n"bumps": {{"tau": "{_written([bumps.tau])[0]}", "compact": {json.dumps(bumps.compact)}'
        for name, rows in (("centres", bumps.centres), ("heights", bumps.heights)):
            text += f',\n"{name}": {_lines(json.dumps(_written(row)) for row in rows)}'
        text += "}"
    file.write(f"{text}}}\n".encode())


def _lines(rows: Iterable[str]) -> str:
    """A JSON list with one row to a line, for people and for diff."""
    return "[" + ",".join(f"\n  {row}" for row in rows) + "\n]"


def _written_row(row: Row, n_inputs: int) -> object:
    columns, weights = row
    return (
        _written(weights) if len(columns) == n_inputs else dict(zip(columns, _written(weights), strict=True))
    )


def _written(values: Iterable[Fraction]) -> list[str]:
    texts = [write_ratio(value) for value in values]
    if any(len(text) > MAX_NUMBER_LENGTH for text in texts):
        raise ValueError(f"a weight is past the limit of {MAX_NUMBER_LENGTH:,} characters; round it")
    return texts


def read(path: Path) -> Net:
    document = _parse(path.read_bytes())
    if isinstance(document, dict) and document.get("format") == TREE_FORMAT:
        raise ValueError("this is a tree net with sigmoids, not a ReLU net; read it with en.load_tree")
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(
            f'not a net: it lacks "format": "{FORMAT}". Write a net with Net.save; '
            "a certificate goes to `exactnets check`"
        )
    version = _number(document.get("version"), '"version"')
    if version != VERSION:
        cure = "upgrade exactnets" if version > VERSION else "save the net again"
        raise ValueError(f"the file has version {document['version']:.20}, but this reads {VERSION}; {cure}")
    _expect_keys(document, "the net", ["format", "version", "inputs", "layers"], optional=["bumps"])
    inputs = _number(document["inputs"], '"inputs"')
    if inputs.denominator != 1 or not 1 <= inputs <= MAX_VARIABLES:
        raise ValueError(f'"inputs" must be a whole number from 1 to {MAX_VARIABLES:,}')
    bumps = _bumps(document["bumps"]) if "bumps" in document else None
    layers, width = [], int(inputs)
    for index, entry in enumerate(_list(document["layers"], "layers")):
        n_sums = bumps.n_sums if bumps and index == BUMP_DEPTH else 0
        layers.append(_layer(entry, width + n_sums, f"layers[{index}]"))
        width = layers[-1].n_outputs
    return Net(tuple(layers), bumps)


def _parse(content: bytes) -> Any:
    if not content.strip():
        raise ValueError("the file is empty; save the net again")
    try:
        # Numbers stay text, so that 0.1 is one tenth and 1e999999999 is never computed.
        return json.loads(
            content, parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=_object
        )
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(
            f"not valid JSON ({error}). It is truncated, mistyped or another kind of file; "
            "correct it or save the net again"
        ) from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r:.40} appears twice in one object; keep one")
    return entries


def _layer(entry: Any, width: int, place: str) -> Layer:
    _expect_keys(entry, place, ["weights", "bias"])
    rows = [
        _row(row, width, f"{place}.weights[{index}]")
        for index, row in enumerate(_list(entry["weights"], f"{place}.weights"))
    ]
    bias = _numbers(entry["bias"], f"{place}.bias")
    if len(bias) != len(rows):
        raise ValueError(f"{place} has {len(rows)} rows but {len(bias)} biases; give each unit one of each")
    return Layer.from_rows(width, rows, bias)


def _row(row: Any, width: int, place: str) -> dict[int, Fraction]:
    if not isinstance(row, dict):
        weights = _numbers(row, place)
        if len(weights) != width:
            raise ValueError(f"{place} has {len(weights)} weights; give one for each of its {width} inputs")
        return dict(enumerate(weights))
    for column in row:
        if not _COLUMN.fullmatch(column) or int(column) >= width:
            raise ValueError(f"{place} names column {column!r:.40}; its {width} inputs are numbered from 0")
    return {int(column): _number(weight, place) for column, weight in row.items()}


def _bumps(entry: Any) -> Bumps:
    _expect_keys(entry, "bumps", ["tau", "compact", "centres", "heights"])
    if not isinstance(entry["compact"], bool):
        raise ValueError("bumps.compact must be true or false")
    centres, heights = (
        tuple(_numbers(row, f"{place}[{index}]") for index, row in enumerate(_list(rows, place)))
        for place, rows in (("bumps.centres", entry["centres"]), ("bumps.heights", entry["heights"]))
    )
    return Bumps(centres, heights, _number(entry["tau"], "bumps.tau"), entry["compact"])


def _expect_keys(entry: Any, place: str, required: list[str], optional: Iterable[str] = ()) -> None:
    if not isinstance(entry, dict):
        raise ValueError(f"{place} must be an object with the keys {', '.join(required)}")
    allowed = [*required, *optional]
    for key in entry:
        if key not in allowed:
            raise ValueError(f"{place} has the unknown key {key!r:.40}; its keys are {', '.join(allowed)}")
    for key in required:
        if key not in entry:
            raise ValueError(f"{place} lacks the key {key!r}; add it")


def _list(entry: Any, place: str) -> list[Any]:
    if not isinstance(entry, list):
        raise ValueError(f"{place} must be a list, got {entry!r:.40}")
    return entry


def _numbers(entry: Any, place: str) -> tuple[Fraction, ...]:
    return tuple([_number(text, place) for text in _list(entry, place)])


def _number(text: Any, place: str) -> Fraction:
    if not isinstance(text, str):
        raise ValueError(f'{place}: expected a number such as 3, 0.1 or "-1/4", got {text!r:.40}')
    try:
        return _exact(text)
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


@lru_cache(maxsize=1024)
def _exact(text: str) -> Fraction:
    try:
        return Fraction(*read_ratio(text))
    except ValueError:
        return Q(text)  # Not as we write numbers, so a person typed it.
