"""Labelled and generated images, with the per-pixel targets of the cell network."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage

from benchmarks.datasets import list_labelled_photos, read_array
from training.cells.generator.fields import sample_log_uniform
from training.cells.generator.images import generate_cell_image, generate_empty_image

#: The directory of each labelled set, and the interval of its images that are held out.
LABELLED_SETS = {
    "nuclei": ("nuclei/train", 12),
    "cytology": ("nuclei/train", 12),  # its grey images with a light background
    "tissue": ("cells/tissue/train", 9),
    "tissue-binary": ("cells/tissue/train-binary", None),
    "dic": ("cells/dic/train", 7),
    "phase": ("cells/phase/train", 11),
}
#: The phase-contrast set has no labels for cells within this distance of the frame.
_UNLABELLED_MARGIN = 25
_GENERATED_SIDE = 192
#: A component of a binary mask that fills less of its convex hull may be several nuclei.
_MIN_SOLIDITY = 0.93


@dataclass
class CellExample:
    image: np.ndarray  #: (H, W, 1 or 3) uint8
    #: (H, W, 4) uint8: foreground; relative distance from the outline; the cell's weight, which is
    #: 64 at the typical size; and whether the foreground may be several unseparated cells.
    targets: np.ndarray
    labels: np.ndarray
    centres: np.ndarray  #: (cells, 2), as x and y
    size: float  #: of a typical cell: the geometric mean of its diameter and its thickness


def read_labelled_set(
    data_directory: Path, name: str, is_held_out: bool = False
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the RGB images and labels that train the network, or those held out for constants."""
    directory, interval = LABELLED_SETS[name]
    margin = _UNLABELLED_MARGIN * (name == "phase")
    for index, (image_path, labels_path) in enumerate(
        list_labelled_photos(data_directory / directory)
    ):
        if is_held_out == bool(interval and index % interval == interval // 2):
            box = (slice(margin, -margin or None),) * 2
            image = read_array(image_path, "RGB")[box]
            is_cytology = np.median(image[::8, ::8]) > 100 and (image == image[..., :1]).all()
            if directory != "nuclei/train" or is_cytology == (name == "cytology"):
                yield image, read_array(labels_path)[box]


def load_examples(data_directory: Path, name: str, synthetic_count: int) -> list[CellExample]:
    """Return the examples of one of ``LABELLED_SETS``, or "generated" or "empty" ones."""
    rng = np.random.default_rng(0)
    if name == "generated":
        # Large cells are rendered as such, since enlarged small ones would lack detail.
        size_ranges = (
            (45, 150) if rng.random() < 0.08 else (17, 34) for _ in range(synthetic_count)
        )
        sizes = (sample_log_uniform(rng, *limits) for limits in size_ranges)
        return [build_example(*generate_cell_image(rng, _GENERATED_SIDE, size)) for size in sizes]
    if name == "empty":
        count = 1 + synthetic_count // 12
        return [build_example(*generate_empty_image(rng, _GENERATED_SIDE)) for _ in range(count)]
    examples = []
    for image, labels in read_labelled_set(data_directory, name):
        channels = image[..., :1] if (image == image[..., :1]).all() else image
        is_binary = name == "tissue-binary"
        instances = ndimage.label(labels)[0] if is_binary else labels
        examples.append(build_example(channels / 255, instances, is_binary))
    if not examples:
        raise FileNotFoundError(
            f"{data_directory / LABELLED_SETS[name][0]} contains no {name} images"
        )
    return examples


def build_example(
    image: np.ndarray, labels: np.ndarray, may_be_merged: bool = False
) -> CellExample:
    """``image`` is from 0 to 1. If ``may_be_merged``, a label may cover several cells."""
    targets, sizes = np.zeros((*labels.shape, 4), np.uint8), np.zeros(int(labels.max()) + 1)
    centres = []
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if box is None:
            continue
        box = tuple(slice(max(0, extent.start - 1), extent.stop + 1) for extent in box)
        mask = labels[box] == label
        distance = (
            cv2.distanceTransform(np.uint8(mask), cv2.DIST_L2, 0)[mask].clip(0, len(labels)) - 0.5
        )
        sizes[label] = np.sqrt(2 * np.sqrt(mask.sum() / np.pi) * (2 * distance.max() + 0.5))
        centres.append([(extent.start + extent.stop) / 2 for extent in box[::-1]])
        targets[box][mask, 0], targets[box][mask, 1] = 255, 255 * distance / distance.max()
        if may_be_merged:
            outline = cv2.findContours(np.uint8(mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[
                0
            ][0]
            hull_area = cv2.contourArea(cv2.convexHull(outline))
            targets[box][mask, 3] = 255 * (cv2.contourArea(outline) < _MIN_SOLIDITY * hull_area)
    present = sizes[sizes > 0]
    size = float(np.exp(np.average(np.log(present), weights=present))) if len(present) else 22
    # The F1 score counts cells, so the pixels of small cells get a larger weight.
    weights = np.uint8(64 * np.clip(size / (sizes + 1e-9), 0.4, 3) * (sizes > 0))
    targets[..., 2] = cv2.dilate(weights[labels], np.ones((3, 3)))
    levels = np.uint8(np.rint(255 * image))
    return CellExample(levels, targets, labels.astype(np.uint16), np.array(centres), size)
