"""The resumable training loop for networks whose batches are generated on the CPU."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import torch
from torch import Tensor, nn

from training.device import DEVICE
from training.optimiser import Optimiser

type Batch = dict[str, Tensor]


def train_network[Network: nn.Module](
    network: Network,
    get_batches: Callable[[range], Iterable[Batch]],
    compute_losses: Callable[[Network, Batch], Tensor],
    *,
    kernels: list[nn.Parameter],
    learning_rate: float,
    weight_decay: float,
    step_count: int,
    checkpoint_path: Path,
) -> None:
    """Train ``network`` in place on ``DEVICE``, then move it to the CPU.

    ``get_batches`` takes the steps that ``checkpoint_path`` lacks, and yields a batch for each.
    """
    network.to(DEVICE, memory_format=torch.channels_last)
    torch.set_num_threads(max(1, os.process_cpu_count() - _count_workers()))
    optimiser = Optimiser(network, kernels, weight_decay, checkpoint_path)
    batches = get_batches(range(optimiser.completed_step_count, step_count))
    losses = (compute_losses(network, batch) for batch in batches)
    optimiser.minimise_losses(losses, learning_rate, step_count)
    network.cpu()


def load_batches(dataset: torch.utils.data.Dataset, steps: range | None = None) -> Iterator[Batch]:
    """Yield ``dataset[step]`` on ``DEVICE`` for each of ``steps``, or all of an iterable dataset.

    If a batch depends only on its step, resuming a run does not change its result.
    """
    loader = torch.utils.data.DataLoader(
        dataset,
        batch_size=None,
        sampler=steps,
        num_workers=_count_workers(),
        pin_memory=DEVICE.type == "cuda",
        # Forked workers share the dataset's memory; other start methods copy it.
        multiprocessing_context="fork" if sys.platform == "linux" else None,
    )
    for batch in loader:
        yield {name: tensor.to(DEVICE, non_blocking=True) for name, tensor in batch.items()}


def _count_workers() -> int:
    return max(1, os.process_cpu_count() * 2 // 3)
