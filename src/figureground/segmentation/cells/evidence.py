"""Evidence from the cell network's maps: attraction within a cell, and repulsion between cells."""

import math
from functools import partial

import numpy as np

from figureground.models.config import CellParameters
from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.segmentation.evidence import BoundaryMap, Evidence, NearnessMap
from figureground.segmentation.regions import Regions

#: The repulsion across a pixel edge between a cell and the background. Within cells it is below 1.
_OUTLINE_REPULSION = 8.0
#: Enlarging an image adds no evidence, so widths are not counted in smaller pixels than this.
_MIN_PIXEL_SIZE = 0.75
#: A segment wider than this, in the network's pixels, needs up to 3 more in its mean logit.
_OVERSIZE_WIDTH = 50


def compute_cell_boundaries(foreground: Array, distance: Array, contact: Array) -> Evidence:
    """Return boundary maps from the three logit maps of ``predict_cell_maps``."""
    core: Array = np.zeros(foreground.shape, np.float32)
    _fill_core_scores(foreground.ravel(), distance.ravel(), contact.ravel(), core.ravel())
    repulsion, attraction = np.zeros((2, core.ndim, *core.shape), np.float32)
    for axis, length in enumerate(core.shape):
        stride = math.prod(core.shape[axis + 1 :])
        _fill_edge_maps(
            core.ravel(), length, stride, repulsion[axis].ravel(), attraction[axis].ravel()
        )
    return Evidence(
        boundaries=(
            BoundaryMap(
                repulsion, power=2, watershed_weight=1, barrier_threshold=_OUTLINE_REPULSION
            ),
            BoundaryMap(attraction, power=-2, floor=1e-3),
        )
    )


def compute_cell_evidence(foreground: Array, step: float, parameters: CellParameters) -> Evidence:
    """Return evidence for objects, the figure and depth from the ``foreground`` logits.

    ``step`` is the number of image pixels per pixel of the network.
    """
    pixel_size = max(step, _MIN_PIXEL_SIZE)
    segment_cue = partial(_classify_segments, foreground, pixel_size, parameters.min_logit_width)
    return Evidence(segment_cues=(segment_cue,))


def _classify_segments(
    foreground: Array, pixel_size: float, min_logit_width: float, segments: Regions, _colours: Array
) -> Evidence:
    """A segment is a cell, one layer in front, if its mean logit times its width is large enough.

    Debris is doubtful and small or thin, whereas a doubtful cell of full size is usually real.
    Small gaps between cells, which merging may have added to a cell's segment, stay behind.
    """
    superpixels, segment_index = segments.superpixels, segments.superpixel_region
    means = superpixels.compute_region_means(foreground[..., None])
    outlines = np.bincount(segments.pairs.ravel(), segments.length.repeat(2), len(segments))
    # This is the side of a square or a cube, and about twice the thickness of a thin shape.
    widths = 2 * foreground.ndim * segments.size / np.maximum(outlines, 1) / pixel_size
    extents = segments.size ** (1 / foreground.ndim) / pixel_size
    thresholds = min_logit_width / widths + np.minimum((extents / _OVERSIZE_WIDTH) ** 4, 3)
    is_cell = (segments.compute_means(means)[:, 0] > thresholds)[segment_index] & (means[:, 0] > 0)
    # The last value is for the pixels outside the mask.
    logits = np.append(means[:, 0] - thresholds[segment_index], 0).astype(np.float32)
    logit_map = logits[superpixels.regions]
    layers = np.append(is_cell, False).astype(np.float32)[superpixels.regions]
    return Evidence(objects=(logit_map,), figure=(logit_map,), nearness=(NearnessMap(layers, 1),))


@kernel
def _fill_core_scores(foreground: Array, distance: Array, contact: Array, core: Array) -> None:
    """Set ``core`` to sigmoid(distance) sigmoid(-contact) within cells: 1 at a centre."""
    for index in range(len(core)):
        if foreground[index] > 0:
            core[index] = 1 / ((1 + np.exp(-distance[index])) * (1 + np.exp(contact[index]))) + 1e-6


@kernel
def _fill_edge_maps(
    core: Array, length: int, stride: int, repulsion: Array, attraction: Array
) -> None:
    """Fill the edge maps of the axis with this ``length`` and ``stride``.

    Within cells, repulsion is 1 - c and attraction is c^4, where c is the mean ``core`` score of
    the two pixels. Two parts therefore merge if their border crosses a centre. Background pixels
    attract each other fully.
    """
    for start in range(0, len(core), length * stride):
        stop = start + (length - 1) * stride
        source, target = core[start:stop], core[start + stride : stop + stride]
        block_repulsion, block_attraction = repulsion[start:stop], attraction[start:stop]
        for index in range(len(source)):
            mean = (source[index] + target[index]) / np.float32(2)
            is_interior = min(source[index], target[index]) > 0
            block_repulsion[index] = 1 - mean if is_interior else _OUTLINE_REPULSION * (mean > 0)
            block_attraction[index] = mean**4 if is_interior else mean == 0
