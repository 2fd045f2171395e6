"""``Instance``: one selected shape at the working size."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from figureground.runtime.arrays import Array, Shape

type Window = tuple[slice, slice]


class Instance(NamedTuple):
    score: float
    window: Window
    mask: Array  #: within ``window``
    centre: complex  #: column + i row
    size: complex  #: width + i height, along the shape's own axes
    degrees: float = 0  #: the rotation, anticlockwise


def render_labels(instances: Sequence[Instance], shape: Shape) -> Array:
    """Return labels from 1. An instance covers earlier ones only if it lies mostly inside them."""
    labels = np.zeros(shape, np.int32)
    for label, instance in enumerate(instances, 1):
        view = labels[instance.window]
        is_free = instance.mask & (view == 0)
        view[is_free if is_free.sum() > 0.25 * instance.mask.sum() else instance.mask] = label
    return labels
