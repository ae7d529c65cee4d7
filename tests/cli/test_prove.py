import json
import runpy
import subprocess
import sys
from base64 import b64decode
from html.parser import HTMLParser
from pathlib import Path

import pytest

import exactnets as en
from exactnets.cli.main import main
from exactnets.reporting import scripts
from exactnets.reporting.scripts import bundled

HEAD = "import exactnets as en\nx, = en.variables('x')\nn = en.size('n')\n"


def run(tmp_path, capsys, body, *options):
    script = tmp_path / "mine.py"
    script.write_text(HEAD + body)
    status = main(["prove", str(script), *options])
    return status, *capsys.readouterr()


def test_the_bundled_proofs_hold_and_their_certificates_check(tmp_path, capsys):
    assert main(["prove", "--json", "--certificates", str(tmp_path)]) == 0
    rows = {row["statement"]: row for row in json.loads(capsys.readouterr().out)}
    assert rows["Lemma 3: for all a < b and tau > 0"]["scope"] == "all sizes: length of x"
    assert rows["Lemma 3: saved nets"]["scope"] == "listed nets only: inputs 1, 2, 11, 784; depth 2"
    assert rows["Lemma 4: zero if a factor is"]["scope"] == "all sizes: length of rest, n"
    breaks = runpy.run_path(Path(__file__).parents[1] / "reporting" / "test_rows_can_fail.py")["BREAKS"]
    can_fail = tuple(name for *_, names in breaks for name in names)
    for row in rows.values():
        assert row["verdict"] in ("proved", "cited") or row["statement"].startswith(can_fail)
        assert bool(row["certificates"]) or row["verdict"] != "proved"
        for certificate in row["certificates"][:1]:
            assert main(["check", certificate, "--reference"]) == 0


def test_the_summary_has_a_line_for_each_statement_and_hides_no_fault(tmp_path, capsys, monkeypatch):
    body = """
en.report("A: in part", en.Evidence("cited", "elsewhere"))
en.report("A: mostly", en.prove(2**n >= 1), up_to="a limit")
en.report("A: once", en.prove(x <= x))
en.report("[b]B: true", en.prove(2**n >= 1))
en.report("[b]B: false", en.prove(x <= 0))
en.report("C", en.Evidence("measured", "once", True))
"""
    (script := tmp_path / "mine.py").write_text(HEAD + body)
    monkeypatch.setattr(scripts, "index", lambda: ({script: "Paper"}, {("Paper", "C"): "a title"}))
    assert main(["prove"]) == 1
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:4] == ["Paper", "C a title measured", "A proved, all sizes [1] +1 cited", "[b]B refuted"]
    assert "[1] up to a limit" in lines
    assert main(["prove", "--all"]) == 1
    assert "A: once" in capsys.readouterr().out


def test_every_script_is_listed():
    folder = bundled()[0].parent
    assert sorted([*bundled(), folder / "saving.py"]) == sorted(folder.rglob("*.py"))


def test_a_bundled_script_takes_the_results_of_an_earlier_one(tmp_path):
    bodies = {
        "first": "import random\nmark = str(random.random())",
        "other": "mark = 'other'",
        "last": "from first import mark",
    }
    paths = [tmp_path / f"{name}.py" for name in bodies]
    for path, body in zip(paths, bodies.values(), strict=True):
        path.write_text(f"{HEAD}\n{body}\nen.report(mark, en.Evidence('cited', 'here'))")
    for run in (scripts.run_together, scripts.run_apart):
        first, other, last = ([row.name for row, _ in rows] for rows in run(paths))
        assert first == last != other == ["other"]


def test_a_script_runs_under_plain_python(tmp_path):
    script = next(path for path in bundled() if path.name == "spike.py")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, cwd=tmp_path, check=True)
    assert done.stdout == "Lemma 3: (26), for all tau > 0: proved (all sizes: length of z)\n"
    (tmp_path / "false.py").write_text(HEAD + "en.report('mine', en.prove(x <= 0))")
    assert subprocess.run([sys.executable, tmp_path / "false.py"], capture_output=True).returncode == 1


