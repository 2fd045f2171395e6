"""Segmentation with one eigenproblem replaced by a simple baseline on the same evidence."""

from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from figureground.imaging.normalize import normalize_image
from figureground.io.images.reader import read_image
from figureground.models.config import AblationStage
from figureground.models.store import get_bundled_models
from figureground.pipeline.scene import Scene
from figureground.pipeline.segmenter import Segmenter
from figureground.segmentation.seeds import validate_seeds

STAGES = get_args(AblationStage)


def segment_without(
    stage: AblationStage,
    photo: np.ndarray | Path,
    cues: str = "auto",
    nearness: np.ndarray | None = None,
    seeds: np.ndarray | None = None,
) -> Scene:
    """Segment ``photo`` with ``stage`` ablated. The other options are those of ``segment``."""
    models = get_bundled_models()
    segmenter = Segmenter(models, replace(models.config, ablation=stage))
    pixels = read_image(photo).pixels if isinstance(photo, Path) else photo
    image = normalize_image(pixels, None, None, None)
    return segmenter.segment_features(
        segmenter.encode_image(image, cues),
        nearness=nearness,
        seeds=None if seeds is None else validate_seeds(seeds, image),
    )
