"""The objective for the parameters of the "cells" cue."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.cell_images import compute_object_f1
from figureground.imaging.normalize import normalize_image
from figureground.models.config import ModelConfig
from figureground.pipeline.segmenter import Segmenter
from training.cells.examples import LABELLED_SETS, read_labelled_set
from training.cells.generator.images import generate_evaluation_images
from training.constants.search import Objective


def build_cell_objective(
    segmenter: Segmenter, data_directory: Path, synthetic_count: int
) -> Objective:
    """Score the object F1 of the images that the network has not seen, averaged over the sets."""
    sets = [
        list(read_labelled_set(data_directory, name, is_held_out=True)) for name in LABELLED_SETS
    ]
    sets.append(list(generate_evaluation_images(seed=1, count=1 + synthetic_count // 10)))
    encoded_sets = [
        [
            (segmenter.encode_image(normalize_image(pixels, None, None, None), "cells"), truth)
            for pixels, truth in samples
        ]
        for samples in sets
        if samples
    ]

    def compute_score(config: ModelConfig) -> float:
        label_objects = replace(segmenter, config=config).label_objects
        set_scores = [
            np.mean(
                [compute_object_f1(label_objects(features)[0], truth) for features, truth in cases]
            )
            for cases in encoded_sets
        ]
        return np.mean(set_scores)

    step_sizes = {
        "cells_merge": {"small_region_penalty": 6, "bias": 0.8},
        "cells": {"min_logit_width": 4},
    }
    return Objective(compute_score, step_sizes, min_gain=0.001)
