"""The commands around Lean. A stand-in plays Lean here; tests/lean runs the real one."""

import gzip
import json
import re
import sys
from base64 import b64decode
from pathlib import Path

import pytest

import exactnets as en
from exactnets.cli.main import main
from exactnets.lean.running import SETTING
from exactnets.reporting import page

x, n = en.variable("x"), en.size("n")
STAND_IN = """
import json, sys, time
if sys.argv[1] == "--version":
    sys.exit(print("Lean (version 4.33.0, any)"))
text = open(sys.argv[-1], encoding="utf-8").read()
time.sleep(60 * ("slowly" in text))
if "wrongly" in text:
    sys.exit(print(json.dumps({"severity": "error", "pos": {"line": 7}, "data": "no"})) or 1)
print(json.dumps({"severity": "information", "data": "'ExactNets.claim_holds' depends on axioms: [propext]"}))
"""


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    (path := tmp_path / "lean").write_text(f"#!{sys.executable} -S{STAND_IN}")
    path.chmod(0o755)
    monkeypatch.setenv(SETTING, str(path))


@pytest.fixture
def no_lean(tmp_path, monkeypatch):
    monkeypatch.delenv(SETTING, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))


def saved(tmp_path, claim):
    en.prove(claim).certificate.save(path := tmp_path / "claim.cert")
    return str(path)


def test_a_file_is_written_without_lean_and_only_of_a_proof_that_holds(tmp_path, capsys, no_lean):
    path, out = saved(tmp_path, n + 7 > 0), tmp_path / "Claim.lean"
    assert main(["lean", path, "-o", str(out)]) == 0
    assert out.read_text(encoding="utf-8") == en.Certificate.load(path).to_lean()
    assert main(["check", path, "--lean"]) == 2 and "conda-forge" in capsys.readouterr().err
    assert main(["lean", path, "-o", path]) == 2 and ".lean file" in capsys.readouterr().err

    out.write_text("mine")
    assert main(["lean", path, "-o", str(out), "--timeout", "1e-9"]) == 3
    Path(path).write_text(Path(path).read_text().replace('"sum","7"', '"sum","-7"'))
    assert main(["lean", path, "-o", str(out)]) == 1 and "rejected" in capsys.readouterr().out
    assert main(["lean", saved(tmp_path, en.exp(x) > 0), "-o", str(out)]) == 2
    assert "function exp" in capsys.readouterr().err and out.read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "status", "verdict", "said"),
    [
        ("x", 0, "accepted", "propext"),
        ("wrongly", 1, "rejected", "line 7"),
        ("slowly", 3, "undecided", "running Lean"),
    ],
)
def test_check_gives_one_verdict(tmp_path, capsys, stand_in, name, status, verdict, said):
    command = [
        "check",
        saved(tmp_path, en.size(name) + 1 > 0),
        "--lean",
        "--timeout",
        "1" if status == 3 else "60",
    ]
    assert main(command) == status
    assert (out := capsys.readouterr().out).startswith(verdict) and said in out
    assert main([*command, "--json"]) == status
    assert json.loads(out := capsys.readouterr().out)["verdict"] == verdict and said in out


def test_check_does_not_accept_what_lean_has_not_seen(tmp_path, capsys, stand_in):
    assert main(["check", saved(tmp_path, en.exp(x) > 0), "--lean", "--json"]) == 3
    assert json.loads(capsys.readouterr().out)["lean"]["verdict"] == "refused"


def prove(tmp_path, claims, *options):
    rows = "".join(
        f"en.report({name!r}, en.prove({claim}))\n" for name, claim in zip("abcd", claims, strict=False)
    )
    (script := tmp_path / "mine.py").write_text(f"import exactnets as en\nn = en.size('n')\n{rows}")
    return main(["prove", str(script), *map(str, options)])


def test_prove_accounts_for_every_row_and_touches_only_its_own_files(tmp_path, capsys, stand_in):
    folder, smooth = tmp_path / "out", "en.exp(en.variable('x')) > 0"
    assert prove(tmp_path, ["n + 1 > 0", "n + 2 > 0", smooth], "--lean", folder) == 0
    assert re.search(r"accepted 2 of 3 .*\n1 refused: the function exp.*\n  03-c\n", capsys.readouterr().out)
    assert prove(tmp_path, ["n < 0", "en.size('wrongly') + 1 > 0", smooth], "--lean", folder, "--json") == 1
    found = [
        [(own["verdict"], own["file"]) for own in row["lean"]] for row in json.loads(capsys.readouterr().out)
    ]
    assert found == [[], [("rejected", str(folder / "02-b.lean"))], [("refused", None)]]
    assert [path.name for path in folder.iterdir()] == ["02-b.lean"]

    assert prove(tmp_path, ["en.size('wrongly') + 1 > 0"], "--lean", folder) == 1
    assert prove(tmp_path, ["en.size('slowly') + 1 > 0"], "--lean", folder, "--lean-timeout", 1) == 3
    for path in folder.iterdir():
        path.write_text("mine")
    assert prove(tmp_path, ["n + 1 > 0", smooth], "--lean", folder) == 2
    assert "01-a.lean" in capsys.readouterr().err
    assert [path.read_text() for path in folder.iterdir()] == ["mine"] * 2


def test_the_report_offers_each_file_or_says_why_not(tmp_path, monkeypatch, no_lean):
    claims, path = ["n + 1 > 0", "en.exp(en.variable('x')) > 0"], tmp_path / "page.html"
    monkeypatch.setattr(page, "MAX_PLAIN_LEAN_BYTES", 0)
    assert prove(tmp_path, claims, "--report", path) == 0
    text = path.read_text(encoding="utf-8")
    (data,) = re.findall(r'download="01-a.lean.gz" href="[^,]*,([^"]*)"', text)
    assert gzip.decompress(b64decode(data)).decode() == en.prove(n + 1 > 0).certificate.to_lean()
    assert re.search("There is no Lean file: the function exp", text) and "Lean accepted" not in text
    monkeypatch.setattr(page, "MAX_ALL_LEAN_BYTES", 100)
    assert prove(tmp_path, claims[:1], "--report", path) == 0
    assert re.search(
        r"too large.\s+To write it, run <code>exactnets lean 01-a.cert", path.read_text(encoding="utf-8")
    )
