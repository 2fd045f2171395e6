"""The arbiter: a logistic regression that decides where the router is unsure about cells."""

import shutil
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from figureground.models.store import Models
from figureground.segmentation.cells.scale import estimate_cell_scale
from figureground.segmentation.image_type import (
    ARBITRATION_LOGIT,
    compute_arbitration_features,
    run_router,
)
from training.checkpoints import compute_checkpoint_key
from training.routing.examples import SOURCES, generate_example

#: Examples beyond the arbiter's own range stabilize the fit.
_MAX_LOGIT = ARBITRATION_LOGIT + 1


def fit_arbiter(
    data_directory: Path, run_directory: Path, weights_directory: Path, synthetic_count: int
) -> None:
    """Fit on examples from the files that the router has not seen, and write ``arbiter.npz``."""
    networks = [weights_directory / f"{name}.onnx" for name in ("router", "cells", "embedded")]
    path = run_directory / f"arbiter-{compute_checkpoint_key(networks, synthetic_count)}.npz"
    if not path.exists():
        features, is_cells = collect_features(
            Models(weights_directory), data_directory, synthetic_count
        )
        mean, deviation = features.mean(axis=0), features.std(axis=0) + 1e-6
        model = LogisticRegression().fit((features - mean) / deviation, is_cells)
        weights = model.coef_.T / deviation[:, None]
        np.savez(path, weights, model.intercept_ - mean @ weights)
    shutil.copyfile(path, weights_directory / "arbiter.npz")


def collect_features(
    models: Models, data_directory: Path, total_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the features of the doubtful examples, and whether each shows cells."""
    rows, labels = [], []
    for name, source in SOURCES.items():
        for index in range(1 + int(total_count * source.share)):
            image = generate_example(data_directory, name, index, is_held_out=True)
            output = run_router(models, image, image)
            if abs(output.cell_logit) < _MAX_LOGIT and min(image.shape) >= 32:
                scale = estimate_cell_scale(models, image.quantized)
                rows.append(compute_arbitration_features(models, output, scale))
                labels.append(source.image_type == "cells")
    return np.array(rows), np.array(labels)
