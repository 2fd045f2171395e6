"""Cell benchmarks: accuracy, the time for a camera frame, and a whole slide.

python -m benchmarks.cells accuracy|frame|slide --data DATA
"""

import argparse
import math
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage
from skimage import feature, filters, segmentation

import figureground as fg
from benchmarks.cell_images import compute_object_f1, generate_touching_balls
from benchmarks.datasets import load_cell_images, read_array
from benchmarks.harness import measure_in_subprocess, measure_warm_seconds, print_table

type LabelledImage = tuple[np.ndarray, np.ndarray]
_FRAME_SIZE = 2048


def segment_by_watershed(image: np.ndarray) -> np.ndarray:
    """Run scikit-image's example for touching objects. Cells are the smaller Otsu class."""
    grey = image.mean(axis=-1) if image.shape[-1] == 3 else image
    mask = grey > filters.threshold_otsu(grey)
    mask = ~mask if mask.mean() > 0.5 else mask
    distance, markers = ndimage.distance_transform_edt(mask), np.zeros(grey.shape, np.int32)
    peaks = feature.peak_local_max(distance, min_distance=7, labels=mask, exclude_border=False)
    markers[tuple(peaks.T)] = np.arange(len(peaks)) + 1
    return segmentation.watershed(-distance, markers, mask=mask)


def _upscale_sample(image: np.ndarray, truth: np.ndarray) -> LabelledImage:
    size = round(2.5 * truth.shape[1]), round(2.5 * truth.shape[0])
    return (
        np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC)),
        np.asarray(Image.fromarray(truth).resize(size, Image.Resampling.NEAREST)),
    )


def _tile_to_frame(image: np.ndarray, truth: np.ndarray) -> LabelledImage:
    repeats = [math.ceil(_FRAME_SIZE / length) for length in truth.shape]
    label_offsets = np.arange(math.prod(repeats)).reshape(repeats) * int(truth.max())
    labels = np.tile(truth, repeats) + np.kron(label_offsets, truth > 0)
    crop = np.s_[:_FRAME_SIZE, :_FRAME_SIZE]
    return np.tile(image, (*repeats, 1))[crop], labels[crop]


def _score_samples(
    name: str, samples: Iterable[LabelledImage], baseline: Callable | None = None, **options: object
) -> list:
    scores = []
    for image, truth in samples:
        scene = fg.segment(image, **options)
        baseline_f1 = compute_object_f1(baseline(image), truth) if baseline else np.nan
        scores.append([scene.cues == "cells", compute_object_f1(scene.objects, truth), baseline_f1])
    return [name, len(scores), *np.mean(scores, axis=0).tolist()]


def benchmark_accuracy(data_directory: Path) -> None:
    samples = list(load_cell_images(data_directory / "nuclei/val"))

    def generate_rows() -> Iterator[list]:
        for name in ("cells/tissue/val", "cells/dic/val", "cells/phase/val"):
            yield _score_samples(
                name, load_cell_images(data_directory / name), segment_by_watershed
            )
        yield _score_samples("nuclei/val", samples, segment_by_watershed)
        for name, is_dark in (("of which fluorescence", True), ("stained, bright field", False)):
            subset = (sample for sample in samples if (np.median(sample[0]) < 100) == is_dark)
            yield _score_samples(name, subset, segment_by_watershed)
        yield _score_samples("enlarged 2.5 times", (_upscale_sample(*pair) for pair in samples))
        yield _score_samples("tiled into a frame", (_tile_to_frame(*pair) for pair in samples))
        for spacing in ((1, 1, 1), (3, 1, 1)):
            shape = (60 // spacing[0], 96, 96)
            balls = (
                generate_touching_balls(shape, 6 + seed, spacing, seed) for seed in range(2, 7)
            )
            yield _score_samples(f"touching balls, spacing {spacing}", balls, spacing=spacing)

    print_table(["Images", "Count", "Routed to cells", "F1", "Otsu and watershed"], generate_rows())


def _load_example(data_directory: Path) -> np.ndarray:
    return read_array(data_directory / "nuclei/images/003cee89357d.png")[..., 0]


def benchmark_frame(data_directory: Path) -> None:
    image = np.tile(_load_example(data_directory), (8, 8))
    tasks = {
        "figureground": lambda: fg.segment(image).objects,
        "Otsu and watershed": lambda: segment_by_watershed(image),
    }
    rows = ([name, task().max(), measure_warm_seconds(task, 3)] for name, task in tasks.items())
    print_table(["2048 x 2048", "Objects", "Seconds"], rows)


def benchmark_slide(data_directory: Path) -> None:
    """Use one process, whose peak memory is therefore that of a worker plus the parent."""
    tile = np.tile(_load_example(data_directory), (2, 2))

    def measure_slide(size: int) -> list:
        with tempfile.TemporaryDirectory() as directory:
            tiles = (tile for _ in range(math.ceil(size / len(tile)) ** 2))
            path = f"{directory}/slide.tif"
            tifffile.imwrite(path, tiles, shape=(size, size), dtype=tile.dtype, tile=tile.shape)
            statement = f"assert not fg.segment_files({path!r}, {directory!r})[0].error"
            seconds, peak_megabytes = measure_in_subprocess("", statement)
            object_count = len(Path(directory, "slide/objects.csv").read_bytes().splitlines()) - 1
        return [f"{size:,}", object_count, seconds, seconds / size**2 * 1e6, peak_megabytes]

    header = ["Side", "Objects", "Seconds", "Per megapixel", "Peak MB"]
    print_table(header, map(measure_slide, (6144, 20_000)))


BENCHMARKS = {"accuracy": benchmark_accuracy, "frame": benchmark_frame, "slide": benchmark_slide}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=BENCHMARKS)
    parser.add_argument(
        "--data", type=Path, required=True, help="directory that contains nuclei/ and cells/"
    )
    options = parser.parse_args()
    BENCHMARKS[options.benchmark](options.data)
