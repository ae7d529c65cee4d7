"""`exactnets convert`: a net from one file format to another."""

import argparse
import sys
from typing import Any

from exactnets.cli import query_options, status


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "convert",
        help="write a net in another format",
        description="Write a net in the format that OUT's suffix names: .json, .onnx, .npz or .nnet.",
    )
    parser.add_argument("net", metavar="NET")
    parser.add_argument("out", metavar="OUT")
    parser.add_argument("--dtype", choices=["float64", "float32"], help="default: float64")
    parser.add_argument(
        "--sparse",
        action=argparse.BooleanOptionalAction,
        help="for .npz; default: sparse only if dense would be huge",
    )
    parser.add_argument(
        "--box",
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="the range of every input, on which the floats are compared with the exact net",
    )
    parser.add_argument(
        "--round", action="store_true", help="for .onnx: store plain floats, not exact quotients of floats"
    )
    parser.add_argument(
        "--logits", action="store_true", help="leave out a final Softmax, Sigmoid or the like"
    )
    query_options.add_header_option(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from exactnets.core.numbers import Q
    from exactnets.formats.files import has_two_units, load, save
    from exactnets.nets.squashed import logits_of

    net = load(arguments.net, header=arguments.nnet_header != "ignore")
    if not arguments.nnet_header and has_two_units(arguments.net):
        print(
            "exactnets: note: the net includes the header's clamping and rescaling; for the layers alone, which "
            "VNN-COMP's queries on ACAS Xu are about, pass --nnet-header ignore",
            file=sys.stderr,
        )
    net = logits_of(net) if arguments.logits else net
    options = {"dtype": arguments.dtype, "sparse": arguments.sparse}
    if arguments.round:
        options["exact"] = False
    if arguments.box:
        low, high = map(Q, arguments.box)
        if low > high:
            raise ValueError(f"--box runs from {low} down to {high}; swap the ends")
        options["on"] = (low, high)
    save(net, arguments.out, **{name: value for name, value in options.items() if value is not None})
    return status.SUCCESS
