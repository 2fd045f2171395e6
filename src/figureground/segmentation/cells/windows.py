"""Sample windows of an image or volume, which may be too large to read whole."""

import itertools
import math
from functools import reduce
from typing import Protocol

import numpy as np

from figureground.runtime.arrays import Array, Shape

WINDOW_SIZE = 256
#: A downsampled window averages at most this many pixels along each axis, and skips the others.
_MAX_AVERAGED_PIXELS = 4


class PixelSource(Protocol):
    """An array of shape (*spatial axes, channels), in memory or read on demand."""

    @property
    def shape(self) -> Shape: ...
    def __getitem__(self, box: tuple[slice, ...], /) -> Array: ...


def list_window_centres(shape: Shape) -> list[Shape]:
    return list(
        itertools.product(*map(_compute_centres, shape, _count_windows(shape), strict=True))
    )


def read_window(pixels: PixelSource, centre: Shape, step: int = 1) -> Array:
    """Read a plane (H, W, channels) of at most ``step`` times ``WINDOW_SIZE`` around ``centre``."""
    box = [slice(plane, plane + 1) for plane in centre[:-2]]
    for middle, side in zip(centre[-2:], pixels.shape[-3:-1], strict=True):
        length = min(WINDOW_SIZE, side // step) * step
        start = min(max(0, middle - length // 2), side - length)
        box.append(slice(start, start + length, max(1, step // _MAX_AVERAGED_PIXELS)))
    window = pixels[tuple(box)]
    return window.reshape(window.shape[-3:])


def downsample_window(planes: Array, step: int) -> Array:
    """Reduce the ``planes`` (planes, H, W) of a window read at ``step`` to that resolution."""
    factor = min(step, _MAX_AVERAGED_PIXELS)
    rows = reduce(np.add, (planes[:, offset::factor] for offset in range(factor)))
    return reduce(np.add, (rows[..., offset::factor] for offset in range(factor))) / factor**2


def _count_windows(shape: Shape) -> Shape:
    """Return the window count on each axis: contiguous up to 8, then increasingly sparse."""
    contiguous = (math.ceil(side / WINDOW_SIZE - 0.25) or 1 for side in shape[-2:])
    counts = [min(count, max(8, count // 5), 24) for count in contiguous]
    if len(shape) == 2:
        return tuple(counts)
    return min(shape[0], 9), *(min(count, 3) for count in counts)


def _compute_centres(side: int, count: int) -> list[int]:
    return [(2 * index + 1) * side // (2 * count) for index in range(count)]
