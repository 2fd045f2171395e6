"""Separates a drawing's ink from its paper, pixel by pixel, and its strokes from its fills."""

from typing import NamedTuple

import numpy as np

from figureground.runtime.arrays import Array

#: The paper is fitted on a square grid with this many points per side.
_GRID_SIZE = 48
_MIN_FRAME_FRACTION = 0.8
#: Contrast with the paper, as a fraction of the image's range. JPEG ringing resembles strokes.
_MIN_FILL_CONTRAST, _MIN_STROKE_CONTRAST = 0.04, 0.12
#: The limit of a stroke's width, as a fraction of the image's longer side.
_MAX_RELATIVE_WIDTH = 0.025


class Ink(NamedTuple):
    mask: Array  #: every pixel that differs from the paper
    strokes: Array  #: the part of ``mask`` that is a line, on the paper or on a fill
    deviation: Array  #: (channels, H, W): the absolute difference from the paper
    max_stroke_width: int


def find_ink(colours: Array) -> Ink | None:
    """Return None unless one smooth colour, the paper, runs along most of the frame.

    ``colours`` is (H, W, channels), with a range of 1.
    """
    from scipy import ndimage  # a slow import, which photos do not need

    if (fit := _fit_paper(colours)) is None:
        return None
    paper, noise = fit
    deviation = abs(np.moveaxis(colours, -1, 0) - paper)
    width = max(5, round(_MAX_RELATIVE_WIDTH * max(colours.shape[:2])))
    without_strokes = ndimage.grey_opening(deviation, (1, width + 1, width + 1))
    contrast, fill_contrast = deviation.max(axis=0), without_strokes.max(axis=0)

    def threshold_contrast(values: Array, floor: float) -> Array:
        """Put each outline at half of the local contrast, near a peak well above ``floor``."""
        peak = ndimage.maximum_filter(values, 5)
        return np.asarray((values > np.maximum(peak / 2, floor)) & (peak > 1.5 * floor))

    stroke_floor = max(_MIN_STROKE_CONTRAST, 5 * noise)
    mask = _bridge_diagonals(threshold_contrast(contrast, stroke_floor), contrast)
    mask |= threshold_contrast(fill_contrast, _MIN_FILL_CONTRAST + noise)
    # A small pale part beside a dark one is under half of the local contrast, but is no blur.
    mask |= _find_plateaus(colours) & (contrast > 1.5 * _MIN_FILL_CONTRAST + 5 * noise)
    is_ridge = (deviation - without_strokes).max(axis=0) > np.maximum(0.35 * contrast, stroke_floor)
    return Ink(mask, mask & is_ridge, deviation, width)


def _find_plateaus(colours: Array) -> Array:
    """Return the pixels that lie in a 2 x 2 block of exactly one colour."""
    corner, others = colours[:-1, :-1], (colours[:-1, 1:], colours[1:, :-1], colours[1:, 1:])
    blocks = np.pad(np.all([corner == other for other in others], axis=(0, 3)), 1)
    return np.asarray(blocks[:-1, :-1] | blocks[:-1, 1:] | blocks[1:, :-1] | blocks[1:, 1:])


def _bridge_diagonals(mask: Array, contrast: Array) -> Array:
    """Where two pixels touch only at a corner, add their common neighbour of higher contrast."""
    bridged = mask.copy()
    for flip in (np.s_[:], np.s_[::-1]):
        source, target, values = mask[flip], bridged[flip], contrast[flip]
        is_gap = source[:-1, :-1] & source[1:, 1:] & ~source[:-1, 1:] & ~source[1:, :-1]
        is_upper = values[:-1, 1:] > values[1:, :-1]
        target[:-1, 1:] |= is_gap & is_upper
        target[1:, :-1] |= is_gap & ~is_upper
    return bridged


def _fit_paper(colours: Array) -> tuple[Array, float] | None:
    """Return the paper, (channels, H, W), as a robust cubic fit; and its median residual."""
    shape = colours.shape[:2]
    rows, columns = (np.linspace(0, side - 1, _GRID_SIZE).astype(int) for side in shape)
    row_powers, column_powers = (
        np.vander(np.linspace(-1, 1, side, dtype="f4"), 4) for side in shape
    )
    samples = colours[np.ix_(rows, columns)].reshape(_GRID_SIZE**2, -1)
    basis = np.kron(row_powers[rows], column_powers[columns]).astype(float)
    is_frame = np.pad(np.zeros((_GRID_SIZE - 2,) * 2, bool), 1, constant_values=True).ravel()
    fitted = np.median(samples[is_frame], axis=0)
    for _ in range(5):
        residual = abs(samples - fitted).max(axis=1)
        noise = float(np.median(residual[is_frame]))
        is_paper = residual < max(3 * noise, _MIN_FILL_CONTRAST / 2)
        inliers = basis[is_paper]
        gram = inliers.T @ inliers + 1e-4 * np.eye(basis.shape[1])
        coefficients = np.linalg.solve(gram, inliers.T @ samples[is_paper])
        fitted = basis @ coefficients
    if np.mean(residual[is_frame] < 2 * _MIN_FILL_CONTRAST) < _MIN_FRAME_FRACTION:
        return None
    return row_powers @ np.float32(coefficients.T).reshape(-1, 4, 4) @ column_powers.T, noise
