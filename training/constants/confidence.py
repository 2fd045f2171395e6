"""The objective for the ``confidence`` section: predict the error of a photo's figure."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.special import logit

from benchmarks.datasets import list_labelled_photos, read_array
from figureground.models.config import ConfidenceWeights, ModelConfig
from figureground.pipeline.segmenter import Segmenter
from figureground.segmentation.confidence import compute_figure_confidence
from training.constants.cached_image import CachedImage
from training.constants.photos import compute_soft_iou
from training.constants.search import Objective


def _list_photos(data_directory: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield photos and masks. The networks have seen the subjects, so those are recoloured."""
    for photo_path, mask_path in list_labelled_photos(data_directory / "subjects/train")[::45]:
        yield read_array(photo_path, "RGB")[:, ::-1, [1, 2, 0]], read_array(mask_path)[:, ::-1]
    for photo_path, mask_path in list_labelled_photos(data_directory / "edges/train"):
        photo = Image.open(photo_path).convert("RGB")
        photo.thumbnail((400, 400))
        yield np.asarray(photo), np.asarray(Image.open(mask_path).resize(photo.size))


def build_confidence_objective(segmenter: Segmenter, data_directory: Path) -> Objective:
    """Score the squared error of the logit of the IoU."""
    cases, ious = [], []
    for index, (pixels, mask) in enumerate(_list_photos(data_directory)):
        image = CachedImage(segmenter, pixels, "objects" if index % 4 else "learned")
        objects, _, probability, _ = image.analyse_with_config(segmenter.config).foreground
        figure = objects.is_figure[objects.labels]
        cases.append((image.superpixels, figure, probability))
        ious.append(compute_soft_iou(figure, image.count_overlaps(mask > 0)[:, :2]))

    def compute_score(config: ModelConfig) -> float:
        confidences = [compute_figure_confidence(*case, config.confidence) for case in cases]
        predicted, expected = logit(np.clip([confidences, ious], 0.05, 0.995))
        return -np.mean((predicted - expected) ** 2)

    step_sizes = dict.fromkeys(ConfidenceWeights._fields, 0.08) | {"bias": 0.3}
    return Objective(compute_score, {"confidence": step_sizes}, min_gain=0.0002)
