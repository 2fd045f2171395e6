"""Inputs, baselines and timers that several benchmarks use. Inputs are cached."""

from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

import figureground as fg
from benchmarks import baselines, networks
from benchmarks.datasets import read_array
from benchmarks.harness import measure_seconds, measure_warm_seconds
from benchmarks.problems import save_large_photo

#: The time budget for 78 times the pixels, used where no baseline finishes at 12 megapixels.
LARGE_PHOTO_TIME_FACTOR = 6
_BASELINE_NAME = "scikit-image's cut"


def time_warm_call(function, *arguments, **keywords):
    """Return the shortest time of a few calls, after one warm-up call."""
    return measure_warm_seconds(partial(function, *arguments, **keywords), 0.2)


def time_single_call(function, *arguments, **keywords):
    """Return the time of one call, for slow functions that need no warm-up."""
    return measure_seconds(partial(function, *arguments, **keywords), 0)


def get_large_photo_budget(small_seconds):
    """Return (baseline name, seconds) for a task that took ``small_seconds`` on a small photo."""
    factor = LARGE_PHOTO_TIME_FACTOR
    return f"{factor} times the small photo's", factor * small_seconds


@dataclass(frozen=True)
class Photo:
    size: str
    path: Path

    @cached_property
    def pixels(self):
        return read_array(self.path)

    @cached_property
    def scene(self):
        return fg.segment(self.path)


@cache
def load_photo_pair(photo_paths, temporary_directory):
    """Return the first photo that has a subject, at its original size and at 12 megapixels."""
    photos = (Photo("small", path) for path in photo_paths)
    small = next(photo for photo in photos if photo.scene.figure.mean() > 0.05)
    return small, Photo("12 MP", save_large_photo(small.path, temporary_directory / "large.jpg"))


def sample_ten_photos(photo_paths):
    return photo_paths[:: max(1, len(photo_paths) // 10)]


def time_baseline_on_photos(photo_paths):
    """Return the default baseline's name and its mean time, which varies threefold by photo."""
    seconds = [time_baseline_on_file(path) for path in sample_ten_photos(photo_paths)]
    return _BASELINE_NAME, np.mean(seconds)


@cache
def time_baseline_on_file(path):
    return time_baseline_on_image(read_array(path))[1]


def time_baseline_on_image(image):
    """Use one BLAS thread: more give no speed-up, and are ten times slower on a busy machine."""
    with threadpool_limits(1):
        return _BASELINE_NAME, time_single_call(baselines.run_skimage_normalized_cut, image)


@cache
def write_edge_list(temporary_directory, edge_count):
    path = temporary_directory / f"{edge_count}.csv"
    edges = sparse.triu(networks.generate_communities(edge_count // 10, 4, edge_count, 0.8)[0])
    np.savetxt(path, np.column_stack(edges.coords), "%d", ",")
    return path
