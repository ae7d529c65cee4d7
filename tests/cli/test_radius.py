import json

import pytest

import exactnets as en
from exactnets.cli.main import main


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    en.Net.from_layers([([[1, 2], [0, 0]], [0, 1])]).save("net.json")
    (tmp_path / "points.csv").write_text("a,b\n1,1\n0.1,0\n")


def test_it_prints_the_radius_and_saves_a_certificate(capsys):
    assert main(["radius", "net.json", "1,1", "--certificate", "r.cert", "--workers", "2"]) == 0
    assert capsys.readouterr().out == "robust radius 2/3\n"
    assert main(["check", "r.cert"]) == 0
    assert "1/3 < x1 < 5/3" in capsys.readouterr().out


def test_json_has_the_witness(capsys):
    options = ["--row", "2", "--norm", "1", "--within", "-1", "0.4", "--json", "--workers", "1"]
    assert main(["radius", "net.json", "points.csv", *options]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found | {"seconds": 0} == {
        "status": "exact",
        "low": "1/2",
        "high": "1/2",
        "witness": ["1/5", "2/5"],
        "seconds": 0,
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["points.csv"], "pick one with --row"),
        (["points.csv", "--row", "3"], "from 1 to 2"),
        (["missing.csv"], "neither a file nor numbers"),
        (["1,2,3"], "takes 2 inputs"),
        (["1,1", "--certificate", "net.json"], "would overwrite"),
    ],
)
def test_bad_input(capsys, arguments, message):
    assert main(["radius", "net.json", *arguments, "--workers", "1"]) == 2
    assert message in capsys.readouterr().err
