"""Chooses the cell network's input planes and scale, from a few windows of an image."""

import math
from dataclasses import dataclass

import numpy as np

from figureground.imaging.channels import Channel, validate_channel_index
from figureground.models.store import Models
from figureground.runtime.arrays import Array, Shape
from figureground.segmentation.cells.planes import PlaneTransform, fit_plane_transform
from figureground.segmentation.cells.statistics import CellStatistics, measure_cells
from figureground.segmentation.cells.windows import (
    WINDOW_SIZE,
    PixelSource,
    downsample_window,
    list_window_centres,
    read_window,
)

_MAX_PREDICTED_WINDOWS = 3
_SAMPLE_STEPS = 1, 2, 4, 8
#: A smaller window has too little context to tell a cell from uneven illumination.
_MIN_WINDOW_SIZE = 40
#: With a smaller error at the full resolution, the coarser steps are skipped.
_SURE_SIZE_ERROR = 0.35
#: Real cells keep at least this fraction of their coverage at a quarter of the step.
_MIN_COVERAGE_RATIO = 0.05
#: The network is most accurate from this cell size, in its own pixels, to twice this size.
_MIN_SIZE = 14.0
#: For smaller cells, even an image that is too large for two predictions is upsampled.
_UPSAMPLING_SIZE = 8.5
#: The relative steps of two predictions, by the upper limit of the size in the network's pixels.
#: With these factors, a tile's origin stays on the network's grid.
_STEP_FACTORS = {
    _UPSAMPLING_SIZE: (1 / 3, 1 / 2),
    11.5: (1 / 2, 1),
    _MIN_SIZE: (1, 2 / 3),
    22: (1, 1),
    math.inf: (1, 2),
}
#: A prediction of lower confidence or larger error is a response to noise or to uneven light.
_MIN_CONFIDENCE, _MAX_SIZE_ERROR = 0.45, 0.85
#: A channel whose confidence is this far below the best shows puncta or noise, not nuclei.
_CONFIDENCE_MARGIN = 0.15
#: A whole cell is at least this many times as large as its nucleus.
_MAX_NUCLEAR_RATIO = 1.15
#: A plane of at most this many network pixels is predicted twice.
_MAX_TWO_PASS_PIXELS = 2**20


@dataclass(frozen=True, eq=False)
class CellScale:
    to_planes: PlaneTransform
    steps: tuple[float, ...]  #: image pixels per network pixel, for each prediction to average
    statistics: CellStatistics  #: at the sampling step with the most evidence of cells


def estimate_cell_scale(
    models: Models, pixels: PixelSource, channel: Channel | None = None
) -> CellScale:
    """Sample planar windows of an image or volume. All its tiles must share the result."""
    shape, channel_count = pixels.shape[:-1], pixels.shape[-1]
    centres = list_window_centres(shape)
    windows = np.stack([read_window(pixels, centre) for centre in centres])

    def estimate_scale(index: int | None) -> CellScale:
        to_planes = fit_plane_transform(windows, index)
        statistics = _measure_best_step(models, pixels, centres, windows, to_planes)
        return CellScale(to_planes, _choose_steps(shape, statistics), statistics)

    if channel != "nuclei":
        return estimate_scale(validate_channel_index(channel, channel_count))
    return _select_nuclear_scale(
        estimate_scale(None), list(map(estimate_scale, range(channel_count)))
    )


def _measure_best_step(
    models: Models,
    pixels: PixelSource,
    centres: list[Shape],
    windows: Array,
    to_planes: PlaneTransform,
) -> CellStatistics:
    """Predict the ``windows`` of highest variance at each step, and return the surest result."""
    shape = pixels.shape[:-1]
    deviations = to_planes(windows[:, ::4, ::4])[0].std(axis=(1, 2))
    window_count = min(_MAX_PREDICTED_WINDOWS, 1 + len(windows) // 4)
    selected = np.argsort(-deviations, kind="stable")[:window_count]
    results, candidates = [], []
    for step in _SAMPLE_STEPS:
        if step > 1 and min(shape[-2:]) < _MIN_WINDOW_SIZE * step:
            break
        indices = selected[: 1 + math.prod(shape) // (WINDOW_SIZE * step) ** 2 // 4]
        samples = (to_planes(read_window(pixels, centres[index], step)) for index in indices)
        planes = np.stack([downsample_window(sample, step) for sample in samples])
        results.append(statistics := measure_cells(models, planes, step))
        if (
            step == 1
            and statistics.size_error < _SURE_SIZE_ERROR
            and statistics.size < 2 * _MIN_SIZE
        ):
            return statistics
        # Uneven illumination resembles a cell at a coarse step, but has no edges at a finer one.
        if len(results) < 3 or results[-3].coverage >= _MIN_COVERAGE_RATIO * statistics.coverage:
            candidates.append(statistics)
    best = max(candidates, key=lambda candidate: candidate.confidence**2 / candidate.size_error)
    # The network overestimates cells that are smaller than its range, so a finer step corrects it.
    index = results.index(best)
    if index and best.size < _MIN_SIZE * _SAMPLE_STEPS[index]:
        finer = results[index - 1]
        return finer if finer.size_error < _MAX_SIZE_ERROR else best
    return best


def _select_nuclear_scale(combined: CellScale, channels: list[CellScale]) -> CellScale:
    """Return the channel with the smallest objects, of those in which the network is confident.

    If all channels ``combined`` give objects of about that size, as in H&E, they are nuclei too.
    """
    min_confidence = max(scale.statistics.confidence for scale in channels) - _CONFIDENCE_MARGIN
    confident = (scale for scale in channels if scale.statistics.confidence >= min_confidence)
    smallest = min(confident, key=lambda scale: scale.statistics.size)
    shows_nuclei = combined.statistics.size < _MAX_NUCLEAR_RATIO * smallest.statistics.size
    return (
        combined if shows_nuclei and combined.statistics.confidence >= min_confidence else smallest
    )


def _choose_steps(shape: Shape, statistics: CellStatistics) -> tuple[float, ...]:
    is_reliable = (
        statistics.confidence > _MIN_CONFIDENCE and statistics.size_error < _MAX_SIZE_ERROR
    )
    cell_size = statistics.size if is_reliable else _MIN_SIZE
    step = 2 ** max(0, math.floor(math.log2(cell_size / _MIN_SIZE)))
    if len(shape) == 3:
        return (step,)
    size = cell_size / step
    if math.prod(shape) > _MAX_TWO_PASS_PIXELS * step**2 * min(1, size / _MIN_SIZE) ** 2:
        return (step / 2,) if size < _UPSAMPLING_SIZE else (step,)
    factors = next(factors for max_size, factors in _STEP_FACTORS.items() if size < max_size)
    return tuple(step * factor for factor in factors)
