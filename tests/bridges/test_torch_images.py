"""Layers on images against PyTorch itself, with seeded random arguments."""

import random

import numpy as np
import pytest

import exactnets as en

torch = pytest.importorskip("torch")
nn = torch.nn
pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")


def some(rng, count, low, high):
    return tuple(rng.randint(low, high) for _ in range(count))


def conv(rng, n):
    is_same = rng.random() < 0.3
    stride, padding = (1, "same") if is_same else (some(rng, n, 1, 3), some(rng, n, 0, 2))
    mode = rng.choice(["zeros", "reflect", "replicate", "circular"])
    options = (
        some(rng, n, 1, 3),
        stride,
        padding,
        some(rng, n, 1, 2),
        rng.randint(1, 2),
        rng.random() < 0.7,
        mode,
    )
    return getattr(nn, f"Conv{n}d")(2, 2, *options)


def conv_transpose(rng, n):
    stride = some(rng, n, 1, 3)
    options = (
        some(rng, n, 1, 3),
        stride,
        some(rng, n, 0, 2),
        tuple(map(rng.randrange, stride)),
        rng.randint(1, 2),
    )
    return getattr(nn, f"ConvTranspose{n}d")(2, 4, *options, dilation=some(rng, n, 1, 2))


def max_pool(rng, n):
    options = (
        some(rng, n, 2, 3),
        rng.choice([None, some(rng, n, 1, 3)]),
        some(rng, n, 0, 1),
        some(rng, n, 1, 2),
    )
    return getattr(nn, f"MaxPool{n}d")(*options, ceil_mode=rng.random() < 0.5)


def average_pool(rng, n):
    flags = rng.random() < 0.5, rng.random() < 0.5, *[rng.choice([None, None, 5])] * (n > 1)
    return getattr(nn, f"AvgPool{n}d")(some(rng, n, 2, 3), some(rng, n, 1, 3), some(rng, n, 0, 1), *flags)


def adaptive(rng, n):
    return getattr(nn, f"Adaptive{rng.choice(['Avg', 'Max'])}Pool{n}d")(some(rng, n, 1, 7))


def pad(rng, n):
    kind = rng.choice(["Constant", "Reflection", "Replication", "Circular"])
    return getattr(nn, f"{kind}Pad{n}d")(some(rng, 2 * n, -1, 2), *[0.5] * (kind == "Constant"))


def upsample(rng, n):
    linear = {"mode": ["linear", "bilinear", "trilinear"][n - 1], "align_corners": rng.random() < 0.5}
    extent = rng.choice([{"size": some(rng, n, 1, 9)}, {"scale_factor": rng.choice([0.6, 1.5, 2, 1.7])}])
    return nn.Upsample(
        **extent, **rng.choice([linear, linear, {"mode": "nearest"}, {"mode": "nearest-exact"}])
    )


class Beside(nn.Module):
    """Tracing takes long, so one module holds many layers."""

    def __init__(self, parts):
        super().__init__()
        self.parts = nn.ModuleList(parts)

    def forward(self, x):
        return torch.cat([part(x).flatten(1) for part in self.parts], 1)


def assert_agrees(module, shape):
    net, X = en.from_torch(module, shape=shape), torch.randn(2, *shape)
    wanted = module.eval()(X).detach().flatten(1).numpy()
    assert np.allclose(np.array([net(x) for x in X.flatten(1).numpy()], float), wanted, atol=1e-5)
    return net


@pytest.mark.parametrize("shape", [(2, 9), (2, 6, 7), (2, 5, 6, 5)])
def test_random_layers(shape):
    rng, draws = random.Random(0), [conv, conv_transpose, max_pool, average_pool, adaptive, pad, upsample]
    torch.manual_seed(0)
    assert_agrees(Beside([draw(rng, len(shape) - 1) for draw in draws * (10 - 2 * len(shape))]), shape)


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = nn.Sequential(nn.Conv2d(2, 2, 3, padding=1), nn.BatchNorm2d(2), nn.ReLU())
        self.outer = nn.Conv2d(2, 2, 2, padding="same")

    def forward(self, x):
        x = torch.relu(x + self.outer(self.inner(x)))
        return torch.cat([x.amax((2, 3)), x.min(1)[0].flatten(1)], 1)


def test_a_residual_block_with_batch_normalization():
    torch.manual_seed(0)
    module = Residual()
    module(torch.randn(5, 2, 4, 4))
    net = assert_agrees(module, (2, 4, 4))
    assert [block.name for block in net.blocks[:7]] == [
        "conv",
        "root",
        "relu",
        "conv",
        "affine",
        "relu",
        "max",
    ]


def test_refusals():
    with pytest.raises(ValueError, match="give shape="):
        en.from_torch(nn.Sequential(nn.Conv1d(1, 1, 2), nn.Flatten(), nn.Linear(3, 1)))
    with pytest.raises(ValueError, match="not their indices"):
        en.from_torch(nn.MaxPool2d(2, return_indices=True), shape=(1, 4, 4))
    with pytest.raises(ValueError, match="unsupported operator"):
        en.from_torch(nn.Upsample(scale_factor=2, mode="bicubic"), shape=(1, 4, 4))
