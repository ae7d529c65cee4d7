"""The names of a net's inputs in an ONNX model."""

import json
from collections.abc import Sequence
from typing import Any

from onnx import ModelProto

from exactnets.nets.names import Names, checked

_KEY = "exactnets.input_names"


def write_names(model: ModelProto, names: Names | None) -> None:
    """As metadata, so that the graph keeps its one input."""
    if names:
        model.metadata_props.add(key=_KEY, value=json.dumps(names))


def read_names(model: ModelProto, ports: Sequence[Any]) -> Names | None:
    """Those of the metadata, or of several inputs of one number each. A lone input is called "input" or the like."""
    count = sum(port.size for port in ports)
    for entry in model.metadata_props:
        if entry.key == _KEY:
            try:
                return checked(json.loads(entry.value), count)
            except (ValueError, TypeError, RecursionError) as error:
                raise ValueError(f"the metadata {_KEY} is damaged: {error}. Correct or remove it") from None
    return checked([port.name for port in ports], count) if count == len(ports) > 1 else None
