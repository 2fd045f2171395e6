"""The perimeters of run-length encoded objects, by the estimator that scikit-image uses."""

import numpy as np

from figureground.imaging.runs import ROW, START, STOP
from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel

#: A border pixel contributes a mix of an axial and a diagonal step. The keys are its numbers of
#: axial and diagonal neighbours on the border, and the values the weight of the diagonal step.
_DIAGONAL_WEIGHTS = {
    **{(axial, diagonal): 0.0 for axial in (2, 3) for diagonal in (0, 1, 2)},
    (1, 1): 0.5,
    (1, 2): 0.5,
    (0, 2): 1.0,
    (1, 3): 1.0,
}


def compute_perimeters(
    runs: Array, bounds: Array, low: Array, high: Array, spacing: Array
) -> Array:
    """Return the length of the path through the centres of each object's border pixels.

    Object i has ``runs[bounds[i] : bounds[i + 1]]``, and the bounding box ``low[i]``, ``high[i]``.
    """
    step_lengths = np.zeros((3, 3, 5))  # by vertical, horizontal and diagonal neighbour count
    for vertical, horizontal in np.ndindex(3, 3):
        axial_length = spacing @ (vertical, horizontal) / max(1, vertical + horizontal)
        for (axial, diagonal), weight in _DIAGONAL_WEIGHTS.items():
            if axial == vertical + horizontal:
                length = (1 - weight) * axial_length + weight * np.hypot(*spacing)
                step_lengths[vertical, horizontal, diagonal] = length
    # Each object is drawn on one flat canvas in turn, in its own box with a margin of one pixel.
    (heights, widths), run_counts = (high - low + 2).T, np.diff(bounds)
    top, left = (low - 1).repeat(run_counts, axis=0).T
    starts = (runs[:, ROW] - top) * widths.repeat(run_counts) + runs[:, START] - left
    stops = starts + runs[:, STOP] - runs[:, START]
    canvas, perimeters = np.zeros((heights * widths).max(initial=0), np.uint8), np.zeros(len(low))
    _sum_steps(starts, stops, bounds, widths.copy(), step_lengths, canvas, perimeters)
    return perimeters


@kernel
def _sum_steps(
    starts: Array,
    stops: Array,
    bounds: Array,
    widths: Array,
    step_lengths: Array,
    canvas: Array,
    perimeters: Array,
) -> None:
    """On ``canvas``, bit 0 marks the object's pixels, and bit 1 those on its border."""
    for index in range(len(perimeters)):
        width, run_indices = widths[index], range(bounds[index], bounds[index + 1])
        for run in run_indices:
            canvas[starts[run] : stops[run]] = 1
        for run in run_indices:
            for pixel in range(starts[run], stops[run]):
                if (
                    not canvas[pixel - 1]
                    & canvas[pixel + 1]
                    & canvas[pixel - width]
                    & canvas[pixel + width]
                    & 1
                ):
                    canvas[pixel] = 3
        for run in run_indices:
            for pixel in range(starts[run], stops[run]):
                if canvas[pixel] == 3:
                    above, below = pixel - width, pixel + width
                    vertical = (canvas[above] >> 1) + (canvas[below] >> 1)
                    horizontal = (canvas[pixel - 1] >> 1) + (canvas[pixel + 1] >> 1)
                    diagonal = (canvas[above - 1] >> 1) + (canvas[above + 1] >> 1)
                    diagonal += (canvas[below - 1] >> 1) + (canvas[below + 1] >> 1)
                    perimeters[index] += step_lengths[vertical, horizontal, diagonal]
        for run in run_indices:
            canvas[starts[run] : stops[run]] = 0
