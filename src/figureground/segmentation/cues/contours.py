"""Boundaries, long-range affinities and occlusion votes from the contour network."""

import math

import numpy as np

from figureground.imaging.normalize import NormalizedImage
from figureground.models.contour_network import ContourLogits, predict_contours
from figureground.models.stencil import LONG_RANGE_OFFSETS, LONG_RANGE_STRIDE
from figureground.models.store import Models
from figureground.runtime.arrays import Shape, sigmoid
from figureground.segmentation.evidence import BoundaryMap, Evidence, OrderVotes
from figureground.segmentation.long_range import LongRangeAffinities, PairLattice

#: An image whose longer side is under this is upsampled, or its objects would look like noise.
_MIN_IMAGE_SIDE = 48
#: Above this pixel count, long-range pairs are subsampled. Neighbouring pairs are redundant, and
#: subsampling halves the graph.
_SUBSAMPLING_PIXEL_COUNT = 100_000


def compute_contour_evidence(
    models: Models, image: NormalizedImage, average_negative: bool
) -> Evidence:
    """Run the network on a grey or RGB ``image``. See ``predict_contours``."""
    pixels = np.broadcast_to(np.moveaxis(image.to_float(), -1, 0), (3, *image.shape))
    zoom = LONG_RANGE_STRIDE if max(image.shape) < _MIN_IMAGE_SIDE else 1
    if zoom > 1:
        pixels = pixels.repeat(zoom, axis=1).repeat(zoom, axis=2)
    logits = predict_contours(models, pixels, average_negative)
    middle, last = slice(zoom // 2, None, zoom), slice(zoom - 1, None, zoom)
    edge_maps = sigmoid(np.stack([logits.local[2, last, middle], logits.local[1, middle, last]]))
    boundary = BoundaryMap(edge_maps, power=1, floor=0.003, watershed_weight=1)
    long_range = _compute_long_range_evidence(image.shape, LONG_RANGE_STRIDE // zoom, logits)
    return Evidence(boundaries=(boundary,)) + long_range


def _compute_long_range_evidence(shape: Shape, step: int, logits: ContourLogits) -> Evidence:
    """``step`` is the number of image pixels per lattice point of ``logits``."""
    affinities, votes = [], []
    offsets = np.array(LONG_RANGE_OFFSETS) // LONG_RANGE_STRIDE
    distances = abs(offsets).max(axis=1)
    max_stride = 4 if math.prod(shape) > _SUBSAMPLING_PIXEL_COUNT else 1
    for distance in np.unique(distances).tolist():
        stride = min(max(distance // 2, 1), max_stride)
        selection = np.s_[distances == distance, ::stride, ::stride]
        lattice = PairLattice(shape, step * stride, offsets[distances == distance] // stride)
        endpoints = lattice.source_index, lattice.target_index
        split_probability = sigmoid(lattice.gather_values(logits.split[selection]))
        affinities.append(LongRangeAffinities(*endpoints, split_probability, weight=stride**2))
        # Occlusion is predicted more accurately at short distances.
        vote_weight = split_probability * (stride**2 / distance)
        votes.append((*endpoints, lattice.gather_values(logits.occlusion[selection]), vote_weight))
    order = OrderVotes(*map(np.concatenate, zip(*votes, strict=True)))
    return Evidence(long_range=tuple(affinities), order=(order,))
