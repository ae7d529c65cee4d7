import csv
import gzip
import json
import math
import re
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnets as en
from exactnets.cli.main import main
from exactnets.prover.statement import Statement
from exactnets.verification.networks import as_model
from exactnets.verification.translation import translate

CASES = Path(__file__).parents[1] / "verification" / "vnnlib_cases"
SAFE = ["strict-tie/prop.vnnlib", "--network", "strict-tie/net.onnx"]
UNSAFE = ["smt-negative/prop.vnnlib", "--network", "smt-negative/net.onnx"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    shutil.copytree(CASES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(arguments)
        out, err = capsys.readouterr()
        return status, out.splitlines(), err

    return run


def test_sat_is_followed_by_the_assignment(run):
    status, (verdict, x_head, x, y_head, y), err = run("verify", *UNSAFE)
    assert (status, verdict, x_head, y_head, err) == (0, "sat", "X real [1]", "Y real [1]", "")
    assert en.Q("0.625") <= -en.Q(x) == en.Q(y) <= en.Q("0.75")
    found = json.loads("".join(run("verify", *UNSAFE, "--json")[1]))
    assert found["assignment"] == {"X_0": x, "Y_0": y} and found["survives_floats"]


@pytest.mark.parametrize(("high", "shown"), [("1", r"\(/ 1\.0 3\.0\)"), ("1.00000000000001", r"0\.3+\d*")])
def test_a_witness_is_a_decimal_if_one_is_near_and_otherwise_a_term(run, high, shown):
    en.Net.from_layers([([[3]], [0])]).save("net.json")
    query = f"(declare-const X_0 Real) (declare-const Y_0 Real) (assert (<= 1 Y_0 {high}))"
    Path("q").write_text(query)
    x = run("verify", "q", "--network", "net.json")[1][2]
    assert re.fullmatch(shown, x)
    Path("q").write_text(f"{query} (assert (= X_0 {x}))")
    assert en.verify("q", "net.json").verdict == "sat"


def test_a_witness_that_floats_lose_is_pointed_out(run):
    query = Path("float32-absorb/prop.vnnlib")
    query.write_text(query.read_text().replace("<= Y_0", ">= Y_0"))
    _, out, err = run("verify", str(query), "--network", "float32-absorb/net.onnx")
    assert out[0] == "sat" and "does not survive a float run" in err


def test_a_certificate_fits_its_own_query_and_net_only(run):
    assert run("verify", *SAFE, "--certificate", "c") == (0, ["unsat"], "")
    for options in ([], ["--reference"]):
        status, out, _ = run("check", "c", "--query", *SAFE, *options)
        assert (status, out[0]) == (0, "accepted") and out[-1].endswith("is unsat over the reals")
    text = Path(SAFE[0]).read_text()
    for old, new in [
        ("> Y_0", ">= Y_0"),
        ("<= X_0 1", "<= X_0 1.0000000000000000001"),
        ("(assert (>= X_0 -1))", ""),
    ]:
        Path("other").write_text(text.replace(old, new))
        status, out, _ = run("check", "c", "--query", "other", *SAFE[1:])
        assert status == 1 and "not that of other" in out[0]
    assert run("check", "c", "--query", SAFE[0], "--network", "sub-div/net.onnx")[0] == 1


def test_two_named_nets_and_a_reference_check_on_the_standard_library(run):
    x, nets = (
        en.variable("x"),
        {
            name: en.Net.from_layers([([[w]], [0]), ([[1]], [0])])
            for name, w in zip("fg", (1, 2), strict=True)
        },
    )
    Path("q").write_text(en.to_vnnlib(nets["f"](x) <= nets["g"](x), names=nets).replace("real", "float32"))
    for name, net in nets.items():
        net.save(f"{name}.json")
    files = ["q", "--network", "g=g.json", "--network", "f=f.json"]
    status, out, err = run("verify", *files)
    assert (status, out) == (2, []) and "--as-real" in err
    assert run("verify", *files, "--as-real", "--certificate", "c")[1] == ["unsat"]
    assert (
        run("check", "c", "--query", "q", "--network", "f=g.json", "--network", "g=f.json", "--as-real")[0]
        == 1
    )
    script = """
import sys
before = set(sys.modules)
from exactnets.cli.main import main
print(main(), {name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    command = [sys.executable, "-c", script, "check", "c", "--reference", "--as-real", "--query", *files]
    # Reading the nets takes NumPy, and putting the query as a claim takes FLINT.
    loaded = subprocess.check_output(command, text=True).splitlines()[-1]
    assert loaded.startswith("0 ") and not any(name in loaded for name in ("scipy", "numba", "onnx"))


def test_a_batch_goes_on_past_a_bad_instance(run):
    names = sorted(case.name for case in CASES.iterdir())
    Path("all.csv").write_text("".join(f"{name}/net.onnx,{name}/prop.vnnlib,60\n" for name in names))
    for path in (Path("or-band/net.onnx"), Path("or-band/prop.vnnlib")):
        Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    status, out, err = run("verify", "--batch", "all.csv", "--certificates", "saved")
    rows = list(csv.DictReader(out))
    expected = [
        Path(name, "expected.txt").read_text().split()[0].replace("refuse", "error") for name in names
    ]
    assert status == 2 and [row["verdict"] for row in rows] == expected and "sigmoid is read only" in err
    row = rows[names.index("near-miss")]
    assert run("check", row["certificate"], "--query", row["vnnlib"], "--network", row["onnx"])[0] == 0
    assert len(list(Path("saved").iterdir())) == expected.count("unsat")


def batch(run, rows, folder="saved"):
    Path("b.csv").write_text("".join(f"{net},{query}\n" for query, _, net in rows))
    status, out, err = run("verify", "--batch", "b.csv", f"--certificates={folder}")
    return status, list(csv.DictReader(out)), err


def test_a_batch_goes_on_past_a_certificate_that_cannot_be_written(run):
    Path("saved").mkdir()
    mine = [Path("saved", f"{number}-net-prop.cert") for number in (1, 2)]
    for path in mine:
        path.write_text("mine")
    status, rows, err = batch(run, [SAFE, UNSAFE, SAFE])
    assert [(row["verdict"], row["certificate"]) for row in rows] == [
        ("unsat", ""),
        ("sat", ""),
        ("unsat", "saved/3-net-prop.cert"),
    ]
    assert status == 2 and str(mine[0]) in err and {path.read_text() for path in mine} == {"mine"}


def test_a_rerun_leaves_no_old_certificate(run):
    for _ in range(2):
        assert batch(run, [SAFE, SAFE])[0] == 0 and len(list(Path("saved").iterdir())) == 2
    batch(run, [UNSAFE, SAFE])
    assert [path.name for path in Path("saved").iterdir()] == ["2-net-prop.cert"]
    run("verify", *SAFE, "--certificate", "c")
    Path("notes").write_text("mine")
    for name in ("c", "notes"):
        assert run("verify", *UNSAFE, "--certificate", name)[0] == 0
    assert not Path("c").exists() and Path("notes").read_text() == "mine"


@pytest.mark.parametrize("sign", "=+-@")
def test_a_file_name_is_no_formula(run, sign):
    names = [shutil.copy(SAFE[0], f"{sign}q"), "", shutil.copy(SAFE[2], f"{sign}n.onnx")]
    _, (row,), _ = batch(run, [names], f"{sign}saved")
    for column in ("onnx", "vnnlib", "certificate"):
        assert row[column].startswith(f"./{sign}") and Path(row[column]).is_file()


def test_verdicts_are_about_the_true_root(run):
    model = """<ir_version: 8, opset_import: ["": 15]> g (float[1,1] x) => (float[1,1] y)
    <float[1] one = {1}, float[1] zero = {0}> { y = BatchNormalization<epsilon=1.0>(x, one, zero, zero, one) }"""
    onnx.save(onnx.parser.parse_model(model), "net.onnx")
    below, files = math.isqrt(10**60 // 2), ["q.vnnlib", "--network", "net.onnx"]
    head = "(declare-const X_0 Real) (declare-const Y_0 Real) (assert (<= 0 X_0 1))"
    Path("q.vnnlib").write_text(f"{head} (assert (>= Y_0 0.{below}))")
    verdict, _, x, _, y = run("verify", *files)[1]
    assert (verdict, x) == ("sat", "1.0") and below <= Fraction(y) * 10**30 < below + 1
    Path("q.vnnlib").write_text(f"{head} (assert (>= Y_0 0.{below + 1}))")
    assert run("verify", *files, "--certificate", "c")[1] == ["unsat"]
    assert run("check", "c", "--query", *files)[1][-1].endswith("is unsat over the reals")


def test_the_time_limit(run):
    random, xs = np.random.default_rng(0), en.variables("x", 8)
    layers = [
        (random.normal(size=shape) / 6, random.normal(size=shape[0]) / 6)
        for shape in [(40, 8), *[(40, 40)] * 3]
    ]
    net = en.Net.from_layers([*layers, ([[1] * 40], [0])])
    net.save("net.json")
    # A net is not this steep, but no search can show it in a second.
    ys = en.variables("y", 8)
    near = [abs(xs[0] - ys[0]) <= en.Q(1, 10**6), *(x == y for x, y in zip(xs[1:], ys[1:], strict=True))]
    domain = en.box(dict.fromkeys(xs + ys, (-9, 9))).where(*near)
    Path("q").write_text(en.to_vnnlib(net(xs) <= net(ys) + en.Q(1, 1000), on=domain))
    command = [
        sys.executable,
        "-m",
        "exactnets",
        "verify",
        "q",
        "--network",
        "net.json",
        "--certificate",
        "c",
    ]
    # Workers would hold the pipes open, so this returns only when none is left.
    done = subprocess.run([*command, "--timeout", "2"], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (0, "timed-out\n") and "limit of 2 s" in done.stderr
    assert not Path("c").exists()


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["verify", SAFE[0]], "add --network"),
        (["verify", "missing", *SAFE[1:]], "missing: No such file"),
        (["verify", SAFE[2], *SAFE[1:]], "net.onnx"),
        (["verify", *SAFE, "--network", "x.onnx"], "a name of its own"),
        (["verify", *SAFE, "--timeout", "0"], "positive"),
        (["verify", *SAFE, "--workers", "0"], "at least 1"),
        (["verify", *SAFE, "--certificate", "no/c"], "folder that exists"),
        (["verify", *SAFE, "--certificate", SAFE[0]], "would overwrite"),
        (["verify", SAFE[0], "--network", "or-band/net.onnx"], "line 1, column 16: .* the net has 2"),
        (["check", "c", "--query", SAFE[0]], "add --network"),
        (["check", "c", "--reference", "--workers", "2"], "trusts no other process"),
    ],
)
def test_bad_input(run, arguments, message):
    status, out, err = run(*arguments)
    assert (status, out) == (2, []) and re.search(message, err)


def test_what_it_says_of_itself(run, capsys):
    assert run("supports", "--vnnlib-versions")[1] == ["1.0", "2.0"]
    assert run("supports", "--onnx-element-types")[1] == ["real"]
    operators = run("supports", "--onnx-operators")[1]
    assert "Gemm" in operators and "Elu" not in operators
    with pytest.raises(SystemExit, match="0"):
        main(["--name"])
    assert capsys.readouterr().out == "exactnets\n"


def test_no_damaged_certificate_shows_a_satisfiable_query_unsat(run):
    run("verify", *SAFE, "--certificate", "c")
    Path("false").write_text(Path(SAFE[0]).read_text().replace("> Y_0", ">= Y_0"))
    en.load(SAFE[2]).save("net.json")
    # The statement is now that of the false query, so only the replay of the proof can reject it.
    text = Path("c").read_text().replace('"<"', '"<="')
    Path("c").write_text(text)
    claim, domain, _ = translate(en.read_vnnlib("false"), {"N": as_model("net.json")})
    assert en.Certificate.load("c").statement == Statement(claim, domain).data
    words = st.sampled_from(["", "0", "1", "-1", "9", "true", "null", "[]", "{}", '"', "1e999", "NaN", "\0"])

    @settings(max_examples=100)
    @given(st.integers(0, len(text)), st.integers(0, 4), words)
    def fuzz(start, length, word):
        Path("c").write_text(text[:start] + word + text[start + length :])
        assert run("check", "c", "--query", "false", "--network", "net.json")[0] in (1, 2)

    fuzz()
