"""Training samples from a BSDS directory."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.datasets import (
    load_annotations,
    load_ownership_pairs,
    read_array,
    split_ownership_photos,
)

#: The order of two regions is known if at least this many pixel edges between them are labelled.
_MIN_VOTE_COUNT = 8


@dataclass
class Sample:
    """An image with its segmentations and occlusion labels."""

    image: np.ndarray  #: (H, W, 3), uint8
    segmentations: np.ndarray  #: (annotators, H, W)
    regions: np.ndarray  #: (H, W), the segmentation that ``occlusion`` indexes
    occlusion: np.ndarray  #: [j, k] is the probability that region j occludes k; NaN if unknown
    is_upright: bool = True


def load_training_photos(bsds_directory: Path) -> list[Sample]:
    """Load the photos that have ownership labels, except those that are held out."""
    return [_load_photo(bsds_directory, name) for name in split_ownership_photos(bsds_directory)[0]]


def _load_photo(bsds_directory: Path, name: str) -> Sample:
    regions, front_regions, back_regions = load_ownership_pairs(bsds_directory, name)
    votes = np.zeros((regions.max() + 1,) * 2, np.float32)
    np.add.at(votes, (front_regions, back_regions), 1)
    total = votes + votes.T
    occlusion = np.where(total >= _MIN_VOTE_COUNT, votes / np.maximum(total, 1), np.nan)
    image = read_array(bsds_directory / "train" / f"{name}.jpg")
    segmentations = np.stack(load_annotations(bsds_directory / "train" / f"{name}.mat")[0])
    return Sample(image, segmentations.astype(np.int16), regions.astype(np.int16), occlusion)
