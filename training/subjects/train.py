"""The training stages of the head and of the embedded network, which share cached examples."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F

from figureground.models.backbone import EMBEDDING_DIM, FEATURE_BLOCKS, PATCH_SIZE, Backbone
from figureground.models.object_head import PIXELS_PER_PATCH
from figureground.models.store import Models
from training.export import write_onnx
from training.loop import Batch
from training.rendering import Rng
from training.streams import (
    Sample,
    cache_examples,
    load_random_example,
    sample_colour_transform,
    train_on_stream,
)
from training.subjects.backbone_graph import export_backbone_graph
from training.subjects.losses import compute_losses
from training.subjects.networks import EmbeddedNetwork, Head, Outputs
from training.subjects.samples import generate_sample
from training.subjects.sources import SourceSampler, list_training_photos
from training.subjects.teacher import label_photos

#: Features are cached as int8, in steps of this size.
_FEATURE_STEP = 1 / 12


def _generate_example(sources: SourceSampler, backbone: Backbone, rng: Rng) -> Sample:
    image, targets = generate_sample(sources, rng)
    features = backbone(np.asarray(image, np.float32) / 255)
    patches, whole = (
        np.int8(np.rint(values / _FEATURE_STEP).clip(-127, 127)) for values in features
    )
    size = [side // PATCH_SIZE * PIXELS_PER_PATCH for side in image.size]
    pixels = np.moveaxis(np.asarray(image.resize(size, Image.Resampling.BILINEAR)), -1, 0)
    return targets | {"pixels": pixels, "patches": patches, "whole": whole}


def _sample_examples(paths: list[Path], rng: Rng) -> list[Sample]:
    return [load_random_example(paths, rng)]


def _compute_head_losses(network: Head, batch: Batch) -> Tensor:
    patches, whole = batch["patches"] * _FEATURE_STEP, batch["whole"] * _FEATURE_STEP
    return compute_losses(network(batch["pixels"] / 255 - 0.5, patches, whole), batch)


def _compute_embedded_losses(network: EmbeddedNetwork, batch: Batch) -> Tensor:
    """Its input needs no cached features, so it is flipped and recoloured afresh.

    The last loss is the error in predicting the features of the backbone's last block.
    """
    flipped_axes, rgb = [3] * int(torch.rand(()) < 0.5), batch["pixels"] / 255
    features, detail = network.encode_features(
        sample_colour_transform(rgb)(rgb).flip(flipped_axes) - 0.5
    )
    outputs = Outputs(*(values.flip(flipped_axes) for values in network.decoder(features, detail)))
    imitated = network.imitation(features).flip(flipped_axes).permute(0, 2, 3, 1)
    imitation_error = F.mse_loss(imitated, batch["patches"][..., -EMBEDDING_DIM:] * _FEATURE_STEP)
    return torch.cat([compute_losses(outputs, batch), 6 * imitation_error[None]])


def _export_network(network: nn.Module, path: Path) -> None:
    inputs = {"pixels": torch.zeros(1, 3, 19 * PIXELS_PER_PATCH, 27 * PIXELS_PER_PATCH)}
    axes = {"pixels": {2: "height", 3: "width"}}
    if isinstance(network, Head):
        feature_dim = len(FEATURE_BLOCKS) * EMBEDDING_DIM
        inputs |= {
            "patches": torch.zeros(1, 19, 27, feature_dim),
            "whole": torch.zeros(1, feature_dim),
        }
        axes["patches"] = {1: "rows", 2: "columns"}
    write_onnx(network, inputs, axes, list(Outputs._fields), path)


def _train_object_network(
    name: str, data_directory: Path, run_directory: Path, weights_directory: Path,
    step_count: int, batch_size: int, synthetic_count: int,
) -> None:  # fmt: skip
    """Train on ``synthetic_count`` cached crops, and write ``NAME.onnx`` and ``backbone.onnx``."""
    photos = [
        path
        for kind in ("subjects", "rooms")
        for path in list_training_photos(data_directory, kind)
    ]
    label_photos(photos, run_directory / "teacher")
    export_backbone_graph(weights_directory / "backbone.onnx")
    sources = SourceSampler(data_directory, run_directory / "teacher")
    generate = partial(_generate_example, sources, Models(weights_directory).load_backbone())
    paths = cache_examples(run_directory / "subjects", synthetic_count, generate)
    network_class, compute_network_losses, learning_rate = {
        "objects": (Head, _compute_head_losses, 1.5e-3),
        "embedded": (EmbeddedNetwork, _compute_embedded_losses, 3e-3),
    }[name]
    torch.manual_seed(0)
    train_on_stream(
        network := network_class(),
        partial(_sample_examples, paths),
        compute_network_losses,
        learning_rate=learning_rate,
        weight_decay=0.15,
        step_count=step_count,
        batch_size=batch_size,
        run_directory=run_directory,
    )
    _export_network(network, weights_directory / f"{name}.onnx")


train_head = partial(_train_object_network, "objects")
train_embedded_network = partial(_train_object_network, "embedded")
