"""Check claims about ReLU networks exactly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Names load on first use, so that importing the checker runs nothing else.
_HOMES = {
    "analysis.answers": "Enclosure Extremum",
    "analysis.architecture": "architecture",
    "analysis.extrema": "maximize minimize",
    "analysis.integrals": "integral integrate lp_norm",
    "analysis.radius": "robust_radius",
    "analysis.regions": "activation_cells breakpoints linear_pieces",
    "analysis.shape": "equivalent is_convex is_monotone lipschitz",
    "analysis.slices": "slice_net",
    "checker": "Rejected",
    "deepening.plan": "deepen",
    "deepening.student": "Student",
    "runtime.budget": "Undecided",
    "core.claims": "Claim all_of any_of implies",
    "core.domain": "Domain EmptyDomain box",
    "core.expr": "Expr Variable variable variables",
    "core.functions": "clamp maximum minimum relu",
    "nets.net": "Net",
    "nets.squashed": "Squashed",
    "core.numbers": "Q",
    "numeric.precision": "evaluate_mp",
    "core.named": "function",
    "core.quantifiers": "every for_all some",
    "core.recurrence": "power product_of recurrence total tree",
    "core.grids": "digits",
    "core.integers": "floor",
    "core.sequences": "upto",
    "core.unknowns": "any_function integer sequence size",
    "core.logistic": "logistic",
    "core.smooth": "atan cos exp log pi real_power sin sqrt tanh",
    "bridges.sympy_terms": "from_sympy",
    "display.plots": "plot plot_error plot_regions",
    "reporting.rows": "Evidence report",
    "formats.files": "load",
    "display.latex": "to_latex",
    "bridges.sklearn_models": "from_sklearn",
    "formats.smtlib": "to_smtlib",
    "formats.tables": "Table read_table",
    "bridges.torch_models": "from_torch",
    "smooth.tree_json": "load_tree",
    "formats.vnnlib.reader": "read_vnnlib",
    "verification.verify": "Verdict Verification verify",
    "formats.vnnlib.writer": "to_vnnlib",
    "numeric.estimates": "estimate_lp",
    "prover.certificate": "Certificate",
    "prover.prove": "prove",
    "prover.result": "Result Status",
}
_HOME = {name: home for home, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_HOME)

if TYPE_CHECKING:
    from exactnets.analysis.answers import Enclosure as Enclosure
    from exactnets.analysis.answers import Extremum as Extremum
    from exactnets.analysis.architecture import architecture as architecture
    from exactnets.analysis.extrema import maximize as maximize
    from exactnets.analysis.extrema import minimize as minimize
    from exactnets.analysis.integrals import integral as integral
    from exactnets.analysis.integrals import integrate as integrate
    from exactnets.analysis.integrals import lp_norm as lp_norm
    from exactnets.analysis.radius import robust_radius as robust_radius
    from exactnets.analysis.regions import activation_cells as activation_cells
    from exactnets.analysis.regions import breakpoints as breakpoints
    from exactnets.analysis.regions import linear_pieces as linear_pieces
    from exactnets.analysis.shape import equivalent as equivalent
    from exactnets.analysis.shape import is_convex as is_convex
    from exactnets.analysis.shape import is_monotone as is_monotone
    from exactnets.analysis.shape import lipschitz as lipschitz
    from exactnets.analysis.slices import slice_net as slice_net
    from exactnets.bridges.sklearn_models import from_sklearn as from_sklearn
    from exactnets.bridges.sympy_terms import from_sympy as from_sympy
    from exactnets.bridges.torch_models import from_torch as from_torch
    from exactnets.checker import Rejected as Rejected
    from exactnets.core.claims import Claim as Claim
    from exactnets.core.claims import all_of as all_of
    from exactnets.core.claims import any_of as any_of
    from exactnets.core.claims import implies as implies
    from exactnets.core.domain import Domain as Domain
    from exactnets.core.domain import EmptyDomain as EmptyDomain
    from exactnets.core.domain import box as box
    from exactnets.core.expr import Expr as Expr
    from exactnets.core.expr import Variable as Variable
    from exactnets.core.expr import variable as variable
    from exactnets.core.expr import variables as variables
    from exactnets.core.functions import clamp as clamp
    from exactnets.core.functions import maximum as maximum
    from exactnets.core.functions import minimum as minimum
    from exactnets.core.functions import relu as relu
    from exactnets.core.grids import digits as digits
    from exactnets.core.integers import floor as floor
    from exactnets.core.logistic import logistic as logistic
    from exactnets.core.named import function as function
    from exactnets.core.numbers import Q as Q
    from exactnets.core.quantifiers import every as every
    from exactnets.core.quantifiers import for_all as for_all
    from exactnets.core.quantifiers import some as some
    from exactnets.core.recurrence import power as power
    from exactnets.core.recurrence import product_of as product_of
    from exactnets.core.recurrence import recurrence as recurrence
    from exactnets.core.recurrence import total as total
    from exactnets.core.recurrence import tree as tree
    from exactnets.core.sequences import upto as upto
    from exactnets.core.smooth import atan as atan
    from exactnets.core.smooth import cos as cos
    from exactnets.core.smooth import exp as exp
    from exactnets.core.smooth import log as log
    from exactnets.core.smooth import pi as pi
    from exactnets.core.smooth import real_power as real_power
    from exactnets.core.smooth import sin as sin
    from exactnets.core.smooth import sqrt as sqrt
    from exactnets.core.smooth import tanh as tanh
    from exactnets.core.unknowns import any_function as any_function
    from exactnets.core.unknowns import integer as integer
    from exactnets.core.unknowns import sequence as sequence
    from exactnets.core.unknowns import size as size
    from exactnets.deepening.plan import deepen as deepen
    from exactnets.deepening.student import Student as Student
    from exactnets.display.latex import to_latex as to_latex
    from exactnets.display.plots import plot as plot
    from exactnets.display.plots import plot_error as plot_error
    from exactnets.display.plots import plot_regions as plot_regions
    from exactnets.formats.files import load as load
    from exactnets.formats.smtlib import to_smtlib as to_smtlib
    from exactnets.formats.tables import Table as Table
    from exactnets.formats.tables import read_table as read_table
    from exactnets.formats.vnnlib.reader import read_vnnlib as read_vnnlib
    from exactnets.formats.vnnlib.writer import to_vnnlib as to_vnnlib
    from exactnets.nets.net import Net as Net
    from exactnets.nets.squashed import Squashed as Squashed
    from exactnets.numeric.estimates import estimate_lp as estimate_lp
    from exactnets.numeric.precision import evaluate_mp as evaluate_mp
    from exactnets.prover.certificate import Certificate as Certificate
    from exactnets.prover.prove import prove as prove
    from exactnets.prover.result import Result as Result
    from exactnets.prover.result import Status as Status
    from exactnets.reporting.rows import Evidence as Evidence
    from exactnets.reporting.rows import report as report
    from exactnets.runtime.budget import Undecided as Undecided
    from exactnets.smooth.tree_json import load_tree as load_tree
    from exactnets.verification.verify import Verdict as Verdict
    from exactnets.verification.verify import Verification as Verification
    from exactnets.verification.verify import verify as verify
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOME:
            raise AttributeError(f"module 'exactnets' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"exactnets.{_HOME[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
