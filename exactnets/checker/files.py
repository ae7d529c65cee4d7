"""A certificate file is JSON, and then the bytes of its arrays if it has any."""

import json
import os
from itertools import accumulate, pairwise
from typing import Any

from .certificates import FORMAT, VERSION, is_known

MAX_BYTES = 2**30
_MARK = b"\n%arrays\n"
"""No JSON text holds this line."""


def to_bytes(certificate: Any) -> bytes:
    arrays = certificate.get("arrays", {})
    head = {name: value for name, value in certificate.items() if name != "arrays"}
    head |= {"arrays": [[name, len(content)] for name, content in arrays.items()]} if arrays else {}
    return b"".join(
        [json.dumps(head, separators=(",", ":")).encode(), _MARK if arrays else b"\n", *arrays.values()]
    )


def read(path: str | os.PathLike[str]) -> Any:
    """The data of a certificate, not yet checked. Raises ValueError if the file is something else."""
    # A pipe has no size to ask for, so count what arrives.
    content = bytearray()
    with open(path, "rb") as file:
        while len(content) <= MAX_BYTES and (block := file.read(2**20)):
            content += block
    if len(content) > MAX_BYTES:
        raise ValueError(f"{path} is past the limit of {MAX_BYTES:,} bytes for a certificate")
    text, _, binary = content.partition(_MARK)
    try:
        # A hook in Python lets Ctrl-C or a time limit into a long parse.
        data = json.loads(text, object_pairs_hook=_without_repeats, parse_int=lambda digits: int(digits))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is truncated or is not a certificate ({error}); save it again") from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise ValueError(f"{path} is not a certificate; write one with result.certificate.save(path)")
    if not is_known(data.get("version")):
        raise ValueError(
            f"{path} has format version {data.get('version')!r:.20}, not {VERSION}; upgrade exactnets"
        )
    try:
        lengths = _without_repeats([(name, length) for name, length in data.pop("arrays", [])])
        fits = all(type(n) is int and n >= 0 for n in lengths.values()) and sum(lengths.values()) == len(
            binary
        )
    except (ValueError, TypeError):
        fits = False
    if not fits:
        raise ValueError(f"{path} is truncated, or its arrays were changed as if it were text; copy it again")
    spans = pairwise(accumulate(lengths.values(), initial=0))
    arrays = {name: bytes(binary[a:b]) for name, (a, b) in zip(lengths, spans, strict=True)}
    return data | ({"arrays": arrays} if arrays else {})


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # A reader of the file might see the first of two statements while the checker takes the second.
    if len(dict(pairs)) != len(pairs):
        raise ValueError("a key is repeated")
    return dict(pairs)
