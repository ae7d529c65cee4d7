"""What the analyses return when a bare number would not say enough."""

from __future__ import annotations

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR
from fractions import Fraction
from typing import Any

from exactnets.core.domain import Domain
from exactnets.core.expr import Expr
from exactnets.core.numbers import to_decimal
from exactnets.prover.certificate import Certificate
from exactnets.prover.result import Result
from exactnets.prover.statement import SHOWN_DIGITS, show_point, show_value
from exactnets.runtime.registry import provider


def digits_to_show(low: Fraction, high: Fraction) -> int:
    """A few significant digits more than the width of an interval makes meaningful."""
    ratio = max(abs(low), abs(high)) / (high - low) if high > low else 10**15
    return 3 + int(ratio).bit_length() * 3 // 10


@dataclass(frozen=True)
class Enclosure:
    """A number that certainly lies in [low, high]."""

    low: Fraction
    high: Fraction

    @property
    def width(self) -> Fraction:
        return self.high - self.low

    def __float__(self) -> float:
        return float((self.low + self.high) / 2)

    def __contains__(self, value: Any) -> bool:
        return bool(self.low <= value <= self.high)

    def _repr_latex_(self) -> str | None:
        return provider("latex_view")(self)

    def __repr__(self) -> str:
        """Rounded outward."""
        digits = SHOWN_DIGITS if self.width == math.inf else digits_to_show(self.low, self.high)
        low, high = (
            end if abs(end) == math.inf else to_decimal(end, digits, way)
            for end, way in ((self.low, ROUND_FLOOR), (self.high, ROUND_CEILING))
        )
        return f"[{low}, {high}]"


@dataclass(frozen=True, eq=False)
class Extremum:
    """The supremum or infimum of `objective` on `domain`."""

    kind: str
    """"supremum", "infimum" or "robust radius"."""
    status: str
    """"exact", "unbounded", "enclosed" or "unknown"."""
    objective: Expr
    domain: Domain
    value: Any = None
    """A Fraction or a SymPy algebraic number if exact, an infinity if unbounded, and otherwise None."""
    low: Any = None
    high: Any = None
    point: dict[Any, Any] | None = None
    """Where the value is attained, or else approached. For an enclosure, where its inner end is passed."""
    attained: bool | None = None
    proof: Result | None = None
    """That the objective never goes beyond the value, or beyond the outer end of the enclosure."""
    reason: str | None = None
    """Why it is unknown, or why its enclosure is wider than was asked."""

    @property
    def certificate(self) -> Certificate | None:
        return None if self.proof is None else self.proof.certificate

    @property
    def bounded(self) -> bool | None:
        return None if self.status == "unknown" else self.status != "unbounded"

    def _repr_html_(self) -> str:
        return provider("extremum_view")(self)

    def __repr__(self) -> str:
        where = f" at {show_point(self.point)}" if self.point else ""
        match self.status:
            case "exact":
                how = f"attained{where}" if self.attained else f"not attained, but approached{where}"
                return f"{self.kind} {show_value(self.value)}, {how}"
            case "enclosed":
                why = f"; {self.reason}" if self.reason else ""
                return f"{self.kind} in {Enclosure(self.low, self.high)}{why}"
            case "unbounded":
                return f"{self.kind} {self.value}: unbounded"
        return f"{self.kind} unknown: {self.reason}"


@dataclass(frozen=True, eq=False)
class Finding:
    """Whether a property holds, decided exactly. It is true or false in Python."""

    name: str
    counterexample: tuple[dict[Any, Fraction], dict[Any, Fraction]] | None
    """Two points between which the property fails."""
    proof: Result | None = None

    @property
    def certificate(self) -> Certificate | None:
        return None if self.proof is None else self.proof.certificate

    def __bool__(self) -> bool:
        return self.counterexample is None

    def __repr__(self) -> str:
        if self.counterexample is None:
            return self.name
        first, second = map(show_point, self.counterexample)
        return f"not {self.name}, between ({first}) and ({second})"
