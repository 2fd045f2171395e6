"""The cell network's losses and training stage."""

from functools import partial
from pathlib import Path

import cv2
import torch
from torch import Tensor
from torch.nn import functional as F

from figureground.models.cell_network import SIZE_STRIDE
from training.cells.batches import SET_FRACTIONS, CellBatches
from training.cells.examples import load_examples
from training.cells.network import CellNetwork
from training.export import write_onnx
from training.loop import Batch, load_batches, train_network


def compute_losses(network: CellNetwork, batch: Batch) -> Tensor:
    """Return one loss for each output map, and one for the size."""
    packed_maps, sizes = network(batch["planes"])
    maps = F.pixel_shuffle(packed_maps, 2).float().contiguous()
    map_losses = F.binary_cross_entropy_with_logits(
        maps, batch["maps"], batch["weights"], reduction="none"
    )
    log_size, log_spread = sizes.float().split(1, dim=1)
    # The negative log likelihood of a Laplace distribution, whose error has a floor of 0.1 octaves.
    size_loss = ((log_size - batch["log_size"]).abs() + 0.1) * (-log_spread).exp() + log_spread
    foreground = F.avg_pool2d(batch["maps"][:, :1], SIZE_STRIDE)
    size_weights = batch["size_weight"] * foreground / (foreground.mean((2, 3), True) + 0.2)
    return torch.cat([map_losses.mean((0, 2, 3)), 0.5 * (size_weights * size_loss).mean()[None]])


def write_cell_network(network: CellNetwork, path: Path) -> None:
    inputs = {"planes": torch.zeros(1, 3, 160, 192)}
    axes = {"planes": {0: "batch", 1: "plane", 2: "height", 3: "width"}}
    write_onnx(network, inputs, axes, ["maps", "sizes"], path)


def train_cells(
    data_directory: Path,
    run_directory: Path,
    weights_directory: Path,
    step_count: int,
    batch_size: int,
    synthetic_count: int,
    excluded_set: str | None = None,
) -> None:
    """Train the cell network and write ``cells.onnx``."""
    cv2.setNumThreads(1)  # the loader's workers already use the cores
    example_sets = {
        name: load_examples(data_directory, name, synthetic_count)
        for name in SET_FRACTIONS
        if name.removesuffix("-binary") != excluded_set
    }
    torch.manual_seed(0)
    network = CellNetwork()
    train_network(
        network,
        partial(load_batches, CellBatches(example_sets, batch_size)),
        compute_losses,
        kernels=[
            weight for weight in network.parameters() if weight.ndim == 4 and weight.shape[3] > 1
        ],
        learning_rate=5e-3,
        weight_decay=0.1,
        step_count=step_count,
        checkpoint_path=run_directory / f"cells-{step_count}x{batch_size}.pt",
    )
    write_cell_network(network, weights_directory / "cells.onnx")
