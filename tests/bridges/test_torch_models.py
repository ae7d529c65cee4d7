import copy

import numpy as np
import pytest

import exactnets as en
from exactnets.formats.models import as_net

torch = pytest.importorskip("torch")
nn = torch.nn
parametrizations, parametrize = nn.utils.parametrizations, nn.utils.parametrize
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
    assert as_net(module).blocks == en.Net.from_layers(layers).blocks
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


class Function(nn.Module):
    def __init__(self, function, **buffers):
        super().__init__()
        self.function = function
        for name, value in buffers.items():
            self.register_buffer(name, value)

    def forward(self, x):
        return self.function(x, *self.buffers())


def test_roots_of_buffers_stay_exact():
    net = en.from_torch(Function(lambda x, a: x * a.rsqrt() / (a + 1).sqrt(), a=torch.tensor([2.0])), shape=1)
    assert abs(net(1) * net(1) - en.Q(1, 6)) < en.Q(1, 2**500)


def test_a_closure_is_read_in_evaluation_mode():
    module = nn.Module()
    module.forward = lambda x: x * (2 if module.training else 1)
    assert en.from_torch(module, shape=1)(1) == 1 and module.training


@pytest.mark.filterwarnings("ignore")
def test_computed_weights_are_read_and_left_alone():
    from torch.nn.utils import prune, remove_weight_norm, weight_norm

    torch.manual_seed(0)
    module = nn.Sequential(nn.Linear(4, 3), nn.ReLU(), nn.Linear(3, 3), nn.BatchNorm1d(3), nn.Linear(3, 2))
    prune.l1_unstructured(module[0], "weight", amount=0.5)
    state, weight, seed = copy.deepcopy(module.state_dict()), module[0].weight, torch.get_rng_state()
    net = en.from_torch(module)
    assert module[0].weight is weight and module[3].training and torch.equal(seed, torch.get_rng_state())
    assert all(torch.equal(value, state[name]) for name, value in module.state_dict().items())
    assert_agrees(net, module)
    weight_norm(module[2])
    assert_agrees(en.from_torch(module), module)
    remove_weight_norm(module[2])
    assert_agrees(en.from_torch(module), module)


class Symmetric(nn.Module):
    def forward(self, weight):
        return weight.triu() + weight.triu(1).T


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "change",
    [
        parametrizations.weight_norm,
        lambda layer: parametrizations.weight_norm(layer, dim=1),
        lambda layer: parametrizations.weight_norm(layer, dim=None),
        parametrizations.spectral_norm,
        nn.utils.spectral_norm,
    ],
)
@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (lambda: nn.Linear(4, 3), (4,)),
        (lambda: nn.Linear(2, 1, bias=False), (2, 2)),
        (lambda: nn.Conv1d(4, 6, 3, padding=2, groups=2), (4, 1)),
        (lambda: nn.ConvTranspose2d(4, 6, 2, groups=2), (4, 1, 1)),
    ],
)
def test_normalized_weights(change, layer, shape):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Unflatten(1, shape), change(layer()), nn.ReLU(), nn.Flatten())
    for parameter in module.parameters():
        parameter.data.normal_()
    assert_agrees(en.from_torch(module, shape=4), module)


def test_a_weight_norm_is_the_true_root():
    layer = parametrizations.weight_norm(nn.Linear(2, 1, bias=False))
    layer.parametrizations.weight.original0.data.fill_(3)
    layer.parametrizations.weight.original1.data = torch.tensor([[1.0, 2.0]])
    value = en.from_torch(layer)(1, 1)
    assert abs(value * value - en.Q(81, 5)) < en.Q(1, 2**500)


def test_other_parametrizations():
    layer = parametrize.register_parametrization(nn.Linear(4, 4), "weight", Symmetric())
    assert_agrees(en.from_torch(layer), layer)
    for layer in (
        parametrizations.orthogonal(nn.Linear(4, 4)),
        parametrize.register_parametrization(nn.Linear(4, 4), "weight", nn.Softplus()),
    ):
        with pytest.raises(ValueError, match="remove_parametrizations"):
            en.from_torch(layer)
    with pytest.raises(ValueError, match="only the 1-norm is piecewise linear"):
        en.from_torch(Function(lambda x: x.norm(dim=1)), shape=2)
    assert en.from_torch(Function(lambda x: x.norm(1, dim=1)), shape=2)(-2, 3) == 5


class Several(nn.Module):
    def forward(self, state, action, unused=None, *, gain=None):
        cost = state.flatten(1).sum(1) - 10 * action.flatten(1)[:, -1].relu()
        return cost if gain is None else {"cost": cost + 100 * gain.sum(), "both": (action, state)}


