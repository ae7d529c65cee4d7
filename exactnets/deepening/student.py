"""What `deepen` returns."""

import os
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

from exactnets.constructions.cones import separation_radius
from exactnets.constructions.samples import Samples
from exactnets.deepening.data import Classes
from exactnets.nets.net import Net
from exactnets.prover.certificate import Certificate

Sides = list[tuple[Fraction, Fraction]]


@dataclass(frozen=True, eq=False)
class Student:
    """A net that fits every row exactly and is within `bound` of its teacher."""

    net: Net
    teacher: Net = field(repr=False)
    method: str
    classes: Classes | None
    """For a classifier, the classes whose rows are fitted to -1 and to 1."""
    bound: Fraction
    """At most eps: a bound on distortion * the L^p distance under the uniform distribution on `domain`."""
    tau: Fraction
    separation: Fraction | None
    """The least sup-norm distance between rows, if there are two."""
    c_star: Fraction | None
    """For the product method, a proved bound on the teacher over `box`."""
    box: Sides | None = field(repr=False)
    domain: Sides = field(repr=False)
    samples: Samples = field(repr=False)
    certificate: Certificate = field(repr=False)

    @property
    def n_rows(self) -> int:
        """The number of distinct rows."""
        return len(self.samples.points)

    @property
    def n_repeats(self) -> int:
        return self.samples.n_repeats

    @cached_property
    def separation_radius(self) -> Any:
        """The paper's q: half the least Euclidean distance between rows, exactly."""
        return None if self.separation is None else separation_radius(self.samples.points)

    def save(self, path: str | os.PathLike[str], **options: Any) -> bool:
        """Write the net, and say whether the file holds its exact weights.

        An export in floats is refused unless it gives the labels when fed the rows as floats.
        """
        if not os.fspath(path).lower().endswith(".json"):
            X, y = (part.spread(part.floats) for part in (self.samples.points, self.samples.labels))
            options = {"on": self.domain, "data": (X, y[:, 0])} | options
        return self.net.save(path, **options)
