"""The stage that fits ``config.json``: a sequence of pattern searches from ``INITIAL_CONFIG``."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from figureground.models.config import ModelConfig
from figureground.models.store import Models
from figureground.pipeline.segmenter import Segmenter
from training.checkpoints import compute_checkpoint_key
from training.constants import cells, outlines, photos
from training.constants.confidence import build_confidence_objective
from training.constants.initial import INITIAL_CONFIG
from training.constants.search import Objective, run_pattern_search
from training.matting import build_matting_objective

#: The networks whose outputs the objectives read.
_NETWORK_NAMES = "contours", "objects", "embedded", "cells", "router"


def fit_constants(
    data_directory: Path,
    run_directory: Path,
    weights_directory: Path,
    round_count: int,
    synthetic_count: int,
) -> None:
    """Fit the configuration for the networks in ``weights_directory``, and write it there."""
    models, config = Models(weights_directory), INITIAL_CONFIG
    network_paths = (weights_directory / f"{name}.onnx" for name in _NETWORK_NAMES)
    key = compute_checkpoint_key(network_paths, round_count, synthetic_count)
    for name, build_objective in _list_objectives(data_directory, synthetic_count).items():
        checkpoint_directory = run_directory / f"constants-{key}" / name
        if not checkpoint_directory.exists():
            print(f"fitting {name}", flush=True)
            objective = build_objective(Segmenter(models, config))
            _save_checkpoint(
                run_pattern_search(config, objective, round_count), checkpoint_directory
            )
        config = ModelConfig.load(checkpoint_directory)
    config.save(weights_directory)


def _list_objectives(
    data_directory: Path, synthetic_count: int
) -> dict[str, Callable[[Segmenter], Objective]]:
    """Return the objectives' builders by name. Each search starts from the previous result."""

    def bind_data(build: Callable, **options: object) -> Callable[[Segmenter], Objective]:
        return partial(build, data_directory=data_directory, **options)

    builders = {
        "classic-segments": bind_data(photos.build_segment_objective, cues="classic"),
        "background": bind_data(outlines.build_background_objective),
        "flat-order": partial(outlines.build_flat_order_objective, synthetic_count=synthetic_count),
        "cluttered-order": bind_data(outlines.build_cluttered_order_objective),
    }
    for cues in ("objects", "learned"):
        builders[f"{cues}-segments"] = bind_data(photos.build_segment_objective, cues=cues)
        builders[f"{cues}-objects"] = bind_data(photos.build_object_objective, cues=cues)
        builders[f"{cues}-depth"] = bind_data(photos.build_depth_objective, cues=cues)
    builders["figure"] = bind_data(photos.build_figure_objective)
    builders["cells"] = bind_data(cells.build_cell_objective, synthetic_count=synthetic_count)
    builders["confidence"] = bind_data(build_confidence_objective)
    builders["matting"] = lambda _: build_matting_objective(data_directory, synthetic_count)
    return builders


def _save_checkpoint(config: ModelConfig, directory: Path) -> None:
    """Create ``directory`` atomically, so that an interrupted write leaves no checkpoint."""
    temporary_directory = directory.with_suffix(".tmp")
    temporary_directory.mkdir(parents=True, exist_ok=True)
    config.save(temporary_directory)
    temporary_directory.rename(directory)
