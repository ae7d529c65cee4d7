"""Rows that are images. A net takes each as one list of numbers, in row-major order."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from exactnets.formats.files import is_onnx
from exactnets.formats.tables import Table
from exactnets.nets.blocks import Conv, Max
from exactnets.nets.net import Net

Shape = tuple[int, ...]


def untensored(data: Any) -> Any:
    """A PyTorch tensor as an array. Doubles hold each of its kinds of float."""
    if not hasattr(data, "detach"):
        return data
    data = data.detach().cpu()
    return (data.double() if data.is_floating_point() else data).numpy()


def as_rows(X: Any) -> tuple[Any, Shape | None]:
    """X with each image flattened, and the shape of one if they are images."""
    X = untensored(X)
    if isinstance(X, list | tuple) and X and np.asarray(untensored(X[0]), object).ndim > 1:
        images = [np.asarray(untensored(image), None if hasattr(image, "dtype") else object) for image in X]
        for index, image in enumerate(images):
            if image.shape != images[0].shape:
                raise ValueError(f"X[{index}] has the shape {image.shape}, but X[0] has {images[0].shape}")
        # A common type could round large integers.
        X = np.array(images, None if len({image.dtype for image in images}) == 1 else object)
    if not isinstance(X, np.ndarray) or X.ndim <= 2:
        return X, X.image_shape if isinstance(X, Table) else None
    return X.reshape(len(X), math.prod(X.shape[1:])), X.shape[1:]


def input_shape(teacher: Any, net: Net, given: Shape | None) -> Shape | None:
    """The shape of a convolutional teacher's input, without the batch: its ONNX file's, or that of the rows.

    Images with their channels at the other end have the right number of entries, so the two shapes are compared.
    """
    if not net.has_windows:
        return None
    first = [block for block in net.blocks if isinstance(block, Conv | Max) and not block.source]
    own, shape = (first[0].channels, *first[0].windows.sides) if first else None, given
    if is_onnx(teacher):
        from exactnets.formats.onnx_reader import read_model

        port, *others = read_model(Path(teacher)).inputs
        shape = port.shape[1:] if not others and len(port.shape) > 2 and port.shape[0] == 1 else None
        own = shape or own
    if own and given and [side for side in own if side > 1] != [side for side in given if side > 1]:
        raise ValueError(
            f"the teacher reads images of the shape {own}, but those of X have {given}; transpose or reshape them"
        )
    return shape
