"""The refiner's training images: crops of labelled photos, and generated ones with exact alpha."""

from pathlib import Path

import cv2
import numpy as np

from benchmarks.datasets import read_array
from training.refiner.composites import CompositeGenerator, read_alpha
from training.rendering import Rng, apply_camera_effects, blur_image, sample_log_uniform

#: The kinds whose labels people drew, with a hard outline that may be a pixel or two off.
PHOTO_KINDS = ("subject", "frame")
_PROBABILITIES = {
    "subject": 0.5,
    "frame": 0.1,
    "composite": 0.32,
    "matte": 0.08,
}
#: The crop shapes, which all have about the library's working area.
_SHAPES = ((320, 608), (384, 512), (448, 448), (512, 384), (608, 320))


class SourceSampler:
    def __init__(self, data_directory: Path) -> None:
        def list_photos(name: str, suffix: str = "webp") -> list[Path]:
            return sorted((data_directory / name / "train").glob(f"*.{suffix}"))

        self.photos = {"subject": list_photos("subjects"), "frame": list_photos("edges")}
        backgrounds = list_photos("rooms") + 3 * (
            list_photos("objects") + list_photos("bsds", "jpg")
        )
        self.composites = CompositeGenerator(
            self.photos["subject"], backgrounds, list_photos("mattes")
        )

    def sample_source(self, rng: Rng) -> tuple[str, np.ndarray, np.ndarray]:
        """Return a random kind of source, a uint8 image of that kind, and its alpha."""
        kind = str(rng.choice(list(_PROBABILITIES), p=list(_PROBABILITIES.values())))
        if kind in PHOTO_KINDS:
            path = self.photos[kind][rng.integers(len(self.photos[kind]))]
            image, alpha = _crop_to_subject(
                read_array(path, "RGB"), blur_image(read_alpha(path), 0.45), rng
            )
            return kind, image, alpha
        generate, camera_probability = {
            "composite": (self.composites.generate_subject, 0.7),
            "matte": (self.composites.generate_matte, 0.3),
        }[kind]
        image, alpha = generate(_SHAPES[rng.integers(len(_SHAPES))], rng)
        return kind, apply_camera_effects(image, rng, camera_probability), alpha


def _crop_to_subject(image: np.ndarray, alpha: np.ndarray, rng: Rng) -> list[np.ndarray]:
    """Crop both around the subject, as the library does, with random variation."""
    left, top, width, height = cv2.boundingRect(np.uint8(alpha > 0.5))
    size = np.array([width, height])
    margin = rng.uniform(0.05, 0.25, (2, 2)) * np.sqrt(size.prod()) + 8
    start = np.maximum((left, top) - margin[0], 0)
    stop = np.minimum((left, top) + size + margin[1], alpha.shape[::-1])
    centre, size = (start + stop) / 2, (stop - start) * np.exp(rng.normal(0, 0.06, 2))
    shape = min(_SHAPES, key=lambda shape: abs(np.log(shape[1] / shape[0] * size[1] / size[0])))
    if rng.random() < 0.2:  # without enlargement, for edges as sharp as a large photo's
        size = np.maximum(size, np.array(shape[::-1]) * sample_log_uniform(0.85, 1.3, rng))
    elif rng.random() < 0.1:
        size, centre = 0.65 * size, centre + size * rng.uniform(-0.17, 0.17, 2)
    step = size / shape[::-1]
    if step.min() > 1.2:
        image, alpha = (blur_image(layer, 0.4 * step.min()) for layer in (image, alpha))
    angle = rng.normal(0, 0.12) * (rng.random() < 0.5)
    matrix = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * step
    matrix = np.column_stack([matrix, centre - matrix @ shape[::-1] / 2])
    return [
        cv2.warpAffine(
            layer, matrix, shape[::-1], None, method | cv2.WARP_INVERSE_MAP, cv2.BORDER_REFLECT
        )
        for layer, method in ((image, cv2.INTER_CUBIC), (alpha, cv2.INTER_LINEAR))
    ]
