"""Files that the first release saved are still accepted, and say what they said."""

import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path
from random import Random

import pytest

import exactnets as en
from exactnets import checker
from exactnets.checker import Rejected, check, read, statement_of
from exactnets.checker.writing import upgraded_net
from exactnets.cli.main import main

from .kit import VECTORS, VERSION1, affine, array, run, sample, values_of

FILES = sorted(VERSION1.iterdir())
QUERY = VERSION1.parents[1] / "verification" / "vnnlib_cases" / "skip-add"
x, y = en.variables("x y")


def through_layers(layers, values, bump_sums=()):
    """What a net of version 1 meant."""
    for depth, layer in enumerate(layers):
        inputs = [max(value, 0) for value in values] if depth else values
        values = [affine(*row, [*inputs, *bump_sums] if depth == 2 else inputs) for row in layer]
    return values


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_it_is_accepted_and_left_as_it_was(path, reference):
    data = read(path)
    assert data["version"] == 1
    assert check(data, reference=reference) == statement_of(data)
    assert data == read(path)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_only_the_form_of_nets_and_tables_changes(path):
    random, data = Random(0), read(path)
    for old in (theorem["statement"] for theorem in data["theorems"]):
        new = statement_of(data | {"theorems": [{"statement": old}]})
        if "student" in old:
            pairs = [(old[role], new[role]) for role in ("teacher", "student")]
            assert new["rows"]["values"] == sum(old["rows"], []) and new["labels"]["values"] == old["labels"]
            changed = {"teacher", "student", "rows", "labels"}
        else:
            pairs, changed = zip(old["definitions"], new["definitions"], strict=True), {"definitions"}
        assert new == old | {name: new[name] for name in changed}
        for before, after in pairs:
            if "layers" not in before:
                assert before == after
                continue
            points = [[sample(random, "real") for _ in range(before["inputs"])] for _ in range(20)]
            for point in points + [list(map(Fraction, row)) for row in old.get("rows", [])]:
                sums = []
                if block := before.get("bumps"):
                    rows, heights = new["rows"], array(block["heights"])
                    sums = run([{"blocks": [["bumps", rows, heights, old["tau"], True]]}], 0, point)
                assert values_of(after, point)[-1] == through_layers(before["layers"], point, sums)


def test_columns_may_repeat_and_come_in_any_order():
    layers = [[["1", ["2", "3", "-1/2"], [1, 0, 1]], ["-1", [], []]], [["0", ["1", "5"], [0, 1]]]]
    assert values_of(upgraded_net({"inputs": 2, "layers": layers}), [1, 10])[-1] == [19]
    for column in (2, -1, True):
        with pytest.raises(Rejected, match="points at nothing"):
            upgraded_net({"inputs": 2, "layers": [[["0", ["1"], [column]]]]})


@pytest.mark.parametrize(
    "name", ["cuts", "unbounded", "reciprocals", "fold_cited", "folds", "bounds", "opaque"]
)
def test_the_migration_vouches_for_nothing(name, reference):
    data = read(VERSION1 / f"{name}.cert")
    main = data["theorems"][-1]["statement"]["definitions"][-1]
    comparison = [node for node in main["nodes"] if node[0] == "<="][-1]
    comparison[1:] = comparison[:0:-1]
    with pytest.raises(Rejected):
        check(data, reference=reference)


def test_it_is_compared_with_claims_and_nets():
    layers = [([[1, 0], [0, 1]], [0, 0]), ([[1, -1]], [en.Q(1, 3)]), ([[1]], [0])]
    net, other = en.Net.from_layers(layers), en.Net.from_layers([*layers[:2], ([[2]], [0])])
    saved, square = en.Certificate.load(VERSION1 / "bounds.cert"), en.box({x: (-1, 1), y: (-1, 1)})
    assert saved.is_about(net) and not saved.is_about(other)

    def claim(net, top):
        return [net(x, y) <= top, net(x, y) >= -en.Q(1, 100)]

    assert saved.proves(claim(net, en.Q(4, 3)), on=square)
    assert not saved.proves(claim(net, 1), on=square)
    assert not saved.proves(claim(other, en.Q(4, 3)), on=square)
    assert not saved.proves(claim(net, en.Q(4, 3)))


@pytest.mark.parametrize("method", ["product", "residual", "slab"])
def test_a_student_is_about_its_teacher(method, tmp_path, capsys):
    en.Net.from_layers([([[1], [-2]], [0, 1]), ([[1, 1]], [0])]).save(tmp_path / "net.json")
    assert main(["check", str(VERSION1 / f"{method}.cert"), "--network", str(tmp_path / "net.json")]) == 0
    assert "where the teacher is the net in" in capsys.readouterr().out


def test_it_settles_its_query_and_no_other(tmp_path):
    def status(query):
        return main(
            ["check", str(VERSION1 / "query.cert"), f"--query={query}", f"--network={QUERY / 'net.onnx'}"]
        )

    (tmp_path / "other.vnnlib").write_text((QUERY / "prop.vnnlib").read_text().replace("-0.25", "0.25"))
    assert (status(QUERY / "prop.vnnlib"), status(tmp_path / "other.vnnlib")) == (0, 1)


def test_a_copy_of_the_checker_alone_accepts_both_versions(tmp_path):
    shutil.copytree(Path(checker.__file__).parent, tmp_path / "checker")
    for path in [*FILES, VECTORS / "bounds-net.cert", VECTORS / "student-shared.cert"]:
        command = [sys.executable, "-S", "-m", "checker", path]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert (done.returncode, done.stdout[:9]) == (0, "accepted\n"), done.stderr


@pytest.mark.parametrize(
    ("path", "extra"),
    [
        ([], {"c_star": "0"}),
        (["teacher"], {"bumps": {}}),
        (["student"], {"nodes": []}),
        (["student", "bumps"], {"centres": [["7"], ["8"]]}),
    ],
)
def test_no_unchecked_field_of_a_student_is_dropped(path, extra):
    data = read(VERSION1 / "residual.cert")
    holder = data["theorems"][-1]["statement"]
    for key in path:
        holder = holder[key]
    holder |= extra
    with pytest.raises(Rejected, match="fields"):
        check(data)


@pytest.mark.parametrize("layers", [{}, "", [7]])
def test_layers_must_be_lists(layers):
    # Read as no layers at all, the first two would be the identity.
    data, net = read(VERSION1 / "slab.cert"), {"inputs": 1, "layers": layers}
    data["theorems"][-1]["statement"] |= {"teacher": net, "student": net, "labels": ["-1/2", "1/2"]}
    with pytest.raises(Rejected, match="not a list"):
        check(data)
