"""Accuracy on public photo datasets: python -m benchmarks.quality DATA [BENCHMARK...]

Each benchmark takes the data directory and a ``segment`` function, and yields rows of
(metric, result, baseline).
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

import figureground as fg
from benchmarks import ablation, baselines, metrics, scenes
from benchmarks.datasets import list_labelled_photos, read_array, split_ownership_photos
from benchmarks.harness import print_table


def format_mean(values) -> str:
    """Format the mean with the half-width of its 95% confidence interval."""
    return f"{np.mean(values):.3f} ± {1.96 * np.std(values, ddof=1) / np.sqrt(len(values)):.3f}"


def predict_lower_is_nearer(shape):
    return np.indices(shape[:2])[0]


def evaluate_subjects(data_directory, segment):
    scores, confidences = [], []
    for photo_path, mask_path in list_labelled_photos(data_directory / "subjects/val"):
        scene = segment(photo_path)
        scores.append(metrics.compute_iou(scene.figure, read_array(mask_path) > 0))
        confidences.append(scene.confidence)
    yield "Figure IoU, subjects", format_mean(scores), ""
    most_confident = np.take(scores, np.argsort(confidences)[len(scores) // 5 :])
    yield "The same without the least confident fifth", format_mean(most_confident), ""


def evaluate_weizmann(data_directory, segment):
    scores = []
    for path in sorted((data_directory / "weizmann/images").iterdir()):
        truth = read_array(data_directory / "weizmann/masks" / path.name) > 0
        y, x = (np.linspace(-0.5, 0.5, length) for length in truth.shape)
        masks = segment(path).figure, np.hypot(y[:, None], x) < 0.3
        scores.append([metrics.compute_iou(mask, truth) for mask in masks])
    results, baseline = np.transpose(scores)
    yield "Figure IoU, Weizmann", format_mean(results), f"centred ellipse {baseline.mean():.3f}"


def evaluate_shift_invariance(data_directory, segment):
    scores = []
    for photo_path, _ in list_labelled_photos(data_directory / "subjects/val")[::4]:
        image = read_array(photo_path)
        original = segment(image[:-2, :-2]).figure[2:, 2:]
        shifted = segment(image[2:, 2:]).figure[:-2, :-2]
        scores.append(metrics.compute_iou(original, shifted) if (original | shifted).any() else 1)
    yield "IoU of the figure with itself, shifted two pixels", format_mean(scores), ""


def evaluate_objects(data_directory, segment):
    tables = (
        metrics.build_contingency_table(segment(photo_path).objects, read_array(labels_path))
        for photo_path, labels_path in list_labelled_photos(data_directory / "objects/val")
    )
    counts = [metrics.count_object_matches(table) for table in tables]
    summary = "{} of {} matched, {} predicted".format(*sum(counts))
    yield "Object F1", metrics.compute_pooled_f1(counts), summary


def evaluate_selection(data_directory, segment):
    scores = []
    for photo_path, labels_path in list_labelled_photos(data_directory / "objects/val"):
        select, truth = segment(read_array(photo_path, "RGB")).select, read_array(labels_path)
        is_scored = truth != metrics.IGNORED_LABEL
        for mask in metrics.extract_large_objects(truth):
            box_mask = select(box=metrics.compute_bounding_box(mask))
            click_ious = metrics.simulate_clicks(select, mask, is_scored, 5)
            scores.append([metrics.compute_iou(box_mask & is_scored, mask), *click_ious[::4]])
    prompts = "a box", "one click", "five clicks"
    for prompt, values in zip(prompts, np.transpose(scores), strict=True):
        yield f"Selection IoU, from {prompt}", format_mean(values), ""


def evaluate_ownership(data_directory, segment):
    bsds_directory, scores = data_directory / "bsds", []
    for name in split_ownership_photos(bsds_directory)[1]:
        photo = read_array(bsds_directory / "train" / f"{name}.jpg")
        phases = segment(photo).phase, predict_lower_is_nearer(photo.shape)
        scores.append(
            [metrics.compute_ownership_accuracy(phase, bsds_directory, name) for phase in phases]
        )
    results, baseline = np.transpose(scores)
    yield (
        f"Ownership, {len(results)} photos that also fitted the constants",
        format_mean(results),
        f"lower is nearer {baseline.mean():.3f}",
    )


def evaluate_rooms(data_directory, segment):
    scores = []
    for photo_path, distance_path in list_labelled_photos(data_directory / "rooms/val"):
        predicted, distance = segment(photo_path).phase, read_array(distance_path)
        phases = predicted, predict_lower_is_nearer(predicted.shape)
        scores.append([metrics.compute_scene_order_accuracy(phase, distance) for phase in phases])
    results, baseline = np.transpose(scores)
    yield "Whole-scene order", format_mean(results), f"lower is nearer {baseline.mean():.3f}"


def evaluate_stereo(data_directory, segment):
    scores = []
    for directory in sorted((data_directory / "middlebury").iterdir()):
        image, stored = read_array(directory / "image.png"), read_array(directory / "disp.png")
        levels_per_pixel = {"Cones": 4, "Teddy": 4, "Art": 3}.get(directory.name, 256)
        disparity = np.where(stored, stored / levels_per_pixel, np.nan)
        sparse = np.where(np.random.default_rng(0).random(stored.shape) < 0.01, disparity, np.nan)
        phases = [segment(image, nearness=nearness).phase for nearness in (None, disparity, sparse)]
        phases.append(predict_lower_is_nearer(image.shape))
        scores.append([metrics.compute_stereo_order_accuracy(phase, disparity) for phase in phases])
    *results, baseline = np.transpose(scores)
    conditions = "from the photo alone", "with nearness", "with 1% of nearness"
    for name, values in zip(conditions, results, strict=True):
        yield f"Stereo order {name}", format_mean(values), f"lower is nearer {baseline.mean():.3f}"


def evaluate_scribbles(data_directory, segment):
    directory, scores = data_directory / "scribbles", []
    for path in sorted((directory / "images").iterdir()):
        image, seeds = read_array(path), read_array(directory / f"seeds/{path.stem}.png")
        truth = read_array(directory / f"masks/{path.stem}.png", "L")
        masks = (
            segment(image, seeds=seeds).labels == 1,
            baselines.run_grabcut(image, seeds),
            baselines.run_random_walker(image, seeds),
        )
        scores.append([metrics.compute_iou(mask & (truth != 128), truth == 255) for mask in masks])
    results, grabcut, random_walker = np.transpose(scores)
    yield (
        "Scribbles IoU",
        format_mean(results),
        f"GrabCut {grabcut.mean():.3f}, random walker {random_walker.mean():.3f}",
    )


def evaluate_shapes(_data_directory, segment):
    for grazing, count in ((False, 400), (True, 150)):
        samples = (
            scenes.generate_overlapping_shapes(seed, grazing) for seed in range(5000, 5000 + count)
        )
        results = [
            scenes.is_fully_ordered(segment(image).layers, truth) for image, truth in samples
        ]
        suffix = ", including grazing contacts" if grazing else ""
        yield f"{count} generated scenes fully ordered{suffix}", format_mean(results), ""


BENCHMARKS = {
    "subjects": evaluate_subjects,
    "weizmann": evaluate_weizmann,
    "shift": evaluate_shift_invariance,
    "objects": evaluate_objects,
    "selection": evaluate_selection,
    "ownership": evaluate_ownership,
    "stereo": evaluate_stereo,
    "rooms": evaluate_rooms,
    "scribbles": evaluate_scribbles,
    "shapes": evaluate_shapes,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("benchmarks", nargs="*", choices=BENCHMARKS, help="default: all")
    parser.add_argument("--cues", default="auto", help='or "sam", for selection')
    parser.add_argument("--without", choices=ablation.STAGES, help="the eigenproblem to ablate")
    options = parser.parse_args()
    if options.cues == "sam":
        segment = baselines.SamPredictor
    elif options.without:
        segment = partial(ablation.segment_without, options.without, cues=options.cues)
    else:
        segment = partial(fg.segment, cues=options.cues)
    names = options.benchmarks or BENCHMARKS
    rows = (row for name in names for row in BENCHMARKS[name](options.data, segment))
    print_table(["Metric", options.cues, "Baseline"], rows)
