"""Removal of antialiasing, feathering and JPEG noise from painted strokes.

Images are uint8 arrays of shape (*shape, channels), with strokes on a black background.
"""

import numpy as np
from scipy import ndimage

from figureground.runtime.arrays import Array

MAX_STROKE_COLOURS = 32
#: The minimum intensity of a stroke's brightest channel, out of 255.
_MIN_INTENSITY = 32
#: The maximum difference in any channel between a pixel and its brush colour, out of 255.
_COLOUR_TOLERANCE = 40
_BLENDED, _UNASSIGNED = -1, -2


def has_soft_edges(pixels: Array) -> bool:
    """Return whether the strokes fade into the background, unlike labels or hard-edged strokes."""
    intensity = pixels.max(axis=-1)
    if pixels.dtype != np.uint8 or intensity.max() < _MIN_INTENSITY:
        return False
    is_background = intensity == intensity.min()
    is_edge = ndimage.maximum_filter(is_background, 3) & ~is_background
    near_peak, far_peak = (ndimage.maximum_filter(intensity, size)[is_edge] for size in (3, 9))
    # A wide feather rises too slowly to be detected within one pixel.
    is_fading = intensity[is_edge] < 0.75 * np.where(intensity[is_edge] <= 2, far_peak, near_peak)
    return bool(intensity.min() < _MIN_INTENSITY / 2 and is_fading.mean() > 1 / 3)


def threshold_strokes(pixels: Array) -> Array:
    """Set each pixel to the brush colour that covers at least half of it, or else to black."""
    intensity = pixels.max(axis=-1)
    peak = ndimage.maximum_filter(intensity, 9)
    # JPEG ringing is faint and stays within one 8 x 8 block of an edge.
    is_stroke = (intensity >= _MIN_INTENSITY) & (intensity > ndimage.maximum_filter(peak, 9) // 4)
    stroke_labels, _ = ndimage.label(is_stroke, np.ones((3,) * is_stroke.ndim))
    is_ridge = (stroke_labels > 0) & (intensity >= 0.9 * peak)
    is_core, core_colours = _find_stroke_cores(pixels, is_ridge, stroke_labels)
    brush_colours, core_brushes = _cluster_colours(core_colours, stroke_labels[is_core])
    brush_map = np.full(is_stroke.shape, -1, np.int8)
    brush_map[is_core] = core_brushes
    for label, box in enumerate(ndimage.find_objects(stroke_labels), 1):
        _propagate_brushes(brush_map[box], stroke_labels[box] == label)
    has_brush = brush_map >= 0
    colours = brush_colours[brush_map[has_brush]]
    coverage = (pixels[has_brush] * colours).sum(axis=-1) / (colours**2).sum(axis=-1)
    thresholded = np.zeros_like(pixels)
    thresholded[has_brush] = colours * (coverage >= 0.5)[:, None]
    return thresholded


def _find_stroke_cores(pixels: Array, is_ridge: Array, stroke_labels: Array) -> tuple[Array, Array]:
    """Return a mask of the ridge pixels that have an unblended brush colour, and their colours.

    These are the pixels with a small gradient. If a stroke is too thin to have any, all its ridge
    pixels are used, scaled to the stroke's maximum intensity.
    """
    gradient = ndimage.morphological_gradient(pixels, (*(3,) * is_ridge.ndim, 1))
    colours, is_flat = pixels[is_ridge], gradient[is_ridge].max(axis=-1) <= _COLOUR_TOLERANCE / 2
    intensity = colours.max(axis=-1)
    hue_bits = colours > intensity[:, None] // 2  # separates crossing strokes of different hues
    _, groups, group_sizes = find_unique_rows(np.column_stack([stroke_labels[is_ridge], hue_bits]))
    max_intensity = np.zeros(len(group_sizes), np.uint8)
    np.maximum.at(max_intensity, groups, intensity)
    is_thin = (np.bincount(groups, is_flat) == 0)[groups]
    scaled = np.rint(colours * np.where(is_thin, max_intensity[groups] / intensity, 1)[:, None])
    is_core = is_ridge.copy()
    is_core[is_ridge] = is_flat | is_thin
    return is_core, scaled[is_flat | is_thin]


def _propagate_brushes(brush_map: Array, is_stroke: Array) -> None:
    """Assign to each pixel of one stroke, in place, the brush of its nearest assigned pixel."""
    is_assigned = is_stroke & (brush_map >= 0)
    if is_assigned.any():
        nearest = ndimage.distance_transform_edt(~is_assigned, None, False, True)
        brush_map[is_stroke] = brush_map[tuple(nearest)][is_stroke]


def _cluster_colours(colours: Array, stroke_labels: Array) -> tuple[Array, Array]:
    """Return the brush colours by descending frequency, and each row's brush (-1 for a blend)."""
    unique_colours, inverse, _ = find_unique_rows(colours)
    brush_colours, brushes = list[Array](), np.full(len(colours), _UNASSIGNED)
    stroke_sizes = np.bincount(stroke_labels)
    while (is_unassigned := brushes == _UNASSIGNED).any():
        mode = unique_colours[np.bincount(inverse[is_unassigned]).argmax()]
        distances = abs(unique_colours - mode).max(axis=-1)[inverse]
        matched_labels = stroke_labels[is_unassigned & (distances <= _COLOUR_TOLERANCE)]
        # A brush colour covers over 5% of some stroke. JPEG noise doubles the tolerance there.
        covers_stroke = np.bincount(matched_labels, minlength=len(stroke_sizes)) > stroke_sizes / 20
        tolerances = _COLOUR_TOLERANCE * (1 + covers_stroke[stroke_labels])
        is_brush = covers_stroke.any()
        is_member = is_unassigned & (distances <= tolerances)
        brushes[is_member] = len(brush_colours) if is_brush else _BLENDED
        if is_brush:
            brush_colours.append(mode)
        if len(brush_colours) > MAX_STROKE_COLOURS:
            break
    if not 0 < len(brush_colours) <= MAX_STROKE_COLOURS:
        raise ValueError(
            f"expected strokes of 1 to {MAX_STROKE_COLOURS} colours on a plain background; "
            "it has too many colours"
        )
    return np.array(brush_colours), brushes


def find_unique_rows(rows: Array) -> tuple[Array, Array, Array]:
    """Return the unique rows, inverse and counts. Integer keys beat ``np.unique(axis=0)``."""
    keys = np.zeros(len(rows), np.int64)
    for column in rows.T:
        values, ranks = np.unique(column, return_inverse=True)
        keys = keys * len(values) + ranks
    _, first_indices, inverse, counts = np.unique(keys, True, True, True)
    return rows[first_indices], inverse, counts
