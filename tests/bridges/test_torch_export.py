import copy
import io
import pickle
from fractions import Fraction

import numpy as np
import pytest

import exactnets as en
from exactnets.checker.tensors import Axis
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import KINDS, Affine, Bumps, Conv, Max, Relu, Root
from exactnets.nets.squashed import Squashed
from exactnets.numeric.export import RoundedWeights
from exactnets.numeric.tolerances import InaccurateExport

torch = pytest.importorskip("torch")
torch_blocks = pytest.importorskip("exactnets.bridges.torch_blocks")
pytestmark = pytest.mark.filterwarnings("error::exactnets.numeric.export.RoundedWeights")
RANDOM = np.random.default_rng(0)


def floats(*shape, share=1):
    return ExactArray(shape, RANDOM.normal(size=shape).astype("float32") * (RANDOM.random(shape) < share))


DENSE = en.Net.from_layers([(floats(5, 3), floats(5)), (floats(4, 5), floats(4))])
IMAGE = (Axis(4, 4, 3, before=1), Axis(3, 2, 2))
NETS = {
    "dense": DENSE,
    "skips": en.Net(
        3,
        (
            Affine(((0, floats(300, 3)),), floats(300)),
            Relu(1),
            Affine((), floats(300)),
            Affine(
                (
                    (2, floats(300, 300, share=0.01)),
                    (1, floats(300).diagonal()),
                    (3, ExactArray.identity(300)),
                ),
                floats(300),
            ),
            Affine(((4, floats(2, 300)), (0, floats(2, 3)), (0, floats(2, 3))), floats(2)),
        ),
    ),
    "image": en.Net(
        24,
        (
            Conv(0, 2, IMAGE, floats(4, 6), floats(4), 2),
            Affine(((1, ExactArray.identity(32)),), ExactArray([32], np.ones(32))),
            Root(2, floats(32), floats(32)),
            Max(3, 4, (Axis(4, 2, 2, 2), Axis(2, 1, 2))),
        ),
    ),
    "bumps": en.Net(
        2,
        (
            Bumps(floats(30, 2), floats(30, 2), Fraction(1, 2), compact=False),
            Affine(((1, floats(1, 2)), (0, floats(1, 2))), floats(1)),
        ),
    ),
}


def assert_agrees(module, net, tolerance=1e-9):
    X = np.random.default_rng(1).normal(size=(40, net.n_inputs)).astype("float32")
    got = module(torch.tensor(X).to(next(module.parameters(), torch.zeros(0)).dtype)).detach().numpy()
    assert got == pytest.approx(net.evaluate(X).reshape(len(X), -1), tolerance, tolerance)


def test_every_kind_of_block_has_a_module():
    assert set(torch_blocks.MODULES) == set(KINDS.values())


@pytest.mark.parametrize("name", NETS)
def test_a_net_of_floats_comes_back_block_for_block(name):
    net = NETS[name]
    assert_agrees(net.to_torch(torch.float32), net, 1e-4)
    assert_agrees(module := pickle.loads(pickle.dumps(net.to_torch())), net)
    assert en.from_torch(module).blocks == net.blocks
    assert_agrees(module, net)


@pytest.mark.parametrize("part", [2**21, 64])
@pytest.mark.parametrize("name", NETS)
def test_gradients_match_differences(monkeypatch, name, part):
    module = NETS[name].to_torch()
    monkeypatch.setattr(torch_blocks, "_PART_FLOATS", part)
    assert_agrees(module, NETS[name])
    torch.manual_seed(0)
    x = torch.randn(30, NETS[name].n_inputs, dtype=torch.float64, requires_grad=True)
    # The check disturbs its arguments in place, which is how the module sees the parameters move.
    arguments = x, *module.parameters()
    assert torch.autograd.gradcheck(lambda x, *_: module(x), arguments, fast_mode=True)
    assert torch.autograd.gradgradcheck(lambda x, *_: module(x), arguments, fast_mode=True)


@pytest.mark.parametrize("seed", range(40))
def test_windows_of_any_geometry(seed):
    random = np.random.default_rng(seed)
    lows, highs = [1, 1, 1, 1, 1, -2, 1], [5, 4, 4, 3, 3, 4, 3]
    axes = tuple(Axis(*random.integers(lows, highs).tolist()) for _ in range(seed % 4 + 1))
    size, taps = 4 * np.prod([a.side for a in axes]).item(), np.prod([a.width for a in axes]).item()
    full = tuple(
        a._replace(windows=a.side, stride=a.spacing, before=seed % a.width * a.dilation) for a in axes
    )
    for block in (Conv(0, 4, axes, floats(6, 2 * taps), floats(6), 2), Max(0, 4, full)):
        assert_agrees((net := en.Net(size, (block,))).to_torch(), net)


