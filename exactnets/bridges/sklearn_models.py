"""The exact net of a fitted scikit-learn MLP, with the scalers around it."""

import warnings
from typing import Any

import numpy as np

from exactnets.bridges.live_runs import disagreement
from exactnets.nets.arrays import Array
from exactnets.nets.net import Net
from exactnets.nets.tensors import add, clip, divide, matmul, multiply, negate, relu, subtract
from exactnets.nets.tracing import Tensor, Trace, constant

# Doubles, with room for the cancellation between scalers that the net has folded into one.
_UNIT = 2.0**-44
_OUTPUTS = ("predict", "predict_proba", "transform", "inverse_transform")
_REGRESSORS = (["MLPRegressor"], ["TransformedTargetRegressor"])
_SCALERS = "StandardScaler, MinMaxScaler, MaxAbsScaler or RobustScaler"


def from_sklearn(model: Any) -> Net:
    """The net of an MLPRegressor's predictions, or of an MLPClassifier's logits, on unscaled inputs.

    The MLP may stand in a Pipeline after scalers, in a TransformedTargetRegressor, or in a finished search.
    """
    if not hasattr(model, "get_params") or isinstance(model, type):
        raise TypeError(f"from_sklearn takes a fitted scikit-learn model, got {type(model).__name__}")
    steps = _steps(model)
    if not steps or _kind(steps[-1]) not in ("MLPRegressor", "MLPClassifier", "TransformedTargetRegressor"):
        last = type(steps[-1] if steps else model).__name__
        raise ValueError(f"the model ends in {last}; a net needs an MLPRegressor or MLPClassifier")
    trace = Trace([(1, steps[0].n_features_in_)])
    net = trace.net(_forward(model, trace.inputs[0]))
    is_classifier = _kind(steps[-1]) == "MLPClassifier"
    with warnings.catch_warnings():
        # It warns that the points have no feature names.
        warnings.simplefilter("ignore", UserWarning)
        if is_classifier:
            fault = disagreement(net, model.predict_proba, _UNIT, lambda z: _probabilities(steps[-1], z))
        else:
            fault = disagreement(net, model.predict, _UNIT)
    if fault:
        raise ValueError(
            f"the model does not compute what its weights say: {fault}. Pass the plain MLP or Pipeline"
        )
    return net.with_input_names(_input_names(model))


def _input_names(model: Any) -> list[str] | None:
    """A pipeline that begins with "passthrough" has none of its own."""
    if hasattr(model, "feature_names_in_"):
        return list(model.feature_names_in_)
    steps = [step for _, step in getattr(model, "steps", ()) if step not in (None, "passthrough")]
    first = steps[0] if steps else getattr(model, "best_estimator_", None)
    return None if first is None else _input_names(first)


def _probabilities(mlp: Any, logits: Array) -> Array:
    from scipy.special import expit, softmax

    chances = softmax(logits, 1) if mlp.out_activation_ == "softmax" else expit(logits)
    return np.asarray(np.c_[1 - chances, chances] if logits.shape[1] == 1 else chances)


def _kind(step: Any) -> str:
    """The name of one of scikit-learn's own classes. A subclass may compute anything, so it has none."""
    return type(step).__name__ if type(step).__module__.startswith("sklearn.") else ""


def _steps(model: Any) -> list[Any]:
    from sklearn.model_selection._search import BaseSearchCV
    from sklearn.utils.validation import check_is_fitted

    if model is None or model == "passthrough":
        return []
    for name, value in getattr(model, "__dict__", {}).items():
        if callable(value) and hasattr(type(model), name):
            raise ValueError(
                f"{name} of the {type(model).__name__} was replaced, so it may compute anything; restore it"
            )
    if _kind(model) == "Pipeline":
        return [step for _, part in model.steps for step in _steps(part)]
    if _kind(model) == "FunctionTransformer" and model.func is None and model.inverse_func is None:
        return []
    if isinstance(model, BaseSearchCV) and hasattr(model, "best_estimator_"):
        own = [kind for kind in type(model).__mro__ if not kind.__module__.startswith("sklearn.")]
        if names := [name for kind in own for name in _OUTPUTS if name in vars(kind)]:
            raise ValueError(f"{type(model).__name__} has its own {names[0]}; pass its best_estimator_")
        return _steps(model.best_estimator_)
    check_is_fitted(model)
    if not hasattr(model, "n_features_in_"):
        raise _unsupported(model)
    return [model]


def _forward(model: Any, x: Tensor) -> Tensor:
    for step in _steps(model):
        if _kind(step) in ("MLPRegressor", "MLPClassifier"):
            x = _perceptron(step, x)
        elif _kind(step) == "TransformedTargetRegressor":
            if [_kind(part) for part in _steps(step.regressor_)][-1:] not in _REGRESSORS:
                raise ValueError("a TransformedTargetRegressor is a net only around an MLPRegressor")
            x = _forward(step.regressor_, x)
            for scaler in reversed(_steps(step.transformer_)):
                slope, shift = _scaling(scaler)
                x = divide(subtract(x, shift), slope)
        else:
            slope, shift = _scaling(step)
            x = add(multiply(x, slope), shift)
            if getattr(step, "clip", False):
                x = clip(x, *map(constant, getattr(step, "feature_range", (-1, 1))))
    return x


def _perceptron(mlp: Any, x: Tensor) -> Tensor:
    if mlp.activation not in ("relu", "identity") and len(mlp.coefs_) > 1:
        raise ValueError(
            f'the activation {mlp.activation!r} is not piecewise linear; train with activation="relu"'
        )
    if _kind(mlp) == "MLPRegressor" and mlp.out_activation_ != "identity":
        raise ValueError(f'the output {mlp.out_activation_!r} is not linear; train with loss="squared_error"')
    for index, (weights, bias) in enumerate(zip(mlp.coefs_, mlp.intercepts_, strict=True)):
        if index and mlp.activation == "relu":
            x = relu(x)
        x = add(matmul(x, constant(weights)), constant(bias))
    return x


def _scaling(scaler: Any) -> tuple[Tensor, Tensor]:
    """(slope, shift) of a scaler, exact in the floats that it stores."""
    match _kind(scaler):
        case "MinMaxScaler":
            return constant(scaler.scale_), constant(scaler.min_)
        case "StandardScaler":
            centre, scale = scaler.mean_ if scaler.with_mean else 0, scaler.scale_ if scaler.with_std else 1
        case "RobustScaler":
            centre = scaler.center_ if scaler.with_centering else 0
            scale = scaler.scale_ if scaler.with_scaling else 1
        case "MaxAbsScaler":
            centre, scale = 0, scaler.scale_
        case _:
            raise _unsupported(scaler)
    slope = divide(constant(1.0), constant(scale))
    return slope, multiply(slope, negate(constant(centre)))


def _unsupported(step: Any) -> ValueError:
    return ValueError(
        f"unsupported step {type(step).__name__}; use {_SCALERS}, or apply it to the data and pass the MLP alone"
    )
