"""Labelled and generated images, each with the labels that it has."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter, ImageOps
from scipy import ndimage

from training import augment, photos, scenes
from training.rendering import Rng

IGNORED_LABEL = 255


@dataclass
class Source:
    """Label maps may have a lower resolution than the image."""

    image: Image.Image
    figure: np.ndarray | None = None  #: bool
    objects: np.ndarray | None = None  #: 0, an object's number, or IGNORED_LABEL
    segmentations: np.ndarray | None = None  #: (labellers, rows, columns)
    distance: np.ndarray | None = None
    #: A segmentation, and the probability that its region j occludes k; NaN where unknown.
    occlusion: tuple[np.ndarray, np.ndarray] | None = None


def list_training_photos(data_directory: Path, name: str) -> list[Path]:
    paths = sorted((data_directory / name / "train").glob("*.webp"))
    if name == "objects":
        del paths[::6]  # held out, so that constants can be fitted on unseen photos
    return paths


def _read_labelled_photo(path: Path) -> tuple[Image.Image, np.ndarray]:
    return Image.open(path).convert("RGB"), np.asarray(Image.open(path.with_suffix(".png")))


def _choose_path(paths: list[Path], rng: Rng) -> Path:
    return paths[rng.integers(len(paths))]


class SourceSampler:
    def __init__(self, data_directory: Path, teacher_directory: Path) -> None:
        self.subjects, self.objects, self.rooms = (
            list_training_photos(data_directory, name) for name in ("subjects", "objects", "rooms")
        )
        self.teacher_directory = teacher_directory
        self.crowds = [
            path for path in self.subjects + self.rooms if self._read_teacher_labels(path).any()
        ]
        self.bsds = photos.load_training_photos(data_directory / "bsds")
        self.textures = scenes.extract_textures(self.bsds)

    def _read_teacher_labels(self, path: Path) -> np.ndarray:
        return np.asarray(Image.open(self.teacher_directory / f"{path.stem}.png"))

    def _load_subject(self, path: Path) -> Source:
        """Where the teacher found fewer than two objects, each part of the subject is one."""
        (image, figure), labels = _read_labelled_photo(path), self._read_teacher_labels(path)
        if labels.any():
            return Source(image, figure, np.where(figure & (labels == 0), IGNORED_LABEL, labels))
        parts = ndimage.label(ndimage.maximum_filter(figure, 15))[0]
        return Source(image, figure, parts.clip(0, IGNORED_LABEL) * figure)

    def _load_room(self, path: Path) -> Source:
        (image, distance), labels = _read_labelled_photo(path), self._read_teacher_labels(path)
        return Source(image, objects=labels if labels.any() else None, distance=distance)

    def sample_subject(self, rng: Rng) -> Source:
        return self._load_subject(_choose_path(self.subjects, rng))

    def sample_room(self, rng: Rng) -> Source:
        return self._load_room(_choose_path(self.rooms, rng))

    def sample_crowd(self, rng: Rng) -> Source:
        """A subject or a room in which the teacher found several objects."""
        path = _choose_path(self.crowds or self.subjects, rng)
        return (
            self._load_room(path)
            if path.parent == self.rooms[0].parent
            else self._load_subject(path)
        )

    def sample_objects(self, rng: Rng) -> Source:
        image, labels = _read_labelled_photo(_choose_path(self.objects, rng))
        return Source(image, objects=labels)

    def sample_segments(self, rng: Rng) -> Source:
        photo = self.bsds[rng.integers(len(self.bsds))]
        occlusion = photo.regions, photo.occlusion
        return Source(
            Image.fromarray(photo.image), segmentations=photo.segmentations, occlusion=occlusion
        )

    def generate_group(self, rng: Rng) -> Source:
        """Subjects of one class, pasted over each other. Files of a class have adjacent names."""
        first_index = rng.integers(len(self.subjects))
        image, mask = _read_labelled_photo(self.subjects[first_index])
        labels = mask.astype(np.uint8)
        for label in range(2, rng.integers(3, 6)):
            cutout = self._load_cutout(first_index + rng.integers(1, 12))
            scale = rng.uniform(0.3, 0.7) * min(image.size) / np.sqrt(np.prod(cutout.size))
            centre = rng.uniform(0.15, 0.85, 2) * image.size
            labels[_paste_cutout(image, cutout, scale, centre)] = label
        rank = np.arange(labels.max() + 1)
        occlusion = np.where(rank[:, None] == rank, np.nan, rank[:, None] > rank)
        return Source(image, objects=labels, occlusion=(labels, occlusion))

    def generate_collection(self, rng: Rng) -> Source:
        """Many similar objects on a surface, such as coins. All of them are the subject."""
        size, first_index = (400, int(rng.integers(280, 420))), rng.integers(len(self.subjects))
        texture = self._sample_texture(rng).resize(size, Image.Resampling.BICUBIC)
        colour = Image.new("RGB", size, tuple(rng.integers(-20, 20, 3) + rng.integers(20, 236)))
        image, labels = Image.blend(colour, texture, rng.random()), np.zeros(size[::-1], np.uint8)
        cutouts = [self._load_cutout(first_index + index) for index in range(rng.choice([1, 2, 6]))]
        if rng.random() < 0.4:
            disc = ImageOps.invert(Image.radial_gradient("L")).point(
                lambda value: 255 * (value > 80)
            )
            white = Image.merge("RGBA", [disc] * 4)
            discs = (
                Image.merge("RGBA", (*cutout.resize(disc.size).split()[:3], disc))
                for cutout in cutouts
            )
            cutouts = [Image.blend(cutout, white, 0.25) for cutout in discs]
        column_count, occupancy, jitter = (
            rng.integers(2, 9),
            rng.uniform(0.6, 1.3),
            rng.uniform(0.02, 0.2),
        )
        step, max_angle = size[0] / column_count, rng.choice([10, 180])
        slots = np.argwhere(rng.random((column_count, int(size[1] / step + 0.3))) < occupancy)
        for label, slot in enumerate(slots, 1):
            cutout = cutouts[rng.integers(len(cutouts))]
            scale = step * rng.uniform(0.6, 0.95) / max(cutout.size)
            cutout = cutout.rotate(
                rng.uniform(-max_angle, max_angle), Image.Resampling.BILINEAR, expand=True
            )
            labels[
                _paste_cutout(image, cutout, scale, (slot + rng.normal(0.5, jitter, 2)) * step)
            ] = label
        return Source(image, labels > 0, labels)

    def generate_drawing(self, rng: Rng) -> Source:
        scene = augment.degrade_image(scenes.generate_shape_scene(320, self.textures, rng), rng)
        labels, occlusion = scene.regions.astype(np.uint8), (scene.regions, scene.occlusion)
        return Source(Image.fromarray(scene.image), labels > 0, labels, occlusion=occlusion)

    def generate_blank(self, rng: Rng) -> Source:
        """A texture with no subject."""
        image = self._sample_texture(rng)
        labels = np.zeros(image.size[::-1], np.uint8)
        return Source(image, labels > 0, labels)

    def _sample_texture(self, rng: Rng) -> Image.Image:
        return Image.fromarray(self.textures[rng.integers(len(self.textures))])

    def _load_cutout(self, index: int) -> Image.Image:
        """The largest connected part of a subject, as RGBA."""
        image, mask = _read_labelled_photo(self.subjects[index % len(self.subjects)])
        parts, count = ndimage.label(mask)
        alpha = Image.fromarray(parts == np.bincount(parts[mask], minlength=count + 1).argmax())
        return Image.merge("RGBA", (*image.split(), alpha.convert("L"))).crop(alpha.getbbox())


def _paste_cutout(
    image: Image.Image, cutout: Image.Image, scale: float, centre: np.ndarray
) -> np.ndarray:
    """Paste with a soft edge, and return the bool mask of the covered pixels."""
    size = [max(2, round(side * scale)) for side in cutout.size]
    corner = tuple((centre - np.divide(size, 2)).astype(int))
    alpha = cutout.getchannel("A").resize(size).filter(ImageFilter.GaussianBlur(0.7))
    image.paste(cutout.convert("RGB").resize(size), corner, alpha)
    canvas = Image.new("L", image.size)
    canvas.paste(alpha, corner)
    return np.asarray(canvas) > 127
