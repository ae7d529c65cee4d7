"""The answer of `prove`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim
from exactnets.prover.certificate import Certificate
from exactnets.prover.lemmas import Lemma
from exactnets.prover.matching import Binding
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.refuting.stuck import Stuck
from exactnets.prover.statement import Statement, show_abbreviations, show_claim, show_point, show_value
from exactnets.runtime.budget import DEFAULT_TIMEOUT
from exactnets.runtime.registry import provider


class Status(StrEnum):
    PROVED = "proved"
    REFUTED = "refuted"
    UNKNOWN = "unknown"

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True, eq=False)
class Result:
    """True in Python if proved and false if refuted. An unknown result has no truth value."""

    status: Status
    statement: Statement
    seconds: float
    certificate: Certificate | None = None
    counterexample: dict[Any, Any] | None = None
    """Exact values: a number for a variable or a size, and a list for a sequence."""
    failed: Claim | None = None
    """The conjunct that the counterexample violates."""
    violation: Any = None
    """How far apart the two sides of `failed` are there."""
    gave_up: GaveUp | None = None
    _checked: frozenset[str] = field(default=frozenset(), repr=False)

    @property
    def reason(self) -> str | None:
        """Why the result is unknown."""
        if self.gave_up is None:
            return None
        if self.stuck is None:
            return self.gave_up.reason
        *others, advice = self.gave_up.reason.split("; ", self.gave_up.why is Why.TIME)
        return "; ".join([*others, repr(self.stuck), advice])

    @property
    def stuck(self) -> Stuck | None:
        """Where the proof of an unknown claim with sizes, sequences, integers or functions stops."""
        return None if self.gave_up is None else self.gave_up.stuck

    @property
    def lemmas(self) -> list[Result]:
        """What the prover found and proved on the way, each after those that it rests on."""
        found: dict[str, Lemma] = {}

        def gather(lemmas: Sequence[Lemma]) -> None:
            for lemma in lemmas:
                if lemma.is_found and lemma.digest not in found:
                    gather(lemma.certificate.cited)
                    found[lemma.digest] = lemma

        gather(self.certificate.cited if self.certificate else self.stuck._lemmas if self.stuck else ())
        return [
            _Found(Status.PROVED, one.statement, 0.0, one.certificate, _checked=one.checked)
            for one in found.values()
        ]

    def __bool__(self) -> bool:
        if self.status is Status.UNKNOWN:
            raise TypeError(f"an unknown result has no truth value ({self.reason}); look at .status")
        return self.status is Status.PROVED

    def at(self, values: Mapping[Any, Any]) -> Lemma:
        """This result as a lemma at chosen values, for `using=`. Symbols left out stand for themselves."""
        binding = graph.bindings(values)
        for symbol in binding.keys() - set(self.statement.symbols):
            raise ValueError(f"{symbol.name!r:.40} is not a variable, size or sequence of this lemma")
        return self.as_lemma(binding)

    def disproof(self, *, timeout: float = DEFAULT_TIMEOUT) -> Result:
        """For a refuted claim, the proof that its counterexample is one, with a certificate to hand on."""
        from exactnets.prover.prove import prove

        if self.counterexample is None:
            raise ValueError(f"only a refuted result has a disproof, and this one is {self!r:.200}")
        statement, pins = self.statement.pinned(self.counterexample)
        return prove([statement.domain.condition, ~statement.claim], on=pins, timeout=timeout)

    def as_lemma(self, binding: Binding | None = None) -> Lemma:
        if self.certificate is None:
            raise ValueError(f"only a proved result can serve as a lemma, and this one is {self!r:.200}")
        return Lemma(self.statement, self.certificate, self._checked, binding)

    def _repr_html_(self) -> str:
        return provider("result_view")(self)

    def __repr__(self) -> str:
        if self.counterexample is not None and self.failed is not None:
            where = f" at {show_point(self.counterexample)}" if self.counterexample else ""
            size = "" if self.violation is None else f" by {show_value(self.violation)}"
            names = f", where {defined}" if (defined := show_abbreviations(self.failed)) else ""
            return f"refuted{where}: {show_claim(self.failed)} fails{size}{names}"
        return f"unknown: {self.reason}" if self.reason else "proved"


class _Found(Result):
    """A lemma of the prover's own, whose statement its reader has not yet seen."""

    def __repr__(self) -> str:
        return f"proved: {show_claim(self.statement.claim)}"
