"""A net beside the live model that it was read from, which may compute something that reading it did not show."""

from collections.abc import Callable

import numpy as np

from exactnets.nets.arrays import Array
from exactnets.nets.net import Net
from exactnets.nets.squashed import Squashed
from exactnets.numeric.plain_run import plain_run

_SCALES = (0, 0.01, 0.1, 1, 1, 1, 1, 3, 3, 10, 100, 1000)
_NOISY_RUNS, _MARGIN = 8, 16


def disagreement(
    net: Net | Squashed,
    model: Callable[[Array], Array],
    unit: float,
    link: Callable[[Array], Array] = np.asarray,
) -> str | None:
    """Where the model, which rounds by `unit`, differs from link(net) by more than rounding. Both are (n, d) -> (n, k).

    A worst-case bound on rounding grows so fast with depth that it would allow anything. So the net is also run with
    every sum disturbed by several roundings, and how far that moves each output is the measure.
    """
    # Halves cut to the 8 bits of a bfloat16 are exact in every float type.
    X = (np.random.default_rng(0).normal(size=(net.n_inputs, len(_SCALES))) * _SCALES).T.astype(np.float16)
    X = (X.view(np.uint16) & 0xFFF8).view(np.float16).astype(float)
    theirs = np.reshape(model(X), (len(X), -1))
    with np.errstate(all="ignore"):
        ours = link(plain_run(net, float)(X))
        if theirs.shape != ours.shape:
            return f"it gives {theirs.shape[1]} outputs, not {ours.shape[1]}"
        noisy = link(plain_run(net, float, 4 * unit)(np.tile(X, (_NOISY_RUNS, 1))))
        moves = abs(noisy.reshape(-1, *ours.shape) - ours).max(0)
        # A head rounds its sums near 1, however small its value is.
        is_far = abs(theirs - ours) > _MARGIN * (moves + unit * (abs(ours) + isinstance(net, Squashed)))
    # An overflow is rounding too, unless it is all that the model does.
    is_finite = np.isfinite(theirs)
    faults = np.argwhere((is_far & is_finite) | (np.isfinite(ours) & ~is_finite.any(0)))
    if not len(faults):
        return None
    row, column = faults[0]
    point = ", ".join(f"{x:g}" for x in X[row, :4]) + ", ..." * (net.n_inputs > 4)
    return f"at ({point}) its output {column} is {theirs[row, column]:.9g}, not {ours[row, column]:.9g}"
