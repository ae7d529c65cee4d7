"""PyTorch classifiers with their final function."""

import numpy as np
import pytest

import exactnets as en

torch = pytest.importorskip("torch")
nn = torch.nn


class Ending(nn.Module):
    def __init__(self, tail):
        super().__init__()
        torch.manual_seed(0)
        self.body, self.tail = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 4)), tail

    def forward(self, x):
        return self.tail(self.body(x))


@pytest.mark.parametrize(
    "tail",
    [
        nn.Softmax(dim=1),
        nn.LogSoftmax(dim=-1),
        lambda z: torch.sigmoid(1000 * z).flatten(),
        lambda z: (z[:, :2].tanh(), z, nn.functional.softmax(z.view(1, 2, 2), dim=1)),
    ],
)
def test_modules_and_functions(tail):
    module, X = Ending(tail), np.random.default_rng(0).normal(size=(3, 3))
    model = en.from_torch(module)
    for x, got in zip(torch.tensor(X), model.evaluate(X), strict=True):
        parts = torch.utils._pytree.tree_leaves(module.double()(x[None]))
        assert got == pytest.approx(torch.cat([part.ravel() for part in parts]).detach().numpy(), abs=1e-9)


def test_a_hidden_one_is_refused():
    with pytest.raises(ValueError, match="a tanh is read only as the last step"):
        en.from_torch(Ending(nn.Sequential(nn.Tanh(), nn.Linear(4, 2))))


@pytest.mark.parametrize("kind", [nn.Softmax, nn.LogSoftmax])
def test_one_along_the_batch_is_refused(kind):
    for dim in (0, -2):
        with pytest.raises(ValueError, match=r"which is the batch.*dim=-1"):
            en.from_torch(Ending(kind(dim=dim)))
    module, point = Ending(lambda z: kind(dim=0)(z.flatten())), [1.0, -2.0, 0.5]
    wanted = module(torch.tensor(point)).detach().numpy()
    assert en.from_torch(module).evaluate([point])[0] == pytest.approx(wanted, abs=1e-6)
