"""Whole generated images: a specimen, rendered in a random modality."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from training.cells.generator import fluorescence, stains, transmitted
from training.cells.generator.camera import degrade_image
from training.cells.generator.fields import (
    blur_image,
    generate_noise,
    sample_log_uniform,
    sample_strength,
)
from training.cells.generator.shapes import generate_layout
from training.cells.generator.specimen import Specimen

_SHAPE_KINDS = "round", "spread", "sheet", "rod"


class _Modality(NamedTuple):
    render: Callable[[Specimen], np.ndarray]
    probability: float
    shape_probabilities: tuple[float, ...]  #: for ``_SHAPE_KINDS``


MODALITIES = {
    "fluorescent bodies": _Modality(
        fluorescence.render_fluorescent_bodies, 0.16, (0.6, 0.05, 0, 0.35)
    ),
    "cytoplasm": _Modality(fluorescence.render_cytoplasm, 0.25, (0.17, 0.35, 0.4, 0.08)),
    "phase contrast": _Modality(transmitted.render_phase_contrast, 0.15, (0.22, 0.28, 0.15, 0.35)),
    "DIC": _Modality(transmitted.render_interference_contrast, 0.08, (0.4, 0.25, 0.15, 0.2)),
    "bright field": _Modality(transmitted.render_bright_field, 0.14, (0.55, 0.13, 0.12, 0.2)),
    "tissue": _Modality(stains.render_tissue, 0.1, (0.9, 0.1, 0, 0)),
    "smear": _Modality(stains.render_smear, 0.08, (0.6, 0.1, 0.05, 0.25)),
    "colonies": _Modality(stains.render_colonies, 0.04, (1, 0, 0, 0)),
}


def generate_cell_image(
    rng: Generator, side: int = 256, size: float = 22, modality: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return a noiseless float32 image (side, side, 1 or 3) from 0 to 1, and its labels.

    Cells are about ``size`` pixels across. ``modality`` is a key of ``MODALITIES``, by default a
    random one. ``camera.degrade_image`` adds the noise.
    """
    probabilities = [entry.probability for entry in MODALITIES.values()]
    modality = modality or rng.choice(list(MODALITIES), p=probabilities)
    render, _, shape_probabilities = MODALITIES[modality]
    kind = rng.choice(_SHAPE_KINDS, p=shape_probabilities)
    coverage = rng.uniform(0.4, 1.3) if kind == "sheet" else 0.02 + 0.65 * rng.random() ** 1.7
    layout = generate_layout(rng, kind, size, side, coverage)
    has_organelles = kind != "rod" and (kind != "round" or rng.random() < 0.65)
    image = render(Specimen(rng, layout, size, has_organelles))
    image = blur_image(image, rng.uniform(0.4, 0.8) + sample_strength(rng, 0.4, size / 22))
    return np.clip(image / max(1, np.quantile(image[::2, ::2], 0.999)), 0, 1), layout.labels


def generate_empty_image(rng: Generator, side: int = 256) -> tuple[np.ndarray, np.ndarray]:
    """Return a field with only noise and uneven illumination, and all-zero labels."""
    channel_count = rng.choice([1, 3])
    noise = rng.standard_normal((side, side, channel_count), np.float32)
    noise = blur_image(noise, sample_strength(rng, 0.4, 1.2)) * sample_log_uniform(rng, 0.002, 0.04)
    illumination = sample_strength(rng, 0.6, 0.08) * generate_noise(
        rng, rng.uniform(120, 400), side
    )
    level = np.float32(rng.uniform(0.1, 0.9) + rng.normal(0, 0.03, channel_count))
    image = np.clip(level + noise + illumination[..., None], 0, 1)
    return image, np.zeros((side, side), np.uint16)


def generate_evaluation_images(
    seed: int, count: int, modality: str | None = None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield ``count`` noisy images and their labels, with cells from 8 to 120 pixels across."""
    rng = np.random.default_rng(seed)
    for size in np.geomspace(8, 120, count).tolist():
        # The renderers draw lines of at least a pixel, so small cells are drawn at twice the size.
        factor, side = 1 + (size < 15), int(np.clip(6 * size, 160, 512))
        image, labels = generate_cell_image(rng, factor * side, factor * size, modality)
        image = np.atleast_3d(cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA))
        yield degrade_image(rng, image, max_noise=0.05), labels[::factor, ::factor]
