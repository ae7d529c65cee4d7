"""The estimator of Theorem 3 as a scikit-learn regressor."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("RadialRegressor needs scikit-learn; pip install scikit-learn") from error

from exactnets.core.numbers import datum
from exactnets.smooth import least_squares
from exactnets.smooth.assembly import assemble
from exactnets.smooth.design import THETA, positive
from exactnets.smooth.evaluation import FLOAT_MARGIN
from exactnets.smooth.tree import TreeNet


class RadialRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Truncated least squares for y = g(|x|^2) + noise on a ball around 0, where g has smoothness r.

    `n` is the number of steps between knots: by default 2 m^(1 / (2r + 1)), or "cv" to cross-validate.
    Predictions are truncated to [-limit, limit], by default with the largest |y| as the limit.

    By default the ball is the unit ball, widened if need be to hold the samples, and a point beyond it gets the
    prediction at its edge. If a `radius` is given, a point beyond it is an error. `radius_` is the one in use.
    """

    def __init__(
        self,
        r: Any = 2,
        *,
        n: Any = None,
        activation: str = "logistic",
        limit: float | None = None,
        radius: float | None = None,
    ) -> None:
        self.r, self.n, self.activation, self.limit, self.radius = r, n, activation, limit, radius

    def fit(self, X: Any, y: Any) -> RadialRegressor:
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True)
        if self.radius is not None:
            radius = float(positive(datum(self.radius), "radius"))
        elif (radius := float(_lengths(X).max())) <= 1 + FLOAT_MARGIN / 4:
            radius = 1.0
        t, r = self._squared_radii(X, radius), positive(datum(self.r), "r")
        self.fit_ = least_squares.fit(t, y, r, n=self.n, activation=self.activation, limit=self.limit)
        self.n_, self.limit_, self.radius_ = self.fit_.n, self.fit_.limit, radius
        return self

    def predict(self, X: Any) -> Any:
        check_is_fitted(self, "fit_")
        return self.fit_(self._squared_radii(validate_data(self, X, dtype=float, reset=False), self.radius_))

    def to_tree(
        self, *, tolerance: Any = Fraction(1, 2**32), variant: str = "stencil", theta: Any = THETA
    ) -> TreeNet:
        """A net of Theorem 2 within `tolerance` of the fitted function. As in the paper, truncation follows it."""
        check_is_fitted(self, "fit_")
        if self.radius_ != 1:
            raise ValueError(
                f"a net of Theorem 2 is for the unit ball, but this fit is for the radius {self.radius_}; "
                "fit again on X / model.radius_, with radius=1"
            )
        return assemble(self.fit_.design(self.n_features_in_, variant, theta, tolerance)).net

    def _squared_radii(self, X: Any, radius: float) -> Any:
        """In units of the ball's radius."""
        t = np.einsum("ij,ij->i", scaled := X / radius, scaled)
        if self.radius is not None and len(outside := np.flatnonzero(t > 1 + FLOAT_MARGIN / 2)):
            raise ValueError(
                f"X[{outside[0]}] lies outside the ball of radius {radius}, at length "
                f"{_lengths(X)[outside[0]]}; raise radius=, or leave it out"
            )
        return np.minimum(t, 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # The tag says that R^2 is below 0.5 on scikit-learn's linear sample. A radial function is even, so it is.
        tags.regressor_tags.poor_score = True
        return tags


def _lengths(X: Any) -> Any:
    """Without the overflow of squares."""
    largest = max(1.0, np.abs(X).max())
    return largest * np.linalg.norm(X / largest, axis=1)
