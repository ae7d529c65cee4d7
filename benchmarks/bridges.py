"""Reading scikit-learn's and PyTorch's models, and `to_torch`, each beside the library's own call. CPU seconds."""

import importlib.util
import time
import warnings
from fractions import Fraction

import numpy as np
from threadpoolctl import threadpool_limits

import exactnets as en
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Bumps

RANDOM = np.random.default_rng(0)


def timed(call, repeats=1):
    """Its result, and the least time."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = call()
        times.append(time.process_time() - start)
    return result, min(times)


def table(*columns):
    print("\n| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")


def row(name, ours, theirs, *more):
    cells = [f"{value:.3g}" for value in (ours, theirs, ours / theirs, *more)]
    print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


def pipelines():
    from sklearn.compose import make_column_transformer
    from sklearn.decomposition import PCA, FactorAnalysis
    from sklearn.impute import SimpleImputer
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.preprocessing import StandardScaler

    def columns(count):
        scaled = make_pipeline(SimpleImputer(), StandardScaler())
        return make_column_transformer((scaled, slice(0, None, 2)), remainder=PCA(count))

    table("Steps before an MLP", "from_sklearn", "five epochs of fit on 2,000 rows", "ratio")
    for name, width, steps in [
        ("ColumnTransformer, 12 columns", 12, [columns(3)]),
        ("ColumnTransformer, 2,000 columns", 2000, [columns(100)]),
        ("whitening PCA, 784 to 200", 784, [StandardScaler(), PCA(200, whiten=True)]),
        ("FeatureUnion, 784 columns", 784, [make_union(StandardScaler(), PCA(100)), StandardScaler()]),
        ("FactorAnalysis, 100 to 10", 100, [FactorAnalysis(10, max_iter=10)]),
    ]:
        X = RANDOM.normal(size=(2000, width))
        model = make_pipeline(*steps, MLPRegressor(hidden_layer_sizes=(128, 128), max_iter=5, random_state=0))
        fit = timed(lambda model=model, X=X: model.fit(X, X[:, 0]))[1]
        row(name, timed(lambda model=model: en.from_sklearn(model))[1], fit)


def modules():
    import torch
    from torch import nn
    from torch.nn.utils.parametrizations import spectral_norm, weight_norm

    class Critic(nn.Module):
        def __init__(self, width, change=lambda layer: layer):
            super().__init__()
            self.layers = nn.Sequential(
                nn.Linear(24, width),
                nn.ReLU(),
                change(nn.Linear(width, width)),
                nn.ReLU(),
                nn.Linear(width, 1),
            )

        def forward(self, state, action):
            return self.layers(torch.cat([state, action], 1))

    def traced(module, *samples):
        return torch.export.export(module, samples).run_decompositions()

    torch.manual_seed(0)
    torch.set_num_threads(1)
    small = en.from_torch(Critic(16), shape=[20, 4])
    small.to_torch()
    table("Module with two arguments", "from_torch", "torch.export", "ratio")
    for name, module in [
        ("width 16", Critic(16)),
        ("width 1,000", Critic(1000)),
        ("width 1,000, weight_norm", Critic(1000, weight_norm)),
        ("width 1,000, spectral_norm", Critic(1000, spectral_norm)),
    ]:
        theirs = timed(lambda module=module: traced(module.eval(), torch.ones(1, 20), torch.ones(1, 4)))[1]
        row(name, timed(lambda module=module: en.from_torch(module, shape=[20, 4]))[1], theirs)

    table("float32 forward pass of 256 points", "our module", "the peer", "ratio", "to_torch itself")
    stage = [[nn.Conv2d(a, b, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)] for a, b in [(3, 16), (16, 32)]]
    for name, module, shape in [
        ("width 16, against the original", Critic(16).layers, (24,)),
        ("width 1,000, against the original", Critic(1000).layers, (24,)),
        (
            "CNN, against the original",
            nn.Sequential(*sum(stage, []), nn.Flatten(), nn.Linear(2048, 10)),
            (3, 32, 32),
        ),
    ]:
        net, x = en.from_torch(module, shape=shape), torch.randn(256, *shape)
        ours, export = timed(lambda net=net: net.to_torch("float32"))
        with torch.no_grad():
            row(name, *(timed(lambda f=f, x=x: f(x), 5)[1] for f in (ours, module)), export)
    for count, width in [(5000, 11), (2000, 784)]:
        X, heights = RANDOM.random((count, width), "float32"), RANDOM.random((count, 1), "float32")
        net = en.Net(width, (Bumps(*(ExactArray.of(a, 2, "bumps") for a in (X, heights)), Fraction(1, 64)),))
        ours, export = timed(lambda net=net: net.to_torch("float32"))
        calls = (lambda f=ours, X=X: f(torch.tensor(X[:256])), lambda net=net, X=X: net.evaluate(X[:256]))
        with torch.no_grad():
            row(f"{count:,} bumps in R^{width}, against evaluate", *(timed(f, 3)[1] for f in calls), export)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for package, part in [("sklearn", pipelines), ("torch", modules)]:
        if importlib.util.find_spec(package):
            with threadpool_limits(1):
                part()
        else:
            print(f"left out: the bridge to {package}; pip install '.[{package}]'")
