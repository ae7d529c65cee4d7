"""The methods of Table I that need no PyTorch. Each gives its predictions on the training and test rows."""

import warnings
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

from exactnets.deepening.plan import deepen
from exactnets.experiments.datasets import Split
from exactnets.formats.models import as_net
from exactnets.nets.net import Net
from exactnets.numeric.floats import Array

Predictions = tuple[Array, Array]

_CN_RAMP = 1e-10


def ridge(split: Split, *, penalty: float) -> Predictions:
    return _predictions(Ridge(alpha=penalty).fit(split.X, split.y).predict, split)


def kernel_ridge(split: Split, *, width: float, penalty: float) -> Predictions:
    """The kernel is exp(-|x - x'|^2 / (2 width^2)). Unpenalised, a repeated row would make it singular."""
    model = KernelRidge(alpha=penalty, kernel="rbf", gamma=1 / (2 * width**2))
    return _predictions(model.fit(*(split[:2] if penalty else _distinct(split))).predict, split)


def svr(split: Split) -> Predictions:
    return _predictions(SVR().fit(split.X, split.y).predict, split)


def cn(split: Split) -> Predictions:
    X, y = _distinct(split)
    return _predictions(lambda points: cn_values(X, y, points), split)


def cn_values(X: Array, y: Array, points: Array, *, tau: float = _CN_RAMP) -> Array:
    """`constructions.cn_net` at the points, from the few bumps that reach each. The rows of X are distinct."""
    reach = float(len(y)) ** -5 + tau
    values = np.zeros(len(points))
    for index, near in enumerate(KDTree(X).query_ball_point(points, reach, p=np.inf)):
        trapezoids = np.clip((reach - np.abs(X[near] - points[index])) / tau, 0, 1)
        values[index] = y[near] @ np.maximum(trapezoids.sum(axis=1) - (X.shape[1] - 1), 0)
    return values


def teacher(split: Split, *, seed: int) -> Predictions:
    return _predictions(_teacher(split, seed).evaluate, split)


def student(split: Split, *, seed: int) -> Predictions:
    X, y = _distinct(split)
    deepened = deepen(
        _teacher(split, seed), X, y, eps=Fraction(1, 1000), method="residual", task="regression"
    )
    return _predictions(deepened.net.evaluate, split)


def _teacher(split: Split, seed: int) -> Net:
    # L-BFGS, since scikit-learn's Adam swallows Ctrl-C and would pass off a half-trained net as finished.
    model = MLPRegressor(hidden_layer_sizes=(16,), solver="lbfgs", alpha=1, max_iter=200, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return as_net(model.fit(split.X, split.y))


def _distinct(split: Split) -> tuple[Array, Array]:
    """Each input once, with the mean of its labels: what a least-squares interpolant must give there."""
    X, group = np.unique(split.X, axis=0, return_inverse=True)
    return X, np.bincount(group.ravel(), split.y) / np.bincount(group.ravel())


def _predictions(predict: Any, split: Split) -> Predictions:
    return predict(split.X), predict(split.X_test)
