"""Batches of augmented crops and their targets for the cell network."""

import cv2
import numpy as np
import torch
from numpy.random import Generator

from figureground.models.cell_network import REFERENCE_SIZE
from training.cells import augmentation
from training.cells.examples import CellExample
from training.cells.generator import camera
from training.cells.generator.fields import generate_noise, sample_log_uniform, sample_strength
from training.loop import Batch

#: The fraction of the crops that comes from each set of examples.
SET_FRACTIONS = {
    "nuclei": 0.23,
    "cytology": 0.06,
    "tissue": 0.2,
    "tissue-binary": 0.14,
    "dic": 0.04,
    "phase": 0.07,
    "generated": 0.24,
    "empty": 0.02,
}
_CROP_SIZE = 128


class CellBatches(torch.utils.data.Dataset):
    """Item ``step`` is a whole batch, and depends only on ``step``."""

    def __init__(self, example_sets: dict[str, list[CellExample]], batch_size: int) -> None:
        self.example_sets, self.batch_size = example_sets, batch_size
        fractions = np.array([SET_FRACTIONS[name] for name in example_sets])
        self.set_limits = np.cumsum(fractions) / fractions.sum()
        self.probabilities = {}
        for name, examples in example_sets.items():
            weights = np.array([(len(example.centres) + 1) ** 0.3 for example in examples])
            self.probabilities[name] = weights / weights.sum()

    def __getitem__(self, step: int) -> Batch:
        rng, crops = np.random.default_rng([0, step]), []
        # Stratified sampling keeps the batch normalization's statistics steady.
        quantiles = (np.arange(self.batch_size) + rng.random()) / self.batch_size
        for set_index in np.searchsorted(self.set_limits[:-1], quantiles):
            name, examples = list(self.example_sets.items())[set_index]
            example = examples[rng.choice(len(examples), p=self.probabilities[name])]
            crops.append(_sample_crop(rng, example, name))
        return {
            key: torch.from_numpy(np.array([crop[key] for crop in crops], np.float32))
            for key in crops[0]
        }


def _sample_zoom(rng: Generator, example: CellExample, set_name: str) -> float:
    """Mostly give cells the size at which inference segments them; otherwise any size."""
    if set_name == "empty" or (set_name == "generated" and example.size > 40):
        return rng.uniform(0.9, 1.2)
    if rng.random() < 0.03:
        return min(sample_log_uniform(rng, 2.5, 140) / example.size, 3)
    # As in the windows from which inference estimates the size. At such a scale, the cytoplasm in
    # cytology resembles a whole cell, although only its nucleus is labelled.
    if rng.random() < {"cytology": 0.55, "generated": 0.15}.get(set_name, 0.06):
        return sample_log_uniform(rng, 1 / 9, 1.2 if example.size > 40 else 0.55)
    if set_name == "generated":
        return sample_log_uniform(rng, 12, 34) / example.size
    return min(np.clip(example.size, 17, 27) * np.exp(rng.normal(0, 0.23)) / example.size, 3)


