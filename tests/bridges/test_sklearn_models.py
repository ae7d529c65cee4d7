import numpy as np
import pytest
import skl2onnx
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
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
    assert en.from_sklearn(model).blocks == en.Net.from_layers(layers).blocks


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
        (make_pipeline(StandardScaler(), type("Own", (Ridge,), {})()), "ends in Own"),
        (DummyRegressor(), "ends in DummyRegressor"),
        (make_pipeline(PolynomialFeatures(), mlp()), "unsupported step PolynomialFeatures"),
        (TransformedTargetRegressor(mlp(), func=np.arcsinh, inverse_func=np.sinh), "FunctionTransformer"),
    ],
)
def test_refusals(model, message):
    with pytest.raises(ValueError, match=message):
        en.from_sklearn(model.fit(X, Y))


class Shifted(GridSearchCV):
    def predict(self, X):
        return super().predict(X) + 100


def test_what_only_looks_like_its_base_is_refused():
    with pytest.raises(ValueError, match="Shifted has its own predict"):
        en.from_sklearn(Shifted(mlp(), {"alpha": [0.1]}, cv=2).fit(X, Y))
    with pytest.raises(ValueError, match="only around an MLPRegressor"):
        en.from_sklearn(TransformedTargetRegressor(mlp(MLPClassifier)).fit(X, 1.0 * (Y > 9)))
    model = make_pipeline(StandardScaler(), mlp()).fit(X, Y)
    model[0].transform = np.abs
    with pytest.raises(ValueError, match="transform of the StandardScaler was replaced"):
        en.from_sklearn(model)


@pytest.mark.parametrize("kind", [MLPRegressor, MLPClassifier])
def test_the_model_is_run_beside_its_net(monkeypatch, kind):
    model, transform = make_pipeline(StandardScaler(), mlp(kind)).fit(X, Y > 9), StandardScaler.transform
    monkeypatch.setattr(StandardScaler, "transform", lambda self, X: transform(self, X) + 1e-6)
    with pytest.raises(ValueError, match="does not compute what its weights say: at"):
        en.from_sklearn(model)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("labels", [Y, Y > 9, np.arange(40) % 3, np.c_[Y > 9, Y > 0]])
def test_badly_scaled_models_are_not_refused(dtype, labels):
    rows = (X * [1e-9, 1e3, 1] + [0, 1e9, 0]).astype(dtype)
    last = mlp(MLPRegressor if labels is Y else MLPClassifier).set_params(hidden_layer_sizes=[20] * 20)
    assert (
        en.from_sklearn(make_pipeline(MinMaxScaler(), StandardScaler(), last).fit(rows, labels)).depth == 20
    )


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
    model, path = make_pipeline(StandardScaler(), MinMaxScaler(), mlp()).fit(X, Y), tmp_path / "net.onnx"
    for dtype in ("float32", "float64"):
        path.write_bytes(skl2onnx.to_onnx(model, X.astype(dtype)).SerializeToString())
        assert en.load(path).evaluate(UNSEEN) == pytest.approx(model.predict(UNSEEN), abs=1e-5)
