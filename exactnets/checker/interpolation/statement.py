"""The fields of a student's statement, and that statement in words."""

from fractions import Fraction
from math import floor, log10
from typing import Any

from ..data import digest, read_ratio, require, write_ratio
from ..tensors import Array, Net

METHODS = ("product", "residual", "slab")
_FIELDS = {"teacher", "student", "method", "p", "rows", "labels", "tau", "domain", "distortion", "bound"}
_METHOD_FIELDS = {"product": {"box", "c_star", "deviation"}, "residual": set(), "slab": {"direction"}}


def is_student(statement: Any) -> bool:
    return "student" in statement


def require_shape(statement: Any) -> None:
    """A field that goes unchecked could be taken for proved, so there may be none."""
    require(statement["method"] in METHODS, "the method is not known")
    require(
        statement.keys() == _FIELDS | _METHOD_FIELDS[statement["method"]],
        "the fields of the student's statement do not suit its method",
    )
    teacher, student = (Net(statement[role], {}).sizes for role in ("teacher", "student"))
    count, dimension = Array(statement["rows"], {}, 2).shape
    outputs = teacher[-1]
    labels = (count,) if outputs == 1 else (count, outputs)
    require(
        count
        and dimension
        and outputs
        and (teacher[0], student[0], student[-1]) == (dimension, dimension, outputs)
        and Array(statement["labels"], {}, len(labels)).shape == labels,
        "the nets, the rows and the labels differ in size",
    )


def exact(texts: Any) -> list[Fraction]:
    require(isinstance(texts, list), "a list of numbers is something else")
    return [Fraction(*read_ratio(text)) for text in texts]


def describe(statement: Any) -> str:
    def number(name: str) -> str:
        (value,) = exact([statement[name]])
        if value.denominator <= 1000:
            return write_ratio(value)
        # A number may lie beyond the range of floats and of decimals, but its logarithm does not.
        size = log10(value.numerator) - log10(value.denominator)
        digits, carry = f"{10 ** (size % 1):.2e}".split("e")
        return f"{write_ratio(value)} (about {digits}e{floor(size) + int(carry)})"

    def box(name: str) -> str:
        return " x ".join("[{}, {}]".format(*map(write_ratio, exact(side))) for side in statement[name])

    scale = "" if statement["distortion"] == "1" else f"{number('distortion')} times "
    sets = "slabs |u . (x - row)| < tau" if statement["method"] == "slab" else "cubes of side 3 tau"
    count, *outputs = statement["labels"]["shape"]
    each = f" in each of the {outputs[0]} outputs" if outputs else ""
    gap = f"the sum of |student - teacher| over the {outputs[0]} outputs" if outputs else "student - teacher"
    lines = [
        f"claim student(x) = y{each} for each of {count} rows (x, y)",
        f"claim {scale}the L^{int(statement['p'])} norm of {gap}, under the uniform distribution "
        f"on the domain, is at most {number('bound')}",
        f"claim student = teacher{each} off disjoint {sets} around the rows, tau = {number('tau')}",
    ]
    if statement["method"] == "product":
        lines[-1] += f", within the wide box, on which |teacher| <= {number('c_star')}{each}"
        lines.append(f"where the wide box is {box('box')}")
    if statement["method"] == "slab":
        lines.append(f"where u = ({', '.join(map(write_ratio, exact(statement['direction'])))})")
    lines.append(f"where the domain is {box('domain')}")
    lines.append(f"where the rows and labels have SHA-256 {digest([statement['rows'], statement['labels']])}")
    lines += [f"where the {role} has SHA-256 {digest(statement[role])}" for role in ("teacher", "student")]
    return "\n".join(lines)
