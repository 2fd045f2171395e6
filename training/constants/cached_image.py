"""An image whose network outputs and superpixels are reused across configurations."""

from dataclasses import replace

import numpy as np

from benchmarks.metrics import build_contingency_table
from figureground.imaging.normalize import normalize_image
from figureground.models.config import ModelConfig
from figureground.pipeline.segmenter import Segmenter
from figureground.segmentation.analysis import Analysis


class CachedImage:
    """Runs ``segmenter`` once, at full size, so that the superpixels align with the labels."""

    def __init__(self, segmenter: Segmenter, pixels: np.ndarray, cues: str) -> None:
        self._segmenter = segmenter
        image = normalize_image(pixels, None, None, None)
        self.features = segmenter.encode_image(image, cues, full_size=True)
        analysis = segmenter.analyse_features(self.features)
        self.embedded, self.draft = analysis.embedded, analysis.draft
        self.superpixels = self.embedded.superpixels

    def analyse_with_config(self, config: ModelConfig, reuse_draft: bool = True) -> Analysis:
        """Pass ``reuse_draft=False`` if ``config`` changes a parameter of the hierarchy."""
        return replace(self._segmenter, config=config).analyse_features(
            self.features, embedded=self.embedded, draft=self.draft if reuse_draft else None
        )

    def count_overlaps(self, labels: np.ndarray) -> np.ndarray:
        """Return the pixel count of each (superpixel, label)."""
        return build_contingency_table(self.superpixels.regions, labels).astype(float)
