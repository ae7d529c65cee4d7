"""What `deepen` returns."""

import os
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

from exactnets.constructions.cones import separation_radius
from exactnets.constructions.samples import Samples
from exactnets.deepening.labels import Classes
from exactnets.nets.net import Net
from exactnets.nets.squashed import Head, Squashed
from exactnets.numeric.squashing import squashed
from exactnets.numeric.tolerances import InaccurateExport, float_type
from exactnets.prover.certificate import Certificate

Sides = list[tuple[Fraction, Fraction]]


@dataclass(frozen=True, eq=False)
class Student:
    """A net that fits every row exactly and is within `bound` of its teacher.

    - `net`: the net that the certificate is about. A classifier's gives logits.
    - `teacher`: without its final Softmax or the like.
    - `bound`: at most eps: a bound on distortion * the L^p distance under the uniform distribution on `domain`.
      With several outputs, the distance at a point is the sum of their gaps.
    - `tau`: the size of a bump, or the half-width of a ridge.
    - `separation`: the least sup-norm distance between rows, if there are two.
    - `c_star`: for the product method, a proved bound on the teacher over `box`.
    - `box`: for the product method, a box around the rows with a wide margin, since unseen rows often fall outside
      `domain`.
    - `classes`: for a classifier, the class of each output; with one output, those of a negative and a positive
      logit.
    - `shape`: that of the images which a convolutional teacher takes, and the student's ONNX file too.
    """

    net: Net
    teacher: Net = field(repr=False)
    method: str
    bound: Fraction
    tau: Fraction
    separation: Fraction | None
    c_star: Fraction | None
    box: Sides | None = field(repr=False)
    domain: Sides = field(repr=False)
    samples: Samples = field(repr=False)
    certificate: Certificate = field(repr=False)
    classes: Classes | None = None
    heads: tuple[Head, ...] = field(default=(), repr=False)
    shape: tuple[int, ...] | None = field(default=None, repr=False)

    @cached_property
    def model(self) -> Net | Squashed:
        """What takes the teacher's place: `net`, followed by the teacher's final Softmax or the like if it has one."""
        return Squashed(self.net, self.heads) if self.heads else self.net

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
        """Write `model`, and say whether the file holds its exact weights.

        An export in floats is refused unless it gives the labels when fed the rows as floats. ONNX is
        float64 by default, but float32 with convolutions, which onnxruntime runs in nothing else.
        """
        name = os.fspath(path).lower()
        convolves = name.endswith(".onnx") and any(block.name == "conv" for block in self.net.blocks)
        if name.endswith(".onnx"):
            options = {"dtype": "float32" if convolves else "float64", "shape": self.shape} | options
        if not name.endswith(".json"):
            X, y = (part.spread(part.floats) for part in (self.samples.points, self.samples.labels))
            options = {"on": self.domain, "data": (X, squashed(self.model, y))} | options
        try:
            return self.model.save(path, **options)
        except InaccurateExport as error:
            if not convolves or float_type(options["dtype"]) != "float32":
                raise
            raise InaccurateExport(
                f"{error}. But onnxruntime runs convolutions only in float32, which best suits the product "
                "method with its default gate and a larger eps"
            ) from None
