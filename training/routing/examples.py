"""The router's sources of labelled images. An example depends only on its source and index."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.datasets import read_array
from figureground.imaging.normalize import NormalizedImage, normalize_image
from training.cells.generator.images import generate_cell_image
from training.rendering import Rng, sample_log_uniform, to_uint8
from training.routing import drawings, materials, microscopy, photos
from training.routing.effects import (
    add_noise,
    annotate_image,
    frame_image,
    record_image,
    sample_crop,
    tile_randomly,
    zoom_image,
)

_PHOTO_PATTERNS = {
    "subjects/train/*.webp": 0.62,
    "bsds/train/*.jpg": 0.14,
    "objects/train/*.webp": 0.14,
    "rooms/train/*.webp": 0.1,
}
_HOLDOUT_INTERVAL = 10
#: Generated fields are slow to render, so examples are variations of this many.
_GENERATED_FIELD_COUNT = 1400
_GREY_PROBABILITIES = {"photo": 0.25, "drawing": 0.3, "cells": 0.12, "blank": 0.5}


@cache
def _list_paths(directory: Path, pattern: str, is_held_out: bool) -> list[Path]:
    paths = sorted(directory.glob(pattern))
    if len(paths) < 2:
        raise FileNotFoundError(f"{directory / pattern} must match at least 2 images")
    return [
        path for index, path in enumerate(paths) if (index % _HOLDOUT_INTERVAL == 0) == is_held_out
    ]


@cache
def _read_field(path: Path) -> np.ndarray:
    return read_array(path, "RGB")


@cache
def _render_field(seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    while True:
        image, labels = generate_cell_image(rng, 256, sample_log_uniform(11, 60, rng))
        if len(np.unique(labels)) > 3:
            return to_uint8(np.ascontiguousarray(np.broadcast_to(image, (*labels.shape, 3))), 255)


@dataclass(frozen=True)
class Sampler:
    """Draws from the files that train the network, or from the tenth that is held out."""

    directory: Path
    is_held_out: bool
    rng: Rng

    def choose_path(self, pattern: str) -> Path:
        paths = _list_paths(self.directory, pattern, self.is_held_out)
        return paths[self.rng.integers(len(paths))]

    def read_photo(self) -> np.ndarray:
        pattern = self.rng.choice(list(_PHOTO_PATTERNS), p=list(_PHOTO_PATTERNS.values()))
        return np.float32(read_array(self.choose_path(str(pattern)), "RGB"))

    def read_subject(self) -> tuple[np.ndarray, np.ndarray]:
        path = self.choose_path("subjects/train/*.webp")
        return np.float32(read_array(path, "RGB")), np.float32(
            read_array(path.with_suffix(".png")) > 0
        )

    def draw_photo(self) -> np.ndarray:
        return photos.augment_photo(self.read_photo(), self.rng)

    def draw_texture(self) -> np.ndarray:
        return photos.generate_texture_photo(self.read_photo, self.rng)

    def draw_composite(
        self, generate: Callable[[photos.SubjectSampler, Rng], np.ndarray]
    ) -> np.ndarray:
        return generate(self.read_subject, self.rng)

    def draw_drawing(self) -> np.ndarray:
        mask = read_array(self.choose_path("subjects/train/*.webp").with_suffix(".png")) > 0
        return drawings.generate_drawing(mask, self.rng)

    def draw_real_field(self, pattern: str) -> np.ndarray:
        return microscopy.augment_field(_read_field(self.choose_path(pattern)), self.rng)

    def draw_restained_tissue(self) -> np.ndarray:
        image = _read_field(self.choose_path("cells/tissue/train*/*.webp"))
        image = microscopy.restain_tissue(sample_crop(image, (600, 600), self.rng), self.rng)
        return microscopy.augment_field(image, self.rng)

    def draw_section(self) -> np.ndarray:
        """Return a wide view of tissue, in which glands are more prominent than nuclei."""
        image = _read_field(self.choose_path("cells/tissue/train*/*.webp"))
        image = sample_crop(image, self.rng.integers(600, 1001, 2), self.rng)
        image = zoom_image(image, self.rng.uniform(0.5, 1))
        return microscopy.restain_tissue(image, self.rng) if self.rng.random() < 0.5 else image

    def draw_mosaic(self) -> np.ndarray:
        """Return a camera's frame of small cells, as repeats of one grey field."""
        if self.rng.random() < 0.3:
            field = microscopy.generate_clusters(self.rng)
        else:
            field = _read_field(self.choose_path("nuclei/train/*.webp"))
        field = sample_crop(field, self.rng.integers(200, 400, 2), self.rng).mean(
            axis=2, dtype="f4"
        )
        return np.tile(field, self.rng.integers(700, 2300) // np.array(field.shape) + 1)

    def draw_generated_field(self) -> np.ndarray:
        seed = self.rng.integers(_GENERATED_FIELD_COUNT) + _GENERATED_FIELD_COUNT * self.is_held_out
        return microscopy.augment_field(_render_field(int(seed)), self.rng)


class Source(NamedTuple):
    image_type: str  #: one of ``ROUTER_CLASSES``
    share: float  #: its number of examples, relative to ``synthetic_count``
    draw: Callable[[Sampler], np.ndarray]


def _create_composite_source(share: float, generate: Callable) -> Source:
    return Source("photo", share, partial(Sampler.draw_composite, generate=generate))


def _create_field_source(share: float, pattern: str) -> Source:
    return Source("cells", share, partial(Sampler.draw_real_field, pattern=f"{pattern}/*.webp"))


SOURCES = {
    "photos": Source("photo", 0.34, Sampler.draw_photo),
    "textures": Source("photo", 0.07, Sampler.draw_texture),
    "materials": Source("photo", 0.05, lambda sampler: materials.generate_material(sampler.rng)),
    "products": _create_composite_source(0.04, photos.generate_isolated_subject),
    "scattered": _create_composite_source(0.05, photos.generate_scattered_objects),
    "spots": _create_composite_source(0.02, photos.generate_spotted_photo),
    "skies": _create_composite_source(0.035, photos.generate_night_sky),
    "drawings": Source("drawing", 0.16, Sampler.draw_drawing),
    "overlaps": Source("drawing", 0.04, lambda sampler: drawings.generate_overlaps(sampler.rng)),
    "marks": Source("drawing", 0.015, lambda sampler: drawings.generate_mark(sampler.rng)),
    "panels": Source("drawing", 0.03, lambda sampler: drawings.generate_panel(sampler.rng)),
    "blanks": Source("blank", 0.06, lambda sampler: drawings.generate_blank(sampler.rng)),
    "nuclei": _create_field_source(0.065, "nuclei/train"),
    "tissue": _create_field_source(0.06, "cells/tissue/train*"),
    "restained": Source("cells", 0.02, Sampler.draw_restained_tissue),
    "sections": Source("cells", 0.03, Sampler.draw_section),
    "mosaics": Source("cells", 0.015, Sampler.draw_mosaic),
    "dic": _create_field_source(0.02, "cells/dic/train"),
    "phase": _create_field_source(0.015, "cells/phase/train"),
    "generated": Source("cells", 0.135, Sampler.draw_generated_field),
    "plain": Source("cells", 0.03, lambda sampler: microscopy.generate_plain_field(sampler.rng)),
    "clusters": Source("cells", 0.015, lambda sampler: microscopy.generate_clusters(sampler.rng)),
    "dishes": Source(
        "cells",
        0.015,
        lambda sampler: microscopy.generate_petri_dish(sampler.read_photo(), sampler.rng),
    ),
}


def generate_example(directory: Path, name: str, index: int, is_held_out: bool) -> NormalizedImage:
    """Return example ``index`` of ``SOURCES[name]``, from the datasets in ``directory``."""
    cv2.setNumThreads(1)
    rng = np.random.default_rng([zlib.crc32(name.encode()), index, is_held_out])
    image_type, _, draw = SOURCES[name]
    image = np.float32(draw(Sampler(directory, is_held_out, rng)))
    if image.ndim == 2:  # a mosaic, which is too large to vary quickly
        return normalize_image(to_uint8(image), None, None, None)
    image = _vary_size(image, image_type, rng)
    if image_type == "photo" and rng.random() < 0.45:
        image = add_noise(image, sample_log_uniform(0.7, 12, rng), rng)
    if image_type in ("photo", "cells"):
        image = frame_image(annotate_image(image, rng), rng)
    return normalize_image(
        record_image(image, rng, _GREY_PROBABILITIES[image_type]), None, None, None
    )


def _vary_size(image: np.ndarray, image_type: str, rng: Rng) -> np.ndarray:
    """Make some images as large as a camera's frame, and some as small as an icon."""
    side, choice = max(image.shape), rng.random()
    if choice < 0.06 and image_type == "cells":
        return tile_randomly(image, rng.integers(800, 1800, 2), rng)
    if choice < 0.07:
        return zoom_image(image, max(1, rng.uniform(800, 1900) / side))
    if choice < 0.25 and image_type in ("photo", "drawing"):
        return zoom_image(image, min(1, rng.uniform(5, 15) ** 2 / side))
    if choice < 0.15 and image_type == "blank":
        return image[: rng.integers(8, 130), : rng.integers(8, 130)]
    return image
