"""A whole statement: its variables, its domain, its claim, and what its names mean."""

from typing import Any

from ...data import rejecting_malformed
from ..shapes import APPLYING, operands
from .names import Names
from .notations import PLAIN, Notation
from .pages import Page
from .terms import Terms


def describe(statement: Any) -> str:
    return "\n".join(describe_rows(statement, PLAIN))


@rejecting_malformed()
def describe_rows(statement: Any, notation: Notation) -> list[str]:
    page = Page(statement, notation)
    (domain, claim), form = page.texts, notation.form
    rows = [form("for all", page.sorts(page.variables))] if page.variables else []
    rows += [] if domain == form("true") else [form("with", domain)]
    return [*rows, form("claim", claim), *page.where(page.glossary + page.notes)]


def named_nets(statement: Any) -> dict[str, Any]:
    """The nets that the claim itself applies. One that merely stands in the file does not count."""
    definitions = statement["definitions"]
    pending, seen = [(len(definitions) - 1, definitions[-1]["outputs"][1])], set()
    nets, names = {}, Names(Terms(), statement).nets
    while pending:
        owner, index = entry = pending.pop()
        if entry in seen or index < definitions[owner]["inputs"]:
            continue
        seen.add(entry)
        node = definitions[owner]["nodes"][index - definitions[owner]["inputs"]]
        pending += [(owner, operand) for operand in operands(node)]
        if node[0] in APPLYING:
            if "blocks" in definitions[node[1]]:
                nets[PLAIN.name(names[node[1]].data)] = definitions[node[1]]
            else:
                pending += [(node[1], output) for output in definitions[node[1]]["outputs"]]
    return nets
