"""Tiled inference for fully convolutional networks, whose memory is then bounded."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.threads import run_parallel

TILE_SIZE = 1024
#: The networks downsample five times, so each window is padded to a multiple of this.
_SIZE_MULTIPLE = 32


class OutputSpec(NamedTuple):
    channel_count: int
    stride: int  #: input pixels per output pixel


def predict_tiled(
    predict: Callable[[Array], Sequence[Array]],
    images: Array,
    output_specs: Sequence[OutputSpec],
    *,
    margin: int,
    padding_mode: Literal["reflect", "symmetric"],
    parallel: bool,
    tile_size: int = TILE_SIZE,
) -> list[Array]:
    """Apply ``predict`` to ``images`` (N, C, H, W), and return one float32 array per output.

    Each tile gets ``margin`` pixels of context. Small images are batched. If ``parallel``, tiles
    run concurrently, which multiplies the peak memory by the thread count.
    """
    image_count, _, height, width = images.shape
    outputs: list[Array] = [
        np.empty((image_count, channel_count, -(-height // stride), -(-width // stride)), "f4")
        for channel_count, stride in output_specs
    ]

    def predict_tile(batch: slice, top: int, left: int) -> None:
        top_margin, left_margin = min(top, margin), min(left, margin)
        rows = slice(top - top_margin, top + tile_size + margin)
        columns = slice(left - left_margin, left + tile_size + margin)
        window = images[batch, :, rows, columns].astype(np.float32, copy=False)
        padding = [(0, 0), (0, 0), *((0, -side % _SIZE_MULTIPLE) for side in window.shape[2:])]
        predictions = predict(np.pad(window, padding, padding_mode))
        for output, prediction, (_, stride) in zip(outputs, predictions, output_specs, strict=True):
            side = tile_size // stride
            target = output[batch, :, top // stride :, left // stride :][..., :side, :side]
            source = prediction[..., top_margin // stride :, left_margin // stride :]
            target[:] = source[..., : target.shape[2], : target.shape[3]]

    batch_size = max(1, tile_size**2 // 4 // (height * width))
    batches = [slice(start, start + batch_size) for start in range(0, image_count, batch_size)]
    tiles = product(batches, range(0, height, tile_size), range(0, width, tile_size))
    if parallel:
        run_parallel(*(partial(predict_tile, *tile) for tile in tiles))
    else:
        for tile in tiles:
            predict_tile(*tile)
    return outputs
