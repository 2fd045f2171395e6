"""The edge decoder's network, loss and training."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from figureground.models.edge_decoder import INPUT_CHANNEL_COUNT
from training.export import write_onnx
from training.loop import Batch
from training.refiner.network import UNet
from training.refiner.windows import sample_edge_windows
from training.rendering import Rng
from training.streams import Sample, load_random_example, sample_colour_transform, train_on_stream

_WINDOW_SIDE, _WINDOW_MARGIN, _WINDOWS_PER_EXAMPLE = 64, 4, 4
_KIND_PROBABILITIES = {"composite": 0.7, "refined": 0.22, "labelled": 0.06, "figure": 0.02}
#: How often the mask classifier doubts an exact mask, and takes another for exact.
_MISS_PROBABILITY, _FALSE_ALARM_PROBABILITY = 0.2, 0.02


class EdgeDecoder(UNet):
    """Returns unclipped alpha: a weighted sum, for each pixel, of the mask and the estimates."""

    def __init__(self) -> None:
        super().__init__(INPUT_CHANNEL_COUNT, (16, 32, 48), 4)

    def forward(self, pixels: Tensor) -> Tensor:
        mask, regularized, colour_based = (pixels[:, index : index + 1] for index in (3, 4, 5))
        offset, mask_weight, colour_weight, gain = (0.5 * super().forward(pixels)).split(1, 1)
        return (
            regularized
            + 0.5 * offset
            + mask_weight * (mask - regularized)
            + colour_weight * (colour_based - regularized)
            + gain * (regularized - 0.5)
        )


def _sample_windows(paths: dict[str, list[Path]], rng: Rng) -> Iterator[Sample]:
    kind = rng.choice(list(_KIND_PROBABILITIES), p=list(_KIND_PROBABILITIES.values()))
    example = load_random_example(paths[kind], rng)
    layers = example["layers"]
    if min(layers.shape[1:]) < _WINDOW_SIDE:
        return
    for window in sample_edge_windows(layers, layers[3], _WINDOW_SIDE, _WINDOWS_PER_EXAMPLE, rng):
        window /= 255
        if rng.random() < (_MISS_PROBABILITY if window[8].any() else _FALSE_ALARM_PROBABILITY):
            window[8] = rng.random() ** 2
        yield {
            "pixels": window[:-1],
            "alpha": window[-1:],
            "is_exact": np.float32([[[example["is_alpha_exact"]]]]),
        }


def _compute_losses(network: EdgeDecoder, batch: Batch) -> Tensor:
    """Errors in the band: of alpha, of its gradient, and of the side of one half that it is on.

    People label hair with a hard outline, so their labels mostly give only that side.
    """
    rgb, alpha, is_exact = batch["pixels"][:, torch.randperm(3)], batch["alpha"], batch["is_exact"]
    pixels = torch.cat([sample_colour_transform(rgb)(rgb), batch["pixels"][:, 3:]], 1)
    predicted = network(pixels.contiguous(memory_format=torch.channels_last))
    # Passing 0 or 1 costs nothing where that is the target, and a small margin makes it exact.
    error = predicted - alpha
    error = torch.where(alpha == 0, (error + 0.02).relu(), error)
    error = torch.where(alpha == 1, -(0.02 - error).relu(), error)
    is_in_band = (pixels[:, 7:8] > 0) & (pixels[:, 7:8] < 1)
    clipped_error = (predicted.clamp(0, 1) - alpha) * is_in_band
    gradient_error = (
        clipped_error.diff(dim=2)[..., 1:].abs() + clipped_error.diff(dim=3)[:, :, 1:].abs()
    )
    side_error = (0.15 - (predicted - 0.5) * (2 * alpha - 1).sign()).relu() * (2 * alpha - 1).abs()
    terms = (
        (error.abs() + error**2) * is_in_band * (0.25 + 0.75 * is_exact),
        0.25 * F.pad(gradient_error, (0, 1, 0, 1)) * (0.25 + 0.75 * is_exact),
        side_error * is_in_band * (1 - is_exact),
    )
    interior = slice(_WINDOW_MARGIN, -_WINDOW_MARGIN)
    # The square root gives easy outlines, whose flaws are the most visible, more of the weight.
    means = torch.stack([term[..., interior, interior].mean((1, 2, 3)) for term in terms])
    return (2 * means / (means.detach().sum(0) + 0.01).sqrt()).mean(1)


def train_edge_decoder(
    paths: dict[str, list[Path]], run_directory: Path, path: Path, step_count: int, batch_size: int
) -> None:
    torch.manual_seed(0)
    train_on_stream(
        network := EdgeDecoder(),
        partial(_sample_windows, paths),
        _compute_losses,
        learning_rate=4e-3,
        weight_decay=0.03,
        step_count=step_count,
        batch_size=batch_size,
        run_directory=run_directory,
    )
    export_edge_decoder(network, path)


def export_edge_decoder(network: EdgeDecoder, path: Path) -> None:
    inputs = {"pixels": torch.zeros(1, INPUT_CHANNEL_COUNT, 64, 96)}
    write_onnx(network, inputs, {"pixels": {2: "height", 3: "width"}}, ["alpha"], path)
