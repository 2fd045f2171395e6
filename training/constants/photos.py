"""Objectives for the segments, objects, figure and depth of photos.

Where possible, they use the training photos that were held out from the networks.
"""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from benchmarks import metrics
from benchmarks.datasets import (
    list_labelled_photos,
    load_annotations,
    read_array,
    split_ownership_photos,
)
from figureground.models.config import ModelConfig
from figureground.pipeline.segmenter import Segmenter
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.strength import DEFAULT_HEIGHT
from figureground.spectral.pairs import sum_by_group
from training.constants.cached_image import CachedImage
from training.constants.search import Objective

_MERGE_STEPS = {
    "bias": 0.3,
    "long_range_weight": 0.2,
    "embedding_step_weight": 0.2,
    "small_region_penalty": 2,
    "thin_region_penalty": 0.2,
    "large_region_weight": 0.05,
}
_MAP_STEPS = {
    "contour": 0.2,
    "part_embedding": 0.1,
    "instance_embedding": 0.1,
    "figure": 0.06,
    "nearness": 0.06,
}
_CUT_STEPS = {
    "distance_threshold": 0.6,
    "premerge_logit": 0.5,
    "disconnection_penalty": 1,
    "min_confidence": 0.1,
    "min_area_fraction": 0.001,
}
_CUT_HEIGHTS = 0.25, 0.32, 0.4, DEFAULT_HEIGHT
#: In pixels, for the approximate matching of boundaries.
_MATCH_RADIUS = 3


def build_segment_objective(segmenter: Segmenter, data_directory: Path, cues: str) -> Objective:
    """Combine covering, variation of information and an approximate boundary F-measure."""
    cases = []
    for name in split_ownership_photos(data_directory / "bsds")[1]:
        path = data_directory / f"bsds/train/{name}.jpg"
        image = CachedImage(segmenter, read_array(path), cues)
        segmentations, contours = load_annotations(path.with_suffix(".mat"))
        tables = [image.count_overlaps(labels)[:, : labels.max() + 1] for labels in segmentations]
        cases.append((image, tables, *_match_borders(image.superpixels, contours)))

    def compute_score(config: ModelConfig) -> float:
        region_scores, boundary_counts = [], np.zeros((len(_CUT_HEIGHTS), 4))
        for image, tables, matched_length, nearby_borders in cases:
            tree = image.analyse_with_config(config, reuse_draft=False).tree
            labels = tree.cut(tree.count_regions_above(DEFAULT_HEIGHT))
            merged_tables = (sum_by_group(labels, table, labels.max() + 1) for table in tables)
            region_scores.append(np.mean([*map(metrics.score_contingency_table, merged_tables)], 0))
            heights = tree.compute_merge_heights(image.superpixels.pairs)
            recall_heights = np.append(heights, 0)[nearby_borders].max(axis=1)
            for counts, height in zip(boundary_counts, _CUT_HEIGHTS, strict=True):
                is_boundary = heights > height
                counts[:2] += (recall_heights > height).sum(), len(recall_heights)
                counts[2] += matched_length[is_boundary].sum()
                counts[3] += image.superpixels.length[is_boundary].sum()
        covering, _, variation = np.mean(region_scores, axis=0)
        return covering - 0.15 * variation + 2 * metrics.compute_f_measure(boundary_counts).max()

    step_sizes = {"classic_merge": _MERGE_STEPS}
    if cues != "classic":
        merge_steps = _MERGE_STEPS | {"object_boundary_weight": 0.4}
        step_sizes = {f"{cues}_maps": _MAP_STEPS, f"{cues}_merge": merge_steps}
    return Objective(compute_score, step_sizes, min_gain=0.0015)


