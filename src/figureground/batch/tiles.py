"""Divide a large image into overlapping tiles."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from figureground.runtime.arrays import Array, Shape

type Box = tuple[slice, ...]

#: The limit applies at both the image's resolution and the working resolution.
_MAX_TILE_PIXELS = 2**22
#: By number of axes: the margin in working pixels, and its maximum in image pixels.
_MARGINS = {2: (192, 512), 3: (32, 48)}
#: Adjacent tiles match their objects within this distance of their seam.
_BAND_RADIUS = 8


@dataclass(frozen=True)
class Tile:
    time: int
    index: Shape  #: in the grid of tiles
    core: Box  #: the pixels that the tile labels
    window: Box  #: the pixels that it reads: the core and a margin

    @property
    def name(self) -> str:
        return "-".join(map(str, (self.time, *self.index)))

    @property
    def relative_core(self) -> Box:
        """The core in the window's coordinates."""
        return tuple(
            slice(core.start - window.start, core.stop - window.start)
            for core, window in zip(self.core, self.window, strict=True)
        )

    def get_seam_band(self, axis: int, end: int) -> Box:
        """Return the band at the core's start (0) or stop (1) on ``axis``, within the window."""
        core = self.relative_core
        seam = (core[axis].start, core[axis].stop)[end]
        band = slice(max(0, seam - _BAND_RADIUS), seam + _BAND_RADIUS)
        return (*core[:axis], band, *core[axis + 1 :])


def choose_tile_shape(shape: Shape, steps: Array, max_side: int | None) -> Shape:
    """Return sides that are powers of two, which align with the model's strides and with chunks.

    ``steps`` are the sides of a working pixel, in image pixels.
    """
    sides = np.array([2 ** math.ceil(math.log2(side)) for side in shape])
    if max_side:
        sides = sides.clip(max=max_side)
    while np.minimum(sides, shape).prod() > _MAX_TILE_PIXELS * min(1, steps.prod()):
        sides[np.argmax(sides / steps * (sides > _BAND_RADIUS))] //= 2
    return tuple(sides.tolist())


def list_tiles(shape: Shape, tile_shape: Shape, steps: Array, frame_count: int) -> list[Tile]:
    """Return the tiles ordered by time, then in row-major order."""
    working_margin, max_margin = _MARGINS[len(shape)]
    margins = np.ceil(working_margin * steps).clip(_BAND_RADIUS, max_margin).astype(int)

    def make_box(origin: Array, margin: Array | int) -> Box:
        starts, stops = (origin - margin).clip(0), (origin + tile_shape + margin).clip(0, shape)
        return tuple(map(slice, starts.tolist(), stops.tolist(), strict=True))

    tile_counts = (math.ceil(length / side) for length, side in zip(shape, tile_shape, strict=True))
    tiles = []
    for time, *index in itertools.product(range(frame_count), *map(range, tile_counts)):
        origin = np.multiply(index, tile_shape)
        tiles.append(Tile(time, tuple(index), make_box(origin, 0), make_box(origin, margins)))
    return tiles
