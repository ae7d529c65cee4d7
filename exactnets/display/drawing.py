"""Graphs, colour maps and regions on a matplotlib Axes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from exactnets.analysis.regions import Piece
from exactnets.core.expr import Expr
from exactnets.display import samples
from exactnets.display.labels import label_axes, mark_label
from exactnets.display.scene import Scene
from exactnets.numeric.floats import Array, rounded

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
_LINES = ("#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_TARGET, _MARK = "#d55e00", "#ffd92f"
_FILLS = ("#8fbcdb", "#f6c98a", "#9fd3b4", "#e9a9a0", "#c3b3dd", "#f3e79b", "#b9dfe6", "#d9c3a9", "#e8bfd8")
_MOST_VECTOR_CELLS = 5_000


def draw_graphs(
    ax: Any, scene: Scene, curves: Sequence[tuple[Expr, str]], timeout: float, *, dash_last: bool = False
) -> None:
    for index, (f, label) in enumerate(curves):
        x, y = samples.graph_points(f, scene, timeout)
        _require_points(y)
        style = {"color": _LINES[index % len(_LINES)], "linewidth": 1.5 if len(x) < 2_500 else 1.0}
        if dash_last and index == len(curves) - 1:
            style = {"color": _TARGET, "linewidth": 1.2, "linestyle": "--"}
        ax.plot(x, y, label=label if len(curves) > 1 else None, **style)
        # The value at a jump may belong to neither side.
        is_gap = np.isnan(np.r_[np.nan, y, np.nan])
        if (alone := is_gap[:-2] & ~is_gap[1:-1] & is_gap[2:]).any():
            ax.scatter(x[alone], y[alone], s=9, color=style["color"], zorder=3)
    if len(curves) == 1:
        ax.set_ylabel(curves[0][1])
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="0.92", linewidth=0.6)
    ax.set_axisbelow(True)
    ax.set_xlim(*rounded(scene.window[0]))


def draw_map(ax: Any, scene: Scene, f: Expr, label: str, timeout: float, *, signed: bool) -> None:
    """f in colours, at the centres of the pixels. What is too thin for them is drawn as dots."""
    from matplotlib.colors import Normalize

    window = np.array([rounded(side) for side in scene.window])
    points, heights = samples.corners(f, scene, timeout)
    known = np.append(heights, _height(f, scene))
    image = samples.image(f, scene, known, timeout)
    _require_points(image)
    everything = np.append(image, known)
    low, high = np.nanmin(everything), np.nanmax(everything)
    if signed:
        high = max(-low, high) or 1.0
        low = -high
    colours = {"cmap": "RdBu_r" if signed else "viridis", "norm": Normalize(low, high)}
    shown = ax.imshow(image, origin="lower", extent=window.ravel(), interpolation="nearest", **colours)
    missed = _missed(image, window, points, heights, (high - low) / 8)
    if missed.any():
        ax.scatter(*points[missed].T, c=heights[missed], s=9, linewidths=0, **colours)
    _frame(ax, scene)
    bar = ax.figure.colorbar(shown, cax=ax.inset_axes([1.04, 0, 0.045, 1]), label=label)
    bar.formatter.set_powerlimits((-3, 4))
    bar.formatter.set_useMathText(True)


def draw_pieces(ax: Any, scene: Scene, pieces: Sequence[Piece]) -> None:
    """One colour for each piece, with white lines between the cells that it is made of."""
    from matplotlib.collections import PolyCollection

    cells = [cell for piece in pieces for cell in piece.cells]
    fills = [fill for piece, fill in zip(pieces, _colours(pieces), strict=True) for _ in piece.cells]
    outlines = [[tuple(rounded(vertex)) for vertex in cell.vertices] for cell in cells]
    style: dict[str, Any] = {"facecolors": fills, "rasterized": len(cells) > _MOST_VECTOR_CELLS}
    if len(scene.axes) == 1:
        bands = [[(a, 0), (b, 0), (b, 1), (a, 1)] for (a,), (b,) in outlines]
        style |= {"transform": ax.get_xaxis_transform(), "alpha": 0.55, "linewidths": 0, "zorder": 0}
        ax.add_collection(PolyCollection(bands, **style), autolim=False)
        ax.grid(False)
    else:
        width = min(0.8, 10 / len(cells) ** 0.5)
        ax.add_collection(PolyCollection(outlines, edgecolors="white", linewidths=width, **style))
        _frame(ax, scene)


def finish(ax: Any, scene: Scene, marked: Expr) -> None:
    """The axis labels, the mark (on the graph of `marked` if there is one axis) and the legend."""
    label_axes(ax, scene.axes)
    if scene.mark:
        place = [*rounded(scene.mark.point)]
        is_seen = all(low <= x <= high for x, (low, high) in zip(scene.mark.point, scene.window, strict=True))
        ax.plot(
            *(place if len(place) == 2 else [*place, _height(marked, scene)]),
            marker="o",
            linestyle="none",
            markerfacecolor=_MARK,
            markeredgecolor="black",
            markersize=7,
            clip_on=not is_seen,
            zorder=5,
            label=mark_label(scene.mark),
        )
    if entries := len(ax.get_legend_handles_labels()[0]):
        ax.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1.01),
            ncols=min(entries, 3),
            frameon=False,
            borderaxespad=0,
            borderpad=0.2,
            columnspacing=1.2,
            handletextpad=0.4,
            fontsize="small",
        )


def _height(f: Expr, scene: Scene) -> float:
    return samples.limit_value(f, scene, scene.mark.point) if scene.mark else np.nan


def _require_points(heights: Array) -> None:
    if np.isnan(heights).all():
        raise ValueError("no drawn point lies in the domain; substitute its equations, or narrow the box")


def _frame(ax: Any, scene: Scene) -> None:
    (left, right), (bottom, top) = map(rounded, scene.window)
    ax.set(xlim=(left, right), ylim=(bottom, top))
    ax.set_aspect("equal" if 1 / 3 <= (right - left) / (top - bottom) <= 3 else "auto")
    ax.locator_params(nbins=5)


def _missed(image: Array, window: Array, points: Array, heights: Array, gap: float) -> Array:
    """Which points differ by more than `gap` from all the pixels around them."""
    pixels = (points - window[:, 0]) / (window[:, 1] - window[:, 0]) * len(image)
    columns, rows = np.clip(pixels.astype(int), 0, len(image) - 1).T
    around = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1, mode="edge"), (3, 3))[rows, columns]
    low, high = np.fmin.reduce(around, axis=(1, 2)), np.fmax.reduce(around, axis=(1, 2))
    missed: Array = (heights < low - gap) | (heights > high + gap)
    return missed


def _colours(pieces: Sequence[Piece]) -> list[str]:
    """For each piece, the colour least used at its vertices, so that neighbours differ."""
    used: dict[Any, list[str]] = defaultdict(list)
    chosen = []
    for index, piece in enumerate(pieces):
        vertices = {vertex for cell in piece.cells for vertex in cell.vertices}
        near = [colour for vertex in vertices for colour in used[vertex]]
        turn = index % len(_FILLS)
        chosen.append(min(_FILLS[turn:] + _FILLS[:turn], key=near.count))
        for vertex in vertices:
            used[vertex].append(chosen[-1])
    return chosen
