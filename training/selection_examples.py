"""Scenes, target masks and incorrect initial masks for the simulated users of ``select``."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

import figureground as fg
from benchmarks.datasets import list_labelled_photos, read_array
from benchmarks.metrics import IGNORED_LABEL, compute_bounding_box
from benchmarks.scenes import generate_overlapping_shapes
from figureground.imaging.normalize import normalize_image
from figureground.pipeline.segmenter import Segmenter

type SampleKind = Literal["subject", "objects", "plain"]


class Sample(NamedTuple):
    """A cached scene. The PNG file beside it holds 0, an instance's label, or ``IGNORED_LABEL``."""

    path: Path
    kind: SampleKind
    weight: float


class Task(NamedTuple):
    """A user wants ``target``, and starts from ``initial_mask`` or, if it is None, from a box."""

    scene: fg.Scene
    target: np.ndarray
    is_scored: np.ndarray
    initial_mask: np.ndarray | None
    click_count: int = 0
    weight: float = 1
    #: The probability that a click is at a random depth in the error, not at its deepest point.
    random_click_probability: float = 0.3


def cache_samples(
    segmenter: Segmenter, data_directory: Path, cache_directory: Path, synthetic_count: int
) -> list[Sample]:
    """Segment each training image whose scene is not yet in ``cache_directory``."""
    cache_directory.mkdir(parents=True, exist_ok=True)
    samples = []
    for name, kind, weight, cues, image, labels in _list_images(data_directory, synthetic_count):
        if not (path := cache_directory / f"{name}.npz").exists():
            features = segmenter.encode_image(normalize_image(image, None, None, None), cues)
            Image.fromarray(labels.astype(np.uint8)).save(path.with_suffix(".png"))
            segmenter.segment_features(features).save(path)
        samples.append(Sample(path, kind, weight))
    return samples


def _list_images(data_directory: Path, synthetic_count: int) -> Iterator[tuple]:
    """Yield (name, kind, weight, cues, image, labels).

    The object networks make smaller errors on their training photos than on a user's. So subject
    photos are also recoloured, and video frames are added. Every sixth object photo
    is held out from the networks, and has a larger weight.
    """
    subjects = list_labelled_photos(data_directory / "subjects/train")[::8]
    for index, (photo_path, mask_path) in enumerate(subjects):
        image, mask = read_array(photo_path, "RGB"), read_array(mask_path) > 0
        rng = np.random.default_rng(index)
        if index % 3:
            image, mask = image[:, ::-1, rng.permutation(3)], mask[:, ::-1]
        cues = "learned" if index % 6 == 5 else "objects"
        yield f"subject-{index}", "subject", 1, cues, image, mask
    for photo_path, mask_path in list_labelled_photos(data_directory / "edges/train"):
        photo = Image.open(photo_path).convert("RGB")
        photo.thumbnail((480, 480), Image.Resampling.LANCZOS)
        mask = np.asarray(Image.open(mask_path).resize(photo.size, Image.Resampling.NEAREST)) > 0
        yield f"frame-{photo_path.stem}", "subject", 1, "objects", np.asarray(photo), mask
    objects = list_labelled_photos(data_directory / "objects/train")
    for index, (photo_path, labels_path) in enumerate(objects):
        image, labels = read_array(photo_path, "RGB"), read_array(labels_path)
        if index % 6:
            cues = "classic" if index % 12 == 1 else "objects"
            yield f"objects-{index}", "objects", 0.7, cues, image, labels
            continue
        yield f"objects-{index}", "objects", 2, "objects", image, labels
        yield f"objects-{index}-flipped", "objects", 2, "objects", image[:, ::-1], labels[:, ::-1]
    for seed in range(synthetic_count):
        step, cues = 1 + seed % 3, "learned" if seed % 5 else "classic"
        image, labels = (array[::step, ::step] for array in generate_overlapping_shapes(seed))
        yield f"drawing-{seed}", "plain", 0.7, cues, image, labels
    nuclei = list_labelled_photos(data_directory / "nuclei/train")[::16]
    for index, (image_path, labels_path) in enumerate(nuclei):
        labels = read_array(labels_path).clip(0, IGNORED_LABEL)
        yield f"nuclei-{index}", "plain", 1, "auto", read_array(image_path, "RGB"), labels


def generate_tasks(sample: Sample, rng: np.random.Generator) -> Iterator[Task]:
    scene, labels = fg.load(sample.path), read_array(sample.path.with_suffix(".png"))
    if sample.kind == "plain" and rng.random() < 0.2:  # as in a scene of format version 1
        scene = replace(scene, atom_colours=scene.atom_colours[:, :0])
    generate = _generate_subject_tasks if sample.kind == "subject" else _generate_instance_tasks
    for task in generate(scene, labels, sample.kind, rng):
        if task.target.any():
            yield task._replace(weight=task.weight * sample.weight)


def _generate_subject_tasks(scene, labels, kind, rng) -> Iterator[Task]:
    if not (target := labels > 0).any():
        return
    task = Task(scene, target, np.ones_like(target), scene.figure, click_count=3)
    yield task._replace(weight=1.5, random_click_probability=0)
    yield task._replace(initial_mask=_smooth_mask(scene.figure), random_click_probability=0.6)
    task, choice = task._replace(click_count=2, weight=0.7), rng.random()
    if choice < 0.4:
        mask = target if rng.random() < 0.5 else scene.figure
        yield task._replace(initial_mask=_corrupt_mask(mask, target, scene, rng))
    elif choice < 0.75:
        scene = _corrupt_figure(scene, rng)
        yield task._replace(scene=scene, initial_mask=scene.figure)
    else:
        yield task._replace(initial_mask=np.zeros_like(target), random_click_probability=0.6)
        yield task._replace(initial_mask=None, weight=0.4)


