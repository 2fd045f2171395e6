"""Affinities between pixels that need not be adjacent."""

from typing import NamedTuple

import numpy as np

from figureground.runtime.arrays import Array, Shape
from figureground.spectral.offsets import get_overlap_slices


class PairLattice:
    """The pixel pairs of a grid subsampled by ``stride``, at ``offsets`` in subsampled pixels."""

    def __init__(self, shape: Shape, stride: int, offsets: Array) -> None:
        indices = np.ix_(*(np.arange(0, side, stride) for side in shape))
        pixels = np.asarray(np.ravel_multi_index(indices, shape), np.int32)
        self._windows = [get_overlap_slices(pixels.shape, offset) for offset in offsets]
        #: The flat indices of each pair's two pixels.
        self.source_index, self.target_index = (
            np.concatenate([pixels[window[end]].ravel() for window in self._windows])
            for end in (0, 1)
        )

    def gather_values(self, maps: Array) -> Array:
        """Return each pair's value from ``maps``, of shape (offsets, *subsampled shape)."""
        windows = zip(maps, self._windows, strict=True)
        return np.concatenate([values[source].ravel() for values, (source, _) in windows])


class LongRangeAffinities(NamedTuple):
    """Pixel pairs, as flat indices, with the probability that each spans two segments."""

    source_index: Array
    target_index: Array
    split_probability: Array
    weight: float = 1.0  #: the number of pixel pairs that each sampled pair represents

    @classmethod
    def from_lattice(
        cls, shape: Shape, stride: int, offsets: Array, split_probability: Array
    ) -> LongRangeAffinities:
        lattice = PairLattice(shape, stride, offsets)
        probabilities = lattice.gather_values(split_probability)
        return cls(lattice.source_index, lattice.target_index, probabilities)


def select_cross_region_pairs(
    regions: Array, source_index: Array, target_index: Array, *columns: Array
) -> list[Array]:
    """Return the two regions and the ``columns`` of each pixel pair that spans two regions."""
    source, target = regions.ravel().take(source_index), regions.ravel().take(target_index)
    rows = np.flatnonzero((source != target) & (np.minimum(source, target) >= 0))
    return [column.take(rows) for column in (source, target, *columns)]
