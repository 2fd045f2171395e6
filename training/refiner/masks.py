"""Imperfect masks for the refiner's input, with errors like those of superpixel masks."""

import cv2
import numpy as np
from scipy import ndimage

from training.refiner.sources import PHOTO_KINDS
from training.rendering import Rng, blur_image, generate_noise, sample_log_uniform

#: The mask classifier seldom passes an exact mask to the refiner.
_EXACT_PROBABILITY = 0.04
#: An error that holds a disc of this radius, relative to the crop's side, is the user's choice.
_INTENDED_RADIUS = 0.06


def sample_mask(
    kind: str, image: np.ndarray, alpha: np.ndarray, estimate: np.ndarray, rng: Rng
) -> tuple[np.ndarray, np.ndarray]:
    """Return a float32 mask, exact or corrupted from ``estimate``, and the alpha expected for it.

    That alpha keeps what a user would have changed on purpose.
    """
    mask = alpha > 0.5
    if rng.random() >= _EXACT_PROBABILITY:
        sigma = np.sqrt(alpha.size) * sample_log_uniform(0.002, 0.025, rng)
        mask = corrupt_mask(image, estimate, sigma, rng.random() < 0.75, rng)
        if (
            kind in PHOTO_KINDS
            and (is_intended := find_intended_differences(mask, alpha > 0.5)).any()
        ):
            alpha = (4 * blur_image(np.where(is_intended, mask, alpha), 1.5) - 1.5).clip(0, 1)
        if rng.random() < 0.4:
            mask = ndimage.binary_fill_holes(mask)
    mask = np.float32(mask)
    if rng.random() < 0.5:  # as after resizing
        mask = blur_image(mask, rng.uniform(0.4, 1))
    if rng.random() < 0.06:
        area, value = sample_user_edit(mask > 0.5, rng), np.float32(rng.random() < 0.3)
        mask, alpha = np.where(area, value, mask), np.where(area, value, alpha)
    return mask, alpha


def compute_superpixels(image: np.ndarray, rng: Rng) -> np.ndarray:
    """Watershed basins from random seeds, at the image's resolution or a coarser one."""
    size = [round(side / rng.choice([1, 1.5, 2, 3])) for side in image.shape[1::-1]]
    small = cv2.GaussianBlur(cv2.resize(image, size, interpolation=cv2.INTER_AREA), (3, 3), 0)
    markers = np.zeros(size[::-1], np.int32)
    seed_count = min(int(sample_log_uniform(250, 2000, rng)), markers.size // 12 + 1)
    markers.flat[rng.integers(markers.size, size=seed_count)] = np.arange(seed_count) + 1
    labels = cv2.watershed(small, markers).clip(0).astype(np.uint16)
    labels = np.where(labels > 0, labels, cv2.dilate(labels, np.ones((3, 3))))
    return cv2.resize(labels, image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def corrupt_mask(
    image: np.ndarray, alpha: np.ndarray, sigma: float, uses_superpixels: bool, rng: Rng
) -> np.ndarray:
    """A bool mask that lacks the detail of ``alpha`` below ``sigma`` pixels, and strays from it."""
    shape, side = alpha.shape, np.sqrt(alpha.size)
    score = blur_image(alpha, max(sigma, 0.5))
    proximity = blur_image(alpha, max(2.5 * sigma, 0.5))
    noise = generate_noise(shape, side * sample_log_uniform(0.03, 0.25, rng), rng)
    score += (
        4
        * proximity
        * (1 - proximity)
        * (rng.uniform(0.05, 0.3) * noise + float(rng.normal(0.03, 0.08)))
    )
    if not uses_superpixels:
        return score > 0.5
    labels = compute_superpixels(image, rng).ravel()
    means = np.bincount(labels, score.ravel()) / np.maximum(np.bincount(labels), 1)
    return (
        cv2.medianBlur(np.uint8(means > 0.5)[labels].reshape(shape), int(rng.choice([1, 3, 5]))) > 0
    )


def find_intended_differences(mask: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Where ``mask`` adds or omits a part so large that the refiner should keep that choice."""
    difference = cv2.morphologyEx(np.uint8(mask != truth), cv2.MORPH_OPEN, np.ones((5, 5)))
    cores = cv2.distanceTransform(difference, cv2.DIST_L2, 3) > _INTENDED_RADIUS * np.sqrt(
        mask.size
    )
    if not cores.any():
        return cores
    labels = ndimage.label(difference)[0]
    return cv2.dilate(np.uint8(np.isin(labels, labels[cores])), np.ones((5, 5))) > 0


def sample_user_edit(mask: np.ndarray, rng: Rng) -> np.ndarray:
    """The area of a brush stroke or of a box on the outline of ``mask``."""
    area, side = np.zeros(mask.shape, np.uint8), np.sqrt(mask.size)
    outline = np.argwhere(mask[1:] != mask[:-1])[:, ::-1]
    if len(outline):
        point = outline[rng.integers(len(outline))]
        end = np.int32(point + rng.normal(0, 0.2 * side, 2))
        if rng.random() < 0.7:
            cv2.line(area, point, end, 1, int(side * sample_log_uniform(0.025, 0.25, rng)))
        else:
            cv2.rectangle(area, 2 * point - end, point + 3 * (end - point), 1, -1)
    return area > 0
