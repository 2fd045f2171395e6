"""Images at the working resolution of matting, each with a mask of known accuracy."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.datasets import read_array
from figureground.imaging.matting.alpha import estimate_alpha
from figureground.imaging.matting.band import find_band
from figureground.imaging.matting.resampling import downsample_to_blocks
from figureground.imaging.normalize import normalize_image
from figureground.imaging.rgba import convert_to_rgba
from figureground.models.edge_decoder import stack_edge_inputs
from figureground.models.mask_classifier import MaskAccuracy
from figureground.models.store import Models
from figureground.pipeline.segmenter import Segmenter
from training.edges.drawings import generate_cells, generate_drawing
from training.refiner.composites import read_alpha
from training.refiner.masks import corrupt_mask, sample_user_edit
from training.refiner.sources import PHOTO_KINDS, SourceSampler
from training.refiner.train import cache_crops, sample_crop
from training.rendering import Rng, apply_camera_effects, sample_log_uniform, to_uint8
from training.streams import Sample, cache_examples

EXACT, CLOSE, ROUGH = range(len(MaskAccuracy._fields))
#: A mask whose outline is off by more than this many pixels, on average, is rough.
_MAX_CLOSE_ERROR = 2.5
_GENERATED_SHAPE = 320, 320


def generate_image(sources: SourceSampler, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """Return a uint8 image and its exact alpha, which has an outline."""
    generators = [
        (sources.composites.generate_subject, 0.65, 0.6),
        (sources.composites.generate_matte, 0.19, 0.3),
        (sources.composites.generate_region, 0.03, 0.3),
        (generate_drawing, 0.11, 0.25),
        (generate_cells, 0.02, 0.8),
    ]
    index = rng.choice(len(generators), p=[probability for _, probability, _ in generators])
    generate, _, camera_probability = generators[index]
    image, alpha = generate(_GENERATED_SHAPE, rng)
    if rng.random() < 0.3:  # as a large photo is averaged in blocks
        image, alpha = _resize_layers([image, alpha], rng.uniform(0.5, 0.8))
    if not 0.01 < (alpha > 0.5).mean() < 0.99:
        return generate_image(sources, rng)
    return apply_camera_effects(image, rng, camera_probability), alpha


def sample_generated_mask(image: np.ndarray, alpha: np.ndarray, rng: Rng) -> tuple[np.ndarray, int]:
    """Return a bool mask for ``alpha``, and its class."""
    truth = alpha > 0.5
    if rng.random() < 0.42:
        return truth, EXACT
    uses_superpixels = rng.random() < 0.2
    mask = corrupt_mask(image, alpha, sample_log_uniform(0.9, 6, rng), uses_superpixels, rng)
    if rng.random() < 0.2:
        kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, [2 * rng.integers(1, 6) + 1] * 2)
        mask = rng.choice([cv2.dilate, cv2.erode])(np.uint8(mask), kernel) > 0
    if rng.random() < 0.1:  # made at a lower resolution
        (coarse,) = _resize_layers([np.float32(mask)], 1 / rng.integers(2, 7))
        mask = cv2.resize(coarse, mask.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0.5
    perimeter = np.hypot(*np.gradient(cv2.GaussianBlur(np.float32(mask), (0, 0), 1))).sum()
    is_far = (mask != truth).sum() > _MAX_CLOSE_ERROR * perimeter
    return mask, ROUGH if uses_superpixels or is_far else CLOSE


def _resize_layers(layers: list[np.ndarray], scale: float) -> list[np.ndarray]:
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    size = [round(side * scale) for side in layers[0].shape[1::-1]]
    return [cv2.resize(layer, size, interpolation=method) for layer in layers]


def _build_example(
    models: Models, image: np.ndarray, mask: np.ndarray, alpha: np.ndarray, accuracy: int,
    is_alpha_exact: bool,
) -> Sample:  # fmt: skip
    rgb, band = np.moveaxis(image / np.float32(255), -1, 0), find_band(mask, np.ones_like(mask))
    colours = np.ascontiguousarray(rgb[:, band.rows, band.columns].T)
    estimates = estimate_alpha(band, colours, models.config.matting)
    inputs = stack_edge_inputs(rgb, mask, band, estimates, accuracy == EXACT)
    return {
        "layers": np.uint8(255 * np.concatenate([inputs, alpha[None].clip(0, 1)]) + 0.5),
        "accuracy": np.array(accuracy),
        "is_alpha_exact": np.array(is_alpha_exact),
    }


def _generate_composite_example(sources: SourceSampler, models: Models, rng: Rng) -> Sample:
    image, alpha = generate_image(sources, rng)
    mask, accuracy = sample_generated_mask(image, alpha, rng)
    if rng.random() < 0.05:
        area, value = sample_user_edit(mask, rng), rng.random() < 0.3
        mask, alpha = np.where(area, value, mask), np.where(area, np.float32(value), alpha)
    return _build_example(models, image, mask, alpha, accuracy, is_alpha_exact=True)


def _generate_refined_example(crop_paths: list[Path], models: Models, rng: Rng) -> Sample:
    """The refiner's own mask, resized as the library resizes it."""
    kind, inputs, alpha = sample_crop(crop_paths, rng)
    (logits,) = models.load_session("refiner").run(None, {"pixels": inputs[None]})
    scale = rng.uniform(0.5, 0.9) if kind == "subject" else rng.uniform(0.6, 1.3)
    image = to_uint8(np.ascontiguousarray(np.moveaxis(inputs[:3], 0, -1)), 255)
    image, logits, alpha = _resize_layers([image, logits[0, 0].clip(-3, 3), alpha], scale)
    return _build_example(models, image, logits > 0, alpha, CLOSE, kind not in PHOTO_KINDS)


