"""Evidence from a disparity or inverse-depth map: boundaries at its discontinuities, and order."""

import numpy as np
from numpy.typing import ArrayLike

from figureground.imaging.normalize import NormalizedImage, validate_pixel_map
from figureground.imaging.resize import downsample_array
from figureground.runtime.arrays import Array, Shape, find_first_index, make_non_finite_error
from figureground.segmentation.cues.tile_grid import create_tile_boundary
from figureground.segmentation.evidence import BoundaryMap, Evidence, NearnessMap
from figureground.spectral.offsets import get_overlap_slices

#: A discontinuity of this fraction of the value range has boundary probability 0.5.
_DISCONTINUITY_SCALE = 0.04
#: The number of depth layers that a dense map spans.
_MAX_LAYER_SPAN = 8
_MEASURED_PIXEL_WEIGHT = 1000
#: A measurement is propagated to unknown pixels up to this distance, in pixels.
_PROPAGATION_RADIUS = 10


def compute_nearness_evidence(
    nearness: ArrayLike, image: NormalizedImage, working_shape: Shape
) -> Evidence:
    """Return evidence at ``working_shape``. ``nearness`` has ``image.shape``; NaN is unknown."""
    normalized = _normalize_nearness(nearness, image, working_shape)
    # The unit is unknown. A few points give only an order, so they span one layer.
    known_count = np.count_nonzero(~np.isnan(normalized))
    layer_span = 1 + (_MAX_LAYER_SPAN - 1) * known_count**2 / (known_count**2 + 20**2)
    layers = layer_span * normalized
    discontinuities = _compute_discontinuities(normalized) / np.float32(_DISCONTINUITY_SCALE)
    boundary = BoundaryMap(
        np.nan_to_num(discontinuities) ** 2, power=4, watershed_weight=0.3, barrier_threshold=6
    )
    return Evidence(
        boundaries=(create_tile_boundary(working_shape), boundary),
        nearness=(NearnessMap(layers, _MEASURED_PIXEL_WEIGHT), *_propagate_measurements(layers)),
    )


def _propagate_measurements(layers: Array) -> list[NearnessMap]:
    """Return a low-weight nearest-neighbour fill of ``layers``, or nothing if it is dense.

    The weight is the covered fraction of the image, so sparse points affect only their regions.
    """
    if not (is_unknown := np.isnan(layers)).any():
        return []
    from scipy.ndimage import distance_transform_edt

    distance, nearest_index = distance_transform_edt(is_unknown, return_indices=True)
    is_covered = distance <= _PROPAGATION_RADIUS
    filled = np.where(is_covered, layers[tuple(nearest_index)], np.nan)
    return [NearnessMap(filled, float(is_covered.mean()))]


def _normalize_nearness(nearness: ArrayLike, image: NormalizedImage, working_shape: Shape) -> Array:
    """Validate ``nearness``, scale it to about [0, 1] and downsample it to ``working_shape``."""
    values: Array = validate_pixel_map(nearness, "nearness", image.shape, fill_value=np.nan)
    values = values.astype(float)
    if image.mask is not None:
        values[~image.mask] = np.nan
    if np.isinf(values).any():
        raise make_non_finite_error("nearness", np.inf, find_first_index(np.isinf(values)))
    is_known = ~np.isnan(values)
    if not is_known.any():
        raise ValueError("nearness has no known value: it is NaN everywhere")
    low, high = np.quantile(values[is_known], [0.002, 0.998], method="nearest")
    values = (values - low) / (high - low or np.ptp(values[is_known]) or 1)
    if working_shape == image.shape:
        return np.asarray(values)
    coverage = downsample_array(is_known, working_shape)
    means = downsample_array(np.nan_to_num(values), working_shape)
    return np.asarray(means / np.where(coverage > 0, coverage, np.nan))


def _compute_discontinuities(nearness: Array) -> Array:
    """Return one map per axis: the difference across each pixel edge, less the local slope."""
    edge_maps = np.full((nearness.ndim, *nearness.shape), np.nan, np.float32)
    for difference, unit_offset in zip(edge_maps, np.eye(nearness.ndim, dtype=int), strict=True):
        source, target = get_overlap_slices(nearness.shape, unit_offset)
        difference[source] = nearness[target] - nearness[source]
        slopes = np.full((2, *nearness.shape), np.nan, np.float32)
        source, target = get_overlap_slices(nearness.shape, 3 * unit_offset)
        slopes[0][source], slopes[1][target] = difference[target], difference[source]
        difference[:] = np.maximum(abs(difference) - np.nan_to_num(np.fmin(*abs(slopes))), 0)
    return edge_maps
