"""`exactnets info`: the sizes of a net."""

import argparse
import json
from itertools import groupby
from typing import Any

from exactnets.checker import write_ratio
from exactnets.cli import status


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser("info", help="show the sizes of a net", description="Show a net's sizes.")
    parser.add_argument("net", metavar="NET", help="a .json, .nnet, .npz or .onnx file")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from exactnets.formats.files import load

    try:
        net = load(arguments.net)
        facts: dict[str, Any] = _facts(net) | ({"input_names": net.input_names} if net.input_names else {})
    except ValueError:
        from exactnets.smooth.tree_json import is_tree, load_tree

        if not is_tree(arguments.net):
            raise
        facts = _tree_facts(load_tree(arguments.net))
    if arguments.json:
        print(json.dumps(facts))
    else:
        runs: dict[str, str] = {name: _runs(facts[name]) for name in ("widths", "relus") if name in facts}
        if "input_names" in facts:
            runs["input_names"] = ", ".join(map(repr, facts["input_names"]))
        for name, value in (facts | runs).items():
            print(f"{name.replace('_', ' '):<12}{value}")
    return status.SUCCESS


def _facts(net: Any) -> dict[str, Any]:
    from exactnets.nets.squashed import Squashed

    if isinstance(net, Squashed):
        return _facts(net.logits) | {"ends_in": net.ending}
    if net.has_windows:
        return _block_facts(net)
    facts: dict[str, Any] = {
        "inputs": net.n_inputs,
        "outputs": net.n_outputs,
        "depth": net.depth,
        "width": net.width,
        "widths": net.widths,
        "parameters": net.n_parameters,
        "nonzero": net.n_nonzero,
        "max_weight": write_ratio(net.max_weight) if net.is_rational else f"{net.max_weight:.15g}",
    }
    if net.bumps:
        facts |= {"bumps": len(net.bumps.centres), "tau": write_ratio(net.bumps.tau)}
    return facts


def _block_facts(net: Any) -> dict[str, Any]:
    """What can be said without writing a convolution out."""
    names = [block.name for block in net.blocks]
    return {
        "inputs": net.n_inputs,
        "outputs": net.n_outputs,
        "depth": net.depth,
        "relus": tuple(size for name, size in zip(names, net.sizes[1:], strict=True) if name == "relu"),
        "convs": names.count("conv"),
        "maxima": names.count("max"),
    }


def _tree_facts(net: Any) -> dict[str, Any]:
    return {
        "kind": "tree net",
        "activation": net.activation,
        "inputs": net.n_inputs,
        "domain": net.domain,
        "depth": net.depth,
        "widths": net.widths,
        "parameters": net.n_parameters,
        "max_weight": write_ratio(net.max_weight),
        "design": f"{net.design.method.variant}, n = {net.design.n}; the weights agree"
        if net.design
        else "none",
    }


def _runs(widths: tuple[int, ...]) -> str:
    runs = [(width, len(list(equal))) for width, equal in groupby(widths)]
    return (
        ", ".join(f"{width} ({count} layers)" if count > 1 else str(width) for width, count in runs) or "none"
    )