def _generate_instance_tasks(scene, labels, kind, rng) -> Iterator[Task]:
    areas = np.bincount(labels.ravel(), minlength=IGNORED_LABEL)[:IGNORED_LABEL]
    min_area = 0.01 * labels.size if kind == "objects" else 30
    if not len(instances := rng.permutation(np.flatnonzero(areas[1:] > min_area) + 1)):
        return
    task = Task(scene, labels > 0, labels != IGNORED_LABEL, np.zeros(labels.shape, bool), 3)
    # Correct the figure to whole instances, often with one instance more or fewer.
    is_target = np.bincount(labels[scene.figure], minlength=len(areas))[: len(areas)] > areas / 2
    is_target[0] = False
    is_target[instances[0]] ^= rng.random() < 0.6 or not is_target.any()
    target = np.isin(labels, np.flatnonzero(is_target))
    yield task._replace(target=target, initial_mask=scene.figure)
    if kind == "plain" and target.any():
        yield task._replace(target=target, initial_mask=_corrupt_mask(target, target, scene, rng))
    # Select one instance, by clicks and by a box.
    for index, instance in enumerate(instances[: 8 if kind == "objects" else 3]):
        yield task._replace(target=labels == instance, initial_mask=None)
        if index < (4 if kind == "objects" else 2):
            yield task._replace(target=labels == instance)
    # Select two separate instances, by clicks and by a box.
    first, second = labels == instances[0], labels == instances[-1]
    if not (ndimage.maximum_filter(first, 7) & second).any():
        yield task._replace(target=first | second, click_count=2, weight=0.5)
        top, left, bottom, right = compute_bounding_box(first | second)
        boxed_areas = np.bincount(labels[top:bottom, left:right].ravel(), minlength=len(areas))
        enclosed = instances[boxed_areas[instances] > 0.8 * areas[instances]]
        yield task._replace(target=np.isin(labels, enclosed), initial_mask=None, weight=0.5)
    # Select the largest segment of the background.
    if (background_areas := np.bincount(scene.labels[scene.objects == 0], minlength=1)).any():
        target = scene.labels == background_areas.argmax()
        weight = 1 if kind == "plain" else 0.2
        yield task._replace(target=target, click_count=1, weight=weight, random_click_probability=1)


def _smooth_mask(mask: np.ndarray) -> np.ndarray:
    """Return a mask whose outline does not follow the superpixels."""
    return ndimage.gaussian_filter(mask.astype(np.float32), 2) > 0.5


def _corrupt_mask(mask, target, scene, rng) -> np.ndarray:
    """Fill gaps, remove thin parts, and invert segments, ellipses and rectangles."""
    mask, side = mask.copy(), np.sqrt(target.sum())
    for operation in rng.integers(5, size=rng.integers(1, 4)):
        width = 2 * int(rng.uniform(1, 3 + side / 16)) + 1
        if operation == 0:
            mask = ndimage.minimum_filter(ndimage.maximum_filter(mask, width), width)
        elif operation == 1:
            mask = ndimage.maximum_filter(ndimage.minimum_filter(mask, width), width)
        elif operation == 2:
            segments = scene.cut(threshold=rng.uniform(0.05, 0.6))
            outline = ndimage.maximum_filter(target, 5) & ~ndimage.minimum_filter(target, 5)
            segment = segments == rng.choice(segments[outline]) if outline.any() else outline
            if segment.sum() < target.sum():
                mask[segment] = ~target[segment]
        else:
            centre = rng.choice(np.argwhere(target)) if operation == 3 else rng.integers(mask.shape)
            radii = side * np.exp(rng.uniform(-3, -1)) * rng.uniform(0.6, 1.4, 2) + 2
            y, x = (
                abs(np.arange(mask.shape[axis]) - centre[axis]) / radii[axis] for axis in (0, 1)
            )
            exponent = rng.choice([2, 20])
            mask[y[:, None] ** exponent + x**exponent < 1] = rng.random() < 0.6
    return mask


def _corrupt_figure(scene: fg.Scene, rng: np.random.Generator) -> fg.Scene:
    """Return a scene whose figure, and figure score, is wrong on one instance or one part."""
    graph, is_figure = scene._selector.scene, scene.atom_figure
    instances, pairs = graph.instances, graph.superpixels.pairs
    area = np.bincount(instances, graph.superpixels.size)
    is_adjacent = np.zeros(len(area), bool)
    is_adjacent[instances[pairs[np.not_equal(*is_figure[pairs.T])]]] = True
    is_object = np.bincount(instances, scene.atom_objects > 0) > 0
    is_small = area < 0.9 * graph.superpixels.size[is_figure].sum()
    weights = np.sqrt(area) * is_small * (2 * is_object + 0.3 * is_adjacent)
    if weights.any() and rng.random() < 0.7:
        is_inverted = instances == rng.choice(len(area), p=weights / weights.sum())
    elif is_figure.any():
        vectors = np.hstack([graph.embeddings, 5 * graph.colours])
        seed = rng.choice(np.flatnonzero(is_figure))
        distances = ((vectors - vectors[seed]) ** 2).sum(axis=1)
        distances += scene.atom_labels != scene.atom_labels[seed]
        threshold = np.quantile(distances[is_figure], rng.uniform(0.05, 0.35))
        is_inverted = is_figure & (distances < threshold)
    else:
        return scene
    is_figure, vectors = is_figure ^ is_inverted, scene.atom_vectors.copy()
    vectors[is_inverted, 0] = abs(is_figure[is_inverted] - 0.4 * rng.random() ** 2)
    return replace(scene, atom_figure=is_figure, atom_vectors=vectors)
