"""Fits the linear classifier that tells, from the backbone's class token, which way is up."""

from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression

from figureground.models.backbone import PATCH_SIZE
from figureground.models.object_head import choose_grid_size
from figureground.models.store import Models
from training.rendering import Rng, sample_log_uniform
from training.streams import Sample, cache_examples

#: Fewer patches than the library uses are quicker, and the class token changes little.
_PATCH_COUNT_RANGE = 90, 400


def _generate_example(paths: list[Path], models: Models, rng: Rng) -> Sample:
    photo = Image.open(paths[rng.integers(len(paths))]).convert("RGB")
    patch_count = round(sample_log_uniform(*_PATCH_COUNT_RANGE, rng))
    photo = photo.resize(tuple(PATCH_SIZE * choose_grid_size(photo.size, patch_count)))
    turn_count, pixels = rng.integers(4), np.asarray(photo, np.float32) / 255
    rotated = np.rot90(pixels[:, :: rng.choice([1, -1])], -turn_count)
    features = models.load_backbone()(np.ascontiguousarray(rotated))[1]
    return {"features": features, "turn_count": turn_count}


def fit_orientation(
    data_directory: Path, run_directory: Path, weights_directory: Path, synthetic_count: int
) -> None:
    """Write ``orientation.npz``. Class k is a photo that k anticlockwise turns make upright."""
    photo_paths = sorted((data_directory / "subjects/train").glob("*.webp"))
    photo_paths += 2 * sorted((data_directory / "objects/train").glob("*.webp"))
    photo_paths += 2 * sorted((data_directory / "bsds/train").glob("*.jpg"))
    generate = partial(_generate_example, photo_paths, Models(weights_directory))
    paths = cache_examples(run_directory / "orientation", max(synthetic_count, 40), generate)
    features, turn_counts = (
        np.array([np.load(path)[name] for path in paths]) for name in ("features", "turn_count")
    )
    mean, scale = features.mean(axis=0), features.std(axis=0) + 1e-3
    model = LogisticRegression(alpha=50, max_iter=300).fit((features - mean) / scale, turn_counts)
    matrix = model.coef_.T / scale[:, None]
    bias = model.intercept_ - mean @ matrix
    np.savez(weights_directory / "orientation.npz", np.float32(matrix), np.float32(bias))
