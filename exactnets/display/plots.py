"""Pictures of functions, errors and linear regions. Each function returns the matplotlib Axes it drew on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from types import MappingProxyType
from typing import Any
from warnings import warn

from exactnets.analysis.answers import Extremum
from exactnets.analysis.extrema import maximize
from exactnets.analysis.regions import linear_pieces
from exactnets.display.drawing import draw_graphs, draw_map, draw_pieces, finish
from exactnets.display.labels import formula_label
from exactnets.display.scene import Scene, read_mark, read_scene
from exactnets.prover.result import Result
from exactnets.runtime.budget import DEFAULT_TIMEOUT, keeps_timeout

FIGURE: MappingProxyType[str, Any] = MappingProxyType({"figsize": (5.0, 3.8), "layout": "compressed"})


@keeps_timeout
def plot(
    f: Any,
    *,
    on: Any = None,
    against: Any = None,
    mark: Any = None,
    ax: Any = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Any:
    """The graph of f through its exact breakpoints, or with two variables a colour map.

    f is an expression, a list of them, a net, or a result of `prove` or `maximize`, whose point is then
    marked. `against` is drawn beside a graph, and subtracted in a map. `mark` is a point or a result.

    A result is drawn on its domain, or around its point where that is unbounded. With `on`, the variables and sizes
    that are left out stay at the point. A graph is sampled between the breakpoints of its piecewise-linear parts. A
    map adds as dots the vertices that stand out from their pixels, if the pieces can be listed in 3 seconds.
    """
    scene = read_scene(f, on, against, mark)
    with _drawing(ax) as ax:
        names = ("left side", "right side") if isinstance(f, Result) else ("$f$", "target")
        if len(scene.axes) == 2:
            name = names[0] if scene.against is None else " \N{MINUS SIGN} ".join(names)
            label = formula_label(scene.difference, name)
            draw_map(ax, scene, scene.difference, label, timeout, signed=scene.against is not None)
        else:
            curves = _curves(scene, names[0])
            if scene.against is not None:
                label = formula_label(scene.against, names[1])
                # Two nets would both be N(x).
                curves.append((scene.against, names[1] if label == curves[0][1] else label))
            draw_graphs(ax, scene, curves, timeout, dash_last=scene.against is not None)
        finish(ax, scene, scene.functions[0])
    return ax


@keeps_timeout
def plot_error(
    f: Any,
    *,
    on: Any = None,
    against: Any = None,
    mark: Any = True,
    ax: Any = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Any:
    """f - against, as a graph or a colour map. By default `maximize` finds and marks its largest size."""
    finds_worst = mark is True and not isinstance(f, Result | Extremum)
    scene = read_scene(f, on, against, None if mark is True else mark)
    error = scene.difference
    if finds_worst:
        # The other half is for the picture.
        worst = maximize(abs(error), on=scene.domain, timeout=timeout / 2)
        if found := read_mark(worst, scene.axes):
            scene = replace(scene, mark=replace(found, of=" |error|"))
        else:
            warn(f"the largest error is not marked: {worst!r}", stacklevel=2)
    with _drawing(ax) as ax:
        label = formula_label(error, "error")
        if len(scene.axes) == 2:
            draw_map(ax, scene, error, label, timeout, signed=True)
        else:
            draw_graphs(ax, scene, [(error, label)], timeout)
            ax.axhline(0, color="0.5", linewidth=0.6, zorder=1)
        finish(ax, scene, error)
    return ax


@keeps_timeout
def plot_regions(
    f: Any, *, on: Any = None, mark: Any = None, ax: Any = None, timeout: float = DEFAULT_TIMEOUT
) -> Any:
    """The maximal linear pieces of f, each in one colour: polygons, or bands behind the graph."""
    scene = read_scene(f, on, None, mark)
    with _drawing(ax) as ax:
        # No picture tells pi from the float beside it.
        domain = scene.domain.with_rational_ends()[0] if scene.domain.has_irrational_ends else scene.domain
        # The box comes first, so that the coordinates of the cells follow the axes.
        pieces = linear_pieces(scene.functions, on=scene.frame & domain, timeout=timeout)
        if len(scene.axes) == 1:
            draw_graphs(ax, scene, _curves(scene, "$f$"), timeout)
        draw_pieces(ax, scene, pieces)
        finish(ax, scene, scene.functions[0])
        if not ax.get_legend():
            ax.set_title(f"{len(pieces):,} linear piece{'s' * (len(pieces) > 1)}", fontsize="medium")
    return ax


def _curves(scene: Scene, name: str) -> list[tuple[Any, str]]:
    is_alone = len(scene.functions) == 1
    return [
        (f, formula_label(f, name if is_alone else f"$f_{{{index}}}$"))
        for index, f in enumerate(scene.functions, 1)
    ]


@contextmanager
def _drawing(ax: Any) -> Iterator[Any]:
    """The user's Axes, or those of a new figure, which is closed again if the drawing fails."""
    if ax is not None:
        if not hasattr(ax, "imshow"):
            raise TypeError(f"ax must be one matplotlib Axes, got {type(ax).__name__}")
        yield ax
        return
    from matplotlib import pyplot

    figure, ax = pyplot.subplots(**FIGURE)
    try:
        yield ax
    except BaseException:
        pyplot.close(figure)
        raise
