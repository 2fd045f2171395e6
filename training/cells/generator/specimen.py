"""The geometry of a generated field of cells, which each modality renders in its own way."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator
from scipy import ndimage

from training.cells.generator import fields
from training.cells.generator.shapes import Layout


@dataclass
class Specimen:
    """Every map is float32, with the shape of ``layout.labels``."""

    rng: Generator
    layout: Layout
    size: float  #: of a typical cell, in pixels
    has_organelles: bool

    @property
    def side(self) -> int:
        return len(self.layout.labels)

    @cached_property
    def mask(self) -> np.ndarray:
        return np.float32(self.layout.labels > 0)

    @cached_property
    def depth(self) -> np.ndarray:
        """The distance to the cell's outline in pixels, and 0 in the background."""
        cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
        is_interior = cv2.morphologyEx(self.layout.labels, cv2.MORPH_GRADIENT, cross) == 0
        distance = cv2.distanceTransform(np.uint8(is_interior), cv2.DIST_L2, 5)
        return self.mask * (np.minimum(distance, self.side) + 0.5)

    @cached_property
    def dome(self) -> np.ndarray:
        """The height of a rounded cell, from 0 on its outline to 1."""
        labels = self.layout.labels
        max_depth = np.full(len(self.layout.cells) + 1, 0.5, np.float32)
        np.maximum.at(max_depth, labels.ravel(), self.depth.ravel())
        return np.sqrt(1 - (1 - self.depth / max_depth[labels]) ** 2)

    @cached_property
    def nucleus_labels(self) -> np.ndarray:
        labels, ratio = np.zeros_like(self.layout.labels), self.rng.uniform(0.3, 0.62)
        for label, (row, column, angle, long, short) in enumerate(self.layout.cells, 1):
            centre = self.rng.normal((column, row), 0.12 * short)
            axes = (
                2 * ratio * np.array([(long * short) ** 0.5, short]) * self.rng.uniform(0.85, 1.15)
            )
            cv2.ellipse(labels, (centre, axes, 90 - np.degrees(angle)), label, -1)
        return labels * ((labels == self.layout.labels) & (self.depth > 1))

    @cached_property
    def nuclei(self) -> np.ndarray:
        return fields.blur_image(self.nucleus_labels > 0, self.size / 60) * self.has_organelles

    def sample_gains(self, max_spread: float) -> np.ndarray:
        """Return one log-normal factor in each cell, and 0 in the background."""
        spread = self.rng.uniform(0, max_spread)
        gains = np.exp(spread * self.rng.normal(size=len(self.layout.cells) + 1).clip(-2, 2))
        return np.float32(gains)[self.layout.labels] * self.mask

    def sample_cells(self, fraction: float) -> np.ndarray:
        """Return the mask of a random ``fraction`` of the cells."""
        is_selected = self.rng.random(len(self.layout.cells) + 1) < fraction
        return is_selected[self.layout.labels] * self.mask

    def sample_membrane(self) -> np.ndarray:
        """Return a line of uneven strength along each outline."""
        width = max(0.7, self.size * self.rng.uniform(0.015, 0.06))
        unevenness = self.rng.uniform(0, 0.55) * self.sample_noise(self.rng.uniform(0.2, 0.8))
        return self.mask * np.exp(unevenness - ((self.depth - 0.5) / width) ** 2)

    def sample_noise(self, relative_size: float) -> np.ndarray:
        return fields.generate_noise(self.rng, relative_size * self.size, self.side)

    def sample_texture(self) -> np.ndarray:
        feature_size = max(1, self.size * fields.sample_log_uniform(self.rng, 0.015, 0.12))
        return fields.generate_texture(self.rng, feature_size, self.side)

    def sample_granules(self) -> np.ndarray:
        """Return spots within the cells, such as vesicles or nucleoli."""
        radius = self.size * fields.sample_log_uniform(self.rng, 0.012, 0.05)
        spacing = max(3, radius * self.rng.uniform(4, 12))
        return self.mask * fields.generate_granules(self.rng, spacing, radius, self.side)

    def sample_vacuoles(self) -> np.ndarray:
        """Return large round inclusions."""
        blobs = np.float32(self.sample_noise(self.rng.uniform(0.2, 0.4)) * self.dome**3 > 0.6)
        return ndimage.uniform_filter(blobs, 1 + int(self.size / 15))

    def sample_debris(self) -> np.ndarray:
        """Return specks that are much smaller than a cell."""
        radius, spacing = (
            self.size * self.rng.uniform(0.02, 0.05),
            self.size * self.rng.uniform(1, 4),
        )
        specks = fields.generate_granules(self.rng, spacing, radius, self.side)
        return specks * fields.sample_strength(self.rng, 0.4, 1)
