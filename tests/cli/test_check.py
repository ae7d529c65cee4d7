import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import exactnets as en
from exactnets import checker
from exactnets.cli.main import main

(x,) = en.variables("x")
NET = en.Net.from_layers([([[1], [-1]], [0, 0]), ([[1, 1]], [0])])
NUDGED = en.Net.from_layers([([[1], [-1]], [0, 0]), ([[1, 1 + en.Q(1, 10**30)]], [0])])
SAVED = Path(__file__).parents[1] / "checker" / "version1" / "rules.cert"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    NET.save("net.json")
    NUDGED.save("nudged.json")
    en.prove(NET(x) <= 1, on=en.box({x: (-1, 1)})).certificate.save("true.cert")
    # The claim's comparison comes last; made strict, it fails at x = 1.
    Path("false.cert").write_text('"<"'.join(Path("true.cert").read_text().rsplit('"<="', 1)))


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("options", [[], ["--reference"]])
def test_verdicts(capsys, options):
    assert main(["check", "true.cert", *options]) == 0
    assert capsys.readouterr().out.splitlines()[:4] == [
        "accepted",
        "for all real x",
        "with -1 <= x <= 1",
        "claim N(x) <= 1",
    ]
    assert main(["check", "false.cert", *options]) == 1
    assert capsys.readouterr().out.startswith("rejected: ")
    assert main(["check", "true.cert", "--timeout", "1e-9", *options]) == 3
    assert capsys.readouterr().out.startswith("undecided: the time limit")


def test_json(capsys):
    assert main(["check", "true.cert", "--json"]) == 0
    statement = str(en.Certificate.load("true.cert"))
    assert json.loads(capsys.readouterr().out) == {
        "verdict": "accepted",
        "statement": statement,
        "extensions": ["cells"],
    }
    assert main(["check", "false.cert", "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert (report["verdict"], set(report)) == ("rejected", {"verdict", "reason"})


def test_one_changed_weight_is_another_net(capsys):
    assert main(["check", "true.cert", "--network", "net.json"]) == 0
    assert main(["check", "true.cert", "--network", "nudged.json"]) == 1
    assert "not about the weights in nudged.json" in capsys.readouterr().out


def test_the_users_net_is_named_among_several(capsys):
    en.prove([NET(x) >= x, NUDGED(x) == NUDGED(x)]).certificate.save("two.cert")
    for name, line in [("net.json", "where N1"), ("nudged.json", "where N2")]:
        assert main(["check", "two.cert", "--network", name]) == 0
        out = capsys.readouterr().out
        assert "claim x <= N1(x) and" in out
        assert out.splitlines()[-1] == f"{line} is the net in {name}"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "truncated"),
        (SAVED.read_bytes()[:200], "truncated"),
        (b"\x89PNG\r\n\x1a\n\xff", "not a certificate"),
        (b"[" * 100_000, "not a certificate"),
        (b"[1, 2]", "not a certificate"),
        (b'{"format": "exactnets net"}', "not a certificate"),
        (b'{"format": "exactnets certificate", "version": 3}', "upgrade"),
        (b'{"theorems": [], ' + SAVED.read_bytes()[1:], "a key is repeated"),
    ],
    ids=range(8),
)
def test_foreign_files(capsys, content, cause):
    Path("bad.cert").write_bytes(content)
    assert main(["check", "bad.cert"]) == 2
    out, err = capsys.readouterr()
    assert not out and "bad.cert" in err and cause in err and err.count("\n") == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.cert"], "missing.cert"),
        (["."], "error"),
        (["true.cert", "--network", "missing.json"], "missing.json"),
        (["true.cert", "--timeout", "nan"], "timeout must be"),
        (["true.cert", "--memory", "0"], "--memory must be"),
    ],
)
def test_bad_arguments(capsys, arguments, cause):
    assert main(["check", *arguments]) == 2
    assert cause in capsys.readouterr().err


def test_line_ends_and_a_byte_order_mark_do_not_matter():
    text = json.dumps(json.loads(SAVED.read_text()), indent=1).replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        Path("windows.cert").write_bytes(text.encode(encoding))
        assert main(["check", "windows.cert"]) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="measures memory as Linux does")
@pytest.mark.parametrize(("option", "cure"), [("--timeout=0.3", "--timeout"), ("--memory=0.03", "--memory")])
def test_limits_hold_within_a_single_step(option, cure):
    # This square takes four million products, all in one node.
    nodes = [
        ["sum", "0", ["2"] * 2000, list(range(2000))],
        ["times", 2000, 2000],
        ["<", 0, 2001],
        ["and", []],
    ]
    data = json.loads(Path("true.cert").read_text())
    data["theorems"][-1]["statement"] = {
        "variables": [[f"x{index}", "real"] for index in range(2000)],
        "definitions": [{"inputs": 2000, "nodes": nodes, "outputs": [2003, 2002]}],
    }
    Path("vast.cert").write_text(json.dumps(data))
    script = """
import resource, sys
from exactnets.cli.main import main
resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9, 3 * 10**9))
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
status = main()
assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 10**6
sys.exit(status)
"""
    ballast = b"x" * (10**9 if cure == "--memory" else 0)  # The size of the parent must not lift the limit.
    result = python("-c", script, "check", "vast.cert", option)
    del ballast
    assert (result.returncode, result.stderr) == (3, "")
    assert result.stdout.endswith(f"raise {cure}\n")


@pytest.mark.parametrize("arguments", [[str(SAVED)], ["true.cert", "--network", "net.json"]])
def test_the_reference_check_imports_only_the_standard_library(arguments):
    script = """
import sys
before = set(sys.modules)
from exactnets.cli.main import main
status = main()
print(status, {name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    result = python("-c", script, "check", "--reference", *arguments)
    assert result.stdout.splitlines()[-1] == "0 {'exactnets'}"


def test_a_copy_of_the_checker_works_alone():
    shutil.copytree(Path(checker.__file__).parent, "checker")
    result = python("-S", "-m", "checker", str(SAVED))
    assert (result.returncode, result.stdout.splitlines()[0]) == (0, "accepted")
    for arguments, start in [(["false.cert"], "rejected: "), (["net.json"], "rejected: "), ([], "usage: ")]:
        result = python("-S", "-m", "checker", *arguments)
        assert (result.returncode, result.stdout) == (1, "") and result.stderr.startswith(start)


def test_the_lone_checker_does_not_call_a_failure_to_print_a_rejection():
    shutil.copytree(Path(checker.__file__).parent, "checker")
    script = "import runpy, sys; sys.stdout.close(); runpy.run_module('checker', run_name='__main__')"
    result = python("-S", "-c", script, "true.cert")
    assert "closed file" in result.stderr and "rejected" not in result.stderr
