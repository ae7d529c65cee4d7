"""Writing a query in VNN-LIB 2.0 or 1.0, with nothing rounded."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

from exactnets.core.claims import as_goal
from exactnets.formats.vnnlib.declarations import NAME
from exactnets.formats.vnnlib.from_claims import as_query
from exactnets.formats.vnnlib.literals import literal, repeating_part
from exactnets.formats.vnnlib.query import Condition, Inequality, Query, Tensor, brackets, entries, operands
from exactnets.formats.vnnlib.syntax import MAX_DEPTH
from exactnets.nets.net import Net
from exactnets.prover.result import Result
from exactnets.prover.statement import Statement

_MIRRORED = {"<=": ">=", "<": ">", "==": "=="}
_ARITHMETIC_DEPTH = 4


def to_vnnlib(
    claim: Any, *, on: Any = None, version: str = "2.0", names: Mapping[str, Net] | None = None
) -> str:
    """A query that is `unsat` exactly when the claim, which applies some nets, holds on the domain.

    `claim` may be a list of claims, a result of `prove`, or a query from `read_vnnlib`. The networks are
    called N, or N1, N2, ... in order of appearance, unless `names` says otherwise.
    """
    if version not in ("1.0", "2.0"):
        raise ValueError(f'the version is "1.0" or "2.0", got {version!r:.40}')
    if isinstance(claim, Result | Query) and on is not None:
        raise TypeError("a result or a query has its own domain; leave out on=")
    if isinstance(claim, Query) and names:
        raise TypeError("a query has its own names; leave out names=")
    for name in names or ():
        if not re.fullmatch(NAME, name):
            raise ValueError(f"{name!r:.40} cannot name a network; use a letter, then letters, digits or _")
    query = claim
    if not isinstance(query, Query):
        query = as_query(
            claim.statement if isinstance(claim, Result) else Statement(as_goal(claim), on), names or {}
        )
    lines, written = (_declare_1 if version == "1.0" else _declare_2)(query)
    renamed = dict(zip(entries(query.tensors), written, strict=True))
    equals = "=" if version == "1.0" else "=="
    conjuncts = operands(query.condition, "and") or (query.condition,)
    return "\n".join(
        [*lines, *(f"(assert {_condition(part, renamed, equals, 1)})" for part in conjuncts), ""]
    )


def _declare_1(query: Query) -> tuple[list[str], list[str]]:
    """The declarations, and the name that they give to each variable of the query."""
    if len(query.networks) > 1:
        raise ValueError('VNN-LIB 1.0 has room for one application of one net; use version="2.0"')
    sides = {"X": query.networks[0].inputs, "Y": query.networks[0].outputs}
    written = entries(Tensor(letter, (len(entries(side)),), is_flat=True) for letter, side in sides.items())
    return [f"(declare-const {name} Real)" for name in written], written


def _declare_2(query: Query) -> tuple[list[str], list[str]]:
    lines, written = ["(vnnlib-version <2.0>)"], []
    for network in query.networks:
        lines.append(f"(declare-network {network.name}")
        lines += [f"  (equal-to {network.equal_to})"] if network.equal_to else []
        for kind, tensors in (("input", network.inputs), ("output", network.outputs)):
            for tensor in tensors:
                shaped = replace(tensor, shape=(1, tensor.size), is_flat=False) if tensor.is_flat else tensor
                lines.append(f"  (declare-{kind} {shaped.name} real {brackets(shaped.shape)})")
                written += shaped.entries
        lines.append(")")
    return lines, written


def _condition(condition: Condition, names: Mapping[str, str], equals: str, depth: int) -> str:
    if depth + _ARITHMETIC_DEPTH > MAX_DEPTH:
        raise ValueError(f"the claim's logic nests past the limit of {MAX_DEPTH} brackets; flatten it")
    if isinstance(condition, Inequality):
        return _inequality(condition, names, equals)
    if not condition.parts:
        anything = next(iter(names.values()))
        return f"({'<=' if condition.word == 'and' else '<'} {anything} {anything})"
    parts = (_condition(part, names, equals, depth + 1) for part in condition.parts)
    return f"({condition.word} {' '.join(parts)})"


def _inequality(inequality: Inequality, names: Mapping[str, str], equals: str) -> str:
    weights, relation, bound = inequality
    # Version 2.0 has no division, so the numbers are scaled until each has a finite decimal form.
    scale = math.lcm(*map(repeating_part, [bound, *weights.values()]))
    if weights and max(weights.values()) < 0:
        scale, relation = -scale, _MIRRORED[relation]
    left = [_product(scale * w, names[name]) for name, w in weights.items() if scale * w > 0]
    right = [_product(-scale * w, names[name]) for name, w in weights.items() if scale * w < 0]
    if not weights:
        # The standard takes the type of a comparison from its variables, so it needs one.
        left = [_product(Fraction(0), next(iter(names.values())))]
    right += [literal(scale * bound)] if bound or not right else []
    return f"({equals if relation == '==' else relation} {_sum(left)} {_sum(right)})"


def _product(weight: Fraction, name: str) -> str:
    return name if weight == 1 else f"(* {literal(weight)} {name})"


def _sum(terms: list[str]) -> str:
    return terms[0] if len(terms) == 1 else f"(+ {' '.join(terms)})"