@pytest.mark.parametrize(
    ("body", "status", "shown"),
    [
        ("print('noise'); en.prove(en.relu(x) >= x)", 0, "mine.py:4"),
        ("en.report('[bold]mine', en.prove(en.relu(x) >= x))", 0, "[bold]mine"),
        ("en.report('mine', en.prove(en.relu(x) <= x))", 1, "refuted"),
        ("en.report('mine', en.Evidence('computed', 'one net', False))", 1, "failed"),
        ("en.report('mine', en.prove(n >= 1, on=n > 0))", 0, "sizes that meet its conditions"),
        ("en.report('mine', [en.prove(en.power(2, n) >= 1), en.prove(x <= x)])", 0, "fixed size"),
        (
            "en.report('mine', en.prove(n**2 != 2 * en.size('m') ** 2, on=n >= 1, timeout=1))",
            3,
            "unknown",
        ),
    ],
)
def test_a_users_script(tmp_path, capsys, body, status, shown):
    outcome, out, _ = run(tmp_path, capsys, body)
    assert outcome == status and shown in out and "noise" not in out and "all sizes" not in out


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("en.prove(x <= 0.25)", 'en.Q("0.25")'),
        ("en.prove(0 <= x <= 1)", "(a <= b) & (b <= c)"),
        ("en.prove(x <=", "not a Python script"),
        ("", "proves nothing"),
    ],
)
def test_a_bad_script_gets_one_line(tmp_path, capsys, body, cause):
    status, out, err = run(tmp_path, capsys, body)
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err


def test_a_missing_script(tmp_path, capsys):
    assert main(["prove", str(tmp_path / "none.py")]) == 2
    assert "No such file" in capsys.readouterr().err


def test_the_report_is_whole_and_keeps_names_as_text(tmp_path, capsys):
    body = """
y = en.variable("<script>alert(1)</script>&#x3C;")
en.report("<b>true</b>", en.prove(en.relu(y) >= y))
en.report("false", en.prove(x * x <= x, on=en.box({x: (0, 2)})))
en.report("seen", en.Evidence("measured", "<i>once</i>"), picture=lambda ax: "<u>blank</u>")
"""
    assert run(tmp_path, capsys, body, "--report", str(tmp_path / "page.html"))[0] == 1
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed((tmp_path / "page.html").read_text(encoding="utf-8"))
    names = [tag for tag, _ in tags]
    assert not {"script", "b", "i", "u", "link"} & set(names)
    assert (names.count("img"), names.count("math")) == (3, 6)  # Two statements of three lines each.
    assert all(a.get("src", a.get("href", "#")).startswith(("data:", "#")) for _, a in tags)
    (link,) = [attributes for _, attributes in tags if attributes.get("download", "").endswith(".cert")]
    (tmp_path / link["download"]).write_bytes(b64decode(link["href"].partition(",")[2]))
    assert main(["check", str(tmp_path / link["download"]), "--reference"]) == 0


def test_a_rerun_touches_certificates_only_and_leaves_no_old_one(tmp_path, capsys):
    folder, body = (
        tmp_path / "out",
        "en.report('a', en.prove(x <= x + {0})); en.report('b', en.prove(x - {0} <= x))",
    )
    assert run(tmp_path, capsys, body.format(1), "--certificates", str(folder))[0] == 0
    (folder / "01-a.cert").write_text("mine")
    status, out, err = run(tmp_path, capsys, body.format(2), "--certificates", str(folder))
    assert status == 2 and "proved" in out and "01-a.cert" in err
    assert en.Certificate.load(folder / "02-b.cert").proves((x := en.variable("x")) - 2 <= x)
    assert run(tmp_path, capsys, body.format(-1), "--certificates", str(folder))[0] == 1
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"01-a.cert": "mine"}


def test_a_faulty_script_leaves_no_files(tmp_path, capsys):
    options = "--report", str(tmp_path / "page.html"), "--certificates", str(tmp_path / "certificates")
    assert run(tmp_path, capsys, "en.prove(x <= x); en.prove(x <= 0.5)", *options)[0] == 2
    assert [path.name for path in tmp_path.iterdir()] == ["mine.py"]


def test_a_script_cut_before_its_first_claim_leaves_no_table(tmp_path, capsys):
    (tmp_path / "cut.py").write_text(HEAD)
    status, out, err = run(tmp_path, capsys, "en.prove(x <= x)", str(tmp_path / "cut.py"))
    assert (status, out, err.count("\n")) == (2, "", 1) and "cut.py" in err
