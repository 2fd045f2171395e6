"""The contour network, which classifies pixel pairs. See docs/model.md."""

from functools import partial
from typing import NamedTuple

from figureground.models.stencil import LOCAL_OFFSETS, LONG_RANGE_OFFSETS, LONG_RANGE_STRIDE
from figureground.models.store import Models
from figureground.models.tiling import TILE_SIZE, OutputSpec, predict_tiled
from figureground.runtime.arrays import Array
from figureground.runtime.threads import run_parallel

_OUTPUT_SPECS = (
    OutputSpec(1 + len(LOCAL_OFFSETS), stride=1),
    OutputSpec(len(LONG_RANGE_OFFSETS), LONG_RANGE_STRIDE),
    OutputSpec(len(LONG_RANGE_OFFSETS), LONG_RANGE_STRIDE),
)
_TILE_MARGIN = 96


class ContourLogits(NamedTuple):
    """Each array is (channels, rows, columns). The last two have ``LONG_RANGE_STRIDE``."""

    local: Array  #: a contour map, then "different segments" for each of ``LOCAL_OFFSETS``
    split: Array  #: "different segments" for each of ``LONG_RANGE_OFFSETS``
    occlusion: Array  #: "the first pixel is nearer" for each of ``LONG_RANGE_OFFSETS``


def predict_contours(
    models: Models, image: Array, average_negative: bool, tile_size: int = TILE_SIZE
) -> ContourLogits:
    """Run the network on ``image``, (3, H, W) in [-0.5, 0.5].

    If ``average_negative``, the logits are averaged with those of ``-image``, which makes them
    invariant to contrast inversion.
    """
    session = models.load_session("contours")

    def predict_logits(pixels: Array) -> list[Array]:
        outputs = predict_tiled(
            lambda window: session.run(None, {"image": window}),
            pixels[None],
            _OUTPUT_SPECS,
            margin=_TILE_MARGIN,
            padding_mode="reflect",
            parallel=False,
            tile_size=tile_size,
        )
        return [output[0] for output in outputs]

    if not average_negative:
        return ContourLogits(*predict_logits(image))
    runs = run_parallel(partial(predict_logits, image), partial(predict_logits, -image))
    return ContourLogits(*((first + second) / 2 for first, second in zip(*runs, strict=True)))
