"""The router's cached views, batches, losses and training stage."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from figureground.imaging.views import VIEW_SIZE, Views, extract_views
from figureground.models.router import ROUTER_CLASSES
from training.device import DEVICE
from training.export import write_onnx
from training.loop import Batch, train_network
from training.routing.examples import SOURCES, generate_example
from training.routing.network import RouterNetwork

_CACHED_VIEW_COUNT = 2
#: By class: how often colours are inverted, and how often the views are rotated.
_INVERSION_PROBABILITIES = np.array([0.03, 0.4, 0.12, 0.5])
_ROTATION_PROBABILITIES = np.array([0.25, 0.4, 0.75, 0.75])


def load_views(
    data_directory: Path, run_directory: Path, name: str, total_count: int
) -> np.ndarray:
    """Return float16 (examples, views, sets, 3, H, W) of one source, and cache them on disk."""
    count = 1 + int(total_count * SOURCES[name].share)
    path = run_directory / f"router-{name}-{count}.npy"
    if not path.exists():
        images = (
            generate_example(data_directory, name, index, False).quantized for index in range(count)
        )
        views = [np.float16(extract_views(image, image, _CACHED_VIEW_COUNT)) for image in images]
        np.save(temporary_path := path.with_suffix(".tmp.npy"), views)
        temporary_path.replace(path)
    return np.load(path, mmap_mode="r")


def generate_batches(
    views: dict[str, np.ndarray], batch_size: int, steps: Iterable[int]
) -> Iterator[Batch]:
    """Yield examples with random orientations and colours. A batch depends only on its step."""
    examples = [
        (example, ROUTER_CLASSES.index(SOURCES[name].image_type))
        for name, source_views in views.items()
        for example in np.asarray(source_views)
    ]
    for step in steps:
        rng = np.random.default_rng(step)
        selected, labels = zip(
            *(examples[index] for index in rng.integers(len(examples), size=batch_size)),
            strict=True,
        )
        labels = np.array(labels)
        stacks = np.empty((len(Views._fields), batch_size, 3, VIEW_SIZE, VIEW_SIZE), np.float16)
        for index, example in enumerate(selected):
            turns = rng.integers(4) * (rng.random() < _ROTATION_PROBABILITIES[labels[index]])
            for stack, view in zip(stacks, example, strict=True):
                stack[index] = np.rot90(view[rng.integers(_CACHED_VIEW_COUNT)], turns, (1, 2))
        mixing = torch.from_numpy(_sample_colour_matrices(labels, rng)).to(DEVICE)
        colours = torch.from_numpy(stacks).to(DEVICE).float()
        colours = (mixing @ colours.flatten(3)).view_as(colours)
        yield {"views": colours, "label": torch.from_numpy(labels).to(DEVICE)}


def _sample_colour_matrices(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return (N, 3, 3) matrices that permute, desaturate, scale or invert the channels."""
    count = len(labels)
    orders = rng.permuted(np.tile(np.arange(3), (count, 1)), axis=1)
    matrices = np.where(rng.random((count, 1, 1)) < 0.2, np.eye(3)[orders], np.eye(3))
    saturation = np.exp(rng.normal(0, 0.25, (count, 1, 1))) * (rng.random((count, 1, 1)) > 0.12)
    gain = np.exp(rng.normal(0, 0.1, count))
    gain[rng.random(count) < _INVERSION_PROBABILITIES[labels]] *= -1
    return np.float32((saturation * matrices + (1 - saturation) / 3) * gain[:, None, None])


def compute_losses(network: RouterNetwork, batch: Batch) -> Tensor:
    """Return the loss of the joint logits, and a smaller one for each view alone."""
    joint, *single = (
        F.cross_entropy(logits, batch["label"], label_smoothing=0.002)
        for logits in network(*batch["views"])
    )
    return torch.stack([joint, *(0.2 * loss for loss in single)])


def train_router(
    data_directory: Path,
    run_directory: Path,
    weights_directory: Path,
    step_count: int,
    batch_size: int,
    synthetic_count: int,
    excluded_sources: tuple[str, ...] = (),
) -> None:
    """Train the router and write ``router.onnx``. ``excluded_sources`` measure its transfer."""
    views = {
        name: load_views(data_directory, run_directory, name, synthetic_count)
        for name in SOURCES
        if name not in excluded_sources
    }
    torch.manual_seed(0)
    network, run_name = RouterNetwork(), "-".join(["router", *excluded_sources])
    train_network(
        network,
        lambda steps: generate_batches(views, batch_size, steps),
        compute_losses,
        kernels=[weight for weight in network.parameters() if weight.ndim == 4],
        learning_rate=5e-3,
        weight_decay=0.1,
        step_count=step_count,
        checkpoint_path=run_directory
        / f"{run_name}-{synthetic_count}-{step_count}x{batch_size}.pt",
    )
    inputs = {name: torch.zeros(2, 3, VIEW_SIZE, VIEW_SIZE) for name in Views._fields}
    axes = {name: {0: "batch"} for name in inputs}
    write_onnx(network, inputs, axes, ["logits"], weights_directory / "router.onnx")
