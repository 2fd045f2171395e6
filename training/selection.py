"""Fits the two perceptrons of ``Scene.select``, for clicks and for boxes, on simulated users."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from torch import nn
from torch.nn import functional as F

from benchmarks.metrics import compute_bounding_box, find_interior_point
from figureground.editing.click import Click
from figureground.editing.click_features import compute_click_features
from figureground.editing.graph import sample_by_weight
from figureground.models.perceptron import Perceptron
from figureground.models.store import Models
from figureground.pipeline.segmenter import Segmenter
from figureground.runtime.arrays import sigmoid
from figureground.runtime.blas import limit_blas_threads
from training.selection_examples import Sample, Task, cache_samples, generate_tasks

_HIDDEN_WIDTHS = 96, 48, 32
#: The number of nodes that are sampled from each example.
_NODE_COUNT = 128


class Example(NamedTuple):
    """One click or box. The first three fields have a row for each sampled node."""

    features: np.ndarray
    incorrect_fraction: np.ndarray
    area: np.ndarray  #: the pixel count that the sampled node represents
    intersection: float  #: of the mask and the target before the click
    union: float
    error_area: float  #: of the connected error under the click
    is_exclusion: bool
    weight: float


def train_selection(
    data_directory: Path,
    run_directory: Path,
    weights_directory: Path,
    step_count: int = 4000,
    batch_size: int = 64,
    synthetic_count: int = 100,
) -> None:
    """Write ``correction.npz`` and ``selection.npz`` to ``weights_directory``."""
    segmenter = Segmenter.from_models(Models(weights_directory))
    samples = cache_samples(segmenter, data_directory, run_directory / "selection", synthetic_count)
    # A first perceptron learns from ideal corrections. The final one learns from the first one's
    # mistakes, which later clicks must undo.
    click_examples, _ = simulate_users(samples[::6], None, seed=0)
    policy = fit_perceptron(click_examples, step_count // 4 + 1, batch_size)
    click_examples, box_examples = simulate_users(samples, policy, seed=1)
    for name, examples in (("correction", click_examples), ("selection", box_examples)):
        layers = fit_perceptron(examples, step_count, batch_size).layers
        np.savez(weights_directory / f"{name}.npz", *(array for layer in layers for array in layer))


@limit_blas_threads()
def simulate_users(
    samples: list[Sample], policy: Perceptron | None, seed: int
) -> tuple[list[Example], list[Example]]:
    """Return the click examples and the box examples. With no ``policy``, corrections are ideal."""
    click_examples, box_examples, rng = [], [], np.random.default_rng(seed)
    for sample in samples:
        for task in generate_tasks(sample, rng):
            if task.initial_mask is None:
                box_examples += _simulate_boxes(task, rng)
            else:
                click_examples += _simulate_clicks(task, policy, rng)
    return click_examples, box_examples


def _simulate_clicks(
    task: Task, policy: Perceptron | None, rng: np.random.Generator
) -> Iterator[Example]:
    graph, target, mask = task.scene._selector.scene, task.target, task.initial_mask
    # A caller passes either all clicks with the first mask, or the last click with the last mask.
    points, keeps_clicks = np.empty((0, 2), int), not mask.any() or rng.random() < 0.5
    for _ in range(task.click_count):
        if not (error := (mask != target) & task.is_scored).any():
            return
        is_random = rng.random() < task.random_click_probability
        point = np.array(_sample_point(error, rng) if is_random else find_interior_point(error))
        is_locked = keeps_clicks & (target[tuple(points.T)] != target[tuple(point)])
        click = Click(graph, mask, point, points[is_locked])
        features, is_same_side = compute_click_features(click), mask == click.is_exclusion
        incorrect_area, area = (
            np.bincount(task.scene.atoms[pixels & is_same_side], minlength=len(graph.phase))
            for pixels in (error, task.is_scored)
        )
        incorrect_area, area = incorrect_area[click.nodes], area[click.nodes]
        fraction = incorrect_area / area.clip(1)
        is_connected = click.find_connected_nodes(fraction >= 0.3)
        if policy is None:
            probability = fraction
        else:
            probability = sigmoid(policy.predict_logits(features) + rng.normal(0, 0.5))
        importance = 0.03 + probability + is_connected + 0.1 * fraction
        yield Example(
            *_sample_nodes(features, fraction, area, importance),
            intersection=np.count_nonzero(mask & target & task.is_scored),
            union=np.count_nonzero((mask | target) & task.is_scored),
            error_area=incorrect_area[is_connected].sum(),
            is_exclusion=click.is_exclusion,
            weight=task.weight,
        )
        mask = click.correct_mask(probability)
        points = np.vstack([points, point])


def _sample_point(error: np.ndarray, rng: np.random.Generator) -> tuple[int, int]:
    """Return a random pixel of ``error``, with a preference for deep ones."""
    top, left, bottom, right = compute_bounding_box(error)
    depth = ndimage.distance_transform_edt(np.pad(error[top:bottom, left:right], 1))
    weights = depth.ravel() ** rng.choice([1, 2, 5])
    row, column = np.unravel_index(rng.choice(depth.size, p=weights / weights.sum()), depth.shape)
    return top + row - 1, left + column - 1


def _simulate_boxes(task: Task, rng: np.random.Generator) -> Iterator[Example]:
    """Yield an example for the target's exact box, and one for a loose or clipping box."""
    graph, shape = task.scene._selector.box_graph, task.target.shape
    regions, exact = graph.regions, np.reshape(compute_bounding_box(task.target), (2, 2))
    loose = exact + rng.normal(0.03, 0.08, (2, 2)) * [[-1], [1]] * np.ptp(exact, axis=0)

    def measure_area(pixels: np.ndarray) -> np.ndarray:
        region = regions.superpixel_region[task.scene.atoms[pixels]]
        return np.bincount(region, minlength=len(regions))

    target_area, area = measure_area(task.target), measure_area(task.is_scored)
    fraction, total = target_area / area.clip(1), target_area.sum()
    in_box = np.zeros(shape, bool)
    in_box[tuple(map(slice, *exact, strict=True))] = True
    importance = 0.02 + fraction + measure_area(in_box) / regions.size
    for corners, weight in ((exact, 2), (loose.clip(0, shape), 1)):
        nodes = _sample_nodes(graph.compute_features(corners), fraction, area, importance)
        yield Example(*nodes, 0, total, total, False, weight * task.weight)


