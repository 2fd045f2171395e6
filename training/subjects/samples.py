"""Random crops of the sources, with targets on the networks' output grids.

NaN and IGNORED_LABEL mark what is unknown.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageEnhance, ImageOps
from scipy import ndimage

from figureground.models.backbone import PATCH_SIZE
from training.rendering import Rng
from training.subjects.networks import MAP_SCALE, VECTOR_SCALE
from training.subjects.sources import IGNORED_LABEL, Source, SourceSampler

#: For each kind of source: its probability, the least fraction of its side that a crop keeps, and
#: the weight of its ordered pairs. Those of subjects are easy, and only roughly true.
_KINDS = {
    SourceSampler.sample_subject: (0.44, 0.6, 0.4),
    SourceSampler.sample_crowd: (0.17, 0.55, 0.4),
    SourceSampler.sample_objects: (0.13, 0.55, 1),
    SourceSampler.sample_room: (0.1, 0.6, 1),
    SourceSampler.sample_segments: (0.055, 0.55, 4),
    SourceSampler.generate_group: (0.05, 0.8, 1),
    SourceSampler.generate_collection: (0.03, 0.8, 1),
    SourceSampler.generate_drawing: (0.015, 0.8, 1),
    SourceSampler.generate_blank: (0.01, 0.9, 1),
}
#: Crops have a few shapes, in patches, so that they can be stacked.
_GRID_SHAPES = np.array([(19, 28), (23, 23), (28, 19)])
_PAIR_COUNT = 256
#: Layers of depth for a factor of e in distance.
_LAYERS_PER_LOG_DISTANCE = 3


@dataclass
class _Crop:
    box: np.ndarray  #: left, top, right, bottom, as fractions of the source's sides
    grid_shape: np.ndarray
    is_flipped: bool

    def resample_image(
        self, image: Image.Image, scale: int, method: Image.Resampling
    ) -> Image.Image:
        """With ``scale`` pixels along the side of a patch."""
        size = tuple(scale * self.grid_shape[::-1])
        resized = image.resize(size, method, tuple(self.box * np.tile(image.size, 2)))
        return ImageOps.mirror(resized) if self.is_flipped else resized

    def average_values(self, values: np.ndarray) -> np.ndarray:
        image = Image.fromarray(np.float32(values))
        return np.asarray(self.resample_image(image, MAP_SCALE, Image.Resampling.BOX))

    def sample_labels(self, labels: np.ndarray, scale: int) -> np.ndarray:
        image = Image.fromarray(labels.astype(np.uint8))
        return np.asarray(self.resample_image(image, scale, Image.Resampling.NEAREST))


def generate_sample(sources: SourceSampler, rng: Rng) -> tuple[Image.Image, dict[str, np.ndarray]]:
    """Return a crop at the backbone's resolution, and its targets."""
    probabilities = [probability for probability, _, _ in _KINDS.values()]
    sample_source = list(_KINDS)[rng.choice(len(_KINDS), p=probabilities)]
    source, (_, min_side, pair_weight) = sample_source(sources, rng), _KINDS[sample_source]
    # The frame decides what the subject is, so a photo with one is usually seen whole.
    is_whole = source.figure is not None and rng.random() < 0.75
    sides = rng.uniform(0.92 if is_whole else min_side, 1) * np.exp(rng.normal(0, 0.05, 2))
    sides = sides.clip(0, 1)
    corner, (width, height) = rng.random(2) * (1 - sides), sides * source.image.size
    stretch = abs(np.log(_GRID_SHAPES[:, 0] / _GRID_SHAPES[:, 1] * width / height))
    box = np.append(corner, corner + sides).clip(0, 1)
    crop = _Crop(box, _GRID_SHAPES[stretch.argmin()], is_flipped=rng.random() < 0.5)
    image = crop.resample_image(source.image, PATCH_SIZE, Image.Resampling.BILINEAR)
    image = ImageEnhance.Color(image).enhance(np.exp(rng.normal(0, 0.2)) * (rng.random() > 0.12))
    targets = _compute_targets(source, crop, rng) | {"pair_weight": np.float32(pair_weight)}
    return ImageOps.autocontrast(image, preserve_tone=True), targets  # as the library stretches it


