"""`deepen`: Lin, Wang and Zhou's Theorem 6, with a certificate."""

from __future__ import annotations

import math
from dataclasses import replace
from fractions import Fraction
from operator import sub
from typing import Any

from exactnets.checker import interpolation as trusted
from exactnets.checker import write_ratio
from exactnets.constructions import students
from exactnets.constructions.samples import Samples, outputs_at
from exactnets.constructions.separation import closest_pair, slab_direction
from exactnets.core.domain import read_domain
from exactnets.core.encode import encode_rows
from exactnets.core.expr import ONE, ZERO, variable, variables
from exactnets.core.numbers import Rational, rational, whole
from exactnets.core.powers_of_two import power_of_two_above
from exactnets.deepening import constants, images, lemmas
from exactnets.deepening.guesses import require_borne_out
from exactnets.deepening.labels import TASKS, is_sklearn, read_labels
from exactnets.deepening.proof import prove_student
from exactnets.deepening.student import Sides, Student
from exactnets.formats.models import as_function
from exactnets.nets.arrays import ExactArray
from exactnets.nets.names import in_order_of
from exactnets.nets.net import Net
from exactnets.nets.squashed import Squashed, logits_of
from exactnets.prover.bounding.ranges import output_range
from exactnets.runtime.budget import Budget

MAX_STEPS = 1_000


def deepen(
    teacher: Any,
    X: Any,
    y: Any,
    *,
    eps: Rational,
    p: Rational = 2,
    method: str = "product",
    task: str | None = None,
    classes: Any = None,
    on: Any = None,
    tau: Rational | None = None,
    steps: int | None = None,
    c_star: Rational | None = None,
    distortion: Rational = 1,
    timeout: float = 3600,
) -> Student:
    """A student that interpolates (X, y), within `eps` of the teacher in L^p on the box `on`.

    The teacher is a Net, a file, a scikit-learn MLP or a PyTorch module. `on` defaults to the rows' bounding
    box. `tau`, and for the product method the gate's `steps` and `c_star`, are chosen unless given.

    X is (m, d), or images such as (m, channels, height, width), which give a PyTorch module its input's shape.
    For k outputs y is (m, k), and the distance at a point is the sum of the k gaps, so `eps` bounds each too.

    A classifier's outputs are logits, and y holds a class for each row, as a number or as text. The student gives 8
    at the output of the row's class and -8 at the others, so its probability is above 0.999. One output is negative
    for the first class and positive for the second: -1 and 1, or -8 and 8 under a final function. y may also be (m,
    k) flags, for rows of several classes. A scikit-learn classifier, a final Softmax, LogSoftmax, Sigmoid or Tanh,
    and `classes` each imply `task="classification"`. `classes` lists them in the order of the outputs; by default
    that is the model's own, else 0 to k - 1, else y's in increasing order. Where the teacher's outputs speak
    against a guess at the task or the order, a ValueError asks. The certificate is about logits; `student.model`
    and `student.save` put the teacher's final function back.

    The claim is `distortion` * distance <= eps, and a fractional `p` is rounded up, which makes it stronger. `tau`
    is the size of a bump, and `c_star` a bound on the teacher; one that is given is proved on the domain and the
    rows only, without a margin.

    >>> line = Net.from_layers([([[1]], [0])])
    >>> student = deepen(line, [[0], [1]], [1, 0], eps=Fraction(1, 10))
    >>> student.net(0), student.net(1), student.net(Fraction(1, 2)), student.bound <= Fraction(1, 10)
    (Fraction(1, 1), Fraction(0, 1), Fraction(1, 2), True)
    """
    if method not in trusted.METHODS:
        raise ValueError(f"method is one of {', '.join(trusted.METHODS)}; got {method!r}")
    if task not in (None, *TASKS):
        raise ValueError(f"task is one of {', '.join(TASKS)}; got {task!r}")
    if method != "product" and (steps is not None or c_star is not None):
        raise ValueError(f"steps and c_star belong to the product method, not to {method}")
    if not 1 <= rational(p) <= trusted.MAX_P:
        raise ValueError(f"p must lie between 1 and {trusted.MAX_P:,}, got {p}")
    gate_steps = 0 if steps is None else whole(steps, "steps")
    if gate_steps > MAX_STEPS:
        raise ValueError(f"{gate_steps:,} steps are past the limit of {MAX_STEPS:,}")
    tolerance, factor = _positive(eps, "eps"), _positive(distortion, "distortion")
    with Budget(timeout) as budget:
        budget.activity = "reading the teacher"
        X, shape = images.as_rows(X)
        model = as_function(teacher, shape=shape)
        net = logits_of(model)
        if net.n_outputs > trusted.MAX_OUTPUTS:
            raise ValueError(f"{net.n_outputs:,} outputs are past the limit of {trusted.MAX_OUTPUTS:,}")
        if method != "product" and not net.is_rational:
            raise ValueError(
                "the teacher holds square roots, so its residuals are irrational; use the product method"
            )
        budget.activity = "reading the rows"
        shape = images.input_shape(teacher, net, shape)
        labels = read_labels(teacher, model, images.untensored(y), task, classes)
        X = in_order_of(net.input_names, X, strict=is_sklearn(teacher))
        samples = students.samples_for(net, X, labels.targets)
        require_borne_out(labels, net, samples)
        # Under a probability measure the norm grows with p, so the next whole p serves.
        plan = _Plan(net, samples, method, on, math.ceil(rational(p)), factor, budget)
        if method == "product":
            given = None if c_star is None else _positive(c_star, "c_star")
            # G_n adds g / C* to 1, which would cost a student in float32 most of its digits.
            shrinks = steps is None and (net.has_windows or not net.is_rational)
            plan.bound_teacher(given, None if shrinks else gate_steps)
        student = plan.finish(tolerance, None if tau is None else _positive(tau, "tau"))
        heads = model.heads if isinstance(model, Squashed) else ()
        return replace(student, classes=labels.classes, heads=heads, shape=shape)


