"""`exactnets deepen`: from a trained net and a table to a certified student that fits every row."""

import argparse
import json
import os
import shlex
from dataclasses import replace
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from pathlib import Path
from typing import Any

from exactnets.cli import status
from exactnets.cli.student_files import SUFFIXES, require_outputs, write_outputs
from exactnets.cli.table_options import add_table_options, table_for
from exactnets.runtime.budget import Budget

_SIDES_SHOWN = 12


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "deepen",
        help="make a trained net fit a table exactly, with a certificate",
        description="Write a student that fits every row of TABLE exactly and is provably within E of TEACHER.",
    )
    parser.add_argument("teacher", metavar="TEACHER")
    add_table_options(parser, needs_target=True)
    parser.add_argument("--eps", required=True, metavar="E", help="the L^p distance allowed, such as 1e-3")
    parser.add_argument("-o", "--out", required=True, type=Path, metavar="OUT", help=", ".join(SUFFIXES))
    parser.add_argument(
        "--method", choices=["product", "residual", "slab"], default="product", help="default: product"
    )
    parser.add_argument(
        "--task",
        choices=["classification", "regression"],
        help="whether the labels are classes, to be told apart by logits, or values; asked for where that is in doubt",
    )
    parser.add_argument(
        "--classes",
        nargs="+",
        metavar="CLASS",
        help="the classes in the order of the outputs; default: 0, 1, ..., or the labels in increasing order",
    )
    parser.add_argument("--p", default="2", metavar="P", help="the norm's exponent; default: 2")
    parser.add_argument("--tau", metavar="T", help="the bumps' size; default: the largest that meets E")
    parser.add_argument("--steps", type=int, metavar="N", help="the steps of the product gate")
    parser.add_argument("--distortion", default="1", metavar="D", help="a factor on the distance; default: 1")
    parser.add_argument(
        "--dtype",
        choices=["float64", "float32"],
        help="default: float64, but float32 for .onnx with convolutions, as onnxruntime needs",
    )
    parser.add_argument("--certificate", type=Path, metavar="FILE", help="default: OUT with the suffix .cert")
    parser.add_argument("--timeout", type=float, default=3600, metavar="S", help="default: 3600")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    with Budget(arguments.timeout) as budget:
        budget.activity = "reading the files"
        return _run(arguments, budget)


def _run(arguments: argparse.Namespace, budget: Budget) -> int:
    from exactnets.constructions.samples import ConflictingLabels
    from exactnets.deepening.images import input_shape
    from exactnets.deepening.plan import deepen
    from exactnets.formats.files import load
    from exactnets.nets.squashed import Squashed, logits_of

    numbers = {name: _number(name, getattr(arguments, name)) for name in ("eps", "p", "tau", "distortion")}
    require_outputs(arguments)
    try:
        with Budget(arguments.timeout) as budget:
            budget.activity = "reading the files"
            teacher = load(arguments.teacher)
            if isinstance(teacher, Squashed) and arguments.out.suffix.lower() == ".npz":
                raise ValueError(
                    f"{arguments.out} could not hold the teacher's final {teacher.ending}; write .onnx or .json"
                )
            table = table_for(teacher, arguments, classes=arguments.task != "regression")
            options = {
                name: getattr(arguments, name) for name in ("method", "task", "classes", "steps", "timeout")
            }
            shape = input_shape(arguments.teacher, logits_of(teacher), table.image_shape)
            student = replace(deepen(teacher, table.X, table.y, **options, **numbers), shape=shape)
    except ConflictingLabels as error:
        first, second = map(table.place, error.rows)
        raise ValueError(
            f"{arguments.table}: {first} and {second} have the same inputs but different labels, so no "
            "function fits both; delete one of them or give them one label"
        ) from None
    budget.activity = "writing the student"
    outputs = write_outputs(student, arguments, budget)
    command = ["exactnets", "check", _operand(outputs.certificate), "--network", _operand(outputs.exact)]
    facts = _facts(student, arguments.p) | {
        "student": str(outputs.net),
        "exact": str(outputs.exact),
        "certificate": str(outputs.certificate),
        "check": shlex.join(command),
    }
    print(json.dumps(facts) if arguments.json else _summary(student, facts, numbers["distortion"]))
    return status.SUCCESS


