"""`deepen`: Lin, Wang and Zhou's Theorem 6, with a certificate."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

from exactnets.checker import interpolation as trusted
from exactnets.checker import write_ratio
from exactnets.constructions import students
from exactnets.constructions.samples import Samples, outputs_at
from exactnets.constructions.separation import closest_pair, slab_direction
from exactnets.core.domain import read_domain
from exactnets.core.encode import encode_rows
from exactnets.core.expr import ONE, variable, variables
from exactnets.core.numbers import Rational, rational, whole
from exactnets.core.powers_of_two import power_of_two_above
from exactnets.deepening import constants, data, lemmas
from exactnets.deepening.proof import prove_student
from exactnets.deepening.student import Sides, Student
from exactnets.formats.models import as_net
from exactnets.nets.arrays import ExactArray
from exactnets.nets.names import in_order_of
from exactnets.nets.net import Net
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

    With `task="classification"`, which a scikit-learn classifier implies, the teacher's output is a logit and y
    holds two classes: the student gives -1 at the rows of the first and 1 at those of the second.

    >>> line = Net.from_layers([([[1]], [0])])
    >>> student = deepen(line, [[0], [1]], [1, 0], eps=Fraction(1, 10))
    >>> student.net(0), student.net(1), student.net(Fraction(1, 2)), student.bound <= Fraction(1, 10)
    (Fraction(1, 1), Fraction(0, 1), Fraction(1, 2), True)
    """
    if method not in trusted.METHODS:
        raise ValueError(f"method is one of {', '.join(trusted.METHODS)}; got {method!r}")
    if task not in (None, *data.TASKS):
        raise ValueError(f"task is one of {', '.join(data.TASKS)}; got {task!r}")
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
        net, task = as_net(teacher), task or data.known_task(teacher)
        if method != "product" and not net.is_rational:
            raise ValueError(
                "the teacher holds square roots, so its residuals are irrational; use the product method"
            )
        budget.activity = "reading the rows"
        classes, y = data.as_signs(teacher, y) if task == "classification" else (None, y)
        samples = students.samples_for(
            net, in_order_of(net.input_names, X, strict=bool(data.known_task(teacher))), y
        )
        if task is None:
            data.require_values(net, samples)
        # Under a probability measure the norm grows with p, so the next whole p serves.
        plan = _Plan(net, samples, method, on, math.ceil(rational(p)), factor, budget)
        if method == "product":
            given = None if c_star is None else _positive(c_star, "c_star")
            plan.bound_teacher(given, None if steps is None and not net.is_rational else gate_steps)
        return plan.finish(tolerance, None if tau is None else _positive(tau, "tau"), classes)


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
        self.given, self.teacher, self.samples, self.method = teacher, teacher.written_out, samples, method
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
        self.inputs = [*variables("x", teacher.n_inputs), variable("total"), variable("cover")]
        self.lemmas: list[Any] = []
        self.c_star, self.wide = ONE, self.domain
        self.steps: int | None = None

    def bound_teacher(self, given: Fraction | None, steps: int | None) -> None:
        """A given C* is the paper's, a bound on the domain; our own holds well beyond it."""
        *xs, _, cover = self.inputs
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
        self.lemmas = [
            lemmas.teacher_bound(self.teacher, xs, self.wide, given, self.budget, has_slack=has_slack),
            lemmas.gate_facts(self.teacher(xs), cover, given, steps, self.budget),
        ]
        deviation = write_ratio(lemmas.deviation(given, steps))
        self.data |= {"box": encode_rows(self.wide), "c_star": write_ratio(given), "deviation": deviation}

    def finish(self, eps: Fraction, tau: Fraction | None, classes: data.Classes | None) -> Student:
        teacher, samples, method = self.teacher, self.samples, self.method
        self.budget.activity = "building the student"
        labels = samples.labels.reshaped(len(samples.labels))
        heights = labels
        direction: Any = ()
        limit = None if self.separation is None else self.separation / 3
        if method == "product":
            deviation = lemmas.deviation(self.c_star, self.steps)
            sizes = [abs(label) + deviation for label in labels]
        else:
            residuals = [y - g for y, g in zip(labels, outputs_at(teacher, samples.points), strict=True)]
            sizes, heights = list(map(abs, residuals)), ExactArray([len(residuals)], residuals)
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
                teacher, samples, tau, self.c_star, self.steps, constant_unit=constant_unit
            )
        elif method == "residual":
            net = students.with_residuals(teacher, samples, tau, residuals)
        else:
            net = students.with_slabs(teacher, levels, tau, residuals, direction)
        arrays = dict(net.encoded[1])
        statement = self.data | {
            "student": net.encoded[0],
            "rows": samples.points.encoded(arrays),
            "labels": labels.encoded(arrays),
            "tau": write_ratio(tau),
            "domain": encode_rows(self.domain),
            "distortion": write_ratio(self.distortion),
            "bound": write_ratio(bound),
        }
        certificate = prove_student(statement, arrays, teacher, self.inputs, self.lemmas, self.budget)
        c_star, box = (self.c_star, _sides(self.wide)) if method == "product" else (None, None)
        return Student(
            net,
            self.given,
            method,
            classes,
            bound,
            tau,
            self.separation,
            c_star,
            box,
            _sides(self.domain),
            samples,
            certificate,
        )
