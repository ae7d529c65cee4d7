import itertools
import math

import numpy as np
import pytest

from exactnets.experiments import lemma2, rates, teachers
from exactnets.experiments.harness import run_plan
from exactnets.experiments.plans import Settings

POINTS = np.random.default_rng(0).random((600, 2))


def test_hats_reproduce_planes_and_the_net_is_their_clamped_sum():
    nodes = np.array(list(itertools.product(range(4), repeat=2)))
    heights, plane = nodes / 3 @ [6, -5], POINTS @ [6, -5]
    assert teachers.hats(POINTS, 3, nodes) @ heights == pytest.approx(plane)
    assert teachers.hat_net(3, nodes, heights).evaluate(POINTS) == pytest.approx(plane.clip(-2, 2))


def test_the_sparse_teacher_finds_the_support_from_the_data():
    noise = np.random.default_rng(1).uniform(-0.5, 0.5, len(POINTS))
    values = rates.TARGETS["sparse"].function(POINTS)
    fitted = teachers.sparse_teacher(POINTS, values + noise).evaluate(POINTS)
    assert np.abs(fitted[values == 0]).max() < 1e-9
    assert np.mean((fitted - values) ** 2) < np.mean(values**2) / 4
    assert not teachers.sparse_teacher(POINTS, noise).evaluate(POINTS).any()


def test_the_additive_teacher_learns_the_link():
    values = rates.TARGETS["additive"].function(POINTS)
    purely_additive = np.column_stack([np.vander(column, 10) for column in POINTS.T])
    fitted = purely_additive @ np.linalg.lstsq(purely_additive, values, rcond=None)[0]
    errors = teachers.additive_teacher(POINTS, values).evaluate(POINTS) - values
    assert np.mean(errors**2) < np.mean((fitted - values) ** 2) / 3


def test_a_teacher_that_stops_learning_fails_the_measurement():
    stuck = rates.TARGETS["smooth"]._replace(teacher=lambda X, y: teachers.smooth_teacher(X[:64], y[:64]))
    records = [rates.measure(stuck, m, [0]) | {"m": m} for m in (64, 1024)]
    assert not rates.summarise(stuck, records)["agrees"]


@pytest.mark.parametrize(
    ("change", "agrees", "fits"),
    [
        ({}, True, True),
        ({"misfit": 0.1}, False, True),
        ({"student": 1e9}, False, True),
        ({"widths": (10**6, 1)}, True, False),
    ],
)
def test_the_summary_reads_slopes_fits_and_widths(change, agrees, fits):
    records = [
        {"m": m, "teacher": 1 / m, "student at most": m**-0.7, "spike": 1, "misfit": 0, "widths": (m, m, 2)}
        | {"student": 1 / m}
        | change
        for m in (100, 1000)
    ]
    found = rates.summarise(rates.TARGETS["smooth"], records)
    assert [found["teacher"], found["student"], found["spike"]] == pytest.approx([-1, -0.7, 0])
    assert (found["agrees"], found["fits common widths"]) == (agrees, fits)


def test_the_report_sets_students_beside_teachers_and_spikes(tmp_path):
    settings = Settings(preset="quick")
    plan = rates.plan(settings)
    small = type(plan)(trials=[t for t in plan.trials if t["m"] < 2000], run=plan.run, report=plan.report)
    rows = run_plan("rates", small, settings, output=tmp_path)["tables"]["Mean risk"]
    assert len(rows) == 6
    for row in rows:
        assert row["teacher"] < row["student at most"] < 1.2 * row["teacher"] < row["spike"] / 4


def test_the_expected_floor_is_the_mean_over_all_samples():
    m, floors = 3, []
    for sample in itertools.product(itertools.product(range(m), (-1, 1)), repeat=m):
        groups = [[y for x, y in sample if x == point] for point in range(m)]
        floors.append(math.fsum(np.mean(group) ** 2 for group in groups if group) / m)
    assert lemma2.expected_floor(m) == pytest.approx(np.mean(floors))


def test_on_atoms_a_good_teacher_has_a_bad_student():
    risks = lemma2.measure(500, [0])
    assert risks["teacher"] < 0.02
    assert risks["floor"] == pytest.approx(lemma2.expected_floor(500), abs=0.06)
    assert min(risks["student"], risks["spike"]) >= risks["floor"] - 1e-12