def _compute_targets(source: Source, crop: _Crop, rng: Rng) -> dict[str, np.ndarray]:
    maps = {
        name: np.full(MAP_SCALE * crop.grid_shape, np.nan)
        for name in ("figure", "object", "contour", "nearness")
    }
    labels = {
        name: np.full(VECTOR_SCALE * crop.grid_shape, IGNORED_LABEL)
        for name in ("instances", "segments")
    }
    pairs = np.empty((0, 2), int)
    if source.figure is not None:
        maps["figure"] = crop.average_values(source.figure)
        maps["object"] = np.where(maps["figure"] > 0.5, maps["figure"], np.nan)
        pairs = _sample_subject_pairs(maps["figure"] > 0.5, rng)
    if source.objects is not None:
        is_ignored = crop.average_values(source.objects == IGNORED_LABEL) > 0.3
        coverage = np.where(is_ignored, np.nan, crop.average_values(source.objects > 0))
        maps["object"] = np.fmax(coverage, maps["object"])
        labels["instances"] = crop.sample_labels(source.objects, VECTOR_SCALE)
    if source.segmentations is not None:
        fine = [
            crop.sample_labels(segmentation, 3 * MAP_SCALE) for segmentation in source.segmentations
        ]
        edges = [
            ndimage.maximum_filter(values, 4) != ndimage.minimum_filter(values, 4)
            for values in fine
        ]
        maps["contour"] = np.mean(edges, axis=0)[1::3, 1::3]
        labels["segments"] = crop.sample_labels(rng.choice(source.segmentations), VECTOR_SCALE)
    if source.distance is not None:
        distance = crop.sample_labels(source.distance, MAP_SCALE)
        maps["nearness"] = -_LAYERS_PER_LOG_DISTANCE * np.log(
            np.where(distance > 0, distance / 128, np.nan)
        )
    if source.occlusion is not None:
        regions, occlusion = source.occlusion
        pairs = _sample_occlusion_pairs(crop.sample_labels(regions, MAP_SCALE), occlusion, rng)
    pairs = rng.choice(pairs, _PAIR_COUNT) if len(pairs) else np.zeros((_PAIR_COUNT, 2))
    return (
        {name: values.astype(np.float16) for name, values in maps.items()}
        | {name: values.astype(np.uint8) for name, values in labels.items()}
        | {"pairs": pairs.astype(np.int64)}
    )


def _sample_nearby_pairs(shape: tuple[int, int], rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    source = rng.integers(shape, size=(12_000, 2))
    target = (source + rng.integers(-4, 5, source.shape)).clip(0, np.array(shape) - 1)
    return source @ (shape[1], 1), target @ (shape[1], 1)


def _sample_subject_pairs(figure: np.ndarray, rng: Rng) -> np.ndarray:
    """A subject is in front of what is beside or above it; it may stand on what is below."""
    source, target = _sample_nearby_pairs(figure.shape, rng)
    is_above = target // figure.shape[1] <= source // figure.shape[1]
    return np.column_stack([source, target])[figure.flat[source] & ~figure.flat[target] & is_above]


def _sample_occlusion_pairs(regions: np.ndarray, occlusion: np.ndarray, rng: Rng) -> np.ndarray:
    """(front, back) pixel indices: half across a border, and half anywhere in its two regions."""
    flat, pairs = regions.ravel(), np.column_stack(_sample_nearby_pairs(regions.shape, rng))
    pairs = pairs[rng.random(len(pairs)) < occlusion[flat[pairs[:, 0]], flat[pairs[:, 1]]]]
    sizes, region_pairs = np.bincount(flat), flat[pairs[::2]]
    ranks = (sizes.cumsum() - sizes)[region_pairs] + rng.integers(sizes[region_pairs])
    pairs[::2] = np.argsort(flat)[ranks]
    return pairs
