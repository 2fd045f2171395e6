"""The contour network's losses and training stage."""

from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from figureground.models.stencil import LONG_RANGE_OFFSETS
from training.contours.batches import ContourBatches
from training.contours.export import export_contour_network
from training.contours.network import ContourNetwork
from training.loop import Batch, load_batches, train_network

_MAX_CALIBRATION_BATCH_COUNT = 8


def compute_losses(network: ContourNetwork, batch: Batch) -> Tensor:
    """Return the cross-entropies of contours, local pairs, long-range pairs and order."""
    image = batch["image"].contiguous(memory_format=torch.channels_last)
    with torch.autocast(image.device.type, torch.bfloat16):
        local, split, order = network(image, batch["is_upright"])
    # Long offsets cross many more borders than short ones, and would dominate the loss.
    offset_weights = [8 / max(map(abs, offset)) for offset in LONG_RANGE_OFFSETS]
    offset_weight = split.new_tensor(offset_weights).view(-1, 1, 1)
    return torch.stack(
        [
            2 * _compute_cross_entropy(local[:, :1], batch["local"][:, :1], positive_weight=1.5),
            3 * _compute_cross_entropy(local[:, 1:], batch["local"][:, 1:], positive_weight=3),
            2 * _compute_cross_entropy(split, batch["split"], offset_weight.sqrt()),
            3
            * _compute_cross_entropy(order, batch["order"], offset_weight * batch["order_weight"]),
        ]
    )


def _compute_cross_entropy(
    logits: Tensor, target: Tensor, weight: Tensor | float = 1, positive_weight: float = 1
) -> Tensor:
    """NaN targets contribute zero."""
    losses = F.binary_cross_entropy_with_logits(
        logits, target.nan_to_num(), pos_weight=logits.new_tensor(positive_weight), reduction="none"
    )
    return (losses * weight * ~target.isnan()).mean()


def train_contours(
    data_directory: Path,
    run_directory: Path,
    weights_directory: Path,
    step_count: int,
    batch_size: int,
) -> None:
    """Train the contour network and write ``contours.onnx``."""
    batches = ContourBatches(data_directory / "bsds", step_count, batch_size)
    torch.manual_seed(0)
    network = ContourNetwork()
    # The heads have a bias and no batch normalization, and are left to AdamW.
    convolutions = (module for module in network.modules() if isinstance(module, nn.Conv2d))
    train_network(
        network,
        partial(load_batches, batches),
        compute_losses,
        kernels=[convolution.weight for convolution in convolutions if convolution.bias is None],
        learning_rate=4e-3,
        weight_decay=0.2,
        step_count=step_count,
        checkpoint_path=run_directory / f"contours-{step_count}x{batch_size}.pt",
    )
    calibration_steps = range(step_count)[-_MAX_CALIBRATION_BATCH_COUNT:]
    images = torch.cat([batches[step]["image"] for step in calibration_steps])
    export_contour_network(network, images[::2], weights_directory / "contours.onnx")
