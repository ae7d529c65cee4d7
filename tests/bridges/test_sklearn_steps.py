from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.base import clone
from sklearn.cluster import FeatureAgglomeration
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA, FactorAnalysis, FastICA, KernelPCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge, SGDRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import FeatureUnion, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, Normalizer, OneHotEncoder, StandardScaler
from sklearn.utils import all_estimators

import exactnets as en
from exactnets.bridges.sklearn_steps import CLASSIFIERS, REGRESSORS, TRANSFORMERS

pytestmark = pytest.mark.filterwarnings("ignore")
RANDOM, NAMES = np.random.default_rng(0), list("abcde")
X, UNSEEN = RANDOM.normal(3, [1, 5, 2, 1, 9], (60, 5)), RANDOM.normal(0, 20, (30, 5))
Y = X[:, 0] * X[:, 1]
CLASSES = np.digitize(Y, [3, 14])
TABLE, UNSEEN_TABLE = pd.DataFrame(X, columns=NAMES), pd.DataFrame(UNSEEN, columns=NAMES)
ESTIMATORS = dict(all_estimators())


def mlp():
    return MLPRegressor(hidden_layer_sizes=(6,), max_iter=3, random_state=0)


def made(name):
    step = (
        ESTIMATORS[name](Ridge())
        if name.startswith(("RFE", "SelectFrom", "Sequential"))
        else ESTIMATORS[name]()
    )
    wanted = {"n_components": 2, "k": 3, "percentile": 50, "param": 50, "random_state": 0}
    return step.set_params(**{key: value for key, value in wanted.items() if key in step.get_params()})


def assert_predicts(model, points=UNSEEN, tolerance=1e-9):
    wanted = getattr(model, "decision_function", model.predict)(points.copy())
    assert (net := en.from_sklearn(model)).evaluate(points) == pytest.approx(wanted, tolerance, tolerance)
    return net


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-9), ("float32", 1e-4)])
@pytest.mark.parametrize("name", TRANSFORMERS)
def test_every_transformer(name, dtype, tolerance):
    labels = np.c_[Y, X[:, 2] ** 2] if name.startswith(("PLS", "CCA")) else CLASSES
    step = made(name).fit(X.astype(dtype), labels)
    assert_predicts(make_pipeline(FrozenEstimator(step), mlp()).fit(X, Y), tolerance=tolerance)


@pytest.mark.parametrize("name", REGRESSORS)
def test_every_regressor(name):
    labels = np.c_[Y, X[:, 2] ** 2] if name.startswith(("Multi", "PLS", "CCA")) else Y
    assert_predicts(make_pipeline(StandardScaler(with_mean=False), made(name)).fit(X, labels))


@pytest.mark.parametrize("labels", [CLASSES, Y > 9])
@pytest.mark.parametrize("name", sorted(set(CLASSIFIERS) - {"MLPClassifier"}))
def test_every_linear_classifier(name, labels):
    assert_predicts(make_pipeline(StandardScaler(), ESTIMATORS[name]()).fit(X, labels))


def test_sparse_coefficients():
    assert_predicts(SGDRegressor(eta0=1e-4, random_state=0).fit(X, Y).sparsify())


@pytest.mark.parametrize(
    "step",
    [
        PCA(3, whiten=True),
        FastICA(whiten=False, random_state=0),
        LinearDiscriminantAnalysis(solver="eigen", n_components=1),
        make_column_transformer(
            (StandardScaler(), [4, -3]), (PCA(1), slice(0, 4, 2)), remainder="passthrough"
        ),
        make_column_transformer(
            ("drop", [0]), (PCA(), []), ("passthrough", [1, 1]), remainder=MinMaxScaler()
        ),
        make_column_transformer((PCA(2), np.arange(5) > 1), (MinMaxScaler(clip=True), lambda X: [3, 0])),
        ColumnTransformer(
            [("in", make_column_transformer((PCA(1), [2, 0])), [4, 3, 2]), ("out", "passthrough", [0])],
            transformer_weights={"in": 0.1, "out": -3},
        ),
        FeatureUnion(
            [("no", "drop"), ("all", "passthrough"), ("svd", make_pipeline(MinMaxScaler(), TruncatedSVD()))],
            transformer_weights={"svd": 0.3},
        ),
        make_union(SelectKBest(f_regression, k=0), PCA(2, whiten=True)),
        make_union(make_column_transformer(("drop", [0])), PCA(2)),
    ],
)
def test_options_and_compositions(step):
    assert_predicts(make_pipeline(step, mlp()).fit(X, CLASSES))


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("columns", [["e", "a"], slice("b", "d"), make_column_selector("[ce]"), [3, 1]])
def test_columns_of_a_data_frame(columns, output):
    step = make_column_transformer((PCA(2), columns), remainder="passthrough")
    model = make_pipeline("passthrough", step, StandardScaler(), mlp()).set_output(transform=output)
    assert assert_predicts(model.fit(TABLE, Y), UNSEEN_TABLE[NAMES]).input_names == tuple(NAMES)


