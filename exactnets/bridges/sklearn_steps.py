"""What each of scikit-learn's steps computes over the reals, from the floats that it stores."""

from collections.abc import Callable
from typing import Any

import numpy as np

from exactnets.nets.arrays import Array, ExactArray
from exactnets.nets.tensors import (
    add,
    clip,
    concatenate,
    divide,
    matmul,
    multiply,
    negate,
    relu,
    square_root,
    subtract,
)
from exactnets.nets.tracing import Tensor, constant, limit_size

MAX_FACTOR_WORK = 20_000

Step = Callable[[Any, Tensor], Tensor]
"""From a fitted step and its input, of shape (1, features), to its output."""


def kind(step: Any) -> str:
    """The name of one of scikit-learn's own classes. A subclass may compute anything, so it has none."""
    return type(step).__name__ if type(step).__module__.startswith("sklearn.") else ""


def dense(matrix: Any) -> Array:
    limit_size(np.shape(matrix))
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)


def unsupported(step: Any) -> ValueError:
    base = next((base.__name__ for base in type(step).__mro__ if base.__module__.startswith("sklearn.")), "")
    is_subclass = not kind(step) and base in (*TRANSFORMERS, "ColumnTransformer", "FeatureUnion", "Pipeline")
    reason = f"a subclass of {base} may compute anything" if is_subclass else "it is not known to be affine"
    return ValueError(
        f"unsupported step {type(step).__name__}: {reason}. Apply it to the data, and pass the steps after it"
    )


def scaling(scaler: Any) -> tuple[Tensor, Tensor]:
    """(slope, shift) of a scaler."""
    match kind(scaler):
        case "MinMaxScaler":
            return constant(scaler.scale_), constant(scaler.min_)
        case "StandardScaler":
            centre, scale = scaler.mean_ if scaler.with_mean else 0, scaler.scale_ if scaler.with_std else 1
        case "RobustScaler":
            centre = scaler.center_ if scaler.with_centering else 0
            scale = scaler.scale_ if scaler.with_scaling else 1
        case "MaxAbsScaler":
            centre, scale = 0, scaler.scale_
        case "FunctionTransformer" if scaler.inverse_func is None:
            centre, scale = 0, 1
        case _:
            raise ValueError(f"the target's transformer is {type(scaler).__name__}, but must be a scaler")
    slope = divide(constant(1.0), constant(scale))
    return slope, multiply(slope, negate(constant(centre)))


def _scaled(scaler: Any, x: Tensor) -> Tensor:
    slope, shift = scaling(scaler)
    x = add(multiply(x, slope), shift)
    if getattr(scaler, "clip", False):
        return clip(x, *map(constant, getattr(scaler, "feature_range", (-1, 1))))
    return x


def _projected(x: Tensor, rows: Any, centre: Any = None) -> Tensor:
    """(x - centre) @ rows.T"""
    x = x if centre is None else subtract(x, constant(dense(centre).ravel()))
    return matmul(x, constant(np.atleast_2d(dense(rows)).T))


def _principal(pca: Any, x: Tensor) -> Tensor:
    x = _projected(x, pca.components_, pca.mean_)
    if not pca.whiten:
        return x
    # scikit-learn raises a standard deviation to the float type's epsilon.
    least = np.finfo(pca.explained_variance_.dtype).eps ** 2
    return divide(x, square_root(constant(np.maximum(pca.explained_variance_, least))))


def _factors(analysis: Any, x: Tensor) -> Tensor:
    """(x - mean) / noise @ W.T @ (I + W / noise @ W.T)^-1, with the exact inverse."""
    from flint import fmpq, fmpq_mat

    from exactnets.core.algebraic import to_fraction

    count, width = analysis.components_.shape
    if count**2 * width > MAX_FACTOR_WORK:
        raise ValueError(
            f"FactorAnalysis needs an exact inverse, and {count} factors of {width} features are past the limit of "
            f"{MAX_FACTOR_WORK:,} for factors^2 * features. Apply it to the data, or use PCA"
        )
    loadings, (noise,) = (
        [[fmpq(*value.as_integer_ratio()) for value in row] for row in array.tolist()]
        for array in (analysis.components_, analysis.noise_variance_[None])
    )
    weighted = fmpq_mat([[w / n for w, n in zip(row, noise, strict=True)] for row in loadings])
    inverse = (weighted * fmpq_mat(loadings).transpose() + fmpq_mat(np.eye(count, dtype=int).tolist())).inv()
    entries = ExactArray([count**2], list(map(to_fraction, inverse.entries())))
    x = divide(subtract(x, constant(analysis.mean_)), constant(analysis.noise_variance_))
    return matmul(_projected(x, analysis.components_), constant(entries, (count, count)))


def _discriminants(lda: Any, x: Tensor) -> Tensor:
    if lda.solver == "lsqr":
        raise ValueError('LinearDiscriminantAnalysis has no transform with solver="lsqr"')
    return _projected(x, lda.scalings_.T[: lda._max_components], lda.xbar_ if lda.solver == "svd" else None)


