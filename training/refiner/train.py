"""The refiner's training stage.

The head's and the contour network's predictions do not depend on the mask, so they are cached,
and each use of an example draws a new mask.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from figureground.models.refiner import (
    INPUT_CHANNEL_COUNT,
    CropCues,
    predict_crop_cues,
    stack_crop_inputs,
)
from figureground.models.store import Models
from figureground.runtime.arrays import sigmoid
from training.export import write_onnx
from training.loop import Batch
from training.refiner.masks import sample_mask
from training.refiner.network import RefinerNetwork
from training.refiner.sources import PHOTO_KINDS, SourceSampler
from training.refiner.windows import sample_edge_windows
from training.rendering import Rng, blur_image, to_uint8
from training.streams import (
    Sample,
    cache_examples,
    load_random_example,
    sample_colour_transform,
    train_on_stream,
)

_WINDOW_SIDE, _WINDOWS_PER_MASK = 128, 5
_BACKBONE_PROBABILITY = 0.77


def _generate_example(sources: SourceSampler, models: Models, rng: Rng) -> Sample:
    kind, image, alpha = sources.sample_source(rng)
    # The head has memorised the subjects, so it sees them recoloured, and errs more.
    altered = np.ascontiguousarray(image[..., rng.permutation(3)] if kind == "subject" else image)
    cues = [predict_crop_cues(models, altered, use_backbone) for use_backbone in (False, True)]
    return {
        "kind": np.array(kind),
        "image": image,
        "alpha": to_uint8(alpha, 255),
        "object_logits": np.float16([cue.object_logits for cue in cues]),
        "contour_logits": np.float16(cues[0].contour_logits),
    }


def cache_crops(
    sources: SourceSampler, models: Models, run_directory: Path, count: int
) -> list[Path]:
    return cache_examples(
        run_directory / "crops", count, partial(_generate_example, sources, models)
    )


def sample_crop(paths: list[Path], rng: Rng) -> tuple[str, np.ndarray, np.ndarray]:
    """Return a cached crop's kind, the network's inputs for a new mask, and the expected alpha."""
    example, use_backbone = load_random_example(paths, rng), rng.random() < _BACKBONE_PROBABILITY
    kind, image, alpha = str(example["kind"]), example["image"], example["alpha"] / np.float32(255)
    cues = CropCues(
        np.float32(example["object_logits"][int(use_backbone)]),
        np.float32(example["contour_logits"]),
        use_backbone,
    )
    figure, estimate = cv2.resize(sigmoid(cues.object_logits[0]), alpha.shape[::-1]), alpha
    is_figure_close = np.minimum(figure, alpha).sum() > 0.75 * np.maximum(figure, alpha).sum()
    if kind in PHOTO_KINDS and is_figure_close and rng.random() < 0.4:
        estimate = (
            figure + 0.8 * blur_image(alpha, 5)
        ) / 1.8  # the library's masks share the head's errors
    mask, alpha = sample_mask(kind, image, alpha, estimate, rng)
    return kind, stack_crop_inputs(image, mask, cues), alpha


def _sample_windows(paths: list[Path], rng: Rng) -> Iterator[Sample]:
    kind, inputs, alpha = sample_crop(paths, rng)
    layers, (is_masked, is_figure) = np.concatenate([inputs, alpha[None]]), inputs[3:5] > 0.5
    labels = (alpha > 0.5) + 2 * is_masked + 4 * is_figure * (rng.random() < 0.3)
    for window in sample_edge_windows(layers, labels, _WINDOW_SIDE, _WINDOWS_PER_MASK, rng):
        yield {
            "pixels": window[:-1],
            "alpha": window[-1:],
            "is_exact": np.float32([[[kind not in PHOTO_KINDS]]]),
        }


def _compute_losses(network: RefinerNetwork, batch: Batch) -> Tensor:
    """Cross-entropy, IoU, absolute error and gradient error, weighted toward the outline."""
    rgb, alpha = batch["pixels"][:, torch.randperm(3)], batch["alpha"]
    pixels = torch.cat([sample_colour_transform(rgb)(rgb), batch["pixels"][:, 3:]], 1)
    logits = network(pixels.contiguous(memory_format=torch.channels_last))
    local_mean = F.avg_pool2d(F.avg_pool2d(alpha, 4), 5, 1, 2, count_include_pad=False)
    local_mean, predicted = (
        F.interpolate(local_mean, scale_factor=4.0, mode="bilinear"),
        logits.sigmoid(),
    )
    weight = 1 + 8 * (local_mean - alpha).abs() + 8 * local_mean * (1 - local_mean)
    intersection = (weight * torch.minimum(predicted, alpha)).sum((1, 2, 3))
    union = (weight * torch.maximum(predicted, alpha)).sum((1, 2, 3))
    error = predicted - alpha
    gradient_error = error.diff(dim=2)[..., 1:].abs() + error.diff(dim=3)[:, :, 1:].abs()
    return torch.stack([
        F.binary_cross_entropy_with_logits(logits, alpha, weight),
        0.3 * (1 - (intersection + 100) / (union + 100)).mean(),
        2 * (weight * error.abs()).mean(),
        2 * (gradient_error * (0.5 + batch["is_exact"])).mean(),
    ])  # fmt: skip


def train_refiner(
    data_directory: Path, run_directory: Path, weights_directory: Path,
    step_count: int, batch_size: int, synthetic_count: int,
) -> None:  # fmt: skip
    """Train on ``synthetic_count`` cached crops, and write ``refiner.onnx``."""
    sources, models = SourceSampler(data_directory), Models(weights_directory)
    paths = cache_crops(sources, models, run_directory, synthetic_count)
    torch.manual_seed(0)
    train_on_stream(
        network := RefinerNetwork(),
        partial(_sample_windows, paths),
        _compute_losses,
        learning_rate=4e-3,
        weight_decay=0.05,
        step_count=step_count,
        batch_size=batch_size,
        run_directory=run_directory,
    )
    export_refiner(network, weights_directory / "refiner.onnx")


def export_refiner(network: RefinerNetwork, path: Path) -> None:
    inputs = {"pixels": torch.zeros(1, INPUT_CHANNEL_COUNT, 64, 96)}
    write_onnx(network, inputs, {"pixels": {2: "height", 3: "width"}}, ["logits"], path)
