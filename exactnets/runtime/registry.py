"""The one way to reach a later room: convenience methods such as `Net.save` look their function up here."""

from collections.abc import Callable
from importlib import import_module
from typing import TypeVar

T = TypeVar("T")

_HOMES = {
    "value_at": "core.expr",
    "power": "core.recurrence",
    "floor": "core.integers",
    "every": "core.quantifiers",
    "holds_everywhere": "prover.prove",
    "integral_at": "analysis.exact_integrals",
    "show": "core.encode",
    "evaluate": "numeric.evaluation",
    "BumpLookup": "numeric.lookup",
    "evaluate_mp": "numeric.precision",
    "to_numpy": "numeric.export",
    "save": "formats.files",
    "to_sympy": "bridges.sympy_terms",
    "to_torch": "bridges.torch_export",
    "from_sympy": "bridges.sympy_terms",
    "to_lean": "lean.exporting",
    "latex_view": "display.notebook",
    "result_view": "display.notebook",
    "extremum_view": "display.notebook",
}


def provider(name: str) -> Callable[..., T]:
    """The function of this name. Its module loads at the first call, and so do the libraries that it needs."""
    function: Callable[..., T] = getattr(import_module(f"exactnets.{_HOMES[name]}"), name)
    return function
