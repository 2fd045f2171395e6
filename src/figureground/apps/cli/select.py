"""Correct the subject of a stored result, and write its mask and cut-out at full size.

The selection starts as the stored figure. It starts empty with --new or --box, or if there is no
click and the first step is --add. The box and the clicks apply first, then each --add and --remove
in order. Positions count from 0; in a volume they start with the slice.

A PART is one of:
  figure           the stored figure
  object:1,3       those objects
  segment:4,7      those labels of labels.png; after --seeds, those scribbles
  segment:4,7@40   those segments of a cut into 40

examples:
  figureground select out/photo --include 120,300 --exclude 40,310
  figureground select out/photo --new --include 45,90 -o cup
  figureground select out/photo --box 50,80,400,520 -o dog
  figureground select out/photo --add object:1,2 --remove segment:17@40
"""

import argparse
import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from figureground.apps.cli.common import add_force_argument, print_error, write_output_files

if TYPE_CHECKING:
    from figureground.io.manifest import Manifest
    from figureground.pipeline.scene import Scene
    from figureground.runtime.arrays import Array

type Coordinates = tuple[int, ...]


class Step(NamedTuple):
    """One PART of --add or --remove."""

    is_addition: bool
    kind: str  #: "figure", "object" or "segment"
    labels: tuple[int, ...] = ()
    n_segments: int | None = None  #: the size of the cut that ``labels`` refer to


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("result", type=Path, help="an image's output directory, or a scene.npz")
    add_list = partial(add, action="extend", nargs="+", default=[])
    add_clicks = partial(add_list, type=_parse_integers, metavar="ROW,COL")
    add_clicks("--include", help="a point inside an area to add")
    add_clicks("--exclude", help="a point inside an area to remove")
    add("--new", action="store_true", help="start from an empty selection, not from the figure")
    add("--box", type=_parse_integers, metavar="TOP,LEFT,BOTTOM,RIGHT", help="a subject's box")
    add_steps = partial(add_list, dest="steps", metavar="PART")
    add_steps("--add", type=partial(_parse_step, True), help="add this to the selection")
    add_steps("--remove", type=partial(_parse_step, False), help="remove this from the selection")
    add("--image", type=Path, metavar="FILE", help="the photo, if it has moved")
    add(
        "-o", "--output", type=Path, metavar="DIR",
        help="default: a new subdirectory of the result, named selection",
    )  # fmt: skip
    add_force_argument(parser)


def run(
    result: Path, include: list[Coordinates], exclude: list[Coordinates], new: bool,
    box: Coordinates | None, steps: list[Step], image: Path | None, output: Path | None,
    force: bool,
) -> None:  # fmt: skip
    from figureground.io.manifest import iter_numbered_paths
    from figureground.io.outputs import encode_map_file
    from figureground.pipeline.scene import load

    if output and output.suffix.lower() in (".png", ".tif", ".tiff"):
        raise ValueError(
            f"--output must be a directory, for the mask and the cut-out; got {output}"
        )
    scene_path = result / "scene.npz" if result.is_dir() else result
    scene, result_directory = load(scene_path), scene_path.parent
    has_clicks = bool(include or exclude)
    starts_empty = bool(new or box or (steps and steps[0].is_addition and not has_clicks))
    mask = scene.figure & (not starts_empty)
    if has_clicks or box:
        mask = scene.select(include, exclude, box, mask=mask)
        if not starts_empty and (mask == scene.figure).all():
            print_error(
                "the clicks agree with the stored figure, so they changed nothing; "
                "pass --new to select only what --include points at"
            )
    for step in steps:
        part = _render_part(scene, step)
        mask = mask | part if step.is_addition else mask & ~part
    if not mask.any():
        raise ValueError("the selection is empty, so nothing was written")
    files = dict([encode_map_file("mask", mask.astype("uint8") * 255)])
    try:
        files["cutout.png"] = _encode_cutout(mask, scene, image, result_directory)
    except ValueError as error:
        if image:
            raise
        print_error(f"writing only the mask: {error}")
    output = output or next(
        path for path in iter_numbered_paths(result_directory / "selection") if not path.exists()
    )
    write_output_files({output / name: content for name, content in files.items()}, force)


def _parse_integers(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"-?\d+(, ?-?\d+)*", text):
        raise argparse.ArgumentTypeError(f"must be integers such as 120,300; got {text!r}")
    return tuple(map(int, text.split(",")))


def _parse_step(is_addition: bool, text: str) -> Step:
    if text == "figure":
        return Step(is_addition, text)
    if not re.fullmatch(r"object:\d+(,\d+)*|segment:\d+(,\d+)*(@[1-9]\d*)?", text):
        raise argparse.ArgumentTypeError(
            f"must have the form figure, object:1,3, segment:4 or segment:4@40; got {text!r}"
        )
    kind, labels, *n_segments = re.split("[:@]", text)
    return Step(is_addition, kind, _parse_integers(labels), *map(int, n_segments))


def _render_part(scene: Scene, step: Step) -> Array:
    """Return the bool mask of the part that ``step`` names."""
    import numpy as np

    from figureground.pipeline.scene import cut_tree
    from figureground.runtime.arrays import map_labels_to_values

    if step.kind == "figure":
        return scene.figure
    if step.kind == "object":
        superpixel_labels = scene.atom_objects
    elif step.n_segments:
        superpixel_labels = cut_tree(scene.tree, step.n_segments, None) + 1
    else:
        superpixel_labels = scene.atom_labels
    valid = set(superpixel_labels.tolist()) - {0}
    if invalid := set(step.labels) - valid:
        detail = f"they run from {min(valid)} to {max(valid)}" if valid else "the scene has none"
        raise ValueError(f"there is no {step.kind} {min(invalid)}: {detail}")
    return map_labels_to_values(np.isin(superpixel_labels, step.labels), scene.atoms)


def _encode_cutout(mask: Array, scene: Scene, image: Path | None, result_directory: Path) -> bytes:
    from figureground.api.cutout import cutout
    from figureground.io.images.png import encode_png
    from figureground.io.images.reader import read_rgba
    from figureground.io.manifest import read_manifest

    if mask.ndim != 2:
        raise ValueError("a volume has no cut-out")
    manifest = read_manifest(result_directory)
    source = image or _find_source_image(result_directory, manifest)
    rgba, profile = read_rgba(source, manifest.channel_axis if manifest else None)
    return encode_png(cutout(rgba, mask, scene=scene), profile)


def _find_source_image(result_directory: Path, manifest: Manifest | None) -> Path:
    """Return the input that the manifest names, after checking that it is unchanged."""
    from figureground.io.manifest import compute_digest

    if not manifest:
        raise ValueError(f"{result_directory} has no manifest that names the photo; pass --image")
    source: Path = (result_directory / manifest.source).resolve()
    if not source.is_file():
        raise FileNotFoundError(f"{source} no longer exists; pass the photo with --image")
    if manifest.source_digest not in (None, compute_digest(source)):
        raise RuntimeError(f"{source} has changed: segment it again, or pass it with --image")
    return source
