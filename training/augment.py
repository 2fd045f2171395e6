"""Geometric and photometric data augmentation."""

import io
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter, ImageOps

from training.photos import Sample


def sample_random_crop(photo: Sample, size: int, rng: Generator) -> Sample:
    """Return a square crop with a random scale and flip. Half have an arbitrary rotation."""
    height, width = photo.regions.shape
    is_upright = rng.random() < 0.5
    angle = rng.normal(0, 0.08) if is_upright else rng.uniform(0, 2 * np.pi)
    cos, sin = np.cos(angle), np.sin(angle)
    scale = np.exp(rng.uniform(-0.4, 0.45) + rng.normal(0, 0.11, 2)) * [rng.choice([-1, 1]), 1]
    matrix = np.array([[cos, -sin], [sin, cos]]) * scale
    half_extent = np.array([width, height]) / 2 - 1
    matrix *= min(1, *(half_extent / (np.abs(matrix).sum(1) * size / 2)))
    max_shift = half_extent - np.abs(matrix).sum(1) * size / 2
    centre = half_extent + 1 + np.clip(rng.uniform(-1.2, 1.2, 2), -1, 1) * max_shift
    affine = np.column_stack([matrix, centre - matrix.sum(1) * size / 2])
    image = Image.fromarray(photo.image).transform(
        (size, size), Image.Transform.AFFINE, affine.ravel(), Image.Resampling.BICUBIC
    )
    centres = np.arange(size) + 0.5
    x, y = ((row[0] * centres + row[1] * centres[:, None] + row[2]).astype(int) for row in affine)
    segmentations, regions = photo.segmentations[:, y, x], photo.regions[y, x]
    return Sample(np.asarray(image), segmentations, regions, photo.occlusion, is_upright)


def degrade_image(sample: Sample, rng: Generator) -> Sample:
    """Apply random blur, noise and JPEG compression, more often to synthetic samples."""
    image = Image.fromarray(sample.image)
    is_synthetic = len(sample.segmentations) == 1
    if rng.random() < (0.7 if is_synthetic else 0.15):
        image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 1.4)))
    if rng.random() < (0.75 if is_synthetic else 0.15):
        pixels = np.asarray(image)
        noise_shape = (*pixels.shape[:2], 1 if _is_grey(pixels) else 3)
        noise = rng.standard_normal(noise_shape, np.float32) * np.exp(rng.uniform(0, 2.9))
        image = Image.fromarray(np.clip(pixels + noise, 0, 255).astype(np.uint8))
    if rng.random() < 0.15:
        image.save(buffer := io.BytesIO(), "JPEG", quality=int(rng.integers(25, 90)))
        image = Image.open(buffer)
    if is_synthetic and rng.random() < 0.6:  # imitates the contrast normalization at inference
        image = ImageOps.autocontrast(image, preserve_tone=True)
    return replace(sample, image=np.asarray(image))


def jitter_colours(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Return a (3, H, W) network input with random tone and colour; sometimes grey or inverted."""
    values = np.moveaxis(image, 2, 0) / np.float32(255)
    values = values ** np.float32(np.exp(rng.normal(0, 0.25)))
    grey = values.mean(0)
    if rng.random() < 0.35:
        values = values[rng.permutation(3)]
    values = grey + (values - grey) * np.exp(rng.normal(0, 0.3))
    values = values * np.exp(rng.normal(0, 0.06, (3, 1, 1)))
    if rng.random() < 0.12 or _is_grey(image):
        values = np.stack([grey] * 3)
    ramp, strength = np.linspace(-1, 1, len(grey), dtype=np.float32), rng.random() ** 3
    illumination = rng.normal(0, 0.2) * ramp + rng.normal(0, 0.2) * ramp[:, None]
    values = values * (1 + strength * illumination)
    mean = values.mean()
    values = (values - mean) * np.exp(rng.normal(0.05, 0.2)) + mean - 0.5 + rng.normal(0, 0.05)
    return (np.clip(values, -0.55, 0.55) * (-1 if rng.random() < 0.4 else 1)).astype(np.float32)


def _is_grey(image: np.ndarray) -> bool:
    return np.ptp(image[::16, ::16], axis=2).max() == 0
