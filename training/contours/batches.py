"""Batches of inputs and targets for the contour network."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from figureground.models.stencil import LOCAL_OFFSETS, LONG_RANGE_STRIDE
from training import augment, scenes
from training.contours.network import gather_neighbours
from training.loop import Batch
from training.photos import Sample, load_training_photos

_CROP_SIZE = 224
#: After this fraction of the steps, each batch also has a crowded scene, for learning depth order.
_CROWDED_START_FRACTION = 0.57
_CROWDED_ORDER_WEIGHT = 2.5


class ContourBatches(torch.utils.data.Dataset):
    """Item ``step`` is a whole batch, and depends only on ``step``."""

    def __init__(self, bsds_directory: Path, step_count: int, batch_size: int) -> None:
        self.batch_size = batch_size
        self.first_crowded_step = round(_CROWDED_START_FRACTION * step_count)
        self.photos = load_training_photos(bsds_directory)
        self.textures = scenes.extract_textures(self.photos)
        self.cutouts = scenes.extract_cutouts(self.photos)

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([0, step])
        samples = [self._sample_photo(rng) for _ in range(self.batch_size - 1)]
        if step % 5:
            samples.append(scenes.generate_shape_scene(_CROP_SIZE, self.textures, rng))
        else:
            samples.append(self._sample_photo(rng))
        order_weights = [1.0] * self.batch_size
        if step >= self.first_crowded_step:
            samples[0] = scenes.generate_shape_scene(
                _CROP_SIZE, self.textures, rng, is_crowded=True
            )
            samples.append(self._sample_photo(rng))
            order_weights.insert(0, _CROWDED_ORDER_WEIGHT)
        examples = [_build_example(augment.degrade_image(sample, rng), rng) for sample in samples]
        batch = torch.utils.data.default_collate(examples)
        return batch | {"order_weight": torch.tensor(order_weights).view(-1, 1, 1, 1)}

    def _sample_photo(self, rng: Generator) -> Sample:
        photo = self.photos[rng.integers(len(self.photos))]
        sample = augment.sample_random_crop(photo, _CROP_SIZE, rng)
        while rng.random() < 0.33:
            sample = scenes.paste_random_cutout(sample, self.cutouts, rng)
        return sample


def _build_example(sample: Sample, rng: Generator) -> Batch:
    """Each target is the fraction of annotators who agree; NaN if it is unknown."""
    source, target = _gather_pair_labels(sample.segmentations)
    split = np.where(target[:, 0] < 0, np.nan, (source != target).mean(1, dtype=np.float32))
    source, target = _gather_pair_labels(sample.regions)
    order = np.where((target < 0) | (source == target), np.nan, sample.occlusion[source, target])
    return {
        "image": torch.from_numpy(augment.jitter_colours(sample.image, rng)),
        "is_upright": torch.full((1, 1, 1), float(sample.is_upright)),
        "local": torch.from_numpy(_compute_local_targets(sample.segmentations)),
        "split": torch.from_numpy(split).float(),
        "order": torch.from_numpy(order).float(),
    }


def _compute_local_targets(segmentations: np.ndarray) -> np.ndarray:
    edges = np.zeros((len(LOCAL_OFFSETS), *segmentations.shape), bool)
    edges[0, :, :, :-1] = segmentations[:, :, :-1] != segmentations[:, :, 1:]
    edges[1, :, :-1] = segmentations[:, :-1] != segmentations[:, 1:]
    # Annotators' contours differ by a pixel or two, so the first target is a four-pixel band.
    band = edges.any(0)
    band[:, :, 1:] |= edges[0, :, :, :-1]
    band[:, 1:] |= edges[1, :, :-1]
    dilated = band.copy()
    dilated[:, 1:] |= band[:, :-1]
    dilated[:, :-1] |= band[:, 1:]
    dilated[:, :, 1:] |= band[:, :, :-1]
    dilated[:, :, :-1] |= band[:, :, 1:]
    return np.concatenate([dilated[None], edges]).mean(1, dtype=np.float32)


def _gather_pair_labels(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the labels on the lattice, and at each long-range offset (-1 outside the image)."""
    source = labels[..., ::LONG_RANGE_STRIDE, ::LONG_RANGE_STRIDE]
    target = torch.stack(gather_neighbours(torch.from_numpy(source + 1))).numpy() - 1
    return source, target
