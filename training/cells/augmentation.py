"""Random changes to the colours and the acquisition of a training crop."""

import cv2
import numpy as np
from numpy.random import Generator

from figureground.segmentation.cells.planes import compute_plane_weights, measure_channel_ranges
from training.cells.generator import camera
from training.cells.generator.fields import blur_image
from training.cells.generator.stains import DAB, EOSIN, HAEMATOXYLIN

_STAIN_UNMIXING = np.linalg.pinv(np.array([HAEMATOXYLIN, EOSIN], np.float32))


def restain_tissue(rng: Generator, image: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Vary an H&E ``image``'s stains, or replace eosin with DAB as in immunohistochemistry."""
    density = -np.log(image + 0.02)
    if rng.random() < 0.85:
        mixing = np.exp(rng.normal(0, 0.15)) * (np.eye(3) + rng.normal(0, 0.07, (3, 3)))
        return np.exp(-density @ np.float32(mixing))
    haematoxylin, eosin = np.split((density @ _STAIN_UNMIXING).clip(0), 2, axis=2)
    is_positive = rng.random(labels.max() + 1) < rng.uniform(-0.3, 1)
    positive = blur_image(is_positive[labels] & (labels > 0), 1)[..., None]
    brown = positive * haematoxylin * rng.uniform(0.8, 1.8) + eosin * rng.random() ** 2
    blue = (1 - 0.8 * positive) * haematoxylin * rng.uniform(0.4, 1)
    return np.exp(-blue * np.float32([0.7, 0.58, 0.28]) - brown * np.float32(DAB))


def vary_colours(rng: Generator, image: np.ndarray, is_dark_field: bool) -> np.ndarray:
    """Randomize gamma and the colour map: tint a grey image, or reduce a colour one to grey."""
    image = (image + 1e-3) ** np.float32(np.exp(rng.normal(0, 0.18)))
    if image.shape[2] == 3:
        return image.mean(axis=2, keepdims=True) if rng.random() < 0.07 else image
    if rng.random() < 0.06:
        image = image.max() - image
    if rng.random() > 0.12:
        return image
    tint = rng.permutation([1, *rng.random(2) ** 4]) if is_dark_field else rng.uniform(0.6, 1, 3)
    return image * np.float32(tint)


def simulate_acquisition(rng: Generator, image: np.ndarray, max_noise: float) -> np.ndarray:
    """Add noise and blur, sometimes at half the resolution, as for small cells."""
    side = len(image)
    if rng.random() < 0.1:
        image = blur_image(image, rng.uniform(0.5, 1.3))
    if rng.random() > 0.1:
        return camera.degrade_image(rng, image, max_noise)
    half = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    half = camera.degrade_image(rng, np.atleast_3d(half), max_noise / 2)
    return np.atleast_3d(cv2.resize(half, (side, side)))


def convert_to_planes(rng: Generator, image: np.ndarray, gain: float | None) -> np.ndarray:
    """Return the network's three input planes. With no ``gain``, the crop's range becomes 1."""
    ranges = measure_channel_ranges(image[::4, ::4].reshape(-1, image.shape[2]))
    if gain is not None:
        ranges /= gain * ranges.max()
    weights = compute_plane_weights(ranges * np.exp(rng.normal(0, 0.06, len(ranges))))
    planes = np.zeros((3, *image.shape[:2]), np.float32)
    planes[: len(weights)] = np.moveaxis(image @ weights.T, 2, 0)
    return planes
