"""Certificates as objects: saved, loaded, checked and compared with a claim or a net."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from typing import Any

from exactnets import checker
from exactnets.checker.shapes import require_shape
from exactnets.checker.students import is_student
from exactnets.nets.net import Net, name_in
from exactnets.prover.statement import Statement
from exactnets.runtime.atomic import write_atomically


@dataclass(frozen=True, repr=False)
class Certificate:
    """A statement and its proof, as plain data. Its `str` is the statement."""

    data: Any

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Certificate:
        """Read a file without checking the proof."""
        return cls(checker.read(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        with write_atomically(path) as file:
            file.write(json.dumps(self.data, separators=(",", ":")).encode() + b"\n")

    @property
    def statement(self) -> Any:
        statement = self.data["theorems"][-1]["statement"]
        if not is_student(statement):
            require_shape(statement)
        return statement

    def check(self, *, reference: bool = False) -> None:
        """Raise `Rejected` unless the proof holds. `reference` keeps to the standard library."""
        checker.check(self.data, reference=reference)

    def proves(self, claim: Any, *, on: Any = None) -> bool:
        """Whether the proof holds and its statement is this very claim on this very domain."""
        try:
            return bool(checker.check(self.data) == Statement(claim, on).data)
        except checker.Rejected:
            return False

    def is_about(self, net: Net) -> bool:
        """Whether the claim applies a net with exactly these weights. It does not check the proof."""
        return name_in(self.statement, net) is not None

    def __str__(self) -> str:
        return checker.describe(self.statement)

    def __repr__(self) -> str:
        return f"Certificate(theorems={len(self.data['theorems'])})"
