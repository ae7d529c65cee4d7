"""What labels mean to a teacher: values of its outputs, or classes, which become logits of either sign."""

from collections import Counter
from collections.abc import Hashable, Iterable, Set
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from exactnets.core.numbers import datum
from exactnets.nets.arrays import Array
from exactnets.nets.names import excerpt
from exactnets.nets.net import Net
from exactnets.nets.squashed import Squashed

TASKS = ("classification", "regression")
SURE = 8
"""A logit that gives a row's class a probability above 0.999: by a sigmoid, or by a softmax of up to 1,000 outputs."""
Classes = tuple[Any, ...]
"""The class of each output; or, for one output, that of a negative value and that of a positive one."""


class Labels(NamedTuple):
    targets: Any
    """What the student's outputs are to be."""
    classes: Classes | None
    guess: str | None
    """What nobody said, and the teacher's outputs must bear out: the "task", the "order" of the classes, that of
    y's "columns", or nothing."""


def is_sklearn(teacher: Any) -> bool:
    return hasattr(teacher, "get_params")


def logit_of(model: Net | Squashed) -> int:
    """The size of a student's logits at its rows. One bare output keeps the usual labels of two classes, -1 and 1."""
    return 1 if isinstance(model, Net) and model.n_outputs == 1 else SURE


def read_labels(teacher: Any, model: Net | Squashed, y: Any, task: str | None, classes: Any) -> Labels:
    """`model` is what `teacher` computes. A scikit-learn model knows its task, and a head implies one."""
    outputs, is_told = model.n_outputs, task is not None
    if isinstance(model, Squashed):
        _require_classifier(model, task)
    if classes is not None and task == "regression":
        raise ValueError('classes belong to task="classification"; leave one of the two out')
    if classes is not None or isinstance(model, Squashed):
        task = "classification"
    elif task is None and is_sklearn(teacher):
        task = "classification" if hasattr(teacher, "classes_") else "regression"
    if task == "regression" or (task is None and not _is_column_of_classes(y, outputs)):
        return Labels(y, None, None if task else "task")
    named = None if classes is None else _checked(classes, outputs)
    if is_sklearn(teacher) and hasattr(teacher, "classes_"):
        own = tuple(np.asarray(teacher.classes_).tolist())
        if named and _order(named, own) not in (None, list(range(len(own)))):
            raise ValueError(f"the teacher's outputs are in the order {excerpt(own)}; leave classes out")
        named = named or _checked(own, outputs)
    table = np.asarray(y, object)
    if outputs > 1 and table.shape[1:] == (outputs,):
        is_joint = isinstance(model, Squashed) and "softmax" in model.ending
        order = _order(y.columns, named) if named and hasattr(y, "columns") else None
        signs = _from_flags(table[:, order] if order else table, is_joint)
        is_guess = classes is None and not order and ((signs > 0).sum(1) == 1).all()
        return Labels(
            logit_of(model) * signs, named or tuple(range(outputs)), "columns" if is_guess else None
        )
    if table.ndim == 0 or table.size != len(table):
        flags = f", or {outputs} flags" if outputs > 1 else ""
        raise ValueError(
            f"a classifier's y holds one class for each row{flags}, but has the shape {table.shape}"
        )
    labels, guess = table.ravel().tolist(), None
    if not all(isinstance(label, Hashable) for label in labels):
        raise ValueError("the rows of y differ in length; give each as many labels")
    if named is None:
        named = _classes_among(labels, outputs, is_told)
        # Without a 0 the labels may count from 1.
        is_numbered = named == tuple(range(outputs)) and 0 in map(_value, dict.fromkeys(labels))
        is_plain = is_told and (outputs == 1 or is_numbered)
        guess = None if is_plain else "order" if task else "task"
    is_own = _places(labels, named)[:, None] == np.arange(len(named))[-outputs:]
    return Labels(logit_of(model) * np.where(is_own, 1, -1), named, guess)


def _require_classifier(model: Squashed, task: str | None) -> None:
    cure = "to fit its logits to values of your own, deepen its .logits (`exactnets convert --logits`)"
    if task == "regression":
        raise ValueError(
            f"the teacher ends in {model.ending}, through which no values can be fitted exactly; {cure}"
        )
    if len(model.heads[0].outputs) < model.n_outputs:
        raise ValueError(
            f"the teacher's outputs do not all end in one function, so it is no classifier; {cure}"
        )


