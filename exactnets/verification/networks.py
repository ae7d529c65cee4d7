"""The nets that a query's networks stand for."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from exactnets.formats.files import has_two_units, is_onnx
from exactnets.formats.models import as_function
from exactnets.formats.ports import Model, Port
from exactnets.formats.vnnlib.query import Query, Tensor, brackets


def as_model(given: Any) -> Model:
    if isinstance(given, Model):
        return given
    if is_onnx(given):
        from exactnets.formats.onnx_reader import read_onnx

        return read_onnx(given)
    if isinstance(given, str | os.PathLike) and has_two_units(given):
        raise ValueError(
            f"the header of {os.fspath(given)} rescales its inputs or outputs, and a query does not say which units it "
            "uses. For those of the layers alone, as in VNN-COMP's ACAS Xu, pass --nnet-header ignore; for the raw "
            "ones, --nnet-header apply. In Python, give en.load(path, header=False) or en.load(path)"
        )
    return Model(as_function(given))


def bind(query: Query, networks: Any) -> dict[str, Model]:
    """A model for each network of the query, from a mapping by name, or from the one net that it needs."""
    names = [network.name for network in query.networks]
    needed = [network.name for network in query.networks if network.equal_to is None]
    if not isinstance(networks, Mapping):
        if len(needed) > 1:
            raise ValueError(f"the query has the networks {', '.join(needed)}; give each as NAME=NET")
        networks = {needed[0]: networks}
    elif len(networks) == 1 and query.tensors[0].is_flat:
        # Version 1.0 does not name its network, so any name will do.
        networks = dict(zip(names, networks.values(), strict=True))
    for name in networks:
        if name not in names:
            raise ValueError(f"the query has no network {name!r:.60}; it declares {', '.join(names)}")
    for name in needed:
        if name not in networks:
            raise ValueError(f"no net was given for the network {name}; add {name}=NET")
    models: dict[str, Model] = {}
    for network in query.networks:
        name, twin = network.name, network.equal_to
        model = models[name] = as_model(networks[name] if name in networks else models[str(twin)])
        if twin and model.net != models[twin].net:
            raise ValueError(f"the query says that {name} equals {twin}, but their weights differ")
        _require_fit(query, "input", network.inputs, model.inputs, model.net.n_inputs)
        _require_fit(query, "output", network.outputs, model.outputs, model.net.n_outputs)
    return models


def _require_fit(
    query: Query, kind: str, tensors: Sequence[Tensor], ports: Sequence[Port], size: int
) -> None:
    if ports and not tensors[0].is_flat:
        # Axes of size 1 do not affect the order of the entries.
        declared, found = (
            [[side for side in part.shape if side != 1] for part in parts] for parts in (tensors, ports)
        )
        if declared != found:
            mine, theirs = (", ".join(brackets(part.shape) for part in parts) for parts in (tensors, ports))
            raise query.source.error(
                tensors[0].position, f"the query's {kind} shapes are {mine}, but the net's are {theirs}"
            )
    if (total := sum(tensor.size for tensor in tensors)) != size:
        raise query.source.error(
            tensors[0].position,
            f"the query declares {total} {kind}{'s' * (total > 1)}, but the net has {size}",
        )
