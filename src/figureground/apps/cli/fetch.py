"""Download the weights that the default cue for photos needs.

The weights (88 MB) are downloaded from Hugging Face once. For an offline machine, copy them to a
directory with --to, and set FIGUREGROUND_BACKBONE to that directory there.

examples:
  figureground fetch
  figureground fetch --to models/
"""

import argparse
import shutil
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--to", type=Path, metavar="DIR", help="also copy them to this directory")


def run(to: Path | None) -> None:
    from figureground.models.download import fetch_weights

    path = fetch_weights()
    if to and to.resolve() != path.parent.resolve():
        to.mkdir(parents=True, exist_ok=True)
        path = Path(shutil.copyfile(path, to / path.name))
    print(path)
