"""Find a circle, an ellipse, a rectangle or any template, or else the most regular object.

A directory gets mask.png, labels.png, overview.png and shapes.csv; a .png file gets the mask.

examples:
  figureground shape coins.jpg -o out --shape circle --all
  figureground shape parts.jpg -o mask.png --shape bracket.png
  figureground shape bars.png -o mask.png -t 0.6 --orientation vertical
"""

import argparse
from pathlib import Path

from figureground.apps.cli.common import (
    add_force_argument,
    is_map_file,
    parse_positive_integer,
    print_error,
    write_map_file,
    write_output_files,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, add_count = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("image", type=Path)
    add("-o", "--output", type=Path, required=True, help="a .png file, or a directory")
    add(
        "--shape", help="circle, ellipse, rectangle, or an image of the shape on a plain background"
    )
    add_count(
        "-n",
        "--max-count",
        type=parse_positive_integer,
        default=1,
        help="the number of instances to keep (default: 1)",
    )
    add_count(
        "--all", dest="max_count", action="store_const", const=None, help="keep every instance"
    )
    add("--min-score", type=float, help="omit instances with a lower score, from 0 to 1")
    add("-t", "--t", type=float, help="from 0 (regions only) to 1 (boundaries only)")
    add(
        "--orientation",
        help="without --shape, prefer outlines that are vertical, horizontal, or at these degrees",
    )
    add_force_argument(parser)


def run(
    image: Path, output: Path, shape: str | None, max_count: int | None, min_score: float | None,
    t: float | None, orientation: str | None, force: bool,
) -> None:  # fmt: skip
    from figureground.api.shape import DEFAULT_T, find_shapes
    from figureground.io.shapes import encode_shape_files, encode_shape_mask, read_shape_argument

    shapes = find_shapes(
        image,
        None if shape is None else read_shape_argument(shape),
        t=DEFAULT_T if t is None else t,
        orientation=orientation,
        min_score=min_score,
        max_count=max_count,
    )
    if is_map_file(output):
        write_map_file(output, *encode_shape_mask(shapes), force)
    else:
        files = encode_shape_files(shapes)
        write_output_files({output / name: content for name, content in files.items()}, force)
    if not len(shapes):
        print_error(f"{image}: no instance was found, so the mask is empty")
