"""Instances of ACAS Xu, whose verdicts VNN-COMP has published."""

import csv
import json
import re
from fractions import Fraction

import numpy as np
import onnxruntime
import pytest

from exactnets.cli.main import main


@pytest.fixture
def instance(data_dir):
    """From a net's name and a property's number to the files, as arguments, and the published verdict."""
    folder = data_dir / "vnn" / "acasxu"
    rows = list(csv.reader((folder / "expected.csv").read_text().splitlines()))

    def find(name, number):
        net, query = f"onnx/ACASXU_run2a_{name}_batch_2000.onnx", f"vnnlib/prop_{number}.vnnlib"
        (verdict,) = (row[2] for row in rows if row[:2] == [net, query])
        return [str(folder / query), "--network", str(folder / net)], verdict

    return find


def test_unsat_has_a_certificate_that_fits_no_other_instance(instance, tmp_path, capsys):
    (files, published), certificate = instance("1_1", 3), str(tmp_path / "proof.cert")
    assert main(["verify", *files, "--certificate", certificate]) == 0
    assert capsys.readouterr().out.split() == ["unsat"] == [published]
    assert main(["check", certificate, "--query", *files]) == 0
    assert capsys.readouterr().out.startswith("accepted")
    for other in [("1_7", 3), ("1_1", 4)]:
        assert main(["check", certificate, "--query", *instance(*other)[0]]) == 1


def test_sat_has_a_witness_that_onnxruntime_confirms(instance, capsys):
    files, published = instance("2_1", 2)
    assert main(["verify", *files, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["verdict"] == published == "sat"
    x, y = ([Fraction(found["assignment"][f"{name}_{i}"]) for i in range(5)] for name in "XY")

    with open(files[0]) as query:
        bounds = re.findall(r"\((<=|>=) X_(\d) (\S+?)\)", query.read())
    assert len(bounds) == 10
    for relation, i, end in bounds:
        assert x[int(i)] <= Fraction(end) if relation == "<=" else x[int(i)] >= Fraction(end)

    session = onnxruntime.InferenceSession(files[2])
    (scores,) = session.run(None, {"input": np.array(x, np.float32).reshape(1, 1, 1, 5)})[0]
    assert scores == pytest.approx(np.array(y, float), abs=1e-5)
    # Property 2 is violated where "clear of conflict", the first output, scores highest.
    assert scores[0] == scores.max()
