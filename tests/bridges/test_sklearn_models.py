import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, PolynomialFeatures, RobustScaler, StandardScaler

import exactnets as en
from exactnets.formats.models import as_net

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X = np.random.default_rng(0).normal(3, [1, 10, 0], (40, 3))
Y, UNSEEN = X[:, 0] * X[:, 1], np.random.default_rng(1).normal(0, 20, (30, 3))


def mlp(kind=MLPRegressor, **options):
    return kind(hidden_layer_sizes=(5, 4), max_iter=3, random_state=0, **options)


@pytest.mark.parametrize(
    "model",
    [
        mlp(activation="identity"),
        make_pipeline(StandardScaler(), mlp()),
        make_pipeline(StandardScaler(with_mean=False), "passthrough", make_pipeline(MaxAbsScaler(), mlp())),
        make_pipeline(RobustScaler(), MinMaxScaler((-1, 2), clip=True), mlp()),
        TransformedTargetRegressor(make_pipeline(MinMaxScaler(), mlp()), transformer=StandardScaler()),
        make_pipeline(StandardScaler(), TransformedTargetRegressor(mlp())),
        GridSearchCV(mlp(), {"alpha": [0.1]}, cv=2),
    ],
)
def test_regressors(model):
    assert as_net(model.fit(X, Y)).evaluate(UNSEEN) == pytest.approx(model.predict(UNSEEN), rel=1e-8)


def test_weights_are_exact():
    model = mlp().fit(X, np.c_[Y, -Y])
    layers = [(W.T, b) for W, b in zip(model.coefs_, model.intercepts_, strict=True)]
    assert en.from_sklearn(model) == en.Net.from_layers(layers)


def test_a_scaled_model_is_saved_exactly(tmp_path):
    wide = np.random.default_rng(0).normal(size=(len(Y), 30))
    net = en.from_sklearn(make_pipeline(StandardScaler(), mlp()).fit(wide, Y))
    assert net.save(tmp_path / "net.onnx")
    assert en.load(tmp_path / "net.onnx") == net


def test_a_classifier_gives_logits():
    model = make_pipeline(StandardScaler(), mlp(MLPClassifier)).fit(X, Y > 9)
    logits = en.from_sklearn(model).evaluate(X)
    assert 1 / (1 + np.exp(-logits)) == pytest.approx(model.predict_proba(X)[:, 1])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (mlp(activation="tanh"), "'tanh' is not piecewise linear"),
        (Ridge(), "ends in Ridge"),
        (make_pipeline(PolynomialFeatures(), mlp()), "unsupported step PolynomialFeatures"),
        (TransformedTargetRegressor(mlp(), func=np.arcsinh, inverse_func=np.sinh), "FunctionTransformer"),
    ],
)
def test_refusals(model, message):
    with pytest.raises(ValueError, match=message):
        en.from_sklearn(model.fit(X, Y))


def test_what_is_no_fitted_model():
    with pytest.raises(ValueError, match="not fitted"):
        en.from_sklearn(mlp())
    for convert in (en.from_sklearn, en.from_torch, as_net):
        with pytest.raises(TypeError, match="got dict"):
            convert({})


def test_as_net_takes_nets_and_paths(tmp_path):
    net, path = en.Net.from_layers([([[2]], [1])]), tmp_path / "net.json"
    net.save(path)
    assert as_net(net) == as_net(path) == as_net(str(path)) == net


def test_what_skl2onnx_writes(tmp_path):
    skl2onnx = pytest.importorskip("skl2onnx")
    model, path = make_pipeline(StandardScaler(), MinMaxScaler(), mlp()).fit(X, Y), tmp_path / "net.onnx"
    for dtype in ("float32", "float64"):
        path.write_bytes(skl2onnx.to_onnx(model, X.astype(dtype)).SerializeToString())
        assert en.load(path).evaluate(UNSEEN) == pytest.approx(model.predict(UNSEEN), abs=1e-5)