@pytest.mark.parametrize("shape", [(2, 3), [(2, 1), 3], {"action": (1, 3), "state": 2}])
def test_several_arguments_are_joined_in_the_order_of_the_signature(shape):
    net = en.from_torch(Several(), shape=shape)
    assert net(1, 2, 3, 4, 5) == -47 and net.input_names is None


def test_arguments_of_one_number_name_the_inputs():
    net = en.from_torch(Several(), shape={"gain": (), "action": 1, "state": 1})
    assert net.input_names == ("state", "action", "gain") and net(1, 2, 3) == (281, 2, 1)
    assert en.from_torch(Several(), shape=[1, 1, 1]).input_names == ("state", "action", "unused")
    module = nn.Module()
    module.forward = lambda *parts: parts[0] - parts[1]
    net = en.from_torch(module, shape=[(1,), (1,)])
    assert net(5, 3) == 2 and net.input_names is None
    module.forward = lambda *, m, **parts: m + 10 * parts["z"] + 100 * parts["a"]
    net = en.from_torch(module, shape={"z": 1, "m": 1, "a": 1})
    assert net(1, 2, 3) == 321 and net.input_names == ("m", "z", "a")


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        (None, "several arguments; give the shape of each, as shape={'state'"),
        (2, "missing a required argument: 'action'"),
        ([1, 1, 1, 1], "too many positional"),
        ({"state": 1, "action": 1, "gian": 1}, "unexpected keyword argument 'gian'"),
        ([1, 0], "shape must be"),
    ],
)
def test_shapes_that_do_not_fit_the_arguments(shape, message):
    with pytest.raises(ValueError, match=message):
        en.from_torch(Several(), shape=shape)


@torch.library.custom_op("exactnets_tests::relu", mutates_args=())
def shifted(x: torch.Tensor) -> torch.Tensor:
    return x + 5


shifted.register_fake(torch.empty_like)
BYTES = torch.tensor([200], dtype=torch.uint8)


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (Function(lambda x: shifted(x)), "unsupported operator exactnets_tests::relu"),
        (Function(lambda x, a: x * (a + a), a=BYTES), "400, which uint8 cannot hold"),
        (Function(lambda x, a: x * (a + a), a=torch.tensor([True])), "2, which bool cannot hold"),
        (Function(lambda x: x.sum(1, dtype=torch.int64)), "casts to int64"),
        (Function(lambda x: x if torch.compiler.is_compiling() else x * 1.001), "does not compute the graph"),
        (Function(lambda x: x if torch.compiler.is_compiling() else x * np.nan), "is nan"),
    ],
)
def test_what_only_looks_like_a_net_is_refused(module, message):
    with pytest.raises(ValueError, match=message):
        en.from_torch(module, shape=2)


def deep(dtype, gain):
    torch.manual_seed(0)
    module = nn.Sequential(*[part for _ in range(30) for part in (nn.Linear(16, 16), nn.ReLU())])
    for layer in module[::2]:
        nn.init.normal_(layer.weight, std=gain / 8**0.5)
    return module.to(dtype)


@pytest.mark.parametrize(
    "module",
    [
        deep(torch.float32, 1),
        deep(torch.float32, 100),
        deep(torch.bfloat16, 1),
        Function(lambda x: x + 1e6 - 1e6),
        Function(lambda x: x * 1e-30 * 1e-30),
    ],
    ids=["deep", "overflowing", "bfloat16", "cancelling", "underflowing"],
)
def test_rounding_alone_is_no_reason_to_refuse(module):
    assert en.from_torch(module, shape=16).n_outputs == 16


def test_a_small_change_shows_through_a_deep_net():
    module = nn.Sequential(
        deep(torch.float32, 1), Function(lambda x: x * (1 if torch.compiler.is_compiling() else 1.01))
    )
    with pytest.raises(ValueError, match="does not compute the graph"):
        en.from_torch(module)


def test_refusals():
    with pytest.raises(ValueError, match="unsupported operator gelu at the submodule '1'"):
        en.from_torch(nn.Sequential(nn.Linear(2, 2), nn.GELU()))
    with pytest.raises(ValueError, match="give shape="):
        en.from_torch(nn.ReLU())
    with pytest.raises(ValueError, match=r"sample of shape \(3,\)"):
        en.from_torch(nn.Linear(2, 2), shape=3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dynamo", [False, True])
def test_what_torch_onnx_writes(tmp_path, dynamo):
    module, path = Residual().eval(), tmp_path / "net.onnx"
    options = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}, "dynamo": dynamo}
    torch.onnx.export(module, (torch.from_numpy(X),), path, **options)
    assert_agrees(en.load(path), module)
