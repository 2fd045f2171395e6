"""Compute and plot the results of the two papers.

example:
  figureground paper -o figures
"""

import argparse
from pathlib import Path

from figureground.apps.cli.common import add_force_argument, write_output_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("figures"), metavar="DIR", help="default: figures"
    )
    add_force_argument(parser)


def run(output: Path, force: bool) -> None:
    from figureground.papers.figures import render_all_figures

    write_output_files(
        {output / name: content for name, content in render_all_figures().items()}, force
    )
