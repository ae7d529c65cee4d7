"""Guesses about labels, tried against the teacher's outputs. Where those speak against one, `deepen` asks."""

import math

import numpy as np

from exactnets.constructions.samples import Samples
from exactnets.deepening.labels import Classes, Labels, logit_of
from exactnets.nets.arrays import Array
from exactnets.nets.names import excerpt
from exactnets.nets.net import Net
from exactnets.numeric.plain_run import plain_run

_ROWS_TRIED = 256
_DEVIATIONS = 3


def require_borne_out(labels: Labels, teacher: Net, samples: Samples) -> None:
    if labels.guess and labels.classes:
        _require_classes(teacher, samples, labels.classes, labels.guess)
    elif labels.guess:
        _require_values(teacher, samples)


def _outputs(teacher: Net, samples: Samples, groups: list[Array]) -> list[Array]:
    """In floats, at some rows of each group."""
    picks = [rows[:: len(rows) // _ROWS_TRIED + 1] for rows in groups]
    rows, where = np.unique(np.concatenate(picks), return_inverse=True)
    some = samples.points.take_rows(rows)
    outputs = plain_run(teacher, float)(some.spread(some.floats))[where]
    return np.split(outputs, np.cumsum(list(map(len, picks)))[:-1])


def _winners(logits: Array) -> Array:
    return np.asarray(logits.argmax(1) if logits.shape[1] > 1 else logits[:, 0] > 0, int)


def _require_classes(teacher: Net, samples: Samples, classes: Classes, guess: str) -> None:
    """Refuse classes that the teacher has in another order, or labels that it does not predict at all."""
    from scipy.optimize import linear_sum_assignment

    given = _winners(samples.labels.spread(samples.labels.floats))
    present = np.unique(given)
    counts = np.zeros((len(classes), len(classes)), int)
    groups = [np.flatnonzero(given == own) for own in present]
    for own, logits in zip(present, _outputs(teacher, samples, groups), strict=True):
        counts[:, own] = np.bincount(_winners(logits), minlength=len(classes))
    outputs, best = linear_sum_assignment(counts, maximize=True)
    moved, right, names = outputs[outputs != best], counts.trace(), list(map(str, classes))
    gained, lost = counts[moved, best[moved]].sum(), counts[moved, moved].sum()
    said = f"with the classes {excerpt(names)}, the teacher is right on {right} of {counts.sum()} rows tried"
    is_numbered = classes == tuple(range(len(classes)))
    may_be_shifted = is_numbered and guess != "columns" and teacher.n_outputs > 1 and present[0]
    if may_be_shifted and 2 * counts.trace(1) > counts.sum():
        raise ValueError(
            f"{said}, but on {counts.trace(1)} if they count from 1. Name the teacher's classes in its order, with "
            "classes= (--classes)"
        )
    # On few rows some order does better by chance, so only McNemar's test overrules the outputs' own order.
    by_chance = _DEVIATIONS * math.sqrt(gained + lost)
    if guess == "columns":
        if gained - lost > by_chance:
            raise ValueError(
                f"the teacher is right on {right} of {counts.sum()} rows tried, but on {right + gained - lost} with "
                f"y's columns in the order {excerpt((best + 1).tolist())}. Give them (--target) in the order of its "
                "outputs; if they are so already, name its classes with classes= (--classes)"
            )
    elif gained - lost > by_chance * is_numbered:
        raise ValueError(
            f"{said}, but on {right + gained - lost} in the order {excerpt([names[own] for own in best])}. "
            "Name the teacher's classes in its order, with classes= (--classes)"
        )
    if guess == "task" and (gained > lost or 2 * right <= counts.sum()):
        raise ValueError(
            f'y was taken for classes, but {said}. If that is meant, pass task="classification" (--task), or '
            "name the teacher's classes in its order with classes= (--classes); for values, give a column of "
            f"numbers (--target) for each of its {teacher.n_outputs} output(s)"
        )


def _require_values(teacher: Net, samples: Samples) -> None:
    """Refuse labels that look like the classes of logits, since fitting them would put some on the wrong side.

    Labels of opposite signs are right either way. Otherwise the teacher is read both ways, as a prediction
    of the label and as the logit of the greater one, and the squared errors decide.
    """
    table = samples.labels.spread(samples.labels.floats)
    low, high = table.min(), table.max()
    is_high = table == high
    if not samples.labels.is_floats or low == high or low % 1 or high % 1 or low < 0 < high:
        return
    if not (is_high | (table == low)).all():
        return
    cells = [
        (j, label, np.flatnonzero(column == label)) for j, column in enumerate(is_high.T) for label in (0, 1)
    ]
    cells = [cell for cell in cells if len(cell[2])]
    advantage = 0.0
    sides: list[list[Array]] = [[], []]
    with np.errstate(all="ignore"):
        found = _outputs(teacher, samples, [rows for _, _, rows in cells])
        for (j, label, rows), outputs in zip(cells, found, strict=True):
            sides[label].append(g := outputs[:, j])
            as_value, as_logit = (g - low) / (high - low), (1 + np.tanh(g / 2)) / 2
            advantage += len(rows) * np.mean((as_value - label) ** 2 - (as_logit - label) ** 2)
        # The sigmoid also flatters a teacher that has nothing to do with the labels, so ask for signs of a logit.
        below, above = map(np.concatenate, sides)
        g = np.r_[below, above]
        signs = g.min() < 0, below.mean() < above.mean()
    if advantage > 0 and (any(signs) if (low, high) == (0, 1) else all(signs)):
        size = logit_of(teacher)
        raise ValueError(
            f"the labels are {low:g} and {high:g}, and the teacher's outputs ({g.min():.3g} to {g.max():.3g}) "
            'look more like logits than like those numbers. For a classifier pass task="classification" '
            f"(--task), which fits -{size} for {low:g} and {size} for {high:g}; to fit the numbers as they are, pass "
            'task="regression"'
        )
