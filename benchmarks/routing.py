"""How ``cues="auto"`` classifies public images, and what share of a photo's time that takes.

python -m benchmarks.routing DATA [--weights DIRECTORY]
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import figureground as fg
from benchmarks.datasets import read_array
from benchmarks.harness import measure_warm_seconds, print_table
from figureground.imaging.normalize import normalize_image
from figureground.models.router import ROUTER_CLASSES
from figureground.models.sessions import BUNDLED_DIRECTORY
from figureground.models.store import Models
from figureground.segmentation.image_type import estimate_image_type

_PHOTO_PATTERNS = "subjects/val/*.jpg", "bsds/val/*.jpg", "objects/val/*.webp", "rooms/val/*.webp"
_CELL_PATTERNS = (
    "nuclei/val/*.webp",
    *(f"cells/{name}/val/*.webp" for name in ("tissue", "dic", "phase")),
)
_VARIATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "grey": lambda image: np.asarray(Image.fromarray(image).convert("L")),
    "padded": lambda image: np.pad(image, [(0, len(image) // 3)] * 2 + [(0, 0)]),
}


def read_images(data_directory: Path, *patterns: str) -> Iterator[np.ndarray]:
    for pattern in patterns:
        for path in sorted(data_directory.glob(pattern)):
            yield read_array(path, "RGB")


def count_types(models: Models, name: str, images: Iterable[np.ndarray]) -> list:
    counts, arbitrated_count = Counter(), 0
    for pixels in images:
        image = normalize_image(pixels, None, None, None)
        probabilities, cell_scale = estimate_image_type(models, image, image)
        counts[max(probabilities, key=probabilities.get)] += 1
        arbitrated_count += cell_scale is not None
    return [name, *(counts[image_type] for image_type in ROUTER_CLASSES), arbitrated_count]


def benchmark_accuracy(models: Models, data_directory: Path) -> None:
    def generate_rows() -> Iterator[list]:
        for pattern in _PHOTO_PATTERNS + _CELL_PATTERNS:
            yield count_types(models, pattern.split("/*")[0], read_images(data_directory, pattern))
        for kind, patterns in (("DUTS and BSDS", _PHOTO_PATTERNS[:2]), ("cells", _CELL_PATTERNS)):
            for name, vary in _VARIATIONS.items():
                images = map(vary, read_images(data_directory, *patterns))
                yield count_types(models, f"{kind}, {name}", images)

    print_table(["Images", *ROUTER_CLASSES, "Arbitrated"], generate_rows())


def benchmark_time(models: Models, data_directory: Path) -> None:
    seconds = []
    for pixels in list(read_images(data_directory, "bsds/val/*.jpg"))[::10]:
        image = normalize_image(pixels, None, None, None)
        tasks = partial(estimate_image_type, models, image, image), partial(fg.segment, pixels)
        seconds.append([measure_warm_seconds(task, 0.05) for task in tasks])
    routing, total = np.mean(seconds, axis=0).tolist()
    print_table(
        ["Routing seconds", "segment seconds", "Share"], [[routing, total, routing / total]]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="directory of the datasets; see docs/model.md")
    parser.add_argument("--weights", type=Path, default=BUNDLED_DIRECTORY)
    options = parser.parse_args()
    benchmark_accuracy(Models(options.weights), options.data)
    benchmark_time(Models(options.weights), options.data)