def _sample_crop(rng: Generator, example: CellExample, set_name: str) -> dict[str, np.ndarray]:
    zoom = _sample_zoom(rng, example, set_name)
    image, targets, labels = _warp_example(rng, example, zoom)
    size, is_real = example.size * zoom, set_name not in ("generated", "empty")
    if set_name.startswith("tissue") and image.shape[2] == 3:
        image = augmentation.restain_tissue(rng, image, labels)
    image = augmentation.vary_colours(rng, image, np.median(image[::8, ::8]) < 0.3)
    if set_name == "empty" or zoom < 0.5:  # at a coarse step, uneven light has the size of a cell
        shading = generate_noise(rng, rng.uniform(25, 120), _CROP_SIZE)[..., None]
        image = (
            image
            + sample_strength(rng, 0.4, 0.3 if len(example.centres) else 4) * image.std() * shading
        )
    if set_name == "empty":
        image = camera.compress_image(rng, image) if rng.random() < 0.5 else image
    elif not is_real or rng.random() < 0.25:
        image = augmentation.simulate_acquisition(rng, image, 0.05 if is_real else 0.14)
    if rng.random() < (0.015 if is_real else 0.1):
        aperture = camera.sample_aperture(rng, _CROP_SIZE)
        image = camera.apply_aperture(rng, image, aperture)
        targets, labels = targets * aperture[..., None], labels * aperture
    if rng.random() < 0.025:
        opacity = camera.draw_annotations(rng, _CROP_SIZE)
        image = image + opacity * (rng.choice([image.min(), 1.2 * image.max()]) - image)
    gain = None if set_name == "empty" or rng.random() < 0.3 else np.exp(rng.normal(0, 0.4))
    foreground, distance, cell_weight, is_merged = cv2.split(targets)
    footprint = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5) if size > 16 else (3, 3))
    # Subtracting 1 wraps the unsigned background label to the maximum, which erosion ignores.
    contact = cv2.dilate(labels, footprint) > cv2.erode(labels - 1, footprint) + np.int32(1)
    weight = 1 + 4 * cell_weight + 2 * contact
    # At other sizes, only the foreground is used: to estimate the size.
    instance_weight = weight * (1 - is_merged) * (2 if 7 < size < 48 else 0.4)
    return {
        "planes": augmentation.convert_to_planes(rng, np.float32(image), gain),
        "maps": np.stack([foreground, distance, contact]),
        "weights": np.stack([weight, instance_weight, instance_weight]),
        "log_size": np.full((1, 1, 1), np.log2(size / REFERENCE_SIZE)),
        # Unusual sizes are rare among the crops, but not among the windows that estimate a size.
        "size_weight": np.full((1, 1, 1), 0.15 if 12 < size < 36 else 0.6),
    }


def _warp_example(rng: Generator, example: CellExample, zoom: float) -> tuple[np.ndarray, ...]:
    """Return the crop's image and targets, from 0 to 1, and its labels."""
    extent, radius = np.array(example.labels.shape[::-1]), _CROP_SIZE / 2 / zoom
    centre = rng.uniform(0, extent)
    if len(example.centres) and rng.random() < 0.8:
        centre = rng.choice(example.centres) + rng.uniform(-radius, radius, 2)
    angle = rng.integers(4) * np.pi / 2 + (rng.random() < 0.5) * rng.uniform(0, np.pi / 2)
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    if rng.random() < 0.95:  # other crops wrap around the image, which imitates a stitched mosaic
        margin = np.minimum(radius * abs(rotation[0]).sum(), extent / 2)
        centre = np.clip(centre, margin, extent - margin)
    linear = rotation * [rng.choice([-1, 1]), 1] * np.exp(rng.normal(0, 0.08, 2)) / zoom

    def warp_array(values: np.ndarray, factor: int, interpolation: int) -> np.ndarray:
        """Sample ``factor`` times finer than the crop, and average the samples."""
        scaled, side = linear / factor, _CROP_SIZE * factor
        matrix = np.c_[scaled, centre - scaled.sum(axis=1) * (side - 1) / 2]
        flags = interpolation | cv2.WARP_INVERSE_MAP
        warped = cv2.warpAffine(
            values, matrix, (side, side), flags=flags, borderMode=cv2.BORDER_WRAP
        )
        return cv2.resize(warped, (_CROP_SIZE, _CROP_SIZE), interpolation=cv2.INTER_AREA)

    factor = int(np.clip(round(1 / zoom), 1, 4))
    image = np.atleast_3d(warp_array(example.image, factor, cv2.INTER_LINEAR))
    targets = warp_array(example.targets, min(factor, 2), cv2.INTER_LINEAR)
    labels = warp_array(example.labels, 1, cv2.INTER_NEAREST)
    return np.float32(image) / 255, np.float32(targets) / 255, labels