def _sample_nodes(features, incorrect_fraction, area, importance) -> tuple[np.ndarray, ...]:
    """Sample nodes by ``importance``, and scale their areas so that sums remain unbiased."""
    probability = area**0.7 * importance
    probability /= probability.sum()
    rows = sample_by_weight(probability, _NODE_COUNT)
    sampled_area = area[rows] / probability[rows] / _NODE_COUNT
    return features[rows], incorrect_fraction[rows], sampled_area


def fit_perceptron(examples: list[Example], step_count: int, batch_size: int) -> Perceptron:
    columns = [
        torch.from_numpy(np.array(field, np.float32)) for field in zip(*examples, strict=True)
    ]
    torch.manual_seed(0)
    widths = columns[0].shape[-1], *_HIDDEN_WIDTHS, 1
    layers = [nn.Linear(*pair) for pair in pairwise(widths)]
    network = nn.Sequential(*(module for layer in layers for module in (nn.ReLU(), layer)))[1:]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, total_steps=step_count + 1)
    for indices in torch.multinomial(columns[-1], step_count * batch_size, True).split(batch_size):
        batch = Example(*(column[indices] for column in columns))
        optimiser.zero_grad()
        _compute_loss(network(batch.features)[..., 0], batch).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
    return Perceptron(
        [(layer.weight.detach().numpy().T, layer.bias.detach().numpy()) for layer in layers]
    )


def _compute_loss(logits: torch.Tensor, batch: Example) -> torch.Tensor:
    """Combine the cross-entropy, the mask's new IoU, a penalty for lowering it, and a local IoU.

    The last, of the change with the error, makes errors count that hardly affect the mask's IoU.
    """
    inverted = batch.area * logits.sigmoid()
    fixed = (inverted * batch.incorrect_fraction).sum(1)
    broken = inverted.sum(1) - fixed
    mask_iou = torch.where(
        batch.is_exclusion > 0,
        (batch.intersection - broken) / (batch.union - fixed).clip(1),
        (batch.intersection + fixed) / (batch.union + broken),
    )
    change_iou = fixed / (torch.maximum(batch.error_area, fixed) + broken + 1)
    entropy = F.binary_cross_entropy_with_logits(
        logits, batch.incorrect_fraction, batch.area, reduction="none"
    )
    entropy = entropy.sum(1) / ((batch.error_area * batch.union).sqrt() + broken.detach() + 1)
    harm = ((batch.intersection / batch.union - mask_iou).clip(0) / 0.05).tanh()
    return (entropy - 6 * mask_iou.clip(-1, 1) + 0.5 * harm - 0.5 * change_iou).mean()
