"""Objectives for the linear models of the outline cue: the background prior, and depth order."""

from pathlib import Path

import numpy as np

from benchmarks.datasets import (
    list_labelled_photos,
    load_ownership_pairs,
    read_array,
    split_ownership_photos,
)
from benchmarks.metrics import build_contingency_table
from benchmarks.scenes import generate_overlapping_shapes
from figureground.models.config import BackgroundWeights, ModelConfig, OrderWeights
from figureground.pipeline.segmenter import Segmenter
from figureground.runtime.arrays import sigmoid
from figureground.segmentation.cues.background_prior import (
    compute_background_features,
    compute_background_logits,
)
from figureground.segmentation.cues.outlines import compute_order_votes, find_occluded_triples
from figureground.segmentation.depth import pool_order_votes
from training.constants.cached_image import CachedImage
from training.constants.photos import compute_soft_iou
from training.constants.search import Objective

_MIN_BORDER_LENGTH = 8


def build_background_objective(segmenter: Segmenter, data_directory: Path) -> Objective:
    """Score the soft IoU of the background prior's complement with the subject masks."""
    cases = []
    paths = list_labelled_photos(data_directory / "subjects/train")[::14]
    for index, (photo_path, mask_path) in enumerate(paths):
        pixels, mask = read_array(photo_path, "RGB"), read_array(mask_path)
        if index % 3 == 0 and mask.any():
            crop = _compute_close_up_crop(mask)
            pixels, mask = pixels[crop], mask[crop]
        image = CachedImage(segmenter, pixels, "classic")
        segments = image.draft.segments
        features = compute_background_features(segments, image.embedded.colours)
        matrix = np.column_stack([features[name] for name in BackgroundWeights._fields])
        cases.append((matrix, build_contingency_table(segments.adjacency.regions, mask)[:, :2]))

    def compute_score(config: ModelConfig) -> float:
        scores = [
            compute_soft_iou(sigmoid(-3 * matrix @ config.outline_background), overlaps)
            for matrix, overlaps in cases
        ]
        return np.mean(scores)

    step_sizes = {"bias": 0.5, "frame": 1, "upper_colour": 0.3, "size": 0.2, "eccentricity": 1}
    return Objective(compute_score, {"outline_background": step_sizes}, min_gain=0.0005)


def _compute_close_up_crop(mask: np.ndarray) -> tuple[slice, slice]:
    """Return a tight crop whose bottom edge passes through the subject."""
    rows, columns = np.nonzero(mask)
    bottom, right = int(rows.max() - 0.15 * np.ptp(rows)), columns.max() + np.ptp(columns) // 6
    return np.s_[rows.min() // 2 : bottom + 1, columns.min() // 2 : right + 1]


def build_flat_order_objective(segmenter: Segmenter, synthetic_count: int) -> Objective:
    """Score the order cues on generated drawings."""
    votes = []
    for pixels, labels in map(generate_overlapping_shapes, range(synthetic_count)):
        back, front = np.triu_indices(labels.max(), 1)
        votes.append(_collect_votes(segmenter, pixels, "learned", labels, front + 1, back + 1))
    names = [name for name in OrderWeights._fields if name != "foreground"]
    return _build_order_objective(np.concatenate(votes), "flat_order", names)


def build_cluttered_order_objective(segmenter: Segmenter, data_directory: Path) -> Objective:
    """Score the order cues on photos with contour ownership labels."""
    bsds_directory, votes = data_directory / "bsds", []
    for name in split_ownership_photos(bsds_directory)[0]:
        pixels = read_array(bsds_directory / f"train/{name}.jpg")
        ownership = load_ownership_pairs(bsds_directory, name)
        votes.append(_collect_votes(segmenter, pixels, "classic", *ownership))
    return _build_order_objective(np.concatenate(votes), "cluttered_order", OrderWeights._fields)


def _build_order_objective(votes: np.ndarray, section: str, names: list[str]) -> Objective:
    def compute_log_likelihood(config: ModelConfig) -> float:
        # The floor of 0.02 limits the influence of mislabelled borders.
        return np.log(sigmoid(votes @ [1, *getattr(config, section)]) + 0.02).mean()

    return Objective(compute_log_likelihood, {section: dict.fromkeys(names, 0.6)}, min_gain=0.0003)


def _collect_votes(
    segmenter: Segmenter,
    pixels: np.ndarray,
    cues: str,
    true_regions: np.ndarray,
    front_regions: np.ndarray,
    back_regions: np.ndarray,
) -> np.ndarray:
    """Return a row per border of known order: the network's vote, then each order cue's.

    A vote is positive if it agrees with the labelled pairs (``front_regions``, ``back_regions``).
    """
    image, config = CachedImage(segmenter, pixels, cues), segmenter.config
    segments, colours = image.draft.segments, image.embedded.colours
    probability = sigmoid(-compute_background_logits(segments, colours, config.outline_background))
    triples = find_occluded_triples(segments, colours, probability)
    cue_votes = compute_order_votes(segments, triples, probability)
    network_votes = np.zeros(len(segments.pairs))
    for order in image.features.evidence.order:
        scaled = order._replace(logits=config.depth.vote_weight * order.logits)
        network_votes += pool_order_votes(scaled, segments)

    region_count = true_regions.max() + 1
    overlaps = build_contingency_table(segments.adjacency.regions, true_regions, region_count)
    label_counts = np.zeros((region_count, region_count))
    np.add.at(label_counts, (front_regions, back_regions), 1)
    truth = np.sign(label_counts - label_counts.T)[tuple(overlaps.argmax(axis=1)[segments.pairs.T])]
    votes = np.column_stack([network_votes, *(cue_votes[name] for name in OrderWeights._fields)])
    return (votes * truth[:, None])[(truth != 0) & (segments.length > _MIN_BORDER_LENGTH)]