def test_shapes():
    module, x = NETS["image"].to_torch(), torch.randn(6, 24, dtype=torch.float64)
    assert torch.equal(module(x.view(6, 2, 4, 3)), y := module(x))
    assert torch.equal(module(x.view(2, 3, 24)), y.view(2, 3, 8)) and module(x[0]).shape == (8,)
    for net in NETS.values():
        assert net.to_torch()(torch.zeros(0, net.n_inputs, dtype=torch.float64)).shape == (0, net.n_outputs)
    with pytest.raises(ValueError, match=r"takes 24 inputs, got a tensor of shape \(12, 12\)"):
        module(x.view(12, 12))


def test_rounding_is_told_and_straying_is_refused():
    third = en.Net.from_layers([([[en.Q(1, 3)]], [0])])
    with pytest.warns(RoundedWeights) as caught:
        assert en.from_torch(third.to_torch())(3) == 3 * Fraction(1 / 3)
    assert caught[0].filename == __file__
    cancelling = en.Net.from_layers([([[1], [0]], [2**30, 2**30]), ([[1, -1]], [0])])
    with pytest.raises(InaccurateExport, match="in float32 this net gives"):
        cancelling.to_torch("float32")
    cancelling.to_torch("float32", on=[(2**28, 2**29)])
    with pytest.raises(InaccurateExport, match="too large for float32"):
        en.Net.from_layers([([[2**200]], [0])]).to_torch("float32")
    with pytest.raises(ValueError, match="dtype must be"):
        DENSE.to_torch(torch.float16)


def test_thin_bumps_at_decimal_centres_keep_their_place():
    bumps = Bumps(ExactArray.of([["0.1"], ["0.7"]], 2, "centres"), floats(2, 1), Fraction(1, 2**45))
    net = en.Net(1, (bumps,))
    with pytest.warns(RoundedWeights):
        module = net.to_torch()
    ramp = 0.7 + 1.25 * 2.0**-45
    assert module(torch.tensor([ramp], dtype=torch.float64)).item() == pytest.approx(float(net([ramp])), 1e-9)


@pytest.mark.parametrize("tau", [Fraction(1, 64), Fraction(1, 4), Fraction(2)])
def test_the_search_for_near_bumps_misses_none(monkeypatch, tau):
    random = np.random.default_rng(0)
    centres = random.integers(0, 4, (200, 6)) / 4
    net = en.Net(6, (Bumps(ExactArray.of(centres, 2, "centres"), floats(200, 2), tau),))
    module, X = net.to_torch(), centres + random.uniform(-1.2, 1.2, centres.shape) * float(tau)
    monkeypatch.setattr(torch_blocks, "_PART_FLOATS", 1000)
    assert module(torch.tensor(X)).detach().numpy() == pytest.approx(net.written_out.evaluate(X), abs=1e-8)
    assert module(torch.full((6,), np.nan, dtype=torch.float64)).isnan().all()


def test_the_backward_pass_of_bumps_keeps_no_table_of_points_by_bumps():
    centres = floats(1000, 5)
    module, sizes = en.Net(5, (Bumps(centres, floats(1000, 1), Fraction(1, 2**10)),)).to_torch(), []
    with torch.autograd.graph.saved_tensors_hooks(lambda kept: sizes.append(kept.numel()), lambda _: None):
        module(torch.tensor(centres.spread(centres.floats), requires_grad=True))
    assert 0 < sum(sizes) < 10 * centres.size


@pytest.mark.parametrize("name", NETS)
def test_training_shows_in_the_net_that_comes_back(name):
    module, file = NETS[name].to_torch(), io.BytesIO()
    module(torch.ones(2, NETS[name].n_inputs, dtype=torch.float64)).square().sum().backward()
    torch.optim.SGD(module.parameters(), 1e-3).step()
    torch.save(module.state_dict(), file)
    (other := NETS[name].to_torch()).load_state_dict(torch.load(io.BytesIO(file.getvalue())))
    assert_agrees(module, trained := en.from_torch(other))
    assert trained.blocks != NETS[name].blocks


def test_hooks_replaced_methods_and_surroundings_are_read():
    module = DENSE.to_torch()
    module.blocks[0].register_forward_hook(lambda _, inputs, output: 2 * output)
    module.blocks[1].forward = torch.abs
    assert_agrees(module, en.from_torch(module))
    torch.manual_seed(0)
    around = [
        torch.nn.Linear(3, 4),
        torch.nn.Unflatten(1, (2, 2)),
        NETS["bumps"].to_torch(),
        torch.nn.Flatten(),
    ]
    assert_agrees(module := torch.nn.Sequential(*around).double(), en.from_torch(module))


@pytest.mark.parametrize("heads", ["softmax", "tanh", [("log_softmax", [3, 0]), ("sigmoid", [1])]])
def test_heads_and_names_come_back(heads):
    model = Squashed(DENSE.with_input_names(["a", "b", "c"]), heads)
    assert_agrees(module := copy.deepcopy(model.to_torch()), model)
    assert (back := en.from_torch(module)) == model and back.input_names == ("a", "b", "c")
