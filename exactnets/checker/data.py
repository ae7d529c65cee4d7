"""The plain values of a certificate: numbers, indices and digests."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")

MAX_NUMBER_LENGTH = 1_000_000
# Python refuses decimal strings over 4,300 digits, so longer integers are written in hexadecimal.
_DECIMAL_BITS = 13_000
_NUMBER = re.compile(
    r"(-?(?:0x[0-9a-f]+|0|[1-9][0-9]{0,3999}))(?:/(0x0*[1-9a-f][0-9a-f]*|[1-9][0-9]{0,3999}))?"
)


class Rejected(Exception):
    """The certificate does not prove its statement."""


@contextmanager
def rejecting_malformed() -> Iterator[None]:
    """A field of the wrong type or shape fails where it is first used."""
    try:
        yield
    except (TypeError, ValueError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise Rejected(f"the certificate is malformed ({type(error).__name__}: {error})") from error


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Rejected(reason)


def pick(values: Sequence[T], index: object) -> T:
    """Index strictly: Python would read -1 and true as positions."""
    if type(index) is not int or not 0 <= index < len(values):
        raise Rejected(f"reference {index!r:.40} points at nothing")
    return values[index]


def read_ratio(text: object) -> tuple[int, int]:
    """The numerator and the positive denominator of "p" or "p/q"."""
    match = _NUMBER.fullmatch(text) if isinstance(text, str) and len(text) <= MAX_NUMBER_LENGTH else None
    if match is None:
        raise ValueError(f'{text!r:.40} is not an exact number such as "3" or "-1/4"')
    return int(match[1], 0), int(match[2] or "1", 0)


def write_ratio(value: Any) -> str:
    top, bottom = int(value.numerator), int(value.denominator)
    return _digits(top) if bottom == 1 else f"{_digits(top)}/{_digits(bottom)}"


def _digits(value: int) -> str:
    return str(value) if value.bit_length() < _DECIMAL_BITS else hex(value)


def digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def require_intact(arrays: Mapping[str, bytes]) -> None:
    for name, content in arrays.items():
        require(hashlib.sha256(content).hexdigest() == name, "an array was changed")