def _is_column_of_classes(y: Any, outputs: int) -> bool:
    """Whether the labels can be nothing else: one column for several outputs, or text."""
    table = np.asarray(y, object)
    if table.ndim == 0 or table.size != len(table):
        return False
    return outputs > 1 or (table.size > 0 and isinstance(table.flat[0], str) and _is_text(table.flat[0]))


def _checked(classes: Any, outputs: int) -> Classes:
    if isinstance(classes, str | Set) or not isinstance(classes, Iterable):
        raise TypeError(f"classes must be a list, in the order of the teacher's outputs; got {classes!r:.60}")
    named = tuple(
        np.asarray(list(classes), object).tolist() if not hasattr(classes, "tolist") else classes.tolist()
    )
    if len(named) != max(outputs, 2):
        raise ValueError(
            f"a teacher with {outputs} output(s) tells {max(outputs, 2)} classes apart, but there are {len(named)}"
        )
    name, count = Counter(named).most_common(1)[0]
    if count > 1:
        raise ValueError(f"the class {name!r:.40} is named {count} times; give each output its own")
    return named


def _order(names: Iterable[Any], classes: Classes) -> list[int] | None:
    """Where each class stands among the names, if those are the same classes."""
    given, wanted = ([str(name) for name in side] for side in (names, classes))
    return list(map(given.index, wanted)) if Counter(given) == Counter(set(wanted)) else None


def _from_flags(table: Array, is_joint: bool) -> Array:
    """From a column for each class, which says whether the row has it."""
    values = {flag: _value(flag) for flag in dict.fromkeys(table.flat)}
    if not any(set(values.values()) <= {no, 1} for no in (0, -1)):
        raise ValueError(
            "with a column for each class, y holds 1 for yes and either 0 or -1 for no, but it has "
            f"{excerpt(list(map(str, values)))}"
        )
    flags = np.array([values[flag] == 1 for flag in table.flat]).reshape(table.shape)
    for row in np.flatnonzero(flags.sum(1) != 1)[:is_joint].tolist():
        raise ValueError(f"a softmax picks one class, but y[{row}] has {flags[row].sum()}")
    return np.where(flags, 1, -1)


def _classes_among(labels: list[Any], outputs: int, is_told: bool) -> Classes:
    """The outputs' numbers, as PyTorch has them; else the labels in increasing order, as scikit-learn has."""
    found, count = {_value(label): label for label in dict.fromkeys(labels)}, max(outputs, 2)
    if found.keys() <= set(range(count)):
        return tuple(range(count))
    is_text = [type(value) is str for value in found]
    if not is_told and not any(is_text) and any(value % 1 for value in found):
        raise ValueError(
            f"the teacher has {outputs} output(s), and y is one column, so it was taken for classes; but they are "
            "not whole numbers. For values give a teacher without a head, and a column (--target) for each output; "
            'for classes pass task="classification" (--task)'
        )
    if len(found) != count:
        raise ValueError(
            f"the teacher's {outputs} output(s) tell {count} classes apart, but y holds {len(found)}: "
            f"{excerpt(list(map(str, found.values())))}. Name the teacher's classes in its order, with classes= "
            "(--classes); or, for values, give a column (--target) for each output"
        )
    if any(is_text) and not all(is_text):
        return tuple(sorted(map(str, found.values())))
    return tuple(found[value] for value in sorted(found))


def _places(labels: list[Any], classes: Classes) -> Array:
    """The number of each label's class."""
    places = {_value(name): place for place, name in enumerate(classes)}
    places |= {name: place for place, name in enumerate(classes)}
    for label in dict.fromkeys(labels):
        if label not in places and _value(label) not in places:
            raise ValueError(
                f"y holds {label!r:.40}, which is not one of the teacher's classes, {excerpt(classes)}; "
                'to fit logits to values of your own, pass task="regression"'
            )
        places.setdefault(label, places.get(_value(label), 0))
    return np.array([places[label] for label in labels], int)


def _value(label: Any) -> Any:
    """So that 1, 1.0 and "1" are one class."""
    with suppress(TypeError, ValueError):
        return datum(label)
    if not isinstance(label, str):
        raise ValueError(f"y holds {label!r:.40}, which is neither a number nor text; remove or replace it")
    return label


def _is_text(label: Any) -> bool:
    return isinstance(_value(label), str)
