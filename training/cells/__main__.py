"""Train the cell network without one labelled set, and print its F1 on that set."""

import argparse
import shutil
from pathlib import Path

import numpy as np

from benchmarks.cell_images import compute_object_f1
from benchmarks.datasets import load_cell_images
from figureground.imaging.normalize import normalize_image
from figureground.models.sessions import BUNDLED_DIRECTORY
from figureground.models.store import Models
from figureground.pipeline.segmenter import Segmenter
from training.cells.train import train_cells
from training.stages import STAGES


def main() -> None:
    sizes = STAGES["cells"][1]
    parser = argparse.ArgumentParser(prog="python -m training.cells", description=__doc__)
    parser.add_argument("data", type=Path, help="directory of the datasets; see docs/model.md")
    parser.add_argument("excluded_set", choices=("tissue", "dic", "phase"))
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="checkpoint directory")
    for name, default in sizes.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=int, default=default, metavar="N")
    arguments = parser.parse_args()
    directory = arguments.runs / f"cells-without-{arguments.excluded_set}"
    shutil.copytree(BUNDLED_DIRECTORY, directory, dirs_exist_ok=True)
    options = {name: getattr(arguments, name) for name in (*sizes, "excluded_set")}
    train_cells(arguments.data, directory, directory, **options)
    segmenter, scores = Segmenter.from_models(Models(directory)), []
    for pixels, truth in load_cell_images(
        arguments.data / "cells" / arguments.excluded_set / "val"
    ):
        features = segmenter.encode_image(normalize_image(pixels, None, None, None), "cells")
        scores.append(compute_object_f1(segmenter.label_objects(features)[0], truth))
    print(f"F1 on {arguments.excluded_set}/val: {np.mean(scores):.3f}")


if __name__ == "__main__":
    main()
