"""The exact .json file of a net; see docs/nets/files.md."""

import binascii
import json
import re
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from exactnets.checker import (
    MAX_NUMBER_LENGTH,
    Rejected,
    read_ratio,
    require_intact,
    tensors,
    write_ratio,
)
from exactnets.checker.writing import upgraded_net
from exactnets.core.expr import MAX_VARIABLES
from exactnets.core.numbers import Q
from exactnets.nets.net import Net
from exactnets.nets.squashed import Squashed, logits_of

FORMAT = "exactnets-net"
TREE_FORMAT = "exactnets-tree-net"
VERSION = 2
_LONG_NUMBER = re.compile(f'"[-/0-9a-fx]{{{MAX_NUMBER_LENGTH + 1}}}')
_BUMP_DEPTH = 2
_COLUMN = re.compile(r"0|[1-9][0-9]{0,17}")


def write(model: Net | Squashed, file: BinaryIO) -> None:
    net = logits_of(model)
    if net.n_inputs > MAX_VARIABLES:
        raise ValueError(f"{net.n_inputs:,} inputs are past the limit of {MAX_VARIABLES:,}")
    definition, arrays = net.encoded
    blocks = _lines(map(json.dumps, definition["blocks"]))
    if _LONG_NUMBER.search(blocks):
        raise ValueError(f"a weight is past the limit of {MAX_NUMBER_LENGTH:,} characters; round it")
    contents = json.dumps({name: b64encode(content).decode() for name, content in arrays.items()}, indent=2)
    head = f'"format": "{FORMAT}", "version": {VERSION}, "inputs": {net.n_inputs}'
    if net.input_names:
        head += f',\n"input_names": {json.dumps(net.input_names)}'
    if isinstance(model, Squashed):
        head += f',\n"heads": {json.dumps(model.heads)}'
    file.write(f'{{{head},\n"blocks": {blocks},\n"arrays": {contents}}}\n'.encode())


def _lines(rows: Iterable[str]) -> str:
    """A JSON list with one row to a line, for people and for diff."""
    return "[" + ",".join(f"\n  {row}" for row in rows) + "\n]"


def _written(values: Iterable[Fraction]) -> list[str]:
    texts = [write_ratio(value) for value in values]
    if any(len(text) > MAX_NUMBER_LENGTH for text in texts):
        raise ValueError(f"a weight is past the limit of {MAX_NUMBER_LENGTH:,} characters; round it")
    return texts


def read(path: Path) -> Net | Squashed:
    definition, arrays, document = _read(path)
    with _undamaged():
        net = Net.decoded(definition, arrays).with_input_names(document.get("input_names"))
        return Squashed(net, _heads(document["heads"])) if "heads" in document else net


def _heads(entry: Any) -> Any:
    if isinstance(entry, str):
        return entry
    if not all(len(_list(head, "a head")) == 2 for head in _list(entry, '"heads"')):
        raise ValueError('a head is a name and a list of outputs, such as ["softmax", [0, 1]]')
    listed = [(function, _numbers(outputs, "a head's outputs")) for function, outputs in entry]
    return [
        (function, [int(i) if i.denominator == 1 else i for i in outputs]) for function, outputs in listed
    ]


def from_parts(definition: bytes, arrays: dict[str, bytes]) -> Net:
    """From a definition in JSON and its binary parts, as an .npz of blocks holds them."""
    _parse(definition)
    with _undamaged():
        require_intact(arrays)
        if (document := json.loads(definition))["inputs"] > MAX_VARIABLES:
            raise ValueError(f"the net has more inputs than the limit of {MAX_VARIABLES:,}")
        return Net.decoded(document, arrays)


def read_encoded(path: Path) -> tuple[dict[str, Any], dict[str, bytes], bool]:
    """The net as a certificate holds it, and whether a head follows. This needs the standard library alone."""
    definition, arrays, document = _read(path)
    return definition, arrays, "heads" in document


