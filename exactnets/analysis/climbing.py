"""The supremum of a piecewise-linear function on the linear region of a point, in any dimension."""

from typing import Any

from exactnets.analysis.problem import Problem
from exactnets.analysis.suprema import UNBOUNDED, Peak
from exactnets.checker.logic import Formula, Poly, degree, has_sign, subtract
from exactnets.checker.writing import reach
from exactnets.core.algebraic import to_fmpq, to_fraction
from exactnets.prover.algebra import polys_of, value_at
from exactnets.prover.simplex import Simplex
from exactnets.prover.statement import Point


def is_piecewise_linear(problem: Problem, polys: list[Poly]) -> bool:
    roots = [*polys, *polys_of([problem.condition])]
    inner = [problem.atoms.arguments[atom] for atom in reach(problem.atoms, roots)]
    return all(degree(poly) <= 1 for poly in (*roots, *inner))


def climb(problem: Problem, poly: Poly, point: Point) -> Peak:
    atoms, signs = problem.atoms, problem.condition.signs()
    values: dict[int, Any] = {atom: to_fmpq(point[name]) for atom, name in enumerate(problem.variables)}
    simplex = Simplex(problem.budget.tick)
    for atom in sorted(reach(atoms, [poly, *polys_of(signs)]) - values.keys()):
        z, relu = atoms.arguments[atom], atoms.poly(atom)
        values[atom] = max(value_at(z, values), 0)
        zero, rest = (subtract(relu, z), relu) if values[atom] else (relu, subtract(relu, z))
        simplex.add(Formula("==", zero))
        simplex.add(Formula(">=", rest))
    # The conditions that hold at the point imply the domain's, whose negations are already pushed down.
    for sign in [part for whole in signs for part in whole.disjuncts()]:
        if has_sign(sign.word, value_at(sign.poly, values)):
            simplex.add(Formula("==" if sign.word == "==" else ">=", sign.poly))
    simplex.solve()
    if not simplex.maximize(poly):
        return UNBOUNDED
    model = simplex.model()
    coordinates = [model.get(atom, point[name]) for atom, name in enumerate(problem.variables)]
    return Peak(to_fraction(simplex.value(poly)[0]), coordinates)
