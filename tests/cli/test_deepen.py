import json
import shlex
import time
from fractions import Fraction as F
from pathlib import Path

import pytest

import exactnets as en
from exactnets.cli import status
from exactnets.cli.main import main

TEACHER = en.Net.from_layers([([[1, -1], [1, 1]], [0, -1]), ([[0.5, 2]], [1])])
TABLE = "a;b;Label\n0,1;0,2;0,3\n1;2;5\n\n1,0;2;5\n-1;0,5;-2\n"
ROWS = {(F(1, 10), F(1, 5)): F(3, 10), (1, 2): 5, (-1, F(1, 2)): -2}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TEACHER.save("teacher.json")
    Path("t.csv").write_text(TABLE)


def deepen(*options):
    return main(["deepen", "teacher.json", "t.csv", "--target", "label", "--eps", "1e-2", *options])


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("method", ["product", "residual", "slab"])
def test_the_student_fits_and_the_printed_command_checks_it(capsys, method):
    assert deepen("-o", "my student.json", "--method", method, "--json") == 0
    facts = json.loads(capsys.readouterr().out)
    student = en.load("my student.json")
    assert {row: student(*row) for row in ROWS} == ROWS
    assert (facts["rows"], facts["repeats"], facts["separation"]) == (3, 1, "11/10")
    assert F(facts["bound"]) <= F(1, 100) and facts["domain"] == [["-1", "1"], ["1/5", "2"]]
    assert (facts["box"] is None) == (method != "product")
    assert set(files()) == {"teacher.json", "t.csv", "my student.json", "my student.cert"}
    assert main(shlex.split(facts["check"])[1:]) == 0


def test_rounded_weights_bring_the_exact_file_too(capsys):
    out = "s.npz"
    assert deepen("-o", out, "--certificate", "proof") == 0
    text, err = capsys.readouterr()
    assert f"s.json: {out} has rounded weights" in text and "1 merged" in text and not err
    assert text.endswith("exactnets check proof --network s.json\n")
    assert main(["check", "proof", "--network", "s.json"]) == 0
    assert main(["check", "proof", "--network", out]) == 1
    assert en.load(out).evaluate([list(map(float, row)) for row in ROWS]) == pytest.approx([0.3, 5, -2])


def test_an_exact_file_needs_no_second(capsys):
    assert deepen("-o", "s.onnx") == 0
    assert capsys.readouterr().out.endswith("exactnets check s.cert --network s.onnx\n")
    assert main(["check", "s.cert", "--network", "s.onnx"]) == 0 and "s.json" not in files()


@pytest.mark.parametrize("out", ["s.npz", "s.onnx", "s.json"])
@pytest.mark.parametrize("options", [[], ["--certificate", "proof"]])
def test_a_rerun_replaces_its_own_files(capsys, out, options):
    assert deepen("-o", out, *options) == 0
    before = files()
    assert deepen("-o", out, *options, "--eps", "1e-4") == 0
    assert {name for name, content in files().items() if content == before[name]} == {"teacher.json", "t.csv"}
    assert main(shlex.split(capsys.readouterr().out.partition("check with")[2].splitlines()[0])[1:]) == 0


@pytest.mark.parametrize("owner", ["a net", "notes", "another student", "a certificate"])
def test_files_that_were_not_named_are_kept(capsys, owner):
    if owner == "a net":
        TEACHER.save("s.json")
    elif owner == "notes":
        Path("s.cert").write_text("mine")
    else:
        deepen("-o", "s.json" if owner == "another student" else "s.onnx", "--eps", "1")
    before = files()
    for eps in ("1e-2", "1e-4"):
        capsys.readouterr()
        assert deepen("-o", "s.npz", "--eps", eps, "--json") == 0
        assert before.items() <= files().items()
        assert files().keys() - before == {"s.npz", "s-2.json", "s-2.cert"}
        assert main(shlex.split(json.loads(capsys.readouterr().out)["check"])[1:]) == 0


