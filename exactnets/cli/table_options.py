"""The options of the commands that read a table."""

import argparse
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from exactnets.formats.tables import Table
    from exactnets.nets.net import Net
    from exactnets.nets.squashed import Squashed

TABLE_FILE = "a CSV, .csv.gz, .xlsx, Parquet, .npy or .npz file"


def add_table_options(parser: argparse.ArgumentParser, *, needs_target: bool) -> None:
    parser.add_argument("table", metavar="TABLE", help=TABLE_FILE)
    add_matching_options(parser, "reading the table").add_argument(
        "--target",
        action="append",
        required=needs_target,
        metavar="COLUMN",
        help="the labels; repeat it for a net with several outputs",
    )


def add_matching_options(parser: argparse.ArgumentParser, title: str) -> Any:
    """The reading options, for a table whose columns are a net's inputs."""
    group = add_reading_options(parser, title)
    group.add_argument(
        "--by-position",
        action="store_true",
        help="take the columns in the file's order, even if the net has names for its inputs",
    )
    return group


def add_reading_options(parser: argparse.ArgumentParser, title: str) -> Any:
    """The group of options that the reader's errors suggest."""
    group = parser.add_argument_group(
        title, "A COLUMN is a name, or a number: 1 is the first and -1 the last."
    )
    group.add_argument("--ignore", action="append", metavar="COLUMN", help="not an input; may be repeated")
    group.add_argument("--sheet", metavar="NAME", help="a workbook's sheet, by name or by number from 1")
    group.add_argument("--header", type=int, metavar="LINE", help="the header's line, or 0 for none")
    group.add_argument("--delimiter", metavar="CHAR", help="one character, or the word tab")
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or ,")
    group.add_argument("--encoding", metavar="NAME", help="default: UTF-8")
    return group


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Those options as arguments of `read_table`."""
    options = {
        name: getattr(arguments, name)
        for name in ("ignore", "sheet", "header", "delimiter", "decimal", "encoding")
    }
    return options | {"delimiter": "\t"} if arguments.delimiter in ("tab", r"\t") else options


def read_for(net: "Net | Squashed", path: str, arguments: argparse.Namespace, **options: Any) -> "Table":
    """The table under the matching options, with its columns in the net's order."""
    from exactnets.formats.tables import read_table

    inputs = None if arguments.by_position else net.input_names
    return read_table(path, inputs=inputs, **options, **reading_options(arguments))


def table_for(net: "Net | Squashed", arguments: argparse.Namespace, *, classes: bool = False) -> "Table":
    """The table that the options name, once it is known to fit the net. With `classes`, one target may name those."""
    from exactnets.nets.names import excerpt

    table = read_for(net, arguments.table, arguments, target=arguments.target, text_labels=classes)
    width = len(table.columns)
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