def _scores(pls: Any, x: Tensor) -> Tensor:
    x = divide(subtract(x, constant(pls._x_mean)), constant(pls._x_std))
    return matmul(x, constant(pls.x_weights_ if kind(pls) == "PLSSVD" else pls.x_rotations_))


def _cluster_means(clusters: Any, x: Tensor) -> Tensor:
    if clusters.pooling_func is not np.mean:
        raise ValueError("FeatureAgglomeration is read only with pooling_func=np.mean")
    members = np.unique(clusters.labels_)[:, None] == clusters.labels_
    return divide(_projected(x, members), constant(members.sum(1)))


def _imputed(imputer: Any, x: Tensor) -> Tensor:
    """No real number is missing, so it only drops the columns that were empty, and its indicators are 0."""
    if imputer.missing_values is not None and str(imputer.missing_values) not in ("nan", "<NA>"):
        raise ValueError(
            f"{kind(imputer)} replaces the value {imputer.missing_values!r}, so it jumps there; mark what is "
            "missing as NaN"
        )
    picks = dense(imputer.transform(np.arange(1.0, x.array.size + 1)[None])).astype(int).ravel()
    padded = concatenate([constant([[0.0]]), x], 1)
    return padded.holding(padded.array[:, picks])


def _unchanged(step: Any, x: Tensor) -> Tensor:
    if step.func is not None:
        name = getattr(step.func, "__name__", "a function")
        raise ValueError(
            f"unsupported step FunctionTransformer: {name} may compute anything. Apply it to the data, and pass "
            "the steps after it"
        )
    return x


def _perceptron(mlp: Any, x: Tensor) -> Tensor:
    if mlp.activation not in ("relu", "identity") and len(mlp.coefs_) > 1:
        raise ValueError(
            f'the activation {mlp.activation!r} is not piecewise linear; train with activation="relu"'
        )
    if kind(mlp) == "MLPRegressor" and mlp.out_activation_ != "identity":
        raise ValueError(f'the output {mlp.out_activation_!r} is not linear; train with loss="squared_error"')
    for index, (weights, bias) in enumerate(zip(mlp.coefs_, mlp.intercepts_, strict=True)):
        if index and mlp.activation == "relu":
            x = relu(x)
        x = add(matmul(x, constant(weights)), constant(bias))
    return x


def _linear(model: Any, x: Tensor) -> Tensor:
    return add(_projected(x, model.coef_, getattr(model, "_x_mean", None)), constant(model.intercept_))


def _table(steps: dict[str, Step]) -> dict[str, Step]:
    return {name: step for names, step in steps.items() for name in names.split()}


TRANSFORMERS = _table(
    {
        "StandardScaler MinMaxScaler MaxAbsScaler RobustScaler": _scaled,
        "PCA IncrementalPCA": _principal,
        "TruncatedSVD GaussianRandomProjection SparseRandomProjection NeighborhoodComponentsAnalysis": (
            lambda step, x: _projected(x, step.components_)
        ),
        "FastICA": lambda ica, x: _projected(x, ica.components_, ica.mean_ if ica.whiten else None),
        "FactorAnalysis": _factors,
        "LinearDiscriminantAnalysis": _discriminants,
        "PLSRegression PLSCanonical CCA PLSSVD": _scores,
        "FeatureAgglomeration": _cluster_means,
        "VarianceThreshold SelectKBest SelectPercentile SelectFpr SelectFdr SelectFwe GenericUnivariateSelect "
        "SelectFromModel RFE RFECV SequentialFeatureSelector": (
            lambda selector, x: x.holding(x.array[:, selector.get_support()])
        ),
        "SimpleImputer KNNImputer IterativeImputer": _imputed,
        "FunctionTransformer": _unchanged,
    }
)
REGRESSORS = _table(
    {
        "MLPRegressor": _perceptron,
        "LinearRegression Ridge RidgeCV Lasso LassoCV ElasticNet ElasticNetCV Lars LarsCV LassoLars LassoLarsCV "
        "LassoLarsIC MultiTaskLasso MultiTaskLassoCV MultiTaskElasticNet MultiTaskElasticNetCV BayesianRidge "
        "ARDRegression HuberRegressor QuantileRegressor TheilSenRegressor OrthogonalMatchingPursuit "
        "OrthogonalMatchingPursuitCV SGDRegressor LinearSVR PLSRegression PLSCanonical CCA": _linear,
    }
)
CLASSIFIERS = _table(
    {
        "MLPClassifier": _perceptron,
        "LogisticRegression LogisticRegressionCV RidgeClassifier RidgeClassifierCV SGDClassifier Perceptron "
        "LinearSVC LinearDiscriminantAnalysis": _linear,
    }
)
"""Each gives its logits, or its `decision_function`."""