def test_a_rerun_that_is_exact_removes_the_old_exact_file():
    assert deepen("-o", "s.npz") == 0 and "s.json" in files()
    Path("t.csv").write_text("a,b,label\n0.5,0.25,1\n1,2,5\n")
    assert deepen("-o", "s.npz") == 0
    assert set(files()) == {"teacher.json", "t.csv", "s.npz", "s.cert"}


def test_an_earlier_student_is_kept_when_it_teaches(capsys):
    assert deepen("-o", "s.npz") == 0
    before = files()["s.json"]
    assert main(["deepen", "s.json", "t.csv", "--target", "label", "--eps", "1", "-o", "s.npz"]) == 0
    assert files()["s.json"] == before and "s-2.cert" in capsys.readouterr().out


def test_options_reach_the_construction(capsys):
    options = ["--p", "1", "--tau", "1/1000", "--steps", "2", "--distortion", "3"]
    assert deepen("-o", "s.json", *options) == 0
    expected = en.deepen(
        TEACHER, list(ROWS), list(ROWS.values()), eps=F(1, 100), p=1, tau=F(1, 1000), steps=2, distortion=3
    )
    (shown,) = [line.split()[1] for line in capsys.readouterr().out.splitlines() if line.startswith("bound")]
    assert en.load("s.json") == expected.net
    assert expected.bound <= F(shown.rstrip(",")) <= expected.bound * F(101, 100)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE + "1;2;6\n", [], "t.csv: line 3 and line 7 have the same inputs but different labels"),
        (TABLE + "1;;6\n", [], "line 7, column 2 (b): the cell is empty"),
        (TABLE.replace("Label", "y"), [], "there is no column 'label'"),
        ("a,label\n1,2\n", [], "the net takes 2 inputs, but t.csv gives 1"),
        (TABLE, ["--eps", "small"], "--eps: 'small' is not a finite number"),
        (TABLE, ["--eps", "0"], "eps must be positive"),
        (TABLE, ["--tau", "1"], "tau is too large"),
        (TABLE, ["--eps", "1e-12", "--dtype", "float32"], "float32"),
        (TABLE, ["-o", "s.txt"], "use one of"),
        (TABLE, ["-o", "s.json", "--dtype", "float32"], "leave out --dtype"),
        (TABLE, ["-o", "teacher.json"], "the student would overwrite the teacher"),
        (TABLE, ["--certificate", "link"], "the certificate would overwrite the table"),
        (TABLE, ["--certificate", "./s.onnx"], "the certificate would overwrite the student"),
        (TABLE, ["--certificate", "nowhere/s.cert"], "there is no folder nowhere"),
    ],
)
def test_a_failed_run_changes_no_file(capsys, table, options, message):
    for name, text in {"t.csv": table, "s.onnx": "an earlier student"}.items():
        Path(name).write_text(text)
    Path("link").symlink_to("t.csv")
    before = files()
    assert deepen("-o", "s.onnx", *options) == 2
    out, err = capsys.readouterr()
    assert message in err and not out and files() == before


def test_a_failure_at_the_last_file_leaves_none(monkeypatch):
    def copy(source, file):
        if source.name.endswith("exact.json"):
            raise OSError("the disk is full")
        file.write(source.read())

    before = files()
    monkeypatch.setattr("shutil.copyfileobj", copy)
    assert deepen("-o", "s.npz") == 2
    assert files() == before


@pytest.mark.parametrize("stage", ["exactnets.cli.deepen.table_for", "exactnets.Student.save"])
def test_the_time_limit_covers_reading_and_writing(monkeypatch, capsys, stage):
    before = files()
    monkeypatch.setattr(stage, lambda *arguments, **options: time.sleep(60))
    assert deepen("-o", "s.npz", "--timeout", "1") == status.UNDECIDED
    assert "time limit of 1 s" in capsys.readouterr().err and files() == before
