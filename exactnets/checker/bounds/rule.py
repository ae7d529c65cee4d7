"""The rule `bounds`."""

from collections.abc import Callable
from typing import Any

from ..data import pick
from ..logic import Branches, Context, Refutation
from . import integers
from .exact import ExactLeaves
from .layout import Layout
from .trees import Node, read_tree


def bounds(
    refutation: Refutation,
    facts: list[int],
    levels: list[list[int]],
    tree: list[Any],
    *,
    replay: Callable[[Layout, list[Node], Context], None] = integers.replay,
) -> Branches:
    """Linear bounds rule the facts out on each leaf of a tree, but for those handed on as branches."""
    context, listed = refutation.evaluator.context, [pick(refutation.facts, index) for index in facts]
    layout = Layout(
        refutation.atoms, listed, [list(map(refutation.atom, level)) for level in levels], context.tick
    )
    nodes = read_tree(tree, layout)
    replay(layout, nodes, context)
    leaves = ExactLeaves(layout, listed)
    for node in nodes:
        if node.exact:
            leaves.close(node.exact, node.ends)
    return [layout.facts(node.ends) for node in nodes if node.is_branch]