def _match_borders(
    superpixels: RegionAdjacency, contours: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Return each border's length near ``contours``, and the borders near sampled contour pixels.

    The second array has one row per sampled pixel, padded with -1.
    """
    is_near = ndimage.distance_transform_edt(~np.any(contours, axis=0)) <= _MATCH_RADIUS
    near_count = superpixels.sum_by_border(is_near.ravel()[superpixels.before])
    matched_length = superpixels.length * near_count / superpixels.sum_by_border()
    border_map = np.full(is_near.shape, -1)
    border_map.flat[superpixels.before] = superpixels.border
    size = 2 * _MATCH_RADIUS + 1
    windows = sliding_window_view(
        np.pad(border_map, _MATCH_RADIUS, constant_values=-1), (size,) * 2
    )
    rows, columns = np.argwhere(contours)[::8, 1:].T
    return matched_length, windows[rows, columns].reshape(-1, size**2)


def build_object_objective(segmenter: Segmenter, data_directory: Path, cues: str) -> Objective:
    """Average the object F1 over several IoU thresholds, because one is noisy on few photos."""
    cases = []
    for photo_path, labels_path in list_labelled_photos(data_directory / "objects/train")[::6]:
        for direction in (1, -1):
            image = CachedImage(segmenter, read_array(photo_path, "RGB")[:, ::direction], cues)
            cases.append((image, image.count_overlaps(read_array(labels_path)[:, ::direction])))

    def compute_score(config: ModelConfig) -> float:
        tables = []
        for image, overlaps in cases:
            labels = image.analyse_with_config(config).foreground.objects.labels
            tables.append(sum_by_group(labels, overlaps, labels.max() + 1))
        scores = [
            metrics.compute_pooled_f1(
                [metrics.count_object_matches(table, iou) for table in tables]
            )
            for iou in (0.5, 0.55, 0.6, 0.7)
        ]
        return np.mean(scores)

    step_sizes = {
        f"{cues}_maps": {"object_bias": 0.5},
        f"{cues}_merge": {"object_split_weight": 0.2},
    }
    if cues == "objects":
        step_sizes["cuts"] = _CUT_STEPS
    return Objective(compute_score, step_sizes, min_gain=0.003)


def build_figure_objective(segmenter: Segmenter, data_directory: Path) -> Objective:
    """Score the figure's IoU. No subject photo is held out, so each is given a new crop."""
    cases = []
    paths = list_labelled_photos(data_directory / "subjects/train")[::45]
    for index, (photo_path, mask_path) in enumerate(paths):
        crop = np.s_[12:, 25:] if index % 2 else np.s_[:-12, :-25]
        cues = "learned" if index % 3 == 0 else "objects"
        image = CachedImage(segmenter, read_array(photo_path, "RGB")[crop], cues)
        cases.append((image, image.count_overlaps(read_array(mask_path)[crop])[:, :2]))

    def compute_score(config: ModelConfig) -> float:
        scores = []
        for image, overlaps in cases:
            objects = image.analyse_with_config(config).foreground.objects
            scores.append(compute_soft_iou(objects.is_figure[objects.labels], overlaps))
        return np.mean(scores)

    step_sizes = {
        "figure": {"attraction": 0.06, "min_link_weight": 0.2},
        "cuts": {"figure_weight": 3},
        "learned_maps": {"background_prior": 0.2},
        "learned_background": {"bias": 0.5, "frame": 1, "colour": 0.2, "eccentricity": 1},
    }
    return Objective(compute_score, step_sizes, min_gain=0.0005)


def compute_soft_iou(probability: np.ndarray, overlaps: np.ndarray) -> float:
    """``overlaps`` has each region's count of true background and true foreground pixels."""
    false_positives, true_positives = probability @ overlaps
    return true_positives / (false_positives + overlaps[:, 1].sum() + 1)


def build_depth_objective(segmenter: Segmenter, data_directory: Path, cues: str) -> Objective:
    """Average the order accuracy over contour ownership photos and indoor scenes."""
    bsds_directory, cases = data_directory / "bsds", []
    for name in split_ownership_photos(bsds_directory)[1]:
        image = CachedImage(segmenter, read_array(bsds_directory / f"train/{name}.jpg"), cues)
        metric = partial(
            metrics.compute_ownership_accuracy, bsds_directory=bsds_directory, name=name
        )
        cases.append((image, metric))
    for photo_path, distance_path in list_labelled_photos(data_directory / "rooms/train")[::37]:
        metric = partial(metrics.compute_scene_order_accuracy, distance=read_array(distance_path))
        cases.append((CachedImage(segmenter, read_array(photo_path), cues), metric))

    def compute_score(config: ModelConfig) -> float:
        scores = [
            metric(image.analyse_with_config(config).depth.layers[image.superpixels.regions])
            for image, metric in cases
        ]
        return np.mean(scores)

    merge_steps = {"occlusion_step": 0.3}
    if cues == "learned":  # its depth map is inaccurate, so occlusion votes also act as bounds
        merge_steps["occlusion_weight"] = 0.3
    step_sizes = {f"{cues}_maps": {"depth_weight": 0.005}, f"{cues}_merge": merge_steps}
    return Objective(compute_score, step_sizes, min_gain=0.0005)
