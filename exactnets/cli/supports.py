"""`exactnets supports`: what `verify` can take, as the VNN-LIB standard asks for it."""

import argparse
from typing import Any

from exactnets.cli import status

_FIXED = {
    "--vnnlib-versions": "1.0 2.0",
    "--onnx-element-types": "real",
    "--hidden-node-theories": "NH",
    "--multiple-input-output-theories": "SIO MIO",
    "--multiple-network-theories": "SNET MENET MINET MNET",
    "--multiple-node-comparison-theories": "SNC MNC",
    "--arithmetic-complexity-theories": "BND OUTC LIN",
    "--optimised-disjunctive-reasoning": "true",
    "--serialise-assignments": "false",
}
# Most operators of earlier sets have attributes that the reader refuses.
_OLDEST_OPSET = 6


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser("supports", help="list what verify supports, as VNN-LIB defines it")
    group = parser.add_mutually_exclusive_group(required=True)
    for option in ("--onnx-opset-versions", "--onnx-operators", *_FIXED):
        group.add_argument(option, dest="capability", action="store_const", const=option)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    if arguments.capability == "--onnx-opset-versions":
        from onnx.defs import onnx_opset_version

        from exactnets.formats.onnx_operators import NEWEST_SETS

        print(_OLDEST_OPSET, min(onnx_opset_version(), NEWEST_SETS[""]), sep="\n")
    elif arguments.capability == "--onnx-operators":
        from exactnets.formats.onnx_operators import OPERATORS

        print(*(name for name in OPERATORS if "." not in name), sep="\n")
    else:
        print(*_FIXED[arguments.capability].split(), sep="\n")
    return status.SUCCESS
