"""Training on an endless stream of random samples, and a disk cache for expensive examples."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import IterableDataset, default_collate, get_worker_info

from training.loop import Batch, load_batches, train_network
from training.rendering import Rng

type Sample = dict[str, np.ndarray]

#: Batches are drawn from a buffer of this many, which separates the samples of one image.
_BUFFER_BATCH_COUNT = 8


def cache_examples(directory: Path, count: int, generate: Callable[[Rng], Sample]) -> list[Path]:
    """Return the paths of ``count`` examples, and generate those that are missing."""
    directory.mkdir(parents=True, exist_ok=True)
    paths = [directory / f"{index}.npz" for index in range(count)]
    for index, path in enumerate(paths):
        if not path.exists():
            np.savez(directory / "partial.npz", **generate(np.random.default_rng(index)))
            (directory / "partial.npz").replace(path)
    return paths


def load_random_example(paths: list[Path], rng: Rng) -> Sample:
    with np.load(paths[rng.integers(len(paths))]) as archive:
        return dict(archive)


class _ShuffledBatches(IterableDataset):
    """Groups samples by the shape of their "pixels", so that they can be stacked."""

    def __init__(
        self, sampler: Callable[[Rng], Iterable[Sample]], batch_size: int, seed: int
    ) -> None:
        self.sampler, self.batch_size, self.seed = sampler, batch_size, seed

    def __iter__(self) -> Iterator[Batch]:
        cv2.setNumThreads(0)
        rng, buffers = np.random.default_rng([self.seed, get_worker_info().id]), defaultdict(list)
        while True:
            for sample in self.sampler(rng):
                (buffer := buffers[sample["pixels"].shape]).append(sample)
                if len(buffer) >= _BUFFER_BATCH_COUNT * self.batch_size:
                    rng.shuffle(buffer)
                    yield default_collate([buffer.pop() for _ in range(self.batch_size)])


def train_on_stream[Network: nn.Module](
    network: Network,
    sampler: Callable[[Rng], Iterable[Sample]],
    compute_losses: Callable[[Network, Batch], Tensor],
    *,
    learning_rate: float,
    weight_decay: float,
    step_count: int,
    batch_size: int,
    run_directory: Path,
) -> None:
    """Train ``network`` on batches of the samples that repeated calls of ``sampler`` return."""

    def get_batches(steps: range) -> Iterator[Batch]:
        return islice(load_batches(_ShuffledBatches(sampler, batch_size, steps.start)), len(steps))

    matrices = (weight for weight in network.parameters() if weight.ndim > 1)
    train_network(
        network,
        get_batches,
        compute_losses,
        kernels=[weight for weight in matrices if min(weight.flatten(1).shape) >= 16],
        learning_rate=learning_rate,
        weight_decay=weight_decay,
        step_count=step_count,
        checkpoint_path=run_directory / f"{type(network).__name__}-{step_count}x{batch_size}.pt",
    )


def sample_colour_transform(images: Tensor) -> Callable[[Tensor], Tensor]:
    """A random affine map of RGB in [0, 1] for each of ``images``; a tenth become grey."""

    def draw_normal(std: float, *shape: int) -> Tensor:
        return std * torch.randn(len(images), *shape, device=images.device)

    grey, identity = images.new_full((3, 3), 1 / 3), torch.eye(3, device=images.device)
    matrix = grey + draw_normal(0.3, 1, 1).exp() * (identity - grey) + draw_normal(0.05, 3, 3)
    is_grey = torch.rand(len(images), 1, 1, device=images.device) < 0.1
    matrix = torch.where(is_grey, grey, matrix) * draw_normal(0.18, 1, 1).exp()
    offset = draw_normal(0.05, 1, 1, 1)
    return lambda rgb: (torch.einsum("bij,bjhw->bihw", matrix, rgb) + offset).clamp(0, 1)
