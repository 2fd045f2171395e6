"""What optics, a sensor and a file format add to an image: (H, W, channels) from 0 to about 1."""

import cv2
import numpy as np
from numpy.random import Generator

from training.cells.generator.fields import blur_image, generate_noise, sample_log_uniform


def degrade_image(rng: Generator, image: np.ndarray, max_noise: float) -> np.ndarray:
    """Randomize illumination, noise and compression of a square ``image``.

    The noise's standard deviation is at most ``max_noise`` times the image's range.
    """
    side, contrast = len(image), float(np.ptp(image[::4, ::4])) + 0.02
    if rng.random() < 0.35:
        illumination = generate_noise(rng, rng.uniform(120, 400), side)[..., None]
        image = image * np.exp(rng.uniform(0, 0.35) ** 2 * illumination)
        image = image + rng.uniform(0, 0.55) ** 2 * contrast * illumination
    if rng.random() < 0.8:
        noise = rng.standard_normal(image.shape, np.float32)
        if rng.random() < 0.25:  # correlated, as after demosaicing or upsampling
            noise = 2 * blur_image(noise, rng.uniform(0.6, 1.3))
        if rng.random() < 0.4:  # shot noise
            noise *= np.sqrt(0.15 + (image - image.min()) / contrast)
        image = image + contrast * sample_log_uniform(rng, max_noise / 25, max_noise) * noise
    return compress_image(rng, image) if rng.random() < 0.15 else image


def compress_image(rng: Generator, image: np.ndarray) -> np.ndarray:
    """Encode ``image`` as a JPEG of random quality, and decode it."""
    low, extent = min(0, float(image.min())), max(1, float(np.ptp(image)), float(image.max()))
    levels = np.uint8(np.clip((image - low) / extent * 255 + 0.5, 0, 255))
    _, encoded = cv2.imencode(".jpg", levels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))])
    decoded = cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED).reshape(image.shape)
    return np.float32(decoded) * (extent / 255) + low


def sample_aperture(rng: Generator, side: int) -> np.ndarray:
    """Return the mask of the field of view: a half plane, a corner, or a disc as of a dish."""
    y, x = np.indices((side, side), np.float32) - np.float32(
        rng.uniform(0.3, 0.7, (2, 1, 1)) * side
    )
    if rng.random() < 0.35:
        return np.hypot(y, x) < side * rng.uniform(0.45, 0.7)
    angle = rng.integers(4) * np.pi / 2 + (rng.random() < 0.3) * rng.uniform(0, np.pi)
    rotated = (x + 1j * y) * np.exp(1j * angle)
    return (rotated.real < 0.15 * side) & (rotated.imag < side * rng.choice([0.15, 1]))


def apply_aperture(rng: Generator, image: np.ndarray, aperture: np.ndarray) -> np.ndarray:
    """Fill the outside of ``aperture`` with padding, or with the rim and surround of a dish."""
    median, contrast = np.median(image[::4, ::4], axis=(0, 1)), float(np.ptp(image[::4, ::4]))
    fill = median + contrast * rng.choice([0, -0.3, -1, -2, 1]) * rng.uniform(0.5, 1.5)
    image = np.where(aperture[..., None], image, np.float32(fill))
    if rng.random() < 0.6:
        return image
    distance = cv2.distanceTransform(np.uint8(~aperture), cv2.DIST_L2, 3)
    image[(distance > 0) & (distance < rng.uniform(2, 14))] = median + contrast * rng.normal(0, 0.6)
    return blur_image(image, 0.6)


def draw_annotations(rng: Generator, side: int) -> np.ndarray:
    """Return the opacity of a scale bar with its caption, and of long lines such as scratches."""
    overlay = np.zeros((side, side), np.uint8)
    x, y = rng.integers(0, side, 2).tolist()
    if rng.random() < 0.6:
        cv2.rectangle(
            overlay, (x, y), (x + int(rng.integers(40, 120)), y + int(rng.integers(2, 7))), 255, -1
        )
        caption = f"{rng.choice([5, 10, 20, 50, 100])} um"
        cv2.putText(
            overlay, caption, (x, y - 6), cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.4, 0.8), 255, 2
        )
    else:
        dx, dy = (2 * side * rng.normal(size=2)).astype(int).tolist()
        cv2.line(
            overlay, (x - dx, y - dy), (x + dx, y + dy), 160, int(rng.integers(1, 5)), cv2.LINE_AA
        )
    return np.float32(overlay)[..., None] / 255
