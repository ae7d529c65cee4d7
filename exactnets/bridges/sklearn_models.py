"""The exact net of a fitted scikit-learn model: its pipelines, unions and wrappers taken apart into steps."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from exactnets.bridges.live_runs import disagreement
from exactnets.bridges.sklearn_steps import CLASSIFIERS, REGRESSORS, TRANSFORMERS, kind, scaling, unsupported
from exactnets.nets.arrays import Array
from exactnets.nets.net import Net
from exactnets.nets.tensors import concatenate, divide, multiply, subtract
from exactnets.nets.tracing import Tensor, Trace, constant

# With room for the cancellation between scalers that the net has folded into one.
_DOUBLE_UNIT, _SINGLE_UNIT = 2.0**-44, 2.0**-22
_OUTPUTS = ("predict", "predict_proba", "decision_function", "transform", "inverse_transform")
_TARGET = "TransformedTargetRegressor"
# These do arithmetic on their stored arrays alone, in the type of those.
_PRECOMPUTING = ("PCA", "IncrementalPCA", "FactorAnalysis")


def from_sklearn(model: Any) -> Net:
    """The net of a regressor's predictions, or of a classifier's logits, on the model's raw inputs.

    The model is an MLP or a linear model, whose logits are its `decision_function`. It may stand in a Pipeline, a
    TransformedTargetRegressor, a FrozenEstimator or a finished search. The steps before it may be scalers, PCA and
    other linear projections, feature selectors, imputers of NaN and FeatureAgglomeration, also within
    ColumnTransformers and FeatureUnions. Each is read over the reals, from the floats that it stores, so a
    whitening PCA gives a net with square roots. The net has an input for every column, even one that is dropped.
    """
    if not hasattr(model, "get_params") or isinstance(model, type):
        raise TypeError(f"from_sklearn takes a fitted scikit-learn model, got {type(model).__name__}")
    last = (_steps(model) or [model])[-1]
    if kind(last) not in (*REGRESSORS, *CLASSIFIERS, _TARGET):
        raise ValueError(
            f"the model ends in {type(last).__name__}; a net needs scikit-learn's own MLPRegressor, "
            "MLPClassifier or a linear model"
        )
    steps = list(_nested(model))
    if (first := next((step for step in steps if hasattr(step, "n_features_in_")), None)) is None:
        raise unsupported(steps[-1])
    names = getattr(first, "feature_names_in_", None)

    def table(X: Array) -> Any:
        if names is None or "ColumnTransformer" not in map(kind, steps):
            return X.copy()
        import pandas

        return pandas.DataFrame(X, columns=names, copy=True)

    is_single = any(kind(step) in _PRECOMPUTING and step.components_.itemsize < 8 for step in steps)
    unit, trace = _SINGLE_UNIT if is_single else _DOUBLE_UNIT, Trace([(1, first.n_features_in_)])
    with warnings.catch_warnings():
        # It warns that the points have no feature names.
        warnings.simplefilter("ignore", UserWarning)
        net = trace.net(_predicted(model, trace.inputs[0], table(np.ones(trace.inputs[0].shape))))
        if kind(last) == "MLPClassifier":
            fault = disagreement(
                net, lambda X: model.predict_proba(table(X)), unit, lambda z: _probabilities(last, z)
            )
        else:
            output = model.decision_function if kind(last) in CLASSIFIERS else model.predict
            fault = disagreement(net, lambda X: output(table(X)), unit)
    if fault:
        raise ValueError(
            f"the model does not compute what its weights say: {fault}. Pass the plain MLP or Pipeline"
        )
    # Repeated names tell no columns apart.
    return net.with_input_names(None if names is None or len(set(names)) < len(names) else list(names))


def _probabilities(mlp: Any, logits: Array) -> Array:
    from scipy.special import expit, softmax

    chances = softmax(logits, 1) if mlp.out_activation_ == "softmax" else expit(logits)
    return np.asarray(np.c_[1 - chances, chances] if logits.shape[1] == 1 else chances)


def _steps(model: Any) -> list[Any]:
    """What the model applies, one after another."""
    from sklearn.model_selection._search import BaseSearchCV
    from sklearn.utils.validation import check_is_fitted

    if model is None or model == "passthrough":
        return []
    for name, value in getattr(model, "__dict__", {}).items():
        is_method = hasattr(type(model), name) or name in _OUTPUTS
        if callable(value) and is_method:
            raise ValueError(
                f"{name} of the {type(model).__name__} was replaced, so it may compute anything; restore it"
            )
    if kind(model) == "Pipeline":
        return [step for _, part in model.steps for step in _steps(part)]
    if kind(model) == "FrozenEstimator":
        return _steps(model.estimator)
    if isinstance(model, BaseSearchCV) and hasattr(model, "best_estimator_"):
        own = [base for base in type(model).__mro__ if not base.__module__.startswith("sklearn.")]
        if names := [name for base in own for name in _OUTPUTS if name in vars(base)]:
            raise ValueError(f"{type(model).__name__} has its own {names[0]}; pass its best_estimator_")
        return _steps(model.best_estimator_)
    # A union's parts are asked in their turn.
    if kind(model) not in ("", "FeatureUnion"):
        check_is_fitted(model)
    return [model]


def _branches(step: Any) -> list[tuple[str, Any]]:
    """The named parts whose outputs it puts side by side."""
    if kind(step) == "ColumnTransformer":
        parts = [part[:2] for part in step.transformers_ if len(step._transformer_to_input_indices[part[0]])]
    else:
        parts = step.transformer_list if kind(step) == "FeatureUnion" else []
    return [(name, part) for name, part in parts if part != "drop"]


def _nested(model: Any) -> Iterator[Any]:
    """Every step, each before those that it holds."""
    for step in _steps(model):
        yield step
        for part in [step.regressor_] if kind(step) == _TARGET else dict(_branches(step)).values():
            yield from _nested(part)


def _predicted(model: Any, x: Tensor, row: Any) -> Tensor:
    """`row` is a sample of x as the model would be given it, which tells the names of the columns."""
    *steps, last = _steps(model)
    x, row = _transformed(steps, x, row)
    if kind(last) != _TARGET:
        return (REGRESSORS | CLASSIFIERS)[kind(last)](last, x)
    if kind(_steps(last.regressor_)[-1]) not in (*REGRESSORS, _TARGET):
        raise ValueError(f"a {_TARGET} is a net only around an MLPRegressor or a linear regressor")
    x = _predicted(last.regressor_, x, row)
    for scaler in reversed(_steps(last.transformer_)):
        slope, shift = scaling(scaler)
        x = divide(subtract(x, shift), slope)
    return x


def _transformed(steps: list[Any], x: Tensor, row: Any) -> tuple[Tensor, Any]:
    for step in steps:
        if kind(step) in ("ColumnTransformer", "FeatureUnion"):
            parts = [_branch(step, name, part, x, row) for name, part in _branches(step)]
            x = concatenate(parts, 1) if parts else x.holding(x.array[:, :0])
        elif kind(step) not in TRANSFORMERS:
            raise unsupported(step)
        elif (width := getattr(step, "n_features_in_", x.array.size)) != x.array.size:
            raise ValueError(f"the {kind(step)} was fitted on {width} features, but is given {x.array.size}")
        else:
            x = TRANSFORMERS[kind(step)](step, x)
        row = step.transform(row)
    return x, row


def _branch(step: Any, name: str, part: Any, x: Tensor, row: Any) -> Tensor:
    from sklearn.utils import _safe_indexing

    if kind(step) == "ColumnTransformer":
        columns = list(step._transformer_to_input_indices[name])
        if hasattr(step, "feature_names_in_") and hasattr(row, "columns"):
            # It goes by name, and one that was fitted apart may have seen the columns in another order.
            columns = list(map(list(row.columns).index, step.feature_names_in_[columns]))
        x, row = x.holding(x.array[:, columns]), _safe_indexing(row, columns, axis=1)
    x, weight = _transformed(_steps(part), x, row)[0], (step.transformer_weights or {}).get(name)
    return x if weight is None else multiply(x, constant(weight))
