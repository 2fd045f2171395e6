"""The size and the coverage of the cells, from the network's predictions on sample windows."""

import math
from typing import NamedTuple

import numpy as np

from figureground.models.cell_network import REFERENCE_SIZE, SIZE_STRIDE, predict_cells
from figureground.models.store import Models
from figureground.runtime.arrays import Array, sigmoid


class CellStatistics(NamedTuple):
    size: float  #: of a typical cell, in the image's pixels
    size_error: float  #: the network's expected error of log2(``size``)
    coverage: float  #: the fraction of the windows that cells fill
    confidence: float  #: the mean probability of being in a cell, weighted by its square
    cell_count: float  #: in the windows, estimated from ``coverage`` and ``size``


def measure_cells(models: Models, planes: Array, step: int) -> CellStatistics:
    """``planes`` is (windows, 1 or 3, H, W), sampled every ``step`` pixels of the image."""
    maps, sizes = predict_cells(models, planes)
    foreground = sigmoid(maps[:, 0, :: SIZE_STRIDE // 4, :: SIZE_STRIDE // 4])
    padding = [(0, 0), *((0, -side % 4) for side in foreground.shape[1:])]
    _, _, rows, columns = sizes.shape
    blocks = np.pad(foreground**2, padding).reshape(-1, rows, 4, columns, 4).mean(axis=(2, 4))
    log_sizes, errors = sizes[:, 0], np.exp(sizes[:, 1])
    weights = blocks / errors**2 + 1e-9
    log_size = np.average(log_sizes, weights=weights)
    size, coverage = REFERENCE_SIZE * 2 ** float(log_size), float(np.mean(foreground > 0.5))
    return CellStatistics(
        size * step,
        float(np.average(np.hypot(errors, log_sizes - log_size), weights=weights)),
        coverage,
        float((foreground**3).sum() / ((foreground**2).sum() + 0.25)),
        coverage * maps[:, 0].size / (math.pi / 4 * size**2),
    )
