"""Cut the hierarchy of a stored scene at another level, without solving again.

examples:
  figureground cut out/photo/scene.npz --n-segments 12 -o twelve.png
  figureground cut out/photo --threshold 0.3 -o finer.png
"""

import argparse
from pathlib import Path

from figureground.apps.cli.common import add_force_argument, parse_positive_integer, write_map_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scene", type=Path, help="a scene.npz, or the directory that contains it")
    level = parser.add_mutually_exclusive_group(required=True)
    level.add_argument("-n", "--n-segments", type=parse_positive_integer, metavar="N")
    level.add_argument(
        "--threshold", type=float, help="keep boundaries stronger than this, from 0 to 1"
    )
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="a .png or .tif file, or a directory"
    )
    add_force_argument(parser)


def run(
    scene: Path, n_segments: int | None, threshold: float | None, output: Path, force: bool
) -> None:
    from figureground.io.outputs import encode_map_file
    from figureground.pipeline.scene import load

    labels = load(scene / "scene.npz" if scene.is_dir() else scene).cut(n_segments, threshold)
    write_map_file(output, *encode_map_file("labels", labels), force)
