"""Shape selection: python -m benchmarks.shapes DATA [scenes] [images] [speed]"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage import data

import figureground as fg
from benchmarks.datasets import read_array
from benchmarks.harness import print_table
from benchmarks.metrics import compute_iou
from benchmarks.shape_baselines import (
    render_pose,
    select_by_hough_transform,
    select_by_region_scoring,
)
from benchmarks.shape_scenes import (
    CONDITIONS,
    ShapeScene,
    generate_kanizsa_square,
    generate_plate,
    generate_shape_scene,
)
from figureground.api.shape import DEFAULT_T, MIN_BEST_SCORE
from figureground.imaging.normalize import normalize_image
from figureground.pipeline.segmenter import Segmenter
from figureground.pipeline.shapes import prepare_search
from figureground.segmentation.shapes.instance import render_labels
from figureground.segmentation.shapes.poses import Poses
from figureground.segmentation.shapes.template import build_template

METHODS = "Region scoring", "Hough", "Regions fitted to edgels", "And edgel pairs", "And the cut"
#: Parameters were chosen on lower seeds, over the photos of bsds/train.
_FIRST_SEED = 10_000


def evaluate_methods(scene: ShapeScene) -> list[float]:
    """Return the IoU of each of ``METHODS``. The last is ``select_shape``."""
    segmenter = Segmenter.from_models()
    features = segmenter.encode_image(normalize_image(scene.image, None, None, None), "learned")
    search = prepare_search(segmenter, features, build_template(scene.shape))
    masks = [select_by_region_scoring(search), select_by_hough_transform(search)]
    region_poses = search.propose_region_poses()
    for poses in region_poses, Poses.from_parts(region_poses, search.propose_edgel_pair_poses()):
        best = list(search.rank_poses(poses, MIN_BEST_SCORE, 1))
        masks.append(render_pose(search, best[0][0]) if best else np.zeros_like(scene.expected))
    instances = [search.cut_instance(pose, score, DEFAULT_T) for pose, score in best]
    masks.append(render_labels(instances, scene.expected.shape) > 0)
    return [compute_iou(mask, scene.expected) for mask in masks]


def evaluate_scenes(photo_paths: list[Path], scene_count: int) -> Iterator[tuple[object, ...]]:
    """Each cell is the share of scenes with an IoU of at least 0.8, and their mean IoU."""
    for index, condition in enumerate(CONDITIONS):
        count = {"whole": scene_count, "hidden": scene_count // 2, "erased": scene_count // 2}.get(
            condition, scene_count // 5
        )
        seeds = _FIRST_SEED * (index + 1) + np.arange(count)
        scenes = (generate_shape_scene(photo_paths, seed, condition) for seed in seeds)
        ious = np.array(list(map(evaluate_methods, scenes))).T
        yield (
            condition,
            count,
            *(
                f"{np.mean(iou >= 0.8):.1%} ({iou @ (iou >= 0.8) / max(sum(iou >= 0.8), 1):.3f})"
                for iou in ious
            ),
        )


def evaluate_images(data_directory: Path) -> Iterator[tuple[str, object]]:
    photo_paths, mask_paths = (
        sorted((data_directory / "weizmann" / name).iterdir()) for name in ("images", "masks")
    )
    ious = [
        compute_iou(fg.select_shape(photo_path), read_array(mask_path) > 0)
        for photo_path, mask_path in zip(photo_paths, mask_paths, strict=True)
    ]
    yield f"IoU without a shape, {len(ious)} Weizmann photos", np.mean(ious)
    for ratio in 0.3, 0.4, 0.5, 0.7:
        scenes = [generate_kanizsa_square(side, ratio, side / 8) for side in (120, 200, 360)]
        ious = [
            compute_iou(fg.select_shape(image, shape="rectangle"), square)
            for image, square in scenes
        ]
        yield f"Lowest IoU of three Kanizsa squares, {ratio:.0%} drawn", min(ious)
    coins = fg.find_shapes(data.coins(), "circle", min_score=0.1)
    yield "Coins: scores of the 24th and later circles", coins.scores[23:].round(2).tolist()
    for layout in (8, 12, 36), (16, 24, 24):
        for is_filled in True, False:
            image, wells = generate_plate(*layout, is_filled)
            shapes = fg.find_shapes(image, "circle")
            hits = np.unique(ndimage.map_coordinates(wells, shapes.outlines.T[:2], order=0))
            name = f"{wells.max()} {'filled' if is_filled else 'outlined'} wells: found; spurious"
            yield name, f"{np.count_nonzero(hits)}; {len(shapes) - np.count_nonzero(hits)}"


def time_calls(photo_paths: list[Path]) -> Iterator[tuple[str, float, float]]:
    """Yield each call's mean seconds and its ratio to ``segment``, interleaved on each scene."""
    calls = {
        "segment": lambda scene: fg.segment(scene.image),
        "select_shape": lambda scene: fg.select_shape(scene.image),
        "select_shape, with a shape": lambda scene: fg.select_shape(scene.image, shape=scene.shape),
        "find_shapes": lambda scene: fg.find_shapes(scene.image, scene.shape),
    }
    for zoom, scene_count in (1, 12), (9, 4):
        seconds = np.zeros((scene_count + 1, len(calls)))
        for seed, row in enumerate(seconds):
            scene = generate_shape_scene(photo_paths, seed, "whole")
            scene = scene._replace(image=scene.image.repeat(zoom, axis=0).repeat(zoom, axis=1))
            for index, call in enumerate(calls.values()):
                start = time.perf_counter()
                call(scene)
                row[index] = time.perf_counter() - start
        means = seconds[1:].mean(axis=0)  # the first scene is a warm-up
        for name, mean in zip(calls, means, strict=True):
            yield f"{name}: {scene.image.size / 3e6:.2g} MP", mean, mean / means[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", choices=["scenes", "images", "speed"])
    parser.add_argument("--count", type=int, default=200, help="the number of whole scenes")
    options = parser.parse_args()
    paths = sorted((options.data / "bsds/val").glob("*.jpg"))
    for part, header, rows in (
        ("scenes", ["Outline", "Scenes", *METHODS], evaluate_scenes(paths, options.count)),
        ("images", ["Measure", "Result"], evaluate_images(options.data)),
        ("speed", ["Call", "Seconds", "Ratio to segment"], time_calls(paths)),
    ):
        if part in (options.parts or [part]):
            print_table(header, rows)
