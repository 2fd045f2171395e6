"""The mask classifier's network and training. It classifies a set of patches of one outline."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from figureground.models.mask_classifier import PATCH_SIDE, MaskAccuracy, extract_outline_patches
from training.edges.examples import EXACT
from training.export import write_onnx
from training.layers import create_convolution
from training.loop import Batch
from training.rendering import Rng
from training.streams import Sample, load_random_example, train_on_stream

_SET_SIZE, _SETS_PER_EXAMPLE = 24, 2
_KIND_PROBABILITIES = {"composite": 0.52, "refined": 0.08, "labelled": 0.2, "figure": 0.2}


class MaskClassifier(nn.Module):
    """From (sets, patches, 4, H, W) to (sets, classes) logits."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            *(create_convolution(6, 24, 4, 2), nn.ReLU()),
            *(create_convolution(24, 32, 3, 2), nn.ReLU()),
            *(create_convolution(32, 48, 3, 2), nn.ReLU()),
        )
        self.head = nn.Sequential(
            nn.BatchNorm1d(48),
            nn.Linear(48, 64),
            nn.ReLU(),
            nn.Linear(64, len(MaskAccuracy._fields)),
        )

    def forward(self, pixels: Tensor) -> Tensor:
        features = self.encoder(_compare_colours_with_mask(pixels.flatten(0, 1))).mean((2, 3))
        return self.head(features.reshape(pixels.shape[0], -1, features.shape[1]).mean(1))


def _compare_colours_with_mask(pixels: Tensor) -> Tensor:
    """The layers see no colours, but how well the local colours agree with the mask."""
    rgb, mask = pixels[:, :3], pixels[:, 3:]
    foreground, background = (_average_locally(rgb, weight) for weight in (mask, 1 - mask))
    axis = foreground - background
    contrast = axis.square().sum(1, keepdim=True)
    side = ((rgb - (foreground + background) / 2) * axis).sum(1, keepdim=True)
    side = (2 * side / (contrast + 1e-3)).tanh()
    detail = (pixels - F.avg_pool2d(pixels, 3, 1, 1, count_include_pad=False)).abs()
    sharpness = (2 * detail[:, :3].sum(1, keepdim=True) / (contrast.sqrt() + 0.05)).tanh()
    sign = 2 * mask - 1
    return torch.cat([sign, side, side * sign, sharpness, 3 * detail[:, 3:], contrast.sqrt()], 1)


def _average_locally(rgb: Tensor, weight: Tensor) -> Tensor:
    sums = F.avg_pool2d(F.avg_pool2d(torch.cat([rgb * weight, weight], 1), 4), 3, 1, 1)
    sums = F.interpolate(sums, scale_factor=4.0, mode="bilinear")
    return sums[:, :3] / (sums[:, 3:] + 1e-3)


def _sample_sets(paths: dict[str, list[Path]], rng: Rng) -> Iterator[Sample]:
    kind = rng.choice(list(_KIND_PROBABILITIES), p=list(_KIND_PROBABILITIES.values()))
    example = load_random_example(paths[kind], rng)
    layers = np.rot90(example["layers"][:4, :: rng.choice([1, -1])].T, rng.integers(4))
    patches = extract_outline_patches(layers, layers[..., 3] > 0, rng.integers(40, 90))
    if len(patches):
        for indices in rng.integers(len(patches), size=(_SETS_PER_EXAMPLE, _SET_SIZE)):
            yield {
                "pixels": patches[indices],
                "accuracy": example["accuracy"],
                "is_generated": np.array(kind == "composite"),
            }


def _compute_losses(network: MaskClassifier, batch: Batch) -> Tensor:
    """The line between close and rough is arbitrary in generated masks, so it counts for less."""
    scores, accuracy = network(batch["pixels"]).log_softmax(1), batch["accuracy"]
    entropy = F.nll_loss(scores, accuracy, reduction="none")
    lenient_entropy = 0.25 * entropy - 0.75 * scores[:, EXACT + 1 :].logsumexp(1)
    is_lenient = batch["is_generated"] & (accuracy != EXACT)
    return torch.where(is_lenient, lenient_entropy, entropy).mean()[None]


def train_mask_classifier(
    paths: dict[str, list[Path]], run_directory: Path, path: Path, step_count: int, batch_size: int
) -> None:
    torch.manual_seed(0)
    train_on_stream(
        network := MaskClassifier(),
        partial(_sample_sets, paths),
        _compute_losses,
        learning_rate=4e-3,
        weight_decay=0.1,
        step_count=step_count,
        batch_size=batch_size,
        run_directory=run_directory,
    )
    inputs = {"pixels": torch.zeros(1, 2, 4, PATCH_SIDE, PATCH_SIDE)}
    write_onnx(network, inputs, {"pixels": {1: "patches"}}, ["logits"], path)
