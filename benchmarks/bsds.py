"""Score methods on a BSDS directory: python -m benchmarks.bsds DATA/bsds/val objects classic

A method is one of the names below, a directory of contour maps on the (2H+1, 2W+1) grid such as
gPb's, or ``module:function`` for a function that maps an RGB array to labels or to a scene.
"""

import argparse
import pkgutil
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
from skimage import measure, segmentation

import figureground as fg
from benchmarks import ablation, baselines, metrics
from benchmarks.datasets import load_annotations, read_array
from benchmarks.harness import print_table
from figureground.runtime.cores import get_thread_count, limit_threads

METHODS = {
    **{cues: partial(fg.segment, cues=cues) for cues in ("objects", "learned", "classic")},
    "objects-pixels": partial(fg.segment, cues="objects", nodes="pixels"),
    "objects-without-grouping": partial(ablation.segment_without, "grouping", cues="objects"),
    "classic-without-grouping": partial(ablation.segment_without, "grouping", cues="classic"),
    "cut_normalized": baselines.run_skimage_normalized_cut,
    "felzenszwalb": lambda image: [
        segmentation.felzenszwalb(image, scale, 0.8, 200) for scale in (100, 200, 400, 800, 1600)
    ],
}


def compute_levels(method: str, photo_path: Path):
    """Return (labels, boundary map) at each setting of ``method``, and any default labels."""
    if Path(method).is_dir():
        contours = read_array(Path(method) / f"{photo_path.stem}.png") / 255
        return [
            (measure.label(contours <= threshold)[1::2, 1::2], contours[2::2, 2::2] >= threshold)
            for threshold in metrics.THRESHOLDS
        ], None
    result = (METHODS.get(method) or pkgutil.resolve_name(method))(read_array(photo_path))
    if isinstance(result, fg.Scene):
        return [
            (result.cut(threshold=threshold), result.boundaries > threshold)
            for threshold in metrics.THRESHOLDS
        ], result.labels
    label_maps = result if isinstance(result, list) else [result]
    return [(labels, _find_boundaries(labels)) for labels in label_maps], None


def _find_boundaries(labels: np.ndarray) -> np.ndarray:
    return (
        sum(np.diff(labels, axis=axis, append=labels.take([-1], axis)) != 0 for axis in (0, 1)) > 0
    )


def score_regions(method: str, photo_path: Path):
    """Return the scores of each level, those of the default labels, and packed boundary maps."""
    segmentations = load_annotations(photo_path.with_suffix(".mat"))[0]
    with limit_threads(1):
        levels, default_labels = compute_levels(method, photo_path)
    level_scores = [metrics.compute_region_scores(labels, segmentations) for labels, _ in levels]
    default_scores = np.full(4, np.nan)
    if default_labels is not None:
        default_scores = metrics.compute_region_scores(default_labels, segmentations)
    return level_scores, default_scores, [np.packbits(boundaries) for _, boundaries in levels]


def match_boundaries(photo_path: Path, packed_boundaries: np.ndarray) -> np.ndarray:
    annotations = load_annotations(photo_path.with_suffix(".mat"))[1]
    boundaries = np.unpackbits(packed_boundaries, count=annotations[0].size)
    return metrics.count_boundary_matches(boundaries.reshape(annotations[0].shape), annotations)


def find_best_f_measure(executor: Executor, photo_paths: list[Path], contours: np.ndarray) -> float:
    """Hill-climb over levels, from the one that marks 2% of the pixels, because matching is slow.

    If the F-measure had more than one peak, the result would be an underestimate.
    """

    @cache
    def score_level(level: int) -> float:
        counts = sum(executor.map(match_boundaries, photo_paths, contours[:, level]))
        return metrics.compute_f_measure(counts)

    level = int(abs(np.bitwise_count(contours).mean(axis=(0, 2)) / 8 - 0.02).argmin())
    while True:
        neighbours = range(max(level - 1, 0), min(level + 2, contours.shape[1]))
        best_level = max(neighbours, key=score_level)
        if score_level(best_level) <= score_level(level):
            return score_level(level)
        level = best_level


def score_method(method: str, photo_paths: list[Path]) -> list[object]:
    with ProcessPoolExecutor(get_thread_count()) as executor:
        results = executor.map(partial(score_regions, method), photo_paths)
        level_scores, default_scores, contours = map(np.array, zip(*results, strict=True))
        ods = find_best_f_measure(executor, photo_paths, contours)
    covering, rand_index, variation = metrics.pool_region_scores(level_scores).T
    default_covering = metrics.pool_region_scores(default_scores)[0]
    return [
        Path(method).name,
        ods,
        covering.max(),
        rand_index.max(),
        f"{variation.min():.3f}",
        "" if np.isnan(default_covering) else default_covering,
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog=", ".join(METHODS))
    parser.add_argument("directory", type=Path)
    parser.add_argument("methods", nargs="+")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="score every Nth photo")
    options = parser.parse_args()
    photo_paths = sorted(options.directory.glob("*.jpg"))[:: options.every]
    header = ["Method", "ODS", "Covering", "PRI", "VI", "Covering of default labels"]
    print_table(header, (score_method(method, photo_paths) for method in options.methods))
