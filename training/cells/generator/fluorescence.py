"""Fluorescence images. Each function returns (H, W, 1 or 3) intensities from 0 to about 1."""

import numpy as np

from training.cells.generator.fields import blur_image, generate_fibres, sample_strength
from training.cells.generator.specimen import Specimen
from training.cells.generator.transmitted import render_bright_field


def render_fluorescent_bodies(specimen: Specimen) -> np.ndarray:
    """Nuclei, bacteria or yeast, filled with one dye."""
    rng = specimen.rng
    if rng.random() < 0.12:  # flat shapes, as in users' test images
        return specimen.sample_gains(rng.choice([0, 0.6]))[..., None]
    signal = specimen.sample_gains(0.55) * specimen.dome ** sample_strength(rng, 0.75, 1.3)
    signal *= np.exp(
        sample_strength(rng, 0.7, 0.3) * specimen.sample_texture()
        + rng.choice([-1, 0, 0, 1]) * rng.uniform(0.3, 1) * specimen.sample_granules()
        + sample_strength(rng, 0.2, 0.8) * specimen.sample_membrane()
    )
    return _add_background(specimen, signal)[..., None]


def render_cytoplasm(specimen: Specimen) -> np.ndarray:
    """Whole cells with a cytoplasmic or membrane stain, often with nuclei and a third stain."""
    rng = specimen.rng
    body = _render_membranes(specimen) if rng.random() < 0.35 else _render_cytosol(specimen)
    if not specimen.has_organelles or rng.random() < 0.3:
        return body[..., None]
    nuclei = specimen.nuclei * specimen.sample_gains(0.35)
    nuclei = _add_background(
        specimen, nuclei * np.exp(rng.uniform(0, 0.25) * specimen.sample_texture())
    )
    if rng.random() < 0.12:
        return (body + rng.uniform(0.3, 1.5) * nuclei)[..., None]
    third = np.zeros_like(body)
    if rng.random() < 0.06:
        body = render_bright_field(specimen)[..., 0]
    elif rng.random() < 0.35:
        third = _render_cytosol(specimen) if rng.random() < 0.5 else specimen.sample_granules()
        third *= specimen.sample_cells(rng.uniform(0.3, 1.5))
    channels = np.dstack([third, body, nuclei])
    if rng.random() < 0.25:  # display colours such as magenta and cyan, or bleed-through
        channels = channels @ np.float32(
            np.eye(3) + rng.random((3, 3)) * (rng.random((3, 3)) < 0.3)
        )
    return channels[..., rng.permutation(3)] if rng.random() < 0.7 else channels


def _render_cytosol(specimen: Specimen) -> np.ndarray:
    rng = specimen.rng
    perinuclear = blur_image(specimen.nuclei, specimen.size / 6)
    signal = specimen.sample_gains(0.5) * specimen.dome ** rng.uniform(0.1, 1.4)
    signal *= 1 + sample_strength(rng, 0.6, 4) * perinuclear
    signal *= 1 + rng.choice([-0.9, -0.6, -0.3, 0, 0.7]) * specimen.nuclei
    signal *= np.exp(sample_strength(rng, 0.6, 0.4) * specimen.sample_noise(rng.uniform(0.3, 0.8)))
    fibres = generate_fibres(rng, max(1, specimen.size / 30), specimen.side)
    signal *= np.exp(
        rng.uniform(0.03, 0.35) * specimen.sample_texture()
        + sample_strength(rng, 0.3, 0.3) * fibres
        + sample_strength(rng, 0.4, 1.2) * specimen.sample_granules() * (1 - specimen.nuclei)
        - sample_strength(rng, 0.15, 1.5) * specimen.sample_vacuoles()
    )
    return _add_background(
        specimen, signal + sample_strength(rng, 0.2, 1) * specimen.sample_membrane()
    )


def _render_membranes(specimen: Specimen) -> np.ndarray:
    rng = specimen.rng
    interior = rng.uniform(0.03, 0.45) * np.exp(rng.uniform(0, 0.5) * specimen.sample_texture())
    interior += sample_strength(rng, 0.4, 0.7) * specimen.sample_granules()
    signal = specimen.sample_membrane() + interior * (1 - rng.uniform(0, 0.9) * specimen.nuclei)
    return _add_background(specimen, signal * (0.3 + 0.7 * specimen.sample_gains(0.5)))


def _add_background(specimen: Specimen, signal: np.ndarray) -> np.ndarray:
    """Add defocused light, autofluorescence and debris to ``signal``, scaled to about 1."""
    rng = specimen.rng
    signal = signal / (np.quantile(signal[::3, ::3], 0.998) + 0.05)
    haze = sample_strength(rng, 0.6, 0.7) * blur_image(
        signal, min(12, specimen.size * rng.uniform(0.1, 0.5))
    )
    autofluorescence = sample_strength(rng, 0.3, 0.1) * np.exp(0.4 * specimen.sample_texture())
    return signal + haze + autofluorescence + 0.6 * specimen.sample_debris()