def _read(path: Path) -> tuple[dict[str, Any], dict[str, bytes], Any]:
    document = _parse(content := path.read_bytes())
    if isinstance(document, dict) and document.get("format") == TREE_FORMAT:
        raise ValueError("this is a tree net with sigmoids, not a ReLU net; read it with en.load_tree")
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(
            f'not a net: it lacks "format": "{FORMAT}". Write a net with Net.save; '
            "a certificate goes to `exactnets check`"
        )
    version = _number(document.get("version"), '"version"')
    if version not in (1, VERSION):
        cure = "upgrade exactnets" if version > VERSION else "save the net again"
        raise ValueError(f"the file has version {document['version']:.20}, but this reads {VERSION}; {cure}")
    required, optional = (["layers"], ["bumps"]) if version == 1 else (["blocks"], ["arrays"])
    _expect_keys(
        document, "the net", ["format", "version", "inputs", *required], [*optional, "input_names", "heads"]
    )
    inputs = _number(document["inputs"], '"inputs"')
    if inputs.denominator != 1 or not 1 <= inputs <= MAX_VARIABLES:
        raise ValueError(f'"inputs" must be a whole number from 1 to {MAX_VARIABLES:,}')
    with _undamaged():
        if version == 1:
            return _from_layers(document, int(inputs)), {}, document
        typed = json.loads(content)
        arrays = {name: b64decode(text, validate=True) for name, text in typed.get("arrays", {}).items()}
        require_intact(arrays)
        return (
            tensors.Net({"inputs": int(inputs), "blocks": typed["blocks"]}, arrays).definition,
            arrays,
            document,
        )


@contextmanager
def _undamaged() -> Iterator[None]:
    try:
        yield
    except (Rejected, TypeError, LookupError, AttributeError, OverflowError, binascii.Error) as error:
        raise ValueError(f"the net is damaged: {error}. Correct it or save it again") from None


def _from_layers(document: dict[str, Any], n_inputs: int) -> dict[str, Any]:
    """Version 1, which is also the form to write by hand. The sums of bumps are the last inputs of the third layer."""
    bumps = _bumps(document["bumps"]) if "bumps" in document else None
    layers, width = [], n_inputs
    for index, entry in enumerate(_list(document["layers"], "layers")):
        n_sums = bumps[2]["shape"][1] if bumps and index == _BUMP_DEPTH else 0
        layers.append(_layer(entry, width + n_sums, f"layers[{index}]"))
        width = len(layers[-1])
    return tensors.Net(upgraded_net({"inputs": n_inputs, "layers": layers}, bumps), {}).definition  # type: ignore[no-any-return]


def _parse(content: bytes) -> Any:
    if not content.strip():
        raise ValueError("the file is empty; save the net again")
    try:
        # Numbers stay text, so that 0.1 is one tenth and 1e999999999 is never computed.
        return json.loads(
            content, parse_int=_text, parse_float=_text, parse_constant=str, object_pairs_hook=_object
        )
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(
            f"not valid JSON ({error}). It is truncated, mistyped or another kind of file; "
            "correct it or save the net again"
        ) from None


def _text(number: str) -> str:
    """Unlike `str`, a function in Python lets Ctrl-C or a time limit into a long parse."""
    return number


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r:.40} appears twice in one object; keep one")
    return entries


def _layer(entry: Any, width: int, place: str) -> list[Any]:
    _expect_keys(entry, place, ["weights", "bias"])
    rows = [
        _row(row, width, f"{place}.weights[{index}]")
        for index, row in enumerate(_list(entry["weights"], f"{place}.weights"))
    ]
    bias = _numbers(entry["bias"], f"{place}.bias")
    if len(bias) != len(rows):
        raise ValueError(f"{place} has {len(rows)} rows but {len(bias)} biases; give each unit one of each")
    return [[write_ratio(b), _written(row.values()), list(row)] for row, b in zip(rows, bias, strict=True)]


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


def _bumps(entry: Any) -> list[Any]:
    _expect_keys(entry, "bumps", ["tau", "compact", "centres", "heights"])
    if not isinstance(entry["compact"], bool):
        raise ValueError("bumps.compact must be true or false")
    if (tau := _number(entry["tau"], "bumps.tau")) <= 0:
        raise ValueError(f"tau must be positive, got {tau}")
    tables = []
    for name in ("centres", "heights"):
        rows = [
            _numbers(row, f"bumps.{name}[{index}]")
            for index, row in enumerate(_list(entry[name], f"bumps.{name}"))
        ]
        if not rows or not rows[0] or any(len(row) != len(rows[0]) for row in rows):
            raise ValueError(
                f"the rows of the bumps' {name} must have one length, at least 1, and there must be some"
            )
        tables.append({"shape": [len(rows), len(rows[0])], "values": _written(chain.from_iterable(rows))})
    return ["bumps", *tables, write_ratio(tau), entry["compact"]]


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
