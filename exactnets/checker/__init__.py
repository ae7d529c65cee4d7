"""The trusted base: a claim is proved when `check` accepts its certificate, and in no other way.

It imports nothing else of exactnets, and in reference mode nothing outside the standard library. `logic` is the
kernel and `tensors` reads its nets. `cells`, `bounds` and `slopes` (with `doubles`), `enclosures`, `integrals`
and `interpolation` are extensions, which a certificate need not use. `writing` is not trusted.
docs/referee/specification.md defines the format.
"""

from .certificates import (
    EXTENSIONS,
    FORMAT,
    VERSION,
    check,
    extensions_used,
    obligations,
    statement_of,
    trusted_parts,
)
from .data import (
    MAX_NUMBER_LENGTH,
    Rejected,
    digest,
    read_ratio,
    rejecting_malformed,
    require,
    require_intact,
    write_ratio,
)
from .files import read, to_bytes
from .statements import describe, is_same_statement, name_of, named_nets

__all__ = [
    "FORMAT", "MAX_NUMBER_LENGTH", "VERSION", "Rejected", "check", "describe", "digest", "extensions_used",
    "is_same_statement", "name_of", "named_nets", "obligations", "read", "read_ratio", "rejecting_malformed", "require",
    "require_intact", "statement_of", "to_bytes", "trusted_parts", "write_ratio", "EXTENSIONS",
]  # fmt: skip
