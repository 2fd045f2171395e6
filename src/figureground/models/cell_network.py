"""The cell network, on planes of any size."""

from typing import NamedTuple

import numpy as np

from figureground.models.store import Models
from figureground.models.tiling import OutputSpec, predict_tiled
from figureground.runtime.arrays import Array

#: The network predicts a cell's size relative to this many pixels.
REFERENCE_SIZE = 20
SIZE_STRIDE = 8
_OUTPUT_SPECS = OutputSpec(channel_count=3, stride=1), OutputSpec(2, SIZE_STRIDE)
_TILE_MARGIN = 64


class CellPrediction(NamedTuple):
    #: (N, 3, H, W) logits: foreground; the distance to the cell's outline relative to its maximum
    #: in that cell; and contact between two cells.
    maps: Array
    #: (N, 2, H / 8, W / 8): log2(size / REFERENCE_SIZE), and the logarithm of its expected error.
    #: A cell's size is the geometric mean of its equivalent diameter and its thickness.
    sizes: Array


def predict_cells(models: Models, planes: Array, rotate: bool = False) -> CellPrediction:
    """``planes`` is (N, 1 or 3, H, W), with a range of about 1: luminance, then any chroma.

    With ``rotate``, the network sees each window turned by 180 degrees, and so makes other errors.
    """
    orientation = np.s_[..., :: 1 - 2 * rotate, :: 1 - 2 * rotate]
    session = models.load_session("cells")

    def predict_window(window: Array) -> list[Array]:
        packed, sizes = session.run(None, {"planes": np.ascontiguousarray(window[orientation])})
        logits = np.empty((len(window), 3, *window.shape[2:]), np.float32)
        for row, column in np.ndindex(2, 2):  # pixel shuffle from half resolution
            logits[..., row::2, column::2] = packed[:, 2 * row + column :: 4]
        return [logits[orientation], sizes[orientation]]

    return CellPrediction(
        *predict_tiled(
            predict_window,
            planes,
            _OUTPUT_SPECS,
            margin=_TILE_MARGIN,
            padding_mode="symmetric",
            parallel=True,
        )
    )
