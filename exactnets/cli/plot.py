"""`exactnets plot`: a picture of a net, its linear regions or its error."""

import argparse
import re
from pathlib import Path
from typing import Any, NamedTuple

from exactnets.cli import status
from exactnets.runtime.budget import Budget

_FORMATS = (".png", ".pdf", ".svg")
_DOTS_PER_INCH = 200


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "plot",
        help="draw a net, its linear regions or its error",
        description="Draw a net with one or two inputs, or a slice of a net with more.",
    )
    parser.add_argument("net", metavar="NET")
    parser.add_argument("-o", "--out", required=True, metavar="FILE", help=", ".join(_FORMATS))
    parser.add_argument(
        "--box",
        nargs="+",
        default=["-1", "1"],
        metavar="END",
        help="LOW HIGH, once or for each axis, such as 0 2*pi or '(-pi)' pi; default: -1 1",
    )
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--regions", action="store_true", help="draw the linear regions")
    kind.add_argument(
        "--against",
        metavar="TARGET",
        help="a net file, or a formula in x1, x2, ... (or x and y) such as x*y; "
        "write --against=-x if it starts with a minus",
    )
    parser.add_argument("--error", action="store_true", help="with one axis, draw NET - TARGET, not the two")
    parser.add_argument("--no-mark", action="store_true", help="do not search for the largest error")
    parser.add_argument(
        "--slice",
        nargs="+",
        metavar="VECTOR",
        help="an origin and one or two directions, each as 1,0,1/2, as one number for all inputs, or as e3",
    )
    parser.add_argument("--output", type=int, metavar="K", help="which output to draw, counted from 1")
    parser.add_argument("--timeout", type=float, default=60.0, metavar="S", help="default: 60")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    with Budget(arguments.timeout) as budget:
        budget.activity = "drawing"
        return _run(arguments)


def _run(arguments: argparse.Namespace) -> int:
    from matplotlib.figure import Figure

    from exactnets.display.plots import FIGURE, plot, plot_error, plot_regions
    from exactnets.formats.models import as_net
    from exactnets.runtime.atomic import write_atomically

    suffix = Path(arguments.out).suffix.lower()
    if suffix not in _FORMATS:
        raise ValueError(f"{arguments.out}: the suffix names the format; use one of {', '.join(_FORMATS)}")
    if arguments.error and arguments.against is None:
        raise ValueError("--error needs a target; give one with --against")
    net = as_net(arguments.net)
    view = _view(net.n_inputs, arguments.slice)
    axes = view.axes
    figure = Figure(**FIGURE)
    options: Any = {"on": _box(axes, arguments.box), "ax": figure.add_subplot(), "timeout": arguments.timeout}
    f = _applied(net, view, arguments.output)
    if arguments.regions:
        plot_regions(f, **options)
    elif isinstance(f, tuple) and (len(axes) == 2 or arguments.against is not None):
        raise ValueError(f"the net has {len(f)} outputs; choose one with --output")
    elif arguments.against is None:
        plot(f, **options)
    elif arguments.error or len(axes) == 2:
        plot_error(f, against=_target(arguments, view), mark=not arguments.no_mark, **options)
    else:
        plot(f, against=_target(arguments, view), **options)
    with write_atomically(arguments.out) as file:
        figure.savefig(file, format=suffix[1:], dpi=_DOTS_PER_INCH)
    return status.SUCCESS


class _View(NamedTuple):
    """The variables on the axes, and the origin and directions of the slice, if there is one."""

    axes: list[Any]
    vectors: list[list[Any]]

    @property
    def inputs(self) -> list[Any]:
        from exactnets.core.expr import affine

        columns = zip(*self.vectors, strict=True)
        return [affine(zip(steps, self.axes, strict=True), start) for start, *steps in columns] or self.axes


def _view(count: int, texts: list[str] | None) -> _View:
    from exactnets.core.expr import variables

    if texts is None:
        if count > 2:
            raise ValueError(f"the net has {count} inputs; choose a line or a plane, as in --slice 0 e1 e2")
        return _View(variables("x") if count == 1 else variables("x", 2), [])
    if len(texts) not in (2, 3):
        raise ValueError("--slice takes an origin and one or two directions, as in --slice 0 e1 e2")
    vectors = [_vector(text, count) for text in texts]
    if not all(map(any, vectors[1:])):
        raise ValueError("a direction of --slice is zero; give one such as e1")
    return _View(variables("t" if len(vectors) == 2 else "s t"), vectors)


def _vector(text: str, count: int) -> list[Any]:
    from exactnets.core.numbers import Q

    if re.fullmatch(r"e[0-9]{1,9}", text):
        if not 1 <= int(text[1:]) <= count:
            raise ValueError(f"--slice {text}: the net's axes are e1 to e{count}")
        return [Q(int(index == int(text[1:]))) for index in range(1, count + 1)]
    entries = [Q(entry) for entry in text.split(",")]
    if len(entries) not in (1, count):
        raise ValueError(f"--slice {text:.40} has {len(entries)} entries, but the net has {count} inputs")
    return entries * (count // len(entries))


def _box(axes: list[Any], ends: list[str]) -> Any:
    from exactnets.core.domain import box
    from exactnets.core.numbers import Q
    from exactnets.formats.formula import parse_formula

    if len(ends) not in (2, 2 * len(axes)):
        raise ValueError(
            f"--box takes LOW HIGH, once or for each axis ({len(axes)} here), not {len(ends)} numbers"
        )
    exact = [parse_formula(end, {}) if re.search(r"pi|\(", end) else Q(end) for end in ends]
    exact *= 2 * len(axes) // len(ends)
    return box(dict(zip(axes, zip(exact[::2], exact[1::2], strict=True), strict=True)))


def _applied(net: Any, view: _View, output: int | None) -> Any:
    from exactnets.analysis.slices import slice_net

    if output is not None and not 1 <= output <= net.n_outputs:
        raise ValueError(f"--output {output}: the net's outputs are 1 to {net.n_outputs}")
    if net.n_inputs != len(view.inputs):
        raise ValueError(f"the target takes {net.n_inputs} inputs, but the net takes {len(view.inputs)}")
    values = (slice_net(net, *view.vectors) if view.vectors else net)(view.axes)
    return values if output is None or net.n_outputs == 1 else values[output - 1]


def _target(arguments: argparse.Namespace, view: _View) -> Any:
    from exactnets.formats.formula import parse_formula
    from exactnets.formats.models import as_net

    if re.search(r"\.[A-Za-z]{3,}$", arguments.against):
        net = as_net(arguments.against)
        return _applied(net, view, arguments.output if net.n_outputs > 1 else None)
    inputs = view.inputs
    names = dict(zip("xy", inputs, strict=False)) if len(inputs) <= 2 else {}
    return parse_formula(arguments.against, names | {f"x{index}": x for index, x in enumerate(inputs, 1)})
