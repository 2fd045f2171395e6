"""Cut-outs beside their peers: python -m benchmarks.cutouts DATA [PART...] [--isnet FILE]"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import distance_transform_edt

import figureground as fg
from benchmarks.datasets import list_labelled_photos, read_array
from benchmarks.harness import measure_in_subprocess, measure_warm_seconds, print_table
from benchmarks.metrics import compute_iou
from benchmarks.problems import save_large_photo
from figureground.models.sessions import create_session, get_inference_thread_count

#: A function from RGB pixels to alpha in [0, 1].
type Method = Callable[[np.ndarray], np.ndarray]

_TRIMAP_RADIUS = 10


def predict_default_alpha(image: np.ndarray) -> np.ndarray:
    return fg.cutout(image)[..., 3] / 255


def predict_two_call_alpha(image: np.ndarray) -> np.ndarray:
    return fg.cutout(image, fg.segment(image).figure)[..., 3] / 255


def load_isnet(path: Path) -> Method:
    session = create_session(path, get_inference_thread_count())

    def predict_alpha(image: np.ndarray) -> np.ndarray:
        resized = Image.fromarray(image).resize((1024, 1024), Image.Resampling.BILINEAR)
        pixels = (np.moveaxis(np.asarray(resized, np.float32), -1, 0)[None] - 128) / 256
        alpha = Image.fromarray(session.run(None, {"input": pixels})[0][0, 0])
        return np.asarray(alpha.resize(image.shape[1::-1], Image.Resampling.BILINEAR))

    return predict_alpha


def compute_boundary_iou(predicted: np.ndarray, truth: np.ndarray) -> float:
    """The IoU of each mask's pixels near its own outline. The image's frame is no outline."""
    width = max(2, 0.005 * np.hypot(*truth.shape))
    bands = (
        mask & (distance_transform_edt(mask) <= width) & ~mask.all() for mask in (predicted, truth)
    )
    return compute_iou(*bands)


def build_trimap(mask: np.ndarray) -> np.ndarray:
    distance = np.where(mask, distance_transform_edt(mask), distance_transform_edt(~mask))
    return np.where(distance > _TRIMAP_RADIUS, mask, 0.5)


def _load_photos(directory: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    pairs = list_labelled_photos(directory)
    return [
        (read_array(photo, "RGB"), read_array(labels, "L") / 255)
        for photo, labels in pairs
        if photo.is_file()
    ]


def measure_outlines(name: str, data_directory: Path, methods: list[Method]):
    scores = []
    for image, truth in _load_photos(data_directory / name / "val"):
        masks = [method(image) > 0.5 for method in methods]
        scores.append(
            [
                [score(mask, truth > 0.5) for mask in masks]
                for score in (compute_iou, compute_boundary_iou)
            ]
        )
    ious, boundary_ious = np.mean(scores, axis=0)
    yield f"IoU, {name}", *ious
    yield f"Boundary IoU, {name}", *boundary_ious


def measure_alpha(data_directory: Path, methods: list[Method]):
    from pymatting import estimate_alpha_cf  # imported late, because it compiles on import

    errors, relative_errors = [], []
    for image, truth in _load_photos(data_directory / "mattes"):
        errors.append([abs(method(image) - truth).mean() for method in methods])
        mask = truth > 0.5
        alphas = (
            fg.cutout(image, mask)[..., 3] / 255,
            estimate_alpha_cf(image / 255, build_trimap(mask)),
        )
        relative_errors.append(
            [np.mean((alpha - truth) ** 2) / np.mean((mask - truth) ** 2) for alpha in alphas]
        )
    yield "Alpha error from the photo alone", *np.median(errors, axis=0)
    ours, closed_form = np.median(relative_errors, axis=0)
    yield f"Squared error from the true mask, over the mask's (pymatting {closed_form:.3f})", ours


def measure_speed(data_directory: Path, methods: list[Method]):
    images = [image for image, _ in _load_photos(data_directory / "subjects/val")[::25]]
    seconds = [
        [measure_warm_seconds(partial(method, image)) for method in methods] for image in images
    ]
    yield "Seconds for segment and cutout, small photos", *np.mean(seconds, axis=0)
    small_path = data_directory / "mattes/GT23.webp"
    with tempfile.TemporaryDirectory() as directory:
        large_path = save_large_photo(small_path, Path(directory, "large.jpg"))
        for name, path in (("0.5", small_path), ("12", large_path)):
            setup = (
                f"from PIL import Image; image = np.asarray(Image.open({str(path)!r}))\n"
                "mask = fg.segment(image).figure; fg.cutout(image)"
            )
            for statement in (
                "fg.cutout(image, mask)",
                "fg.cutout(image)",
            ):
                seconds, megabytes = measure_in_subprocess(setup, statement, run_count=5)
                yield f"Seconds for `{statement}`, {name} megapixels ({megabytes:.0f} MB)", seconds


PARTS = {
    "subjects": partial(measure_outlines, "subjects"),
    "edges": partial(measure_outlines, "edges"),
    "alpha": measure_alpha,
    "speed": measure_speed,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", choices=PARTS)
    parser.add_argument("--isnet", type=Path, help="IS-Net's ONNX file")
    options = parser.parse_args()
    methods = {"Default": predict_default_alpha, "Two calls": predict_two_call_alpha}
    if options.isnet:
        methods["IS-Net"] = load_isnet(options.isnet)
    parts = (PARTS[name](options.data, list(methods.values())) for name in options.parts or PARTS)
    print_table(["Measure", *methods], (row for part in parts for row in part))
