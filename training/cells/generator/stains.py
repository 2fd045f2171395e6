"""Stained specimens and culture plates. Each function returns RGB from 0 to about 1."""

import numpy as np
from numpy.random import Generator

from training.cells.generator.fields import blur_image, generate_fibres, sample_strength
from training.cells.generator.specimen import Specimen

#: Optical densities in red, green and blue.
HAEMATOXYLIN, EOSIN, DAB = (0.65, 0.72, 0.28), (0.1, 0.85, 0.3), (0.3, 0.57, 0.8)
_VIOLET, _SAFRANIN, _BLUE, _GREEN = (
    (0.5, 0.9, 0.2),
    (0.1, 0.8, 0.55),
    (0.9, 0.5, 0.15),
    (0.8, 0.3, 0.45),
)


def _absorb_light(rng: Generator, *stains: tuple[np.ndarray, tuple[float, ...]]) -> np.ndarray:
    """Apply the Beer-Lambert law to pairs of a concentration and its stain, whose hue is varied."""
    density = sum(
        concentration.clip(0)[..., None] * np.float32(abs(rng.normal(colour, 0.07)))
        for concentration, colour in stains
    )
    return np.exp(-density - np.float32(rng.uniform(0, 0.15, 3)))


def render_tissue(specimen: Specimen) -> np.ndarray:
    """Nuclei among stroma and vacuoles, in H&E or with an immunohistochemical stain."""
    rng, size, outside = specimen.rng, specimen.size, 1 - specimen.mask
    chromatin = specimen.sample_gains(0.35) * np.exp(
        rng.uniform(0.05, 0.3) * specimen.sample_texture()
    )
    chromatin *= 1 - specimen.sample_cells(sample_strength(rng, 0.5, 1)) * 0.6 * specimen.dome**2
    chromatin += sample_strength(rng, 0.6, 0.7) * (
        specimen.sample_granules() + specimen.sample_membrane()
    )
    fibres = generate_fibres(rng, max(1.2, size * rng.uniform(0.06, 0.25)), specimen.side)
    stroma = np.exp(
        rng.uniform(0, 0.45) * fibres + rng.uniform(0.1, 0.35) * specimen.sample_texture()
    )
    for relative_size in (rng.uniform(0.5, 1.2), 4):  # vacuoles, and lumina
        is_hole = specimen.sample_noise(relative_size) > rng.uniform(0.5, 2.5)
        stroma *= 1 - blur_image(is_hole, size / 25)
    stroma *= 1 - 0.6 * specimen.mask
    nuclear = rng.uniform(0.6, 1.8) * chromatin
    cytoplasm = blur_image(specimen.mask, min(12, size / 2))
    basophilia = stroma * (rng.uniform(0.03, 0.2) + rng.uniform(0, 0.5) * cytoplasm)
    if rng.random() < 0.4:
        counterstain = EOSIN if rng.random() < 0.7 else (_BLUE, _GREEN, _SAFRANIN)[rng.integers(3)]
        return _absorb_light(
            rng,
            (nuclear + basophilia, HAEMATOXYLIN),
            (rng.uniform(0.2, 0.9) * stroma, counterstain),
        )
    positive = specimen.sample_cells(sample_strength(rng, 0.7, 1))
    membranes = np.exp(-(((blur_image(specimen.mask, size / 5) - 0.12) / 0.06) ** 2))
    brown = (
        outside
        * stroma
        * (sample_strength(rng, 0.4, 2.5) * cytoplasm + sample_strength(rng, 0.3, 1) * membranes)
    )
    brown += rng.uniform(0.8, 2.2) * positive * chromatin + sample_strength(rng, 0.5, 0.2) * stroma
    blue = rng.uniform(0.4, 1) * (nuclear * (1 - 0.7 * positive) + basophilia)
    return _absorb_light(rng, (blue, (0.7, 0.58, 0.28)), (brown, DAB))


def render_smear(specimen: Specimen) -> np.ndarray:
    """Whole stained cells on clear glass, such as blood or bacteria."""
    rng = specimen.rng
    body = specimen.sample_gains(0.3) * specimen.dome ** sample_strength(rng, 0.6, 0.7)
    body *= np.exp(rng.uniform(0, 0.2) * specimen.sample_texture())
    body *= 1 - sample_strength(rng, 0.4, 0.85) * specimen.dome**16  # the pallor of a red cell
    body += sample_strength(rng, 0.4, 0.6) * specimen.sample_membrane()
    film = sample_strength(rng, 0.5, 0.12) * np.exp(0.5 * specimen.sample_texture())
    # Where most stained cells have a nucleus, the labelled sets mark nuclei, not whole cells.
    nuclei = specimen.nuclei * specimen.sample_cells(rng.uniform(0, 0.15))
    nuclei += sample_strength(rng, 0.3, 0.6) * specimen.sample_granules() + specimen.sample_debris()
    colour = (EOSIN, _SAFRANIN, _VIOLET, _BLUE, _GREEN, DAB)[rng.integers(6)]
    return _absorb_light(
        rng,
        (rng.uniform(0.3, 1.3) * body + film, colour),
        (rng.uniform(0.6, 1.6) * nuclei, _VIOLET),
    )


def render_colonies(specimen: Specimen) -> np.ndarray:
    """Opaque colonies on agar, in reflected light."""
    rng = specimen.rng
    agar = rng.uniform(0.05, 0.75) * np.float32(rng.uniform(0.25, 1, 3))
    colony = agar + rng.uniform(0.15, 0.6) * np.float32(rng.uniform(0.5, 1, 3))
    if rng.random() < 0.25:
        agar, colony = colony, agar
    opacity = specimen.sample_gains(0.15) * specimen.dome ** sample_strength(rng, 0.7, 1)
    relief = opacity - np.roll(opacity, rng.integers(-2, 3, 2), (0, 1))
    image = agar + (opacity + 0.5 * specimen.sample_debris())[..., None] * (colony - agar)
    return image * np.exp(sample_strength(rng, 0.5, 0.5) * relief)[..., None]
