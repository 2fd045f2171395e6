"""Random values and float32 textures, from which the generated images are composed."""

import cv2
import numpy as np
from numpy.random import Generator


def sample_log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def sample_strength(rng: Generator, probability: float, maximum: float) -> float:
    """Return a uniform value below ``maximum`` with ``probability``, and otherwise 0."""
    return rng.uniform(0, maximum) * (rng.random() < probability)


def blur_image(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(np.float32(image), (0, 0), max(sigma, 0.1)).reshape(image.shape)


def generate_noise(rng: Generator, feature_size: float, side: int) -> np.ndarray:
    """Return smooth noise of about unit variance, with blobs of ``feature_size`` pixels."""
    coarse = rng.standard_normal((int(side / max(feature_size, 1)) + 2,) * 2, np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def generate_texture(rng: Generator, feature_size: float, side: int) -> np.ndarray:
    """Return three octaves of noise, of about unit variance. ``feature_size`` is the finest."""
    weights = rng.dirichlet([1, 1, 1]).tolist()
    return sum(
        weight**0.5 * generate_noise(rng, feature_size * 2.2**octave, side)
        for octave, weight in enumerate(weights)
    )


def generate_granules(rng: Generator, spacing: float, radius: float, side: int) -> np.ndarray:
    """Return spots of about unit height, whose mean distance is ``spacing`` pixels."""
    impulses = np.zeros((side, side), np.float32)
    count = int((side / spacing) ** 2)
    impulses[tuple(rng.integers(0, side, (2, count)))] = rng.uniform(0.3, 1.5, count)
    return np.tanh(blur_image(impulses, radius) * (2 * np.pi * max(radius, 0.4) ** 2) * 1.5)


def generate_fibres(rng: Generator, width: float, side: int) -> np.ndarray:
    """Return wavy parallel fibres of about unit variance."""
    y, x = np.indices((side, side), np.float32)
    waves = 3 * width * generate_noise(rng, rng.uniform(15, 40) * width, side)
    rotated = (x + 1j * y) * np.complex64(np.exp(1j * rng.uniform(0, np.pi)))
    along, across = rotated.real / (width * rng.uniform(3, 12)), (rotated.imag + waves) / width
    noise = rng.standard_normal((64, 64), np.float32)
    return cv2.remap(noise, along, across, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)
