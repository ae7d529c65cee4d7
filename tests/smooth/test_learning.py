import pickle

import numpy as np
import pytest
import sympy
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import exactnets as en
from exactnets import smooth
from exactnets.experiments.harness import run_experiment
from exactnets.experiments.plans import Settings
from exactnets.experiments.radial import risk, slope


def sample(m, d=3, noise=0.05):
    random = np.random.default_rng(m)
    X, t = random.normal(size=(m, d)), random.random(m)
    X *= (np.sqrt(t) / np.linalg.norm(X, axis=1))[:, None]
    return X, np.sin(6 * t) + random.uniform(-noise, noise, m)


@pytest.mark.parametrize("name", smooth.ACTIVATIONS)
def test_the_regressor_compiles_to_a_tree_with_its_predictions_and_a_bound(name, tmp_path):
    X, y = sample(400)
    model = smooth.RadialRegressor(2.5, activation=name, limit=2).fit(X, y)
    model.to_tree().save(tmp_path / "fit.json")
    tree = en.load_tree(tmp_path / "fit.json")
    assert tree.evaluate(X[:20]) == pytest.approx(model.predict(X[:20]), abs=2**-32)
    assert smooth.error_bound(tree, sympy.sin(6 * sympy.Symbol("t")), 3).high < 0.15


def test_predictions_are_truncated():
    X = np.sqrt([[0.1], [0.2], [0.3], [0.4]])
    model = smooth.RadialRegressor(2, n=1).fit(X, [1, 2, 3, 4])
    assert model.to_tree().evaluate([[0.5**0.5]]) > 4.5
    assert model.predict([[0.5**0.5]]) == [4]


def test_it_works_with_scikit_learns_tools():
    X, y = sample(300)
    search = GridSearchCV(smooth.RadialRegressor(), {"n": [1, 8]}, cv=3).fit(X, y)
    assert search.best_params_ == {"n": 8} and search.best_score_ > 0.99
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_scikit_learns_estimator_checks():
    statuses = [result["status"] for result in check_estimator(smooth.RadialRegressor())]
    assert statuses.count("passed") > 40 and set(statuses) <= {"passed", "skipped"}


@pytest.mark.parametrize("scale", [3, 1e200])
def test_the_ball_widens_to_hold_the_samples(scale):
    X, y = sample(300)
    X /= np.linalg.norm(X, axis=1).max()
    unit, wide = (smooth.RadialRegressor().fit(factor * X, y) for factor in (1, scale))
    assert (unit.radius_, wide.radius_) == (1, pytest.approx(scale)) and wide.score(scale * X, y) > 0.98
    assert wide.predict(scale * X) == pytest.approx(unit.predict(X))
    assert unit.predict([[0, 50, 0]]) == unit.predict([[1, 0, 0]])


def test_cross_validation_takes_fewer_knots_for_more_noise():
    quiet, noisy = (smooth.RadialRegressor(1, n="cv").fit(*sample(400, noise=size)).n_ for size in (0.01, 3))
    assert quiet > 2 * noisy


@pytest.mark.parametrize("r", [0.5, 1.5, 2.5])
def test_the_risk_falls_at_the_rate_of_theorem_3_and_is_small(r):
    sizes = (
        512,
        2048,
        8192,
    )  # With fewer samples, r = 0.5 leaves knots without any, and the fall is steeper.
    risks = [np.mean([risk("tree", r, 10, m, (0, repeat)) for repeat in range(8)]) for m in sizes]
    assert slope(sizes, risks) == pytest.approx(-2 * r / (2 * r + 1), abs=0.1)
    # The slope would show for any target, from the noise alone. A constant fit has a risk above 0.005.
    assert risks[-1] < (1e-3 if r < 1 else 2e-4)


def test_bad_data_is_explained():
    X, y = sample(50)
    model = smooth.RadialRegressor(radius=1)
    with pytest.raises(NotFittedError):
        model.to_tree()
    for call, cause in (
        (lambda: model.fit(2 * X, y), "outside the ball of radius 1"),
        (lambda: model.fit(X, y).predict(2 * X), "outside the ball of radius 1"),
        (lambda: smooth.RadialRegressor(radius=0).fit(X, y), "radius must be positive"),
        (lambda: smooth.RadialRegressor().fit(2 * X, y).to_tree(), "is for the unit ball"),
        (lambda: model.predict(X[:, :2]), "2 features"),
        (lambda: model.fit(X, y * np.nan), "NaN"),
        (lambda: smooth.RadialRegressor(limit=0.5).fit(X, y), "must bound"),
        (lambda: smooth.RadialRegressor(-1).fit(X, y), "r must be positive"),
        (lambda: smooth.RadialRegressor(n="auto").fit(X, y), "cv"),
    ):
        with pytest.raises(ValueError, match=cause):
            call()


def test_the_experiment_reports_rates_and_baselines(tmp_path):
    results = run_experiment("radial", Settings(preset="quick"), output=tmp_path)
    errors, risks = results["tables"].values()
    assert all(row["slope"] == pytest.approx(-1.5, abs=0.05) for row in errors)
    at_ten = {row["method"]: row["m = 256"] for row in risks if row["d"] == 10}
    assert at_ten["kernel on x"] > 3 * max(at_ten["tree"], at_ten["kernel on radius"])
    assert results["figures"] == ["error-against-n.png", "risk-against-m.png"]
