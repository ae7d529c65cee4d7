"""The options of the commands that read a table."""

import argparse
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from exactnets.formats.tables import Table
    from exactnets.nets.net import Net
    from exactnets.nets.squashed import Squashed


def add_table_options(parser: argparse.ArgumentParser, *, needs_target: bool) -> None:
    parser.add_argument("table", metavar="TABLE", help="a CSV, .npy or .npz file")
    add_reading_options(parser, "reading the table").add_argument(
        "--target",
        action="append",
        required=needs_target,
        metavar="COLUMN",
        help="the labels; repeat it for a net with several outputs",
    )


def add_reading_options(parser: argparse.ArgumentParser, title: str) -> Any:
    """The group of options that the reader's errors suggest."""
    group = parser.add_argument_group(
        title, "A COLUMN is a name, or a number: 1 is the first and -1 the last."
    )
    group.add_argument("--ignore", action="append", metavar="COLUMN", help="not an input; may be repeated")
    group.add_argument("--header", type=int, metavar="LINE", help="the header's line, or 0 for none")
    group.add_argument("--delimiter", metavar="CHAR", help="one character, or the word tab")
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or ,")
    group.add_argument("--encoding", metavar="NAME", help="default: UTF-8")
    return group


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Those options as arguments of `read_table`."""
    options = {
        name: getattr(arguments, name) for name in ("ignore", "header", "delimiter", "decimal", "encoding")
    }
    return options | {"delimiter": "\t"} if arguments.delimiter in ("tab", r"\t") else options


def table_for(net: "Net | Squashed", arguments: argparse.Namespace, *, classes: bool = False) -> "Table":
    """The table that the options name, once it is known to fit the net. With `classes`, one target may name those."""
    from exactnets.formats.tables import read_table
    from exactnets.nets.names import excerpt

    table = read_table(
        arguments.table, target=arguments.target, text_labels=classes, **reading_options(arguments)
    )
    width = table.X.shape[1]
    if width != net.n_inputs:
        if width < net.n_inputs:
            cure = "add the missing columns, in the order that the net was trained on"
        elif arguments.target:
            cure = "leave the others out with --ignore"
        else:
            cure = "name the labels with --target, and leave others out with --ignore"
        raise ValueError(
            f"the net takes {net.n_inputs} inputs, but {arguments.table} gives {width} "
            f"({excerpt(table.columns)}); {cure}"
        )
    if table.y is not None and (count := table.y.size // len(table)) not in (net.n_outputs, int(classes)):
        raise ValueError(
            f"the net has {net.n_outputs} outputs, but {arguments.table} gives {count} labels a row; "
            "give one --target for each output"
        )
    return table
