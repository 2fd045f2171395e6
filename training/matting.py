"""The objective for the ``matting`` section of ``ModelConfig``, on generated composites."""

from pathlib import Path

import numpy as np

from figureground.imaging.matting.alpha import estimate_alpha
from figureground.imaging.matting.band import find_band
from figureground.imaging.matting.parameters import MattingParameters
from figureground.models.config import ModelConfig
from training.constants.search import Objective
from training.edges.examples import generate_image, sample_generated_mask
from training.refiner.sources import SourceSampler


def build_matting_objective(data_directory: Path, synthetic_count: int) -> Objective:
    """Score alpha on ``synthetic_count`` composites, relative to the error of their masks."""
    sources, rng, examples = SourceSampler(data_directory), np.random.default_rng(0), []
    for _ in range(synthetic_count):
        image, alpha = generate_image(sources, rng)
        mask = sample_generated_mask(image, alpha, rng)[0]
        band = find_band(mask, np.ones_like(mask))
        if len(band.rows):
            indices = band.rows, band.columns
            examples.append((band, image[indices] / np.float32(255), alpha[indices]))

    def compute_score(config: ModelConfig) -> float:
        relative_errors = np.array([
            _compute_error(estimate_alpha(band, colours, config.matting).regularized, true_alpha)
            / (_compute_error(band.distance > 0, true_alpha) + 1e-3)
            for band, colours, true_alpha in examples
        ])  # fmt: skip
        # The logarithm limits the influence of outliers.
        return -np.log(relative_errors + 0.05).mean()

    step_sizes = {"matting": dict.fromkeys(MattingParameters._fields, 1)}
    return Objective(compute_score, step_sizes, min_gain=0.001, logarithmic=True)


def _compute_error(alpha: np.ndarray, true_alpha: np.ndarray) -> float:
    """Use an exponent of 1.5, because the squared error favours diffuse low alpha."""
    return np.mean(abs(alpha - true_alpha) ** 1.5)
