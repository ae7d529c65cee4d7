"""Certificates as objects: saved, loaded, checked and compared with a claim or a net."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from exactnets import checker
from exactnets.checker.logic import Context
from exactnets.nets.net import Net
from exactnets.prover.statement import Statement
from exactnets.runtime.atomic import write_atomically
from exactnets.runtime.budget import DEFAULT_TIMEOUT
from exactnets.runtime.registry import provider
from exactnets.runtime.tasks import checked


@dataclass(frozen=True, repr=False)
class Certificate:
    """A statement and its proof, as plain data. Its `str` is the statement."""

    data: Any
    cited: tuple[Any, ...] = field(default=(), compare=False)
    """The lemmas that its last proof uses, if it has just been found."""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Certificate:
        """Read a file without checking the proof."""
        return cls(checker.read(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the statement and its proof as one file, for `exactnets check`."""
        with write_atomically(path) as file:
            file.write(checker.to_bytes(self.data))

    @property
    def statement(self) -> Any:
        return checker.statement_of(self.data)

    def check(self, *, reference: bool = False) -> None:
        """Raise `Rejected` unless the proof holds. `reference` keeps to the standard library."""
        checked(self.data, reference=reference)

    def to_lean(self, *, timeout: float = DEFAULT_TIMEOUT) -> str:
        """Check the proof, and give the text of a file for Lean 4. A ValueError names what cannot be exported."""
        text: str = provider("to_lean")(self.data, timeout)
        return text

    def proves(self, claim: Any, *, on: Any = None) -> bool:
        """Whether the proof holds and its statement is this claim on this domain."""
        wanted = Statement(claim, on)
        try:
            context = Context(arrays=self.data.get("arrays", {}) | wanted.arrays)
            return checker.is_same_statement(wanted.data, checked(self.data), context)
        except checker.Rejected:
            return False

    def is_about(self, net: Net) -> bool:
        """Whether the claim applies this net, as blocks or written out as layers. It does not check the proof."""
        return self.name_of(net) is not None

    def name_of(self, net: Net, tick: Callable[[], None] = lambda: None) -> str | None:
        """What the printed statement calls the net, if it is about it."""
        definition, arrays = net.encoded
        return checker.name_of(
            self.statement, definition, Context(tick, self.data.get("arrays", {}) | arrays)
        )

    def __str__(self) -> str:
        return checker.describe(self.statement)

    def __repr__(self) -> str:
        return f"Certificate(theorems={len(self.data['theorems'])})"
