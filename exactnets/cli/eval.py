"""`exactnets eval`: a net's predictions on the rows of a table."""

import argparse
import json
import math
import sys
from typing import Any

from exactnets.cli import status
from exactnets.cli.table_options import add_table_options, table_for


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "eval",
        help="print a net's predictions on a table",
        description="Print one line of predictions for each row. With --target, also report the errors.",
    )
    parser.add_argument("net", metavar="NET")
    add_table_options(parser, needs_target=False)
    parser.add_argument("--exact", action="store_true", help="print exact ratios, not floats")
    parser.add_argument(
        "--json",
        action="store_true",
        help="print one JSON object: rows, predictions, rmse, max_error, exact_rows",
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from exactnets.checker import write_ratio
    from exactnets.core.numbers import matrix
    from exactnets.formats.files import load
    from exactnets.nets.squashed import Squashed, logits_of

    net = load(arguments.net)
    if arguments.exact and isinstance(net, Squashed):
        raise ValueError(f"the model ends in {net.ending}, so its outputs are no ratios; leave out --exact")
    if arguments.exact and not logits_of(net).is_rational:
        raise ValueError(
            "the net holds irrational square roots, so its outputs are no ratios; leave out --exact"
        )
    table = table_for(net, arguments)
    if arguments.exact:
        outputs = [net.exact_outputs(point) for point in matrix(table.X, "X")]
        shown = [[write_ratio(value) for value in row] for row in outputs]
    else:
        # The columns are matched already.
        shown = outputs = net.with_input_names(None).evaluate(table).reshape(len(table), -1).tolist()
    errors = {} if table.y is None else _errors(outputs, table.y.reshape(len(table), -1), arguments.exact)
    if arguments.json:
        predictions = [row[0] for row in shown] if net.n_outputs == 1 else shown
        print(json.dumps({"rows": len(table), "predictions": predictions} | errors))
    else:
        print("\n".join(",".join(map(str, row)) for row in shown))
        if errors:
            sys.stdout.flush()
            fitted = f", {errors['exact_rows']} fitted exactly" if arguments.exact else ""
            print(
                f"{len(table)} rows{fitted}: RMSE {errors['rmse']:.6g}, largest error {errors['max_error']:.6g}",
                file=sys.stderr,
            )
    return status.SUCCESS


def _errors(outputs: list[Any], labels: Any, exact: bool) -> dict[str, Any]:
    from exactnets.core.numbers import matrix

    try:
        # A float less a Fraction is a float, so a label counts as met when its nearest float is.
        gaps = [
            [abs(value - label) for value, label in zip(*pair, strict=True)]
            for pair in zip(outputs, matrix(labels, "y"), strict=True)
        ]
        sizes = [float(gap) for row in gaps for gap in row]
    except OverflowError:
        raise ValueError(
            "an error is too large for a float; check the labels, or leave out --target"
        ) from None
    root = math.sqrt(len(sizes))
    errors = {"rmse": math.hypot(*(size / root for size in sizes)), "max_error": max(sizes)}
    return errors | {"exact_rows": sum(not any(row) for row in gaps)} if exact else errors
