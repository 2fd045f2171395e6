"""Unstained cells in transmitted light. Each function returns (H, W, 1) intensities around 0.5."""

import cv2
import numpy as np

from training.cells.generator.fields import blur_image, sample_strength
from training.cells.generator.specimen import Specimen


def render_phase_contrast(specimen: Specimen) -> np.ndarray:
    """Dark cells with a halo and shade-off. Rounded cells, or all at low power, are bright."""
    rng, size = specimen.rng, specimen.size
    thickness = _sample_thickness(specimen)
    halo = blur_image(thickness, min(15, size * rng.uniform(0.06, 0.35)))
    signal = rng.uniform(0.5, 1.1) * halo - thickness
    if specimen.has_organelles:
        signal += sample_strength(rng, 0.6, 0.6) * specimen.sample_membrane()
        rounded = specimen.sample_cells(sample_strength(rng, 0.5, 0.2))
        signal += rounded * (1.5 - rng.uniform(0, 1) * specimen.dome**4)
    return _expose_signal(specimen, -signal if rng.random() < 0.2 else signal)


def render_interference_contrast(specimen: Specimen) -> np.ndarray:
    """DIC or oblique illumination: the derivative of the thickness in one direction."""
    rng = specimen.rng
    thickness = blur_image(_sample_thickness(specimen), rng.uniform(0.4, 1))
    angle = rng.uniform(0, 2 * np.pi)
    signal = sum(
        float(weight) * cv2.Sobel(thickness, -1, *order) / 4
        for weight, order in ((np.cos(angle), (1, 0)), (np.sin(angle), (0, 1)))
    )
    signal += (
        rng.normal(0, 0.08) * thickness
        - sample_strength(rng, 0.5, 0.3) * specimen.sample_membrane()
    )
    return _expose_signal(specimen, signal)


def render_bright_field(specimen: Specimen) -> np.ndarray:
    """Defocus fringes of either sign, with some absorption and a cell wall."""
    rng = specimen.rng
    thickness, sigma = (
        _sample_thickness(specimen),
        max(0.6, specimen.size * rng.uniform(0.015, 0.07)),
    )
    wall = specimen.sample_membrane()
    source = thickness if rng.random() < 0.6 else 0.4 * thickness + wall
    fringes = blur_image(source, sigma) - blur_image(source, 2 * sigma)
    signal = 3 * rng.choice([-1, 1, 1]) * fringes - sample_strength(rng, 0.6, 0.6) * wall
    return _expose_signal(specimen, signal - sample_strength(rng, 0.5, 0.5) * thickness)


def _sample_thickness(specimen: Specimen) -> np.ndarray:
    """Return the optical path length."""
    rng = specimen.rng
    thickness = specimen.sample_gains(0.3) * specimen.dome ** rng.uniform(0.3, 1.5)
    if specimen.has_organelles and rng.random() < 0.4:  # a flat rim around a thick centre
        centre = blur_image(specimen.nuclei, specimen.size / 8) * specimen.dome
        thickness = thickness * rng.uniform(0.25, 0.6) + rng.uniform(0.3, 1) * centre
    thickness *= np.exp(
        sample_strength(rng, 0.5, 0.3) * specimen.sample_noise(rng.uniform(0.3, 0.8))
    )
    detail = sample_strength(rng, 0.5, 0.1) * specimen.sample_texture()
    if specimen.has_organelles:
        cytoplasm = 1 - rng.uniform(0.3, 0.9) * specimen.nuclei
        detail += rng.uniform(0.02, 0.22) * specimen.sample_texture() * cytoplasm
        detail += sample_strength(rng, 0.8, 0.8) * specimen.sample_granules() * cytoplasm
        detail += sample_strength(rng, 0.6, 0.8) * specimen.sample_granules() * specimen.nuclei
        detail += rng.normal(0, 0.2) * specimen.nuclei
        detail -= sample_strength(rng, 0.3, 0.5) * specimen.sample_vacuoles()
    return thickness + specimen.dome**0.5 * detail + 0.7 * specimen.sample_debris()


def _expose_signal(specimen: Specimen, signal: np.ndarray) -> np.ndarray:
    rng = specimen.rng
    signal = np.float32(signal / (np.quantile(abs(signal[::3, ::3]), 0.995) + 0.05))
    signal += sample_strength(rng, 0.5, 0.06) * specimen.sample_texture()  # the substrate
    return 0.45 * np.exp(rng.uniform(0.2, 0.8) * signal.clip(-2, 2))[..., None]
