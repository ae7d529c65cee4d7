"""The quick readings of a box, against plain ones."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq

from exactnets.checker.bounds import Layout
from exactnets.checker.logic import Atoms, Formula, combine
from exactnets.prover.bounding import boxes
from exactnets.prover.simplex import Simplex


def number(generator):
    scale = generator.choice([1, 3, 10, 2**10, 10**17, 10**50, 10**330])
    return Fraction(generator.randint(-5, 5), scale) + generator.choice([0, 0, 1])


def fact(atoms, word, weight, atom, end):
    return Formula(word, combine([(weight, atoms.poly(atom)), (-weight, atoms.constant(end))]))


def plain_points(point, ends):
    for near, narrow in ((point, True), (np.round(point * 2**16) / 2**16, False), (point, False)):
        values = {}
        for atom, value in enumerate(near.tolist()):
            low, high = ends.get((atom, 1), -math.inf), ends.get((atom, -1), math.inf)
            values[atom] = Fraction(min(max(value, low), high))
            single = np.float32(float(values[atom]))
            options = [single, *(np.nextafter(single, np.float32(way)) for way in (math.inf, -math.inf))]
            inside = [Fraction(float(v)) for v in options if narrow and low <= float(v) <= high]
            values[atom] = [*inside, values[atom]][0]
        yield values


@pytest.mark.parametrize("seed", range(40))
def test_exact_points(seed):
    generator = random.Random(seed)
    pairs = [sorted([number(generator), number(generator)]) for _ in range(30)]
    ends = {
        (atom, side): end
        for atom, pair in enumerate(pairs)
        for side, end in zip((1, -1), pair, strict=True)
        if generator.random() < 0.9
    }
    point = np.array([float(generator.choice([*pair, sum(pair) / 2, number(generator)])) for pair in pairs])
    wanted = list(plain_points(point, ends))
    assert list(boxes.exact_points(point, range(30), ends)) == [
        values for index, values in enumerate(wanted) if values not in wanted[:index]
    ]


@pytest.mark.parametrize("kind", [Fraction, fmpq])
def test_the_box_of_a_layout_is_the_least_one_in_floats(kind):
    generator, atoms = random.Random(0), Atoms(kind)
    atoms.new("variable")
    for _ in range(300):
        low, high = number(generator), number(generator)
        facts = [fact(atoms, ">=", kind(3, 7), 0, low), fact(atoms, ">", -5, 0, high)]
        layout = Layout(atoms, facts, [[0]], lambda: None)
        assert layout.low[0] <= low < math.nextafter(layout.low[0], math.inf)
        assert math.nextafter(layout.high[0], -math.inf) < high <= layout.high[0]


def test_the_simplex_finds_no_contradiction_in_a_plain_box():
    generator, atoms, outcomes = random.Random(0), Atoms(fmpq), set()
    x, y = atoms.new("variable"), atoms.new("variable")
    slant = Formula(">=", combine([(-1, x), (-1, y)]))
    for _ in range(500):
        draws = [[">=", ">", "=="], [2, -1], [0, 1], [0, 1]]
        facts = [fact(atoms, *map(generator.choice, draws)) for _ in range(3)]
        others = [slant] * generator.randint(0, 1)
        is_plain = boxes.is_plain(atoms, facts + others, others, boxes.stated_ends(atoms, facts))
        conflict = boxes.assume_inputs(atoms, facts + others, Simplex(lambda *_: None))
        outcomes.add((is_plain, bool(conflict)))
    assert outcomes == {(True, False), (False, False), (False, True)}
