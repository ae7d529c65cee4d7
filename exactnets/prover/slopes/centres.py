"""Many small linear programs at once, by an interior-point method. One call of HiGHS costs as much as twenty here."""

import numpy as np

from exactnets.checker.doubles import Array

_MOST_STEPS, _CENTRING, _TO_WALL, _SOLVED = 30, 0.1, 0.97, 1e-10


@np.errstate(all="ignore")
def centres(offsets: Array, swings: Array) -> tuple[Array, Array]:
    """For each program, a point x of (-1, 1)^n that makes the least of offsets + swings x large, and dual shares.

    A program is left as soon as that least entry is clearly positive, or its shares show that it cannot be.
    """
    count, rows, inputs = swings.shape
    x, shares = np.zeros((count, inputs)), np.full((count, rows), 1 / rows)
    best_x, best_shares, left = x.copy(), shares.copy(), np.arange(count)
    level, pull = offsets.min(1, keepdims=True) - 1, swings.mean(1)
    up, down = np.maximum(pull, 0) + 1 / rows, np.maximum(-pull, 0) + 1 / rows
    for _ in range(_MOST_STEPS):
        margins = offsets + (swings @ x[:, :, None])[:, :, 0]
        low, high = margins.min(1), (shares * offsets).sum(1) + abs(up - down).sum(1)
        is_sound = np.isfinite(low + high)
        best_x[left[is_sound]], best_shares[left[is_sound]] = x[is_sound], shares[is_sound]
        if not (is_open := is_sound & (low < high / 8) & (high > low / 8) & (high - low > _SOLVED)).any():
            break
        left, offsets, swings, x, shares, level, up, down, margins = (
            field[is_open] for field in (left, offsets, swings, x, shares, level, up, down, margins)
        )
        # Newton's step towards shares * slack = up * (1 - x) = down * (1 + x) = aim, with x eliminated.
        slack, above, below = margins - level, 1 - x, 1 + x
        gap = (shares * slack).sum(1, keepdims=True) + (up * above + down * below).sum(1, keepdims=True)
        aim = _CENTRING * gap / (rows + 2 * inputs)
        rest, stiffness = aim / above - up - aim / below + down, up / above + down / below
        scaled = swings / stiffness[:, None]
        matrix = scaled @ swings.swapaxes(1, 2)
        diagonal = np.einsum("ijj->ij", matrix)
        diagonal += 1e-14 * diagonal + slack / shares
        sides = np.stack(
            [aim / shares - slack + (scaled @ rest[:, :, None])[:, :, 0], np.ones_like(slack)], 2
        )
        try:
            own, unit = np.moveaxis(np.linalg.solve(matrix, sides), 2, 0)
        except np.linalg.LinAlgError:
            break
        d_level = -own.sum(1, keepdims=True) / unit.sum(1, keepdims=True)
        d_shares = own + d_level * unit
        d_x = ((d_shares[:, None] @ swings)[:, 0] - rest) / stiffness
        d_up, d_down = (aim + up * d_x) / above - up, (aim - down * d_x) / below - down
        d_slack = (swings @ d_x[:, :, None])[:, :, 0] - d_level
        primal = _length(d_slack / slack, -d_x / above, d_x / below)
        dual = _length(d_shares / shares, d_up / up, d_down / down)
        x, level = x + primal * d_x, level + primal * d_level
        shares, up, down = shares + dual * d_shares, up + dual * d_up, down + dual * d_down
    return best_x, best_shares


def _length(*rates: Array) -> Array:
    """The longest step up to 1 that keeps positive all that changes at these relative rates."""
    return np.asarray(_TO_WALL / np.maximum(-np.hstack(rates).min(1, keepdims=True), _TO_WALL))
