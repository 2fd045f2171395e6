"""Corrective clicks on held-out photos: python -m benchmarks.correction DATA

Starting from ``scene.figure``, each click goes to the point deepest inside the remaining error.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

import figureground as fg
from benchmarks.datasets import list_labelled_photos, read_array
from benchmarks.harness import print_table
from benchmarks.metrics import compute_iou, find_interior_point
from benchmarks.quality import format_mean

CLICK_COUNT = 3
#: A click is harmful if it lowers the IoU by more than this.
HARM_THRESHOLD = 0.02


def simulate_corrections(scene: fg.Scene, expected: np.ndarray, is_cumulative: bool) -> list[float]:
    """Return the IoU before the first click, and after each.

    If ``is_cumulative``, each call passes every click so far, and the figure. Otherwise it passes
    the last click, and the previous result.
    """
    mask, clicks = scene.figure, []
    scores = [compute_iou(mask, expected)]
    for _ in range(CLICK_COUNT):
        if (error := mask != expected).any():
            clicks = [*(clicks if is_cumulative else []), find_interior_point(error)]
            mask = scene.select(
                include=[point for point in clicks if expected[point]],
                exclude=[point for point in clicks if not expected[point]],
                mask=scene.figure if is_cumulative else mask,
            )
        scores.append(compute_iou(mask, expected))
    return scores


def evaluate_corrections(directory: Path) -> Iterator[tuple[str, ...]]:
    scores = []
    for photo_path, mask_path in list_labelled_photos(directory):
        scene, expected = fg.segment(photo_path), read_array(mask_path) > 0
        scores.append([simulate_corrections(scene, expected, mode) for mode in (False, True)])
    by_mode = np.transpose(scores, (1, 2, 0))
    for count in range(CLICK_COUNT + 1):
        yield f"IoU after {count} of {CLICK_COUNT} clicks", *map(format_mean, by_mode[:, count])
    is_harmful = np.diff(by_mode, axis=1) < -HARM_THRESHOLD
    yield "Harmful clicks", *(f"{fraction:.1%}" for fraction in is_harmful.mean(axis=(1, 2)))


def time_clicks(directory: Path, pixel_count: int | None) -> tuple[str, ...]:
    """Return the median seconds of ``segment``, a scene's first click and its second click."""
    seconds = []
    for photo_path, mask_path in list_labelled_photos(directory)[::25]:
        photo, expected = Image.open(photo_path).convert("RGB"), read_array(mask_path) > 0
        scale = np.sqrt((pixel_count or expected.size) / expected.size)
        image = np.asarray(photo.resize((round(photo.width * scale), round(photo.height * scale))))
        start = time.perf_counter()
        scene = fg.segment(image)
        durations, mask = [time.perf_counter() - start], scene.figure
        rows, columns = ((np.arange(side) + 0.5) / scale for side in mask.shape)
        expected = expected[np.ix_(rows.astype(int), columns.astype(int))]
        for _ in range(2):
            point = find_interior_point(mask != expected)
            start = time.perf_counter()
            mask = scene.select(**{"include" if expected[point] else "exclude": [point]}, mask=mask)
            durations.append(time.perf_counter() - start)
        seconds.append(durations)
    return f"{mask.size / 1e6:.1f} MP", *(f"{value:.3f}" for value in np.median(seconds, axis=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    photo_directory = parser.parse_args().data / "subjects/val"
    print_table(
        ["Metric", "One click per call", "All clicks in each call"],
        evaluate_corrections(photo_directory),
    )
    print_table(
        ["Image", "segment (s)", "First click (s)", "Later click (s)"],
        (time_clicks(photo_directory, pixel_count) for pixel_count in (None, 12_000_000)),
    )