def _positive(value: Any, name: str) -> Fraction:
    if rational(value) <= 0:
        raise ValueError(f"{name} must be positive, got {value}")
    return rational(value)


def _sides(box: constants.Box) -> Sides:
    return [(low, high) for low, high in box]


class _Plan:
    def __init__(
        self,
        teacher: Net,
        samples: Samples,
        method: str,
        on: Any,
        p: int,
        distortion: Fraction,
        budget: Budget,
    ) -> None:
        self.given, self.teacher, self.samples, self.method = teacher, teacher.without_bumps, samples, method
        self.p, self.distortion, self.budget = p, distortion, budget
        budget.activity = "measuring the rows"
        self.domain = self.extent = constants.hull(samples.points)
        if on is not None:
            domain = read_domain(on, teacher.n_inputs)
            if not domain.is_box or any(end is None for ends in domain.bounds.values() for end in ends):
                raise ValueError(
                    "on= must be a bounded box, since eps is measured under its uniform distribution"
                )
            self.domain = [[rational(end) for end in ends] for ends in domain.bounds.values()]
        self.separation = closest_pair(samples.points).distance if len(samples.points) > 1 else None
        self.data: dict[str, Any] = {"teacher": self.teacher.encoded[0], "method": method, "p": p}
        self.xs, self.cover = list(variables("x", teacher.n_inputs)), variable("cover")
        self.lemmas: list[Any] = []
        self.c_star, self.knee, self.wide = ONE, ONE, self.domain
        self.steps: int | None = None

    def bound_teacher(self, given: Fraction | None, steps: int | None) -> None:
        """A given C* is the paper's, a bound on the domain; our own holds well beyond it."""
        self.wide = [
            [min(a[0], b[0]), max(a[1], b[1])] for a, b in zip(self.extent, self.domain, strict=True)
        ]
        has_slack = given is None
        if given is None:
            self.wide = constants.widened(self.wide, self.teacher)
            size = max(map(abs, output_range(self.teacher, _sides(self.wide), self.budget.tick)))
            if not math.isfinite(size):
                raise ValueError(
                    'the teacher\'s range is beyond floats; use method="residual", which needs no bound'
                )
            given = power_of_two_above(Fraction(size) * Fraction(21, 20) or ONE)
        self.c_star, self.steps = given, steps
        if steps is None and self.teacher.has_windows:
            self.knee = constants.knee(self.teacher, self.samples.points, given)
        self.lemmas = [
            lemmas.teacher_bound(self.teacher, self.xs, self.wide, given, self.budget, has_slack=has_slack),
            *lemmas.gate_facts(
                lemmas.outputs_of(self.teacher, self.xs), self.cover, given, steps, self.knee, self.budget
            ),
        ]
        deviation = write_ratio(lemmas.deviation(given, steps))
        self.data |= {"box": encode_rows(self.wide), "c_star": write_ratio(given), "deviation": deviation}

    def finish(self, eps: Fraction, tau: Fraction | None) -> Student:
        teacher, samples, method = self.teacher, self.samples, self.method
        self.budget.activity = "building the student"
        labels = heights = samples.labels
        direction: Any = ()
        limit = None if self.separation is None else self.separation / 3
        deviation = (
            teacher.n_outputs * lemmas.deviation(self.c_star, self.steps) if method == "product" else ZERO
        )
        if method != "product":
            rows = zip(labels, outputs_at(teacher, samples.points), strict=True)
            heights = ExactArray(labels.shape, [r for y, g in rows for r in map(sub, y, g)])
        sizes = [sum(map(abs, row), deviation) for row in heights]
        may_be_floats = method != "slab" and constants.is_floats(teacher, samples.points, heights)
        if method == "slab":
            direction, levels, gap = slab_direction(samples.points)
            limit, self.data["direction"] = gap and gap / 2, list(map(write_ratio, direction))
        weight = trusted.power_sum(sizes, self.p) * self.distortion**self.p

        def error(tau: Fraction) -> Fraction:
            return weight * trusted.share(method, tau, self.domain, self.p, direction)

        if tau is None:
            tau = constants.largest_tau(limit or ONE, lambda tau: error(tau) <= eps**self.p)
            tau = constants.float_tau(tau, samples.points) if may_be_floats else tau
        elif limit is not None and tau > limit:
            raise ValueError(f"tau is too large: past {limit} the supports of two rows overlap; leave it out")
        elif error(tau) > eps**self.p:
            reached = float(constants.root_above(error(tau), self.p))
            raise ValueError(
                f"with tau = {tau} the bound is {reached:.3g}, above eps; leave tau out or raise eps"
            )
        bound = min(constants.root_above(error(tau), self.p), eps)

        if method == "product":
            constant_unit = may_be_floats and not constants.has_float_gate(teacher, self.c_star)
            net = students.with_gate(
                teacher, samples, tau, self.c_star, self.steps, constant_unit=constant_unit, knee=self.knee
            )
        elif method == "residual":
            net = students.with_residuals(teacher, samples, tau, heights)
        else:
            net = students.with_slabs(teacher, levels, tau, heights, direction)
        arrays = dict(net.encoded[1])
        statement = self.data | {
            "student": net.encoded[0],
            "rows": samples.points.encoded(arrays),
            "labels": (labels if teacher.n_outputs > 1 else labels.reshaped(len(labels))).encoded(arrays),
            "tau": write_ratio(tau),
            "domain": encode_rows(self.domain),
            "distortion": write_ratio(self.distortion),
            "bound": write_ratio(bound),
        }
        inputs = [*self.xs, *variables("total", teacher.n_outputs), self.cover]
        certificate = prove_student(statement, arrays, teacher, inputs, self.lemmas, self.budget)
        c_star, box = (self.c_star, _sides(self.wide)) if method == "product" else (None, None)
        return Student(
            net,
            self.given,
            method,
            bound,
            tau,
            self.separation,
            c_star,
            box,
            _sides(self.domain),
            samples,
            certificate,
        )
