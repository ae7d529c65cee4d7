"""What a table means to a teacher: which column is which input, and whether the labels are classes."""

from contextlib import suppress
from typing import Any

import numpy as np

from exactnets.constructions.samples import Samples
from exactnets.core.numbers import datum
from exactnets.nets.arrays import Array
from exactnets.nets.names import excerpt
from exactnets.nets.net import Net
from exactnets.numeric.plain_run import plain_run

TASKS = ("classification", "regression")
_ROWS_TRIED = 256
Classes = tuple[Any, Any]
"""The class of a negative output, and that of a positive one."""


def known_task(model: Any) -> str | None:
    """A scikit-learn model knows its task. A file, a Net and a PyTorch module do not."""
    if not hasattr(model, "get_params"):
        return None
    return "classification" if hasattr(model, "classes_") else "regression"


def as_signs(model: Any, y: Any) -> tuple[Classes, Array]:
    """The two classes, and the logit to fit for each label: -1 for the first class and 1 for the second."""
    table = np.asarray(y, object)
    if table.ndim == 0 or table.size != len(table):
        raise ValueError(f"a classifier's y holds one class for each row, but has the shape {table.shape}")
    labels = table.ravel().tolist()
    classes = model.classes_.tolist() if known_task(model) == "classification" else _classes_among(labels)
    if len(classes) != 2:
        raise ValueError(f"only a classifier of two classes can be deepened, but this has {len(classes)}")
    signs = {_value(name): sign for name, sign in zip(classes, (-1, 1), strict=True)}
    signs |= dict(zip(classes, (-1, 1), strict=True))
    for label in dict.fromkeys(labels):
        if label not in signs and _value(label) not in signs:
            raise ValueError(
                f"y holds {label!r:.40}, which is not one of the teacher's classes, {excerpt(classes)}; "
                'to fit the logit to values of your own, pass task="regression"'
            )
        signs.setdefault(label, signs.get(_value(label), 0))
    return (classes[0], classes[1]), np.array([signs[label] for label in labels])


def _classes_among(labels: list[Any]) -> list[Any]:
    """In increasing order, as scikit-learn has them."""
    found = {_value(label): label for label in dict.fromkeys(labels)}
    if found.keys() <= {0, 1}:
        return [0, 1]
    if len({type(value) is str for value in found}) > 1:
        return sorted(map(str, found.values()))
    return [found[value] for value in sorted(found)]


def _value(label: Any) -> Any:
    """So that 1, 1.0 and "1" are one class."""
    with suppress(TypeError, ValueError):
        return datum(label)
    if not isinstance(label, str):
        raise ValueError(f"y holds {label!r:.40}, which is neither a number nor text; remove or replace it")
    return label


def require_values(teacher: Net, samples: Samples) -> None:
    """Refuse labels that look like the classes of a logit, since fitting them would put one on the wrong side.

    Labels of opposite signs are right either way. Otherwise the teacher is read both ways, as a prediction
    of the label and as the logit of the greater one, and the squared errors decide.
    """
    ((values, ranks),) = samples.labels.axes
    if len(values) != 2 or not samples.labels.is_floats or (values % 1).any() or values[0] < 0 < values[1]:
        return
    (low, high), run, advantage, outputs = values, plain_run(teacher, float), 0.0, []
    with np.errstate(all="ignore"):
        for label in (0, 1):
            rows = np.flatnonzero(ranks == label)
            some = samples.points.take_rows(rows[:: len(rows) // _ROWS_TRIED + 1])
            outputs.append(g := run(some.spread(some.floats))[:, 0])
            as_value, as_logit = (g - low) / (high - low), (1 + np.tanh(g / 2)) / 2
            advantage += len(rows) * np.mean((as_value - label) ** 2 - (as_logit - label) ** 2)
        # The sigmoid also flatters a teacher that has nothing to do with the labels, so ask for signs of a logit.
        g = np.concatenate(outputs)
        signs = g.min() < 0, outputs[0].mean() < outputs[1].mean()
    if advantage > 0 and (any(signs) if (low, high) == (0, 1) else all(signs)):
        raise ValueError(
            f"the labels are {low:g} and {high:g}, and the teacher's outputs ({g.min():.3g} to {g.max():.3g}) "
            'look more like logits than like those numbers. For a classifier pass task="classification" '
            f"(--task), which fits -1 for {low:g} and 1 for {high:g}; to fit the numbers as they are, pass "
            'task="regression"'
        )