def _number(name: str, text: str | None) -> Any:
    from exactnets.core.numbers import Q

    try:
        return None if text is None else Q(text)
    except ValueError as error:
        raise ValueError(f"--{name}: {error}") from None


def _operand(path: Path) -> str:
    return os.path.join(os.curdir, path) if str(path).startswith("-") else str(path)


def _facts(student: Any, p: str) -> dict[str, Any]:
    from exactnets.checker import write_ratio
    from exactnets.deepening.labels import logit_of

    def ratio(value: Fraction | None) -> str | None:
        return None if value is None else write_ratio(value)

    return {
        "method": student.method,
        "rows": student.n_rows,
        "repeats": student.n_repeats,
        "outputs": student.net.n_outputs,
        "head": student.model.ending if student.heads else None,
        "classes": student.classes and list(map(str, student.classes)),
        "logit": student.classes and logit_of(student.model),
        "separation": ratio(student.separation),
        "tau": ratio(student.tau),
        "c_star": ratio(student.c_star),
        "box": student.box and [list(map(ratio, side)) for side in student.box],
        "domain": [list(map(ratio, side)) for side in student.domain],
        "p": p,
        "bound": ratio(student.bound),
        "depth": student.net.depth,
    }


def _summary(student: Any, facts: dict[str, Any], distortion: Fraction) -> str:
    bound = Context(3, ROUND_CEILING).divide(*student.bound.as_integer_ratio())
    scale = "" if distortion == 1 else f"{distortion} times "
    lines = {
        "rows": f"{student.n_rows} distinct, all fitted exactly",
        "repeats": f"{student.n_repeats} merged",
        "labels": _labels(facts),
        "separation": facts["separation"] or "none, with one row",
        "tau": _as_power(student.tau),
    }
    if student.box:
        sides = [f"[{low}, {high}]" for low, high in facts["box"]]
        more = [f"... ({len(sides)} sides; --json has all)"] if len(sides) > _SIDES_SHOWN else []
        lines["C*"] = f"{facts['c_star']}, proved on {' x '.join(sides[:_SIDES_SHOWN] + more)}"
    lines["bound"] = f"{bound:g}, on {scale}the L^{facts['p']} distance to the teacher over the rows' box"
    if facts["outputs"] > 1:
        lines["bound"] += f", with the gaps of its {facts['outputs']} outputs added up"
    if facts["head"]:
        lines["head"] = (
            f"{facts['head']}, as in the teacher; labels, bound and certificate are about the logits before it"
        )
    lines["student"] = f"{facts['student']} ({student.method} method, depth {facts['depth']})"
    if facts["exact"] != facts["student"]:
        lines["exact"] = (
            f"{facts['exact']}: {facts['student']} has rounded weights, so the certificate covers this file alone"
        )
    lines |= {"certificate": facts["certificate"], "check with": facts["check"]}
    return "\n".join(f"{name:<13}{text}" for name, text in lines.items())


def _labels(facts: dict[str, Any]) -> str:
    from exactnets.nets.names import excerpt

    if not facts["classes"]:
        return "fitted as values"
    size, classes = facts["logit"], facts["classes"]
    if facts["outputs"] == 1:
        return f"the student gives -{size} for class {classes[0]} and {size} for class {classes[1]}"
    return f"the student gives {size} for a row's class and -{size} for the others, in the order {excerpt(classes)}"


def _as_power(value: Fraction) -> str:
    from exactnets.checker import write_ratio

    top, bottom = value.as_integer_ratio()
    return (
        f"2^-{bottom.bit_length() - 1}"
        if top == 1 < bottom and bottom.bit_count() == 1
        else write_ratio(value)
    )
