"""The options that name a query's nets, shared by `verify` and `check`."""

import argparse
import re
from pathlib import Path
from typing import Any

_NAMED = re.compile(r"([A-Za-z][A-Za-z0-9_]*)=(.+)", re.DOTALL)


def add_options(parser: argparse.ArgumentParser, network_help: str) -> None:
    parser.add_argument("--network", action="append", default=[], metavar="[NAME=]NET", help=network_help)
    parser.add_argument("--as-real", action="store_true", help="read a query's float types as real")
    add_header_option(parser)


def paths(files: Path | dict[str, Path]) -> list[Path]:
    return list(files.values()) if isinstance(files, dict) else [files]


def add_header_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--nnet-header",
        choices=["apply", "ignore"],
        help="whether a .nnet file means its clamping and rescaling too, or its layers alone (as ACAS Xu's queries do)",
    )


def models(files: Path | dict[str, Path], header: str | None) -> Any:
    """The models of one file or of several, with a .nnet file read as the user said."""
    from exactnets.formats.files import load
    from exactnets.verification.networks import as_model

    if isinstance(files, dict):
        return {name: models(path, header) for name, path in files.items()}
    is_told = header and files.suffix.lower() == ".nnet"
    return as_model(load(files, header=header == "apply") if is_told else files)


def networks(given: list[str]) -> Path | dict[str, Path]:
    """The one file without a name, or the files by name."""
    from exactnets.verification.instances import listed_networks, located

    if not given:
        raise ValueError("a query needs its net; add --network NET")
    if len(given) == 1 and (listed := listed_networks(given[0], Path())):
        return listed
    matches = [_NAMED.fullmatch(text) for text in given]
    if len(given) == 1 and (not matches[0] or Path(given[0]).is_file()):
        return located(Path(given[0]))
    named = {match[1]: located(Path(match[2])) for match in matches if match}
    if len(named) < len(given):
        raise ValueError("give each of several nets a name of its own, as in --network f=first.onnx")
    return named
