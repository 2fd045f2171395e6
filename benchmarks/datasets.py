"""Readers for the public datasets and their labels."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import loadmat


def read_array(path: Path, mode: str | None = None) -> np.ndarray:
    """Read an image file, converted to the Pillow ``mode`` if one is given."""
    return np.asarray(Image.open(path).convert(mode) if mode else Image.open(path))


def list_labelled_photos(directory: Path) -> list[tuple[Path, Path]]:
    """Return (photo path, path of its PNG labels) for each photo in ``directory``."""
    photo_paths = (path for path in sorted(directory.iterdir()) if path.suffix != ".png")
    return [(path, path.with_suffix(".png")) for path in photo_paths]


def load_cell_images(directory: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the RGB image and the instance labels of each sample in ``directory``."""
    for image_path, labels_path in list_labelled_photos(directory):
        yield read_array(image_path, "RGB"), read_array(labels_path)


def load_annotations(path: Path) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return every annotator's segmentation and boundary map from a BSDS ``.mat`` file."""
    annotations = loadmat(path)["groundTruth"][0]
    return (
        [annotation["Segmentation"][0, 0] for annotation in annotations],
        [annotation["Boundaries"][0, 0].astype(bool) for annotation in annotations],
    )


def split_ownership_photos(bsds_directory: Path) -> tuple[list[str], list[str]]:
    """Return the names of the networks' training photos, and of every fifth, which is held out."""
    names = sorted(path.stem for path in (bsds_directory / "ownership").glob("*.npz"))
    held_out = names[4::5]
    return [name for name in names if name not in held_out], held_out


def load_ownership_pairs(
    bsds_directory: Path, name: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a photo's regions, and the front and back region of each labelled pixel edge."""
    with np.load(bsds_directory / "ownership" / f"{name}.npz") as stored:
        regions, annotations = stored["seg"].astype(int), stored["fg"]
    front_regions, back_regions = [], []
    for sides in annotations:
        for first, second in ((np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:-1], np.s_[1:])):
            for front, back in ((first, second), (second, first)):
                is_labelled = (sides[front] == 1) & (sides[back] == -1)
                is_labelled &= regions[front] != regions[back]
                front_regions.append(regions[front][is_labelled])
                back_regions.append(regions[back][is_labelled])
    return regions, np.concatenate(front_regions), np.concatenate(back_regions)
