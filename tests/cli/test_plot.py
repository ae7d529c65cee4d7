import pytest
from matplotlib.figure import Figure

import exactnets as en
from exactnets import constructions as c
from exactnets.cli.main import main

x, y, z = en.variables("x y z")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    en.Net.from_expr(c.square(x, 1), [x]).save("square.json")
    en.Net.from_expr(c.gate(x, y, 0), [x, y]).save("gate.json")
    en.Net.from_expr([en.maximum(x, y, z), x], [x, y, z]).save("wide.json")
    return tmp_path


@pytest.fixture
def draw(monkeypatch):
    """Runs the command and returns the Axes that it would save."""
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure))

    def run(line):
        assert main(["plot", "-o", "out.png", *line.split()]) == 0
        return figures[-1].axes[0]

    return run


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.svg", b"<?xml")])
def test_the_suffix_names_the_format(folder, name, start):
    assert main(["plot", "square.json", "-o", name]) == 0
    assert (folder / name).read_bytes().startswith(start)


def test_against_a_step_up_to_pi(draw):
    ax = draw("square.json --box (-pi) pi/2 --against 10*heaviside(x-1) --error")
    assert ax.get_xlim() == pytest.approx((-3.14159265, 1.57079633))
    assert ax.lines[-1].get_xydata().tolist() == [pytest.approx([1, -9])]


def test_against_a_formula_or_a_net(draw):
    assert draw("square.json --box 0 1 --against x^2 --error").lines[-1].get_ydata() == [1 / 16]
    assert draw("gate.json --against x1*y").images[0].norm.vmax == 1 / 4
    net, target = draw("square.json --against square.json").lines
    assert net.get_xydata().tolist() == target.get_xydata().tolist()
    assert net.get_label() != target.get_label()


def test_slices(draw):
    line = draw("wide.json --slice -1,1/2,0 e3 --box -1/2 2 --output 1").lines[0]
    assert line.get_xydata().tolist() == [[-0.5, 0.5], [0.5, 0.5], [2, 2]]
    ax = draw("wide.json --slice 0 e1 e2 --regions --box -1 1 -2 2")
    assert (ax.get_title(), ax.get_ylim()) == ("3 linear pieces", (-2, 2))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("wide.json", "--slice 0 e1 e2"),
        ("wide.json --slice 0 e4", "e1 to e3"),
        ("wide.json --slice 0 1,2", "2 entries"),
        ("wide.json --slice 0 0", "is zero"),
        ("wide.json --slice 0 e1 e2", "--output"),
        ("square.json --box 0 1 2", "LOW HIGH"),
        ("square.json --box 1 0", "swap the ends"),
        ("square.json --against y", "unknown name"),
        ("square.json --against log(x)", "log"),
        ("square.json --against gate.json", "takes 2 inputs"),
        ("square.json --against lost.json", "lost.json"),
        ("square.json --error", "--against"),
        ("square.json -o out.bmp", ".png"),
    ],
)
def test_bad_input_keeps_the_old_file(folder, capsys, line, message):
    (folder / "out.png").write_text("old")
    assert main(["plot", "-o", "out.png", *line.split()]) == 2
    assert message in capsys.readouterr().err
    assert (folder / "out.png").read_text() == "old"