def _generate_photo_example(
    sources: SourceSampler, models: Models, accuracy: int, rng: Rng
) -> Sample:
    """A photo with a person's mask or, if ``accuracy`` is rough, with the library's figure."""
    paths = sources.photos[rng.choice(PHOTO_KINDS, p=[0.75, 0.25])]
    path = paths[rng.integers(len(paths))]
    image, alpha = read_array(path, "RGB"), read_alpha(path)
    if rng.random() < 0.35 and alpha.size < 250_000:  # a large photo's figure is upsampled
        image, alpha = _resize_layers([image, alpha], rng.uniform(1.3, 4))
    mask = alpha > 0.5
    if accuracy == ROUGH:
        segmenter, cues = Segmenter.from_models(models), rng.choice(["objects", "learned"])
        features = segmenter.encode_image(normalize_image(image, None, None, None), str(cues))
        mask = segmenter.segment_features(features).figure
    blocks = downsample_to_blocks(convert_to_rgba(image), mask)
    alpha = cv2.resize(alpha, blocks.mask.shape[::-1], interpolation=cv2.INTER_AREA)
    image = blocks.white_level * np.moveaxis(blocks.rgb, 0, -1)
    return _build_example(models, image, blocks.mask, alpha, accuracy, is_alpha_exact=False)


def cache_edge_examples(
    data_directory: Path, run_directory: Path, models: Models, composite_count: int
) -> dict[str, list[Path]]:
    """Return the paths of each kind of example. Their counts follow ``composite_count``."""
    sources = SourceSampler(data_directory)
    crop_paths = cache_crops(sources, models, run_directory, composite_count // 6 + 1)
    generators = {
        "figure": (partial(_generate_photo_example, sources, models, ROUGH), 16),
        "labelled": (partial(_generate_photo_example, sources, models, CLOSE), 10),
        "refined": (partial(_generate_refined_example, crop_paths, models), 5),
        "composite": (partial(_generate_composite_example, sources, models), 1),
    }
    return {
        name: cache_examples(run_directory / "edges" / name, composite_count // ratio + 1, generate)
        for name, (generate, ratio) in generators.items()
    }
