import numpy as np
import pytest

import exactnets as en
from exactnets.formats.models import as_net

torch = pytest.importorskip("torch")
nn = torch.nn
X = np.random.default_rng(0).normal(size=(20, 4)).astype("float32")


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.inner, self.outer = nn.Linear(4, 4), nn.Linear(8, 2, bias=False)
        self.register_buffer("mean", torch.randn(4))

    def forward(self, x):
        x = (x.view(x.size(0), -1) - self.mean) / 3
        h = nn.functional.leaky_relu(self.inner(x), 0.2)
        h += x
        left, right = h.chunk(2, dim=1)
        parts = [h[:, [3, 0, 1]].clamp(-0.3, 0.2), torch.maximum(left, -right), 1 - 2 * x[:, 1:3].abs()]
        return self.outer(torch.cat([*parts, h.mean(1, keepdim=True)], 1)) + x[:, 0].unsqueeze(1)


def assert_agrees(net, module):
    wanted = module.eval()(torch.from_numpy(X)).detach().numpy()
    assert net.evaluate(X).reshape(wanted.shape) == pytest.approx(wanted, abs=1e-5)


def test_a_sequential_keeps_its_weights_and_its_mode():
    module = nn.Sequential(nn.Linear(4, 3), nn.ReLU(inplace=True), nn.Dropout(), nn.Linear(3, 1)).double()
    layers = [(part.weight.detach().numpy(), part.bias.detach().numpy()) for part in module[::3]]
    assert as_net(module) == en.Net.from_layers(layers)
    assert module.training


def test_a_module_with_skips():
    assert_agrees(en.from_torch(Residual()), Residual())


def test_other_layers():
    torch.manual_seed(0)
    module = nn.Sequential(nn.Flatten(), nn.BatchNorm1d(4), nn.Linear(4, 3), nn.PReLU(3), nn.ReLU6())
    module(torch.randn(9, 4))
    net = en.from_torch(module, shape=(2, 2))
    assert_agrees(net, module)
    assert not net.is_rational


def test_refusals():
    with pytest.raises(ValueError, match="unsupported operator tanh at the submodule '1'"):
        en.from_torch(nn.Sequential(nn.Linear(2, 2), nn.Tanh()))
    with pytest.raises(ValueError, match="give shape="):
        en.from_torch(nn.ReLU())
    with pytest.raises(ValueError, match=r"sample of shape \(3,\)"):
        en.from_torch(nn.Linear(2, 2), shape=3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dynamo", [False, True])
def test_what_torch_onnx_writes(tmp_path, dynamo):
    if dynamo:
        pytest.importorskip("onnxscript")
    module, path = Residual().eval(), tmp_path / "net.onnx"
    options = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}, "dynamo": dynamo}
    torch.onnx.export(module, (torch.from_numpy(X),), path, **options)
    assert_agrees(en.load(path), module)