def test_columns_go_by_name_after_a_step_that_gives_a_data_frame():
    apart = make_column_transformer((PCA(1), ["a", "b"]), ("passthrough", ["e"])).fit(TABLE[NAMES[::-1]])
    first = StandardScaler().set_output(transform="pandas")
    assert_predicts(make_pipeline(first, FrozenEstimator(apart), mlp()).fit(TABLE, Y), UNSEEN_TABLE)


def test_a_dropped_column_of_text_is_an_idle_input():
    step = make_column_transformer((StandardScaler(), make_column_selector(dtype_include="number")))
    model = make_pipeline(step, mlp()).fit(TABLE.assign(note="text"), Y)
    assert assert_predicts(model, UNSEEN_TABLE.assign(note=7.0)).n_inputs == 6


@pytest.mark.parametrize(
    "imputer",
    [
        SimpleImputer(add_indicator=True),
        SimpleImputer(strategy="most_frequent", keep_empty_features=True),
        SimpleImputer(missing_values=pd.NA),
        KNNImputer(add_indicator=True),
    ],
)
def test_an_imputer_passes_numbers_on(imputer):
    holes = X.copy()
    holes[:, 1] = holes[::7, 3] = np.nan
    assert_predicts(make_pipeline(imputer, mlp()).fit(holes, Y))


def exactly(array):
    return sympy.Matrix([[sympy.Rational(value) for value in row] for row in np.atleast_2d(array).tolist()])


def features(step):
    """The step's own exact outputs at UNSEEN[0]."""
    last = LinearRegression().fit(outputs := step.fit_transform(X), outputs)
    last.coef_, last.intercept_ = np.eye(outputs.shape[1]), 0.0
    return en.from_sklearn(make_pipeline(step, last))(UNSEEN[0])


def test_steps_are_exact_in_the_floats_that_they_store():
    x = exactly(UNSEEN[0])
    got = features(pca := PCA(2))
    assert list(got) == list(scores := (x - exactly(pca.mean_)) * exactly(pca.components_).T)
    white = features(clone(pca).set_params(whiten=True))[0]
    square = scores[0] ** 2 / sympy.Rational(pca.explained_variance_[0])
    assert abs(white * white - Fraction(square.p, square.q)) < en.Q(1, 2**300)
    got = features(analysis := FactorAnalysis(2))
    W = exactly(analysis.components_)
    weighted = W * sympy.diag(*exactly(analysis.noise_variance_)).inv()
    assert list(got) == list(
        (x - exactly(analysis.mean_)) * weighted.T * (sympy.eye(2) + weighted * W.T).inv()
    )
    got = features(clusters := FeatureAgglomeration(2))
    members = [[Fraction(value) for value in UNSEEN[0, clusters.labels_ == label]] for label in (0, 1)]
    assert list(got) == [sum(values) / len(values) for values in members]


class Own(PCA):
    pass


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (KernelPCA(2), "unsupported step KernelPCA"),
        (make_union(PCA(), Normalizer()), "unsupported step Normalizer"),
        (make_column_transformer((OneHotEncoder(), [0])), "unsupported step OneHotEncoder"),
        (make_column_transformer((PCA(), [0]), remainder=Own()), "Own: a subclass of PCA"),
        (FunctionTransformer(np.abs), "absolute may compute anything"),
        (SimpleImputer(missing_values=-999), "replaces the value -999"),
        (FeatureAgglomeration(pooling_func=np.median), "only with pooling_func=np.mean"),
    ],
)
def test_what_is_not_affine_is_refused_by_name(step, message):
    with pytest.raises(ValueError, match=message):
        en.from_sklearn(make_pipeline(step, mlp()).fit(X, Y))


def test_replaced_methods_are_found_at_any_depth():
    model = make_pipeline(make_union(make_column_transformer((PCA(), [0]))), mlp()).fit(X, Y)
    model[0].transformer_list[0][1].transformers_[0][1].transform = np.abs
    with pytest.raises(ValueError, match="transform of the PCA was replaced"):
        en.from_sklearn(model)
    frozen = FrozenEstimator(mlp().fit(X, Y))
    assert_predicts(frozen)
    frozen.predict = np.abs
    with pytest.raises(ValueError, match="predict of the FrozenEstimator was replaced"):
        en.from_sklearn(frozen)


def test_a_large_exact_inverse_is_refused():
    model = make_pipeline(FactorAnalysis(30, max_iter=2), mlp()).fit(RANDOM.normal(size=(60, 40)), Y)
    with pytest.raises(ValueError, match="30 factors of 40 features are past the limit"):
        en.from_sklearn(model)
