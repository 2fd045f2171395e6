"""Offsets between the pixels of a grid."""

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike

from figureground.runtime.arrays import Array, Shape

type Window = tuple[slice, ...]


def list_offsets_within(radius: float) -> Array:
    """Return one of each opposite pair of (row, column) offsets of length at most ``radius``."""
    offsets = itertools.product(range(-int(radius), int(radius) + 1), repeat=2)
    return np.array([step for step in offsets if step > (0, 0) and math.hypot(*step) <= radius])


def get_overlap_slices(shape: Shape, offset: ArrayLike) -> tuple[Window, Window]:
    """Return the slices of the pixels with a neighbour at ``offset``, and of the neighbours."""

    def make_window(steps: Array) -> Window:
        return tuple(
            slice(max(-step, 0), max(length - max(step, 0), 0))
            for length, step in zip(shape, steps, strict=True)
        )

    return make_window(np.asarray(offset)), make_window(-np.asarray(offset))
